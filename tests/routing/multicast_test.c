/* Multicast trees, flooded packet by packet, and their turns beside those of unicast routes. */
#include <string.h>

#include "base/alloc.h"
#include "routing/multicast/multicast.h"
#include "routing/verify/verify.h"
#include "tests/support/cdg_path.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"

enum { SEEDS = 500, GROUPS = 6 };

struct flood {
	unsigned int seed;
	const struct topology *topology;
	const struct multicast_tree *tree;
	unsigned int *copies; /* by port index: those that an end port received */
	struct cdg *waits;    /* by port index; NULL where turns depend on VLs */
};

/* A packet enters a switch by a port. from sent it, if that is another switch's port. */
static void enter(struct flood *flood, uint32_t input, uint32_t from, unsigned int hops)
{
	const struct topology *topology = flood->topology;
	const struct node *node = topology_node_of(topology, input);
	const struct multicast_branch *branch =
		multicast_tree_find(flood->tree, node->switch_index);

	REQUIRE(flood->seed, branch && hops <= topology->switch_count);
	for (uint32_t exit = node->first_port;
	     branch && exit <= node->first_port + node->port_count; exit++) {
		uint32_t peer = topology->ports[exit].peer;

		if (exit == input || !multicast_branch_has(branch, exit - node->first_port))
			continue;
		REQUIRE(flood->seed, exit == node->first_port || peer != NO_INDEX);
		if (topology_peer_switch(topology, exit) == NO_INDEX) {
			flood->copies[peer == NO_INDEX ? exit : peer]++;
			continue;
		}
		if (flood->waits && from != NO_INDEX)
			REQUIRE(flood->seed, cdg_try_add(flood->waits, from, exit));
		enter(flood, peer, exit, hops + 1);
	}
}

static void check_delivery(struct flood *flood, const uint32_t *members, size_t count)
{
	const struct topology *topology = flood->topology;

	for (size_t sender = 0; sender < count; sender++) {
		unsigned int total = 0;

		memset(flood->copies, 0, topology->port_count * sizeof(*flood->copies));
		enter(flood, topology_delivery_port(topology, members[sender]), NO_INDEX, 0);
		for (size_t i = 0; i < count; i++)
			REQUIRE(flood->seed, flood->copies[members[i]] == (i != sender));
		for (uint32_t port = 0; port < topology->port_count; port++)
			total += flood->copies[port];
		REQUIRE(flood->seed, total == count - 1);
	}
}

static struct cdg *unicast_waits(const struct tables *tables)
{
	const struct topology *topology = tables->topology;
	struct cdg *waits = cdg_create(topology->port_count);
	struct route route;

	for (uint32_t at = 0; at < topology->switch_count; at++)
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
			if (!tables_walk(tables, topology_switch(topology, at)->first_port, lid,
					 &route))
				assert_true(cdg_try_add_path(waits, route.exits, route.hops));
	return waits;
}

/* Lets some end ports join one by one, and lists those that were taken. */
static size_t join_some(struct multicast_tree *tree, const struct multicast_router *router,
			const struct tables *tables, struct rng *rng, uint32_t *members)
{
	const struct topology *topology = tables->topology;
	size_t count = 0;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];
		struct route route;

		if (topology_delivery_port(topology, port) == NO_INDEX || rng_below(rng, 3))
			continue;
		bool is_connected = !count || !tables_walk(tables, port,
							   topology->ports[members[0]].lid, &route);

		assert_int_equal(multicast_tree_add(tree, router, port), is_connected);
		if (is_connected)
			members[count++] = port;
	}
	return count;
}

static void check_groups(unsigned int seed, const struct tables *tables,
			 const struct multicast_router *router, struct rng *rng)
{
	const struct topology *topology = tables->topology;
	bool is_safe = multicast_router_is_deadlock_free(router);
	struct multicast_tree trees[GROUPS] = { 0 };
	uint32_t *members = xcalloc(topology->end_port_count, sizeof(*members));
	struct flood flood = { seed, topology, NULL,
			       xcalloc(topology->port_count, sizeof(*flood.copies)),
			       is_safe && !tables->vl_plan ? unicast_waits(tables) : NULL };
	struct verdict verdict;

	for (size_t i = 0; i < GROUPS; i++) {
		trees[i].mlid = (uint16_t)(LID_MULTICAST_BASE + i);
		flood.tree = &trees[i];
		size_t count = join_some(&trees[i], router, tables, rng, members);

		check_delivery(&flood, members, count);
		/* Half of them leave. */
		multicast_tree_build(&trees[i], router, members, count / 2);
		check_delivery(&flood, members, count / 2);
	}
	verify_tables(tables, &(struct verify_options){ 1, trees, GROUPS }, &verdict);
	REQUIRE(seed, !is_safe || verdict_is_sound(&verdict));
	verdict_clear(&verdict);
	for (size_t i = 0; i < GROUPS; i++)
		multicast_tree_clear(&trees[i]);
	cdg_destroy(flood.waits);
	free(flood.copies);
	free(members);
}

static void members_get_one_copy_and_no_loop_forms_before_or_after_a_mishap(void **state)
{
	unsigned int unsafe = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = mishap_options(&rng);
		struct topology *whole = random_fabric(seed);
		struct topology *after = mishap_apply(whole, rng_below(&rng, MISHAP_KINDS), &rng);
		const struct tables *first =
			mishap_route(whole, &options, NULL, ROUTING_FRESH).tables;
		const struct tables *second =
			mishap_route(after, &options, first, ROUTING_REPAIR).tables;
		struct multicast_router *old = multicast_router_create(first, NULL);
		struct multicast_router *new = multicast_router_create(second, old);

		check_groups(seed, first, old, &rng);
		check_groups(seed, second, new, &rng);
		unsafe += !multicast_router_is_deadlock_free(old);
		unsafe += !multicast_router_is_deadlock_free(new);
		multicast_router_destroy(new);
		multicast_router_destroy(old);
		tables_unref(second);
		tables_unref(first);
		topology_unref(after);
		topology_unref(whole);
	}
	assert_int_equal(unsafe, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(members_get_one_copy_and_no_loop_forms_before_or_after_a_mishap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
