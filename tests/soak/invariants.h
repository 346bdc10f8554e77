/*
 * What must hold at every moment, checked after each Set that a device executes: tenants do not
 * mix, no loop forms, no port changes its LID, and no M_Key is set before it is stored.
 */
#ifndef TESTS_SOAK_INVARIANTS_H
#define TESTS_SOAK_INVARIANTS_H

#include "tests/soak/world.h"

struct invariants;

struct invariants *invariants_create(struct world *world);
void invariants_destroy(struct invariants *invariants);

/* A node's tables were changed behind the managers' backs. A loop that this made is not theirs. */
void invariants_note_tampering(struct invariants *invariants, uint32_t node);
/* A twin may be given other LIDs. So may the original, if it holds none to speak for it. */
void invariants_note_identity(struct invariants *invariants, uint32_t twin, uint32_t original);
void invariants_note_power_loss(struct invariants *invariants);

/*
 * Whether every manager has had the chance to store every LID. If so, even a port that lost power
 * must get its LID back. If not, it need not, and of two ports with one LID either may change.
 */
void invariants_trust_stores(struct invariants *invariants, bool trusted);

/* Why no order of writes could be safe. Such a loop is counted, and must be gone in the end. */
enum excuse {
	NO_EXCUSE_NEEDED,
	EXCUSE_TWO_MASTERS,	/* hidden from each other by mute switches, twins or heavy loss */
	EXCUSE_NEW_SLS,		/* the master has warned that open connections have outdated SLs */
	EXCUSE_UNREAD_SWITCH,	/* with multicast trees, through one whose tables nobody can know */
	EXCUSE_FROZEN_SWITCHES, /* likewise, by some that cannot be written, after a warning */
	EXCUSES,
};

enum excuse invariants_excuse(const struct invariants *invariants);
/* There is one master, and the subnet is sound. */
void invariants_note_recovery(struct invariants *invariants);

#endif
