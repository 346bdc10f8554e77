#include "sm/plan/hidden_routes.h"

#include "base/alloc.h"
#include "routing/graph/cdg.h"
#include "sm/attributes/lft.h"
#include "sm/plan/capture.h"

bool *hidden_lids_find(const struct subnet *subnet)
{
	bool *hidden = NULL;

	SUBNET_FOR_EACH_LISTED(device, subnet)
	DEVICE_FOR_EACH_PORT(port, device) {
		if (!port_is_hidden_exit(port))
			continue;
		for (unsigned int lid = MIN(device->sw.info.lft_top, LID_UNICAST_TOP); lid; lid--) {
			if (lft_cached_port(device, lid) != port->number)
				continue;
			hidden = hidden ? hidden : xcalloc(LID_UNICAST_TOP + 1, sizeof(*hidden));
			hidden[lid] = true;
		}
	}
	return hidden;
}

void hidden_lids_make_room(const bool *hidden, struct topology *topology)
{
	uint16_t top = hidden ? LID_UNICAST_TOP : 0;

	while (top > topology->top_lid && !hidden[top])
		top--;
	if (top <= topology->top_lid)
		return;
	topology->lid_ports =
		xreallocarray(topology->lid_ports, top + 1U, sizeof(*topology->lid_ports));
	while (topology->top_lid < top)
		topology->lid_ports[++topology->top_lid] = NO_INDEX;
}

/* Loads the turns that follow one link, named by the port that sends on it. */
static void load_turns(struct cdg *turns, const struct tables *tables, uint32_t link)
{
	const struct topology *topology = tables->topology;
	uint32_t far = topology_peer_switch(topology, link);
	const struct node *next = topology_switch(topology, far);
	const uint8_t *row = tables_row(tables, topology_node_of(topology, link)->switch_index);
	bool is_taken[UINT8_MAX + 1] = { false };

	for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
		if (row[lid] == topology->ports[link].number)
			is_taken[tables_row(tables, far)[lid]] = true;
	for (unsigned int number = 1; number <= next->port_count; number++)
		if (is_taken[number] &&
		    topology_peer_switch(topology, next->first_port + number) != NO_INDEX)
			cdg_load(turns, link, next->first_port + number, 1);
}

/* The verifier counts only the routes that arrive, and it cannot see that hidden ones do. */
static bool has_cycle_of_turns(const struct tables *tables)
{
	const struct topology *topology = tables->topology;
	struct cdg *turns = cdg_create(topology->port_count);

	for (uint32_t link = 0; link < topology->port_count; link++)
		if (topology_node_of(topology, link)->type == NODE_SWITCH &&
		    topology_peer_switch(topology, link) != NO_INDEX)
			load_turns(turns, tables, link);

	bool has_cycle = !cdg_sort(turns);

	cdg_destroy(turns);
	return has_cycle;
}

struct tables *hidden_routes_keep(bool *hidden, const struct tables *held,
				  const struct tables *goal, bool adds_link)
{
	const struct topology *topology = goal->topology;
	struct tables *kept = NULL;

	for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
		hidden[lid] = hidden[lid] && topology->lid_ports[lid] == NO_INDEX;
		if (hidden[lid] && !kept)
			kept = tables_carry_over(goal, topology);
		for (uint32_t at = 0; hidden[lid] && at < topology->switch_count; at++)
			tables_row(kept, at)[lid] = tables_row(held, at)[lid];
	}
	if (!kept)
		return NULL;
	/* What changes nothing needs no proof, which routes over several VLs would fail. */
	if ((!adds_link &&
	     !memcmp(kept->ports, held->ports, (size_t)held->stride * topology->switch_count)) ||
	    !has_cycle_of_turns(kept))
		return kept;
	tables_unref(kept);
	return NULL;
}
