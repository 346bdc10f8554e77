#include "analysis/grouping.h"

#include "base/alloc.h"
#include "fabric/topology.h"

/* Distinct pairs, sorted by item or by container. Those of key k start at starts[k]. */
struct pair_list {
	struct belonging *pairs;
	size_t *starts;
};

struct grouper {
	struct pair_list by_item, by_container;
	uint32_t least_size;
	bool *spans;
	struct grouping result;

	/* Scratch, by container. Each is all zero between uses. */
	uint32_t *overlaps;
	bool *is_excluded;
	uint64_t *weights;
	uint32_t *neighbours, neighbour_count;
};

#define FOR_EACH_PAIR(pair, list, key)                                         \
	for (const struct belonging *pair = (list).pairs + (list).starts[key]; \
	     pair < (list).pairs + (list).starts[(key) + 1]; pair++)

static uint64_t key_of(const struct belonging *pair, bool by_item)
{
	return by_item ? (uint64_t)pair->item << 32 | pair->container :
			 (uint64_t)pair->container << 32 | pair->item;
}

static int compare_pairs(const void *left, const void *right, void *by_item)
{
	return COMPARE(key_of(left, *(bool *)by_item), key_of(right, *(bool *)by_item));
}

static struct pair_list list_pairs(const struct belonging *belongings, size_t count,
				   uint32_t key_count, bool by_item)
{
	struct pair_list list = { xcalloc(count, sizeof(*belongings)),
				  xcalloc(key_count + 1, sizeof(size_t)) };
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		list.pairs[i] = belongings[i];
	qsort_r(list.pairs, count, sizeof(*list.pairs), compare_pairs, &by_item);
	for (size_t i = 0; i < count; i++) {
		if (kept && !compare_pairs(&list.pairs[kept - 1], &list.pairs[i], &by_item)) {
			list.pairs[kept - 1].weight += list.pairs[i].weight;
			continue;
		}
		list.starts[(key_of(&list.pairs[i], by_item) >> 32) + 1]++;
		list.pairs[kept++] = list.pairs[i];
	}
	for (uint32_t key = 0; key < key_count; key++)
		list.starts[key + 1] += list.starts[key];
	return list;
}

static size_t size_of(const struct grouper *grouper, uint32_t container)
{
	return grouper->by_container.starts[container + 1] -
	       grouper->by_container.starts[container];
}

/* Lists the other containers that share items with this one, and counts those items in overlaps. */
static void find_neighbours(struct grouper *grouper, uint32_t container)
{
	while (grouper->neighbour_count) {
		uint32_t old = grouper->neighbours[--grouper->neighbour_count];

		grouper->overlaps[old] = 0;
		grouper->is_excluded[old] = false;
	}
	FOR_EACH_PAIR(member, grouper->by_container, container)
	FOR_EACH_PAIR(other, grouper->by_item, member->item)
	if (other->container != container &&
	    size_of(grouper, other->container) >= grouper->least_size &&
	    !grouper->overlaps[other->container]++)
		grouper->neighbours[grouper->neighbour_count++] = other->container;
}

/* Whether two other containers have some of its items each, and none in common. */
static bool spans_others(struct grouper *grouper, uint32_t container)
{
	find_neighbours(grouper, container);
	if (!grouper->neighbour_count)
		return false;

	uint32_t least = grouper->neighbours[0];

	for (uint32_t i = 1; i < grouper->neighbour_count; i++)
		if (grouper->overlaps[grouper->neighbours[i]] < grouper->overlaps[least])
			least = grouper->neighbours[i];
	FOR_EACH_PAIR(member, grouper->by_container, least)
	FOR_EACH_PAIR(other, grouper->by_item, member->item)
	grouper->is_excluded[other->container] = grouper->overlaps[other->container];
	for (uint32_t i = 0; i < grouper->neighbour_count; i++)
		if (!grouper->is_excluded[grouper->neighbours[i]])
			return true;
	return false;
}

/*
 * The container whose group this one joins, or itself. More than half of its items must be in that
 * container, and not all, since a rail may lack many cables. A container that spans others can lead
 * only one that also spans others and has much the same items.
 */
static uint32_t choose_leader(struct grouper *grouper, uint32_t container)
{
	size_t size = size_of(grouper, container);
	uint32_t best = container;

	find_neighbours(grouper, container);
	for (uint32_t i = 0; i < grouper->neighbour_count; i++) {
		uint32_t other = grouper->neighbours[i];
		size_t shared = grouper->overlaps[other];
		bool is_alike = 2 * shared > size + size_of(grouper, other) - shared;

		if (grouper->result.of_container[other] == other && 2 * shared > size &&
		    (!grouper->spans[other] || (grouper->spans[container] && is_alike)) &&
		    shared > grouper->overlaps[best])
			best = other;
	}
	return best;
}

static int compare_sizes(const void *left, const void *right, void *grouper)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(size_of(grouper, b), size_of(grouper, a));

	return order ? order : COMPARE(a, b);
}

static void group_containers(struct grouper *grouper, uint32_t count)
{
	uint32_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++) {
		order[i] = i;
		grouper->spans[i] = spans_others(grouper, i);
		grouper->result.of_container[i] = NO_INDEX;
	}
	qsort_r(order, count, sizeof(*order), compare_sizes, grouper);
	for (uint32_t i = 0; i < count && size_of(grouper, order[i]) >= grouper->least_size; i++)
		grouper->result.of_container[order[i]] = choose_leader(grouper, order[i]);
	free(order);
}

static bool is_better(const struct grouper *grouper, uint32_t group, uint32_t other)
{
	if (grouper->weights[group] != grouper->weights[other])
		return grouper->weights[group] > grouper->weights[other];
	if (grouper->spans[group] != grouper->spans[other])
		return grouper->spans[other];
	if (size_of(grouper, group) == size_of(grouper, other))
		return group < other;
	return (size_of(grouper, group) < size_of(grouper, other)) == grouper->spans[group];
}

static uint32_t choose_group(struct grouper *grouper, uint32_t item)
{
	const uint32_t *groups = grouper->result.of_container;
	uint32_t best = NO_INDEX;

	FOR_EACH_PAIR(pair, grouper->by_item, item)
	if (groups[pair->container] != NO_INDEX)
		grouper->weights[groups[pair->container]] += pair->weight;
	FOR_EACH_PAIR(pair, grouper->by_item, item)
	if (groups[pair->container] != NO_INDEX &&
	    (best == NO_INDEX || is_better(grouper, groups[pair->container], best)))
		best = groups[pair->container];
	FOR_EACH_PAIR(pair, grouper->by_item, item)
	if (groups[pair->container] != NO_INDEX)
		grouper->weights[groups[pair->container]] = 0;
	return best;
}

struct grouping grouping_find(const struct belonging *belongings, size_t count, uint32_t item_count,
			      uint32_t container_count, uint32_t least_size)
{
	struct grouper grouper = {
		.by_item = list_pairs(belongings, count, item_count, true),
		.by_container = list_pairs(belongings, count, container_count, false),
		.least_size = least_size,
		.spans = xcalloc(container_count, sizeof(bool)),
		.result = { xcalloc(item_count, sizeof(uint32_t)),
			    xcalloc(container_count, sizeof(uint32_t)) },
		.overlaps = xcalloc(container_count, sizeof(uint32_t)),
		.is_excluded = xcalloc(container_count, sizeof(bool)),
		.weights = xcalloc(container_count, sizeof(uint64_t)),
		.neighbours = xcalloc(container_count, sizeof(uint32_t)),
	};

	group_containers(&grouper, container_count);
	for (uint32_t item = 0; item < item_count; item++)
		grouper.result.of_item[item] = choose_group(&grouper, item);
	free(grouper.by_item.pairs);
	free(grouper.by_item.starts);
	free(grouper.by_container.pairs);
	free(grouper.by_container.starts);
	free(grouper.spans);
	free(grouper.overlaps);
	free(grouper.is_excluded);
	free(grouper.weights);
	free(grouper.neighbours);
	return grouper.result;
}

void grouping_clear(struct grouping *grouping)
{
	free(grouping->of_item);
	free(grouping->of_container);
}
