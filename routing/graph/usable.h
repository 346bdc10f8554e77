/* The fabric that routes may use, for the parts of routing that do not work on the switch graph. */
#ifndef ROUTING_GRAPH_USABLE_H
#define ROUTING_GRAPH_USABLE_H

#include "fabric/topology.h"

/*
 * A reference to a topology with the same indices, and without the cables to avoid, but for the
 * fewest that keep the fabric together. Only ports that lost their cable are still marked.
 */
const struct topology *usable_topology(const struct topology *topology);

#endif
