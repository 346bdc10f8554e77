#include "tests/soak/invariants.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "sm/manager_state.h"
#include "tests/soak/functions.h"
#include "tests/soak/link_changes.h"
#include "tests/soak/loops.h"
#include "tests/soak/tenancy.h"
#include "tests/support/lanes.h"
#include "tests/support/live_change.h"

/* How long the writes may take that a warning was for. */
#define WARNING_US SECONDS(10)

struct kept_port {
	uint16_t lid; /* the last one that it had */
	uint64_t m_key;
	bool lid_may_move, was_twin, has_twin;
	bool is_loose; /* it, or the port that faces it, holds more than its tenant's keys */
};

struct invariants {
	struct world *world;
	const struct lab *lab;
	const struct topology *topology;
	struct kept_port *ports;
	struct loops *loops;
	struct link_changes *link_changes;
	uint64_t sets;
	enum loop_kind loop;
	bool trusts_stores;
	/* The last reading of the fabric after which another wrote to it; they count from 1. */
	unsigned int contested_reading[RIG_MANAGERS];
	const struct topology *planned[RIG_MANAGERS]; /* that of each one's last plan */
	enum excuse excuse;
	/* By manager: its warnings that multicast may form a loop, and when the last one came. */
	unsigned int multicast_warnings[RIG_MANAGERS];
	uint64_t multicast_warned_us[RIG_MANAGERS];

	/* With several VLs. */
	const struct tables *promised; /* the last from which a master gave out SLs */
	bool has_lane_loop;
	unsigned int warnings, warnings_before_promise; /* that SLs change, at the last Set */
};

/* The policy knows a port by the GUID that it reports. */
static uint16_t tenant_of(const struct invariants *invariants, uint32_t port)
{
	if (!topology_is_host(invariants->topology, port))
		return 0;

	uint32_t known_as = topology_find_end_port(invariants->topology,
						   lab_port_guid(invariants->lab, port, 0));

	return known_as == NO_INDEX ? 0 : invariants->world->tenants[known_as];
}

static bool holds_foreign_key(const struct lab *lab, uint32_t port, uint16_t tenant)
{
	for (unsigned int index = lab_pkey_capacity(lab, port); index--;) {
		uint16_t pkey = lab_pkey(lab, port, index);

		/* tenancy.c judges the keys of live partitions. */
		if ((pkey & PKEY_BASE_MASK) >= FIRST_LIVE_PKEY &&
		    (pkey & PKEY_BASE_MASK) != PKEY_DEFAULT)
			continue;
		if (pkey & PKEY_BASE_MASK && pkey != PKEY_DEFAULT && pkey != (tenant | PKEY_FULL))
			return true;
	}
	return false;
}

static bool can_enforce(const struct lab *lab, uint32_t host)
{
	return lab_peer(lab, host) != NO_INDEX && lab_pkey_capacity(lab, lab_peer(lab, host));
}

/* Probing is slow, and needed only where this holds. */
static bool is_loose(const struct invariants *invariants, uint32_t host)
{
	uint32_t facing = lab_peer(invariants->lab, host);
	uint16_t tenant = tenant_of(invariants, host);

	if (!tenant || lab_port_info(invariants->lab, host)->state < PORT_ARMED)
		return false;
	return holds_foreign_key(invariants->lab, host, tenant) ||
	       (can_enforce(invariants->lab, host) &&
		(!lab_port_info(invariants->lab, facing)->enforce_inbound ||
		 holds_foreign_key(invariants->lab, facing, tenant)));
}

/* Behind a switch that is able to filter, a host may also forge its keys. */
static void try_to_mix(const struct invariants *invariants, uint32_t source, uint32_t target)
{
	static const uint16_t partitions[] = { PKEY_DEFAULT, FIRST_TENANT, FIRST_TENANT + 1 };
	struct lab_probe probe = { source, lab_port_info(invariants->lab, target)->lid,
				   .forged = can_enforce(invariants->lab, source) };

	for (size_t i = 0; probe.lid && i < ARRAY_SIZE(partitions); i++) {
		struct probe_result result;

		probe.pkey = partitions[i] | PKEY_FULL;
		lab_probe(invariants->lab, &probe, &result);
		if (probe_result_copies(&result, target))
			world_fail(invariants->world, "tenants never mix",
				   "%s reaches %s in partition %#x",
				   WORLD_LABEL(invariants->world, source),
				   WORLD_LABEL(invariants->world, target), partitions[i]);
		probe_result_free(&result);
	}
}

static void check_tenants(struct invariants *invariants, uint32_t node)
{
	const struct topology *topology = invariants->topology;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t host = topology->end_ports[i], facing = lab_peer(invariants->lab, host);

		if (facing == NO_INDEX)
			continue;
		if (topology->ports[host].node == node || topology->ports[facing].node == node)
			invariants->ports[host].is_loose = is_loose(invariants, host);
		for (uint32_t k = 0;
		     invariants->ports[host].is_loose && k < topology->end_port_count; k++) {
			uint32_t other = topology->end_ports[k];
			uint16_t own = tenant_of(invariants, host),
				 others = tenant_of(invariants, other);

			if (!own || !others || own == others)
				continue;
			try_to_mix(invariants, host, other);
			try_to_mix(invariants, other, host);
		}
	}
}

static bool share_a_lid(const struct port_info *a, const struct port_info *b)
{
	unsigned int lmc = MAX(a->lmc, b->lmc);

	return a->lid && b->lid && a->lid >> lmc == b->lid >> lmc;
}

static void allow_conflicts_to_end(struct invariants *invariants, uint32_t port)
{
	for (uint32_t i = 0; i < invariants->topology->end_port_count; i++) {
		uint32_t other = invariants->topology->end_ports[i];

		if (other != port && share_a_lid(lab_port_info(invariants->lab, port),
						 lab_port_info(invariants->lab, other)))
			invariants->ports[port].lid_may_move =
				invariants->ports[other].lid_may_move = true;
	}
}

/* Once a twin is served under another port's GUID, nothing tells whose LID is that GUID's. */
static void allow_impersonated_to_move(struct invariants *invariants, uint32_t node)
{
	for (uint32_t i = 0; i < invariants->topology->end_port_count; i++) {
		uint32_t port = invariants->topology->end_ports[i];

		if (invariants->topology->ports[port].node != node)
			continue;

		uint32_t original = topology_find_end_port(invariants->topology,
							   lab_port_guid(invariants->lab, port, 0));

		if (original != NO_INDEX && original != port)
			invariants->ports[original].lid_may_move = true;
	}
}

static void check_lids(struct invariants *invariants)
{
	for (uint32_t i = 0; i < invariants->topology->end_port_count; i++) {
		uint32_t port = invariants->topology->end_ports[i];
		struct kept_port *kept = &invariants->ports[port];
		const struct port_info *info = lab_port_info(invariants->lab, port);
		uint16_t lid = info->lid;

		kept->lid_may_move |= !lid && kept->has_twin;
		kept->lid_may_move |= !invariants->trusts_stores && lid == kept->lid &&
				      functions_hold_lid_of(invariants->world->functions, info);
		if (!lid && !invariants->trusts_stores)
			kept->lid = 0;
		if (!lid || lid == kept->lid)
			continue;
		if (kept->lid && !kept->lid_may_move)
			world_fail(invariants->world, "ports keep their LIDs",
				   "%s had %u, and is given %u",
				   WORLD_LABEL(invariants->world, port), kept->lid, lid);
		kept->lid = lid;
		for (uint32_t other = 0; kept->was_twin && other < invariants->topology->port_count;
		     other++)
			invariants->ports[other].lid_may_move |=
				invariants->ports[other].lid == lid;
		if (!invariants->trusts_stores)
			allow_conflicts_to_end(invariants, port);
	}
}

static bool has_stored(struct store *store, uint64_t m_key)
{
	char *keys = NULL, *wanted = xasprintf("0x%016" PRIx64, m_key);
	bool has = !store->load(store, "keys.json", &keys, NULL) && strstr(keys, wanted);

	free(wanted);
	free(keys);
	return has;
}

static unsigned int manager_of(const struct rig *rig, uint32_t sender)
{
	unsigned int which = 0;

	while (rig->ports[which] != sender)
		which++;
	return which;
}

/* Keys that are derived for each port do not appear in the file. */
static void check_keys(struct invariants *invariants, uint32_t sender)
{
	const struct rig *rig = invariants->world->rig;
	unsigned int which = manager_of(rig, sender);

	for (uint32_t i = 0; i < invariants->topology->end_port_count; i++) {
		uint32_t port = invariants->topology->end_ports[i];
		uint64_t m_key = lab_port_info(invariants->lab, port)->m_key;

		if (m_key && m_key != invariants->ports[port].m_key &&
		    !invariants->world->has_port_keys && !has_stored(rig->stores[which], m_key))
			world_fail(invariants->world, "a key is stored before it is set",
				   "not that of %s", WORLD_LABEL(invariants->world, port));
		invariants->ports[port].m_key = m_key;
	}
}

static unsigned int reading_of(const struct invariants *invariants, unsigned int which)
{
	return 1 + rig_events(invariants->world->rig, which, "discovered");
}

/* Each is kept, since Sets may still arrive after their manager has forgotten it. */
static void note_planned_topologies(struct invariants *invariants)
{
	for (unsigned int which = 0; which < invariants->world->manager_count; which++) {
		const struct manager *manager = invariants->world->rig->managers[which];

		if (!manager || !manager->intent.topology)
			continue;

		const struct topology *before = invariants->planned[which];

		invariants->planned[which] = topology_ref(manager->intent.topology);
		topology_unref(before);
	}
}

static void note_contest(struct invariants *invariants, uint32_t sender)
{
	const struct rig *rig = invariants->world->rig;

	for (unsigned int which = 0; which < invariants->world->manager_count; which++) {
		if (!rig->managers[which] || rig->ports[which] == sender ||
		    manager_status(rig->managers[which]).state != SM_MASTER)
			continue;

		bool *connected = world_connected_to(invariants->world, sender);

		if (connected[rig->ports[which]])
			invariants->contested_reading[which] = reading_of(invariants, which);
		free(connected);
	}
}

static bool is_contested(struct invariants *invariants, const struct lab_set *set, const char *loop)
{
	for (unsigned int which = 0; which < invariants->world->manager_count; which++) {
		if (invariants->world->rig->ports[which] == set->sender &&
		    invariants->contested_reading[which] == reading_of(invariants, which)) {
			world_tell(invariants->world, "two masters make %s", loop);
			invariants->excuse = EXCUSE_TWO_MASTERS;
			return true;
		}
	}
	return false;
}

static _Noreturn void blame(const struct invariants *invariants, const struct lab_set *set,
			    const char *loop)
{
	if (world_is_told())
		loops_print_waits(invariants->loops, stderr);
	world_fail(
		invariants->world, "no write creates a loop", "Set(%s, %#x) at %s makes %s",
		smp_attribute_name(set->attribute), set->modifier,
		WORLD_LABEL(invariants->world, invariants->topology->nodes[set->node].first_port),
		loop);
}

/* On hundreds of switches, a search after every Set would take minutes. */
static bool refresh_now_and_then(struct invariants *invariants)
{
	enum { SETS_PER_SEARCH = 400 };

	if (++invariants->sets % SETS_PER_SEARCH)
		return false;
	loops_refresh_all(invariants->loops);
	return true;
}

static bool lacks_link(const struct topology *known, struct event_place end)
{
	uint32_t port = topology_find_port(known, end.node_guid, end.port);

	return port == NO_INDEX || known->ports[port].peer == NO_INDEX;
}

/* Routes are written for the last plan's topology, and trees for the view's. */
static bool is_unread(const struct invariants *invariants, uint32_t sender, uint32_t port)
{
	const struct rig *rig = invariants->world->rig;
	unsigned int which = manager_of(rig, sender);
	const struct view *view = rig->managers[which] ? manager_view(rig->managers[which]) : NULL;
	struct event_place end = topology_place(invariants->topology, port);

	return (view && view->tables &&
		topology_find_node(view->topology, end.node_guid) == NO_INDEX) ||
	       (invariants->planned[which] && lacks_link(invariants->planned[which], end));
}

static bool needs_unread_switch(struct invariants *invariants, const struct lab_set *set,
				const char *text)
{
	struct error other;

	if (invariants->loop != LOOP_WITH_TREES)
		return false;
	for (uint32_t port = 0; port < invariants->topology->port_count; port++)
		if (is_unread(invariants, set->sender, port))
			loops_leave_out(invariants->loops, port);

	bool needs = loops_find(invariants->loops, &other) == LOOP_NONE;

	loops_refresh(invariants->loops, set->node);
	if (needs)
		world_tell(invariants->world, "a switch or cable that was never read makes %s",
			   text);
	if (needs && invariants->excuse == NO_EXCUSE_NEEDED)
		invariants->excuse = EXCUSE_UNREAD_SWITCH;
	return needs;
}

/* Whether the sender has just warned that switches which it cannot write may cause a loop. */
static bool has_warned_of_multicast(struct invariants *invariants, uint32_t sender)
{
	const struct rig *rig = invariants->world->rig;
	unsigned int which = manager_of(rig, sender);
	unsigned int count = rig_events(rig, which, "multicast_unproven");

	if (count != invariants->multicast_warnings[which])
		invariants->multicast_warned_us[which] = loop_now_us(rig->loop);
	invariants->multicast_warnings[which] = count;
	return count &&
	       loop_now_us(rig->loop) - invariants->multicast_warned_us[which] < WARNING_US;
}

static void check_loops(struct invariants *invariants, const struct lab_set *set)
{
	enum loop_kind before = invariants->loop;
	bool has_warned = has_warned_of_multicast(invariants, set->sender);
	struct error loop;

	if (!(invariants->world->is_large ? refresh_now_and_then(invariants) :
					    loops_refresh(invariants->loops, set->node)))
		return;
	invariants->loop = loops_find(invariants->loops, &loop);
	if (invariants->loop >= before || is_contested(invariants, set, loop.text) ||
	    needs_unread_switch(invariants, set, loop.text))
		return;
	if (invariants->loop != LOOP_WITH_TREES || !has_warned)
		blame(invariants, set, loop.text);
	world_tell(invariants->world, "switches that cannot be written make %s", loop.text);
	if (invariants->excuse == NO_EXCUSE_NEEDED)
		invariants->excuse = EXCUSE_FROZEN_SWITCHES;
}

static unsigned int count_sl_warnings(const struct world *world)
{
	unsigned int count = 0;

	for (unsigned int which = 0; which < world->manager_count; which++)
		count += rig_events(world->rig, which, "sls_changed");
	return count;
}

/* Returns whether the master gives out SLs from other tables than at the last Set. */
static bool take_promise(struct invariants *invariants)
{
	int master = rig_master(invariants->world->rig);
	const struct view *view =
		master < 0 ? NULL : manager_view(invariants->world->rig->managers[master]);

	if (!view || !view->tables || view->tables == invariants->promised)
		return false;
	tables_unref(invariants->promised);
	invariants->promised = tables_ref(view->tables);
	invariants->warnings_before_promise = invariants->warnings;
	return true;
}

/* Following every route is slow. */
static bool bears_on_lanes(const struct invariants *invariants, const struct lab_set *set)
{
	const struct node *node = &invariants->topology->nodes[set->node];
	unsigned int output = set->modifier & UINT8_MAX;

	if (set->attribute == UMAD_SM_ATTR_SLVL_TABLE)
		return output <= node->port_count &&
		       lab_port_info(invariants->lab, node->first_port + output)->state ==
			       PORT_ACTIVE;
	return set->attribute == UMAD_SM_ATTR_PORT_INFO ||
	       set->attribute == UMAD_SM_ATTR_LINEAR_FT ||
	       set->attribute == UMAD_SM_ATTR_SWITCH_INFO;
}

static void check_lanes(struct invariants *invariants, const struct lab_set *set)
{
	static const char loop[] = "a credit loop over VLs";
	/* Under other SLs, what the switches held before this Set is not known. */
	bool had_loop = take_promise(invariants) || invariants->has_lane_loop;

	invariants->warnings = count_sl_warnings(invariants->world);
	invariants->has_lane_loop =
		invariants->promised && lanes_have_loop(invariants->lab, invariants->promised);
	if (!invariants->has_lane_loop || had_loop || is_contested(invariants, set, loop))
		return;
	if (invariants->warnings == invariants->warnings_before_promise ||
	    set->attribute == UMAD_SM_ATTR_SLVL_TABLE)
		blame(invariants, set, loop);
	world_tell(invariants->world, "the old SLs make %s", loop);
	if (invariants->excuse == NO_EXCUSE_NEEDED)
		invariants->excuse = EXCUSE_NEW_SLS;
}

static void tell_set(const struct invariants *invariants, const struct lab_set *set)
{
	const struct node *node = &invariants->topology->nodes[set->node];
	unsigned int number = set->modifier & UINT8_MAX;
	struct error result = { "" };

	if (set->attribute == UMAD_SM_ATTR_PORT_INFO && number <= node->port_count) {
		const struct port_info *info =
			lab_port_info(invariants->lab, node->first_port + number);

		error_set(&result, 0, " state %u, LID %u", info->state, info->lid);
	}
	for (unsigned int lid = 1; node->type == NODE_SWITCH && lid < LOOPS_LIDS; lid++)
		if (lab_lft(invariants->lab, set->node, lid) !=
		    loops_route(invariants->loops, set->node, lid))
			error_set(&result, 0, "%s %u:%u>%u", result.text, lid,
				  loops_route(invariants->loops, set->node, lid),
				  lab_lft(invariants->lab, set->node, lid));
	for (unsigned int i = 0; set->attribute == UMAD_SM_ATTR_MCAST_FT && i < LOOPS_MLIDS; i++) {
		uint32_t was = loops_branch(invariants->loops, set->node, i);

		for (number = 1; number <= node->port_count; number++)
			if (lab_mft(invariants->lab, set->node, LID_MULTICAST_BASE + i, number) !=
			    (was >> number & 1))
				error_set(&result, 0, "%s %x%c%u", result.text,
					  LID_MULTICAST_BASE + i, was >> number & 1 ? '-' : '+',
					  number);
	}
	world_tell(invariants->world, "Set(%s, %#x) at %s from %s%s:%s",
		   smp_attribute_name(set->attribute), set->modifier, node->description,
		   topology_node_of(invariants->topology, set->sender)->description,
		   set->status ? ", refused" : "", result.text);
}

static void check_live_keys(const struct invariants *invariants, const struct node *node)
{
	for (uint32_t port = node->first_port + 1;
	     node->type != NODE_SWITCH && port <= node->first_port + node->port_count; port++)
		if (!invariants->ports[port].was_twin)
			tenancy_check_port(invariants->world->tenancy, port);
}

static void on_set(void *context, const struct lab_set *set)
{
	struct invariants *invariants = context;

	if (world_is_told())
		tell_set(invariants, set);
	allow_impersonated_to_move(invariants, set->node);
	check_lids(invariants);
	check_keys(invariants, set->sender);
	note_planned_topologies(invariants);
	note_contest(invariants, set->sender);
	check_loops(invariants, set);
	if (invariants->world->routing_vls > 1 && bears_on_lanes(invariants, set))
		check_lanes(invariants, set);
	check_tenants(invariants, set->node);
	functions_check_set(invariants->world->functions, set);
	if (set->attribute == UMAD_SM_ATTR_PKEY_TABLE)
		check_live_keys(invariants, &invariants->topology->nodes[set->node]);
}

struct invariants *invariants_create(struct world *world)
{
	struct invariants *invariants = xmalloc(sizeof(*invariants));

	*invariants = (struct invariants){
		.world = world,
		.lab = world->rig->lab,
		.topology = world->rig->topology,
		.ports = xcalloc(world->rig->topology->port_count, sizeof(*invariants->ports)),
		.loops = loops_create(world->rig->lab, world->routing_vls == 1),
		.link_changes = link_changes_create(world),
	};
	check_lids(invariants);
	lab_observe_sets(world->rig->lab, on_set, invariants);
	return invariants;
}

void invariants_destroy(struct invariants *invariants)
{
	lab_observe_sets(invariants->world->rig->lab, NULL, NULL);
	loops_destroy(invariants->loops);
	link_changes_destroy(invariants->link_changes);
	tables_unref(invariants->promised);
	for (size_t which = 0; which < RIG_MANAGERS; which++)
		topology_unref(invariants->planned[which]);
	free(invariants->ports);
	free(invariants);
}

void invariants_note_tampering(struct invariants *invariants, uint32_t node)
{
	struct error loop;

	loops_refresh(invariants->loops, node);
	invariants->loop = loops_find(invariants->loops, &loop);
}

void invariants_note_recovery(struct invariants *invariants)
{
	take_promise(invariants);
	invariants->has_lane_loop = false;
	for (uint32_t port = 0; port < invariants->topology->port_count; port++)
		invariants->ports[port].has_twin = false;
	memset(invariants->contested_reading, 0, sizeof(invariants->contested_reading));
}

enum excuse invariants_excuse(const struct invariants *invariants)
{
	return invariants->excuse;
}

void invariants_note_identity(struct invariants *invariants, uint32_t twin, uint32_t original)
{
	if (invariants->topology->nodes[twin].type == NODE_SWITCH)
		link_changes_note_twin_switch(invariants->link_changes);
	for (uint32_t i = 0; i < invariants->topology->end_port_count; i++) {
		uint32_t port = invariants->topology->end_ports[i],
			 node = invariants->topology->ports[port].node;
		struct kept_port *kept = &invariants->ports[port];

		kept->was_twin |= node == twin;
		kept->has_twin |= node == original;
		kept->lid_may_move |= node == twin || (node == original &&
						       !lab_port_info(invariants->lab, port)->lid);
	}
}

void invariants_note_power_loss(struct invariants *invariants)
{
	check_lids(invariants);
}

void invariants_trust_stores(struct invariants *invariants, bool trusted)
{
	invariants->trusts_stores = trusted;
	check_lids(invariants);
	for (uint32_t i = 0; i < invariants->topology->end_port_count; i++) {
		if (trusted)
			invariants->ports[invariants->topology->end_ports[i]].lid_may_move = false;
		else
			allow_conflicts_to_end(invariants, invariants->topology->end_ports[i]);
	}
}
