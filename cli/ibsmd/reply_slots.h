/*
 * Shares out the right to a long reply, which holds memory for as long as its client takes to read
 * it. Only a few are under way at once, and other clients wait for a slot. While any waits, a
 * client that has fallen behind loses its slot and its connection.
 */
#ifndef CLI_IBSMD_REPLY_SLOTS_H
#define CLI_IBSMD_REPLY_SLOTS_H

#include <stddef.h>
#include <sys/queue.h>

#include "base/loop.h"

struct reply_slots;

/* Part of a client, which fills the first four members and zeroes the rest. */
struct reply_slot {
	struct reply_slots *slots;
	void (*granted)(void *context); /* after a wait */
	void (*drop)(void *context);	/* must call reply_slot_release() */
	void *context;

	enum { SLOT_UNWANTED, SLOT_AWAITED, SLOT_HELD } state;
	uint64_t due_us; /* when a holder will have fallen behind */
	TAILQ_ENTRY(reply_slot) link;
};

struct reply_slots *reply_slots_create(struct loop *loop);
/* Every slot must have been released. */
void reply_slots_destroy(struct reply_slots *slots);

/* True if the client now holds a slot. Otherwise granted or drop is called later. */
bool reply_slot_take(struct reply_slot *slot);
/* The client has read all so far, and is sent this much more. */
void reply_slot_note_progress(struct reply_slot *slot, size_t bytes);
/* Allowed in any state. */
void reply_slot_release(struct reply_slot *slot);

#endif
