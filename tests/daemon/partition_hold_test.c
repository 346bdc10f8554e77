/*
 * What a change of master may and may not do to tenants, when the managers have different secrets
 * and so know nothing of each other's files. See replication_test.c for those that do.
 */
#include "base/alloc.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

#define CLOSED "Default=0x7fff: ALL=limited, SELF=full;\n"
#define UNLOCKED "m_key 0\n"
#define HOST_2 "0x0002c90300000031"
#define HOST_3 "0x0002c90300000041"
#define BLUE "blue=0x20: " HOST_2 "=full, " HOST_3 "=full;\n"

static struct rig *running(enum lab_profile profile, const char *options, const char *partitions)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"),
				     &(struct lab_options){ .timing = true, .profile = profile });
	char *unlocked = xasprintf(UNLOCKED "%s", options ? options : "");

	rig->secrets[1].bytes[0] ^= 1;
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ unlocked, partitions, NULL });
	free(unlocked);
	rig_run(rig, SECONDS(5));
	return rig;
}

static void start_second(struct rig *rig, const char *options, const char *partitions)
{
	char *unlocked = xasprintf(UNLOCKED "%s", options ? options : "");

	rig_start(rig, 1, rig_host(rig, 1), &(struct rig_files){ unlocked, partitions, NULL });
	free(unlocked);
	rig_run(rig, SECONDS(20));
}

static void kill_and_wait(struct rig *rig, unsigned int which)
{
	rig_kill(rig, which);
	rig_run(rig, SECONDS(20));
	assert_int_equal(rig_master(rig), !which);
}

static bool is_blue(const struct rig *rig)
{
	return lab_reaches(rig->lab, rig_host(rig, 2), rig_host(rig, 3), 0x20);
}

static void assert_only_unlocked(const struct rig *rig, unsigned int which)
{
	assert_int_equal(outside_problems(rig, which, NULL, NULL),
			 outside_problems(rig, which, "keys_exposed", NULL));
}

static void a_takeover_with_the_same_file_leaves_no_problem(void **state)
{
	struct rig *rig = running(0, "sm_priority 5\n", CLOSED BLUE);

	start_second(rig, NULL, CLOSED BLUE);
	kill_and_wait(rig, 0);
	assert_only_unlocked(rig, 1);
	assert_true(is_blue(rig));
	rig_destroy(rig);
}

static void a_takeover_that_only_narrows_is_not_called_a_hold(void **state)
{
	struct rig *rig = running(0, "sm_priority 5\n", CLOSED BLUE);

	start_second(rig, NULL, CLOSED);
	kill_and_wait(rig, 0);
	assert_int_equal(outside_problems(rig, 1, "partitions_held", NULL), 0);
	assert_int_equal(outside_problems(rig, 1, "partitions_differ", NULL), 1);
	rig_destroy(rig);
}

static char *with_many_keys(const char *start, const char *guid, unsigned int count)
{
	char *text = xstrdup(start);

	for (unsigned int key = 0x101; key <= 0x100 + count; key++) {
		char *longer = xasprintf("%sp%u=%#x: %s=full;\n", text, key, key, guid);

		free(text);
		text = longer;
	}
	return text;
}

static void keys_that_do_not_fit_hide_no_gain(void **state)
{
	struct rig *rig = running(LAB_PROFILE_LEGACY, "sm_priority 5\n",
				  CLOSED "blue=0x20: " HOST_2 "=full;");
	char *file =
		with_many_keys(CLOSED BLUE, HOST_3, lab_pkey_capacity(rig->lab, rig_host(rig, 3)));

	start_second(rig, NULL, file);
	kill_and_wait(rig, 0);
	assert_false(is_blue(rig));
	assert_int_equal(outside_problems(rig, 1, "partitions_held", NULL), 1);
	free(file);
	rig_destroy(rig);
}

static void a_full_table_alone_causes_no_hold(void **state)
{
	char *file = with_many_keys(CLOSED BLUE, HOST_3, 200);
	struct rig *rig = running(0, "sm_priority 5\n", file);
	const struct port_info *facing =
		lab_port_info(rig->lab, lab_peer(rig->lab, rig_host(rig, 3)));

	start_second(rig, NULL, file);
	kill_and_wait(rig, 0);
	assert_int_equal(outside_problems(rig, 1, "partitions_held", NULL), 0);
	assert_true(outside_problems(rig, 1, "pkey_table_full", NULL));
	assert_true(facing->enforce_inbound && facing->enforce_outbound);
	assert_true(is_blue(rig));
	free(file);
	rig_destroy(rig);
}

/* Another manager takes the subnet, applies its file, and dies. */
static struct rig *after_interlude(const char *partitions)
{
	struct rig *rig = running(0, NULL, CLOSED BLUE);
	struct error error;

	start_second(rig, "sm_priority 15\n", partitions);
	assert_int_equal(
		rig_reload(rig, 1,
			   &(struct rig_files){ UNLOCKED "sm_priority 15\n", partitions, NULL },
			   &error),
		0);
	rig_run(rig, SECONDS(5));
	assert_false(is_blue(rig));
	kill_and_wait(rig, 1);
	return rig;
}

static void its_own_policy_is_restored_after_the_fabric_was_opened(void **state)
{
	struct rig *rig = after_interlude("Default=0x7fff: ALL=full;");

	assert_true(is_blue(rig));
	assert_false(lab_reaches(rig->lab, rig_host(rig, 2), rig_host(rig, 4), PKEY_DEFAULT));
	assert_only_unlocked(rig, 0);
	rig_destroy(rig);
}

static void its_own_policy_undoes_no_revocation(void **state)
{
	struct rig *rig = after_interlude(CLOSED);

	assert_false(is_blue(rig));
	assert_int_equal(outside_problems(rig, 0, "partitions_held", NULL), 1);
	rig_destroy(rig);
}

static void only_an_allowed_manager_is_handed_the_subnet(void **state)
{
	for (int allowed = 0; allowed < 2; allowed++) {
		struct rig *rig = running(0,
					  allowed ? "allowed_sm_guids 0x0002c90300000021\n" :
						    "allowed_sm_guids " HOST_2 "\n",
					  NULL);

		start_second(rig, "sm_priority 15\n", NULL);
		assert_int_equal(rig_master(rig), allowed);
		rig_destroy(rig);
	}
}

static void a_master_that_is_not_allowed_may_still_hand_over(void **state)
{
	struct rig *rig = running(0, NULL, NULL);

	start_second(rig, "sm_priority 15\nallowed_sm_guids " HOST_2 "\n", NULL);
	assert_int_equal(rig_master(rig), 1);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_takeover_with_the_same_file_leaves_no_problem),
		cmocka_unit_test(a_takeover_that_only_narrows_is_not_called_a_hold),
		cmocka_unit_test(keys_that_do_not_fit_hide_no_gain),
		cmocka_unit_test(a_full_table_alone_causes_no_hold),
		cmocka_unit_test(its_own_policy_is_restored_after_the_fabric_was_opened),
		cmocka_unit_test(its_own_policy_undoes_no_revocation),
		cmocka_unit_test(only_an_allowed_manager_is_handed_the_subnet),
		cmocka_unit_test(a_master_that_is_not_allowed_may_still_hand_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
