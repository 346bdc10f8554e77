#include "tests/soak/tenancy.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "sm/replication/replication.h"
#include "tests/support/live_change.h"
#include "tests/support/outside.h"

enum { LIVE_TENANTS = 2, MOST_HOSTS = 6, MOST_CHANGES = 128, STORM_STEPS = 12 };

/* A manager that has run for this long on a calm fabric is known to the master. */
#define LIVE_US SECONDS(2)

/* What a port may hold of one tenant's key, as bits. */
enum { HOLDS_NONE = 1, HOLDS_LIMITED = 2, HOLDS_FULL = 4 };

struct change {
	struct live_change order;
	char summary[sizeof("soak 4294967295")];
	struct change_ticket ticket;
	unsigned int maker;
	unsigned int holders; /* a bit for each manager that has had it since its last start */
	bool was_acknowledged;
	/* Since then, some holder has always been running, and no fault may have split them. */
	bool is_in_safe_hands;
	bool is_forked; /* of it and another, each was made by a manager that lacked the other */
};

struct tenancy {
	struct world *world;
	struct rig *rig;
	struct rng rng; /* its own, so that the faults of a seed stay as they are */
	bool is_active, is_split;
	unsigned int host_count;
	struct loop_timer *timer, *answer_timer;
	unsigned int starts[RIG_MANAGERS]; /* as last seen */
	uint64_t started_us[RIG_MANAGERS];
	struct change changes[MOST_CHANGES];
	size_t count;
};

static uint32_t below(struct tenancy *tenancy, uint32_t bound)
{
	return rng_below(&tenancy->rng, bound);
}

static uint64_t pick_time(struct tenancy *tenancy, uint64_t most_us)
{
	return (uint64_t)pow((double)most_us, rng_unit(&tenancy->rng));
}

static bool has_change(const struct tenancy *tenancy, unsigned int which,
		       const struct change *change)
{
	const json_t *feed = table_store_changes(manager_tables(tenancy->rig->managers[which]));

	for (size_t i = 0; i < json_array_size(feed); i++)
		if (!strcmp(json_get_text(json_array_get(feed, i), "summary"), change->summary))
			return true;
	return which == change->maker && change->ticket.result == -EINPROGRESS;
}

static void check_acknowledged(const struct tenancy *tenancy, const struct change *change)
{
	for (unsigned int which = 0; !tenancy->is_split && which < RIG_MANAGERS; which++)
		if (tenancy->rig->managers[which] && !(change->holders >> which & 1) &&
		    loop_now_us(tenancy->rig->loop) > tenancy->started_us[which] + LIVE_US)
			world_fail(tenancy->world,
				   "an acknowledged change is at every live standby",
				   "manager %u lacks \"%s\"", which, change->summary);
}

/* The managers' own word decides only which losses have an excuse. */
static void observe(struct tenancy *tenancy)
{
	unsigned int running = 0, survivors = 0;

	for (unsigned int which = 0; which < RIG_MANAGERS; which++) {
		running |= (unsigned int)(tenancy->rig->managers[which] != NULL) << which;
		survivors |= (unsigned int)(tenancy->starts[which] == tenancy->world->starts[which])
			     << which;
		if (!(survivors >> which & 1))
			tenancy->started_us[which] = loop_now_us(tenancy->rig->loop);
		tenancy->starts[which] = tenancy->world->starts[which];
	}
	for (struct change *change = tenancy->changes; change < tenancy->changes + tenancy->count;
	     change++) {
		change->holders &= running & survivors;
		change->is_in_safe_hands &= change->holders && !tenancy->is_split;
		for (unsigned int which = 0; which < RIG_MANAGERS; which++)
			if (running >> which & 1 && has_change(tenancy, which, change))
				change->holders |= 1U << which;
		if (!change->was_acknowledged && !change->ticket.result) {
			change->was_acknowledged = true;
			change->is_in_safe_hands = change->holders && !tenancy->is_split;
			check_acknowledged(tenancy, change);
		}
	}
}

static void on_answer(void *tenancy)
{
	observe(tenancy);
}

static bool was_refused(const struct change *change)
{
	return change->ticket.result == -EIO && !change->holders;
}

static void change_at(struct tenancy *tenancy, unsigned int which)
{
	struct change *change = &tenancy->changes[tenancy->count];

	*change = (struct change){ .maker = which,
				   .order.lacks_ipoib = true,
				   .ticket.wake = tenancy->answer_timer };
	change->order.tenant = below(tenancy, LIVE_TENANTS);
	change->order.hosts = 1 + below(tenancy, (1U << tenancy->host_count) - 1);
	change->order.removes = !below(tenancy, 3);
	change->order.is_limited = !below(tenancy, 4);
	change->order.summary = change->summary;
	snprintf(change->summary, sizeof(change->summary), "soak %u", (unsigned int)tenancy->count);
	if (live_change_submit(tenancy->rig, which, change->order, &change->ticket))
		return;
	world_tell(tenancy->world, "change \"%s\" at manager %u: tenant %u %s hosts %#x",
		   change->summary, which, change->order.tenant,
		   change->order.removes ? "loses" : "gains", (unsigned int)change->order.hosts);
	for (struct change *earlier = tenancy->changes; earlier < change; earlier++)
		if (!was_refused(earlier) && !has_change(tenancy, which, earlier))
			earlier->is_forked = change->is_forked = true;
	tenancy->count++;
}

static void change_at_every_master(void *context)
{
	struct tenancy *tenancy = context;
	struct manager *const *managers = tenancy->rig->managers;

	observe(tenancy);
	for (unsigned int which = 0; which < RIG_MANAGERS && tenancy->count < MOST_CHANGES; which++)
		if (managers[which] && manager_status(managers[which]).state == SM_MASTER)
			change_at(tenancy, which);
}

struct tenancy *tenancy_create(struct world *world)
{
	struct tenancy *tenancy = xcalloc(1, sizeof(*tenancy));

	tenancy->world = world;
	tenancy->rig = world->rig;
	tenancy->rng = (struct rng){ world->seed << 16 ^ 0x7e4a47 };
	/* A port needs room for the default key, and for that of its tenant in the file. */
	tenancy->is_active =
		below(tenancy, 3) && !world->is_large &&
		lab_pkey_capacity(world->rig->lab, rig_host(world->rig, 0)) >= 2 + LIVE_TENANTS;
	tenancy->host_count = MIN(topology_host_count(world->rig->topology), MOST_HOSTS);
	tenancy->timer = loop_timer_create(world->rig->loop, change_at_every_master, tenancy);
	tenancy->answer_timer = loop_timer_create(world->rig->loop, on_answer, tenancy);
	return tenancy;
}

void tenancy_destroy(struct tenancy *tenancy)
{
	for (size_t i = 0; i < tenancy->count; i++)
		change_ticket_drop(&tenancy->changes[i].ticket);
	loop_timer_destroy(tenancy->timer);
	loop_timer_destroy(tenancy->answer_timer);
	free(tenancy);
}

void tenancy_stir(struct tenancy *tenancy)
{
	if (!tenancy->is_active)
		return;
	if (below(tenancy, 2))
		change_at_every_master(tenancy);
	observe(tenancy);
	loop_timer_start(tenancy->timer, pick_time(tenancy, SECONDS(10)));
}

void tenancy_note_fault(struct tenancy *tenancy, bool may_split)
{
	tenancy->is_split |= may_split;
	observe(tenancy);
}

static unsigned int held_by(const struct tenancy *tenancy, unsigned int host, unsigned int tenant)
{
	uint16_t key = live_key_held(tenancy->rig, rig_host(tenancy->rig, host), tenant);

	if (!key)
		return HOLDS_NONE;
	return key & PKEY_FULL ? HOLDS_FULL : HOLDS_LIMITED;
}

/* 0 if the change is not about that host and tenant. */
static unsigned int asked_by(const struct change *change, unsigned int host, unsigned int tenant)
{
	if (change->order.tenant != tenant || !(change->order.hosts >> host & 1) ||
	    was_refused(change))
		return 0;
	if (change->order.removes)
		return HOLDS_NONE;
	return change->order.is_limited ? HOLDS_LIMITED : HOLDS_FULL;
}

void tenancy_check_port(struct tenancy *tenancy, uint32_t port)
{
	for (unsigned int tenant = 0; tenant < LIVE_TENANTS; tenant++) {
		uint16_t key = live_key_held(tenancy->rig, port, tenant);
		unsigned int asked = 0;

		for (unsigned int host = 0; key && host < tenancy->host_count; host++)
			for (size_t i = 0;
			     rig_host(tenancy->rig, host) == port && i < tenancy->count; i++)
				asked |= asked_by(&tenancy->changes[i], host, tenant);
		/* A policy that is held back gives a limited key for a full one. */
		if (key && !(asked & (key & PKEY_FULL ? HOLDS_FULL : HOLDS_FULL | HOLDS_LIMITED)))
			world_fail(tenancy->world, "no access that nobody asked for",
				   "%s holds the P_Key %#x", WORLD_LABEL(tenancy->world, port),
				   key);
	}
}

void tenancy_confirm_policy(struct tenancy *tenancy)
{
	int master = rig_master(tenancy->rig);

	if (!tenancy->count || master < 0 ||
	    !outside_problems(tenancy->rig, (unsigned int)master, "partitions_held", NULL))
		return;
	world_tell(tenancy->world, "confirm the policy of manager %d", master);
	world_reload_manager(tenancy->world, (unsigned int)master);
	rig_run(tenancy->rig, SECONDS(5));
}

static bool must_stand(const struct change *change)
{
	return change->was_acknowledged &&
	       (change->is_in_safe_hands || (change->holders && !change->is_forked));
}

static void check_host(const struct tenancy *tenancy, unsigned int host, unsigned int tenant)
{
	const struct change *last_sure = NULL;
	unsigned int allowed = HOLDS_NONE;

	for (const struct change *change = tenancy->changes;
	     change < tenancy->changes + tenancy->count; change++) {
		unsigned int asked = asked_by(change, host, tenant);

		if (asked && must_stand(change)) {
			last_sure = change;
			allowed = 0;
		}
		allowed |= asked;
	}
	if (!(held_by(tenancy, host, tenant) & allowed))
		world_fail(tenancy->world, "no acknowledged change is lost",
			   "host %u does not hold what \"%s\" or a later change asked for", host,
			   last_sure ? last_sure->summary : "");
}

static void check_standbys(const struct tenancy *tenancy, unsigned int master)
{
	const struct rig *rig = tenancy->rig;

	for (unsigned int which = 0; which < RIG_MANAGERS; which++)
		for (size_t i = 0; rig->managers[which] && i < tenancy->count; i++)
			if (has_change(tenancy, which, &tenancy->changes[i]) !=
			    has_change(tenancy, master, &tenancy->changes[i]))
				world_fail(tenancy->world, "standbys are in step",
					   "manager %u differs in \"%s\"", which,
					   tenancy->changes[i].summary);
}

static bool is_as_cabled(const struct rig *rig)
{
	for (uint32_t port = 0; port < rig->topology->port_count; port++)
		if (lab_peer(rig->lab, port) != rig->topology->ports[port].peer)
			return false;
	return true;
}

void tenancy_check_recovery(struct tenancy *tenancy, unsigned int master)
{
	const struct rig *rig = tenancy->rig;
	bool *connected = world_connected_to(tenancy->world, rig->ports[master]);

	observe(tenancy);
	for (size_t i = 0; i < tenancy->count; i++)
		if (tenancy->changes[i].ticket.result == -EINPROGRESS)
			world_fail(tenancy->world, "every change is answered", "not \"%s\"",
				   tenancy->changes[i].summary);
	for (unsigned int host = 0; host < tenancy->host_count; host++)
		for (unsigned int tenant = 0;
		     connected[rig_host(rig, host)] && tenant < LIVE_TENANTS; tenant++)
			check_host(tenancy, host, tenant);
	check_standbys(tenancy, master);
	tenancy->is_split = !is_as_cabled(rig);
	free(connected);
}

/* Pulls or returns the cables between a manager's switch and the others. */
static void isolate(struct tenancy *tenancy, unsigned int which, bool isolates)
{
	const struct rig *rig = tenancy->rig;
	uint32_t port = tenancy->world->manager_ports[which];
	uint32_t inside = rig->topology->ports[port].number ? lab_peer(rig->lab, port) : port;
	const struct node *node = topology_node_of(rig->topology, inside);

	world_tell(tenancy->world, "%s %s", isolates ? "isolate" : "rejoin", node->description);
	for (port = node->first_port + 1; port <= node->first_port + node->port_count; port++)
		if (topology_joins_switches(rig->topology, port))
			(isolates ? lab_unlink : lab_relink)(rig->lab, port);
	tenancy_note_fault(tenancy, true);
}

static void strike_manager(struct tenancy *tenancy)
{
	struct rig *rig = tenancy->rig;
	int master = rig_master(rig);
	unsigned int which = master >= 0 && below(tenancy, 2) ?
				     (unsigned int)master :
				     below(tenancy, tenancy->world->manager_count);
	uint32_t lot = below(tenancy, 6);

	if (lot < 2) {
		world_tell(tenancy->world, "kill manager %u", which);
		rig_kill(rig, which);
	} else if (lot == 2) {
		bool is_full = below(tenancy, 2);

		world_tell(tenancy->world, "%s the disk of manager %u", is_full ? "fill" : "empty",
			   which);
		store_memory_fail_saves(rig->stores[which], is_full ? -ENOSPC : 0);
	}
	observe(tenancy);
	if (lot % 2 || lot == 4)
		world_start_manager(tenancy->world, below(tenancy, tenancy->world->manager_count));
	observe(tenancy);
}

bool tenancy_storm(struct tenancy *tenancy)
{
	struct world *world = tenancy->world;

	if (!tenancy->is_active || world->manager_count < 2 || !is_as_cabled(world->rig))
		return false;

	unsigned int isolated = below(tenancy, world->manager_count);
	uint32_t split_step = below(tenancy, 3 * STORM_STEPS);

	world_tell(world, "only managers and tenants change now");
	for (uint32_t step = 0; step < STORM_STEPS; step++) {
		if (step == split_step)
			isolate(tenancy, isolated, true);
		tenancy_stir(tenancy);
		rig_run(world->rig, pick_time(tenancy, SECONDS(1)));
		observe(tenancy);
		strike_manager(tenancy);
		rig_run(world->rig,
			below(tenancy, 2) ? pick_time(tenancy, SECONDS(5)) : SECONDS(3));
	}
	if (split_step < STORM_STEPS)
		isolate(tenancy, isolated, false);
	for (unsigned int which = 0; which < world->manager_count; which++) {
		store_memory_fail_saves(world->rig->stores[which], 0);
		world_start_manager(world, which);
	}
	observe(tenancy);
	return true;
}
