/* The verifier against the plain walker, on tables with planted faults. */
#include <string.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "fabric/lids.h"
#include "routing/quality/analysis.h"
#include "routing/verify/verify.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

enum { SEEDS = 1500 };

enum fault { NO_ENTRY, ANY_PORT, SOUND_DETOURS, WRONG_SLS, FAULT_KINDS };

/* Changes entries so that every route still arrives, which leaves only credit loops to find. */
static void plant_detours(struct tables *tables, struct rng *rng)
{
	const struct topology *topology = tables->topology;

	for (unsigned int count = 1 + rng_below(rng, 40); count; count--) {
		uint32_t at = rng_below(rng, topology->switch_count);
		unsigned int lid = 1 + rng_below(rng, topology->top_lid);
		uint8_t *entry = &tables_row(tables, at)[lid], before = *entry;

		*entry = (uint8_t)rng_below(rng, topology_switch(topology, at)->port_count + 1U);
		if (route_fate(tables, at, lid))
			*entry = before;
	}
}

static void plant(struct tables *tables, enum fault fault, struct rng *rng)
{
	uint32_t size = tables->topology->switch_count * tables->stride;
	size_t entry = (size_t)rng_below(rng, tables->topology->switch_count) * tables->stride + 1 +
		       rng_below(rng, tables->topology->top_lid);

	if (fault == NO_ENTRY)
		tables->ports[entry] = NO_ROUTE;
	else if (fault == ANY_PORT)
		tables->ports[entry] = (uint8_t)rng_below(rng, 14);
	else if (fault == WRONG_SLS && tables->vl_plan && tables->vl_plan->path_sls)
		memset(tables->vl_plan->path_sls, 0, size);
	else
		plant_detours(tables, rng);
}

/* Each channel's cable must end at the switch that the next one leaves. */
static void check_loop(unsigned int seed, const struct topology *topology,
		       const struct credit_loop *loop)
{
	for (uint32_t i = 0; i < loop->length; i++) {
		uint32_t next = loop->channels[(i + 1) % loop->length].port;

		REQUIRE(seed, topology_peer_switch(topology, loop->channels[i].port) ==
				      topology_node_of(topology, next)->switch_index);
	}
}

static void check_example(unsigned int seed, const struct tables *tables,
			  const struct verdict *verdict)
{
	struct error description;

	verdict_describe(verdict, tables->topology, &description);
	REQUIRE(seed, !description.text[0] == verdict_is_sound(verdict));
	REQUIRE(seed, !verdict->missing_routes ||
			      route_fate(tables, verdict->missing_switch, verdict->missing_lid));
}

static uint64_t count_lost_entries(const struct tables *sound, const struct tables *faulty)
{
	uint64_t lost = 0;

	for (uint32_t at = 0; at < sound->topology->switch_count; at++)
		for (unsigned int lid = 1; lid <= sound->topology->top_lid; lid++)
			lost += !route_fate(sound, at, lid) && route_fate(faulty, at, lid);
	return lost;
}

static void the_verifier_agrees_with_the_walker(void **state)
{
	unsigned int lost = 0, circling = 0, host_loops = 0, management_loops = 0, vl_loops = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = mishap_options(&rng);
		struct topology *topology = random_fabric(seed);
		const struct tables *sound =
			mishap_route(topology, &options, NULL, ROUTING_FRESH).tables;
		struct tables *tables = tables_carry_over(sound, topology);
		struct verdict verdict;

		plant(tables, seed % FAULT_KINDS, &rng);
		struct walk_report walk = walk_all_pairs(tables, 0);

		verify_tables(tables, NULL, &verdict);
		REQUIRE(seed, verdict.unreachable_host_pairs == walk.lost_host_pairs);
		REQUIRE(seed, verdict.missing_routes == count_lost_entries(sound, tables));
		REQUIRE(seed, !verdict.loop_hosts.length == !walk.loop_hosts);
		REQUIRE(seed, !verdict.loop_all.length == !walk.loop_all);
		check_loop(seed, topology, &verdict.loop_hosts);
		check_loop(seed, topology, &verdict.loop_all);
		check_example(seed, tables, &verdict);
		lost += walk.lost_pairs > 0;
		circling += verdict.looping_routes > 0;
		host_loops += walk.loop_hosts;
		management_loops += walk.loop_all && !walk.loop_hosts;
		vl_loops += walk.loop_all && tables->vl_plan;
		verdict_clear(&verdict);
		tables_unref(tables);
		tables_unref(sound);
		topology_unref(topology);
	}
	print_message(
		"%u lose routes, %u in a circle; credit loops: %u of hosts, %u of management, %u on VLs\n",
		lost, circling, host_loops, management_loops, vl_loops);
	assert_true(lost > 10 && circling > 10 && host_loops > 10 && management_loops > 10 &&
		    vl_loops > 10);
}

static void add_walked_loads(const struct tables *tables, uint32_t source, uint32_t *loads)
{
	const struct topology *topology = tables->topology;
	struct route route;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t target = topology->end_ports[i];

		if (!topology_is_host(topology, target) ||
		    tables_walk(tables, source, topology->ports[target].lid, &route))
			continue;
		/* The first cable and the last have a host at one end. */
		for (unsigned int hop = 1; hop + 1 < route.hops; hop++)
			loads[route.exits[hop]]++;
	}
}

static void loads_are_those_of_the_routes_that_arrive(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS / 5; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = { .threads = 1 };
		struct topology *topology = random_fabric(seed);
		const struct tables *sound =
			mishap_route(topology, &options, NULL, ROUTING_FRESH).tables;
		struct tables *tables = tables_carry_over(sound, topology);
		uint32_t *walked = xcalloc(topology->port_count, sizeof(*walked));

		for (int i = 0; i < 8; i++)
			plant(tables, ANY_PORT, &rng);
		for (uint32_t i = 0; i < topology->end_port_count; i++)
			if (topology_is_host(topology, topology->end_ports[i]))
				add_walked_loads(tables, topology->end_ports[i], walked);
		uint32_t *loads = analysis_link_loads(tables, 1);

		REQUIRE(seed, !memcmp(loads, walked, topology->port_count * sizeof(*loads)));
		free(loads);
		free(walked);
		tables_unref(tables);
		tables_unref(sound);
		topology_unref(topology);
	}
}

/* Large enough for the verifier to split the work, and for rows of more than one strip. */
static void one_fault_in_a_large_fabric_is_found_on_any_number_of_threads(void **state)
{
	struct routing_options options = { .threads = 1 };
	struct topology *topology;
	struct rng rng = { 1 };

	assert_int_equal(generate_fabric(&(struct recipe){ .shape = "fattree3", .sizes = { 20 } },
					 &topology, NULL),
			 0);
	lids_assign(topology, &(struct lid_rules){ 0 });
	const struct tables *sound = mishap_route(topology, &options, NULL, ROUTING_FRESH).tables;
	struct tables *tables = tables_carry_over(sound, topology);

	for (unsigned int threads = 1; threads <= 3; threads++) {
		uint32_t at = threads == 1 ? topology->switch_count - 1 :
					     rng_below(&rng, topology->switch_count);
		unsigned int lid =
			threads == 1 ? topology->top_lid : 1 + rng_below(&rng, topology->top_lid);
		struct verdict verdict;

		assert_true(verify_is_sound(tables, threads));
		tables_row(tables, at)[lid] = NO_ROUTE;
		verify_tables(tables, &(struct verify_options){ .threads = threads }, &verdict);
		assert_true(verdict.missing_routes > 0);
		assert_int_equal(verdict.missing_lid, lid);
		verdict_clear(&verdict);
		tables_row(tables, at)[lid] = tables_row(sound, at)[lid];
	}
	tables_unref(tables);
	tables_unref(sound);
	topology_unref(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_verifier_agrees_with_the_walker),
		cmocka_unit_test(loads_are_those_of_the_routes_that_arrive),
		cmocka_unit_test(one_fault_in_a_large_fabric_is_found_on_any_number_of_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
