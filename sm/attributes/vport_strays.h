/*
 * A function's entry in a forwarding table is *stray* if it is neither empty nor a copy of its
 * physical port's. Another manager leaves such entries, and so does a switch that has missed some
 * Sets.
 *
 * Any loop is a cycle of *turns*, each made by the entries for one LID in two neighbouring
 * switches. Two copies make a turn that the physical port's routes have too, and plans keep those
 * free of loops. This module finds the other turns that a copy would make: with a stray entry, or
 * with an entry that has never been read.
 */
#ifndef SM_ATTRIBUTES_VPORT_STRAYS_H
#define SM_ATTRIBUTES_VPORT_STRAYS_H

#include "sm/attributes/intent.h"

/* A Set that has not been answered counts too. */
bool vport_entry_is_stray(const struct device *device, unsigned int lid, unsigned int followed);

/* An entry that a switch of the intent's topology is to hold for a function. */
struct vport_entry_copy {
	const struct device *device;
	unsigned int lid, followed;
	uint8_t held, wanted; /* port numbers, or NO_ROUTE */
};

/* Whether the copy would begin to exchange packets with a table that has not been read. */
bool vport_copy_meets_unread_table(const struct intent *intent, struct vport_entry_copy copy);
/* Whether the copy and a neighbour's stray entry would make a turn that no plan has allowed for. */
bool vport_copy_meets_stray(const struct intent *intent, struct vport_entry_copy copy);

#endif
