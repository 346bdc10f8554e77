#include "routing/engines/tree/polish.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "routing/engines/tree/loads.h"
#include "routing/graph/cdg.h"
#include "routing/graph/load_bounds.h"
#include "routing/multicast/multicast.h"

/*
 * A meeting is two flows coming to share a link. A move must save this share of those on its first
 * link; a smaller gain is not worth disturbing the shift patterns for.
 */
static const float LEAST_GAIN = 0.1F;
/* A pass over all hosts must save this share of all meetings, or the same in weighted load. */
static const float PROGRESS = 0.003F;
/* While the peak is this far above the bound, routes over hot links may get longer. */
static const float NEAR_BOUND = 1.03F;
/* A link is hot above this share of the peak, which is the highest weighted load. */
static const float HOT = 0.95F;

enum {
	MOST_ENTRIES = 8000000,
	/* Hosts times links. Above it, only routes over hot links are looked at. */
	THOROUGH_SIZE = 12000000,
	MOST_WORK = 15000000, /* links looked at: under a second */
	MOST_PASSES = 6,
	/* A pass over the hosts has so many slices. The gain is judged after each. */
	SLICES = 16,
	LONGEST_DETOUR = 2,
	STEEPNESS = 64,
};

/* The host pairs on a link: own go to the selected host, and others to all other hosts. */
struct usage {
	uint32_t own, others;
	uint32_t injected; /* those of others whose route starts with this link */
	uint32_t first_turn;
};

struct polisher {
	const struct graph *graph;
	struct tables *tables;
	struct cdg *cdg;
	struct usage *usages;
	/* The host pairs that go from a link on to the next, without those to the selected host. */
	uint32_t *turns;
	float bound, peak, weighted_load_price;
	float meetings, gain; /* the rough total, and what the moves of this slice have saved */
	bool thorough, overloaded, moved;
	uint64_t work;

	const struct graph_target *host;
	uint32_t *exits; /* by switch */
};

static uint32_t *turn_of(const struct polisher *polisher, uint32_t link, uint32_t next)
{
	uint32_t first = graph_links_begin(polisher->graph, polisher->graph->links[link].to);

	return &polisher->turns[polisher->usages[link].first_turn + next - first];
}

static uint32_t link_after(const struct polisher *polisher, uint32_t link)
{
	return polisher->exits[polisher->graph->links[link].to];
}

static void read_exits(struct polisher *polisher, unsigned int lid)
{
	for (uint32_t at = 0; at < polisher->graph->switch_count; at++)
		polisher->exits[at] =
			graph_link_at(polisher->graph, at, tables_row(polisher->tables, at)[lid]);
}

/* To take senders away, pass their number negated. */
static void add_own(struct polisher *polisher, uint32_t link, uint32_t senders)
{
	for (; link != NO_INDEX; link = link_after(polisher, link))
		polisher->usages[link].own += senders;
}

static void select_host(struct polisher *polisher, const struct graph_target *host)
{
	polisher->host = host;
	read_exits(polisher, host->lid);
	for (uint32_t at = 0; at < polisher->graph->switch_count; at++)
		if (polisher->graph->switches[at].host_count)
			add_own(polisher, polisher->exits[at],
				polisher->graph->switches[at].host_count);
}

/* Adds the routes to the selected host to the counts for other hosts, or takes them out. */
static void count_host_routes(struct polisher *polisher, bool adding)
{
	uint32_t sign = adding ? 1 : UINT32_MAX;

	for (uint32_t at = 0; at < polisher->graph->switch_count; at++) {
		uint32_t link = polisher->exits[at];

		if (link == NO_INDEX)
			continue;
		struct usage *usage = &polisher->usages[link];

		usage->others += sign * usage->own;
		usage->injected += sign * polisher->graph->switches[at].host_count;
		if (link_after(polisher, link) != NO_INDEX)
			*turn_of(polisher, link, link_after(polisher, link)) += sign * usage->own;
		usage->own = adding ? 0 : usage->own;
	}
}

static float share_of_peak(const struct polisher *polisher, uint32_t link, uint32_t load)
{
	return (float)load * polisher->graph->links[link].cost / polisher->peak;
}

/*
 * A link's share of the peak, to the power of STEEPNESS: summed over all links, it is a smooth
 * measure of the peak. It avoids libm, whose results differ between processors.
 */
static float penalty_at(const struct polisher *polisher, uint32_t link, uint32_t load)
{
	float share = share_of_peak(polisher, link, load);

	if (share < 0.8F)
		return 0;
#pragma GCC unroll 8
	for (unsigned int power = 1; power < STEEPNESS; power *= 2)
		share *= share;
	return share;
}

/* Flows that come over link and go on to next have met already, so they do not count again. */
static float met_before(const struct polisher *polisher, uint32_t link, uint32_t next)
{
	const struct graph_link *links = polisher->graph->links;

	return (float)*turn_of(polisher, link, next) * MIN(links[link].cost, links[next].cost);
}

/* The neighbours' links that bring the LID's packets to a switch. */
struct inflow {
	uint32_t at, senders, count;
	uint32_t links[NODE_MAX_PORTS];
};

/* The cost of sending an inflow, which has been taken off its route, out by a link. */
static float price_exit(struct polisher *polisher, const struct inflow *inflow, uint32_t exit,
			unsigned int *hops_left)
{
	float meetings = 0, penalty = 0, known = 0;

	for (uint32_t link = exit, next; link != NO_INDEX; link = next) {
		const struct graph_link *cable = &polisher->graph->links[link];
		const struct usage *usage = &polisher->usages[link];
		uint32_t load = usage->others + usage->own;

		if (cable->to == inflow->at || !*hops_left ||
		    (float)(load + inflow->senders) * cable->cost > polisher->peak)
			return INFINITY;
		--*hops_left;
		polisher->work++;
		next = link_after(polisher, link);
		if (next == NO_INDEX && cable->to != polisher->host->switch_index)
			return INFINITY;
		meetings += (float)usage->others * cable->cost -
			    (next == NO_INDEX ? 0 : met_before(polisher, link, next));
		penalty += penalty_at(polisher, link, load + inflow->senders) -
			   penalty_at(polisher, link, load);
	}
	/* A host's flows do not meet each other: it sends one at a time. */
	known = (float)polisher->usages[exit].injected * polisher->graph->links[exit].cost;
	for (uint32_t i = 0; i < inflow->count; i++)
		if (polisher->usages[inflow->links[i]].own)
			known += (float)polisher->usages[inflow->links[i]].own *
				 met_before(polisher, inflow->links[i], exit);
	return meetings * (float)inflow->senders - known + penalty * polisher->weighted_load_price;
}

static void release_turns(struct polisher *polisher, const struct inflow *inflow, uint32_t count,
			  uint32_t exit)
{
	while (count--)
		cdg_remove(polisher->cdg, inflow->links[count], exit);
	if (link_after(polisher, exit) != NO_INDEX)
		cdg_remove(polisher->cdg, exit, link_after(polisher, exit));
}

/* Admits the turns of a move to the dependency graph: all of them, or none. */
static bool claim_turns(struct polisher *polisher, const struct inflow *inflow, uint32_t exit)
{
	uint32_t next = link_after(polisher, exit);

	if (next != NO_INDEX && !cdg_try_add(polisher->cdg, exit, next))
		return false;
	for (uint32_t i = 0; i < inflow->count; i++) {
		if (!cdg_try_add(polisher->cdg, inflow->links[i], exit)) {
			release_turns(polisher, inflow, i, exit);
			return false;
		}
	}
	return true;
}

static void find_inflow(const struct polisher *polisher, uint32_t at, struct inflow *inflow)
{
	const struct graph *graph = polisher->graph;

	inflow->at = at;
	inflow->senders = polisher->usages[polisher->exits[at]].own;
	inflow->count = 0;
	GRAPH_FOR_EACH_LINK(link, graph, at)
		if (polisher->exits[graph->links[link].to] == graph->links[link].reverse)
			inflow->links[inflow->count++] = graph->links[link].reverse;
}

static void improve_exit(struct polisher *polisher, uint32_t at, unsigned int detour)
{
	const struct graph *graph = polisher->graph;
	uint32_t old = polisher->exits[at], best = old;
	unsigned int unused = ROUTE_MAX_HOPS;
	uint8_t *row = tables_row(polisher->tables, at);
	struct inflow inflow;

	find_inflow(polisher, at, &inflow);
	add_own(polisher, old, -inflow.senders);
	float before = price_exit(polisher, &inflow, old, &unused), after = before;
	float least =
		before - LEAST_GAIN * (float)inflow.senders * (float)polisher->usages[old].others;
	GRAPH_FOR_EACH_LINK(link, graph, at) {
		unsigned int hops_left = ROUTE_MAX_HOPS - unused + detour;
		float price =
			link == old ? INFINITY : price_exit(polisher, &inflow, link, &hops_left);

		if (price >= least ||
		    graph_crowds_lids(graph, row, polisher->host->lid, graph->links[link].port))
			continue;
		release_turns(polisher, &inflow, inflow.count, best);
		if (claim_turns(polisher, &inflow, link)) {
			best = link;
			least = after = price;
		} else {
			claim_turns(polisher, &inflow, best);
		}
	}
	polisher->gain += best == old ? 0 : before - after;
	polisher->moved |= best != old;
	polisher->exits[at] = best;
	row[polisher->host->lid] = graph->links[best].port;
	add_own(polisher, best, inflow.senders);
}

/* Prices weighted load so that a percent of the highest is worth a percent of the meetings. */
static void update_totals(struct polisher *polisher)
{
	const struct graph *graph = polisher->graph;
	float meetings = 0, penalty = 0;

	polisher->peak = 1;
	for (uint32_t link = 0; link < graph->link_count; link++)
		polisher->peak = MAX(polisher->peak, (float)polisher->usages[link].others *
							     graph->links[link].cost);
	for (uint32_t link = 0; link < graph->link_count; link++) {
		float load = (float)polisher->usages[link].others;

		meetings += load * load * graph->links[link].cost / 4;
		penalty += penalty_at(polisher, link, polisher->usages[link].others);
	}
	polisher->meetings = meetings;
	polisher->overloaded = polisher->peak > NEAR_BOUND * polisher->bound;
	polisher->weighted_load_price = penalty > 0 ? meetings / (STEEPNESS * penalty) : 0;
}

/* Keeps the turns of one multicast tree open, which new turns could otherwise all rule out. */
static void reserve_multicast(struct polisher *polisher)
{
	const struct graph *graph = polisher->graph;
	struct multicast_router *router = multicast_router_create(polisher->tables, NULL);
	struct multicast_tree tree = { .mlid = LID_MULTICAST_BASE };
	bool *in_tree = xcalloc(graph->link_count, sizeof(*in_tree));

	multicast_tree_build(&tree, router, graph->topology->end_ports,
			     graph->topology->end_port_count);
	for (size_t i = 0; i < tree.count; i++)
		GRAPH_FOR_EACH_LINK(link, graph, tree.branches[i].switch_index)
			in_tree[link] =
				multicast_branch_has(&tree.branches[i], graph->links[link].port);
	for (uint32_t link = 0; link < graph->link_count; link++)
		GRAPH_FOR_EACH_LINK(next, graph, graph->links[link].to)
			if (in_tree[link] && in_tree[next] && next != graph->links[link].reverse)
				cdg_try_add(polisher->cdg, link, next);
	free(in_tree);
	multicast_tree_clear(&tree);
	multicast_router_destroy(router);
}

static bool load_tables(struct polisher *polisher)
{
	const struct graph *graph = polisher->graph;

	for (const struct graph_target *target = graph->targets;
	     target < graph->targets + graph->target_count; target++) {
		for (unsigned int offset = 0; offset < target->lid_count; offset++) {
			read_exits(polisher, target->lid + offset);
			for (uint32_t at = 0; at < graph->switch_count; at++) {
				uint32_t link = polisher->exits[at];

				if (link != NO_INDEX && link_after(polisher, link) != NO_INDEX)
					cdg_load(polisher->cdg, link, link_after(polisher, link),
						 1);
			}
		}
	}
	if (!cdg_sort(polisher->cdg))
		return false;
	reserve_multicast(polisher);
	for (uint32_t target = 0; target < graph->target_count; target++) {
		if (graph->targets[target].is_host) {
			select_host(polisher, &graph->targets[target]);
			count_host_routes(polisher, true);
		}
	}
	return true;
}

static bool crosses_hot_link(const struct polisher *polisher, uint32_t link)
{
	for (; link != NO_INDEX; link = link_after(polisher, link))
		if (share_of_peak(polisher, link,
				  polisher->usages[link].others + polisher->usages[link].own) > HOT)
			return true;
	return false;
}

static void improve_host(struct polisher *polisher, const struct graph_target *host)
{
	select_host(polisher, host);
	count_host_routes(polisher, false);
	for (uint32_t at = 0; at < polisher->graph->switch_count; at++) {
		uint32_t exit = polisher->exits[at];

		if (exit == NO_INDEX || !polisher->usages[exit].own)
			continue;
		bool hot = polisher->overloaded && crosses_hot_link(polisher, exit);

		if (hot || polisher->thorough)
			improve_exit(polisher, at, hot ? LONGEST_DETOUR : 0);
	}
	count_host_routes(polisher, true);
	polisher->work += 4 * (uint64_t)polisher->graph->switch_count;
}

/* Improves the routes to one host after another, for as long as the slices gain enough. */
static void search(struct polisher *polisher, const struct routing_input *in)
{
	const struct graph *graph = polisher->graph;
	uint32_t *hosts = xcalloc(graph->host_count, sizeof(*hosts)), count = 0, next = 0;
	uint32_t slice = graph->host_count / SLICES + 1;
	struct rng rng = { 0 };

	for (uint32_t target = 0; target < graph->target_count; target++)
		if (graph->targets[target].is_host)
			hosts[count++] = target;
	rng_shuffle(&rng, hosts, count);
	update_totals(polisher);
	for (unsigned int slices = 0, idle = 0;
	     slices < SLICES * MOST_PASSES && polisher->work < MOST_WORK &&
	     !routing_is_cancelled(in);
	     slices++) {
		polisher->gain = 0;
		for (uint32_t i = 0; i < slice && polisher->work < MOST_WORK;
		     i++, next = next + 1 < count ? next + 1 : 0)
			improve_host(polisher, &graph->targets[hosts[next]]);
		idle = polisher->gain * SLICES > PROGRESS * polisher->meetings ? 0 : idle + 1;
		update_totals(polisher);
		/* One host can be all that overloads a link. */
		if (idle >= (polisher->overloaded ? SLICES : 2))
			break;
	}
	free(hosts);
}

static void polish(struct polisher *polisher, const struct routing_input *in)
{
	const struct graph *graph = polisher->graph;
	uint32_t turn_count = 0;

	polisher->cdg = cdg_create(graph->link_count);
	polisher->usages = xcalloc(graph->link_count, sizeof(*polisher->usages));
	polisher->exits = xcalloc(graph->switch_count, sizeof(*polisher->exits));
	for (uint32_t link = 0; link < graph->link_count; link++) {
		polisher->usages[link].first_turn = turn_count;
		turn_count += graph->switches[graph->links[link].to].link_count;
	}
	polisher->turns = xcalloc(turn_count, sizeof(*polisher->turns));
	if (load_tables(polisher))
		search(polisher, in);
	cdg_destroy(polisher->cdg);
	free(polisher->usages);
	free(polisher->turns);
	free(polisher->exits);
}

static bool is_worth_it(struct polisher *polisher, int threads)
{
	const struct graph *graph = polisher->graph;
	uint64_t turns = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		turns += (uint64_t)graph->switches[at].link_count * graph->switches[at].link_count;
	if (!graph->link_count || graph->host_count < 2 || turns > MOST_ENTRIES)
		return false;
	polisher->bound = load_bound(graph);
	polisher->thorough = (uint64_t)graph->host_count * graph->link_count <= THOROUGH_SIZE;
	return polisher->thorough ||
	       loads_peak(graph, polisher->tables, threads) > NEAR_BOUND * polisher->bound;
}

void polish_tables(const struct routing_input *in, struct tables *tables)
{
	size_t size = (size_t)in->topology->switch_count * tables->stride;

	if (tables->vl_plan || size > MOST_ENTRIES)
		return;
	struct graph *graph = graph_create(in->topology);
	struct polisher polisher = { .graph = graph, .tables = tables };

	if (is_worth_it(&polisher, routing_threads(in))) {
		uint8_t *before = xmemdup(tables->ports, size);

		polish(&polisher, in);
		if (polisher.moved && !multicast_reserve_turns(NULL, tables))
			memcpy(tables->ports, before, size);
		free(before);
	}
	graph_destroy(graph);
}
