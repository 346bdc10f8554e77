#include "routing/engines/general/groups.h"

#include <errno.h>

#include "base/alloc.h"

struct grouping {
	const struct graph *graph;
	uint32_t *group_of;
	uint32_t *next_member; /* a circular list for each group */
	uint32_t *sizes;       /* by group */
};

struct link_triangles {
	uint32_t link, triangles;
};

static void merge(struct grouping *grouping, uint32_t kept, uint32_t absorbed)
{
	uint32_t after_kept = grouping->next_member[kept], at = absorbed;

	if (kept == absorbed)
		return;
	do {
		grouping->group_of[at] = kept;
		at = grouping->next_member[at];
	} while (at != absorbed);
	grouping->next_member[kept] = grouping->next_member[absorbed];
	grouping->next_member[absorbed] = after_kept;
	grouping->sizes[kept] += grouping->sizes[absorbed];
}

static uint32_t links_between(const struct grouping *grouping, uint32_t one, uint32_t other)
{
	uint32_t count = 0, at = one;

	do {
		GRAPH_FOR_EACH_LINK(link, grouping->graph, at)
			count += grouping->group_of[grouping->graph->links[link].to] == other;
		at = grouping->next_member[at];
	} while (at != one);
	return count;
}

static uint32_t count_triangles(const struct graph *graph, const struct graph_link *link)
{
	uint32_t beside = graph_links_begin(graph, link->to),
		 end = graph_links_end(graph, link->to);
	uint32_t count = 0;

	GRAPH_FOR_EACH_LINK(side, graph, link->from) {
		while (beside < end && graph->links[beside].to < graph->links[side].to)
			beside++;
		count += beside < end && graph->links[beside].to == graph->links[side].to;
	}
	return count;
}

static int most_triangles_first(const void *one, const void *other)
{
	const struct link_triangles *first = one, *second = other;

	return first->triangles != second->triangles ?
		       COMPARE(second->triangles, first->triangles) :
		       COMPARE(first->link, second->link);
}

/*
 * Links within a group lie in many triangles. Two parts merge if most pairs are cabled. Where
 * groups are small, the cables between them can form the larger cliques, which must then be
 * skipped.
 */
static void gather_cliques(struct grouping *grouping, bool skip_largest)
{
	const struct graph *graph = grouping->graph;
	struct link_triangles *rated = xcalloc(graph->link_count / 2, sizeof(*rated));
	uint32_t count = 0;

	for (uint32_t link = 0; link < graph->link_count; link++)
		if (link < graph->links[link].reverse)
			rated[count++] = (struct link_triangles){
				link, count_triangles(graph, &graph->links[link])
			};
	qsort(rated, count, sizeof(*rated), most_triangles_first);
	for (uint32_t i = 0; i < count; i++) {
		if (skip_largest && rated[i].triangles == rated[0].triangles)
			continue;
		uint32_t one = grouping->group_of[graph->links[rated[i].link].from];
		uint32_t other = grouping->group_of[graph->links[rated[i].link].to];

		if (one != other && 2 * links_between(grouping, one, other) >
					    grouping->sizes[one] * grouping->sizes[other])
			merge(grouping, one, other);
	}
	free(rated);
}

static void gather_trees(struct grouping *grouping)
{
	const struct graph *graph = grouping->graph;

	for (uint32_t link = 0; link < graph->link_count; link++)
		if (graph->switches[graph->links[link].from].host_count)
			merge(grouping, grouping->group_of[graph->links[link].to],
			      grouping->group_of[graph->links[link].from]);
}

/* A leaf whose hosts are all off, or a switch that lost cables, joins its best-linked group. */
static void attach_lone_switches(struct grouping *grouping)
{
	const struct graph *graph = grouping->graph;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t best = at, most = 0;

		if (grouping->sizes[grouping->group_of[at]] > 1)
			continue;
		GRAPH_FOR_EACH_LINK(link, graph, at) {
			uint32_t group = grouping->group_of[graph->links[link].to];
			uint32_t links = links_between(grouping, at, group);

			best = links > most ? group : best;
			most = MAX(links, most);
		}
		merge(grouping, best, at);
	}
}

/* Whether leaves meet only spines, and some spines meet each other. */
static bool has_leaves_and_spines(const struct graph *graph)
{
	bool spines_meet = false;

	for (uint32_t link = 0; link < graph->link_count; link++) {
		bool from_leaf = graph->switches[graph->links[link].from].host_count;
		bool to_leaf = graph->switches[graph->links[link].to].host_count;

		if (from_leaf && to_leaf)
			return false;
		spines_meet |= !from_leaf && !to_leaf;
	}
	return spines_meet;
}

/* Counts the groups, and returns how many ordered pairs of them a cable joins. */
static uint64_t count_cabled_pairs(const struct grouping *grouping, uint32_t *group_count)
{
	const struct graph *graph = grouping->graph;
	uint32_t *last_seen_from = xcalloc(graph->switch_count, sizeof(*last_seen_from));
	uint64_t pairs = 0;

	for (uint32_t group = 0; group < graph->switch_count; group++) {
		if (grouping->group_of[group] != group)
			continue;
		last_seen_from[group] = ++*group_count;
		for (uint32_t i = 0, at = group; i < grouping->sizes[group];
		     i++, at = grouping->next_member[at]) {
			GRAPH_FOR_EACH_LINK(link, graph, at) {
				uint32_t other = grouping->group_of[graph->links[link].to];

				pairs += last_seen_from[other] != *group_count;
				last_seen_from[other] = *group_count;
			}
		}
	}
	free(last_seen_from);
	return pairs;
}

/* Whether most of the cables that groups should have within them are there. */
static bool are_dense(const struct grouping *grouping, bool are_trees)
{
	const struct graph *graph = grouping->graph;
	uint32_t *leaves = xcalloc(graph->switch_count, sizeof(*leaves));
	uint64_t found = 0, expected = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		leaves[grouping->group_of[at]] += graph->switches[at].host_count > 0;
	for (uint32_t group = 0; group < graph->switch_count; group++) {
		uint64_t size = grouping->sizes[group];

		if (grouping->group_of[group] != group)
			continue;
		found += links_between(grouping, group, group);
		expected +=
			are_trees ? 2 * (size - leaves[group]) * leaves[group] : size * (size - 1);
	}
	free(leaves);
	return 4 * found >= 3 * expected;
}

static bool try_groups(struct groups *groups, const struct graph *graph, bool skip_largest)
{
	struct grouping grouping = {
		.graph = graph,
		.group_of = xcalloc(graph->switch_count, sizeof(uint32_t)),
		.next_member = xcalloc(graph->switch_count, sizeof(uint32_t)),
		.sizes = xcalloc(graph->switch_count, sizeof(uint32_t)),
	};

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		grouping.group_of[at] = grouping.next_member[at] = at;
		grouping.sizes[at] = 1;
	}
	*groups = (struct groups){ grouping.group_of, 0, has_leaves_and_spines(graph) };
	if (groups->are_trees)
		gather_trees(&grouping);
	else
		gather_cliques(&grouping, skip_largest);
	attach_lone_switches(&grouping);
	uint64_t cabled = count_cabled_pairs(&grouping, &groups->count);
	uint64_t pairs = (uint64_t)groups->count * (groups->count - 1);
	bool fits = groups->count > 1 && 4 * cabled >= 3 * pairs &&
		    are_dense(&grouping, groups->are_trees);

	free(grouping.next_member);
	free(grouping.sizes);
	if (!fits)
		free(grouping.group_of);
	return fits;
}

int groups_infer(struct groups *groups, const struct graph *graph, struct error *why)
{
	if (try_groups(groups, graph, false) || try_groups(groups, graph, true))
		return 0;
	return error_set(why, -ENOTSUP,
			 "the switches form no groups that are cabled to each other");
}
