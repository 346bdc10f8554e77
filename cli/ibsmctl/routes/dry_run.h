/* A dump and a configuration, ready to be routed without a daemon. */
#ifndef CLI_IBSMCTL_ROUTES_DRY_RUN_H
#define CLI_IBSMCTL_ROUTES_DRY_RUN_H

#include "cli/common/command.h"
#include "conf/config.h"
#include "routing/routing.h"

/* --config, and the options that override its routing options. */
extern const struct command_option dry_run_options[];

struct dry_run {
	const struct config *config;
	struct routing_options options;
	const struct topology *topology;
};

/* On failure these say why on standard error, and return the exit status. Otherwise 0. */
int dry_run_open(const struct invocation *call, const char *dump, struct dry_run *run);
/* The tables have a topology of their own, with the LIDs that they name. */
int dry_run_read_tables(const struct dry_run *run, const char *const *paths, size_t count,
			const struct tables **tables);
int dry_run_route(const struct routing_request *request, struct routing_result *result);
void dry_run_close(struct dry_run *run);

#endif
