/* A fault disturbs what it broke, and nothing else. */
#include <string.h>

#include "base/alloc.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

static struct rig *running(const char *recipe, const char *options)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(10));
	lab_record_reset(rig->lab);
	return rig;
}

static bool crosses(const struct tables *tables, uint32_t source, unsigned int lid, uint32_t cable)
{
	struct route route;

	assert_int_equal(tables_walk(tables, source, lid, &route), 0);
	for (unsigned int hop = 0; hop < route.hops; hop++)
		if (route.exits[hop] == cable ||
		    tables->topology->ports[route.exits[hop]].peer == cable)
			return true;
	return false;
}

/* Entries that differ now, though their route did not use the cable. */
static unsigned int healthy_entries_changed(const struct rig *rig, const struct tables *before,
					    uint32_t cable)
{
	const struct topology *topology = before->topology;
	unsigned int changed = 0;

	for (uint32_t index = 0; index < topology->switch_count; index++)
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
			changed += tables_port(before, index, lid) !=
					   lab_lft(rig->lab, topology->switches[index], lid) &&
				   !crosses(before, topology_switch(topology, index)->first_port,
					    lid, cable);
	return changed;
}

static void a_cut_is_repaired_locally_and_the_cable_gets_its_share_back(void **state)
{
	struct rig *rig = running("fattree3 12", "sweep_interval 0\n");
	uint32_t cable = rig_port(rig, "p03-leaf02", 9);
	struct tables *before = lab_installed_tables(rig->lab, PORT_ACTIVE);
	unsigned int share = outside_routes_out_of(rig, cable);

	lab_unlink(rig->lab, cable);
	rig_run(rig, SECONDS(5));
	rig_settle(rig, SECONDS(1));
	assert_int_equal(healthy_entries_changed(rig, before, cable), 0);
	assert_in_range(lab_smp_count(rig->lab, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO), 1, 100);
	assert_in_range(lab_record(rig->lab)->smps, 1, 400);

	lab_relink(rig->lab, cable);
	rig_run(rig, SECONDS(9));
	assert_int_equal(lab_port_info(rig->lab, cable)->state, PORT_ACTIVE);
	assert_int_equal(outside_routes_out_of(rig, cable), 0);
	rig_run(rig, SECONDS(10));
	rig_settle(rig, SECONDS(1));
	assert_in_range(outside_routes_out_of(rig, cable), share * 3 / 4, share * 5 / 4);
	tables_unref(before);
	rig_destroy(rig);
}

static void a_host_that_comes_and_goes_moves_no_other_route(void **state)
{
	struct rig *rig = running("fattree3 8", NULL);
	uint32_t host = rig_host(rig, 77);
	struct tables *before = lab_installed_tables(rig->lab, PORT_ACTIVE);
	uint16_t *lids = rig_lids(rig);

	lab_remove_node(rig->lab, rig->topology->ports[host].node);
	rig_run(rig, SECONDS(30));
	assert_int_equal(healthy_entries_changed(rig, before, host), 0);
	lab_restore_node(rig->lab, rig->topology->ports[host].node);
	rig_run(rig, SECONDS(30));
	rig_settle(rig, SECONDS(1));
	assert_int_equal(healthy_entries_changed(rig, before, host), 0);
	rig_assert_lids_kept(rig, lids);
	free(lids);
	tables_unref(before);
	rig_destroy(rig);
}

static void switches_that_restart_get_their_tables_back(void **state)
{
	static const char *const names[] = { "p01-spine01", "p02-leaf00", "p00-leaf00" };
	struct rig *rig = running("fattree3 8", "qos true\n");
	uint16_t *lids = rig_lids(rig);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (uint64_t down_us = 1; down_us < SECONDS(100); down_us *= 10000) {
			lab_reboot_node(rig->lab, rig_node(rig, names[i]), down_us);
			rig_run(rig, down_us + MILLISECONDS(20));
			rig_settle(rig, SECONDS(15));
			rig_assert_lids_kept(rig, lids);
		}
	free(lids);
	rig_destroy(rig);
}

/* Its links may fall and return at any point of the discovery that the first trap starts. */
static void a_short_restart_is_noticed_without_a_sweep(void **state)
{
	for (uint64_t down_us = 1; down_us < SECONDS(3); down_us += down_us / 2 + 50) {
		struct rig *rig = running("fattree3 4", "sweep_interval 0\n");

		lab_set_noise(rig->lab, NO_INDEX,
			      &(struct lab_noise){ .delay = 1, .delay_us = 3000 });
		lab_reboot_node(rig->lab, rig_node(rig, "p02-leaf00"), down_us);
		rig_run(rig, down_us + SECONDS(1));
		rig_settle(rig, SECONDS(10));
		rig_destroy(rig);
	}
}

static void assert_comes_up_despite_loss(struct topology *topology, bool everywhere)
{
	struct rig *rig = rig_create(topology, NULL);
	uint32_t port = lab_first_host(rig->lab);

	lab_set_noise(rig->lab, everywhere ? NO_INDEX : rig->topology->ports[port].node,
		      &(struct lab_noise){ .loss = 0.05 });
	rig_start(rig, 0, port, NULL);
	while (!manager_status(rig->managers[0]).subnet_up && loop_now_us(rig->loop) < SECONDS(600))
		rig_run(rig, MILLISECONDS(100));
	print_message(
		"up after %.1f s, with %u of %u SMPs lost\n", (double)loop_now_us(rig->loop) / 1e6,
		(unsigned int)lab_record(rig->lab)->lost, (unsigned int)lab_record(rig->lab)->smps);
	assert_int_equal(lab_inactive_ports(rig->lab), 0);
	rig_settle(rig, SECONDS(30));
	rig_destroy(rig);
}

static void loss_on_every_port_only_slows_bring_up(void **state)
{
	assert_comes_up_despite_loss(rig_fabric("fattree2 36"), true);
}

static void selene_comes_up_despite_loss_on_the_managers_link(void **state)
{
	assert_comes_up_despite_loss(rig_real_fabric("dumps/selene-compute.topo"), false);
}

struct burst_counter {
	struct rig *rig;
	uint64_t last_us;
	unsigned int bursts;
};

/* Table writes with a pause between them count as two reroutes. */
static void count_burst(void *context, const struct lab_set *set)
{
	struct burst_counter *counter = context;
	uint64_t now_us = loop_now_us(counter->rig->loop);

	if (set->attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	counter->bursts += !counter->bursts || now_us > counter->last_us + MILLISECONDS(100);
	counter->last_us = now_us;
}

static void thirty_flaps_cause_at_most_three_reroutes(void **state)
{
	struct rig *rig = running("fattree2 12", NULL);
	struct burst_counter counter = { .rig = rig };
	uint32_t cable = rig_port(rig, "leaf03", 9);

	lab_observe_sets(rig->lab, count_burst, &counter);
	lab_flap(rig->lab, cable, 30, MILLISECONDS(500));
	rig_run(rig, SECONDS(60));
	assert_int_equal(outside_routes_out_of(rig, cable), 0);
	rig_run(rig, SECONDS(400));
	print_message("%u reroutes\n", counter.bursts);
	assert_in_range(counter.bursts, 1, 3);
	assert_true(outside_routes_out_of(rig, cable) > 0);
	rig_settle(rig, SECONDS(1));
	rig_destroy(rig);
}

static void a_flapping_link_that_is_the_only_way_is_used(void **state)
{
	struct rig *rig = running("mesh 3 2", NULL);
	uint32_t port = topology_switch(rig->topology, 2)->first_port;

	while (topology_peer_switch(rig->topology, port) == NO_INDEX)
		port++;
	lab_flap(rig->lab, port, 10, MILLISECONDS(500));
	rig_run(rig, SECONDS(5));
	assert_true(rig_settle(rig, SECONDS(5)) < SECONDS(1));
	rig_destroy(rig);
}

static void assert_twin_is_left_out(const char *twin_name, const char *original_name, bool at_start)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
	uint32_t twin = rig_node(rig, twin_name), original = rig_node(rig, original_name);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	if (!at_start)
		rig_settle(rig, SECONDS(5));
	lab_duplicate_guid(rig->lab, twin, original);
	rig_run(rig, SECONDS(30));
	/* In a cold fabric, either may have been found first. */
	bool twin_won = at_start &&
			lab_port_info(rig->lab, rig_port(rig, twin_name, 1))->state == PORT_ACTIVE;

	rig->excused[twin_won ? original : twin] = true;
	rig_settle(rig, SECONDS(1));
	assert_true(rig_events(rig, 0, "duplicate_guid") > 0);
	assert_int_equal(rig_sets_of_next_round(rig), 0);

	lab_duplicate_guid(rig->lab, twin, twin);
	rig->excused[twin] = rig->excused[original] = false;
	rig_settle(rig, SECONDS(30));
	rig_destroy(rig);
}

static void a_duplicate_guid_is_quarantined(void **state)
{
	for (int at_start = 0; at_start <= 1; at_start++) {
		assert_twin_is_left_out("node00013", "node00022", at_start);
		assert_twin_is_left_out("node00013", "node00000", at_start);
		assert_twin_is_left_out("spine01", "spine03", at_start);
	}
}

static void a_duplicate_is_named_with_both_places(void **state)
{
	struct rig *rig = running("fattree2 8", NULL);

	lab_duplicate_guid(rig->lab, rig_node(rig, "node00013"), rig_node(rig, "node00022"));
	rig_run(rig, SECONDS(600));
	const char *line = strstr(rig_log(rig), "duplicate GUID");

	assert_int_equal(rig_events(rig, 0, "duplicate_guid"), 1);
	assert_true(line && strstr(line, "leaf03") && strstr(line, "leaf05"));
	rig_destroy(rig);
}

static void a_mute_node_delays_no_one_and_is_retried(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
	uint32_t mute = rig_node(rig, "node00009");

	lab_mute(rig->lab, mute, true);
	rig->excused[mute] = true;
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	assert_true(rig_settle(rig, SECONDS(10)) < SECONDS(3));
	assert_false(manager_status(rig->managers[0]).subnet_up);
	rig_run(rig, SECONDS(100));

	lab_unlink(rig->lab, rig_port(rig, "leaf02", 6));
	assert_true(rig_settle(rig, SECONDS(5)) < MILLISECONDS(100));
	assert_int_equal(rig_events(rig, 0, "mute_node"), 1);
	lab_mute(rig->lab, mute, false);
	rig->excused[mute] = false;
	rig_settle(rig, SECONDS(20));
	assert_true(manager_status(rig->managers[0]).subnet_up);
	rig_destroy(rig);
}

static void a_cut_moves_no_sound_route_of_a_mute_leaf(void **state)
{
	struct rig *rig = running("fattree2 8", NULL);
	uint32_t cable = rig_port(rig, "leaf03", 7);
	struct tables *before = lab_installed_tables(rig->lab, PORT_ACTIVE);

	lab_mute(rig->lab, rig_node(rig, "leaf05"), true);
	rig_run(rig, SECONDS(15));
	lab_unlink(rig->lab, cable);
	rig_run(rig, SECONDS(60));
	assert_true(lab_reaches(rig->lab, rig_host(rig, 12), rig_host(rig, 0), PKEY_DEFAULT));
	assert_int_equal(healthy_entries_changed(rig, before, cable), 0);
	tables_unref(before);
	rig_destroy(rig);
}

static void a_restart_beside_a_mute_leaf_is_not_up(void **state)
{
	struct rig *rig = running("fattree2 8", NULL);
	uint32_t leaf = rig_node(rig, "leaf06");

	lab_mute(rig->lab, leaf, true);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(30));
	assert_true(lab_reaches(rig->lab, rig_host(rig, 1), rig_host(rig, 25), PKEY_DEFAULT));
	assert_false(manager_status(rig->managers[0]).subnet_up);
	lab_mute(rig->lab, leaf, false);
	rig_run(rig, SECONDS(17));
	rig_settle(rig, SECONDS(1));
	assert_true(manager_status(rig->managers[0]).subnet_up);
	rig_destroy(rig);
}

static void the_sweep_finds_what_no_trap_told(void **state)
{
	struct rig *rig = running("fattree2 8", NULL);

	lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
	lab_unlink(rig->lab, rig_port(rig, "leaf02", 6));
	rig_settle(rig, SECONDS(12));
	rig_destroy(rig);
}

static void the_audit_undoes_tampering(void **state)
{
	struct rig *rig = running("fattree2 8", "qos true\n");
	uint32_t port = rig_port(rig, "leaf02", 6), host = rig_host(rig, 20);
	uint64_t map = lab_sl2vl(rig->lab, port, 1);
	struct error why;

	lab_tamper_lft(rig->lab, rig_node(rig, "leaf04"), lab_port_info(rig->lab, host)->lid, 1);
	lab_tamper_port_info(rig->lab, rig_host(rig, 21))->lid = 99;
	lab_tamper_port_info(rig->lab, rig_host(rig, 22))->sm_lid = 99;
	lab_tamper_pkey(rig->lab, host, 5, 0x8042);
	lab_tamper_sl2vl(rig->lab, port, 1, ~map);
	assert_int_not_equal(rig_judge(rig, 0, &why), 0);
	rig_run(rig, SECONDS(3601));
	rig_settle(rig, SECONDS(1));
	assert_int_equal(lab_sl2vl(rig->lab, port, 1), map);
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 1);
	assert_int_equal(rig_events(rig, 0, "drift"), 4);
	assert_int_equal(rig_events(rig, 0, "lid_changed"), 1);
	rig_destroy(rig);
}

static void a_trap_storm_is_pooled(void **state)
{
	struct rig *rig = running("fattree2 8", NULL);
	uint64_t rounds = manager_status(rig->managers[0]).rounds;

	lab_flap(rig->lab, rig_host(rig, 20), 1000, MILLISECONDS(20));
	rig_run(rig, SECONDS(20));
	rig_settle(rig, SECONDS(5));
	assert_true(lab_record(rig->lab)->traps > 1000);
	assert_in_range(manager_status(rig->managers[0]).rounds - rounds, 1, 400);
	assert_int_equal(rig_events(rig, 0, "trap_storm"), 1);
	assert_true(strlen(rig_log(rig)) < 20000);
	rig_destroy(rig);
}

/* A plan with only the first of its cables would crowd those until the routes heal. */
static void a_leaf_that_reboots_returns_with_all_its_cables(void **state)
{
	struct rig *rig = running("fattree3 8", "link_hold_down 0\n");

	for (uint64_t down_us = 10; down_us < MILLISECONDS(10); down_us *= 2) {
		lab_reboot_node(rig->lab, rig_node(rig, "p03-leaf02"), down_us);
		rig_run(rig, SECONDS(20));
		rig_settle(rig, SECONDS(1));
		assert_int_equal(rig_events(rig, 0, "rerouted"), 0);
	}
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leaf_that_reboots_returns_with_all_its_cables),
		cmocka_unit_test(a_cut_is_repaired_locally_and_the_cable_gets_its_share_back),
		cmocka_unit_test(a_host_that_comes_and_goes_moves_no_other_route),
		cmocka_unit_test(switches_that_restart_get_their_tables_back),
		cmocka_unit_test(a_short_restart_is_noticed_without_a_sweep),
		cmocka_unit_test(loss_on_every_port_only_slows_bring_up),
		cmocka_unit_test(selene_comes_up_despite_loss_on_the_managers_link),
		cmocka_unit_test(thirty_flaps_cause_at_most_three_reroutes),
		cmocka_unit_test(a_flapping_link_that_is_the_only_way_is_used),
		cmocka_unit_test(a_duplicate_guid_is_quarantined),
		cmocka_unit_test(a_duplicate_is_named_with_both_places),
		cmocka_unit_test(a_mute_node_delays_no_one_and_is_retried),
		cmocka_unit_test(a_cut_moves_no_sound_route_of_a_mute_leaf),
		cmocka_unit_test(a_restart_beside_a_mute_leaf_is_not_up),
		cmocka_unit_test(the_sweep_finds_what_no_trap_told),
		cmocka_unit_test(the_audit_undoes_tampering),
		cmocka_unit_test(a_trap_storm_is_pooled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
