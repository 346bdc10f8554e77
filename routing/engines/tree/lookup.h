/* Makes many rows of the form row[lid] = table[keys[lid]], all with the same keys. */
#ifndef ROUTING_ENGINES_TREE_LOOKUP_H
#define ROUTING_ENGINES_TREE_LOOKUP_H

#include <stdint.h>

/* A table must be readable for this many bytes past its highest key. */
enum { LOOKUP_PADDING = 16 };

struct lookup;

/* count is a multiple of 32. Fastest where neighbouring LIDs have keys that lie close together. */
struct lookup *lookup_create(const uint16_t *keys, uint32_t count);
void lookup_destroy(struct lookup *lookup);

void lookup_fill(const struct lookup *lookup, const uint8_t *table, uint8_t *row);

#endif
