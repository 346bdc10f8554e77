/* The judge and the loop finder notice each kind of damage to a sound subnet. */
#include "tests/soak/loops.h"
#include "tests/support/files.h"
#include "tests/support/lanes.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { RING = 4 };

/* A ring of switches with a host on each. The manager is dead, so that nothing is repaired. */
struct ring {
	struct rig *rig;
	struct subnet_case subnet;
	uint32_t hosts[RING];
	uint32_t switches[RING], onward[RING]; /* in order, and the port that leads to the next */
};

static void follow_ring(struct ring *ring)
{
	const struct topology *topology = ring->rig->topology;
	uint32_t node = topology->switches[0], arrival = NO_INDEX;

	for (unsigned int i = 0; i < RING; i++) {
		ring->switches[i] = node;
		for (unsigned int number = 1; number <= topology->nodes[node].port_count;
		     number++) {
			uint32_t port = topology->nodes[node].first_port + number;

			if (topology_peer_switch(topology, port) != NO_INDEX && port != arrival)
				ring->onward[i] = port;
			else if (topology->ports[port].peer != NO_INDEX && port != arrival)
				ring->hosts[i] = topology->ports[port].peer;
		}
		arrival = topology->ports[ring->onward[i]].peer;
		node = topology->ports[arrival].node;
	}
}

static int set_up(void **state)
{
	static struct ring ring;

	ring.rig = rig_create(rig_fabric("torus 4 1"), NULL);
	follow_ring(&ring);
	lab_set_hosts(ring.rig->lab, LAB_HOSTS_BROADCAST);
	rig_start(ring.rig, 0, ring.hosts[0], NULL);
	rig_settle(ring.rig, SECONDS(5));
	rig_kill(ring.rig, 0);
	ring.subnet = (struct subnet_case){ ring.rig->lab, ring.hosts[0],
					    .config = test_config(NULL, NULL, NULL) };
	*state = &ring;
	return 0;
}

static int tear_down(void **state)
{
	struct ring *ring = *state;

	config_unref(ring->subnet.config);
	rig_destroy(ring->rig);
	return 0;
}

static void assert_judged(const struct ring *ring, const char *verdict)
{
	struct error why;

	assert_int_equal(judge_subnet(&ring->subnet, &why), -1);
	assert_contains(why.text, verdict);
}

static void assert_loop(const struct ring *ring, const char *kind)
{
	struct loops *loops = loops_create(ring->rig->lab, true);
	struct error loop;

	for (unsigned int i = 0; i < RING; i++)
		loops_refresh(loops, ring->switches[i]);
	assert_int_equal(loops_find(loops, &loop), kind ? LOOP_PLAIN : LOOP_NONE);
	if (kind)
		assert_contains(loop.text, kind);
	loops_destroy(loops);
}

static bool has_lane_loop(const struct ring *ring)
{
	struct topology *present = lab_present_topology(ring->rig->lab, PORT_ACTIVE);
	struct tables *one_sl = tables_create(present);
	bool has_loop = lanes_have_loop(ring->rig->lab, one_sl);

	tables_unref(one_sl);
	topology_unref(present);
	return has_loop;
}

static void route_onward(const struct ring *ring, unsigned int at, unsigned int host)
{
	lab_tamper_lft(ring->rig->lab, ring->switches[at],
		       lab_port_info(ring->rig->lab, ring->hosts[host])->lid,
		       ring->rig->topology->ports[ring->onward[at]].number);
}

static void ports_and_keys_are_judged(void **state)
{
	struct ring *ring = *state;
	struct lab *lab = ring->rig->lab;

	lab_tamper_port_info(lab, lab_peer(lab, ring->hosts[2]))->enforce_inbound = 0;
	assert_judged(ring, "enforces no partitions");
	lab_tamper_pkey(lab, ring->hosts[1], 3, 0x8010);
	lab_tamper_port_info(lab, lab_peer(lab, ring->hosts[2]))->enforce_inbound = 1;
	assert_judged(ring, "holds P_Key 0x8010");
	lab_tamper_port_info(lab, ring->hosts[3])->sm_lid = 99;
	assert_judged(ring, "MasterSMLID 99");
	lab_tamper_port_info(lab, ring->hosts[3])->sm_lid = lab_port_info(lab, ring->hosts[0])->lid;
	lab_tamper_port_info(lab, ring->hosts[3])->lid = lab_port_info(lab, ring->hosts[2])->lid;
	assert_judged(ring, "shares LID");
	lab_flap(lab, ring->onward[0], 1, 2);
	rig_run(ring->rig, 2);
	assert_judged(ring, "is in state 2");
}

static void unicast_loops_are_found(void **state)
{
	struct ring *ring = *state;

	assert_loop(ring, NULL);
	assert_false(has_lane_loop(ring));
	for (unsigned int at = 0; at < RING; at++)
		for (unsigned int host = 0; host < RING; host++)
			if (host != at)
				route_onward(ring, at, host);
	assert_judged(ring, "credit loop");
	assert_loop(ring, "credit loop");
	assert_true(has_lane_loop(ring));
	route_onward(ring, 1, 1);
	assert_judged(ring, "does not reach");
	assert_loop(ring, "forwarding loop");
}

static void broken_trees_are_found(void **state)
{
	struct ring *ring = *state;
	struct lab *lab = ring->rig->lab;
	const struct port *ports = ring->rig->topology->ports;
	uint16_t mlid = lab_host_broadcast_mlid(lab, ring->hosts[0], PKEY_DEFAULT);

	lab_tamper_mft(lab, ring->switches[2], mlid, ports[lab_peer(lab, ring->hosts[2])].number,
		       false);
	assert_judged(ring, "gets 0 copies");
	for (unsigned int at = 0; at < RING; at++)
		lab_tamper_mft(lab, ring->switches[at], mlid, ports[ring->onward[at]].number, true);
	assert_judged(ring, "loops at");
	assert_loop(ring, "multicast loop");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(ports_and_keys_are_judged, set_up, tear_down),
		cmocka_unit_test_setup_teardown(unicast_loops_are_found, set_up, tear_down),
		cmocka_unit_test_setup_teardown(broken_trees_are_found, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
