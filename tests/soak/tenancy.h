/*
 * Changes live partitions while the faults strike, in about half of the seeds, and checks two
 * things on the fabric. No port is ever given a key that nobody asked for. And no acknowledged
 * change is lost while a manager that acknowledged or received it survives unsplit.
 */
#ifndef TESTS_SOAK_TENANCY_H
#define TESTS_SOAK_TENANCY_H

#include "tests/soak/world.h"

struct tenancy;

struct tenancy *tenancy_create(struct world *world);
void tenancy_destroy(struct tenancy *tenancy);

/* Makes a change just before a fault, and another a little later. It lets no time pass. */
void tenancy_stir(struct tenancy *tenancy);
/* After each fault, and each start of a manager. may_split if managers may have lost contact. */
void tenancy_note_fault(struct tenancy *tenancy, bool may_split);
/* After a Set of an end port that has always had its own GUID. */
void tenancy_check_port(struct tenancy *tenancy, uint32_t port);

/* As an operator would, if a stale master holds its policy back. Before the recovery is judged. */
void tenancy_confirm_policy(struct tenancy *tenancy);
/* The subnet is sound again, under that master. */
void tenancy_check_recovery(struct tenancy *tenancy, unsigned int master);

/*
 * In some seeds, and says if so: many changes among kills, full disks and perhaps a clean split,
 * but no other faults, so that few losses have an excuse. It ends with every manager running.
 */
bool tenancy_storm(struct tenancy *tenancy);

#endif
