#include "cli/ibsmd/reply_slots.h"

#include <assert.h>

#include "base/alloc.h"

/* A holder may pause for this long, and must otherwise read a megabyte a second. */
#define LONGEST_PAUSE_US SECONDS(2)

enum { SLOT_COUNT = 4, MAX_WAITING = 128, US_PER_BYTE = 1 };

TAILQ_HEAD(slot_list, reply_slot);

struct reply_slots {
	struct loop *loop;
	struct loop_timer *timer;
	/* The newest waiter is served first, so that many stalled clients cannot delay it. */
	struct slot_list holders, waiting;
	unsigned int holder_count, waiting_count;
};

static void hold(struct reply_slot *slot)
{
	struct reply_slots *slots = slot->slots;

	slot->state = SLOT_HELD;
	slot->due_us = loop_now_us(slots->loop) + LONGEST_PAUSE_US;
	TAILQ_INSERT_TAIL(&slots->holders, slot, link);
	slots->holder_count++;
}

static struct reply_slot *slowest_holder(const struct reply_slots *slots)
{
	struct reply_slot *slowest = TAILQ_FIRST(&slots->holders), *slot;

	TAILQ_FOREACH(slot, &slots->holders, link)
		if (slot->due_us < slowest->due_us)
			slowest = slot;
	return slowest;
}

/* Takes one step in each turn of the loop, since starting a reply is work. */
static void review(void *context)
{
	struct reply_slots *slots = context;
	struct reply_slot *slot = TAILQ_FIRST(&slots->waiting);
	uint64_t now_us = loop_now_us(slots->loop);

	if (!slot)
		return;
	if (slots->holder_count < SLOT_COUNT) {
		reply_slot_release(slot);
		hold(slot);
		slot->granted(slot->context);
		return;
	}
	bool is_crowded = slots->waiting_count > MAX_WAITING;

	slot = is_crowded ? TAILQ_LAST(&slots->waiting, slot_list) : slowest_holder(slots);
	assert(slot);
	if (is_crowded || slot->due_us <= now_us)
		slot->drop(slot->context);
	else
		loop_timer_start(slots->timer, slot->due_us - now_us);
}

struct reply_slots *reply_slots_create(struct loop *loop)
{
	struct reply_slots *slots = xcalloc(1, sizeof(*slots));

	slots->loop = loop;
	slots->timer = loop_timer_create(loop, review, slots);
	TAILQ_INIT(&slots->holders);
	TAILQ_INIT(&slots->waiting);
	return slots;
}

void reply_slots_destroy(struct reply_slots *slots)
{
	loop_timer_destroy(slots->timer);
	free(slots);
}

bool reply_slot_take(struct reply_slot *slot)
{
	struct reply_slots *slots = slot->slots;

	if (slot->state == SLOT_UNWANTED && slots->holder_count < SLOT_COUNT) {
		hold(slot);
	} else if (slot->state == SLOT_UNWANTED) {
		slot->state = SLOT_AWAITED;
		TAILQ_INSERT_HEAD(&slots->waiting, slot, link);
		slots->waiting_count++;
		loop_timer_start(slots->timer, 0);
	}
	return slot->state == SLOT_HELD;
}

void reply_slot_note_progress(struct reply_slot *slot, size_t bytes)
{
	slot->due_us = MIN(slot->due_us + bytes * US_PER_BYTE,
			   loop_now_us(slot->slots->loop) + LONGEST_PAUSE_US);
}

void reply_slot_release(struct reply_slot *slot)
{
	struct reply_slots *slots = slot->slots;

	if (slot->state == SLOT_HELD) {
		TAILQ_REMOVE(&slots->holders, slot, link);
		slots->holder_count--;
	} else if (slot->state == SLOT_AWAITED) {
		TAILQ_REMOVE(&slots->waiting, slot, link);
		slots->waiting_count--;
	}
	slot->state = SLOT_UNWANTED;
	if (slots->waiting_count)
		loop_timer_start(slots->timer, 0);
}
