/*
 * What the daemon offers its operator: log, control socket, journal, performance manager, metrics.
 * The subnet needs none of them. One that fails is a problem in the status, and is tried again.
 */
#ifndef CLI_IBSMD_SERVICES_H
#define CLI_IBSMD_SERVICES_H

#include "cli/ibsmd/logging.h"
#include "cli/ibsmd/secret_file.h"
#include "sm/control/control.h"

struct services;

struct services_setup {
	struct loop *loop; /* a loop_event */
	struct store *store;
	const struct config *config;
	struct logging *logging;
	struct secret_file *secret_file;
	const char *socket_path; /* NULL for no sockets at all */
	/* For `ibsmctl reload`: see struct control. */
	uint64_t (*start_reload)(void *context, enum reload_kind kind);
	const struct reload_outcome *(*reload_outcome)(void *context, uint64_t number);
	void *context;
};

/* Fails only if the journal cannot be used, or if another daemon has the socket. */
int services_create(const struct services_setup *setup, struct services **services,
		    struct error *error);
/* Starts the services. Call it before the loop runs. */
void services_attach(struct services *services, struct manager *manager, struct events *events);
/* Saves the journal. Call it before the manager is destroyed. */
void services_destroy(struct services *services);

/* For events_create(), with the services as context. */
void services_record(void *context, const struct event *event);
/* Passes the manager's new view to the services. Call it after each round. */
void services_update(struct services *services);

/* Has the services follow the manager's configuration, and opens the log anew. */
void services_reopen(struct services *services);
/* Checks each service, and retries those that failed. False while an outcome is still unknown. */
bool services_are_settled(struct services *services);
void services_tell_failures(const struct services *services, const struct warnings *warnings);

#endif
