/* A MAD on its way. It is a plain value: whoever makes it wait keeps a copy. */
#ifndef SIM_DEVICE_PACKET_H
#define SIM_DEVICE_PACKET_H

#include "mad/sa.h"
#include "sim/core/model.h"

struct global_route {
	uint8_t source[GID_BYTES], destination[GID_BYTES];
	uint32_t flow_label;
	uint8_t hop_limit, traffic_class;
};

struct packet {
	struct lab_port *source; /* the end port that sent it */
	struct lab_port *port;	 /* where it is: at the end, the port by which it came in */
	uint64_t time_us;	 /* when it is there; 0 without timing or delay */
	unsigned int hops;
	bool held_up;	  /* delayed: it joins the SMA's queue only at time_us */
	bool from_driver; /* a request of a struct port_driver to its own firmware */
	uint16_t slid, dlid, pkey;
	uint32_t qpn,
		qkey; /* as its sender named them; only an agent that redirects looks at them */
	uint8_t sl;
	bool has_grh;
	struct global_route grh;
	uint8_t mad[MAD_BYTES];
};

static inline struct lab *packet_lab(const struct packet *packet)
{
	return packet->source->node->lab;
}

static inline uint8_t packet_class(const struct packet *packet)
{
	return packet->mad[offsetof(struct umad_hdr, mgmt_class)];
}

static inline uint8_t packet_method(const struct packet *packet)
{
	return packet->mad[offsetof(struct umad_hdr, method)];
}

/* Sends a packet from its source, to whatever agent or kernel it reaches. Changes it. */
void packet_send(struct packet *packet);
/* Sends an arrived packet, whose MAD is now the answer, back where it came from. */
void packet_send_back(struct packet *packet);
/* The noise that applies between a packet's source and its present port. */
const struct lab_noise *packet_noise(const struct packet *packet);

#endif
