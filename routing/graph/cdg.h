/*
 * A channel dependency graph that is kept acyclic while it changes. Routes whose dependencies
 * all fit in one are free of credit loops.
 *
 * A channel is any number below the count given at creation: a link, or a link and a VL. A
 * dependency counts its uses and goes with the last of them. The channels are kept in topological
 * order, so a dependency that runs forward costs nothing to check, and one that runs backward
 * costs a search of the channels between its ends.
 */
#ifndef ROUTING_GRAPH_CDG_H
#define ROUTING_GRAPH_CDG_H

#include <stdbool.h>
#include <stdint.h>

struct cdg;

struct cdg *cdg_create(uint32_t channel_count);
/* NULL is allowed. */
void cdg_destroy(struct cdg *cdg);

/* Adds a use of "a packet in from may wait for to", unless that would close a cycle. */
bool cdg_try_add(struct cdg *cdg, uint32_t from, uint32_t to);
/* Takes back one use, which must exist. */
void cdg_remove(struct cdg *cdg, uint32_t from, uint32_t to);

/*
 * The quick way to start from existing routes: load their dependencies unchecked, then sort once.
 * If they hold a cycle, cdg_sort() gives false and the graph is only good for destroying.
 */
void cdg_load(struct cdg *cdg, uint32_t from, uint32_t to, uint32_t uses);
bool cdg_sort(struct cdg *cdg);

#endif
