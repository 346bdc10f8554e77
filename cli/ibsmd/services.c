#include "cli/ibsmd/services.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ibsmd/api_server.h"
#include "cli/ibsmd/control_group.h"
#include "cli/ibsmd/control_socket.h"
#include "cli/ibsmd/metrics_server.h"
#include "cli/ibsmd/port_choice.h"
#include "cli/ibsmd/subnet_list.h"
#include "routing/aggregation/shared_cables.h"
#include "sm/control/findings.h"
#include "sm/control/job_congestion.h"
#include "sm/control/job_events.h"
#include "sm/control/job_following.h"
#include "sm/control/journal.h"
#include "sm/control/maintenance.h"
#include "sm/control/standby_calls.h"
#include "sm/health/health.h"
#include "sm/perf/perf.h"

#define FIRST_CHECK_US MILLISECONDS(10)
#define CHECK_US SECONDS(2)
/* Listing the host's ports reads hundreds of files in sysfs, so it is done seldom. */
#define FIRST_PORTS_CHECK_US SECONDS(1)
#define PORTS_CHECK_US SECONDS(30)
#define UNMANAGED_PORTS_CHECK_US SECONDS(5)

enum problem {
	SOCKET,
	GROUP,
	METRICS,
	API,
	LOG,
	SUBNET_LIST,
	SECRET,
	SERVICES,
	OTHER_PORTS = SERVICES,
	SHARP,
	PROBLEMS
};

struct services {
	struct control control;
	const struct config *config; /* that the services run with */
	struct logging *logging;
	struct secret_file *secret_file;
	struct standby_calls *standby_calls;
	char *socket_path;
	struct store *store;
	struct control_socket *socket;
	struct control_group *group;
	struct metrics_server *metrics;
	struct api_server *api;
	struct subnet_list *subnet_list;
	struct loop_timer *timer, *ports_timer;
	uint64_t check_delay_us;
	struct event problems[PROBLEMS];
	struct error problem_texts[PROBLEMS];
};

/* why is NULL if all is well. */
static void set_problem(struct services *services, enum problem problem, struct error *why)
{
	struct error *shown = &services->problem_texts[problem];

	if (!why) {
		shown->text[0] = '\0';
		return;
	}
	text_make_printable(why->text);
	if (strcmp(why->text, shown->text) != 0)
		events_emit(services->control.events, services->problems[problem], "%s", why->text);
	*shown = *why;
}

static void on_group_found(void *context, gid_t group)
{
	const struct services *services = context;

	if (services->socket)
		control_socket_set_group(services->socket, group);
}

static int check_socket(struct services *services, struct error *error)
{
	if (services->socket || !services->socket_path)
		return 0;
	int result = control_socket_open(&services->control, services->socket_path,
					 &services->socket, error);

	on_group_found(services, control_group_id(services->group));
	return result;
}

static int check_group(struct services *services, struct error *error)
{
	return control_group_check(services->group, error);
}

static int check_metrics(struct services *services, struct error *error)
{
	const char *address = services->config->options.metrics_address;

	if (services->metrics || !address || !services->socket_path)
		return 0;
	return metrics_server_open(&services->control, address, &services->metrics, error);
}

static int check_api(struct services *services, struct error *error)
{
	const struct options *options = &services->config->options;

	if (services->api || !options->api_address || !services->socket_path)
		return 0;
	return api_server_open(&services->control, options, &services->api, error);
}

static int check_log(struct services *services, struct error *error)
{
	return logging_check(services->logging, error);
}

static int check_subnet_list(struct services *services, struct error *error)
{
	return subnet_list_check(services->subnet_list, error);
}

static int check_secret(struct services *services, struct error *error)
{
	return secret_file_check(services->secret_file, error);
}

bool services_are_settled(struct services *services)
{
	/* Each tries again what has failed, and gives -EINPROGRESS while it cannot tell yet. */
	static int (*const checks[SERVICES])(struct services * services, struct error * error) = {
		[SOCKET] = check_socket, [GROUP] = check_group, [METRICS] = check_metrics,
		[API] = check_api,	 [LOG] = check_log,	[SUBNET_LIST] = check_subnet_list,
		[SECRET] = check_secret,
	};
	bool are_settled = true;

	for (enum problem service = 0; service < SERVICES; service++) {
		struct error error;
		int result = checks[service](services, &error);

		if (result == -EINPROGRESS)
			are_settled = false;
		else
			set_problem(services, service, result ? &error : NULL);
	}
	return are_settled;
}

static void check_services(void *context)
{
	struct services *services = context;

	services->check_delay_us = services_are_settled(services) ?
					   CHECK_US :
					   MIN(2 * services->check_delay_us, CHECK_US);
	loop_timer_start(services->timer, services->check_delay_us);
	job_congestion_note(&services->control);
	maintenance_forget_enabled(services->control.manager,
				   loop_wall_clock_us(services->control.loop));
}

static void check_other_ports(void *context)
{
	struct services *services = context;
	const struct view *view = manager_view(services->control.manager);
	struct error why;
	bool found = view && port_choice_find_unmanaged(view->topology, &why);

	set_problem(services, OTHER_PORTS, found ? &why : NULL);
	if (view)
		loop_timer_start(services->ports_timer,
				 found ? UNMANAGED_PORTS_CHECK_US : PORTS_CHECK_US);
}

void services_reopen(struct services *services)
{
	const struct config *config = config_ref(manager_config(services->control.manager));
	const struct options *options = &config->options;

	if (!text_is_same(options->metrics_address, services->config->options.metrics_address)) {
		metrics_server_close(services->metrics);
		services->metrics = NULL;
	}
	if (services->api &&
	    !api_server_renew(services->api, &services->config->options, options)) {
		api_server_close(services->api);
		services->api = NULL;
	}
	config_unref(services->config);
	services->config = config;
	logging_use(services->logging, options);
	journal_set_capacity(services->control.journal, options->journal_size);
	control_group_use(services->group, services->socket_path ? options->control_group : NULL);
	services->check_delay_us = FIRST_CHECK_US;
	loop_timer_start(services->timer, 0);
	services_update(services);
}

void services_tell_failures(const struct services *services, const struct warnings *warnings)
{
	for (enum problem service = 0; service < SERVICES; service++)
		if (*services->problem_texts[service].text)
			warnings_add(warnings, "%s", services->problem_texts[service].text);
}

static struct event event_of(enum problem problem)
{
	switch (problem) {
	case SECRET:
		return (struct event){ .kind = "state_unsaved", .priority = LOG_ERR };
	case OTHER_PORTS:
		return (struct event){ .kind = "unmanaged_port", .priority = LOG_WARNING };
	case SHARP:
		return (struct event){ .kind = "sharp_routes", .priority = LOG_WARNING };
	default:
		return (struct event){ .kind = "service_failed", .priority = LOG_WARNING };
	}
}

int services_create(const struct services_setup *setup, struct services **created,
		    struct error *error)
{
	struct services *services = xmalloc(sizeof(*services));

	*services = (struct services){
		.control = { .loop = setup->loop,
			     .started_us = loop_now_us(setup->loop),
			     .start_reload = setup->start_reload,
			     .reload_outcome = setup->reload_outcome,
			     .context = setup->context },
		.config = config_ref(setup->config),
		.logging = setup->logging,
		.secret_file = setup->secret_file,
		.store = setup->store,
		.socket_path = setup->socket_path ? xstrdup(setup->socket_path) : NULL,
		.group = control_group_create(setup->loop, on_group_found, services),
		.subnet_list = subnet_list_create(setup->loop),
		.timer = loop_timer_create(setup->loop, check_services, services),
		.ports_timer = loop_timer_create(setup->loop, check_other_ports, services),
	};
	for (enum problem problem = 0; problem < PROBLEMS; problem++) {
		services->problems[problem] = event_of(problem);
		services->problems[problem].text = services->problem_texts[problem].text;
	}
	int result = journal_open(setup->loop, setup->store, setup->config->options.journal_size,
				  &services->control.journal, error);

	if (!result)
		result = acknowledgements_open(setup->loop, setup->store,
					       &services->control.acknowledgements, error);
	if (!result)
		result = job_store_open(setup->loop, setup->store, &services->control.jobs, error);
	if (!result)
		services->control.job_events =
			job_events_create(setup->loop, services->control.jobs);
	/* A second daemon on one socket was started by mistake, and nobody could reach it. */
	if (!result && check_socket(services, error) == -EADDRINUSE)
		result = -EADDRINUSE;
	if (result)
		services_destroy(services);
	else
		*created = services;
	return result;
}

static void on_jobs_changed(void *manager, const struct job_list *running)
{
	manager_route_for_jobs(manager, running);
}

void services_attach(struct services *services, struct manager *manager, struct events *events)
{
	services->control.manager = manager;
	services->control.events = events;
	services->control.perf = perf_create(services->control.loop, manager_gmps(manager), events);
	services->control.health = health_create(&(struct health_setup){
		.loop = services->control.loop,
		.store = services->store,
		.manager = manager,
		.perf = services->control.perf,
		.acknowledgements = services->control.acknowledgements,
		.checked = control_end_mended_acknowledgements,
		.context = &services->control,
	});
	services->control.job_following = job_following_create(&services->control);
	services->standby_calls = standby_calls_create(&services->control);
	job_store_watch(services->control.jobs, on_jobs_changed, manager);
	if (job_store_running(services->control.jobs)->count)
		manager_route_for_jobs(manager, job_store_running(services->control.jobs));
	manager_set_host_problems(manager, services->problems, PROBLEMS);
	services_reopen(services);
}

void services_destroy(struct services *services)
{
	if (services->control.manager)
		manager_set_host_problems(services->control.manager, NULL, 0);
	standby_calls_destroy(services->standby_calls);
	metrics_server_close(services->metrics);
	api_server_close(services->api);
	control_socket_close(services->socket);
	subnet_list_destroy(services->subnet_list);
	control_group_destroy(services->group);
	health_destroy(services->control.health);
	perf_destroy(services->control.perf);
	job_following_destroy(services->control.job_following);
	job_events_destroy(services->control.job_events);
	job_store_close(services->control.jobs);
	acknowledgements_close(services->control.acknowledgements);
	journal_close(services->control.journal);
	loop_timer_destroy(services->timer);
	loop_timer_destroy(services->ports_timer);
	config_unref(services->config);
	free(services->socket_path);
	free(services);
}

void services_record(void *context, const struct event *event)
{
	struct control *control = &((struct services *)context)->control;
	const struct view *view = control->manager ? manager_view(control->manager) : NULL;
	const struct topology *known =
		control->health ? health_known_topology(control->health) : NULL;
	const struct topology *topology = view ? view->topology : NULL;

	/* For a node that has left the fabric, take the name from the known topology. */
	if (topology && known && event->at.node_guid &&
	    topology_find_node(topology, event->at.node_guid) == NO_INDEX)
		topology = known;
	journal_record(control->journal, topology, event);
	job_events_note(control->job_events, view, event);
}

/*
 * Writes subnet.lst and checks the routes between aggregation nodes. Only SHARP needs either, so
 * both are skipped without subnet_lst_file.
 */
static void serve_sharp(struct services *services, const struct view *view)
{
	const char *path = services->config->options.subnet_lst_file;
	const struct tables *tables = view && path ? view->tables : NULL;
	const struct topology *topology = tables ? tables->topology : NULL;
	uint32_t at = NO_INDEX;
	size_t missing =
		tables && view->routes_complete ? shared_cables_count_missing(tables, &at) : 0;
	struct error why;

	if (missing)
		error_set(
			&why, 0,
			"%zu pairs of adjacent aggregation nodes do not reach each other over one "
			"cable both ways, one of them at %s",
			missing,
			topology_label(topology, topology_switch(topology, at)->first_port).text);
	set_problem(services, SHARP, missing ? &why : NULL);
	/* With --once there is no socket, and the daemon would exit before a thread is done. */
	if (services->socket_path)
		subnet_list_use(services->subnet_list, path, tables ? view->topology : NULL);
	else if (tables && subnet_list_write(path, view->topology, &why))
		set_problem(services, SUBNET_LIST, &why);
}

void services_update(struct services *services)
{
	struct control *control = &services->control;
	const struct view *view = manager_view(control->manager);

	if (view && !loop_timer_is_pending(services->ports_timer))
		loop_timer_start(services->ports_timer, FIRST_PORTS_CHECK_US);
	perf_update(control->perf, services->config, view,
		    manager_status(control->manager).state == SM_MASTER);
	health_update(control->health);
	job_following_note_round(control->job_following);
	serve_sharp(services, view);
}
