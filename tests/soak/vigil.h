/*
 * What must hold at every moment, checked after each Set that a device executes: tenants do not
 * mix, no loop forms, no port changes its LID, and no M_Key is set before it is stored.
 */
#ifndef TESTS_SOAK_VIGIL_H
#define TESTS_SOAK_VIGIL_H

#include "tests/soak/world.h"

struct vigil;

struct vigil *vigil_create(struct world *world);
void vigil_destroy(struct vigil *vigil);

/* A node's tables were changed behind the managers' backs. A loop that this made is not theirs. */
void vigil_note_tampering(struct vigil *vigil, uint32_t node);
/* A twin may be given other LIDs. So may the original, if it holds none to speak for it. */
void vigil_note_identity(struct vigil *vigil, uint32_t twin, uint32_t original);
void vigil_note_power_loss(struct vigil *vigil);

/*
 * Whether every manager has had the chance to store every LID. If so, even a port that lost power
 * must get its LID back. If not, it need not, and of two ports with one LID either may change.
 */
void vigil_trust_stores(struct vigil *vigil, bool trusted);

/* Why no order of writes could be safe. Such a loop is counted, and must be gone in the end. */
enum excuse {
	NO_EXCUSE_NEEDED,
	EXCUSE_TWO_MASTERS, /* hidden from each other by mute switches, twins or heavy loss */
	EXCUSE_NEW_SLS,	    /* the master has warned that open connections have outdated SLs */
	EXCUSES,
};

enum excuse vigil_excuse(const struct vigil *vigil);
/* There is one master, and the subnet is sound. */
void vigil_note_recovery(struct vigil *vigil);

#endif
