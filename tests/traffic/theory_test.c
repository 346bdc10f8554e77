/* The simulator against what arithmetic and queueing theory say. */
#include <math.h>

#include "base/alloc.h"
#include "routing/verify/verify.h"
#include "tests/traffic/trial.h"

#define DATAGRAM_NS ((2048 + DATAGRAM_OVERHEAD) * TRIAL_NS_PER_BYTE)
#define ONE_FLOW "pattern=shift,from=node00000"

static void idle_path_serialises_once(void **state)
{
	const char *const queues[] = { "fifo", "voq", "matched" };

	trial_build(*state, "mesh 5 1", "auto", 1);
	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		const struct traffic_result *result =
			trial_run(*state, "pattern=pingpong,duration=100us,queues=%s", queues[i]);

		assert_exact(result->total.latency_ns.mean, TRIAL_ONE_WAY_NS(5) + DATAGRAM_NS);
		assert_exact(result->total.max_ns, TRIAL_ONE_WAY_NS(5) + DATAGRAM_NS);
	}
	assert_exact(
		trial_run(*state,
			  "pattern=pingpong,duration=1ms,rate=1xSDR,payload=64,cable-delay=7ns,"
			  "switch-latency=200ns,adapter-latency=0")
			->total.max_ns,
		6 * 7 + 5 * 200 + (64 + DATAGRAM_OVERHEAD) * 4);
}

static void idle_path_takes_the_time_of_its_slowest_cable(void **state)
{
	struct trial *trial = *state;

	trial_build(trial, "mesh 2 1", "auto", 1);
	for (uint32_t port = 0; port < trial->topology->port_count; port++)
		if (topology_node_of(trial->topology, port)->type == NODE_SWITCH &&
		    topology_peer_switch(trial->topology, port) != NO_INDEX)
			trial->topology->ports[port].lanes = 1;
	assert_exact(trial_run(trial, "pattern=pingpong,duration=100us")->total.max_ns,
		     TRIAL_ONE_WAY_NS(2) + 4 * DATAGRAM_NS);
}

/* The duration is a whole number of packets. */
static void one_flow_loses_only_its_headers(void **state)
{
	trial_build(*state, "mesh 3 1", "auto", 1);
	for (unsigned int mtu = 256; mtu <= 4096; mtu *= 2) {
		const struct traffic_result *result = trial_run(
			*state,
			ONE_FLOW ",load=1,service=rc,mtu=%u,payload=16K,warmup=20us,duration=%uns",
			mtu, 80 * (mtu + CONNECTED_OVERHEAD));

		assert_exact(result->total.accepted_load.mean, 1);
		assert_exact(result->total.throughput_gbps.mean,
			     100.0 * mtu / (mtu + CONNECTED_OVERHEAD));
	}
}

static void small_buffers_carry_whole_packets_per_round_trip(void **state)
{
	const unsigned int packet_room = 33 * 64;
	/* From the adapter's start until the tail has left the switch and credits are back. */
	const double round_trip_ns = 300 + 500 + 100 + DATAGRAM_NS + 500;

	trial_build(*state, "mesh 2 1", "auto", 1);
	for (unsigned int fit = 1; fit <= 11; fit++) {
		for (unsigned int spare = 0; spare < packet_room; spare += packet_room - 1) {
			double period_ns = fmax(round_trip_ns, fit * DATAGRAM_NS);
			const struct traffic_result *result = trial_run(
				*state,
				ONE_FLOW
				",load=1,cable-delay=500ns,buffer=%u,warmup=20us,duration=%.3fns",
				fit * packet_room + spare, 100 * period_ns);

			assert_exact(result->total.accepted_load.mean,
				     fmin(fit * DATAGRAM_NS / round_trip_ns, 1));
		}
	}
}

static double wait_in_packet_times(const struct traffic_result *result, unsigned int switches)
{
	return (result->total.latency_ns.mean - TRIAL_ONE_WAY_NS(switches)) / DATAGRAM_NS - 1;
}

static double md1_wait(double load)
{
	return load / (2 * (1 - load));
}

static void poisson_arrivals_wait_as_in_md1(void **state)
{
	const double loads[] = { 0.3, 0.5, 0.8 };

	trial_build(*state, "mesh 2 1", "auto", 1);
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		const struct traffic_result *result =
			trial_run(*state, ONE_FLOW ",load=%g,warmup=1ms,duration=200ms", loads[i]);

		assert_statistical(wait_in_packet_times(result, 2), md1_wait(loads[i]));
	}
	assert_true(wait_in_packet_times(
			    trial_run(*state, ONE_FLOW ",load=0.8,arrivals=periodic,duration=1ms"),
			    2) < 1e-6);
}

static void build_one_switch(struct trial *trial, unsigned int ports)
{
	struct topology_builder *builder = topology_builder_create();
	int hub = topology_builder_add(builder, &(struct node){ .guid = 0x10000,
								.type = NODE_SWITCH,
								.port_count = (uint8_t)ports });

	for (unsigned int i = 1; i <= ports; i++) {
		struct node host = { .guid = 0x10000 + 16 * i, .type = NODE_CA, .port_count = 1 };

		topology_builder_link(builder, hub, i, topology_builder_add(builder, &host), 1);
	}
	trial_route(trial, topology_builder_finish(builder), "auto", 1);
}

static void slotted_output_queues_wait_less_by_their_own_input(void **state)
{
	for (unsigned int ports = 2; ports <= 32; ports *= 4) {
		build_one_switch(*state, ports);
		const struct traffic_result *result = trial_run(
			*state, "arrivals=slotted,self=yes,load=0.7,warmup=100us,duration=%uus",
			160000 / ports);

		assert_statistical(wait_in_packet_times(result, 1),
				   md1_wait(0.7) * (ports - 1) / ports);
	}
}

static void fifo_inputs_block_at_the_head(void **state)
{
	static const struct {
		unsigned int ports;
		double throughput;
	} known[] = { { 2, 0.750 }, { 4, 0.655 }, { 8, 0.618 }, { 36, 0.593 }, { 64, 0.590 } };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		build_one_switch(*state, known[i].ports);
		assert_statistical(trial_run(*state, "queues=fifo,self=yes,load=1,duration=%uus",
					     20000 / known[i].ports)
					   ->total.accepted_load.mean,
				   known[i].throughput);
	}
}

static void virtual_output_queues_approach_full_rate(void **state)
{
	build_one_switch(*state, 8);
	assert_statistical(
		trial_run(*state,
			  "queues=matched,arrivals=slotted,self=yes,load=1,buffer=1M,duration=2ms")
			->total.accepted_load.mean,
		1);
	assert_statistical(trial_run(*state, "queues=voq,self=yes,load=1,buffer=1M,duration=2ms")
				   ->total.accepted_load.mean,
			   1);
}

static void each_merge_halves_the_share(void **state)
{
	trial_build(*state, "mesh 7 1", "auto", 1);
	const struct traffic_result *result = trial_run(
		*state, "pattern=incast,load=1,warmup=500us,duration=%.3fns", 3200 * DATAGRAM_NS);
	double share = 1;

	for (unsigned int rank = 6; rank--;) {
		share /= rank ? 2 : 1;
		assert_exact(result->hosts[rank].sent_gbps, share * result->hosts[6].received_gbps);
	}
}

static void assert_vl_shares(struct trial *trial, const char *arbitration, double first,
			     double second)
{
	const struct traffic_result *result =
		trial_run(trial, ONE_FLOW ",load=1,warmup=20us,duration=%.3fns,%s|sl=0|sl=1",
			  100 * (first + second) * DATAGRAM_NS, arbitration);

	assert_exact(result->classes[0].flow.accepted_load.mean, first / (first + second));
	assert_exact(result->classes[1].flow.accepted_load.mean, second / (first + second));
}

/* A packet takes up 33 units of weight. */
static void vls_share_by_weight_in_whole_packets(void **state)
{
	trial_build(*state, "mesh 2 1", "auto", 1);
	assert_vl_shares(*state, "seed=1", 1, 1);
	assert_vl_shares(*state, "vlarb-low=0:33,1:99", 1, 3);
	assert_vl_shares(*state, "vlarb-low=0:34,1:99", 2, 3);
	assert_vl_shares(*state, "vlarb-low=0:1,1:255,0:66", 3, 8);
	assert_vl_shares(*state, "vlarb-low=0:33,1:99,sl2vl=1,0", 3, 1);
	assert_vl_shares(*state, "vlarb-low=0:64,1:0", 1, 0);
	assert_vl_shares(*state, "vlarb-high=1:1,vlarb-low=0:255,high-limit=0", 1, 1);
	assert_vl_shares(*state, "vlarb-high=1:1,vlarb-low=0:255,high-limit=4", 1, 8);
	assert_vl_shares(*state, "vlarb-high=1:1,vlarb-low=0:255,high-limit=255", 0, 1);
}

static void shifts_on_a_whole_tree_never_meet(void **state)
{
	const unsigned int shifts[] = { 1, 5, 16, 37, 64, 127 };

	trial_build(*state, "fattree3 8", "ftree", 1);
	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++) {
		const struct traffic_result *result = trial_run(
			*state, "pattern=shift,shift=%u,load=1,warmup=5us,duration=%.3fns",
			shifts[i], 100 * DATAGRAM_NS);

		assert_exact(result->total.accepted_load.mean, 1);
		assert_near(result->total.max_ns, TRIAL_ONE_WAY_NS(5) + DATAGRAM_NS, 1e-6);
	}
}

/* The most routes between hosts that share a link. */
static double forwarding_index(const struct tables *tables)
{
	const struct topology *topology = tables->topology;
	uint32_t *routes = xcalloc(topology->port_count, sizeof(*routes)), most = 0;
	struct route route;

	for (uint32_t from = 0; from < topology->port_count; from++) {
		for (uint32_t to = 0; topology_is_host(topology, from) && to < topology->port_count;
		     to++) {
			if (to == from || !topology_is_host(topology, to))
				continue;
			assert_int_equal(tables_walk(tables, from, topology->ports[to].lid, &route),
					 0);
			for (unsigned int hop = 0; hop < route.hops; hop++) {
				routes[route.exits[hop]]++;
				most = MAX(most, routes[route.exits[hop]]);
			}
		}
	}
	free(routes);
	return most;
}

static void uniform_traffic_is_bound_by_the_forwarding_index(void **state)
{
	const char *const recipes[] = { "mesh 2 8", "mesh 4 4 2", "random 12 3 3" };
	struct trial *trial = *state;

	for (size_t i = 0; i < ARRAY_SIZE(recipes); i++) {
		trial_build(trial, recipes[i], "auto", 1);
		double bound = (topology_host_count(trial->topology) - 1) /
			       forwarding_index(trial->tables);

		assert_true(bound < 0.7);
		assert_true(trial_run(trial, "load=1,duration=2ms")->total.accepted_load.mean <
			    1.02 * bound);
		assert_exact(trial->result.bottleneck.demand, 1 / bound);
		/* Also in a run so short that the buffers take up the excess. */
		assert_true(trial_run(trial, "load=%g,duration=20us", 1.01 * bound)
				    ->total.is_saturated);
		assert_statistical(trial_run(trial, "load=%g,duration=2ms", 0.9 * bound)
					   ->total.accepted_load.mean,
				   0.9 * bound);
		assert_false(trial->result.total.is_saturated);
	}
}

static void ring_deadlocks_without_a_dateline(void **state)
{
	const char *const queues[] = { "fifo", "voq", "matched" };
	const char *settings = "pattern=shift,shift=3,load=1,buffer=8K,duration=200us";
	struct trial *trial = *state;

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		trial_build(trial, "torus 7 1", "minhop", 1);
		const struct traffic_result *result =
			trial_run(trial, "%s,queues=%s", settings, queues[i]);

		assert_int_equal(result->deadlock_length, 7);
		assert_int_equal(result->total.messages, 0);
		for (size_t hop = 0; hop < 7; hop++) {
			uint32_t far_end = trial->topology->ports[result->deadlock[hop].port].peer;

			assert_int_equal(
				trial->topology->ports[far_end].node,
				trial->topology->ports[result->deadlock[(hop + 1) % 7].port].node);
		}
		uint64_t hops_until_stuck = result->packet_hops;

		/* A lifetime gets it moving again, at a price. */
		trial_run(trial, "%s,queues=%s,hoq-life=4us", settings, queues[i]);
		assert_int_equal(result->deadlock_length, 0);
		assert_true(result->packet_hops > 2 * hops_until_stuck &&
			    result->drops[DROP_LIFETIME]);
		assert_int_equal(trial_run(trial, "%s,queues=%s,hoq-life=1s", settings, queues[i])
					 ->deadlock_length,
				 7);

		trial_build(trial, "torus 7 1", "torus-2QoS", 2);
		assert_non_null(trial->tables->vl_plan);
		assert_int_equal(
			trial_run(trial, "%s,queues=%s", settings, queues[i])->deadlock_length, 0);
		assert_true(result->total.accepted_load.mean > 0.1);
	}
}

static void torus_deadlocks_as_the_verifier_predicts(void **state)
{
	struct trial *trial = *state;

	trial_build(trial, "torus 6 6 2", "minhop", 1);
	assert_false(verify_is_sound(trial->tables, 1));
	assert_true(trial_run(trial, "load=1,duration=300us")->deadlock_length);
	for (unsigned int vls = 1; vls <= 8; vls += 7) {
		trial_build(trial, "torus 6 6 2", "auto", vls);
		assert_true(verify_is_sound(trial->tables, 1));
		assert_false(trial_run(trial, "load=1,duration=300us")->deadlock_length);
		assert_true(trial->result.total.accepted_load.mean > 0.1);
	}
}

static void littles_law_holds(void **state)
{
	struct trial *trial = *state;

	trial_build(trial, "fattree2 12", "auto", 1);
	const struct traffic_result *result = trial_run(trial, "load=0.7,duration=500us");

	assert_statistical(trial->mean_messages,
			   (double)result->total.messages / 500e3 * result->total.latency_ns.mean);
}

static void confidence_intervals_cover_the_truth(void **state)
{
	double truth_ns = TRIAL_ONE_WAY_NS(2) + (1 + md1_wait(0.5)) * DATAGRAM_NS;
	unsigned int covered = 0, covered_by_a_third = 0;

	trial_build(*state, "mesh 2 1", "auto", 1);
	for (unsigned int seed = 1; seed <= 40; seed++) {
		struct estimate latency =
			trial_run(*state, ONE_FLOW ",duration=2ms,seed=%u", seed)->total.latency_ns;

		covered += fabs(latency.mean - truth_ns) < latency.margin;
		covered_by_a_third += fabs(latency.mean - truth_ns) < latency.margin / 3;
	}
	assert_in_range(covered, 34, 40);
	assert_in_range(covered_by_a_third, 12, 28);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRIAL_TEST(idle_path_serialises_once),
		TRIAL_TEST(idle_path_takes_the_time_of_its_slowest_cable),
		TRIAL_TEST(one_flow_loses_only_its_headers),
		TRIAL_TEST(small_buffers_carry_whole_packets_per_round_trip),
		TRIAL_TEST(poisson_arrivals_wait_as_in_md1),
		TRIAL_TEST(slotted_output_queues_wait_less_by_their_own_input),
		TRIAL_TEST(fifo_inputs_block_at_the_head),
		TRIAL_TEST(virtual_output_queues_approach_full_rate),
		TRIAL_TEST(each_merge_halves_the_share),
		TRIAL_TEST(vls_share_by_weight_in_whole_packets),
		TRIAL_TEST(shifts_on_a_whole_tree_never_meet),
		TRIAL_TEST(uniform_traffic_is_bound_by_the_forwarding_index),
		TRIAL_TEST(ring_deadlocks_without_a_dateline),
		TRIAL_TEST(torus_deadlocks_as_the_verifier_predicts),
		TRIAL_TEST(littles_law_holds),
		TRIAL_TEST(confidence_intervals_cover_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
