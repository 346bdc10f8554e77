#include "sm/control/job_records.h"

#include "analysis/job_report.h"
#include "base/alloc.h"
#include "protocol/describe.h"
#include "routing/jobs/job_crossings.h"
#include "sm/control/findings.h"
#include "sm/control/job_congestion.h"
#include "sm/control/job_events.h"

enum { JOB_FINDINGS_KEPT = 16 };

struct crossed_findings {
	const struct topology *topology;
	json_t *all, *crossed;
	uint32_t *ports;
	size_t count, capacity;
};

static void collect_finding(void *context, const struct finding *finding)
{
	struct crossed_findings *findings = context;
	struct event_place place = finding->at.place;

	/* A large job passes nearly every switch, so only findings about links tell anything. */
	if (!place.port)
		return;
	*ARRAY_PUSH(findings->ports, findings->count, findings->capacity) =
		topology_find_port(findings->topology, place.node_guid, place.port);
	json_array_append_new(findings->all, finding_to_json(finding));
}

static void keep_finding(void *context, const struct job *job, size_t place)
{
	struct crossed_findings *findings = context;

	if (json_array_size(findings->crossed) < JOB_FINDINGS_KEPT)
		json_array_append(findings->crossed, json_array_get(findings->all, place));
}

static json_t *findings_on_routes(const struct control *control, const struct job *job)
{
	const struct view *view = manager_view(control->manager);

	if (!view || !view->tables)
		return json_array();

	struct crossed_findings findings = { .topology = view->tables->topology,
					     .all = json_array(),
					     .crossed = json_array() };

	control_visit_findings(control, collect_finding, &findings);
	job_visit_crossings(view->tables, &(struct job_list){ &job, 1, 1 }, findings.ports,
			    findings.count, keep_finding, &findings);
	json_decref(findings.all);
	free(findings.ports);
	return findings.crossed;
}

/* next is that of job_shares_find(). */
static json_t *describe_briefly(const struct control *control, const struct job *job, size_t *next)
{
	const struct job_shares *shares = manager_job_progress(control->manager)->shares;
	const struct job_share *share = job_shares_find(shares, job, next);
	json_t *report = job_report(job, share, share ? shares->topology : NULL);

	job_report_add_lowest(report, job, share);
	json_put(report, "partition", job->pkey ? describe_pkey(job->pkey) : json_null());
	json_object_update_new(report, job_store_record(control->jobs, job));
	json_put(report, "ended", json_null());
	return report;
}

void job_records_catch_up(const struct control *control)
{
	job_events_flush(control->job_events);
	job_congestion_note(control);
}

void job_records_list(const struct control *control, json_t *list)
{
	const struct job_list *running = job_store_running(control->jobs);

	job_records_catch_up(control);
	for (size_t i = 0, next = 0; i < running->count; i++)
		json_array_append_new(list, describe_briefly(control, running->jobs[i], &next));
}

json_t *job_records_describe(const struct control *control, const struct job *job)
{
	job_records_catch_up(control);

	json_t *report = describe_briefly(control, job, &(size_t){ 0 });

	json_put(report, "findings", findings_on_routes(control, job));
	return report;
}

void job_records_end(const struct control *control, const struct job *job)
{
	json_t *record = job_records_describe(control, job);

	json_put(record, "ended", describe_time(loop_wall_clock_us(control->loop)));
	job_store_end(control->jobs, job, record);
}
