#include "tests/soak/storm.h"

#include <errno.h>

#include "base/alloc.h"
#include "tests/soak/functions.h"
#include "tests/soak/tenancy.h"

enum { MOST_FAULTS = 16, MOST_FLAPS = 12, RARE_ODDS = 16, LIFE_ODDS = 10 };

#define LONGEST_PAUSE_US SECONDS(20)
#define CABLE_MOVE_US SECONDS(15)

struct storm {
	struct world *world;
	struct invariants *invariants;
	struct rig *rig;
	struct lab *lab;
	const struct topology *topology;
	uint64_t moving_until_us; /* cables flap and nodes reboot */
	bool *is_twin;		  /* by node */
	bool doomed[RIG_MANAGERS];
};

#define TELL(storm, ...) world_tell((storm)->world, __VA_ARGS__)
#define LABEL(storm, port) WORLD_LABEL((storm)->world, (port))
#define NAME(storm, node) (storm)->topology->nodes[node].description

static uint32_t below(struct storm *storm, uint32_t bound)
{
	return rng_below(&storm->world->rng, bound);
}

static bool one_in(struct storm *storm, uint32_t odds)
{
	return world_one_in(storm->world, odds);
}

static uint32_t pick_switch(struct storm *storm)
{
	return storm->topology->switches[below(storm, storm->topology->switch_count)];
}

static uint32_t pick_node(struct storm *storm)
{
	return one_in(storm, 3) ? pick_switch(storm) : below(storm, storm->topology->node_count);
}

/* A switch port whose link is up, if a few tries find one. The lab ignores one without a cable. */
static uint32_t pick_link(struct storm *storm)
{
	for (int tries = 20;; tries--) {
		const struct node *node = &storm->topology->nodes[pick_switch(storm)];
		uint32_t port = node->first_port + 1 + below(storm, node->port_count);

		if (!tries || lab_peer(storm->lab, port) != NO_INDEX)
			return port;
	}
}

/* The master, half of the time that there is one. */
static unsigned int pick_manager(struct storm *storm)
{
	int master = rig_master(storm->rig);

	return master >= 0 && one_in(storm, 2) ? (unsigned int)master :
						 below(storm, storm->world->manager_count);
}

static int manager_at(const struct storm *storm, uint32_t node)
{
	for (unsigned int which = 0; which < storm->world->manager_count; which++)
		if (storm->topology->ports[storm->world->manager_ports[which]].node == node)
			return (int)which;
	return -1;
}

static void keep_moving(struct storm *storm, uint64_t duration_us)
{
	storm->moving_until_us =
		MAX(storm->moving_until_us, loop_now_us(storm->rig->loop) + duration_us);
}

static void unlink_cable(struct storm *storm)
{
	uint32_t port = pick_link(storm);

	TELL(storm, "unlink %s", LABEL(storm, port));
	lab_unlink(storm->lab, port);
}

static void relink_cables(struct storm *storm)
{
	const struct node *node = &storm->topology->nodes[pick_switch(storm)];

	TELL(storm, "relink all of %s", node->description);
	for (unsigned int number = 1; number <= node->port_count; number++)
		lab_relink(storm->lab, node->first_port + number);
}

static void flap_cable(struct storm *storm)
{
	uint32_t port = pick_link(storm), count = 1 + below(storm, MOST_FLAPS);
	uint64_t period_us = world_pick_time(storm->world, 200, SECONDS(2));

	TELL(storm, "flap %s %u times in %g s each", LABEL(storm, port), count,
	     (double)period_us / 1e6);
	lab_flap(storm->lab, port, count, period_us);
	keep_moving(storm, count * period_us);
}

static void degrade_cable(struct storm *storm)
{
	uint32_t port = pick_link(storm);

	TELL(storm, "degrade %s", LABEL(storm, port));
	lab_degrade(storm->lab, port, one_in(storm, 3) ? 0 : 1, 0);
}

/*
 * By hand, which takes longer than a sweep. If a cable moves between two looks at it, a directed
 * Set reaches the wrong node, and no manager can rule that out.
 */
static void swap_cables(struct storm *storm)
{
	uint32_t one = pick_link(storm), other = pick_link(storm);
	uint32_t ones_peer = lab_peer(storm->lab, one), others_peer = lab_peer(storm->lab, other);

	if (ones_peer == NO_INDEX || others_peer == NO_INDEX || one == other || one == others_peer)
		return;
	TELL(storm, "swap the cables in %s and %s", LABEL(storm, one), LABEL(storm, other));
	/* A flap that is still going on puts a cable back. */
	while (lab_peer(storm->lab, one) != NO_INDEX || lab_peer(storm->lab, other) != NO_INDEX) {
		lab_unlink(storm->lab, one);
		lab_unlink(storm->lab, other);
		rig_run(storm->rig, CABLE_MOVE_US);
	}
	lab_connect(storm->lab, one, others_peer);
	lab_connect(storm->lab, other, ones_peer);
}

static void remove_node(struct storm *storm)
{
	uint32_t node = pick_node(storm);
	uint64_t down_us = world_pick_time(storm->world, MILLISECONDS(1), SECONDS(20));

	if (manager_at(storm, node) >= 0)
		rig_kill(storm->rig, (unsigned int)manager_at(storm, node));
	if (one_in(storm, 3)) {
		TELL(storm, "remove %s", NAME(storm, node));
		lab_remove_node(storm->lab, node);
	} else {
		TELL(storm, "reboot %s for %g s", NAME(storm, node), (double)down_us / 1e6);
		lab_reboot_node(storm->lab, node, down_us);
		keep_moving(storm, down_us);
	}
	invariants_note_power_loss(storm->invariants);
}

static void reset_device(struct storm *storm)
{
	uint32_t manager = storm->world->manager_ports[pick_manager(storm)];
	uint32_t node = one_in(storm, 2) ? pick_node(storm) : storm->topology->ports[manager].node;

	TELL(storm, "reset the device of %s", NAME(storm, node));
	lab_reset_device(storm->lab, node);
}

static void mute_node(struct storm *storm)
{
	uint32_t node = pick_node(storm);

	TELL(storm, "mute %s", NAME(storm, node));
	lab_mute(storm->lab, node, true);
}

static void unmute_all(struct storm *storm)
{
	TELL(storm, "unmute all");
	for (uint32_t node = 0; node < storm->topology->node_count; node++)
		lab_mute(storm->lab, node, false);
}

static void duplicate_guid(struct storm *storm)
{
	uint32_t twin = pick_node(storm), original = pick_node(storm);

	if (twin == original || manager_at(storm, twin) >= 0 ||
	    storm->topology->nodes[twin].type != storm->topology->nodes[original].type)
		return;
	TELL(storm, "%s poses as %s", NAME(storm, twin), NAME(storm, original));
	storm->is_twin[twin] = true;
	invariants_note_identity(storm->invariants, twin, original);
	lab_duplicate_guid(storm->lab, twin, original);
}

static void describe_node(struct storm *storm)
{
	uint32_t node = pick_node(storm);

	TELL(storm, "describe %s", NAME(storm, node));
	lab_describe(storm->lab, node, NAME(storm, node));
}

static double pick_chance(struct storm *storm, double most)
{
	return one_in(storm, 3) ? most * rng_unit(&storm->world->rng) : 0;
}

static void make_noise(struct storm *storm)
{
	uint32_t node = one_in(storm, 2) ? NO_INDEX : pick_node(storm);
	/* A Set that is overtaken by the next undoes it unseen, which only an audit can mend. */
	struct lab_noise noise = { .keeps_order = true };

	noise.loss = pick_chance(storm, 0.3);
	noise.delay = pick_chance(storm, 0.5);
	noise.duplicate = pick_chance(storm, 0.3);
	noise.busy = pick_chance(storm, 0.5);
	noise.reply_loss = pick_chance(storm, 0.5);
	noise.trap_loss = pick_chance(storm, 1);
	noise.delay_us = world_pick_time(storm->world, 10, MILLISECONDS(500));
	TELL(storm,
	     "noise at %s: loss %.2f, delay %.2f by %g s, duplicate %.2f, busy %.2f, "
	     "reply loss %.2f, trap loss %.2f",
	     node == NO_INDEX ? "all" : NAME(storm, node), noise.loss, noise.delay,
	     (double)noise.delay_us / 1e6, noise.duplicate, noise.busy, noise.reply_loss,
	     noise.trap_loss);
	lab_set_noise(storm->lab, node, &noise);
}

static void raise_errors(struct storm *storm)
{
	uint32_t port = pick_link(storm);

	TELL(storm, "errors at %s", LABEL(storm, port));
	lab_raise_counter(storm->lab, port,
			  one_in(storm, 2) ? LAB_INTEGRITY_ERRORS : LAB_BUFFER_OVERRUNS, 50);
}

/* Only holes: a manager cannot avoid closing a loop with an entry that it knows nothing of. */
static void erase_entry(struct storm *storm)
{
	uint32_t node = pick_switch(storm), link = pick_link(storm);
	uint32_t port = storm->topology->end_ports[below(storm, storm->topology->end_port_count)];
	unsigned int lid = lab_port_info(storm->lab, port)->lid;

	if (!storm->world->audits)
		return;
	if (one_in(storm, 2)) {
		TELL(storm, "erase LID %u from %s", lid, NAME(storm, node));
		lab_tamper_lft(storm->lab, node, lid, NO_ROUTE);
	} else {
		TELL(storm, "erase %s from the first MLID", LABEL(storm, link));
		node = storm->topology->ports[link].node;
		lab_tamper_mft(storm->lab, node, LID_MULTICAST_BASE,
			       storm->topology->ports[link].number, false);
	}
	invariants_note_tampering(storm->invariants, node);
}

static void kill_manager(struct storm *storm)
{
	unsigned int which = pick_manager(storm);
	bool is_orderly = one_in(storm, 4);

	TELL(storm, "%s manager %u", is_orderly ? "stop" : "kill", which);
	if (is_orderly)
		rig_stop(storm->rig, which);
	else
		rig_kill(storm->rig, which);
	if (one_in(storm, 2))
		world_start_manager(storm->world, which);
}

static void start_manager(struct storm *storm)
{
	world_start_manager(storm->world, below(storm, storm->world->manager_count));
}

static void kill_while_storing(struct storm *storm)
{
	unsigned int which = pick_manager(storm);

	TELL(storm, "doom manager %u", which);
	storm->doomed[which] = true;
	rig_kill_while_storing(storm->rig, which, one_in(storm, 2));
}

static void fill_disk(struct storm *storm)
{
	unsigned int which = pick_manager(storm);

	TELL(storm, "fill the disk of manager %u", which);
	store_memory_fail_saves(storm->rig->stores[which], -ENOSPC);
}

static void damage_lids(struct storm *storm)
{
	unsigned int which = pick_manager(storm);
	struct store *store = storm->rig->stores[which];
	bool copy_too = rng_below(&storm->world->rare, 2);

	TELL(storm, "kill manager %u, and damage its LIDs%s", which,
	     copy_too ? " and their copy" : "");
	rig_kill(storm->rig, which);
	store->save(store, "lids.json", "{\"version\": 1, \"ports\": [{\"gu", NULL);
	if (copy_too) {
		store->save(store, "lids.json.copy", "", NULL);
		invariants_trust_stores(storm->invariants, false);
	}
	world_start_manager(storm->world, which);
}

/* Only a lone manager changes its key: a standby that is off meanwhile would never learn it. */
static void reconfigure(struct storm *storm)
{
	struct world *world = storm->world;

	world_pick_engine(world);
	if (world->m_key && world->manager_count == 1)
		world->m_key = rng_next(&world->rng);
	TELL(storm, "reload, with engine %s", world->engine);
	for (unsigned int which = 0; which < world->manager_count; which++)
		world_reload_manager(world, which);
}

static void give_command(struct storm *storm)
{
	struct manager *manager = storm->rig->managers[pick_manager(storm)];
	const struct port *port = &storm->topology->ports[pick_link(storm)];
	struct event_place place = { storm->topology->nodes[port->node].guid, port->number };
	struct error refusal;

	if (manager && one_in(storm, 2)) {
		TELL(storm, "rebalance");
		manager_rebalance(manager, &refusal);
	} else if (manager) {
		TELL(storm, "drain %s port %u", NAME(storm, port->node), port->number);
		rig_drain(manager, place, true, &refusal);
	}
}

/* As another manager may leave it: a cable that is out is still part of a multicast tree. */
static void return_stale_trunk(struct storm *storm)
{
	uint32_t ends[2] = { pick_link(storm) };

	ends[1] = lab_peer(storm->lab, ends[0]);
	if (ends[1] == NO_INDEX || topology_node_of(storm->topology, ends[1])->type != NODE_SWITCH)
		return;
	TELL(storm, "unlink %s; then kill every manager, put it in the first MLID and relink it",
	     LABEL(storm, ends[0]));
	tenancy_note_fault(storm->world->tenancy, true);
	lab_unlink(storm->lab, ends[0]);
	rig_run(storm->rig, SECONDS(1));
	for (unsigned int which = 0; which < storm->world->manager_count; which++)
		rig_kill(storm->rig, which);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const struct port *end = &storm->topology->ports[ends[i]];

		lab_tamper_mft(storm->lab, end->node, LID_MULTICAST_BASE, end->number, true);
		invariants_note_tampering(storm->invariants, end->node);
	}
	lab_relink(storm->lab, ends[0]);
	start_manager(storm);
}

/* The hosts that run no manager, in random order. Allocated. */
static uint32_t *list_hosts(struct world *world, uint32_t *count)
{
	const struct topology *topology = world->rig->topology;
	uint32_t *nodes = xcalloc(topology->node_count, sizeof(*nodes));

	*count = 0;
	for (uint32_t node = 0; node < topology->node_count; node++)
		if (topology->nodes[node].type != NODE_SWITCH &&
		    !topology->nodes[node].is_aggregation && !world_runs_manager(world, node))
			nodes[(*count)++] = node;
	rng_shuffle(&world->life, nodes, *count);
	return nodes;
}

static void switch_hosts_off(struct world *world, struct invariants *invariants,
			     uint32_t one_in_so_many)
{
	uint32_t count, *nodes = list_hosts(world, &count);

	world_tell(world, "switch off %u hosts", howmany(count, one_in_so_many));
	for (uint32_t i = 0; i < howmany(count, one_in_so_many); i++)
		lab_remove_node(world->rig->lab, nodes[i]);
	invariants_note_power_loss(invariants);
	free(nodes);
}

bool storm_keep_hosts_off(struct world *world, struct invariants *invariants)
{
	if (rng_below(&world->life, LIFE_ODDS))
		return false;
	switch_hosts_off(world, invariants, 1);
	return true;
}

void storm_boot_hosts(struct world *world)
{
	uint32_t count, *nodes = list_hosts(world, &count);
	uint32_t longest_gap_us =
		(uint32_t)SECONDS(20) / MAX(count, 1) >> rng_below(&world->life, 12);

	world_tell(world, "boot %u hosts", count);
	rig_run(world->rig, rng_below(&world->life, (uint32_t)SECONDS(20)));
	for (uint32_t i = 0; i < count; i++) {
		rig_run(world->rig, rng_below(&world->life, longest_gap_us + 1));
		lab_restore_node(world->rig->lab, nodes[i]);
	}
	free(nodes);
}

static void slow_some_links(struct storm *storm)
{
	struct rng *life = &storm->world->life;

	for (uint32_t left = 1 + rng_below(life, 3), tries = 0; left && tries < 100; tries++) {
		uint32_t port = rng_below(life, storm->topology->port_count);

		if (!topology_joins_switches(storm->topology, port))
			continue;
		TELL(storm, "degrade %s for good", LABEL(storm, port));
		lab_degrade(storm->lab, port, 1, 0);
		left--;
	}
}

static const struct {
	void (*strike)(struct storm *storm);
	unsigned int weight;
} faults[] = {
	{ unlink_cable, 8 }, { relink_cables, 5 },	{ flap_cable, 4 },    { degrade_cable, 2 },
	{ swap_cables, 2 },  { remove_node, 8 },	{ reset_device, 2 },  { mute_node, 3 },
	{ unmute_all, 3 },   { duplicate_guid, 3 },	{ describe_node, 1 }, { make_noise, 6 },
	{ raise_errors, 1 }, { erase_entry, 2 },	{ kill_manager, 6 },  { start_manager, 6 },
	{ fill_disk, 1 },    { kill_while_storing, 3 }, { damage_lids, 1 },   { reconfigure, 3 },
	{ give_command, 2 },
};

static bool may_split(void (*fault)(struct storm *storm))
{
	return fault != kill_manager && fault != start_manager && fault != fill_disk &&
	       fault != kill_while_storing && fault != damage_lids;
}

static void strike(struct storm *storm)
{
	uint32_t total = 0;
	size_t fault = 0;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		total += faults[i].weight;
	for (uint32_t lot = below(storm, total); lot >= faults[fault].weight; fault++)
		lot -= faults[fault].weight;
	tenancy_stir(storm->world->tenancy);
	functions_stir(storm->world->functions);
	tenancy_note_fault(storm->world->tenancy, may_split(faults[fault].strike));
	faults[fault].strike(storm);
	tenancy_note_fault(storm->world->tenancy, false);
}

static bool has_sent(struct rig *rig, void *sets)
{
	return lab_record(rig->lab)->sets >= *(uint64_t *)sets;
}

/* Rounds are short, so waiting for a time alone would seldom end inside one. */
static void pause_a_while(struct storm *storm)
{
	uint64_t sets = lab_record(storm->lab)->sets + world_pick_time(storm->world, 1, 300);

	if (one_in(storm, 2))
		rig_run_until(storm->rig, has_sent, &sets, LONGEST_PAUSE_US);
	else
		rig_run(storm->rig, world_pick_time(storm->world, 10, LONGEST_PAUSE_US));
}

static void calm_fabric(struct storm *storm)
{
	unmute_all(storm);
	lab_stop_counters(storm->lab);
	lab_set_noise(storm->lab, NO_INDEX, NULL);
	for (uint32_t node = 0; node < storm->topology->node_count; node++) {
		lab_set_noise(storm->lab, node, NULL);
		if (!storm->is_twin[node])
			continue;
		TELL(storm, "%s is itself again", NAME(storm, node));
		lab_duplicate_guid(storm->lab, node, node);
		/* It may hold the M_Key of the other GUID, and only a restart unlocks it. */
		if (storm->world->m_key || storm->world->is_locked || one_in(storm, 2)) {
			lab_remove_node(storm->lab, node);
			/* A Set for its former self would lock it again. */
			if (storm->world->has_port_keys)
				rig_run(storm->rig, CABLE_MOVE_US);
			lab_restore_node(storm->lab, node);
		}
	}
}

static void calm_managers(struct storm *storm)
{
	unsigned int needed = below(storm, storm->world->manager_count);

	for (unsigned int which = 0; which < storm->world->manager_count; which++) {
		store_memory_fail_saves(storm->rig->stores[which], 0);
		if (storm->doomed[which]) {
			TELL(storm, "kill manager %u, if it has not stored since", which);
			rig_kill(storm->rig, which);
		}
		if (which == needed || one_in(storm, 2))
			world_start_manager(storm->world, which);
	}
	tenancy_note_fault(storm->world->tenancy, false);
}

/* To each other, and to a switch that is running. */
static bool are_managers_connected(const struct storm *storm)
{
	const struct world *world = storm->world;
	unsigned int first = 0;

	while (!storm->rig->managers[first])
		first++;

	bool *connected = world_connected_to(world, world->manager_ports[first]);
	uint32_t links = 0, apart = 0;

	for (uint32_t port = 0; port < storm->topology->port_count; port++)
		links += connected[port] && lab_peer(storm->lab, port) != NO_INDEX;
	for (unsigned int which = 0; which < world->manager_count; which++)
		apart += storm->rig->managers[which] && !connected[world->manager_ports[which]];
	free(connected);
	return links && !apart;
}

static void mend(struct storm *storm)
{
	TELL(storm, "restore every node and cable");
	for (uint32_t node = 0; node < storm->topology->node_count; node++)
		lab_restore_node(storm->lab, node);
	for (uint32_t port = 0; port < storm->topology->port_count; port++)
		lab_relink(storm->lab, port);
}

/* Swapped cables can split a fabric. */
static void recable(struct storm *storm)
{
	TELL(storm, "put every cable where it was");
	for (uint32_t port = 0; port < storm->topology->port_count; port++)
		if (lab_peer(storm->lab, port) != storm->topology->ports[port].peer)
			lab_unlink(storm->lab, port);
	rig_run(storm->rig, CABLE_MOVE_US);
	for (uint32_t port = 0; port < storm->topology->port_count; port++)
		if (lab_peer(storm->lab, port) != storm->topology->ports[port].peer)
			lab_connect(storm->lab, port, storm->topology->ports[port].peer);
}

void storm_rage(struct world *world, struct invariants *invariants)
{
	struct storm storm = {
		.world = world,
		.invariants = invariants,
		.rig = world->rig,
		.lab = world->rig->lab,
		.topology = world->rig->topology,
		.is_twin = xcalloc(world->rig->topology->node_count, sizeof(bool)),
	};

	if (!rng_below(&world->rare, RARE_ODDS)) {
		TELL(&storm, "lose every trap");
		tenancy_note_fault(world->tenancy, true);
		lab_set_noise(storm.lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
	}
	if (!rng_below(&world->rare, RARE_ODDS))
		return_stale_trunk(&storm);
	if (!rng_below(&world->life, LIFE_ODDS))
		slow_some_links(&storm);
	if (storm_keep_hosts_off(world, invariants))
		storm_boot_hosts(world);
	for (uint32_t left = 1 + below(&storm, MOST_FAULTS); left; left--) {
		pause_a_while(&storm);
		strike(&storm);
	}
	pause_a_while(&storm);
	if (storm.moving_until_us > loop_now_us(storm.rig->loop))
		rig_run(storm.rig, storm.moving_until_us - loop_now_us(storm.rig->loop));
	calm_fabric(&storm);
	calm_managers(&storm);
	if (one_in(&storm, 3) || !are_managers_connected(&storm))
		mend(&storm);
	if (!are_managers_connected(&storm))
		recable(&storm);
	if (!rng_below(&world->life, LIFE_ODDS))
		switch_hosts_off(world, invariants, 4);
	free(storm.is_twin);
}
