/* Partitions that are changed at run time, through kills, reboots and full disks. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "sm/policy/live_partitions.h"
#include "tests/support/files.h"
#include "tests/support/live_change.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

enum { HOSTS = 8, TENANTS = 3, SEEDS = 12, STEPS = 30 };

static const struct rig_files closed = { .partitions = "Default=0x7fff: ALL=limited, SELF=full;" };

static struct rig *running(const char *recipe)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	rig_start(rig, 0, rig_host(rig, 0), &closed);
	rig_settle(rig, SECONDS(10));
	return rig;
}

static int change(struct rig *rig, struct live_change order)
{
	return live_change_make(rig, 0, order);
}

static uint64_t smps_of_a_change(const char *recipe)
{
	struct rig *rig = running(recipe);

	lab_record_reset(rig->lab);
	assert_int_equal(change(rig, (struct live_change){ .hosts = 0xfe }), 0);
	rig_run(rig, MILLISECONDS(200));

	uint64_t smps = lab_record(rig->lab)->smps;

	assert_true(lab_reaches(rig->lab, rig_host(rig, 1), rig_host(rig, 7), FIRST_LIVE_PKEY));
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_PKEY_TABLE), 2 * 7);
	rig_destroy(rig);
	return smps;
}

static void a_change_touches_only_its_ports(void **state)
{
	assert_in_range(smps_of_a_change("fattree2 4"), 2 * 7, 4 * 7);
	assert_in_range(smps_of_a_change("fattree3 12"), 2 * 7, 4 * 7);
}

static void a_change_needs_no_round(void **state)
{
	struct rig *rig = running("fattree2 4");
	struct change_ticket ticket = { 0 };

	/* A round would wait for its plan. */
	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, SECONDS(10));
	assert_int_equal(live_change_submit(rig, 0, (struct live_change){ .hosts = 6 }, &ticket),
			 0);
	rig_run(rig, MILLISECONDS(20));
	assert_int_equal(manager_key_outcome(rig->managers[0], ticket.sequence), KEYS_APPLIED);
	assert_true(lab_reaches(rig->lab, rig_host(rig, 1), rig_host(rig, 2), FIRST_LIVE_PKEY));
	assert_true(manager_status(rig->managers[0]).settled);
	rig_destroy(rig);
}

/* Returns the number of rounds that were counted meanwhile. */
static uint64_t keep_changing(struct rig *rig, uint64_t duration_us)
{
	uint64_t end_us = loop_now_us(rig->loop) + duration_us;
	uint64_t rounds = manager_status(rig->managers[0]).rounds;

	for (bool removes = false; loop_now_us(rig->loop) < end_us; removes = !removes)
		assert_int_equal(
			change(rig, (struct live_change){ .hosts = 0xfe, .removes = removes }), 0);
	return manager_status(rig->managers[0]).rounds - rounds;
}

/* Some hosts are so slow that they are never through with one change before the next. */
static void requests_and_repairs_complete_under_a_stream_of_changes(void **state)
{
	struct rig *rig = running("fattree2 4");
	uint32_t uplink = rig_port(rig, "leaf01", 3);
	struct error error;

	loop_virtual_set_job_time(rig->loop, LOOP_STORE, MILLISECONDS(5));
	lab_set_noise(rig->lab, rig_node(rig, "node00005"),
		      &(struct lab_noise){ .delay = 1, .delay_us = 20000, .keeps_order = true });
	keep_changing(rig, MILLISECONDS(100));
	assert_int_equal(
		rig_drain(rig->managers[0], topology_place(rig->topology, uplink), true, &error),
		0);
	assert_true(keep_changing(rig, SECONDS(5)));
	assert_int_equal(outside_routes_out_of(rig, uplink), 0);
	manager_sweep(rig->managers[0]);
	assert_true(keep_changing(rig, SECONDS(5)));
	lab_unlink(rig->lab, rig_port(rig, "leaf02", 4));
	keep_changing(rig, REPAIR_LIMIT_US);
	assert_true(outside_await_routes(rig, rig->ports[0], MILLISECONDS(5), &error) !=
		    UINT64_MAX);
	rig_destroy(rig);
}

static void a_port_has_one_index_0(void **state)
{
	struct rig *rig = running("fattree2 4");

	assert_int_equal(change(rig, (struct live_change){ .hosts = 2, .index0 = true }), 0);
	assert_int_equal(change(rig, (struct live_change){ 1, .hosts = 6, .index0 = true }),
			 -EEXIST);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_pkey(rig->lab, rig_host(rig, 1), 0), PKEY_FULL | FIRST_LIVE_PKEY);
	assert_true(lab_reaches(rig->lab, rig_host(rig, 1), rig_host(rig, 0), PKEY_DEFAULT));
	assert_int_equal(live_key_held(rig, rig_host(rig, 2), 1), 0);
	rig_destroy(rig);
}

static void a_file_cannot_take_a_tenants_key(void **state)
{
	struct rig *rig = running("fattree2 4");
	struct error error;

	assert_int_equal(change(rig, (struct live_change){ .hosts = 2 }), 0);
	assert_int_equal(rig_reload(rig, 0,
				    &(struct rig_files){ .partitions = "x=0x100: ALL=full;" },
				    &error),
			 -EEXIST);
	assert_int_equal(rig_reload(rig, 0, &closed, &error), 0);
	rig_settle(rig, SECONDS(5));
	assert_true(live_key_held(rig, rig_host(rig, 1), 0));
	assert_false(live_key_held(rig, rig_host(rig, 2), 0));
	rig_destroy(rig);
}

static void save_text(struct rig *rig, const char *name, const char *text)
{
	assert_int_equal(rig->stores[0]->save(rig->stores[0], name, text, NULL), 0);
}

/* Every later release has to read this. */
static void version_one_is_read_and_damage_stops_the_start(void **state)
{
	struct rig *rig = running("fattree2 4");
	struct error error;

	rig_kill(rig, 0);
	save_text(rig, "store.json.copy", "");
	save_text(rig, "store.json",
		  "{\"version\": 1, \"sequence\": 1, \"changes\": [], "
		  "\"tables\": {\"partitions\": {\"0x7fff\": {}}}}");
	assert_int_equal(rig_try_start(rig, 0, rig_host(rig, 0), &closed, &error), -EBADMSG);
	save_text(rig, "store.json.copy",
		  "{\"version\": 1, \"sequence\": 7, \"changes\": [], \"tables\": {"
		  "\"partitions\": {\"0x0100\": {\"name\": \"red\", \"ipoib\": true, "
		  "\"mtu_code\": 4, \"rate_code\": 3, \"sl\": 0}}, \"partition_members\": {"
		  "\"0x0100/0x0002c90300000021\": {\"full\": true, \"index0\": false}}}}");
	rig_start(rig, 0, rig_host(rig, 0), &closed);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(live_key_held(rig, rig_host(rig, 1), 0), PKEY_FULL | FIRST_LIVE_PKEY);
	rig_destroy(rig);
}

static void note_order(uint16_t keys[TENANTS][HOSTS], struct live_change order)
{
	uint16_t key =
		(uint16_t)((FIRST_LIVE_PKEY + order.tenant) | (order.is_limited ? 0 : PKEY_FULL));

	for (unsigned int host = 0; host < HOSTS; host++)
		if (order.hosts >> host & 1)
			keys[order.tenant][host] = order.removes ? 0 : key;
}

/* A few changes overlap, so that some wait behind a save that fails. */
static void take_step(struct rig *rig, struct rng *rng, uint16_t keys[TENANTS][HOSTS])
{
	struct change_ticket tickets[3] = { 0 };
	struct live_change orders[ARRAY_SIZE(tickets)];

	for (size_t i = 0; i < ARRAY_SIZE(tickets); i++) {
		orders[i] =
			(struct live_change){ rng_below(rng, TENANTS), rng_below(rng, 1 << HOSTS),
					      rng_below(rng, 2), .is_limited = rng_below(rng, 2) };
		store_memory_fail_saves(rig->stores[0], rng_below(rng, 4) ? 0 : -ENOSPC);
		assert_int_equal(live_change_submit(rig, 0, orders[i], &tickets[i]), 0);
		rig_run(rig, rng_below(rng, 3000));
	}
	for (size_t i = 0; i < ARRAY_SIZE(tickets); i++) {
		if (!live_change_await(rig, &tickets[i]))
			note_order(keys, orders[i]);
	}
	store_memory_fail_saves(rig->stores[0], 0);
	if (!rng_below(rng, 4))
		rig_restart(rig, 0);
	if (!rng_below(rng, 4))
		lab_reboot_node(
			rig->lab,
			rig->topology->ports[rig_host(rig, 1 + rng_below(rng, HOSTS - 1))].node,
			MILLISECONDS(5));
}

static void ports_hold_exactly_what_was_acknowledged(void **state)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct rig *rig = running("fattree2 4");
		uint16_t keys[TENANTS][HOSTS] = { 0 };
		struct rng rng = { seed };

		print_message("seed %d\n", (int)seed);
		loop_virtual_set_job_time(rig->loop, LOOP_STORE, 2000);
		for (int step = 0; step < STEPS; step++) {
			take_step(rig, &rng, keys);
			rig_run(rig, SECONDS(1));
			rig_settle(rig, SECONDS(20));
			for (unsigned int i = 0; i < TENANTS * HOSTS; i++)
				assert_int_equal(
					live_key_held(rig, rig_host(rig, i % HOSTS), i / HOSTS),
					keys[i / HOSTS][i % HOSTS]);
		}
		rig_destroy(rig);
	}
}

static void the_limit_counts_each_member_once(void **state)
{
	const struct config *config = test_config(NULL, NULL, NULL);
	struct live_member members[] = { { 1, 0x20, true, false }, { 2, 0x20, true, false } };
	struct partition_change order = {
		.kind = CHANGE_ADD,
		.partition = { "blue", 0x20, false, DEFAULT_GROUP_MTU, DEFAULT_GROUP_RATE, 0 },
		.members = members,
	};
	json_t *tables = json_object();
	struct error error;

	member_row_put(tables, &members[0]);
	for (uint32_t i = 1; i < MAX_LIVE_MEMBERS; i++)
		json_object_setn_new_nocheck(table_rows(tables, &partition_members_table),
					     (const char *)&i, sizeof(i), json_true());
	for (order.member_count = 1; order.member_count <= 2; order.member_count++) {
		json_t *edits = json_object();

		assert_int_equal(live_partitions_plan(config, tables, &order, edits, &error),
				 order.member_count == 1 ? 0 : -E2BIG);
		json_decref(edits);
	}
	json_decref(tables);
	config_unref(config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_touches_only_its_ports),
		cmocka_unit_test(a_change_needs_no_round),
		cmocka_unit_test(requests_and_repairs_complete_under_a_stream_of_changes),
		cmocka_unit_test(a_port_has_one_index_0),
		cmocka_unit_test(a_file_cannot_take_a_tenants_key),
		cmocka_unit_test(version_one_is_read_and_damage_stops_the_start),
		cmocka_unit_test(ports_hold_exactly_what_was_acknowledged),
		cmocka_unit_test(the_limit_counts_each_member_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
