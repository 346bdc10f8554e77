/* The part of a fabric that some nodes depend on, such as the hosts of one job. */
#ifndef ANALYSIS_ROUTE_SCOPE_H
#define ANALYSIS_ROUTE_SCOPE_H

#include "fabric/tables.h"

/*
 * Takes a flag for each node, and gives one for each port, allocated. It is set at both ends of
 * those nodes' cables, and of the cables that routes among the hosts cross; and at port 0 of every
 * node on the way. For the hosts of a single server, the routes to and from all others count.
 */
bool *route_scope(const struct tables *tables, const bool *nodes);

#endif
