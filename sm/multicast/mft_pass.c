#include <errno.h>

#include "base/alloc.h"
#include "sm/multicast/mft_state.h"

#define FIRST_RETRY_US MILLISECONDS(100)
/* No cable is moved, and its link trained, in this time. */
#define IDENTITY_US SECONDS(1)
enum { RETRY_DOUBLINGS = 8, FAILURES_BEFORE_WARNING = 3, POSITION_SHIFT = 28 };

static const struct node *node_of(const struct mft *mft, const struct mft_block *block)
{
	return &mft->view->topology->nodes[block->owner->node];
}

static bool is_failing(const struct mft *mft, const struct mft_block *block)
{
	return mft->view->nodes[block->owner->node].failing;
}

static bool is_settled(const struct mft_block *block)
{
	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++)
		if (block->installed[i] != mft_block_goal(block, i))
			return false;
	return block->known && !block->audited;
}

/* The block's ports that could be part of a loop: all but those that lead to an end port. */
static uint16_t trunk_ports(const struct mft *mft, const struct mft_block *block)
{
	const struct topology *topology = mft->view->topology;
	const struct node *node = node_of(mft, block);
	unsigned int first = block->position * (unsigned int)MFT_POSITION_PORTS, trunks = 0;

	for (unsigned int bit = 0; bit < MFT_POSITION_PORTS && first + bit <= node->port_count;
	     bit++) {
		uint32_t port = node->first_port + first + bit;

		if (first + bit && (topology->ports[port].peer == NO_INDEX ||
				    topology_peer_switch(topology, port) != NO_INDEX))
			trunks |= 1U << bit;
	}
	return (uint16_t)trunks;
}

/* A bit for each MLID of the block that may still use a trunk that it should not. */
static uint32_t stray_mlids(const struct mft_block *block, uint16_t trunks)
{
	uint32_t strays = 0;

	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++)
		if (block->installed[i] & ~mft_block_goal(block, i) & trunks)
			strays |= 1U << i;
	return strays;
}

/* Fills data with what this phase may write, and tells whether that is worth an SMP. */
static bool next_contents(const struct mft *mft, const struct mft_block *block, uint8_t *data)
{
	uint16_t trunks = trunk_ports(mft, block);
	uint32_t held = mft->phase == MFT_REMOVE ? UINT32_MAX : mft->held[block->number];
	bool differs = false;

	if (mft->phase == MFT_REMOVE && !stray_mlids(block, trunks))
		return false;
	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++) {
		uint16_t mask = mft_block_goal(block, i);

		if (held >> i & 1)
			mask &= (uint16_t)(block->installed[i] | ~trunks);
		differs |= mask != block->installed[i];
		wire_put16(data + 2 * i, mask);
	}
	return differs;
}

static bool is_identified(const struct mft *mft, const struct mft_block *block)
{
	return block->owner->identified_until_us > mft->pass_began_us;
}

/* A view's directed route may lead to another switch by now, with no trap to say so. */
static bool ask_identity(const struct mft *mft, struct mft_block *block,
			 struct mad_request *request)
{
	if (is_identified(mft, block) || block->owner->asked_in_pass == mft->pass)
		return false;
	block->owner->asked_in_pass = mft->pass;
	view_address_smp(mft->view, node_of(mft, block)->first_port, UMAD_METHOD_GET,
			 UMAD_SM_ATTR_NODE_INFO, 0, request);
	request->subject = block;
	return true;
}

static bool make_request(const struct mft *mft, struct mft_block *block,
			 struct mad_request *request)
{
	uint8_t data[SMP_DATA_BYTES] = { 0 };
	bool reading = mft->phase == MFT_READ;

	if (is_settled(block) || is_failing(mft, block) ||
	    block->owner->retry_at_us > loop_now_us(mft->setup.loop))
		return false;
	if (mft->phase == MFT_IDENTIFY)
		return ask_identity(mft, block, request);
	if (!is_identified(mft, block) ||
	    (reading ? block->known && !block->audited :
		       !block->known || !next_contents(mft, block, data)))
		return false;
	view_address_smp(mft->view, node_of(mft, block)->first_port,
			 reading ? UMAD_METHOD_GET : UMAD_METHOD_SET, UMAD_SM_ATTR_MCAST_FT,
			 (uint32_t)block->position << POSITION_SHIFT | block->number, request);
	memcpy(request->mad + SMP_DATA_AT, data, sizeof(data));
	request->subject = block;
	return true;
}

static bool next_request(void *context, struct mad_request *request)
{
	struct mft *mft = context;

	while (!mft->interrupted && mft->cursor < mft->work_count)
		if (make_request(mft, mft->work[mft->cursor++], request))
			return true;
	return false;
}

static void warn(const struct mft *mft, const struct mft_block *block, const char *kind,
		 const char *text)
{
	events_emit(
		mft->setup.events,
		(struct event){
			.kind = kind, .priority = LOG_WARNING, .at.node_guid = block->owner->guid },
		"the multicast table of %s %s",
		topology_label(mft->view->topology, node_of(mft, block)->first_port).text, text);
}

static void back_off(struct mft *mft, const struct mft_block *block, int result)
{
	struct mft_switch *owner = block->owner;
	uint64_t now_us = loop_now_us(mft->setup.loop);

	if (owner->retry_at_us > now_us)
		return;
	owner->retry_at_us = now_us + (FIRST_RETRY_US << MIN(owner->failures, RETRY_DOUBLINGS));
	owner->refuses = ++owner->failures >= FAILURES_BEFORE_WARNING && result != -ETIMEDOUT;
	if (owner->failures == FAILURES_BEFORE_WARNING)
		warn(mft, block, "multicast_table_failed",
		     result == -ETIMEDOUT ? "cannot be reached; still trying" :
					    "does not take what is written to it; still trying");
}

static void on_identity(struct mft *mft, const struct mft_block *block, const uint8_t *data)
{
	struct mft_switch *owner = block->owner;
	struct node_info info = { 0 };

	if (data)
		node_info_decode(&info, data);
	if (info.node_guid == owner->guid)
		owner->identified_until_us = loop_now_us(mft->setup.loop) + IDENTITY_US;
	else
		back_off(mft, block, -ETIMEDOUT);
}

static void take_contents(struct mft_block *block, const uint8_t *data)
{
	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++)
		block->installed[i] = wire_get16(data + 2 * i);
	block->known = true;
}

static void on_read(struct mft *mft, struct mft_block *block, const uint8_t *data)
{
	static const uint8_t empty[SMP_DATA_BYTES];
	uint16_t believed[MFT_BLOCK_MLIDS];

	mft->counts.blocks_read++;
	memcpy(believed, block->installed, sizeof(believed));
	take_contents(block, data);
	if (block->audited && memcmp(believed, block->installed, sizeof(believed)) != 0)
		warn(mft, block, "multicast_table_changed",
		     "was changed by someone else; repairing it");
	block->audited = false;
	if (is_settled(block))
		block->owner->failures = 0;
	/* Without a MulticastFDBTop, only an empty block hints at where the groups end. */
	if (!mft->view->nodes[block->owner->node].switch_info.mft_top &&
	    memcmp(data, empty, sizeof(empty)) != 0)
		mft_watch_block(mft, block->owner, block->number + 1U);
}

static void on_written(struct mft *mft, struct mft_block *block, const uint8_t *sent, int result,
		       const uint8_t *mad)
{
	if (!result && !memcmp(sent, mad + SMP_DATA_AT, SMP_DATA_BYTES)) {
		mft->counts.blocks_written++;
		take_contents(block, sent);
		block->owner->failures = 0;
		return;
	}
	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++)
		block->installed[i] |= wire_get16(sent + 2 * i);
	block->known = block->audited = false;
	back_off(mft, block, result);
}

static void on_reply(void *context, const struct mad_request *request, int result,
		     const uint8_t *mad)
{
	struct mft *mft = context;

	if (mft->phase == MFT_IDENTIFY)
		on_identity(mft, request->subject, result ? NULL : mad + SMP_DATA_AT);
	else if (mft->phase != MFT_READ)
		on_written(mft, request->subject, request->mad + SMP_DATA_AT, result, mad);
	else if (result)
		back_off(mft, request->subject, result);
	else
		on_read(mft, request->subject, mad + SMP_DATA_AT);
}

/* A stray link matters only where packets come, which after the removals is on the wanted tree. */
static void hold_mlids_with_strays(struct mft *mft)
{
	memset(mft->held, 0, sizeof(mft->held));
	for (size_t i = 0; i < mft->work_count; i++) {
		const struct mft_block *block = mft->work[i], *positions = block - block->position;
		uint32_t strays = stray_mlids(block, trunk_ports(mft, block));

		for (unsigned int mlid = 0; strays && mlid < MFT_BLOCK_MLIDS; mlid++)
			for (unsigned int position = 0; position < block->owner->positions;
			     position++)
				if (positions[position].wanted[mlid])
					mft->held[block->number] |= strays & 1U << mlid;
	}
}

static void unlist_settled_blocks(struct mft *mft)
{
	size_t kept = 0;

	for (size_t i = 0; i < mft->work_count; i++) {
		mft->work[i]->listed = !is_settled(mft->work[i]);
		if (mft->work[i]->listed)
			mft->work[kept++] = mft->work[i];
	}
	mft->work_count = kept;
}

/* What waits for a failing switch is taken up again with the next view. */
static uint64_t delay_until_retry(const struct mft *mft)
{
	uint64_t now_us = loop_now_us(mft->setup.loop), delay_us = MFT_NO_RETRY;

	for (size_t i = 0; i < mft->work_count; i++) {
		const struct mft_block *block = mft->work[i];

		if (is_failing(mft, block))
			continue;
		if (block->owner->retry_at_us > now_us)
			delay_us = MIN(delay_us, block->owner->retry_at_us - now_us);
		else if (!block->known || block->audited ||
			 (mft->may_write && !mft->held[block->number]))
			return 0;
	}
	return delay_us;
}

static void start_phase(struct mft *mft, enum mft_phase phase)
{
	mft->phase = phase;
	mft->cursor = 0;
	mad_stream_wake(mft->stream);
}

static void finish_phase(void *context)
{
	struct mft *mft = context;

	unlist_settled_blocks(mft);
	if (mft->phase == MFT_IDENTIFY && !mft->interrupted) {
		start_phase(mft, MFT_READ);
	} else if (mft->phase == MFT_ADD || mft->interrupted || !mft->may_write ||
		   !mft->work_count) {
		mft->phase = MFT_IDLE;
		mft->setup.pass_ended(mft->setup.context, delay_until_retry(mft));
	} else if (mft->phase == MFT_READ) {
		start_phase(mft, MFT_REMOVE);
	} else {
		hold_mlids_with_strays(mft);
		start_phase(mft, MFT_ADD);
	}
}

const struct mad_stream_handlers mft_pass_handlers = { .next = next_request,
						       .reply = on_reply,
						       .finish = finish_phase };

/* A switch serves SMPs one by one, so successive ones go to different switches. */
static int compare_blocks(const void *left, const void *right)
{
	const struct mft_block *a = *(struct mft_block *const *)left;
	const struct mft_block *b = *(struct mft_block *const *)right;

	if (a->number != b->number)
		return COMPARE(a->number, b->number);
	if (a->position != b->position)
		return COMPARE(a->position, b->position);
	return COMPARE(a->owner->guid, b->owner->guid);
}

void mft_start_pass(struct mft *mft, bool may_write)
{
	unlist_settled_blocks(mft);
	if (mft->work_count)
		qsort(mft->work, mft->work_count, sizeof(*mft->work), compare_blocks);
	mft->pass++;
	mft->pass_began_us = loop_now_us(mft->setup.loop);
	mft->may_write = may_write;
	mft->interrupted = false;
	start_phase(mft, MFT_IDENTIFY);
}

void mft_interrupt(struct mft *mft)
{
	mft->interrupted = true;
}

bool mft_is_busy(const struct mft *mft)
{
	return mft->phase != MFT_IDLE;
}

bool mft_has_work(const struct mft *mft)
{
	for (size_t i = 0; i < mft->work_count; i++)
		if (!is_settled(mft->work[i]) && !is_failing(mft, mft->work[i]))
			return true;
	return false;
}
