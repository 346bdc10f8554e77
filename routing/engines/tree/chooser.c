#include "routing/engines/tree/chooser.h"

#include "base/alloc.h"
#include "base/rng.h"

struct chooser *chooser_create(const struct hierarchy *hierarchy, const struct allowed *allowed,
			       const struct down_paths *down_paths)
{
	struct chooser *chooser = xcalloc(1, sizeof(*chooser));

	chooser->hierarchy = hierarchy;
	chooser->allowed = allowed;
	chooser->down_paths = down_paths;
	chooser->spans = xcalloc(hierarchy->top_count, sizeof(*chooser->spans));
	chooser->lacking = xmalloc(allowed->stride);
	return chooser;
}

void chooser_destroy(struct chooser *chooser)
{
	free(chooser->spans);
	free(chooser->lacking);
	free(chooser);
}

static void add_uplink(struct chooser *chooser, uint8_t link)
{
	const uint64_t *cone = hierarchy_cone(chooser->hierarchy, chooser->links[link].to);
	struct span *spans = chooser->spans;

	chooser->uplinks.links[chooser->uplinks.count++] = link;
	for (uint32_t word = 0, words = chooser->hierarchy->cone_words; word < words; word++) {
		for (uint64_t rest = cone[word]; rest; rest &= rest - 1) {
			struct span *span = &spans[word * 64 + (uint32_t)__builtin_ctzll(rest)];

			span->first = MIN(span->first, link);
			span->last = link;
		}
	}
}

void chooser_start(struct chooser *chooser, uint32_t switch_index, uint32_t tie_start,
		   uint8_t *entries, uint8_t *ports)
{
	const struct hierarchy *hierarchy = chooser->hierarchy;
	const struct graph *graph = hierarchy->graph;
	struct span *spans = chooser->spans;

	chooser->at = switch_index;
	chooser->first_link = graph_links_begin(graph, switch_index);
	chooser->links = &graph->links[chooser->first_link];
	chooser->tie_start = tie_start;
	chooser->entries = entries;
	chooser->exits_toward = NO_INDEX;
	chooser->uplinks.count = 0;
	for (uint32_t top = 0, count = hierarchy->top_count; top < count; top++)
		spans[top] = (struct span){ .first = UINT8_MAX };
	for (unsigned int link = 0; link < graph->switches[switch_index].link_count; link++) {
		chooser->guided.fills[link] = chooser->guided.steps[link] =
			chooser->links[link].cost;
		chooser->displaced.fills[link] = chooser->displaced.steps[link] =
			chooser->links[link].cost;
		if (hierarchy->is_uplink[chooser->first_link + link])
			add_uplink(chooser, (uint8_t)link);
	}
	allowed_survey(chooser->allowed, switch_index, hierarchy->is_uplink, ports,
		       chooser->lacking);
}

void chooser_fill_gaps(struct chooser *chooser, const uint32_t *down_paths_by_top)
{
	const struct exits *uplinks = &chooser->uplinks;
	float taken[NODE_MAX_PORTS] = { 0 }, capacity = 0;

	for (uint32_t top = 0; top < chooser->hierarchy->top_count; top++) {
		struct span span = chooser->spans[top];

		for (unsigned int link = span.first; link <= span.last; link++)
			taken[link] +=
				(float)down_paths_by_top[top] / (float)(span.last - span.first + 1);
	}
	for (uint32_t i = 0; i < uplinks->count; i++)
		capacity += 1 / chooser->links[uplinks->links[i]].cost;
	for (uint32_t i = 0; i < uplinks->count; i++) {
		uint8_t link = uplinks->links[i];
		float share = (float)chooser->down_paths->lid_count / capacity /
			      chooser->links[link].cost;
		float step =
			share / MAX(share - taken[link], share / 64) * chooser->links[link].cost;

		chooser->displaced.steps[link] = step;
		/*
		 * Each switch starts at a random point, so that they choose differently for a LID.
		 */
		chooser->displaced.fills[link] =
			step * (float)(rng_unit(&(struct rng){ chooser->first_link + link }));
	}
}

/* Takes the exit with the least fill. Ties go to the first, counting round from start. */
static inline uint8_t take_least_used(const struct chooser *chooser, const struct exits *exits,
				      uint32_t start, struct round_robin *round_robin)
{
	float *fills = round_robin->fills;
	uint8_t best = exits->links[start];
	float least = fills[best];

	for (uint32_t left = exits->count - 1, i = start; left; left--) {
		i = i + 1 < exits->count ? i + 1 : 0;
		if (fills[exits->links[i]] < least) {
			best = exits->links[i];
			least = fills[best];
		}
	}
	fills[best] += round_robin->steps[best];
	return chooser->links[best].port;
}

/* Those of the exits that the fewest of the host's other LIDs take. */
static const struct exits *keep_apart(const struct chooser *chooser, unsigned int lid,
				      const struct exits *exits, struct exits *kept)
{
	const struct down_path *down_path = &chooser->down_paths->by_lid[lid];
	uint8_t uses[UINT8_MAX + 1] = { 0 }, fewest = UINT8_MAX;

	for (unsigned int i = 0; i < down_path->lid_count; i++)
		if (i != down_path->lid_offset)
			uses[chooser->entries[lid - down_path->lid_offset + i]]++;
	kept->count = 0;
	for (uint32_t i = 0; i < exits->count; i++) {
		uint8_t count = uses[chooser->links[exits->links[i]].port];

		if (count < fewest) {
			fewest = count;
			kept->count = 0;
		}
		if (count == fewest)
			kept->links[kept->count++] = exits->links[i];
	}
	return kept;
}

static bool is_on_down_path(const struct graph *graph, const struct down_path *down_path,
			    uint32_t at)
{
	for (unsigned int i = 0; i < down_path->length; i++)
		if (graph->links[down_path->uplinks[i]].to == at)
			return true;
	return false;
}

/* The allowed uplinks onto the down path, or else those toward its top. */
static void list_guided(const struct chooser *chooser, const struct down_path *down_path,
			struct exits *exits)
{
	const struct hierarchy *hierarchy = chooser->hierarchy;
	const struct graph_link *links = chooser->links;
	struct span span = chooser->spans[down_path->top];

	for (unsigned int link = span.first, end; link <= span.last; link = end) {
		uint32_t to = links[link].to;

		for (end = link + 1; end <= span.last && links[end].to == to;)
			end++;
		if (!hierarchy->is_uplink[chooser->first_link + link] ||
		    !hierarchy_reaches(hierarchy, to, down_path->top) ||
		    !chooser_may_climb(chooser, link, down_path->switch_index))
			continue;
		bool joins = (exits->count || end <= span.last) &&
			     is_on_down_path(hierarchy->graph, down_path, to);

		if (joins)
			exits->count = 0;
		while (link < end)
			exits->links[exits->count++] = (uint8_t)link++;
		if (joins)
			return;
	}
}

static const struct exits *list_allowed(struct chooser *chooser, uint32_t destination)
{
	struct exits *exits = &chooser->exits;

	if (chooser->uplinks.count && !chooser->lacking[destination])
		return &chooser->uplinks;
	if (chooser->exits_toward != destination) {
		/* Local copies, since a store of a byte could alias anything. */
		const struct allowed allowed = *chooser->allowed;
		uint32_t first = chooser->first_link, count = 0;

		for (uint32_t link = first, end = graph_links_end(allowed.graph, chooser->at);
		     link < end; link++) {
			exits->links[count] = (uint8_t)(link - first);
			count += allowed_has(&allowed, link, destination);
		}
		exits->count = count;
		chooser->exits_toward = destination;
	}
	return exits;
}

static const struct exits *spread_lids(const struct chooser *chooser, unsigned int lid,
				       const struct exits *exits, struct exits *kept)
{
	return exits->count > 1 && chooser->down_paths->by_lid[lid].lid_count > 1 ?
		       keep_apart(chooser, lid, exits, kept) :
		       exits;
}

/* As take_least_used() would for each LID, but without a wait for memory between them. */
static void take_only_exit(struct chooser *chooser, uint8_t link, const uint16_t *lids,
			   uint32_t count)
{
	float fill = chooser->displaced.fills[link], step = chooser->displaced.steps[link];
	uint8_t *entries = chooser->entries, port = chooser->links[link].port;

	for (uint32_t i = 0; i < count; i++) {
		entries[lids[i]] = port;
		fill += step;
	}
	chooser->displaced.fills[link] = fill;
}

/* Sets the entries of LIDs on one other switch, for which no down path can be followed. */
static void set_displaced(struct chooser *chooser, uint32_t destination, const uint16_t *lids,
			  uint32_t count)
{
	const struct exits *allowed = list_allowed(chooser, destination);
	uint32_t start = allowed->count > 1 ? chooser->tie_start % allowed->count : 0;
	uint8_t *entries = chooser->entries;

	chooser->left_down_paths |= chooser->hierarchy->graph->switches[chooser->at].host_count > 0;
	if (allowed->count == 1) {
		take_only_exit(chooser, allowed->links[0], lids, count);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct exits kept;
		const struct exits *exits = spread_lids(chooser, lids[i], allowed, &kept);

		if (!exits->count)
			entries[lids[i]] = NO_ROUTE;
		else
			entries[lids[i]] = take_least_used(
				chooser, exits,
				exits == allowed ? start : chooser->tie_start % exits->count,
				&chooser->displaced);
	}
}

void chooser_set(struct chooser *chooser, unsigned int lid)
{
	const struct down_path *down_path = &chooser->down_paths->by_lid[lid];
	struct exits guided, kept;

	if (down_path->switch_index == chooser->at)
		return;
	guided.count = 0;
	if (!chooser_scatters(chooser, down_path->scatter_depth))
		list_guided(chooser, down_path, &guided);
	if (guided.count)
		chooser->entries[lid] = take_least_used(
			chooser, spread_lids(chooser, lid, &guided, &kept), 0, &chooser->guided);
	else
		set_displaced(chooser, down_path->switch_index, &(uint16_t){ (uint16_t)lid }, 1);
}

void chooser_set_unguided(struct chooser *chooser)
{
	const struct down_path *by_lid = chooser->down_paths->by_lid;
	const uint16_t *lids = chooser->down_paths->lids;

	for (uint32_t first = 0, end, count = chooser->down_paths->lid_count; first < count;
	     first = end) {
		uint32_t destination = by_lid[lids[first]].switch_index;

		for (end = first + 1; end < count && by_lid[lids[end]].switch_index == destination;)
			end++;
		if (destination != chooser->at)
			set_displaced(chooser, destination, lids + first, end - first);
	}
}
