#include "traffic/demand.h"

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

/* A port of a switch, packed small since every tree visits a port of most switches. */
struct outlet {
	double rate;
	uint32_t next; /* the switch that it leads to, or NO_INDEX */
};

/* The rates that have come a number of hops toward one host. */
struct wave {
	double *rates;	    /* by switch */
	uint32_t *switches; /* those that have one */
	uint32_t count;
};

static inline void wave_add(struct wave *wave, uint32_t at, double rate)
{
	if (at == NO_INDEX || rate <= 0)
		return;
	if (wave->rates[at] == 0)
		wave->switches[wave->count++] = at;
	wave->rates[at] += rate;
}

/* Moves all of a wave one hop on. Routes to one host merge, so each hop has fewer to follow. */
static void pass_on(const struct traffic *traffic, struct outlet *outlets, uint16_t lid,
		    struct wave *from, struct wave *to)
{
	uint32_t next = NO_INDEX;
	double merged = 0; /* neighbours in a wave mostly have the same next hop */

	for (uint32_t i = 0; i < from->count; i++) {
		uint32_t at = from->switches[i];
		uint32_t first_port = network_port_of(traffic, traffic->switches[at].outputs);
		struct outlet *outlet = &outlets[first_port + switch_route(traffic, at, lid)];

		if (outlet->next != next) {
			wave_add(to, next, merged);
			next = outlet->next;
			merged = 0;
		}
		outlet->rate += from->rates[at];
		merged += from->rates[at];
		from->rates[at] = 0;
	}
	wave_add(to, next, merged);
	from->count = 0;
}

/* Adds the rates of the first wave along their routes to a host, and leaves both waves empty. */
static void add_tree(const struct traffic *traffic, struct outlet *outlets, uint16_t lid,
		     struct wave waves[2])
{
	unsigned int hops = 0;

	for (; hops < ROUTE_MAX_HOPS && waves[hops % 2].count; hops++)
		pass_on(traffic, outlets, lid, &waves[hops % 2], &waves[(hops + 1) % 2]);
	for (struct wave *circling = &waves[hops % 2]; circling->count;)
		circling->rates[circling->switches[--circling->count]] = 0;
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

/* By port, allocated. */
static struct outlet *make_outlets(const struct traffic *traffic)
{
	const struct topology *topology = traffic->topology;
	struct outlet *outlets = xcalloc(topology->port_count, sizeof(*outlets));

	for (uint32_t port = 0; port < topology->port_count; port++)
		outlets[port].next =
			traffic->links[port].lane_count ? traffic->links[port].to_switch : NO_INDEX;
	return outlets;
}

static struct wave wave_make(const struct traffic *traffic)
{
	uint32_t count = traffic->topology->switch_count;

	return (struct wave){ xcalloc(count, sizeof(double)), xcalloc(count, sizeof(uint32_t)), 0 };
}

static void wave_clear(struct wave *wave)
{
	free(wave->rates);
	free(wave->switches);
}

/* origins has the sum of the factors of each switch's hosts, which share their routes. */
static void add_trees(const struct tally *tally, const struct wave *origins, bool skips_self)
{
	const struct traffic *traffic = tally->traffic;
	const struct host **hosts = list_hosts_by_lid(traffic);
	struct outlet *outlets = make_outlets(traffic);
	struct wave waves[2] = { wave_make(traffic), wave_make(traffic) };

	for (unsigned int lid = 1; lid <= traffic->topology->top_lid; lid++) {
		const struct host *to = hosts[lid];

		if (!to)
			continue;

		double share =
			factor_of(tally, to->rank, false) / (traffic->host_count - skips_self);

		if (share <= 0)
			continue;
		for (uint32_t i = 0; i < origins->count; i++) {
			uint32_t at = waves->switches[i] = origins->switches[i];

			waves->rates[at] = origins->rates[at] * share;
		}
		waves->count = origins->count;
		if (skips_self)
			waves->rates[to->link->to_switch] -=
				factor_of(tally, to->rank, true) * share;
		add_tree(traffic, outlets, to->lid, waves);
	}
	for (uint32_t port = 0; port < traffic->topology->port_count; port++)
		tally->rates[port] += outlets[port].rate;
	wave_clear(&waves[0]);
	wave_clear(&waves[1]);
	free(outlets);
	free(hosts);
}

static void add_spread(const struct tally *tally)
{
	const struct traffic *traffic = tally->traffic;
	const struct traffic_class *class = tally->workload->class;
	bool skips_self = class->self != ANSWER_YES || class->pattern == PATTERN_ALLTOALL;
	struct wave origins = wave_make(traffic);
	double choices = traffic->host_count - skips_self, destinations = 0;

	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		destinations += factor_of(tally, rank, false);
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		const struct link *link = traffic->hosts[rank].link;
		double origin = factor_of(tally, rank, true);

		tally->rates[link->port] +=
			origin * (destinations - skips_self * factor_of(tally, rank, false)) /
			choices;
		wave_add(&origins, link->to_switch, origin);
	}
	add_trees(tally, &origins, skips_self);
	wave_clear(&origins);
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
