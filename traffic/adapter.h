/*
 * A simulated channel adapter. For each VL it takes a packet from each queue pair in turn, and
 * fetches a few from memory before the cable needs them. A packet that arrives holds its credits
 * until it is in memory.
 */
#ifndef TRAFFIC_ADAPTER_H
#define TRAFFIC_ADAPTER_H

#include <sys/queue.h>

#include "traffic/host_cost.h"
#include "traffic/network.h"

/* The requester or the responder of a queue pair, as its adapter sees it. */
struct pair_end {
	struct queue_pair *pair;
	STAILQ_ENTRY(pair_end) in_line;
	bool is_in_line;
};

struct send_line {
	STAILQ_HEAD(, pair_end) ends;
	unsigned int fetched; /* packets that are made and not yet sent */
};

struct host {
	struct link *link;
	struct send_line *lines; /* by VL */
	uint64_t receiver_free_ps;
	uint64_t sent_bytes, received_bytes;
	uint16_t lid, rank;
	struct host_cost cost;
} __attribute__((aligned(64)));

/* Whether a port is a host with a cable and a LID. */
bool adapter_can_take_part(const struct topology *topology, uint32_t port);
/*
 * Creates the hosts in rank order: as the jobs or the setup's hosts_file list them, or else all
 * that can take part, sorted by name.
 */
int adapters_create(struct traffic *traffic, struct error *error);
void adapters_destroy(struct traffic *traffic);
/* The rank of the host with this name. Fails if it takes no part in the run. */
int adapter_find(const struct traffic *traffic, const char *name, uint32_t *rank,
		 struct error *error);

/* Notes that an end has a packet to send on sl. Nothing moves until adapter_run(). */
void adapter_line_up(struct host *host, struct pair_end *end, unsigned int sl);
void adapter_run(struct traffic *traffic, struct host *host);
/* Sends a packet without waiting for a queue pair's turn, as for an acknowledgement. */
void adapter_send(struct traffic *traffic, struct host *host, struct packet *packet);

/* The packets that are made only because of booking: an adapter would not have fetched them yet. */
uint64_t adapters_count_early_packets(const struct traffic *traffic);

/* Whether more is waiting than the packet that the adapter's link has just taken. */
bool adapter_has_backlog(const struct traffic *traffic, const struct link *link);
/* The link's last packet is out, which makes room to fetch another. */
void adapter_count_sent(struct traffic *traffic, const struct link *link);

void adapter_on_fetched(struct traffic *traffic, struct packet *packet, unsigned int vl);
void adapter_on_delay_over(struct traffic *traffic, struct pair_end *end);
void adapter_on_tail(struct traffic *traffic, struct packet *packet);

#endif
