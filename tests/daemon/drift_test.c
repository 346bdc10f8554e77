/* What another tool changes, with no trap, is noticed within three sweeps and at a bounded cost. */
#include "tests/support/outside.h"
#include "tests/support/test.h"

#define THREE_SWEEPS_US SECONDS(31)

/* With 288 hosts. */
static struct rig *running(void)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 24"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(10));
	rig_run(rig, SECONDS(17));
	return rig;
}

static void assert_sound(const struct rig *rig)
{
	struct error why;

	if (rig_judge(rig, 0, &why))
		fail_msg("%s", why.text);
}

static unsigned int reports(const struct rig *rig)
{
	return rig_events(rig, 0, "drift") + rig_events(rig, 0, "lid_changed");
}

static void a_changed_lid_is_reported_and_put_back(void **state)
{
	struct rig *rig = running();
	const uint32_t ports[] = { rig_host(rig, 1), rig_host(rig, 287),
				   rig_port(rig, "spine05", 0) };

	for (unsigned int i = 0; i < sizeof(ports) / sizeof(*ports); i++) {
		uint16_t lid = lab_port_info(rig->lab, ports[i])->lid;
		unsigned int before = reports(rig);

		/* The first takes a LID that another host has. */
		lab_tamper_port_info(rig->lab, ports[i])->lid =
			i ? 777 : lab_port_info(rig->lab, rig_host(rig, 100))->lid;
		rig_run(rig, THREE_SWEEPS_US);
		assert_int_equal(lab_port_info(rig->lab, ports[i])->lid, lid);
		assert_true(reports(rig) > before);
		assert_sound(rig);
	}
	rig_destroy(rig);
}

static void a_changed_p_key_is_reported_and_put_back(void **state)
{
	struct rig *rig = running();
	const uint32_t ports[] = { rig_host(rig, 2), rig_host(rig, 286),
				   lab_peer(rig->lab, rig_host(rig, 150)) };

	for (unsigned int i = 0; i < sizeof(ports) / sizeof(*ports); i++) {
		unsigned int before = reports(rig), index = i ? 5 : 0;

		lab_tamper_pkey(rig->lab, ports[i], index, 0x8042);
		rig_run(rig, THREE_SWEEPS_US);
		assert_int_not_equal(lab_pkey(rig->lab, ports[i], index), 0x8042);
		assert_true(reports(rig) > before);
		assert_sound(rig);
	}
	rig_destroy(rig);
}

/* As ibportstate does, from another host. */
static void disable_port(struct rig *rig, uint32_t port)
{
	const struct port *planned = &rig->topology->ports[port];
	uint32_t port0 = topology_node_of(rig->topology, port)->first_port;
	struct mad_port *tool = lab_open_client(rig->lab, rig_host(rig, 3));
	struct mad_address to = { .lid = lab_port_info(rig->lab, port0)->lid };
	struct port_info info = *lab_port_info(rig->lab, port);
	uint8_t mad[MAD_BYTES];

	info.state = 0;
	info.physical_state = PHYSICAL_DISABLED;
	smp_init_lid_routed(mad, UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO, planned->number, 0);
	port_info_encode(&info, mad + SMP_DATA_AT);
	assert_int_equal(tool->send(tool, mad, sizeof(mad), &to, 100), 0);
	rig_run(rig, MILLISECONDS(1));
	tool->close(tool);
	assert_int_equal(lab_port_info(rig->lab, port)->physical_state, PHYSICAL_DISABLED);
}

/* Its switch sends no trap for what it was told to do, and the host has no link to send one on. */
static void a_disabled_port_is_reported_and_stays_disabled(void **state)
{
	struct rig *rig = running();
	uint32_t facing = lab_peer(rig->lab, rig_host(rig, 200));

	disable_port(rig, facing);
	rig_run(rig, THREE_SWEEPS_US);
	assert_int_equal(rig_events(rig, 0, "link_down"), 1);
	assert_int_equal(topology_host_count(manager_view(rig->managers[0])->topology), 287);
	rig_run(rig, SECONDS(100));
	assert_int_equal(lab_port_info(rig->lab, facing)->physical_state, PHYSICAL_DISABLED);

	disable_port(rig, rig_port(rig, "leaf07", 20));
	outside_assert_repaired(rig);
	rig_destroy(rig);
}

static void a_large_fabric_is_not_read_whole_in_three_sweeps(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 20"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(20));
	assert_int_equal(lab_inactive_ports(rig->lab), 0);
	lab_record_reset(rig->lab);
	rig_run(rig, SECONDS(30));
	assert_in_range(lab_record(rig->lab)->smps, 1, rig->topology->port_count * 2 / 3);
	assert_int_equal(lab_record(rig->lab)->sets, 0);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_changed_lid_is_reported_and_put_back),
		cmocka_unit_test(a_changed_p_key_is_reported_and_put_back),
		cmocka_unit_test(a_disabled_port_is_reported_and_stays_disabled),
		cmocka_unit_test(a_large_fabric_is_not_read_whole_in_three_sweeps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
