/* Devices and kernels that demand more than the usual ones, or do less. */
#include "tests/support/outside.h"
#include "tests/support/test.h"

#define ALL_SLS_ON_VL_1 "qos true\nqos_sl2vl 1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1\n"

static void start(struct rig *rig, const char *options)
{
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
}

static void finish(struct rig *rig)
{
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void a_switch_that_answers_after_the_timeout_comes_up(void **state)
{
	for (unsigned int delay_ms = 205; delay_ms < 800; delay_ms += 190) {
		struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

		lab_slow_down(rig->lab, rig_node(rig, "leaf01"), MILLISECONDS(delay_ms));
		start(rig, NULL);
		rig_settle(rig, 80 * MILLISECONDS(delay_ms));
		assert_true(manager_status(rig->managers[0]).subnet_up);
		finish(rig);
	}
}

/* The lab's rule link_mismatch is what checks it. */
static void both_ends_have_their_vls_and_mtu_before_either_is_armed(void **state)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		struct rig *rig = rig_create(rig_fabric("fattree2 8"),
					     &(struct lab_options){ .profile = LAB_PROFILE_MIXED,
								    .timing = true,
								    .seed = seed });

		start(rig, seed == 1 ? "max_op_vls 2\n" : NULL);
		rig_settle(rig, SECONDS(5));
		lab_reboot_node(rig->lab, rig_node(rig, "leaf03"), SECONDS(1));
		lab_reboot_node(rig->lab, rig_node(rig, "node00020"), SECONDS(1));
		rig_run(rig, SECONDS(2));
		rig_settle(rig, SECONDS(15));
		finish(rig);
	}
}

static void a_switch_that_refuses_blocks_above_its_top_comes_up_and_grows(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 16"), NULL);

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_STRICT_LFT_TOP, true);
	for (unsigned int i = 60; i < 128; i++)
		lab_unlink(rig->lab, rig_host(rig, i));
	start(rig, NULL);
	rig_settle(rig, SECONDS(5));
	for (unsigned int i = 60; i < 128; i++)
		lab_relink(rig->lab, rig_host(rig, i));
	rig_settle(rig, SECONDS(5));
	lab_reboot_node(rig->lab, rig_node(rig, "spine01"), SECONDS(1));
	rig_run(rig, SECONDS(30));
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	assert_true(manager_status(rig->managers[0]).subnet_up);
	finish(rig);
}

static void a_map_that_is_answered_with_other_contents_is_a_problem(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t spine = rig_node(rig, "spine01");

	lab_set_quirks(rig->lab, spine, QUIRK_FIXED_SL2VL, true);
	start(rig, ALL_SLS_ON_VL_1);
	rig_run(rig, SECONDS(30));
	assert_true(outside_problems(rig, 0, NULL, "spine01"));
	assert_true(outside_has_route(rig, rig_host(rig, 1), rig_host(rig, 7)));
	lab_record_reset(rig->lab);
	rig_run(rig, SECONDS(60));
	assert_in_range(rig_sets(rig, UMAD_SM_ATTR_SLVL_TABLE), 0, 500);

	lab_set_quirks(rig->lab, spine, QUIRK_FIXED_SL2VL, false);
	rig_run(rig, SECONDS(120));
	assert_int_equal(sl2vl_lookup(lab_sl2vl(rig->lab, rig_port(rig, "spine01", 2), 1), 0), 1);
	assert_int_equal(outside_problems(rig, 0, NULL, NULL), 0);
	finish(rig);
}

static void only_bit_0_offers_optimized_maps(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	lab_set_quirks(rig->lab, rig_node(rig, "spine01"), QUIRK_SL2VL_BIT_1, true);
	start(rig, ALL_SLS_ON_VL_1 "use_optimized_slvl true\n");
	rig_settle(rig, SECONDS(5));
	assert_int_equal(sl2vl_lookup(lab_sl2vl(rig->lab, rig_port(rig, "spine01", 2), 1), 0), 1);
	finish(rig);
}

static void max_wire_smps_holds_beside_mute_hosts(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);

	for (unsigned int i = 1; i < 32; i += 4) {
		uint32_t node = rig->topology->ports[rig_host(rig, i)].node;

		lab_mute(rig->lab, node, true);
		rig->excused[node] = true;
	}
	start(rig, "max_wire_smps 4\n");
	rig_run(rig, SECONDS(60));
	outside_assert_repaired(rig);
	assert_in_range(lab_record(rig->lab)->most_smps_in_flight, 3, 4);
	finish(rig);
}

static void a_port_whose_removal_shows_only_on_write_is_opened_again(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t own = rig_node(rig, "node00000");

	lab_set_quirks(rig->lab, own, QUIRK_SILENT_REMOVAL, true);
	start(rig, NULL);
	rig_settle(rig, SECONDS(5));
	lab_reset_device(rig->lab, own);
	rig_settle(rig, SECONDS(15));
	assert_int_equal(rig_events(rig, 0, "no_port"), 1);
	finish(rig);
}

static void a_spine_that_refuses_its_table_is_avoided_for_as_long_as_it_does(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t spine = rig_node(rig, "spine01");
	struct error why;

	lab_set_quirks(rig->lab, spine, QUIRK_FIXED_LFT, true);
	start(rig, NULL);
	rig_run(rig, SECONDS(30));
	/* Often enough for a count of refusals in one byte to wrap. */
	for (unsigned int i = 0; i < 600; i++) {
		manager_sweep(rig->managers[0]);
		rig_run(rig, SECONDS(2));
		if (outside_await_routes(rig, rig->ports[0], 0, &why))
			fail_msg("after %u sweeps, %s", i, why.text);
		assert_true(outside_problems(rig, 0, NULL, "spine01"));
	}
	lab_set_quirks(rig->lab, spine, QUIRK_FIXED_LFT, false);
	rig_settle(rig, SECONDS(120));
	finish(rig);
}

static void a_multicast_table_that_is_refused_is_a_problem_until_it_is_taken(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t leaf = rig_node(rig, "leaf02");

	lab_set_hosts(rig->lab, LAB_HOSTS_BROADCAST);
	lab_set_quirks(rig->lab, leaf, QUIRK_FIXED_MFT, true);
	start(rig, NULL);
	rig_run(rig, SECONDS(60));
	assert_true(outside_problems(rig, 0, NULL, "leaf02"));
	outside_assert_repaired(rig);
	lab_set_quirks(rig->lab, leaf, QUIRK_FIXED_MFT, false);
	rig_settle(rig, SECONDS(120));
	assert_int_equal(outside_problems(rig, 0, NULL, NULL), 0);
	finish(rig);
}

/* A Set is made from the decoded PortInfo, and newer devices use bits that were reserved. */
static void no_bit_of_a_port_info_is_lost_by_decoding(void **state)
{
	for (unsigned int bit = 0; bit < 8 * SMP_DATA_BYTES; bit++) {
		uint8_t read[SMP_DATA_BYTES] = { 0 }, written[SMP_DATA_BYTES] = { 0 };
		struct port_info info;

		read[bit / 8] = (uint8_t)(1U << bit % 8);
		port_info_decode(&info, read);
		port_info_encode(&info, written);
		assert_memory_equal(written, read, sizeof(read));
	}
}

static void a_changed_multicast_table_is_a_problem_until_it_is_put_back(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t leaf = rig_node(rig, "leaf02");

	lab_set_hosts(rig->lab, LAB_HOSTS_BROADCAST);
	start(rig, "audit_interval 20\n");
	rig_settle(rig, SECONDS(10));
	lab_set_quirks(rig->lab, leaf, QUIRK_FIXED_MFT, true);
	lab_tamper_mft(rig->lab, leaf, LID_MULTICAST_BASE, 1, false);
	rig_run(rig, SECONDS(60));
	assert_true(rig_events(rig, 0, "multicast_table_changed") > 0);
	assert_int_equal(outside_problems(rig, 0, "multicast_table_failed", "leaf02"), 1);
	lab_set_quirks(rig->lab, leaf, QUIRK_FIXED_MFT, false);
	rig_settle(rig, SECONDS(120));
	assert_int_equal(outside_problems(rig, 0, NULL, NULL), 0);
	finish(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_changed_multicast_table_is_a_problem_until_it_is_put_back),
		cmocka_unit_test(no_bit_of_a_port_info_is_lost_by_decoding),
		cmocka_unit_test(a_switch_that_answers_after_the_timeout_comes_up),
		cmocka_unit_test(both_ends_have_their_vls_and_mtu_before_either_is_armed),
		cmocka_unit_test(a_switch_that_refuses_blocks_above_its_top_comes_up_and_grows),
		cmocka_unit_test(a_map_that_is_answered_with_other_contents_is_a_problem),
		cmocka_unit_test(only_bit_0_offers_optimized_maps),
		cmocka_unit_test(max_wire_smps_holds_beside_mute_hosts),
		cmocka_unit_test(a_port_whose_removal_shows_only_on_write_is_opened_again),
		cmocka_unit_test(a_spine_that_refuses_its_table_is_avoided_for_as_long_as_it_does),
		cmocka_unit_test(a_multicast_table_that_is_refused_is_a_problem_until_it_is_taken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
