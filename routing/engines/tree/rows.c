#include "routing/engines/tree/rows.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/engines/tree/chooser.h"
#include "routing/engines/tree/lookup.h"

/* The few facts about a down path that most switches need. */
struct summary {
	uint16_t lid, switch_index, scatter_depth;
};

/*
 * What all rows share. A key indexes a row's small table of ports, which has an entry for each
 * switch, then one for each top, then NO_ROUTE for unused LIDs.
 */
struct layout {
	const struct hierarchy *hierarchy;
	const struct graph *graph;
	const struct allowed *allowed;
	const struct down_paths *down_paths;
	uint32_t key_count;
	/* By top. Keys rise in the order in which LIDs use the tops, which speeds up look-ups. */
	uint16_t *top_keys;
	struct lookup *by_switch; /* every LID has the key of its switch */
	struct lookup *by_top;	  /* the same, but a host's LID has the key of its top */
	uint16_t *tops; /* of each down path, in the order of the down paths' list of LIDs */
	struct summary *summaries;  /* the down paths again, top by top */
	uint32_t *first_summaries;  /* by top, and one more */
	uint32_t *whole_down_paths; /* by top: how many are not scattered */
	uint16_t *scattered_lids;
	uint32_t scattered_count;
	uint32_t *host_switches, host_switch_count;
	uint32_t *tie_starts; /* by switch: its number among those with the same choices */
	struct tables *out;
};

/* One thread's work on one switch. */
struct row {
	const struct layout *layout;
	struct chooser *chooser;
	uint8_t *ports;	    /* by key */
	bool *needs_choice; /* by top */
};

static bool is_single(struct span span)
{
	return span.first == span.last;
}

/* Chooses anew those entries for a switch's hosts that are not allowed, or all of them. */
static void revise_hosts(const struct row *row, uint32_t destination, bool all)
{
	const struct graph *graph = row->layout->graph;
	const struct graph_target *host = graph_targets_of(graph, destination);
	struct chooser *chooser = row->chooser;

	for (unsigned int left = graph->switches[destination].host_count; left; left--, host++) {
		for (unsigned int lid = host->lid; lid < host->lid + host->lid_count + 0U; lid++) {
			uint32_t link =
				all ? NO_INDEX :
				      graph_link_at(graph, chooser->at, chooser->entries[lid]);

			if (link == NO_INDEX || !allowed_has(chooser->allowed, link, destination))
				chooser_set(chooser, lid);
		}
	}
}

static void revise_lacking(const struct row *row)
{
	const uint32_t *leaves = row->layout->host_switches;
	const uint8_t *lacking = row->chooser->lacking;

	for (uint32_t i = 0, count = row->layout->host_switch_count; i < count; i++)
		if (lacking[leaves[i]] && leaves[i] != row->chooser->at)
			revise_hosts(row, leaves[i], false);
}

/* Traffic to every host starts on a switch that has hosts, so each LID heads for its own top. */
static void fill_source(const struct row *row)
{
	const struct layout *layout = row->layout;
	struct chooser *chooser = row->chooser;
	bool any = false;

	for (uint32_t top = 0, count = layout->hierarchy->top_count; top < count; top++) {
		struct span span = chooser->spans[top];

		any |= row->needs_choice[top] = !is_single(span);
		row->ports[layout->top_keys[top]] =
			is_single(span) ? chooser->links[span.first].port : NO_ROUTE;
	}
	lookup_fill(layout->by_top, row->ports, chooser->entries);
	if (layout->graph->mixed_rates)
		chooser_fill_gaps(chooser, layout->whole_down_paths);
	for (uint32_t i = 0; any && i < layout->down_paths->lid_count; i++)
		if (row->needs_choice[layout->tops[i]])
			chooser_set(chooser, layout->down_paths->lids[i]);
	for (uint32_t i = 0; i < layout->scattered_count; i++)
		if (!row->needs_choice[layout->down_paths->by_lid[layout->scattered_lids[i]].top])
			chooser_set(chooser, layout->scattered_lids[i]);
	revise_lacking(row);
}

/*
 * Sets the default port toward each destination switch. Traffic that has left its own down path
 * follows that of another host on the destination switch. It then competes with one flow all the
 * way, not with a different one on each link.
 */
static void follow_neighbours(const struct row *row, uint32_t top)
{
	const struct layout *layout = row->layout;
	const struct chooser *chooser = row->chooser;
	struct span span = chooser->spans[top];
	const struct summary *end = &layout->summaries[layout->first_summaries[top + 1]];
	unsigned int link = span.first;

	if (span.first > span.last)
		return;
	unsigned int last =
		chooser->links[span.last].to == chooser->links[link].to ? span.last : link;

	for (const struct summary *summary = &layout->summaries[layout->first_summaries[top]];
	     summary < end; summary++) {
		if (!chooser_scatters(chooser, summary->scatter_depth) &&
		    chooser_may_climb(chooser, link, summary->switch_index))
			row->ports[summary->switch_index] = chooser->links[link].port;
		link = link < last ? link + 1 : span.first;
	}
}

static void head_for_top(const struct row *row, uint32_t top)
{
	const struct layout *layout = row->layout;
	struct chooser *chooser = row->chooser;
	struct span span = chooser->spans[top];
	const struct summary *end = &layout->summaries[layout->first_summaries[top + 1]];

	for (const struct summary *summary = &layout->summaries[layout->first_summaries[top]];
	     summary < end; summary++) {
		if (is_single(span) && !chooser_scatters(chooser, summary->scatter_depth) &&
		    !chooser->lacking[summary->switch_index])
			chooser->entries[summary->lid] = chooser->links[span.first].port;
		else
			chooser_set(chooser, summary->lid);
	}
}

static void for_each_top_above(const struct row *row, void (*visit)(const struct row *, uint32_t))
{
	const struct hierarchy *hierarchy = row->layout->hierarchy;
	const uint64_t *cone = hierarchy_cone(hierarchy, row->chooser->at);

	for (uint32_t word = 0; word < hierarchy->cone_words; word++)
		for (uint64_t rest = cone[word]; rest; rest &= rest - 1)
			visit(row, word * 64 + (uint32_t)__builtin_ctzll(rest));
}

/*
 * Spreads the hosts below a child over the parallel cables to it. The entries that lie on a down
 * path are overwritten later.
 */
static void share_bundles(const struct row *row)
{
	const struct graph_link *links = row->chooser->links;
	unsigned int count = row->layout->graph->switches[row->chooser->at].link_count;

	for (unsigned int i = 1; i < count; i++)
		if (links[i].to == links[i - 1].to && (i == 1 || links[i].to != links[i - 2].to))
			revise_hosts(row, links[i].to, true);
}

/* A switch without hosts carries little but the down paths of the tops above it. */
static void fill_transit(const struct row *row)
{
	bool is_top = !row->chooser->uplinks.count;

	if (!is_top)
		for_each_top_above(row, follow_neighbours);
	lookup_fill(row->layout->by_switch, row->ports, row->chooser->entries);
	share_bundles(row);
	if (!is_top)
		for_each_top_above(row, head_for_top);
}

/* A top with hosts or sideways cables has no down path to follow. */
static void fill_unguided(const struct row *row)
{
	const struct layout *layout = row->layout;

	for (uint32_t top = 0; top < layout->hierarchy->top_count; top++)
		row->ports[layout->top_keys[top]] = NO_ROUTE;
	lookup_fill(layout->by_top, row->ports, row->chooser->entries);
	chooser_set_unguided(row->chooser);
}

static bool only_passes_down(const struct hierarchy *hierarchy, uint32_t at)
{
	GRAPH_FOR_EACH_LINK(link, hierarchy->graph, at)
		if (!hierarchy_is_downlink(hierarchy, link))
			return false;
	return true;
}

static void fill_row(const struct row *row, uint32_t at)
{
	const struct layout *layout = row->layout;
	const struct graph *graph = layout->graph;
	const struct graph_target *targets = graph_targets_of(graph, at);
	uint8_t *entries = tables_row(layout->out, at);
	bool climbs = layout->hierarchy->uplink_counts[at];

	chooser_start(row->chooser, at, layout->tie_starts[at], entries, row->ports);
	row->ports[layout->key_count - 1] = NO_ROUTE;
	if (!graph->switches[at].host_count && (climbs || only_passes_down(layout->hierarchy, at)))
		fill_transit(row);
	else if (climbs)
		fill_source(row);
	else
		fill_unguided(row);
	for (unsigned int i = 0; i < graph->switches[at].target_count; i++)
		memset(entries + targets[i].lid, targets[i].port, targets[i].lid_count);
}

static void come_down(const struct layout *layout, uint32_t uplink, unsigned int lid)
{
	const struct graph_link *links = layout->graph->links;
	uint32_t down = links[uplink].reverse;

	if (allowed_has(layout->allowed, down, layout->down_paths->by_lid[lid].switch_index))
		tables_row(layout->out, links[down].from)[lid] = links[down].port;
}

/*
 * Writes the entries along a down path. Where it is scattered, every parent sends down to that
 * switch, and the LIDs are spread over parallel cables.
 */
static void write_down_path(const struct layout *layout, unsigned int lid)
{
	const struct down_path *down_path = &layout->down_paths->by_lid[lid];
	const struct graph_link *links = layout->graph->links;
	uint32_t at = down_path->switch_index;

	for (unsigned int i = 0; i < down_path->length; i++) {
		come_down(layout, down_path->uplinks[i], lid);
		at = links[down_path->uplinks[i]].to;
	}
	if (!down_path->scatter_depth)
		return;
	for (uint32_t link = graph_links_begin(layout->graph, at),
		      end = graph_links_end(layout->graph, at), next;
	     link < end; link = next) {
		for (next = link + 1; next < end && links[next].to == links[link].to;)
			next++;
		if (layout->hierarchy->is_uplink[link])
			come_down(layout, link + (lid + links[link].to) % (next - link), lid);
	}
}

/* Every thread of a parallel region calls this, and fills some of the rows. */
static bool fill_share(const struct layout *layout)
{
	struct row row = {
		.layout = layout,
		.chooser = chooser_create(layout->hierarchy, layout->allowed, layout->down_paths),
		.ports = xcalloc(layout->key_count + ALLOWED_STRIP + LOOKUP_PADDING, 1),
		.needs_choice = xcalloc(layout->hierarchy->top_count, sizeof(*row.needs_choice)),
	};

	/* Long runs of rows, because threads that first touch the same huge page clear it twice. */
#pragma omp for schedule(guided, 16)
	for (uint32_t at = 0; at < layout->graph->switch_count; at++)
		fill_row(&row, at);
#pragma omp for schedule(static) nowait
	for (uint32_t i = 0; i < layout->down_paths->lid_count; i++)
		write_down_path(layout, layout->down_paths->lids[i]);
	bool on_down_paths = !row.chooser->left_down_paths;

	chooser_destroy(row.chooser);
	free(row.ports);
	free(row.needs_choice);
	return on_down_paths;
}

static void index_down_paths(struct layout *layout)
{
	const struct down_paths *down_paths = layout->down_paths;
	uint32_t top_count = layout->hierarchy->top_count;
	uint32_t *firsts = layout->first_summaries = xcalloc(top_count + 2, sizeof(*firsts));

	layout->tops = xcalloc(down_paths->lid_count, sizeof(*layout->tops));
	layout->whole_down_paths = xcalloc(top_count, sizeof(*layout->whole_down_paths));
	layout->summaries = xcalloc(down_paths->lid_count, sizeof(*layout->summaries));
	layout->scattered_lids = xcalloc(down_paths->lid_count, sizeof(*layout->scattered_lids));
	for (uint32_t i = 0; i < down_paths->lid_count; i++) {
		layout->tops[i] = down_paths->by_lid[down_paths->lids[i]].top;
		firsts[layout->tops[i] + 2]++;
	}
	for (uint32_t top = 0; top < top_count; top++)
		firsts[top + 2] += firsts[top + 1];
	for (uint32_t i = 0; i < down_paths->lid_count; i++) {
		uint16_t lid = down_paths->lids[i];
		const struct down_path *down_path = &down_paths->by_lid[lid];

		layout->summaries[firsts[down_path->top + 1]++] =
			(struct summary){ lid, (uint16_t)down_path->switch_index,
					  down_path->scatter_depth };
		if (down_path->scatter_depth)
			layout->scattered_lids[layout->scattered_count++] = lid;
		else
			layout->whole_down_paths[down_path->top]++;
	}
}

static void assign_keys(struct layout *layout)
{
	const struct graph *graph = layout->graph;
	uint32_t lids = layout->out->stride, top_count = layout->hierarchy->top_count;
	uint16_t *keys = xcalloc(lids, sizeof(*keys)), next_key = (uint16_t)graph->switch_count;

	layout->key_count = graph->switch_count + top_count + 1;
	layout->top_keys = xcalloc(top_count, sizeof(*layout->top_keys));
	for (uint32_t i = 0; i < layout->down_paths->lid_count + top_count; i++) {
		uint32_t top = i < layout->down_paths->lid_count ?
				       layout->tops[i] :
				       i - layout->down_paths->lid_count;

		if (!layout->top_keys[top])
			layout->top_keys[top] = next_key++;
	}
	for (uint32_t lid = 0; lid < lids; lid++)
		keys[lid] = (uint16_t)(layout->key_count - 1);
	for (uint32_t i = 0; i < graph->target_count; i++)
		for (unsigned int offset = 0; offset < graph->targets[i].lid_count; offset++)
			keys[graph->targets[i].lid + offset] =
				(uint16_t)graph->targets[i].switch_index;
	layout->by_switch = lookup_create(keys, lids);
	for (uint32_t i = 0; i < layout->down_paths->lid_count; i++)
		keys[layout->down_paths->lids[i]] = layout->top_keys[layout->tops[i]];
	layout->by_top = lookup_create(keys, lids);
	free(keys);
}

/*
 * Numbers the switches within each set that has the same choices: all or none of them have hosts,
 * and the first top above them is the same.
 */
static uint32_t *assign_tie_starts(const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	uint32_t *tie_starts = xcalloc(graph->switch_count, sizeof(*tie_starts));
	uint32_t(*counts)[2] = xcalloc(hierarchy->top_count, sizeof(*counts));

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const uint64_t *cone = hierarchy_cone(hierarchy, at);
		uint32_t word = 0;

		while (!cone[word])
			word++;
		uint32_t top = word * 64 + (uint32_t)__builtin_ctzll(cone[word]);

		tie_starts[at] = hierarchy->uplink_counts[at] ?
					 counts[top][graph->switches[at].host_count > 0]++ :
					 top;
	}
	free(counts);
	return tie_starts;
}

bool rows_fill(const struct hierarchy *hierarchy, const struct allowed *allowed,
	       const struct down_paths *down_paths, int threads, struct tables *out)
{
	struct layout layout = {
		.hierarchy = hierarchy,
		.graph = hierarchy->graph,
		.allowed = allowed,
		.down_paths = down_paths,
		.tie_starts = assign_tie_starts(hierarchy),
		.host_switches =
			xcalloc(hierarchy->graph->switch_count, sizeof(*layout.host_switches)),
		.out = out,
	};
	bool on_down_paths = true;

	for (uint32_t at = 0; at < layout.graph->switch_count; at++)
		if (layout.graph->switches[at].host_count)
			layout.host_switches[layout.host_switch_count++] = at;
	index_down_paths(&layout);
	assign_keys(&layout);
#pragma omp parallel num_threads(threads) reduction(&& : on_down_paths)
	on_down_paths = fill_share(&layout);
	lookup_destroy(layout.by_switch);
	lookup_destroy(layout.by_top);
	free(layout.top_keys);
	free(layout.tops);
	free(layout.summaries);
	free(layout.whole_down_paths);
	free(layout.first_summaries);
	free(layout.scattered_lids);
	free(layout.tie_starts);
	free(layout.host_switches);
	return on_down_paths;
}
