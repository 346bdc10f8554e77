/* The requests that add, remove, list and show jobs. */
#include <string.h>

#include "analysis/job_report.h"
#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/findings.h"
#include "sm/control/job_events.h"
#include "sm/control/request.h"

/* Less than a client waits for a reply. */
#define PATIENCE_US SECONDS(20)

enum { JOB_FINDINGS_KEPT = 16 };

static const struct tables *tables_of(const struct control_call *call)
{
	return call->view ? call->view->tables : NULL;
}

static const char *read_name(struct control_call *call)
{
	const char *name = json_get_text(call->arguments, "name");
	struct error error;

	if (!job_check_name(name, &error))
		return name;
	control_fail(call, "bad_request", "%s", error.text);
	return NULL;
}

/* What a change waits for. */
struct awaited {
	uint64_t version, deadline_us;
};

static void await_routes(struct control_call *call)
{
	struct awaited awaited = { manager_job_progress(call->control->manager)->wanted,
				   loop_now_us(call->control->loop) + PATIENCE_US };

	call->state = xmemdup(&awaited, sizeof(awaited));
}

static const char *why_no_routes(const struct control *control)
{
	if (manager_status(control->manager).state != SM_MASTER ||
	    manager_config(control->manager)->options.read_only)
		return "this manager is not the master";
	return NULL;
}

static bool finish_change(struct control_call *call)
{
	const struct control *control = call->control;
	const struct awaited *awaited = call->state;
	const struct job_progress *progress = manager_job_progress(control->manager);
	const struct state_file *file = job_store_file(control->jobs);
	const char *why = why_no_routes(control);
	bool is_installed = progress->installed >= awaited->version;
	bool is_saving = !state_file_is_saved(file) && !state_file_failure(file);

	if (((!why && !is_installed) || is_saving) &&
	    loop_now_us(control->loop) < awaited->deadline_us)
		return false;
	if (!why && !is_installed)
		why = "the switches have not taken the routes yet; the daemon carries on";
	else if (!why && progress->is_impossible && job_store_running(control->jobs)->count)
		why = JOB_ROUTES_NEED;
	json_put_flag(call->result, "routed", !why);
	json_put_text(call->result, "reason", why);
	json_put_text(call->result, "save_error",
		      is_saving ? "the state folder is slow" : state_file_failure(file));
	return true;
}

/* nodes gets the start of the list, for people to know the job by. */
static struct job *resolve(struct control_call *call, const char *name, struct error *nodes)
{
	const json_t *given = json_object_get(call->arguments, "nodes");
	size_t count = json_array_size(given), texts = 0;
	const char **words = xcalloc(count, sizeof(*words));
	struct job *job = NULL;
	struct error error;

	while (texts < count && (words[texts] = json_string_value(json_array_get(given, texts))))
		texts++;
	for (size_t i = 0; i < texts; i++)
		error_set(nodes, 0, "%s%s%s", nodes->text, i ? "," : "", words[i]);
	if (!count || texts < count)
		control_fail(call, "bad_request", "\"nodes\" must be an array of strings");
	else if (job_resolve(call->view->topology, name, words, count, &job, &error))
		control_fail(call, "refused", "%s", error.text);
	free(words);
	return job;
}

static void run_job_add(struct control_call *call)
{
	const struct control *control = call->control;
	const struct job_list *running = job_store_running(control->jobs);
	const char *name = read_name(call);
	struct error nodes = { "" }, error;
	struct job *job = name ? resolve(call, name, &nodes) : NULL;

	if (!job)
		return;

	/* A client that has given up waiting may ask again. */
	const struct job *known = job_list_find(running, name);
	bool is_repeated = known && job_has_same_ports(known, job);

	if (!is_repeated && job_list_admit(running, job, call->view->topology, &error)) {
		control_fail(call, "refused", "%s", error.text);
	} else if (!is_repeated) {
		job_events_flush(control->job_events);
		job_store_add(control->jobs, job, nodes.text, loop_wall_clock_us(control->loop));
		manager_route_for_jobs(control->manager, running);
	}
	json_put_text(call->result, "name", name);
	json_put_count(call->result, "servers", job->server_count);
	await_routes(call);
	job_unref(job);
}

struct crossed_findings {
	const struct topology *topology;
	json_t *all, *crossed;
	struct port_range *ranges;
	size_t count, capacity;
};

static void collect_finding(void *context, const struct finding *finding)
{
	struct crossed_findings *findings = context;
	struct event_place place = finding->at.place;

	/* A large job passes nearly every switch, so only findings about links tell anything. */
	if (!place.port)
		return;
	*ARRAY_PUSH(findings->ranges, findings->count, findings->capacity) =
		port_range_of(findings->topology, place.node_guid, place.port);
	json_array_append_new(findings->all, finding_to_json(finding));
}

static void keep_finding(void *context, const struct job *job, size_t range)
{
	struct crossed_findings *findings = context;

	if (json_array_size(findings->crossed) < JOB_FINDINGS_KEPT)
		json_array_append(findings->crossed, json_array_get(findings->all, range));
}

static json_t *findings_on_routes(const struct control_call *call, const struct job *job)
{
	const struct tables *tables = tables_of(call);

	if (!tables)
		return json_array();

	struct crossed_findings findings = { .topology = tables->topology,
					     .all = json_array(),
					     .crossed = json_array() };

	control_visit_findings(call->control, collect_finding, &findings);
	job_visit_crossings(tables, &(struct job_list){ &job, 1, 1 }, findings.ranges,
			    findings.count, keep_finding, &findings);
	json_decref(findings.all);
	free(findings.ranges);
	return findings.crossed;
}

static json_t *describe_running(const struct control_call *call, const struct job *job,
				const struct job_share *share)
{
	json_t *report = job_report(job, share, share ? tables_of(call)->topology : NULL);

	json_object_update_new(report, job_store_record(call->control->jobs, job));
	json_put(report, "ended", json_null());
	return report;
}

static json_t *describe_in_full(const struct control_call *call, const struct job *job)
{
	const struct tables *tables = tables_of(call);
	struct job_share share;

	job_events_flush(call->control->job_events);
	if (tables)
		share = job_share_measure(tables, job_store_running(call->control->jobs), job);

	json_t *report = describe_running(call, job, tables ? &share : NULL);

	json_put(report, "findings", findings_on_routes(call, job));
	return report;
}

static void run_job_remove(struct control_call *call)
{
	const struct control *control = call->control;
	const char *name = read_name(call);
	const struct job *job = name ? job_list_find(job_store_running(control->jobs), name) : NULL;

	if (name && !job)
		control_fail(call, "refused", "no job %s is running", name);
	if (!job)
		return;

	json_t *record = describe_in_full(call, job);

	json_put(record, "ended", describe_time(loop_wall_clock_us(control->loop)));
	job_store_end(control->jobs, job, record);
	manager_route_for_jobs(control->manager, job_store_running(control->jobs));
	json_put_text(call->result, "name", name);
	await_routes(call);
}

static void run_job_show(struct control_call *call)
{
	const struct job_store *jobs = call->control->jobs;
	const json_t *ended = job_store_ended(jobs);
	const char *name = read_name(call);

	if (!name)
		return;

	const struct job *job = job_list_find(job_store_running(jobs), name);

	if (job) {
		json_object_update_new(call->result, describe_in_full(call, job));
		return;
	}
	for (size_t i = json_array_size(ended); i--;)
		if (!strcmp(json_get_text(json_array_get(ended, i), "name"), name)) {
			json_object_update(call->result, json_array_get(ended, i));
			return;
		}
	control_fail(call, "refused", "no job %s is running, or among the last %d that ended", name,
		     ENDED_JOBS_KEPT);
}

static void run_jobs(struct control_call *call)
{
	const struct job_list *running = job_store_running(call->control->jobs);
	const struct tables *tables = tables_of(call);

	if (json_get_flag(call->arguments, "ended")) {
		json_array_extend(call->items,
				  UNCONST(json_t, job_store_ended(call->control->jobs)));
		return;
	}

	struct job_share *shares =
		tables && running->count ? job_shares_measure(tables, running) : NULL;

	job_events_flush(call->control->job_events);
	for (size_t i = 0; i < running->count; i++)
		json_array_append_new(call->items, describe_running(call, running->jobs[i],
								    shares ? &shares[i] : NULL));
	free(shares);
}

const struct control_request job_add_request = {
	.name = "job_add",
	.is_privileged = true,
	.needs_view = true,
	.run = run_job_add,
	.finish = finish_change,
};

const struct control_request job_remove_request = {
	.name = "job_remove",
	.is_privileged = true,
	.run = run_job_remove,
	.finish = finish_change,
};

const struct control_request job_show_request = {
	.name = "job_show",
	.shows_tenants = true,
	.run = run_job_show,
};

const struct control_request jobs_request = {
	.name = "jobs",
	.shows_tenants = true,
	.run = run_jobs,
};
