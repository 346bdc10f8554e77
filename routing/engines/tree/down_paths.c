#include "routing/engines/tree/down_paths.h"

#include <math.h>

#include "base/alloc.h"
#include "routing/engines/tree/host_order.h"

/* Rates that differ by less than this count as equal. */
static const float TOLERANCE = 1.02F;

/* An uplink of a switch. It may be a lost one, which the switch's model still has. */
struct uplink {
	uint32_t link; /* NO_INDEX if lost */
	uint32_t to;
	float cost;
	uint32_t down_paths;
};

/* A switch, as the assigner sees it. */
struct switch_state {
	struct uplink *uplink_list;
	uint32_t uplink_count;
	float expected; /* how many down paths pass it, to its own hosts and to those below */
	/* The down paths times the cost that each uplink would have, if all shared evenly. */
	float fair_fill;
	/* senders are the hosts that are not below the switch, and so use its down paths. */
	float hosts_below, senders;

	/* The uplink and top that the next down path would take; valid until that top is used. */
	struct uplink *next_uplink;
	uint32_t next_top; /* a switch index; NO_INDEX until known */
	uint32_t next_top_used;

	/* For a top. */
	uint32_t down_paths;
	/* The assigner's clock when this top last got a down path, or 0. */
	uint32_t last_used;
};

struct assigner {
	const struct hierarchy *hierarchy;
	struct switch_state *states;
	float bound; /* the weighted load that some link must bear, so any link may */
	uint32_t clock;
	bool scattered;
};

/*
 * Lists a switch's uplinks in the order of its model's. Lost ones are included until they have room
 * for lost_wanted down paths.
 */
static void list_uplinks(const struct hierarchy *hierarchy, uint32_t at, float lost_wanted,
			 struct switch_state *state)
{
	const struct graph *graph = hierarchy->graph;
	uint32_t own = graph_links_begin(graph, at), end = graph_links_end(graph, at);
	uint32_t model = hierarchy->models[at];

	state->uplink_list = xcalloc(hierarchy->uplink_counts[model], sizeof(*state->uplink_list));
	GRAPH_FOR_EACH_LINK(link, graph, model) {
		uint32_t to = graph->links[link].to;

		if (!hierarchy->is_uplink[link])
			continue;
		while (own < end && !hierarchy->is_uplink[own])
			own++;
		if (own < end && graph->links[own].to == to) {
			state->uplink_list[state->uplink_count++] = (struct uplink){
				.link = own, .to = to, .cost = graph->links[own].cost
			};
			own++;
		} else if (lost_wanted > 0.5F) {
			state->uplink_list[state->uplink_count++] = (struct uplink){
				.link = NO_INDEX, .to = to, .cost = graph->links[link].cost
			};
			lost_wanted -= MAX(1, floorf(state->fair_fill));
		}
	}
}

/* A lost uplink stays in the rotation if the others cannot share the down paths out evenly. */
static void prepare_switch(struct assigner *assigner, uint32_t at)
{
	const struct hierarchy *hierarchy = assigner->hierarchy;
	const struct graph *graph = hierarchy->graph;
	struct switch_state *state = &assigner->states[at];
	float capacity = 0, cheapest = INFINITY, surplus = 0;

	state->next_top = NO_INDEX;
	if (!hierarchy->uplink_counts[at])
		return;
	GRAPH_FOR_EACH_LINK(link, graph, at) {
		if (!hierarchy->is_uplink[link])
			continue;
		capacity += 1 / graph->links[link].cost;
		cheapest = MIN(cheapest, graph->links[link].cost);
	}
	state->expected += (float)graph->switches[at].host_count;
	state->fair_fill = MAX(cheapest, ceilf(state->expected / TOLERANCE) / capacity) * TOLERANCE;
	state->hosts_below += (float)graph->switches[at].host_count;
	/* Hosts that several children lead to were counted once for each. */
	state->senders =
		MAX((float)graph->host_count - state->hosts_below, (float)graph->host_count / 4);
	assigner->bound = MAX(assigner->bound, state->fair_fill * state->senders);
	surplus = state->expected;
	GRAPH_FOR_EACH_LINK(link, graph, at)
		if (hierarchy->is_uplink[link])
			surplus -= floorf(state->fair_fill / graph->links[link].cost);
	list_uplinks(hierarchy, at, surplus, state);
	for (const struct uplink *uplink = state->uplink_list;
	     uplink < state->uplink_list + state->uplink_count; uplink++)
		capacity += uplink->link == NO_INDEX ? 1 / uplink->cost : 0;
	for (const struct uplink *uplink = state->uplink_list;
	     uplink < state->uplink_list + state->uplink_count; uplink++) {
		assigner->states[uplink->to].expected += state->expected / uplink->cost / capacity;
		if (uplink == state->uplink_list || uplink->to != uplink[-1].to)
			assigner->states[uplink->to].hosts_below += state->hosts_below;
	}
}

static float fill_with_one_more(const struct uplink *uplink)
{
	return (float)(uplink->down_paths + 1) * uplink->cost;
}

static bool next_choice_holds(const struct assigner *assigner, const struct switch_state *state)
{
	return state->next_top != NO_INDEX &&
	       assigner->states[state->next_top].last_used == state->next_top_used;
}

/* Picks the uplink with the least fill. Ties go to the top that was used longest ago. */
static void choose_next(struct assigner *assigner, uint32_t at)
{
	struct switch_state *state = &assigner->states[at];
	float least = INFINITY;

	state->next_top = at;
	state->next_top_used = state->last_used;
	for (uint32_t i = 0; i < state->uplink_count; i++) {
		struct uplink *uplink = &state->uplink_list[i];
		const struct switch_state *above = &assigner->states[uplink->to];
		float fill = fill_with_one_more(uplink);

		if (fill > least)
			continue;
		if (!next_choice_holds(assigner, above))
			choose_next(assigner, uplink->to);
		if (fill < least || above->next_top_used < state->next_top_used) {
			state->next_uplink = uplink;
			state->next_top = above->next_top;
			state->next_top_used = above->next_top_used;
			least = fill;
		}
	}
}

static const struct switch_state *state_with_next_choice(struct assigner *assigner, uint32_t at)
{
	if (!next_choice_holds(assigner, &assigner->states[at]))
		choose_next(assigner, at);
	return &assigner->states[at];
}

/* A scattered down path still counts on each uplink, so that later down paths do not shift. */
static void lay_down_path(struct assigner *assigner, struct uplink *uplink,
			  struct down_path *down_path)
{
	const struct hierarchy *hierarchy = assigner->hierarchy;
	uint32_t at = down_path->switch_index;

	for (; uplink; uplink = state_with_next_choice(assigner, at)->next_uplink) {
		struct switch_state *state = &assigner->states[at];
		bool full = fill_with_one_more(uplink) * state->senders > assigner->bound;

		if ((full || uplink->link == NO_INDEX) && !down_path->scatter_depth) {
			down_path->scatter_depth = hierarchy->depths[at];
			assigner->scattered = true;
		}
		uplink->down_paths++;
		state->next_top = NO_INDEX;
		if (!down_path->scatter_depth && down_path->length < DOWN_PATH_MAX_LINKS)
			down_path->uplinks[down_path->length++] = uplink->link;
		at = uplink->to;
	}
	assigner->states[at].last_used = ++assigner->clock;
	assigner->states[at].down_paths++;
	down_path->top = (uint16_t)hierarchy->top_numbers[at];
}

/*
 * The first uplink for a host's second or later LID. It prefers the parent switch, and then the
 * cable, that the fewest of the host's earlier LIDs use. taken has the first uplinks of those LIDs.
 */
static struct uplink *choose_apart(const struct switch_state *state, struct uplink *const *taken,
				   unsigned int taken_count)
{
	struct uplink *uplink = taken[taken_count - 1], *best = NULL;
	float least = INFINITY;

	for (uint32_t i = 0; i < state->uplink_count; i++) {
		unsigned int shared = 0;

		uplink = uplink + 1 < state->uplink_list + state->uplink_count ? uplink + 1 :
										 state->uplink_list;
		for (unsigned int other = 0; other < taken_count; other++)
			if (taken[other]->to == uplink->to)
				shared += taken[other] == uplink ? NODE_MAX_PORTS : 1;
		float score = (float)shared * NODE_MAX_PORTS + fill_with_one_more(uplink);

		if (score < least) {
			least = score;
			best = uplink;
		}
	}
	return best;
}

static bool is_even(const struct assigner *assigner)
{
	uint32_t per_top = assigner->clock / MAX(assigner->hierarchy->top_count, 1);

	for (uint32_t at = 0; at < assigner->hierarchy->graph->switch_count; at++) {
		const struct switch_state *state = &assigner->states[at];

		if (!state->uplink_count && state->down_paths != per_top)
			return false;
		for (uint32_t i = 1; i < state->uplink_count; i++)
			if (state->uplink_list[i].down_paths != state->uplink_list[0].down_paths)
				return false;
	}
	return !assigner->scattered;
}

/*
 * The hosts' first LIDs, their second LIDs and so on are each balanced by themselves, since a job
 * may use only one LID of each host.
 */
static void start_round(struct assigner *assigner)
{
	for (uint32_t at = 0; at < assigner->hierarchy->graph->switch_count; at++) {
		struct switch_state *state = &assigner->states[at];

		state->next_top = NO_INDEX;
		state->last_used = 0;
		for (uint32_t i = 0; i < state->uplink_count; i++)
			state->uplink_list[i].down_paths = 0;
	}
}

/*
 * Assigns a down path to each host's LID at this offset, and returns whether any host has one.
 * first_uplinks records, by LID, the uplink with which each path begins.
 */
static bool assign_round(struct assigner *assigner, const uint32_t *hosts, unsigned int offset,
			 struct uplink **first_uplinks, struct down_paths *down_paths)
{
	const struct graph *graph = assigner->hierarchy->graph;
	uint32_t assigned_before = down_paths->lid_count;

	for (uint32_t i = 0; i < graph->host_count; i++) {
		const struct graph_target *host = &graph->targets[hosts[i]];
		uint16_t lid = (uint16_t)(host->lid + offset);

		if (offset >= host->lid_count)
			continue;
		down_paths->lids[down_paths->lid_count++] = lid;
		down_paths->by_lid[lid] = (struct down_path){
			.switch_index = host->switch_index,
			.lid_offset = (uint8_t)offset,
			.lid_count = host->lid_count,
		};
		first_uplinks[lid] =
			offset ? choose_apart(&assigner->states[host->switch_index],
					      &first_uplinks[host->lid], offset) :
				 state_with_next_choice(assigner, host->switch_index)->next_uplink;
		lay_down_path(assigner, first_uplinks[lid], &down_paths->by_lid[lid]);
	}
	return down_paths->lid_count > assigned_before;
}

struct down_paths *down_paths_create(const struct hierarchy *hierarchy,
				     const struct routing_options *options)
{
	const struct graph *graph = hierarchy->graph;
	struct down_paths *down_paths = xcalloc(1, sizeof(*down_paths));
	size_t lids = graph->topology->top_lid + 1U;
	uint32_t *hosts = host_order_targets(hierarchy, options);
	struct uplink **first_uplinks = xcalloc(lids, sizeof(struct uplink *));
	struct assigner assigner = {
		.hierarchy = hierarchy,
		.states = xcalloc(graph->switch_count, sizeof(*assigner.states)),
	};

	down_paths->by_lid = xcalloc(lids, sizeof(*down_paths->by_lid));
	down_paths->lids = xcalloc(lids, sizeof(*down_paths->lids));
	for (uint32_t i = 0; i < graph->switch_count; i++)
		prepare_switch(&assigner, hierarchy->deepest_first[i]);
	for (unsigned int offset = 0;
	     assign_round(&assigner, hosts, offset, first_uplinks, down_paths); offset++) {
		if (!offset)
			down_paths->even = is_even(&assigner);
		start_round(&assigner);
	}
	for (uint32_t at = 0; at < graph->switch_count; at++)
		free(assigner.states[at].uplink_list);
	free(assigner.states);
	free(first_uplinks);
	free(hosts);
	return down_paths;
}

void down_paths_destroy(struct down_paths *down_paths)
{
	free(down_paths->by_lid);
	free(down_paths->lids);
	free(down_paths);
}
