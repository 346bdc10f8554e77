/* How kinds of devices differ. Each oddity has been seen on some hardware; see docs/lab.md. */
#ifndef SIM_CORE_PROFILES_H
#define SIM_CORE_PROFILES_H

#include "base/rng.h"
#include "sim/core/types.h"

struct device_profile {
	/* Capacities. MTUs and VLs are PortInfo's codes. */
	enum link_speed top_speed;
	uint8_t adapter_mtu, switch_mtu, adapter_vls, switch_vls;
	uint8_t adapter_guids, vlarb_entries;
	uint8_t congestion_blocks; /* of an adapter's table; 0 without congestion control */
	uint16_t adapter_pkeys, switch_pkeys, enforcement_pkeys;
	uint16_t lft_entries, mft_entries;
	uint32_t capabilities; /* of end ports, apart from what speeds imply */
	bool optimized_sl2vl, extended_counters, has_vendor_attributes;

	/* Timing. */
	uint16_t service_us;
	uint16_t forwarding_us; /* not 0 if a switch's firmware relays directed routes */
	uint8_t vl15_buffers;	/* SMPs that can wait while one is served */

	/* Oddities. */
	bool applies_part_of_bad_set;
	/* A Set for another port of the adapter succeeds, without effect. */
	bool ignores_sibling_sets;
	/* Given the full and the limited key of one partition, it clears the later entry. */
	bool blanks_doubled_pkeys;
	bool may_lose_reply_to_down;
	bool repeats_traps;
	bool refuses_mft_top;
	bool starts_with_zeroed_lft;
	bool starts_with_closed_mft;
	bool base_port0_reads_down;
	bool hides_extended_speeds;
	bool keeps_sm_until_reregistered;
	bool splits_devices; /* a host has one device for QP0 and another for QP1 */
};

/* The profile of the next node. Only a mixed fabric draws from rng. */
const struct device_profile *device_profile_pick(enum lab_profile profile, struct rng *rng);
/* The set of enum lab_quirk with which every node of a profile starts. */
unsigned int device_profile_quirks(enum lab_profile profile);

#endif
