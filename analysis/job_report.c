#include "analysis/job_report.h"

#include <math.h>

#include "protocol/describe.h"

const struct job_keys job_keys[JOB_PHASES] = {
	[JOB_FLOWS] = { "ring_bandwidth", "ring_lowest", "ring_limit", "ring_bound", "ring_cut" },
	[JOB_ALL_TO_ALL] = { "all_to_all_bandwidth", "all_to_all_lowest", "all_to_all_limit",
			     "all_to_all_bound", "all_to_all_cut" },
};

static json_t *describe_share(double share)
{
	return json_real(round(share * 1000) / 1000);
}

/* NULL if the job has no routes, or no such phase. */
static const struct phase_share *phase_of(const struct job *job, const struct job_share *share,
					  enum job_phase phase)
{
	return share && job->pattern.has_phase[phase] ? &share->phases[phase] : NULL;
}

static json_t *describe_cut(const struct phase_share *share, const struct topology *topology)
{
	if (!share || !share->cut_cables)
		return json_null();
	return json_pack("{so sI sI}", "at", describe_port(topology, share->cut_switch), "switches",
			 (json_int_t)share->cut_switches, "cables", (json_int_t)share->cut_cables);
}

json_t *job_report(const struct job *job, const struct job_share *share,
		   const struct topology *topology)
{
	json_t *report = json_object();
	uint32_t ports = 0;

	for (size_t place = 0; place < job_place_count(job); place++)
		ports += job->ports[place] != 0;
	json_put_text(report, "name", job->name);
	json_put_text(report, "pattern", job->pattern.text);
	json_put_count(report, "servers", job->server_count);
	json_put_count(report, "ports", ports);
	json_put(report, "ports_missing", share ? json_integer(ports - share->ports) : json_null());
	for (enum job_phase phase = 0; phase < JOB_PHASES; phase++) {
		const struct phase_share *own = phase_of(job, share, phase);

		json_put(report, job_keys[phase].share,
			 own ? describe_share(own->share) : json_null());
		json_put(report, job_keys[phase].limit,
			 describe_port(topology, own ? own->limit : NO_INDEX));
		json_put(report, job_keys[phase].bound,
			 own ? describe_share(own->bound) : json_null());
		json_put(report, job_keys[phase].cut, describe_cut(own, topology));
	}
	return report;
}

void job_report_add_lowest(json_t *report, const struct job *job, const struct job_share *share)
{
	for (enum job_phase phase = 0; phase < JOB_PHASES; phase++) {
		const struct phase_share *own = phase_of(job, share, phase);

		json_put(report, job_keys[phase].lowest,
			 own ? describe_share(own->lowest) : json_null());
	}
}

static void add_means(json_t *report, const struct job_shares *shares, enum job_phase phase)
{
	double servers = 0, sum = 0, bounds = 0;

	for (size_t i = 0; i < shares->jobs.count; i++) {
		const struct job *job = shares->jobs.jobs[i];
		const struct phase_share *own = phase_of(job, &shares->list[i], phase);

		if (!own)
			continue;
		servers += job->server_count;
		sum += own->share * job->server_count;
		bounds += own->bound * job->server_count;
	}
	/*
	 * Not the mean of the jobs' bounds: a full cable need not slow every job that crosses it.
	 */
	if (phase == JOB_FLOWS)
		bounds = servers - shares->least_flow_loss;
	json_put(report, job_keys[phase].share,
		 servers > 0 ? json_real(sum / servers) : json_null());
	json_put(report, job_keys[phase].bound,
		 servers > 0 ? json_real(bounds / servers) : json_null());
}

void job_report_add_all(json_t *report, const struct job_shares *shares)
{
	json_t *list = json_array();

	for (size_t i = 0; i < shares->jobs.count; i++)
		json_array_append_new(
			list, job_report(shares->jobs.jobs[i], &shares->list[i], shares->topology));
	for (enum job_phase phase = 0; phase < JOB_PHASES; phase++)
		add_means(report, shares, phase);
	json_put(report, "jobs", list);
}
