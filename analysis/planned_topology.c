/*
 * A plan is exact about switch ports, but often names only the server at a cable's other end. So
 * switch ports are bound first, then the adapters that are where the plan wants them, and then the
 * rest to whichever adapters remain.
 */
#include "analysis/planned_topology.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analysis/plan_devices.h"
#include "base/alloc.h"
#include "base/lines.h"

struct bound_end {
	uint64_t guid; /* of the node; 0 until it is bound */
	uint64_t number;
};

struct binding {
	struct bound_end ends[2];
	bool is_repeat;
};

/* A port that a cable of the plan has taken. */
struct claim {
	struct bound_end port;
	const struct planned_cable *cable;
	size_t side;
	UT_hash_handle hh;
};

struct binder {
	const struct cabling_plan *cabling_plan;
	const struct topology *fabric;
	enum plan_use use;
	struct plan_device *devices;
	struct binding *bindings; /* by cable */
	struct claim *claims;
	struct topology_builder *builder;
	uint64_t made_up_count;
	bool knows_adapter_names;
	struct line line; /* of the cable at hand */
	struct line first_vague;
};

static const struct planned_end *end_at(const struct binder *binder, size_t cable, size_t side)
{
	return &binder->cabling_plan->cables[cable].ends[side];
}

static struct claim *find_claim(const struct binder *binder, struct bound_end port)
{
	struct claim *claim;

	HASH_FIND(hh, binder->claims, &port, sizeof(port), claim);
	return claim;
}

static bool are_alike(const struct binder *binder, const struct planned_end *a,
		      const struct planned_end *b)
{
	const struct plan_device *one = plan_devices_find(binder->devices, a);
	const struct plan_device *other = plan_devices_find(binder->devices, b);

	return (one == other ||
		(one->node_count == 1 && other->node_count == 1 && *one->nodes == *other->nodes)) &&
	       !strcasecmp(a->adapter, b->adapter) && a->number == b->number;
}

/*
 * Binds one end to port. Meeting the same cable again is fine: many plans list it from both ends.
 */
static int bind_end(struct binder *binder, size_t cable, size_t side, struct bound_end port)
{
	const struct planned_cable *planned = &binder->cabling_plan->cables[cable];
	struct claim *claim = find_claim(binder, port);

	if (claim) {
		if (claim->cable == planned ||
		    !are_alike(binder, &claim->cable->ends[!claim->side], &planned->ends[!side]))
			return line_fail(&binder->line,
					 "port %u of \"%s\" already has a cable, on line %u",
					 (unsigned int)port.number, planned->ends[side].device,
					 claim->cable->line);
		binder->bindings[cable].is_repeat = true;
		return 0;
	}
	claim = xmalloc(sizeof(*claim));
	*claim = (struct claim){ .port = port, .cable = planned, .side = side };
	HASH_ADD(hh, binder->claims, port, sizeof(port), claim);
	binder->bindings[cable].ends[side] = port;
	return 0;
}

static struct bound_end fabric_port(const struct binder *binder, uint32_t port)
{
	return (struct bound_end){ topology_node_of(binder->fabric, port)->guid,
				   binder->fabric->ports[port].number };
}

/* 0 if the topology is full. */
static uint64_t make_up_node(struct binder *binder, const struct planned_end *end,
			     enum node_type type, uint8_t ports)
{
	struct node node = { .type = (uint8_t)type, .port_count = ports };

	do
		node.guid = node.system_guid = MADE_UP_GUID_BASE + 256 * ++binder->made_up_count;
	while (topology_find_node(binder->fabric, node.guid) != NO_INDEX);
	snprintf(node.description, sizeof(node.description), "%s%s%s", end->device,
		 *end->adapter ? " " : "", end->adapter);
	return topology_builder_add(binder->builder, &node) < 0 ? 0 : node.guid;
}

static int fail_too_large(const struct binder *binder)
{
	return line_fail(&binder->line, "the fabric would exceed %d nodes or %d switches",
			 TOPOLOGY_MAX_NODES, TOPOLOGY_MAX_SWITCHES);
}

static int bind_switch(struct binder *binder, size_t cable, size_t side)
{
	const struct planned_end *end = end_at(binder, cable, side);
	struct plan_device *device = plan_devices_find(binder->devices, end);

	if (device->type != NODE_SWITCH)
		return 0;
	if (device->node_count > 1)
		return line_fail(&binder->line,
				 "\"%s\" fits several switches; give a whole description or a GUID",
				 end->device);
	if (!end->number || *end->adapter)
		return line_fail(&binder->line,
				 "expected the number of a port of switch \"%s\"%s%s", end->device,
				 *end->adapter ? ", not " : "", end->adapter);
	if (device->node_count) {
		const struct node *node = &binder->fabric->nodes[*device->nodes];

		if (end->number > node->port_count)
			return line_fail(&binder->line, "\"%s\" has %u ports, and no port %u",
					 end->device, node->port_count, end->number);
		return bind_end(binder, cable, side,
				fabric_port(binder, node->first_port + end->number));
	}
	if (!device->made_up_guid)
		device->made_up_guid = make_up_node(binder, end, NODE_SWITCH, device->highest_port);
	if (!device->made_up_guid)
		return fail_too_large(binder);
	return bind_end(binder, cable, side,
			(struct bound_end){ device->made_up_guid, end->number });
}

static bool has_word(const char *description, const char *word)
{
	for (const char *at = description; (at = strcasestr(at, word)); at++)
		if (at > description && at[-1] == ' ' && strchr(" ", at[strlen(word)]))
			return true;
	return false;
}

/*
 * Whether the plan's end could be this port. Its number is compared only if it is clear which
 * adapter is meant, since plans often number a server's ports across all its adapters.
 */
static bool may_mean(const struct binder *binder, const struct planned_end *end, uint32_t port)
{
	const struct plan_device *device = plan_devices_find(binder->devices, end);
	const struct node *node = topology_node_of(binder->fabric, port);
	bool names_adapter = *end->adapter && binder->knows_adapter_names, is_of_device = false;

	for (size_t i = 0; i < device->node_count; i++)
		is_of_device |= device->nodes[i] == binder->fabric->ports[port].node;
	if (!is_of_device || (names_adapter && !has_word(node->description, end->adapter)))
		return false;
	if (!end->number || node->port_count == 1 || (!names_adapter && device->node_count > 1))
		return true;
	return end->number == binder->fabric->ports[port].number;
}

static int bind_adapter_in_place(struct binder *binder, size_t cable, size_t side)
{
	const struct planned_end *end = end_at(binder, cable, side);
	struct bound_end far = binder->bindings[cable].ends[!side];
	uint32_t port = topology_find_port(binder->fabric, far.guid, (unsigned int)far.number);

	if (port != NO_INDEX)
		port = binder->fabric->ports[port].peer;
	if (port == NO_INDEX || !may_mean(binder, end, port))
		return 0;
	if (!binder->first_vague.number && !(*end->adapter && binder->knows_adapter_names) &&
	    plan_devices_find(binder->devices, end)->node_count > 1)
		binder->first_vague = binder->line;
	return bind_end(binder, cable, side, fabric_port(binder, port));
}

/* PLAN_ALONE prefers a cabled port, which is then miscabled. PLAN_ADDED needs a free one. */
static uint32_t choose_adapter_port(const struct binder *binder, const struct planned_end *end)
{
	const struct plan_device *device = plan_devices_find(binder->devices, end);
	uint32_t free_port = NO_INDEX;

	for (size_t i = 0; i < device->node_count; i++) {
		const struct node *node = &binder->fabric->nodes[device->nodes[i]];

		for (uint32_t port = node->first_port + 1;
		     port <= node->first_port + node->port_count; port++) {
			if (!may_mean(binder, end, port) ||
			    (!*end->adapter && find_claim(binder, fabric_port(binder, port))))
				continue;
			if (binder->fabric->ports[port].peer == NO_INDEX)
				free_port = MIN(free_port, port);
			else if (binder->use == PLAN_ALONE || *end->adapter)
				return port;
		}
	}
	return free_port;
}

static int bind_other_adapter(struct binder *binder, size_t cable, size_t side)
{
	struct planned_end end = *end_at(binder, cable, side);
	uint8_t number = *end.adapter && end.number ? end.number : 1;

	if (!binder->knows_adapter_names)
		*end.adapter = '\0';

	uint32_t port = choose_adapter_port(binder, &end);

	if (port != NO_INDEX)
		return bind_end(binder, cable, side, fabric_port(binder, port));

	uint64_t guid = make_up_node(binder, end_at(binder, cable, side), NODE_CA, number);

	return guid ? bind_end(binder, cable, side, (struct bound_end){ guid, number }) :
		      fail_too_large(binder);
}

static int bind_unbound(struct binder *binder,
			int (*step)(struct binder *binder, size_t cable, size_t side))
{
	int code = 0;

	for (size_t i = 0; !code && i < 2 * binder->cabling_plan->count; i++) {
		const struct binding *binding = &binder->bindings[i / 2];

		binder->line.number = binder->cabling_plan->cables[i / 2].line;
		if (!binding->is_repeat && !binding->ends[i % 2].guid)
			code = step(binder, i / 2, i % 2);
	}
	return code;
}

/* A plan may say "ib0" throughout for what the fabric calls "mlx5_0". */
static bool knows_adapter_names(const struct binder *binder)
{
	for (size_t i = 0; i < 2 * binder->cabling_plan->count; i++) {
		const struct planned_end *end = end_at(binder, i / 2, i % 2);
		const struct plan_device *device = plan_devices_find(binder->devices, end);

		for (size_t j = 0; *end->adapter && j < device->node_count; j++)
			if (has_word(binder->fabric->nodes[device->nodes[j]].description,
				     end->adapter))
				return true;
	}
	return false;
}

/* The handle of the node, which is copied from the fabric if need be, without its cables. */
static int keep_node(struct binder *binder, uint64_t guid)
{
	const struct topology *fabric = binder->fabric;
	int handle = topology_builder_find(binder->builder, guid);

	if (handle >= 0)
		return handle;

	const struct node *node = &fabric->nodes[topology_find_node(fabric, guid)];

	handle = topology_builder_add(binder->builder, node);
	for (unsigned int number = 0; handle >= 0 && number <= node->port_count; number++) {
		struct port *port = topology_builder_port(binder->builder, handle, number);
		uint32_t owner = port->node;

		*port = fabric->ports[node->first_port + number];
		port->node = owner;
		port->peer = NO_INDEX;
	}
	return handle;
}

static void keep_fabric(struct binder *binder)
{
	const struct topology *fabric = binder->fabric;

	if (fabric->origin != NO_INDEX)
		keep_node(binder, fabric->nodes[fabric->origin].guid);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		int handle = keep_node(binder, topology_node_of(fabric, port)->guid);
		uint32_t peer = fabric->ports[port].peer;

		if (peer != NO_INDEX)
			topology_builder_link(
				binder->builder, handle, fabric->ports[port].number,
				keep_node(binder, topology_node_of(fabric, peer)->guid),
				fabric->ports[peer].number);
	}
}

static struct port usual_rate(const struct topology *fabric)
{
	uint32_t counts[UINT8_MAX + 1][SPEED_COUNT] = { 0 };
	struct port usual = { 0 };

	for (const struct port *port = fabric->ports; port < fabric->ports + fabric->port_count;
	     port++)
		if (port->peer != NO_INDEX &&
		    ++counts[port->lanes][port->speed] >= counts[usual.lanes][usual.speed])
			usual = *port;
	return usual;
}

/* A cable to add runs like most others, unless the plan says otherwise. */
static int lay_cable(struct binder *binder, size_t cable, struct port usual)
{
	const struct planned_cable *planned = &binder->cabling_plan->cables[cable];
	const struct bound_end *ends = binder->bindings[cable].ends;
	int handles[] = { keep_node(binder, ends[0].guid), keep_node(binder, ends[1].guid) };
	struct port *ports[2];

	binder->line.number = planned->line;
	if (handles[0] < 0 || handles[1] < 0)
		return fail_too_large(binder);
	for (size_t side = 0; side < 2; side++)
		ports[side] = topology_builder_port(binder->builder, handles[side],
						    (unsigned int)ends[side].number);

	bool is_new = ports[0]->peer == NO_INDEX;

	if (topology_builder_link(binder->builder, handles[0], ports[0]->number, handles[1],
				  ports[1]->number))
		return line_fail(&binder->line, "port %u of \"%s\" has another cable now",
				 ports[is_new]->number, planned->ends[is_new].device);
	for (size_t side = 0; is_new && side < 2; side++) {
		ports[side]->lanes = planned->lanes ? planned->lanes : usual.lanes;
		ports[side]->speed = planned->speed ? planned->speed : usual.speed;
		ports[side]->mtu = usual.mtu;
		ports[side]->vls = usual.vls;
		ports[side]->avoid = false;
	}
	return 0;
}

static int bind_and_lay(struct binder *binder)
{
	struct port usual =
		binder->use == PLAN_ADDED ? usual_rate(binder->fabric) : (struct port){ 0 };
	int code = bind_unbound(binder, bind_switch);

	if (!code)
		code = bind_unbound(binder, bind_adapter_in_place);
	if (!code)
		code = bind_unbound(binder, bind_other_adapter);
	for (size_t cable = 0; !code && cable < binder->cabling_plan->count; cable++)
		if (!binder->bindings[cable].is_repeat)
			code = lay_cable(binder, cable, usual);
	return code;
}

int planned_topology_create(const struct cabling_plan *plan, const struct topology *fabric,
			    enum plan_use use, const struct warnings *warnings,
			    struct topology **topology, struct error *error)
{
	struct binder binder = { .cabling_plan = plan,
				 .fabric = fabric,
				 .use = use,
				 .devices = plan_devices_create(plan, fabric),
				 .bindings = xcalloc(plan->count, sizeof(struct binding)),
				 .builder = topology_builder_create(),
				 .line = { .path = plan->path, .error = error } };

	binder.knows_adapter_names = knows_adapter_names(&binder);
	if (use == PLAN_ADDED)
		keep_fabric(&binder);

	int code = bind_and_lay(&binder);

	if (!code && use == PLAN_ALONE && binder.first_vague.number)
		line_warn(
			&binder.first_vague, warnings,
			"this server has several adapters, and the plan does not name one as the fabric does; swaps within a server go unnoticed");
	if (code)
		topology_builder_destroy(binder.builder);
	else
		*topology = topology_builder_finish(binder.builder);
	HASH_FREE_ALL(binder.claims, free);
	free(binder.bindings);
	plan_devices_destroy(binder.devices);
	return code;
}
