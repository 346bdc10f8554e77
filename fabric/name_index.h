/*
 * Finds nodes by name or pattern. An index costs nothing until it is searched. The first few
 * searches look at every name; later ones take a time that grows only with their matches.
 */
#ifndef FABRIC_NAME_INDEX_H
#define FABRIC_NAME_INDEX_H

#include "fabric/topology.h"

struct name_index;

/* Node indices, each once and sorted by name. They last until the next search. */
struct name_matches {
	const uint32_t *nodes;
	size_t count;
};

/* The topology must outlive it. */
struct name_index *name_index_create(const struct topology *topology);
void name_index_destroy(struct name_index *index);

/* The nodes that name fits best, as names_liken() ranks them, or all adapters of that server. */
struct name_matches name_index_find(struct name_index *index, const char *name);
/* The nodes whose description or host name fits a shell pattern, in any letter case. */
struct name_matches name_index_match(struct name_index *index, const char *pattern);

/* How many names all searches have looked at, for callers that must bound their work. */
size_t name_index_comparisons(const struct name_index *index);

#endif
