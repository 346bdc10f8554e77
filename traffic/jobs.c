#include "traffic/jobs.h"

#include <errno.h>
#include <math.h>

#include "base/alloc.h"
#include "traffic/link.h"

uint32_t *jobs_rank_ports(struct traffic *traffic, uint32_t *count)
{
	const struct topology *topology = traffic->topology;
	uint32_t *ports = xcalloc(topology->end_port_count, sizeof(*ports)), rank = 0;
	struct job_member *members = xcalloc(topology->end_port_count, sizeof(*members));

	for (uint32_t number = 0; number < traffic->path.job_count; number++) {
		const struct traffic_job *job = &traffic->path.jobs[number];
		const uint64_t *guid = job->ports;
		uint32_t job_first = rank;

		for (uint32_t server = 0; server < job->server_count; server++) {
			uint32_t server_first = rank;

			for (uint32_t rail = 0; rail < job->rail_count; rail++) {
				uint32_t port = topology_find_end_port(topology, *guid++);

				if (port == NO_INDEX || !adapter_can_take_part(topology, port))
					continue;
				ports[rank] = port;
				members[rank++] =
					(struct job_member){ .job = number,
							     .rail = rail,
							     .job_first = job_first,
							     .server_first = server_first };
			}
			for (uint32_t i = server_first; i < rank; i++)
				members[i].server_end = rank;
		}
		for (uint32_t i = job_first; i < rank; i++)
			members[i].job_end = rank;
	}
	traffic->members = members;
	*count = rank;
	return ports;
}

uint32_t jobs_next_partner(const struct job_member *member, uint32_t rank)
{
	do
		rank = rank + 1 == member->job_end ? member->job_first : rank + 1;
	while (rank >= member->server_first && rank < member->server_end);
	return rank;
}

/* The same rail of the next server that has it, or NO_INDEX. */
static uint32_t next_on_rail(const struct traffic *traffic, uint32_t rank)
{
	const struct job_member *member = &traffic->members[rank];
	uint32_t others =
		member->job_end - member->job_first - (member->server_end - member->server_first);

	for (; others; others--) {
		rank = jobs_next_partner(member, rank);
		if (traffic->members[rank].rail == member->rail)
			return rank;
	}
	return NO_INDEX;
}

/*
 * Where an all-to-all begins, or NO_INDEX in a job of one server. All ports start the same number
 * of ranks ahead, so that they send to different ports even if some servers lack a rail.
 */
static uint32_t first_of_all(const struct traffic *traffic, uint32_t rank)
{
	const struct job_member *member = &traffic->members[rank];
	uint32_t ports = member->job_end - member->job_first;
	uint32_t rails = traffic->path.jobs[member->job].rail_count;

	if (ports == member->server_end - member->server_first)
		return NO_INDEX;
	return jobs_next_partner(member, member->job_first +
						 (rank - member->job_first + rails - 1) % ports);
}

int jobs_prepare(const struct traffic *traffic, struct workload *workload, struct error *error)
{
	unsigned int pattern = workload->class->pattern;

	if (pattern != PATTERN_ALLREDUCE && pattern != PATTERN_ALLTOALL)
		return error_set(error, -EINVAL, "jobs run allreduce or alltoall, not %s",
				 pattern_names[pattern]);
	if (*workload->class->from || traffic->setup.class_count > 1)
		return error_set(error, -EINVAL, "with jobs, all their ports send, in one class");
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		struct source *source = &workload->sources[rank];

		source->partner = pattern == PATTERN_ALLTOALL ? first_of_all(traffic, rank) :
								next_on_rail(traffic, rank);
		source->rate = source->partner != NO_INDEX;
	}
	return 0;
}

/* An all-reduce is over when its slowest port has passed all of its chunks on. */
struct job_result *jobs_read_results(const struct traffic *traffic)
{
	struct job_result *results = xcalloc(traffic->path.job_count, sizeof(*results));
	const struct workload *workload = traffic->workloads;

	for (size_t i = 0; i < traffic->path.job_count; i++)
		results[i] = (struct job_result){ traffic->path.jobs[i].name, 0, NAN, NAN, NAN };
	for (uint32_t rank = 0; traffic->members && rank < traffic->host_count; rank++) {
		const struct host *host = &traffic->hosts[rank];
		uint32_t number = traffic->members[rank].job;
		struct job_result *result = &results[number];
		double bytes_per_ps = (double)host->sent_bytes / (double)traffic->duration_ps;

		if (workload->sources[rank].rate == 0)
			continue;
		result->throughput_gbps =
			(result->senders++ ? result->throughput_gbps : 0) + 8000 * bytes_per_ps;
		result->slowest_share =
			fmin(result->slowest_share, bytes_per_ps * host->link->ps_per_byte);
		if (workload->class->pattern == PATTERN_ALLREDUCE)
			result->allreduce_ns =
				fmax(result->allreduce_ns,
				     2.0 * (traffic->path.jobs[number].server_count - 1) *
					     workload->mean_bytes / bytes_per_ps / PS_PER_NS);
	}
	return results;
}
