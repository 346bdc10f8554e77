/* How one wiring differs from the one before it. Switches are matched by GUID. */
#ifndef ROUTING_REPAIR_DELTA_H
#define ROUTING_REPAIR_DELTA_H

#include "routing/graph/wiring.h"

struct delta {
	const struct wiring *before, *after; /* borrowed, and of one width */
	uint32_t *new_indices;		     /* by old switch index; NO_INDEX if it is gone */
	uint32_t *old_indices;		     /* by new switch index; NO_INDEX if it is new */
	uint32_t *new_switches, new_switch_count;
	bool same_switches;
	/* New slots of switches that stayed, whose cable to a switch came, went or moved. */
	uint32_t *changed_slots;
	size_t changed_count;
	/* By LID, for either wiring: the same port delivers it, to the same kind of end port. */
	bool *lid_stays;
};

struct delta delta_create(const struct wiring *before, const struct wiring *after);
void delta_clear(struct delta *delta);

static inline bool delta_keeps_cables(const struct delta *delta)
{
	return delta->same_switches && !delta->changed_count;
}

/* Maps a slot from one wiring to the other, by new_indices or old_indices. NO_INDEX if absent. */
static inline uint32_t delta_map_slot(const struct delta *delta, const uint32_t *indices,
				      uint32_t slot)
{
	if (slot == NO_INDEX || delta->same_switches)
		return slot;
	uint32_t at = indices[wiring_switch_of(delta->before, slot)];

	return at == NO_INDEX ? at :
				wiring_slot(delta->before, at, wiring_port_of(delta->before, slot));
}

/* Whether an old slot has a cable to a switch, and the same one afterwards. */
bool delta_keeps_cable(const struct delta *delta, uint32_t old_slot);

/*
 * Moves the rows of an array that has one for each switch to their new places, and zeroes those of
 * new switches. The array has room for the rows of either side.
 */
void delta_move_rows(const struct delta *delta, void *array, size_t row_bytes);
/* The same for an allocated array, which is enlarged as needed. */
void *delta_renumber(const struct delta *delta, void *array, size_t row_bytes);

#endif
