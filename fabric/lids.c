#include "fabric/lids.h"

#include "base/alloc.h"

enum { MAX_LMC = 7 };

struct assignment {
	struct topology *topology;
	const struct lid_rules *rules;
	unsigned int top_lid;
	uint16_t *lids; /* by port index */
	bool taken[LID_UNICAST_TOP + 1];
	/* Where the search resumes, for each LMC: first sparing reserved LIDs, then not. */
	unsigned int cursor[2][MAX_LMC + 1];
};

uint8_t lids_lmc_of(const struct lid_rules *rules, const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);

	if (node->type == NODE_SWITCH && !(node->enhanced_port0 && rules->lmc_on_enhanced_port0))
		return 0;
	return rules->lmc;
}

static uint8_t lmc_of(const struct assignment *assignment, uint32_t port)
{
	return lids_lmc_of(assignment->rules, assignment->topology, port);
}

static bool try_grant(struct assignment *assignment, uint32_t port, unsigned int lid,
		      bool spare_reserved)
{
	const struct lid_rules *rules = assignment->rules;
	unsigned int count = 1U << lmc_of(assignment, port);

	if (!lid || lid % count || lid + count - 1 > assignment->top_lid)
		return false;
	for (unsigned int i = lid; i < lid + count; i++)
		if (assignment->taken[i] || (spare_reserved && rules->is_reserved &&
					     rules->is_reserved(rules->context, (uint16_t)i)))
			return false;
	for (unsigned int i = lid; i < lid + count; i++)
		assignment->taken[i] = true;
	assignment->lids[port] = (uint16_t)lid;
	return true;
}

static void grant_claims(struct assignment *assignment)
{
	const struct topology *topology = assignment->topology;
	const struct lid_rules *rules = assignment->rules;

	for (unsigned int rank = 0; rank < (rules->claim ? LID_CLAIMS : 1U); rank++)
		for (uint32_t i = 0; i < topology->end_port_count; i++) {
			uint32_t port = topology->end_ports[i];

			if (assignment->lids[port])
				continue;
			try_grant(assignment, port,
				  rules->claim ?
					  rules->claim(rules->context, topology, port, rank) :
					  topology->ports[port].lid,
				  false);
		}
}

static bool has_forbidden_lid(const struct assignment *assignment, unsigned int lid,
			      unsigned int lmc)
{
	const struct lid_rules *rules = assignment->rules;

	for (unsigned int i = lid; rules->is_forbidden && i < lid + (1U << lmc); i++)
		if (rules->is_forbidden(rules->context, (uint16_t)i))
			return true;
	return false;
}

static void grant_next_free(struct assignment *assignment, uint32_t port)
{
	unsigned int lmc = lmc_of(assignment, port);

	for (unsigned int pass = 0; pass < 2; pass++) {
		unsigned int *lid = &assignment->cursor[pass][lmc];

		while (!assignment->lids[port] && *lid <= assignment->top_lid)
			if (has_forbidden_lid(assignment, *lid, lmc) ||
			    !try_grant(assignment, port, *lid, pass == 0))
				*lid += 1U << lmc;
	}
}

static int compare_indices(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool has_host(const struct topology *topology, const struct node *node)
{
	for (unsigned int number = 1; number <= node->port_count; number++) {
		uint32_t peer = topology->ports[node->first_port + number].peer;

		if (peer != NO_INDEX && topology_is_host(topology, peer))
			return true;
	}
	return false;
}

/* Appends, breadth first, the switches that order[count] reaches. Ties go by GUID. */
static uint32_t append_reachable(const struct topology *topology, uint32_t *order, uint32_t count,
				 bool *listed)
{
	listed[order[count]] = true;
	for (uint32_t head = count++; head < count; head++) {
		const struct node *node = topology_switch(topology, order[head]);
		uint32_t first = count;

		for (unsigned int number = 1; number <= node->port_count; number++) {
			uint32_t next = topology_peer_switch(topology, node->first_port + number);

			if (next != NO_INDEX && !listed[next]) {
				listed[next] = true;
				order[count++] = next;
			}
		}
		qsort(order + first, count - first, sizeof(*order), compare_indices);
	}
	return count;
}

/* Starting from a leaf puts the leaves of each pod side by side. */
static uint32_t *order_switches(const struct topology *topology)
{
	uint32_t *order = xcalloc(topology->switch_count, sizeof(*order)), count = 0;
	bool *listed = xcalloc(topology->switch_count, sizeof(*listed));

	for (unsigned int pass = 0; pass < 2; pass++)
		for (uint32_t index = 0; index < topology->switch_count; index++)
			if (!listed[index] &&
			    (pass || has_host(topology, topology_switch(topology, index)))) {
				order[count] = index;
				count = append_reachable(topology, order, count, listed);
			}
	free(listed);
	return order;
}

static void grant_attached(struct assignment *assignment, const uint32_t *order, bool hosts)
{
	const struct topology *topology = assignment->topology;

	for (uint32_t i = 0; i < topology->switch_count; i++) {
		const struct node *node = topology_switch(topology, order[i]);

		if (!hosts)
			grant_next_free(assignment, node->first_port);
		for (unsigned int number = 1; number <= node->port_count; number++) {
			uint32_t peer = topology->ports[node->first_port + number].peer;

			if (peer != NO_INDEX && topology->ports[peer].guid &&
			    topology_is_host(topology, peer) == hosts)
				grant_next_free(assignment, peer);
		}
	}
}

static void grant_the_rest(struct assignment *assignment)
{
	const struct topology *topology = assignment->topology;
	uint32_t *order = order_switches(topology), needed = 0;

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		needed += 1U << lmc_of(assignment, topology->end_ports[i]);
	/* If the LIDs do not suffice, the manager's own node and the switches get theirs first. */
	if (needed + (1U << assignment->rules->lmc) - 1 > assignment->top_lid) {
		const struct node *origin = &topology->nodes[topology->origin];

		for (unsigned int number = 0; number <= origin->port_count; number++)
			if (topology->ports[origin->first_port + number].guid)
				grant_next_free(assignment, origin->first_port + number);
		grant_attached(assignment, order, false);
	}
	grant_attached(assignment, order, true);
	grant_attached(assignment, order, false);
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		grant_next_free(assignment, topology->end_ports[i]);
	free(order);
}

static bool lacks_any(const struct assignment *assignment)
{
	for (uint32_t i = 0; i < assignment->topology->end_port_count; i++)
		if (!assignment->lids[assignment->topology->end_ports[i]])
			return true;
	return false;
}

uint32_t lids_assign(struct topology *topology, const struct lid_rules *rules)
{
	struct assignment *assignment = xcalloc(1, sizeof(*assignment));
	uint32_t without = 0;

	assignment->topology = topology;
	assignment->rules = rules;
	assignment->top_lid =
		rules->top_lid ? MIN(rules->top_lid, LID_UNICAST_TOP) : LID_UNICAST_TOP;
	assignment->lids = xcalloc(topology->port_count, sizeof(uint16_t));
	grant_claims(assignment);
	if (lacks_any(assignment))
		grant_the_rest(assignment);
	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];

		topology->ports[port].lid = assignment->lids[port];
		topology->ports[port].lmc = lmc_of(assignment, port);
		without += !assignment->lids[port];
	}
	topology_index_lids(topology);
	free(assignment->lids);
	free(assignment);
	return without;
}

struct lid_rules lids_rules_as_found(const struct topology *topology)
{
	struct lid_rules rules = { 0 };

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		const struct port *port = &topology->ports[topology->end_ports[i]];

		rules.lmc = MAX(rules.lmc, port->lmc);
		rules.lmc_on_enhanced_port0 |= port->lmc && !port->number;
	}
	return rules;
}
