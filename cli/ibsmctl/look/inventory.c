/* nodes, ports and links. */
#include <string.h>

#include "analysis/node_order.h"
#include "base/alloc.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "protocol/describe.h"

struct listing {
	const struct invocation *call;
	struct source source;
	bool *listed; /* by node index: those that came before */
	struct rows rows;
};

static json_t *describe_code(const char *const *names, size_t count, unsigned int code)
{
	return json_text(code < count ? names[code] : NULL);
}

static void put_states(json_t *row, const struct source *source, uint32_t port)
{
	static const char *const physical_states[] = {
		NULL,	    "Sleep",  "Polling",       "Disabled",
		"Training", "LinkUp", "ErrorRecovery", "PhyTest"
	};
	struct snapshot_port known = { 0 };

	if (source->live)
		known = source->live->ports[port];
	json_put_text(row, "state", describe_port_state(known.state));
	json_put(row, "physical_state",
		 describe_code(physical_states, ARRAY_SIZE(physical_states), known.physical_state));
}

static void put_link(json_t *row, const struct port *port)
{
	bool is_cabled = port->peer != NO_INDEX;

	json_put(row, "link", describe_link(is_cabled ? port->lanes : 0, port->speed));
	json_put_real(row, "gbps", is_cabled ? link_rate_mbps(port->lanes, port->speed) / 1e3 : 0);
	json_put(row, "mtu", port->mtu ? json_integer(link_mtu_bytes(port->mtu)) : json_null());
	json_put(row, "vls", port->vls ? json_integer(port->vls) : json_null());
	json_put_flag(row, "avoided", port->avoid);
}

static void list_node(struct listing *listing, const struct node *node)
{
	const struct port *ports = &listing->source.topology->ports[node->first_port];
	const char *type = describe_node_type(node);
	unsigned int cables = 0;

	if (strcmp(type, option_text(listing->call, "type", type)) != 0)
		return;

	json_t *row = json_object(), *lids = json_array();
	for (unsigned int number = 0; number <= node->port_count; number++) {
		cables += ports[number].peer != NO_INDEX;
		if (ports[number].lid)
			json_array_append_new(lids, json_integer(ports[number].lid));
	}
	json_put(row, "guid", json_guid(node->guid));
	json_put_text(row, "name", node->description);
	json_put_text(row, "type", type);
	json_put(row, "lids", lids);
	json_put_count(row, "ports", node->port_count);
	json_put_count(row, "cables", cables);
	json_put(row, "system_guid", describe_guid(node->system_guid));
	json_put(row, "vendor_id", json_sprintf("0x%06x", node->vendor_id));
	json_put(row, "device_id", json_sprintf("0x%04x", node->device_id));
	rows_add(&listing->rows, row);
}

static void list_ports(struct listing *listing, const struct node *node)
{
	const struct topology *topology = listing->source.topology;

	for (uint32_t number = node->type != NODE_SWITCH; number <= node->port_count; number++) {
		uint32_t index = node->first_port + number;
		const struct port *port = &topology->ports[index];
		json_t *row = describe_port(topology, index);

		json_put(row, "port_guid", describe_guid(port->guid));
		json_put(row, "lid", port->lid ? json_integer(port->lid) : json_null());
		json_put_count(row, "lmc", port->lmc);
		put_states(row, &listing->source, index);
		put_link(row, port);
		json_put(row, "peer", describe_port(topology, port->peer));
		rows_add(&listing->rows, row);
	}
}

static void list_links(struct listing *listing, const struct node *node)
{
	const struct topology *topology = listing->source.topology;

	for (uint32_t index = node->first_port; index <= node->first_port + node->port_count;
	     index++) {
		const struct port *port = &topology->ports[index];

		if (port->peer == NO_INDEX || listing->listed[topology->ports[port->peer].node] ||
		    (topology->ports[port->peer].node == port->node && port->peer < index))
			continue;

		json_t *row = json_object();
		json_put(row, "at", describe_port(topology, index));
		json_put(row, "peer", describe_port(topology, port->peer));
		put_states(row, &listing->source, index);
		put_link(row, port);
		rows_add(&listing->rows, row);
	}
}

/* Lists the nodes that the command names, or every node. */
static int list(const struct invocation *call,
		void (*add_rows)(struct listing *listing, const struct node *node),
		const char *headings, const char *keys)
{
	struct listing listing = { .call = call };
	bool *selected = NULL;
	int status = source_open(call, SOURCE_CABLES, &listing.source);

	if (!status)
		status = source_select_nodes(&listing.source, call, &selected);
	if (!status) {
		const struct topology *topology = listing.source.topology;
		uint32_t *order = nodes_by_name(listing.source.topology);

		listing.listed = xcalloc(topology->node_count, sizeof(bool));
		listing.rows = rows_begin(call, headings, keys);
		for (uint32_t i = 0; i < topology->node_count; i++) {
			if (!selected[order[i]])
				continue;
			add_rows(&listing, &topology->nodes[order[i]]);
			listing.listed[order[i]] = true;
		}
		rows_end(&listing.rows);
		free(listing.listed);
		free(order);
	}
	free(selected);
	source_close(&listing.source);
	return status;
}

static int run_nodes(const struct invocation *call)
{
	return list(call, list_node, "NAME|TYPE|GUID|>LID|>PORTS|>CABLES|DEVICE",
		    "name|type|guid|lids|ports|cables|device_id");
}

static int run_ports(const struct invocation *call)
{
	return list(call, list_ports,
		    "NAME|>PORT|PORT GUID|>LID|STATE|PHYSICAL|LINK|>MTU|>VLS|PEER",
		    "name|port|port_guid|lid|state|physical_state|link|mtu|vls|peer");
}

static int run_links(const struct invocation *call)
{
	return list(call, list_links, "FROM|TO|LINK|>Gb/s|STATE|AVOIDED",
		    "at|peer|link|gbps|state|avoided");
}

static const struct command_option nodes_options[] = {
	{ .name = "type",
	  .value = "switch|host|router|aggregation",
	  .help = "only these",
	  .kind = VALUE_CHOICE },
	{ 0 },
};

const struct command nodes_command = {
	.name = "nodes",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "List switches and adapters",
	.examples = "ibsmctl nodes --type switch\n"
		    "ibsmctl nodes 'leaf0*'\n"
		    "ibsmctl nodes --dump fabric.topo\n",
	.options = nodes_options,
	.shared_options = source_cable_options,
	.run = run_nodes,
};

const struct command ports_command = {
	.name = "ports",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "List ports, with their state and what they are cabled to",
	.examples = "ibsmctl ports leaf01\n",
	.shared_options = source_cable_options,
	.run = run_ports,
};

const struct command links_command = {
	.name = "links",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "List cables, each once, with their rate",
	.examples = "ibsmctl links spine03\n"
		    "ibsmctl links --json | jq '.[] | select(.gbps < 200)'\n",
	.shared_options = source_cable_options,
	.run = run_links,
};
