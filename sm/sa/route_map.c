#include "sm/sa/route_map.h"

#include "base/alloc.h"
#include "base/digest.h"

/* Every rate is a multiple of the unit. */
enum { NO_SWITCH = UINT16_MAX, RATE_UNIT_MBPS = 500, UNKNOWN_RATE = UINT16_MAX };

struct hop {
	uint16_t next_switch, rate;
	uint8_t mtu;
};

/* The switch port that delivers a LID. */
struct delivery {
	uint16_t switch_index;
	uint8_t number;
};

struct route_map {
	const struct tables *tables;
	unsigned int width, references;
	struct hop *hops;	     /* width for each switch, by port number */
	struct delivery *deliveries; /* by LID */
	/* A hash table of the end ports by GUID, with linear probing. It is under half full. */
	uint32_t *end_ports;
	uint32_t end_port_mask;
	/* Any cable between switches, if all are alike and all routes deliver: none need be
	 * followed. */
	const struct hop *typical;
};

static struct hop hop_of(const struct topology *topology, const struct node *node,
			 unsigned int number)
{
	if (!number || number > node->port_count)
		return (struct hop){ NO_SWITCH, UNKNOWN_RATE, MTU_CODE_HIGHEST };

	const struct port *port = &topology->ports[node->first_port + number];
	uint32_t mbps = link_rate_mbps(port->lanes, port->speed);

	return (struct hop){
		.next_switch = (uint16_t)topology_peer_switch(topology, node->first_port + number),
		.rate = mbps ? (uint16_t)(mbps / RATE_UNIT_MBPS) : UNKNOWN_RATE,
		.mtu = port->mtu ? port->mtu : MTU_CODE_HIGHEST,
	};
}

static struct delivery delivery_of(const struct topology *topology, unsigned int lid)
{
	uint32_t owner = topology_find_lid(topology, lid);
	uint32_t port = owner == NO_INDEX ? NO_INDEX : topology_delivery_port(topology, owner);

	if (port == NO_INDEX)
		return (struct delivery){ NO_SWITCH, 0 };
	return (struct delivery){ (uint16_t)topology_node_of(topology, port)->switch_index,
				  topology->ports[port].number };
}

static const struct hop *find_typical(const struct hop *hops, size_t count)
{
	const struct hop *typical = NULL;

	for (size_t i = 0; i < count; i++) {
		if (hops[i].next_switch == NO_SWITCH)
			continue;
		if (typical && (hops[i].mtu != typical->mtu || hops[i].rate != typical->rate))
			return NULL;
		typical = &hops[i];
	}
	return typical;
}

/* The slot that has the GUID's port, or else the empty one where that belongs. */
static uint32_t *end_port_slot(const struct route_map *map, uint64_t guid)
{
	const struct port *ports = map->tables->topology->ports;
	uint32_t at = (uint32_t)digest_add(0, guid) & map->end_port_mask;

	while (map->end_ports[at] != NO_INDEX && ports[map->end_ports[at]].guid != guid)
		at = (at + 1) & map->end_port_mask;
	return &map->end_ports[at];
}

static void index_end_ports(struct route_map *map)
{
	const struct topology *topology = map->tables->topology;
	uint32_t size = 1;

	while (size <= 2 * topology->end_port_count)
		size *= 2;
	map->end_port_mask = size - 1;
	map->end_ports = xreallocarray(NULL, size, sizeof(*map->end_ports));
	for (uint32_t at = 0; at < size; at++)
		map->end_ports[at] = NO_INDEX;
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		*end_port_slot(map, topology->ports[topology->end_ports[i]].guid) =
			topology->end_ports[i];
}

struct route_map *route_map_create(const struct tables *tables, bool complete)
{
	const struct topology *topology = tables->topology;
	struct route_map *map = xcalloc(1, sizeof(*map));

	map->tables = tables;
	map->references = 1;
	for (uint32_t at = 0; at < topology->switch_count; at++)
		map->width = MAX(map->width, topology_switch(topology, at)->port_count + 1U);
	map->hops = xcalloc((size_t)topology->switch_count * map->width, sizeof(*map->hops));
	for (uint32_t at = 0; at < topology->switch_count; at++)
		for (unsigned int number = 0; number < map->width; number++)
			map->hops[at * map->width + number] =
				hop_of(topology, topology_switch(topology, at), number);
	map->deliveries = xcalloc(topology->top_lid + 1U, sizeof(*map->deliveries));
	for (unsigned int lid = 0; lid <= topology->top_lid; lid++)
		map->deliveries[lid] = delivery_of(topology, lid);
	index_end_ports(map);
	if (complete)
		map->typical = find_typical(map->hops, (size_t)topology->switch_count * map->width);
	return map;
}

struct route_map *route_map_ref(struct route_map *map)
{
	map->references++;
	return map;
}

void route_map_unref(struct route_map *map)
{
	if (!map || --map->references)
		return;
	free(map->hops);
	free(map->deliveries);
	free(map->end_ports);
	free(map);
}

uint32_t route_map_find_end_port(const struct route_map *map, uint64_t guid)
{
	return *end_port_slot(map, guid);
}

static void pass_hop(struct bottleneck *least, const struct hop *hop)
{
	least->mtu = MIN(least->mtu, hop->mtu);
	if (hop->rate != UNKNOWN_RATE)
		least->mbps = MIN(least->mbps, hop->rate * (uint32_t)RATE_UNIT_MBPS);
}

/* Gives the next switch, or NO_SWITCH where the route ends. */
static uint16_t advance(const struct route_map *map, uint16_t at, uint16_t lid,
			struct route_outcome *outcome)
{
	unsigned int number = tables_port(map->tables, at, lid);

	if (number >= map->width)
		return NO_SWITCH;

	const struct hop *hop = &map->hops[at * map->width + number];

	pass_hop(&outcome->least, hop);
	outcome->delivered =
		at == map->deliveries[lid].switch_index && number == map->deliveries[lid].number;
	return hop->next_switch;
}

/* Follows both directions in one loop, so that their cache misses overlap. */
void route_map_follow(const struct route_map *map, const uint16_t lids[2],
		      struct route_outcome outcomes[2])
{
	uint16_t there = map->deliveries[lids[0]].switch_index;
	uint16_t back = map->deliveries[lids[1]].switch_index;

	outcomes[0] = outcomes[1] =
		(struct route_outcome){ .least = { MTU_CODE_HIGHEST, UNKNOWN_MBPS } };
	if (map->typical && there != back && there != NO_SWITCH && back != NO_SWITCH) {
		outcomes[0].delivered = true;
		pass_hop(&outcomes[0].least, map->typical);
		outcomes[1] = outcomes[0];
		return;
	}
	for (unsigned int hops = 0; hops < ROUTE_MAX_HOPS && (there & back) != NO_SWITCH; hops++) {
		if (there != NO_SWITCH)
			there = advance(map, there, lids[1], &outcomes[0]);
		if (back != NO_SWITCH)
			back = advance(map, back, lids[0], &outcomes[1]);
	}
}
