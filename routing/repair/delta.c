#include "routing/repair/delta.h"

#include <string.h>

#include "base/alloc.h"

/* Both lists are sorted by GUID. */
static void match_switches(struct delta *delta)
{
	const struct topology *before = delta->before->topology, *after = delta->after->topology;
	uint32_t old = 0;

	delta->new_indices = xreallocarray(NULL, before->switch_count, sizeof(uint32_t));
	delta->old_indices = xreallocarray(NULL, after->switch_count, sizeof(uint32_t));
	delta->new_switches = xreallocarray(NULL, after->switch_count, sizeof(uint32_t));
	memset(delta->new_indices, 0xff, before->switch_count * sizeof(uint32_t));
	for (uint32_t at = 0; at < after->switch_count; at++) {
		uint64_t guid = topology_switch(after, at)->guid;

		while (old < before->switch_count && topology_switch(before, old)->guid < guid)
			old++;
		if (old < before->switch_count && topology_switch(before, old)->guid == guid) {
			delta->new_indices[old] = at;
			delta->old_indices[at] = old;
		} else {
			delta->old_indices[at] = NO_INDEX;
			delta->new_switches[delta->new_switch_count++] = at;
		}
	}
	delta->same_switches =
		!delta->new_switch_count && before->switch_count == after->switch_count;
}

bool delta_keeps_cable(const struct delta *delta, uint32_t old_slot)
{
	uint32_t slot = delta_map_slot(delta, delta->new_indices, old_slot);
	uint32_t far = delta_map_slot(delta, delta->new_indices, delta->before->reverses[old_slot]);

	return slot != NO_INDEX && far != NO_INDEX && delta->after->reverses[slot] == far;
}

static void find_changed_slots(struct delta *delta)
{
	const struct wiring *before = delta->before, *after = delta->after;
	size_t capacity = 0;

	for (uint32_t at = 0; at < after->switch_count; at++) {
		if (delta->old_indices[at] == NO_INDEX)
			continue;
		uint32_t first = wiring_slot(after, at, 0);
		uint32_t old_first = wiring_slot(before, delta->old_indices[at], 0);

		if (delta->same_switches &&
		    !memcmp(after->reverses + first, before->reverses + first,
			    after->width * sizeof(uint32_t)))
			continue;
		for (unsigned int port = 1; port < after->width; port++)
			if (before->reverses[old_first + port] == NO_INDEX ?
				    after->reverses[first + port] != NO_INDEX :
				    !delta_keeps_cable(delta, old_first + port))
				*ARRAY_PUSH(delta->changed_slots, delta->changed_count, capacity) =
					first + port;
	}
}

struct delta delta_create(const struct wiring *before, const struct wiring *after)
{
	struct delta delta = {
		.before = before,
		.after = after,
		.lid_stays = xcalloc(MAX(before->lid_count, after->lid_count), sizeof(bool)),
	};

	match_switches(&delta);
	find_changed_slots(&delta);
	for (unsigned int lid = 1; lid < MIN(before->lid_count, after->lid_count); lid++)
		delta.lid_stays[lid] =
			after->deliveries[lid] != NO_INDEX &&
			after->deliveries[lid] == delta_map_slot(&delta, delta.new_indices,
								 before->deliveries[lid]) &&
			wiring_is_host_lid(before, lid) == wiring_is_host_lid(after, lid);
	return delta;
}

void delta_clear(struct delta *delta)
{
	free(delta->new_indices);
	free(delta->old_indices);
	free(delta->new_switches);
	free(delta->changed_slots);
	free(delta->lid_stays);
}

/* Switches keep their order, so no row is overwritten before it has moved. */
void delta_move_rows(const struct delta *delta, void *array, size_t row_bytes)
{
	const uint32_t *old = delta->old_indices;
	uint32_t count = delta->after->switch_count;
	char *rows = array;

	for (uint32_t at = 0; at < count; at++)
		if (old[at] != NO_INDEX && old[at] > at)
			memcpy(rows + at * row_bytes, rows + old[at] * row_bytes, row_bytes);
	for (uint32_t at = count; at--;)
		if (old[at] < at)
			memcpy(rows + at * row_bytes, rows + old[at] * row_bytes, row_bytes);
	for (uint32_t i = 0; i < delta->new_switch_count; i++)
		memset(rows + delta->new_switches[i] * row_bytes, 0, row_bytes);
}

void *delta_renumber(const struct delta *delta, void *array, size_t row_bytes)
{
	if (delta->after->switch_count > delta->before->switch_count)
		array = xreallocarray(array, delta->after->switch_count, row_bytes);
	delta_move_rows(delta, array, row_bytes);
	return array;
}
