/* Tenants stay apart at every Set, and the SA shows each nothing of the other. */
#include <inttypes.h>

#include "base/alloc.h"
#include "tests/sa/client.h"

enum { BLUE = 0x8001, GREEN = 0x8002, ANY_TRAP = 0xffff };

/* Hosts 1 and 2 are Blue, 5 and 6 Green. Host 7 belongs to the one that is named. */
static char *policy_of(const struct rig *rig, const char *tenant_of_7)
{
	return xasprintf("Default=0x7fff, ipoib: ALL=limited, SELF=full;\n"
			 "Blue=0x1, ipoib, defmember=full: 0x%" PRIx64 ", 0x%" PRIx64 ";\n"
			 "Green=0x2, ipoib, defmember=full: 0x%" PRIx64 ", 0x%" PRIx64 ";\n"
			 "%s: 0x%" PRIx64 "=full;\n",
			 host_guid(rig, 1), host_guid(rig, 2), host_guid(rig, 5), host_guid(rig, 6),
			 tenant_of_7, host_guid(rig, 7));
}

static bool receives(const struct rig *rig, unsigned int host, struct lab_probe probe)
{
	struct probe_result result;

	lab_probe(rig->lab, &probe, &result);

	bool received = probe_result_copies(&result, rig_host(rig, host));

	probe_result_free(&result);
	return received;
}

/* By any key, its own or forged, and by unicast or any broadcast group. */
static bool can_reach(const struct rig *rig, unsigned int from, unsigned int to)
{
	static const uint16_t keys[] = { 0xffff, 0x7fff, BLUE, GREEN };
	const uint16_t lids[] = { lab_port_info(rig->lab, rig_host(rig, to))->lid, 0xc000, 0xc001,
				  0xc002 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(keys); i++)
		for (size_t j = 0; j < ARRAY_SIZE(lids); j++)
			if (receives(rig, to,
				     (struct lab_probe){ .source = rig_host(rig, from),
							 .lid = lids[j],
							 .pkey = keys[i / 2],
							 .forged = i % 2 }))
				return true;
	return false;
}

static void assert_apart(void *context, const struct lab_set *set)
{
	assert_false(can_reach(context, 1, 5));
	assert_false(can_reach(context, 6, 2));
}

static struct rig *subnet_with_tenants(enum lab_hosts hosts)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	char *policy = policy_of(rig, "Blue=0x1");

	lab_set_hosts(rig->lab, hosts);
	lab_observe_sets(rig->lab, assert_apart, rig);
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .partitions = policy });
	rig_settle(rig, SECONDS(5));
	assert_true(can_reach(rig, 1, 2) && can_reach(rig, 6, 5));
	free(policy);
	return rig;
}

static void bad_reloads_and_faults_open_nothing(void **state)
{
	static const char *const damaged[] = {
		"",
		"# nothing\n",
		"Default=0x7fff, ipoib: ALL=fulll;",
		"Default=0x7fff ipoib ALL=limited;",
		"Default=0x7fff, ipoib: ALL=full; Blue=0x1: 0x12g4;",
		"Default=0x7fff, ipoib: ALL=full; Blue=0x1, ipo",
	};
	struct rig *rig = subnet_with_tenants(LAB_HOSTS_IPV4);
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(damaged); i++) {
		if (!rig_reload(rig, 0, &(struct rig_files){ .partitions = damaged[i] }, &error))
			fail_msg("\"%s\" was accepted", damaged[i]);
		lab_reboot_node(rig->lab, rig_node(rig, i % 2 ? "leaf02" : "node00001"),
				SECONDS(1));
		rig_run(rig, SECONDS(2));
		rig_settle(rig, SECONDS(300));
		assert_apart(rig, NULL);
		assert_true(can_reach(rig, 1, 2) && can_reach(rig, 6, 5));
	}
	assert_int_not_equal(rig_reload(rig, 0, &(struct rig_files){ 0 }, &error), 0);
	rig_stop(rig, 0);
	assert_int_not_equal(rig_try_start(rig, 0, rig_host(rig, 0), NULL, &error), 0);

	/* Nor does a manager that never knew of the file. */
	rig_start(rig, 1, rig_host(rig, 3), NULL);
	rig_run(rig, SECONDS(60));
	assert_int_equal(rig_master(rig), 1);
	assert_apart(rig, NULL);
	rig_destroy(rig);
}

static void a_host_that_moves_takes_nothing_along(void **state)
{
	struct rig *rig = subnet_with_tenants(LAB_HOSTS_IPV4);
	struct client *moved = client_open(rig, 7), *blue = client_open(rig, 1);
	struct question service = service_question(moved, 1, BLUE);
	uint16_t mlid = client_join(moved, BLUE, 9, FULL);
	char *policy = policy_of(rig, "Green=0x2");
	struct error error;

	client_join(blue, BLUE, 9, FULL);
	assert_int_equal(client_ask(moved, SET, &service), SA_OK);
	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ .partitions = policy }, &error),
			 0);
	rig_run(rig, SECONDS(5));
	rig_settle(rig, SECONDS(5));
	assert_false(can_reach(rig, 7, 1) || can_reach(rig, 1, 7));
	assert_true(can_reach(rig, 7, 5));
	assert_false(lab_mft(rig->lab, rig_node(rig, "leaf03"), mlid, 2));
	assert_int_equal(client_count(blue, &sa_service_layout), 0);
	assert_int_not_equal(lab_host_broadcast_mlid(rig->lab, moved->port, GREEN), 0);
	free(policy);
	client_close(moved);
	client_close(blue);
	rig_destroy(rig);
}

static void keys_keep_their_slots(void **state)
{
	struct rig *rig =
		subnet_up("fattree2 4",
			  &(struct rig_files){
				  .partitions = "A=0x1: ALL=full; B=0x2: ALL=full; C=0x3: ALL;" });
	uint32_t host = rig_host(rig, 3);
	struct error error;

	assert_int_equal(lab_pkey(rig->lab, host, 2), 0x8002);
	assert_int_equal(
		rig_reload(rig, 0,
			   &(struct rig_files){
				   .partitions = "D=0x4: ALL; C=0x3: ALL=full; B=0x2: ALL=full;" },
			   &error),
		0);
	rig_settle(rig, SECONDS(5));
	for (unsigned int index = 0; index < 5; index++)
		assert_int_equal(lab_pkey(rig->lab, host, index),
				 ((uint16_t[]){ 0x7fff, 0, 0x8002, 0x8003, 0x0004 })[index]);
	rig_destroy(rig);
}

static void reload_partitions(struct rig *rig, const char *options, const char *partitions)
{
	struct error error;

	assert_int_equal(
		rig_reload(rig, 0, &(struct rig_files){ options, partitions, NULL }, &error), 0);
}

static void index_0_always_has_the_key_that_ipoib_is_to_use(void **state)
{
	static const struct {
		const char *partitions;
		uint16_t key;
	} steps[] = {
		{ "Default=0x7fff: ALL=full; A=0x1, indx0: ALL=full;", 0x8001 },
		{ "Default=0x7fff: ALL=full;", 0xffff },
		{ "Default=0x7fff: ALL=full; A=0x1, indx0: ALL=full;", 0x8001 },
		{ "Default=0x7fff: ALL=full; A=0x1, indx0: SELF=full;", 0xffff },
		{ "Default=0x7fff: ALL=full; A=0x1, indx0: ALL=full;", 0x8001 },
		{ "Default=0x7fff: ALL=full; A=0x1: ALL=full;", 0xffff },
		{ "Default=0x7fff: ALL=limited;", 0x7fff },
		{ "Default=0x7fff: ALL=both;", 0x7fff },
		{ "Default=0x7fff: ALL=full;", 0xffff },
	};
	struct rig *rig = subnet_up("fattree2 4", NULL);
	uint32_t host = rig_host(rig, 3);

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		reload_partitions(rig, "allow_both_pkeys TRUE\n", steps[i].partitions);
		rig_settle(rig, SECONDS(5));
		assert_int_equal(lab_pkey(rig->lab, host, 0), steps[i].key);
	}
	/* As an earlier manager may have left it. */
	lab_tamper_pkey(rig->lab, host, 0, 0);
	lab_tamper_pkey(rig->lab, host, 1, 0xffff);
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_pkey(rig->lab, host, 0), 0xffff);
	rig_destroy(rig);
}

static void a_join_that_follows_a_new_key_is_answered_at_once(void **state)
{
	static const char *const steps[] = {
		"Default=0x7fff, ipoib: ALL=full; A=0x1, ipoib: ALL=full;",
		"Default=0x7fff, ipoib: ALL=full; A=0x1, ipoib: ALL=full; B=0x2, ipoib: SELF=full;",
		"Default=0x7fff, ipoib: ALL=full; A=0x1, ipoib: ALL=full; B=0x2, ipoib: ALL=full;",
	};
	struct rig *rig = subnet_up("fattree2 8", NULL);

	lab_set_hosts(rig->lab, LAB_HOSTS_IPV6);
	rig_run(rig, SECONDS(2));
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		reload_partitions(rig, NULL, steps[i]);
		rig_run(rig, MILLISECONDS(200));
	}
	for (unsigned int host = 0; host < lab_host_counts(rig->lab).hosts; host++)
		assert_int_not_equal(lab_host_broadcast_mlid(rig->lab, rig_host(rig, host), GREEN),
				     0);
	assert_int_equal(lab_host_counts(rig->lab).refusals, 0);
	assert_int_equal(rig_events(rig, 0, "join_refused"), 0);
	rig_destroy(rig);
}

static void assert_no_trace(struct client *client, const struct sa_layout *layout, uint64_t guid)
{
	size_t bytes = client_count(client, layout) * layout->bytes;
	uint8_t wire[8];

	wire_put64(wire, guid);
	assert_null(memmem(client->answer + SA_HEADER_BYTES, bytes, wire, sizeof(wire)));
}

static void the_sa_shows_nothing_of_another_tenant(void **state)
{
	static const struct sa_layout *const naming[] = {
		&sa_node_layout,    &sa_guid_layout,   &sa_path_layout,
		&sa_service_layout, &sa_member_layout, &sa_subscription_layout
	};
	static const struct sa_layout *const empty[] = { &sa_link_layout, &sa_switch_layout,
							 &sa_lft_layout, &sa_mft_layout };
	struct rig *rig = subnet_with_tenants(LAB_HOSTS_IPV6);
	struct client *blue = client_open(rig, 1), *green = client_open(rig, 5);
	struct question everything = subscription_question(ANY_TRAP),
			service = service_question(green, 1, 0x7fff);
	struct question path = path_question(rig, green->port, rig_host(rig, 6));
	struct question join = join_question(blue, GREEN, UINT32_MAX, FULL);

	assert_int_equal(client_ask(blue, SET, &everything), SA_OK);
	assert_int_equal(client_ask(green, SET, &everything), SA_OK);
	assert_int_equal(client_ask(green, SET, &service), SA_OK);
	client_join(green, GREEN, 9, FULL);
	for (blue->key = 0; blue->key <= DEFAULT_SA_KEY; blue->key++) {
		for (size_t i = 0; i < ARRAY_SIZE(naming); i++)
			assert_no_trace(blue, naming[i], host_guid(rig, 5));
		for (size_t i = 0; i < ARRAY_SIZE(empty); i++)
			assert_int_equal(client_count(blue, empty[i]), 0);
		/* The manager's, and those of hosts 1, 2 and 7. */
		assert_int_equal(client_count(blue, &sa_port_layout), 4);
		assert_no_trace(blue, &sa_member_layout, 0xff12401b80020000U);
		assert_int_equal(client_ask(blue, GET, &path), SA_NO_RECORDS);
		assert_int_equal(client_ask(blue, SET, &join), SA_INVALID);
		assert_int_equal(client_ask(blue, DELETE, &service), SA_NO_RECORDS);
	}
	lab_unlink(rig->lab, rig_host(rig, 6));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(client_reports(green, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, host_guid(rig, 6)),
			 1);
	assert_int_equal(client_reports(blue, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, host_guid(rig, 6)),
			 0);
	assert_int_equal(client_reports(blue, UMAD_SM_MGID_CREATED_TRAP, 9), 0);
	client_close(blue);
	client_close(green);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_reloads_and_faults_open_nothing),
		cmocka_unit_test(a_host_that_moves_takes_nothing_along),
		cmocka_unit_test(keys_keep_their_slots),
		cmocka_unit_test(index_0_always_has_the_key_that_ipoib_is_to_use),
		cmocka_unit_test(a_join_that_follows_a_new_key_is_answered_at_once),
		cmocka_unit_test(the_sa_shows_nothing_of_another_tenant),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
