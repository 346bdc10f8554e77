#include "routing/heal/matching.h"

#include "base/alloc.h"

struct pair {
	uint32_t differences;
	uint8_t own, fresh; /* places in the list of a switch's hosts */
};

static int compare_pairs(const void *a, const void *b)
{
	const struct pair *one = a, *other = b;

	if (one->differences != other->differences)
		return COMPARE(one->differences, other->differences);
	return COMPARE(one->own << 8 | one->fresh, other->own << 8 | other->fresh);
}

/* The entries of the switches that have hosts, for one LID after another. Allocated. */
static uint8_t *gather(const struct wiring *wiring, const struct tables *tables,
		       const uint16_t *lids, size_t count)
{
	uint8_t *ports = xcalloc(count, wiring->leaf_count);

	for (size_t leaf = 0; leaf < wiring->leaf_count; leaf++)
		for (size_t i = 0; i < count; i++)
			ports[i * wiring->leaf_count + leaf] =
				tables_row(tables, wiring->leaves[leaf])[lids[i]];
	return ports;
}

static uint32_t count_differences(const uint8_t *one, const uint8_t *other, size_t size)
{
	uint32_t differences = 0;

#pragma omp simd reduction(+ : differences)
	for (size_t i = 0; i < size; i++)
		differences += one[i] != other[i];
	return differences;
}

/*
 * Pairs each host with the fresh routes of some host of its switch, the most similar pairs first.
 */
static void match_hosts(const struct wiring *wiring, const struct tables *tables,
			const struct tables *fresh, const uint16_t *lids, size_t count,
			uint16_t *matches)
{
	uint8_t *own = gather(wiring, tables, lids, count),
		*other = gather(wiring, fresh, lids, count);
	struct pair *pairs = xcalloc(count * count, sizeof(*pairs));
	size_t size = wiring->leaf_count;
	bool taken[NODE_MAX_PORTS] = { false };

	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < count; k++)
			pairs[i * count + k] =
				(struct pair){ 2 * count_differences(own + i * size,
								     other + k * size, size) +
						       (i != k),
					       (uint8_t)i, (uint8_t)k };
	qsort(pairs, count * count, sizeof(*pairs), compare_pairs);
	for (const struct pair *pair = pairs; pair < pairs + count * count; pair++) {
		if (matches[lids[pair->own]] || taken[pair->fresh])
			continue;
		matches[lids[pair->own]] = lids[pair->fresh];
		taken[pair->fresh] = true;
	}
	free(pairs);
	free(own);
	free(other);
}

static size_t list_hosts(const struct wiring *wiring, uint32_t at, uint16_t *lids)
{
	const struct topology *topology = wiring->topology;
	const struct node *node = topology_switch(topology, at);
	size_t count = 0;

	for (unsigned int number = 1; number <= node->port_count; number++) {
		uint32_t peer = topology->ports[node->first_port + number].peer;

		if (peer != NO_INDEX && wiring_is_first_host_lid(wiring, topology->ports[peer].lid))
			lids[count++] = topology->ports[peer].lid;
	}
	return count;
}

uint16_t *matching_find(const struct wiring *wiring, const struct tables *tables,
			const struct tables *fresh)
{
	uint16_t *matches = xcalloc(wiring->lid_count, sizeof(*matches)), lids[NODE_MAX_PORTS];
	/* SLs that were chosen path by path are safe only with the routes of their own LID. */
	bool is_bound =
		fresh->vl_plan && fresh->vl_plan->path_sls && !fresh->vl_plan->sls_follow_shape;

	for (uint32_t leaf = 0; leaf < wiring->leaf_count; leaf++) {
		size_t count = list_hosts(wiring, wiring->leaves[leaf], lids);

		if (!is_bound)
			match_hosts(wiring, tables, fresh, lids, count, matches);
		for (size_t i = 0; is_bound && i < count; i++)
			matches[lids[i]] = lids[i];
	}
	return matches;
}
