/* Picks one switch's entries one by one, where they do not simply follow from a down path's top. */
#ifndef ROUTING_ENGINES_TREE_CHOOSER_H
#define ROUTING_ENGINES_TREE_CHOOSER_H

#include "routing/engines/tree/allowed.h"
#include "routing/engines/tree/down_paths.h"

/* The uplinks that lead to one top lie between these, counted from the switch's first link. */
struct span {
	uint8_t first, last; /* first is above last if there is none */
};

/* Some of a switch's links, counted likewise. */
struct exits {
	uint32_t count;
	uint8_t links[NODE_MAX_PORTS];
};

/* Whose turn it is, by link: that with the least fill is taken, and its fill grows by its step. */
struct rota {
	float fills[NODE_MAX_PORTS], steps[NODE_MAX_PORTS];
};

/* One thread's work on one switch after another. */
struct chooser {
	const struct hierarchy *hierarchy;
	const struct allowed *allowed;
	const struct down_paths *down_paths;
	struct span *spans; /* by top */
	uint8_t *lacking;   /* by switch: some uplink must not be used toward it */
	/*
	 * Whether some traffic between hosts could not head for its down path, on any switch so
	 * far.
	 */
	bool left_down_paths;

	uint32_t at, first_link, turn;
	const struct graph_link *links; /* the switch's */
	uint8_t *entries;
	struct exits uplinks;
	struct rota guided,
		/*
		 * guided is for the entries that head for their down paths, and displaced for the
		 * others.
		 */
		displaced;
	uint32_t exits_toward; /* the switch last asked about */
	struct exits exits;
};

struct chooser *chooser_create(const struct hierarchy *hierarchy, const struct allowed *allowed,
			       const struct down_paths *down_paths);
void chooser_destroy(struct chooser *chooser);

/*
 * Moves on to a switch, and fills ports as allowed_survey() does. Switches that face the same
 * choices should get consecutive values of turn, so that they start with different links.
 */
void chooser_start(struct chooser *chooser, uint32_t switch_index, uint32_t turn, uint8_t *entries,
		   uint8_t *ports);

/*
 * Where rates differ, down paths load the uplinks unevenly. This gives the other entries to those
 * with room left. down_paths_by_top counts the down paths that are not scattered.
 */
void chooser_fill_gaps(struct chooser *chooser, const uint32_t *down_paths_by_top);

/* Whether one of the switch's uplinks may be used toward a switch. */
static inline bool chooser_may_climb(const struct chooser *chooser, unsigned int link,
				     uint32_t destination)
{
	return !chooser->lacking[destination] ||
	       allowed_has(chooser->allowed, chooser->first_link + link, destination);
}

/*
 * Whether this switch spreads a scattered down path's traffic over its uplinks. That happens at the
 * depth where the path is scattered, and at higher switches for the traffic of their own hosts.
 */
static inline bool chooser_scatters(const struct chooser *chooser, unsigned int scatter_depth)
{
	unsigned int depth = chooser->hierarchy->depths[chooser->at];

	return depth == scatter_depth ||
	       (depth < scatter_depth &&
		chooser->hierarchy->graph->switches[chooser->at].host_count);
}

/* Sets a host LID's entry: toward its down path if it can, and otherwise on the least used link. */
void chooser_set(struct chooser *chooser, unsigned int lid);

#endif
