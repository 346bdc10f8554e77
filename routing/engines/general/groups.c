#include "routing/engines/general/groups.h"

#include <errno.h>

#include "base/alloc.h"

struct partition {
	const struct graph *graph;
	uint32_t *group_of;
	uint32_t *next_member; /* a circular list for each group */
	uint32_t *sizes;       /* by group */
};

struct rated_link {
	uint32_t link, triangles;
};

static void merge(struct partition *partition, uint32_t kept, uint32_t absorbed)
{
	uint32_t after_kept = partition->next_member[kept], at = absorbed;

	if (kept == absorbed)
		return;
	do {
		partition->group_of[at] = kept;
		at = partition->next_member[at];
	} while (at != absorbed);
	partition->next_member[kept] = partition->next_member[absorbed];
	partition->next_member[absorbed] = after_kept;
	partition->sizes[kept] += partition->sizes[absorbed];
}

static uint32_t links_between(const struct partition *partition, uint32_t one, uint32_t other)
{
	uint32_t count = 0, at = one;

	do {
		GRAPH_FOR_EACH_LINK(link, partition->graph, at)
			count += partition->group_of[partition->graph->links[link].to] == other;
		at = partition->next_member[at];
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
	const struct rated_link *first = one, *second = other;

	return first->triangles != second->triangles ?
		       COMPARE(second->triangles, first->triangles) :
		       COMPARE(first->link, second->link);
}

/*
 * Links within a group lie in many triangles. Two parts merge if most pairs are cabled. Where
 * groups are small, the cables between them can form the larger cliques, which must then be
 * skipped.
 */
static void gather_cliques(struct partition *partition, bool skip_largest)
{
	const struct graph *graph = partition->graph;
	struct rated_link *rated = xcalloc(graph->link_count / 2, sizeof(*rated));
	uint32_t count = 0;

	for (uint32_t link = 0; link < graph->link_count; link++)
		if (link < graph->links[link].reverse)
			rated[count++] =
				(struct rated_link){ link,
						     count_triangles(graph, &graph->links[link]) };
	qsort(rated, count, sizeof(*rated), most_triangles_first);
	for (uint32_t i = 0; i < count; i++) {
		if (skip_largest && rated[i].triangles == rated[0].triangles)
			continue;
		uint32_t one = partition->group_of[graph->links[rated[i].link].from];
		uint32_t other = partition->group_of[graph->links[rated[i].link].to];

		if (one != other && 2 * links_between(partition, one, other) >
					    partition->sizes[one] * partition->sizes[other])
			merge(partition, one, other);
	}
	free(rated);
}

static void gather_trees(struct partition *partition)
{
	const struct graph *graph = partition->graph;

	for (uint32_t link = 0; link < graph->link_count; link++)
		if (graph->switches[graph->links[link].from].host_count)
			merge(partition, partition->group_of[graph->links[link].to],
			      partition->group_of[graph->links[link].from]);
}

/* A leaf whose hosts are all off, or a switch that lost cables, joins its best-linked group. */
static void adopt_strays(struct partition *partition)
{
	const struct graph *graph = partition->graph;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t best = at, most = 0;

		if (partition->sizes[partition->group_of[at]] > 1)
			continue;
		GRAPH_FOR_EACH_LINK(link, graph, at) {
			uint32_t group = partition->group_of[graph->links[link].to];
			uint32_t links = links_between(partition, at, group);

			best = links > most ? group : best;
			most = MAX(links, most);
		}
		merge(partition, best, at);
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

/* Counts the groups, and gives the ordered pairs of them that a cable joins. */
static uint64_t count_cabled_pairs(const struct partition *partition, uint32_t *group_count)
{
	const struct graph *graph = partition->graph;
	uint32_t *last_seen_from = xcalloc(graph->switch_count, sizeof(*last_seen_from));
	uint64_t pairs = 0;

	for (uint32_t group = 0; group < graph->switch_count; group++) {
		if (partition->group_of[group] != group)
			continue;
		last_seen_from[group] = ++*group_count;
		for (uint32_t i = 0, at = group; i < partition->sizes[group];
		     i++, at = partition->next_member[at]) {
			GRAPH_FOR_EACH_LINK(link, graph, at) {
				uint32_t other = partition->group_of[graph->links[link].to];

				pairs += last_seen_from[other] != *group_count;
				last_seen_from[other] = *group_count;
			}
		}
	}
	free(last_seen_from);
	return pairs;
}

/* Whether most of the cables that groups should have within them are there. */
static bool are_dense(const struct partition *partition, bool are_trees)
{
	const struct graph *graph = partition->graph;
	uint32_t *leaves = xcalloc(graph->switch_count, sizeof(*leaves));
	uint64_t found = 0, expected = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		leaves[partition->group_of[at]] += graph->switches[at].host_count > 0;
	for (uint32_t group = 0; group < graph->switch_count; group++) {
		uint64_t size = partition->sizes[group];

		if (partition->group_of[group] != group)
			continue;
		found += links_between(partition, group, group);
		expected +=
			are_trees ? 2 * (size - leaves[group]) * leaves[group] : size * (size - 1);
	}
	free(leaves);
	return 4 * found >= 3 * expected;
}

static bool try_groups(struct groups *groups, const struct graph *graph, bool skip_largest)
{
	struct partition partition = {
		.graph = graph,
		.group_of = xcalloc(graph->switch_count, sizeof(uint32_t)),
		.next_member = xcalloc(graph->switch_count, sizeof(uint32_t)),
		.sizes = xcalloc(graph->switch_count, sizeof(uint32_t)),
	};

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		partition.group_of[at] = partition.next_member[at] = at;
		partition.sizes[at] = 1;
	}
	*groups = (struct groups){ partition.group_of, 0, has_leaves_and_spines(graph) };
	if (groups->are_trees)
		gather_trees(&partition);
	else
		gather_cliques(&partition, skip_largest);
	adopt_strays(&partition);
	uint64_t cabled = count_cabled_pairs(&partition, &groups->count);
	uint64_t pairs = (uint64_t)groups->count * (groups->count - 1);
	bool fits = groups->count > 1 && 4 * cabled >= 3 * pairs &&
		    are_dense(&partition, groups->are_trees);

	free(partition.next_member);
	free(partition.sizes);
	if (!fits)
		free(partition.group_of);
	return fits;
}

int groups_infer(struct groups *groups, const struct graph *graph, struct error *why)
{
	if (try_groups(groups, graph, false) || try_groups(groups, graph, true))
		return 0;
	return error_set(why, -ENOTSUP,
			 "the switches form no groups that are cabled to each other");
}
