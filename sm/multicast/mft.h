/*
 * The switches' multicast forwarding tables: what is wanted, and the passes that bring it about.
 *
 * The sessions read and write the blocks; a pass says what they may write. First it lets them take
 * away the links between switches that are no longer wanted, and only then add. An MLID gets no new
 * link while a switch on its tree may still have an old one. So the tables are at all times part of
 * the old trees or of the new ones, no loop forms, and no pass has to wait for a slow switch.
 */
#ifndef SM_MULTICAST_MFT_H
#define SM_MULTICAST_MFT_H

#include "routing/multicast/multicast.h"
#include "sm/access/sessions.h"
#include "sm/model/view.h"
#include "sm/multicast/guard.h"

enum { MFT_BLOCK_MLIDS = 32, MFT_POSITION_PORTS = 16, MFT_MAX_BLOCKS = 512 };

struct mft;

struct mft_setup {
	struct subnet *subnet;
	struct sessions *sessions;
	/* A pass has ended or, between passes, a switch has caught up. */
	void (*progressed)(void *context);
	void *context;
};

struct mft *mft_create(const struct mft_setup *setup);
void mft_destroy(struct mft *mft);
/* The guard filters every Set of a multicast table, in a pass and outside of one. */
struct guard *mft_guard(const struct mft *mft);

/* Between passes. Switches that are new will be read. NULL ends a pass, and forgets all. */
void mft_set_view(struct mft *mft, const struct view *view);
const struct view *mft_view(const struct mft *mft);

/* Between passes: adds a tree to what is wanted, or takes one out. Its indices are the view's. */
void mft_want_tree(struct mft *mft, const struct multicast_tree *tree, bool wanted);
void mft_want_nothing(struct mft *mft);

/* A survey only reads, and waits for slow switches too. */
void mft_start_survey(struct mft *mft);
void mft_start_pass(struct mft *mft);
/* Ends a pass, and lets nothing more be written until the next. */
void mft_interrupt(struct mft *mft);
bool mft_is_busy(const struct mft *mft);
/* Whether anything has happened since the last pass began that another could act on. */
bool mft_has_news(const struct mft *mft);
/* Whether a switch that answers has a block to read or write. */
bool mft_has_work(const struct mft *mft);

/* For the attribute class. A switch's blocks are numbered with all positions of each together. */
uint32_t mft_blocks_to_serve(const struct mft *mft, const struct device *device);
enum want mft_want(const struct mft *mft, struct block_ref block, const uint8_t *held,
		   uint8_t *data);
void mft_note_reply(struct mft *mft, const struct block_reply *reply);

/*
 * Whether no MLID is forwarded to a port. That must hold for an idle link between switches before
 * it is activated: entries left from other trees or other cables could close a loop.
 */
bool mft_is_port_unused(const struct mft *mft, uint64_t node_guid, unsigned int port);
/* Whether a switch is known to hold all that is wanted of it. */
bool mft_is_in_place(const struct mft *mft, uint64_t node_guid);

/* Blocks from this number on have never been looked at. */
unsigned int mft_block_count(const struct mft *mft, uint64_t node_guid);
/* A block as on the wire, or NULL if it is not known. */
const uint8_t *mft_installed(const struct mft *mft, uint64_t node_guid, unsigned int number,
			     unsigned int position);

static inline unsigned int mft_position_count(unsigned int port_count)
{
	return port_count / MFT_POSITION_PORTS + 1;
}

static inline uint16_t mft_mask(const uint8_t *block, size_t index)
{
	return wire_get16(block + 2 * index);
}

#endif
