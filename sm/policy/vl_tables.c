#include "sm/policy/vl_tables.h"

#include <string.h>

#include "base/alloc.h"
#include "mad/smp.h"

enum { EVEN_WEIGHT = 64 };

const struct qos_options *vl_options_of(const struct options *options,
					const struct topology *topology, uint32_t port)
{
	switch (topology_node_of(topology, port)->type) {
	case NODE_SWITCH:
		return &options->qos_ports[topology->ports[port].number ? QOS_SWITCH_EXTERNAL :
									  QOS_SWITCH_PORT0];
	case NODE_ROUTER:
		return &options->qos_ports[QOS_ROUTER];
	default:
		return &options->qos_ports[QOS_CA];
	}
}

/* Tables fold the VLs that a link lacks onto those that it has. */
static unsigned int usable_vls(const struct qos_options *qos, const struct tables *tables,
			       unsigned int vls)
{
	return MAX(1, tables->vl_plan || !qos->max_vls ? vls : MIN(vls, qos->max_vls));
}

uint64_t vl_map_wanted(const struct options *options, const struct tables *tables, uint32_t input,
		       uint32_t output, unsigned int vls)
{
	const struct qos_options *qos = vl_options_of(options, tables->topology, output);
	uint64_t map = tables->vl_plan ? vl_plan_map(tables->vl_plan, input, output) : qos->sl2vl;

	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		if (sl2vl_lookup(map, sl) != VL_DROP)
			map = sl2vl_with(map, sl,
					 sl2vl_lookup(map, sl) % usable_vls(qos, tables, vls));
	return map;
}

static unsigned int weight_in(const struct vlarb_table *table, unsigned int vl)
{
	unsigned int weight = 0;

	for (unsigned int i = 0; i < table->count; i++)
		weight += table->entries[i].vl == vl ? table->entries[i].weight : 0U;
	return weight;
}

/*
 * A VL plan spreads each QoS level over several VLs, none of which may starve. So all have low
 * priority, and each has the share that the options give to its level's VL. The link of an end port
 * has a single VL for each level.
 */
static struct vlarb_table table_for_plan(const struct options *options,
					 const struct qos_options *qos, const struct vl_plan *plan,
					 bool joins_switches)
{
	struct vlarb_table table = { .count = plan->vls };
	unsigned int per_level = MAX(1, plan->vls / plan->qos_levels), heaviest = UINT8_MAX;
	unsigned int weights[SL_COUNT];

	if (!joins_switches && plan->qos_levels > 1) {
		table.count = plan->qos_levels;
		per_level = 1;
	}

	for (unsigned int vl = 0; vl < table.count; vl++) {
		unsigned int configured =
			sl2vl_lookup(qos->sl2vl, vl_plan_qos_sl(plan, vl / per_level));

		weights[vl] = options->qos ? weight_in(&qos->vlarb_high, configured) +
						     weight_in(&qos->vlarb_low, configured) :
					     EVEN_WEIGHT;
		heaviest = MAX(heaviest, weights[vl]);
	}
	for (unsigned int vl = 0; vl < table.count; vl++) {
		table.entries[vl].vl = (uint8_t)vl;
		table.entries[vl].weight = (uint8_t)MAX(1, weights[vl] * UINT8_MAX / heaviest);
	}
	return table;
}

unsigned int vl_arbitration_wanted(const struct options *options, const struct tables *tables,
				   uint32_t port, unsigned int vls, unsigned int block,
				   unsigned int capacity, uint8_t *data)
{
	const struct qos_options *qos = vl_options_of(options, tables->topology, port);
	bool high = block > 2;
	bool joins_switches = topology_node_of(tables->topology, port)->type == NODE_SWITCH &&
			      topology_peer_switch(tables->topology, port) != NO_INDEX;
	unsigned int first = (block - 1) % 2 * VLARB_BLOCK_ENTRIES;
	unsigned int count = capacity > first ? MIN(capacity - first, VLARB_BLOCK_ENTRIES) : 0;
	struct vlarb_table table = high ? qos->vlarb_high : qos->vlarb_low;

	if (tables->vl_plan)
		table = high ? (struct vlarb_table){ .count = 0 } :
			       table_for_plan(options, qos, tables->vl_plan, joins_switches);
	memset(data, 0, SMP_DATA_BYTES);
	for (size_t i = 0; i < count && first + i < table.count; i++) {
		data[2 * i] = (uint8_t)(table.entries[first + i].vl % usable_vls(qos, tables, vls));
		data[2 * i + 1] = table.entries[first + i].weight;
	}
	return count;
}
