/* Jobs that come and go under a manager, judged by the tables that the switches hold. */
#include "base/alloc.h"
#include "tests/support/balance_judge.h"
#include "tests/support/job_mix.h"
#include "tests/support/test.h"

static struct rig *start(struct topology *fabric)
{
	struct rig *rig = rig_create(fabric, NULL);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(60));
	return rig;
}

static bool has_routes_for_jobs(struct rig *rig, void *unused)
{
	const struct job_progress *progress = manager_job_progress(rig->managers[0]);

	return progress->installed == progress->wanted;
}

static bool has_healed(struct rig *rig, void *unused)
{
	return manager_status(rig->managers[0]).healing_due_us == UINT64_MAX;
}

static void tell(struct rig *rig, const struct job_list *jobs)
{
	manager_route_for_jobs(rig->managers[0], jobs);
	assert_true(rig_run_until(rig, has_routes_for_jobs, NULL, SECONDS(2)));
}

static void heal(struct rig *rig)
{
	rig_settle(rig, SECONDS(30));
	assert_true(rig_run_until(rig, has_healed, NULL, SECONDS(1000)));
	rig_settle(rig, SECONDS(30));
}

static struct job_figures judge(const struct rig *rig, const struct job_list *jobs)
{
	struct tables *tables = lab_installed_tables(rig->lab, PORT_ACTIVE);
	struct job_figures figures = job_mix_judge(jobs, tables);

	tables_unref(tables);
	return figures;
}

/* The mean of about twenty moments at which a job has just got its routes. */
static struct job_figures churn(struct rig *rig, struct job_mix *mix, unsigned int count)
{
	struct job_figures sum = { 0 };
	unsigned int samples = 0;

	for (unsigned int left = count; left--;) {
		job_mix_step(mix, rig->topology);
		tell(rig, &mix->jobs);
		if (left % howmany(count, 20))
			continue;

		struct job_figures now = judge(rig, &mix->jobs);

		sum.ring += now.ring;
		sum.all_to_all += now.all_to_all;
		samples++;
	}
	return (struct job_figures){ sum.ring / samples, sum.all_to_all / samples };
}

static bool holds(const struct rig *rig, const struct tables *tables)
{
	struct tables *now = lab_installed_tables(rig->lab, PORT_ACTIVE);
	bool is_same = !tables_count_moved(tables, now);

	tables_unref(now);
	return is_same;
}

/* Changes with the route of any ring. */
static uint64_t digest_rings(const struct rig *rig, const struct job_list *jobs)
{
	struct tables *tables = lab_installed_tables(rig->lab, PORT_ACTIVE);
	const struct topology *topology = tables->topology;
	uint64_t digest = 0;
	struct route route;

	for (size_t i = 0; i < jobs->count; i++) {
		const struct job *job = jobs->jobs[i];

		for (uint32_t rank = 0; rank < job->server_count; rank++) {
			uint32_t from = topology_find_end_port(topology, job->ports[rank]);
			uint32_t to = topology_find_end_port(
				topology, job->ports[(rank + 1) % job->server_count]);

			assert_int_equal(tables_walk(tables, from, topology->ports[to].lid, &route),
					 0);
			for (unsigned int hop = 0; hop < route.hops; hop++)
				digest = digest * 1000003 + route.exits[hop];
		}
	}
	tables_unref(tables);
	return digest;
}

/* What hosts outside the jobs get, against what the general routes gave them. */
static double others_keep(const struct rig *rig, const struct job_list *jobs,
			  const struct tables *general)
{
	struct tables *tables = lab_installed_tables(rig->lab, PORT_ACTIVE);
	double kept = job_mix_judge_others(jobs, tables) / job_mix_judge_others(jobs, general);

	tables_unref(tables);
	return kept;
}

/* A cable above the leaves, whose loss leaves room for every flow. */
static uint32_t upper_cable(const struct rig *rig)
{
	const struct topology *topology = rig->topology;
	bool *has_hosts = xcalloc(topology->switch_count, sizeof(*has_hosts));
	uint32_t found = NO_INDEX;

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology_is_host(topology, port))
			has_hosts[topology_peer_switch(topology, port)] = true;
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology_joins_switches(topology, port) &&
		    (found == NO_INDEX ||
		     (!has_hosts[topology_peer_switch(topology, port)] &&
		      !has_hosts[topology_node_of(topology, port)->switch_index])))
			found = port;
	free(has_hosts);
	return found;
}

static void jobs_come_and_go_and_leave_no_trace(void **unused)
{
	struct rig *rig = start(rig_fabric("fattree3 8"));
	struct tables *general = lab_installed_tables(rig->lab, PORT_ACTIVE);
	struct job_mix mix = { .rng = { 1 }, .is_scattered = true };
	struct job_figures figures = churn(rig, &mix, 1000);

	assert_true(figures.ring >= 0.95 && figures.all_to_all >= 0.85);
	assert_true(job_mix_judge(&mix.jobs, general).ring < 0.7);
	job_list_remove(&mix.jobs, mix.jobs.jobs[0]);
	tell(rig, &mix.jobs);
	assert_true(others_keep(rig, &mix.jobs, general) >= 0.5);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(rig_sets_of_next_round(rig), 0);
	job_list_clear(&mix.jobs);
	tell(rig, &mix.jobs);
	assert_true(holds(rig, general));
	assert_int_equal(rig_events(rig, 0, "routes_paused"), 0);
	assert_int_equal(rig_events(rig, 0, "subnet_up"), 1);
	rig_assert_no_rule_broken(rig);
	tables_unref(general);
	rig_destroy(rig);
}

static void gains_outlast_faults_healing_and_restarts(void **unused)
{
	struct rig *rig = start(rig_fabric("fattree3 8"));
	struct job_mix mix = { .rng = { 2 }, .is_scattered = true };
	uint32_t cable = upper_cable(rig);
	struct error error;

	churn(rig, &mix, 40);
	lab_unlink(rig->lab, cable);
	rig_settle(rig, SECONDS(5));
	assert_true(judge(rig, &mix.jobs).ring >= 0.95);
	heal(rig);
	assert_true(judge(rig, &mix.jobs).ring >= 0.95);

	uint64_t rings = digest_rings(rig, &mix.jobs);

	lab_relink(rig->lab, cable);
	heal(rig);
	assert_int_equal(digest_rings(rig, &mix.jobs), rings);
	assert_true(judge(rig, &mix.jobs).all_to_all >= 0.85);
	assert_int_equal(manager_rebalance(rig->managers[0], &error), 0);
	rig_settle(rig, SECONDS(5));
	assert_true(judge(rig, &mix.jobs).ring >= 0.95);

	rings = digest_rings(rig, &mix.jobs);
	rig_restart(rig, 0);
	manager_route_for_jobs(rig->managers[0], &mix.jobs);
	heal(rig);
	assert_int_equal(digest_rings(rig, &mix.jobs), rings);
	assert_true(judge(rig, &mix.jobs).all_to_all >= 0.85);
	job_list_clear(&mix.jobs);
	tell(rig, &mix.jobs);
	heal(rig);

	struct balance_verdict verdict = balance_judge(rig, 0);

	assert_true(balance_keeps_promise(&verdict));
	assert_int_equal(rig_events(rig, 0, "routes_paused"), 0);
	rig_destroy(rig);
}

/* The cut comes at one moment after another of the round for a new job. */
static void a_cut_may_interrupt_a_job(void **unused)
{
	struct rig *rig = start(rig_fabric("fattree3 8"));
	struct job_mix mix = { .rng = { 4 }, .is_scattered = true };

	for (uint64_t delay_us = 0; delay_us < 2000; delay_us += 100) {
		job_mix_step(&mix, rig->topology);
		manager_route_for_jobs(rig->managers[0], &mix.jobs);
		rig_run(rig, delay_us);
		lab_unlink(rig->lab, upper_cable(rig));
		rig_settle(rig, SECONDS(5));
		assert_true(has_routes_for_jobs(rig, NULL));
		assert_true(judge(rig, &mix.jobs).ring >= 0.95);
		lab_relink(rig->lab, upper_cable(rig));
		heal(rig);
	}
	job_list_clear(&mix.jobs);
	rig_destroy(rig);
}

static void a_torus_stays_sound_and_returns_to_its_balance(void **unused)
{
	struct rig *rig = start(rig_fabric("torus 4 4 2"));
	struct job_mix mix = { .rng = { 3 }, .is_scattered = true };

	churn(rig, &mix, 60);
	rig_settle(rig, SECONDS(5));
	job_list_clear(&mix.jobs);
	tell(rig, &mix.jobs);
	heal(rig);

	struct balance_verdict verdict = balance_judge(rig, 0);

	assert_true(balance_keeps_promise(&verdict));
	assert_int_equal(rig_events(rig, 0, "routes_paused"), 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_come_and_go_and_leave_no_trace),
		cmocka_unit_test(gains_outlast_faults_healing_and_restarts),
		cmocka_unit_test(a_cut_may_interrupt_a_job),
		cmocka_unit_test(a_torus_stays_sound_and_returns_to_its_balance),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
