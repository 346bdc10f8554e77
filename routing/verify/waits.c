#include "routing/verify/waits.h"

#include <string.h>

#include "base/alloc.h"

static uint32_t count_channels(const struct waits *waits)
{
	return waits->layout->switch_count * waits->layout->width * waits->vls;
}

struct waits waits_create(const struct layout *layout, const struct vl_plan *plan)
{
	struct waits waits = { .layout = layout, .vls = 1 };

	for (unsigned int i = 0; plan && i < 16 * 16 * SL_COUNT; i++) {
		unsigned int vl = sl2vl_lookup(plan->maps[i / 256][i / 16 % 16], i % 16);

		waits.vls = vl == VL_DROP ? waits.vls : MAX(waits.vls, vl + 1);
	}
	waits.words = howmany(layout->width * waits.vls, 64);
	waits.bits = xcalloc((size_t)count_channels(&waits) * waits.words, sizeof(uint64_t));
	return waits;
}

void waits_clear(struct waits *waits)
{
	free(waits->bits);
}

void waits_include(struct waits *waits, const struct waits *more)
{
	for (size_t i = 0, count = (size_t)count_channels(waits) * waits->words; i < count; i++)
		waits->bits[i] |= more->bits[i];
}

/* Goes through the channels that one waits for. */
struct cursor {
	uint32_t channel, first_beyond, word;
	uint64_t rest;
};

static struct cursor cursor_at(const struct waits *waits, uint32_t channel)
{
	uint32_t next = waits->layout->next_switches[channel / waits->vls];

	return (struct cursor){ channel, waits_channel(waits, next, 0, 0), 0,
				waits->bits[(size_t)channel * waits->words] };
}

static uint32_t cursor_next(const struct waits *waits, struct cursor *cursor)
{
	while (!cursor->rest) {
		if (++cursor->word >= waits->words)
			return NO_INDEX;
		cursor->rest = waits->bits[(size_t)cursor->channel * waits->words + cursor->word];
	}

	uint32_t bit = (uint32_t)__builtin_ctzll(cursor->rest);

	cursor->rest &= cursor->rest - 1;
	return cursor->first_beyond + cursor->word * 64 + bit;
}

static struct channel describe_channel(const struct waits *waits, uint32_t channel)
{
	const struct layout *layout = waits->layout;
	uint32_t place = channel / waits->vls;

	return (struct channel){
		layout->switches[place / layout->width].first_port + place % layout->width,
		(uint8_t)(channel % waits->vls),
	};
}

void waits_visit(const struct waits *waits, struct wait_visitor visitor)
{
	for (uint32_t channel = 0; channel < count_channels(waits); channel++) {
		struct cursor cursor = cursor_at(waits, channel);

		for (uint32_t next; (next = cursor_next(waits, &cursor)) != NO_INDEX;)
			visitor.visit(visitor.context, describe_channel(waits, channel),
				      describe_channel(waits, next));
	}
}

static uint32_t find_channel_on_loop(const struct waits *waits)
{
	enum { UNSEEN, ON_PATH, CLEARED };
	uint32_t count = count_channels(waits), found = NO_INDEX;
	uint8_t *marks = xcalloc(count, 1);
	struct cursor *path = xreallocarray(NULL, count, sizeof(*path));

	for (uint32_t root = 0; root < count && found == NO_INDEX; root++) {
		uint32_t depth = marks[root] == UNSEEN;

		path[0] = cursor_at(waits, root);
		marks[root] = depth ? ON_PATH : marks[root];
		while (depth && found == NO_INDEX) {
			uint32_t next = cursor_next(waits, &path[depth - 1]);

			if (next == NO_INDEX) {
				marks[path[--depth].channel] = CLEARED;
			} else if (marks[next] == ON_PATH) {
				found = next;
			} else if (marks[next] == UNSEEN) {
				marks[next] = ON_PATH;
				path[depth++] = cursor_at(waits, next);
			}
		}
	}
	free(marks);
	free(path);
	return found;
}

/*
 * By channel, allocated: its predecessor on a shortest way from start. start gets one too, which
 * closes the loop.
 */
static uint32_t *find_way_back(const struct waits *waits, uint32_t start)
{
	uint32_t *before = xreallocarray(NULL, count_channels(waits), sizeof(*before));
	uint32_t *queue = xreallocarray(NULL, count_channels(waits) + 1, sizeof(*queue)), count = 1;

	memset(before, 0xff, count_channels(waits) * sizeof(*before));
	queue[0] = start;
	for (uint32_t head = 0; head < count && before[start] == NO_INDEX; head++) {
		struct cursor cursor = cursor_at(waits, queue[head]);

		for (uint32_t next; (next = cursor_next(waits, &cursor)) != NO_INDEX;) {
			if (before[next] != NO_INDEX)
				continue;
			before[next] = queue[head];
			queue[count++] = next;
		}
	}
	free(queue);
	return before;
}

struct credit_loop waits_find_loop(const struct waits *waits)
{
	uint32_t start = find_channel_on_loop(waits), channel = start;
	struct credit_loop loop = { .length = start != NO_INDEX };

	if (!loop.length)
		return loop;

	uint32_t *before = find_way_back(waits, start);

	for (uint32_t other = before[start]; other != start; other = before[other])
		loop.length++;
	loop.channels = xcalloc(loop.length, sizeof(*loop.channels));
	for (uint32_t i = loop.length; i--;) {
		channel = before[channel];
		loop.channels[i] = describe_channel(waits, channel);
	}
	free(before);
	return loop;
}
