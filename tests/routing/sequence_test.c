/* Between the routes of any two engines there is a way that never invalidates an entry. */
#include "base/alloc.h"
#include "fabric/lids.h"
#include "routing/graph/usable.h"
#include "routing/heal/sequence.h"
#include "routing/multicast/multicast.h"
#include "routing/transition/transition.h"
#include "routing/verify/verify.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const struct tables *route_with(const struct topology *topology, const char *engine,
				       struct rng *rng)
{
	uint64_t root = topology_switch(topology, rng_below(rng, topology->switch_count))->guid;
	struct routing_options options = { .engines = engine,
					   .threads = 1,
					   .roots = { .guids = &root, .count = 1 } };

	return mishap_route(topology, &options, NULL, ROUTING_FRESH).tables;
}

/* Returns how many there are. */
static unsigned int check_sequence(unsigned int seed, const struct tables *start,
				   const struct tables *goal)
{
	const struct topology *usable = usable_topology(start->topology);
	struct wiring *wiring = wiring_create(usable, 1);
	struct routing_options options = { .threads = 1 };
	struct routing_input input = { start->topology, &options, start, NULL };
	struct table_sequence sequence = sequence_find(&input, wiring, goal);
	const struct tables *held = start;
	unsigned int count = sequence.count;

	for (unsigned int i = 0; i < count; held = sequence.tables[i++]) {
		struct transition transition;

		transition_plan(&transition, held, sequence.tables[i], NULL, 1);
		REQUIRE(seed, !transition.invalidated);
		REQUIRE(seed, verify_is_sound(sequence.tables[i], 1));
		REQUIRE(seed, multicast_reserve_turns(NULL, sequence.tables[i]));
		transition_clear(&transition);
	}
	REQUIRE(seed, tables_have_same_rows(held, goal));
	sequence_clear(&sequence);
	wiring_destroy(wiring);
	topology_unref(usable);
	return count;
}

static void any_routes_on_one_vl_reach_any_others(void **unused)
{
	static const char *const engines[] = { "updn", "nue", "dnup" };
	unsigned int seeds = getenv("IBSM_TEST_LONG") ? 3000 : 200, indirect = 0, most = 0;

	for (unsigned int seed = 0; seed < seeds; seed++) {
		struct rng rng = { seed };
		struct topology *topology = random_fabric(seed);
		const struct tables *start = route_with(topology, engines[seed % 3], &rng);
		const struct tables *goal = route_with(topology, engines[seed / 3 % 3], &rng);
		unsigned int count = check_sequence(seed, start, goal);

		indirect += count > 1;
		most = MAX(most, count);
		tables_unref(start);
		tables_unref(goal);
		topology_unref(topology);
	}
	print_message("%u of %u needed interim tables, %u at most\n", indirect, seeds, most);
	assert_true(indirect > seeds / 10);
}

/* Healing needs this when a slow link makes routes that avoid it the better ones, and after. */
static void routes_with_datelines_and_routes_for_one_vl_reach_each_other(void **unused)
{
	static const char *const shapes[] = { "torus 6 1",  "torus 7 2",  "torus 8 2",
					      "torus 10 2", "torus 12 1", "torus 5 5 1" };
	struct routing_options options = { .engines = "torus-2QoS", .vls = 4, .threads = 1 };

	for (unsigned int seed = 0; seed < 10 * ARRAY_SIZE(shapes); seed++) {
		struct rng rng = { seed };
		struct topology *topology = rig_fabric(shapes[seed / 10]);

		lids_assign(topology, &(struct lid_rules){ 0 });

		const struct tables *with_datelines =
			mishap_route(topology, &options, NULL, ROUTING_FRESH).tables;
		const struct tables *rows = route_with(topology, seed % 2 ? "updn" : "nue", &rng);
		const struct tables *for_one_vl =
			tables_under_vl_plan(rows, with_datelines, topology);

		check_sequence(seed, with_datelines, for_one_vl);
		check_sequence(seed, for_one_vl, with_datelines);
		tables_unref(for_one_vl);
		tables_unref(rows);
		tables_unref(with_datelines);
		topology_unref(topology);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_routes_on_one_vl_reach_any_others),
		cmocka_unit_test(routes_with_datelines_and_routes_for_one_vl_reach_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
