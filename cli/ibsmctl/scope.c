#include "cli/ibsmctl/scope.h"

#include "analysis/route_scope.h"
#include "base/alloc.h"
#include "base/hash.h"
#include "cli/ibsmctl/source.h"

struct scope_node {
	uint64_t guid;
	bool is_named;
	bool has_port[NODE_MAX_PORTS + 2];
	UT_hash_handle hh;
};

static struct scope_node *add_node(struct scope *scope, uint64_t guid)
{
	struct scope_node *node;

	HASH_FIND_GUID(scope->nodes, &guid, node);
	if (!node) {
		node = xmemdup(&(struct scope_node){ .guid = guid }, sizeof(*node));
		HASH_ADD_GUID(scope->nodes, guid, node);
	}
	return node;
}

static void add_port(struct scope *scope, const struct topology *topology, uint32_t port)
{
	add_node(scope, topology_node_of(topology, port)->guid)
		->has_port[topology->ports[port].number] = true;
}

static int add_named(const struct invocation *call, const struct source *known,
		     unsigned int skipped, struct scope *scope)
{
	struct node_set set;
	int status =
		source_resolve_nodes(known, (const char *const *)call->arguments + skipped,
				     call->argument_count - skipped,
				     NODE_SET_MAY_HAVE_GAPS | NODE_SET_MAY_HAVE_ABSENT_GUIDS, &set);

	for (size_t i = 0; i < set.node_count; i++)
		add_node(scope, known->topology->nodes[set.nodes[i]].guid)->is_named = true;
	for (size_t i = 0; i < set.absent_guid_count; i++)
		add_node(scope, set.absent_guids[i])->is_named = true;
	node_set_clear(&set);
	return status;
}

/* No route crosses a cable that is down, so add those of the switches in scope separately. */
static void add_missing_cables(struct scope *scope, const struct topology *known,
			       const struct topology *present)
{
	for (uint32_t port = 0; port < known->port_count; port++) {
		struct event_place place = topology_place(known, port);
		uint32_t today = topology_find_port(present, place.node_guid, place.port);

		if (today != NO_INDEX && present->ports[today].peer == NO_INDEX &&
		    topology_node_of(known, port)->type == NODE_SWITCH &&
		    topology_peer_switch(known, port) != NO_INDEX &&
		    scope_has(scope, (struct event_place){ place.node_guid, 0 }))
			add_port(scope, known, port);
	}
}

static int add_routes(const struct invocation *call, const struct topology *known,
		      struct scope *scope)
{
	struct source source;
	int status = source_open(call, SOURCE_ROUTES, &source);

	if (status)
		return status;

	const struct topology *topology = source.topology;
	bool *nodes = xcalloc(topology->node_count, sizeof(bool));

	for (uint32_t i = 0; i < topology->node_count; i++)
		nodes[i] = scope_has(scope, (struct event_place){ topology->nodes[i].guid, 0 });

	bool *ports = route_scope(source.tables, nodes);

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (ports[port])
			add_port(scope, topology, port);
	add_missing_cables(scope, known, topology);
	free(ports);
	free(nodes);
	source_close(&source);
	return 0;
}

int scope_read(const struct invocation *call, unsigned int skipped, bool with_routes,
	       struct scope *scope)
{
	struct source known;

	*scope = (struct scope){ .is_everything = call->argument_count == skipped };
	if (scope->is_everything)
		return with_routes ? command_misused(call, "--routes needs NODES") : 0;

	int status = option_given(call, "dump") ? source_open(call, SOURCE_CABLES, &known) :
						  source_open_known(call, &known);

	if (!status)
		status = add_named(call, &known, skipped, scope);
	if (!status && with_routes)
		status = add_routes(call, known.topology, scope);
	source_close(&known);
	return status;
}

void scope_clear(struct scope *scope)
{
	HASH_FREE_ALL(scope->nodes, free);
}

bool scope_has(const struct scope *scope, struct event_place place)
{
	struct scope_node *node;

	HASH_FIND_GUID(scope->nodes, &place.node_guid, node);
	return scope->is_everything || (node && (node->is_named || node->has_port[place.port]));
}

bool scope_has_json(const struct scope *scope, const json_t *place)
{
	return scope_has(scope, (struct event_place){ json_get_guid(place, "guid"),
						      (uint8_t)json_get_integer(place, "port") });
}

json_t *scope_guids(const struct scope *scope)
{
	json_t *guids = json_array();

	HASH_FOR_EACH(node, scope->nodes)
		json_array_append_new(guids, json_guid(node->guid));
	return guids;
}
