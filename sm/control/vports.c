#include "sm/control/vports.h"

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/membership.h"
#include "sm/control/request.h"

const struct vports *vports_of_end_port(const struct manager *manager,
					const struct topology *topology, uint32_t port)
{
	return manager_vports(manager, topology_place(topology, port));
}

bool is_port_or_function(const struct manager *manager, const struct topology *topology,
			 uint64_t guid)
{
	return topology_find_end_port(topology, guid) != NO_INDEX ||
	       manager_find_vport(manager, guid);
}

/* How many slots of its table count as memberships. */
static unsigned int served_slots(const struct vport *vport)
{
	return vport->is_served ? vport_pkey_capacity(vport) : 0;
}

void vports_count_members(const struct manager *manager, const struct topology *topology,
			  json_t *partitions)
{
	if (!manager_status(manager).served_vports)
		return;

	uint32_t *holders = xcalloc(UINT16_MAX + 1, sizeof(*holders));
	json_t *row;
	size_t index;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		const struct vports *vports =
			vports_of_end_port(manager, topology, topology->end_ports[i]);

		FOR_EACH_FUNCTION(vport, vports)
			for (unsigned int slot = served_slots(vport); slot--;)
				holders[vport->pkeys[slot]]++;
	}
	json_array_foreach(partitions, index, row) {
		uint64_t pkey = json_get_guid(row, "pkey") & PKEY_BASE_MASK;

		json_put_count(row, "full",
			       (uint64_t)json_get_integer(row, "full") + holders[pkey | PKEY_FULL]);
		json_put_count(row, "limited",
			       (uint64_t)json_get_integer(row, "limited") + holders[pkey]);
	}
	free(holders);
}

/* Describes a function by its physical port, with its own port_guid, lid and index. */
static json_t *describe_function(const struct topology *topology, uint32_t port,
				 const struct vport *vport)
{
	json_t *item = describe_port(topology, port);

	json_put(item, "port_guid", describe_guid(vport->info.guid));
	json_put_count(item, "lid", vport_lid(vport));
	json_put_count(item, "vport", vport->index);
	return item;
}

void vports_list_members(const struct manager *manager, const struct topology *topology,
			 uint16_t pkey, uint32_t first, uint32_t end, json_t *members)
{
	for (uint32_t i = first; i < MIN(end, topology->end_port_count); i++) {
		uint32_t port = topology->end_ports[i];
		const struct vports *vports = vports_of_end_port(manager, topology, port);

		FOR_EACH_FUNCTION(vport, vports)
			for (unsigned int slot = served_slots(vport); slot--;) {
				if ((vport->pkeys[slot] & PKEY_BASE_MASK) != pkey)
					continue;

				json_t *row = describe_function(topology, port, vport);

				json_put_text(row, "membership",
					      membership_name(vport->pkeys[slot]));
				json_array_append_new(members, row);
			}
	}
}

static json_t *describe_pkeys(const struct vport *vport)
{
	if (!vport_pkeys_are_known(vport))
		return json_null();

	json_t *keys = json_array();

	for (unsigned int slot = 0; slot < vport_pkey_capacity(vport); slot++)
		if (vport->pkeys[slot] & PKEY_BASE_MASK)
			json_array_append_new(keys, describe_pkey(vport->pkeys[slot]));
	return keys;
}

static json_t *describe_vport(const struct control_call *call, uint32_t port,
			      const struct vport *vport)
{
	json_t *item = describe_function(call->view->topology, port, vport);

	json_put(item, "physical_port_guid", json_guid(call->view->topology->ports[port].guid));
	json_put(item, "node_guid", describe_guid(vport->node.node_guid));
	json_put_text(item, "description", vport->description);
	json_put_text(item, "state", describe_port_state(vport->listed_state));
	json_put_flag(item, "own_lid", vport->info.needs_lid);
	json_put(item, "pkeys", describe_pkeys(vport));
	json_put_flag(item, "checks_passed", vport_is_proven(vport));
	json_put_flag(item, "served", vport->is_served);
	json_put_text(item, "problem", manager_vport_trouble(call->control->manager, vport));
	return item;
}

static void run_vports(struct control_call *call)
{
	call->state = xcalloc(1, sizeof(uint32_t));
}

/* The cursor is a position among the end ports, and the state is the last index listed there. */
static json_t *next_vports_item(struct control_call *call)
{
	const struct topology *topology = call->view->topology;
	uint32_t *listed = call->state;

	for (; call->cursor < topology->end_port_count; call->cursor++, *listed = 0) {
		uint32_t port = topology->end_ports[call->cursor];
		const struct vport *vport = vports_next(
			vports_of_end_port(call->control->manager, topology, port), *listed + 1);

		if (vport) {
			*listed = vport->index;
			return describe_vport(call, port, vport);
		}
	}
	return NULL;
}

const struct control_request vports_request = {
	.name = "vports",
	.shows_tenants = true,
	.needs_view = true,
	.run = run_vports,
	.next_item = next_vports_item,
};
