#include "routing/repair/full_fabric.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/lids.h"
#include "routing/engines/registry.h"
#include "routing/engines/tree/leaves.h"
#include "routing/turns/column.h"

/*
 * No full fabric is made unless at least one host port in this many is free. With fewer, an
 * ordinary repair routes a new host well enough.
 */
enum { PLACES_PER_FREE_PORT = 32 };

enum { LEAVES_TO_TRY = 32, MOST_SWITCHES_PER_LEAF = 6 };

/* Of the switches that are not yet tried: one with the most hosts, and then the most free ports. */
static uint32_t likeliest_leaf(const struct wiring *wiring, const bool *is_tried)
{
	uint32_t best = NO_INDEX, highest = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		uint32_t score = wiring->switches[at].hosts << 8 |
				 (topology_switch(wiring->topology, at)->port_count -
				  wiring->switches[at].cables);

		if (!is_tried[at] && score > highest) {
			highest = score;
			best = at;
		}
	}
	return best;
}

/* Finds all leaves, starting from one. False if they are too few for a fat tree. */
static bool spread_leaves(const struct graph *graph, bool *is_leaf)
{
	uint32_t count = 0;

	if (!leaves_add_siblings(graph, is_leaf))
		return false;
	leaves_add_other_pods(graph, is_leaf);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		count += is_leaf[at];
	return count * MOST_SWITCHES_PER_LEAF >= graph->switch_count;
}

/*
 * The manager's own switch may hang off the tree, so others are tried too. If none will do as a
 * leaf, the fabric is no tree, and any switch may get hosts.
 */
static bool *find_leaves(const struct wiring *wiring)
{
	struct graph *graph = graph_create(wiring->topology);
	bool *is_leaf = xcalloc(wiring->switch_count, sizeof(*is_leaf));
	bool *is_tried = xcalloc(wiring->switch_count, sizeof(*is_tried)), is_tree = false;

	for (uint32_t tries = 0, at; tries < LEAVES_TO_TRY && !is_tree &&
				     (at = likeliest_leaf(wiring, is_tried)) != NO_INDEX;
	     tries++) {
		memset(is_leaf, false, wiring->switch_count);
		is_leaf[at] = is_tried[at] = true;
		is_tree = spread_leaves(graph, is_leaf);
	}
	if (!is_tree)
		memset(is_leaf, true, wiring->switch_count);
	free(is_tried);
	graph_destroy(graph);
	return is_leaf;
}

static bool is_place_for_host(const struct topology *topology, uint32_t port, bool on_leaf)
{
	uint32_t peer = topology->ports[port].peer;

	return peer == NO_INDEX ? on_leaf && !topology->ports[port].avoid :
				  topology_is_host(topology, peer);
}

bool full_fabric_is_far_off(const struct wiring *wiring)
{
	if (!wiring->switch_count)
		return false;

	bool *is_leaf = find_leaves(wiring);
	uint32_t empty_leaves = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		const struct node *node = topology_switch(wiring->topology, at);
		bool has_place = false;

		for (unsigned int number = 1; number <= node->port_count; number++)
			has_place |= is_place_for_host(wiring->topology, node->first_port + number,
						       is_leaf[at]);
		empty_leaves += has_place && !wiring->switches[at].hosts;
	}
	free(is_leaf);
	return empty_leaves >= MAX(wiring->leaf_count, 2);
}

/* Marks in lids the ports that have a host or may get one. Returns how many are free. */
static uint32_t find_places(struct full_fabric *full, const struct wiring *wiring)
{
	bool *is_leaf = find_leaves(wiring);

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		const struct node *node = topology_switch(wiring->topology, at);

		for (unsigned int number = 1; number <= node->port_count; number++) {
			bool is_place = is_place_for_host(wiring->topology,
							  node->first_port + number, is_leaf[at]);

			full->lids[wiring_slot(wiring, at, number)] = is_place;
			full->places += is_place;
		}
	}
	free(is_leaf);
	return full->places - wiring->host_count;
}

static int add_host(struct topology_builder *builder, uint64_t *guid)
{
	int handle;

	/* The GUIDs are spaced out, since each host's port takes the GUID after its node's. */
	do {
		*guid += 16;
		handle = topology_builder_add(
			builder, &(struct node){ .guid = *guid, .type = NODE_CA, .port_count = 1 });
	} while (handle == -EEXIST);
	return handle;
}

/* The switches and the cables between them, with a made-up host in each place. */
static struct topology *build_topology(const struct full_fabric *full, const struct wiring *wiring)
{
	struct topology_builder *builder = topology_builder_create();
	uint64_t guid = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		topology_builder_add(builder, topology_switch(wiring->topology, at));
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		int at = (int)wiring_switch_of(wiring, slot);
		uint8_t number = wiring_port_of(wiring, slot);

		if (full->lids[slot]) {
			topology_builder_link(builder, at, number, add_host(builder, &guid), 1);
		} else if (wiring->neighbours[slot] != NO_INDEX) {
			const struct port *real =
				&wiring->topology->ports[wiring_port_index(wiring, slot)];
			struct port *port = topology_builder_port(builder, at, number);

			port->lanes = real->lanes;
			port->speed = real->speed;
			port->vls = real->vls;
			topology_builder_link(builder, at, number, (int)wiring->neighbours[slot],
					      wiring_port_of(wiring, wiring->reverses[slot]));
		}
	}
	return topology_builder_finish(builder);
}

struct full_fabric *full_fabric_create(const struct wiring *wiring, uint8_t lmc)
{
	struct full_fabric *full = xcalloc(1, sizeof(*full));

	full->lmc = lmc;
	full->lids = xcalloc(wiring->slot_count, sizeof(*full->lids));
	if (find_places(full, wiring) * PLACES_PER_FREE_PORT < full->places ||
	    ((full->places + 1) << lmc) + wiring->switch_count > LID_UNICAST_TOP)
		return full;

	struct topology *topology = build_topology(full, wiring);

	lids_assign(topology, &(struct lid_rules){ .lmc = lmc });
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		uint32_t port =
			topology_switch(topology, wiring_switch_of(wiring, slot))->first_port +
			wiring_port_of(wiring, slot);

		if (full->lids[slot])
			full->lids[slot] = topology->ports[topology->ports[port].peer].lid;
	}
	full->topology = topology;
	return full;
}

void full_fabric_destroy(struct full_fabric *full)
{
	if (!full)
		return;
	tables_unref(full->tables);
	topology_unref(full->topology);
	free(full->lids);
	free(full);
}

void full_fabric_set_tables(struct full_fabric *full, const struct tables *tables)
{
	struct wiring *wiring = wiring_create(full->topology, 1);
	uint32_t *loads = columns_count_loads(wiring, tables, EVERY_LID);
	float *costs = wiring_link_costs(wiring);

	full->tables = tables;
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		full->peak = MAX(full->peak, (float)loads[slot] * costs[slot]);
	free(costs);
	free(loads);
	wiring_destroy(wiring);
}

void full_fabric_route_as_tree(struct full_fabric *full, const struct routing_input *in)
{
	if (!full->topology)
		return;

	/* The other hints name hosts, which are made up here. */
	struct routing_options options = { .threads = in->options->threads,
					   .roots = in->options->roots };
	struct routing_input input = { full->topology, &options, NULL, in->cancelled };
	struct tables *tables = tables_create_unfilled(full->topology);
	struct error why;

	if (ftree_engine.route(&input, tables, &why))
		tables_unref(tables);
	else
		full_fabric_set_tables(full, tables);
}

/* An aggregation node, like any further LID of a switch, is routed as its switch is. */
static unsigned int stand_in_for(const struct full_fabric *full, const struct wiring *wiring,
				 unsigned int lid)
{
	const struct topology *real = wiring->topology;
	uint32_t slot = wiring->deliveries[lid];
	unsigned int offset = lid - real->ports[real->lid_ports[lid]].lid;

	if (wiring_is_host_lid(wiring, lid))
		return offset >> full->lmc ? 0 : full->lids[slot] + offset;
	return full->topology
		->ports[topology_switch(full->topology, wiring_switch_of(wiring, slot))->first_port]
		.lid;
}

static void copy_column(struct tables *tables, unsigned int lid, const struct tables *from,
			unsigned int from_lid)
{
	for (size_t at = 0; at < tables->topology->switch_count; at++) {
		tables->ports[at * tables->stride + lid] =
			from->ports[at * from->stride + from_lid];
		if (tables->vl_plan && tables->vl_plan->path_sls)
			tables->vl_plan->path_sls[at * tables->stride + lid] =
				from->vl_plan->path_sls[at * from->stride + from_lid];
	}
}

struct tables *full_fabric_restrict(const struct full_fabric *full, const struct wiring *wiring)
{
	struct tables *tables = tables_carry_over(full->tables, wiring->topology);

	memset(tables->ports, NO_ROUTE, (size_t)wiring->switch_count * tables->stride);
	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		uint32_t slot = wiring->deliveries[lid];

		if (slot == NO_INDEX)
			continue;
		if (!stand_in_for(full, wiring, lid)) {
			tables_unref(tables);
			return NULL;
		}
		copy_column(tables, lid, full->tables, stand_in_for(full, wiring, lid));
		tables_row(tables, wiring_switch_of(wiring, slot))[lid] =
			wiring_port_of(wiring, slot);
	}
	return tables;
}
