/*
 * A down path is the one way down, from a top switch, that traffic to a host's LID should take.
 * Flows to one host never compete in a permutation, so links that each serve few hosts give the
 * best bandwidth. On a whole fat tree, the down paths are those of D-mod-k.
 *
 * Where a switch has no link to spare for a down path, the down path is scattered: above that
 * switch, its traffic is to come over all links.
 */
#ifndef ROUTING_ENGINES_TREE_DOWN_PATHS_H
#define ROUTING_ENGINES_TREE_DOWN_PATHS_H

#include "routing/engines/tree/hierarchy.h"

enum { DOWN_PATH_MAX_LINKS = 5 };

struct down_path {
	uint32_t switch_index;	       /* the host's */
	uint16_t top;		       /* if it is scattered, one that it would have had */
	uint16_t scatter_depth;	       /* that of the switch where it is scattered, or 0 */
	uint8_t lid_offset, lid_count; /* among the host's LIDs */
	uint8_t length;
	uint32_t
		/* Counted from the host's switch. A longer path keeps only these. */
		uplinks[DOWN_PATH_MAX_LINKS];
};

struct down_paths {
	struct down_path *by_lid;
	uint16_t *lids; /* each host's first LID in host order, then each one's second, and so on */
	uint32_t lid_count;
	bool even; /* all tops have as many down paths, and so have the uplinks of each switch */
};

struct down_paths *down_paths_create(const struct hierarchy *hierarchy,
				     const struct routing_options *options);
void down_paths_destroy(struct down_paths *down_paths);

#endif
