#include "traffic/prefetch.h"

#include <assert.h>

#include "base/alloc.h"
#include "traffic/link.h"
#include "traffic/switch.h"
#include "traffic/workload.h"

enum { LINE_BYTES = 64, HEADS_PER_QUEUED = 10 };

#define INLINE static inline __attribute__((always_inline))

INLINE void fetch(const void *object)
{
	__builtin_prefetch(object);
	/* GCC removes calls to a function that has no effect but to prefetch. */
	__asm__ volatile("");
}

INLINE void fetch_two_lines(const void *object)
{
	fetch(object);
	fetch((const char *)object + LINE_BYTES);
}

INLINE void fetch_link(const struct traffic *traffic, const struct link *link)
{
	const struct lane *lanes = network_lanes_of(traffic, link);

	fetch(link);
	for (unsigned int vl = 0; vl < traffic->vls; vl++)
		fetch_two_lines(&lanes[vl]);
}

INLINE void for_head(const struct traffic *traffic, void *target, unsigned int depth)
{
	struct packet *packet = target;

	if (depth == 0) {
		fetch(packet);
		return;
	}
	if (packet->dlid >= LID_MULTICAST_BASE)
		return;
	if (depth == 1) {
		fetch(forwarding_index(&traffic->forwarding, packet->switch_index, packet->dlid));
		return;
	}
	if (depth == 2) {
		fetch(forwarding_entry(&traffic->forwarding, packet->switch_index, packet->dlid));
		fetch(packet->came_by);
		if (traffic->setup.queues == QUEUES_FIFO)
			fetch_two_lines(&packet->came_by->link);
		return;
	}
	const struct lane *lane = switch_first_lane(traffic, packet);

	if (depth == 3) {
		fetch(lane);
	} else if (switch_can_book(traffic, lane, packet)) {
		return;
	} else if (depth == 4) {
		fetch_link(traffic,
			   &traffic->links[(uint32_t)(lane - traffic->lanes) / traffic->vls]);
	} else if (lane->input_tails) {
		fetch(&lane->input_tails[packet->input]);
		fetch(lane->waiting.first ? lane->waiting.last : packet);
	}
}

INLINE void for_tail(const struct traffic *traffic, void *target, unsigned int depth)
{
	const struct packet *packet = target;

	if (depth == 0) {
		fetch(packet);
		return;
	}
	fetch(packet->came_by);
	fetch(&traffic->hosts[packet->source_rank]);
	if (packet->switch_index != NO_HOST)
		fetch(&traffic->hosts[packet->switch_index]);
	if (packet->pair)
		fetch_two_lines(packet->pair);
}

/* What sending a lane's first packet will read. The lane itself is in the cache. */
INLINE void for_first_waiting(const struct lane *lane, unsigned int depth)
{
	const struct packet *first = lane->waiting.first;

	if (!first)
		return;
	if (depth == 0) {
		fetch(first);
		fetch(lane->waiting.last);
	} else if (depth == 1) {
		fetch(first->behind ? (const void *)first->behind :
				      &lane->input_tails[first->input]);
		fetch(first->next ? first->next : first);
		fetch(first->came_by ? first->came_by : lane);
	}
}

INLINE void for_sent(const struct traffic *traffic, void *target, unsigned int depth)
{
	const struct link *link = target;
	const struct lane *buffer = depth ? link->hold.lane : NULL;

	if (depth == 0) {
		fetch_link(traffic, link);
		return;
	}
	for_first_waiting(&link->lanes[link->last_vl], depth - 1);
	if (!link->is_from_switch) {
		if (depth == 1)
			fetch(&link->from_rank);
		else if (depth == 2)
			fetch(&traffic->hosts[link->from_rank]);
		else if (depth == 3)
			fetch(traffic->hosts[link->from_rank].lines);
	} else if (buffer && depth == 1) {
		fetch_two_lines(buffer);
		fetch(&buffer->fifo);
	} else if (buffer && buffer->fifo.first) {
		/* A packet that leaves a FIFO lets the next one go on its way. */
		for_head(traffic, buffer->fifo.first, depth - 2);
	}
}

INLINE void for_credits(const struct traffic *traffic, void *target, unsigned int depth)
{
	const struct lane *lane = target;

	if (depth == 0) {
		fetch_two_lines(lane);
	} else if (lane->stalled_since_ps != NEVER) {
		for_first_waiting(lane, depth - 1);
		if (depth == 1)
			fetch_link(traffic, lane->link);
	}
}

INLINE void for_source(const struct traffic *traffic, void *target, unsigned int depth)
{
	const struct source *source = target;

	if (depth == 0) {
		fetch(source);
	} else if (depth == 1) {
		fetch(source->host);
		if (source->next_target)
			fetch(source->next_target);
		if (!traffic->adapters_can_book)
			fetch(&source->datagram_pair);
	} else if (traffic->adapters_can_book) {
		fetch(network_lanes_of(traffic, source->host->link));
	} else {
		if (source->datagram_pair)
			fetch_two_lines(source->datagram_pair);
		fetch(source->host->lines);
		fetch_link(traffic, source->host->link);
	}
}

struct pipeline {
	enum event_kind kind;
	/* At each depth, it reads only what the depths before have asked for. */
	void (*step)(const struct traffic *traffic, void *target, unsigned int depth);
	unsigned int depths;
	size_t spacing; /* the events of this kind between two steps: about one wait for memory */
};

static const struct pipeline heads = { EVENT_HEAD_AT_SWITCH, for_head, 4, 8 };
static const struct pipeline queueing_heads = { EVENT_HEAD_AT_SWITCH, for_head, 6, 6 };
static const struct pipeline tails = { EVENT_TAIL_AT_ADAPTER, for_tail, 2, 4 };
static const struct pipeline sendings = { EVENT_SENT, for_sent, 4, 3 };
static const struct pipeline fifo_sendings = { EVENT_SENT, for_sent, 8, 3 };
static const struct pipeline credits = { EVENT_CREDITS, for_credits, 3, 5 };
static const struct pipeline sources = { EVENT_SOURCE_DUE, for_source, 3, 4 };

/* Takes the first events as far as advance() would have. */
INLINE void fill(struct traffic *traffic, struct pipeline pipeline)
{
	const struct prefetch_line *line = &traffic->prefetch_lines[pipeline.kind];

#pragma GCC unroll 8
	for (unsigned int depth = 0; depth < pipeline.depths; depth++) {
		size_t count = MIN((pipeline.depths - depth) * pipeline.spacing, line->count);

		for (size_t i = 0; i < count; i++)
			pipeline.step(traffic, line->targets[i], depth);
	}
}

INLINE void advance(struct traffic *traffic, struct pipeline pipeline, const void *target)
{
	struct prefetch_line *line = &traffic->prefetch_lines[pipeline.kind];
	size_t at = line->taken;

	assert(pipeline.depths * pipeline.spacing <= PREFETCH_MAX_REACH);
	/* Not every event was in a preview. */
	if (at == line->count || line->targets[at] != target)
		return;
	line->taken++;
#pragma GCC unroll 8
	for (unsigned int left = 1; left <= pipeline.depths; left++)
		pipeline.step(traffic, line->targets[at + left * pipeline.spacing],
			      pipeline.depths - left);
}

void prefetch_events(void *context, const struct agenda_event *events, size_t count)
{
	struct traffic *traffic = context;
	struct prefetch_line *lines = traffic->prefetch_lines;

	for (size_t kind = 0; kind < ARRAY_SIZE(traffic->prefetch_lines); kind++)
		lines[kind].taken = lines[kind].count = 0;
	for (size_t i = 0; i < count; i++)
		lines[events[i].kind].targets[lines[events[i].kind].count++] = events[i].target;
	/* The last event stands in for those beyond it, which spares advance() a test at each step.
	 */
	for (struct prefetch_line *line = lines; line < lines + ARRAY_SIZE(traffic->prefetch_lines);
	     line++)
		for (size_t i = 0; line->count && i < PREFETCH_MAX_REACH; i++)
			line->targets[line->count + i] = line->targets[line->count - 1];
	/* A queued packet takes an EVENT_SENT. The further steps pay only if many are queued. */
	traffic->many_are_queued =
		lines[EVENT_SENT].count * HEADS_PER_QUEUED > lines[EVENT_HEAD_AT_SWITCH].count;
	fill(traffic, heads);
	fill(traffic, tails);
	fill(traffic, sendings);
	fill(traffic, credits);
	fill(traffic, sources);
}

void prefetch_after_head(struct traffic *traffic, const struct packet *packet)
{
	if (traffic->many_are_queued)
		advance(traffic, queueing_heads, packet);
	else
		advance(traffic, heads, packet);
}

void prefetch_after_tail(struct traffic *traffic, const struct packet *packet)
{
	advance(traffic, tails, packet);
}

void prefetch_after_sent(struct traffic *traffic, const struct link *link)
{
	if (traffic->setup.queues == QUEUES_FIFO)
		advance(traffic, fifo_sendings, link);
	else
		advance(traffic, sendings, link);
}

void prefetch_after_credits(struct traffic *traffic, const struct lane *lane)
{
	advance(traffic, credits, lane);
}

void prefetch_after_source(struct traffic *traffic, const struct source *source)
{
	advance(traffic, sources, source);
}
