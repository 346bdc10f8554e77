/*
 * Infers whether a switch has restarted, and so lost its tables. No attribute or trap says so.
 *
 * A restart usually shows as a lost LID or LinearFDBTop, but a Set that was under way can hide
 * both. What it cannot hide is that every link trains anew. So the tables are trusted while some
 * port has stayed Armed or Active ever since they were last seen intact. Without such a port, a
 * change of links leaves them unverified, and they are read back once a port is Armed again.
 */
#ifndef SM_ATTRIBUTES_RESTART_H
#define SM_ATTRIBUTES_RESTART_H

#include "sm/model/subnet.h"

/* These follow a reply that has been decoded. They take what was known before it. */
void restart_note_switch_info(struct device *device, const struct switch_info *before,
			      bool was_get);
void restart_note_port_info(struct device_port *port, uint16_t lid_before, bool was_get);

/* Whether a restart since its tables were written or read would have shown by now. */
bool restart_is_ruled_out(const struct device *device);

#endif
