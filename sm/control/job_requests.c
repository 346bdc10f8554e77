/* The requests that add, remove, list and show jobs. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sm/control/job_following.h"
#include "sm/control/job_records.h"
#include "sm/control/request.h"
#include "sm/policy/live_partitions.h"
#include "sm/store/job_store.h"

/* Less than a client waits for a reply. */
#define PATIENCE_US SECONDS(20)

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

/* label gets the start of the list, for people to know the job by. */
static struct job *resolve_nodes(struct control_call *call, const char *name, struct error *label)
{
	const json_t *given = json_object_get(call->arguments, "nodes");
	size_t count = json_array_size(given), texts = 0;
	const char **words = xcalloc(count, sizeof(*words));
	struct job *job = NULL;
	struct error error;

	while (texts < count && (words[texts] = json_string_value(json_array_get(given, texts))))
		texts++;
	for (size_t i = 0; i < texts && strlen(label->text) + 1 < sizeof(label->text); i++)
		error_set(label, 0, "%s%s%s", label->text, i ? "," : "", words[i]);
	if (!count || texts < count)
		control_fail(call, "bad_request", "\"nodes\" must be an array of strings");
	else if (job_resolve(call->view->topology, name, words, count, &job, &error))
		control_fail(call, "refused", "%s", error.text);
	free(words);
	return job;
}

/* By its name or its P_Key. */
static const struct partition *find_partition(const struct config *config, const char *text)
{
	uint64_t pkey;
	const struct partition *named = partition_named(config, text);

	if (named || !text_to_unsigned(text, UINT16_MAX, &pkey))
		return named;
	return partitions_find(config->partitions, (uint16_t)pkey);
}

static struct job *resolve_partition(struct control_call *call, const char *name, const char *text,
				     struct error *label)
{
	const struct config *config = manager_config(call->control->manager);
	const struct partition *partition = find_partition(config, text);
	struct job *job = NULL;
	struct error error;

	if (json_object_get(call->arguments, "nodes"))
		control_fail(call, "bad_request", "a job has either nodes or a partition");
	else if (!partition)
		control_fail(call, "refused", "there is no partition \"%.64s\"", text);
	else if (job_of_partition(call->view->topology, config->partitions, partition, name, &job,
				  &error))
		control_fail(call, "refused", "%s", error.text);
	else
		error_set(label, 0, "the members of the partition %.64s", text);
	return job;
}

/* A job that follows a partition may lose all its servers, so its pattern cannot name ranks. */
static bool set_pattern(struct control_call *call, struct job *job, const char *text)
{
	struct job_pattern without_servers;
	struct error error;

	if (job_set_pattern(job, text, &error)) {
		control_fail(call, "bad_request", "%s", error.text);
		return false;
	}
	if (!job->pkey)
		return true;
	if (job_pattern_parse(text, 0, &without_servers, NULL)) {
		control_fail(call, "bad_request",
			     "a job that follows a partition has no fixed ranks for flows to join");
		return false;
	}
	job_pattern_clear(&without_servers);
	return true;
}

/* NULL after a failure. */
static struct job *read_job(struct control_call *call, struct error *label)
{
	const char *name = read_name(call), *partition = NULL, *pattern = NULL;

	if (!name || !control_text(call, "partition", &partition) ||
	    !control_text(call, "pattern", &pattern))
		return NULL;

	struct job *job = partition ? resolve_partition(call, name, partition, label) :
				      resolve_nodes(call, name, label);

	if (!job || !pattern || set_pattern(call, job, pattern))
		return job;
	job_unref(job);
	return NULL;
}

/* A client that has given up waiting may ask again. A partition's members may differ by then. */
static bool is_repeated(const struct job *known, const struct job *job)
{
	if (known && job->pkey)
		return known->pkey == job->pkey && !strcmp(known->pattern.text, job->pattern.text);
	return known && job_is_alike(known, job);
}

static void run_job_add(struct control_call *call)
{
	const struct control *control = call->control;
	const struct job_list *running = job_store_running(control->jobs);
	struct error label = { "" }, error;
	struct job *job = read_job(call, &label);

	if (!job)
		return;

	bool is_new = !is_repeated(job_list_find(running, job->name), job);

	if (is_new && job_list_admit(running, job, call->view->topology, &error)) {
		control_fail(call, "refused", "%s", error.text);
	} else if (is_new) {
		job_records_catch_up(control);
		job_store_add(control->jobs, job, label.text, loop_wall_clock_us(control->loop));
	}
	json_put_text(call->result, "name", job->name);
	json_put_count(call->result, "servers", job->server_count);
	await_routes(call);
	job_unref(job);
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
	job_records_end(control, job);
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
		json_object_update_new(call->result, job_records_describe(call->control, job));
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
	if (json_get_flag(call->arguments, "ended"))
		json_array_extend(call->items,
				  UNCONST(json_t, job_store_ended(call->control->jobs)));
	else
		job_records_list(call->control, call->items);
}

const struct control_request job_add_request = {
	.name = "job_add",
	.is_privileged = true,
	.needs_view = true,
	.changes_state = true,
	.is_relayed = true,
	.run = run_job_add,
	.finish = finish_change,
};

const struct control_request job_remove_request = {
	.name = "job_remove",
	.is_privileged = true,
	.changes_state = true,
	.is_relayed = true,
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
