#include "traffic/demand.h"

#include "base/alloc.h"
#include "fabric/table_column.h"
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
		const struct link *output = switch_output(tally->traffic, index, to->lid);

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
 * Adds the rates that start at each switch along their routes to a host. The routes form a tree, so
 * each switch passes its rate on once. rates has one more element, at which the routes end.
 */
static void add_tree(const struct tally *tally, struct table_column *column, const struct host *to,
		     double *rates)
{
	const struct traffic *traffic = tally->traffic;
	const struct next_hops *hops = &column->hops;

	table_column_read(column, to->lid);
	for (uint32_t at = 0; !column->all_arrive && at < hops->switch_count; at++)
		if (rates[at] > 0 && column->fates[at] != ROUTE_ARRIVES)
			add_from_switch(tally, at, to, rates[at]);
	/* Neighbours in the order mostly have the same next hop, so they are summed in a register.
	 */
	for (uint32_t i = 0; i < hops->count;) {
		uint32_t next = hops->next[hops->order[i]];
		double sum = rates[next];

		for (; i < hops->count && hops->next[hops->order[i]] == next; i++) {
			uint32_t at = hops->order[i];

			tally->rates[network_port_of(traffic, traffic->switches[at].outputs) +
				     column->ports[at]] += rates[at];
			sum += rates[at];
		}
		rates[next] = sum;
	}
}

/* By LID, allocated: the host that has it and is cabled to a switch, or NULL. */
static const struct host **list_hosts_by_lid(const struct traffic *traffic)
{
	const struct host **hosts = xcalloc(traffic->topology->top_lid + 1U, sizeof(struct host *));

	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		if (traffic->hosts[rank].link->to_switch != NO_INDEX)
			hosts[traffic->hosts[rank].lid] = &traffic->hosts[rank];
	return hosts;
}

/* origins has the sum of the factors of each switch's hosts, which share their routes. */
static void add_trees(const struct tally *tally, const double *origins, bool skips_self)
{
	const struct traffic *traffic = tally->traffic;
	uint32_t switch_count = traffic->topology->switch_count;
	struct table_column *column =
		table_column_create(traffic->path.tables, SWITCHES_WITH_HOSTS);
	const struct host **hosts = list_hosts_by_lid(traffic);
	double *rates = xcalloc(switch_count + 1, sizeof(*rates));

	for (unsigned int lid = 1; lid <= traffic->topology->top_lid; lid++) {
		const struct host *to = hosts[lid];

		if (!to)
			continue;

		double share =
			factor_of(tally, to->rank, false) / (traffic->host_count - skips_self);

		if (share <= 0)
			continue;
#pragma omp simd
		for (uint32_t at = 0; at < switch_count; at++)
			rates[at] = origins[at] * share;
		if (skips_self)
			rates[to->link->to_switch] -= factor_of(tally, to->rank, true) * share;
		add_tree(tally, column, to, rates);
	}
	free(rates);
	free(hosts);
	table_column_destroy(column);
}

static void add_spread(const struct tally *tally)
{
	const struct traffic *traffic = tally->traffic;
	const struct traffic_class *class = tally->workload->class;
	bool skips_self = class->self != ANSWER_YES || class->pattern == PATTERN_ALLTOALL;
	double *origins = xcalloc(traffic->topology->switch_count, sizeof(*origins));
	double choices = traffic->host_count - skips_self, destinations = 0;

	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		destinations += factor_of(tally, rank, false);
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		const struct link *link = traffic->hosts[rank].link;
		double origin = factor_of(tally, rank, true);

		tally->rates[link->port] +=
			origin * (destinations - skips_self * factor_of(tally, rank, false)) /
			choices;
		if (link->to_switch != NO_INDEX)
			origins[link->to_switch] += origin;
	}
	add_trees(tally, origins, skips_self);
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
