/*
 * Routes in the making, for engines that assume nothing about levels. A tree leads from every
 * switch to one, its sink, and serves one or more of that switch's LIDs. A switch's own LID, and
 * those of its aggregation nodes, share its first tree and so add no dependencies.
 */
#ifndef ROUTING_ENGINES_GENERAL_FOREST_H
#define ROUTING_ENGINES_GENERAL_FOREST_H

#include "routing/engine.h"
#include "routing/engines/general/bundles.h"

enum forest_grain {
	TREE_PER_LID,	 /* the best balance */
	TREE_PER_SWITCH, /* the fewest paths; with LMC, a few trees for each switch */
};

struct forest_tree {
	uint32_t sink;
	uint16_t hosts;	  /* that it leads to; 0 if it only carries management traffic */
	uint8_t siblings; /* the trees just before it that serve other LIDs of the same ports */
};

struct forest {
	const struct routing_input *in;
	struct bundles *bundles;
	const struct graph *graph; /* that of the bundles */
	enum forest_grain grain;
	struct forest_tree *trees;
	uint32_t tree_count;
	uint32_t *first_tree; /* by sink, with one more entry for the end; each has a tree */
	uint8_t *exits;	      /* by tree and switch: which of its links, or NO_ROUTE */
};

/* With no routes yet. */
struct forest *forest_create(const struct routing_input *in, enum forest_grain grain);
void forest_destroy(struct forest *forest);

static inline uint8_t *forest_exits(const struct forest *forest, uint32_t tree)
{
	return forest->exits + (size_t)tree * forest->graph->switch_count;
}

/* The link that a tree takes from a switch: NO_INDEX at the sink, and where it does not reach. */
static inline uint32_t forest_link(const struct forest *forest, uint32_t tree, uint32_t at)
{
	uint8_t exit = forest_exits(forest, tree)[at];

	return exit == NO_ROUTE ? NO_INDEX : graph_links_begin(forest->graph, at) + exit;
}

static inline void forest_set_link(struct forest *forest, uint32_t tree, uint32_t at, uint32_t link)
{
	forest_exits(forest, tree)[at] = (uint8_t)(link - graph_links_begin(forest->graph, at));
}

/* How many hosts send through each switch, on one tree. */
struct tree_flows {
	uint32_t *senders;	   /* by switch */
	uint32_t *links;	   /* by switch, as from forest_link() */
	uint32_t *waiting, *ready; /* scratch */
};

void tree_flows_init(struct tree_flows *flows, const struct forest *forest);
void tree_flows_clear(struct tree_flows *flows);
void tree_flows_count(struct tree_flows *flows, const struct forest *forest, uint32_t tree);

/* Calls visit for each LID, sink by sink, with the tree that serves it. */
void forest_for_each_lid(const struct forest *forest,
			 void (*visit)(void *context, const struct graph_target *target,
				       unsigned int lid, uint32_t tree),
			 void *context);

/* Writes every entry. The routes over a bundle are shared among its cables, by their rates. */
void forest_write(const struct forest *forest, struct tables *out);

#endif
