#include "sm/control/job_following.h"

#include "analysis/node_order.h"
#include "base/alloc.h"
#include "base/log.h"
#include "sm/control/job_records.h"
#include "sm/store/job_store.h"

#define DELAY_US MILLISECONDS(200)

struct job_following {
	const struct control *control;
	struct loop_timer *timer;
	/* What the members were last found for. The first two are references. */
	const struct topology *topology;
	const struct config *config;
	uint64_t jobs_version;
};

struct members_source {
	const struct topology *topology;
	const struct partitions *partitions;
	uint32_t *hosts; /* from list_hosts() */
};

/* is_taken, by port index, is optional and marks those to leave out. */
static int job_of_members(const struct members_source *source, const struct partition *partition,
			  const char *name, const bool *is_taken, struct job **job,
			  struct error *error)
{
	const struct topology *topology = source->topology;
	uint32_t *ports = xcalloc(topology->end_port_count, sizeof(*ports));
	size_t count = 0;
	int code = 0;

	for (const uint32_t *port = source->hosts; *port != NO_INDEX; port++) {
		struct partition_subject subject = { .port_guid = topology->ports[*port].guid,
						     .node_type = NODE_CA };

		if (!(is_taken && is_taken[*port]) &&
		    partitions_membership(source->partitions, partition, &subject) != MEMBER_NONE)
			ports[count++] = *port;
	}
	if (count)
		code = job_of_ports(topology, name, ports, count, job, error);
	else
		*job = job_create(name, 0, 1);
	if (!code)
		(*job)->pkey = partition->pkey;
	free(ports);
	return code;
}

/* Their ports, in the order of their names, and then NO_INDEX. */
static uint32_t *list_hosts(const struct topology *topology)
{
	uint32_t *by_name = nodes_by_name(topology);
	uint32_t *hosts = xcalloc(topology->port_count + 1U, sizeof(*hosts));
	size_t count = 0;

	for (uint32_t i = topology->switch_count; i < topology->node_count; i++) {
		const struct node *node = &topology->nodes[by_name[i]];

		for (uint32_t port = node->first_port + 1;
		     node->type == NODE_CA && port <= node->first_port + node->port_count; port++)
			if (topology_is_host(topology, port))
				hosts[count++] = port;
	}
	hosts[count] = NO_INDEX;
	free(by_name);
	return hosts;
}

int job_of_partition(const struct topology *topology, const struct partitions *partitions,
		     const struct partition *partition, const char *name, struct job **job,
		     struct error *error)
{
	struct members_source source = { topology, partitions, list_hosts(topology) };
	int code = job_of_members(&source, partition, name, NULL, job, error);

	free(source.hosts);
	return code;
}

static void mark_ports(const struct topology *topology, const struct job *job, bool *marks,
		       bool value)
{
	for (size_t place = 0; place < job_place_count(job); place++) {
		uint32_t port = topology_find_end_port(topology, job->ports[place]);

		if (port != NO_INDEX)
			marks[port] = value;
	}
}

static void follow(const struct control *control, const struct members_source *source,
		   const struct job *job, bool *is_taken)
{
	const struct partition *partition = partitions_find(source->partitions, job->pkey);
	struct job *now = NULL;
	struct error error;

	mark_ports(source->topology, job, is_taken, false);
	if (!partition) {
		log_notice("job %s has ended with its partition", job->name);
		job_records_end(control, job);
		return;
	}
	if (job_of_members(source, partition, job->name, is_taken, &now, &error) ||
	    job_set_pattern(now, job->pattern.text, &error)) {
		log_warning("job %s cannot follow its partition: %s", job->name, error.text);
	} else if (!job_is_alike(job, now)) {
		job_records_catch_up(control);
		job_store_replace(control->jobs, now);
		job = now;
	}
	mark_ports(source->topology, job, is_taken, true);
	job_unref(now);
}

static void follow_all(const struct control *control, const struct view *view)
{
	struct job_list jobs = job_list_copy(job_store_running(control->jobs));
	bool *is_taken = xcalloc(view->topology->port_count, sizeof(*is_taken));
	struct members_source source = { view->topology,
					 manager_config(control->manager)->partitions,
					 list_hosts(view->topology) };

	for (size_t i = 0; i < jobs.count; i++)
		mark_ports(view->topology, jobs.jobs[i], is_taken, true);
	for (size_t i = 0; i < jobs.count; i++)
		if (jobs.jobs[i]->pkey)
			follow(control, &source, jobs.jobs[i], is_taken);
	free(source.hosts);
	free(is_taken);
	job_list_clear(&jobs);
}

static void remember(struct job_following *following, const struct view *view)
{
	topology_unref(following->topology);
	config_unref(following->config);
	following->topology = view ? topology_ref(view->topology) : NULL;
	following->config = view ? config_ref(manager_config(following->control->manager)) : NULL;
}

static void on_due(void *context)
{
	struct job_following *following = context;
	struct manager *manager = following->control->manager;
	const struct view *view = manager_view(manager);
	uint64_t version = manager_job_progress(manager)->wanted;

	if (!view || manager_status(manager).state != SM_MASTER ||
	    (view->topology == following->topology &&
	     manager_config(manager) == following->config && version == following->jobs_version))
		return;
	/* If a job changes, this runs again, so that others can take the hosts it gave up. */
	following->jobs_version = version;
	remember(following, view);
	follow_all(following->control, view);
}

struct job_following *job_following_create(const struct control *control)
{
	struct job_following *following = xcalloc(1, sizeof(*following));

	following->control = control;
	following->timer = loop_timer_create(control->loop, on_due, following);
	return following;
}

void job_following_destroy(struct job_following *following)
{
	if (!following)
		return;
	remember(following, NULL);
	loop_timer_destroy(following->timer);
	free(following);
}

void job_following_note_round(struct job_following *following)
{
	const struct job_list *jobs = job_store_running(following->control->jobs);
	size_t first = 0;

	while (first < jobs->count && !jobs->jobs[first]->pkey)
		first++;
	if (first < jobs->count)
		loop_timer_start_within(following->timer, DELAY_US);
	else
		remember(following, NULL);
}
