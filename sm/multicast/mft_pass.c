#include "base/alloc.h"
#include "sm/multicast/held_links.h"
#include "sm/multicast/mft_state.h"

#define MULTICAST_STAGE STAGE_BIT(STAGE_MULTICAST)

static struct mft_block *block_of(const struct mft *mft, struct block_ref block)
{
	const struct mft_switch *owner = mft_find_switch(mft, block.port->device->guid);

	if (!owner || owner->positions != mft_position_count(block.port->device->info.port_count))
		return NULL;

	unsigned int number = block.number / owner->positions;

	return number < owner->block_count && owner->blocks[number] ?
		       &owner->blocks[number][block.number % owner->positions] :
		       NULL;
}

/* A bit for each MLID of the block that has a link to a switch which it should not have. */
static uint32_t stray_mlids(const struct mft_block *block, const uint8_t *held)
{
	uint16_t links = block->owner->switch_links[block->position];
	uint32_t strays = 0;

	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++)
		if (mft_mask(held, i) & ~mft_block_goal(block, i) & links)
			strays |= 1U << i;
	return strays;
}

/* A switch that was found anew may be another with the same GUID, and have other cables. */
static bool is_switch_of_view(const struct mft *mft, const struct mft_switch *owner,
			      const struct device *device)
{
	return device->admission == DEVICE_ADMITTED &&
	       device->admitted_at == mft->view->nodes[owner->node]->admitted_at;
}

uint32_t mft_blocks_to_serve(const struct mft *mft, const struct device *device)
{
	unsigned int watched = mft_block_count(mft, device->guid);
	unsigned int guarded = guard_block_count(mft->guard, device);

	return MAX(watched, guarded) * mft_position_count(device->info.port_count);
}

/* Changes data, which starts as what the switch holds, as far as the pass allows. */
static void move_toward_goal(const struct mft *mft, const struct mft_block *block,
			     const uint8_t *held, uint8_t *data)
{
	if (mft->permit == MFT_READ || (mft->permit == MFT_REMOVE && !stray_mlids(block, held)))
		return;

	uint16_t links = block->owner->switch_links[block->position];
	uint32_t held_mlids = mft->permit == MFT_REMOVE ? UINT32_MAX : mft->held[block->number];

	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++) {
		uint16_t mask = mft_block_goal(block, i);

		if (held_mlids >> i & 1)
			mask &= (uint16_t)(mft_mask(held, i) | ~links);
		wire_put16(data + 2 * (size_t)i, mask);
	}
}

enum want mft_want(const struct mft *mft, struct block_ref ref, const uint8_t *held, uint8_t *data)
{
	const struct device *device = ref.port->device;
	const struct mft_block *block = block_of(mft, ref);

	if (!block && ref.number / mft_position_count(device->info.port_count) >=
			      guard_block_count(mft->guard, device))
		return WANT_NOTHING;
	if (!held)
		return WANT_READ;
	memcpy(data, held, SMP_DATA_BYTES);
	if (block && is_switch_of_view(mft, block->owner, device))
		move_toward_goal(mft, block, held, data);
	guard_filter(mft->guard, ref, held, data);
	return WANT_CONTENTS;
}

void mft_note_reply(struct mft *mft, const struct block_reply *reply)
{
	struct mft_block *block = block_of(mft, reply->block);
	struct device *device = reply->block.port->device;

	guard_note_reply(mft->guard, reply);
	if (!block || (reply->was_audit && !reply->differs))
		return;
	mft_list_block(mft, block);
	if (!reply->data)
		return;
	mft->has_news = true;
	if (reply->was_audit) {
		events_emit(mft->setup.subnet->events,
			    (struct event){ .kind = "multicast_table_changed",
					    .priority = LOG_WARNING,
					    .at.node_guid = device->guid },
			    "the multicast table of %s was changed by someone else; repairing it",
			    device_port_label(reply->block.port).text);
		loop_timer_start(mft->timer, 0);
	}
	if (!reply->is_set && !device->sw.info.mft_top &&
	    held_block_has_ports(device, block->number)) {
		mft_watch_block(mft, block->owner, block->number + 1U);
		device_schedule(device, STAGE_MULTICAST, ATTRIBUTE_BIT(ATTRIBUTE_MFT));
	}
}

/* A stray link matters only where packets come, which after the removals is on the wanted tree. */
static void hold_mlids_with_strays(struct mft *mft)
{
	memset(mft->held, 0, sizeof(mft->held));
	for (size_t i = 0; i < mft->work_count; i++) {
		const struct mft_block *block = mft->work[i], *positions = block - block->position;
		uint32_t strays = stray_mlids(block, mft_possible_ports(mft, block));

		for (unsigned int mlid = 0; strays && mlid < MFT_BLOCK_MLIDS; mlid++)
			for (unsigned int position = 0; position < block->owner->positions;
			     position++)
				if (positions[position].wanted[mlid])
					mft->held[block->number] |= strays & 1U << mlid;
	}
}

static void unlist_blocks_in_place(struct mft *mft)
{
	size_t kept = 0;

	for (size_t i = 0; i < mft->work_count; i++) {
		mft->work[i]->listed = !mft_block_is_in_place(mft, mft->work[i]);
		if (mft->work[i]->listed)
			mft->work[kept++] = mft->work[i];
	}
	mft->work_count = kept;
}

static void wake_switches(struct mft *mft)
{
	for (size_t i = 0; i < mft->work_count; i++) {
		struct device *device = mft_device_of(mft, mft->work[i]->owner);

		if (device)
			device_schedule(device, STAGE_MULTICAST, ATTRIBUTE_BIT(ATTRIBUTE_MFT));
	}
	loop_timer_start(mft->timer, 0);
}

void mft_advance(void *context)
{
	struct mft *mft = context;
	bool is_survey = mft->is_busy && mft->permit == MFT_READ;

	if (!mft->view || (mft->is_busy && (is_survey ? sessions_have_work : sessions_are_busy)(
						   mft->setup.sessions, MULTICAST_STAGE)))
		return;
	unlist_blocks_in_place(mft);
	if (mft->is_busy && mft->permit == MFT_REMOVE) {
		hold_mlids_with_strays(mft);
		guard_refresh(mft->guard);
		mft->permit = MFT_ADD;
		mft->has_news = false;
		wake_switches(mft);
		return;
	}
	mft->is_busy = false;
	mft->setup.progressed(mft->setup.context);
}

void mft_start_survey(struct mft *mft)
{
	mft->permit = MFT_READ;
	mft->is_busy = true;
	wake_switches(mft);
}

void mft_start_pass(struct mft *mft)
{
	mft_start_survey(mft);
	mft->permit = MFT_REMOVE;
}

void mft_interrupt(struct mft *mft)
{
	mft->permit = MFT_READ;
	mft->is_busy = false;
	mft->has_news = true;
}

bool mft_is_busy(const struct mft *mft)
{
	return mft->is_busy;
}

bool mft_has_news(const struct mft *mft)
{
	return mft->has_news && mft_has_work(mft);
}

bool mft_has_work(const struct mft *mft)
{
	for (size_t i = 0; i < mft->work_count; i++) {
		const struct device *device = mft_device_of(mft, mft->work[i]->owner);

		if (device && !device_is_failing(device) &&
		    !mft_block_is_in_place(mft, mft->work[i]))
			return true;
	}
	return false;
}
