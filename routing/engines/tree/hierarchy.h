/*
 * Tells which way is up in a fabric. Each switch gets a height, and a link to a clearly higher
 * switch is an uplink. Heights are not whole numbers, so uneven depth and sideways cables need no
 * special cases.
 */
#ifndef ROUTING_ENGINES_TREE_HIERARCHY_H
#define ROUTING_ENGINES_TREE_HIERARCHY_H

#include "routing/engine.h"
#include "routing/graph/graph.h"

enum ranking {
	RANK_AS_TREE,	 /* down from the roots that the options name, or else by the shape */
	RANK_FROM_HOSTS, /* up from every switch that has a compute node */
	RANK_FLAT,	 /* no uplinks; central switches are higher */
};

struct hierarchy {
	const struct graph *graph;
	uint32_t *rising;	 /* all switches, the lowest first */
	bool *is_uplink;	 /* by link */
	uint16_t *uplink_counts; /* by switch; a top is a switch with none */
	bool *is_compute;	 /* by target */
	uint32_t root_count;	 /* the named roots that were found and used */

	uint16_t *depths; /* by switch: the most uplinks on a way to a top */
	/*
	 * A switch's model is a sibling that still has the uplinks which the switch seems to have
	 * lost, or else the switch itself. Planning for the undamaged tree keeps a lost cable from
	 * shifting the routes of other hosts.
	 */
	uint32_t *models;
	/* All switches, so ordered that every uplink, even a lost one, leads to a later switch. */
	uint32_t *deepest_first;

	/*
	 * A switch's cone has a bit for each top that its uplinks, or those of its model, lead to.
	 */
	uint32_t top_count, cone_words;
	uint32_t *top_numbers; /* by switch: its number among the tops, or NO_INDEX */
	uint64_t *cones;
};

struct hierarchy *hierarchy_create(const struct graph *graph, const struct routing_input *in,
				   enum ranking ranking);
void hierarchy_destroy(struct hierarchy *hierarchy);

static inline const uint64_t *hierarchy_cone(const struct hierarchy *hierarchy,
					     uint32_t switch_index)
{
	return hierarchy->cones + (size_t)switch_index * hierarchy->cone_words;
}

static inline bool hierarchy_reaches(const struct hierarchy *hierarchy, uint32_t switch_index,
				     uint32_t top)
{
	return hierarchy_cone(hierarchy, switch_index)[top / 64] >> top % 64 & 1;
}

static inline bool hierarchy_is_downlink(const struct hierarchy *hierarchy, uint32_t link)
{
	return hierarchy->is_uplink[hierarchy->graph->links[link].reverse];
}

/* Whether most hosts can reach most others by going up and then down. If not, -ENOTSUP and why. */
int hierarchy_check_tree(const struct hierarchy *hierarchy, struct error *why);

/* The most switches on any way up from a host, both ends included. */
unsigned int hierarchy_levels(const struct hierarchy *hierarchy);

#endif
