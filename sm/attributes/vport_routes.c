#include "sm/attributes/vport_routes.h"

#include "base/alloc.h"
#include "sm/attributes/vendor_forwarding.h"
#include "sm/attributes/vport_strays.h"
#include "sm/model/lft_cache.h"

enum {
	BLOCKS = (LID_UNICAST_TOP + 1) / LFT_BLOCK_LIDS,
	WORD_BITS = 64,
	WORDS = BLOCKS / WORD_BITS
};

struct lft_block_set {
	uint64_t words[WORDS];
};

struct vport_routes {
	uint16_t top;	      /* the last LID of the highest block that has had a follower */
	uint16_t planned_top; /* of the last plan */
	uint16_t followed[LID_UNICAST_TOP + 1];
	/* For each block: the blocks that have had a follower of one of its LIDs. */
	struct lft_block_set dependents[BLOCKS];
	struct lft_block_set changed; /* since the last flush */
	/* By LID: some switch may have a stray entry, so each copy is checked against those. */
	bool may_have_strays[LID_UNICAST_TOP + 1];
	bool withholds_copies; /* some entry has been left empty since the last plan began */
};

static void add_blocks(struct lft_block_set *set, unsigned int first_lid, unsigned int last_lid)
{
	for (unsigned int block = first_lid / LFT_BLOCK_LIDS; block <= last_lid / LFT_BLOCK_LIDS;
	     block++)
		set->words[block / WORD_BITS] |= UINT64_C(1) << block % WORD_BITS;
}

static void add_set(struct lft_block_set *set, const struct lft_block_set *other)
{
	for (size_t i = 0; i < WORDS; i++)
		set->words[i] |= other->words[i];
}

/* UINT32_MAX if the set has no block from first on. */
static uint32_t first_block_of(const struct lft_block_set *set, uint32_t first)
{
	for (uint32_t i = first / WORD_BITS; i < WORDS; i++) {
		uint64_t word =
			set->words[i] &
			(i == first / WORD_BITS ? UINT64_MAX << first % WORD_BITS : UINT64_MAX);

		if (word)
			return i * WORD_BITS + (uint32_t)__builtin_ctzll(word);
	}
	return UINT32_MAX;
}

/* The blocks of a switch whose copies are to be compared again. At first, that is all of them. */
static struct lft_block_set *stale_blocks(struct device *device)
{
	if (!device->sw.stale_blocks) {
		device->sw.stale_blocks = xcalloc(1, sizeof(struct lft_block_set));
		add_blocks(device->sw.stale_blocks, 0, device->subnet->vport_routes->top);
	}
	return device->sw.stale_blocks;
}

uint16_t vport_routes_followed(const struct subnet *subnet, unsigned int lid)
{
	return subnet->vport_routes ? subnet->vport_routes->followed[lid] : 0;
}

uint16_t vport_routes_top(const struct subnet *subnet)
{
	return subnet->vport_routes ? subnet->vport_routes->top : 0;
}

void vport_routes_follow(struct subnet *subnet, uint16_t lid, uint16_t followed)
{
	if (vport_routes_followed(subnet, lid) == followed)
		return;
	if (!subnet->vport_routes)
		subnet->vport_routes = xcalloc(1, sizeof(*subnet->vport_routes));

	struct vport_routes *routes = subnet->vport_routes;

	routes->followed[lid] = followed;
	routes->may_have_strays[lid] = followed && followed != FOLLOWS_NOTHING;
	add_blocks(&routes->changed, MIN(lid, routes->top), lid);
	routes->top = MAX(routes->top, lid | (LFT_BLOCK_LIDS - 1));
	if (followed && followed != FOLLOWS_NOTHING)
		add_blocks(&routes->dependents[followed / LFT_BLOCK_LIDS], lid, lid);
}

bool vport_routes_may_be_written(const struct device *device)
{
	/* Any Set of the table ends adaptive routing, which only a plan may do. */
	return device->subnet->vport_routes && device->node != NO_INDEX &&
	       device->ports[0].progress != LINK_NEW &&
	       (device->sw.forwarding.adaptive != ADAPTIVE_REWRITING ||
		device->sw.order.kind != ROUTES_NONE);
}

static void wake_switch(struct device *device)
{
	if (vport_routes_may_be_written(device) &&
	    first_block_of(stale_blocks(device), 0) != UINT32_MAX)
		device_schedule(device, STAGE_ROUTES,
				ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO) |
					ATTRIBUTE_BIT(ATTRIBUTE_LFT));
}

static void wake_switches(struct subnet *subnet, const struct topology *topology)
{
	for (uint32_t at = 0; at < topology->switch_count; at++) {
		struct device *device = subnet_switch_at(subnet, topology, at);

		if (!device)
			continue;
		add_set(stale_blocks(device), &subnet->vport_routes->changed);
		wake_switch(device);
	}
	subnet->vport_routes->changed = (struct lft_block_set){ 0 };
}

#define FOR_EACH_BLOCK(name, set)                                           \
	for (uint32_t(name) = first_block_of(set, 0); (name) != UINT32_MAX; \
	     (name) = first_block_of(set, (name) + 1))

/* Notes the LIDs for which a switch has stray entries, and has all switches check their copies. */
static void find_strays(struct vport_routes *routes, struct device *device)
{
	struct lft_block_set suspects = *stale_blocks(device);

	add_set(&suspects, &routes->changed);
	if (device->sw.sent_block < BLOCKS)
		add_blocks(&suspects, device->sw.sent_block * LFT_BLOCK_LIDS,
			   device->sw.sent_block * LFT_BLOCK_LIDS);
	FOR_EACH_BLOCK(block, &suspects)
	for (unsigned int lid = block * LFT_BLOCK_LIDS; lid < (block + 1) * LFT_BLOCK_LIDS; lid++) {
		uint16_t followed = routes->followed[lid];

		if (!followed || followed == FOLLOWS_NOTHING ||
		    !vport_entry_is_stray(device, lid, followed))
			continue;
		routes->may_have_strays[lid] = true;
		add_blocks(&routes->changed, lid, lid);
	}
}

bool vport_routes_has_strays(const struct subnet *subnet, const struct topology *topology,
			     unsigned int lid, unsigned int followed)
{
	for (uint32_t at = 0; at < topology->switch_count; at++) {
		const struct device *device = subnet_switch_at(subnet, topology, at);

		if (device && vport_entry_is_stray(device, lid, followed))
			return true;
	}
	return false;
}

bool vport_routes_flush(struct subnet *subnet, const struct topology *topology)
{
	struct vport_routes *routes = subnet->vport_routes;

	if (!routes || first_block_of(&routes->changed, 0) == UINT32_MAX)
		return false;
	FOR_EACH_BLOCK(block, &routes->changed)
	for (unsigned int lid = block * LFT_BLOCK_LIDS; lid < (block + 1) * LFT_BLOCK_LIDS; lid++)
		routes->may_have_strays[lid] =
			routes->may_have_strays[lid] &&
			vport_routes_has_strays(subnet, topology, lid, routes->followed[lid]);
	wake_switches(subnet, topology);
	return true;
}

void vport_routes_note_plan(const struct intent *intent, struct subnet *subnet)
{
	struct vport_routes *routes = subnet->vport_routes;
	uint16_t top = intent->topology->top_lid;

	if (!routes)
		return;
	if (top < routes->planned_top)
		add_blocks(&routes->changed, top, MIN(routes->planned_top, routes->top));
	/* The followers of LIDs above the top have no routes. */
	for (unsigned int block = MIN(top, routes->planned_top) / LFT_BLOCK_LIDS;
	     top != routes->planned_top && block <= MAX(top, routes->planned_top) / LFT_BLOCK_LIDS;
	     block++)
		add_set(&routes->changed, &routes->dependents[block]);
	routes->planned_top = top;
	routes->withholds_copies = false;
	memset(routes->may_have_strays, false, routes->top + 1U);
	for (uint32_t at = 0; at < intent->topology->switch_count; at++)
		if (subnet_switch_at(subnet, intent->topology, at))
			find_strays(routes, subnet_switch_at(subnet, intent->topology, at));
	wake_switches(subnet, intent->topology);
}

void vport_routes_forget(struct subnet *subnet)
{
	free(subnet->vport_routes);
	subnet->vport_routes = NULL;
}

void vport_routes_leave_out(const struct subnet *subnet, uint8_t *row, size_t length)
{
	for (size_t lid = 0; subnet->vport_routes && lid < length; lid++)
		if (subnet->vport_routes->followed[lid])
			row[lid] = NO_ROUTE;
}

static uint32_t planned_blocks(const struct intent *intent)
{
	return intent->topology->top_lid / LFT_BLOCK_LIDS + 1U;
}

/* Unknown blocks above those of the plans are written whole, once the plans' blocks have been. */
static bool writes_unknown_blocks(const struct device *device)
{
	return device->sw.order.kind == ROUTES_ALL || device->sw.routes != ROUTES_UNSETTLED;
}

uint32_t vport_routes_next_block(const struct intent *intent, struct block_ref block)
{
	struct device *device = block.port->device;

	if (!vport_routes_may_be_written(device))
		return UINT32_MAX;

	uint32_t next = first_block_of(stale_blocks(device), block.number);

	if (next == block.number || !writes_unknown_blocks(device))
		return next;
	return MIN(next, blocks_first_unknown(block.port, ATTRIBUTE_LFT,
					      MAX(block.number, planned_blocks(intent))));
}

/*
 * Whether an entry is an old one above the switch's LinearFDBTop. It forwards nothing there, but a
 * copy of it would.
 */
static bool is_leftover(const struct intent *intent, const struct device *device, unsigned int lid,
			uint8_t entry)
{
	return lid > device->sw.info.lft_top && intent->target &&
	       intent->target->topology == intent->topology &&
	       entry != tables_port(intent->target,
				    intent->topology->nodes[device->node].switch_index, lid);
}

static bool may_close_loop(const struct intent *intent, struct vport_entry_copy copy)
{
	return vport_copy_meets_unread_table(intent, copy) ||
	       (copy.device->subnet->vport_routes->may_have_strays[copy.lid] &&
		vport_copy_meets_stray(intent, copy));
}

/*
 * Puts the followers' entries into data, and empties all other entries above the plan's top LID.
 * Returns whether it has withheld a copy that might close a loop, and left that entry empty.
 */
static bool copy_entries(const struct intent *intent, struct block_ref block, const uint8_t *held,
			 uint8_t *data)
{
	const struct vport_routes *routes = block.port->device->subnet->vport_routes;
	unsigned int first = block.number * LFT_BLOCK_LIDS, top = intent->topology->top_lid;
	bool withholds = false;

	for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i++) {
		unsigned int followed = routes->followed[first + i];

		if (!followed && first + i <= top)
			continue;
		if (!followed || followed > top)
			data[i] = NO_ROUTE;
		else if (followed / LFT_BLOCK_LIDS == block.number)
			data[i] = data[followed - first];
		else if (block_is_known(block.port, ATTRIBUTE_LFT, followed / LFT_BLOCK_LIDS))
			data[i] = is_leftover(intent, block.port->device, followed,
					      lft_cache_entry(block.port->device, followed)) ?
					  NO_ROUTE :
					  lft_cache_entry(block.port->device, followed);
		else
			data[i] = held ? held[i] : NO_ROUTE;

		struct vport_entry_copy copy = { block.port->device, first + i, followed,
						 held ? held[i] : NO_ROUTE, data[i] };

		if (data[i] != NO_ROUTE && may_close_loop(intent, copy)) {
			data[i] = NO_ROUTE;
			withholds = true;
		}
	}
	return withholds;
}

enum want vport_routes_want(const struct intent *intent, struct block_ref block,
			    const uint8_t *held, enum want planned, uint8_t *data)
{
	struct device *device = block.port->device;

	if (planned == WANT_NOTHING && !vport_routes_may_be_written(device))
		return WANT_NOTHING;

	struct lft_block_set *stale = stale_blocks(device);
	bool is_stale = first_block_of(stale, block.number) == block.number;
	bool is_rewritten = lft_block_awaits_rewriting(device, block.number);

	if (planned == WANT_NOTHING && held && (is_stale || is_rewritten)) {
		memcpy(data, held, LFT_BLOCK_LIDS);
		planned = is_rewritten ? WANT_SET : WANT_CONTENTS;
	} else if (planned == WANT_NOTHING && !held && block.number >= planned_blocks(intent) &&
		   writes_unknown_blocks(device)) {
		planned = WANT_SET;
	}
	if (planned != WANT_NOTHING && copy_entries(intent, block, held, data)) {
		add_blocks(stale, block.number * LFT_BLOCK_LIDS, block.number * LFT_BLOCK_LIDS);
		device->subnet->vport_routes->withholds_copies = true;
		return planned;
	}
	/*
	 * A block that is to be written stays stale, since the Set may be given up without a reply.
	 * An unknown one is marked again when it has been read.
	 */
	if (planned == WANT_NOTHING ||
	    (planned == WANT_CONTENTS && held && !memcmp(held, data, LFT_BLOCK_LIDS)))
		stale->words[block.number / WORD_BITS] &=
			~(UINT64_C(1) << block.number % WORD_BITS);
	return planned;
}

bool vport_routes_are_ready(const struct intent *intent, const struct device *device, uint16_t top)
{
	struct device_port *port = UNCONST(struct device_port, &device->ports[0]);
	uint32_t first = (device->sw.info.lft_top + 1U) / LFT_BLOCK_LIDS;

	if (!device->subnet->vport_routes)
		return true;
	if (blocks_first_unknown(port, ATTRIBUTE_LFT, first) <= top / LFT_BLOCK_LIDS)
		return false;
	for (struct block_ref block = { port, first }; block.number <= top / LFT_BLOCK_LIDS;
	     block.number++) {
		const uint8_t *held = block_held(block, ATTRIBUTE_LFT);
		uint8_t wanted[LFT_BLOCK_LIDS];

		memcpy(wanted, held, sizeof(wanted));
		copy_entries(intent, block, held, wanted);
		/* Entries above the new top do not count: they are unused, and may stay old. */
		if (memcmp(wanted, held,
			   MIN(sizeof(wanted), top + 1U - block.number * LFT_BLOCK_LIDS)) != 0)
			return false;
	}
	return true;
}

void vport_routes_note_reply(const struct block_reply *reply)
{
	struct device *device = reply->block.port->device;
	const struct vport_routes *routes = device->subnet->vport_routes;
	uint32_t number = reply->block.number;

	if (!routes || (reply->was_audit && !reply->differs))
		return;

	struct lft_block_set *stale = stale_blocks(device);

	add_blocks(stale, number * LFT_BLOCK_LIDS, number * LFT_BLOCK_LIDS);
	add_set(stale, &routes->dependents[number]);
	/* A neighbour may be withholding a copy because of what this switch held. */
	for (unsigned int i = 1;
	     routes->withholds_copies && reply->data && i <= device->info.port_count; i++)
		if (port_joins_switches(&device->ports[i]))
			wake_switch(device->ports[i].peer->device);
	/* After a Set, the session goes on from this block by itself. */
	if (vport_routes_may_be_written(device) &&
	    (!reply->is_set || first_block_of(stale, 0) < number))
		device_schedule(device, STAGE_ROUTES,
				ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO) |
					ATTRIBUTE_BIT(ATTRIBUTE_LFT));
}
