/*
 * Who would receive a data packet? The probe follows what is installed: link states, forwarding
 * tables, SL-to-VL maps, MTUs and P_Key checks. It changes nothing, not even a counter.
 */
#ifndef SIM_INSPECT_PROBE_H
#define SIM_INSPECT_PROBE_H

#include "sim/core/types.h"

struct lab_probe {
	uint32_t source; /* an end port */
	uint16_t lid;	 /* unicast or multicast */
	/* The partition. The source sends its own entry for it, as a full member if it can. */
	uint16_t pkey;
	bool forged; /* pkey goes out as it is, whatever the source's table holds */
	uint8_t sl;
	uint16_t payload_bytes;
	uint64_t guid; /* of the DGID, which tells functions with one LID apart; 0 without a GRH */
};

struct probe_receiver {
	uint32_t port;
	uint32_t copies;
};

struct probe_result {
	struct probe_receiver *receivers; /* sorted by port */
	size_t receiver_count;
	/* Why, and at which port, a copy was first dropped. A loop takes precedence. */
	enum probe_fate fate;
	uint32_t dropped_at;
};

void lab_probe(const struct lab *lab, const struct lab_probe *probe, struct probe_result *result);
void probe_result_free(struct probe_result *result);
const char *probe_fate_text(enum probe_fate fate);

#endif
