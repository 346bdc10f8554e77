#include "sm/plan/vport_lids.h"

#include "base/alloc.h"
#include "sm/attributes/lft.h"
#include "sm/attributes/vport_routes.h"
#include "sm/plan/hidden_routes.h"

/* The routes to a function that has left are removed after once or twice this time. */
#define AGEING_US SECONDS(300)
/* A function that has moved waits this long for a switch to drop its old route. */
#define WITHDRAWAL_PATIENCE_US SECONDS(5)

enum { PHYSICAL_SHARE = 16 };

enum lid_use { LID_UNUSED, LID_IN_USE, LID_JUST_LEFT, LID_LEFT_LONG_AGO };

struct vport_lids {
	struct subnet *subnet;
	struct lid_store *store;
	struct loop_timer *ageing_timer;
	uint8_t *uses; /* enum lid_use, by LID; NULL until a function has one */
	const struct topology *topology;
	uint16_t inherited_top; /* the highest LinearFDBTop before this master's first plan */

	/* Worked out when a LID is first needed after a new topology. */
	bool knows_limits, is_exhausted;
	uint16_t common_top; /* the highest LID that every switch can forward */
	bool *hidden;
	unsigned int next_lid;
};

static void forget_limits(struct vport_lids *lids)
{
	free(lids->hidden);
	lids->hidden = NULL;
	lids->knows_limits = lids->is_exhausted = false;
}

void vport_lids_flush(struct vport_lids *lids)
{
	if (lids->topology)
		vport_routes_flush(lids->subnet, lids->topology);
}

/*
 * Removes the routes of functions that have left, since each adds to the blocks that a repair
 * writes.
 */
static void age(void *context)
{
	struct vport_lids *lids = context;

	for (unsigned int lid = 1; lid <= LID_UNICAST_TOP; lid++) {
		if (lids->uses[lid] == LID_JUST_LEFT) {
			lids->uses[lid] = LID_LEFT_LONG_AGO;
			loop_timer_start_within(lids->ageing_timer, AGEING_US);
		} else if (lids->uses[lid] == LID_LEFT_LONG_AGO) {
			lids->uses[lid] = LID_UNUSED;
			if (vport_routes_followed(lids->subnet, lid))
				vport_routes_follow(lids->subnet, (uint16_t)lid, FOLLOWS_NOTHING);
		}
	}
	vport_lids_flush(lids);
}

struct vport_lids *vport_lids_create(struct subnet *subnet, struct lid_store *store)
{
	struct vport_lids *lids = xcalloc(1, sizeof(*lids));

	lids->subnet = subnet;
	lids->store = store;
	lids->ageing_timer = loop_timer_create(subnet->loop, age, lids);
	return lids;
}

void vport_lids_forget(struct vport_lids *lids)
{
	forget_limits(lids);
	vport_routes_forget(lids->subnet);
	loop_timer_stop(lids->ageing_timer);
	topology_unref(lids->topology);
	free(lids->uses);
	lids->topology = NULL;
	lids->inherited_top = 0;
	lids->uses = NULL;
}

void vport_lids_destroy(struct vport_lids *lids)
{
	vport_lids_forget(lids);
	loop_timer_destroy(lids->ageing_timer);
	free(lids);
}

bool vport_lids_is_in_use(const struct vport_lids *lids, unsigned int lid)
{
	return lids->uses && lid <= LID_UNICAST_TOP && lids->uses[lid] == LID_IN_USE;
}

static void mark_in_use(struct vport_lids *lids, uint16_t lid)
{
	if (!lids->uses)
		lids->uses = xcalloc(LID_UNICAST_TOP + 1, sizeof(*lids->uses));
	lids->uses[lid] = LID_IN_USE;
}

static void grant(struct vport_lids *lids, struct vport *vport, uint16_t lid)
{
	mark_in_use(lids, lid);
	vport->lid = lid;
	vport->lacks_lid = false;
}

void vport_lids_release(struct vport_lids *lids, struct vport *vport)
{
	if (vport->lid && lids->uses) {
		lids->uses[vport->lid] = LID_JUST_LEFT;
		lids->is_exhausted = false;
		loop_timer_start_within(lids->ageing_timer, AGEING_US);
	}
	vport->lid = 0;
	vport->withdrawn_at_us = 0;
	vport->has_new_lid = vport->lacks_lid = vport->may_activate = false;
}

static void give_to_physical_port(struct vport_lids *lids, uint16_t lid)
{
	HASH_FOR_EACH(vport, lids->uses[lid] == LID_IN_USE ? lids->subnet->accepted_vports : NULL) {
		if (vport->lid != lid)
			continue;
		vport_lids_release(lids, vport);
		vports_note_change(vport->all);
	}
	lids->uses[lid] = LID_UNUSED;
	vport_routes_follow(lids->subnet, lid, 0);
}

bool vport_lids_take_topology(struct vport_lids *lids, const struct topology *topology)
{
	bool has_same_lids = lids->topology && lids->topology->lid_ports == topology->lid_ports;
	bool has_lost_any = false;

	for (uint32_t at = 0; !lids->topology && at < topology->switch_count; at++)
		lids->inherited_top =
			MAX(lids->inherited_top,
			    subnet_switch_at(lids->subnet, topology, at)->sw.info.lft_top);
	topology_unref(lids->topology);
	lids->topology = topology_ref(topology);
	forget_limits(lids);
	for (uint16_t lid = 1; lids->uses && !has_same_lids && lid <= topology->top_lid; lid++) {
		if (topology->lid_ports[lid] == NO_INDEX ||
		    (!lids->uses[lid] && !vport_routes_followed(lids->subnet, lid)))
			continue;
		give_to_physical_port(lids, lid);
		has_lost_any = true;
	}
	return has_lost_any;
}

void vport_lids_adopt(struct vport_lids *lids, struct vport *vport, bool records)
{
	const struct device_port *port = vport->all->port;
	uint16_t lid = vport->info.lid;

	if (!lid || lid > LID_UNICAST_TOP || vport_lids_is_in_use(lids, lid) || !port->info.lid ||
	    port->info.lid > LID_UNICAST_TOP ||
	    (lids->topology && topology_find_lid(lids->topology, lid) != NO_INDEX))
		return;
	grant(lids, vport, lid);
	if (records)
		lid_store_record_vport(lids->store, vport->info.guid, lid);
	if (!vport_routes_followed(lids->subnet, lid))
		vport_routes_follow(lids->subnet, lid, port->info.lid);
}

void vport_lids_adopt_unknown(struct vport_lids *lids, struct vports *vports)
{
	const struct device_port *port = vports->port, *facing = port->peer;

	if (!facing || !port_is_external(facing) || !port->info.lid ||
	    port->info.lid > LID_UNICAST_TOP)
		return;
	for (uint16_t lid = MIN(facing->device->sw.info.lft_top, LID_UNICAST_TOP); lid; lid--) {
		if (lft_cached_port(facing->device, lid) != facing->number ||
		    lid >> port->info.lmc == port->info.lid >> port->info.lmc ||
		    lid_store_kind_at(lids->store, lid) == LEASE_PHYSICAL ||
		    vport_routes_followed(lids->subnet, lid))
			continue;
		mark_in_use(lids, lid);
		vport_routes_follow(lids->subnet, lid, port->info.lid);
	}
}

static uint16_t highest_for_functions(const struct vport_lids *lids)
{
	return (uint16_t)(lids->common_top - (lids->common_top + 1) / PHYSICAL_SHARE);
}

/*
 * The engines' tables grow with the highest physical LID, so functions start higher up and leave
 * room below for new physical ports.
 */
static void find_limits(struct vport_lids *lids)
{
	const struct topology *topology = lids->topology;
	unsigned int lmc = lids->subnet->local->info.lmc;

	lids->knows_limits = true;
	lids->hidden = hidden_lids_find(lids->subnet);
	lids->common_top = LID_UNICAST_TOP;
	for (uint32_t at = 0; at < topology->switch_count; at++) {
		const struct device *device = subnet_switch_at(lids->subnet, topology, at);

		if (device && device->sw.info.lft_cap)
			lids->common_top =
				(uint16_t)MIN(lids->common_top, device->sw.info.lft_cap - 1);
	}
	lids->next_lid = (MIN(2 * topology->end_port_count << lmc, lids->common_top / 2U) |
			  (LFT_BLOCK_LIDS - 1)) +
			 1;
	/* A switch that has never answered may have an old entry for any LID up to that top. */
	if (lids->hidden && lids->inherited_top < highest_for_functions(lids))
		lids->next_lid = MAX(lids->next_lid, lids->inherited_top + 1U);
}

static bool is_available(const struct vport_lids *lids, unsigned int lid)
{
	return lid && lid <= lids->common_top && !vport_lids_is_in_use(lids, lid) &&
	       topology_find_lid(lids->topology, lid) == NO_INDEX &&
	       !(lids->hidden && lids->hidden[lid]);
}

/* The next available LID whose lease is of that kind, going round once; or 0. */
static uint16_t find_lid(struct vport_lids *lids, enum lease_kind kind)
{
	unsigned int highest = highest_for_functions(lids);

	for (unsigned int tried = 0; tried < highest; tried++, lids->next_lid++) {
		if (!lids->next_lid || lids->next_lid > highest)
			lids->next_lid = 1;
		if (lid_store_kind_at(lids->store, (uint16_t)lids->next_lid) == kind &&
		    is_available(lids, lids->next_lid))
			return (uint16_t)lids->next_lid++;
	}
	return 0;
}

/* The LID of an absent function is taken only when no other is left. */
static uint16_t find_new_lid(struct vport_lids *lids)
{
	uint16_t lid = lids->is_exhausted ? 0 : find_lid(lids, LEASE_NONE);

	if (!lid && !lids->is_exhausted)
		lid = find_lid(lids, LEASE_VIRTUAL);
	lids->is_exhausted = !lid;
	return lid;
}

static void take_lid(struct vport_lids *lids, struct vport *vport, uint16_t lid)
{
	vport->lacks_lid = !lid;
	if (!lid)
		return;
	grant(lids, vport, lid);
	vport->has_new_lid |= lid_store_kind_at(lids->store, lid) == LEASE_NONE;
	lid_store_record_vport(lids->store, vport->info.guid, lid);
}

void vport_lids_assign(struct vport_lids *lids, struct vport *vport)
{
	uint16_t lid = vport->lid ? vport->lid : lid_store_find(lids->store, vport->info.guid);

	if (!lids->knows_limits)
		find_limits(lids);
	take_lid(lids, vport, vport->lid || is_available(lids, lid) ? lid : find_new_lid(lids));
}

bool vport_lids_is_hidden(struct vport_lids *lids, uint64_t guid)
{
	if (!lids->topology)
		return false;
	if (!lids->knows_limits)
		find_limits(lids);
	return lids->hidden && lids->hidden[lid_store_find(lids->store, guid)];
}

/* Switches that are slow, or still wait for a plan, get their entries later. */
static bool is_routed(const struct vport_lids *lids, const struct vport *vport)
{
	const struct device_port *port = vport->all->port, *facing = port->peer;

	if (facing && port_is_external(facing) &&
	    lft_cached_port(facing->device, vport->lid) != facing->number)
		return false;
	for (uint32_t at = 0; at < lids->topology->switch_count; at++) {
		const struct device *device = subnet_switch_at(lids->subnet, lids->topology, at);

		if (device && device->response == RESPONSE_PROMPT && !device->refused_attribute &&
		    device->sw.routes != ROUTES_UNSETTLED && vport->lid < device->sw.info.lft_cap &&
		    lft_cached_port(device, vport->lid) != lft_cached_port(device, port->info.lid))
			return false;
	}
	return true;
}

/*
 * Removes the routes to a function's former place. A switch that keeps its entry would leave the
 * function out of reach from some hosts, so in the end it gets another LID.
 */
static void withdraw(struct vport_lids *lids, struct vport *vport)
{
	uint64_t now_us = loop_now_us(lids->subnet->loop);

	vport_routes_follow(lids->subnet, vport->lid, FOLLOWS_NOTHING);
	if (!vport->withdrawn_at_us)
		vport->withdrawn_at_us = now_us;
	if (now_us < vport->withdrawn_at_us + WITHDRAWAL_PATIENCE_US)
		return;

	uint16_t other = find_new_lid(lids);

	if (!other)
		return;
	vport_lids_release(lids, vport);
	take_lid(lids, vport, other);
}

/*
 * Whether any switch may send the function's LID to another place. One that has never answered has
 * to be suspected of that, if routes lead into it and the LID was last used elsewhere.
 */
static bool may_have_old_routes(const struct vport_lids *lids, const struct vport *vport)
{
	const struct device_port *port = vport->all->port, *facing = port->peer;

	if (lids->hidden && !vport->has_new_lid && facing && port_is_external(facing) &&
	    lft_cached_port(facing->device, vport->lid) != facing->number)
		return true;
	return vport_routes_has_strays(lids->subnet, lids->topology, vport->lid, port->info.lid);
}

bool vport_lids_route(struct vport_lids *lids, struct vport *vport)
{
	uint16_t followed = vport->all->port->info.lid;

	if (vport_routes_followed(lids->subnet, vport->lid) == followed)
		return is_routed(lids, vport);
	if (!(vport_is_running(vport) && vport->info.lid == vport->lid) &&
	    may_have_old_routes(lids, vport)) {
		withdraw(lids, vport);
		return false;
	}
	vport->withdrawn_at_us = 0;
	vport_routes_follow(lids->subnet, vport->lid, followed);
	return is_routed(lids, vport);
}
