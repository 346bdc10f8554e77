/* Fabrics of odd shapes and devices come up, and a second round changes nothing. */
#include <string.h>

#include "base/alloc.h"
#include "tests/support/lab_access.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static void assert_comes_up(struct rig *rig, uint32_t port, const char *options)
{
	rig_start(rig, 0, port, &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(10));
	assert_true(manager_status(rig->managers[0]).subnet_up);
	assert_int_equal(rig_sets_of_next_round(rig), 0);
	assert_int_equal(lab_record(rig->lab)->vl15_drops, 0);
	rig_assert_no_rule_broken(rig);
}

static void each_profile_comes_up(void **state)
{
	static const char *const options[] = { NULL, "qos true\nlmc 2\nm_key 0x1234\n" };

	for (enum lab_profile profile = 0; profile < LAB_PLAIN_PROFILES; profile++)
		for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
			struct rig *rig = rig_create(
				rig_fabric("fattree3 4"),
				&(struct lab_options){ .profile = profile, .timing = true });

			assert_comes_up(rig, rig_host(rig, 3), options[i]);
			rig_destroy(rig);
		}
}

/* Its switch shows that it has extended speeds, so the first Get can ask for them. */
static void each_host_is_asked_for_its_port_info_once(void **state)
{
	/* The manager's own port is read before its switch, and again before the first Set. */
	enum {
		EXTRA_READS_OF_OWN_PORT = 2,
		EXTRA_READS_OF_PORT_0 = 2,
		EXTRA_READS_AFTER_REFUSAL = 1
	};
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);
	const struct topology *topology = rig->topology;

	/* One host lacks them after all, as one may that has only just been plugged in. */
	lab_tamper_port_info(rig->lab, rig_host(rig, 9))->capabilities &=
		~(uint32_t)PORT_CAP_EXTENDED_SPEEDS;
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(lab_record(rig->lab)->broken, 1);
	assert_in_range(lab_smp_count(rig->lab, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO), 1,
			topology->switch_count * (9 + EXTRA_READS_OF_PORT_0) +
				topology_host_count(topology) + EXTRA_READS_OF_OWN_PORT +
				EXTRA_READS_AFTER_REFUSAL);
	rig_destroy(rig);
}

static int add_node(struct topology_builder *builder, uint64_t guid, enum node_type type,
		    uint8_t ports, bool enhanced_port0)
{
	return topology_builder_add(builder, &(struct node){ .guid = guid,
							     .type = (uint8_t)type,
							     .port_count = ports,
							     .enhanced_port0 = enhanced_port0 });
}

static void two_hosts_back_to_back_come_up(void **state)
{
	struct topology_builder *builder = topology_builder_create();
	int one = add_node(builder, 0x100, NODE_CA, 2, false);

	topology_builder_link(builder, one, 2, add_node(builder, 0x200, NODE_CA, 1, false), 1);
	struct rig *rig = rig_create(topology_builder_finish(builder), NULL);
	uint32_t port = topology_find_port(rig->topology, 0x100, 2);

	assert_comes_up(rig, port, NULL);
	lab_reboot_node(rig->lab, topology_find_node(rig->topology, 0x200), SECONDS(3));
	rig_run(rig, SECONDS(4));
	rig_settle(rig, SECONDS(5));
	rig_destroy(rig);
}

/* A router, a host on both switches, parallel cables and a loopback cable. */
static struct topology *odd_fabric(void)
{
	struct topology_builder *builder = topology_builder_create();
	int left = add_node(builder, 0x100, NODE_SWITCH, 8, true);
	int right = add_node(builder, 0x200, NODE_SWITCH, 8, false);
	int both = add_node(builder, 0x300, NODE_CA, 2, false);

	topology_builder_link(builder, left, 1, right, 1);
	topology_builder_link(builder, left, 2, right, 3);
	topology_builder_link(builder, right, 7, right, 8);
	topology_builder_link(builder, both, 1, left, 4);
	topology_builder_link(builder, both, 2, right, 4);
	topology_builder_link(builder, add_node(builder, 0x400, NODE_ROUTER, 2, false), 2, right,
			      5);
	return topology_builder_finish(builder);
}

static void the_manager_may_sit_on_any_end_port(void **state)
{
	static const struct event_place places[] = { { 0x100, 0 }, { 0x300, 2 }, { 0x400, 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		struct rig *rig = rig_create(odd_fabric(), NULL);

		assert_comes_up(
			rig, topology_find_port(rig->topology, places[i].node_guid, places[i].port),
			"qos true\n");
		rig_destroy(rig);
	}
}

static void a_port_that_is_down_is_waited_for_and_told_once(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t port = rig_host(rig, 0);

	lab_unlink(rig->lab, port);
	rig_start(rig, 0, port, NULL);
	rig_run(rig, SECONDS(60));
	assert_int_equal(manager_status(rig->managers[0]).state, SM_DISCOVERING);
	assert_int_equal(rig_events(rig, 0, "no_link"), 1);
	lab_relink(rig->lab, port);
	assert_true(rig_settle(rig, SECONDS(5)) < SECONDS(2));
	rig_destroy(rig);
}

static void the_manager_outlives_its_device(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t port = rig_host(rig, 0);

	assert_comes_up(rig, port, NULL);
	uint16_t *lids = rig_lids(rig);

	lab_reset_device(rig->lab, rig->topology->ports[port].node);
	rig_run(rig, MILLISECONDS(1));
	assert_false(manager_status(rig->managers[0]).subnet_up);
	rig_settle(rig, SECONDS(10));
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static uint32_t active_hosts(const struct rig *rig)
{
	uint32_t count = 0;

	for (uint32_t port = 0; port < rig->topology->port_count; port++)
		count += topology_is_host(rig->topology, port) &&
			 lab_port_info(rig->lab, port)->state == PORT_ACTIVE;
	return count;
}

static void hosts_beyond_the_last_lid_wait_while_the_rest_run(void **state)
{
	/* Its switches hold 8,192 LIDs: 63 ranges of 128, for 72 hosts. */
	struct lab_options minimal = { .profile = LAB_PROFILE_MINIMAL };
	struct rig *rig = rig_create(rig_fabric("fattree2 12"), &minimal);

	rig_start(rig, 0, rig_host(rig, 71), &(struct rig_files){ .options = "lmc 7\n" });
	rig_run(rig, SECONDS(30));
	assert_in_range(active_hosts(rig), 62, 63);
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 71))->state, PORT_ACTIVE);
	assert_int_equal(rig_events(rig, 0, "out_of_lids"), 1);
	assert_false(manager_status(rig->managers[0]).subnet_up);
	assert_int_equal(rig_sets_of_next_round(rig), 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void a_switch_that_is_too_small_carries_no_routes(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 12"), NULL);
	uint32_t small = rig_node(rig, "spine02");

	lab_tamper_switch_info(rig->lab, small)->lft_cap = 64;
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(30));
	assert_int_equal(active_hosts(rig), 72);
	assert_int_equal(rig_events(rig, 0, "switch_too_small"), 1);
	rig->excused[small] = true;
	rig_settle(rig, SECONDS(1));
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static uint64_t withheld(const struct manager *manager, uint16_t attribute)
{
	size_t count;
	const struct withheld_sets *sets = manager_withheld_sets(manager, &count);

	while (count--)
		if (sets[count].attribute == attribute)
			return sets[count].count;
	return 0;
}

static void read_only_sets_nothing_and_predicts_the_table_writes(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 8"), NULL);
	struct rig_files read_only = { .options = "read_only true\n" };

	rig_start(rig, 1, rig_host(rig, 9), &read_only);
	rig_run(rig, SECONDS(400));
	assert_int_equal(lab_record(rig->lab)->sets, 0);
	assert_false(lab_port_info(rig->lab, rig_host(rig, 9))->capabilities & PORT_CAP_IS_SM);
	uint64_t predicted = withheld(rig->managers[1], UMAD_SM_ATTR_LINEAR_FT);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), predicted);

	lab_record_reset(rig->lab);
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(400));
	assert_int_equal(lab_record(rig->lab)->sets, 0);
	assert_int_equal(withheld(rig->managers[1], UMAD_SM_ATTR_LINEAR_FT), 0);
	assert_true(withheld(rig->managers[1], UMAD_SM_ATTR_PORT_INFO) > 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_profile_comes_up),
		cmocka_unit_test(each_host_is_asked_for_its_port_info_once),
		cmocka_unit_test(two_hosts_back_to_back_come_up),
		cmocka_unit_test(the_manager_may_sit_on_any_end_port),
		cmocka_unit_test(a_port_that_is_down_is_waited_for_and_told_once),
		cmocka_unit_test(the_manager_outlives_its_device),
		cmocka_unit_test(hosts_beyond_the_last_lid_wait_while_the_rest_run),
		cmocka_unit_test(a_switch_that_is_too_small_carries_no_routes),
		cmocka_unit_test(read_only_sets_nothing_and_predicts_the_table_writes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
