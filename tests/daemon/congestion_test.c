/* Congestion control is installed, and stays so. The lab's devices are the witness. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "tests/support/files.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { ENTRIES = 150, THRESHOLD = 12 };

/* Entry i of the table is (i % 4):(3 * i). Valid until the next call. */
static const struct rig_files *files_with(const char *more)
{
	static char text[4096];
	static const struct rig_files files = { .options = text };
	int length = snprintf(text, sizeof(text),
			      "congestion_control TRUE\n"
			      "cc_sw_cong_setting_control_map 0x15\n"
			      "cc_sw_cong_setting_victim_mask 0xff00000006\n"
			      "cc_sw_cong_setting_threshold %d\n"
			      "cc_sw_cong_setting_marking_rate 300\n"
			      "cc_ca_cong_setting_control_map 0x5\n"
			      "cc_ca_cong_setting_ccti_timer 0 150\n"
			      "cc_ca_cong_setting_ccti_timer 2 1000\n"
			      "cc_ca_cong_setting_ccti_increase 2 7\n"
			      "cc_cct 0:0",
			      THRESHOLD);

	for (int i = 1; i < ENTRIES; i++)
		length += snprintf(text + length, sizeof(text) - (size_t)length, ",%d:%d", i % 4,
				   3 * i);
	snprintf(text + length, sizeof(text) - (size_t)length, "\n%s\n", more);
	return &files;
}

static struct rig *running(enum lab_profile profile, const char *more)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"),
				     &(struct lab_options){ .profile = profile, .timing = true });

	rig_start(rig, 0, rig_host(rig, 0), files_with(more));
	rig_settle(rig, SECONDS(10));
	return rig;
}

static bool holds_settings(const struct rig *rig, uint32_t port, int entries)
{
	const struct lab_congestion *held = lab_congestion(rig->lab, port);

	if (topology_node_of(rig->topology, port)->type == NODE_SWITCH)
		return held->threshold == THRESHOLD && held->marking_rate == 300 &&
		       held->victim_mask[LAB_PORT_MASK_BYTES - 1] == 6;
	for (int i = 0; i < entries; i++)
		if (held->delays[i].shift != i % 4 || held->delays[i].multiplier != 3 * i)
			return false;
	return held->highest_index == entries - 1 && held->sls[0].timer == 150 &&
	       held->sls[2].timer == 1000 && held->sls[2].increase == 7;
}

static unsigned int ports_with_settings(const struct rig *rig, int entries)
{
	unsigned int count = 0;

	for (uint32_t i = 0; i < rig->topology->end_port_count; i++)
		count += holds_settings(rig, rig->topology->end_ports[i], entries);
	return count;
}

#define assert_installed(rig) \
	assert_int_equal(ports_with_settings(rig, ENTRIES), (rig)->topology->end_port_count)

/* For a port whose agent has been asked something. */
static struct lab_congestion *tamper(struct rig *rig, uint32_t port)
{
	return UNCONST(struct lab_congestion, lab_congestion(rig->lab, port));
}

static void keep_problem(void *context, const struct event *problem)
{
	if (!strcmp(problem->kind, "congestion_control_unset"))
		error_set(context, 0, "%s", problem->text);
}

static struct error problem_of(const struct rig *rig)
{
	struct error problem = { "" };

	manager_problems(rig->managers[0], keep_problem, &problem);
	return problem;
}

static void settings_are_installed_and_not_written_again(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "");

	assert_installed(rig);
	assert_string_equal(problem_of(rig).text, "");
	rig_assert_no_rule_broken(rig);
	assert_int_equal(lab_congestion(rig->lab, rig_host(rig, 3))->key, 0);

	lab_record_reset(rig->lab);
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(10));
	assert_true(lab_record(rig->lab)->congestion_gets > 0);
	assert_int_equal(lab_record(rig->lab)->congestion_sets, 0);

	assert_int_equal(rig_reload(rig, 0, files_with("cc_ca_cong_setting_ccti_min 2 9"), NULL),
			 0);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(lab_congestion(rig->lab, rig_host(rig, 3))->sls[2].least_index, 9);
	assert_int_equal(lab_record(rig->lab)->congestion_sets, topology_host_count(rig->topology));
	assert_int_equal(rig_events(rig, 0, "drift"), 0);
	rig_destroy(rig);
}

static void nothing_is_sent_by_default(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "congestion_control FALSE");

	assert_int_equal(lab_record(rig->lab)->congestion_gets, 0);
	assert_int_equal(lab_record(rig->lab)->congestion_sets, 0);
	rig_destroy(rig);
}

static void a_reboot_costs_the_requests_of_one_node(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "");

	lab_record_reset(rig->lab);
	lab_reboot_node(rig->lab, rig_node(rig, "node00005"), MILLISECONDS(1));
	rig_run(rig, SECONDS(2));
	assert_installed(rig);
	/* The setting and three blocks; and besides those, the capabilities and the key. */
	assert_int_equal(lab_record(rig->lab)->congestion_sets, 4);
	assert_int_equal(lab_record(rig->lab)->congestion_gets, 6);

	lab_reboot_node(rig->lab, rig_node(rig, "spine01"), MILLISECONDS(1));
	rig_run(rig, SECONDS(2));
	assert_installed(rig);
	assert_int_equal(lab_record(rig->lab)->congestion_sets, 5);
	assert_int_equal(rig_events(rig, 0, "drift"), 0);
	rig_destroy(rig);
}

static void drift_is_found_by_the_audit_and_by_a_sweep(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "audit_interval 60");

	tamper(rig, rig_port(rig, "leaf02", 0))->threshold = 0;
	tamper(rig, rig_host(rig, 7))->delays[130].multiplier = 1;
	rig_run(rig, SECONDS(62));
	assert_installed(rig);
	assert_int_equal(rig_events(rig, 0, "drift"), 2);

	tamper(rig, rig_host(rig, 2))->sls[0].timer = 1;
	manager_sweep(rig->managers[0]);
	rig_settle(rig, SECONDS(1));
	assert_installed(rig);
	rig_destroy(rig);
}

static void read_only_counts_and_writes_nothing(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "congestion_control FALSE");

	rig_start(rig, 1, rig_host(rig, 4), files_with("read_only TRUE"));
	rig_run(rig, SECONDS(3));
	assert_int_equal(lab_record(rig->lab)->congestion_sets, 0);
	assert_int_equal(manager_status(rig->managers[1]).withheld_congestion_sets,
			 rig->topology->switch_count + 4 * topology_host_count(rig->topology));
	rig_destroy(rig);
}

static void a_standby_writes_only_once_it_has_taken_over(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "congestion_control FALSE\nsm_priority 9");

	rig_start(rig, 1, rig_host(rig, 4), files_with(""));
	rig_run(rig, SECONDS(5));
	assert_int_equal(lab_record(rig->lab)->congestion_gets, 0);
	rig_kill(rig, 0);
	rig_settle(rig, SECONDS(60));
	assert_installed(rig);
	rig_destroy(rig);
}

static void assert_keys_are_secret(const struct rig *rig)
{
	for (uint32_t i = 1; i < rig->topology->end_port_count; i++) {
		uint32_t port = rig->topology->end_ports[i];
		const struct lab_congestion *held = lab_congestion(rig->lab, port);

		assert_true(held->key > UINT32_MAX && held->key_is_protected && held->lease_s);
		assert_int_not_equal(held->key, lab_port_info(rig->lab, port)->m_key);
		assert_int_not_equal(
			held->key, lab_congestion(rig->lab, rig->topology->end_ports[i - 1])->key);
	}
}

static void the_key_follows_the_m_key(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "m_key 0x1234");
	const struct lab_congestion *held = lab_congestion(rig->lab, rig_host(rig, 6));
	uint64_t first_key = held->key;

	assert_installed(rig);
	assert_keys_are_secret(rig);

	/* The new process knows the old key only from its keyring. */
	rig_kill(rig, 0);
	rig_start(rig, 0, rig_host(rig, 0), files_with("m_key 0x5678"));
	rig_settle(rig, SECONDS(30));
	assert_keys_are_secret(rig);
	assert_int_not_equal(held->key, first_key);

	rig_reload(rig, 0, files_with("m_key 0x5678\ncc_key 0x77"), NULL);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(held->key, 0x77);

	rig_reload(rig, 0, files_with("m_key 0x5678\ncongestion_control FALSE"), NULL);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(held->key, 0);
	assert_installed(rig);
	assert_string_equal(problem_of(rig).text, "");
	rig_destroy(rig);
}

static void tenants_alone_give_every_port_a_key(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	struct rig_files files = *files_with("cc_key 1");

	files.partitions = "Default=0x7fff: ALL=limited, SELF=full;\n"
			   "red=0x10: 0x0002c90300000021=full, 0x0002c90300000031=full;";
	rig_start(rig, 0, rig_host(rig, 0), &files);
	rig_settle(rig, SECONDS(10));
	assert_installed(rig);
	assert_keys_are_secret(rig);
	rig_destroy(rig);
}

static struct rig *locked_by_default(enum lab_profile profile, struct rig_files *files)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"),
				     &(struct lab_options){ .profile = profile, .timing = true });

	*files = (struct rig_files){ .partitions = "Default=0x7fff: ALL=limited, SELF=full;" };
	rig_start(rig, 0, rig_host(rig, 0), files);
	rig_settle(rig, SECONDS(10));
	return rig;
}

static void a_locked_fabric_has_keys_without_congestion_control(void **state)
{
	struct rig_files files;
	struct rig *rig = locked_by_default(LAB_PROFILE_CURRENT, &files);

	assert_keys_are_secret(rig);
	assert_int_equal(lab_record(rig->lab)->congestion_sets, rig->topology->end_port_count);
	lab_reboot_node(rig->lab, rig_node(rig, "node00005"), MILLISECONDS(1));
	lab_reboot_node(rig->lab, rig_node(rig, "spine01"), MILLISECONDS(1));
	rig_run(rig, SECONDS(3));
	assert_keys_are_secret(rig);

	files.options = "m_key 0";
	assert_int_equal(rig_reload(rig, 0, &files, NULL), 0);
	rig_settle(rig, SECONDS(10));
	for (uint32_t i = 0; i < rig->topology->end_port_count; i++)
		assert_int_equal(lab_congestion(rig->lab, rig->topology->end_ports[i])->key, 0);
	rig_destroy(rig);
}

static void a_lease_that_someone_started_is_ended_in_time(void **state)
{
	struct rig *rig =
		running(LAB_PROFILE_CURRENT, "m_key 0x1234\naudit_interval 0\nsweep_interval 0");
	struct lab_congestion *held = tamper(rig, rig_host(rig, 6));

	held->lease_ends_us = loop_now_us(rig->loop) + SECONDS(held->lease_s);
	rig_run(rig, SECONDS(held->lease_s / 2));
	assert_int_equal(held->lease_ends_us, 0);
	assert_true(held->key_is_protected);
	rig_destroy(rig);
}

static void lock_with_another_key(struct rig *rig, uint16_t lease_s)
{
	for (uint32_t i = 0; i < rig->topology->end_port_count; i++)
		*tamper(rig, rig->topology->end_ports[i]) = (struct lab_congestion){
			.key = 0xbad, .key_is_protected = true, .lease_s = lease_s
		};
	manager_sweep(rig->managers[0]);
}

static void an_unknown_key_is_reported_and_outlasted(void **state)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "");

	lock_with_another_key(rig, 60);
	rig_run(rig, SECONDS(10));
	assert_contains(problem_of(rig).text, "unknown CC_Key; the same goes for 13 more");
	assert_int_equal(rig_events(rig, 0, "congestion_control_unset"), 1);
	rig_run(rig, SECONDS(120));
	assert_installed(rig);
	assert_string_equal(problem_of(rig).text, "");
	assert_int_equal(lab_congestion(rig->lab, rig_host(rig, 1))->key, 0xbad);

	lock_with_another_key(rig, 0);
	rig_reload(rig, 0, files_with("cc_key 0xbad"), NULL);
	rig_settle(rig, SECONDS(10));
	assert_installed(rig);
	rig_destroy(rig);
}

static void a_key_that_cannot_be_set_is_reported_and_delays_nothing(void **state)
{
	struct rig_files files;
	struct rig *rig = locked_by_default(LAB_PROFILE_CURRENT, &files);

	lock_with_another_key(rig, 0);
	rig_run(rig, MILLISECONDS(300));
	assert_true(manager_status(rig->managers[0]).settled);
	rig_run(rig, SECONDS(30));
	assert_contains(problem_of(rig).text, "open to tenants");

	/* A new process cannot tell such a key from one of an earlier secret, whose lease ends. */
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(1700));
	assert_string_equal(problem_of(rig).text, "");
	rig_run(rig, SECONDS(600));
	assert_contains(problem_of(rig).text, "open to tenants");
	rig_destroy(rig);

	rig = locked_by_default(LAB_PROFILE_MINIMAL, &files);
	rig_run(rig, SECONDS(30));
	assert_string_equal(problem_of(rig).text, "");
	rig_destroy(rig);
}

static uint64_t repair_time_us(bool agents_are_silent)
{
	struct rig *rig = running(LAB_PROFILE_CURRENT, "");

	if (agents_are_silent)
		lock_with_another_key(rig, 0);
	else
		manager_sweep(rig->managers[0]);
	rig_run(rig, MILLISECONDS(300));
	assert_int_equal(manager_status(rig->managers[0]).sets_congestion_control,
			 agents_are_silent);
	lab_record_reset(rig->lab);
	lab_unlink(rig->lab, rig_port(rig, "leaf02", 3));
	rig_run(rig, MILLISECONDS(400));

	const struct lab_record *record = lab_record(rig->lab);
	uint64_t time_us = record->last_route_set_us - record->first_fall_us;

	assert_true(record->last_route_set_us > record->first_fall_us);
	rig_destroy(rig);
	return time_us;
}

static void silent_agents_hold_up_no_repair(void **state)
{
	assert_int_equal(repair_time_us(true), repair_time_us(false));
}

static void devices_that_lack_something_are_reported(void **state)
{
	struct rig *rig = running(LAB_PROFILE_LEGACY, "");

	assert_int_equal(ports_with_settings(rig, 128), rig->topology->end_port_count);
	assert_contains(problem_of(rig).text, "only a part of cc_cct; the same goes for 7 more");
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);

	rig = running(LAB_PROFILE_MINIMAL, "");
	assert_contains(problem_of(rig).text, "does not support it");
	assert_int_equal(lab_record(rig->lab)->congestion_sets, 0);
	assert_true(manager_status(rig->managers[0]).subnet_up);
	rig_destroy(rig);
}

static void strike(struct rig *rig, struct rng *rng)
{
	uint32_t node = rng_below(rng, rig->topology->node_count);
	uint32_t port = rig->topology->nodes[node].first_port + 1;

	if (node == rig->topology->ports[rig->ports[0]].node)
		rig_restart(rig, 0);
	else if (rng_below(rng, 2))
		lab_reboot_node(rig->lab, node, rng_below(rng, 500000));
	else
		lab_flap(rig->lab, port, 1, rng_below(rng, 500000) + 2);
	rig_run(rig, rng_below(rng, 300000));
}

static void settings_return_after_any_faults(void **state)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct rig *rig = running(LAB_PROFILE_CURRENT, seed % 2 ? "m_key 0x1234" : "");
		struct rng rng = { seed };

		lab_set_noise(rig->lab, NO_INDEX,
			      &(struct lab_noise){ .loss = 0.05, .duplicate = 0.05 });
		for (int step = 0; step < 12; step++)
			strike(rig, &rng);
		lab_set_noise(rig->lab, NO_INDEX, NULL);
		rig_run(rig, SECONDS(60));
		if (ports_with_settings(rig, ENTRIES) != rig->topology->end_port_count ||
		    *problem_of(rig).text)
			fail_msg("seed %d: %s", (int)seed, problem_of(rig).text);
		rig_destroy(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_are_installed_and_not_written_again),
		cmocka_unit_test(nothing_is_sent_by_default),
		cmocka_unit_test(a_reboot_costs_the_requests_of_one_node),
		cmocka_unit_test(drift_is_found_by_the_audit_and_by_a_sweep),
		cmocka_unit_test(read_only_counts_and_writes_nothing),
		cmocka_unit_test(a_standby_writes_only_once_it_has_taken_over),
		cmocka_unit_test(the_key_follows_the_m_key),
		cmocka_unit_test(tenants_alone_give_every_port_a_key),
		cmocka_unit_test(a_locked_fabric_has_keys_without_congestion_control),
		cmocka_unit_test(a_key_that_cannot_be_set_is_reported_and_delays_nothing),
		cmocka_unit_test(a_lease_that_someone_started_is_ended_in_time),
		cmocka_unit_test(an_unknown_key_is_reported_and_outlasted),
		cmocka_unit_test(silent_agents_hold_up_no_repair),
		cmocka_unit_test(devices_that_lack_something_are_reported),
		cmocka_unit_test(settings_return_after_any_faults),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
