/* Each quirk does to a manager what docs/lab.md says. */
#include <string.h>

#include "mad/vendor.h"
#include "sim/inspect/probe.h"
#include "tests/lab/fixture.h"
#include "tests/support/test.h"

enum { FAR_LID = FAR + 1, REFUSED = UMAD_STATUS_INVALID_ATTR_VALUE, ALL_PORTS = 3 << 16 };

static void blocks_above_the_top_are_refused(void **state)
{
	struct fixture *fixture = *state;
	const uint8_t block[SMP_DATA_BYTES] = { 0 };

	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_LINEAR_FT, 1, block), 0);
	lab_set_quirks(fixture->lab, LEFT, QUIRK_STRICT_LFT_TOP, true);
	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_LINEAR_FT, 1, block), REFUSED);
	lab_tamper_switch_info(fixture->lab, LEFT)->lft_top = LFT_BLOCK_LIDS;
	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_LINEAR_FT, 1, block), 0);
}

static void a_fixed_map_is_answered_with_success(void **state)
{
	struct fixture *fixture = *state;
	const uint8_t all_on_vl0[SMP_DATA_BYTES] = { 0 };
	uint64_t before = lab_sl2vl(fixture->lab, fixture_port(fixture, LEFT, 3), 1);

	lab_set_quirks(fixture->lab, LEFT, QUIRK_FIXED_SL2VL, true);
	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_SLVL_TABLE, 0x103, all_on_vl0), 0);
	assert_int_not_equal(before, 0);
	assert_int_equal(wire_get64(fixture_reply(fixture)), before);
	assert_int_equal(lab_sl2vl(fixture->lab, fixture_port(fixture, LEFT, 3), 1), before);
}

static void bit_1_alone_allows_no_optimized_set(void **state)
{
	struct fixture *fixture = *state;
	const uint8_t map[SMP_DATA_BYTES] = { 0 };
	struct switch_info info;

	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_SLVL_TABLE, ALL_PORTS, map), 0);
	lab_set_quirks(fixture->lab, LEFT, QUIRK_SL2VL_BIT_1, true);
	assert_int_equal(fixture_get(fixture, LEFT, UMAD_SM_ATTR_SWITCH_INFO, 0), 0);
	switch_info_decode(&info, fixture_reply(fixture));
	assert_int_equal(info.optimized_sl2vl, 2);
	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_SLVL_TABLE, ALL_PORTS, map),
			 REFUSED);
}

static bool says(struct fixture *fixture, uint16_t attribute, bool (*decode)(const uint8_t *data))
{
	assert_int_equal(fixture_get(fixture, LEFT, attribute, 0), 0);
	return decode(fixture_reply(fixture));
}

static void the_vendor_attributes_tell_each_way_of_forwarding(void **state)
{
	static const unsigned int quirks[] = { 0, QUIRK_ADAPTIVE_ROUTING, QUIRK_LASTING_HASHING,
					       QUIRK_PRIVATE_LFTS, QUIRK_PLANES };
	struct fixture *fixture = *state;

	for (size_t i = 0; i < sizeof(quirks) / sizeof(*quirks); i++) {
		fixture_restart(fixture, LAB_PROFILE_NDR);
		lab_set_quirks(fixture->lab, LEFT, quirks[i], true);
		assert_int_equal(fixture_get(fixture, LEFT, VENDOR_ATTR_GENERAL_INFO,
					     GENERAL_INFO_CAPABILITIES),
				 0);

		struct vendor_capabilities has = general_info_decode(fixture_reply(fixture));

		assert_true(has.ar_info && has.private_lft_info && has.extended_node_info);
		assert_int_equal(says(fixture, VENDOR_ATTR_AR_INFO, ar_info_uses_groups),
				 quirks[i] && quirks[i] != QUIRK_PRIVATE_LFTS);
		assert_int_equal(
			says(fixture, VENDOR_ATTR_PRIVATE_LFT_INFO, private_lft_info_is_active),
			quirks[i] == QUIRK_PRIVATE_LFTS);
		assert_int_equal(says(fixture, VENDOR_ATTR_EXTENDED_NODE_INFO,
				      extended_node_info_has_planes),
				 quirks[i] == QUIRK_PLANES);
	}
	fixture_restart(fixture, LAB_PROFILE_LEGACY);
	assert_int_equal(
		fixture_get(fixture, LEFT, VENDOR_ATTR_GENERAL_INFO, GENERAL_INFO_CAPABILITIES),
		UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(fixture_get(fixture, LEFT, VENDOR_ATTR_AR_INFO, 0), SILENCE);
}

static uint8_t port_as_read(struct fixture *fixture)
{
	assert_int_equal(fixture_get(fixture, LEFT, UMAD_SM_ATTR_LINEAR_FT, 0), 0);
	return fixture_reply(fixture)[FAR_LID];
}

static void under_adaptive_routing_the_lft_is_not_what_forwards(void **state)
{
	struct fixture *fixture = *state;
	uint8_t block[SMP_DATA_BYTES];

	fixture_bring_up(fixture);
	lab_set_quirks(fixture->lab, LEFT, QUIRK_ADAPTIVE_ROUTING, true);
	assert_int_equal(port_as_read(fixture), 3);
	memcpy(block, fixture_reply(fixture), sizeof(block));
	assert_int_equal(lab_lft(fixture->lab, LEFT, FAR_LID), 4);
	assert_true(lab_reaches(fixture->lab, fixture_port(fixture, NEAR, 1),
				fixture_port(fixture, FAR, 1), 0xffff));

	/* A Set of another block ends it, but does not bring the old routes into force. */
	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_LINEAR_FT, 1, block), 0);
	assert_false(says(fixture, VENDOR_ATTR_AR_INFO, ar_info_uses_groups));
	assert_int_equal(lab_lft(fixture->lab, LEFT, FAR_LID), 4);
	assert_int_equal(fixture_set(fixture, LEFT, UMAD_SM_ATTR_LINEAR_FT, 0, block), 0);
	assert_int_equal(lab_lft(fixture->lab, LEFT, FAR_LID), 3);
}

static void private_lfts_outlast_every_set_but_not_a_reboot(void **state)
{
	struct fixture *fixture = *state;

	fixture_bring_up(fixture);
	lab_set_quirks(fixture->lab, LEFT, QUIRK_PRIVATE_LFTS, true);
	fixture_route(fixture);
	assert_int_equal(port_as_read(fixture), 3);
	assert_int_equal(lab_lft(fixture->lab, LEFT, FAR_LID), 4);
	lab_reboot_node(fixture->lab, LEFT, 1);
	fixture_wait_ms(fixture, 1);
	fixture_route(fixture);
	assert_int_equal(lab_lft(fixture->lab, LEFT, FAR_LID), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(blocks_above_the_top_are_refused),
		FIXTURE_TEST(a_fixed_map_is_answered_with_success),
		FIXTURE_TEST(bit_1_alone_allows_no_optimized_set),
		FIXTURE_TEST(the_vendor_attributes_tell_each_way_of_forwarding),
		FIXTURE_TEST(under_adaptive_routing_the_lft_is_not_what_forwards),
		FIXTURE_TEST(private_lfts_outlast_every_set_but_not_a_reboot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
