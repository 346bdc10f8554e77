/*
 * Chooses, one LID at a time, those entries of a switch that rows.c cannot simply look up by the
 * top of the LID's down path.
 */
#ifndef ROUTING_ENGINES_TREE_CHOOSER_H
#define ROUTING_ENGINES_TREE_CHOOSER_H

#include "routing/engines/tree/allowed.h"
#include "routing/engines/tree/down_paths.h"

/* The range of a switch's links, numbered from 0, that holds its uplinks toward one top. */
struct span {
	uint8_t first, last; /* first is above last if there is none */
};

/* Some of a switch's links, numbered from 0. */
struct exits {
	uint32_t count;
	uint8_t links[NODE_MAX_PORTS];
};

/* A weighted round robin, by link: the link with the least fill is taken, and gains its step. */
struct round_robin {
	float fills[NODE_MAX_PORTS], steps[NODE_MAX_PORTS];
};

/* One thread's work on one switch after another. */
struct chooser {
	const struct hierarchy *hierarchy;
	const struct allowed *allowed;
	const struct down_paths *down_paths;
	struct span *spans; /* by top */
	uint8_t *lacking;   /* by switch: some uplink must not be used toward it */
	/* On some switch so far, traffic between hosts could not be sent toward its down path. */
	bool left_down_paths;

	uint32_t at, first_link, tie_start;
	const struct graph_link *links; /* the switch's */
	uint8_t *entries;
	struct exits uplinks;
	/* guided serves the entries that lead toward their down paths, and displaced the others. */
	struct round_robin guided, displaced;
	uint32_t exits_toward; /* the destination switch for which exits is cached */
	struct exits exits;
};

struct chooser *chooser_create(const struct hierarchy *hierarchy, const struct allowed *allowed,
			       const struct down_paths *down_paths);
void chooser_destroy(struct chooser *chooser);

/*
 * Starts on a switch, and fills ports as allowed_survey() does. Switches with the same choices
 * should get consecutive values of tie_start, so that they start with different links.
 */
void chooser_start(struct chooser *chooser, uint32_t switch_index, uint32_t tie_start,
		   uint8_t *entries, uint8_t *ports);

/*
 * Where rates differ, down paths load the uplinks unevenly. This weights the displaced entries
 * toward the uplinks with room left. down_paths_by_top counts the down paths that are not
 * scattered.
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
/* Does the same for all host LIDs, on a switch without uplinks. */
void chooser_set_unguided(struct chooser *chooser);

#endif
