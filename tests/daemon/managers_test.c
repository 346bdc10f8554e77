/* Several managers on one fabric: standing by, taking over, handing over and merging. */
#include "base/alloc.h"
#include "sm/election/election.h"
#include "tests/support/files.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const struct rig_files low = { .options = "sm_priority 1\n" },
			      high = { .options = "sm_priority 9\n" };

struct sender_watch {
	uint32_t port;
	unsigned int sets;
};

static void count_sets_of_sender(void *context, const struct lab_set *set)
{
	struct sender_watch *watch = context;

	watch->sets += set->sender == watch->port;
}

/* Manager 0 is master, and 1 stands by. */
static struct rig *start_pair(const struct rig_files *master, const struct rig_files *standby,
			      bool shares_secret)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 8"), NULL);
	struct sender_watch watch = { rig_host(rig, 100), 0 };

	rig->secrets[1].bytes[0] ^= !shares_secret;
	rig_start(rig, 0, rig_host(rig, 0), master);
	rig_settle(rig, SECONDS(5));
	lab_observe_sets(rig->lab, count_sets_of_sender, &watch);
	rig_start(rig, 1, watch.port, standby);
	rig_run(rig, SECONDS(30));
	lab_observe_sets(rig->lab, NULL, NULL);
	assert_int_equal(manager_status(rig->managers[1]).state, SM_STANDBY);
	assert_int_equal(watch.sets, 0);
	lab_record_reset(rig->lab);
	return rig;
}

static struct rig *pair(const struct rig_files *master, const struct rig_files *standby)
{
	return start_pair(master, standby, true);
}

static void assert_undisturbed(struct rig *rig, int master, uint16_t *lids)
{
	assert_int_equal(rig_master(rig), master);
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);
	rig_assert_lids_kept(rig, lids);
	free(lids);
}

static void a_standby_takes_over_within_five_seconds(void **state)
{
	struct rig *rig = pair(&high, &low);

	/* Repaired tables are not what an engine would make. */
	lab_unlink(rig->lab, rig_port(rig, "p02-leaf01", 6));
	/* Just after the standby has polled. */
	rig_run(rig, MILLISECONDS(10050));
	lab_record_reset(rig->lab);
	uint16_t *lids = rig_lids(rig);

	rig_kill(rig, 0);
	uint64_t took_us = rig_settle(rig, SECONDS(10));

	print_message("taken over in %.2f s\n", (double)took_us / 1e6);
	assert_true(took_us <= SECONDS(5));
	assert_undisturbed(rig, 1, lids);
	rig_destroy(rig);
}

static void a_standby_takes_over_from_a_host_that_is_gone(void **state)
{
	struct rig *rig = pair(&high, &low);
	uint16_t *lids = rig_lids(rig);

	rig_kill(rig, 0);
	lab_remove_node(rig->lab, rig->topology->ports[rig->ports[0]].node);
	assert_true(rig_settle(rig, SECONDS(10)) <= SECONDS(5));
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static void ignore_mad(void *context, const uint8_t *mad, size_t length,
		       const struct mad_address *from)
{
}

static void a_master_that_is_only_silent_is_waited_for(void **state)
{
	struct rig *rig = pair(&high, &low);

	rig_kill(rig, 0);
	struct mad_port *hung = lab_open_port(rig->lab, rig->ports[0]);

	hung->receiver = (struct mad_receiver){ .received = ignore_mad };
	assert_int_equal(hung->advertise(hung), 0);
	assert_in_range(rig_await_state(rig, 1, SM_MASTER, SECONDS(60)), SECONDS(39), SECONDS(50));
	assert_contains(rig_log(rig), "does not answer; taking over if");
	rig_settle(rig, SECONDS(10));
	hung->close(hung);
	rig_destroy(rig);
}

static void a_better_manager_is_handed_the_subnet(void **state)
{
	struct rig *rig = pair(&low, NULL);
	uint16_t *lids = rig_lids(rig);
	struct error error;

	rig_start(rig, 2, rig_host(rig, 50), &high);
	rig_await_state(rig, 2, SM_MASTER, SECONDS(3));
	rig_settle(rig, SECONDS(5));
	assert_undisturbed(rig, 2, lids);
	/* HANDOVER, and its ACKNOWLEDGE. */
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_SM_INFO), 2);

	lids = rig_lids(rig);
	assert_int_equal(
		rig_reload(rig, 1, &(struct rig_files){ .options = "sm_priority 15\n" }, &error),
		0);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(10));
	rig_settle(rig, SECONDS(5));
	assert_undisturbed(rig, 1, lids);
	rig_destroy(rig);
}

static void managers_that_start_together_elect_one(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 8"), NULL);

	for (unsigned int which = 0; which < RIG_MANAGERS; which++)
		rig_start(rig, which, rig_host(rig, 100 - 40 * which), NULL);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(rig_master(rig), 2);
	assert_int_equal(rig_events(rig, 0, "subnet_up") + rig_events(rig, 1, "subnet_up"), 0);
	rig_destroy(rig);
}

static void two_subnets_merge_under_the_better_master(void **state)
{
	struct rig *rig = rig_create(rig_fabric("mesh 2 4"), NULL);
	uint32_t bridge = topology_switch(rig->topology, 0)->first_port;

	while (topology_peer_switch(rig->topology, bridge) == NO_INDEX)
		bridge++;
	lab_unlink(rig->lab, bridge);
	rig_start(rig, 0, rig_host(rig, 0), &low);
	rig_start(rig, 1, rig_host(rig, 7), &high);
	rig_run(rig, SECONDS(5));
	assert_int_equal(lab_inactive_ports(rig->lab), 0);
	uint16_t lid = lab_port_info(rig->lab, rig_host(rig, 5))->lid;

	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 1))->lid, lid);
	lab_relink(rig->lab, bridge);
	rig_run(rig, SECONDS(1));
	rig_settle(rig, SECONDS(15));
	assert_int_equal(rig_master(rig), 1);
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 5))->lid, lid);
	rig_destroy(rig);
}

static void a_manager_off_the_list_is_reported(void **state)
{
	struct rig *rig = pair(
		&(struct rig_files){ .options = "sm_priority 9\nallowed_sm_guids 0x1\n" }, NULL);

	assert_int_equal(rig_events(rig, 0, "manager_not_allowed"), 1);
	rig_destroy(rig);
}

static void a_manager_with_another_key_cannot_claim_the_subnet(void **state)
{
	struct rig *rig =
		pair(&low, &(struct rig_files){ .options = "sm_priority 15\nsm_key 7\n" });

	rig_run(rig, SECONDS(60));
	assert_int_equal(rig_master(rig), 0);
	assert_int_equal(rig_events(rig, 0, "manager_foreign"), 1);
	rig_destroy(rig);
}

/* In these two it lacks the secret, so it gets no copy of the master's file. */
static void a_stale_standby_does_not_widen_access(void **state)
{
	struct rig_files closed = { "sm_priority 9\nm_key 0\n",
				    "Default=0x7fff: ALL=limited, SELF=full;\n", NULL };
	struct rig *rig = start_pair(&closed, NULL, false);
	uint32_t host = rig_host(rig, 30);
	struct error error;

	assert_int_equal(rig_events(rig, 1, "partitions_differ"), 1);
	rig_kill(rig, 0);
	rig_run(rig, SECONDS(30));
	rig_restart(rig, 1);
	lab_reboot_node(rig->lab, rig->topology->ports[host].node, SECONDS(2));
	rig_run(rig, SECONDS(30));
	assert_int_equal(lab_inactive_ports(rig->lab), 0);
	assert_int_equal(lab_pkey(rig->lab, host, 0), PKEY_DEFAULT);
	assert_int_equal(lab_pkey(rig->lab, rig_host(rig, 31), 0), PKEY_DEFAULT);
	assert_true(rig_events(rig, 1, "partitions_held") > 0);

	assert_int_equal(rig_reload(rig, 1, &(struct rig_files){ 0 }, &error), 0);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_pkey(rig->lab, host, 0), PKEY_FULL | PKEY_DEFAULT);
	rig_destroy(rig);
}

static void a_standby_that_restarts_as_the_master_dies_does_not_widen_access(void **state)
{
	struct rig *rig = start_pair(
		&(struct rig_files){ "sm_priority 9\nm_key 0\n",
				     "Default=0x7fff: ALL=limited, SELF=full;\n", NULL },
		&(struct rig_files){ .partitions = "Default=0x7fff: ALL=full;\n" }, false);

	rig_run(rig, SECONDS(10));
	rig_kill(rig, 0);
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(30));
	assert_int_equal(rig_master(rig), 1);
	assert_int_equal(lab_pkey(rig->lab, rig_host(rig, 30), 0), PKEY_DEFAULT);
	assert_int_equal(rig_events(rig, 1, "partitions_held"), 1);
	rig_destroy(rig);
}

static void a_standby_without_a_file_leaves_tenants_their_keys(void **state)
{
	struct rig *rig = pair(
		&(struct rig_files){
			"sm_priority 9\n",
			"Default=0x7fff: ALL=limited, SELF=full;\nred=0x10: ALL_CAS=full;\n",
			NULL },
		NULL);
	uint32_t one = rig_host(rig, 10), other = rig_host(rig, 30);

	rig_kill(rig, 0);
	rig_run(rig, SECONDS(30));
	assert_true(lab_reaches(rig->lab, one, other, 0x10));
	lab_reboot_node(rig->lab, rig->topology->ports[one].node, SECONDS(2));
	rig_run(rig, SECONDS(30));
	assert_true(lab_reaches(rig->lab, one, other, 0x10));
	assert_false(lab_reaches(rig->lab, one, other, PKEY_DEFAULT));
	rig_destroy(rig);
}

static void count_key_errors(void *count, const struct event *problem)
{
	assert_string_not_equal(problem->kind, "node_failing");
	*(int *)count += !strcmp(problem->kind, "wrong_m_key") && problem->priority == LOG_ERR;
}

static void a_manager_without_the_m_key_says_so(void **state)
{
	int errors = 0;
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ .options = "m_key 0x1122\nm_key_protection_level 1\n" });
	rig_settle(rig, SECONDS(5));
	rig_start(rig, 1, rig_host(rig, 5), NULL);
	rig_run(rig, SECONDS(3));
	assert_contains(rig_log(rig), "lacks, so it may be unable to configure them");
	rig_kill(rig, 0);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(10));
	for (int second = 0; second < 30; second++) {
		rig_run(rig, SECONDS(1));
		assert_false(manager_status(rig->managers[1]).subnet_up);
	}
	manager_problems(rig->managers[1], count_key_errors, &errors);
	assert_int_equal(errors, 1);
	rig_destroy(rig);
}

static void a_first_start_without_a_file_opens_no_partitioned_fabric(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ .partitions = "Default=0x7fff: ALL=limited;\n" });
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 0);
	rig_start(rig, 1, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(30));
	assert_int_equal(lab_pkey(rig->lab, rig_host(rig, 5), 0), PKEY_DEFAULT);
	assert_int_equal(rig_events(rig, 1, "partitions_held"), 1);
	rig_destroy(rig);
}

static void links_in_use_keep_a_predecessors_vls_until_they_retrain(void **state)
{
	struct rig *rig =
		pair(&(struct rig_files){ .options = "sm_priority 9\nmax_op_vls 2\n" }, NULL);
	uint32_t host = rig_host(rig, 30);

	rig_kill(rig, 0);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(lab_port_info(rig->lab, host)->operational_vls, 2);
	lab_flap(rig->lab, host, 1, SECONDS(1));
	rig_run(rig, SECONDS(2));
	assert_int_equal(lab_port_info(rig->lab, host)->operational_vls, 4);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void only_a_master_is_obeyed_and_only_in_the_right_state(void **state)
{
	static const struct {
		enum sm_control control;
		enum sm_state from, to;
	} path[] = {
		{ SM_DISABLE, SM_STANDBY, SM_NOT_ACTIVE },
		{ SM_GO_STANDBY, SM_NOT_ACTIVE, SM_STANDBY },
		{ SM_DISCOVER, SM_STANDBY, SM_DISCOVERING },
		{ SM_HANDOVER, SM_STANDBY, SM_MASTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(path); i++) {
		enum sm_state now = path[i].from, discovering = SM_DISCOVERING;

		assert_int_equal(election_obey(&discovering, path[i].control, SM_MASTER),
				 path[i].control == SM_HANDOVER);
		assert_false(election_obey(&now, path[i].control, SM_STANDBY));
		assert_true(election_obey(&now, path[i].control, SM_MASTER));
		assert_int_equal(now, path[i].to);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_standby_takes_over_within_five_seconds),
		cmocka_unit_test(a_standby_takes_over_from_a_host_that_is_gone),
		cmocka_unit_test(a_master_that_is_only_silent_is_waited_for),
		cmocka_unit_test(a_better_manager_is_handed_the_subnet),
		cmocka_unit_test(managers_that_start_together_elect_one),
		cmocka_unit_test(two_subnets_merge_under_the_better_master),
		cmocka_unit_test(a_manager_off_the_list_is_reported),
		cmocka_unit_test(a_manager_with_another_key_cannot_claim_the_subnet),
		cmocka_unit_test(a_stale_standby_does_not_widen_access),
		cmocka_unit_test(a_standby_that_restarts_as_the_master_dies_does_not_widen_access),
		cmocka_unit_test(a_standby_without_a_file_leaves_tenants_their_keys),
		cmocka_unit_test(a_manager_without_the_m_key_says_so),
		cmocka_unit_test(a_first_start_without_a_file_opens_no_partitioned_fabric),
		cmocka_unit_test(links_in_use_keep_a_predecessors_vls_until_they_retrain),
		cmocka_unit_test(only_a_master_is_obeyed_and_only_in_the_right_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
