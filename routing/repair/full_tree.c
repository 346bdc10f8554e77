#include "routing/repair/full_tree.h"

#include <errno.h>

#include "base/alloc.h"
#include "fabric/lids.h"
#include "routing/engines/registry.h"
#include "routing/turns/column.h"

/* With fewer free ports than one in so many, a host finds its place in the gap that it fills. */
enum { PLACES_PER_FREE_PORT = 32 };

/* By switch: how many of its cables lead to a neighbour of the given one. Allocated. */
static uint16_t *count_shared_neighbours(const struct wiring *wiring, uint32_t at)
{
	uint16_t *shared = xcalloc(wiring->switch_count, sizeof(*shared));
	bool *seen = xcalloc(wiring->switch_count, sizeof(*seen));

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t between = wiring->neighbours[slot];

		if (seen[between])
			continue;
		seen[between] = true;
		WIRING_FOR_EACH_CABLE(onward, wiring, between)
			shared[wiring->neighbours[onward]]++;
	}
	free(seen);
	return shared;
}

/*
 * Leaves are an even number of hops from the fullest one. So are the cores of a three-level tree,
 * but those are two hops from it and share few of its neighbours.
 */
static bool *find_leaves(const struct wiring *wiring)
{
	bool *is_leaf = xcalloc(wiring->switch_count, sizeof(*is_leaf));
	uint32_t *hops = xcalloc(2 * (size_t)wiring->switch_count, sizeof(*hops)), fullest = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		if (wiring->switches[at].hosts > wiring->switches[fullest].hosts)
			fullest = at;
	wiring_distances(wiring, fullest, hops, hops + wiring->switch_count);

	uint16_t *shared = count_shared_neighbours(wiring, fullest);

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		is_leaf[at] = hops[at] % 2 == 0 && (hops[at] != 2 || wiring->switches[at].hosts ||
						    2U * shared[at] > wiring->switches[at].cables);
	free(shared);
	free(hops);
	return is_leaf;
}

static bool is_place_for_host(const struct topology *topology, uint32_t port, bool on_leaf)
{
	uint32_t peer = topology->ports[port].peer;

	return peer == NO_INDEX ? on_leaf && !topology->ports[port].avoid :
				  topology_is_host(topology, peer);
}

/* Marks the places in lids. Returns how many are free. */
static uint32_t find_places(struct full_tree *tree, const struct wiring *wiring)
{
	bool *is_leaf = find_leaves(wiring);
	uint32_t hosts = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		const struct node *node = topology_switch(wiring->topology, at);

		hosts += wiring->switches[at].hosts;
		for (unsigned int number = 1; number <= node->port_count; number++) {
			bool is_place = is_place_for_host(wiring->topology,
							  node->first_port + number, is_leaf[at]);

			tree->lids[wiring_slot(wiring, at, number)] = is_place;
			tree->places += is_place;
		}
	}
	free(is_leaf);
	return tree->places - hosts;
}

static int add_host(struct topology_builder *builder, uint64_t *guid)
{
	int handle;

	/* Far apart, since its port takes the next GUID. */
	do {
		*guid += 16;
		handle = topology_builder_add(
			builder, &(struct node){ .guid = *guid, .type = NODE_CA, .port_count = 1 });
	} while (handle == -EEXIST);
	return handle;
}

/* The switches and the cables between them, with a made-up host in each place. */
static struct topology *build_topology(const struct full_tree *tree, const struct wiring *wiring)
{
	struct topology_builder *builder = topology_builder_create();
	uint64_t guid = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		topology_builder_add(builder, topology_switch(wiring->topology, at));
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		int at = (int)wiring_switch_of(wiring, slot);
		uint8_t number = wiring_port_of(wiring, slot);

		if (tree->lids[slot]) {
			topology_builder_link(builder, at, number, add_host(builder, &guid), 1);
		} else if (wiring->neighbours[slot] != NO_INDEX) {
			const struct port *real =
				&wiring->topology->ports[wiring_port_index(wiring, slot)];
			struct port *port = topology_builder_port(builder, at, number);

			port->lanes = real->lanes;
			port->speed = real->speed;
			topology_builder_link(builder, at, number, (int)wiring->neighbours[slot],
					      wiring_port_of(wiring, wiring->reverses[slot]));
		}
	}
	return topology_builder_finish(builder);
}

static void read_results(struct full_tree *tree, unsigned int threads)
{
	const struct topology *topology = tree->tables->topology;
	struct wiring *wiring = wiring_create(topology, threads);
	uint32_t *loads = columns_count_loads(wiring, tree->tables, EVERY_LID);
	float *costs = wiring_link_costs(wiring);

	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		tree->peak = MAX(tree->peak, (float)loads[slot] * costs[slot]);
		if (tree->lids[slot])
			tree->lids[slot] =
				topology->ports[topology->ports[wiring_port_index(wiring, slot)]
							.peer]
					.lid;
	}
	free(costs);
	free(loads);
	wiring_destroy(wiring);
}

struct full_tree *full_tree_create(const struct wiring *wiring, const struct routing_input *in,
				   uint8_t lmc)
{
	struct full_tree *tree = xcalloc(1, sizeof(*tree));

	tree->lmc = lmc;
	tree->lids = xcalloc(wiring->slot_count, sizeof(*tree->lids));
	if (find_places(tree, wiring) * PLACES_PER_FREE_PORT < tree->places ||
	    ((tree->places + 1) << lmc) + wiring->switch_count > LID_UNICAST_TOP)
		return tree;

	struct topology *topology = build_topology(tree, wiring);
	/* The other hints name hosts, which are made up here. */
	struct routing_options options = { .threads = in->options->threads,
					   .roots = in->options->roots };
	struct routing_input full = { topology, &options, NULL, in->cancelled };
	struct error why;

	lids_assign(topology, &(struct lid_rules){ .lmc = lmc });
	tree->tables = tables_create_unfilled(topology);
	if (ftree_engine.route(&full, tree->tables, &why)) {
		tables_unref(tree->tables);
		tree->tables = NULL;
	} else {
		read_results(tree, options.threads);
	}
	topology_unref(topology);
	return tree;
}

void full_tree_destroy(struct full_tree *tree)
{
	if (!tree)
		return;
	tables_unref(tree->tables);
	free(tree->lids);
	free(tree);
}
