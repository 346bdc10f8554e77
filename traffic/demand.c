#include "traffic/demand.h"

#include <string.h>

#include "base/alloc.h"
#include "traffic/jobs.h"
#include "traffic/switch.h"
#include "traffic/workload.h"

/* Rates are in bytes a picosecond. */
struct tally {
	const struct traffic *traffic;
	const struct workload *workload;
	double *rates; /* by the sending port */
};

static void add_from_switch(const struct tally *tally, uint32_t index, const struct host *to,
			    double rate)
{
	for (unsigned int hops = 0; index != NO_INDEX && hops < ROUTE_MAX_HOPS; hops++) {
		const struct link *output =
			switch_output(&tally->traffic->switches[index], to->lid);

		if (!output)
			return;
		tally->rates[output - tally->traffic->links] += rate;
		index = output->to_switch;
	}
}

static bool is_read(const struct tally *tally)
{
	return tally->workload->class->operation == OPERATION_READ;
}

static double rate_of(const struct source *source)
{
	return source->workload->mean_wire_bytes / source->interval_ps;
}

/* Adds the share of a source's messages that goes to one rank. */
static void add_pair(const struct tally *tally, const struct source *source, uint32_t rank,
		     double share)
{
	const struct host *target = &tally->traffic->hosts[rank];
	const struct link *first = is_read(tally) ? target->link : source->host->link;

	tally->rates[first->port] += share * rate_of(source);
	add_from_switch(tally, first->to_switch, is_read(tally) ? source->host : target,
			share * rate_of(source));
}

static double hot_share_of(const struct source *source)
{
	const struct workload *workload = source->workload;

	return workload->class->pattern == PATTERN_HOTSPOT &&
			       source->host->rank != workload->target ?
		       workload->class->hot_share :
		       0;
}

/*
 * For traffic that is spread over all hosts: the rate between two of them is proportional to the
 * origin's factor times the destination's. For RDMA Read, the data flows toward the source.
 */
static double factor_of(const struct tally *tally, uint32_t rank, bool as_origin)
{
	const struct source *source = &tally->workload->sources[rank];

	return as_origin == is_read(tally) ? 1 : rate_of(source) * (1 - hot_share_of(source));
}

/*
 * The routes of all switches to one host. They form a tree, so each switch passes its rate on once.
 * The arrays by switch have one more element, at which all routes end.
 */
struct route_tree {
	uint32_t *next_by_port; /* the switch at the other end of each port */
	uint32_t *ports;	/* by switch: its output */
	uint32_t *inputs_left; /* by switch: those that send to it, and have not passed theirs on */
	uint32_t *ready;       /* switches that have got all of their rate */
	double *rates;	       /* by switch */
};

static struct route_tree route_tree_create(const struct traffic *traffic)
{
	uint32_t end = traffic->topology->switch_count, port_count = traffic->topology->port_count;
	struct route_tree tree = { xcalloc(port_count, sizeof(uint32_t)),
				   xcalloc(end + 1, sizeof(uint32_t)),
				   xcalloc(end + 1, sizeof(uint32_t)),
				   xcalloc(end + 1, sizeof(uint32_t)),
				   xcalloc(end + 1, sizeof(double)) };

	for (uint32_t port = 0; port < port_count; port++)
		tree.next_by_port[port] = MIN(topology_peer_switch(traffic->topology, port), end);
	return tree;
}

static void route_tree_clear(struct route_tree *tree)
{
	free(tree->next_by_port);
	free(tree->ports);
	free(tree->inputs_left);
	free(tree->ready);
	free(tree->rates);
}

/*
 * Adds the tree's rates along the routes to a LID. A switch without a route adds its rate to a port
 * without a cable, where no demand is counted. Switches in a loop never become ready.
 */
static void add_tree(const struct tally *tally, struct route_tree *tree, uint16_t lid)
{
	const struct traffic *traffic = tally->traffic;
	uint32_t count = traffic->topology->switch_count, ready_count = 0;

	memset(tree->inputs_left, 0, count * sizeof(*tree->inputs_left));
	tree->inputs_left[count] = 1;
	for (uint32_t i = 0; i < count; i++) {
		const struct switch_state *state = &traffic->switches[i];
		unsigned int number = state->lft[lid] <= state->port_count ? state->lft[lid] : 0;

		tree->ports[i] = (uint32_t)(state->outputs - traffic->links) + number;
		tree->inputs_left[tree->next_by_port[tree->ports[i]]]++;
	}
	for (uint32_t i = 0; i < count; i++) {
		tree->ready[ready_count] = i;
		ready_count += !tree->inputs_left[i];
	}
	for (uint32_t done = 0; done < ready_count; done++) {
		uint32_t index = tree->ready[done], next = tree->next_by_port[tree->ports[index]];

		tally->rates[tree->ports[index]] += tree->rates[index];
		tree->rates[next] += tree->rates[index];
		tree->ready[ready_count] = next;
		ready_count += !--tree->inputs_left[next];
	}
}

/* The hosts of one switch share their routes, which spares a walk for each pair. */
static void add_spread(const struct tally *tally)
{
	const struct traffic *traffic = tally->traffic;
	const struct traffic_class *class = tally->workload->class;
	bool skips_self = class->self != ANSWER_YES || class->pattern == PATTERN_ALLTOALL;
	double *origins = xcalloc(traffic->topology->switch_count, sizeof(*origins));
	double choices = traffic->host_count - skips_self, destinations = 0;
	struct route_tree tree = route_tree_create(traffic);

	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		destinations += factor_of(tally, rank, false);
		if (traffic->hosts[rank].link->to_switch != NO_INDEX)
			origins[traffic->hosts[rank].link->to_switch] +=
				factor_of(tally, rank, true);
	}
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		const struct host *host = &traffic->hosts[rank];
		double origin = factor_of(tally, rank, true),
		       destination = factor_of(tally, rank, false);

		tally->rates[host->link->port] +=
			origin * (destinations - skips_self * destination) / choices;
		if (destination <= 0)
			continue;
		for (uint32_t i = 0; i < traffic->topology->switch_count; i++)
			tree.rates[i] = origins[i] * (destination / choices);
		if (skips_self && host->link->to_switch != NO_INDEX)
			tree.rates[host->link->to_switch] -= origin * (destination / choices);
		add_tree(tally, &tree, host->lid);
	}
	route_tree_clear(&tree);
	free(origins);
}

static void add_row(const struct tally *tally, const struct source *source)
{
	double total = source->row[source->row_length - 1].weight, before = 0;

	for (uint32_t i = 0; i < source->row_length; i++) {
		add_pair(tally, source, source->row[i].to,
			 (source->row[i].weight - before) / total);
		before = source->row[i].weight;
	}
}

static void add_all_to_all_of_job(const struct tally *tally, const struct source *source)
{
	const struct job_member *member = &tally->traffic->members[source->host->rank];
	uint32_t others =
		member->job_end - member->job_first - (member->server_end - member->server_first);

	for (uint32_t i = 0, rank = source->host->rank; i < others; i++) {
		rank = jobs_next_partner(member, rank);
		add_pair(tally, source, rank, 1.0 / others);
	}
}

static void add_workload(const struct tally *tally)
{
	const struct workload *workload = tally->workload;
	unsigned int pattern = workload->class->pattern;

	if (pattern == PATTERN_UNIFORM || pattern == PATTERN_HOTSPOT ||
	    (pattern == PATTERN_ALLTOALL && !tally->traffic->members))
		add_spread(tally);
	for (uint32_t rank = 0; rank < tally->traffic->host_count; rank++) {
		const struct source *source = &workload->sources[rank];

		if (source->rate == 0)
			continue;
		if (pattern == PATTERN_SHIFT || pattern == PATTERN_PERMUTATION)
			add_pair(tally, source, source->partner, 1);
		else if (pattern == PATTERN_INCAST)
			add_pair(tally, source, workload->target, 1);
		else if (pattern == PATTERN_HOTSPOT)
			add_pair(tally, source, workload->target, hot_share_of(source));
		else if (pattern == PATTERN_MATRIX)
			add_row(tally, source);
		else if (pattern == PATTERN_ALLTOALL && tally->traffic->members)
			add_all_to_all_of_job(tally, source);
	}
}

struct bottleneck demand_find_bottleneck(const struct traffic *traffic)
{
	uint32_t port_count = traffic->topology->port_count;
	double *rates = xcalloc(port_count, sizeof(*rates));
	struct bottleneck worst = { NO_INDEX, 0 };

	for (unsigned int i = 0; i < traffic->setup.class_count; i++)
		add_workload(&(struct tally){ traffic, &traffic->workloads[i], rates });
	for (uint32_t port = 0; port < port_count; port++) {
		double demand = rates[port] * traffic->links[port].ps_per_byte;

		if (demand > worst.demand)
			worst = (struct bottleneck){ port, demand };
	}
	free(rates);
	return worst;
}
