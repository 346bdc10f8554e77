/*
 * A function's entry in a forwarding table is stray if it is neither empty nor a copy of its
 * physical port's. Another manager leaves such entries, and so does a switch that has missed some
 * Sets.
 */
#ifndef SM_ATTRIBUTES_VPORT_STRAYS_H
#define SM_ATTRIBUTES_VPORT_STRAYS_H

#include "sm/attributes/intent.h"

/* A Set that has not been answered counts too. */
bool vport_entry_is_stray(const struct device *device, unsigned int lid, unsigned int followed);

/*
 * Whether a loop could form while the entries of lid are replaced in any order by those of
 * followed, as they are now or as the plan wants them.
 */
bool vport_strays_may_loop(const struct intent *intent, const struct subnet *subnet,
			   unsigned int lid, unsigned int followed);

#endif
