/*
 * NODES, as every command takes it: any mix of GUIDs, LIDs, names, shell patterns and Slurm host
 * lists, as separate words or joined by commas or newlines. A server's name stands for all its
 * adapters. Whatever is named must exist, unless the caller allows otherwise.
 */
#ifndef FABRIC_NODE_SET_H
#define FABRIC_NODE_SET_H

#include "fabric/topology.h"

enum { NODE_SET_MAX_BYTES = 4 << 20, NODE_SET_MAX_NAMES = 1 << 18 };

enum node_set_flags {
	/* A host list may name hosts that the fabric lacks, if it has one of them. */
	NODE_SET_MAY_HAVE_GAPS = 1,
	/* A GUID may be that of a node that has left. */
	NODE_SET_MAY_HAVE_ABSENT_GUIDS = 2,
};

struct node_set {
	/* Each once, in the order named. What one name or pattern fits is sorted by name. */
	uint32_t *nodes;
	bool *has_node; /* by node index */
	/* In the same order. A LID or port GUID gives one port, anything else all of a node's. */
	uint32_t *end_ports;
	uint64_t *absent_guids;
	size_t node_count, end_port_count, absent_guid_count;
	size_t gap_count;
	char first_gap[NODE_DESCRIPTION_BYTES + 1];
};

/*
 * -ENOENT if something fits no node, -ENOTUNIQ if it can be read in two ways, -EINVAL if it is
 * malformed or empty, and -E2BIG past a limit. The set is then empty.
 */
int node_set_resolve(const struct topology *topology, const char *const *words, size_t word_count,
		     unsigned int flags, struct node_set *set, struct error *error);
void node_set_clear(struct node_set *set);

#endif
