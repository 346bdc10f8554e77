/* A fabric with tenants is locked, and that never leaves it with two masters or with none. */
#include "base/alloc.h"
#include "sm/election/proof.h"
#include "sm/replication/replication.h"
#include "tests/support/files.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

#define TENANTS "Default=0x7fff: ALL=limited, SELF=full;\n"

static const struct rig_files low = { "sm_priority 1\n", TENANTS, NULL },
			      high = { "sm_priority 9\n", TENANTS, NULL };

static struct rig *with_master(const struct rig_files *files)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), files);
	rig_settle(rig, SECONDS(5));
	return rig;
}

static void start_with_other_secret(struct rig *rig, unsigned int which,
				    const struct rig_files *files)
{
	rig->secrets[which].bytes[0] = (uint8_t)which;
	rig_start(rig, which, rig_host(rig, 2 * which), files);
}

static void reload(struct rig *rig, const char *options)
{
	struct error error;

	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ options, TENANTS, NULL }, &error),
			 0);
	rig_settle(rig, SECONDS(5));
}

static void assert_locked(const struct rig *rig)
{
	const struct topology *topology = rig->topology;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		const struct port_info *info = lab_port_info(rig->lab, topology->end_ports[i]);

		assert_true(info->m_key > 1);
		assert_int_equal(info->m_key_protection, 1);
		assert_int_equal(info->m_key_lease, 60);
		for (uint32_t other = 0; other < i; other++)
			assert_true(info->m_key !=
				    lab_port_info(rig->lab, topology->end_ports[other])->m_key);
	}
}

static void assert_open(const struct rig *rig)
{
	for (uint32_t i = 0; i < rig->topology->end_port_count; i++)
		assert_int_equal(lab_port_info(rig->lab, rig->topology->end_ports[i])->m_key, 0);
}

static void assert_none_locked_out(const struct rig *rig)
{
	rig_assert_no_rule_broken(rig);
}

static void only_a_policy_that_separates_hosts_locks(void **state)
{
	static const struct {
		const char *partitions;
		bool locks;
	} cases[] = {
		{ NULL, false },
		{ "Default=0x7fff: ALL=full; red=0x10: 0x11=full;\n", false },
		{ "Default=0x7fff: ALL=limited; all=0x10: ALL_CAS=full;\n", false },
		{ "Default=0x7fff: ALL=full, 0x11=limited;\n", false },
		{ "Default=0x7fff: 0x11=limited, 0x21=limited, ALL=full;\n", false },
		{ "Default=0x7fff: ALL=full, 0x11=limited, 0x21=limited;\n", true },
		{ "red=0x10: 0x11=full;\n", true },
		{ TENANTS, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig =
			with_master(&(struct rig_files){ .partitions = cases[i].partitions });

		(cases[i].locks ? assert_locked : assert_open)(rig);
		assert_int_equal(outside_problems(rig, 0, NULL, NULL), 0);
		assert_int_equal(rig_sets_of_next_round(rig), 0);
		rig_assert_no_rule_broken(rig);
		rig_destroy(rig);
	}
}

static void managers_with_the_secret_hand_over_and_take_over(void **state)
{
	struct rig *rig = with_master(&low);

	rig_start(rig, 1, rig_host(rig, 2), &high);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(3));
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 1);
	assert_true(rig_settle(rig, SECONDS(10)) < SECONDS(3));
	assert_locked(rig);
	assert_none_locked_out(rig);
	assert_int_equal(rig_events(rig, 1, "wrong_m_key") + rig_events(rig, 0, "wrong_m_key"), 0);
	rig_destroy(rig);
}

static void a_stranger_gains_nothing_from_a_restart_or_a_failover(void **state)
{
	struct rig *rig = with_master(&low);

	start_with_other_secret(rig, 2, &(struct rig_files){ .options = "sm_priority 15\n" });
	rig_run(rig, SECONDS(10));
	assert_int_equal(rig_master(rig), 0);
	assert_int_equal(outside_problems(rig, 0, "manager_without_secret", NULL), 1);

	/* It takes itself for the master meanwhile. */
	rig_kill(rig, 0);
	rig_await_state(rig, 2, SM_MASTER, SECONDS(5));
	rig_run(rig, SECONDS(20));
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(30));
	assert_int_equal(rig_master(rig), 0);

	rig_start(rig, 1, rig_host(rig, 2), &(struct rig_files){ .partitions = TENANTS });
	rig_run(rig, SECONDS(5));
	rig_kill(rig, 0);
	rig_run(rig, SECONDS(100));
	assert_int_equal(rig_master(rig), 1);
	assert_locked(rig);
	assert_false(lab_reaches(rig->lab, rig_host(rig, 4), rig_host(rig, 6), PKEY_DEFAULT));
	rig_destroy(rig);
}

static void a_stranger_that_is_first_after_a_power_cut_loses_the_fabric(void **state)
{
	struct rig *rig = with_master(&low);
	uint32_t masters_node = rig->topology->ports[rig->ports[0]].node;

	lab_unlink(rig->lab, rig->ports[0]);
	for (uint32_t node = 0; node < rig->topology->node_count; node++)
		if (node != masters_node)
			lab_reboot_node(rig->lab, node, SECONDS(1));
	rig_run(rig, SECONDS(5));
	start_with_other_secret(rig, 2, &(struct rig_files){ .options = "sm_priority 15\n" });
	rig_run(rig, SECONDS(5));
	assert_true(lab_reaches(rig->lab, rig_host(rig, 4), rig_host(rig, 6), PKEY_DEFAULT));
	lab_relink(rig->lab, rig->ports[0]);
	rig_run(rig, SECONDS(60));
	assert_int_equal(rig_master(rig), 0);
	rig_settle(rig, SECONDS(5));
	assert_locked(rig);
	assert_false(lab_reaches(rig->lab, rig_host(rig, 4), rig_host(rig, 6), PKEY_DEFAULT));
	rig_destroy(rig);
}

static void a_standby_without_the_policy_keeps_the_lock(void **state)
{
	struct rig *rig = with_master(&high);

	rig_start(rig, 1, rig_host(rig, 2), NULL);
	rig_run(rig, SECONDS(5));
	rig_kill(rig, 0);
	rig_run(rig, SECONDS(30));
	assert_int_equal(rig_master(rig), 1);
	assert_locked(rig);
	rig_destroy(rig);
}

static void an_earlier_manager_keeps_the_fabric_unlocked(void **state)
{
	static const struct rig_files keyless = { "m_key 0\nsm_priority 5\n", TENANTS, NULL };
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	start_with_other_secret(rig, 1, &keyless);
	rig_settle(rig, SECONDS(5));
	rig_start(rig, 0, rig_host(rig, 0), &high);
	rig_await_state(rig, 0, SM_MASTER, SECONDS(3));
	rig_settle(rig, SECONDS(5));
	assert_open(rig);
	assert_int_equal(outside_problems(rig, 0, "fabric_unlocked", NULL), 1);

	/* One that comes later is not handed the subnet, and does not keep it unlocked. */
	start_with_other_secret(rig, 2, &(struct rig_files){ .options = "sm_priority 15\n" });
	rig_run(rig, SECONDS(10));
	rig_kill(rig, 1);
	rig_run(rig, SECONDS(10));
	assert_int_equal(rig_master(rig), 0);
	assert_locked(rig);
	rig_kill(rig, 2);

	/* The earlier one was only being upgraded, and is handed an unlocked fabric. */
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	start_with_other_secret(rig, 1, &(struct rig_files){ "sm_priority 12\n", TENANTS, NULL });
	rig_await_state(rig, 1, SM_MASTER, SECONDS(10));
	rig_settle(rig, SECONDS(5));
	assert_open(rig);

	rig_kill(rig, 1);
	rig->secrets[1] = rig->secrets[0];
	rig_restart(rig, 1);
	rig_run(rig, SECONDS(10));
	assert_int_equal(rig_master(rig), 1);
	assert_locked(rig);
	assert_int_equal(outside_problems(rig, 1, "fabric_unlocked", NULL), 0);
	assert_none_locked_out(rig);
	rig_destroy(rig);
}

static void an_earlier_manager_that_stays_away_is_forgotten(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	start_with_other_secret(rig, 1, &(struct rig_files){ "m_key 0\n", TENANTS, NULL });
	rig_settle(rig, SECONDS(5));
	rig_start(rig, 0, rig_host(rig, 0), &low);
	rig_run(rig, SECONDS(5));
	rig_kill(rig, 1);
	rig_run(rig, SECONDS(620));
	start_with_other_secret(rig, 1, &high);
	rig_run(rig, SECONDS(10));
	assert_int_equal(rig_master(rig), 0);
	assert_locked(rig);
	rig_destroy(rig);
}

static void a_master_that_is_not_allowed_is_not_fought(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	start_with_other_secret(rig, 1,
				&(struct rig_files){ "m_key 0\nsm_priority 9\n", TENANTS, NULL });
	rig_settle(rig, SECONDS(5));
	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ "allowed_sm_guids 0x1\n", TENANTS, NULL });
	rig_run(rig, SECONDS(60));
	assert_int_equal(rig_master(rig), 1);
	assert_open(rig);
	rig_destroy(rig);
}

static void a_lost_secret_locks_nothing_for_long(void **state)
{
	struct rig *rig = with_master(&low);

	rig_kill(rig, 0);
	start_with_other_secret(rig, 1, &low);
	rig_run(rig, SECONDS(30));
	assert_int_equal(outside_problems(rig, 1, "wrong_m_key", NULL), 1);
	rig_run(rig, SECONDS(70));
	assert_int_equal(outside_problems(rig, 1, NULL, NULL), 0);
	rig_settle(rig, SECONDS(5));
	assert_locked(rig);
	rig_destroy(rig);
}

static void a_new_secret_replaces_the_keys_at_once(void **state)
{
	struct rig *rig = with_master(&low);
	uint64_t before = lab_port_info(rig->lab, rig_host(rig, 3))->m_key;

	rig->secrets[0].bytes[0] = 7;
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	assert_locked(rig);
	assert_true(lab_port_info(rig->lab, rig_host(rig, 3))->m_key != before);
	assert_none_locked_out(rig);
	rig_destroy(rig);
}

/* A port of a host, as a program there would use it. */
struct tool {
	struct mad_port *port;
	uint64_t own_sm_key; /* which it shows if it is asked for SMInfo */
	struct sm_info answer;
	unsigned int answers, sets;
};

static void tool_receive(void *context, const uint8_t *mad, size_t length,
			 const struct mad_address *from)
{
	struct tool *tool = context;
	struct mad_header header = mad_header_decode(mad);
	uint8_t reply[MAD_BYTES];

	if (header.attribute != UMAD_SM_ATTR_SM_INFO)
		return;
	if (header.method & UMAD_METHOD_RESP_MASK) {
		sm_info_decode(&tool->answer, mad + SMP_DATA_AT);
		tool->answers++;
		return;
	}
	tool->sets += header.method == UMAD_METHOD_SET;
	assert_int_equal(wire_get64(mad + SMP_M_KEY_AT), 0);
	memcpy(reply, mad, MAD_BYTES);
	memset(reply + SMP_DATA_AT, 0, SMP_DATA_BYTES);
	sm_info_encode(&(struct sm_info){ .guid = tool->port->guid,
					  .sm_key = tool->own_sm_key,
					  .priority = 15,
					  .state = SM_STANDBY },
		       reply + SMP_DATA_AT);
	smp_make_response(reply, 0);
	tool->port->send(tool->port, reply, MAD_BYTES, from, 0);
}

static void ignore_expiry(void *context, const struct mad_header *header)
{
}

/* At the host that shares a switch with the master. */
static void tool_open(struct tool *tool, struct rig *rig)
{
	*tool = (struct tool){ .port = lab_open_port(rig->lab, rig_host(rig, 1)) };
	tool->port->receiver = (struct mad_receiver){ tool_receive, ignore_expiry, NULL, tool };
}

static void tool_send(struct tool *tool, struct rig *rig, uint8_t hops, uint8_t method,
		      uint16_t attribute)
{
	const struct port *ports = rig->topology->ports;
	struct smp_path to_master = { hops, { 0, 1, ports[ports[rig->ports[0]].peer].number } };
	uint8_t mad[MAD_BYTES];

	smp_init_directed(mad, &to_master, method, attribute, 0, 0);
	assert_int_equal(tool->port->send(tool->port, mad, MAD_BYTES,
					  &(struct mad_address){ .lid = MAD_PERMISSIVE_LID }, 1000),
			 0);
}

static uint64_t sm_key_shown(struct tool *tool, struct rig *rig, uint64_t own_sm_key)
{
	tool->own_sm_key = own_sm_key;
	tool->answers = 0;
	tool_send(tool, rig, 2, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO);
	rig_run(rig, SECONDS(2));
	assert_int_equal(tool->answers, 1);
	return tool->answer.sm_key;
}

static void a_secret_sm_key_goes_only_to_those_who_show_it(void **state)
{
	struct rig *rig = with_master(&(struct rig_files){ "sm_key 0x5ec2e7\n", TENANTS, NULL });
	struct tool tool;

	tool_open(&tool, rig);
	assert_int_equal(tool.port->advertise(tool.port), 0);
	assert_int_equal(sm_key_shown(&tool, rig, 0), 0);
	assert_int_equal(sm_key_shown(&tool, rig, 1), 1);
	rig_run(rig, SECONDS(20));
	assert_int_equal(tool.sets, 0);
	assert_locked(rig);
	tool.port->close(tool.port);
	rig_run(rig, SECONDS(10));
	tool_open(&tool, rig);
	assert_int_equal(sm_key_shown(&tool, rig, 0x5ec2e7), 0x5ec2e7);
	tool.port->close(tool.port);
	rig_destroy(rig);
}

static void leases_are_renewed_without_sweeps_or_traps(void **state)
{
	struct rig *rig = with_master(
		&(struct rig_files){ "sweep_interval 0\naudit_interval 0\n", TENANTS, NULL });
	uint32_t leaf = rig->topology->ports[rig->topology->ports[rig->ports[0]].peer].node;
	struct tool tool;

	/* Its trap then goes nowhere, and is never repressed with the right key. */
	lab_tamper_port_info(rig->lab, rig->topology->nodes[leaf].first_port)->sm_lid = 0x999;
	tool_open(&tool, rig);
	tool_send(&tool, rig, 1, UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT);
	for (int second = 0; second < 70; second++) {
		rig_run(rig, SECONDS(1));
		assert_locked(rig);
	}
	assert_int_equal(lab_record(rig->lab)->broken_by_rule[RULE_M_KEY], 1);
	tool.port->close(tool.port);
	rig_destroy(rig);
}

static void the_operators_keys_win_and_are_reported(void **state)
{
	struct rig *rig = with_master(&low);
	const struct port_info *info = lab_port_info(rig->lab, rig_host(rig, 3));

	reload(rig, "m_key 0x1234\n");
	assert_int_equal(info->m_key, 0x1234);
	assert_int_equal(info->m_key_protection, 1);
	assert_int_equal(info->m_key_lease, 60);
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "share one m_key"), 1);
	reload(rig, "m_key 0x1234\nm_key_per_port true\n");
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "m_key is short"), 1);
	reload(rig, "m_key 0x9c1e5a7703d2b864\nm_key_per_port true\nsm_key 0x41f09be2c7a35d18\n");
	assert_int_equal(outside_problems(rig, 0, NULL, NULL), 0);
	reload(rig, "sm_key 0x5ec2e7\nsa_key 0x5a5a\n");
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "sm_key is short"), 1);
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "sa_key is short"), 1);
	reload(rig, "congestion_control TRUE\ncc_key 0x9c1e5a7703d2b864\n");
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "cc_key is sent"), 1);
	reload(rig, "m_key 0\n");
	assert_open(rig);
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "m_key is 0"), 1);
	reload(rig, "sm_key 1\nsa_key 1\n");
	assert_locked(rig);
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "sm_key is well known"), 1);
	assert_int_equal(outside_problems(rig, 0, "keys_exposed", "sa_key is well known"), 1);

	start_with_other_secret(rig, 1, &high);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(10));
	rig_settle(rig, SECONDS(5));
	assert_none_locked_out(rig);
	rig_destroy(rig);
}

static void a_proof_holds_for_one_challenge_and_one_port(void **state)
{
	struct proof_keys keys = { { 1 }, 5 }, other = { { 2 }, 5 };
	uint8_t get[SMP_DATA_BYTES] = { 0 }, again[SMP_DATA_BYTES] = { 0 };
	uint8_t answer[SMP_DATA_BYTES] = { 0 };

	proof_add_challenge(get);
	proof_add_challenge(again);
	sm_info_encode(&(struct sm_info){ .guid = 0x11, .state = SM_STANDBY }, answer);
	assert_false(proof_check_answer(&keys, get, answer, 0x11).was_given);
	proof_add_to_answer(&keys, get, answer);
	assert_true(proof_check_answer(&keys, get, answer, 0x11).has_secret);
	assert_false(proof_check_answer(&keys, again, answer, 0x11).has_secret);
	assert_false(proof_check_answer(&keys, get, answer, 0x21).has_secret);
	assert_false(proof_check_answer(&other, get, answer, 0x11).has_secret);
	assert_true(proof_check_answer(&other, get, answer, 0x11).has_sm_key);
	assert_false(proof_check_set(&keys, 0x11, SM_HANDOVER, answer).has_secret);
	for (size_t at = 0; at < 48; at++) {
		answer[at] ^= 1;
		assert_false(proof_check_answer(&keys, get, answer, 0x11).has_secret);
		answer[at] ^= 1;
	}
}

static void a_standby_is_found_among_many_strangers(void **state)
{
	enum { STRANGERS = 2 * MAX_PEERS + 20 };
	struct rig *rig = rig_create(rig_fabric("fattree2 18"), NULL);
	struct tool tools[STRANGERS] = { 0 };

	rig_start(rig, 0, rig_host(rig, 0), &high);
	rig_settle(rig, SECONDS(10));
	for (unsigned int i = 0; i < STRANGERS; i++) {
		tools[i].port = lab_open_port(rig->lab, rig_host(rig, 1 + i));
		tools[i].port->receiver =
			(struct mad_receiver){ tool_receive, ignore_expiry, NULL, &tools[i] };
		assert_int_equal(tools[i].port->advertise(tools[i].port), 0);
	}
	rig_run(rig, SECONDS(5));
	rig_start(rig, 1, rig_host(rig, 1 + STRANGERS), &low);
	rig_run(rig, SECONDS(10));
	assert_true(replication_follows(manager_replication(rig->managers[1])));
	for (unsigned int i = 0; i < STRANGERS; i++)
		tools[i].port->close(tools[i].port);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_policy_that_separates_hosts_locks),
		cmocka_unit_test(managers_with_the_secret_hand_over_and_take_over),
		cmocka_unit_test(a_stranger_gains_nothing_from_a_restart_or_a_failover),
		cmocka_unit_test(a_stranger_that_is_first_after_a_power_cut_loses_the_fabric),
		cmocka_unit_test(a_standby_without_the_policy_keeps_the_lock),
		cmocka_unit_test(an_earlier_manager_keeps_the_fabric_unlocked),
		cmocka_unit_test(an_earlier_manager_that_stays_away_is_forgotten),
		cmocka_unit_test(a_master_that_is_not_allowed_is_not_fought),
		cmocka_unit_test(a_lost_secret_locks_nothing_for_long),
		cmocka_unit_test(a_new_secret_replaces_the_keys_at_once),
		cmocka_unit_test(a_secret_sm_key_goes_only_to_those_who_show_it),
		cmocka_unit_test(leases_are_renewed_without_sweeps_or_traps),
		cmocka_unit_test(the_operators_keys_win_and_are_reported),
		cmocka_unit_test(a_proof_holds_for_one_challenge_and_one_port),
		cmocka_unit_test(a_standby_is_found_among_many_strangers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
