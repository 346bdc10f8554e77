/* Gives every end port of a topology its LIDs, the same way in the daemon and in dry runs. */
#ifndef FABRIC_LIDS_H
#define FABRIC_LIDS_H

#include "fabric/topology.h"

enum { LID_CLAIMS = 5 };

struct lid_rules {
	uint8_t lmc;
	bool lmc_on_enhanced_port0; /* otherwise a switch has one LID */
	uint16_t top_lid;	    /* the highest that may be used; 0 for all unicast LIDs */
	/*
	 * Optional: the LID that a port would like, or 0. It is called for each rank below
	 * LID_CLAIMS, and all claims of one rank are granted before those of the next. Without this
	 * function, a port claims the LID that it has.
	 */
	uint16_t (*claim)(void *context, const struct topology *topology, uint32_t port,
			  unsigned int rank);
	/* Optional: whether an absent port may want a LID back. Those are given out last. */
	bool (*is_reserved)(void *context, uint16_t lid);
	/* Optional: whether a LID must be given to no port that has not claimed it. */
	bool (*is_forbidden)(void *context, uint16_t lid);
	void *context;
};

/*
 * Grants the claims that are valid and free. Other ports are numbered leaf by leaf, hosts first,
 * so that a repair touches few table blocks. Returns how many were left with LID 0.
 */
uint32_t lids_assign(struct topology *topology, const struct lid_rules *rules);
/* The LMC that an end port gets. */
uint8_t lids_lmc_of(const struct lid_rules *rules, const struct topology *topology, uint32_t port);
/* Rules under which the ports of topology keep the LMC that they have. */
struct lid_rules lids_rules_as_found(const struct topology *topology);

#endif
