#include "routing/engines/tree/trunks.h"

#include <math.h>

#include "base/alloc.h"
#include "routing/engines/tree/host_order.h"

/* Rates that differ by less than this count as equal. */
static const float TOLERANCE = 1.02F;

/* An uplink, or the place of a lost one. */
struct slot {
	uint32_t link; /* NO_INDEX if lost */
	uint32_t to;
	float cost;
	uint32_t trunks;
};

/* A switch, as the planner sees it. */
struct stage {
	struct slot *slots;
	uint32_t slot_count;
	float expected;	 /* trunks from below and from its own hosts */
	float fair_fill; /* an uplink's trunks times its cost, if they could be shared out evenly */
	float hosts_below, senders; /* the latter are all other hosts: they use each trunk */

	/* How the next trunk would go on. It holds until that top is used. */
	struct slot *next_slot;
	uint32_t next_top; /* a switch index; NO_INDEX until known */
	uint32_t next_top_used;

	/* For a top. */
	uint32_t trunks;
	uint32_t last_used; /* the clock then, or 0 */
};

struct planner {
	const struct hierarchy *hierarchy;
	struct stage *stages;
	float bound; /* the weighted load that some link must bear; sharing is harmless below it */
	uint32_t clock;
	bool scattered;
};

/* Lists the uplinks in the order of the model's, with up to lost_wanted of the lost ones. */
static void list_slots(const struct hierarchy *hierarchy, uint32_t at, float lost_wanted,
		       struct stage *stage)
{
	const struct graph *graph = hierarchy->graph;
	uint32_t own = graph_links_begin(graph, at), end = graph_links_end(graph, at);
	uint32_t model = hierarchy->models[at];

	stage->slots = xcalloc(hierarchy->uplink_counts[model], sizeof(*stage->slots));
	GRAPH_FOR_EACH_LINK(link, graph, model) {
		uint32_t to = graph->links[link].to;

		if (!hierarchy->is_uplink[link])
			continue;
		while (own < end && !hierarchy->is_uplink[own])
			own++;
		if (own < end && graph->links[own].to == to) {
			stage->slots[stage->slot_count++] = (struct slot){
				.link = own, .to = to, .cost = graph->links[own].cost
			};
			own++;
		} else if (lost_wanted > 0.5F) {
			stage->slots[stage->slot_count++] = (struct slot){
				.link = NO_INDEX, .to = to, .cost = graph->links[link].cost
			};
			lost_wanted -= MAX(1, floorf(stage->fair_fill));
		}
	}
}

/* A lost uplink keeps its turn if the others cannot share the switch's trunks out evenly. */
static void prepare_stage(struct planner *planner, uint32_t at)
{
	const struct hierarchy *hierarchy = planner->hierarchy;
	const struct graph *graph = hierarchy->graph;
	struct stage *stage = &planner->stages[at];
	float capacity = 0, cheapest = INFINITY, surplus = 0;

	stage->next_top = NO_INDEX;
	if (!hierarchy->uplink_counts[at])
		return;
	GRAPH_FOR_EACH_LINK(link, graph, at) {
		if (!hierarchy->is_uplink[link])
			continue;
		capacity += 1 / graph->links[link].cost;
		cheapest = MIN(cheapest, graph->links[link].cost);
	}
	stage->expected += (float)graph->switches[at].host_count;
	stage->fair_fill = MAX(cheapest, ceilf(stage->expected / TOLERANCE) / capacity) * TOLERANCE;
	stage->hosts_below += (float)graph->switches[at].host_count;
	/* Hosts that several children lead to were counted once for each. */
	stage->senders =
		MAX((float)graph->host_count - stage->hosts_below, (float)graph->host_count / 4);
	planner->bound = MAX(planner->bound, stage->fair_fill * stage->senders);
	surplus = stage->expected;
	GRAPH_FOR_EACH_LINK(link, graph, at)
		if (hierarchy->is_uplink[link])
			surplus -= floorf(stage->fair_fill / graph->links[link].cost);
	list_slots(hierarchy, at, surplus, stage);
	for (const struct slot *slot = stage->slots; slot < stage->slots + stage->slot_count;
	     slot++)
		capacity += slot->link == NO_INDEX ? 1 / slot->cost : 0;
	for (const struct slot *slot = stage->slots; slot < stage->slots + stage->slot_count;
	     slot++) {
		planner->stages[slot->to].expected += stage->expected / slot->cost / capacity;
		if (slot == stage->slots || slot->to != slot[-1].to)
			planner->stages[slot->to].hosts_below += stage->hosts_below;
	}
}

static float fill_with_one_more(const struct slot *slot)
{
	return (float)(slot->trunks + 1) * slot->cost;
}

static bool outlook_holds(const struct planner *planner, const struct stage *stage)
{
	return stage->next_top != NO_INDEX &&
	       planner->stages[stage->next_top].last_used == stage->next_top_used;
}

/* Takes the uplink with the fewest trunks, and of those the one whose top has waited longest. */
static void look_up(struct planner *planner, uint32_t at)
{
	struct stage *stage = &planner->stages[at];
	float least = INFINITY;

	stage->next_top = at;
	stage->next_top_used = stage->last_used;
	for (uint32_t i = 0; i < stage->slot_count; i++) {
		struct slot *slot = &stage->slots[i];
		const struct stage *above = &planner->stages[slot->to];
		float fill = fill_with_one_more(slot);

		if (fill > least)
			continue;
		if (!outlook_holds(planner, above))
			look_up(planner, slot->to);
		if (fill < least || above->next_top_used < stage->next_top_used) {
			stage->next_slot = slot;
			stage->next_top = above->next_top;
			stage->next_top_used = above->next_top_used;
			least = fill;
		}
	}
}

static const struct stage *outlook_of(struct planner *planner, uint32_t at)
{
	if (!outlook_holds(planner, &planner->stages[at]))
		look_up(planner, at);
	return &planner->stages[at];
}

/* A trunk that is scattered still takes its turns, so that later trunks keep theirs. */
static void lay_trunk(struct planner *planner, struct slot *slot, struct trunk *trunk)
{
	const struct hierarchy *hierarchy = planner->hierarchy;
	uint32_t at = trunk->switch_index;

	for (; slot; slot = outlook_of(planner, at)->next_slot) {
		struct stage *stage = &planner->stages[at];
		bool full = fill_with_one_more(slot) * stage->senders > planner->bound;

		if ((full || slot->link == NO_INDEX) && !trunk->scatter_depth) {
			trunk->scatter_depth = hierarchy->depths[at];
			planner->scattered = true;
		}
		slot->trunks++;
		stage->next_top = NO_INDEX;
		if (!trunk->scatter_depth && trunk->length < TRUNK_MAX_LINKS)
			trunk->uplinks[trunk->length++] = slot->link;
		at = slot->to;
	}
	planner->stages[at].last_used = ++planner->clock;
	planner->stages[at].trunks++;
	trunk->top = (uint16_t)hierarchy->top_numbers[at];
}

/*
 * The first uplink for a host's second or later LID: to a switch, and then over a cable, that fewer
 * of its earlier LIDs have. taken has their slots.
 */
static struct slot *choose_apart(const struct stage *stage, struct slot *const *taken,
				 unsigned int taken_count)
{
	struct slot *slot = taken[taken_count - 1], *best = NULL;
	float least = INFINITY;

	for (uint32_t i = 0; i < stage->slot_count; i++) {
		unsigned int shared = 0;

		slot = slot + 1 < stage->slots + stage->slot_count ? slot + 1 : stage->slots;
		for (unsigned int other = 0; other < taken_count; other++)
			if (taken[other]->to == slot->to)
				shared += taken[other] == slot ? NODE_MAX_PORTS : 1;
		float score = (float)shared * NODE_MAX_PORTS + fill_with_one_more(slot);

		if (score < least) {
			least = score;
			best = slot;
		}
	}
	return best;
}

static bool is_even(const struct planner *planner)
{
	uint32_t per_top = planner->clock / MAX(planner->hierarchy->top_count, 1);

	for (uint32_t at = 0; at < planner->hierarchy->graph->switch_count; at++) {
		const struct stage *stage = &planner->stages[at];

		if (!stage->slot_count && stage->trunks != per_top)
			return false;
		for (uint32_t i = 1; i < stage->slot_count; i++)
			if (stage->slots[i].trunks != stage->slots[0].trunks)
				return false;
	}
	return !planner->scattered;
}

/* Each round of LIDs is balanced by itself: a job may use just that one. */
static void start_round(struct planner *planner)
{
	for (uint32_t at = 0; at < planner->hierarchy->graph->switch_count; at++) {
		struct stage *stage = &planner->stages[at];

		stage->next_top = NO_INDEX;
		stage->last_used = 0;
		for (uint32_t i = 0; i < stage->slot_count; i++)
			stage->slots[i].trunks = 0;
	}
}

/* Plans one LID of every host that has it. first_slots has, by LID, where each trunk set out. */
static bool plan_round(struct planner *planner, const uint32_t *hosts, unsigned int offset,
		       struct slot **first_slots, struct trunks *trunks)
{
	const struct graph *graph = planner->hierarchy->graph;
	uint32_t planned_before = trunks->lid_count;

	for (uint32_t i = 0; i < graph->host_count; i++) {
		const struct graph_target *host = &graph->targets[hosts[i]];
		uint16_t lid = (uint16_t)(host->lid + offset);

		if (offset >= host->lid_count)
			continue;
		trunks->lids[trunks->lid_count++] = lid;
		trunks->by_lid[lid] = (struct trunk){
			.switch_index = host->switch_index,
			.lid_offset = (uint8_t)offset,
			.lid_count = host->lid_count,
		};
		first_slots[lid] = offset ? choose_apart(&planner->stages[host->switch_index],
							 &first_slots[host->lid], offset) :
					    outlook_of(planner, host->switch_index)->next_slot;
		lay_trunk(planner, first_slots[lid], &trunks->by_lid[lid]);
	}
	return trunks->lid_count > planned_before;
}

struct trunks *trunks_create(const struct hierarchy *hierarchy,
			     const struct routing_options *options)
{
	const struct graph *graph = hierarchy->graph;
	struct trunks *trunks = xcalloc(1, sizeof(*trunks));
	size_t lids = graph->topology->top_lid + 1U;
	uint32_t *hosts = host_order_targets(hierarchy, options);
	struct slot **first_slots = xcalloc(lids, sizeof(struct slot *));
	struct planner planner = {
		.hierarchy = hierarchy,
		.stages = xcalloc(graph->switch_count, sizeof(*planner.stages)),
	};

	trunks->by_lid = xcalloc(lids, sizeof(*trunks->by_lid));
	trunks->lids = xcalloc(lids, sizeof(*trunks->lids));
	for (uint32_t i = 0; i < graph->switch_count; i++)
		prepare_stage(&planner, hierarchy->deepest_first[i]);
	for (unsigned int offset = 0; plan_round(&planner, hosts, offset, first_slots, trunks);
	     offset++) {
		if (!offset)
			trunks->even = is_even(&planner);
		start_round(&planner);
	}
	for (uint32_t at = 0; at < graph->switch_count; at++)
		free(planner.stages[at].slots);
	free(planner.stages);
	free(first_slots);
	free(hosts);
	return trunks;
}

void trunks_destroy(struct trunks *trunks)
{
	free(trunks->by_lid);
	free(trunks->lids);
	free(trunks);
}
