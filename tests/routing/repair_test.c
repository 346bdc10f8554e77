/* Repairs, judged by the plain walker and by comparing entries. */
#include <string.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "fabric/lids.h"
#include "routing/graph/usable.h"
#include "routing/quality/analysis.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

enum { SEEDS = 600, MISHAPS_IN_A_ROW = 3 };

static const struct routing_options defaults = { .threads = 1 };

static bool have_same_rows(const struct tables *a, const struct tables *b)
{
	return !memcmp(a->ports, b->ports, (size_t)a->topology->switch_count * a->stride);
}

/* Entries that changed although their route would still arrive over cables that may be used. */
static unsigned int count_sound_moved(const struct tables *before, const struct tables *after)
{
	const struct topology *usable = usable_topology(after->topology);
	struct tables *old = tables_carry_over(before, usable);
	unsigned int moved = 0;

	for (uint32_t at = 0; at < usable->switch_count; at++)
		for (unsigned int lid = 1; lid <= usable->top_lid; lid++)
			moved += tables_port(old, at, lid) != tables_port(after, at, lid) &&
				 topology_find_lid(usable, lid) != NO_INDEX &&

				 !route_fate(old, at, lid);
	tables_unref(old);
	topology_unref(usable);
	return moved;
}

static bool uses_avoided_cable(const struct tables *tables)
{
	const struct topology *usable = usable_topology(tables->topology);
	bool uses = false;

	for (uint32_t port = 0; port < usable->port_count; port++)
		uses |= usable->ports[port].avoid &&
			memchr(tables_row(tables, topology_node_of(usable, port)->switch_index),
			       usable->ports[port].number, tables->stride);
	topology_unref(usable);
	return uses;
}

/* What holds for every result: it is sound, and a second round changes nothing. */
static struct routing_result route_checked(unsigned int seed, const struct topology *topology,
					   const struct routing_options *options,
					   const struct tables *previous, enum routing_goal goal)
{
	struct routing_result result = mishap_route(topology, options, previous, goal);
	struct routing_result again =
		mishap_route(topology, options, result.tables, ROUTING_REPAIR);
	struct walk_report walk = walk_all_pairs(result.tables, 0);

	REQUIRE(seed, walk_is_sound(&walk));
	REQUIRE(seed, !uses_avoided_cable(result.tables));
	REQUIRE(seed, !result.engine || !previous || strstr(result.reason.text, "were replaced"));
	REQUIRE(seed, have_same_rows(result.tables, again.tables));
	tables_unref(again.tables);
	return result;
}

static void mishaps_in_a_row_are_repaired_and_undone(void **state)
{
	unsigned int afresh = 0, disturbing = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = mishap_options(&rng);
		struct topology *whole = random_fabric(seed);
		const struct tables *tables =
			mishap_route(whole, &options, NULL, ROUTING_FRESH).tables;

		for (int i = 0; i < MISHAPS_IN_A_ROW; i++) {
			struct topology *after =
				mishap_apply(tables->topology, rng_below(&rng, MISHAP_KINDS), &rng);
			struct routing_result result =
				route_checked(seed, after, &options, tables, ROUTING_REPAIR);

			afresh += result.engine != NULL;
			disturbing += !result.engine && count_sound_moved(tables, result.tables);
			tables_unref(tables);
			tables = result.tables;
			topology_unref(after);
		}
		tables_unref(route_checked(seed, whole, &options, tables, ROUTING_HEAL).tables);
		tables_unref(tables);
		topology_unref(whole);
	}
	print_message("of %d repairs, %u moved a sound route and %u routed afresh\n",
		      SEEDS * MISHAPS_IN_A_ROW, disturbing, afresh);
	assert_true(afresh < SEEDS * MISHAPS_IN_A_ROW / 20);
	assert_true(disturbing < SEEDS * MISHAPS_IN_A_ROW / 5);
}

static void a_host_that_comes_or_goes_moves_no_other_route(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = mishap_options(&rng);
		struct topology *with = random_fabric(seed);
		struct topology *without = mishap_apply(with, HOST_LOST, &rng);
		const struct tables *tables =
			mishap_route(without, &options, NULL, ROUTING_FRESH).tables;

		for (int i = 0; i < 3; i++) {
			struct routing_result result = route_checked(
				seed, i % 2 ? without : with, &options, tables, ROUTING_REPAIR);

			REQUIRE(seed, !count_sound_moved(tables, result.tables));
			tables_unref(tables);
			tables = result.tables;
		}
		tables_unref(tables);
		topology_unref(without);
		topology_unref(with);
	}
}

static void foreign_tables_lose_their_loops_and_gaps(void **state)
{
	const struct routing_options careless = { .engines = "minhop", .allow_credit_loops = true };
	unsigned int looped = 0, kept_for_hosts = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = mishap_options(&rng);
		struct topology *topology = random_fabric(seed);
		const struct tables *made =
			mishap_route(topology, &careless, NULL, ROUTING_FRESH).tables;
		struct tables *foreign = tables_carry_over(made, topology);
		struct walk_report walk = walk_all_pairs(made, 0);

		for (size_t i = 0; seed % 2 && i < (size_t)topology->switch_count * made->stride;
		     i++)
			if (!rng_below(&rng, 32))
				foreign->ports[i] = (uint8_t)(rng_below(&rng, 12) - 1);
		struct routing_result result =
			route_checked(seed, topology, &options, foreign, ROUTING_REPAIR);

		looped += walk.loop_all && !walk.loop_hosts;
		kept_for_hosts += walk.loop_all && !walk.loop_hosts && !result.engine;
		tables_unref(result.tables);
		tables_unref(foreign);
		tables_unref(made);
		topology_unref(topology);
	}
	print_message("%u of %u with a loop of management routes were repaired\n", kept_for_hosts,
		      looped);
	assert_true(looped > 0 && kept_for_hosts > looped * 3 / 4);
}

static struct topology *make_tree(uint8_t lmc)
{
	struct topology *topology;

	assert_int_equal(generate_fabric(&(struct recipe){ .shape = "fattree3", .sizes = { 8 } },
					 &topology, NULL),
			 0);
	lids_assign(topology, &(struct lid_rules){ .lmc = lmc });
	return topology;
}

static void a_cut_in_a_tree_keeps_the_balance_and_its_return_restores_it(void **state)
{
	struct topology *whole = make_tree(0);
	const struct tables *first = mishap_route(whole, &defaults, NULL, ROUTING_FRESH).tables;
	unsigned int disturbing = 0, tries = 60;

	for (unsigned int seed = 0; seed < tries; seed++) {
		struct topology *cut = mishap_apply(whole, CABLE_CUT, &(struct rng){ seed });
		struct routing_result repaired =
			route_checked(seed, cut, &defaults, first, ROUTING_REPAIR);
		struct routing_result waiting =
			mishap_route(whole, &defaults, repaired.tables, ROUTING_REPAIR);
		struct routing_result restored =
			route_checked(seed, whole, &defaults, repaired.tables, ROUTING_HEAL);

		REQUIRE(seed, !repaired.engine && !restored.engine);
		disturbing += count_sound_moved(first, repaired.tables) > 0;
		/* Three cables do the work of four. */
		REQUIRE(seed,
			analysis_max_load(repaired.tables, 1) <= 1.4 * analysis_max_load(first, 1));
		REQUIRE(seed, have_same_rows(waiting.tables, repaired.tables));
		REQUIRE(seed, analysis_max_load(restored.tables, 1) == analysis_max_load(first, 1));
		tables_unref(restored.tables);
		tables_unref(waiting.tables);
		tables_unref(repaired.tables);
		topology_unref(cut);
	}
	assert_true(disturbing <= tries / 10);
	tables_unref(first);
	topology_unref(whole);
}

static void a_rebooted_leaf_gets_its_routes_to_hosts_back(void **state)
{
	struct topology *whole = make_tree(0);
	const struct tables *first = mishap_route(whole, &defaults, NULL, ROUTING_FRESH).tables;
	struct tables *wiped = tables_carry_over(first, whole);
	uint32_t leaf = topology_peer_switch(whole, whole->nodes[whole->origin].first_port + 1);

	memset(tables_row(wiped, leaf), NO_ROUTE, wiped->stride);
	struct routing_result result = route_checked(0, whole, &defaults, wiped, ROUTING_REPAIR);

	for (unsigned int lid = 1; lid <= whole->top_lid; lid++)
		if (topology_is_host(whole, whole->lid_ports[lid]))
			assert_int_equal(tables_port(result.tables, leaf, lid),
					 tables_port(first, leaf, lid));
	tables_unref(result.tables);
	tables_unref(wiped);
	tables_unref(first);
	topology_unref(whole);
}

static void the_lids_of_a_new_host_take_different_ways(void **state)
{
	struct topology *whole = make_tree(2);
	const struct tables *first = mishap_route(whole, &defaults, NULL, ROUTING_FRESH).tables;
	struct tables *lacking = tables_carry_over(first, whole);
	uint32_t host = whole->nodes[whole->origin].first_port + 1;
	unsigned int lid = whole->ports[host].lid;

	for (uint32_t at = 0; at < whole->switch_count; at++)
		memset(tables_row(lacking, at) + lid, NO_ROUTE, 4);
	struct routing_result result = route_checked(0, whole, &defaults, lacking, ROUTING_REPAIR);

	for (uint32_t i = 0; i < whole->end_port_count; i++) {
		uint32_t leaf = topology_peer_switch(whole, whole->end_ports[i]);
		unsigned int ports = 0;

		if (leaf == NO_INDEX || leaf == topology_peer_switch(whole, host))
			continue;
		for (unsigned int k = 0; k < 4; k++)
			ports |= 1U << tables_port(result.tables, leaf, lid + k) % 32;
		assert_int_equal(__builtin_popcount(ports), 4);
	}
	tables_unref(result.tables);
	tables_unref(lacking);
	tables_unref(first);
	topology_unref(whole);
}

static void mostly_empty_tables_are_replaced(void **state)
{
	struct topology *whole = make_tree(0);
	const struct tables *first = mishap_route(whole, &defaults, NULL, ROUTING_FRESH).tables;
	struct tables *sparse = tables_create(whole);

	memset(sparse->ports, 1, (size_t)whole->switch_count / 3 * sparse->stride);
	struct routing_result result = mishap_route(whole, &defaults, sparse, ROUTING_REPAIR);

	assert_non_null(strstr(result.reason.text, "mostly empty"));
	assert_true(have_same_rows(result.tables, first));
	tables_unref(result.tables);
	tables_unref(sparse);
	tables_unref(first);
	topology_unref(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mishaps_in_a_row_are_repaired_and_undone),
		cmocka_unit_test(a_host_that_comes_or_goes_moves_no_other_route),
		cmocka_unit_test(foreign_tables_lose_their_loops_and_gaps),
		cmocka_unit_test(a_cut_in_a_tree_keeps_the_balance_and_its_return_restores_it),
		cmocka_unit_test(a_rebooted_leaf_gets_its_routes_to_hosts_back),
		cmocka_unit_test(the_lids_of_a_new_host_take_different_ways),
		cmocka_unit_test(mostly_empty_tables_are_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
