/*
 * What the attribute classes for virtual ports share. virtualization.c finds out which virtual
 * ports exist, vport_info.c reads and activates each, and vport_pkeys.c keeps their P_Key tables.
 * An adapter that refuses these attributes still works as a host, so such refusals are counted here
 * and not by its session.
 */
#ifndef SM_ATTRIBUTES_VIRTUALIZATION_H
#define SM_ATTRIBUTES_VIRTUALIZATION_H

#include "sm/attributes/intent.h"
#include "sm/model/vports.h"

/* Has the port's session compare its virtual ports with what is wanted. */
void virtualization_wake(struct vports *vports);
/* Call when the PortInfo of a port that can have virtual ports shows a new state, LID or master. */
void virtualization_note_port_info(const struct intent *intent, struct vports *vports);
/* Call when the P_Key table of a port with a virtual port 0 is as wanted, and may have changed. */
void virtualization_note_port_pkeys(struct vports *vports);

/* For the classes. */

/* Whether Sets may go to the virtual ports: their physical port is Active, and they are to stay. */
bool virtualization_is_served(const struct intent *intent, const struct vports *vports);
/*
 * Whether the reply is a refusal. If so, a Get is not repeated, and the session counts no failure.
 */
bool virtualization_take_refusal(const struct block_reply *reply, enum attribute attribute);
/* Notes whether a reply for a virtual port fits the assumed modifiers. */
void vport_note_check(struct vport *vport, enum attribute attribute, bool has_passed);

#endif
