/* What failing seeds have taught, in a form that does not depend on a seed's timing. */
#include "base/alloc.h"
#include "tests/soak/loops.h"
#include "tests/support/files.h"
#include "tests/support/lanes.h"
#include "tests/support/test.h"
#include "tests/support/vport_rig.h"

static struct rig *bring_up(const char *recipe, const struct rig_files *files)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	lab_set_hosts(rig->lab, LAB_HOSTS_BROADCAST);
	rig_start(rig, 0, rig_host(rig, 0), files);
	rig_settle(rig, SECONDS(5));
	return rig;
}

static void a_locked_switch_raises_no_storm_and_holds_nobody_up(void **state)
{
	struct rig *rig = bring_up(
		"fattree2 4",
		&(struct rig_files){ .options = "m_key 0x1234\nm_key_protection_level 1\n" });
	uint32_t host = rig_host(rig, 2);

	lab_tamper_port_info(rig->lab, rig_port(rig, "leaf03", 0))->m_key = 0x5678;
	lab_record_reset(rig->lab);
	lab_flap(rig->lab, rig_port(rig, "leaf03", 1), 1, MILLISECONDS(2));
	rig_run(rig, SECONDS(1));
	lab_reboot_node(rig->lab, rig->topology->ports[host].node, MILLISECONDS(1));
	rig_run(rig, SECONDS(15));
	assert_true(lab_reaches(rig->lab, host, rig_host(rig, 0), PKEY_DEFAULT));
	assert_in_range(lab_record(rig->lab)->traps, 1, 1000);
	rig_destroy(rig);
}

static void a_twin_is_served_once_it_has_its_own_guid(void **state)
{
	struct rig *rig = bring_up("fattree2 4", NULL);
	uint32_t twin = rig_node(rig, "leaf03");

	lab_duplicate_guid(rig->lab, twin, rig_node(rig, "leaf01"));
	rig->excused[twin] = true;
	rig_settle(rig, SECONDS(10));
	lab_duplicate_guid(rig->lab, twin, twin);
	rig->excused[twin] = false;
	rig_settle(rig, SECONDS(1));
	rig_destroy(rig);
}

/* Both change at once, so the GUID is never absent. */
static void a_host_is_not_taken_for_the_model_of_its_twin(void **state)
{
	struct rig *rig =
		rig_create(rig_fabric("fattree2 6"),
			   &(struct lab_options){ .profile = LAB_PROFILE_MIXED, .timing = true });

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	for (unsigned int i = 1; i + 1 < topology_host_count(rig->topology); i++) {
		uint32_t original = rig_host(rig, i + 1),
			 twin = rig->topology->ports[rig_host(rig, i)].node;

		rig_settle(rig, SECONDS(5));
		lab_unlink(rig->lab, original);
		lab_duplicate_guid(rig->lab, twin, rig->topology->ports[original].node);
		rig_run(rig, SECONDS(5));
		lab_duplicate_guid(rig->lab, twin, twin);
		lab_relink(rig->lab, original);
		rig_run(rig, SECONDS(5));
	}
	rig_settle(rig, SECONDS(5));
	rig_destroy(rig);
}

static bool two_are_master(struct rig *rig, void *context)
{
	return manager_status(rig->managers[0]).state == SM_MASTER &&
	       manager_status(rig->managers[1]).state == SM_MASTER;
}

/* The first is slow to discover, so that the second can ask it before it has decided. */
static void of_two_that_start_together_only_one_leads(void **state)
{
	for (uint64_t delay_us = 0; delay_us < MILLISECONDS(6); delay_us += 200) {
		struct rig *rig = rig_create(rig_fabric("fattree2 6"), NULL);

		rig_start(rig, 0, rig_host(rig, 0),
			  &(struct rig_files){ .options = "max_wire_smps 1\n" });
		rig_run(rig, delay_us);
		rig_start(rig, 1, rig_host(rig, 1),
			  &(struct rig_files){ .options = "sm_priority 1\n" });
		while (rig_run_until(rig, two_are_master, NULL, SECONDS(1))) {
			/* During a handover they are, until its answer is back. */
			rig_run(rig, MILLISECONDS(1));
			assert_false(two_are_master(rig, NULL));
		}
		rig_settle(rig, SECONDS(10));
		rig_destroy(rig);
	}
}

static void a_master_behind_a_mute_switch_is_followed(void **state)
{
	struct rig *rig = bring_up("mesh 3 1", NULL);
	uint32_t middle = rig->topology->ports[lab_peer(rig->lab, rig_host(rig, 1))].node;

	lab_mute(rig->lab, middle, true);
	rig_start(rig, 1, rig_host(rig, 2), NULL);
	rig_run(rig, SECONDS(60));
	assert_int_equal(manager_status(rig->managers[1]).state, SM_STANDBY);
	assert_int_equal(rig_master(rig), 0);
	rig_kill(rig, 0);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(10));
	rig_destroy(rig);
}

static bool is_active(struct rig *rig, void *port)
{
	return lab_port_info(rig->lab, *(uint32_t *)port)->state == PORT_ACTIVE;
}

static void hosts_that_change_places_in_a_round_get_their_own_keys(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t red = rig_host(rig, 4), blue = rig_host(rig, 6);
	uint32_t reds_place = lab_peer(rig->lab, red), blues_place = lab_peer(rig->lab, blue);
	char *partitions = xasprintf("Default=0x7fff : ALL=limited, SELF=full ;\n"
				     "red=0x10 : %#llx=full ;\nblue=0x20 : %#llx=full ;\n",
				     (unsigned long long)rig->topology->ports[red].guid,
				     (unsigned long long)rig->topology->ports[blue].guid);

	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, SECONDS(1));
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .partitions = partitions });
	rig_run(rig, MILLISECONDS(500));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_PKEY_TABLE), 0);
	lab_connect(rig->lab, red, blues_place);
	lab_connect(rig->lab, blue, reds_place);
	assert_true(rig_run_until(rig, is_active, &red, SECONDS(20)));
	for (unsigned int index = 0; index < lab_pkey_capacity(rig->lab, red); index++)
		assert_int_not_equal(lab_pkey(rig->lab, red, index), 0x20 | PKEY_FULL);
	rig_settle(rig, SECONDS(20));
	free(partitions);
	rig_destroy(rig);
}

/* No trap arrives, and routing is slow. */
static void cables_that_move_in_a_long_round_take_no_set_astray(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t one = rig_port(rig, "leaf00", 3), other = rig_port(rig, "leaf00", 4);
	uint32_t ones_peer = lab_peer(rig->lab, one), others_peer = lab_peer(rig->lab, other);

	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, SECONDS(10));
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(1));
	lab_connect(rig->lab, one, others_peer);
	lab_connect(rig->lab, other, ones_peer);
	rig_run(rig, SECONDS(10));

	uint16_t *lids = rig_lids(rig);

	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, MILLISECONDS(1));
	assert_int_equal(lids[rig_port(rig, "spine00", 0)], 0);
	assert_int_equal(lids[rig_port(rig, "spine01", 0)], 0);
	rig_settle(rig, SECONDS(60));
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static bool has_written(struct rig *rig, void *sets)
{
	return lab_record(rig->lab)->sets >= *(uint64_t *)sets;
}

/* A successor writes its own LID to every port, which hides that a switch has lost its. */
static void a_switch_that_restarts_in_a_takeover_gets_all_its_tables(void **state)
{
	for (uint64_t sets = 1; sets < 40; sets++) {
		struct rig *rig =
			bring_up("fattree2 4", &(struct rig_files){ .options = "qos TRUE\n" });

		rig_kill(rig, 0);
		/* The round activates this link, so the switch does not look wholly idle after. */
		lab_flap(rig->lab, rig_port(rig, "spine00", 4), 1, 2);
		rig_run(rig, 2);
		lab_record_reset(rig->lab);
		rig_start(rig, 1, rig_host(rig, 1), &(struct rig_files){ .options = "qos TRUE\n" });
		rig_run_until(rig, has_written, &sets, SECONDS(1));
		lab_reboot_node(rig->lab, rig_node(rig, "spine00"), 10);
		rig_run(rig, SECONDS(30));
		rig_settle(rig, SECONDS(5));
		assert_int_equal(rig_sets_of_next_round(rig), 0);
		rig_destroy(rig);
	}
}

static bool has_loop(struct rig *rig, void *loops)
{
	struct error loop;

	for (uint32_t i = 0; i < rig->topology->switch_count; i++)
		loops_refresh(loops, rig->topology->switches[i]);
	return loops_find(loops, &loop);
}

static void a_returning_cable_closes_no_multicast_loop(void **state)
{
	struct rig *rig = bring_up("torus 4 1", NULL);
	const struct topology *topology = rig->topology;
	struct loops *loops = loops_create(rig->lab, true);
	uint32_t port = 0;

	while (topology_peer_switch(topology, port) == NO_INDEX ||
	       topology_node_of(topology, port)->type != NODE_SWITCH)
		port++;
	lab_unlink(rig->lab, port);
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 0);
	for (unsigned int end = 0; end < 2; end++, port = topology->ports[port].peer)
		lab_tamper_mft(rig->lab, topology->ports[port].node, LID_MULTICAST_BASE,
			       topology->ports[port].number, true);
	lab_relink(rig->lab, port);
	rig_restart(rig, 0);
	assert_false(rig_run_until(rig, has_loop, loops, SECONDS(2)));
	rig_settle(rig, SECONDS(5));
	loops_destroy(loops);
	rig_destroy(rig);
}

/* Packets cross it, so routes that were planned without it could close a loop over it. */
static void a_cable_from_a_mute_switch_into_an_armed_port_is_not_forgotten(void **state)
{
	struct rig *rig = bring_up("fattree2 4", NULL);
	uint32_t armed = lab_peer(rig->lab, rig_port(rig, "leaf01", 3));

	lab_mute(rig->lab, rig_node(rig, "leaf01"), true);
	rig_run(rig, SECONDS(20));
	lab_tamper_port_info(rig->lab, armed)->state = PORT_ARMED;
	for (int sweep = 0; sweep < 2; sweep++) {
		manager_sweep(rig->managers[0]);
		rig_run(rig, SECONDS(20));
	}
	assert_true(link_carries_data(rig->lab, rig_port(rig, "leaf01", 3)));
	assert_int_equal(rig_events(rig, 0, "link_down"), 0);
	rig_destroy(rig);
}

static void a_standby_does_not_report_the_masters_work_as_drift(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	struct rig_files files = { .options = "packet_life_time 0x11\n" };

	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, SECONDS(2));
	rig_start(rig, 0, rig_host(rig, 0), &files);
	rig_start(rig, 1, rig_host(rig, 1), &files);
	rig_run(rig, SECONDS(20));
	assert_int_equal(rig_events(rig, 0, "drift") + rig_events(rig, 1, "drift"), 0);
	rig_destroy(rig);
}

/* With an LMC, a switch still has one LID, and the next may be a function's. */
static void a_switch_keeps_a_lid_just_below_that_of_a_function(void **state)
{
	enum { FIRST_FUNCTION_LID = 128 };
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t spine = rig_port(rig, "spine00", 0), function = rig_add_function(rig, 1, 0, false);

	lab_tamper_port_info(rig->lab, spine)->lid = FIRST_FUNCTION_LID - 1;
	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ .options = VIRTUALIZING "lmc 2\n" });
	rig_settle_vports(rig, SECONDS(10));
	assert_int_equal(lab_port_info(rig->lab, function)->lid, FIRST_FUNCTION_LID);
	rig_kill(rig, 0);
	lab_reboot_node(rig->lab, rig_node(rig, "spine00"), 1);
	rig_run(rig, 2);
	rig_restart(rig, 0);
	rig_settle_vports(rig, SECONDS(10));
	assert_int_equal(lab_port_info(rig->lab, spine)->lid, FIRST_FUNCTION_LID - 1);
	rig_destroy(rig);
}

/* As when another model takes over its GUID. Nothing else shows that it is another switch. */
static void a_switch_whose_key_tables_grow_is_read_anew(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	struct switch_info *info =
		UNCONST(struct switch_info, lab_switch_info(rig->lab, rig_node(rig, "leaf01")));
	uint16_t capacity = info->enforcement_cap;
	struct rig_files files = { .partitions =
					   "Default=0x7fff : ALL=limited, SELF=full ;\n"
					   "red=0x10 : ALL=full ;\nblue=0x20 : ALL=full ;\n" };

	info->enforcement_cap = 1;
	rig_start(rig, 0, rig_host(rig, 0), &files);
	rig_run(rig, SECONDS(5));
	assert_false(lab_reaches(rig->lab, rig_host(rig, 0), rig_host(rig, 2), 0x20 | PKEY_FULL));
	info->enforcement_cap = capacity;
	rig_run(rig, SECONDS(12));
	assert_true(lab_reaches(rig->lab, rig_host(rig, 0), rig_host(rig, 2), 0x20 | PKEY_FULL));
	rig_settle(rig, SECONDS(5));
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_locked_switch_raises_no_storm_and_holds_nobody_up),
		cmocka_unit_test(a_twin_is_served_once_it_has_its_own_guid),
		cmocka_unit_test(a_host_is_not_taken_for_the_model_of_its_twin),
		cmocka_unit_test(of_two_that_start_together_only_one_leads),
		cmocka_unit_test(a_master_behind_a_mute_switch_is_followed),
		cmocka_unit_test(hosts_that_change_places_in_a_round_get_their_own_keys),
		cmocka_unit_test(cables_that_move_in_a_long_round_take_no_set_astray),
		cmocka_unit_test(a_switch_that_restarts_in_a_takeover_gets_all_its_tables),
		cmocka_unit_test(a_returning_cable_closes_no_multicast_loop),
		cmocka_unit_test(a_cable_from_a_mute_switch_into_an_armed_port_is_not_forgotten),
		cmocka_unit_test(a_standby_does_not_report_the_masters_work_as_drift),
		cmocka_unit_test(a_switch_keeps_a_lid_just_below_that_of_a_function),
		cmocka_unit_test(a_switch_whose_key_tables_grow_is_read_anew),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
