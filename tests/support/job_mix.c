#include "tests/support/job_mix.h"

#include <stdio.h>

#include "base/alloc.h"

/* Fills places with those in end_ports, and returns their number. */
static uint32_t list_free_hosts(const struct job_list *jobs, const struct topology *topology,
				uint32_t *places)
{
	bool *is_busy = xcalloc(topology->port_count, sizeof(*is_busy));
	uint32_t count = 0;

	for (size_t i = 0; i < jobs->count; i++)
		for (uint32_t k = 0; k < jobs->jobs[i]->server_count; k++)
			is_busy[topology_find_end_port(topology, jobs->jobs[i]->ports[k])] = true;
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (topology_is_host(topology, topology->end_ports[i]) &&
		    !is_busy[topology->end_ports[i]])
			places[count++] = i;
	free(is_busy);
	return count;
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void job_mix_step(struct job_mix *mix, const struct topology *topology)
{
	uint32_t *places = xcalloc(topology->end_port_count, sizeof(*places));
	uint32_t sizes = 1, free_count;
	char name[16];

	while (2U << sizes <= topology_host_count(topology) / 4)
		sizes++;

	uint32_t size = 2U << rng_below(&mix->rng, sizes);

	while ((free_count = list_free_hosts(&mix->jobs, topology, places)) < size)
		job_list_remove(&mix->jobs,
				mix->jobs.jobs[rng_below(&mix->rng, (uint32_t)mix->jobs.count)]);
	if (mix->is_scattered)
		rng_shuffle(&mix->rng, places, free_count);
	qsort(places, size, sizeof(*places), compare_places);
	snprintf(name, sizeof(name), "job%u", mix->started++);

	struct job *job = job_create(name, size, 1);

	for (uint32_t i = 0; i < size; i++)
		job->ports[i] = topology->ports[topology->end_ports[places[i]]].guid;
	job_list_append(&mix->jobs, job);
	job_unref(job);
	free(places);
}

/* Adds a flow so many times to the loads, and returns the highest load that it meets. */
static double walk_flow(const struct tables *tables, uint32_t source, uint32_t target, double times,
			double *loads)
{
	double highest = 1;
	struct route route;

	if (tables_walk(tables, source, tables->topology->ports[target].lid, &route))
		abort();
	for (unsigned int hop = 0; hop < route.hops; hop++) {
		loads[route.exits[hop]] += times;
		highest = MAX(highest, loads[route.exits[hop]]);
	}
	return highest;
}

/* The same for all flows of a job. */
static double walk_job(const struct job *job, const struct tables *tables, bool is_ring,
		       double times, double *loads)
{
	const struct topology *topology = tables->topology;
	uint32_t count = job->server_count;
	double highest = 1;

	for (uint32_t from = 0; from < count; from++) {
		uint32_t source = topology_find_end_port(topology, job->ports[from]);

		for (uint32_t step = 1; step < (is_ring ? 2 : count); step++) {
			uint32_t to =
				topology_find_end_port(topology, job->ports[(from + step) % count]);
			double load = walk_flow(tables, source, to,
						is_ring ? times : times / (count - 1), loads);

			highest = MAX(highest, load);
		}
	}
	return highest;
}

static double mean_share(const struct job_list *jobs, const struct tables *tables, bool is_ring)
{
	double *loads = xcalloc(tables->topology->port_count, sizeof(*loads));
	double sum = 0, servers = 0;

	for (size_t i = 0; i < jobs->count; i++)
		walk_job(jobs->jobs[i], tables, is_ring, 1, loads);
	for (size_t i = 0; i < jobs->count; i++) {
		sum += jobs->jobs[i]->server_count /
		       walk_job(jobs->jobs[i], tables, is_ring, 0, loads);
		servers += jobs->jobs[i]->server_count;
	}
	free(loads);
	return sum / servers;
}

struct job_figures job_mix_judge(const struct job_list *jobs, const struct tables *tables)
{
	return (struct job_figures){ mean_share(jobs, tables, true),
				     mean_share(jobs, tables, false) };
}

double job_mix_judge_others(const struct job_list *jobs, const struct tables *tables)
{
	const struct topology *topology = tables->topology;
	uint32_t *hosts = xcalloc(topology->end_port_count, sizeof(*hosts));
	bool *is_free = xcalloc(topology->end_port_count, sizeof(*is_free));
	struct rng rng = { 1 };
	double sum = 0, flows = 0;

	for (uint32_t i = list_free_hosts(jobs, topology, hosts); i--;)
		is_free[hosts[i]] = true;

	uint32_t count = list_free_hosts(&(struct job_list){ 0 }, topology, hosts);

	for (int permutation = 0; count && permutation < 20; permutation++) {
		double *loads = xcalloc(topology->port_count, sizeof(*loads));

		rng_shuffle(&rng, hosts, count);
		for (uint32_t i = 0; i < 2 * count; i++) {
			uint32_t from = hosts[i % count], to = hosts[(i + 1) % count];
			double load = walk_flow(tables, topology->end_ports[from],
						topology->end_ports[to], i < count, loads);
			bool counts = i >= count && (is_free[from] || is_free[to]);

			sum += counts / load;
			flows += counts;
		}
		free(loads);
	}
	free(hosts);
	free(is_free);
	return flows > 0 ? sum / flows : 1;
}
