/* Moves for jobs, on fabrics of every shape: sound, confined to their LIDs, and safe to write. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/job_report.h"
#include "base/alloc.h"
#include "fabric/lids.h"
#include "fabric/names.h"
#include "routing/jobs/job_crossings.h"
#include "routing/jobs/job_routes.h"
#include "routing/jobs/job_shares.h"
#include "routing/jobs/job_traffic.h"
#include "routing/quality/analysis.h"
#include "routing/repair/state.h"
#include "routing/transition/transition.h"
#include "tests/support/job_mix.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

enum { SEEDS = 80, STEPS = 8 };

static const struct routing_options defaults = { .threads = 1 };

static bool is_lid_of_job(const struct job_list *jobs, const struct topology *topology,
			  unsigned int lid)
{
	for (size_t i = 0; i < jobs->count; i++)
		for (uint32_t k = 0; k < jobs->jobs[i]->server_count; k++)
			if (topology->ports[topology_find_end_port(topology,
								   jobs->jobs[i]->ports[k])]
				    .lid == lid)
				return true;
	return false;
}

static void check_step(unsigned int seed, const struct routing_state *state,
		       const struct job_list *before, const struct job_list *after, struct rng *rng)
{
	const struct topology *topology = state->tables->topology;
	struct routing_state *counted = routing_state_create(state->tables, &defaults);
	struct tables *mixture = tables_copy(state->tables);
	struct transition transition;

	for (uint32_t at = 0; at < topology->switch_count; at++)
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
			if (tables_port(state->before, at, lid) == tables_port(mixture, at, lid))
				continue;
			REQUIRE(seed, is_lid_of_job(before, topology, lid) ||
					      is_lid_of_job(after, topology, lid));
			if (rng_below(rng, 2))
				tables_row(mixture, at)[lid] = tables_port(state->before, at, lid);
		}

	struct walk_report whole = walk_all_pairs(state->tables, 0);
	struct walk_report halfway = walk_all_pairs(mixture, 0);

	REQUIRE(seed, walk_is_sound(&whole) && walk_is_sound(&halfway));
	REQUIRE(seed, !memcmp(state->loads, counted->loads,
			      state->wiring->slot_count * sizeof(*state->loads)));
	transition_plan(&transition, state->before, state->tables, NULL, 1);
	REQUIRE(seed, !transition.invalidated);
	transition_clear(&transition);
	tables_unref(mixture);
	routing_state_destroy(counted);
}

/* The loads that were kept from step to step give the same shares as a count from nothing. */
static void check_shares(unsigned int seed, struct job_traffic *traffic,
			 const struct job_list *jobs)
{
	struct job_shares *kept = job_shares_read(traffic);
	struct job_shares *counted = job_shares_measure(traffic->tables, jobs);

	for (size_t i = 0; i < jobs->count; i++) {
		for (int phase = 0; phase < JOB_PHASES; phase++) {
			const struct phase_share *one = &kept->list[i].phases[phase];
			const struct phase_share *other = &counted->list[i].phases[phase];

			REQUIRE(seed, one->share > 0 && fabs(one->share - other->share) < 1e-6 &&
					      fabs(one->bound - other->bound) < 1e-6 &&
					      one->limit == other->limit);
		}
	}
	job_shares_destroy(kept);
	job_shares_destroy(counted);
}

static void note_crossing(void *marks, const struct job *job, size_t place)
{
	((bool *)marks)[place] = true;
}

/* The cables that a job is said to cross are those that a walk of all its routes meets. */
static void check_crossings(unsigned int seed, const struct tables *tables, const struct job *job)
{
	const struct topology *topology = tables->topology;
	uint32_t *places = xcalloc(topology->port_count, sizeof(*places));
	bool *said = xcalloc(topology->port_count, sizeof(*said));
	bool *met = xcalloc(topology->port_count, sizeof(*met));
	struct route route;

	for (uint32_t port = 0; port < topology->port_count; port++)
		places[port] = port;
	job_visit_crossings(tables, &(struct job_list){ &job, 1, 1 }, places, topology->port_count,
			    note_crossing, said);
	for (uint32_t pair = 0; pair < job->server_count * job->server_count; pair++) {
		uint32_t from =
			topology_find_end_port(topology, job->ports[pair / job->server_count]);
		uint32_t to =
			topology_find_end_port(topology, job->ports[pair % job->server_count]);

		if (from == to || tables_walk(tables, from, topology->ports[to].lid, &route))
			continue;
		for (unsigned int hop = 0; hop < route.hops; hop++) {
			met[route.exits[hop]] = met[topology->ports[route.exits[hop]].peer] = true;
			met[topology_node_of(topology, route.exits[hop])->first_port] = true;
		}
	}
	REQUIRE(seed, !memcmp(said, met, topology->port_count));
	free(places);
	free(said);
	free(met);
}

static uint64_t run_jobs(unsigned int seed, struct routing_state *state)
{
	struct job_mix mix = { .rng = { seed }, .is_scattered = seed % 2 };
	struct job_routes_result result = { 0 };
	struct job_traffic *traffic = job_traffic_create();
	atomic_bool is_hurried = false;
	uint64_t moves = 0;

	for (int step = 0; step < STEPS; step++) {
		struct job_list before = job_list_copy(&mix.jobs);
		struct job_routes_request request = { .jobs = &mix.jobs,
						      .traffic = traffic,
						      .moved = result.moved };

		job_mix_step(&mix, state->tables->topology);
		if (step % 3 == 2)
			assert_int_equal(
				job_set_pattern(
					UNCONST(struct job, mix.jobs.jobs[mix.jobs.count - 1]),
					step < 3 ? "tree,all-to-all" : "ring:3,0:1", NULL),
				0);
		/* A search that is cut short leaves sound tables, and the next one finishes it. */
		is_hurried = step == 4;
		request.hurried = &is_hurried;
		REQUIRE(seed, job_routes_update(state, &request, &result));
		check_step(seed, state, &before, &mix.jobs, &mix.rng);
		REQUIRE(seed, !traffic->change.ports == (step != 4));
		check_shares(seed, traffic, &mix.jobs);
		if (step == 1)
			check_crossings(seed, state->tables, mix.jobs.jobs[0]);
		moves += result.entries_moved;
		moved_entries_unref(request.moved);
		job_list_clear(&before);
	}
	moved_entries_unref(result.moved);
	job_traffic_destroy(traffic);
	job_list_clear(&mix.jobs);
	return moves;
}

static void moves_are_safe_on_any_fabric(void **unused)
{
	unsigned int with_moves = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct topology *topology = random_fabric(seed);
		struct routing_result fresh =
			mishap_route(topology, &defaults, NULL, ROUTING_FRESH);
		struct routing_state *state = routing_state_create(fresh.tables, &defaults);

		if (state && topology_host_count(topology) >= 2)
			with_moves += run_jobs(seed, state) > 0;
		routing_state_destroy(state);
		tables_unref(fresh.tables);
		topology_unref(topology);
	}
	assert_true(with_moves > SEEDS / 4);
}

static double mean_ring_share(const struct job_list *jobs, const struct tables *tables)
{
	struct job_shares *shares = job_shares_measure(tables, jobs);
	double sum = 0, servers = 0;

	for (size_t i = 0; i < jobs->count; i++) {
		sum += shares->list[i].phases[JOB_FLOWS].share * jobs->jobs[i]->server_count;
		servers += jobs->jobs[i]->server_count;
	}
	job_shares_destroy(shares);
	return sum / servers;
}

static void jobs_on_a_tree_get_line_rate(void **unused)
{
	struct topology *topology = rig_fabric("fattree3 12");

	lids_assign(topology, &(struct lid_rules){ 0 });

	struct routing_result fresh = mishap_route(topology, &defaults, NULL, ROUTING_FRESH);

	for (unsigned int seed = 0; seed < 4; seed++) {
		struct job_mix mix = { .rng = { seed }, .is_scattered = seed % 2 };

		for (int step = 0; step < 100; step++)
			job_mix_step(&mix, topology);

		const struct tables *tables = job_routes_add(fresh.tables, &defaults, &mix.jobs);
		struct job_figures without = job_mix_judge(&mix.jobs, fresh.tables);
		struct job_figures with = job_mix_judge(&mix.jobs, tables);

		REQUIRE(seed, without.ring < 0.8 && with.ring >= 0.95 && with.all_to_all >= 0.85);
		assert_float_equal(mean_ring_share(&mix.jobs, fresh.tables), without.ring, 1e-3);
		REQUIRE(seed, job_mix_judge_others(&mix.jobs, tables) >=
				      0.5 * job_mix_judge_others(&mix.jobs, fresh.tables));
		REQUIRE(seed,
			analysis_max_load(tables, 1) <= 2 * analysis_max_load(fresh.tables, 1));
		tables_unref(tables);
		job_list_clear(&mix.jobs);
	}
	tables_unref(fresh.tables);
	topology_unref(topology);
}

struct outcome {
	struct job_figures without, with;
	double ring_bound, all_to_all_bound, others_kept;
};

/* Takes the topology over. */
static struct outcome route_mix(struct topology *topology, unsigned int seed)
{
	struct job_mix mix = { .rng = { seed }, .is_scattered = true };

	lids_assign(topology, &(struct lid_rules){ 0 });
	for (int step = 0; step < 30; step++)
		job_mix_step(&mix, topology);

	struct routing_result fresh = mishap_route(topology, &defaults, NULL, ROUTING_FRESH);
	const struct tables *tables = job_routes_add(fresh.tables, &defaults, &mix.jobs);
	struct job_shares *shares = job_shares_measure(tables, &mix.jobs);
	json_t *report = json_object();

	job_report_add_all(report, shares);

	struct outcome outcome = {
		job_mix_judge(&mix.jobs, fresh.tables),
		job_mix_judge(&mix.jobs, tables),
		json_get_number(report, "ring_bound"),
		json_get_number(report, "all_to_all_bound"),
		job_mix_judge_others(&mix.jobs, tables) /
			job_mix_judge_others(&mix.jobs, fresh.tables),
	};

	json_decref(report);
	job_shares_destroy(shares);
	tables_unref(tables);
	tables_unref(fresh.tables);
	job_list_clear(&mix.jobs);
	topology_unref(topology);
	return outcome;
}

/* Every second leaf of a two-level tree loses two of its 8 uplinks. */
static struct topology *tree_with_missing_uplinks(void)
{
	struct topology *topology = rig_fabric("fattree2 16");

	for (unsigned int leaf = 0; leaf < 16; leaf += 2) {
		struct error error;
		char name[16];
		uint32_t node;

		snprintf(name, sizeof(name), "leaf%02u", leaf);
		assert_int_equal(names_find_node(topology, name, &node, &error), 0);
		topology_cut(topology, topology->nodes[node].first_port + 9 + leaf / 2);
		topology_cut(topology, topology->nodes[node].first_port + 9 + (leaf / 2 + 3) % 8);
	}
	return topology;
}

static void missing_cables_cost_little_more_than_they_must(void **unused)
{
	unsigned int below_line_rate = 0;

	for (unsigned int seed = 0; seed < 12; seed++) {
		struct outcome outcome = route_mix(tree_with_missing_uplinks(), seed);

		REQUIRE(seed, outcome.with.ring <= outcome.ring_bound + 1e-6);
		REQUIRE(seed, outcome.with.ring >= 0.95 * outcome.ring_bound);
		REQUIRE(seed, outcome.with.all_to_all >= 0.9 * outcome.all_to_all_bound);
		below_line_rate += outcome.ring_bound < 1;
	}
	assert_true(below_line_rate > 0);
}

static void detours_help_where_there_is_no_tree(void **unused)
{
	static const char *const recipes[] = { "torus 5 5 3 2", "dragonfly 4 2 2" };

	for (unsigned int i = 0; i < ARRAY_SIZE(recipes); i++) {
		struct outcome outcome = route_mix(rig_fabric(recipes[i]), 1);

		REQUIRE(i, outcome.with.ring >= 1.15 * outcome.without.ring);
		REQUIRE(i, outcome.with.all_to_all > outcome.without.all_to_all);
		REQUIRE(i, outcome.others_kept >= 0.5);
	}
}

/* "from>to/parts" for each flow, or the error. */
static void assert_pattern(const char *text, uint32_t servers, const char *expected)
{
	struct job_pattern pattern;
	struct error said = { "" };

	job_pattern_parse(text, servers, &pattern, &said);
	for (size_t i = 0; i < pattern.flow_count; i++)
		error_set(&said, 0, "%s%s%u>%u/%u", said.text, i ? " " : "", pattern.flows[i].from,
			  pattern.flows[i].to, pattern.flows[i].parts);
	if (pattern.text)
		assert_string_equal(said.text, expected);
	else
		assert_non_null(strstr(said.text, expected));
	job_pattern_clear(&pattern);
}

static void patterns_give_their_flows(void **unused)
{
	assert_pattern("ring", 3, "2>0/1 0>1/1 1>2/1");
	assert_pattern(" Ring:2, all-to-all", 4, "2>0/1 3>1/1 0>2/1 1>3/1");
	assert_pattern("ring:4", 4, "");
	assert_pattern("0:1,0:2 3:2,0:1", 4, "0>1/2 0>2/2 3>2/2");
	/* The trees are 0-2, 2-1, 2-3 and, mirrored, 3-1, 1-2, 1-0. */
	assert_pattern("tree", 4, "1>0/3 2>0/3 0>1/3 2>1/3 3>1/3 0>2/3 1>2/3 3>2/3 1>3/3 2>3/3");
	assert_pattern("tree", 1, "");
	assert_pattern("ring:0", 4, "is no pattern");
	assert_pattern("star", 4, "is no pattern");
	assert_pattern("1:4", 4, "must join two");
	assert_pattern(",", 4, "is empty");
	assert_pattern("ring,ring:2,ring:3", 100000, "at most");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moves_are_safe_on_any_fabric),
		cmocka_unit_test(jobs_on_a_tree_get_line_rate),
		cmocka_unit_test(missing_cables_cost_little_more_than_they_must),
		cmocka_unit_test(detours_help_where_there_is_no_tree),
		cmocka_unit_test(patterns_give_their_flows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
