/* The lab's handle, and the plain values that its users and all its parts exchange. */
#ifndef SIM_CORE_TYPES_H
#define SIM_CORE_TYPES_H

#include "base/loop.h"
#include "fabric/topology.h"
#include "mad/port.h"

struct lab;

/* What kind of devices the fabric is made of. docs/lab.md has the differences. */
enum lab_profile {
	LAB_PROFILE_CURRENT,
	LAB_PROFILE_LEGACY,  /* up to QDR, small tables, slow firmware, Sets that half succeed */
	LAB_PROFILE_MINIMAL, /* nothing optional: no traps, multicast, enforcement or second VL */
	LAB_PROFILE_NDR,     /* hides extended speeds from a manager that does not ask for them */
	LAB_PROFILE_XDR,     /* like NDR, and a host has separate devices for QP0 and QP1 */
	LAB_PROFILE_MIXED,   /* each node is current, legacy or NDR, as the seed has it */
	/* Devices as another manager has left them, each with the quirk of the same name. */
	LAB_PROFILE_ADAPTIVE_ROUTING,
	LAB_PROFILE_PRIVATE_LFTS,
	LAB_PROFILE_PLANES, /* XDR, and no host has its device for QP0 yet */
	LAB_PROFILES,
	/*
	 * The profiles below this number forward by their LFTs, so any manager can bring them up.
	 */
	LAB_PLAIN_PROFILES = LAB_PROFILE_ADAPTIVE_ROUTING,
};

/* What a single node may do unlike the rest of its profile. docs/lab.md describes each. */
enum lab_quirk {
	QUIRK_STRICT_LFT_TOP = 1 << 0,	 /* refuses LFT blocks above LinearFDBTop */
	QUIRK_FIXED_SL2VL = 1 << 1,	 /* answers a Set with success, and with its old map */
	QUIRK_SL2VL_BIT_1 = 1 << 2,	 /* only bit 1 of OptimizedSLtoVLMappingProgramming */
	QUIRK_SILENT_REMOVAL = 1 << 3,	 /* its kernel shows removal only as EINVAL on write */
	QUIRK_NO_SMI_DEVICE = 1 << 4,	 /* a multi-plane adapter before its SMI device is added */
	QUIRK_ADAPTIVE_ROUTING = 1 << 5, /* forwards by port groups until an LFT Set */
	QUIRK_LASTING_HASHING = 1 << 6,	 /* forwards by port groups, even after LFT Sets */
	QUIRK_PRIVATE_LFTS = 1 << 7,
	QUIRK_PLANES = 1 << 8,
	QUIRK_FIXED_LFT = 1 << 9, /* refuses every Set of its LFT */
	QUIRK_FIXED_MFT = 1 << 10,
	QUIRK_IGNORES_VENDOR_GETS = 1 << 11, /* is silent on GeneralInfo */
	QUIRK_REDIRECTS_COUNTERS = 1 << 20,  /* its performance agent is on another queue pair */
	/* What a manager turns on, and a loss of power off. */
	QUIRKS_OF_SETTINGS = QUIRK_ADAPTIVE_ROUTING | QUIRK_LASTING_HASHING | QUIRK_PRIVATE_LFTS,
	/* With any of these, the LFT is not what forwards. */
	QUIRKS_OF_FORWARDING = QUIRKS_OF_SETTINGS | QUIRK_PLANES,
};

const char *lab_profile_name(enum lab_profile profile);
/* The profile, or -ENOENT. */
int lab_profile_find(const char *name);

struct lab_options {
	enum lab_profile profile;
	bool timing;	/* links and agents take time, and a full VL15 buffer drops */
	bool keep_lids; /* ports start with the topology's LIDs instead of none */
	uint64_t seed;
};

/* The topology that gives the indices, as it was passed in. */
const struct topology *lab_topology(const struct lab *lab);
/* The first host, as programs are attached by default; else a switch's port 0, or NO_INDEX. */
uint32_t lab_first_host(const struct lab *lab);

struct lab_noise {
	double loss;	   /* of any MAD, request or reply */
	double delay;	   /* a MAD is late by up to delay_us, so that others overtake it */
	double duplicate;  /* a MAD arrives twice */
	double busy;	   /* an SMA does nothing and says that it is busy */
	double reply_loss; /* a Set is applied, and its reply lost */
	double trap_loss;
	uint64_t delay_us;
	bool keeps_order; /* as one route does: a late SMP holds up those behind it at its SMA */
};

/* In the order of PortCounters' select bits. */
enum lab_counter {
	LAB_SYMBOL_ERRORS,
	LAB_LINK_RECOVERIES,
	LAB_LINK_DOWNS,
	LAB_RECEIVE_ERRORS,
	LAB_REMOTE_PHYSICAL_ERRORS,
	LAB_RELAY_ERRORS,
	LAB_TRANSMIT_DISCARDS,
	LAB_TRANSMIT_CONSTRAINT_ERRORS,
	LAB_RECEIVE_CONSTRAINT_ERRORS,
	LAB_INTEGRITY_ERRORS, /* raises trap 129 */
	LAB_BUFFER_OVERRUNS,  /* raises trap 130 */
	LAB_VL15_DROPS,
	LAB_TRANSMIT_DATA, /* in units of four bytes */
	LAB_RECEIVE_DATA,
	LAB_TRANSMIT_PACKETS,
	LAB_RECEIVE_PACKETS,
	LAB_TRANSMIT_WAIT,
	LAB_COUNTERS,
};

/* As perfquery prints it: "SymbolErrorCounter" and so on. */
const char *lab_counter_name(enum lab_counter counter);

struct lab_vlarb_entry {
	uint8_t vl, weight;
};

enum { LAB_VLARB_ENTRIES = 64 };

/* Entries beyond PortInfo's capacities are zero. */
struct lab_vlarb {
	struct lab_vlarb_entry low[LAB_VLARB_ENTRIES], high[LAB_VLARB_ENTRIES];
};

/* A Set that an SMA has executed. */
struct lab_set {
	uint32_t node;
	uint32_t sender; /* the end port that the Set came from */
	uint16_t attribute;
	uint32_t modifier;
	uint16_t status; /* some devices apply part of a Set that they refuse */
};

/* A Get or Set of SwitchInfo that a switch has executed. */
struct lab_switch_info_access {
	uint32_t node;
	uint32_t sender;    /* the end port that the request came from */
	const uint8_t *set; /* the data of a Set; NULL for a Get */
	bool had_change;    /* PortStateChange before the request */
};

/* What becomes of a data packet. */
enum probe_fate {
	PROBE_DELIVERED,
	PROBE_NOT_MEMBER, /* the source lacks the P_Key */
	PROBE_LINK_INACTIVE,
	PROBE_NO_ROUTE,
	PROBE_LOOP,
	PROBE_WRONG_PORT, /* it reached an end port that has another LID */
	PROBE_VL_DROPPED, /* mapped to VL 15, or to a VL that an end does not operate */
	PROBE_TOO_LONG,
	PROBE_FILTERED,	    /* by a switch port's partition enforcement */
	PROBE_PKEY_REFUSED, /* by the receiver */
};

#endif
