#include "routing/graph/wiring.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/engine.h"

/* Below this many table entries, waking a thread takes longer than the work. */
enum { PARALLEL_ENTRIES = 1 << 20 };

static uint32_t *indices_create(size_t count)
{
	return memset(xreallocarray(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

/* What a port is to a switch that it is cabled to. Reading this is quicker than its node. */
enum { FAR_HOST = NO_INDEX - 1, FAR_OTHER = NO_INDEX };

/* By port index: the index of its switch, or else one of the above. Allocated. */
static uint32_t *find_owners(const struct topology *topology)
{
	uint32_t *owners = xreallocarray(NULL, topology->port_count, sizeof(*owners));

	for (const struct node *node = topology->nodes;
	     node < topology->nodes + topology->node_count; node++) {
		uint32_t owner = node->type == NODE_SWITCH ? node->switch_index :
				 node->is_aggregation	   ? FAR_OTHER :
							     FAR_HOST;

		for (unsigned int number = 0; number <= node->port_count; number++)
			owners[node->first_port + number] = owner;
	}
	return owners;
}

/* first_ports has the index of port 0 for each switch. */
static void read_switch(struct wiring *wiring, const uint32_t *owners, const uint32_t *first_ports,
			uint32_t at)
{
	const struct port *ports = wiring->topology->ports, *own = ports + first_ports[at];
	uint32_t *neighbours = wiring->neighbours + wiring_slot(wiring, at, 0);
	uint32_t *reverses = wiring->reverses + wiring_slot(wiring, at, 0);
	unsigned int port_count = topology_switch(wiring->topology, at)->port_count;
	uint32_t width = wiring->width, hosts = 0, cables = 0;

	for (unsigned int number = 1; number <= port_count; number++) {
		uint32_t peer = own[number].peer;
		uint32_t owner = peer == NO_INDEX ? FAR_OTHER : owners[peer];

		if (owner < FAR_HOST) {
			neighbours[number] = owner;
			reverses[number] = owner * width + peer - first_ports[owner];
			wiring->switches[at].cabled[number / 64] |= (uint64_t)1 << number % 64;
			cables++;
		} else if (owner == FAR_HOST) {
			hosts += ports[peer].lid != 0;
		}
	}
	wiring->switches[at].cables = cables;
	wiring->switches[at].hosts = hosts;
	wiring->host_count += hosts;
	if (hosts)
		wiring->leaves[wiring->leaf_count++] = at;
}

/* Breadth first, over the switches whose distance is still NO_INDEX. Returns how many it found. */
static uint32_t search(const struct wiring *wiring, uint32_t from, uint32_t *distances,
		       uint32_t *queue)
{
	uint32_t count = 1;

	queue[0] = from;
	distances[from] = 0;
	for (uint32_t head = 0; head < count && count < wiring->switch_count; head++) {
		for (unsigned int port = 1; port < wiring->width; port++) {
			uint32_t next = wiring_next(wiring, queue[head], port);

			if (next != NO_INDEX && distances[next] == NO_INDEX) {
				distances[next] = distances[queue[head]] + 1;
				queue[count++] = next;
			}
		}
	}
	return count;
}

void wiring_distances(const struct wiring *wiring, uint32_t from, uint32_t *distances,
		      uint32_t *queue)
{
	memset(distances, 0xff, wiring->switch_count * sizeof(*distances));
	search(wiring, from, distances, queue);
}

static void find_components(struct wiring *wiring)
{
	uint32_t *distances = indices_create(wiring->switch_count);
	uint32_t *queue = indices_create(wiring->switch_count);

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		if (distances[at] != NO_INDEX)
			continue;
		for (uint32_t found = search(wiring, at, distances, queue); found--;)
			wiring->switches[queue[found]].component = wiring->component_count;
		wiring->component_count++;
	}
	free(distances);
	free(queue);
}

static void find_deliveries(struct wiring *wiring, const uint32_t *owners,
			    const uint32_t *first_ports)
{
	const struct topology *topology = wiring->topology;

	wiring->lid_count = (topology->top_lid / LFT_BLOCK_LIDS + 1U) * LFT_BLOCK_LIDS;
	wiring->deliveries = indices_create(wiring->lid_count);
	wiring->host_lids = xcalloc(wiring->lid_count, sizeof(*wiring->host_lids));
	for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
		uint32_t end = topology->lid_ports[lid];
		uint32_t port =
			end == NO_INDEX || owners[end] < FAR_HOST ? end : topology->ports[end].peer;

		if (port == NO_INDEX || owners[port] >= FAR_HOST)
			continue;
		wiring->deliveries[lid] =
			wiring_slot(wiring, owners[port], port - first_ports[owners[port]]);
		wiring->host_lids[lid] = owners[end] == FAR_HOST;
	}
}

struct wiring *wiring_create(const struct topology *topology, unsigned int threads)
{
	struct wiring *wiring = xcalloc(1, sizeof(*wiring));
	struct routing_options options = { .threads = threads };
	uint32_t *owners = find_owners(topology);
	uint32_t *first_ports = indices_create(topology->switch_count);

	wiring->topology = topology;
	wiring->switch_count = topology->switch_count;
	wiring->width = 1;
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		wiring->width = MAX(wiring->width, topology_switch(topology, at)->port_count + 1U);
		first_ports[at] = topology_switch(topology, at)->first_port;
	}
	wiring->slot_count = wiring->switch_count * wiring->width;
	wiring->switches = xcalloc(wiring->switch_count, sizeof(*wiring->switches));
	wiring->neighbours = indices_create(wiring->slot_count);
	wiring->reverses = indices_create(wiring->slot_count);
	wiring->leaves = indices_create(wiring->switch_count);
	for (uint32_t at = 0; at < wiring->switch_count; at++)
		read_switch(wiring, owners, first_ports, at);
	find_components(wiring);
	find_deliveries(wiring, owners, first_ports);
	free(owners);
	free(first_ports);
	wiring->threads = (size_t)wiring->switch_count * wiring->lid_count < PARALLEL_ENTRIES ?
				  1 :
				  routing_threads(&(struct routing_input){ .topology = topology,
									   .options = &options });
	return wiring;
}

void wiring_destroy(struct wiring *wiring)
{
	if (!wiring)
		return;
	free(wiring->switches);
	free(wiring->neighbours);
	free(wiring->reverses);
	free(wiring->deliveries);
	free(wiring->host_lids);
	free(wiring->leaves);
	free(wiring);
}

uint32_t wiring_load_bound(const struct wiring *wiring)
{
	uint32_t *component_hosts = xcalloc(wiring->component_count, sizeof(*component_hosts));
	uint32_t bound = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		component_hosts[wiring->switches[at].component] += wiring->switches[at].hosts;
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		const struct wiring_switch *leaf = &wiring->switches[at];
		uint32_t routes = leaf->hosts * (component_hosts[leaf->component] - leaf->hosts);

		if (leaf->cables)
			bound = MAX(bound, howmany(routes, leaf->cables));
	}
	free(component_hosts);
	return bound;
}

/* A link of unknown rate counts as a common one. The common rate is found by a majority vote. */
float *wiring_link_costs(const struct wiring *wiring)
{
	float *costs = xcalloc(wiring->slot_count, sizeof(*costs));
	uint32_t mbps = 0, common = 1, votes = 0;
	const struct port *last = NULL;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		const struct port *ports =
			wiring->topology->ports + topology_switch(wiring->topology, at)->first_port;

		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			const struct port *port = &ports[slot - wiring_slot(wiring, at, 0)];

			if (!last || port->lanes != last->lanes || port->speed != last->speed)
				mbps = link_rate_mbps(port->lanes, port->speed);
			last = port;
			if (!mbps)
				continue;
			costs[slot] = (float)mbps;
			common = votes ? common : mbps;
			votes = mbps == common ? votes + 1 : votes - 1;
		}
	}
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		costs[slot] = costs[slot] > 0 ? (float)common / costs[slot] : 1;
	return costs;
}

bool wiring_has_same_cables(const struct wiring *one, const struct wiring *other)
{
	if (one->switch_count != other->switch_count || one->width != other->width)
		return false;
	for (uint32_t at = 0; at < one->switch_count; at++)
		if (topology_switch(one->topology, at)->guid !=
		    topology_switch(other->topology, at)->guid)
			return false;
	return !memcmp(one->reverses, other->reverses, one->slot_count * sizeof(*one->reverses));
}
