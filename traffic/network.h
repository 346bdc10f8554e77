/*
 * The state that the layers of a simulation share, and the events that drive them. From the top:
 * workload, transport, adapter and host_cost at the ends, switch between them, then link.
 */
#ifndef TRAFFIC_NETWORK_H
#define TRAFFIC_NETWORK_H

#include "base/rng.h"
#include "traffic/agenda.h"
#include "traffic/forwarding.h"
#include "traffic/packet.h"
#include "traffic/traffic.h"

/* Each comment starts with the type of the event's target. */
enum event_kind {
	EVENT_HEAD_AT_SWITCH,  /* packet */
	EVENT_CAN_CUT_THROUGH, /* packet: enough of it has come in to keep a faster output busy */
	EVENT_FIRST_IN_FIFO,   /* packet */
	EVENT_TAIL_AT_ADAPTER, /* packet */
	EVENT_FETCHED,	       /* packet: it has crossed the host's bus; the amount is its VL */
	EVENT_DELAY_OVER,      /* pair_end that congestion control held back */
	EVENT_SENT,	       /* link */
	EVENT_CREDITS,	       /* lane; the amount is in blocks */
	EVENT_LIFETIME,	       /* lane */
	EVENT_MATCH,	       /* switch_state */
	EVENT_SOURCE_DUE,      /* source */
	EVENT_SOURCE_PROMPTED, /* source: the message that it waited for has arrived */
	EVENT_POSTED,	       /* message */
	EVENT_ACK_TIMERS,      /* none */
	EVENT_END_OF_STEP,     /* none */
};

/* The room that a packet takes up in a switch until its tail has left. */
struct buffer_hold {
	struct lane *lane;
	struct packet *original; /* for a multicast copy, which holds it with its siblings */
	uint32_t blocks;
};

/* One direction of a cable. */
struct link {
	struct lane *lanes; /* by VL */
	uint64_t sl2vl;
	uint64_t *sl2vl_by_input; /* instead of sl2vl, where inputs differ */
	struct arbiter *arbiter;  /* NULL if the run needs only VL 0 */
	struct buffer_hold hold;  /* to be freed at sent_ps; no lane if there is none */
	uint8_t lane_count;	  /* 0 without a cable */
	uint8_t input_count;
	uint8_t last_vl; /* of the last packet */
	bool is_from_switch;
	bool owes_sent;	  /* its adapter still counts the last packet as fetched and not sent */
	bool is_crossing; /* with matched queues: the far switch is forwarding one of its packets */

	double ps_per_byte;
	uint64_t delay_ps;    /* of the cable, and of the devices' pipelines */
	uint64_t hoq_life_ps; /* 0 for ever */
	uint32_t port;
	uint32_t to_switch; /* its index; NO_INDEX if it leads to an adapter */
	uint32_t from_rank; /* of a host at that end, or NO_INDEX */
} __attribute__((aligned(64)));

enum { NO_HOST = UINT16_MAX };

/*
 * One VL of a link: the packets that wait for it, and the buffer at its far end. A packet that is
 * booked reads only the first cache line, and not the link, so that a large fabric fits the cache.
 */
struct lane {
	double ps_per_byte; /* as in the link */
	uint64_t delay_ps;  /* as in the link */
	uint64_t busy_ps, packets;
	uint32_t credits;
	uint16_t far_end;  /* the index of a switch, the rank of a host, or NO_HOST */
	uint8_t to_number; /* of the port at the far end */
	bool ends_at_switch;
	/* The first lane keeps these for the whole link. */
	uint64_t start_ps, sent_ps; /* when the last packet that it was given begins and ends */
	uint32_t booked_inputs;	    /* a bit for each, modulo 32, whose packet has yet to begin */
	uint16_t bookable_sls;	    /* a bit for each; none unless it has one VL and no marking */
	bool awaits_sent; /* EVENT_SENT is scheduled; it is left out if nothing depends on it */

	struct link *link;
	struct packet_queue waiting; /* the first packet of each input, in their order of turns */
	struct packet **input_tails; /* the last of each, by input */
	uint64_t stalled_since_ps;   /* NEVER unless the first packet lacks credits */
	uint64_t stall_ps, first_since_ps;
	uint8_t vl;
	bool has_lifetime, lifetime_is_running;
	bool fifo_is_blocked; /* with FIFO queues: a packet has the turn, and fifo has the others */

	struct packet_queue fifo;
	uint64_t drops;
} __attribute__((aligned(64)));

struct switch_state {
	struct link *outputs; /* by port number */
	struct lane *lanes;   /* by port number, and then by VL */
	uint8_t port_count;
	bool match_is_due;
};

enum { PREFETCH_MAX_REACH = 40 }; /* a pipeline's depths times its spacing */

/* For prefetch.c: the targets of the coming events of one kind. */
struct prefetch_line {
	size_t taken, count;
	void *targets[AGENDA_PREVIEW_EVENTS + PREFETCH_MAX_REACH];
};

struct traffic {
	uint64_t now_ps;
	struct agenda *agenda;
	struct packet_pool pool;
	struct rng chance_rng;		     /* for losses and marks */
	struct congestion_model *congestion; /* NULL without congestion control */
	uint64_t packet_hops, marked_packets;
	uint64_t drops[DROP_REASONS];

	struct data_path path;
	const struct topology *topology;
	struct link *links;	       /* by the index of the sending port */
	struct lane *lanes;	       /* by the index of the sending port, and then by VL */
	struct switch_state *switches; /* by switch index */
	struct forwarding forwarding;
	unsigned int vls;
	uint32_t mtu, buffer_blocks;
	double fastest_ps_per_byte, most_blocks_per_ps;
	bool has_mixed_rates;

	struct host *hosts; /* by rank */
	uint32_t host_count;
	struct job_member *members; /* by rank; NULL without jobs */
	struct workload *workloads; /* one for each class */
	struct queue_pair *pairs;   /* a hash of the connections that are in use */
	struct pool messages;
	uint64_t open_messages;
	bool ack_timers_are_running;
	bool adapters_can_book; /* they send in the order of posting, and at once if they can */

	struct bottleneck bottleneck;
	uint64_t warmup_ps, duration_ps;
	uint64_t warmup_round_ps; /* the warm-up has two rounds, or more until it settles */
	uint64_t made_before_round, ended_before_round, ended_in_previous_round;
	unsigned int steps_done, batch;
	struct lane **deadlock;
	size_t deadlock_length;
	uint64_t deadlock_seen_ps;
	uint64_t hops_at_deadlock_search;

	struct traffic_setup setup;
	struct prefetch_line prefetch_lines[EVENT_END_OF_STEP + 1]; /* by kind */
	bool many_are_queued; /* of the packets in the last preview */
};

/* Makes the links and switches. The hosts' ranks are left to adapters_create(). */
void network_create(struct traffic *traffic);
void network_destroy(struct traffic *traffic);

static inline size_t network_lane_count(const struct traffic *traffic)
{
	return (size_t)traffic->topology->port_count * traffic->vls;
}

/* These two do not read the link, which may not be in the cache. */
static inline uint32_t network_port_of(const struct traffic *traffic, const struct link *link)
{
	return (uint32_t)(link - traffic->links);
}

static inline struct lane *network_lanes_of(const struct traffic *traffic, const struct link *link)
{
	return &traffic->lanes[(size_t)network_port_of(traffic, link) * traffic->vls];
}

static inline void network_schedule(struct traffic *traffic, uint64_t time_ps, enum event_kind kind,
				    void *target)
{
	agenda_add(traffic->agenda, time_ps, target, kind, 0);
}

#endif
