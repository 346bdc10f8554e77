/*
 * A discrete-event simulation of InfiniBand's data path, packet by packet, on tables that a
 * subnet manager made. docs/traffic.md describes the model. A seed reproduces a run.
 */
#ifndef TRAFFIC_TRAFFIC_H
#define TRAFFIC_TRAFFIC_H

#include "traffic/setup.h"

/* Servers in rank order. Jobs share no port. */
struct traffic_job {
	const char *name;
	uint32_t server_count, rail_count;
	const uint64_t *ports; /* GUIDs, server by server; 0 where a server lacks that rail */
};

/* What the subnet manager programmed. */
struct data_path {
	const struct tables *tables;
	/* Optional: the lab that they come from, for its VLs, lifetimes, multicast and congestion
	 * control. */
	const struct lab *lab;
	/* For multicast without a lab: whether each switch port, by index, is on the tree. */
	const bool *multicast_ports;
	/* Optional: only their ports take part, each job among itself. */
	const struct traffic_job *jobs;
	size_t job_count;
};

enum drop_reason {
	DROP_LOSS,     /* damaged on a cable */
	DROP_LIFETIME, /* too long at the head of a queue */
	DROP_NO_ROUTE, /* the tables lead nowhere, elsewhere or in a circle */
	DROP_NO_VL,    /* its SL maps to VL 15, or to a VL that the link lacks */
	DROP_REASONS,
};

/* The margin is half of the 95% confidence interval; NAN if there was too little to tell. */
struct estimate {
	double mean, margin;
};

/* Loads count headers too, as a share of the senders' link rates. Throughput is payload alone. */
struct flow_result {
	uint32_t senders;
	double offered_load; /* NAN if each message waits for another */
	bool is_saturated;   /* less was accepted than offered, or would be in the long run */
	struct estimate accepted_load, throughput_gbps;
	uint64_t messages; /* latencies are NAN without any */
	struct estimate latency_ns;
	double p50_ns, p99_ns, max_ns;
	uint64_t retransmitted_packets, failed_messages;
};

struct class_result {
	struct traffic_class settings; /* with what was left to the simulator filled in */
	struct flow_result flow;
	double mean_payload_bytes;
	double allreduce_ns; /* one whole operation; NAN for other patterns */
};

/* One direction of a cable, on one VL. use and stall are shares of the time. */
struct lane_result {
	uint32_t port; /* the one that sends */
	uint8_t vl;
	double use, stall;
	uint64_t packets, drops;
};

struct host_result {
	uint32_t port;
	double sent_gbps, received_gbps; /* payload that arrived */
	double cpu_load;
};

/* The figures are NAN for a job without senders. */
struct job_result {
	const char *name; /* the data path's */
	uint32_t senders;
	double throughput_gbps;
	double slowest_share; /* the payload of its slowest port, as a share of that port's rate */
	double allreduce_ns;
};

struct bottleneck {
	uint32_t port; /* the one that sends; NO_INDEX if no demand is known */
	double demand; /* as a share of its rate */
};

struct traffic_result {
	uint64_t warmup_ps, duration_ps;
	uint32_t mtu;
	uint64_t packet_hops; /* with the warm-up, unlike all that follows */
	struct flow_result total;
	struct bottleneck bottleneck;
	struct class_result *classes;
	struct host_result *hosts; /* by rank */
	struct lane_result *lanes; /* those that had anything to send */
	struct job_result *jobs;
	size_t class_count, host_count, lane_count, job_count;
	uint64_t drops[DROP_REASONS];
	bool has_congestion_control;
	uint64_t marked_packets;

	/* Each waits for credits that the next one holds, and the last for the first. */
	struct lane_result *deadlock;
	size_t deadlock_length; /* 0 if there is none */
	uint64_t deadlock_seen_ps;
};

struct traffic;

/* What path points to must outlive the simulation. Fails for settings that make no sense. */
int traffic_create(const struct data_path *path, const struct traffic_setup *setup,
		   struct traffic **traffic, struct error *error);
void traffic_destroy(struct traffic *traffic);

/*
 * Simulates a small part of the run, and gives the share that is done: exactly 1 at the end. Fails
 * if the fabric holds more packets than a machine can be expected to.
 */
int traffic_advance(struct traffic *traffic, double *done, struct error *error);

/* At the end. */
void traffic_result_collect(const struct traffic *traffic, struct traffic_result *result);
void traffic_result_clear(struct traffic_result *result);

#endif
