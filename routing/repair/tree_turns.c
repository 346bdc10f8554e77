#include "routing/repair/tree_turns.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/engines/tree/hierarchy.h"

uint16_t *tree_depths_find(const struct routing_input *in)
{
	struct graph *graph = graph_create(in->topology);
	struct hierarchy *hierarchy = hierarchy_create(graph, in, RANK_AS_TREE);
	uint16_t *depths =
		hierarchy_check_tree(hierarchy, NULL) ?
			NULL :
			xmemdup(hierarchy->depths, graph->switch_count * sizeof(*depths));

	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	return depths;
}

static void add_turns_at(struct turns *turns, const uint16_t *depths, uint32_t at)
{
	const struct wiring *wiring = turns->wiring;
	uint64_t up[4] = { 0 }, down[4] = { 0 };
	uint32_t first = wiring_slot(wiring, at, 0);

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint16_t depth = depths[wiring->neighbours[slot]];
		uint32_t port = slot - first;

		up[port / 64] |= (uint64_t)(depth < depths[at]) << port % 64;
		down[port / 64] |= (uint64_t)(depth > depths[at]) << port % 64;
	}
	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint16_t depth = depths[wiring->neighbours[slot]];
		uint64_t *bits = turns_from(turns, wiring->reverses[slot]);
		uint32_t port = slot - first;

		for (uint32_t word = 0; depth != depths[at] && word < turns->words; word++) {
			uint64_t back = word == port / 64 ? (uint64_t)1 << port % 64 : 0;

			bits[word] |= (down[word] | (depth > depths[at] ? up[word] : 0)) & ~back;
		}
	}
}

/* Takes out the turns into and out of each cable of a switch past which no route goes on. */
static void drop_idle_cables(struct turns *all, const struct turns *in_use, uint32_t at)
{
	const struct wiring *wiring = all->wiring;

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint64_t uses = 0;

		for (uint32_t word = 0; word < all->words; word++)
			uses |= turns_from(in_use, slot)[word];
		if (!uses)
			turns_remove_slot(all, slot);
	}
}

/*
 * A cable that has returned can close a cycle with the detours that were made in its absence. In
 * that case, the turns are tried again without the cables that no route uses.
 */
bool tree_turns_admit(struct acyclic_turn_set *turn_set, const uint16_t *depths)
{
	if (!depths)
		return false;

	const struct turns *in_use = turn_set->known;
	struct turns *all = turns_create_like(in_use);

	for (uint32_t at = 0; at < in_use->wiring->switch_count; at++)
		add_turns_at(all, depths, at);

	bool all_fit = acyclic_admit_all(turn_set, all);

	for (uint32_t at = 0; !all_fit && at < in_use->wiring->switch_count; at++)
		drop_idle_cables(all, in_use, at);
	if (!all_fit)
		acyclic_admit_all(turn_set, all);
	turns_destroy(all);
	return all_fit;
}

bool tree_turns_reserve(struct turns *turns, const uint16_t *depths)
{
	struct acyclic_turn_set *turn_set = acyclic_create(turns);
	bool all_fit = tree_turns_admit(turn_set, depths);

	turn_set->known = NULL;
	acyclic_destroy(turn_set);
	return all_fit;
}

static bool has_whole_top(const struct wiring *wiring, const uint16_t *depths)
{
	uint32_t *queue = xcalloc(wiring->switch_count, sizeof(*queue));
	uint32_t *reached_from = xcalloc(wiring->switch_count, sizeof(*reached_from));
	bool is_whole = false;

	memset(reached_from, 0xff, wiring->switch_count * sizeof(*reached_from));
	for (uint32_t top = 0; !is_whole && top < wiring->switch_count; top++) {
		uint32_t count = 0, leaves = 0;

		if (depths[top])
			continue;
		queue[count++] = top;
		for (uint32_t i = 0; i < count; i++) {
			leaves += wiring->switches[queue[i]].hosts > 0;
			WIRING_FOR_EACH_CABLE(slot, wiring, queue[i]) {
				uint32_t below = wiring->neighbours[slot];

				if (depths[below] > depths[queue[i]] &&
				    reached_from[below] != top) {
					reached_from[below] = top;
					queue[count++] = below;
				}
			}
		}
		is_whole = leaves == wiring->leaf_count;
	}
	free(queue);
	free(reached_from);
	return is_whole;
}

bool tree_turns_suit_multicast(const struct turns *in_use, const uint16_t *depths)
{
	if (!depths || !has_whole_top(in_use->wiring, depths))
		return false;

	struct turns *all = turns_copy(in_use);

	for (uint32_t at = 0; at < all->wiring->switch_count; at++)
		add_turns_at(all, depths, at);

	bool fits = !turns_have_cycle(all);

	turns_destroy(all);
	return fits;
}
