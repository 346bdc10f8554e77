/* Taking over switches that another manager has left forwarding by other means than LFTs. */
#include "mad/vendor.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

enum { SWITCHES = 24, BLOCKS = 3 }; /* of "fattree2 16" */

/* The LFTs read exactly as a new manager wants them. */
static struct rig *left_with(unsigned int quirks, const char *only_on)
{
	struct rig *rig =
		rig_create(rig_fabric("fattree2 16"),
			   &(struct lab_options){ .profile = LAB_PROFILE_NDR, .timing = true });

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));
	rig_stop(rig, 0);
	lab_set_quirks(rig->lab, only_on ? rig_node(rig, only_on) : NO_INDEX, quirks, true);
	lab_record_reset(rig->lab);
	return rig;
}

static void assert_proven_routes_forward(const struct rig *rig, unsigned int which)
{
	const struct tables *proven = manager_view(rig->managers[which])->tables;
	const struct topology *topology = proven->topology;

	for (uint32_t index = 0; index < topology->switch_count; index++) {
		uint32_t node =
			topology_find_node(rig->topology, topology_switch(topology, index)->guid);

		for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
			assert_int_equal(lab_lft(rig->lab, node, lid),
					 tables_port(proven, index, lid));
	}
	assert_true(manager_status(rig->managers[which]).subnet_up);
	assert_int_equal(outside_problems(rig, which, NULL, NULL), 0);
}

static void assert_hosts_keep_their_routes(void *context, const struct lab_set *set)
{
	const struct rig *rig = context;

	for (unsigned int host = 9; host < 128; host += 17)
		assert_true(outside_has_route(rig, rig_host(rig, host), rig_host(rig, 127 - host)));
}

static void every_block_is_written_and_no_route_is_lost_meanwhile(void **state)
{
	struct rig *rig = left_with(QUIRK_ADAPTIVE_ROUTING, NULL);

	lab_observe_sets(rig->lab, assert_hosts_keep_their_routes, rig);
	rig_start(rig, 1, rig_host(rig, 70), NULL);
	rig_settle(rig, SECONDS(5));
	lab_observe_sets(rig->lab, NULL, NULL);
	assert_in_range(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), SWITCHES * BLOCKS,
			2 * SWITCHES * BLOCKS);
	assert_int_equal(lab_smp_count(rig->lab, UMAD_METHOD_GET, VENDOR_ATTR_AR_INFO),
			 2 * SWITCHES);
	assert_proven_routes_forward(rig, 1);
	assert_true(rig_events(rig, 1, "adaptive_routing_ended") > 0);
	assert_int_equal(rig_sets_of_next_round(rig), 0);

	lab_remove_node(rig->lab, rig_node(rig, "spine02"));
	rig_settle(rig, SECONDS(1));
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void switches_without_it_are_not_written(void **state)
{
	struct rig *rig = left_with(QUIRK_ADAPTIVE_ROUTING, "leaf05");

	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), BLOCKS);
	assert_proven_routes_forward(rig, 0);
	rig_destroy(rig);
}

static bool has_written_blocks(struct rig *rig, void *count)
{
	return rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) >= *(uint64_t *)count;
}

static void a_takeover_survives_loss_and_a_kill(void **state)
{
	for (uint64_t count = 1; count < SWITCHES * BLOCKS; count += 10) {
		struct rig *rig = left_with(QUIRK_ADAPTIVE_ROUTING, NULL);

		lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .loss = 0.05 });
		rig_restart(rig, 0);
		assert_true(rig_run_until(rig, has_written_blocks, &count, SECONDS(60)));
		rig_restart(rig, 0);
		rig_run(rig, SECONDS(60));
		lab_set_noise(rig->lab, NO_INDEX, NULL);
		rig_run(rig, SECONDS(30));
		assert_proven_routes_forward(rig, 0);
		rig_destroy(rig);
	}
}

static void a_standby_looks_again_when_it_takes_over(void **state)
{
	struct rig *rig = left_with(0, NULL);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = "sm_priority 9\n" });
	rig_run(rig, SECONDS(1));
	rig_start(rig, 1, rig_host(rig, 70), NULL);
	rig_run(rig, SECONDS(20));
	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_ADAPTIVE_ROUTING, true);
	rig_kill(rig, 0);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(10));
	rig_settle(rig, SECONDS(5));
	assert_proven_routes_forward(rig, 1);
	rig_destroy(rig);
}

static void what_outlasts_the_writing_is_a_problem_until_it_is_off(void **state)
{
	struct rig *rig = left_with(QUIRK_LASTING_HASHING, "leaf05");

	rig_restart(rig, 0);
	rig_run(rig, SECONDS(120));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), BLOCKS);
	assert_int_equal(outside_problems(rig, 0, "adaptive_routing", "leaf05"), 1);
	assert_false(manager_status(rig->managers[0]).subnet_up);
	assert_false(manager_status(rig->managers[0]).deadlock_free);

	lab_reboot_node(rig->lab, rig_node(rig, "leaf05"), SECONDS(1));
	rig_run(rig, SECONDS(30));
	assert_proven_routes_forward(rig, 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void assert_nothing_is_changed(unsigned int quirk, const char *kind)
{
	struct rig *rig = left_with(quirk, "spine03");

	rig_start(rig, 1, rig_host(rig, 70), NULL);
	rig_run(rig, SECONDS(30));
	lab_unlink(rig->lab, rig_port(rig, "leaf02", 9));
	rig_run(rig, SECONDS(60));
	assert_int_equal(lab_record(rig->lab)->sets, 0);
	assert_int_equal(outside_problems(rig, 1, kind, "spine03"), 1);
	assert_false(manager_status(rig->managers[1]).subnet_up);

	assert_int_equal(manager_status(rig->managers[1]).state, SM_NOT_ACTIVE);

	lab_set_quirks(rig->lab, NO_INDEX, quirk, false);
	rig_run(rig, SECONDS(300));
	rig_settle(rig, SECONDS(5));
	assert_proven_routes_forward(rig, 1);
	rig_destroy(rig);
}

static void private_lfts_are_left_alone(void **state)
{
	assert_nothing_is_changed(QUIRK_PRIVATE_LFTS, "private_lfts");
}

static void planes_are_left_alone(void **state)
{
	assert_nothing_is_changed(QUIRK_PLANES, "multi_plane");
}

static void a_better_manager_is_not_handed_what_it_cannot_manage(void **state)
{
	struct rig *rig = left_with(0, NULL);

	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_PRIVATE_LFTS, true);
	rig_start(rig, 1, rig_host(rig, 70), &(struct rig_files){ .options = "sm_priority 9\n" });
	rig_run(rig, SECONDS(20));
	assert_int_equal(rig_master(rig), 0);
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_SM_INFO), 0);
	assert_int_equal(outside_problems(rig, 1, "private_lfts", "24 switches"), 1);
	rig_destroy(rig);
}

static void assert_spine_is_not_written(void *spine, const struct lab_set *set)
{
	assert_int_not_equal(set->node, *(uint32_t *)spine);
}

static void such_a_switch_that_carries_nothing_is_only_left_out(void **state)
{
	struct rig *rig = left_with(0, NULL);
	uint32_t spine = rig_node(rig, "spine03");

	rig_restart(rig, 0);
	lab_remove_node(rig->lab, spine);
	rig_settle(rig, SECONDS(5));
	lab_set_quirks(rig->lab, spine, QUIRK_PLANES, true);
	lab_observe_sets(rig->lab, assert_spine_is_not_written, &spine);
	lab_restore_node(rig->lab, spine);
	rig->excused[spine] = true;
	for (unsigned int life = 0; life < 2; life++) {
		rig_run(rig, SECONDS(30));
		assert_int_equal(outside_problems(rig, 0, "multi_plane", "spine03"), 1);
		lab_remove_node(rig->lab, rig_node(rig, life ? "spine00" : "spine05"));
		outside_assert_repaired(rig);
		rig_restart(rig, 0);
	}
	rig_destroy(rig);
}

static void read_only_tells_of_adaptive_routing(void **state)
{
	struct rig *rig = left_with(QUIRK_ADAPTIVE_ROUTING, NULL);

	rig_start(rig, 1, rig_host(rig, 70), &(struct rig_files){ .options = "read_only true\n" });
	rig_run(rig, SECONDS(20));
	assert_int_equal(lab_record(rig->lab)->sets, 0);
	assert_int_equal(outside_problems(rig, 1, "adaptive_routing", "24 switches"), 1);
	assert_false(manager_status(rig->managers[1]).deadlock_free);
	rig_destroy(rig);
}

static void switches_that_ignore_the_question_come_up_and_stay_up(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_IGNORES_VENDOR_GETS, true);
	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ .options = "audit_interval 30\n" });
	rig_settle(rig, SECONDS(10));
	rig_run(rig, SECONDS(100));
	assert_proven_routes_forward(rig, 0);
	assert_int_equal(rig_events(rig, 0, "node_failing"), 0);
	rig_destroy(rig);
}

static void a_fabric_that_ignores_the_question_is_asked_briefly(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 12"), NULL);

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_IGNORES_VENDOR_GETS, true);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(60));
	assert_proven_routes_forward(rig, 0);
	/* With all retries, it would be eight Gets for each node. */
	assert_in_range(lab_smp_count(rig->lab, UMAD_METHOD_GET, VENDOR_ATTR_GENERAL_INFO),
			rig->topology->node_count, 3 * rig->topology->node_count);
	rig_destroy(rig);
}

static void one_answer_has_the_silent_switches_asked_again(void **state)
{
	struct rig *rig = left_with(QUIRK_ADAPTIVE_ROUTING, "leaf05");
	uint32_t late = rig_node(rig, "spine03");

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_IGNORES_VENDOR_GETS, true);
	lab_remove_node(rig->lab, late);
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(30));
	assert_int_equal(rig_events(rig, 0, "adaptive_routing_ended"), 0);

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_IGNORES_VENDOR_GETS, false);
	lab_restore_node(rig->lab, late);
	rig_run(rig, SECONDS(20));
	assert_true(lab_smp_count(rig->lab, UMAD_METHOD_GET, VENDOR_ATTR_AR_INFO) >= SWITCHES);
	rig_settle(rig, SECONDS(5));
	assert_proven_routes_forward(rig, 0);
	rig_destroy(rig);
}

static void a_cold_fabric_with_adaptive_routing_comes_up(void **state)
{
	struct rig *rig = rig_create(
		rig_fabric("fattree2 8"),
		&(struct lab_options){ .profile = LAB_PROFILE_ADAPTIVE_ROUTING, .timing = true });

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));
	assert_proven_routes_forward(rig, 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

/* Such a switch may not answer, which would cost every bring-up its timeouts. */
static void a_switch_is_not_asked_for_what_it_does_not_offer(void **state)
{
	struct rig *rig =
		rig_create(rig_fabric("fattree2 8"),
			   &(struct lab_options){ .profile = LAB_PROFILE_LEGACY, .timing = true });

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_smp_count(rig->lab, UMAD_METHOD_GET, VENDOR_ATTR_AR_INFO), 0);
	assert_proven_routes_forward(rig, 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_block_is_written_and_no_route_is_lost_meanwhile),
		cmocka_unit_test(switches_without_it_are_not_written),
		cmocka_unit_test(a_takeover_survives_loss_and_a_kill),
		cmocka_unit_test(a_standby_looks_again_when_it_takes_over),
		cmocka_unit_test(what_outlasts_the_writing_is_a_problem_until_it_is_off),
		cmocka_unit_test(private_lfts_are_left_alone),
		cmocka_unit_test(planes_are_left_alone),
		cmocka_unit_test(a_better_manager_is_not_handed_what_it_cannot_manage),
		cmocka_unit_test(such_a_switch_that_carries_nothing_is_only_left_out),
		cmocka_unit_test(read_only_tells_of_adaptive_routing),
		cmocka_unit_test(switches_that_ignore_the_question_come_up_and_stay_up),
		cmocka_unit_test(a_fabric_that_ignores_the_question_is_asked_briefly),
		cmocka_unit_test(one_answer_has_the_silent_switches_asked_again),
		cmocka_unit_test(a_cold_fabric_with_adaptive_routing_comes_up),
		cmocka_unit_test(a_switch_is_not_asked_for_what_it_does_not_offer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
