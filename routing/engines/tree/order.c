#include "routing/engines/tree/order.h"

#include "base/alloc.h"

struct builder {
	const struct hierarchy *hierarchy;
	uint32_t *order;
	uint32_t count;
	struct switch_state {
		bool placed;
		bool has_placed_neighbour;
		/* Uplinks to switches that are not placed yet. */
		uint16_t open_uplinks;
	} * states;
};

static void place(struct builder *builder, uint32_t at)
{
	const struct graph *graph = builder->hierarchy->graph;

	builder->order[builder->count++] = at;
	builder->states[at].placed = true;
	GRAPH_FOR_EACH_LINK(link, graph, at) {
		struct switch_state *neighbour = &builder->states[graph->links[link].to];

		neighbour->has_placed_neighbour = true;
		neighbour->open_uplinks -= hierarchy_is_downlink(builder->hierarchy, link);
	}
}

/* Places the anchor, then all above it, then whatever has its parents placed. */
static void grow_from(struct builder *builder, uint32_t anchor)
{
	const struct hierarchy *hierarchy = builder->hierarchy;
	const struct graph *graph = hierarchy->graph;
	uint32_t first = builder->count;

	place(builder, anchor);
	for (uint32_t i = first; i < builder->count; i++)
		GRAPH_FOR_EACH_LINK(link, graph, builder->order[i])
			if (hierarchy->is_uplink[link] &&
			    !builder->states[graph->links[link].to].placed)
				place(builder, graph->links[link].to);
	for (uint32_t i = first; i < builder->count; i++) {
		GRAPH_FOR_EACH_LINK(link, graph, builder->order[i]) {
			const struct switch_state *next = &builder->states[graph->links[link].to];

			if (!next->placed && !next->open_uplinks)
				place(builder, graph->links[link].to);
		}
	}
}

/*
 * The highest switch beside the placed ones, so that nothing above it has a placed parent. That
 * favours empty leaves, whose links are free. If there is none, the top of the next component.
 */
static uint32_t next_anchor(const struct builder *builder)
{
	uint32_t highest = NO_INDEX;

	for (uint32_t i = builder->hierarchy->graph->switch_count; i--;) {
		uint32_t at = builder->hierarchy->rising[i];

		if (builder->states[at].placed)
			continue;
		if (builder->states[at].has_placed_neighbour)
			return at;
		if (highest == NO_INDEX)
			highest = at;
	}
	return highest;
}

uint32_t *order_switches(const struct hierarchy *hierarchy)
{
	uint32_t count = hierarchy->graph->switch_count;
	struct builder builder = {
		.hierarchy = hierarchy,
		.order = xcalloc(count, sizeof(*builder.order)),
		.states = xcalloc(count, sizeof(*builder.states)),
	};

	for (uint32_t at = 0; at < count; at++)
		builder.states[at].open_uplinks = hierarchy->uplink_counts[at];
	while (builder.count < count)
		grow_from(&builder, next_anchor(&builder));
	free(builder.states);
	return builder.order;
}
