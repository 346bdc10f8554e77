/*
 * The part of the fabric that a command keeps to: the NODES among its arguments, which may have
 * left the fabric, and if asked for, the links that their routes cross.
 */
#ifndef CLI_IBSMCTL_SCOPE_H
#define CLI_IBSMCTL_SCOPE_H

#include "base/json.h"
#include "cli/common/command.h"
#include "protocol/event.h"

#define ROUTES_OPTION                                                                          \
	{                                                                                      \
		.name = "routes", .help = "with NODES: also the links that their routes cross" \
	}

struct scope {
	bool is_everything; /* no nodes were named */
	struct scope_node *nodes;
};

/*
 * Reads NODES from the arguments, less the first skipped. Gives the exit status. Call scope_clear()
 * even after a failure.
 */
int scope_read(const struct invocation *call, unsigned int skipped, bool with_routes,
	       struct scope *scope);
void scope_clear(struct scope *scope);

bool scope_has(const struct scope *scope, struct event_place place);
bool scope_has_json(const struct scope *scope, const json_t *place);
/* A new array with the GUID of each node that has a port in it. */
json_t *scope_guids(const struct scope *scope);

#endif
