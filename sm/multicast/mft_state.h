/* What mft.c, which keeps the tables, shares with mft_pass.c, which sends them. */
#ifndef SM_MULTICAST_MFT_STATE_H
#define SM_MULTICAST_MFT_STATE_H

#include "base/hash.h"
#include "sm/multicast/mft.h"

struct mft_block {
	struct mft_switch *owner;
	uint16_t number;
	uint8_t position;
	bool known;   /* otherwise installed has every port that may be set */
	bool audited; /* to be read, though it is known */
	bool listed;
	uint16_t installed[MFT_BLOCK_MLIDS], wanted[MFT_BLOCK_MLIDS];
};

/* All positions of a block exist together, once the switch was surveyed or a tree came by. */
struct mft_switch {
	uint64_t guid;
	uint32_t node, epoch;
	unsigned int positions, block_count;
	struct mft_block **blocks; /* by number, and within that by position */
	uint16_t idle_trunks[NODE_MAX_PORTS / MFT_POSITION_PORTS + 1]; /* by position */
	unsigned int failures;
	bool refuses; /* it answers, again and again, and does not take its table */
	uint64_t retry_at_us;
	uint64_t identified_until_us; /* passes that begin earlier trust the route to it */
	uint64_t asked_in_pass;
	UT_hash_handle hh;
};

/* A tree gets a link only once that is Active: see mft_is_port_unused(). */
static inline uint16_t mft_block_goal(const struct mft_block *block, unsigned int index)
{
	return block->wanted[index] & (uint16_t)~block->owner->idle_trunks[block->position];
}

enum mft_phase { MFT_IDLE, MFT_IDENTIFY, MFT_READ, MFT_REMOVE, MFT_ADD };

struct mft {
	struct mft_setup setup;
	const struct view *view;
	struct mft_switch *switches, **by_index;
	struct mft_block **work; /* blocks that may need an SMP */
	size_t work_count, work_capacity;
	struct mft_counts counts;

	struct mad_stream *stream;
	enum mft_phase phase;
	uint64_t pass, pass_began_us;
	size_t cursor;
	bool may_write, interrupted;
	/* A bit for each MLID that gets no new link, since a switch on its tree kept an old one. */
	uint32_t held[MFT_MAX_BLOCKS];
};

extern const struct mad_stream_handlers mft_pass_handlers;

/* The first of the block's positions, made unknown if new. NULL beyond the switch's capacity. */
struct mft_block *mft_watch_block(struct mft *mft, struct mft_switch *owner, unsigned int number);

#endif
