/* Patterns, arrivals and sizes; refusals; and random settings on random fabrics. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "tests/support/files.h"
#include "tests/traffic/trial.h"
#include "traffic/network.h"

#define DATAGRAM_NS ((2048 + DATAGRAM_OVERHEAD) * TRIAL_NS_PER_BYTE)
#define GBPS_AT(load) ((load)*2048 * 8 / DATAGRAM_NS)

static void balanced_patterns_reach_all_alike(void **state)
{
	const char *const patterns[] = { "uniform", "permutation", "shift", "All-to-all" };

	trial_build(*state, "fattree2 4", "auto", 1);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		const struct traffic_result *result = trial_run(
			*state, "pattern=%s,load=0.3,arrivals=periodic,duration=5ms", patterns[i]);

		for (size_t rank = 0; rank < result->host_count; rank++)
			assert_near(result->hosts[rank].received_gbps, GBPS_AT(0.3),
				    i ? 0.001 : 0.04);
	}
}

static void a_hot_spot_gets_its_share(void **state)
{
	trial_build(*state, "fattree2 4", "auto", 1);
	const struct traffic_result *result = trial_run(
		*state, "pattern=hotspot,to=node00002,hot-share=30%%,load=0.2,duration=10ms");

	assert_statistical(result->hosts[2].received_gbps, 7 * GBPS_AT(0.2) * (0.3 + 0.7 / 7));
}

static void allreduce_takes_two_rounds_of_steps(void **state)
{
	trial_build(*state, "torus 5 1", "minhop", 1);
	assert_near(trial_run(*state, "pattern=allreduce,duration=2ms")->classes[0].allreduce_ns,
		    2 * 4 * (TRIAL_ONE_WAY_NS(2) + DATAGRAM_NS), 0.001);
}

static void an_all_to_all_includes_a_port_whose_rail_no_other_server_has(void **state)
{
	struct trial *trial = *state;
	uint64_t guids[4] = { 0 };
	size_t count = 0;

	trial_build(trial, "fattree2 4", "auto", 1);
	for (uint32_t port = 0; count < 3; port++)
		if (topology_is_host(trial->topology, port))
			guids[count++] = trial->topology->ports[port].guid;
	trial->job = &(struct traffic_job){ "two servers", 2, 2, guids };
	assert_int_equal(trial_run(trial, "pattern=alltoall,duration=20us")->jobs[0].senders, 3);
	assert_int_equal(trial_run(trial, "pattern=allreduce,duration=20us")->jobs[0].senders, 2);
	trial->job = NULL;
}

static void a_matrix_is_read_as_people_save_it(void **state)
{
	const char *const files[] = {
		"node00000 node00003 3\nnode00000 node00005\nnode00001 node00005 2\n",
		"\xef\xbb\xbfSource,Destination,Bytes\r\n\"node00000 HCA-1\", node00003, 3e6\r\n\r\n"
		"node00001 HCA-1,node00005,2000000 # backup\r\nnode00000,node00005,1e6",
	};
	char settings[128];

	trial_build(*state, "fattree2 4", "auto", 1);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const struct traffic_result *result =
			trial_run(*state, "matrix=%s,load=0.4,duration=20ms", test_file(files[i]));

		assert_int_equal(result->total.senders, 2);
		assert_statistical(result->hosts[3].received_gbps, GBPS_AT(0.3));
		assert_statistical(result->hosts[5].received_gbps, GBPS_AT(0.1 + 0.2));
	}
	snprintf(settings, sizeof(settings), "matrix=%s",
		 test_file("node00000 node00001\nnode00000 nobody\n"));
	assert_contains(trial_refuse(*state, settings), ":2: ");
}

static void a_host_file_gives_the_ranks(void **state)
{
	trial_build(*state, "mesh 5 1", "auto", 1);
	const struct traffic_result *result =
		trial_run(*state, "pattern=pingpong,duration=100us,hosts=%s",
			  test_file("node00003\n# spare\nnode00000\nnode00001\n"));

	assert_int_equal(result->host_count, 3);
	assert_exact(result->total.max_ns, TRIAL_ONE_WAY_NS(3) + DATAGRAM_NS);
}

static void sizes_and_arrivals_keep_the_load(void **state)
{
	static const struct {
		const char *settings;
		double mean_bytes;
	} cases[] = {
		{ "payload=64-4K", 2080 },
		{ "payload=exp:3000", 3000 },
		{ "payload=64@9+4K@1", 467.2 },
		{ "arrivals=slotted", 2048 },
		{ "burst=4", 2048 },
	};

	trial_build(*state, "mesh 2 1", "auto", 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct flow_result *flow =
			&trial_run(*state, "%s,duration=40ms", cases[i].settings)->total;

		assert_statistical(flow->accepted_load.mean, 0.5);
		assert_statistical(flow->throughput_gbps.mean * 40e6 / 8 / (double)flow->messages,
				   cases[i].mean_bytes);
	}
}

/* So rare that bursts do not meet: the messages of each wait 0 to 9 packet times. */
static void percentiles_follow_a_burst(void **state)
{
	trial_build(*state, "mesh 2 1", "auto", 1);
	const struct flow_result *flow =
		&trial_run(*state, "burst=9,load=0.0001,duration=1s")->total;

	assert_near(flow->p50_ns, TRIAL_ONE_WAY_NS(2) + 5 * DATAGRAM_NS, 0.004);
	assert_near(flow->p99_ns, TRIAL_ONE_WAY_NS(2) + 9 * DATAGRAM_NS, 0.004);
}

static void a_vl_of_its_own_escapes_congestion(void **state)
{
	const char *format =
		"from=node00000,pattern=shift,shift=3,load=0.05|name=incast,pattern=incast,to=node00004,load=1,from=node00001,node00005";
	struct trial *trial = *state;

	trial_build(trial, "mesh 2 3", "auto", 1);
	double shared_ns = trial_run(trial, "duration=1ms|sl=0,%s", format)->classes[0].flow.p50_ns;
	double apart_ns = trial_run(trial, "duration=1ms|sl=1,%s", format)->classes[0].flow.p50_ns;

	assert_true(apart_ns < TRIAL_ONE_WAY_NS(2) + 2 * DATAGRAM_NS);
	assert_true(shared_ns > apart_ns + DATAGRAM_NS);
}

/* With a short lifetime, which no packet reaches here, every packet goes through the queues. */
static void booking_a_cable_gives_what_queueing_gives(void **state)
{
	static const char *const workloads[] = { "load=0.5", "load=0.85", "load=0.6,payload=64-16K",
						 "load=0.4,burst=8" };
	struct trial *trial = *state;

	trial_build(trial, "fattree2 8", "auto", 1);
	for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++) {
		struct flow_result booked =
			trial_run(trial, "%s,duration=300us,warmup=50us", workloads[i])->total;
		struct flow_result queued =
			trial_run(trial, "%s,duration=300us,warmup=50us,hoq-life=90us",
				  workloads[i])
				->total;

		assert_int_equal(trial->result.drops[DROP_LIFETIME], 0);
		assert_near(booked.accepted_load.mean, queued.accepted_load.mean, 0.002);
		assert_near(booked.latency_ns.mean, queued.latency_ns.mean, 0.005);
		assert_near(booked.p99_ns, queued.p99_ns, 0.02);
	}
}

static uint64_t default_duration_ps(const struct trial *trial, const char *settings)
{
	struct traffic_setup setup;
	struct traffic *traffic = NULL;

	traffic_setup_init(&setup);
	assert_int_equal(traffic_setup_apply(&setup, settings, NULL), 0);
	assert_int_equal(traffic_create(&(struct data_path){ .tables = trial->tables }, &setup,
					&traffic, NULL),
			 0);

	uint64_t duration_ps = traffic->duration_ps;

	traffic_destroy(traffic);
	return duration_ps;
}

/* On 2,048 hosts, at half load, a sender's 600 packets take 200 us. */
static void only_a_run_far_from_saturation_is_short(void **state)
{
	static const char *const slow_to_settle[] = {
		"queues=fifo", "buffer=8K",	  "burst=4", "bus=pcie3x8",
		"service=rd",  "pattern=hotspot", "depth=1", "cable-delay=5us",
	};
	struct trial *trial = *state;

	trial_build(trial, "fattree2 64", "auto", 1);
	assert_int_equal(default_duration_ps(trial, "load=0.5"), 67 * PS_PER_US);
	assert_int_equal(default_duration_ps(trial, "load=0.8"), 125 * PS_PER_US);
	for (size_t i = 0; i < sizeof(slow_to_settle) / sizeof(*slow_to_settle); i++)
		assert_true(default_duration_ps(trial, slow_to_settle[i]) >= 200 * PS_PER_US);
}

static void demand_foretells_the_use_of_the_busiest_link(void **state)
{
	char matrix[64];
	const char *const workloads[] = {
		"pattern=alltoall",
		"self=yes",
		"pattern=hotspot,hot-share=0.4",
		"pattern=incast",
		"pattern=permutation",
		"from=node00001,node00002",
		matrix,
	};

	snprintf(matrix, sizeof(matrix), "matrix=%s",
		 test_file("node00000 node00005 2\nnode00000 node00001\nnode00003 node00004 2\n"));
	trial_build(*state, "mesh 3 2", "auto", 1);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(workloads); i++) {
		const struct traffic_result *result = trial_run(
			*state,
			"%s,operation=%s,load=0.15,payload=4K,arrivals=periodic,duration=20ms",
			workloads[i / 2], i % 2 ? "read" : "send");
		double highest = 0, there = 0;

		for (size_t lane = 0; lane < result->lane_count; lane++) {
			highest = fmax(highest, result->lanes[lane].use);
			there += result->lanes[lane].port == result->bottleneck.port ?
					 result->lanes[lane].use :
					 0;
		}
		assert_near(highest, result->bottleneck.demand, 0.03);
		assert_near(there, result->bottleneck.demand, 0.03);
	}
}

static void the_warm_up_lasts_until_the_buffers_are_full(void **state)
{
	const char *settings = "pattern=incast,buffer=1M,duration=30us";

	trial_build(*state, "mesh 2 4", "auto", 1);
	assert_int_equal(trial_run(*state, "%s,load=0.1", settings)->warmup_ps, 10 * PS_PER_US);
	assert_true(trial_run(*state, "%s,load=1", settings)->warmup_ps > 80 * PS_PER_US);
}

static void a_seed_reproduces_a_run(void **state)
{
	const char *settings = "payload=exp:4K,loss=0.001,ack-timeout=20us,duration=200us";

	trial_build(*state, "fattree2 4", "auto", 1);
	double first = trial_run(*state, "%s,seed=7", settings)->total.latency_ns.mean;

	assert_true(trial_run(*state, "%s,seed=8", settings)->total.latency_ns.mean != first);
	assert_true(trial_run(*state, "%s,seed=7", settings)->total.latency_ns.mean == first);
}

static void nonsense_is_refused_with_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "load=1.5", "load: '1.5' is not a share" },
		{ "load=nan", "load: 'nan'" },
		{ "load=0", "load: '0'" },
		{ "payload=0", "payload: '0'" },
		{ "payload=4K-64", "payload: '4K-64'" },
		{ "duration=5", "with its unit" },
		{ "ack-timeout=1ns", "from 8us" },
		{ "rate=3xEDR", "rate: '3xEDR'" },
		{ "mtu=1500", "256, 512" },
		{ "pattern=star", "one of uniform, hotspot" },
		{ "colour=red", "no setting 'colour'" },
		{ "seed=1|buffer=1K", "for one class alone" },
		{ "buffer=2K", "cannot hold a packet" },
		{ "service=ud,payload=8K", "exceed the MTU" },
		{ "service=ud,operation=write", "no RDMA" },
		{ "service=uc,operation=read", "needs a reliable service" },
		{ "load=0.1,interval=1us", "either a load or an interval" },
		{ "shift=2", "no effect on the pattern uniform" },
		{ "shift=2|sl=0|pattern=incast", "no effect on the pattern uniform" },
		{ "pattern=pingpong,load=0.1", "no effect on the pattern pingpong" },
		{ "pattern=shift,shift=8", "send to itself" },
		{ "pattern=incast,to=nobody", "to: " },
		{ "pattern=incast,to=node00001,from=node00001", "no host has another" },
		{ "payload=16,load=1,duration=100s", "give a shorter duration" },
	};

	trial_build(*state, "fattree2 4", "auto", 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_contains(trial_refuse(*state, cases[i][0]), cases[i][1]);
}

#define PICK(rng, ...) pick(rng, (const char *const[]){ __VA_ARGS__, NULL })

static const char *pick(struct rng *rng, const char *const *choices)
{
	uint32_t count = 0;

	while (choices[count])
		count++;
	return choices[rng_below(rng, count)];
}

static void draw_class(struct rng *rng, char *text, size_t size)
{
	const char *pattern = PICK(rng, "uniform,load=1", "uniform,burst=8", "incast", "hotspot",
				   "alltoall,load=0.1", "permutation,load=1");
	const char *service =
		PICK(rng, "ud,payload=1-256", "uc,payload=exp:2K", "rc,payload=64+20K",
		     "rd,payload=1K,operation=write", "rc,payload=exp:8K,operation=read",
		     "rd,payload=5K,operation=read");

	snprintf(text, size, "pattern=%s,service=%s,sl=%u", pattern, service, rng_below(rng, 3));
}

/* Besides what every trial checks: routes that are proven safe never deadlock. */
static void random_runs_conserve_packets_and_credits(void **state)
{
	const char *given = getenv("IBSM_TEST_SEEDS");

	for (uint64_t seed = 1; seed <= (given ? strtoull(given, NULL, 10) : 40); seed++) {
		struct rng rng = { seed };
		char classes[2][128];
		const char *recipe =
			PICK(&rng, "fattree2 4", "torus 4 4 1", "random 10 3 2", "dragonfly 2 1 2");

		trial_build(*state, recipe, "auto", rng_below(&rng, 2) ? 1 : 8);
		draw_class(&rng, classes[0], sizeof(classes[0]));
		draw_class(&rng, classes[1], sizeof(classes[1]));
		const char *queues = PICK(&rng, "fifo", "voq", "matched");
		const char *buffer = PICK(&rng, "4224", "12K", "64K,mtu=256");
		const char *trouble = PICK(&rng, "loss=0", "loss=0", "loss=2%", "hoq-life=500ns");
		const char *host = PICK(&rng, "bus=none", "bus=pci-x", "cpu-per-message=90ns",
					"cable-delay=0,switch-latency=0,adapter-latency=0");
		const struct traffic_result *result =
			trial_run(*state,
				  "seed=%" PRIu64
				  ",duration=60us,ack-timeout=15us,queues=%s,buffer=%s,%s,%s|%s|%s",
				  seed, queues, buffer, trouble, host, classes[0], classes[1]);

		if (result->deadlock_length || result->drops[DROP_NO_ROUTE] ||
		    result->drops[DROP_NO_VL] || !result->lane_count)
			fail_msg("seed %" PRIu64, seed);
		for (size_t i = 0; i < result->lane_count; i++)
			assert_true(result->lanes[i].use <= 1 && result->lanes[i].stall <= 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRIAL_TEST(balanced_patterns_reach_all_alike),
		TRIAL_TEST(a_hot_spot_gets_its_share),
		TRIAL_TEST(allreduce_takes_two_rounds_of_steps),
		TRIAL_TEST(an_all_to_all_includes_a_port_whose_rail_no_other_server_has),
		TRIAL_TEST(a_matrix_is_read_as_people_save_it),
		TRIAL_TEST(a_host_file_gives_the_ranks),
		TRIAL_TEST(sizes_and_arrivals_keep_the_load),
		TRIAL_TEST(percentiles_follow_a_burst),
		TRIAL_TEST(a_vl_of_its_own_escapes_congestion),
		TRIAL_TEST(booking_a_cable_gives_what_queueing_gives),
		TRIAL_TEST(only_a_run_far_from_saturation_is_short),
		TRIAL_TEST(demand_foretells_the_use_of_the_busiest_link),
		TRIAL_TEST(the_warm_up_lasts_until_the_buffers_are_full),
		TRIAL_TEST(a_seed_reproduces_a_run),
		TRIAL_TEST(nonsense_is_refused_with_its_cause),
		TRIAL_TEST(random_runs_conserve_packets_and_credits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
