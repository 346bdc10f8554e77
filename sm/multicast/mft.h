/*
 * The switches' multicast forwarding tables: what is wanted, what is installed, and the passes that
 * send the difference.
 *
 * A pass asks each switch for its GUID and reads what is unknown. Then it takes away links between
 * switches that are no longer wanted, and only then adds. So the tables are at all times part of
 * the old trees or part of the new ones, and no loop forms. The view and the wanted trees may
 * change only between passes.
 */
#ifndef SM_MULTICAST_MFT_H
#define SM_MULTICAST_MFT_H

#include "routing/multicast/multicast.h"
#include "sm/model/events.h"
#include "sm/model/view.h"

enum { MFT_BLOCK_MLIDS = 32, MFT_POSITION_PORTS = 16, MFT_MAX_BLOCKS = 512 };

struct mft;

struct mft_setup {
	struct loop *loop;
	struct events *events;
	struct transactions *smps;
	/* Another pass is called for after delay_us, or with MFT_NO_RETRY none. */
	void (*pass_ended)(void *context, uint64_t delay_us);
	void *context;
};

#define MFT_NO_RETRY UINT64_MAX

struct mft_counts {
	uint64_t blocks_read, blocks_written;
};

struct mft *mft_create(const struct mft_setup *setup);
void mft_destroy(struct mft *mft);

/* Switches that are new, or whose epoch changed, will be read. NULL ends a pass and forgets all. */
void mft_set_view(struct mft *mft, const struct view *view);
const struct view *mft_view(const struct mft *mft);

/* Adds a tree to what is wanted, or takes one out. Its indices are those of the view. */
void mft_want_tree(struct mft *mft, const struct multicast_tree *tree, bool wanted);
void mft_want_nothing(struct mft *mft);

void mft_start_pass(struct mft *mft, bool may_write);
/* Lets the requests in flight end, and with them the pass. */
void mft_interrupt(struct mft *mft);
bool mft_is_busy(const struct mft *mft);
/* Whether a switch that answers has a block to read or write. */
bool mft_has_work(const struct mft *mft);

/* Has the next pass read a switch again. Allowed during a pass. */
void mft_audit(struct mft *mft, uint64_t node_guid);

/*
 * Whether no MLID is copied to a port. An idle link between switches has to be so before it is
 * activated: what its ends remember of other trees, or other cables, could close a loop.
 */
bool mft_is_port_unused(const struct mft *mft, uint64_t node_guid, unsigned int port);

/* Blocks from this number on have never been looked at. */
unsigned int mft_block_count(const struct mft *mft, uint64_t node_guid);
/* MFT_BLOCK_MLIDS masks as the switch last confirmed them, or NULL. */
const uint16_t *mft_installed(const struct mft *mft, uint64_t node_guid, unsigned int number,
			      unsigned int position);

struct mft_counts mft_counts(const struct mft *mft);

static inline unsigned int mft_position_count(const struct node *node)
{
	return node->port_count / MFT_POSITION_PORTS + 1U;
}

#endif
