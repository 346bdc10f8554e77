#include "sm/multicast/mft_state.h"

#include "base/alloc.h"
#include "sm/multicast/held_links.h"

static void on_room(void *context)
{
	struct mft *mft = context;

	mft->has_news = true;
	loop_timer_start(mft->timer, 0);
}

struct mft *mft_create(const struct mft_setup *setup)
{
	struct mft *mft = xcalloc(1, sizeof(*mft));

	mft->setup = *setup;
	mft->guard = guard_create(setup->subnet, on_room, mft);
	memset(mft->all_ports, 0xff, sizeof(mft->all_ports));
	mft->timer = loop_timer_create(setup->subnet->loop, mft_advance, mft);
	sessions_watch(setup->sessions, STAGE_BIT(STAGE_MULTICAST), mft->timer);
	return mft;
}

void mft_destroy(struct mft *mft)
{
	mft_set_view(mft, NULL);
	sessions_unwatch(mft->setup.sessions, mft->timer);
	loop_timer_destroy(mft->timer);
	guard_destroy(mft->guard);
	free(mft->work);
	free(mft);
}

struct guard *mft_guard(const struct mft *mft)
{
	return mft->guard;
}

static void free_switch(struct mft_switch *owner)
{
	for (unsigned int number = 0; number < owner->block_count; number++)
		free(owner->blocks[number]);
	free(owner->blocks);
	free(owner);
}

struct mft_switch *mft_find_switch(const struct mft *mft, uint64_t guid)
{
	struct mft_switch *found;

	HASH_FIND_GUID(mft->switches, &guid, found);
	return found;
}

void mft_list_block(struct mft *mft, struct mft_block *block)
{
	if (!block->listed)
		*ARRAY_PUSH(mft->work, mft->work_count, mft->work_capacity) = block;
	block->listed = true;
}

/* Lists those for which changes() returns true, or all if that is NULL. */
static void list_blocks(struct mft *mft, const struct mft_switch *owner,
			bool (*changes)(struct mft_block *block))
{
	for (unsigned int number = 0; number < owner->block_count; number++) {
		struct mft_block *blocks = owner->blocks[number];

		for (unsigned int position = 0; blocks && position < owner->positions; position++)
			if (!changes || changes(&blocks[position]))
				mft_list_block(mft, &blocks[position]);
	}
}

/* Its port is NULL if the switch has left the subnet, or nothing was ever cached for that block. */
static struct block_ref cached_block(const struct mft *mft, const struct mft_block *block)
{
	struct device *device = mft_device_of(mft, block->owner);
	uint32_t number = block->number * block->owner->positions + block->position;

	return (struct block_ref){
		device && number < blocks_reserved(&device->ports[0], ATTRIBUTE_MFT) ?
			&device->ports[0] :
			NULL,
		number,
	};
}

const uint8_t *mft_possible_ports(const struct mft *mft, const struct mft_block *block)
{
	struct block_ref cached = cached_block(mft, block);

	return cached.port ? block_contents(cached, ATTRIBUTE_MFT) : mft->all_ports;
}

static const uint8_t *known_ports(const struct mft *mft, const struct mft_block *block)
{
	struct block_ref cached = cached_block(mft, block);

	return cached.port && block_is_known(cached.port, ATTRIBUTE_MFT, cached.number) ?
		       block_contents(cached, ATTRIBUTE_MFT) :
		       NULL;
}

bool mft_block_is_in_place(const struct mft *mft, const struct mft_block *block)
{
	const uint8_t *held = known_ports(mft, block);

	for (unsigned int i = 0; held && i < MFT_BLOCK_MLIDS; i++)
		if (mft_mask(held, i) != mft_block_goal(block, i))
			return false;
	return held;
}

struct mft_block *mft_watch_block(struct mft *mft, struct mft_switch *owner, unsigned int number)
{
	if (number >= MFT_MAX_BLOCKS ||
	    number * MFT_BLOCK_MLIDS >= mft->view->nodes[owner->node]->switch_info.mft_cap)
		return NULL;
	if (number >= owner->block_count) {
		owner->blocks = xreallocarray(owner->blocks, number + 1, sizeof(*owner->blocks));
		while (owner->block_count <= number)
			owner->blocks[owner->block_count++] = NULL;
	}
	if (owner->blocks[number])
		return owner->blocks[number];

	struct mft_block *blocks = xcalloc(owner->positions, sizeof(*blocks));

	for (unsigned int position = 0; position < owner->positions; position++) {
		blocks[position].owner = owner;
		blocks[position].number = (uint16_t)number;
		blocks[position].position = (uint8_t)position;
		mft_list_block(mft, &blocks[position]);
	}
	owner->blocks[number] = blocks;
	return blocks;
}

/* Whatever lies below MulticastFDBTop is in use, whoever wrote it. */
static void watch_up_to_top(struct mft *mft, struct mft_switch *owner)
{
	const struct device *device = mft_device_of(mft, owner);
	unsigned int top = MAX(mft->view->nodes[owner->node]->switch_info.mft_top,
			       (unsigned int)LID_MULTICAST_BASE);
	unsigned int count = (top - LID_MULTICAST_BASE) / MFT_BLOCK_MLIDS + 1;

	/* A plan may have read blocks already that show more to be in use. */
	if (device && device_is_switch(device))
		count = MAX(count, held_blocks_in_use(device));
	for (unsigned int number = 0; number < count; number++)
		mft_watch_block(mft, owner, number);
}

static void drop_absent_switches(struct mft *mft)
{
	const struct topology *topology = mft->view->topology;
	struct mft_switch *owner, *next;
	size_t kept = 0;
	uint32_t hint = 0;

	HASH_FOR_EACH(known, mft->switches) {
		known->node = topology_find_next_node(topology, known->guid, &hint);
		if (known->node != NO_INDEX &&
		    (topology->nodes[known->node].type != NODE_SWITCH ||
		     mft_position_count(topology->nodes[known->node].port_count) !=
			     known->positions))
			known->node = NO_INDEX;
	}
	for (size_t i = 0; i < mft->work_count; i++)
		if (mft->work[i]->owner->node != NO_INDEX)
			mft->work[kept++] = mft->work[i];
	mft->work_count = kept;
	HASH_ITER(hh, mft->switches, owner, next) {
		if (owner->node == NO_INDEX) {
			HASH_DEL(mft->switches, owner);
			free_switch(owner);
		}
	}
}

static struct mft_switch *adopt_switch(struct mft *mft, uint32_t node_index)
{
	const struct node *node = &mft->view->topology->nodes[node_index];
	struct mft_switch *owner = mft_find_switch(mft, node->guid);
	struct device *device = subnet_find_at(mft->setup.subnet, node->guid, node_index);

	if (owner && !(device && device->sw.multicast_unknown))
		return owner;
	if (!owner) {
		owner = xcalloc(1, sizeof(*owner));
		owner->guid = node->guid;
		owner->node = node_index;
		owner->positions = mft_position_count(node->port_count);
		HASH_ADD_GUID(mft->switches, guid, owner);
	}
	if (device)
		device->sw.multicast_unknown = false;
	list_blocks(mft, owner, NULL);
	watch_up_to_top(mft, owner);
	return owner;
}

static void note_links(struct mft *mft, struct mft_switch *owner)
{
	const struct view *view = mft->view;
	const struct node *node = &view->topology->nodes[owner->node];
	uint16_t idle[MFT_MAX_POSITIONS] = { 0 };

	memset(owner->switch_links, 0, sizeof(owner->switch_links));
	for (unsigned int number = 1; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number, peer = view->topology->ports[port].peer;
		bool leads_to_switch = topology_peer_switch(view->topology, port) != NO_INDEX;
		uint16_t bit = (uint16_t)(1U << number % MFT_POSITION_PORTS);

		if (leads_to_switch || peer == NO_INDEX)
			owner->switch_links[number / MFT_POSITION_PORTS] |= bit;
		if (!leads_to_switch || view_port(view, port)->info.state == PORT_ACTIVE ||
		    view_port(view, peer)->info.state == PORT_ACTIVE)
			continue;
		idle[number / MFT_POSITION_PORTS] |= bit;

		/* Its activation may have been waiting for this view. */
		struct device_port *waiting =
			subnet_find_port(mft->setup.subnet, topology_place(view->topology, port));

		if (waiting)
			port_wake_link(waiting);
	}
	if (!memcmp(idle, owner->idle_links, sizeof(idle)))
		return;
	memcpy(owner->idle_links, idle, sizeof(idle));
	list_blocks(mft, owner, NULL);
}

/* By switch index, allocated: whether an end of one of its links may have changed between views. */
static bool *find_changed_links(const struct view *before, const struct view *view)
{
	const struct topology *topology = view->topology;
	bool *changed = xcalloc(topology->switch_count, sizeof(*changed));
	bool is_comparable = before && before->topology == topology;

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		uint32_t index = topology->switches[at];
		const struct node *node = &topology->nodes[index];

		if (is_comparable && before->nodes[index] == view->nodes[index])
			continue;
		changed[at] = true;
		for (unsigned int number = 1; is_comparable && number <= node->port_count;
		     number++) {
			uint32_t peer = topology_peer_switch(topology, node->first_port + number);

			if (peer != NO_INDEX)
				changed[peer] = true;
		}
	}
	return changed;
}

static bool has_idle_links(const struct mft_switch *owner)
{
	static const uint16_t none[MFT_MAX_POSITIONS];

	return memcmp(owner->idle_links, none, sizeof(none)) != 0;
}

void mft_set_view(struct mft *mft, const struct view *view)
{
	if (view == mft->view)
		return;

	bool *changed = view ? find_changed_links(mft->view, view) : NULL;

	mft_interrupt(mft);
	view_unref(mft->view);
	mft->view = view ? view_ref(view) : NULL;
	free(mft->by_index);
	mft->by_index = NULL;
	if (!view) {
		mft->work_count = 0;
		HASH_FREE_ALL(mft->switches, free_switch);
		return;
	}
	drop_absent_switches(mft);
	mft->by_index = xcalloc(view->topology->switch_count, sizeof(*mft->by_index));
	for (uint32_t i = 0; i < view->topology->switch_count; i++) {
		mft->by_index[i] = adopt_switch(mft, view->topology->switches[i]);
		if (changed[i] || has_idle_links(mft->by_index[i]))
			note_links(mft, mft->by_index[i]);
	}
	free(changed);
}

const struct view *mft_view(const struct mft *mft)
{
	return mft->view;
}

void mft_want_tree(struct mft *mft, const struct multicast_tree *tree, bool wanted)
{
	unsigned int offset = tree->mlid - (unsigned int)LID_MULTICAST_BASE;

	mft_interrupt(mft);
	for (size_t i = 0; i < tree->count; i++) {
		const struct multicast_branch *branch = &tree->branches[i];
		struct mft_switch *owner = mft->by_index[branch->switch_index];
		struct mft_block *blocks = mft_watch_block(mft, owner, offset / MFT_BLOCK_MLIDS);

		for (unsigned int position = 0; blocks && position < owner->positions; position++) {
			blocks[position].wanted[offset % MFT_BLOCK_MLIDS] =
				wanted ? multicast_branch_mask(branch, position) : 0;
			mft_list_block(mft, &blocks[position]);
		}
	}
}

static bool want_nothing_of_block(struct mft_block *block)
{
	static const uint16_t nothing[MFT_BLOCK_MLIDS];
	bool changes = memcmp(block->wanted, nothing, sizeof(nothing)) != 0;

	memset(block->wanted, 0, sizeof(block->wanted));
	return changes;
}

void mft_want_nothing(struct mft *mft)
{
	mft_interrupt(mft);
	HASH_FOR_EACH(owner, mft->switches)
		list_blocks(mft, owner, want_nothing_of_block);
}

bool mft_is_port_unused(const struct mft *mft, uint64_t node_guid, unsigned int port)
{
	const struct mft_switch *owner = mft_find_switch(mft, node_guid);
	const struct device *device = subnet_find(mft->setup.subnet, node_guid);
	unsigned int ports = 0;

	/* One that will not have its table changed is better used for unicast than not at all. */
	if (!owner || !device || device->refused_attribute == UMAD_SM_ATTR_MCAST_FT)
		return true;
	for (unsigned int number = 0; number < owner->block_count; number++) {
		if (!owner->blocks[number])
			continue;

		const uint8_t *held =
			mft_possible_ports(mft, &owner->blocks[number][port / MFT_POSITION_PORTS]);

		for (size_t i = 0; i < MFT_BLOCK_MLIDS; i++)
			ports |= mft_mask(held, i);
	}
	return !(ports >> port % MFT_POSITION_PORTS & 1);
}

bool mft_is_in_place(const struct mft *mft, uint64_t node_guid)
{
	for (size_t i = 0; i < mft->work_count; i++)
		if (mft->work[i]->owner->guid == node_guid &&
		    !mft_block_is_in_place(mft, mft->work[i]))
			return false;
	return true;
}

unsigned int mft_block_count(const struct mft *mft, uint64_t node_guid)
{
	const struct mft_switch *owner = mft_find_switch(mft, node_guid);

	return owner ? owner->block_count : 0;
}

const uint8_t *mft_installed(const struct mft *mft, uint64_t node_guid, unsigned int number,
			     unsigned int position)
{
	const struct mft_switch *owner = mft_find_switch(mft, node_guid);

	if (!owner || number >= owner->block_count || position >= owner->positions ||
	    !owner->blocks[number])
		return NULL;
	return known_ports(mft, &owner->blocks[number][position]);
}
