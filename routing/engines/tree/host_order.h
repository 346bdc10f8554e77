/*
 * The order in which the tree engines hand hosts their paths. Hosts that are near in it share as
 * few links as can be, so ranks placed in this order get the best shift and ring traffic.
 */
#ifndef ROUTING_ENGINES_TREE_HOST_ORDER_H
#define ROUTING_ENGINES_TREE_HOST_ORDER_H

#include "routing/engines/tree/hierarchy.h"

/*
 * The graph's hosts, as target indices: those of the options' order list, then the other compute
 * nodes subtree by subtree, then the rest likewise. Allocated.
 */
uint32_t *host_order_targets(const struct hierarchy *hierarchy,
			     const struct routing_options *options);

/* That order as end port indices, followed by any hosts with a LID but no switch. Allocated. */
uint32_t *host_order(const struct routing_input *in, uint32_t *count);

#endif
