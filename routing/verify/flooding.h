/* The waits of multicast packets, which each switch copies to every other port of their tree. */
#ifndef ROUTING_VERIFY_FLOODING_H
#define ROUTING_VERIFY_FLOODING_H

#include "routing/graph/multicast_tree.h"
#include "routing/verify/waits.h"

void flooding_add_waits(struct waits *waits, const struct tables *tables,
			const struct multicast_tree *tree);

#endif
