#include "cli/ibsmd/services.h"

#include <string.h>

#include "base/alloc.h"
#include "cli/ibsmd/control_socket.h"
#include "cli/ibsmd/metrics_server.h"
#include "sm/control/journal.h"
#include "sm/control/maintenance.h"
#include "sm/perf/perf.h"

struct services {
	struct control control;
	const struct config *config; /* that the sockets follow */
	struct control_socket *socket;
	struct metrics_server *metrics;
};

static bool is_same(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* Tries all of it, and returns the last failure. */
static int follow_config(struct services *services, const struct config *config,
			 struct error *error)
{
	const struct options *options = &config->options;
	int result = 0;

	journal_set_capacity(services->control.journal, options->journal_size);
	if (services->metrics &&
	    !is_same(options->metrics_address, services->config->options.metrics_address)) {
		metrics_server_close(services->metrics);
		services->metrics = NULL;
	}
	config_unref(services->config);
	services->config = config_ref(config);
	if (!services->socket)
		return 0;
	if (options->metrics_address && !services->metrics)
		result = metrics_server_open(&services->control, options->metrics_address,
					     &services->metrics, error);

	int group_result =
		control_socket_set_group(services->socket, options->control_group, error);
	return group_result ? group_result : result;
}

int services_create(const struct services_setup *setup, struct services **created,
		    struct error *error)
{
	struct services *services = xcalloc(1, sizeof(*services));
	struct control *control = &services->control;

	*control = (struct control){
		.loop = setup->loop,
		.started_us = loop_now_us(setup->loop),
		.reload = setup->reload,
		.context = setup->context,
	};

	int result = journal_open(setup->loop, setup->store, setup->config->options.journal_size,
				  &control->journal, error);
	if (!result && setup->socket_path)
		result = control_socket_open(control, setup->socket_path, &services->socket, error);
	if (!result)
		result = follow_config(services, setup->config, error);
	if (result)
		services_destroy(services);
	else
		*created = services;
	return result;
}

void services_attach(struct services *services, struct manager *manager, struct events *events)
{
	services->control.manager = manager;
	services->control.events = events;
	services->control.perf = perf_create(services->control.loop, manager_gmps(manager), events);
	services_update(services);
}

void services_destroy(struct services *services)
{
	metrics_server_close(services->metrics);
	control_socket_close(services->socket);
	perf_destroy(services->control.perf);
	journal_close(services->control.journal);
	config_unref(services->config);
	free(services);
}

void services_record(void *context, const struct event *event)
{
	struct control *control = &((struct services *)context)->control;
	const struct view *view = control->manager ? manager_view(control->manager) : NULL;

	journal_record(control->journal, view ? view->topology : NULL, event);
}

void services_update(struct services *services)
{
	struct control *control = &services->control;
	const struct config *config = manager_config(control->manager);

	if (config != services->config) {
		control->service_failure.text[0] = '\0';
		if (follow_config(services, config, &control->service_failure))
			events_emit(
				control->events,
				(struct event){ .kind = "service_failed", .priority = LOG_WARNING },
				"%s", control->service_failure.text);
	}
	maintenance_forget_enabled(control->manager);
	perf_update(control->perf, config, manager_view(control->manager),
		    manager_status(control->manager).state == SM_MASTER);
}
