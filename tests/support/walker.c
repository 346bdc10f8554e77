#include "tests/support/walker.h"

#include "base/alloc.h"

enum { VL_COUNT = 16, LONGEST_WALK = 512 };

/* A channel is port index * VL_COUNT + VL. Its waits form a linked list; entry 0 ends it. */
struct wait {
	uint32_t channel, next;
	bool by_hosts;
};

struct walker {
	const struct tables *tables;
	const struct topology *topology;
	uint32_t *first_wait; /* by channel */
	struct wait *waits;
	size_t wait_count, wait_capacity;
	struct walk_report report;
};

static void note_wait(struct walker *walker, uint32_t from, uint32_t to, bool by_hosts)
{
	uint32_t entry = walker->first_wait[from];

	while (entry && walker->waits[entry].channel != to)
		entry = walker->waits[entry].next;
	if (entry) {
		walker->waits[entry].by_hosts |= by_hosts;
		return;
	}
	*ARRAY_PUSH(walker->waits, walker->wait_count, walker->wait_capacity) =
		(struct wait){ to, walker->first_wait[from], by_hosts };
	walker->first_wait[from] = (uint32_t)walker->wait_count - 1;
}

/* Lists the channels on which a packet leaves switches. Gives their number, or -1 if it is lost. */
static int send_packet(const struct walker *walker, uint32_t source, unsigned int lid,
		       unsigned int sl, uint32_t *channels)
{
	const struct topology *topology = walker->topology;
	const struct vl_plan *plan = walker->tables->vl_plan;
	uint32_t target = topology->lid_ports[lid];
	uint32_t input = topology->ports[source].number ? topology->ports[source].peer : source;
	int count = 0;

	while (input != target) {
		if (input == NO_INDEX || count == LONGEST_WALK)
			return -1;
		const struct node *node = topology_node_of(topology, input);

		if (node->type != NODE_SWITCH)
			return -1;
		unsigned int number = tables_port(walker->tables, node->switch_index, lid);
		uint32_t output = node->first_port + number;

		if (number > node->port_count)
			return -1;
		if (!number)
			return output == target ? count : -1;
		unsigned int vl = plan ? sl2vl_lookup(vl_plan_map(plan, input, output), sl) : 0;

		if (vl == VL_DROP)
			return -1;
		channels[count++] = output * VL_COUNT + vl;
		input = topology->ports[output].peer;
	}
	return count;
}

static void walk_pair(struct walker *walker, uint32_t source, unsigned int lid, unsigned int sl)
{
	const struct topology *topology = walker->topology;
	bool by_hosts = topology_is_host(topology, source) &&
			topology_is_host(topology, topology->lid_ports[lid]);
	uint32_t channels[LONGEST_WALK];
	int count = send_packet(walker, source, lid, sl, channels);

	walker->report.pairs++;
	walker->report.lost_pairs += count < 0;
	walker->report.lost_host_pairs += count < 0 && by_hosts;
	for (int hop = 0; hop < count; hop++) {
		uint32_t port = channels[hop] / VL_COUNT, vl = channels[hop] % VL_COUNT;

		walker->report.narrow_hops +=
			topology->ports[port].vls && vl >= topology->ports[port].vls;
		if (topology_peer_switch(topology, port) != NO_INDEX)
			walker->report.vls |= (uint16_t)(1U << vl);
		if (hop)
			note_wait(walker, channels[hop - 1], channels[hop], by_hosts);
	}
}

/* Labels each switch with the lowest index of any switch that it is connected to. */
static uint32_t *find_islands(const struct topology *topology)
{
	uint32_t *islands = xcalloc(topology->switch_count, sizeof(*islands));

	for (uint32_t at = 0; at < topology->switch_count; at++)
		islands[at] = at;
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t port = 0; port < topology->port_count; port++) {
			uint32_t own = topology_node_of(topology, port)->switch_index;
			uint32_t peer = topology_peer_switch(topology, port);

			if (own != NO_INDEX && peer != NO_INDEX && islands[peer] < islands[own]) {
				islands[own] = islands[peer];
				changed = true;
			}
		}
	}
	return islands;
}

static uint32_t island_of(const struct topology *topology, const uint32_t *islands, uint32_t port)
{
	uint32_t delivery = port == NO_INDEX ? NO_INDEX : topology_delivery_port(topology, port);

	if (delivery == NO_INDEX || !topology->ports[port].lid)
		return NO_INDEX;
	return islands[topology_node_of(topology, delivery)->switch_index];
}

enum visit { UNSEEN, ON_PATH, CLEARED };

static bool leads_to_loop(const struct walker *walker, uint32_t channel, bool hosts_only,
			  uint8_t *visits)
{
	if (visits[channel] != UNSEEN)
		return visits[channel] == ON_PATH;
	visits[channel] = ON_PATH;
	for (uint32_t entry = walker->first_wait[channel]; entry; entry = walker->waits[entry].next)
		if ((walker->waits[entry].by_hosts || !hosts_only) &&
		    leads_to_loop(walker, walker->waits[entry].channel, hosts_only, visits))
			return true;
	visits[channel] = CLEARED;
	return false;
}

static bool has_loop(const struct walker *walker, bool hosts_only)
{
	uint32_t channel_count = walker->topology->port_count * VL_COUNT;
	uint8_t *visits = xcalloc(channel_count, 1);
	bool found = false;

	for (uint32_t channel = 0; channel < channel_count && !found; channel++)
		found = walker->first_wait[channel] &&
			leads_to_loop(walker, channel, hosts_only, visits);
	free(visits);
	return found;
}

static struct walk_report walk(const struct tables *tables, bool any_sl, uint8_t qos_level)
{
	const struct topology *topology = tables->topology;
	uint32_t *islands = find_islands(topology);
	struct walker walker = {
		.tables = tables,
		.topology = topology,
		.first_wait = xcalloc(topology->port_count, VL_COUNT * sizeof(uint32_t)),
	};

	*ARRAY_PUSH(walker.waits, walker.wait_count, walker.wait_capacity) = (struct wait){ 0 };
	for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
		uint32_t target = topology->lid_ports[lid];
		uint32_t island = island_of(topology, islands, target);

		for (uint32_t i = 0; island != NO_INDEX && i < topology->end_port_count; i++) {
			uint32_t source = topology->end_ports[i];

			if (source == target || island_of(topology, islands, source) != island)
				continue;
			if (!any_sl)
				walk_pair(&walker, source, lid,
					  tables_path_sl(tables, source, lid, qos_level));
			for (unsigned int sl = 0; any_sl && sl < SL_COUNT; sl++)
				walk_pair(&walker, source, lid, sl);
		}
	}
	walker.report.loop_all = has_loop(&walker, false);
	walker.report.loop_hosts = walker.report.loop_all && has_loop(&walker, true);
	free(walker.first_wait);
	free(walker.waits);
	free(islands);
	return walker.report;
}

struct walk_report walk_all_pairs(const struct tables *tables, uint8_t qos_level)
{
	return walk(tables, false, qos_level);
}

struct walk_report walk_all_pairs_on_any_sl(const struct tables *tables)
{
	return walk(tables, true, 0);
}
