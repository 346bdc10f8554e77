#include "tests/traffic/census.h"

#include <math.h>

#include "base/alloc.h"
#include "traffic/agenda_state.h"
#include "traffic/network.h"

struct count {
	const struct traffic *traffic;
	double *blocks; /* parallel to the lanes: what is not among their credits */
	double packets;
};

/* The copies of a multicast packet each stand for their part of it. */
static void count_hold(struct count *count, const struct lane *lane, uint32_t blocks,
		       const struct packet *original)
{
	double part = original ? 1.0 / original->copies : 1;

	if (original)
		count->packets += part;
	if (lane)
		count->blocks[lane - count->traffic->lanes] += part * blocks;
}

static void count_packet(struct count *count, const struct packet *packet)
{
	count->packets++;
	count_hold(count, packet->came_by, packet_blocks(packet),
		   packet->is_copy ? packet->original : NULL);
}

static void count_event(struct count *count, const struct agenda_event *event)
{
	const struct link *link = event->target;

	switch (event->kind) {
	case EVENT_HEAD_AT_SWITCH:
	case EVENT_CAN_CUT_THROUGH:
	case EVENT_FIRST_IN_FIFO:
	case EVENT_TAIL_AT_ADAPTER:
	case EVENT_FETCHED:
		count_packet(count, event->target);
		break;
	case EVENT_SENT:
		count_hold(count, link->hold.lane, link->hold.blocks, link->hold.original);
		break;
	case EVENT_CREDITS:
		count_hold(count, event->target, event->amount, NULL);
		break;
	default:
		break;
	}
}

static void count_agenda(struct count *count, const struct agenda *agenda)
{
	for (size_t i = agenda->taken; i < agenda->count; i++)
		count_event(count, &agenda->sorted[i]);
	for (size_t i = 0; i < agenda->latecomer_count; i++)
		count_event(count, &agenda->latecomers[i].event);
	for (size_t index = 0; index < (size_t)LEVELS * SLOTS; index++) {
		const struct slot *slot = &agenda->levels[index / SLOTS].slots[index % SLOTS];
		size_t left = slot->count;

		for (const struct chunk *chunk = slot->first; chunk; chunk = chunk->next)
			for (size_t i = 0; i < CHUNK_EVENTS && left; i++, left--)
				count_event(count, &chunk->events[i]);
	}
}

struct traffic_census traffic_take_census(const struct traffic *traffic)
{
	size_t lane_count = network_lane_count(traffic);
	struct count count = { traffic, xcalloc(lane_count, sizeof(*count.blocks)), 0 };
	struct traffic_census census = { .unsent_messages = traffic->open_messages };

	count_agenda(&count, traffic->agenda);
	for (const struct lane *lane = traffic->lanes; lane < traffic->lanes + lane_count; lane++) {
		for (const struct packet *first = lane->waiting.first; first; first = first->next)
			for (const struct packet *packet = first; packet; packet = packet->behind)
				count_packet(&count, packet);
		for (const struct packet *packet = lane->fifo.first; packet; packet = packet->next)
			count_packet(&count, packet);
	}
	for (size_t i = 0; i < lane_count; i++)
		if (traffic->lanes[i].link &&
		    traffic->lanes[i].credits + lround(count.blocks[i]) != traffic->buffer_blocks)
			census.unbalanced_lanes++;
	census.packets = (uint64_t)llround(count.packets);
	census.packets_unexplained =
		(int64_t)(traffic->pool.made - traffic->pool.ended - census.packets);
	free(count.blocks);
	return census;
}
