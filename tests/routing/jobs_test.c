/* Moves for jobs, on fabrics of every shape: sound, confined to the jobs' LIDs, and safe to write.
 */
#include <string.h>

#include "base/alloc.h"
#include "fabric/lids.h"
#include "routing/jobs/job_routes.h"
#include "routing/jobs/job_shares.h"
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

static uint64_t run_jobs(unsigned int seed, struct routing_state *state)
{
	struct job_mix mix = { .rng = { seed }, .is_scattered = seed % 2 };
	struct job_routes_result result = { 0 };
	uint64_t moves = 0;

	for (int step = 0; step < STEPS; step++) {
		struct job_list before = job_list_copy(&mix.jobs);
		struct job_routes_request request = { .order.jobs = &mix.jobs,
						      .moved = result.moved };

		request.order.some_ended = job_mix_step(&mix, state->tables->topology);
		request.order.first_new = mix.jobs.count - 1;
		REQUIRE(seed, job_routes_update(state, &request, &result));
		check_step(seed, state, &before, &mix.jobs, &mix.rng);
		moves += result.entries_moved;
		moved_entries_unref(request.moved);
		job_list_clear(&before);
	}
	moved_entries_unref(result.moved);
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
	struct job_share *shares = job_shares_measure(tables, jobs);
	double sum = 0, servers = 0;

	for (size_t i = 0; i < jobs->count; i++) {
		sum += shares[i].shares[JOB_RING] * jobs->jobs[i]->server_count;
		servers += jobs->jobs[i]->server_count;
	}
	free(shares);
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
		tables_unref(tables);
		job_list_clear(&mix.jobs);
	}
	tables_unref(fresh.tables);
	topology_unref(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moves_are_safe_on_any_fabric),
		cmocka_unit_test(jobs_on_a_tree_get_line_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
