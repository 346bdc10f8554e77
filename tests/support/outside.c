#include "tests/support/outside.h"

#include <string.h>

#include "base/alloc.h"
#include "tests/support/lanes.h"
#include "tests/support/test.h"

#define POLL_US MILLISECONDS(5)

bool outside_has_route(const struct rig *rig, uint32_t source, uint32_t target)
{
	unsigned int lid = lab_port_info(rig->lab, target)->lid;
	uint32_t exit = source;

	for (unsigned int hop = 0; hop < ROUTE_MAX_HOPS && link_carries_data(rig->lab, exit);
	     hop++) {
		uint32_t entry = lab_peer(rig->lab, exit);
		const struct node *node = topology_node_of(rig->topology, entry);

		if (node->type != NODE_SWITCH)
			return entry == target;

		uint8_t number = lab_lft(rig->lab, rig->topology->ports[entry].node, lid);

		if (!number || number > node->port_count)
			break;
		exit = node->first_port + number;
	}
	return false;
}

static void mark_joined(const struct rig *rig, uint32_t port, bool *joined)
{
	if (port == NO_INDEX || joined[port] || rig->excused[rig->topology->ports[port].node])
		return;

	const struct node *node = topology_node_of(rig->topology, port);

	joined[port] = true;
	for (unsigned int number = 0; node->type == NODE_SWITCH && number <= node->port_count;
	     number++)
		joined[node->first_port + number] = true;
	mark_joined(rig, lab_peer(rig->lab, port), joined);
	for (unsigned int number = 1; node->type == NODE_SWITCH && number <= node->port_count;
	     number++)
		mark_joined(rig, lab_peer(rig->lab, node->first_port + number), joined);
}

static bool all_have_routes(const struct rig *rig, uint32_t from, struct error *why)
{
	const struct topology *topology = rig->topology;
	bool *joined = xcalloc(topology->port_count, sizeof(*joined));
	uint32_t *hosts = xcalloc(topology->end_port_count, sizeof(*hosts)), count = 0;
	bool all = true;

	mark_joined(rig, from, joined);
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (joined[topology->end_ports[i]] &&
		    topology_is_host(topology, topology->end_ports[i]))
			hosts[count++] = topology->end_ports[i];
	for (uint32_t pair = 0; all && pair < count * count; pair++) {
		uint32_t source = hosts[pair / count], target = hosts[pair % count];

		all = source == target || outside_has_route(rig, source, target);
		if (!all)
			error_set(why, -1, "%s has no route to %s",
				  topology_label(topology, source).text,
				  topology_label(topology, target).text);
	}
	free(hosts);
	free(joined);
	return all;
}

uint64_t outside_await_routes(struct rig *rig, uint32_t from, uint64_t limit_us, struct error *why)
{
	uint64_t sets = UINT64_MAX;

	for (uint64_t waited_us = 0; waited_us <= limit_us; waited_us += POLL_US) {
		if (sets != lab_record(rig->lab)->sets && all_have_routes(rig, from, why))
			return waited_us;
		sets = lab_record(rig->lab)->sets;
		rig_run(rig, POLL_US);
	}
	/* A Set may take effect some time after it was counted. */
	return all_have_routes(rig, from, why) ? limit_us : UINT64_MAX;
}

void outside_assert_repaired(struct rig *rig)
{
	struct error why, ignored;

	if (outside_await_routes(rig, rig->ports[0], REPAIR_LIMIT_US, &why) != UINT64_MAX)
		return;

	uint64_t more_us = outside_await_routes(rig, rig->ports[0], SECONDS(60), &ignored);

	if (more_us == UINT64_MAX)
		fail_msg("%s, even after a minute", ignored.text);
	fail_msg("%s; the repair takes %.3f s", why.text,
		 (double)(REPAIR_LIMIT_US + more_us) / 1e6);
}

unsigned int outside_routes_out_of(const struct rig *rig, uint32_t port)
{
	const struct port *exit = &rig->topology->ports[port];
	unsigned int count = 0;

	for (uint32_t host = 0; host < rig->topology->port_count; host++)
		count += topology_is_host(rig->topology, host) &&
			 lab_lft(rig->lab, exit->node, lab_port_info(rig->lab, host)->lid) ==
				 exit->number;
	return count;
}

struct problem_search {
	const char *kind, *name;
	unsigned int found;
};

static void match_problem(void *context, const struct event *problem)
{
	struct problem_search *search = context;

	search->found += (!search->kind || !strcmp(problem->kind, search->kind)) &&
			 (!search->name || strstr(problem->text, search->name));
}

unsigned int outside_problems(const struct rig *rig, unsigned int which, const char *kind,
			      const char *name)
{
	struct problem_search search = { kind, name, 0 };

	manager_problems(rig->managers[which], match_problem, &search);
	return search.found;
}
