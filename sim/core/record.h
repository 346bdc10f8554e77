/* What the lab has seen: SMPs by attribute and method, losses, and the rules that were broken. */
#ifndef SIM_CORE_RECORD_H
#define SIM_CORE_RECORD_H

#include <jansson.h>

#include "sim/core/types.h"

/*
 * The rules that a manager can break. A Set of PortState breaks none if it is refused only because
 * the link changed without the manager's knowledge, or because the Set arrived twice.
 */
enum lab_rule {
	RULE_DIRECTED_ROUTE,  /* a path or hop pointer that cannot be followed */
	RULE_VERSION,	      /* an unknown base or class version */
	RULE_UNSUPPORTED,     /* a Set of what is read-only, or what the device does not offer */
	RULE_MODIFIER,	      /* a port, block or position that does not exist */
	RULE_M_KEY,	      /* dropped for its key, which a manager may have to try */
	RULE_EXTENDED_SPEEDS, /* modifier bit 31 where it is unknown, or missing where needed */
	RULE_SIBLING_PORT,    /* a Set for an adapter's port through another */
	RULE_LID,	      /* a LID, MasterSMLID or LMC that a port cannot have */
	RULE_PORT_STATE,      /* a state that cannot follow the present one */
	RULE_PHYSICAL_STATE,
	RULE_LINK_PARAMETER, /* width, speed, MTU, VLs or enforcement beyond the port */
	RULE_LINK_MISMATCH,  /* activated with an MTU or VLs unlike the other end's */
	RULE_LIFETIME,	     /* HOQLife or VLStallCount 0 on a switch port */
	RULE_NO_ROUTE,	     /* an end port activated before its switch can deliver to it */
	RULE_TABLE_TOP,	     /* LinearFDBTop or MulticastFDBTop beyond the table */
	RULE_TABLE_ENTRY,    /* an entry that names a port or VL that does not exist */
	RULE_UMAD,	     /* a write that the kernel refuses, or an invalid P_Key index */
	LAB_RULES,
};

enum { LAB_BREACHES_KEPT = 100 };

struct lab_breach {
	enum lab_rule rule;
	char text[256]; /* names the port and the values */
};

struct lab_record {
	uint64_t smps; /* Gets and Sets sent, resends included, whether or not they arrived */
	uint64_t gets, sets;
	uint64_t traps, represses;
	uint64_t sa_requests, performance_requests;
	uint64_t congestion_gets, congestion_sets;
	uint64_t most_smps_in_flight;		   /* that awaited a reply at one port */
	uint64_t vl15_drops;			   /* for lack of buffer */
	uint64_t lost;				   /* to noise */
	uint64_t first_fall_us, last_route_set_us; /* first link down, last LFT Set; 0 for none */
	uint64_t broken;			   /* the sum of broken_by_rule */
	uint64_t broken_by_rule[LAB_RULES];
	struct lab_breach breaches[LAB_BREACHES_KEPT]; /* the first ones */
	unsigned int breach_count;
};

const struct lab_record *lab_record(const struct lab *lab);
void lab_record_reset(struct lab *lab);
/* How many ends of links that are up, and enhanced ports 0 of running switches, are not Active. */
uint32_t lab_inactive_ports(const struct lab *lab);

/* An attribute's place in the lab's counts of Gets and Sets. All that have no name share 0. */
unsigned int record_slot_of(uint16_t attribute);
const char *lab_rule_name(enum lab_rule rule);
/* What `ibsm-lab stats --json` prints. */
json_t *lab_record_to_json(const struct lab *lab);

#endif
