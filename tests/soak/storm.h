/* Random faults of the fabric and of its managers, and their end. */
#ifndef TESTS_SOAK_STORM_H
#define TESTS_SOAK_STORM_H

#include "tests/soak/invariants.h"

/*
 * Strikes some faults, many of them in the middle of a round. Afterwards there is no noise, no
 * node is mute or poses as another, and the managers that run are connected to each other. Some
 * cables stay pulled, moved or slow, and some nodes and managers stay off.
 */
void storm_rage(struct world *world, struct invariants *invariants);

/* For a power-on, in some seeds: switches off all hosts but the managers', and says if it has. */
bool storm_keep_hosts_off(struct world *world, struct invariants *invariants);
/* Switches them on one by one, in random order. */
void storm_boot_hosts(struct world *world);

#endif
