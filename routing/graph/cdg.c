/*
 * Ranks are spaced far apart, and channels that do not depend on each other may share one. When a
 * new dependency runs backward, two searches start from its ends, in turn. If they meet, it would
 * close a cycle. Otherwise the first to run out of channels moves those past the other end, so the
 * cost is that of the smaller side.
 */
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

/* Room for ranks on both sides, and for many moves between two of them. */
#define RANK_SPACING (INT64_C(1) << 36)
#define NO_LIMIT (INT64_C(1) << 62)

/* One side of a search. Its heights are the ranks, negated for the backward side. */
struct frontier {
	struct found {
		int64_t height;
		uint32_t channel;
	} * found; /* the first few have been expanded */
	uint32_t count, expanded;
	int64_t far_end; /* the height of the other side's start, above which nothing is followed */
	int64_t limit;	 /* the least height above that which a dependency led to */
};

struct cdg {
	uint32_t channel_count;
	struct dependencies *lists[DIRECTIONS];
	int64_t *ranks; /* by channel */

	struct frontier frontiers[DIRECTIONS];
	uint8_t *found_by; /* by channel: 1 + the direction of the search that found it, or 0 */
};

struct cdg *cdg_create(uint32_t channel_count)
{
	struct cdg *cdg = xcalloc(1, sizeof(*cdg));

	cdg->channel_count = channel_count;
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		cdg->lists[direction] = xcalloc(channel_count, sizeof(struct dependencies));
		cdg->frontiers[direction].found = xcalloc(channel_count + 1, sizeof(struct found));
	}
	cdg->ranks = xcalloc(channel_count, sizeof(*cdg->ranks));
	cdg->found_by = xcalloc(channel_count, 1);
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
	free(cdg->found_by);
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

static int64_t height_of(const struct cdg *cdg, enum direction direction, uint32_t channel)
{
	return direction == FORWARD ? cdg->ranks[channel] : -cdg->ranks[channel];
}

static void start_search(struct cdg *cdg, enum direction direction, uint32_t start,
			 uint32_t far_end)
{
	struct frontier *frontier = &cdg->frontiers[direction];

	frontier->found[frontier->count++] =
		(struct found){ height_of(cdg, direction, start), start };
	frontier->far_end = height_of(cdg, direction, far_end);
	frontier->limit = NO_LIMIT;
	cdg->found_by[start] = (uint8_t)(1 + direction);
}

/* Follows the dependencies of one more channel. True if the searches met. */
static inline bool expand(struct cdg *cdg, enum direction direction)
{
	struct frontier own = cdg->frontiers[direction];
	const struct dependencies list = cdg->lists[direction][own.found[own.expanded++].channel];
	uint8_t *found_by = cdg->found_by;
	unsigned int met = 0;

	/* Without branches, since they could not be predicted. */
	for (uint32_t i = 0; i < list.count; i++) {
		uint32_t channel = list.items[i].channel;
		int64_t height = height_of(cdg, direction, channel);
		unsigned int is_beyond = height > own.far_end, finder = found_by[channel];
		unsigned int is_new = !is_beyond & !finder;

		own.limit = MIN(own.limit, is_beyond ? height : NO_LIMIT);
		own.found[own.count] = (struct found){ height, channel };
		own.count += is_new;
		found_by[channel] = (uint8_t)(finder | is_new << direction);
		met |= finder;
	}
	cdg->frontiers[direction] = own;
	return met & 2U >> direction;
}

static bool is_exhausted(const struct frontier *frontier)
{
	return frontier->expanded == frontier->count;
}

/* The side that ran out of channels, or DIRECTIONS if a chain leads from first to last. */
static enum direction search(struct cdg *cdg, uint32_t first, uint32_t last)
{
	start_search(cdg, FORWARD, first, last);
	start_search(cdg, BACKWARD, last, first);
	for (;;) {
		if (expand(cdg, FORWARD))
			return DIRECTIONS;
		if (is_exhausted(&cdg->frontiers[FORWARD]))
			return FORWARD;
		if (expand(cdg, BACKWARD))
			return DIRECTIONS;
		if (is_exhausted(&cdg->frontiers[BACKWARD]))
			return BACKWARD;
	}
}

static int compare_heights(const void *one, const void *other)
{
	return COMPARE(((const struct found *)one)->height, ((const struct found *)other)->height);
}

/* Moves what one side found past the far end, in the same order. False if there is no room. */
static bool move_found(struct cdg *cdg, enum direction direction)
{
	struct frontier *frontier = &cdg->frontiers[direction];
	int64_t height = frontier->far_end;
	int64_t step = MIN(RANK_SPACING, (frontier->limit - height) / (frontier->count + 1));

	if (!step)
		return false;
	qsort(frontier->found, frontier->count, sizeof(*frontier->found), compare_heights);
	for (uint32_t i = 0; i < frontier->count; i++) {
		height += step;
		cdg->ranks[frontier->found[i].channel] = direction == FORWARD ? height : -height;
	}
	return true;
}

static void forget_search(struct cdg *cdg)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct frontier *frontier = &cdg->frontiers[direction];

		for (uint32_t i = 0; i < frontier->count; i++)
			cdg->found_by[frontier->found[i].channel] = 0;
		frontier->count = frontier->expanded = 0;
	}
}

bool cdg_try_add(struct cdg *cdg, uint32_t from, uint32_t to)
{
	bool is_in_order = cdg->ranks[from] < cdg->ranks[to];

	if (from == to)
		return false;
	if (!is_in_order) {
		enum direction smaller_side = search(cdg, to, from);
		is_in_order = smaller_side != DIRECTIONS && move_found(cdg, smaller_side);
		forget_search(cdg);
		if (smaller_side == DIRECTIONS)
			return false;
	}
	cdg_load(cdg, from, to, 1);
	/* Sorting spaces all ranks out again. */
	if (!is_in_order)
		cdg_sort(cdg);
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
	uint32_t *order = xcalloc(cdg->channel_count, sizeof(*order)), placed = 0;

	for (uint32_t channel = 0; channel < cdg->channel_count; channel++) {
		waiting[channel] = cdg->lists[BACKWARD][channel].count;
		if (!waiting[channel])
			order[placed++] = channel;
	}
	for (uint32_t place = 0; place < placed; place++) {
		const struct dependencies *list = &cdg->lists[FORWARD][order[place]];

		cdg->ranks[order[place]] = place * RANK_SPACING;
		for (uint32_t i = 0; i < list->count; i++)
			if (!--waiting[list->items[i].channel])
				order[placed++] = list->items[i].channel;
	}
	free(waiting);
	free(order);
	return placed == cdg->channel_count;
}
