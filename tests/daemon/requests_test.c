/* What the operator has asked for, or a cable is due, survives whatever interrupts the work. */
#include "sm/control/maintenance.h"
#include "tests/support/files.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

#define COMPUTE_US MILLISECONDS(100)
#define FIRST_MASTER "sm_priority 9\nlink_hold_down 600\n"

/* A leaf sends to 28 hosts over 4 cables. A repair or a new host alone gives a cable a few. */
static void assert_has_its_share(const struct rig *rig, uint32_t cable)
{
	assert_in_range(outside_routes_out_of(rig, cable), 6, 9);
}

static void set_uplinks_of_last_leaf(struct rig *rig, int (*set)(struct lab *lab, uint32_t port))
{
	for (unsigned int number = 5; number <= 8; number++)
		set(rig->lab, rig_port(rig, "leaf07", number));
}

/* Manager 1 is master of the last leaf alone. A cable has come back, and has no routes yet. */
static struct rig *two_subnets(void)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
	uint32_t cable = rig_port(rig, "leaf02", 6);

	set_uplinks_of_last_leaf(rig, lab_unlink);
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = FIRST_MASTER });
	rig_start(rig, 1, rig_host(rig, 31), NULL);
	rig_run(rig, SECONDS(2));
	lab_flap(rig->lab, cable, 1, SECONDS(2));
	rig_run(rig, SECONDS(5));
	assert_int_equal(outside_routes_out_of(rig, cable), 0);
	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, COMPUTE_US);
	return rig;
}

/* The request comes first, or the other master does. */
static void meet_a_master_around(void (*request)(struct rig *rig), const char *engine)
{
	for (int offset_ms = -60; offset_ms <= 120; offset_ms += 20) {
		struct rig *rig = two_subnets();

		if (offset_ms >= 0) {
			request(rig);
			rig_run(rig, MILLISECONDS((unsigned int)offset_ms));
		}
		set_uplinks_of_last_leaf(rig, lab_relink);
		if (offset_ms < 0) {
			rig_run(rig, MILLISECONDS((unsigned int)-offset_ms));
			request(rig);
		}
		rig_run(rig, SECONDS(30));
		rig_settle(rig, SECONDS(5));
		assert_int_equal(rig_master(rig), 0);
		assert_string_equal(manager_status(rig->managers[0]).engine, engine);
		assert_has_its_share(rig, rig_port(rig, "leaf02", 6));
		rig_destroy(rig);
	}
}

static void rebalance(struct rig *rig)
{
	struct error error;

	assert_int_equal(manager_rebalance(rig->managers[0], &error), 0);
}

static void change_engine(struct rig *rig)
{
	struct rig_files files = { .options = FIRST_MASTER "routing_engine updn\n" };
	struct error error;

	assert_int_equal(rig_reload(rig, 0, &files, &error), 0);
}

static void a_rebalance_survives_a_second_master(void **state)
{
	meet_a_master_around(rebalance, "ftree");
}

static void a_change_of_engine_survives_a_second_master(void **state)
{
	meet_a_master_around(change_engine, "updn");
}

static void a_signal_does_not_take_back_the_operators_confirmation(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	const struct config *same = test_config(NULL, NULL, NULL);
	struct error error;

	rig_start(rig, 1, rig_host(rig, 1),
		  &(struct rig_files){ .partitions = "Default=0x7fff: ALL=limited, SELF=full;\n" });
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 1);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(10));
	assert_true(outside_problems(rig, 0, "partitions_held", NULL));

	assert_int_equal(manager_reload(rig->managers[0], same, RELOAD_BY_COMMAND, &error), 0);
	assert_int_equal(manager_reload(rig->managers[0], same, RELOAD_UNATTENDED, &error), 0);
	rig_run(rig, SECONDS(5));
	assert_int_equal(lab_pkey(rig->lab, rig_host(rig, 5), 0), PKEY_FULL | PKEY_DEFAULT);
	config_unref(same);
	rig_destroy(rig);
}

static void a_returned_cable_gets_its_share_whatever_else_falls_then(void **state)
{
	for (unsigned int offset_ms = 0; offset_ms < 400; offset_ms += 20) {
		struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
		uint32_t cable = rig_port(rig, "leaf02", 6);

		rig_start(rig, 0, rig_host(rig, 0), NULL);
		rig_settle(rig, SECONDS(5));
		loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, COMPUTE_US);
		lab_unlink(rig->lab, cable);
		rig_run(rig, SECONDS(2));
		lab_relink(rig->lab, cable);
		/* Around the end of link_hold_down. */
		rig_run(rig, MILLISECONDS(9900 + offset_ms));
		lab_unlink(rig->lab, rig_port(rig, "leaf04", 5));
		lab_reboot_node(rig->lab, rig_node(rig, "node00025"), MILLISECONDS(30));
		rig_run(rig, SECONDS(20));
		assert_has_its_share(rig, cable);
		rig_destroy(rig);
	}
}

/* The round that is under way has never looked at the port's switch. */
static void a_port_is_disabled_though_the_request_falls_into_a_round(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
	uint32_t port = rig_port(rig, "leaf05", 1);
	struct maintenance_order order = { .place = topology_place(rig->topology, port),
					   .reason = "" };
	struct error error;

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));
	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, COMPUTE_US);
	lab_unlink(rig->lab, rig_host(rig, 9));
	rig_run(rig, COMPUTE_US / 2);
	assert_int_equal(maintenance_disable(rig->managers[0], &order, &error), 0);
	rig_run(rig, SECONDS(3));
	assert_int_equal(lab_port_info(rig->lab, port)->physical_state, PHYSICAL_DISABLED);
	rig_destroy(rig);
}

/* No trap reaches a manager that has not yet given the switches their LIDs. */
static void a_link_that_slows_down_during_discovery_is_slow_at_both_ends(void **state)
{
	for (uint64_t delay_us = 0; delay_us < 1500; delay_us += 25) {
		struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
		uint32_t cable = rig_port(rig, "leaf00", 3);

		rig_start(rig, 0, rig_host(rig, 0), NULL);
		rig_run(rig, delay_us);
		lab_degrade(rig->lab, cable, 1, SPEED_SDR);
		rig_settle(rig, SECONDS(5));

		const struct port *ports = manager_view(rig->managers[0])->topology->ports;

		assert_int_equal(ports[cable].lanes, 1);
		assert_int_equal(ports[ports[cable].peer].lanes, 1);
		rig_destroy(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_is_disabled_though_the_request_falls_into_a_round),
		cmocka_unit_test(a_link_that_slows_down_during_discovery_is_slow_at_both_ends),
		cmocka_unit_test(a_rebalance_survives_a_second_master),
		cmocka_unit_test(a_change_of_engine_survives_a_second_master),
		cmocka_unit_test(a_signal_does_not_take_back_the_operators_confirmation),
		cmocka_unit_test(a_returned_cable_gets_its_share_whatever_else_falls_then),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
