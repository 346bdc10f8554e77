/* Which port has which LID, going by the port GUIDs in the comments of forwarding tables. */
#include "base/alloc.h"
#include "fabric/dump/table_draft.h"

enum { MAX_LMC = 7 };

static uint32_t find_as_dumped(const struct topology *topology, uint64_t guid)
{
	return topology_find_end_port(topology, guid);
}

/* ibsim ignores a dump's port GUIDs, and uses the node's plus the port's number. */
static uint32_t find_as_in_ibsim(const struct topology *topology, uint64_t guid)
{
	for (unsigned int number = 0; number <= 4; number++) {
		uint32_t port = topology_find_port(topology, guid - number, number);

		if (port != NO_INDEX && topology->ports[port].guid)
			return port;
	}
	return NO_INDEX;
}

static bool came_from_ibsim(const struct table_draft *draft)
{
	int lead = 0;

	for (unsigned int lid = 1; lid <= LID_UNICAST_TOP; lid++)
		if (draft->lid_guids[lid])
			lead += (find_as_in_ibsim(draft->topology, draft->lid_guids[lid]) !=
				 NO_INDEX) -
				(find_as_dumped(draft->topology, draft->lid_guids[lid]) !=
				 NO_INDEX);
	return lead > 0;
}

static uint8_t lmc_at(const struct table_draft *draft, unsigned int lid)
{
	unsigned int count = 1;
	uint8_t lmc = 0;

	while (lid + count <= LID_UNICAST_TOP &&
	       draft->lid_guids[lid + count] == draft->lid_guids[lid])
		count++;
	while (lmc < MAX_LMC && 2U << lmc <= count && lid % (2U << lmc) == 0)
		lmc++;
	return lmc;
}

static void bind_named(const struct table_draft *draft, struct topology *topology, bool *is_bound)
{
	bool from_ibsim = came_from_ibsim(draft);

	for (unsigned int lid = 1; lid <= LID_UNICAST_TOP; lid++) {
		uint64_t guid = draft->lid_guids[lid];

		if (!guid)
			continue;

		uint32_t port = (from_ibsim ? find_as_in_ibsim : find_as_dumped)(topology, guid);

		if (port == NO_INDEX || is_bound[port])
			continue;
		is_bound[port] = true;
		topology->ports[port].lid = (uint16_t)lid;
		topology->ports[port].lmc = lmc_at(draft, lid);
	}
}

static bool take_lids_if_free(bool *is_taken, const struct port *port)
{
	unsigned int end = port->lid + (1U << port->lmc);

	if (!port->lid || end > LID_UNICAST_TOP + 1)
		return false;
	for (unsigned int lid = port->lid; lid < end; lid++)
		if (is_taken[lid])
			return false;
	for (unsigned int lid = port->lid; lid < end; lid++)
		is_taken[lid] = true;
	return true;
}

static void take_routed(const struct table_draft *draft, bool *is_taken)
{
	for (uint32_t index = 0; index < draft->topology->switch_count; index++)
		for (uint32_t lid = 0; lid < draft->ports[index].length; lid++)
			is_taken[lid] |= draft->ports[index].values[lid] != UNLISTED;
}

static void give_unrouted_lids(struct topology *topology, const bool *is_bound, bool *is_taken)
{
	unsigned int next = 1;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		struct port *port = &topology->ports[topology->end_ports[i]];

		if (is_bound[topology->end_ports[i]])
			continue;
		do {
			next = roundup(next, 1U << port->lmc);
			port->lid = next <= LID_UNICAST_TOP ? (uint16_t)next++ : 0;
		} while (port->lid && !take_lids_if_free(is_taken, port));
	}
}

struct topology *table_draft_bind_lids(const struct table_draft *draft,
				       const struct warnings *warnings)
{
	struct topology *topology = topology_copy(draft->topology);
	bool *is_bound = xcalloc(topology->port_count, sizeof(bool));
	bool *is_taken = xcalloc(LID_UNICAST_TOP + 1, sizeof(bool));
	uint32_t unbound = 0, example = NO_INDEX;

	bind_named(draft, topology, is_bound);
	for (unsigned int lid = 1; lid <= LID_UNICAST_TOP; lid++)
		is_taken[lid] = draft->lid_guids[lid];
	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];

		is_bound[port] =
			is_bound[port] || take_lids_if_free(is_taken, &topology->ports[port]);
		if (!is_bound[port] && !unbound++)
			example = port;
	}
	if (unbound) {
		warnings_add(warnings, "ports that have no LID in the tables: %u, among them %s",
			     unbound, topology_label(topology, example).text);
		take_routed(draft, is_taken);
		give_unrouted_lids(topology, is_bound, is_taken);
	}
	topology_index_lids(topology);
	free(is_bound);
	free(is_taken);
	return topology;
}
