/* The order is maintained as Pearce and Kelly do it, but searching from both ends in turn. */
#include "routing/graph/cdg.h"

#include <assert.h>

#include "base/alloc.h"

enum direction { FORWARD, BACKWARD, DIRECTIONS };

struct dependency {
	uint32_t channel;
	uint32_t uses; /* kept in the forward list only */
};

struct dependencies {
	struct dependency *items;
	uint32_t count, capacity;
};

/* One side of a search: the channels found, of which the first few have been expanded. */
struct frontier {
	uint32_t *found;
	uint32_t count, expanded;
};

struct cdg {
	uint32_t channel_count;
	struct dependencies *lists[DIRECTIONS];
	uint32_t *ranks;    /* by channel */
	uint32_t *channels; /* by rank */

	struct frontier frontiers[DIRECTIONS];
	uint8_t *found_by;     /* by channel: 1 + the direction of the search that found it, or 0 */
	uint64_t *found_ranks; /* a bit for each rank, to sort what was found */
	uint32_t *freed_ranks;
};

struct cdg *cdg_create(uint32_t channel_count)
{
	struct cdg *cdg = xcalloc(1, sizeof(*cdg));

	cdg->channel_count = channel_count;
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		cdg->lists[direction] = xcalloc(channel_count, sizeof(struct dependencies));
		cdg->frontiers[direction].found = xcalloc(channel_count, sizeof(uint32_t));
	}
	cdg->ranks = xcalloc(channel_count, sizeof(uint32_t));
	cdg->channels = xcalloc(channel_count, sizeof(uint32_t));
	cdg->found_by = xcalloc(channel_count, 1);
	cdg->found_ranks = xcalloc(channel_count / 64 + 1, sizeof(uint64_t));
	cdg->freed_ranks = xcalloc(channel_count, sizeof(uint32_t));
	for (uint32_t channel = 0; channel < channel_count; channel++)
		cdg->ranks[channel] = cdg->channels[channel] = channel;
	return cdg;
}

void cdg_destroy(struct cdg *cdg)
{
	if (!cdg)
		return;
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		for (uint32_t channel = 0; channel < cdg->channel_count; channel++)
			free(cdg->lists[direction][channel].items);
		free(cdg->lists[direction]);
		free(cdg->frontiers[direction].found);
	}
	free(cdg->ranks);
	free(cdg->channels);
	free(cdg->found_by);
	free(cdg->found_ranks);
	free(cdg->freed_ranks);
	free(cdg);
}

static struct dependency *find(const struct dependencies *list, uint32_t channel)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (list->items[i].channel == channel)
			return &list->items[i];
	return NULL;
}

static void append(struct dependencies *list, uint32_t channel, uint32_t uses)
{
	if (list->count == list->capacity) {
		list->capacity = MAX(8, 2 * list->capacity);
		list->items = xreallocarray(list->items, list->capacity, sizeof(*list->items));
	}
	list->items[list->count++] = (struct dependency){ channel, uses };
}

static void visit(struct cdg *cdg, enum direction direction, uint32_t channel)
{
	struct frontier *frontier = &cdg->frontiers[direction];

	cdg->found_by[channel] = (uint8_t)(1 + direction);
	frontier->found[frontier->count++] = channel;
}

/* Follows the dependencies of one more channel, within the ranks. True if the searches met. */
static bool expand(struct cdg *cdg, enum direction direction, uint32_t low, uint32_t high)
{
	struct frontier *frontier = &cdg->frontiers[direction];
	const struct dependencies *list =
		&cdg->lists[direction][frontier->found[frontier->expanded++]];

	for (uint32_t i = 0; i < list->count; i++) {
		uint32_t channel = list->items[i].channel;

		if (cdg->ranks[channel] - low > high - low)
			continue;
		if (!cdg->found_by[channel])
			visit(cdg, direction, channel);
		else if (cdg->found_by[channel] != 1 + direction)
			return true;
	}
	return false;
}

/* Whether a chain of dependencies leads from first to last, which has the higher rank. */
static bool search(struct cdg *cdg, uint32_t first, uint32_t last)
{
	uint32_t low = cdg->ranks[first], high = cdg->ranks[last];
	bool open = true;

	visit(cdg, FORWARD, first);
	visit(cdg, BACKWARD, last);
	while (open) {
		open = false;
		for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
			if (cdg->frontiers[direction].expanded == cdg->frontiers[direction].count)
				continue;
			if (expand(cdg, direction, low, high))
				return true;
			open = true;
		}
	}
	return false;
}

/* Puts both frontiers in order of rank, and all their ranks in freed_ranks. */
static void sort_found(struct cdg *cdg, uint32_t low, uint32_t high)
{
	uint32_t freed = 0;

	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct frontier *frontier = &cdg->frontiers[direction];

		for (; frontier->count; frontier->count--) {
			uint32_t rank = cdg->ranks[frontier->found[frontier->count - 1]];

			cdg->found_ranks[rank / 64] |= (uint64_t)1 << rank % 64;
		}
	}
	for (uint32_t word = low / 64; word <= high / 64; word++) {
		for (uint64_t *bits = &cdg->found_ranks[word]; *bits; *bits &= *bits - 1) {
			uint32_t rank = word * 64 + (uint32_t)__builtin_ctzll(*bits);
			uint32_t channel = cdg->channels[rank];

			visit(cdg, cdg->found_by[channel] - 1U, channel);
			cdg->freed_ranks[freed++] = rank;
		}
	}
}

/* Deals the ranks of all that was found anew: first to the backward side, then the forward. */
static void reorder(struct cdg *cdg, uint32_t low, uint32_t high)
{
	const uint32_t *rank = cdg->freed_ranks;

	sort_found(cdg, low, high);
	for (int direction = BACKWARD; direction >= FORWARD; direction--) {
		const struct frontier *frontier = &cdg->frontiers[direction];

		for (uint32_t i = 0; i < frontier->count; i++, rank++) {
			cdg->ranks[frontier->found[i]] = *rank;
			cdg->channels[*rank] = frontier->found[i];
		}
	}
}

static void forget_search(struct cdg *cdg)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct frontier *frontier = &cdg->frontiers[direction];

		for (uint32_t i = 0; i < frontier->count; i++)
			cdg->found_by[frontier->found[i]] = 0;
		frontier->count = frontier->expanded = 0;
	}
}

bool cdg_try_add(struct cdg *cdg, uint32_t from, uint32_t to)
{
	if (from == to)
		return false;
	if (cdg->ranks[from] > cdg->ranks[to]) {
		bool closes_cycle = search(cdg, to, from);

		if (!closes_cycle)
			reorder(cdg, cdg->ranks[to], cdg->ranks[from]);
		forget_search(cdg);
		if (closes_cycle)
			return false;
	}
	cdg_load(cdg, from, to, 1);
	return true;
}

static void erase(struct dependencies *list, struct dependency *dependency)
{
	*dependency = list->items[--list->count];
}

void cdg_remove(struct cdg *cdg, uint32_t from, uint32_t to)
{
	struct dependencies *forward = &cdg->lists[FORWARD][from];
	struct dependencies *backward = &cdg->lists[BACKWARD][to];
	struct dependency *dependency = find(forward, to);

	assert(dependency);
	if (--dependency->uses)
		return;
	erase(forward, dependency);
	dependency = find(backward, from);
	assert(dependency);
	erase(backward, dependency);
}

uint32_t cdg_uses(const struct cdg *cdg, uint32_t from, uint32_t to)
{
	const struct dependency *dependency = find(&cdg->lists[FORWARD][from], to);

	return dependency ? dependency->uses : 0;
}

bool cdg_try_add_path(struct cdg *cdg, const uint32_t *channels, unsigned int length)
{
	for (unsigned int hop = 1; hop < length; hop++) {
		if (!cdg_try_add(cdg, channels[hop - 1], channels[hop])) {
			cdg_remove_path(cdg, channels, hop);
			return false;
		}
	}
	return true;
}

void cdg_remove_path(struct cdg *cdg, const uint32_t *channels, unsigned int length)
{
	for (unsigned int hop = 1; hop < length; hop++)
		cdg_remove(cdg, channels[hop - 1], channels[hop]);
}

void cdg_load(struct cdg *cdg, uint32_t from, uint32_t to, uint32_t uses)
{
	struct dependency *dependency = find(&cdg->lists[FORWARD][from], to);

	if (dependency) {
		dependency->uses += uses;
	} else if (uses) {
		append(&cdg->lists[FORWARD][from], to, uses);
		append(&cdg->lists[BACKWARD][to], from, 0);
	}
}

bool cdg_sort(struct cdg *cdg)
{
	uint32_t *waiting = xcalloc(cdg->channel_count, sizeof(*waiting));
	uint32_t placed = 0;

	for (uint32_t channel = 0; channel < cdg->channel_count; channel++) {
		waiting[channel] = cdg->lists[BACKWARD][channel].count;
		if (!waiting[channel])
			cdg->channels[placed++] = channel;
	}
	for (uint32_t rank = 0; rank < placed; rank++) {
		const struct dependencies *list = &cdg->lists[FORWARD][cdg->channels[rank]];

		cdg->ranks[cdg->channels[rank]] = rank;
		for (uint32_t i = 0; i < list->count; i++)
			if (!--waiting[list->items[i].channel])
				cdg->channels[placed++] = list->items[i].channel;
	}
	free(waiting);
	return placed == cdg->channel_count;
}

uint32_t cdg_rank(const struct cdg *cdg, uint32_t channel)
{
	return cdg->ranks[channel];
}
