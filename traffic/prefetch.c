#include "traffic/prefetch.h"

#include "base/alloc.h"
#include "traffic/switch.h"
#include "traffic/workload.h"

/* At each depth, an event reads only what the depth before it has asked for. */
enum { DEPTHS = 4, LINE_BYTES = 64 };

#define INLINE static inline __attribute__((always_inline))

INLINE void fetch(const void *object)
{
	__builtin_prefetch(object);
}

INLINE void fetch_two_lines(const void *object)
{
	fetch(object);
	fetch((const char *)object + LINE_BYTES);
}

/* A link's lanes, found without reading the link, which may not be in the cache yet. */
INLINE const struct lane *lanes_of(const struct traffic *traffic, const struct link *link)
{
	return &traffic->lanes[(size_t)(link - traffic->links) * traffic->vls];
}

INLINE void fetch_link(const struct traffic *traffic, const struct link *link)
{
	fetch_two_lines(link);
	for (unsigned int vl = 0; vl < traffic->vls; vl++)
		fetch(&lanes_of(traffic, link)[vl]);
}

INLINE void for_head(const struct traffic *traffic, const struct packet *packet, int depth)
{
	if (depth == 0) {
		fetch(packet);
		return;
	}
	if (packet->dlid >= LID_MULTICAST_BASE)
		return;
	const struct switch_state *state = &traffic->switches[packet->switch_index];

	if (depth == 1) {
		fetch(&state->lft[packet->dlid]);
		fetch(packet->came_by);
		if (traffic->setup.queues == QUEUES_FIFO)
			fetch(&packet->came_by->fifo);
		return;
	}
	const struct link *output =
		&state->outputs[MIN(state->lft[packet->dlid], state->port_count)];
	const struct lane *lane = lanes_of(traffic, output);

	if (depth == 2) {
		fetch(output);
		for (unsigned int vl = 0; vl < traffic->vls; vl++)
			fetch(&lane[vl]);
		if (traffic->has_mixed_rates)
			fetch(packet->came_by->link);
	} else if (!output->can_book || lane->waiting.first) {
		fetch(&output->arbiter);
		if (lane->input_tails)
			fetch(&lane->input_tails[packet->input]);
		fetch(lane->waiting.first ? lane->waiting.last : packet);
	}
}

INLINE void for_tail(const struct traffic *traffic, const struct packet *packet, int depth)
{
	if (depth == 0) {
		fetch(packet);
	} else if (depth == 1) {
		fetch(packet->came_by);
		fetch(&traffic->hosts[packet->source_rank]);
		if (packet->pair)
			fetch_two_lines(packet->pair);
	} else if (depth == 2) {
		fetch(&packet->came_by->link->to_rank);
	} else if (packet->came_by->link->to_rank != NO_INDEX) {
		fetch(&traffic->hosts[packet->came_by->link->to_rank]);
	}
}

/* What sending a lane's first packet will read. The lane itself is in the cache. */
INLINE void for_first_waiting(const struct lane *lane, int depth)
{
	const struct packet *first = lane->waiting.first;

	if (!first)
		return;
	if (depth == 0) {
		fetch(first);
		fetch(lane->waiting.last);
		fetch(&lane->stall_ps);
	} else if (depth == 1) {
		fetch(first->behind ? (const void *)first->behind :
				      &lane->input_tails[first->input]);
		fetch(first->next ? first->next : first);
		fetch(first->came_by ? first->came_by : lane);
	}
}

INLINE void for_sent(const struct traffic *traffic, const struct link *link, int depth)
{
	if (depth == 0) {
		fetch_link(traffic, link);
		return;
	}
	for_first_waiting(&link->lanes[link->last_vl], depth - 1);
	if (!link->is_from_switch && depth == 1)
		fetch(&traffic->hosts[link->from_rank]);
	else if (!link->is_from_switch && depth == 2)
		fetch(traffic->hosts[link->from_rank].lines);
	else if (link->hold.lane && depth == 1)
		fetch_two_lines(link->hold.lane);
	else if (link->hold.lane && link->hold.lane->fifo.first)
		for_head(traffic, link->hold.lane->fifo.first, depth - 2);
}

INLINE void for_credits(const struct lane *lane, int depth)
{
	if (depth == 0) {
		fetch(lane);
	} else if (lane->stalled_since_ps != NEVER) {
		for_first_waiting(lane, depth - 1);
		if (depth == 1)
			fetch_two_lines(lane->link);
	}
}

INLINE void for_source(const struct traffic *traffic, const struct source *source, int depth)
{
	if (depth == 0) {
		fetch_two_lines(source);
	} else if (depth == 1) {
		fetch(source->host);
		if (source->next_target)
			fetch(source->next_target);
		if (source->datagram_pair)
			fetch_two_lines(source->datagram_pair);
	} else if (depth == 2) {
		fetch(source->host->lines);
		fetch_link(traffic, source->host->link);
	}
}

/* Grouped by kind, so that the loops over them have no branch that the processor cannot predict. */
struct batch {
	const void *(*targets)[AGENDA_PREVIEW_EVENTS];
	size_t counts[EVENT_END_OF_STEP + 1];
};

INLINE void fetch_at_depth(const struct traffic *traffic, const struct batch *batch, int depth)
{
	for (size_t i = 0; i < batch->counts[EVENT_HEAD_AT_SWITCH]; i++)
		for_head(traffic, batch->targets[EVENT_HEAD_AT_SWITCH][i], depth);
	for (size_t i = 0; i < batch->counts[EVENT_SENT]; i++)
		for_sent(traffic, batch->targets[EVENT_SENT][i], depth);
	for (size_t i = 0; i < batch->counts[EVENT_CREDITS]; i++)
		for_credits(batch->targets[EVENT_CREDITS][i], depth);
	for (size_t i = 0; i < batch->counts[EVENT_TAIL_AT_ADAPTER]; i++)
		for_tail(traffic, batch->targets[EVENT_TAIL_AT_ADAPTER][i], depth);
	for (size_t i = 0; i < batch->counts[EVENT_SOURCE_DUE]; i++)
		for_source(traffic, batch->targets[EVENT_SOURCE_DUE][i], depth);
}

void prefetch_events(void *context, const struct agenda_event *events, size_t count)
{
	struct traffic *traffic = context;
	struct batch batch = { .targets = traffic->prefetched };

	for (size_t i = 0; i < count; i++)
		batch.targets[events[i].kind][batch.counts[events[i].kind]++] = events[i].target;
#pragma GCC unroll 4
	for (int depth = 0; depth < DEPTHS; depth++)
		fetch_at_depth(traffic, &batch, depth);
	/* A packet that leaves a FIFO lets the next one go on its way. */
	for (int depth = DEPTHS; traffic->setup.queues == QUEUES_FIFO && depth < DEPTHS + 2;
	     depth++)
		for (size_t i = 0; i < batch.counts[EVENT_SENT]; i++)
			for_sent(traffic, batch.targets[EVENT_SENT][i], depth);
}
