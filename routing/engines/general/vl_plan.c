#include "routing/engines/general/vl_plan.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

enum { MAX_DATA_VLS = 15, CLASS_COUNT = 16 };

static unsigned int qos_levels(const struct tree_set *tree_set)
{
	const struct routing_options *options = tree_set->in->options;

	return routing_options_level_is_top_bit(options) ? 2 : MAX(1, options->qos_levels);
}

/*
 * Sets vls to what the options and every cable between switches allow. Returns the port that limits
 * it, or NO_INDEX if the options do.
 */
static uint32_t find_narrowest(const struct tree_set *tree_set, unsigned int *vls)
{
	const struct topology *topology = tree_set->in->topology;
	uint32_t narrowest = NO_INDEX;

	*vls = MIN(MAX(1, tree_set->in->options->vls), MAX_DATA_VLS);
	for (uint32_t port = 0; port < topology->port_count; port++) {
		unsigned int own = topology->ports[port].vls;

		if (own && own < *vls && tree_set->bundles->cables->port_links[port] != NO_INDEX) {
			*vls = own;
			narrowest = port;
		}
	}
	return narrowest;
}

unsigned int vl_plan_vl_budget(const struct tree_set *tree_set)
{
	unsigned int vls;

	find_narrowest(tree_set, &vls);
	return MAX(1, vls / qos_levels(tree_set));
}

unsigned int vl_plan_sl_budget(const struct tree_set *tree_set)
{
	return MAX(1, SL_COUNT / qos_levels(tree_set));
}

int vl_plan_refuse(const struct tree_set *tree_set, const char *need, struct error *why)
{
	unsigned int vls;
	uint32_t narrowest = find_narrowest(tree_set, &vls);
	char levels[48] = "";

	if (qos_levels(tree_set) > 1)
		snprintf(levels, sizeof(levels), " for each of %u QoS levels",
			 qos_levels(tree_set));
	if (narrowest == NO_INDEX)
		return error_set(why, -ENOTSUP, "%s%s, and routing_vls allows %u", need, levels,
				 vls);
	return error_set(why, -ENOTSUP, "%s%s, and the cable at %s has %u", need, levels,
			 topology_label(tree_set->in->topology, narrowest).text, vls);
}

static unsigned int fewest_end_port_vls(const struct topology *topology)
{
	unsigned int fewest = MAX_DATA_VLS;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		const struct port *port = &topology->ports[topology->end_ports[i]];

		if (port->vls && port->peer != NO_INDEX)
			fewest = MIN(fewest, port->vls);
	}
	return fewest;
}

/* No credit loop runs through an end port, so its cable needs only keep the QoS levels apart. */
static uint64_t make_map(const struct vl_scheme *scheme, const struct vl_plan *plan,
			 unsigned int end_port_vls, unsigned int input, unsigned int output)
{
	uint64_t map = 0;

	for (unsigned int sl = 0; sl < SL_COUNT; sl++) {
		unsigned int level = sl / plan->sls_per_level % plan->qos_levels;
		unsigned int own_sl = sl % plan->sls_per_level % scheme->sls;
		unsigned int vl = level * scheme->vls;

		if (output == CLASS_END_PORT)
			vl = level % end_port_vls;
		else if (scheme->vl_of)
			vl += scheme->vl_of(scheme->context, own_sl, input, output);
		else
			vl += own_sl;
		map = sl2vl_with(map, sl, vl);
	}
	return map;
}

static uint8_t *classify_ports(const struct tree_set *tree_set, const struct vl_scheme *scheme)
{
	const struct topology *topology = tree_set->in->topology;
	const struct bundles *bundles = tree_set->bundles;
	uint8_t *classes = xcalloc(topology->port_count, 1);

	for (uint32_t link = 0; link < tree_set->graph->link_count; link++) {
		uint32_t first_port =
			topology_switch(topology, tree_set->graph->links[link].from)->first_port;

		for (uint32_t cable = bundles->first_cable[link];
		     cable < bundles->first_cable[link + 1]; cable++)
			classes[first_port + bundles->cables->links[cable].port] =
				scheme->link_classes ? scheme->link_classes[link] : CLASS_LINK;
	}
	return classes;
}

void vl_plan_attach(const struct tree_set *tree_set, const struct vl_scheme *scheme,
		    struct tables *out)
{
	if (scheme->vls < 2)
		return;
	struct vl_plan *plan = out->vl_plan = xcalloc(1, sizeof(*plan));
	unsigned int levels = qos_levels(tree_set),
		     end_port_vls = fewest_end_port_vls(out->topology);

	plan->vls = (uint8_t)(scheme->vls * levels);
	plan->level_is_top_bit = routing_options_level_is_top_bit(tree_set->in->options);
	plan->sls_per_level = (uint8_t)(plan->level_is_top_bit ? SL_COUNT / 2 : scheme->sls);
	plan->qos_levels = (uint8_t)levels;
	plan->port_classes = classify_ports(tree_set, scheme);
	if (scheme->sls > 1)
		plan->path_sls = xcalloc_huge(tree_set->graph->switch_count, out->stride);
	for (unsigned int input = 0; input < CLASS_COUNT; input++)
		for (unsigned int output = 0; output < CLASS_COUNT; output++)
			plan->maps[input][output] =
				make_map(scheme, plan, end_port_vls, input, output);
}

void vl_plan_remark_one_way(struct error *remark)
{
	error_set(remark, 0,
		  "its SLs are proven safe one way only, and a connection uses one SL both ways");
}

void vl_plan_set_path_sls(const struct tree_set *tree_set, const uint8_t *sls, struct tables *out)
{
	if (out->vl_plan && out->vl_plan->path_sls)
		tree_set_spread(tree_set, sls, 0, out->vl_plan->path_sls, out->stride);
}

struct sl_reader {
	const struct tables *previous;
	const struct topology *topology;
	uint32_t *old_rows; /* by switch */
	uint8_t *sls;
};

/* Of the LIDs that share a tree, the first that had an SL decides. */
static void read_sls(void *context, const struct graph_target *target, unsigned int lid,
		     uint32_t tree)
{
	const struct sl_reader *reader = context;
	const struct tables *previous = reader->previous;
	uint8_t *sls = reader->sls + (size_t)tree * reader->topology->switch_count;

	if (topology_find_lid(previous->topology, lid) == NO_INDEX)
		return;
	for (uint32_t source = 0; source < reader->topology->switch_count; source++) {
		size_t row = reader->old_rows[source];

		if (sls[source] == SL_COUNT && row != NO_INDEX)
			sls[source] = previous->vl_plan->path_sls[row * previous->stride + lid];
	}
}

uint8_t *vl_plan_previous_sls(const struct tree_set *tree_set)
{
	const struct tables *previous = tree_set->in->previous;
	const struct topology *topology = tree_set->in->topology;
	size_t size = (size_t)tree_set->tree_count * topology->switch_count;

	if (!previous || !previous->vl_plan || !previous->vl_plan->path_sls)
		return NULL;
	struct sl_reader reader = {
		.previous = previous,
		.topology = topology,
		.old_rows = xcalloc(topology->switch_count, sizeof(uint32_t)),
		.sls = memset(xmalloc(size), SL_COUNT, size),
	};

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		uint32_t node =
			topology_find_node(previous->topology, topology_switch(topology, at)->guid);

		reader.old_rows[at] =
			node == NO_INDEX ? NO_INDEX : previous->topology->nodes[node].switch_index;
	}
	tree_set_for_each_lid(tree_set, read_sls, &reader);
	free(reader.old_rows);
	return reader.sls;
}
