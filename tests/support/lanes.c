#include "tests/support/lanes.h"

#include "routing/graph/cdg.h"
#include "tests/support/lab_access.h"

bool link_carries_data(const struct lab *lab, uint32_t port)
{
	return lab_peer(lab, port) != NO_INDEX && lab_port_info(lab, port)->state == PORT_ACTIVE &&
	       lab_port_info(lab, lab_peer(lab, port))->state >= PORT_ARMED;
}

/* From the switch port at which a packet enters. False if its way closes a cycle. */
static bool add_route(const struct lab *lab, struct cdg *waits, uint32_t input, unsigned int lid,
		      unsigned int sl)
{
	const struct topology *topology = lab_topology(lab);

	for (uint32_t held = NO_INDEX;;) {
		const struct node *node = topology_node_of(topology, input);
		uint32_t at = topology->ports[input].node;

		if (node->type != NODE_SWITCH || lid > lab_switch_info(lab, at)->lft_top)
			return true;

		unsigned int number = lab_lft(lab, at, lid);
		uint32_t output = node->first_port + number;

		if (number > node->port_count || !link_carries_data(lab, output))
			return true;

		unsigned int vl =
			sl2vl_lookup(lab_sl2vl(lab, output, topology->ports[input].number), sl);

		if (vl == VL_DROP)
			return true;
		if (held != NO_INDEX && !cdg_try_add(waits, held, output * VL_DROP + vl))
			return false;
		held = output * VL_DROP + vl;
		input = lab_peer(lab, output);
	}
}

static bool add_source(const struct lab *lab, struct cdg *waits, const struct tables *promised,
		       uint32_t port)
{
	const struct topology *known = promised->topology;
	uint32_t source = topology_find_end_port(known, lab_port_guid(lab, port, 0));
	bool is_switch = topology_node_of(lab_topology(lab), port)->type == NODE_SWITCH;

	if (source == NO_INDEX || (!is_switch && !link_carries_data(lab, port)))
		return true;
	for (unsigned int lid = 1; lid <= known->top_lid; lid++)
		if (topology_find_lid(known, lid) != NO_INDEX &&
		    !add_route(lab, waits, is_switch ? port : lab_peer(lab, port), lid,
			       tables_path_sl(promised, source, lid, 0)))
			return false;
	return true;
}

bool lanes_have_loop(const struct lab *lab, const struct tables *promised)
{
	const struct topology *topology = lab_topology(lab);
	struct cdg *waits = cdg_create(topology->port_count * VL_DROP);
	bool is_free = true;

	for (uint32_t i = 0; is_free && i < topology->end_port_count; i++)
		is_free = add_source(lab, waits, promised, topology->end_ports[i]);
	cdg_destroy(waits);
	return !is_free;
}
