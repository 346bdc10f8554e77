#include "traffic/pattern.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "traffic/jobs.h"

/* The senders are the hosts that the setting "from" lists, or else all. */
static int choose_senders(const struct traffic *traffic, struct workload *workload,
			  struct error *error)
{
	char names[SETTING_TEXT_BYTES], *rest = names;
	uint32_t rank;

	snprintf(names, sizeof(names), "%s", workload->class->from);
	if (!*names) {
		for (rank = 0; rank < traffic->host_count; rank++)
			workload->sources[rank].rate = 1;
		return 0;
	}
	while (rest) {
		int status = adapter_find(traffic, text_trim(strsep(&rest, ",")), &rank, error);

		if (status)
			return error_set(error, status, "from: %s", error->text);
		workload->sources[rank].rate = 1;
	}
	return 0;
}

/* Each host gets one partner, and nobody gets itself. */
static void draw_permutation(const struct traffic *traffic, struct workload *workload,
			     struct rng *rng)
{
	uint32_t count = traffic->host_count, *partners = xcalloc(count, sizeof(*partners));

	for (uint32_t rank = 0; rank < count; rank++)
		partners[rank] = rank;
	for (uint32_t rank = 0; rank < count;) {
		if (partners[rank] == rank) {
			rng_shuffle(rng, partners, count);
			rank = 0;
		} else {
			workload->sources[rank].partner = partners[rank];
			rank++;
		}
	}
	free(partners);
}

static int prepare_shift(const struct traffic *traffic, struct workload *workload, uint32_t shift,
			 struct error *error)
{
	if (shift % traffic->host_count == 0)
		return error_set(error, -EINVAL,
				 "with %u hosts, a shift of %u has each send to itself",
				 traffic->host_count, shift);
	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		workload->sources[rank].partner = (rank + shift) % traffic->host_count;
	return 0;
}

/* Only the host that starts counts as a sender; the other one just answers. */
static int prepare_pingpong(const struct traffic *traffic, struct workload *workload,
			    struct error *error)
{
	uint32_t starter = NO_INDEX;

	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		struct source *source = &workload->sources[rank];

		if (source->rate > 0 && starter != NO_INDEX && *workload->class->from)
			return error_set(error, -EINVAL, "pingpong starts from one host");
		if (source->rate > 0 && starter == NO_INDEX && rank != workload->target)
			starter = rank;
		source->rate = rank == starter;
	}
	if (starter != NO_INDEX) {
		workload->sources[starter].partner = workload->target;
		workload->sources[workload->target].partner = starter;
	}
	return 0;
}

static int prepare_multicast(const struct traffic *traffic, struct workload *workload,
			     struct error *error)
{
	const struct topology *topology = traffic->topology;
	const struct data_path *path = &traffic->path;
	bool *on_tree = xcalloc(topology->port_count, sizeof(*on_tree));
	uint32_t members = 0;

	workload->multicast_ports = on_tree;
	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];

		if (!traffic->links[index].is_from_switch)
			continue;
		on_tree[index] = path->lab ? lab_mft(path->lab, port->node, workload->class->mlid,
						     port->number) :
					     path->multicast_ports && path->multicast_ports[index];
	}
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		if (on_tree[topology->ports[traffic->hosts[rank].link->port].peer])
			members++;
		else
			workload->sources[rank].rate = 0;
	}
	if (members < 2)
		return error_set(error, -EINVAL,
				 "the switches forward MLID 0x%x to fewer than two of the hosts",
				 workload->class->mlid);
	workload->receivers = members - 1;
	return 0;
}

static int prepare_partners(const struct traffic *traffic, struct workload *workload,
			    struct rng *rng, struct error *error)
{
	if (traffic->members)
		return jobs_prepare(traffic, workload, error);
	switch (workload->class->pattern) {
	case PATTERN_INCAST:
		workload->sources[workload->target].rate = 0;
		return 0;
	case PATTERN_PERMUTATION:
		draw_permutation(traffic, workload, rng);
		return 0;
	case PATTERN_SHIFT:
		return prepare_shift(traffic, workload, workload->class->shift, error);
	case PATTERN_ALLREDUCE:
	case PATTERN_ALLTOALL:
		return prepare_shift(traffic, workload, 1, error);
	case PATTERN_PINGPONG:
		return prepare_pingpong(traffic, workload, error);
	case PATTERN_MATRIX:
		return matrix_read(traffic, workload, error);
	case PATTERN_MULTICAST:
		return prepare_multicast(traffic, workload, error);
	default:
		return 0;
	}
}

int pattern_prepare(const struct traffic *traffic, struct workload *workload, struct rng *rng,
		    struct error *error)
{
	const char *to = workload->class->to;
	int status = choose_senders(traffic, workload, error);

	workload->receivers = 1;
	workload->target = traffic->host_count - 1;
	if (!status && *to && adapter_find(traffic, to, &workload->target, error))
		status = error_set(error, -EINVAL, "to: %s", error->text);
	if (!status)
		status = prepare_partners(traffic, workload, rng, error);
	if (status)
		return status;
	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		if (workload->sources[rank].rate > 0)
			return 0;
	return error_set(error, -EINVAL, "no host has another to send to");
}

static uint32_t pick_any(const struct traffic *traffic, struct source *source)
{
	if (source->workload->class->self == ANSWER_YES)
		return rng_below(&source->rng, traffic->host_count);
	uint32_t rank = rng_below(&source->rng, traffic->host_count - 1);

	return rank + (rank >= source->host->rank);
}

static uint32_t pick_in_turn(const struct traffic *traffic, struct source *source)
{
	uint32_t rank = source->partner;

	if (traffic->members) {
		source->partner = jobs_next_partner(&traffic->members[source->host->rank], rank);
		return rank;
	}
	do
		source->partner = (source->partner + 1) % traffic->host_count;
	while (source->partner == source->host->rank);
	return rank;
}

struct host *pattern_pick(const struct traffic *traffic, struct source *source)
{
	const struct workload *workload = source->workload;

	switch (workload->class->pattern) {
	case PATTERN_UNIFORM:
		return &traffic->hosts[pick_any(traffic, source)];
	case PATTERN_HOTSPOT:
		if (source->host->rank != workload->target &&
		    rng_unit(&source->rng) < workload->class->hot_share)
			return &traffic->hosts[workload->target];
		return &traffic->hosts[pick_any(traffic, source)];
	case PATTERN_INCAST:
		return &traffic->hosts[workload->target];
	case PATTERN_ALLTOALL:
		return &traffic->hosts[pick_in_turn(traffic, source)];
	case PATTERN_MATRIX:
		return &traffic->hosts[matrix_pick(source)];
	case PATTERN_MULTICAST:
		return NULL;
	default:
		return &traffic->hosts[source->partner];
	}
}
