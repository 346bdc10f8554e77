#include "routing/engines/tree/order.h"

#include "base/alloc.h"

struct ordering {
	const struct hierarchy *hierarchy;
	uint32_t *order;
	uint32_t count;
	struct switch_state {
		bool placed;
		bool touched; /* a neighbour is placed */
		/* Uplinks to switches that are not placed yet. */
		uint16_t open_uplinks;
	} * states;
};

static void place(struct ordering *ordering, uint32_t at)
{
	const struct graph *graph = ordering->hierarchy->graph;

	ordering->order[ordering->count++] = at;
	ordering->states[at].placed = true;
	GRAPH_FOR_EACH_LINK(link, graph, at) {
		struct switch_state *neighbour = &ordering->states[graph->links[link].to];

		neighbour->touched = true;
		neighbour->open_uplinks -= hierarchy_is_downlink(ordering->hierarchy, link);
	}
}

/* Places the anchor, then all above it, then whatever has its parents placed. */
static void grow_from(struct ordering *ordering, uint32_t anchor)
{
	const struct hierarchy *hierarchy = ordering->hierarchy;
	const struct graph *graph = hierarchy->graph;
	uint32_t first = ordering->count;

	place(ordering, anchor);
	for (uint32_t i = first; i < ordering->count; i++)
		GRAPH_FOR_EACH_LINK(link, graph, ordering->order[i])
			if (hierarchy->is_uplink[link] &&
			    !ordering->states[graph->links[link].to].placed)
				place(ordering, graph->links[link].to);
	for (uint32_t i = first; i < ordering->count; i++) {
		GRAPH_FOR_EACH_LINK(link, graph, ordering->order[i]) {
			const struct switch_state *next = &ordering->states[graph->links[link].to];

			if (!next->placed && !next->open_uplinks)
				place(ordering, graph->links[link].to);
		}
	}
}

/*
 * The highest switch beside the placed ones, so that nothing above it has a placed parent. That
 * favours empty leaves, whose links are free. If there is none, the top of the next component.
 */
static uint32_t next_anchor(const struct ordering *ordering)
{
	uint32_t highest = NO_INDEX;

	for (uint32_t i = ordering->hierarchy->graph->switch_count; i--;) {
		uint32_t at = ordering->hierarchy->rising[i];

		if (ordering->states[at].placed)
			continue;
		if (ordering->states[at].touched)
			return at;
		if (highest == NO_INDEX)
			highest = at;
	}
	return highest;
}

uint32_t *order_switches(const struct hierarchy *hierarchy)
{
	uint32_t count = hierarchy->graph->switch_count;
	struct ordering ordering = {
		.hierarchy = hierarchy,
		.order = xcalloc(count, sizeof(*ordering.order)),
		.states = xcalloc(count, sizeof(*ordering.states)),
	};

	for (uint32_t at = 0; at < count; at++)
		ordering.states[at].open_uplinks = hierarchy->uplink_counts[at];
	while (ordering.count < count)
		grow_from(&ordering, next_anchor(&ordering));
	free(ordering.states);
	return ordering.order;
}
