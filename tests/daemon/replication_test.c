/* What a standby knows when it takes over, and who may tell it. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "mad/replication.h"
#include "sm/control/control.h"
#include "sm/replication/replication.h"
#include "sm/sa/inspect.h"
#include "sm/store/api_tokens.h"
#include "tests/support/live_change.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

#define CLOSED "Default=0x7fff, ipoib: ALL=limited, SELF=full;\n"
#define BLUE "blue=0x20: 0x0002c90300000041=full, 0x0002c90300000061=full;\n"
#define RED "red=0x21: 0x0002c90300000041=full, 0x0002c90300000061=full;\n"
#define FIRST "sm_priority 5\n"

/* Each leaf has two hosts. The managers run on hosts 0, 2 and 4, and tenants on these two. */
enum { ONE = 3, OTHER = 5, BOTH = 1 << ONE | 1 << OTHER };

static void start(struct rig *rig, unsigned int which, const char *options, const char *partitions)
{
	rig_start(rig, which, rig_host(rig, 2 * which),
		  &(struct rig_files){ options, partitions, NULL });
}

static struct rig *lone_master(void)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	lab_set_hosts(rig->lab, LAB_HOSTS_IPV4);
	start(rig, 0, FIRST, CLOSED);
	rig_settle(rig, SECONDS(10));
	return rig;
}

static struct rig *pair(void)
{
	struct rig *rig = lone_master();

	start(rig, 1, NULL, CLOSED);
	rig_run(rig, SECONDS(3));
	return rig;
}

static struct replication *replication_of(const struct rig *rig, unsigned int which)
{
	return manager_replication(rig->managers[which]);
}

static enum replica_state state_of_peer(const struct rig *rig, unsigned int which)
{
	struct replica replicas[MAX_PEERS];

	assert_int_equal(replication_replicas(replication_of(rig, which), replicas), 1);
	return replicas[0].state;
}

static void grant(struct rig *rig, unsigned int which, unsigned int tenant)
{
	assert_int_equal(
		live_change_make(rig, which, (struct live_change){ tenant, .hosts = BOTH }), 0);
}

static void withdraw(struct rig *rig, unsigned int which, unsigned int tenant)
{
	assert_int_equal(
		live_change_make(rig, which,
				 (struct live_change){ tenant, .hosts = BOTH, .removes = true }),
		0);
}

static bool reach(const struct rig *rig, unsigned int pkey)
{
	return lab_reaches(rig->lab, rig_host(rig, ONE), rig_host(rig, OTHER), (uint16_t)pkey);
}

static bool has_tenant(const struct rig *rig, unsigned int tenant)
{
	return reach(rig, FIRST_LIVE_PKEY + tenant);
}

static bool is_cut_off(struct rig *rig, void *pkey)
{
	return !reach(rig, *(unsigned int *)pkey);
}

/* The partition has to work after every single event. */
static void await_master(struct rig *rig, unsigned int which, unsigned int pkey)
{
	assert_false(rig_run_until(rig, is_cut_off, &pkey, SECONDS(15)));
	assert_int_equal(rig_master(rig), which);
	rig_settle(rig, SECONDS(5));
}

static void assert_no_problems(const struct rig *rig, unsigned int which)
{
	assert_int_equal(outside_problems(rig, which, NULL, NULL), 0);
}

static struct api_token make_token(struct rig *rig)
{
	json_t *edits = json_object();
	struct api_token token = api_token_create(edits, "k8s", 1);
	struct change_ticket ticket = { 0 };

	table_store_commit(manager_tables(rig->managers[0]), edits, "a test", "a token", &ticket);
	assert_int_equal(live_change_await(rig, &ticket), 0);
	json_decref(edits);
	return token;
}

static void a_standby_takes_over_with_everything(void **state)
{
	struct rig *rig = lone_master();
	uint32_t absent = rig_host(rig, 6), drained = rig_port(rig, "leaf01", 3);
	uint16_t *lids = rig_lids(rig);
	struct error error;

	/* The standby never sees these hosts, so only the master can tell it their LIDs. */
	lab_remove_node(rig->lab, rig->topology->ports[absent].node);
	lab_remove_node(rig->lab, rig->topology->ports[rig_host(rig, 1)].node);
	start(rig, 1, NULL, CLOSED);
	rig_run(rig, SECONDS(1));
	grant(rig, 0, 0);
	assert_int_equal(
		rig_drain(rig->managers[0], topology_place(rig->topology, drained), true, &error),
		0);

	struct api_token token = make_token(rig);

	rig_run(rig, SECONDS(20));
	assert_int_equal(outside_routes_out_of(rig, drained), 0);
	assert_true(sa_counts(manager_sa(rig->managers[0])).memberships);
	assert_int_equal(sa_counts(manager_sa(rig->managers[1])).memberships,
			 sa_counts(manager_sa(rig->managers[0])).memberships);
	rig_kill(rig, 0);
	await_master(rig, 1, FIRST_LIVE_PKEY);
	lab_restore_node(rig->lab, rig->topology->ports[absent].node);
	assert_int_equal(manager_rebalance(rig->managers[1], &error), 0);
	rig_settle(rig, SECONDS(20));
	assert_int_equal(lab_port_info(rig->lab, absent)->lid, lids[absent]);
	assert_int_equal(outside_routes_out_of(rig, drained), 0);
	assert_non_null(
		api_token_find(table_store_saved(manager_tables(rig->managers[1])), token.text));
	free(lids);
	rig_destroy(rig);
}

static void an_acknowledged_change_is_on_the_standbys_disk(void **state)
{
	struct rig *rig = pair();

	loop_virtual_set_job_time(rig->loop, LOOP_STORE, MILLISECONDS(50));
	grant(rig, 0, 0);
	rig_kill(rig, 0);
	rig_restart(rig, 1);
	rig_settle(rig, SECONDS(20));
	assert_true(has_tenant(rig, 0));
	rig_destroy(rig);
}

/* The standby has a grant that no port has yet, which must not look like a stale policy. */
static void a_takeover_in_the_middle_of_a_change_holds_nothing_back(void **state)
{
	struct rig *rig = pair();
	uint32_t node = rig->topology->ports[rig_host(rig, ONE)].node;

	lab_mute(rig->lab, node, true);
	grant(rig, 0, 0);
	rig_kill(rig, 0);
	lab_mute(rig->lab, node, false);
	rig_settle(rig, SECONDS(20));
	assert_true(has_tenant(rig, 0));
	assert_no_problems(rig, 1);
	rig_destroy(rig);
}

static void a_silent_standby_delays_one_change_and_catches_up(void **state)
{
	struct rig *rig = pair();
	uint32_t node = rig->topology->ports[rig->ports[1]].node;
	uint64_t start_us = loop_now_us(rig->loop);

	lab_set_noise(rig->lab, node, &(struct lab_noise){ .loss = 1 });
	grant(rig, 0, 0);
	assert_in_range(loop_now_us(rig->loop) - start_us, SECONDS(1), SECONDS(4));
	start_us = loop_now_us(rig->loop);
	grant(rig, 0, 1);
	assert_in_range(loop_now_us(rig->loop) - start_us, 0, MILLISECONDS(10));
	assert_int_equal(state_of_peer(rig, 0), REPLICA_NO_CONTACT);
	assert_int_equal(outside_problems(rig, 0, "standby_behind", "0 of 2 changes"), 1);
	lab_set_noise(rig->lab, node, NULL);
	rig_run(rig, SECONDS(20));
	assert_int_equal(state_of_peer(rig, 0), REPLICA_IN_STEP);
	assert_int_equal(state_of_peer(rig, 1), REPLICA_IN_STEP);
	assert_int_equal(outside_problems(rig, 0, "standby_behind", NULL), 0);
	rig_kill(rig, 0);
	await_master(rig, 1, FIRST_LIVE_PKEY + 1);
	rig_destroy(rig);
}

static void a_standby_with_a_full_disk_keeps_changes_in_memory(void **state)
{
	struct rig *rig = pair();

	store_memory_fail_saves(rig->stores[1], -ENOSPC);
	grant(rig, 0, 0);
	assert_int_equal(outside_problems(rig, 0, "standby_behind", "only in memory"), 1);
	store_memory_fail_saves(rig->stores[1], 0);
	rig_run(rig, SECONDS(10));
	assert_no_problems(rig, 0);
	rig_kill(rig, 0);
	rig_restart(rig, 1);
	await_master(rig, 1, FIRST_LIVE_PKEY);
	rig_destroy(rig);
}

static void a_standby_takes_no_changes(void **state)
{
	struct rig *rig = pair();

	assert_int_equal(live_change_make(rig, 1, (struct live_change){ 0, .hosts = BOTH }),
			 -EPERM);
	rig_destroy(rig);
}

static struct rig *after_changes_without_the_first(void)
{
	struct rig *rig = pair();

	grant(rig, 0, 0);
	rig_kill(rig, 0);
	await_master(rig, 1, FIRST_LIVE_PKEY);
	withdraw(rig, 1, 0);
	grant(rig, 1, 1);
	rig_settle(rig, SECONDS(1));
	return rig;
}

static void a_better_manager_is_brought_up_to_date_before_it_takes_over(void **state)
{
	struct rig *rig = after_changes_without_the_first();

	rig_restart(rig, 0);
	await_master(rig, 0, FIRST_LIVE_PKEY + 1);
	assert_false(has_tenant(rig, 0));
	assert_int_equal(rig_events(rig, 0, "state_fetched"), 0);
	assert_no_problems(rig, 0);
	assert_no_problems(rig, 1);
	rig_destroy(rig);
}

static void a_stale_master_fetches_what_it_lacks(void **state)
{
	struct rig *rig = after_changes_without_the_first();

	rig_kill(rig, 1);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(20));
	/* It was off during the revocation, and must not undo it meanwhile. */
	assert_int_equal(rig_master(rig), 0);
	assert_false(has_tenant(rig, 0));
	assert_int_equal(outside_problems(rig, 0, "partitions_held", NULL), 1);
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(5));
	assert_true(has_tenant(rig, 1));
	assert_false(has_tenant(rig, 0));
	assert_no_problems(rig, 0);
	assert_no_problems(rig, 1);
	rig_destroy(rig);
}

static bool is_saved_at_first(struct rig *rig, void *sequence)
{
	return table_store_lineage(manager_tables(rig->managers[0]))->sequence >=
	       *(uint64_t *)sequence;
}

static void a_change_that_was_never_acknowledged_displaces_none_that_was(void **state)
{
	struct rig *rig = pair();
	struct change_ticket ticket = { 0 };

	assert_int_equal(
		live_change_submit(rig, 0, (struct live_change){ 0, .hosts = BOTH }, &ticket), 0);
	rig_run_until(rig, is_saved_at_first, &ticket.sequence, SECONDS(1));
	rig_kill(rig, 0);
	rig_settle(rig, SECONDS(20));
	grant(rig, 1, 1);
	rig_restart(rig, 1);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(20));
	assert_int_equal(rig_master(rig), 0);
	assert_true(has_tenant(rig, 1));
	assert_false(has_tenant(rig, 0));
	assert_int_equal(outside_problems(rig, 0, "changes_set_aside", NULL), 1);
	rig_destroy(rig);
}

static void split(struct rig *rig, const char *leaf)
{
	lab_unlink(rig->lab, rig_port(rig, leaf, 3));
	lab_unlink(rig->lab, rig_port(rig, leaf, 4));
	rig_run(rig, SECONDS(20));
	assert_int_equal(rig_master(rig), -1);
}

static void rejoin(struct rig *rig, const char *leaf)
{
	lab_relink(rig->lab, rig_port(rig, leaf, 3));
	lab_relink(rig->lab, rig_port(rig, leaf, 4));
	rig_run(rig, SECONDS(40));
	assert_int_equal(rig_master(rig), 0);
	rig_settle(rig, SECONDS(5));
}

static void after_a_split_the_winners_state_stands(void **state)
{
	struct rig *rig = pair();
	struct error error;
	char *kept;

	split(rig, "leaf00");
	grant(rig, 0, 0);
	assert_int_equal(
		live_change_make(
			rig, 1, (struct live_change){ 1, .hosts = BOTH, .summary = "the loser's" }),
		0);
	rejoin(rig, "leaf00");
	assert_true(has_tenant(rig, 0));
	assert_false(has_tenant(rig, 1));
	assert_int_equal(outside_problems(rig, 1, "changes_set_aside", "the loser's"), 1);
	assert_int_equal(rig_events(rig, 0, "changes_set_aside"), 1);
	assert_int_equal(rig->stores[1]->load(rig->stores[1], "set_aside.json", &kept, NULL), 0);
	assert_non_null(strstr(kept, "tenant1"));
	assert_int_equal(rig_reload(rig, 1, &(struct rig_files){ .partitions = CLOSED }, &error),
			 0);
	assert_int_equal(outside_problems(rig, 1, "changes_set_aside", NULL), 0);
	free(kept);
	rig_destroy(rig);
}

static void a_winner_without_changes_of_its_own_keeps_the_losers(void **state)
{
	struct rig *rig = pair();

	grant(rig, 0, 0);
	split(rig, "leaf00");
	withdraw(rig, 1, 0);
	grant(rig, 1, 1);
	rejoin(rig, "leaf00");
	assert_false(has_tenant(rig, 0));
	assert_true(has_tenant(rig, 1));
	assert_int_equal(rig_events(rig, 1, "changes_set_aside"), 0);
	rig_destroy(rig);
}

static void reload(struct rig *rig, unsigned int which, const char *options, const char *partitions)
{
	struct error error;

	assert_int_equal(
		rig_reload(rig, which, &(struct rig_files){ options, partitions, NULL }, &error),
		0);
	rig_run(rig, SECONDS(1));
}

static void a_stale_file_cuts_nobody_off_until_it_is_reloaded(void **state)
{
	struct rig *rig = pair();

	reload(rig, 0, FIRST, CLOSED BLUE);
	reload(rig, 1, NULL, CLOSED);
	assert_int_equal(outside_problems(rig, 1, "partitions_differ", NULL), 1);
	rig_kill(rig, 0);
	await_master(rig, 1, 0x20);
	rig_restart(rig, 1);
	await_master(rig, 1, 0x20);
	assert_int_equal(outside_problems(rig, 1, "partitions_differ", NULL), 1);
	reload(rig, 1, NULL, CLOSED RED);
	assert_false(reach(rig, 0x20));
	assert_no_problems(rig, 1);

	/* Now it is the first manager's file that is stale. */
	rig_restart(rig, 0);
	await_master(rig, 0, 0x21);
	assert_false(reach(rig, 0x20));
	rig_destroy(rig);
}

static void a_new_file_comes_into_force_with_a_rolling_restart(void **state)
{
	struct rig *rig = pair();

	rig_stop(rig, 0);
	rig_settle(rig, SECONDS(20));
	start(rig, 0, FIRST, CLOSED BLUE);
	rig_run(rig, SECONDS(5));
	rig_stop(rig, 1);
	start(rig, 1, NULL, "# The same, with a comment.\n" CLOSED BLUE);
	await_master(rig, 0, 0x20);
	assert_no_problems(rig, 0);
	assert_no_problems(rig, 1);
	rig_destroy(rig);
}

static void a_reload_for_another_option_does_not_apply_a_stale_file(void **state)
{
	struct rig *rig = pair();
	const struct config *stale = config_ref(config_of_files(manager_config(rig->managers[1])));
	struct error error;

	reload(rig, 0, FIRST, CLOSED BLUE);
	rig_kill(rig, 0);
	await_master(rig, 1, 0x20);
	reload(rig, 1, "sweep_interval 5\n", CLOSED);
	assert_true(reach(rig, 0x20));
	assert_int_equal(manager_reload(rig->managers[1], stale, RELOAD_OWN_PARTITIONS, &error), 0);
	rig_run(rig, SECONDS(1));
	assert_false(reach(rig, 0x20));
	config_unref(stale);
	rig_destroy(rig);
}

static void a_file_changed_across_a_restart_outlasts_a_manager_that_missed_it(void **state)
{
	struct rig *rig = pair();

	reload(rig, 0, FIRST, CLOSED BLUE);
	rig_stop(rig, 1);
	rig_stop(rig, 0);
	start(rig, 0, NULL, CLOSED RED);
	rig_settle(rig, SECONDS(20));
	rig_kill(rig, 0);
	start(rig, 1, FIRST, CLOSED BLUE);
	rig_run(rig, SECONDS(20));
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(10));
	assert_int_equal(rig_master(rig), 1);
	assert_true(reach(rig, 0x21));
	assert_false(reach(rig, 0x20));
	rig_destroy(rig);
}

static void a_new_file_on_a_stale_master_displaces_no_acknowledged_change(void **state)
{
	struct rig *rig = after_changes_without_the_first();

	rig_kill(rig, 1);
	start(rig, 0, FIRST, CLOSED BLUE);
	rig_run(rig, SECONDS(20));
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(10));
	assert_true(has_tenant(rig, 1));
	assert_false(has_tenant(rig, 0));
	assert_int_equal(outside_problems(rig, 0, "changes_set_aside", "partition file"), 1);
	rig_destroy(rig);
}

static void hand_over(struct rig *rig, unsigned int from, unsigned int to)
{
	uint64_t guid = rig->topology->ports[rig->ports[to]].guid;
	struct error error;

	assert_int_equal(replication_hand_over(replication_of(rig, from), guid, &error), guid);
	assert_int_equal(live_change_make(rig, from, (struct live_change){ 9, .hosts = BOTH }),
			 -EAGAIN);
	await_master(rig, to, FIRST_LIVE_PKEY);
}

static void a_planned_handover_lasts_until_the_better_manager_restarts(void **state)
{
	struct rig *rig = pair();

	start(rig, 2, "sm_priority 3\n", CLOSED);
	rig_run(rig, SECONDS(3));
	grant(rig, 0, 0);
	rig_settle(rig, SECONDS(1));
	hand_over(rig, 0, 1);
	grant(rig, 1, 1);
	hand_over(rig, 1, 2);
	rig_restart(rig, 0);
	await_master(rig, 0, FIRST_LIVE_PKEY + 1);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void the_third_manager_has_the_first_change_of_a_new_master(void **state)
{
	struct rig *rig = pair();
	struct error error;

	start(rig, 2, NULL, CLOSED);
	rig_run(rig, SECONDS(3));
	assert_true(replication_hand_over(replication_of(rig, 0), 0, &error));
	rig_await_state(rig, 1, SM_MASTER, SECONDS(1));
	grant(rig, 1, 0);
	assert_int_equal(table_store_lineage(manager_tables(rig->managers[2]))->sequence, 1);
	rig_destroy(rig);
}

static void a_large_store_crosses_a_fabric_that_loses_packets(void **state)
{
	struct rig *rig = lone_master();

	/* More than the feed holds, so the whole store has to travel. */
	for (unsigned int i = 0; i < 1100; i++)
		grant(rig, 0, i % 20);
	lab_set_noise(rig->lab, NO_INDEX,
		      &(struct lab_noise){ .loss = 0.1,
					   .delay = 0.2,
					   .delay_us = 3000,
					   .duplicate = 0.1,
					   .keeps_order = true });
	start(rig, 1, NULL, CLOSED);
	rig_run(rig, SECONDS(30));
	assert_true(json_equal(table_store_saved(manager_tables(rig->managers[0])),
			       table_store_saved(manager_tables(rig->managers[1]))));
	rig_destroy(rig);
}

/* Stands between a manager and its port, and keeps the datagrams of replication. */
struct recorder {
	struct mad_receiver manager;
	struct recording {
		uint8_t mad[MAD_BYTES];
		struct mad_address from;
	} * list;
	size_t count, capacity;
};

static struct recorder recorder;

static void record(void *context, const uint8_t *mad, size_t length, const struct mad_address *from)
{
	if (mad_header_decode(mad).class == REPLICATION_CLASS) {
		struct recording *recording =
			ARRAY_PUSH(recorder.list, recorder.count, recorder.capacity);

		memcpy(recording->mad, mad, MAD_BYTES);
		recording->from = *from;
	}
	recorder.manager.received(context, mad, length, from);
}

static void start_recording(struct rig *rig, unsigned int which)
{
	free(recorder.list);
	recorder = (struct recorder){ .manager = *rig_receiver(rig, which) };
	rig_receiver(rig, which)->received = record;
}

static void replay(struct rig *rig, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct recording recording = recorder.list[i];

		rig_receive(rig, 1, recording.mad, MAD_BYTES, &recording.from);
		rig_run(rig, 10);
	}
}

static void recorded_packets_show_nothing_and_change_nothing(void **state)
{
	struct rig *rig = lone_master();

	start(rig, 1, NULL, CLOSED);
	start_recording(rig, 1);
	rig_run(rig, SECONDS(3));
	grant(rig, 0, 0);

	size_t count = recorder.count;

	assert_true(count > 5);
	for (size_t i = 0; i < count; i++)
		assert_null(memmem(recorder.list[i].mad, MAD_BYTES, "0x0002c9", 8));
	withdraw(rig, 0, 0);
	replay(rig, count);
	assert_int_equal(state_of_peer(rig, 1), REPLICA_IN_STEP);
	assert_int_equal(manager_config(rig->managers[1])->partitions->count, 1);

	/* Nor at a standby that has lost its state, for which the old changes would be the next. */
	rig_kill(rig, 0);
	rig_kill(rig, 1);
	rig->stores[1]->set_aside(rig->stores[1], "store.json");
	start(rig, 1, "sm_inactive TRUE\n", CLOSED);
	rig_run(rig, SECONDS(1));
	replay(rig, count);
	assert_false(replication_follows(replication_of(rig, 1)));
	assert_int_equal(manager_config(rig->managers[1])->partitions->count, 1);
	rig_destroy(rig);
}

static void drop_replication(void *context, const uint8_t *mad, size_t length,
			     const struct mad_address *from)
{
	if (mad_header_decode(mad).class != REPLICATION_CLASS)
		recorder.manager.received(context, mad, length, from);
}

static void a_standby_that_missed_a_revocation_does_not_undo_it(void **state)
{
	struct rig *rig = pair();

	grant(rig, 0, 0);
	start_recording(rig, 1);
	rig_receiver(rig, 1)->received = drop_replication;
	withdraw(rig, 0, 0);
	rig_run(rig, SECONDS(5));
	assert_int_equal(outside_problems(rig, 1, "standby_behind", "out of contact"), 1);
	rig_kill(rig, 0);
	rig_run(rig, SECONDS(20));
	assert_int_equal(rig_master(rig), 1);
	assert_false(has_tenant(rig, 0));
	assert_int_equal(outside_problems(rig, 1, "partitions_held", NULL), 1);
	rig_destroy(rig);
}

static void a_manager_with_another_secret_gets_nothing_and_delays_nothing(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig->secrets[1].bytes[0] ^= 1;
	start(rig, 0, FIRST, NULL);
	rig_settle(rig, SECONDS(10));
	start(rig, 1, NULL, NULL);
	start_recording(rig, 1);
	rig_run(rig, SECONDS(3));
	assert_no_problems(rig, 0);

	uint64_t start_us = loop_now_us(rig->loop);

	grant(rig, 0, 0);
	assert_in_range(loop_now_us(rig->loop) - start_us, 0, MILLISECONDS(10));
	rig_run(rig, SECONDS(10));
	assert_int_equal(recorder.count, 0);
	assert_int_equal(outside_problems(rig, 0, "standby_behind", "secret"), 1);
	assert_int_equal(state_of_peer(rig, 1), REPLICA_NO_CONTACT);
	rig_destroy(rig);
}

static void drains_of_an_earlier_release_outlast_an_empty_master(void **state)
{
	struct rig *rig = lone_master();
	uint32_t drained = rig_port(rig, "leaf01", 3);
	char *text =
		xasprintf("{\"version\": 1, \"drains\": [{\"guid\": \"%#llx\", \"port\": 3}]}",
			  (unsigned long long)topology_place(rig->topology, drained).node_guid);

	assert_int_equal(rig->stores[1]->save(rig->stores[1], "drains.json", text, NULL), 0);
	assert_true(outside_routes_out_of(rig, drained));
	start(rig, 1, NULL, CLOSED);
	rig_run(rig, SECONDS(10));
	assert_int_equal(outside_routes_out_of(rig, drained), 0);
	assert_int_equal(rig_events(rig, 0, "changes_set_aside"), 0);
	free(text);
	rig_destroy(rig);
}

/* Both sides of a split make one change, so only the lineages tell the two states apart. */
static void a_standby_gets_what_the_master_has_fetched_from_another(void **state)
{
	struct rig *rig = pair();

	start(rig, 2, NULL, CLOSED);
	rig_run(rig, SECONDS(3));
	split(rig, "leaf02");
	grant(rig, 0, 0);
	grant(rig, 2, 1);
	for (unsigned int which = 0; which < RIG_MANAGERS; which++)
		rig_kill(rig, which);
	rig_restart(rig, 0);
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(20));
	rig_restart(rig, 2);
	rejoin(rig, "leaf02");
	assert_int_equal(rig_events(rig, 0, "state_fetched"), 1);
	assert_true(lineage_contains(table_store_lineage(manager_tables(rig->managers[1])),
				     table_store_lineage(manager_tables(rig->managers[0]))));
	rig_destroy(rig);
}

static uint64_t sequence_at(const struct rig *rig, unsigned int which)
{
	return table_store_latest_sequence(manager_tables(rig->managers[which]));
}

static size_t drains_at(const struct rig *rig, unsigned int which)
{
	return manager_drains(rig->managers[which])->count;
}

static bool is_answered(struct rig *rig, void *call)
{
	return control_call_is_ready(call);
}

/* Sends a control request about an uplink, with further arguments. Gives whether it succeeded. */
static bool request(struct rig *rig, unsigned int which, const char *command, const char *more)
{
	struct control control = { .loop = rig->loop, .manager = rig->managers[which] };
	struct event_place place = topology_place(rig->topology, rig_port(rig, "leaf03", 3));
	char *line = xasprintf("{\"version\": %d, \"command\": \"%s\", \"arguments\": "
			       "{\"guid\": \"%#llx\", \"port\": 3, \"name\": \"k8s\"%s}}",
			       CONTROL_VERSION, command, (unsigned long long)place.node_guid, more);
	struct control_call *call = control_call_create(
		&control, (struct control_peer){ .may_change = true, .token_name = "slurm" }, line,
		strlen(line));

	assert_true(control_call_is_ready(call) ||
		    rig_run_until(rig, is_answered, call, SECONDS(20)));

	json_t *reply = control_call_next(call);
	bool succeeded = json_object_get(reply, "result");

	json_decref(reply);
	control_call_destroy(call);
	free(line);
	return succeeded;
}

static void a_manager_that_is_not_master_never_gets_ahead(void **state)
{
	struct rig *rig = pair();

	start_recording(rig, 1);
	rig_receiver(rig, 1)->received = drop_replication;
	rig_run(rig, SECONDS(10));
	assert_false(replication_follows(replication_of(rig, 1)));
	assert_false(request(rig, 1, "drain", ""));
	rig_restart(rig, 1);
	assert_false(request(rig, 1, "api_token_create", ""));
	rig_restart(rig, 1);
	assert_false(request(rig, 1, "drain", ""));
	assert_int_equal(sequence_at(rig, 1) + drains_at(rig, 1), 0);
	rig_destroy(rig);
}

static void a_drain_on_an_inactive_manager_undoes_no_revocation(void **state)
{
	struct rig *rig = pair();

	grant(rig, 0, 0);
	rig_kill(rig, 1);
	withdraw(rig, 0, 0);
	rig_kill(rig, 0);
	start(rig, 1, "sm_inactive TRUE\n", CLOSED);
	rig_run(rig, SECONDS(1));
	assert_true(request(rig, 1, "drain", ""));
	assert_int_equal(sequence_at(rig, 1), 1);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(5));
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(20));
	assert_false(has_tenant(rig, 0));
	assert_int_equal(rig_events(rig, 0, "state_fetched"), 0);
	/* The drain is replaced, and the restart has not made that silent. */
	assert_int_equal(drains_at(rig, 1), 0);
	assert_int_equal(outside_problems(rig, 1, "changes_set_aside", NULL), 1);
	rig_destroy(rig);
}

static void a_standby_with_another_secret_takes_drains_without_counting_them(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig->secrets[1].bytes[0] ^= 1;
	start(rig, 0, FIRST, NULL);
	rig_settle(rig, SECONDS(10));
	start(rig, 1, NULL, NULL);
	assert_true(request(rig, 1, "drain", ""));
	assert_int_equal(drains_at(rig, 1), 1);
	assert_int_equal(sequence_at(rig, 1), 0);

	/* A master with its own secret replaces the drain, but not silently. */
	rig_kill(rig, 0);
	rig->secrets[0] = rig->secrets[1];
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(20));
	assert_int_equal(drains_at(rig, 0), drains_at(rig, 1));
	assert_int_equal(drains_at(rig, 1) + rig_events(rig, 1, "changes_set_aside"), 1);
	rig_destroy(rig);
}

static void a_dry_run_never_makes_the_change(void **state)
{
	struct rig *rig = lone_master();

	assert_false(request(rig, 0, "drain", ", \"dry_run\": true"));
	assert_false(request(rig, 0, "api_token_create", ", \"dry_run\": true"));
	assert_false(request(rig, 0, "partition_create", ", \"pkey\": 5, \"dry_run\": \"yes\""));
	assert_true(request(rig, 0, "partition_create", ", \"pkey\": 5, \"dry_run\": true"));
	assert_int_equal(sequence_at(rig, 0) + drains_at(rig, 0), 0);
	assert_true(request(rig, 0, "drain", ", \"dry_run\": false"));
	assert_string_equal(
		json_get_text(
			json_array_get(table_store_changes(manager_tables(rig->managers[0])), 0),
			"by"),
		"token slurm");
	rig_destroy(rig);
}

static void a_drain_reaches_the_standby_though_the_masters_disk_is_full(void **state)
{
	struct rig *rig = pair();

	store_memory_fail_saves(rig->stores[0], -ENOSPC);
	assert_true(request(rig, 0, "drain", ""));
	assert_int_equal(drains_at(rig, 1), 1);
	rig_destroy(rig);
}

static void a_new_partition_file_is_refused_during_a_handover(void **state)
{
	struct rig *rig = pair();
	struct error error;

	assert_true(replication_hand_over(replication_of(rig, 0), 0, &error));
	assert_int_equal(
		rig_reload(rig, 0, &(struct rig_files){ FIRST, CLOSED BLUE, NULL }, &error),
		-EAGAIN);
	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ FIRST, CLOSED, NULL }, &error), 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_standby_takes_over_with_everything),
		cmocka_unit_test(an_acknowledged_change_is_on_the_standbys_disk),
		cmocka_unit_test(a_takeover_in_the_middle_of_a_change_holds_nothing_back),
		cmocka_unit_test(a_silent_standby_delays_one_change_and_catches_up),
		cmocka_unit_test(a_standby_with_a_full_disk_keeps_changes_in_memory),
		cmocka_unit_test(a_standby_takes_no_changes),
		cmocka_unit_test(a_better_manager_is_brought_up_to_date_before_it_takes_over),
		cmocka_unit_test(a_stale_master_fetches_what_it_lacks),
		cmocka_unit_test(a_change_that_was_never_acknowledged_displaces_none_that_was),
		cmocka_unit_test(after_a_split_the_winners_state_stands),
		cmocka_unit_test(a_winner_without_changes_of_its_own_keeps_the_losers),
		cmocka_unit_test(a_stale_file_cuts_nobody_off_until_it_is_reloaded),
		cmocka_unit_test(a_new_file_comes_into_force_with_a_rolling_restart),
		cmocka_unit_test(a_reload_for_another_option_does_not_apply_a_stale_file),
		cmocka_unit_test(a_file_changed_across_a_restart_outlasts_a_manager_that_missed_it),
		cmocka_unit_test(a_new_file_on_a_stale_master_displaces_no_acknowledged_change),
		cmocka_unit_test(a_planned_handover_lasts_until_the_better_manager_restarts),
		cmocka_unit_test(the_third_manager_has_the_first_change_of_a_new_master),
		cmocka_unit_test(a_large_store_crosses_a_fabric_that_loses_packets),
		cmocka_unit_test(recorded_packets_show_nothing_and_change_nothing),
		cmocka_unit_test(a_standby_that_missed_a_revocation_does_not_undo_it),
		cmocka_unit_test(a_manager_with_another_secret_gets_nothing_and_delays_nothing),
		cmocka_unit_test(drains_of_an_earlier_release_outlast_an_empty_master),
		cmocka_unit_test(a_standby_gets_what_the_master_has_fetched_from_another),
		cmocka_unit_test(a_manager_that_is_not_master_never_gets_ahead),
		cmocka_unit_test(a_drain_on_an_inactive_manager_undoes_no_revocation),
		cmocka_unit_test(a_standby_with_another_secret_takes_drains_without_counting_them),
		cmocka_unit_test(a_dry_run_never_makes_the_change),
		cmocka_unit_test(a_drain_reaches_the_standby_though_the_masters_disk_is_full),
		cmocka_unit_test(a_new_partition_file_is_refused_during_a_handover),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	free(recorder.list);
	return failed;
}
