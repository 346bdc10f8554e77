#include "sm/attributes/lft.h"

#include <errno.h>

#include "base/alloc.h"
#include "routing/transition/transition.h"
#include "sm/attributes/restart.h"
#include "sm/attributes/vendor_forwarding.h"
#include "sm/attributes/vport_routes.h"
#include "sm/model/lft_cache.h"

static uint16_t within_capacity(const struct device *device, uint16_t top)
{
	uint16_t capacity = device->sw.info.lft_cap;

	return capacity ? (uint16_t)MIN(MIN(top, LID_UNICAST_TOP), capacity - 1) : 0;
}

uint16_t lft_wanted_top(const struct device *device, const struct topology *topology)
{
	return within_capacity(device, MAX(topology->top_lid, vport_routes_top(device->subnet)));
}

/*
 * The LIDs of virtual functions get their routes between plans too, so a plan does not wait for
 * their top.
 */
static bool lft_top_suits(const struct device *device, const struct topology *topology)
{
	return device->sw.info.lft_top >= within_capacity(device, topology->top_lid) &&
	       device->sw.info.lft_top <= lft_wanted_top(device, topology);
}

static uint32_t blocks_up_to(uint16_t top)
{
	return top ? top / LFT_BLOCK_LIDS + 1U : 0;
}

static const uint8_t *row_of(const struct device *device, const struct tables *tables)
{
	return tables_row(tables, tables->topology->nodes[device->node].switch_index);
}

/* Nothing crosses an idle switch, so writing its table costs no more than reading it. */
uint32_t lft_blocks_in_use(const struct device *device)
{
	return device->admission >= DEVICE_WRITABLE &&
			       (restart_is_ruled_out(device) || device_is_live(device)) ?
		       blocks_up_to(within_capacity(device, device->sw.info.lft_top)) :
		       0;
}

static size_t cached_lids(const struct device *device)
{
	return MIN(device->sw.info.lft_top + 1U,
		   (size_t)blocks_reserved(&device->ports[0], ATTRIBUTE_LFT) * LFT_BLOCK_LIDS);
}

uint8_t lft_cached_port(const struct device *device, unsigned int lid)
{
	return lid && lid < cached_lids(device) ? lft_cache_entry(device, lid) : NO_ROUTE;
}

void lft_copy_cached(const struct device *device, const struct tables *tables, uint8_t *row)
{
	size_t end = MIN(cached_lids(device), tables->topology->top_lid + 1U);

	for (uint32_t number = 0; number < howmany(end, LFT_BLOCK_LIDS); number++)
		memcpy(row + (size_t)number * LFT_BLOCK_LIDS, lft_cache_block(device, number),
		       LFT_BLOCK_LIDS);
	memset(row + end, NO_ROUTE, tables->stride - end);
	vport_routes_leave_out(device->subnet, row, end);
	row[0] = NO_ROUTE;
}

/* Compares the cache with a row, for the LIDs from first up to but not including end. */
static bool agrees_with(const struct device *device, const uint8_t *row, unsigned int first,
			unsigned int end)
{
	for (unsigned int lid = first, count; lid < end; lid += count) {
		unsigned int offset = lid % LFT_BLOCK_LIDS;
		const uint8_t *cached = lft_cache_block(device, lid / LFT_BLOCK_LIDS) + offset;

		count = MIN(LFT_BLOCK_LIDS - offset, end - lid);
		if (!memcmp(cached, row + lid, count))
			continue;
		/* The tables say nothing of the LIDs of virtual functions. */
		for (unsigned int i = 0; i < count; i++)
			if (cached[i] != row[lid + i] &&
			    !vport_routes_followed(device->subnet, lid + i))
				return false;
	}
	return true;
}

static bool holds_from(const struct device *device, const struct tables *tables, unsigned int first)
{
	uint16_t top = within_capacity(device, tables->topology->top_lid);

	if (blocks_first_unknown(&device->ports[0], ATTRIBUTE_LFT, first / LFT_BLOCK_LIDS) <
	    blocks_up_to(top))
		return false;
	return agrees_with(device, row_of(device, tables), first, top + 1U);
}

bool lft_matches(const struct device *device, const struct tables *tables)
{
	return block_is_known(&device->ports[0], ATTRIBUTE_SWITCH_INFO, 0) &&
	       device->sw.forwarding.adaptive != ADAPTIVE_REWRITING &&
	       lft_top_suits(device, tables->topology) && holds_from(device, tables, 1);
}

static bool may_raise_top(const struct intent *intent, const struct device *device)
{
	return device->sw.order.kind == ROUTES_ALL ||
	       (device->sw.routes != ROUTES_UNSETTLED && vport_routes_may_be_written(device) &&
		lft_top_suits(device, intent->topology));
}

/*
 * A switch may refuse blocks above its top, so the top goes up first. But where traffic flows, that
 * would put stale entries to use, so there the blocks go first unless the switch has refused one.
 */
uint16_t lft_next_top(const struct intent *intent, const struct device *device)
{
	uint16_t present = device->sw.info.lft_top;
	uint16_t top = lft_wanted_top(device, intent->topology);

	if (top <= present)
		return top;
	if (!may_raise_top(intent, device))
		return present;
	return device->sw.needs_top_first || intent_is_rehearsal(intent) ||
			       !device_is_live(device) ||
			       ((lft_top_suits(device, intent->topology) ||
				 holds_from(device, intent->target, present + 1U)) &&
				vport_routes_are_ready(intent, device, top)) ?
		       top :
		       present;
}

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	const struct device *device = port->device;

	if (port->number)
		return 0;
	if (device->sw.order.kind == ROUTES_NONE && !vport_routes_may_be_written(device))
		return lft_blocks_in_use(device);
	return MAX(lft_blocks_in_use(device),
		   blocks_up_to(lft_wanted_top(device, intent->topology)));
}

static bool is_observed(const struct intent *intent, struct block_ref block)
{
	return block.number < lft_blocks_in_use(block.port->device);
}

/* The first listed write for this block or a later one; past the last if there is none. */
static const struct transition_write *first_write_from(const struct route_order *order,
						       uint32_t block)
{
	size_t low = 0, high = order->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (order->writes[middle].lid < block * LFT_BLOCK_LIDS)
			low = middle + 1;
		else
			high = middle;
	}
	return order->writes + low;
}

static uint32_t next_listed_block(const struct route_order *order, uint32_t block)
{
	const struct transition_write *write = order->count ? first_write_from(order, block) : NULL;

	return write && write < order->writes + order->count ?
		       write->lid / (uint32_t)LFT_BLOCK_LIDS :
		       UINT32_MAX;
}

/* Entries above the top forward nothing yet, so they can wait for the last step. */
static enum want want_listed(struct block_ref block, const uint8_t *held, uint8_t *data)
{
	const struct switch_state *sw = &block.port->device->sw;
	bool is_listed = next_listed_block(&sw->order, block.number) == block.number;
	bool is_rewritten = lft_block_awaits_rewriting(block.port->device, block.number);

	if (!held || (!is_listed && !is_rewritten))
		return WANT_NOTHING;
	memcpy(data, held, LFT_BLOCK_LIDS);
	if (!is_listed)
		return WANT_SET;
	for (const struct transition_write *write = first_write_from(&sw->order, block.number);
	     write < sw->order.writes + sw->order.count &&
	     write->lid < (block.number + 1) * LFT_BLOCK_LIDS;
	     write++)
		if (write->lid <= sw->info.lft_top)
			data[write->lid % LFT_BLOCK_LIDS] = write->port;
	return is_rewritten ? WANT_SET : WANT_CONTENTS;
}

static bool lacks_routes(const struct intent *intent, struct block_ref block, bool of_hosts_only)
{
	const struct device *device = block.port->device;
	const struct topology *topology = intent->topology;
	const uint8_t *row = row_of(device, intent->target);
	unsigned int first = MAX(1, block.number * LFT_BLOCK_LIDS);
	unsigned int end = MIN((block.number + 1) * LFT_BLOCK_LIDS,
			       within_capacity(device, topology->top_lid) + 1U);

	if (agrees_with(device, row, first, end))
		return false;
	for (unsigned int lid = first; of_hosts_only && lid < end; lid++)
		if (lft_cache_entry(device, lid) != row[lid] &&
		    topology->lid_ports[lid] != NO_INDEX &&
		    topology_is_host(topology, topology->lid_ports[lid]))
			return true;
	return !of_hosts_only;
}

static enum want want_planned(const struct intent *intent, struct block_ref block,
			      const uint8_t *held, struct mad_request *set)
{
	const struct device *device = block.port->device;
	const struct route_order *order = &device->sw.order;

	if (order->kind == ROUTES_NONE ||
	    block.number >= blocks_up_to(within_capacity(device, intent->topology->top_lid)))
		return WANT_NOTHING;
	if (order->kind == ROUTES_LISTED)
		return want_listed(block, held, request_data(set));
	if (order->kind == ROUTES_TO_HOSTS && block.number >= blocks_up_to(device->sw.info.lft_top))
		return WANT_NOTHING;
	if (held && !lft_block_awaits_rewriting(device, block.number) &&
	    !lacks_routes(intent, block, order->kind == ROUTES_TO_HOSTS))
		return WANT_NOTHING;
	memcpy(request_data(set),
	       row_of(device, intent->target) + (size_t)block.number * LFT_BLOCK_LIDS,
	       LFT_BLOCK_LIDS);
	return WANT_SET;
}

static enum want want_routes(const struct intent *intent, struct block_ref block,
			     const uint8_t *held, struct mad_request *set)
{
	const struct device *device = block.port->device;
	enum want planned = want_planned(intent, block, held, set);

	if (!device->subnet->vport_routes || device->node == NO_INDEX ||
	    block.number >= blocks_up_to(lft_wanted_top(device, intent->topology)))
		return planned;
	return vport_routes_want(intent, block, held, planned, request_data(set));
}

static uint32_t next_planned(const struct intent *intent, struct block_ref block)
{
	const struct device *device = block.port->device;
	uint32_t number = block.number;

	if (device->sw.order.kind == ROUTES_NONE)
		return UINT32_MAX;
	if (device->sw.forwarding.adaptive == ADAPTIVE_REWRITING)
		return number;
	if (device->sw.order.kind == ROUTES_LISTED)
		return next_listed_block(&device->sw.order, number);

	const uint8_t *row = row_of(device, intent->target);
	uint32_t end = MIN(blocks_first_unknown(block.port, ATTRIBUTE_LFT, number),
			   blocks_up_to(intent->topology->top_lid));

	while (number < end && !memcmp(lft_cache_block(device, number),
				       row + (size_t)number * LFT_BLOCK_LIDS, LFT_BLOCK_LIDS))
		number++;
	return number;
}

static uint32_t next_to_write(const struct intent *intent, struct block_ref block)
{
	uint32_t planned = next_planned(intent, block),
		 copied = vport_routes_next_block(intent, block);

	return MIN(planned, copied);
}

bool lft_has_followed_order(const struct intent *intent, const struct device *device)
{
	const struct route_order *order = &device->sw.order;

	if (order->kind != ROUTES_LISTED)
		return order->kind != ROUTES_NONE && lft_matches(device, intent->target);
	if (device->sw.info.lft_top > lft_next_top(intent, device))
		return false;
	for (const struct transition_write *write = order->writes;
	     write < order->writes + order->count; write++)
		if (write->lid <= device->sw.info.lft_top &&
		    !vport_routes_followed(device->subnet, write->lid) &&
		    (!block_is_known(&device->ports[0], ATTRIBUTE_LFT,
				     write->lid / LFT_BLOCK_LIDS) ||
		     lft_cached_port(device, write->lid) != write->port))
			return false;
	return true;
}

static void note_set(struct block_ref block, const uint8_t *data)
{
	struct switch_state *sw = &block.port->device->sw;

	sw->sent_block = block.number;
	memcpy(sw->sent_entries, data, LFT_BLOCK_LIDS);
}

/* Entry 0 is not used, and a switch may show anything there. */
static bool took_effect(const struct block_reply *reply)
{
	size_t skip = !reply->block.number;

	return !memcmp(reply->data + skip, reply->request->mad + SMP_DATA_AT + skip,
		       LFT_BLOCK_LIDS - skip);
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device *device = reply->block.port->device;
	struct switch_state *sw = &device->sw;

	if (reply->data && reply->block.number == sw->sent_block)
		sw->sent_block = NO_INDEX;
	if (reply->was_audit && reply->differs) {
		sw->routes = ROUTES_UNSETTLED;
		sw->order = (struct route_order){ ROUTES_NONE };
		reply->block.port->progress = LINK_NEW;
		port_note_broken_routes(reply->block.port);
		observe_drift(reply, "forwarding table");
	}
	vport_routes_note_reply(reply);
	if (reply->is_set && reply->data && took_effect(reply))
		vendor_forwarding_note_block(
			device, reply->block.number,
			blocks_up_to(lft_wanted_top(device, intent->topology)));
	if (!reply->is_set || !may_raise_top(intent, device) ||
	    reply->block.number < sw->info.lft_top / LFT_BLOCK_LIDS ||
	    sw->info.lft_top >= lft_wanted_top(device, intent->topology))
		return;
	sw->needs_top_first |= reply->result == -EREMOTEIO || (reply->data && !took_effect(reply));
	device_schedule(device, STAGE_ROUTES, ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO));
}

static void note_invalid(struct device_port *port)
{
	if (port->number)
		return;
	port->device->sw.routes = ROUTES_UNSETTLED;
	device_note_change(port->device);
}

const struct attribute_class lft_class = {
	.id = UMAD_SM_ATTR_LINEAR_FT,
	.cached_bytes = LFT_BLOCK_LIDS,
	.is_per_switch = true,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART,
	.blocks = blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_observed,
	.want = { [STAGE_ROUTES] = want_routes },
	.next_to_write = next_to_write,
	.took_effect = took_effect,
	.note_set = note_set,
	.observe = observe,
	.note_invalid = note_invalid,
};
