/* The last tables of switches that have left, so that one that reboots gets its own routes back. */
#ifndef ROUTING_REPAIR_DEPARTED_ROWS_H
#define ROUTING_REPAIR_DEPARTED_ROWS_H

#include "routing/repair/delta.h"

enum { MOST_DEPARTED_ROWS = 64 };

struct departed_row {
	uint64_t guid;
	uint8_t *ports; /* NULL if this place is free */
	uint32_t lid_count;
};

/* Starts zeroed. The oldest row makes room for a new one. */
struct departed_rows {
	struct departed_row rows[MOST_DEPARTED_ROWS];
	unsigned int next;
};

/* Keeps the rows that the tables before a change have for the switches that it takes away. */
void departed_rows_note(struct departed_rows *departed, const struct delta *delta,
			const struct tables *before);
/* The newest row of a switch, or NULL. */
const struct departed_row *departed_rows_find(const struct departed_rows *departed, uint64_t guid);
void departed_rows_clear(struct departed_rows *departed);

#endif
