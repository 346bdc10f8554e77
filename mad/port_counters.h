/* The performance management class, as a client: reading and clearing a port's counters. */
#ifndef MAD_PORT_COUNTERS_H
#define MAD_PORT_COUNTERS_H

#include "mad/mad.h"

/* In the order of the bits that select them for clearing. A set of them is a bit mask. */
enum port_counter {
	COUNTER_SYMBOL_ERRORS,
	COUNTER_LINK_RECOVERIES,
	COUNTER_LINK_DOWNS,
	COUNTER_RECEIVE_ERRORS,
	COUNTER_REMOTE_PHYSICAL_ERRORS,
	COUNTER_RELAY_ERRORS,
	COUNTER_TRANSMIT_DISCARDS,
	COUNTER_TRANSMIT_CONSTRAINT_ERRORS,
	COUNTER_RECEIVE_CONSTRAINT_ERRORS,
	COUNTER_INTEGRITY_ERRORS,
	COUNTER_BUFFER_OVERRUNS,
	COUNTER_VL15_DROPS,
	COUNTER_TRANSMIT_DATA,
	COUNTER_RECEIVE_DATA,
	COUNTER_TRANSMIT_PACKETS,
	COUNTER_RECEIVE_PACKETS,
	COUNTER_TRANSMIT_WAIT,
	PORT_COUNTERS,
	ERROR_COUNTERS = COUNTER_TRANSMIT_DATA,
};

/* What the two data counters count. */
enum { DATA_UNIT_BYTES = 4 };

enum counter_attribute {
	COUNTERS_CLASS_INFO = UMAD_ATTR_CLASS_PORT_INFO,
	COUNTERS_NARROW = 0x12, /* PortCounters: 4 to 32 bits, and they stick at their maximum */
	COUNTERS_WIDE = 0x1d,	/* PortCountersExtended: 64 bits */
};

/*
 * Masks of the counters to read from each attribute. The wide one is used where it has the counter.
 */
struct counter_sources {
	uint32_t narrow, wide;
};

/* As perfquery prints it. */
const char *port_counter_name(enum port_counter counter);
uint64_t port_counter_narrow_max(enum port_counter counter);

/* Both fill a zeroed MAD, except for its TID. */
void port_counters_get(uint8_t *mad, enum counter_attribute attribute, uint8_t port);
void port_counters_clear_narrow(uint8_t *mad, uint8_t port, uint32_t counters);

/* From a ClassPortInfo response. NULL stands for a node that refused to give one. */
struct counter_sources port_counters_sources(const uint8_t *mad);

/* Where an agent wants its requests instead. Each of lid, port_guid and pkey may be 0, for none. */
struct agent_redirect {
	uint64_t port_guid;
	uint32_t qpn, qkey;
	uint16_t lid, pkey;
	uint8_t sl;
};

/* From a response with the status Redirect, which holds a ClassPortInfo whatever was asked. */
struct agent_redirect port_counters_redirect(const uint8_t *mad);

/* The port that a response is about, and one of its counters. */
uint8_t port_counters_port(const uint8_t *mad);
uint64_t port_counters_value(const uint8_t *mad, enum port_counter counter);

#endif
