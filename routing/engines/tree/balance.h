/* Evens out the load of finished tables by moving single entries off the busiest links. */
#ifndef ROUTING_ENGINES_TREE_BALANCE_H
#define ROUTING_ENGINES_TREE_BALANCE_H

#include "routing/engine.h"
#include "routing/graph/graph.h"

/*
 * link_ranks must rise along every route, and still do afterwards, so that no credit loop can
 * form. With NULL, any turn is taken but no route gets longer. Only the first LID of each host
 * moves. Work is bounded by the size of the tables.
 */
void balance_tables(const struct graph *graph, const uint32_t *link_ranks,
		    const struct routing_input *in, struct tables *tables);

#endif
