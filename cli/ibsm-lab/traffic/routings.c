#include "cli/ibsm-lab/traffic/routings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/loop_event.h"
#include "cli/common/job_routing.h"
#include "cli/common/output.h"
#include "fabric/dump/dump.h"
#include "routing/multicast/multicast.h"
#include "routing/routing.h"
#include "sim/server/client.h"

static void add(struct routings *routings, char *label, const struct tables *tables,
		const struct lab *lab)
{
	*ARRAY_PUSH(routings->list, routings->count, routings->capacity) =
		(struct routing){ label, { .tables = tables, .lab = lab } };
}

/* "PATH" or "LABEL=PATH". */
static int add_files(struct routings *routings, const char *text, struct error *error)
{
	const char *equals = access(text, F_OK) ? strchr(text, '=') : NULL;
	const char *path = equals ? equals + 1 : text;
	int label_length = (int)(equals ? (size_t)(equals - text) : strlen(text));
	struct tables *tables;

	progress_show("reading %s", path);
	int status = dump_read_tables(routings->dump, &path, 1, NULL, &tables, error);

	if (!status)
		add(routings, xasprintf("%.*s", label_length, text), tables, NULL);
	return status;
}

static int read_jobs(const struct invocation *call, struct routings *routings,
		     const struct topology *topology, struct error *error)
{
	const char *path = option_text(call, "jobs", NULL);
	int status = path ? job_list_read(path, topology, &routings->jobs, error) : 0;

	if (!status && path && !routings->jobs.count)
		return error_set(error, -EINVAL, "%s has no jobs", path);
	for (size_t i = 0; i < routings->jobs.count; i++) {
		const struct job *job = routings->jobs.jobs[i];

		if (strcmp(job->pattern.text, DEFAULT_JOB_PATTERN) != 0)
			log_warning(
				"job %s is routed for its own pattern, but sends as --pattern says",
				job->name);
	}
	return status;
}

static void give_jobs_to_all(struct routings *routings)
{
	routings->traffic_jobs = xcalloc(routings->jobs.count, sizeof(struct traffic_job));
	for (size_t i = 0; i < routings->jobs.count; i++) {
		const struct job *job = routings->jobs.jobs[i];

		routings->traffic_jobs[i] = (struct traffic_job){ job->name, job->server_count,
								  job->rail_count, job->ports };
	}
	for (size_t i = 0; i < routings->count; i++) {
		routings->list[i].path.jobs = routings->traffic_jobs;
		routings->list[i].path.job_count = routings->jobs.count;
	}
}

static int add_engine(const struct invocation *call, struct routings *routings, const char *name,
		      struct error *error)
{
	/* Credit loops are allowed, since users may want to see what one does to traffic. */
	struct routing_options options = {
		.engines = name,
		.vls = (unsigned int)option_number(call, "vls", 1),
		.threads = (unsigned int)option_number(call, "threads", 0),
		.allow_credit_loops = true,
	};
	struct routing_request request = { .input = { routings->dump, &options } };
	struct routing_result result;

	progress_show("routing %u switches with %s", routings->dump->switch_count, name);
	int status = routing_run(&request, &result, error);

	progress_clear();
	if (status)
		return status;
	job_routing_apply(&routings->jobs, &request.input, &result);
	if (result.fell_back)
		log_warning("%s routed instead of %s: %s", result.engine, name, result.reason.text);
	add(routings,
	    strcasecmp(name, result.engine) ? xasprintf("%s (%s)", name, result.engine) :
					      xstrdup(name),
	    result.tables, NULL);
	return 0;
}

static int copy_lab(struct routings *routings, struct error *error)
{
	if (routings->lab)
		return 0;
	routings->loop = loop_event_create();
	return lab_client_copy(routings->loop, &routings->lab, error);
}

static int add_lab(struct routings *routings, struct error *error)
{
	int status = copy_lab(routings, error);

	if (status)
		return status;
	struct tables *tables = lab_installed_tables(routings->lab, PORT_ACTIVE);

	add(routings, xstrdup("lab"), tables, routings->lab);
	if (!topology_host_count(tables->topology))
		return error_set(
			error, -ENETDOWN,
			"no host in the lab is Active: run a subnet manager first, or give "
			"a dump with --engine or --tables");
	return 0;
}

static bool has_cables_of(const struct topology *topology, const struct topology *other)
{
	for (uint32_t port = 0; port < other->port_count; port++) {
		uint32_t ends[2] = { port, other->ports[port].peer };

		if (ends[1] == NO_INDEX)
			continue;
		for (unsigned int i = 0; i < 2; i++)
			ends[i] =
				topology_find_port(topology, topology_node_of(other, ends[i])->guid,
						   other->ports[ends[i]].number);
		if (ends[0] == NO_INDEX || ends[1] == NO_INDEX ||
		    topology->ports[ends[0]].peer != ends[1])
			return false;
	}
	return true;
}

static bool is_cabled_alike(const struct topology *a, const struct topology *b)
{
	return has_cables_of(a, b) && has_cables_of(b, a);
}

/* Whether the dump has the lab's cables, either as they were at its start or as they are now. */
static bool dump_shows_lab(const struct routings *routings)
{
	struct topology *present = lab_present_topology(routings->lab, PORT_INIT);
	bool is_alike = is_cabled_alike(routings->dump, lab_topology(routings->lab)) ||
			is_cabled_alike(routings->dump, present);

	topology_unref(present);
	return is_alike;
}

static int add_default(const struct invocation *call, struct routings *routings,
		       struct error *error)
{
	if (!routings->dump && !lab_client_is_inside())
		return error_set(error, -EINVAL,
				 "traffic needs DUMP, unless it is inside \"ibsm-lab run\"");
	if (!routings->dump)
		return add_lab(routings, error);
	if (lab_client_is_inside() && !option_given(call, "vls")) {
		int status = copy_lab(routings, error);

		if (status)
			return status;
		if (dump_shows_lab(routings))
			return add_lab(routings, error);
	}
	return add_engine(call, routings, "auto", error);
}

static int add_named(const struct invocation *call, struct routings *routings,
		     const struct given_option *given, struct error *error)
{
	const char *name = given->option->name;
	bool is_engine = !strcmp(name, "engine");

	if (!strcmp(name, "lab"))
		return add_lab(routings, error);
	if (!is_engine && strcmp(name, "tables") != 0)
		return 0;
	if (!routings->dump)
		return error_set(error, -EINVAL, "--%s needs DUMP", name);
	return is_engine ? add_engine(call, routings, given->value, error) :
			   add_files(routings, given->value, error);
}

int routings_open(const struct invocation *call, struct routings *routings, struct error *error)
{
	bool may_route = option_given(call, "engine") ||
			 (call->argument_count && !option_given(call, "tables") &&
			  !option_given(call, "lab"));
	int status = 0;

	*routings = (struct routings){ 0 };
	if (option_given(call, "vls") && !may_route)
		return error_set(error, -EINVAL,
				 "--vls has no effect on tables that are already made");
	if (call->argument_count) {
		progress_show("reading %s", call->arguments[0]);
		status = dump_read_routable(call->arguments[0], NULL, NULL, &routings->dump, error);
	}
	if (!status && routings->dump)
		status = read_jobs(call, routings, routings->dump, error);
	for (size_t i = 0; !status && i < call->given_count; i++)
		status = add_named(call, routings, &call->given[i], error);
	if (!status && !routings->count)
		status = add_default(call, routings, error);
	if (!status && !routings->dump && routings->list)
		status = read_jobs(call, routings, routings->list->path.tables->topology, error);
	give_jobs_to_all(routings);
	return status;
}

void routings_close(struct routings *routings)
{
	for (size_t i = 0; i < routings->count; i++) {
		free(routings->list[i].label);
		free(UNCONST(bool, routings->list[i].path.multicast_ports));
		tables_unref(routings->list[i].path.tables);
	}
	free(routings->list);
	free(routings->traffic_jobs);
	job_list_clear(&routings->jobs);
	topology_unref(routings->dump);
	if (routings->lab)
		lab_destroy(routings->lab);
	if (routings->loop)
		loop_event_destroy(routings->loop);
}

void routing_add_multicast(struct routing *routing)
{
	if (routing->path.lab || routing->path.multicast_ports)
		return;
	const struct topology *topology = routing->path.tables->topology;
	struct multicast_router *router = multicast_router_create(routing->path.tables, NULL);
	struct multicast_tree tree = { .mlid = LID_MULTICAST_BASE };
	bool *on_tree = xcalloc(topology->port_count, sizeof(*on_tree));

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (topology_is_host(topology, topology->end_ports[i]))
			multicast_tree_add(&tree, router, topology->end_ports[i]);
	for (size_t i = 0; i < tree.count; i++) {
		const struct node *node = topology_switch(topology, tree.branches[i].switch_index);

		BRANCH_FOR_EACH_PORT(number, &tree.branches[i])
			on_tree[node->first_port + number] = true;
	}
	multicast_tree_clear(&tree);
	multicast_router_destroy(router);
	routing->path.multicast_ports = on_tree;
}
