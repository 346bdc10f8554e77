/*
 * In about a quarter of the seeds, hosts have virtual ports, which come, go, move and take each
 * other's GUIDs while the faults strike. They draw from a random generator of their own. All
 * functions here accept NULL, which stands for a seed without virtual ports.
 */
#ifndef TESTS_SOAK_FUNCTIONS_H
#define TESTS_SOAK_FUNCTIONS_H

#include "tests/soak/world.h"

struct functions;

/* Adds to the world's options and partitions, so it comes before any manager starts. */
struct functions *functions_create(struct world *world);
void functions_destroy(struct functions *functions);

/* Makes a change just before a fault, and another a little later. It lets no time pass. */
void functions_stir(struct functions *functions);
/* After each Set: an Active function holds no other tenant's key, and keeps its LID. */
void functions_check_set(struct functions *functions, const struct lab_set *set);
/* Whether a function has one of the LIDs of a port. */
bool functions_hold_lid_of(const struct functions *functions, const struct port_info *port);
/* The subnet is sound again, under that master. So must every function be. */
void functions_check_recovery(struct functions *functions, unsigned int master);

#endif
