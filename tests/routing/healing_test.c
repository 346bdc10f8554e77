/* Histories that leave repaired routes unbalanced, on a real manager and in virtual time. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "tests/support/balance_judge.h"
#include "tests/support/test.h"

#define PROMISED_US SECONDS(30)

static struct rig *start(struct rig *rig, const char *options)
{
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(20));
	return rig;
}

static struct rig *start_on(const char *recipe, const char *options)
{
	return start(rig_create(rig_fabric(recipe), NULL), options);
}

static bool keeps_promise(const struct rig *rig)
{
	struct balance_verdict verdict = balance_judge(rig, 0);

	return balance_keeps_promise(&verdict);
}

/* In time, without a pause, and for good. */
static void assert_heals(struct rig *rig)
{
	unsigned int pauses = rig_events(rig, 0, "routes_paused");

	rig_run(rig, PROMISED_US);
	assert_true(keeps_promise(rig));
	assert_int_equal(rig_events(rig, 0, "routes_paused"), pauses);
	lab_record_reset(rig->lab);
	rig_run(rig, SECONDS(90));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);
	rig_settle(rig, SECONDS(1));
}

static uint32_t host_node(const struct rig *rig, unsigned int position)
{
	return rig->topology->ports[rig_host(rig, position)].node;
}

/* Before the manager starts, so that it has never seen them. */
static struct rig *power_on(const char *recipe, const char *options, uint32_t first_off,
			    bool shuffle)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);
	uint32_t count = topology_host_count(rig->topology),
		 *nodes = xcalloc(count, sizeof(*nodes));

	for (uint32_t i = 0; i < count; i++)
		nodes[i] = host_node(rig, i);
	if (shuffle)
		rng_shuffle(&(struct rng){ 1 }, nodes + 1, count - 1);
	for (uint32_t i = first_off; i < count; i++)
		lab_remove_node(rig->lab, nodes[i]);
	start(rig, options);
	for (uint32_t i = first_off; i < count; i++) {
		lab_restore_node(rig->lab, nodes[i]);
		rig_run(rig, MILLISECONDS(30));
	}
	rig_settle(rig, SECONDS(2));
	free(nodes);
	return rig;
}

static void hosts_that_boot_get_their_final_routes_at_once(void **state)
{
	static const char *const recipes[] = { "fattree2 12", "fattree3 6", "torus 4 4 2" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(recipes); i++) {
		struct rig *rig = power_on(recipes[i / 2], NULL, 1, i % 2);
		struct balance_verdict verdict = balance_judge(rig, 0);

		assert_int_equal(verdict.installed.max_load, verdict.fresh.max_load);
		assert_true(verdict.installed.shift_bandwidth == verdict.fresh.shift_bandwidth);
		assert_heals(rig);
		assert_int_equal(rig_events(rig, 0, "rerouted"), 0);
		rig_destroy(rig);
	}
}

static void shifts_are_free_after_a_power_on_that_had_begun(void **state)
{
	struct rig *rig = power_on("fattree3 6", NULL, 30, true);

	assert_heals(rig);
	assert_true(balance_judge(rig, 0).installed.shift_bandwidth > 0.999);
	rig_destroy(rig);
}

static void reboot_in_turn(struct rig *rig, unsigned int count)
{
	uint32_t own = topology_peer_switch(rig->topology, rig->ports[0]);
	struct rng rng = { 7 };

	while (count) {
		uint32_t at = rng_below(&rng, rig->topology->switch_count);

		if (at == own)
			continue;
		lab_reboot_node(rig->lab, rig->topology->switches[at], MILLISECONDS(500));
		rig_run(rig, SECONDS(2));
		count--;
	}
}

static void rolling_reboots_heal_on_every_kind_of_engine(void **state)
{
	static const char *const cases[][2] = {
		{ "fattree3 8", NULL },
		{ "fattree3 6", "routing_engine updn\nlmc 1" },
		{ "torus 5 5 2", NULL },
		{ "torus 5 5 5 1", "routing_engine torus-2QoS\nrouting_vls 4" },
		{ "dragonfly 4 2 2", "routing_engine dragonfly\nrouting_vls 4" },
		{ "random 40 4 2", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = start_on(cases[i][0], cases[i][1]);

		print_message("%s\n", cases[i][0]);
		reboot_in_turn(rig, 4);
		assert_false(keeps_promise(rig));
		/* Neighbours that both rebooted have a cable that is damped for 20 s. */
		rig_run(rig, SECONDS(10));
		assert_heals(rig);
		rig_destroy(rig);
	}
}

/* As in a firmware update. Some reboot twice, so their cables are damped for 20 s. */
static void the_upper_switches_of_a_large_tree_reboot_in_turn(void **state)
{
	struct rig *rig = start_on("fattree3 16", NULL);

	for (unsigned int i = 0; i < 24; i++) {
		char name[32];

		if (i % 3)
			snprintf(name, sizeof(name), "p%02u-spine%02u", i * 5 % 16, i * 3 % 8);
		else
			snprintf(name, sizeof(name), "core%02u-%02u", i / 3, i * 5 % 8);
		lab_reboot_node(rig->lab, rig_node(rig, name), MILLISECONDS(500));
		rig_run(rig, MILLISECONDS(1500));
	}
	rig_run(rig, PROMISED_US);

	struct balance_verdict verdict = balance_judge(rig, 0);

	assert_int_equal(verdict.fresh.max_load, 1016);
	assert_true(balance_keeps_promise(&verdict));
	rig_destroy(rig);
}

static void a_leaf_that_reboots_gets_its_own_routes_back(void **state)
{
	struct rig *rig = start_on("fattree3 8", "link_hold_down 0");
	struct tables *before = lab_installed_tables(rig->lab, PORT_ACTIVE);

	lab_reboot_node(rig->lab, rig_node(rig, "p03-leaf02"), MILLISECONDS(500));
	assert_heals(rig);

	struct tables *after = lab_installed_tables(rig->lab, PORT_ACTIVE);

	assert_int_equal(rig_events(rig, 0, "rerouted"), 0);
	assert_true(tables_have_same_rows(before, after));
	tables_unref(before);
	tables_unref(after);
	rig_destroy(rig);
}

static unsigned int count_entries(const struct rig *rig, uint32_t port)
{
	const struct port *end = &rig->topology->ports[port];
	unsigned int count = 0;

	for (unsigned int lid = 1; lid <= lab_switch_info(rig->lab, end->node)->lft_top; lid++)
		count += lab_lft(rig->lab, end->node, lid) == end->number;
	return count;
}

static uint32_t cut_and_mend(struct rig *rig, const char *leaf, unsigned int number)
{
	uint32_t port = rig_port(rig, leaf, number);

	lab_unlink(rig->lab, port);
	rig_run(rig, SECONDS(1));
	lab_relink(rig->lab, port);
	rig_run(rig, SECONDS(1));
	return port;
}

static void a_cable_that_is_back_waits_for_its_hold_down_even_over_a_restart(void **state)
{
	struct rig *rig = start_on("fattree2 8", NULL);
	uint32_t port = cut_and_mend(rig, "leaf00", 5);

	rig_run(rig, SECONDS(7));
	assert_int_equal(count_entries(rig, port), 0);
	rig_restart(rig, 0);
	assert_heals(rig);
	assert_true(count_entries(rig, port) > 0);
	rig_destroy(rig);
}

static void healing_can_be_switched_off_and_on(void **state)
{
	struct rig *rig = start_on("fattree2 8", "heal_routes FALSE");
	uint32_t port = cut_and_mend(rig, "leaf00", 5);

	rig_run(rig, SECONDS(90));
	assert_int_equal(count_entries(rig, port), 0);
	assert_true(manager_status(rig->managers[0]).max_link_load >
		    manager_status(rig->managers[0]).best_link_load);
	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ 0 }, NULL), 0);
	assert_heals(rig);
	rig_destroy(rig);
}

static void a_link_that_flaps_does_not_hold_healing_up(void **state)
{
	static const unsigned int flapping_ports[] = { 6, 1 }; /* to a spine, and to a host */

	for (size_t i = 0; i < ARRAY_SIZE(flapping_ports); i++) {
		struct rig *rig = start_on("fattree2 8", NULL);
		uint32_t port = cut_and_mend(rig, "leaf00", 5);

		/* Each look at the routes outlasts several flaps. */
		loop_virtual_set_job_time(rig->loop, LOOP_HEALING, SECONDS(2));
		lab_flap(rig->lab, rig_port(rig, "leaf03", flapping_ports[i]), 100,
			 MILLISECONDS(600));
		rig_run(rig, PROMISED_US);
		assert_true(count_entries(rig, port) >= 5);
		rig_destroy(rig);
	}
}

static void a_long_look_at_the_routes_delays_no_repair(void **state)
{
	struct rig *rig = start_on("fattree2 8", NULL);

	loop_virtual_set_job_time(rig->loop, LOOP_HEALING, SECONDS(8));
	cut_and_mend(rig, "leaf00", 5);
	rig_run(rig, SECONDS(11));
	lab_unlink(rig->lab, rig_port(rig, "leaf03", 6));
	rig_run(rig, MILLISECONDS(100));
	assert_int_equal(count_entries(rig, rig_port(rig, "leaf03", 6)), 0);
	assert_heals(rig);
	rig_destroy(rig);
}

static void a_slow_link_gets_a_share_by_its_rate(void **state)
{
	struct rig *rig = start_on("fattree2 16", NULL);
	uint32_t port = rig_port(rig, "leaf03", 10);
	unsigned int share = count_entries(rig, port);

	lab_degrade(rig->lab, port, 1, 0);
	assert_heals(rig);
	assert_in_range(count_entries(rig, port), 1, share / 2);
	lab_degrade(rig->lab, port, 0, 0);
	rig_run(rig, SECONDS(20));
	assert_heals(rig);
	assert_true(count_entries(rig, port) >= share - 2);
	rig_destroy(rig);
}

static void an_undrained_switch_gets_its_share_while_hosts_are_off(void **state)
{
	struct rig *rig = start_on("fattree3 8", NULL);
	struct event_place place = { rig->topology->nodes[rig_node(rig, "p03-spine02")].guid, 0 };

	for (unsigned int i = 7; i < 128; i += 25)
		lab_remove_node(rig->lab, host_node(rig, i));
	rig_run(rig, SECONDS(5));
	for (int drained = 1; drained >= 0; drained--) {
		assert_int_equal(rig_drain(rig->managers[0], place, drained, NULL), 0);
		rig_run(rig, SECONDS(1));
	}
	assert_heals(rig);
	rig_destroy(rig);
}

/* As another manager may leave them: every leaf sends everything by its first uplink. */
static void lopsided_tables_are_adopted_and_then_healed(void **state)
{
	struct rig *rig = start_on("fattree2 8", NULL);

	rig_kill(rig, 0);
	for (unsigned int host = 0; host < 32; host++) {
		unsigned int lid = lab_port_info(rig->lab, rig_host(rig, host))->lid;

		for (unsigned int leaf = 0; leaf < 8; leaf++) {
			char name[16];

			snprintf(name, sizeof(name), "leaf%02u", leaf);
			if (lab_lft(rig->lab, rig_node(rig, name), lid) > 4)
				lab_tamper_lft(rig->lab, rig_node(rig, name), lid, 5);
		}
	}
	rig_start(rig, 1, rig_host(rig, 1), NULL);
	rig_settle(rig, SECONDS(8));

	struct balance_verdict verdict = balance_judge(rig, 1);

	assert_int_equal(verdict.installed.max_load, 4 * verdict.fresh.max_load);
	assert_false(manager_status(rig->managers[1]).has_best_link_load);
	rig_run(rig, PROMISED_US);
	verdict = balance_judge(rig, 1);
	assert_true(balance_keeps_promise(&verdict));
	assert_int_equal(rig_events(rig, 1, "routes_paused"), 0);
	rig_destroy(rig);
}

static bool shows_no_load(struct rig *rig, void *unused)
{
	struct manager_status status = manager_status(rig->managers[0]);

	return !status.max_link_load || !status.best_link_load;
}

static void a_host_that_reboots_moves_no_route_and_blanks_no_figure(void **state)
{
	struct rig *rig = start_on("fattree2 8", NULL);

	lab_reboot_node(rig->lab, host_node(rig, 9), SECONDS(15));
	assert_false(rig_run_until(rig, shows_no_load, NULL, SECONDS(60)));
	assert_int_equal(rig_events(rig, 0, "rerouted"), 0);
	assert_int_equal(manager_status(rig->managers[0]).max_link_load,
			 balance_judge(rig, 0).installed.max_load);
	rig_destroy(rig);
}

static void a_reload_with_an_unused_lfts_file_moves_no_route(void **state)
{
	const struct rig_files files = { .options = "lfts_file /dev/null\nheal_routes FALSE" };
	struct rig *rig = start_on("fattree2 8", files.options);

	cut_and_mend(rig, "leaf00", 5);
	lab_record_reset(rig->lab);
	assert_int_equal(rig_reload(rig, 0, &files, NULL), 0);
	rig_run(rig, SECONDS(5));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_upper_switches_of_a_large_tree_reboot_in_turn),
		cmocka_unit_test(hosts_that_boot_get_their_final_routes_at_once),
		cmocka_unit_test(shifts_are_free_after_a_power_on_that_had_begun),
		cmocka_unit_test(rolling_reboots_heal_on_every_kind_of_engine),
		cmocka_unit_test(a_leaf_that_reboots_gets_its_own_routes_back),
		cmocka_unit_test(a_cable_that_is_back_waits_for_its_hold_down_even_over_a_restart),
		cmocka_unit_test(healing_can_be_switched_off_and_on),
		cmocka_unit_test(a_link_that_flaps_does_not_hold_healing_up),
		cmocka_unit_test(a_long_look_at_the_routes_delays_no_repair),
		cmocka_unit_test(a_slow_link_gets_a_share_by_its_rate),
		cmocka_unit_test(an_undrained_switch_gets_its_share_while_hosts_are_off),
		cmocka_unit_test(lopsided_tables_are_adopted_and_then_healed),
		cmocka_unit_test(a_host_that_reboots_moves_no_route_and_blanks_no_figure),
		cmocka_unit_test(a_reload_with_an_unused_lfts_file_moves_no_route),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
