/* What auto and the engines for trees promise beyond being sound. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "fabric/generate/generate.h"
#include "fabric/lids.h"
#include "routing/engines/registry.h"
#include "routing/engines/tree/host_order.h"
#include "routing/multicast/multicast.h"
#include "routing/quality/analysis.h"
#include "routing/verify/verify.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"

#define TREE(lmc, ...) make_tree(&(struct recipe){ .shuffle = true, .shape = __VA_ARGS__ }, lmc)

static const char *const engines[] = { "auto", "ftree", "updn", "dnup", "minhop" };

static struct topology *make_tree(const struct recipe *recipe, uint8_t lmc)
{
	struct topology *tree;

	assert_int_equal(generate_fabric(recipe, &tree, NULL), 0);
	assert_int_equal(lids_assign(tree, &(struct lid_rules){ .lmc = lmc }), 0);
	return tree;
}

/* NULL if the engine declines. */
static struct tables *route(const struct topology *topology, struct routing_options options)
{
	struct tables *tables = tables_create_unfilled(topology);
	const struct routing_engine *engine = routing_engine_find(options.engines);
	struct error why;

	if (!routing_engine_run(
		    engine, &(struct routing_input){ .topology = topology, .options = &options },
		    tables, &engine, &why))
		return tables;
	tables_unref(tables);
	return NULL;
}

#define ROUTE(topology, ...) route(topology, (struct routing_options){ .engines = __VA_ARGS__ })

/* Without the loads. Ranks follow the exported host order, unless order is given. */
static struct analysis measure(struct tables *tables, const uint32_t *order)
{
	const struct routing_options plain = { 0 };
	uint32_t count,
		*exported = host_order(
			&(struct routing_input){ .topology = tables->topology, .options = &plain },
			&count);
	struct analysis analysis;

	analysis_run(tables, order ? order : exported, 1, &analysis);
	assert_int_equal(analysis.pairs, (uint64_t)count * (count - 1));
	free(analysis.loads);
	analysis.loads = NULL;
	free(exported);
	tables_unref(tables);
	return analysis;
}

static struct tables *sound(struct tables *tables)
{
	assert_true(verify_is_sound(tables, 1));
	return tables;
}

static void whole_trees_meet_the_bound_and_no_shift_congests(void **state)
{
	struct topology *trees[] = {
		TREE(0, "fattree2", { 12 }),
		TREE(0, "fattree3", { 8 }),
		TREE(0, "fattree3", { 12, 6 }, .agents = true),
		TREE(2, "fattree3", { 8 }),
	};

	for (size_t i = 0; i < ARRAY_SIZE(trees); i++) {
		for (size_t engine = 0; engine < ARRAY_SIZE(engines); engine++) {
			struct analysis routes = measure(ROUTE(trees[i], engines[engine]), NULL);

			assert_int_equal(routes.max_load, routes.load_bound);
			assert_int_equal(routes.shift_congestion, 1);
			assert_int_equal(routes.detoured_pairs, 0);
		}
		topology_unref(trees[i]);
	}
}

static void cut_trees_stay_near_the_bound_and_keep_their_shifts(void **state)
{
	for (unsigned int seed = 0; seed < 8; seed++) {
		unsigned int radix = 12 + seed % 4 * 2;
		struct topology *tree = TREE(0, "fattree3", { radix }, .seed = seed,
					     .cut = radix * radix * radix / 200);
		struct analysis routes =
			measure(sound(ROUTE(tree, seed < 2 ? "auto" : "ftree")), NULL);

		print_message("seed %u: load %u of %u\n", seed, routes.max_load, routes.load_bound);
		assert_in_range(routes.max_load, routes.load_bound, routes.load_bound * 105 / 100);
		assert_true(routes.shift_bandwidth > 0.92);
		assert_in_range(routes.ring_congestion, 1, 2);
		topology_unref(tree);
	}
}

/* The first port of a switch with hosts that leads to another switch. */
static uint32_t first_uplink(const struct topology *tree)
{
	uint32_t host_port = tree->ports[tree->nodes[tree->origin].first_port + 1].peer;
	uint32_t port = topology_node_of(tree, host_port)->first_port + 1;

	while (topology_peer_switch(tree, port) == NO_INDEX)
		port++;
	return port;
}

static void a_narrow_cable_carries_its_share(void **state)
{
	struct topology *tree = TREE(0, "fattree3", { 12 });
	uint32_t narrow = first_uplink(tree), back = tree->ports[narrow].peer;
	/* The leaf has five and a quarter cables where it had six. */
	uint32_t fair = analysis_load_bound(tree) * 6 * 4 / 21;

	tree->ports[narrow].lanes = tree->ports[back].lanes = 1;
	for (size_t engine = 0; engine < ARRAY_SIZE(engines); engine++) {
		struct tables *tables = ROUTE(tree, engines[engine]);
		uint32_t *loads = analysis_link_loads(tables, 1);

		assert_in_range(4 * loads[narrow], fair * 85 / 100, fair * 105 / 100);
		assert_in_range(4 * loads[back], fair * 85 / 100, fair * 105 / 100);
		assert_in_range(analysis_max_load(tables, 1), fair, fair * 105 / 100);
		free(loads);
		tables_unref(tables);
	}
	topology_unref(tree);
}

static void slow_spines_carry_their_share(void **state)
{
	struct topology *tree =
		make_tree(&(struct recipe){ .shape = "fattree2", .sizes = { 24 } }, 0);
	/* Four of the twelve spines count as two. */
	uint32_t fair = analysis_load_bound(tree) * 12 / 10, first = first_uplink(tree);

	for (uint32_t uplink = first; uplink < first + 4; uplink++) {
		const struct node *spine = topology_node_of(tree, tree->ports[uplink].peer);

		for (uint32_t port = spine->first_port + 1;
		     port <= spine->first_port + spine->port_count; port++)
			tree->ports[port].lanes = tree->ports[tree->ports[port].peer].lanes = 2;
	}
	struct tables *tables = sound(ROUTE(tree, "ftree"));
	uint32_t *loads = analysis_link_loads(tables, 1);

	for (uint32_t port = 0; port < tree->port_count; port++)
		assert_in_range(loads[port] * (tree->ports[port].lanes == 2 ? 2 : 1), 0,
				fair * 110 / 100);
	free(loads);
	tables_unref(tables);
	topology_unref(tree);
}

/* Whether the routes to two of a host's LIDs share a cable between switches. */
static bool lids_share_a_cable(const struct tables *tables, uint32_t source,
			       const struct port *host)
{
	uint32_t taken[64];
	size_t count = 0;

	for (unsigned int lid = host->lid; lid < host->lid + (1U << host->lmc); lid++) {
		struct route way;

		assert_int_equal(tables_walk(tables, source, lid, &way), 0);
		for (unsigned int hop = 1; hop + 1 < way.hops; hop++) {
			for (size_t i = 0; i < count; i++)
				if (taken[i] == way.exits[hop])
					return true;
			assert_true(count < ARRAY_SIZE(taken));
			taken[count++] = way.exits[hop];
		}
	}
	return false;
}

/* In thousandths. Frees the tree. */
static uint32_t pairs_whose_lids_share(struct topology *tree, const char *engine)
{
	struct tables *tables = sound(ROUTE(tree, engine));
	uint32_t pairs = 0, sharing = 0;

	for (uint32_t from = 0; from < tree->end_port_count; from += 3) {
		for (uint32_t to = 0; to < tree->end_port_count; to++) {
			if (!topology_is_host(tree, tree->end_ports[from]) ||
			    !topology_is_host(tree, tree->end_ports[to]))
				continue;
			pairs++;
			sharing += lids_share_a_cable(tables, tree->end_ports[from],
						      &tree->ports[tree->end_ports[to]]);
		}
	}
	tables_unref(tables);
	topology_unref(tree);
	return pairs ? howmany(1000 * sharing, pairs) : UINT32_MAX;
}

static void the_lids_of_a_port_take_disjoint_paths(void **state)
{
	assert_int_equal(pairs_whose_lids_share(TREE(2, "fattree2", { 8 }), "auto"), 0);
	assert_int_equal(pairs_whose_lids_share(TREE(2, "fattree3", { 8 }), "updn"), 0);
	assert_int_equal(pairs_whose_lids_share(TREE(2, "fattree3", { 12, 6 }), "ftree"), 0);
	assert_int_equal(pairs_whose_lids_share(TREE(2, "fattree2", { 8, 4 }), "ftree"), 0);
	assert_in_range(pairs_whose_lids_share(TREE(1, "fattree3", { 12 }, .cut = 9), "auto"), 0,
			5);
	/* Here some pairs have fewer than four planes in common. */
	assert_in_range(pairs_whose_lids_share(TREE(2, "fattree3", { 12 }, .cut = 9), "auto"), 0,
			10);
}

static uint64_t *guids_of(const struct topology *tree, const uint32_t *ports, uint32_t count)
{
	uint64_t *guids = xcalloc(count, sizeof(*guids));

	for (uint32_t i = 0; i < count; i++)
		guids[i] = tree->ports[ports[i]].guid;
	return guids;
}

static uint32_t *plain_host_order(const struct topology *tree, uint32_t *count)
{
	return host_order(&(struct routing_input){ .topology = tree,
						   .options = &(struct routing_options){ 0 } },
			  count);
}

static void an_order_list_decides_which_shifts_are_free(void **state)
{
	struct topology *tree = TREE(0, "fattree3", { 8 });
	uint32_t count, *order = plain_host_order(tree, &count);
	struct rng rng = { 1 };

	for (uint32_t leaf = 0; leaf < count; leaf += 4)
		rng_shuffle(&rng, order + leaf, 4);
	struct guid_list list = { guids_of(tree, order, count), count };

	assert_true(measure(ROUTE(tree, "auto"), order).shift_congestion > 1);
	assert_int_equal(measure(ROUTE(tree, "auto", .order = list), order).shift_congestion, 1);
	free(list.guids);
	free(order);
	topology_unref(tree);
}

static void io_nodes_and_hosts_that_do_not_compute_come_last(void **state)
{
	struct topology *tree = TREE(0, "fattree3", { 8 });
	uint32_t count, *plain = plain_host_order(tree, &count);
	uint64_t *guids = guids_of(tree, plain, count);
	const struct routing_options lists[] = {
		{ .io_nodes = { guids, 3 } },
		{ .compute_nodes = { guids + 3, count - 3 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		uint32_t *order = host_order(
			&(struct routing_input){ .topology = tree, .options = &lists[i] }, &count);
		struct routing_options options = lists[i];

		options.engines = "ftree";
		assert_memory_equal(order + count - 3, plain, 3 * sizeof(*order));
		assert_int_equal(measure(sound(route(tree, options)), order).ring_congestion, 1);
		free(order);
	}
	free(guids);
	free(plain);
	topology_unref(tree);
}

/* On a ring, up/down forbids just the routes that pass the switch opposite the root. */
static void a_root_list_decides_which_way_is_up(void **state)
{
	struct topology *ring = TREE(0, "torus", { 8, 1 });

	for (uint32_t root = 0; root < ring->switch_count; root++) {
		const struct node *node = topology_switch(ring, root);
		uint64_t guid = node->guid;
		struct tables *tables = sound(ROUTE(ring, "updn", .roots = { &guid, 1 }));
		uint32_t *loads = analysis_link_loads(tables, 1), unpassed = 0;

		for (uint32_t at = 0; at < ring->switch_count; at++) {
			const struct node *other = topology_switch(ring, at);
			uint32_t sent = 0;
			struct route way;

			for (unsigned int port = 1; port <= other->port_count; port++)
				sent += loads[other->first_port + port];
			if (sent != ring->switch_count - 1)
				continue;
			tables_walk(tables, node->first_port, ring->ports[other->first_port].lid,
				    &way);
			assert_int_equal(way.hops, 4);
			unpassed++;
		}
		assert_int_equal(unpassed, 1);
		free(loads);
		tables_unref(tables);
	}
	topology_unref(ring);
}

static void auto_spreads_the_traffic_between_hosts_on_spines(void **state)
{
	struct topology *tree = TREE(0, "fattree3", { 8 }, .upper_hosts = 24);
	struct tables *refined = sound(ROUTE(tree, "auto"));
	struct multicast_router *router = multicast_router_create(refined, NULL);

	assert_true(multicast_router_is_deadlock_free(router));
	multicast_router_destroy(router);
	assert_true(measure(refined, NULL).max_load <
		    measure(sound(ROUTE(tree, "ftree")), NULL).max_load * 95 / 100);
	topology_unref(tree);
}

static void ftree_declines_a_torus_and_says_why(void **state)
{
	struct topology *torus = TREE(0, "torus", { 5, 5, 2 });
	struct tables *tables = tables_create_unfilled(torus);
	const struct routing_input input = { .topology = torus,
					     .options = &(struct routing_options){ 0 } };
	struct error why;

	assert_int_equal(ftree_engine.route(&input, tables, &why), -ENOTSUP);
	assert_non_null(strstr(why.text, "not a tree"));
	tables_unref(tables);
	topology_unref(torus);
}

/* The same fabric, as if its nodes and cables had been found in another order. */
static struct topology *rediscover(const struct topology *known, struct rng *rng)
{
	struct topology_builder *builder = topology_builder_create();
	uint32_t *order = xcalloc(known->node_count, sizeof(*order));

	for (uint32_t i = 0; i < known->node_count; i++)
		order[i] = i;
	rng_shuffle(rng, order, known->node_count);
	for (uint32_t i = 0; i < known->node_count; i++) {
		const struct node *node = &known->nodes[order[i]];
		int handle = topology_builder_add(builder, node);

		for (unsigned int number = 0; number <= node->port_count; number++) {
			struct port port = known->ports[node->first_port + number];
			struct port *found = topology_builder_port(builder, handle, number);

			if (!found)
				continue;
			struct port blank = *found;

			*found = port;
			found->node = blank.node;
			found->peer = blank.peer;
		}
		for (unsigned int number = 1; number <= node->port_count; number++) {
			uint32_t peer = known->ports[node->first_port + number].peer;
			int other = peer == NO_INDEX ?
					    -1 :
					    topology_builder_find(
						    builder, topology_node_of(known, peer)->guid);

			if (other >= 0)
				assert_int_equal(topology_builder_link(builder, handle, number,
								       other,
								       known->ports[peer].number),
						 0);
		}
	}
	free(order);
	struct topology *topology = topology_builder_finish(builder);

	topology_index_lids(topology);
	return topology;
}

/* Frees the topology. */
static void check_repeatable(struct topology *topology, const char *engine, struct rng *rng)
{
	struct topology *again = rediscover(topology, rng);
	struct tables *first = ROUTE(topology, engine, .threads = 1);

	setenv("IBSM_PORTABLE", "1", 1);
	struct tables *second =
		ROUTE(again, engine, .threads = topology->switch_count > 100 ? 3 : 1);

	unsetenv("IBSM_PORTABLE");
	assert_int_equal(!first, !second);
	if (first)
		assert_memory_equal(first->ports, second->ports,
				    (size_t)topology->switch_count * first->stride);
	tables_unref(first);
	tables_unref(second);
	topology_unref(again);
	topology_unref(topology);
}

/* As after years of replaced adapters: neighbouring LIDs have nothing in common. */
static struct topology *scramble_lids(struct topology *topology, struct rng *rng)
{
	uint32_t *lids = xcalloc(topology->end_port_count, sizeof(*lids));

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		lids[i] = 2 * i + 1;
	rng_shuffle(rng, lids, topology->end_port_count);
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		topology->ports[topology->end_ports[i]].lid = (uint16_t)lids[i];
	topology_index_lids(topology);
	free(lids);
	return topology;
}

static void tables_ignore_discovery_order_threads_and_vectors(void **state)
{
	struct rng rng = { 1 };

	for (unsigned int seed = 0; seed < 200; seed++)
		check_repeatable(random_fabric(seed), engines[seed % ARRAY_SIZE(engines)], &rng);
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		check_repeatable(TREE(1, "fattree3", { 12 }, .cut = 9, .agents = true), engines[i],
				 &rng);
		check_repeatable(scramble_lids(TREE(0, "fattree3", { 12 }, .cut = 9), &rng),
				 engines[i], &rng);
	}
}

static void inherited_lids_balance_as_well(void **state)
{
	struct topology *tree =
		scramble_lids(TREE(0, "fattree3", { 16 }, .cut = 20), &(struct rng){ 1 });
	struct analysis routes = measure(sound(ROUTE(tree, "ftree")), NULL);

	assert_in_range(routes.max_load, routes.load_bound, routes.load_bound * 105 / 100);
	assert_true(routes.shift_bandwidth > 0.92);
	topology_unref(tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_trees_meet_the_bound_and_no_shift_congests),
		cmocka_unit_test(cut_trees_stay_near_the_bound_and_keep_their_shifts),
		cmocka_unit_test(inherited_lids_balance_as_well),
		cmocka_unit_test(a_narrow_cable_carries_its_share),
		cmocka_unit_test(slow_spines_carry_their_share),
		cmocka_unit_test(the_lids_of_a_port_take_disjoint_paths),
		cmocka_unit_test(an_order_list_decides_which_shifts_are_free),
		cmocka_unit_test(io_nodes_and_hosts_that_do_not_compute_come_last),
		cmocka_unit_test(a_root_list_decides_which_way_is_up),
		cmocka_unit_test(auto_spreads_the_traffic_between_hosts_on_spines),
		cmocka_unit_test(ftree_declines_a_torus_and_says_why),
		cmocka_unit_test(tables_ignore_discovery_order_threads_and_vectors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
