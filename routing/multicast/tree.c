/* Builds a group's tree from those branches of a spanning tree that join its members. */
#include "routing/multicast/multicast.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/multicast/spanning.h"

/* True if the switch was in the tree already. */
static bool add_port(struct multicast_tree *tree, const struct wiring *wiring, uint32_t slot)
{
	uint32_t at = wiring_switch_of(wiring, slot);
	size_t place = multicast_tree_seek(tree, at);
	bool found = place < tree->count && tree->branches[place].switch_index == at;

	if (!found) {
		(void)ARRAY_PUSH(tree->branches, tree->count, tree->capacity);
		memmove(&tree->branches[place + 1], &tree->branches[place],
			(tree->count - 1 - place) * sizeof(*tree->branches));
		tree->branches[place] = (struct multicast_branch){ .switch_index = at };
	}
	multicast_branch_set(&tree->branches[place], wiring_port_of(wiring, slot), true);
	return found;
}

bool multicast_tree_add(struct multicast_tree *tree, const struct multicast_router *router,
			uint32_t member)
{
	const struct wiring *wiring = router->wiring;
	const struct spanning_place *places = router->trees[tree->mlid % MULTICAST_ROOTS];
	uint32_t delivery = topology_delivery_port(wiring->topology, member);

	if (delivery == NO_INDEX)
		return false;
	uint32_t slot = wiring_slot_of(wiring, delivery), at = wiring_switch_of(wiring, slot);
	bool is_first = !tree->count;

	if (is_first)
		tree->top = at;
	if (wiring->switches[at].component != wiring->switches[tree->top].component)
		return false;
	/* The new branch and the top climb, the deeper of them first, until they meet. */
	for (bool joined = add_port(tree, wiring, slot) || is_first; !joined;) {
		uint32_t *climber = places[at].depth > places[tree->top].depth ? &at : &tree->top;
		uint32_t uplink = places[*climber].uplink;

		add_port(tree, wiring, uplink);
		joined = add_port(tree, wiring, wiring->reverses[uplink]);
		*climber = wiring->neighbours[uplink];
	}
	return true;
}

void multicast_tree_build(struct multicast_tree *tree, const struct multicast_router *router,
			  const uint32_t *members, size_t member_count)
{
	tree->count = 0;
	for (size_t i = 0; i < member_count; i++)
		multicast_tree_add(tree, router, members[i]);
}

void multicast_tree_clear(struct multicast_tree *tree)
{
	free(tree->branches);
	*tree = (struct multicast_tree){ .mlid = tree->mlid, .sl = tree->sl };
}
