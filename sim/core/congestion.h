/* What the congestion control agent of a switch, or of an adapter's port, holds. */
#ifndef SIM_CORE_CONGESTION_H
#define SIM_CORE_CONGESTION_H

#include "fabric/tables.h"

enum { LAB_CCT_BLOCK_ENTRIES = 64, LAB_CCT_MAX_BLOCKS = 4, LAB_PORT_MASK_BYTES = 32 };

/* All is 0 after power-on, so nothing is marked or delayed. */
struct lab_congestion {
	uint64_t key;
	uint64_t lease_ends_us; /* 0 unless the last request had a wrong key */
	uint16_t lease_s, violations;
	bool key_is_protected;
	uint32_t control_map; /* the OR of the control maps of all Sets */

	/* A switch's. */
	uint8_t victim_mask[LAB_PORT_MASK_BYTES], credit_mask[LAB_PORT_MASK_BYTES];
	uint8_t threshold, packet_size, starvation_threshold;
	uint16_t return_delay, marking_rate;

	/* An adapter's. */
	bool throttles_by_sl; /* and not by queue pair */
	struct lab_congestion_sl {
		uint16_t timer;
		uint8_t increase, trigger_threshold, least_index;
	} sls[SL_COUNT];
	uint16_t highest_index;
	struct lab_congestion_delay {
		uint8_t shift;
		uint16_t multiplier;
	} delays[LAB_CCT_MAX_BLOCKS * LAB_CCT_BLOCK_ENTRIES];
};

static inline bool lab_port_mask_has(const uint8_t *mask, unsigned int port)
{
	return mask[LAB_PORT_MASK_BYTES - 1 - port / 8] >> port % 8 & 1;
}

#endif
