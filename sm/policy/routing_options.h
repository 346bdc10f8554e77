/* What a configuration asks of routing, for the daemon and for dry runs alike. */
#ifndef SM_POLICY_ROUTING_OPTIONS_H
#define SM_POLICY_ROUTING_OPTIONS_H

#include "conf/config.h"
#include "routing/engine.h"

/* Checks the names of the engines, which conf/ cannot do. */
int routing_options_check(const struct config *config, struct error *error);

/* The result points into config. */
struct routing_options routing_options_from(const struct config *config);

/* The digest is stored, so a release that changes how it is computed reroutes every fabric once. */
uint64_t routing_options_digest(const struct routing_options *options);
/* Whether an engine that is asked for takes its tables from lfts_file. */
bool routing_options_read_file(const struct routing_options *options);
/* Whether both would give the same tables. */
bool routing_options_alike(const struct routing_options *a, const struct routing_options *b);

#endif
