/* What the daemon offers its operator: control socket, journal, performance manager, metrics. */
#ifndef CLI_DAEMON_SERVICES_H
#define CLI_DAEMON_SERVICES_H

#include "sm/manager.h"

struct services;

struct services_setup {
	struct loop *loop; /* a loop_event */
	struct store *store;
	const struct config *config;
	const char *socket_path; /* NULL for no sockets at all */
	/* For `ibsmctl reload`. */
	int (*reload)(void *context, const struct warnings *warnings, struct error *error);
	void *context;
};

/* Opens the journal and the sockets. */
int services_create(const struct services_setup *setup, struct services **services,
		    struct error *error);
/* Before the loop runs. */
void services_attach(struct services *services, struct manager *manager, struct events *events);
/* Saves the journal. Before the manager is destroyed. */
void services_destroy(struct services *services);

/* For events_create(), with the services as context. */
void services_record(void *context, const struct event *event);
/* After each round, and after a reload. */
void services_update(struct services *services);

#endif
