/*
 * A down path is the one way down, from a top switch, that traffic to a host's LID should take.
 * Flows to one host never compete in a permutation, so links that each serve few hosts give the
 * best bandwidth. On a whole fat tree, the down paths are those of D-mod-k.
 *
 * If the uplink that a down path would take is full or lost, the path is scattered at that switch:
 * its traffic comes down to the switch from all parents.
 */
#ifndef ROUTING_ENGINES_TREE_DOWN_PATHS_H
#define ROUTING_ENGINES_TREE_DOWN_PATHS_H

#include "routing/engines/tree/hierarchy.h"

enum { DOWN_PATH_MAX_LINKS = 5 };

struct down_path {
	uint32_t switch_index; /* the host's */
	/* Where it starts, or would start if it were not scattered. */
	uint16_t top;
	uint16_t scatter_depth;	       /* the depth of the switch where it is scattered, or 0 */
	uint8_t lid_offset, lid_count; /* among the host's LIDs */
	uint8_t length;
	/* From the host's switch upward. Of a longer path, only the lowest links are kept. */
	uint32_t uplinks[DOWN_PATH_MAX_LINKS];
};

struct down_paths {
	struct down_path *by_lid;
	uint16_t *lids; /* each host's first LID in host order, then each one's second, and so on */
	uint32_t lid_count;
	bool even; /* down paths are spread equally over tops and uplinks, and none is scattered */
};

struct down_paths *down_paths_create(const struct hierarchy *hierarchy,
				     const struct routing_options *options);
void down_paths_destroy(struct down_paths *down_paths);

#endif
