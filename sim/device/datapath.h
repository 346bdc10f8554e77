/* The link, VL, MTU and P_Key checks on every packet but an SMP: MADs on QP1, and lab_probe(). */
#ifndef SIM_DEVICE_DATAPATH_H
#define SIM_DEVICE_DATAPATH_H

#include "sim/core/model.h"

/* No sound route is longer. */
enum { DATAPATH_MAX_HOPS = ROUTE_MAX_HOPS };

struct data_packet {
	uint16_t pkey, payload_bytes;
	uint8_t sl;
};

/* Whether a packet that came in by the port numbered input may leave by exit. */
enum probe_fate datapath_transmit(const struct lab_port *exit, unsigned int input,
				  const struct data_packet *packet);
/* Whether the other end of the cable then takes it. */
enum probe_fate datapath_receive(const struct lab_port *exit, unsigned int input,
				 const struct data_packet *packet);

/* The index of an entry that admits pkey, a full member's if there is one, or -1. */
int datapath_match_pkey(const struct lab_port *port, uint16_t pkey);
/* The P_Key that a port would send in a partition, or 0 if it is no member. */
uint16_t datapath_own_pkey(const struct lab_port *port, uint16_t partition);

#endif
