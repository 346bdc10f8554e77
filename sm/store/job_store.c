#include "sm/store/job_store.h"

#include "base/alloc.h"
#include "base/json.h"
#include "conf/partitions.h"
#include "protocol/describe.h"
#include "sm/store/stored.h"

/* Losing the last few records in a crash costs little, and their file is large. */
#define RECORDS_DELAY_US SECONDS(30)

struct job_store {
	struct state_file *file, *ended_file;
	struct job_list running;
	json_t *entries; /* by name, oldest first: a running job's definition and record */
	json_t *ended;
	uint64_t last_sweep;
	void (*changed)(void *context, const struct job_list *running);
	void *context;
};

static json_t *snapshot(void *context)
{
	json_t *list = json_array(), *entry;
	const char *name;

	json_object_foreach(((struct job_store *)context)->entries, name, entry)
		json_array_append(list, entry);
	return json_pack("{so}", "jobs", list);
}

/* An array for each server, with the GUID of its port on each rail, or null. */
static json_t *servers_to_json(const struct job *job)
{
	json_t *servers = json_array(), *rails = NULL;

	for (size_t place = 0; place < job_place_count(job); place++) {
		if (place % job->rail_count == 0) {
			rails = json_array();
			json_array_append_new(servers, rails);
		}
		json_array_append_new(rails, describe_guid(job->ports[place]));
	}
	return servers;
}

static bool read_ports(const json_t *servers, struct job *job)
{
	for (size_t place = 0; place < job_place_count(job); place++) {
		const json_t *port = json_array_get(
			json_array_get(servers, place / job->rail_count), place % job->rail_count);

		if (!json_is_null(port) && !json_to_guid(port, &job->ports[place]))
			return false;
	}
	return true;
}

static bool restore_job(void *context, json_t *entry)
{
	struct job_store *jobs = context;
	const char *name = json_get_text(entry, "name");
	const json_t *servers = json_object_get(entry, "servers");
	json_int_t pkey = json_get_integer(entry, "pkey");
	/* A partition may have no members. */
	size_t rails =
		pkey && !json_array_size(servers) ? 1 : json_array_size(json_array_get(servers, 0));

	if (job_check_name(name, NULL) || json_object_get(jobs->entries, name) || !rails ||
	    pkey < 0 || pkey > PKEY_BASE_MASK || rails > JOB_MAX_RAILS ||
	    json_array_size(servers) > TOPOLOGY_MAX_NODES ||
	    !json_is_array(json_object_get(json_object_get(entry, "record"), "events")))
		return false;

	struct job *job = job_create(name, (uint32_t)json_array_size(servers), (uint32_t)rails);
	bool is_whole = read_ports(servers, job) &&
			(!json_object_get(entry, "pattern") ||
			 !job_set_pattern(job, json_get_text(entry, "pattern"), NULL));

	job->pkey = (uint16_t)pkey;
	job_list_append(&jobs->running, job);
	json_object_set(jobs->entries, name, entry);
	job_unref(job);
	return is_whole;
}

static bool restore(void *context, json_t *document)
{
	struct job_store *jobs = context;

	if (stored_read_list(document, "jobs", restore_job, jobs))
		return true;
	job_list_clear(&jobs->running);
	json_object_clear(jobs->entries);
	return false;
}

static void tell_watcher(const struct job_store *jobs)
{
	if (jobs->changed)
		jobs->changed(jobs->context, &jobs->running);
}

static void note_change(struct job_store *jobs)
{
	state_file_touch(jobs->file, 0);
	tell_watcher(jobs);
}

static bool adopt(void *context, json_t *document)
{
	struct job_store *jobs = context;

	job_list_clear(&jobs->running);
	json_object_clear(jobs->entries);

	bool is_whole = restore(jobs, document);

	tell_watcher(jobs);
	return is_whole;
}

static json_t *snapshot_ended(void *context)
{
	return json_pack("{so}", "jobs", json_copy(((struct job_store *)context)->ended));
}

static bool restore_ended(void *context, json_t *document)
{
	json_t *list = json_object_get(document, "jobs"), *record;
	size_t index;

	json_array_foreach(list, index, record)
		if (job_check_name(json_get_text(record, "name"), NULL))
			return false;
	return !json_array_extend(((struct job_store *)context)->ended, list);
}

static bool adopt_ended(void *context, json_t *document)
{
	json_array_clear(((struct job_store *)context)->ended);
	return restore_ended(context, document);
}

int job_store_open(struct loop *loop, struct store *store, struct job_store **opened,
		   struct error *error)
{
	static const struct state_format running = {
		.name = "jobs.json",
		.version = 1,
		.snapshot = snapshot,
		.restore = restore,
		.adopt = adopt,
		.is_wanted = true,
	};
	static const struct state_format ended = { .name = "ended_jobs.json",
						   .version = 1,
						   .snapshot = snapshot_ended,
						   .restore = restore_ended,
						   .adopt = adopt_ended };
	struct job_store *jobs = xmalloc(sizeof(*jobs));

	*jobs = (struct job_store){
		.file = state_file_create(loop, store, &running, jobs),
		.ended_file = state_file_create(loop, store, &ended, jobs),
		.entries = json_object(),
		.ended = json_array(),
	};

	int result = state_file_load_or_set_aside(jobs->file, error);

	if (!result)
		result = state_file_load_or_set_aside(jobs->ended_file, error);
	if (result)
		job_store_close(jobs);
	else
		*opened = jobs;
	return result;
}

void job_store_close(struct job_store *jobs)
{
	if (!jobs)
		return;
	state_file_flush(jobs->file);
	state_file_flush(jobs->ended_file);
	state_file_destroy(jobs->file);
	state_file_destroy(jobs->ended_file);
	job_list_clear(&jobs->running);
	json_decref(jobs->entries);
	json_decref(jobs->ended);
	free(jobs);
}

void job_store_watch(struct job_store *jobs,
		     void (*changed)(void *context, const struct job_list *running), void *context)
{
	jobs->changed = changed;
	jobs->context = context;
}

const struct state_file *job_store_file(const struct job_store *jobs)
{
	return jobs->file;
}

const struct job_list *job_store_running(const struct job_store *jobs)
{
	return &jobs->running;
}

/* Takes record over. */
static void append_job(struct job_store *jobs, const struct job *job, json_t *record)
{
	job_list_append(&jobs->running, job);
	json_put(jobs->entries, job->name,
		 json_pack("{ss so ss si so}", "name", job->name, "servers", servers_to_json(job),
			   "pattern", job->pattern.text, "pkey", job->pkey, "record", record));
	note_change(jobs);
}

static void drop_job(struct job_store *jobs, const struct job *job)
{
	json_object_del(jobs->entries, job->name);
	job_list_remove(&jobs->running, job);
}

void job_store_add(struct job_store *jobs, const struct job *job, const char *nodes,
		   uint64_t wall_clock_us)
{
	append_job(jobs, job,
		   json_pack("{so so s[] si s[]}", "nodes", json_text(nodes), "started",
			     describe_time(wall_clock_us), "events", "event_count", 0,
			     "congested"));
}

void job_store_replace(struct job_store *jobs, const struct job *job)
{
	json_t *record = job_store_record(jobs, job);

	drop_job(jobs, job_list_find(&jobs->running, job->name));
	append_job(jobs, job, record);
}

json_t *job_store_record(const struct job_store *jobs, const struct job *job)
{
	return json_copy(json_object_get(json_object_get(jobs->entries, job->name), "record"));
}

/* Takes record over. */
static void replace_record(struct job_store *jobs, const struct job *job, json_t *record)
{
	json_t *entry = json_copy(json_object_get(jobs->entries, job->name));

	json_put(entry, "record", record);
	json_put(jobs->entries, job->name, entry);
	state_file_touch(jobs->file, RECORDS_DELAY_US);
}

void job_store_note_event(struct job_store *jobs, const struct job *job, json_t *event)
{
	json_t *record = job_store_record(jobs, job);
	json_t *events = json_copy(json_object_get(record, "events"));

	if (json_array_size(events) < JOB_EVENTS_KEPT)
		json_array_append(events, event);
	json_put(record, "events", events);
	json_put_count(record, "event_count",
		       (uint64_t)json_get_integer(record, "event_count") + 1);
	replace_record(jobs, job, record);
}

bool job_store_begin_sweep(struct job_store *jobs, uint64_t sweep)
{
	bool is_new = sweep != jobs->last_sweep;

	jobs->last_sweep = sweep;
	return is_new;
}

/* Worst first. NULL, which reads as empty, in a record that an earlier release made. */
static json_t *congested_links(const struct job_store *jobs, const struct job *job)
{
	return json_object_get(json_object_get(json_object_get(jobs->entries, job->name), "record"),
			       "congested");
}

static double wait_of(const json_t *link)
{
	return json_get_number(link, "wait_per_second");
}

bool job_store_wants_congestion(const struct job_store *jobs, const struct job *job, double rate)
{
	return rate >
	       wait_of(json_array_get(congested_links(jobs, job), JOB_CONGESTED_LINKS_KEPT - 1));
}

void job_store_note_congestion(struct job_store *jobs, const struct job *job, json_t *link)
{
	json_t *links = json_array(), *known;
	size_t index, worse = 0;
	bool is_news = true;

	json_array_foreach(congested_links(jobs, job), index, known) {
		if (json_equal(json_object_get(known, "at"), json_object_get(link, "at"))) {
			is_news = wait_of(link) > wait_of(known);
			continue;
		}
		json_array_append(links, known);
		worse += wait_of(known) >= wait_of(link);
	}
	json_array_insert_new(links, worse, link);
	json_array_remove(links, JOB_CONGESTED_LINKS_KEPT);
	if (is_news) {
		json_t *record = job_store_record(jobs, job);

		json_object_set(record, "congested", links);
		replace_record(jobs, job, record);
	}
	json_decref(links);
}

void job_store_end(struct job_store *jobs, const struct job *job, json_t *record)
{
	drop_job(jobs, job);
	json_array_append_new(jobs->ended, record);
	while (json_array_size(jobs->ended) > ENDED_JOBS_KEPT)
		json_array_remove(jobs->ended, 0);
	state_file_touch(jobs->ended_file, RECORDS_DELAY_US);
	note_change(jobs);
}

const json_t *job_store_ended(const struct job_store *jobs)
{
	return jobs->ended;
}
