#include "routing/graph/distances.h"

#include <string.h>

#include "base/alloc.h"

enum { BATCH = 64 };

/*
 * One breadth-first search for up to 64 sources at once, each with a bit in every switch's word.
 * Where source i reaches a switch, it sets hops[switch * stride + i].
 */
static void search_batch(const struct graph *graph, const uint32_t *sources, uint32_t source_count,
			 uint8_t *hops, size_t stride)
{
	uint32_t count = graph->switch_count;
	uint64_t *seen = xcalloc(3 * (size_t)count, sizeof(*seen));
	uint64_t *frontier = seen + count, *arriving = frontier + count;
	uint64_t everyone = UINT64_MAX >> (BATCH - source_count);
	bool moving = true;

	for (uint32_t i = 0; i < source_count; i++)
		arriving[sources[i]] = (uint64_t)1 << i;
	for (uint8_t distance = 0; moving && distance < UNREACHABLE; distance++) {
		bool wanted = false;

		moving = false;
		for (uint32_t at = 0; at < count; at++) {
			frontier[at] = arriving[at] & ~seen[at];
			seen[at] |= frontier[at];
			wanted |= seen[at] != everyone;
			for (uint64_t rest = frontier[at]; rest; rest &= rest - 1)
				hops[at * stride + (size_t)__builtin_ctzll(rest)] = distance;
		}
		for (uint32_t at = 0; wanted && at < count; at++) {
			uint64_t passing = frontier[at];

			if (!passing)
				continue;
			moving = true;
			GRAPH_FOR_EACH_LINK(link, graph, at)
				arriving[graph->links[link].to] |= passing;
		}
	}
	free(seen);
}

struct distances *distances_create(const struct graph *graph)
{
	struct distances *distances = xmalloc(sizeof(*distances));
	size_t size;

	distances->stride = (graph->switch_count + BATCH - 1) / BATCH * BATCH;
	size = (size_t)distances->stride * graph->switch_count;
	distances->hops = memset(xmalloc(size), UNREACHABLE, size);
	for (uint32_t first = 0; first < graph->switch_count; first += BATCH) {
		uint32_t sources[BATCH];

		for (uint32_t i = 0; i < BATCH; i++)
			sources[i] = first + i;
		search_batch(graph, sources, MIN(BATCH, graph->switch_count - first),
			     distances->hops + first, distances->stride);
	}
	return distances;
}

static void add_batch(const struct graph *graph, const uint32_t *sources, uint32_t source_count,
		      const uint8_t *weights, uint32_t *sums)
{
	uint8_t(*hops)[BATCH] = xcalloc(graph->switch_count, sizeof(*hops));
	uint8_t batch_weights[BATCH] = { 0 };

	for (uint32_t i = 0; i < source_count; i++)
		batch_weights[i] = weights[sources[i]];
	search_batch(graph, sources, source_count, hops[0], BATCH);
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t sum = 0;

		for (unsigned int i = 0; i < BATCH; i++)
			sum += (uint16_t)(hops[at][i] * batch_weights[i]);
#pragma omp atomic
		sums[at] += sum;
	}
	free(hops);
}

uint32_t *distances_weighted_sums(const struct graph *graph, const uint8_t *weights, int threads)
{
	uint32_t *sums = xcalloc(graph->switch_count, sizeof(*sums));
	uint32_t *sources = xcalloc(graph->switch_count, sizeof(*sources)), count = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (weights[at])
			sources[count++] = at;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
	for (uint32_t first = 0; first < count; first += BATCH)
		add_batch(graph, sources + first, MIN(BATCH, count - first), weights, sums);
	free(sources);
	return sums;
}

void distances_destroy(struct distances *distances)
{
	if (!distances)
		return;
	free(distances->hops);
	free(distances);
}
