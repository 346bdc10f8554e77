/* What mft.c, which keeps the wanted tables, shares with mft_pass.c, which has them written. */
#ifndef SM_MULTICAST_MFT_STATE_H
#define SM_MULTICAST_MFT_STATE_H

#include "sm/multicast/mft.h"

struct mft_block {
	struct mft_switch *owner;
	uint16_t number;
	uint8_t position;
	bool listed;
	uint16_t wanted[MFT_BLOCK_MLIDS];
};

enum { MFT_MAX_POSITIONS = NODE_MAX_PORTS / MFT_POSITION_PORTS + 1 };

/* All positions of a block exist together, once the switch was surveyed or a tree came by. */
struct mft_switch {
	uint64_t guid;
	uint32_t node;
	unsigned int positions, block_count;
	struct mft_block **blocks; /* by number, and within that by position */
	/* By position: the ports that may lead to a switch, and those of idle links between two. */
	uint16_t switch_links[MFT_MAX_POSITIONS], idle_links[MFT_MAX_POSITIONS];
	UT_hash_handle hh;
};

/* A tree gets a link only once that is Active: see mft_is_port_unused(). */
static inline uint16_t mft_block_goal(const struct mft_block *block, unsigned int index)
{
	return block->wanted[index] & (uint16_t)~block->owner->idle_links[block->position];
}

struct mft {
	struct mft_setup setup;
	struct guard *guard;
	const struct view *view;
	struct mft_switch *switches, **by_index;
	struct mft_block **work; /* blocks that may need an SMP */
	size_t work_count, work_capacity;
	uint8_t all_ports[SMP_DATA_BYTES]; /* stands for a block that was never read */

	struct loop_timer *timer;
	/* What sessions may do. MFT_ADD stays after a pass, until the wanted tables change. */
	enum { MFT_READ, MFT_REMOVE, MFT_ADD } permit;
	bool is_busy, has_news;
	/* A bit for each MLID that gets no new link, since a switch on its tree may have an old
	 * one. */
	uint32_t held[MFT_MAX_BLOCKS];
};

/* NULL if the switch has left the subnet. */
static inline struct device *mft_device_of(const struct mft *mft, const struct mft_switch *owner)
{
	return subnet_find_at(mft->setup.subnet, owner->guid, owner->node);
}

struct mft_switch *mft_find_switch(const struct mft *mft, uint64_t guid);
/* The first of the block's positions. NULL beyond the switch's capacity. */
struct mft_block *mft_watch_block(struct mft *mft, struct mft_switch *owner, unsigned int number);
void mft_list_block(struct mft *mft, struct mft_block *block);
/* Every port that the block may have in the switch, as on the wire. */
const uint8_t *mft_possible_ports(const struct mft *mft, const struct mft_block *block);
bool mft_block_is_in_place(const struct mft *mft, const struct mft_block *block);

/* The timer's callback. */
void mft_advance(void *mft);

#endif
