/* Links, nodes and counters under faults, and what the probe makes of tables. */
#include <errno.h>
#include <infiniband/mad.h>

#include "sim/faults/script.h"
#include "sim/inspect/probe.h"
#include "sim/server/copy.h"
#include "tests/lab/fixture.h"
#include "tests/support/test.h"

enum { MLID = 0xc001, NODE_INFO = UMAD_SM_ATTR_NODE_INFO };

#define STRIKE(fixture, ...) \
	script_apply((fixture)->lab, (const char *const[]){ __VA_ARGS__, NULL }, NULL)

static const struct port_info *info_of(const struct fixture *fixture, uint32_t node,
				       unsigned int number)
{
	return lab_port_info(fixture->lab, fixture_port(fixture, node, number));
}

static void a_commanded_down_takes_time_and_latches_only_at_the_peer(void **state)
{
	struct fixture *fixture = *state;
	struct port_info info = fixture_neutral(fixture, LEFT, 4);

	fixture_bring_up(fixture);
	info.state = PORT_DOWN;
	assert_int_equal(fixture_set_port(fixture, LEFT, 4, &info), 0);
	assert_int_equal(info_of(fixture, RIGHT, 4)->state, PORT_DOWN);
	assert_false(lab_switch_info(fixture->lab, LEFT)->port_state_change);
	assert_true(lab_switch_info(fixture->lab, RIGHT)->port_state_change);
	fixture_wait_ms(fixture, 2);
	assert_int_equal(info_of(fixture, RIGHT, 4)->state, PORT_INIT);
}

static void disabling_the_arrival_port_cuts_the_reply(void **state)
{
	struct fixture *fixture = *state;
	struct port_info info = fixture_neutral(fixture, RIGHT, 3);

	info.physical_state = PHYSICAL_DISABLED;
	assert_int_equal(fixture_set_port(fixture, RIGHT, 3, &info), SILENCE);
	assert_int_equal(STRIKE(fixture, "relink", "left", "3"), 0);
	assert_int_equal(lab_peer(fixture->lab, fixture_port(fixture, LEFT, 3)), NO_INDEX);
}

static void rates_change_when_a_link_trains(void **state)
{
	struct fixture *fixture = *state;
	struct port_info info = fixture_neutral(fixture, LEFT, 4);

	info.width_enabled = link_code_from_lanes(1);
	assert_int_equal(fixture_set_port(fixture, LEFT, 4, &info), 0);
	assert_int_equal(link_lanes_from_code(info_of(fixture, RIGHT, 4)->width_active), 4);
	assert_int_equal(STRIKE(fixture, "degrade", "left", "4", "edr"), 0);
	assert_int_equal(link_lanes_from_code(info_of(fixture, RIGHT, 4)->width_active), 1);
	assert_int_equal(info_of(fixture, RIGHT, 4)->speed_ext_active, 2);
	assert_int_equal(STRIKE(fixture, "degrade", "left", "4", "full"), 0);
	assert_int_equal(info_of(fixture, RIGHT, 4)->speed_ext_active, 8);
}

static void cables_flap_and_move(void **state)
{
	struct fixture *fixture = *state;
	uint32_t far = fixture_port(fixture, FAR, 1);

	assert_int_equal(STRIKE(fixture, "flap", "far", "1", "3", "100ms"), 0);
	assert_int_equal(lab_peer(fixture->lab, far), NO_INDEX);
	fixture_wait_ms(fixture, 1000);
	assert_int_equal(lab_counter(fixture->lab, far, LAB_LINK_DOWNS), 3);
	assert_int_equal(lab_peer(fixture->lab, far), fixture_port(fixture, RIGHT, 1));
	assert_int_equal(STRIKE(fixture, "connect", "far", "1", "left", "5"), 0);
	assert_int_equal(lab_peer(fixture->lab, far), fixture_port(fixture, LEFT, 5));
	assert_int_equal(STRIKE(fixture, "unlink", "right", "1"), -ENOENT);
}

static void a_reboot_forgets_and_a_reset_does_not(void **state)
{
	struct fixture *fixture = *state;

	fixture_bring_up(fixture);
	assert_int_equal(STRIKE(fixture, "reboot", "4", "2s"), 0);
	assert_int_equal(fixture_get(fixture, RIGHT, NODE_INFO, 0), SILENCE);
	fixture_wait_ms(fixture, 2000);
	assert_int_equal(fixture_get(fixture, RIGHT, NODE_INFO, 0), 0);
	assert_int_equal(info_of(fixture, RIGHT, 0)->lid, 0);
	assert_int_equal(lab_lft(fixture->lab, RIGHT, FAR + 1), NO_ROUTE);

	assert_int_equal(STRIKE(fixture, "reset-device", "near"), 0);
	fixture_wait_ms(fixture, 100);
	assert_int_equal(fixture->manager.removed, 1);
	assert_int_equal(fixture->manager.port->advertise(fixture->manager.port), -EIO);
	assert_int_equal(info_of(fixture, NEAR, 1)->state, PORT_INIT);
	assert_int_equal(info_of(fixture, NEAR, 1)->lid, NEAR + 1);
	assert_int_equal(STRIKE(fixture, "remove", "far"), 0);
	assert_null(lab_open_client(fixture->lab, fixture_port(fixture, FAR, 1)));
}

static void a_mute_switch_forwards_and_a_twin_lies(void **state)
{
	struct fixture *fixture = *state;
	struct node_info info;

	assert_int_equal(STRIKE(fixture, "mute", "right"), 0);
	assert_int_equal(STRIKE(fixture, "duplicate-guid", "far", "near"), 0);
	assert_int_equal(fixture_get(fixture, RIGHT, NODE_INFO, 0), SILENCE);
	assert_int_equal(fixture_get(fixture, FAR, NODE_INFO, 0), 0);
	node_info_decode(&info, fixture_reply(fixture));
	assert_int_equal(info.port_guid, fixture->manager.port->guid);
}

static uint8_t *ask_counters(struct fixture *fixture, uint8_t method, uint16_t attribute,
			     uint32_t select)
{
	struct mad_header header = { UMAD_BASE_VERSION, UMAD_CLASS_PERF_MGMT, 1, method,
				     .attribute = attribute };
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_encode(&header, mad);
	mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F, 4);
	mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_COUNTER_SELECT_F, select);
	assert_int_equal(fixture_ask(fixture, mad, RIGHT + 1), 0);
	return fixture->manager.mad + IB_PC_DATA_OFFS;
}

static void counters_rise_saturate_and_reset(void **state)
{
	struct fixture *fixture = *state;
	uint8_t *data;

	fixture_bring_up(fixture);
	assert_int_equal(STRIKE(fixture, "errors", "right", "4", "SymbolErrorCounter", "30000/s"),
			 0);
	assert_int_equal(STRIKE(fixture, "errors", "right", "4", "PortXmitData", "0x500000000"), 0);
	fixture_wait_ms(fixture, 2500);
	data = ask_counters(fixture, UMAD_METHOD_GET, IB_GSI_PORT_COUNTERS, 0xffff);
	assert_int_equal(mad_get_field(data, 0, IB_PC_ERR_SYM_F), 60000);
	fixture_wait_ms(fixture, 1000);
	data = ask_counters(fixture, UMAD_METHOD_GET, IB_GSI_PORT_COUNTERS, 0);
	assert_int_equal(mad_get_field(data, 0, IB_PC_ERR_SYM_F), UINT16_MAX);
	data = ask_counters(fixture, UMAD_METHOD_SET, IB_GSI_PORT_COUNTERS, 1);
	assert_int_equal(mad_get_field(data, 0, IB_PC_ERR_SYM_F), 0);
	assert_int_equal(mad_get_field(data, 0, IB_PC_XMT_BYTES_F), UINT32_MAX);
	data = ask_counters(fixture, UMAD_METHOD_GET, IB_GSI_PORT_COUNTERS_EXT, 0);
	assert_int_equal(mad_get_field64(data, 0, IB_PC_EXT_XMT_BYTES_F), 0x500000000);
}

static void bad_words_are_refused(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(STRIKE(fixture, "explode", "left"), -EINVAL);
	assert_int_equal(STRIKE(fixture, "unlink", "left"), -EINVAL);
	assert_int_equal(STRIKE(fixture, "unlink", "left", "1", "2"), -EINVAL);
	assert_int_equal(STRIKE(fixture, "unlink", "left", "6"), -ERANGE);
	assert_int_equal(STRIKE(fixture, "unlink", "nobody", "1"), -ENOENT);
	assert_int_equal(STRIKE(fixture, "loss", "5"), -EINVAL);
	assert_int_equal(STRIKE(fixture, "degrade", "left", "1", "3x"), -EINVAL);
	assert_int_equal(STRIKE(fixture, "reboot", "left", "-1s"), -EINVAL);
	assert_int_equal(lab_inactive_ports(fixture->lab), 13);
}

static enum probe_fate fate_of(const struct fixture *fixture, struct lab_probe probe)
{
	struct probe_result result;

	probe.source = fixture_port(fixture, NEAR, 1);
	probe.lid = FAR + 1;
	lab_probe(fixture->lab, &probe, &result);
	assert_int_equal(result.receiver_count, result.fate == PROBE_DELIVERED);
	probe_result_free(&result);
	return result.fate;
}

static void the_probe_follows_routes_and_lanes(void **state)
{
	struct fixture *fixture = *state;
	struct lab_probe probe = { .pkey = 0xffff, .sl = 2 };

	assert_int_equal(fate_of(fixture, probe), PROBE_LINK_INACTIVE);
	fixture_bring_up(fixture);
	assert_int_equal(fate_of(fixture, probe), PROBE_DELIVERED);
	lab_tamper_port_info(fixture->lab, fixture_port(fixture, RIGHT, 3))->operational_vls = 2;
	assert_int_equal(fate_of(fixture, probe), PROBE_VL_DROPPED);
	lab_tamper_sl2vl(fixture->lab, fixture_port(fixture, LEFT, 3), 1, 0);
	assert_int_equal(fate_of(fixture, probe), PROBE_DELIVERED);
	probe.sl = 0;
	lab_tamper_lft(fixture->lab, RIGHT, FAR + 1, 4);
	assert_int_equal(fate_of(fixture, probe), PROBE_LOOP);
	lab_tamper_lft(fixture->lab, LEFT, FAR + 1, 2);
	assert_int_equal(fate_of(fixture, probe), PROBE_WRONG_PORT);
	lab_tamper_lft(fixture->lab, LEFT, FAR + 1, NO_ROUTE);
	assert_int_equal(fate_of(fixture, probe), PROBE_NO_ROUTE);
}

static void the_probe_checks_partitions(void **state)
{
	struct fixture *fixture = *state;
	struct lab_probe honest = { .pkey = 5 }, forged = { .pkey = 0x8005, .forged = true };

	fixture_bring_up(fixture);
	assert_int_equal(fate_of(fixture, honest), PROBE_NOT_MEMBER);
	lab_tamper_pkey(fixture->lab, fixture_port(fixture, NEAR, 1), 1, 5);
	lab_tamper_pkey(fixture->lab, fixture_port(fixture, LEFT, 1), 1, 5);
	lab_tamper_pkey(fixture->lab, fixture_port(fixture, FAR, 1), 1, 5);
	assert_int_equal(fate_of(fixture, honest), PROBE_PKEY_REFUSED);
	assert_int_equal(fate_of(fixture, forged), PROBE_DELIVERED);
	lab_tamper_port_info(fixture->lab, fixture_port(fixture, LEFT, 1))->enforce_inbound = 1;
	assert_int_equal(fate_of(fixture, forged), PROBE_FILTERED);
	lab_tamper_pkey(fixture->lab, fixture_port(fixture, FAR, 1), 1, 0x8005);
	assert_int_equal(fate_of(fixture, honest), PROBE_DELIVERED);
	lab_tamper_port_info(fixture->lab, fixture_port(fixture, RIGHT, 1))->enforce_outbound = 1;
	assert_int_equal(fate_of(fixture, honest), PROBE_FILTERED);
}

static uint32_t copies_at_far(const struct fixture *fixture, const struct lab *lab,
			      enum probe_fate fate)
{
	struct lab_probe probe = { fixture_port(fixture, NEAR, 1), MLID, .pkey = 0xffff };
	struct probe_result result;

	lab_probe(lab, &probe, &result);

	uint32_t copies = probe_result_copies(&result, fixture_port(fixture, FAR, 1));

	assert_int_equal(result.fate, fate);
	assert_int_equal(probe_result_copies(&result, probe.source), 0);
	probe_result_free(&result);
	return copies;
}

static void grow_tree(struct fixture *fixture)
{
	fixture_bring_up(fixture);
	for (uint32_t node = LEFT; node <= RIGHT; node++) {
		lab_tamper_mft(fixture->lab, node, MLID, 1, true);
		lab_tamper_mft(fixture->lab, node, MLID, 3, true);
	}
}

static void the_probe_counts_multicast_copies(void **state)
{
	struct fixture *fixture = *state;

	grow_tree(fixture);
	assert_int_equal(copies_at_far(fixture, fixture->lab, PROBE_DELIVERED), 1);
	lab_tamper_switch_info(fixture->lab, RIGHT)->mft_top = MLID - 1;
	assert_int_equal(copies_at_far(fixture, fixture->lab, PROBE_NO_ROUTE), 0);
	lab_tamper_switch_info(fixture->lab, RIGHT)->mft_top = MLID;
	lab_tamper_mft(fixture->lab, LEFT, MLID, 4, true);
	lab_tamper_mft(fixture->lab, RIGHT, MLID, 3, false);
	assert_int_equal(copies_at_far(fixture, fixture->lab, PROBE_DELIVERED), 2);
	lab_tamper_mft(fixture->lab, RIGHT, MLID, 3, true);
	lab_tamper_mft(fixture->lab, LEFT, MLID, 1, false);
	assert_true(copies_at_far(fixture, fixture->lab, PROBE_LOOP) > 2);
}

static void a_copy_has_the_same_tables(void **state)
{
	struct fixture *fixture = *state;
	FILE *stream = tmpfile();

	grow_tree(fixture);
	lab_unlink(fixture->lab, fixture_port(fixture, LEFT, 4));
	lab_tamper_sl2vl(fixture->lab, fixture_port(fixture, LEFT, 3), 2, 0x1234);
	lab_copy_write(fixture->lab, stream);
	rewind(stream);

	struct lab *copy = lab_copy_read(fixture->loop, stream);
	struct tables *tables = lab_installed_tables(copy, PORT_ACTIVE);
	struct route route;

	assert_int_equal(copies_at_far(fixture, copy, PROBE_DELIVERED), 1);
	assert_int_equal(lab_sl2vl(copy, fixture_port(fixture, LEFT, 3), 2), 0x1234);
	assert_int_equal(tables->topology->ports[fixture_port(fixture, LEFT, 4)].peer, NO_INDEX);
	assert_int_equal(tables_walk(tables, fixture_port(fixture, NEAR, 1), FAR + 1, &route), 0);
	assert_int_equal(route.hops, 3);
	tables_unref(tables);
	lab_destroy(copy);
	fclose(stream);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_commanded_down_takes_time_and_latches_only_at_the_peer),
		FIXTURE_TEST(disabling_the_arrival_port_cuts_the_reply),
		FIXTURE_TEST(rates_change_when_a_link_trains),
		FIXTURE_TEST(cables_flap_and_move),
		FIXTURE_TEST(a_reboot_forgets_and_a_reset_does_not),
		FIXTURE_TEST(a_mute_switch_forwards_and_a_twin_lies),
		FIXTURE_TEST(counters_rise_saturate_and_reset),
		FIXTURE_TEST(bad_words_are_refused),
		FIXTURE_TEST(the_probe_follows_routes_and_lanes),
		FIXTURE_TEST(the_probe_checks_partitions),
		FIXTURE_TEST(the_probe_counts_multicast_copies),
		FIXTURE_TEST(a_copy_has_the_same_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
