#include "traffic/deadlock.h"

#include "base/alloc.h"

/* What is known of one lane. */
struct suspect {
	uint32_t needed_blocks; /* 0 for a lane that is not, or no longer, suspected */
	uint32_t held_blocks;	/* of its buffer, by packets that wait for suspects */
	struct lane *waits_for;
	bool was_visited;
};

struct search {
	struct traffic *traffic;
	struct suspect *suspects; /* parallel to the lanes */
	/* No longer suspected, but their packets are still in held_blocks. */
	struct lane **cleared;
	size_t cleared_count;
};

static struct suspect *suspect_of(const struct search *search, const struct lane *lane)
{
	return &search->suspects[lane - search->traffic->lanes];
}

/* 0 if nothing but time keeps the lane from sending or dropping a packet. */
static uint32_t needed_blocks(const struct traffic *traffic, const struct lane *lane)
{
	if (lane->credits >= PACKET_MAX_BLOCKS || !lane->waiting.first ||
	    !lane->link->is_from_switch)
		return 0;
	/* A lifetime that outlasts the run drops nothing, and must not hide a deadlock. */
	if (lane->link->hoq_life_ps &&
	    lane->link->hoq_life_ps < traffic->warmup_ps + traffic->duration_ps)
		return 0;
	uint32_t blocks = packet_blocks(lane->waiting.first);

	if (traffic->setup.queues == QUEUES_MATCHED)
		for (const struct packet *first = lane->waiting.first; first; first = first->next)
			blocks = MIN(blocks, packet_blocks(first));
	return blocks > lane->credits ? blocks : 0;
}

/* A packet's own blocks, and those of the packets behind it in a FIFO. */
static uint32_t blocks_held_by(const struct packet *packet)
{
	uint32_t blocks = packet_blocks(packet);

	for (packet = packet->came_by->fifo.first; packet; packet = packet->next)
		blocks += packet_blocks(packet);
	return blocks;
}

static void for_each_waiting(struct search *search, struct lane *lane,
			     void (*visit)(struct search *, struct lane *, struct packet *holder))
{
	for (struct packet *first = lane->waiting.first; first; first = first->next)
		for (struct packet *packet = first; packet; packet = packet->behind)
			visit(search, lane, packet->is_copy ? packet->original : packet);
}

static void clear_if_it_fits(struct search *search, struct lane *lane)
{
	struct suspect *suspect = suspect_of(search, lane);

	if (suspect->needed_blocks &&
	    suspect->held_blocks + suspect->needed_blocks <= search->traffic->buffer_blocks) {
		suspect->needed_blocks = 0;
		search->cleared[search->cleared_count++] = lane;
	}
}

/* A multicast packet holds its room once, however many of its copies wait. */
static void hold(struct search *search, struct lane *lane, struct packet *holder)
{
	if (!holder->marks++)
		suspect_of(search, holder->came_by)->held_blocks += blocks_held_by(holder);
}

static void release(struct search *search, struct lane *lane, struct packet *holder)
{
	if (--holder->marks)
		return;
	suspect_of(search, holder->came_by)->held_blocks -= blocks_held_by(holder);
	clear_if_it_fits(search, holder->came_by);
}

static void note_wait(struct search *search, struct lane *lane, struct packet *holder)
{
	holder->marks = 0;
	suspect_of(search, holder->came_by)->waits_for = lane;
}

/* Every stuck lane waits for another, so following them must come round. */
static void record_cycle(struct search *search, struct lane *lane)
{
	struct traffic *traffic = search->traffic;
	size_t capacity = 0;

	for (; !suspect_of(search, lane)->was_visited; lane = suspect_of(search, lane)->waits_for)
		suspect_of(search, lane)->was_visited = true;
	do {
		*ARRAY_PUSH(traffic->deadlock, traffic->deadlock_length, capacity) = lane;
		lane = suspect_of(search, lane)->waits_for;
	} while (lane != traffic->deadlock[0]);
	traffic->deadlock_seen_ps = traffic->now_ps;
}

static bool has_suspect(const struct traffic *traffic)
{
	for (size_t i = 0; i < network_lane_count(traffic); i++)
		if (needed_blocks(traffic, &traffic->lanes[i]))
			return true;
	return false;
}

void deadlock_search(struct traffic *traffic)
{
	if (!has_suspect(traffic))
		return;
	size_t count = network_lane_count(traffic);
	struct search search = { traffic, xcalloc(count, sizeof(*search.suspects)),
				 xcalloc(count, sizeof(*search.cleared)), 0 };
	struct lane *stuck = NULL;

	for (size_t i = 0; i < count; i++) {
		search.suspects[i].needed_blocks = needed_blocks(traffic, &traffic->lanes[i]);
		if (search.suspects[i].needed_blocks)
			for_each_waiting(&search, &traffic->lanes[i], hold);
	}
	for (size_t i = 0; i < count; i++)
		clear_if_it_fits(&search, &traffic->lanes[i]);
	while (search.cleared_count)
		for_each_waiting(&search, search.cleared[--search.cleared_count], release);
	for (size_t i = 0; i < count; i++) {
		if (search.suspects[i].needed_blocks) {
			stuck = &traffic->lanes[i];
			for_each_waiting(&search, stuck, note_wait);
		}
	}
	if (stuck)
		record_cycle(&search, stuck);
	free(search.suspects);
	free(search.cleared);
}
