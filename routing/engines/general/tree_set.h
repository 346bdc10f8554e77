/*
 * Routes while they are being made, for the engines that work on any graph. A tree leads from every
 * switch to one switch, its sink, and serves one or more LIDs that the sink delivers. A switch's
 * own LID, and those of its aggregation nodes, share its first tree and so add no channel
 * dependencies.
 */
#ifndef ROUTING_ENGINES_GENERAL_TREE_SET_H
#define ROUTING_ENGINES_GENERAL_TREE_SET_H

#include "routing/engine.h"
#include "routing/engines/general/bundles.h"

enum tree_grain {
	TREE_PER_LID,	 /* the best balance */
	TREE_PER_SWITCH, /* the fewest paths; with LMC, a few trees for each switch */
};

struct sink_tree {
	uint32_t sink;
	uint16_t hosts;	  /* that it leads to; 0 if it only carries management traffic */
	uint8_t siblings; /* how many trees just before it serve other LIDs of the same ports */
};

struct tree_set {
	const struct routing_input *in;
	struct bundles *bundles;
	const struct graph *graph; /* that of the bundles */
	enum tree_grain grain;
	struct sink_tree *trees;
	uint32_t tree_count;
	uint32_t *first_tree; /* by sink, with one more entry for the end; each has a tree */
	uint8_t *exits;	      /* by tree and switch: which of its links, or NO_ROUTE */
};

/* With no routes yet. */
struct tree_set *tree_set_create(const struct routing_input *in, enum tree_grain grain);
void tree_set_destroy(struct tree_set *tree_set);

static inline uint8_t *tree_set_exits(const struct tree_set *tree_set, uint32_t tree)
{
	return tree_set->exits + (size_t)tree * tree_set->graph->switch_count;
}

/* The link that a tree takes from a switch: NO_INDEX at the sink, and where it does not reach. */
static inline uint32_t tree_set_link(const struct tree_set *tree_set, uint32_t tree, uint32_t at)
{
	uint8_t exit = tree_set_exits(tree_set, tree)[at];

	return exit == NO_ROUTE ? NO_INDEX : graph_links_begin(tree_set->graph, at) + exit;
}

static inline void tree_set_choose_link(struct tree_set *tree_set, uint32_t tree, uint32_t at,
					uint32_t link)
{
	tree_set_exits(tree_set, tree)[at] =
		(uint8_t)(link - graph_links_begin(tree_set->graph, at));
}

/* Trees of different sinks, which are built together and at the same prices. */
enum { BATCH_TREES = 8 };

struct tree_batch {
	uint32_t trees[BATCH_TREES];
	unsigned int count;
};

/*
 * Fills a batch with the next trees that lead to no host. cursor starts at 0. With sink_kinds, it
 * takes only trees whose sinks are of the given kind. False if there are no more.
 */
bool tree_set_next_management(const struct tree_set *tree_set, const uint8_t *sink_kinds,
			      unsigned int kind, uint32_t *cursor, struct tree_batch *batch);

/* Calls visit for each LID, sink by sink, with the tree that serves it. */
void tree_set_for_each_lid(const struct tree_set *tree_set,
			   void (*visit)(void *context, const struct graph_target *target,
					 unsigned int lid, uint32_t tree),
			   void *context);

/*
 * Turns a byte for each tree and switch into a matrix by switch and LID, laid out as tables are.
 * LIDs that no tree serves get the byte unserved.
 */
void tree_set_spread(const struct tree_set *tree_set, const uint8_t *by_tree, uint8_t unserved,
		     uint8_t *matrix, size_t stride);

/* Writes every entry. The routes over a bundle are shared among its cables, by their rates. */
void tree_set_write(const struct tree_set *tree_set, struct tables *out);

#endif
