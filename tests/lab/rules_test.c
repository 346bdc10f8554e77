/* Breaks each rule that the lab records, and sees the refusal or the damage. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "sim/inspect/probe.h"
#include "tests/lab/fixture.h"
#include "tests/support/test.h"

enum {
	BAD_VALUE = UMAD_STATUS_INVALID_ATTR_VALUE,
	UNSUPPORTED = UMAD_STATUS_ATTR_NOT_SUPPORTED,
	PORT_INFO = UMAD_SM_ATTR_PORT_INFO,
};

static const uint8_t zeros[SMP_DATA_BYTES];
static bool rules_seen[LAB_RULES];

/* This rule, and no other, was broken since the last look. */
static void assert_broke(struct fixture *fixture, enum lab_rule rule)
{
	const struct lab_record *record = lab_record(fixture->lab);

	assert_int_not_equal(record->broken, 0);
	assert_string_equal(lab_rule_name(record->breaches[0].rule), lab_rule_name(rule));
	assert_int_equal(record->broken_by_rule[rule], record->broken);
	rules_seen[rule] = true;
	lab_record_reset(fixture->lab);
}

#define ASSERT_REFUSED(fixture, call, outcome, rule) \
	do {                                         \
		assert_int_equal(call, outcome);     \
		assert_broke(fixture, rule);         \
	} while (0)

/* A Set that is valid but for one field is refused, and changes nothing. */
#define ASSERT_FIELD_REFUSED(fixture, node, number, field, value, rule)                          \
	do {                                                                                     \
		const struct port_info *real =                                                   \
			lab_port_info((fixture)->lab, fixture_port(fixture, node, number));      \
		struct port_info asked = fixture_neutral(fixture, node, number), before = *real; \
		asked.field = (value);                                                           \
		ASSERT_REFUSED(fixture, fixture_set_port(fixture, node, number, &asked),         \
			       BAD_VALUE, rule);                                                 \
		assert_int_equal(real->field, before.field);                                     \
		assert_int_equal(real->lid, before.lid);                                         \
	} while (0)

static int set_state(struct fixture *fixture, uint32_t node, unsigned int number, uint8_t state)
{
	struct port_info info = fixture_neutral(fixture, node, number);

	info.state = state;
	return fixture_set_port(fixture, node, number, &info);
}

static void directed_routes_follow_the_hop_rules(void **state)
{
	struct fixture *fixture = *state;
	const struct {
		uint32_t node;
		uint8_t at, value;
		bool kernel_refuses;
	} damage[] = {
		{ LEFT, SMP_INITIAL_PATH_AT + 1, 2, true },
		{ LEFT, SMP_HOP_POINTER_AT, 1, true },
		{ LEFT, SMP_HOP_COUNT_AT, 64, true },
		{ RIGHT, SMP_INITIAL_PATH_AT + 2, 6, false },
		{ FAR, SMP_INITIAL_PATH_AT + 2, 2, false }, /* through DUAL */
	};
	uint8_t mad[MAD_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(damage); i++) {
		fixture_make_smp(fixture, mad, damage[i].node, UMAD_METHOD_GET,
				 UMAD_SM_ATTR_NODE_INFO, 0);
		mad[damage[i].at] = damage[i].value;
		if (damage[i].kernel_refuses)
			assert_int_equal(fixture_post(fixture, mad, MAD_PERMISSIVE_LID), -EINVAL);
		else
			assert_int_equal(fixture_ask(fixture, mad, MAD_PERMISSIVE_LID), SILENCE);
		assert_broke(fixture, RULE_DIRECTED_ROUTE);
	}
}

static void versions_and_methods_are_checked(void **state)
{
	struct fixture *fixture = *state;
	uint8_t mad[MAD_BYTES];

	fixture_make_smp(fixture, mad, LEFT, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0);
	mad[offsetof(struct umad_hdr, class_version)] = 2;
	ASSERT_REFUSED(fixture, fixture_ask(fixture, mad, MAD_PERMISSIVE_LID),
		       UMAD_STATUS_BAD_VERSION, RULE_VERSION);
	fixture_make_smp(fixture, mad, LEFT, UMAD_METHOD_SEND, UMAD_SM_ATTR_NODE_INFO, 0);
	ASSERT_REFUSED(fixture, fixture_ask(fixture, mad, MAD_PERMISSIVE_LID),
		       UMAD_STATUS_METHOD_NOT_SUPPORTED, RULE_UNSUPPORTED);
}

static void what_a_device_lacks_cannot_be_set(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(fixture_get(fixture, FAR, UMAD_SM_ATTR_SWITCH_INFO, 0), UNSUPPORTED);
	assert_int_equal(lab_record(fixture->lab)->broken, 0);
	ASSERT_REFUSED(fixture, fixture_set(fixture, FAR, UMAD_SM_ATTR_LINEAR_FT, 0, zeros),
		       UNSUPPORTED, RULE_UNSUPPORTED);
	ASSERT_REFUSED(fixture, fixture_set(fixture, FAR, UMAD_SM_ATTR_NODE_DESC, 0, zeros),
		       UNSUPPORTED, RULE_UNSUPPORTED);
	fixture_restart(fixture, LAB_PROFILE_MINIMAL);
	ASSERT_REFUSED(fixture, fixture_set(fixture, FAR, UMAD_SM_ATTR_SLVL_TABLE, 0, zeros),
		       UNSUPPORTED, RULE_UNSUPPORTED);
	ASSERT_FIELD_REFUSED(fixture, FAR, 1, client_reregister, 1, RULE_UNSUPPORTED);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 2, enforce_inbound, 1, RULE_LINK_PARAMETER);
}

static void modifiers_stay_inside_the_tables(void **state)
{
	struct fixture *fixture = *state;
	const struct {
		uint32_t node;
		uint16_t attribute;
		uint32_t last_valid, invalid;
	} limits[] = {
		{ LEFT, UMAD_SM_ATTR_LINEAR_FT, 479, 480 },
		{ LEFT, UMAD_SM_ATTR_MCAST_FT, 15, 16 },
		{ LEFT, UMAD_SM_ATTR_MCAST_FT, 0, 1U << 28 },
		{ LEFT, UMAD_SM_ATTR_PKEY_TABLE, 5 << 16, 6 << 16 },
		{ FAR, UMAD_SM_ATTR_PKEY_TABLE, 0, 1 },
		{ FAR, UMAD_SM_ATTR_GUID_INFO, 0, 1 },
		{ FAR, UMAD_SM_ATTR_VL_ARB_TABLE, 3 << 16, 4 << 16 },
		{ FAR, UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16, 0 },
		{ RIGHT, UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16 | 1, 1 << 16 },
		{ RIGHT, UMAD_SM_ATTR_SLVL_TABLE, 0x0001, 0x0100 }, /* towards a base port 0 */
		{ LEFT, UMAD_SM_ATTR_SLVL_TABLE, 0x0100, 0x30000 },
	};

	fixture_restart(fixture, LAB_PROFILE_LEGACY);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		uint32_t node = limits[i].node;

		assert_int_equal(fixture_set(fixture, node, limits[i].attribute,
					     limits[i].last_valid, zeros),
				 0);
		ASSERT_REFUSED(
			fixture,
			fixture_set(fixture, node, limits[i].attribute, limits[i].invalid, zeros),
			BAD_VALUE, RULE_MODIFIER);
	}
	ASSERT_REFUSED(fixture, fixture_get(fixture, LEFT, PORT_INFO, 6), BAD_VALUE, RULE_MODIFIER);
}

static uint64_t read_m_key(struct fixture *fixture)
{
	assert_int_equal(fixture_get(fixture, FAR, PORT_INFO, 1), 0);
	return wire_get64(fixture_reply(fixture));
}

static void m_keys_protect_until_the_lease_ends(void **state)
{
	struct fixture *fixture = *state;
	struct port_info *real = lab_tamper_port_info(fixture->lab, fixture_port(fixture, FAR, 1));
	struct port_info info = fixture_neutral(fixture, FAR, 1);

	fixture_route(fixture);
	info.m_key = 77;
	info.m_key_lease = 5;
	assert_int_equal(fixture_set_port(fixture, FAR, 1, &info), 0);
	assert_int_equal(read_m_key(fixture), 77);
	real->m_key_protection = 1;
	assert_int_equal(read_m_key(fixture), 0);
	ASSERT_REFUSED(fixture, fixture_set_port(fixture, FAR, 1, &info), SILENCE, RULE_M_KEY);
	assert_int_equal(wire_get16(fixture_reply(fixture) + 4), UMAD_SM_BAD_MKEY_TRAP);
	real->m_key_protection = 2;
	ASSERT_REFUSED(fixture, fixture_get(fixture, FAR, UMAD_SM_ATTR_NODE_INFO, 0), SILENCE,
		       RULE_M_KEY);
	assert_int_equal(real->m_key_violations, 2);
	fixture_wait_ms(fixture, 5000);
	assert_int_equal(read_m_key(fixture), 77);
}

static void bit_31_is_needed_by_some_and_refused_by_others(void **state)
{
	struct fixture *fixture = *state;
	struct port_info info;

	fixture_restart(fixture, LAB_PROFILE_LEGACY);
	ASSERT_REFUSED(fixture, fixture_get(fixture, FAR, PORT_INFO, PORT_INFO_EXTENDED_SPEEDS | 1),
		       BAD_VALUE, RULE_EXTENDED_SPEEDS);
	fixture_restart(fixture, LAB_PROFILE_NDR);
	for (uint32_t asks = 0; asks < 2; asks++) {
		assert_int_equal(
			fixture_get(fixture, FAR, PORT_INFO, asks * PORT_INFO_EXTENDED_SPEEDS), 0);
		port_info_decode(&info, fixture_reply(fixture));
		assert_int_equal(link_speed_from_codes(info.speed_active, info.speed_ext_active, 0),
				 asks ? SPEED_NDR : SPEED_QDR);
	}
	info = fixture_neutral(fixture, FAR, 1);
	info.speed_ext_enabled = 1;
	ASSERT_REFUSED(fixture, fixture_set_port(fixture, FAR, 1, &info), 0, RULE_EXTENDED_SPEEDS);
	assert_int_equal(
		lab_port_info(fixture->lab, fixture_port(fixture, FAR, 1))->speed_ext_enabled, 15);
}

static void a_sibling_port_is_not_set(void **state)
{
	struct fixture *fixture = *state;

	ASSERT_FIELD_REFUSED(fixture, DUAL, 2, lid, 9, RULE_SIBLING_PORT);
	fixture_restart(fixture, LAB_PROFILE_LEGACY);

	struct port_info info = fixture_neutral(fixture, DUAL, 2);

	ASSERT_REFUSED(fixture, fixture_set_port(fixture, DUAL, 2, &info), 0, RULE_SIBLING_PORT);
	assert_int_equal(lab_find_lid(fixture->lab, info.lid), NO_INDEX);
}

static void addresses_must_be_valid(void **state)
{
	struct fixture *fixture = *state;

	ASSERT_FIELD_REFUSED(fixture, FAR, 1, lid, 0, RULE_LID);
	ASSERT_FIELD_REFUSED(fixture, FAR, 1, lid, LID_MULTICAST_BASE, RULE_LID);
	ASSERT_FIELD_REFUSED(fixture, FAR, 1, sm_lid, 0, RULE_LID);
	ASSERT_FIELD_REFUSED(fixture, FAR, 1, lmc, 2, RULE_LID);
	ASSERT_FIELD_REFUSED(fixture, RIGHT, 0, lmc, 1, RULE_LID);
}

static void link_parameters_must_be_valid(void **state)
{
	struct fixture *fixture = *state;

	ASSERT_FIELD_REFUSED(fixture, FAR, 1, neighbor_mtu, 0, RULE_LINK_PARAMETER);
	ASSERT_FIELD_REFUSED(fixture, FAR, 1, neighbor_mtu, 6, RULE_LINK_PARAMETER);
	ASSERT_FIELD_REFUSED(fixture, FAR, 1, operational_vls, 5, RULE_LINK_PARAMETER);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, width_enabled, 8, RULE_LINK_PARAMETER);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, speed_enabled, 8, RULE_LINK_PARAMETER);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, physical_state, PHYSICAL_LINK_UP,
			     RULE_PHYSICAL_STATE);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, link_down_default, 3, RULE_PHYSICAL_STATE);
}

static void old_devices_apply_the_valid_part(void **state)
{
	struct fixture *fixture = *state;

	fixture_restart(fixture, LAB_PROFILE_LEGACY);
	ASSERT_REFUSED(fixture, set_state(fixture, FAR, 1, PORT_INIT), BAD_VALUE, RULE_PORT_STATE);
	assert_int_equal(lab_find_lid(fixture->lab, FAR + 1), fixture_port(fixture, FAR, 1));
}

static void states_follow_each_other(void **state)
{
	struct fixture *fixture = *state;

	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, state, PORT_INIT, RULE_PORT_STATE);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, state, PORT_ACTIVE, RULE_PORT_STATE);
	ASSERT_FIELD_REFUSED(fixture, RIGHT, 0, state, PORT_ARMED, RULE_PORT_STATE);
	assert_int_equal(set_state(fixture, LEFT, 3, PORT_ARMED), 0);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, state, PORT_ARMED, RULE_PORT_STATE);
	ASSERT_FIELD_REFUSED(fixture, LEFT, 3, state, PORT_ACTIVE, RULE_PORT_STATE);
	assert_int_equal(set_state(fixture, RIGHT, 3, PORT_ARMED), 0);
	assert_int_equal(set_state(fixture, LEFT, 3, PORT_ACTIVE), 0);

	/* Neither a resend nor a link that bounced is the manager's fault. */
	fixture->last_tid--;
	assert_int_equal(set_state(fixture, LEFT, 3, PORT_ACTIVE), BAD_VALUE);
	lab_degrade(fixture->lab, fixture_port(fixture, LEFT, 3), 0, SPEED_UNKNOWN);
	assert_int_equal(set_state(fixture, RIGHT, 3, PORT_ACTIVE), BAD_VALUE);
	assert_int_equal(lab_record(fixture->lab)->broken, 0);
}

static void early_or_uneven_activation_is_recorded(void **state)
{
	struct fixture *fixture = *state;
	struct lab_probe probe = { fixture_port(fixture, FAR, 1), RIGHT + 1, 0xffff,
				   .payload_bytes = 4096 };
	struct probe_result result;

	assert_int_equal(set_state(fixture, FAR, 1, PORT_ARMED), 0);
	assert_int_equal(set_state(fixture, RIGHT, 1, PORT_ARMED), 0);
	ASSERT_REFUSED(fixture, set_state(fixture, FAR, 1, PORT_ACTIVE), 0, RULE_NO_ROUTE);
	fixture_route(fixture);
	lab_tamper_port_info(fixture->lab, fixture_port(fixture, RIGHT, 1))->neighbor_mtu = 4;
	ASSERT_REFUSED(fixture, set_state(fixture, RIGHT, 1, PORT_ACTIVE), 0, RULE_LINK_MISMATCH);
	lab_probe(fixture->lab, &probe, &result);
	assert_int_equal(result.fate, PROBE_TOO_LONG);
}

static void lifetimes_of_zero_are_recorded(void **state)
{
	struct fixture *fixture = *state;
	struct port_info info = fixture_neutral(fixture, LEFT, 3);

	info.hoq_life = 0;
	ASSERT_REFUSED(fixture, fixture_set_port(fixture, LEFT, 3, &info), 0, RULE_LIFETIME);
}

static int set_tops(struct fixture *fixture, uint16_t lft_top, uint16_t mft_top)
{
	struct switch_info info = { .lft_top = lft_top, .mft_top = mft_top };
	uint8_t data[SMP_DATA_BYTES] = { 0 };

	switch_info_encode(&info, data);
	return fixture_set(fixture, LEFT, UMAD_SM_ATTR_SWITCH_INFO, 0, data);
}

static void tops_stay_inside_the_tables(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(set_tops(fixture, LID_UNICAST_TOP, 0xfffe), 0);
	ASSERT_REFUSED(fixture, set_tops(fixture, LID_MULTICAST_BASE, 0), BAD_VALUE,
		       RULE_TABLE_TOP);
	ASSERT_REFUSED(fixture, set_tops(fixture, 1, 5), BAD_VALUE, RULE_TABLE_TOP);
	assert_int_equal(lab_switch_info(fixture->lab, LEFT)->lft_top, LID_UNICAST_TOP);
	fixture_restart(fixture, LAB_PROFILE_LEGACY);
	assert_int_equal(set_tops(fixture, 1, LID_MULTICAST_BASE), BAD_VALUE);
	assert_int_equal(lab_record(fixture->lab)->broken, 0);
}

static void entries_name_what_exists(void **state)
{
	struct fixture *fixture = *state;
	const struct {
		uint16_t attribute;
		uint32_t modifier;
		uint8_t data[SMP_DATA_BYTES];
	} blocks[] = {
		{ UMAD_SM_ATTR_LINEAR_FT, 0, { 6 } },
		{ UMAD_SM_ATTR_MCAST_FT, 0, { 0, 1 << 6 } },
		{ UMAD_SM_ATTR_SLVL_TABLE, 1, { 0x08 } },
		{ UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16 | 1, { 8, 1 } },
		{ UMAD_SM_ATTR_PKEY_TABLE, 0, { [17] = 1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		ASSERT_REFUSED(fixture,
			       fixture_set(fixture, LEFT, blocks[i].attribute, blocks[i].modifier,
					   blocks[i].data),
			       BAD_VALUE, RULE_TABLE_ENTRY);
		assert_memory_not_equal(fixture_reply(fixture), blocks[i].data, SMP_DATA_BYTES);
	}
}

static void the_kernel_refuses_bad_writes(void **state)
{
	struct fixture *fixture = *state;
	struct mad_port *port = fixture->manager.port;
	struct mad_address directed = { .lid = MAD_PERMISSIVE_LID };
	uint8_t mad[MAD_BYTES + 1] = { 0 };

	fixture_make_smp(fixture, mad, FAR, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0);
	ASSERT_REFUSED(fixture, port->send(port, mad, sizeof(mad), &directed, 1), -EINVAL,
		       RULE_UMAD);
	assert_int_equal(fixture_post(fixture, mad, MAD_PERMISSIVE_LID), 0);
	ASSERT_REFUSED(fixture, fixture_post(fixture, mad, MAD_PERMISSIVE_LID), -EINVAL, RULE_UMAD);
}

static void every_rule_was_broken(void **state)
{
	for (enum lab_rule rule = 0; rule < LAB_RULES; rule++)
		if (!rules_seen[rule])
			fail_msg("no test breaks the rule %s", lab_rule_name(rule));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(directed_routes_follow_the_hop_rules),
		FIXTURE_TEST(versions_and_methods_are_checked),
		FIXTURE_TEST(what_a_device_lacks_cannot_be_set),
		FIXTURE_TEST(modifiers_stay_inside_the_tables),
		FIXTURE_TEST(m_keys_protect_until_the_lease_ends),
		FIXTURE_TEST(bit_31_is_needed_by_some_and_refused_by_others),
		FIXTURE_TEST(a_sibling_port_is_not_set),
		FIXTURE_TEST(addresses_must_be_valid),
		FIXTURE_TEST(link_parameters_must_be_valid),
		FIXTURE_TEST(old_devices_apply_the_valid_part),
		FIXTURE_TEST(states_follow_each_other),
		FIXTURE_TEST(early_or_uneven_activation_is_recorded),
		FIXTURE_TEST(lifetimes_of_zero_are_recorded),
		FIXTURE_TEST(tops_stay_inside_the_tables),
		FIXTURE_TEST(entries_name_what_exists),
		FIXTURE_TEST(the_kernel_refuses_bad_writes),
		cmocka_unit_test(every_rule_was_broken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
