/* What people call nodes: finding the one that they mean, and a site's own names for them. */
#ifndef FABRIC_NAMES_H
#define FABRIC_NAMES_H

#include "fabric/topology.h"

/*
 * Finds the node or port GUID, LID or description in text. A description may be shortened to
 * whole words ("node07" for "node07 HCA-1"), or to a switch's host name ("leaf1" for
 * "MF0;leaf1:MQM8700/U1"), while that is unique. -ENOENT or, with the candidates, -ENOTUNIQ.
 */
int names_find_node(const struct topology *topology, const char *text, uint32_t *node,
		    struct error *error);
/* The same for an end port. A node stands for its first one. */
int names_find_end_port(const struct topology *topology, const char *text, uint32_t *port,
			struct error *error);

/* How well a text matches a node's description. The best match comes first. */
enum likeness { SAME_TEXT, SAME_LETTERS, SAME_HOST, SAME_SHORT_HOST, UNLIKE };

enum likeness names_liken(const char *description, const char *text);
/*
 * Reads a GUID as tools print it: 0x0002c9..., 0002c9..., S-0002c9..., 0002:c903:..., or in a GID.
 */
bool names_parse_guid(const char *text, uint64_t *guid);
/* The end port of that LID or GUID, port 0 of the node of that GUID, or NO_INDEX. */
uint32_t names_find_address(const struct topology *topology, const char *text);
/* Says that nothing has this name, suggests one that contains it, and returns -ENOENT. */
int names_fail_unknown(const struct topology *topology, const char *text, struct error *error);

struct host_name {
	char text[NODE_DESCRIPTION_BYTES + 1];
};

/* "node07" for "node07 HCA-1", and "leaf1" for "MF0;leaf1:MQM8700/U1". */
struct host_name names_host_of(const char *description);
/* Whether nobody has named the node: "Quantum Mellanox Technologies", "localhost HCA-1". */
bool names_is_factory(const char *description);
/*
 * The first word of an adapter's description, if that is a host name which somebody has set. It has
 * only letters, digits and "-_.", and starts with none of these three, so it is safe for a shell.
 */
bool names_real_host(const char *description, struct host_name *host);

/* A node-name-map file, as infiniband-diags and OpenSM read it: lines of `GUID "name"`. */
struct name_map;

int name_map_read(const char *path, struct name_map **map, struct error *error);
/* NULL is allowed, here and below. */
void name_map_destroy(struct name_map *map);
/* Printable and no longer than a description; NULL if the map has none. */
const char *name_map_find(const struct name_map *map, uint64_t node_guid);
/* Replaces descriptions, in a topology that is not yet shared. */
void name_map_apply(const struct name_map *map, struct topology *topology);

#endif
