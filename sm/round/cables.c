#include "sm/round/cables.h"

#include "base/alloc.h"

/* How long a cable has to stay as it is, after its hold-down, for its falls to be forgiven. */
#define FORGIVEN_AFTER_US SECONDS(60)

enum { FALLS_UNTIL_DAMPED = 2, MAX_DOUBLINGS = 5, IDLE_ROUNDS_UNTIL_AVOIDED = 2 };

struct cable {
	uint8_t key[sizeof(uint64_t) + 1]; /* node GUID and port number */
	UT_hash_handle hh;
	uint64_t changed_us;
	unsigned int falls;
	bool owed; /* its share of the routes */
};

struct cables {
	struct loop *loop;
	struct loop_timer *timer;
	struct cable *known;
	struct cable_list damped;
};

struct cables *cables_create(struct loop *loop, void (*due)(void *context), void *context)
{
	struct cables *cables = xcalloc(1, sizeof(*cables));

	cables->loop = loop;
	cables->timer = loop_timer_create(loop, due, context);
	return cables;
}

void cables_forget(struct cables *cables)
{
	HASH_FREE_ALL(cables->known, free);
	cables->damped.count = 0;
	loop_timer_stop(cables->timer);
}

void cables_destroy(struct cables *cables)
{
	cables_forget(cables);
	loop_timer_destroy(cables->timer);
	free(cables->damped.ports);
	free(cables);
}

static bool joins_switches(const struct topology *topology, uint32_t port)
{
	return topology_node_of(topology, port)->type == NODE_SWITCH &&
	       topology_peer_switch(topology, port) != NO_INDEX;
}

static struct cable *record_of(struct cables *cables, const struct topology *topology,
			       uint32_t port)
{
	struct cable wanted = { .key[sizeof(uint64_t)] = topology->ports[port].number };
	struct cable *cable;

	if (!joins_switches(topology, port))
		return NULL;
	wire_put64(wanted.key, topology_node_of(topology, port)->guid);
	HASH_FIND(hh, cables->known, wanted.key, sizeof(wanted.key), cable);
	if (!cable) {
		cable = xmemdup(&wanted, sizeof(wanted));
		HASH_ADD(hh, cables->known, key, sizeof(cable->key), cable);
	}
	return cable;
}

void cables_note_fall(struct cables *cables, const struct topology *topology, uint32_t port)
{
	struct cable *cable = record_of(cables, topology, port);

	if (!cable)
		return;
	cable->falls++;
	cable->changed_us = loop_now_us(cables->loop);
}

void cables_note_rise(struct cables *cables, const struct topology *topology, uint32_t port)
{
	struct cable *cable = record_of(cables, topology, port);

	if (!cable)
		return;
	cable->owed = true;
	cable->changed_us = loop_now_us(cables->loop);
}

/* They have no routes, and are owed their share as soon as they can be used. */
static void note_avoided(struct cables *cables, const struct topology *topology)
{
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology->ports[port].avoid && port <= topology->ports[port].peer)
			record_of(cables, topology, port)->owed = true;
}

static void avoid(struct topology *topology, uint32_t port)
{
	if (port != NO_INDEX && joins_switches(topology, port))
		topology->ports[port].avoid = topology->ports[topology->ports[port].peer].avoid =
			true;
}

static void avoid_node(struct topology *topology, uint32_t node)
{
	for (unsigned int number = 1;
	     node != NO_INDEX && number <= topology->nodes[node].port_count; number++)
		avoid(topology, topology->nodes[node].first_port + number);
}

/* Whether another switch sends it packets for hosts that are not its own. */
static bool carries_transit(const struct tables *routes, uint64_t guid)
{
	const struct topology *topology = routes->topology;
	uint32_t node = topology_find_node(topology, guid);

	for (unsigned int number = 1;
	     node != NO_INDEX && number <= topology->nodes[node].port_count; number++) {
		uint32_t port = topology->nodes[node].first_port + number;
		uint32_t sender = topology_peer_switch(topology, port);

		for (unsigned int lid = 1; sender != NO_INDEX && lid <= topology->top_lid; lid++) {
			uint32_t host = topology_find_lid(topology, lid);

			if (tables_port(routes, sender, lid) ==
				    topology->ports[topology->ports[port].peer].number &&
			    host != NO_INDEX && topology_is_host(topology, host) &&
			    topology->ports[topology->ports[host].peer].node != node)
				return true;
		}
	}
	return false;
}

/*
 * A mute switch goes on forwarding, so it is left alone for as long as its table is right. Leading
 * routes round one that nobody passes through would only move those of its own hosts.
 */
static bool cannot_follow(struct device *device, const struct topology *topology,
			  const struct tables *routes)
{
	device->bypassed = device->failing && !device->lft_complete &&
			   (device->bypassed || !routes || carries_transit(routes, device->guid));
	return device->bypassed || device->lft_refusals ||
	       device->switch_info.lft_cap <= topology->top_lid;
}

static void avoid_troubled(struct topology *topology, struct subnet *subnet,
			   const struct tables *routes)
{
	HASH_FOR_EACH(device, subnet->devices) {
		if (!device_is_switch(device))
			continue;
		if (cannot_follow(device, topology, routes))
			avoid_node(topology, device->node);
		if (!device_is_touched(device))
			continue;
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->info.state != PORT_ACTIVE &&
			    (device->failing || port->idle_rounds >= IDLE_ROUNDS_UNTIL_AVOIDED))
				avoid(topology,
				      topology->nodes[device->node].first_port + port->number);
	}
}

static uint64_t held_until_us(const struct cable *cable, const struct options *options)
{
	unsigned int doublings = MIN(MAX(cable->falls, 1) - 1, MAX_DOUBLINGS);

	return cable->changed_us ?
		       cable->changed_us + (SECONDS(options->link_hold_down) << doublings) :
		       0;
}

void cables_decide(struct cables *cables, struct subnet *subnet, const struct drains *drains,
		   const struct options *options, const struct tables *routes,
		   struct topology *topology, struct cable_list *restored)
{
	uint64_t now_us = loop_now_us(cables->loop);
	struct cable_list *damped = &cables->damped;
	struct cable *cable, *following;

	drains_mark_avoided(drains, topology);
	avoid_troubled(topology, subnet, routes);
	restored->count = damped->count = 0;
	loop_timer_stop(cables->timer);
	HASH_ITER(hh, cables->known, cable, following) {
		uint32_t port = topology_find_port(topology, wire_get64(cable->key),
						   cable->key[sizeof(uint64_t)]);
		uint64_t until_us = held_until_us(cable, options);
		bool cabled = port != NO_INDEX && joins_switches(topology, port);

		if (cabled && now_us < until_us) {
			if (cable->falls >= FALLS_UNTIL_DAMPED) {
				avoid(topology, port);
				*ARRAY_PUSH(damped->ports, damped->count, damped->capacity) = port;
			}
			loop_timer_start_within(cables->timer, until_us - now_us);
		} else if (cabled && cable->owed && !topology->ports[port].avoid) {
			*ARRAY_PUSH(restored->ports, restored->count, restored->capacity) = port;
			cable->owed = false;
		} else if (now_us >= until_us + FORGIVEN_AFTER_US) {
			HASH_DEL(cables->known, cable);
			free(cable);
		}
	}
	note_avoided(cables, topology);
}

const struct cable_list *cables_damped(const struct cables *cables)
{
	return &cables->damped;
}
