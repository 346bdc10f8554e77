/* What the SA tells virtual ports, and tells others of them. */
#include "base/alloc.h"
#include "tests/sa/client.h"
#include "tests/support/vport_rig.h"

/* Functions with even numbers are in one tenant, and those with odd numbers in the other. */
enum { FUNCTIONS = 6, EVEN = FIRST_FUNCTION_TENANT | PKEY_FULL, ODD, HOP_LIMIT = 5 };

struct tenants {
	struct rig *rig;
	uint32_t ports[FUNCTIONS];
	struct client *clients[FUNCTIONS];
};

/* Functions 0 to 3 are on one host, where 2 and 3 share its LID. The others are on another. */
static int set_up(void **state)
{
	struct tenants *tenants = xcalloc(1, sizeof(*tenants));
	char *policy = function_partitions(FUNCTIONS, 2);

	tenants->rig = subnet_up(
		"fattree2 4",
		&(struct rig_files){ VIRTUALIZING "virt_default_hop_limit 5\n", policy, NULL });
	for (unsigned int i = 0; i < FUNCTIONS; i++)
		tenants->ports[i] = rig_add_function(tenants->rig, i < 4 ? 2 : 6, i, i / 2 == 1);
	rig_settle_vports(tenants->rig, SECONDS(5));
	for (unsigned int i = 0; i < FUNCTIONS; i++)
		tenants->clients[i] = client_open_at(tenants->rig, tenants->ports[i]);
	free(policy);
	*state = tenants;
	return 0;
}

static int tear_down(void **state)
{
	struct tenants *tenants = *state;

	for (unsigned int i = 0; i < FUNCTIONS; i++)
		if (tenants->clients[i])
			client_close(tenants->clients[i]);
	rig_destroy(tenants->rig);
	free(tenants);
	return 0;
}

static void remove_function(struct tenants *tenants, unsigned int number)
{
	client_close(tenants->clients[number]);
	tenants->clients[number] = NULL;
	lab_remove_vport(tenants->rig->lab, tenants->ports[number]);
	rig_run(tenants->rig, SECONDS(2));
}

static void paths_stay_within_a_tenant(void **state)
{
	struct tenants *tenants = *state;

	for (unsigned int from = 0; from < FUNCTIONS; from++) {
		for (unsigned int to = 0; to < FUNCTIONS; to++) {
			struct client *client = tenants->clients[from];
			struct question question =
				path_question(tenants->rig, client->port, tenants->ports[to]);

			if (from % 2 != to % 2) {
				assert_int_not_equal(client_ask(client, GET, &question), SA_OK);
				continue;
			}
			assert_int_equal(client_ask(client, GET, &question), SA_OK);
			assert_int_equal(client_field(client, PATH_RECORD_HOP_LIMIT), HOP_LIMIT);
			assert_int_equal(client_field(client, PATH_RECORD_PKEY), EVEN + from % 2);
			assert_int_equal(client_field(client, PATH_RECORD_DLID),
					 lab_port_info(tenants->rig->lab, tenants->ports[to])->lid);
		}
	}
}

static void one_that_shares_a_lid_cannot_speak_for_another(void **state)
{
	struct tenants *tenants = *state;
	struct question path = path_question(tenants->rig, tenants->ports[3], tenants->ports[5]);
	struct question join = join_question(tenants->clients[3], ODD, 7, FULL);

	assert_int_not_equal(client_ask(tenants->clients[2], GET, &path), SA_OK);
	assert_int_not_equal(client_ask(tenants->clients[2], SET, &join), SA_OK);
	assert_int_equal(client_ask(tenants->clients[3], GET, &path), SA_OK);
	assert_int_equal(client_ask(tenants->clients[3], SET, &join), SA_OK);
}

static bool hears(struct tenants *tenants, unsigned int number, uint16_t mlid)
{
	struct lab_probe probe = { tenants->ports[4], mlid, .pkey = EVEN };
	struct probe_result result;

	rig_run(tenants->rig, SECONDS(1));
	lab_probe(tenants->rig->lab, &probe, &result);

	bool has_heard = probe_result_copies(&result, tenants->ports[number]);

	probe_result_free(&result);
	return has_heard;
}

static void a_port_stays_in_a_group_while_any_function_does(void **state)
{
	struct tenants *tenants = *state;
	size_t memberships = master_counts(tenants->rig).memberships;
	uint16_t mlid = client_join(tenants->clients[4], EVEN, 7, FULL);

	client_join(tenants->clients[0], EVEN, 7, FULL);
	client_join(tenants->clients[2], EVEN, 7, FULL);
	assert_true(hears(tenants, 0, mlid) && hears(tenants, 2, mlid));
	assert_false(hears(tenants, 1, mlid));
	remove_function(tenants, 0);
	assert_int_equal(master_counts(tenants->rig).memberships, memberships + 2);
	assert_true(hears(tenants, 2, mlid));
	assert_int_equal(client_leave(tenants->clients[2], EVEN, 7, FULL), SA_OK);
	assert_false(hears(tenants, 2, mlid));
}

static void only_its_tenant_hears_that_one_comes_and_goes(void **state)
{
	static const uint16_t traps[] = { UMAD_SM_GID_IN_SERVICE_TRAP,
					  UMAD_SM_GID_OUT_OF_SERVICE_TRAP };
	struct tenants *tenants = *state;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(traps); i++) {
		struct question question = subscription_question(traps[i / 2]);

		assert_int_equal(client_ask(tenants->clients[2 + i % 2], SET, &question), SA_OK);
	}
	remove_function(tenants, 4);
	rig_add_function(tenants->rig, 7, 4, false);
	rig_run(tenants->rig, SECONDS(2));
	for (size_t i = 0; i < ARRAY_SIZE(traps); i++)
		assert_int_equal(client_reports(tenants->clients[2], traps[i], function_guid(4)),
				 1);
	assert_int_equal(tenants->clients[3]->report_count, 0);
}

static void each_has_quotas_of_its_own(void **state)
{
	struct tenants *tenants = *state;
	struct question question;
	uint32_t group = 1;

	do
		question = join_question(tenants->clients[2], EVEN, group++, FULL);
	while (client_ask(tenants->clients[2], SET, &question) == SA_OK);
	assert_int_equal(tenants->clients[2]->status, SA_NO_RESOURCES);
	client_join(tenants->clients[0], EVEN, group, FULL);
	client_join(tenants->clients[3], ODD, group, FULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(paths_stay_within_a_tenant),
		TEST(one_that_shares_a_lid_cannot_speak_for_another),
		TEST(a_port_stays_in_a_group_while_any_function_does),
		TEST(only_its_tenant_hears_that_one_comes_and_goes),
		TEST(each_has_quotas_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
