/* The part of a fabric that some nodes depend on, such as the hosts of one job. */
#ifndef ANALYSIS_ROUTE_SCOPE_H
#define ANALYSIS_ROUTE_SCOPE_H

#include "fabric/tables.h"

/*
 * Takes a flag for each node, and returns an allocated flag for each port. It is set at both ends
 * of the nodes' own cables and of those that routes among them cross, and at port 0 of every node
 * on the way. If the nodes are one server's adapters, the routes to and from all other hosts count.
 */
bool *route_scope(const struct tables *tables, const bool *nodes);

#endif
