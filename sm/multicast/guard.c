#include "sm/multicast/guard.h"

#include "base/alloc.h"
#include "routing/turns/route_turns.h"
#include "sm/multicast/held_links.h"
#include "sm/multicast/mft.h"

struct guard {
	struct subnet *subnet;
	void (*on_room)(void *context);
	void *context;

	struct route_turns *present; /* NULL if they are not known, or loops are tolerated */
	struct route_turns *coming;  /* during a change */
	/* Beside the coming turns during a change, else the present ones. NULL until needed. */
	struct held_links *links;
	const struct tables *resting; /* only compared; NULL while routes change */
	bool routes_move, rest_is_final, tolerates_loops, has_pruned;
	bool lacks_cables;   /* the present turns are from before some cable in use was found */
	bool has_held_back;  /* a link, since links was made */
	bool has_lost_links; /* likewise, so that it may have turns that no tree takes */
};

struct guard *guard_create(struct subnet *subnet, void (*on_room)(void *context), void *context)
{
	struct guard *guard = xmalloc(sizeof(*guard));

	*guard = (struct guard){ .subnet = subnet, .on_room = on_room, .context = context };
	return guard;
}

static void drop_links(struct guard *guard)
{
	held_links_destroy(guard->links);
	guard->links = NULL;
	guard->has_lost_links = false;
}

static void offer_room(struct guard *guard)
{
	if (guard->has_held_back)
		guard->on_room(guard->context);
	guard->has_held_back = false;
}

void guard_forget(struct guard *guard)
{
	drop_links(guard);
	route_turns_unref(guard->present);
	route_turns_unref(guard->coming);
	*guard = (struct guard){ .subnet = guard->subnet,
				 .on_room = guard->on_room,
				 .context = guard->context };
}

void guard_destroy(struct guard *guard)
{
	guard_forget(guard);
	free(guard);
}

void guard_expect_change(struct guard *guard)
{
	guard->lacks_cables |=
		!guard->tolerates_loops &&
		!held_cables_are_in_wiring(guard->subnet,
					   guard->present ? guard->present->wiring : NULL);
}

bool guard_begin_change(struct guard *guard, struct route_turns *coming)
{
	guard->resting = NULL;
	guard->routes_move = true;
	if (guard->tolerates_loops)
		return false;
	drop_links(guard);
	guard->coming = route_turns_ref(coming);
	return true;
}

unsigned int guard_block_count(const struct guard *guard, const struct device *device)
{
	if (!guard->coming || !device_is_switch(device) || !device_is_live(device))
		return 0;
	return MAX(held_blocks_in_use(device), held_block_count(device));
}

bool guard_needs_reading(const struct guard *guard, const struct device *device)
{
	return guard->coming && device_is_live(device) &&
	       !blocks_are_known(&device->ports[0], ATTRIBUTE_MFT,
				 held_blocks_in_use(device) *
					 mft_position_count(device->info.port_count));
}

void guard_choose_pruning(struct guard *guard, const bool *is_fixed)
{
	drop_links(guard);
	guard->links = held_links_create(guard->subnet, guard->coming, is_fixed);
	guard->has_pruned |= held_links_need_pruning(guard->links, NULL);
}

bool guard_needs_pruning(const struct guard *guard, const struct device *device)
{
	return guard->links && held_links_need_pruning(guard->links, device);
}

void guard_end_change(struct guard *guard, bool is_done)
{
	if (!guard->coming)
		return;
	if (is_done && guard->links && held_links_may_loop(guard->links))
		events_emit(
			guard->subnet->events,
			(struct event){ .kind = "multicast_unproven", .priority = LOG_WARNING },
			"switches that cannot be written keep entries that may form a credit loop "
			"with multicast and the new routes");
	guard->lacks_cables &= !is_done;
	drop_links(guard);
	route_turns_unref(is_done ? guard->present : guard->coming);
	if (is_done)
		guard->present = guard->coming;
	guard->coming = NULL;
	offer_room(guard);
}

void guard_note_rest(struct guard *guard, const struct tables *tables, bool are_final)
{
	guard->resting = tables;
	guard->rest_is_final = are_final;
	guard->routes_move = guard->has_pruned = false;
	offer_room(guard);
}

bool guard_has_pruned(const struct guard *guard)
{
	return guard->has_pruned;
}

void guard_offer_turns(struct guard *guard, const struct tables *tables, struct route_turns *turns,
		       bool have_room)
{
	if (tables != guard->resting)
		return;
	if (have_room || guard->rest_is_final)
		guard->tolerates_loops = !have_room;
	if (guard->tolerates_loops)
		turns = NULL;
	guard->lacks_cables &= turns && turns == guard->present;
	if (turns == guard->present)
		return;
	drop_links(guard);
	route_turns_unref(guard->present);
	guard->present = turns ? route_turns_ref(turns) : NULL;
	offer_room(guard);
}

bool guard_tolerates_loops(const struct guard *guard)
{
	return guard->tolerates_loops;
}

/* Of some new ports of one MLID, those that may be added now. */
static uint16_t admit(struct guard *guard, struct block_ref block, unsigned int index,
		      uint16_t ports)
{
	/* A cable may be found after a plan has begun. On one VL, the next plan brings turns. */
	if (!guard->coming && !guard->links && !guard->lacks_cables && guard->present &&
	    !guard->present->lanes->vl_plan)
		guard_expect_change(guard);
	if (guard->coming || guard->lacks_cables)
		return ports & ~held_switch_links(block);
	if (!guard->present)
		return ports;
	if (!guard->links)
		guard->links = held_links_create(guard->subnet, guard->present, NULL);
	/* Nothing can be proven beside turns that have a cycle, and the plan is removing it. */
	if (guard->routes_move && !held_links_have_sound_routes(guard->links))
		return ports & ~held_switch_links(block);
	return held_links_admit(guard->links, block, index, ports);
}

void guard_filter(struct guard *guard, struct block_ref block, const uint8_t *held, uint8_t *data)
{
	const uint16_t *pruned = guard->links ? held_links_to_prune(guard->links, block) : NULL;
	bool holds_back = false;

	for (unsigned int i = 0; i < MFT_BLOCK_MLIDS; i++) {
		uint16_t wanted = mft_mask(data, i), added = wanted & ~mft_mask(held, i);
		uint16_t refused = (added ? added & ~admit(guard, block, i, added) : 0) |
				   (pruned ? wanted & pruned[i] : 0);

		holds_back |= refused != 0;
		wire_put16(data + 2 * (size_t)i, wanted & ~refused);
	}
	guard->has_held_back |= holds_back;
	if (holds_back && guard->has_lost_links && !guard->coming)
		guard->on_room(guard->context);
}

void guard_note_reply(struct guard *guard, const struct block_reply *reply)
{
	const struct device *device = reply->block.port->device;
	unsigned int number = reply->block.number / mft_position_count(device->info.port_count);

	if (!reply->differs)
		return;
	guard->has_lost_links = true;
	/* A Get may show links that were never admitted. */
	if (!reply->is_set && !guard->coming && held_block_has_ports(device, number))
		drop_links(guard);
}

void guard_refresh(struct guard *guard)
{
	if (guard->has_held_back && guard->has_lost_links && !guard->coming) {
		drop_links(guard);
		guard->has_held_back = false;
	}
}
