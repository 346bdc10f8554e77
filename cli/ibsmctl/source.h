/*
 * The fabric that a command works on: the daemon's, or with --dump one from files. Commands list
 * source_options as their shared options, and need not know which it is. Descriptions have been
 * through the node-name-map.
 */
#ifndef CLI_IBSMCTL_SOURCE_H
#define CLI_IBSMCTL_SOURCE_H

#include "cli/common/command.h"
#include "fabric/dump/plan.h"
#include "fabric/node_set.h"
#include "protocol/snapshot.h"
#include "routing/routing.h"
#include "sm/model/view.h"

/* --dump, and to go with it --tables, --config, --engine and --vls. */
extern const struct command_option source_options[];
/* Only --dump, for a command that needs neither routes nor configuration. */
extern const struct command_option source_cable_options[];

enum source_needs {
	SOURCE_CABLES,
	SOURCE_CABLES_OR_PLAN, /* the file may be a cabling plan, which leaves topology NULL */
	SOURCE_LIDS,	       /* every end port of a dump gets a LID, so that it can be routed */
	SOURCE_ROUTES,	       /* a dump without --tables is routed; a standby daemon is an error */
	SOURCE_ROUTES_IF_ANY   /* the same, but a daemon that has no routes leaves tables NULL */
};

struct source {
	const char *dump;		 /* a path, or @TIME; NULL for the daemon's fabric */
	const struct topology *topology; /* the daemon's has its exact LIDs and avoid marks */
	const struct tables *tables;	 /* for that topology, with their VL plan; or NULL */
	const char *engine;		 /* that made them; NULL if they came from files */
	struct routing_options routing;	 /* as the daemon has them, or as config asks */
	const struct config *config;	 /* with a dump only */
	struct cabling_plan *cabling_plan;
	const struct topology
		*as_dumped;    /* if a dump was made routable: with the file's own LIDs */
	struct snapshot *live; /* with the daemon only: port states and the like */
};

/* On failure these say why on standard error, and return the exit status. Otherwise 0. */
int source_open(const struct invocation *call, enum source_needs needs, struct source *source);
/* For a command that names its dump in an argument. NULL stands for the daemon. */
int source_open_path(const struct invocation *call, const char *dump, enum source_needs needs,
		     struct source *source);
/* The daemon's fabric plus the nodes and cables that have left it, to look up names. */
int source_open_known(const struct invocation *call, struct source *source);
/* Reads tables for the source's fabric. They get their own topology, with the files' LIDs. */
int source_read_tables(const struct source *source, const char *const *paths, size_t count,
		       const struct tables **tables);
/* routing_run(), with its progress shown. */
int source_route(const struct routing_request *request, struct routing_result *result);
void source_close(struct source *source);

/* Warns if the daemon is read-only, since its routes are then not those in the switches. */
void source_warn_of_rehearsal(const struct source *source);

/* A dump as path_resolve() takes it. The manager is at the configured port, or the first host. */
struct view source_view(const struct source *source);

/* NODE on the command line, as names_find_node() and names_find_end_port() take it. */
int source_find_node(const struct source *source, const char *text, uint32_t *node);
int source_find_end_port(const struct source *source, const char *text, uint32_t *port);
/* NODE and PORT: gives the port's index. */
int source_find_port(const struct source *source, const char *node_text, const char *number_text,
		     uint32_t *port);
/* NODES, as node_set_resolve() takes it. Warns of gaps, if the flags allow them. */
int source_resolve_nodes(const struct source *source, const char *const *words, size_t count,
			 unsigned int flags, struct node_set *set);
/* The command's arguments as NODES, or all nodes without any: an allocated flag for each node. */
int source_select_nodes(const struct source *source, const struct invocation *call,
			bool **selected);

#endif
