#include "routing/engines/tree/hierarchy.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/engines/tree/hosts.h"
#include "routing/engines/tree/leaves.h"
#include "routing/graph/distances.h"

/*
 * In a tree, each level up is about one hop nearer to the average host, and one hop further from
 * the full leaves. Either sign alone misleads: the first where a few pods, or the boards of a
 * director switch, leave two levels equally central; the second at empty leaves, and at spines
 * with hosts. With less than full weight on the second, each corrects the other.
 */
static const double LEAF_DISTANCE_WEIGHT = 0.6;
/* A smaller difference in height comes from missing cables or hosts, not from a level. */
static const double UPLINK_RISE = 0.25;
/* In a tree, at most this share of the host pairs has no switch above them both. */
static const double MOST_APART = 0.25;
/* Scales centrality down so far that it only breaks ties. */
static const double TIE_BREAK = 0.0005;

static uint8_t *count_compute_nodes(const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	uint8_t *counts = xcalloc(graph->switch_count, sizeof(*counts));

	for (uint32_t target = 0; target < graph->target_count; target++)
		if (hierarchy->is_compute[target])
			counts[graph->targets[target].switch_index]++;
	return counts;
}

/* Minus the mean distance to the hosts that a switch reaches. */
static double *measure_centrality(const struct graph *graph, const uint8_t *hosts, int threads)
{
	double *centrality = xcalloc(graph->switch_count, sizeof(*centrality));
	uint32_t *totals = xcalloc(graph->component_count, sizeof(*totals));
	uint32_t *sums = distances_weighted_sums(graph, hosts, threads);

	for (uint32_t at = 0; at < graph->switch_count; at++)
		totals[graph->switches[at].component] += hosts[at];
	for (uint32_t at = 0; at < graph->switch_count; at++)
		centrality[at] = -(double)sums[at] / MAX(totals[graph->switches[at].component], 1);
	free(sums);
	free(totals);
	return centrality;
}

/* The fewest hosts of a full leaf: over half as many as the median host's switch has. */
static unsigned int full_leaf_hosts(const struct graph *graph, const uint8_t *hosts)
{
	uint32_t histogram[UINT8_MAX + 1] = { 0 }, total = 0;
	unsigned int median = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		histogram[hosts[at]] += hosts[at];
		total += hosts[at];
	}
	for (uint32_t passed = 0; 2 * passed < total; passed += histogram[median])
		median++;
	return median / 2 + 1;
}

static uint32_t list_leaves(const struct graph *graph, const uint8_t *hosts,
			    unsigned int least_hosts, uint32_t *leaves)
{
	uint32_t count = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (hosts[at] >= least_hosts)
			leaves[count++] = at;
	return count;
}

/* As in OpenSM, an adapter in the list stands for the switch that it is cabled to. */
static uint32_t list_roots(const struct graph *graph, const struct guid_list *list, uint32_t *roots)
{
	uint32_t *places = hosts_find_listed(graph, list), count = 0;

	for (uint32_t target = 0; target < graph->target_count; target++) {
		uint32_t at = graph->targets[target].switch_index;

		if (places[target] != NO_INDEX && (!count || roots[count - 1] != at))
			roots[count++] = at;
	}
	free(places);
	return count;
}

/* In each part of the fabric that has a source, scales the heights and adds step for each hop. */
static void add_distance(const struct graph *graph, uint32_t *sources, uint32_t source_count,
			 double scale, double step, double *heights)
{
	uint32_t *hops = xcalloc(graph->switch_count, sizeof(*hops));

	graph_search(graph, sources, source_count, hops);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (hops[at] != NO_INDEX)
			heights[at] = heights[at] * scale + hops[at] * step;
	free(hops);
}

/* The full leaves, and the switches that are cabled as those are. Allocated. */
static bool *find_leaves_by_cables(const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	uint8_t *hosts = count_compute_nodes(hierarchy);
	bool *is_leaf = xcalloc(graph->switch_count, sizeof(*is_leaf));
	unsigned int least_hosts = full_leaf_hosts(graph, hosts);

	for (uint32_t at = 0; at < graph->switch_count; at++)
		is_leaf[at] = hosts[at] >= least_hosts;
	leaves_add_siblings(graph, is_leaf);
	leaves_add_other_pods(graph, is_leaf);
	free(hosts);
	return is_leaf;
}

/* With is_leaf, the levels are the distances from those switches. */
static double *measure_heights(struct hierarchy *hierarchy, const struct routing_input *in,
			       enum ranking ranking, const bool *is_leaf)
{
	const struct graph *graph = hierarchy->graph;
	uint8_t *hosts = count_compute_nodes(hierarchy);
	double *heights = measure_centrality(graph, hosts, routing_threads(in));
	uint32_t *sources = xcalloc(graph->switch_count, sizeof(*sources));

	if (is_leaf) {
		uint32_t count = list_leaves(graph, (const uint8_t *)is_leaf, 1, sources);

		add_distance(graph, sources, count, TIE_BREAK, 1, heights);
	} else if (ranking == RANK_AS_TREE) {
		uint32_t count = list_leaves(graph, hosts, full_leaf_hosts(graph, hosts), sources);

		add_distance(graph, sources, count, 1, LEAF_DISTANCE_WEIGHT, heights);
		hierarchy->root_count = list_roots(graph, &in->options->roots, sources);
		add_distance(graph, sources, hierarchy->root_count, TIE_BREAK, -1, heights);
	} else if (ranking == RANK_FROM_HOSTS) {
		add_distance(graph, sources, list_leaves(graph, hosts, 1, sources), TIE_BREAK, 1,
			     heights);
	} else {
		for (uint32_t at = 0; at < graph->switch_count; at++)
			heights[at] *= TIE_BREAK;
	}
	free(sources);
	free(hosts);
	return heights;
}

/* Of two switches at one height, that with the lower GUID counts as the higher. */
static int compare_heights(const void *a, const void *b, void *context)
{
	uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
	const double *heights = context;
	int order = COMPARE(heights[one], heights[other]);

	return order ? order : COMPARE(other, one);
}

/* Parallel cables count as often as both have them. */
static unsigned int count_shared_uplinks(const struct hierarchy *hierarchy, uint32_t one,
					 uint32_t other)
{
	const struct graph *graph = hierarchy->graph;
	uint32_t theirs = graph_links_begin(graph, other), end = graph_links_end(graph, other);
	unsigned int shared = 0;

	GRAPH_FOR_EACH_LINK(link, graph, one) {
		while (theirs < end && graph->links[theirs].to < graph->links[link].to)
			theirs++;
		if (theirs < end && graph->links[theirs].to == graph->links[link].to)
			shared += hierarchy->is_uplink[theirs++] && hierarchy->is_uplink[link];
	}
	return shared;
}

/*
 * A switch's model: the sibling with the most uplinks, among those that have all of this switch's
 * uplinks and at most twice as many.
 */
static uint32_t find_model(const struct hierarchy *hierarchy, uint32_t at)
{
	const struct graph *graph = hierarchy->graph;
	const uint16_t *counts = hierarchy->uplink_counts;
	uint32_t uplink = graph_links_begin(graph, at), model = at;

	if (!counts[at])
		return at;
	while (!hierarchy->is_uplink[uplink])
		uplink++;
	GRAPH_FOR_EACH_LINK(link, graph, graph->links[uplink].to) {
		uint32_t sibling = graph->links[link].to;

		if (counts[sibling] > counts[model] && counts[sibling] <= 2 * counts[at] &&
		    hierarchy->depths[sibling] == hierarchy->depths[at] &&
		    count_shared_uplinks(hierarchy, at, sibling) == counts[at])
			model = sibling;
	}
	return model;
}

static void find_models(struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	uint16_t *depths = hierarchy->depths = xcalloc(graph->switch_count, sizeof(*depths));

	for (uint32_t i = graph->switch_count; i--;) {
		uint32_t at = hierarchy->rising[i];

		GRAPH_FOR_EACH_LINK(link, graph, at)
			if (hierarchy->is_uplink[link] &&
			    depths[graph->links[link].to] >= depths[at])
				depths[at] = (uint16_t)(depths[graph->links[link].to] + 1);
	}
	hierarchy->models = xcalloc(graph->switch_count, sizeof(*hierarchy->models));
	for (uint32_t at = 0; at < graph->switch_count; at++)
		hierarchy->models[at] = find_model(hierarchy, at);
}

static int compare_depths(const void *a, const void *b, void *context)
{
	uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
	const uint16_t *depths = context;

	return depths[one] != depths[other] ? COMPARE(depths[other], depths[one]) :
					      COMPARE(one, other);
}

static void find_cones(struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;

	hierarchy->top_numbers = xcalloc(graph->switch_count, sizeof(*hierarchy->top_numbers));
	for (uint32_t at = 0; at < graph->switch_count; at++)
		hierarchy->top_numbers[at] =
			hierarchy->uplink_counts[at] ? NO_INDEX : hierarchy->top_count++;

	size_t words = hierarchy->cone_words = hierarchy->top_count / 64 + 1;

	hierarchy->cones = xcalloc(graph->switch_count, words * sizeof(*hierarchy->cones));
	for (uint32_t i = graph->switch_count; i--;) {
		uint32_t at = hierarchy->deepest_first[i], top = hierarchy->top_numbers[at];
		uint64_t *cone = hierarchy->cones + at * words;

		if (top != NO_INDEX)
			cone[top / 64] = (uint64_t)1 << top % 64;
		GRAPH_FOR_EACH_LINK(link, graph, hierarchy->models[at]) {
			const uint64_t *above = hierarchy_cone(hierarchy, graph->links[link].to);

			for (size_t word = 0; hierarchy->is_uplink[link] && word < words; word++)
				cone[word] |= above[word];
		}
	}
}

static struct hierarchy *build(const struct graph *graph, const struct routing_input *in,
			       enum ranking ranking, const bool *is_leaf)
{
	struct hierarchy *hierarchy = xcalloc(1, sizeof(*hierarchy));

	hierarchy->graph = graph;
	hierarchy->is_compute = hosts_find_compute(graph, in->options);
	hierarchy->rising = xcalloc(graph->switch_count, sizeof(*hierarchy->rising));
	hierarchy->is_uplink = xcalloc(graph->link_count, sizeof(*hierarchy->is_uplink));
	hierarchy->uplink_counts = xcalloc(graph->switch_count, sizeof(*hierarchy->uplink_counts));

	double *heights = measure_heights(hierarchy, in, ranking, is_leaf);

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		hierarchy->rising[at] = at;
		GRAPH_FOR_EACH_LINK(link, graph, at) {
			bool rises = heights[graph->links[link].to] > heights[at] + UPLINK_RISE;

			hierarchy->is_uplink[link] = rises;
			hierarchy->uplink_counts[at] += rises;
		}
	}
	qsort_r(hierarchy->rising, graph->switch_count, sizeof(*hierarchy->rising), compare_heights,
		heights);
	free(heights);
	find_models(hierarchy);
	hierarchy->deepest_first =
		xmemdup(hierarchy->rising, graph->switch_count * sizeof(*hierarchy->rising));
	qsort_r(hierarchy->deepest_first, graph->switch_count, sizeof(*hierarchy->deepest_first),
		compare_depths, hierarchy->depths);
	find_cones(hierarchy);
	return hierarchy;
}

void hierarchy_destroy(struct hierarchy *hierarchy)
{
	free(hierarchy->rising);
	free(hierarchy->deepest_first);
	free(hierarchy->depths);
	free(hierarchy->models);
	free(hierarchy->is_uplink);
	free(hierarchy->uplink_counts);
	free(hierarchy->is_compute);
	free(hierarchy->top_numbers);
	free(hierarchy->cones);
	free(hierarchy);
}

#define FOR_EACH_MEMBER(member, set, words)                                                      \
	for (uint32_t word_ = 0; word_ < (words); word_++)                                       \
		for (uint64_t rest_ = (set)[word_], member;                                      \
		     rest_ &&                                                                    \
		     ((member) = (uint64_t)word_ * 64 + (uint64_t)__builtin_ctzll(rest_), true); \
		     rest_ &= rest_ - 1)

/* Of the host pairs on different switches, the share that have no switch above them both. */
static double share_apart(const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	const struct graph_switch *switches = graph->switches;
	size_t words = howmany(graph->switch_count, 64);
	/* Bit sets of switches with hosts: below each top, and sharing a top with one switch. */
	uint64_t *below = xcalloc(hierarchy->top_count * words, sizeof(*below));
	uint64_t *together = xcalloc(words, sizeof(*together)), pairs = 0, joined = 0;
	uint32_t *totals = graph_count_component_hosts(graph);

	for (uint32_t at = 0; at < graph->switch_count; at++)
		FOR_EACH_MEMBER(top, hierarchy_cone(hierarchy, at), hierarchy->cone_words)
	below[top * words + at / 64] |= (uint64_t)(switches[at].host_count > 0) << at % 64;
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint64_t hosts = switches[at].host_count;

		if (!hosts)
			continue;
		memset(together, 0, words * sizeof(*together));
		FOR_EACH_MEMBER(top, hierarchy_cone(hierarchy, at), hierarchy->cone_words)
		for (size_t word = 0; word < words; word++)
			together[word] |= below[top * words + word];
		FOR_EACH_MEMBER(other, together, words)
		if (other != at && switches[other].component == switches[at].component)
			joined += hosts * switches[other].host_count;
		pairs += hosts * (totals[switches[at].component] - hosts);
	}
	free(below);
	free(together);
	free(totals);
	return pairs ? (double)(pairs - joined) / (double)pairs : 0;
}

int hierarchy_check_tree(const struct hierarchy *hierarchy, struct error *why)
{
	double apart = share_apart(hierarchy);

	/* Of two switches, either will do as the top. */
	if (apart <= MOST_APART || hierarchy->graph->switch_count == 2)
		return 0;
	return error_set(why, -ENOTSUP,
			 "not a tree: %.0f%% of the host pairs have no switch above them both",
			 100 * apart);
}

/* Whether each leaf is below all its neighbours, but for other leaves. */
static bool has_leaves_lowest(const struct hierarchy *hierarchy, const bool *is_leaf)
{
	const struct graph *graph = hierarchy->graph;

	for (uint32_t link = 0; link < graph->link_count; link++)
		if (is_leaf[graph->links[link].from] && !is_leaf[graph->links[link].to] &&
		    !hierarchy->is_uplink[link])
			return false;
	return true;
}

/*
 * Heights come from the hosts. Few or very uneven leaves mislead that, so it also tries the leaves
 * that the cabling shows, and keeps those if no more host pairs lack a switch above both.
 */
struct hierarchy *hierarchy_create(const struct graph *graph, const struct routing_input *in,
				   enum ranking ranking)
{
	struct hierarchy *by_hosts = build(graph, in, ranking, NULL), *by_cables = NULL;

	if (ranking != RANK_AS_TREE || by_hosts->root_count)
		return by_hosts;

	bool *is_leaf = find_leaves_by_cables(by_hosts);

	if (!has_leaves_lowest(by_hosts, is_leaf))
		by_cables = build(graph, in, ranking, is_leaf);
	free(is_leaf);
	if (!by_cables)
		return by_hosts;

	bool is_better = share_apart(by_cables) <= MIN(share_apart(by_hosts), MOST_APART);

	hierarchy_destroy(is_better ? by_hosts : by_cables);
	return is_better ? by_cables : by_hosts;
}

unsigned int hierarchy_levels(const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	unsigned int levels = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (graph->switches[at].host_count || !graph->host_count)
			levels = MAX(levels, hierarchy->depths[at] + 1U);
	return levels;
}
