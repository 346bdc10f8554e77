/* Status tells of hosts that are out of reach, and a manager that cannot see them lets them be. */
#include <stdlib.h>

#include "tests/support/outside.h"
#include "tests/support/test.h"

static struct rig *running(const char *recipe)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = "sm_priority 9\n" });
	rig_settle(rig, SECONDS(10));
	assert_true(manager_status(rig->managers[0]).serves_all);
	return rig;
}

static void assert_unhealthy_for(const struct rig *rig, unsigned int which, const char *name)
{
	assert_false(manager_status(rig->managers[which]).serves_all);
	if (!outside_problems(rig, which, NULL, name))
		fail_msg("no problem names %s", name ? name : "anything");
}

static void assert_heals(struct rig *rig)
{
	/* A silent node is retried every 16 s at the most. */
	rig_run(rig, SECONDS(17));
	rig_settle(rig, SECONDS(60));
	assert_true(manager_status(rig->managers[0]).serves_all);
	assert_int_equal(outside_problems(rig, 0, NULL, NULL), 0);
}

static void a_host_that_boots_and_stays_silent_is_named_by_its_place(void **state)
{
	struct rig *rig = running("fattree2 8");
	uint32_t host = rig_node(rig, "node00013");

	lab_reboot_node(rig->lab, host, SECONDS(2));
	lab_mute(rig->lab, host, true);
	rig_run(rig, SECONDS(4));
	assert_unhealthy_for(rig, 0, "leaf03");
	lab_mute(rig->lab, host, false);
	assert_heals(rig);
	rig_destroy(rig);
}

static void a_drained_spine_may_fall_silent(void **state)
{
	struct rig *rig = running("fattree2 8");
	uint32_t spine = rig_node(rig, "spine01");
	struct event_place place = { .node_guid = rig->topology->nodes[spine].guid };

	assert_int_equal(rig_drain(rig->managers[0], place, true, NULL), 0);
	rig_run(rig, SECONDS(5));
	lab_mute(rig->lab, spine, true);
	rig_run(rig, SECONDS(40));
	assert_true(outside_problems(rig, 0, "node_failing", "spine01"));
	assert_true(manager_status(rig->managers[0]).serves_all);
	lab_mute(rig->lab, rig_node(rig, "spine02"), true);
	rig_run(rig, SECONDS(40));
	assert_unhealthy_for(rig, 0, "spine02");
	rig_destroy(rig);
}

static void a_host_that_falls_silent_is_named_within_three_sweeps(void **state)
{
	struct rig *rig = running("fattree2 8");
	uint32_t host = rig_node(rig, "node00013");

	lab_mute(rig->lab, host, true);
	rig_run(rig, SECONDS(32));
	assert_unhealthy_for(rig, 0, "node00013");
	assert_true(outside_has_route(rig, rig_host(rig, 1), rig_host(rig, 13)));
	lab_mute(rig->lab, host, false);
	assert_heals(rig);
	rig_destroy(rig);
}

static void status_is_not_healthy_while_a_repair_is_computed(void **state)
{
	struct rig *rig = running("fattree2 8");
	struct error why;

	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, SECONDS(3));
	lab_remove_node(rig->lab, rig_node(rig, "spine02"));
	rig_run(rig, SECONDS(1));
	while (outside_await_routes(rig, rig->ports[0], 0, &why) == UINT64_MAX) {
		assert_unhealthy_for(rig, 0, NULL);
		rig_run(rig, MILLISECONDS(200));
		assert_true(loop_now_us(rig->loop) < SECONDS(30));
	}
	assert_heals(rig);
	rig_destroy(rig);
}

static void a_mute_leaf_whose_routes_are_broken_is_named(void **state)
{
	struct rig *rig = running("fattree2 8");
	struct error why;

	lab_mute(rig->lab, rig_node(rig, "leaf05"), true);
	lab_remove_node(rig->lab, rig_node(rig, "spine02"));
	rig_run(rig, SECONDS(3));
	assert_true(outside_await_routes(rig, rig->ports[0], 0, &why) == UINT64_MAX);
	assert_unhealthy_for(rig, 0, "leaf05");
	lab_mute(rig->lab, rig_node(rig, "leaf05"), false);
	assert_heals(rig);
	rig_destroy(rig);
}

static void what_lies_beyond_a_directed_route_is_a_problem(void **state)
{
	struct rig *rig = rig_create(rig_fabric("mesh 100 1"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(5));
	assert_true(outside_has_route(rig, rig_host(rig, 1), rig_host(rig, 55)));
	assert_unhealthy_for(rig, 0, "63");
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void assert_no_route_is_lost(void *context, const struct lab_set *set)
{
	const struct rig *rig = context;

	for (unsigned int other = 0; other < 28; other += 4) {
		for (unsigned int hidden = 28; hidden < 32; hidden++) {
			assert_true(outside_has_route(rig, rig_host(rig, other),
						      rig_host(rig, hidden)));
			assert_true(outside_has_route(rig, rig_host(rig, hidden),
						      rig_host(rig, other)));
		}
	}
}

static void replace_the_master_beside_a_mute_leaf(unsigned int successor)
{
	struct rig *rig = running("fattree2 8");
	uint32_t leaf = rig_node(rig, "leaf07"), newcomer = rig_node(rig, "node00005");
	uint16_t *lids = rig_lids(rig);

	if (successor) {
		rig_start(rig, successor, rig_host(rig, 9), NULL);
		rig_run(rig, SECONDS(10));
	}
	lab_mute(rig->lab, leaf, true);
	lab_observe_sets(rig->lab, assert_no_route_is_lost, rig);
	if (successor)
		rig_kill(rig, 0);
	else
		rig_restart(rig, 0);
	rig_run(rig, SECONDS(30));
	assert_int_equal(rig_master(rig), successor);
	assert_unhealthy_for(rig, successor, NULL);

	/* A host without a LID gets none of those that are in use out of sight. */
	lab_reboot_node(rig->lab, newcomer, SECONDS(1));
	rig_run(rig, SECONDS(5));
	assert_true(outside_has_route(rig, rig_host(rig, 1), rig_host(rig, 5)));
	assert_no_route_is_lost(rig, NULL);
	lab_observe_sets(rig->lab, NULL, NULL);
	lab_mute(rig->lab, leaf, false);
	rig_settle(rig, SECONDS(60));
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static void a_restart_beside_a_mute_leaf_leaves_its_hosts_working(void **state)
{
	replace_the_master_beside_a_mute_leaf(0);
}

static void a_takeover_beside_a_mute_leaf_leaves_its_hosts_working(void **state)
{
	replace_the_master_beside_a_mute_leaf(1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_host_that_boots_and_stays_silent_is_named_by_its_place),
		cmocka_unit_test(a_host_that_falls_silent_is_named_within_three_sweeps),
		cmocka_unit_test(a_drained_spine_may_fall_silent),
		cmocka_unit_test(status_is_not_healthy_while_a_repair_is_computed),
		cmocka_unit_test(a_mute_leaf_whose_routes_are_broken_is_named),
		cmocka_unit_test(what_lies_beyond_a_directed_route_is_a_problem),
		cmocka_unit_test(a_restart_beside_a_mute_leaf_leaves_its_hosts_working),
		cmocka_unit_test(a_takeover_beside_a_mute_leaf_leaves_its_hosts_working),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
