/* The fabric changes between a manager's reading and its writing. Failing seeds have shown these.
 */
#include "base/alloc.h"
#include "tests/support/lanes.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

static bool has_written(struct rig *rig, void *sets)
{
	return lab_record(rig->lab)->sets >= *(uint64_t *)sets;
}

struct lid_watch {
	struct rig *rig;
	uint16_t *lids_in_use; /* by port: the LID with which it was Active, or 0 */
};

static void assert_no_lid_in_use_changes(void *context, const struct lab_set *set)
{
	struct lid_watch *watch = context;
	const struct topology *topology = watch->rig->topology;

	rig_assert_lids_kept(watch->rig, watch->lids_in_use);
	for (uint32_t port = 0; port < topology->port_count; port++) {
		const struct node *node = topology_node_of(topology, port);
		uint32_t end = node->type == NODE_SWITCH ? node->first_port : port;

		if (link_carries_data(watch->rig->lab, port))
			watch->lids_in_use[end] = lab_port_info(watch->rig->lab, end)->lid;
	}
}

static struct rig *watched(const char *recipe, struct lid_watch *watch)
{
	watch->rig = rig_create(rig_fabric(recipe), NULL);
	watch->lids_in_use = rig_lids(watch->rig);
	lab_observe_sets(watch->rig->lab, assert_no_lid_in_use_changes, watch);
	return watch->rig;
}

static void finish(struct lid_watch *watch)
{
	rig_run(watch->rig, SECONDS(30));
	rig_settle(watch->rig, SECONDS(30));
	free(watch->lids_in_use);
	rig_destroy(watch->rig);
}

/* The second starts while its leaf is cut off for a moment, and plans for that leaf alone. */
static void a_plan_does_not_renumber_what_another_master_has_brought_up_since(void **state)
{
	for (uint64_t sets = 1; sets < 40; sets += 3) {
		struct lid_watch watch;
		struct rig *rig = watched("fattree2 4", &watch);

		loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, MILLISECONDS(400));
		rig_start(rig, 0, rig_host(rig, 0), NULL);
		rig_run_until(rig, has_written, &sets, SECONDS(5));
		lab_flap(rig->lab, rig_port(rig, "leaf03", 3), 1, MILLISECONDS(2));
		lab_flap(rig->lab, rig_port(rig, "leaf03", 4), 1, MILLISECONDS(2));
		rig_start(rig, 1, rig_host(rig, 7), NULL);
		finish(&watch);
	}
}

/* A leaf poses as the first manager's switch, so that neither manager finds the other. */
static void masters_that_a_duplicate_guid_hides_leave_each_other_their_lids(void **state)
{
	for (uint64_t delay_us = 0; delay_us <= MILLISECONDS(90); delay_us += MILLISECONDS(15)) {
		struct lid_watch watch;
		struct rig *rig = watched("fattree2 4", &watch);
		uint32_t twin = rig_node(rig, "leaf03");

		loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, MILLISECONDS(100));
		/* So that the two would number the other nodes differently. */
		lab_unlink(rig->lab, rig_host(rig, 6));
		lab_duplicate_guid(rig->lab, twin, rig_node(rig, "leaf00"));
		rig_start(rig, 0, rig_host(rig, 0), NULL);
		rig_run(rig, delay_us + MILLISECONDS(5));
		rig_start(rig, 1, rig_host(rig, 7), NULL);
		rig_run(rig, SECONDS(1));
		/* Each has numbered its own leaf from 1, so some of those LIDs have to change now.
		 */
		lab_observe_sets(rig->lab, NULL, NULL);
		lab_duplicate_guid(rig->lab, twin, twin);
		finish(&watch);
	}
}

/*
 * The first master gives a few LIDs and dies. The second does not see those ports, stores the same
 * LIDs for others, and dies too. A stored LID cannot be told from one that was in use before a
 * power cut, so it wins; the port that holds it has never been Active, and loses nothing.
 */
static void a_lid_that_was_never_in_use_yields_to_a_stored_one(void **state)
{
	struct lid_watch watch;
	struct rig *rig = watched("fattree2 4", &watch);
	uint32_t hidden = rig_host(rig, 0);

	lab_tamper_port_info(rig->lab, hidden)->lid = 1;
	lab_unlink(rig->lab, hidden);
	rig_start(rig, 0, rig_host(rig, 7), NULL);
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 0);
	for (unsigned int i = 1; i < 8; i++)
		lab_reboot_node(rig->lab, rig->topology->ports[rig_host(rig, i)].node, 1);
	lab_relink(rig->lab, hidden);
	rig_run(rig, 2);
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	assert_int_not_equal(lab_port_info(rig->lab, hidden)->lid, 1);
	assert_int_equal(lab_find_lid(rig->lab, 1), rig_host(rig, 1));
	finish(&watch);
}

/* No trap tells of it, and the link is back before the manager looks. */
static void a_host_that_changes_its_guid_while_it_is_set_up_is_served_under_the_new(void **state)
{
	for (uint64_t later_us = 0; later_us < 600; later_us += 15) {
		struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
		uint32_t twin = rig_node(rig, "node00003"), absent = rig_node(rig, "node00006");

		lab_set_hosts(rig->lab, LAB_HOSTS_BROADCAST);
		lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
		lab_remove_node(rig->lab, absent);
		rig_start(rig, 0, rig_host(rig, 0),
			  &(struct rig_files){ .options = "audit_interval 0\n" });
		rig_settle(rig, SECONDS(5));
		lab_duplicate_guid(rig->lab, twin, absent);

		uint64_t sets = lab_record(rig->lab)->sets + 2;

		assert_true(rig_run_until(rig, has_written, &sets, SECONDS(15)));
		rig_run(rig, later_us);
		lab_duplicate_guid(rig->lab, twin, twin);
		rig_run(rig, SECONDS(60));
		assert_int_not_equal(
			lab_host_broadcast_mlid(rig->lab, rig_host(rig, 3), PKEY_DEFAULT), 0);
		rig_destroy(rig);
	}
}

/* The other node is taken for it while its leaf is cut off, and holds another LID. */
static void a_working_port_keeps_its_lid_when_it_returns_beside_a_duplicate(void **state)
{
	for (uint64_t away_ms = 5; away_ms < 100; away_ms += 10) {
		struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
		uint32_t real = rig_host(rig, 7);

		rig_start(rig, 0, rig_host(rig, 0), NULL);
		rig_settle(rig, SECONDS(5));

		uint16_t lid = lab_port_info(rig->lab, real)->lid;

		lab_duplicate_guid(rig->lab, rig_node(rig, "node00002"),
				   rig->topology->ports[real].node);
		rig_run(rig, SECONDS(5));
		loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, MILLISECONDS(20));
		lab_flap(rig->lab, rig_port(rig, "leaf03", 3), 1, MILLISECONDS(away_ms));
		lab_flap(rig->lab, rig_port(rig, "leaf03", 4), 1, MILLISECONDS(away_ms));
		rig_run(rig, SECONDS(10));
		assert_int_equal(lab_port_info(rig->lab, real)->lid, lid);
		rig_destroy(rig);
	}
}

struct lane_watch {
	const struct lab *lab;
	const struct tables *sls;
	bool has_loop;
};

/* New routes may not suit the SLs of open connections, and the manager warns of that. */
static void assert_no_map_makes_a_loop(void *context, const struct lab_set *set)
{
	struct lane_watch *watch = context;
	bool had_loop = watch->has_loop;

	watch->has_loop = lanes_have_loop(watch->lab, watch->sls);
	assert_false(set->attribute == UMAD_SM_ATTR_SLVL_TABLE && watch->has_loop && !had_loop);
}

/* Maps may change only once the routes that rely on them are paused, which a mute switch hinders.
 */
static void maps_that_routes_rely_on_wait_beside_a_mute_switch(void **state)
{
	for (unsigned int pause_ms = 0; pause_ms <= 2000; pause_ms += 2000) {
		struct rig *rig = rig_create(rig_fabric("torus 5 5 1"), NULL);
		struct rig_files files = { .options = "routing_vls 4\nrouting_engine dfsssp\n" };
		uint32_t mute = rig->topology->switches[4],
			 cable = rig->topology->nodes[mute].first_port;
		struct error error;

		rig_start(rig, 0, rig_host(rig, 0), &files);
		rig_settle(rig, SECONDS(5));

		struct lane_watch watch = { rig->lab,
					    tables_ref(manager_view(rig->managers[0])->tables),
					    false };

		while (topology_peer_switch(rig->topology, cable) == NO_INDEX)
			cable++;
		lab_observe_sets(rig->lab, assert_no_map_makes_a_loop, &watch);
		lab_mute(rig->lab, mute, true);
		lab_unlink(rig->lab, cable);
		rig_run(rig, MILLISECONDS(pause_ms));
		files.options = "routing_vls 4\nrouting_engine torus-2QoS\n";
		assert_int_equal(rig_reload(rig, 0, &files, &error), 0);
		rig_run(rig, SECONDS(20));
		lab_mute(rig->lab, mute, false);
		rig_settle(rig, SECONDS(60));
		assert_string_equal(manager_status(rig->managers[0]).engine, "torus-2QoS");
		tables_unref(watch.sls);
		rig_destroy(rig);
	}
}

/* The manager has only met the other node under that GUID, and has stored that node's LID for it.
 */
static void an_idle_port_keeps_its_lid_when_it_follows_a_duplicate(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t real = rig_host(rig, 7), twin = rig_node(rig, "node00002");

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));

	uint16_t *lids = rig_lids(rig);

	rig_kill(rig, 0);
	lab_unlink(rig->lab, real);
	lab_duplicate_guid(rig->lab, twin, rig->topology->ports[real].node);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(5));
	lab_duplicate_guid(rig->lab, twin, twin);
	lab_relink(rig->lab, real);
	rig_settle(rig, SECONDS(20));
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static void assert_no_tree_reaches_the_twin_early(void *context, const struct lab_set *set)
{
	struct rig *rig = context;
	uint32_t twin = rig_node(rig, "spine01");

	if (set->attribute == UMAD_SM_ATTR_MCAST_FT && set->node == twin)
		assert_int_equal(topology_find_node(manager_view(rig->managers[0])->topology,
						    rig->topology->nodes[twin].guid),
				 NO_INDEX);
}

/* A spine takes over the GUID of a leaf while a round is under way. */
static void a_switch_does_not_get_the_trees_of_another_that_had_its_guid(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	lab_set_hosts(rig->lab, LAB_HOSTS_BROADCAST);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));
	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, MILLISECONDS(200));
	manager_request_round(rig->managers[0]);
	rig_run(rig, MILLISECONDS(10));
	lab_remove_node(rig->lab, rig_node(rig, "leaf02"));
	rig_run(rig, MILLISECONDS(10));
	lab_duplicate_guid(rig->lab, rig_node(rig, "spine01"), rig_node(rig, "leaf02"));
	lab_observe_sets(rig->lab, assert_no_tree_reaches_the_twin_early, rig);
	manager_sweep(rig->managers[0]);
	rig_run(rig, SECONDS(20));
	rig_destroy(rig);
}

static void set_uplinks(struct rig *rig, const char *leaf, bool are_up)
{
	for (unsigned int number = 3; number <= 4; number++)
		(are_up ? lab_relink : lab_unlink)(rig->lab, rig_port(rig, leaf, number));
}

/* The two change places within one round, so the GUID is in every topology. */
static void a_switch_keeps_its_lid_when_it_follows_a_duplicate(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t real = rig_port(rig, "leaf02", 0);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));

	uint16_t lid = lab_port_info(rig->lab, real)->lid;

	rig_kill(rig, 0);
	set_uplinks(rig, "leaf02", false);
	lab_duplicate_guid(rig->lab, rig_node(rig, "leaf03"), rig_node(rig, "leaf02"));
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(5));
	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, MILLISECONDS(200));
	manager_request_round(rig->managers[0]);
	rig_run(rig, MILLISECONDS(10));
	set_uplinks(rig, "leaf03", false);
	rig_run(rig, MILLISECONDS(10));
	set_uplinks(rig, "leaf02", true);
	rig_run(rig, SECONDS(30));
	assert_true(lab_reaches(rig->lab, rig_host(rig, 0), rig_host(rig, 4), PKEY_DEFAULT));
	assert_int_equal(lab_port_info(rig->lab, real)->lid, lid);
	rig_destroy(rig);
}

static void a_duplicate_does_not_pass_its_lid_on_to_an_absent_port(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t real = rig_host(rig, 7), twin = rig_node(rig, "node00002");

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));

	uint16_t lid = lab_port_info(rig->lab, real)->lid;

	lab_remove_node(rig->lab, rig->topology->ports[real].node);
	rig_run(rig, SECONDS(1));
	lab_duplicate_guid(rig->lab, twin, rig->topology->ports[real].node);
	rig_run(rig, SECONDS(5));
	lab_remove_node(rig->lab, twin);
	lab_restore_node(rig->lab, rig->topology->ports[real].node);
	rig_settle(rig, SECONDS(20));
	assert_int_equal(lab_port_info(rig->lab, real)->lid, lid);
	rig_destroy(rig);
}

static void assert_no_loop_over_lanes(void *context, const struct lab_set *set)
{
	struct lane_watch *watch = context;

	if (set->attribute == UMAD_SM_ATTR_LINEAR_FT)
		assert_false(lanes_have_loop(watch->lab, watch->sls));
}

/* A new host's LID has to be stored before any port gets its settings. */
static void routes_wait_for_their_maps_while_the_disk_is_slow(void **state)
{
	struct rig_files one_vl = {
		.options = "qos TRUE\nqos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n"
	};
	struct rig_files datelines = { .options = "routing_vls 2\nrouting_engine torus-2QoS\n" };
	struct lane_watch watch = { 0 };

	/* The first run finds out which SLs the second will give out. */
	for (int run = 0; run < 2; run++) {
		struct rig *rig = rig_create(rig_fabric("torus 6 1"), NULL);

		lab_unlink(rig->lab, rig_host(rig, 5));
		rig_start(rig, 0, rig_host(rig, 0), &one_vl);
		rig_settle(rig, SECONDS(5));
		rig_kill(rig, 0);
		lab_relink(rig->lab, rig_host(rig, 5));
		loop_virtual_set_job_time(rig->loop, LOOP_STORE, SECONDS(3));
		watch.lab = rig->lab;
		if (run)
			lab_observe_sets(rig->lab, assert_no_loop_over_lanes, &watch);
		rig_start(rig, 0, rig_host(rig, 0), &datelines);
		rig_settle(rig, SECONDS(30));
		assert_string_equal(manager_status(rig->managers[0]).engine, "torus-2QoS");
		if (!run)
			watch.sls = tables_ref(manager_view(rig->managers[0])->tables);
		rig_destroy(rig);
	}
	tables_unref(watch.sls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plan_does_not_renumber_what_another_master_has_brought_up_since),
		cmocka_unit_test(masters_that_a_duplicate_guid_hides_leave_each_other_their_lids),
		cmocka_unit_test(a_lid_that_was_never_in_use_yields_to_a_stored_one),
		cmocka_unit_test(
			a_host_that_changes_its_guid_while_it_is_set_up_is_served_under_the_new),
		cmocka_unit_test(a_working_port_keeps_its_lid_when_it_returns_beside_a_duplicate),
		cmocka_unit_test(maps_that_routes_rely_on_wait_beside_a_mute_switch),
		cmocka_unit_test(an_idle_port_keeps_its_lid_when_it_follows_a_duplicate),
		cmocka_unit_test(a_switch_does_not_get_the_trees_of_another_that_had_its_guid),
		cmocka_unit_test(a_switch_keeps_its_lid_when_it_follows_a_duplicate),
		cmocka_unit_test(a_duplicate_does_not_pass_its_lid_on_to_an_absent_port),
		cmocka_unit_test(routes_wait_for_their_maps_while_the_disk_is_slow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
