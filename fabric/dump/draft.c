#include "fabric/dump/draft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"

enum { MAX_ID_BYTES = 128 };

uint16_t draft_lid(uint64_t lid)
{
	return (uint16_t)MIN(lid, UINT16_MAX);
}

void draft_describe(struct node *node, const char *start, const char *end)
{
	snprintf(node->description, sizeof(node->description), "%.*s", (int)(end - start), start);
}

bool draft_scan_rate(const char **cursor, struct draft_cable *cable)
{
	const char *at = *cursor;
	char name[8] = "";
	uint64_t lanes;

	if (!scan_decimal(&at, &lanes) || !scan_text(&at, "x"))
		return false;
	at = scan_blanks(at);
	for (size_t i = 0; i + 1 < sizeof(name) && isalnum((unsigned char)*at); i++)
		name[i] = *at++;
	cable->lanes = lanes <= 12 ? (uint8_t)lanes : 0;
	cable->speed = (uint8_t)link_speed_parse(name);
	*cursor = at;
	return true;
}

enum link_speed draft_lane_speed(const char *text)
{
	static const uint8_t least_gbps[SPEED_COUNT] = {
		[SPEED_SDR] = 2,    [SPEED_DDR] = 5,   [SPEED_QDR] = 10,
		[SPEED_FDR10] = 14, [SPEED_FDR] = 14,  [SPEED_EDR] = 25,
		[SPEED_HDR] = 50,   [SPEED_NDR] = 100, [SPEED_XDR] = 200,
	};
	enum link_speed speed = SPEED_COUNT - 1;
	uint64_t gbps = 0;

	if (scan_text(&text, "FDR10") || scan_text(&text, "10.0 Gbps (FDR10)"))
		return SPEED_FDR10;
	scan_decimal(&text, &gbps);
	while (gbps < least_gbps[speed])
		speed--;
	return speed;
}

int draft_fail_too_large(const struct draft *draft)
{
	line_fail(&draft->place,
		  "the fabric exceeds the limit of %d nodes, %d switches or %d ports",
		  TOPOLOGY_MAX_NODES, TOPOLOGY_MAX_SWITCHES, TOPOLOGY_MAX_PORTS);
	return -E2BIG;
}

int draft_mention(struct draft *draft, const char *id, size_t length, struct draft_node **found)
{
	struct draft_node *node;

	HASH_FIND(hh, draft->by_id, id, (unsigned int)length, node);
	if (!node) {
		if (length > MAX_ID_BYTES)
			return line_fail(&draft->place, "a node's name is longer than %d bytes",
					 MAX_ID_BYTES);
		if (HASH_COUNT(draft->by_id) == TOPOLOGY_MAX_NODES)
			return draft_fail_too_large(draft);
		node = xcalloc(1, sizeof(*node) + length + 1);
		memcpy(node->id, id, length);
		HASH_ADD_KEYPTR(hh, draft->by_id, node->id, (unsigned int)length, node);
	}
	*found = node;
	return 0;
}

int draft_declare(struct draft *draft, struct draft_node *node, const struct node *details)
{
	if (node->declared_on)
		return line_fail(&draft->place, "\"%s\" is already described on line %u", node->id,
				 node->declared_on);
	if (!details->guid)
		return line_fail(&draft->place, "a node's GUID cannot be 0");
	node->node = *details;
	node->declared_on = draft->place.number;
	*ARRAY_PUSH(draft->declared, draft->declared_count, draft->declared_capacity) = node;
	return 0;
}

int draft_declare_again(struct draft *draft, const struct node *details, struct draft_node **found)
{
	char id[sizeof("0x") + 16];
	int length = snprintf(id, sizeof(id), "0x%016" PRIx64, details->guid);
	int code = draft_mention(draft, id, (size_t)length, found);

	if (code)
		return code;

	struct draft_node *node = *found;

	if (!node->declared_on)
		return draft_declare(draft, node, details);
	if (node->node.type != details->type)
		return line_fail(&draft->place, "%s is another kind of node on line %u", id,
				 node->declared_on);
	node->node.port_count = MAX(node->node.port_count, details->port_count);
	return 0;
}

int draft_set_port(struct draft *draft, struct cable_end *end, uint64_t number)
{
	if (!number || number > NODE_MAX_PORTS)
		return line_fail(&draft->place, "port %" PRIu64 " is not between 1 and %d", number,
				 NODE_MAX_PORTS);
	end->number = (uint8_t)number;
	return 0;
}

int draft_add_cable(struct draft *draft, const struct draft_cable *cable)
{
	if (draft->cable_count == TOPOLOGY_MAX_PORTS)
		return draft_fail_too_large(draft);

	struct draft_cable *added =
		ARRAY_PUSH(draft->cables, draft->cable_count, draft->cable_capacity);

	*added = *cable;
	added->line = draft->place.number;
	return 0;
}

static int add_nodes(struct draft *draft, struct topology_builder *builder)
{
	for (size_t i = 0; i < draft->declared_count; i++) {
		struct draft_node *node = draft->declared[i];

		draft->place.number = node->declared_on;
		node->handle = topology_builder_add(builder, &node->node);
		if (node->handle == -EEXIST)
			return line_fail(
				&draft->place,
				"node GUID 0x%016" PRIx64 " is already used on line %u",
				node->node.guid,
				draft->declared[topology_builder_find(builder, node->node.guid)]
					->declared_on);
		if (node->handle < 0)
			return draft_fail_too_large(draft);

		struct port *port0 = topology_builder_port(builder, node->handle, 0);

		port0->guid = node->port0.guid;
		port0->lid = node->port0.lid;
		port0->lmc = node->port0.lmc;
	}
	return 0;
}

static struct port_label end_label(const struct cable_end *end)
{
	return port_label(end->node->node.description, end->node->node.guid, end->number);
}

static int check_end(const struct draft *draft, const struct cable_end *end)
{
	if (!end->node->declared_on)
		return line_fail(
			&draft->place,
			"this cable leads to \"%s\", which is never described: is the file cut short?",
			end->node->id);
	if (end->number > end->node->node.port_count)
		return line_fail(&draft->place, "%s does not exist: line %u gives it %u ports",
				 end_label(end).text, end->node->declared_on,
				 end->node->node.port_count);
	return 0;
}

static int fill_end(const struct draft *draft, struct topology_builder *builder,
		    const struct draft_cable *cable, const struct cable_end *end)
{
	struct port *port = topology_builder_port(builder, end->node->handle, end->number);

	/* If the two lines of a cable disagree, it is as fast as the slower says. */
	if (cable->lanes && (!port->lanes || cable->lanes < port->lanes))
		port->lanes = cable->lanes;
	if (cable->speed && (!port->speed || cable->speed < port->speed))
		port->speed = cable->speed;
	if (end->node->node.type == NODE_SWITCH)
		return 0;
	if (port->guid && end->address.guid && port->guid != end->address.guid)
		return line_fail(&draft->place,
				 "%s has GUID 0x%016" PRIx64 " here, but 0x%016" PRIx64
				 " on an earlier line",
				 end_label(end).text, end->address.guid, port->guid);
	if (end->address.guid)
		port->guid = end->address.guid;
	if (end->address.lid) {
		port->lid = end->address.lid;
		port->lmc = end->address.lmc;
	}
	return 0;
}

static bool same_end(const struct cable_end *a, const struct cable_end *b)
{
	return a->node == b->node && a->number == b->number;
}

static int fail_second_cable(const struct draft *draft, const struct draft_cable *cable)
{
	const struct draft_cable *other = draft->cables;

	while (!same_end(&other->near, &cable->near) && !same_end(&other->near, &cable->far) &&
	       !same_end(&other->far, &cable->near) && !same_end(&other->far, &cable->far))
		other++;
	return line_fail(&draft->place, "%s is cabled to %s, but line %u cables %s to %s",
			 end_label(&cable->near).text, end_label(&cable->far).text, other->line,
			 end_label(&other->near).text, end_label(&other->far).text);
}

static int add_cable(struct draft *draft, struct topology_builder *builder,
		     const struct draft_cable *cable)
{
	const struct cable_end *near = &cable->near, *far = &cable->far;

	draft->place.number = cable->line;
	if (check_end(draft, near) || check_end(draft, far))
		return -EINVAL;
	if (same_end(near, far))
		return line_fail(&draft->place, "%s is cabled to itself", end_label(near).text);
	if (topology_builder_link(builder, near->node->handle, near->number, far->node->handle,
				  far->number))
		return fail_second_cable(draft, cable);
	if (fill_end(draft, builder, cable, near) || fill_end(draft, builder, cable, far))
		return -EINVAL;
	return 0;
}

static uint32_t end_index(const struct topology *topology, const struct cable_end *end)
{
	return topology_find_port(topology, end->node->node.guid, end->number);
}

static int check_both_ends_listed(struct draft *draft, const struct topology *topology,
				  const unsigned int *port_lines)
{
	const struct draft_cable *lone = NULL;
	size_t lone_count = 0;

	for (size_t i = draft->cable_count; i--;)
		if (!port_lines[end_index(topology, &draft->cables[i].far)]) {
			lone = &draft->cables[i];
			lone_count++;
		}
	if (!lone || (draft->may_list_cables_once && lone_count == draft->cable_count))
		return 0;
	draft->place.number = lone->line;
	return line_fail(&draft->place,
			 "this cable is not listed at its other end, %s: is the file cut short?",
			 end_label(&lone->far).text);
}

static int check_port_guids(struct draft *draft, const struct topology *topology,
			    const unsigned int *port_lines)
{
	for (uint32_t i = 1; i < topology->end_port_count; i++) {
		uint32_t first = topology->end_ports[i - 1], second = topology->end_ports[i];

		if (topology->ports[first].guid != topology->ports[second].guid)
			continue;
		draft->place.number = port_lines[second] ? port_lines[second] :
							   port_lines[topology->ports[second].peer];
		return line_fail(&draft->place, "%s has the same port GUID as %s, 0x%016" PRIx64,
				 topology_label(topology, second).text,
				 topology_label(topology, first).text, topology->ports[first].guid);
	}
	return 0;
}

static int check_ports(struct draft *draft, const struct topology *topology)
{
	unsigned int *port_lines = xcalloc(topology->port_count, sizeof(*port_lines));

	for (size_t i = 0; i < draft->declared_count; i++)
		port_lines[topology_find_port(topology, draft->declared[i]->node.guid, 0)] =
			draft->declared[i]->declared_on;
	for (size_t i = 0; i < draft->cable_count; i++)
		port_lines[end_index(topology, &draft->cables[i].near)] = draft->cables[i].line;

	int code = check_both_ends_listed(draft, topology, port_lines);

	if (!code)
		code = check_port_guids(draft, topology, port_lines);
	free(port_lines);
	return code;
}

static void choose_origin(const struct draft *draft, struct topology *topology)
{
	for (size_t i = 0; i < draft->declared_count; i++) {
		uint32_t index = topology_find_node(topology, draft->declared[i]->node.guid);
		const struct node *node = &topology->nodes[index];

		for (unsigned int number = 1; number <= node->port_count; number++)
			if (node->type == NODE_CA &&
			    topology_is_host(topology, node->first_port + number)) {
				topology->origin = index;
				return;
			}
	}
}

int draft_finish(struct draft *draft, struct topology **result)
{
	if (!draft->declared_count)
		return error_set(
			draft->place.error, -EINVAL,
			"%s: no nodes found: expected the output of ibnetdiscover or iblinkinfo, an ibsim net file, or a .db_csv, .net_dump or .lst file; a cabling plan needs headings such as From,From port,To,To port",
			draft->place.path);
	if (!draft->cable_count)
		return line_fail(&draft->place, "no cables found: is the file cut short?");

	struct topology_builder *builder = topology_builder_create();
	int code = add_nodes(draft, builder);

	for (size_t i = 0; !code && i < draft->cable_count; i++)
		code = add_cable(draft, builder, &draft->cables[i]);
	if (code) {
		topology_builder_destroy(builder);
		return code;
	}

	struct topology *topology = topology_builder_finish(builder);

	code = check_ports(draft, topology);
	if (code) {
		topology_unref(topology);
		return code;
	}
	choose_origin(draft, topology);
	*result = topology;
	return 0;
}

void draft_release(struct draft *draft)
{
	HASH_FREE_ALL(draft->by_id, free);
	free(draft->declared);
	free(draft->cables);
}
