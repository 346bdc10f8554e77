/*
 * Checks that no manager erases a change of links that it has not seen. Where a trap is lost or
 * cannot be sent yet, a switch's PortStateChange bit is all that reports the change. A manager that
 * clears the bit without having seen it set has no reason to read the ports, and routes stay broken
 * until a routine check happens to reach them.
 */
#ifndef TESTS_SOAK_LINK_CHANGES_H
#define TESTS_SOAK_LINK_CHANGES_H

#include "tests/soak/world.h"

struct link_changes;

struct link_changes *link_changes_create(const struct world *world);
void link_changes_destroy(struct link_changes *changes);

/* Two switches share a GUID, so a manager may read one and write the other. This ends the check. */
void link_changes_note_twin_switch(struct link_changes *changes);

#endif
