/*
 * Takes load off one link by changing single table entries, each so that every link that gains
 * load stays below what this one had. A link's weighted load is the host pairs that cross it times
 * its cost, so a slow cable carries fewer.
 */
#ifndef ROUTING_ENGINES_TREE_MOVER_H
#define ROUTING_ENGINES_TREE_MOVER_H

#include "routing/graph/graph.h"

struct mover;

/* link_ranks is as for balance_tables(). */
struct mover *mover_create(const struct graph *graph, const uint32_t *link_ranks,
			   struct tables *tables, int threads);
void mover_destroy(struct mover *mover);

float mover_weighted_load(const struct mover *mover, uint32_t link);

/* Looks once at each entry that feeds the link, until its weighted load is at most goal. */
void mover_relieve(struct mover *mover, uint32_t link, float goal);

/* How many table entries it has read. Unlike time, this limits work alike on every machine. */
uint64_t mover_work(const struct mover *mover);

#endif
