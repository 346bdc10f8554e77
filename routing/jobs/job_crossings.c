#include "routing/jobs/job_crossings.h"

#include "base/alloc.h"
#include "routing/jobs/job_demand.h"

struct crossing_search {
	const struct tables *tables;
	const struct job_demand *demand;
	uint32_t *ports; /* by switch: how many the job has there */
};

static bool sends_to(const struct crossing_search *search, uint32_t at,
		     const struct job_target *target)
{
	const struct job_demand *demand = search->demand;
	uint32_t partners = search->ports[at];

	if (!partners)
		return false;
	for (uint32_t i = target->first_source; i < target->end_source; i++)
		if (demand->sources[i].at == at)
			return true;
	for (uint32_t i = target->first_sibling; i < target->end_sibling; i++)
		partners -= demand->targets[i].at == at;
	return partners && job_target_partners(target);
}

/*
 * Whether the job's traffic to a target passes a switch. It follows the routes backward, and stops
 * at start, to which only a forwarding loop can lead again.
 */
static bool has_traffic(const struct crossing_search *search, uint32_t start, uint32_t at,
			const struct job_target *target)
{
	const struct topology *topology = search->tables->topology;
	const struct node *node = topology_switch(topology, at);

	if (sends_to(search, at, target))
		return true;
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t peer = topology_peer_switch(topology, port);

		if (peer != NO_INDEX && peer != start &&
		    tables_port(search->tables, peer, target->lid) ==
			    topology->ports[topology->ports[port].peer].number &&
		    has_traffic(search, start, peer, target))
			return true;
	}
	return false;
}

static bool sends_from(const struct crossing_search *search, uint32_t port)
{
	const struct topology *topology = search->tables->topology;
	const struct job_demand *demand = search->demand;
	const struct node *node = topology_node_of(topology, port);
	unsigned int number = topology->ports[port].number;

	for (uint32_t i = 0; i < demand->target_count; i++) {
		const struct job_target *target = &demand->targets[i];
		uint32_t own = topology_find_lid(topology, target->lid), at = node->switch_index;

		if (at == NO_INDEX) {
			if (number ? own == port : topology_node_of(topology, own) == node)
				return true;
		} else if ((!number || tables_port(search->tables, at, target->lid) == number) &&
			   (at == target->at || has_traffic(search, at, at, target))) {
			return true;
		}
	}
	return false;
}

static bool crosses(const struct crossing_search *search, uint32_t place)
{
	if (place == NO_INDEX)
		return false;

	uint32_t peer = search->tables->topology->ports[place].peer;

	return sends_from(search, place) || (peer != NO_INDEX && sends_from(search, peer));
}

void job_visit_crossings(const struct tables *tables, const struct job_list *jobs,
			 const uint32_t *places, size_t place_count,
			 void (*visit)(void *context, const struct job *job, size_t place),
			 void *context)
{
	uint32_t *ports = xcalloc(tables->topology->switch_count, sizeof(*ports));

	for (size_t job = 0; place_count && job < jobs->count; job++) {
		struct job_demand *demand = job_demand_create(jobs->jobs[job], tables->topology, 0);

		for (uint32_t i = 0; i < demand->sender_count; i++)
			ports[demand->senders[i].at] = demand->senders[i].ports;
		for (size_t i = 0; i < place_count; i++)
			if (crosses(&(struct crossing_search){ tables, demand, ports }, places[i]))
				visit(context, demand->job, i);
		for (uint32_t i = 0; i < demand->sender_count; i++)
			ports[demand->senders[i].at] = 0;
		job_demand_destroy(demand);
	}
	free(ports);
}
