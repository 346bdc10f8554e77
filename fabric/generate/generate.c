#include "fabric/generate/generate.h"

#include <errno.h>

#include "base/alloc.h"
#include "fabric/generate/sketch.h"

#define FIRST_SWITCH_GUID 0x0002c90200000010U
#define FIRST_ADAPTER_GUID 0x0002c90300000010U

enum { GUID_STEP = 16, VENDOR_ID = 0x2c9, SWITCH_DEVICE_ID = 0xd2f0, ADAPTER_DEVICE_ID = 0x101b };

/* The numbers from 0 to count - 1, perhaps shuffled. The caller frees them. */
static uint32_t *sequence(struct sketch *sketch, size_t count, bool shuffled)
{
	uint32_t *numbers = xcalloc(count, sizeof(*numbers));

	for (uint32_t i = 0; i < count; i++)
		numbers[i] = i;
	if (shuffled)
		rng_shuffle(&sketch->rng, numbers, (uint32_t)count);
	return numbers;
}

static int add_upper_hosts(struct sketch *sketch, unsigned int wanted)
{
	uint32_t *order = sequence(sketch, sketch->switch_count, true);
	unsigned int added = 0;

	for (uint32_t i = 0; i < sketch->switch_count && added < wanted; i++)
		if (!sketch->nodes[order[i]].has_hosts)
			sketch_adapter(sketch, order[i], "io%03u HCA-1", added++);
	free(order);
	if (added < wanted)
		return error_set(sketch->error, -EINVAL, "only %u switches have no hosts", added);
	return 0;
}

static void give_guids(struct sketch *sketch, uint32_t first, uint32_t count, bool shuffled)
{
	uint32_t *order = sequence(sketch, count, shuffled);

	for (uint32_t i = 0; i < count; i++) {
		struct node *node = &sketch->nodes[first + i].node;
		bool is_switch = node->type == NODE_SWITCH;

		node->guid = (is_switch ? FIRST_SWITCH_GUID : FIRST_ADAPTER_GUID) +
			     (uint64_t)GUID_STEP * order[i];
		node->system_guid = node->guid;
		node->vendor_id = VENDOR_ID;
		node->device_id = is_switch ? SWITCH_DEVICE_ID : ADAPTER_DEVICE_ID;
	}
	free(order);
}

static void shuffle_ports(struct sketch *sketch)
{
	uint32_t **orders = xcalloc(sketch->switch_count, sizeof(*orders));

	for (uint32_t i = 0; i < sketch->switch_count; i++)
		orders[i] = sequence(sketch, sketch->nodes[i].node.port_count, true);
	for (size_t i = 0; i < sketch->cable_count; i++)
		for (unsigned int end = 0; end < 2; end++) {
			uint32_t node = sketch->cables[i].nodes[end];
			uint8_t *number = &sketch->cables[i].numbers[end];

			if (node < sketch->switch_count)
				*number = (uint8_t)(orders[node][*number - 1] + 1);
		}
	for (uint32_t i = 0; i < sketch->switch_count; i++)
		free(orders[i]);
	free(orders);
}

static int cut_cables(struct sketch *sketch, unsigned int wanted)
{
	uint32_t *order = sequence(sketch, sketch->cable_count, true);
	unsigned int cut = 0;

	for (size_t i = 0; i < sketch->cable_count && cut < wanted; i++) {
		struct sketch_cable *cable = &sketch->cables[order[i]];

		cable->is_cut = cable->nodes[1] < sketch->switch_count;
		cut += cable->is_cut;
	}
	free(order);
	if (cut < wanted)
		return error_set(sketch->error, -EINVAL, "only %u cables join switches", cut);
	return 0;
}

static int turn_hosts_off(struct sketch *sketch, uint32_t compute_hosts, unsigned int wanted)
{
	if (wanted >= compute_hosts)
		return error_set(sketch->error, -EINVAL, "at most %u hosts can be off",
				 compute_hosts - 1);

	uint32_t *order = sequence(sketch, compute_hosts - 1, true);

	for (unsigned int i = 0; i < wanted; i++)
		sketch->nodes[sketch->switch_count + 1 + order[i]].is_off = true;
	free(order);
	return 0;
}

static int fail_too_large(const struct sketch *sketch)
{
	return error_set(sketch->error, -E2BIG,
			 "that makes more than %d nodes, %d ports on a switch or %d ports in all",
			 TOPOLOGY_MAX_NODES, NODE_MAX_PORTS, TOPOLOGY_MAX_PORTS);
}

/*
 * Each step uses the same random numbers however much damage is asked for, so that damage changes
 * nothing else in the fabric.
 */
static int draw(struct sketch *sketch, const struct recipe *recipe)
{
	int code = sketch_shape(sketch, recipe);
	uint32_t compute_hosts = sketch->host_count;

	if (!code && !sketch->is_too_large)
		code = add_upper_hosts(sketch, recipe->upper_hosts);
	if (code)
		return code;
	for (uint32_t i = 0; recipe->agents && i < sketch->switch_count; i++)
		sketch_adapter(sketch, i, "Mellanox Technologies Aggregation Node");
	if (sketch->is_too_large)
		return fail_too_large(sketch);
	give_guids(sketch, 0, sketch->switch_count, recipe->shuffle);
	give_guids(sketch, sketch->switch_count, sketch->host_count, recipe->shuffle);
	if (recipe->shuffle)
		shuffle_ports(sketch);
	code = cut_cables(sketch, recipe->cut);
	return code ? code : turn_hosts_off(sketch, compute_hosts, recipe->hosts_off);
}

static void link_cable(const struct sketch *sketch, const struct sketch_cable *cable,
		       const struct recipe *recipe, struct topology_builder *builder)
{
	int handles[2] = { sketch->nodes[cable->nodes[0]].handle,
			   sketch->nodes[cable->nodes[1]].handle };

	topology_builder_link(builder, handles[0], cable->numbers[0], handles[1],
			      cable->numbers[1]);
	for (unsigned int end = 0; end < 2; end++) {
		struct port *port =
			topology_builder_port(builder, handles[end], cable->numbers[end]);

		port->lanes = recipe->lanes ? recipe->lanes : 4;
		port->speed = (uint8_t)(recipe->speed ? recipe->speed : SPEED_EDR);
	}
}

static int build(struct sketch *sketch, const struct recipe *recipe, struct topology **topology)
{
	struct topology_builder *builder = topology_builder_create();

	/* Hosts go first, because the first node that is added becomes the origin. */
	for (size_t i = 0; i < sketch->node_count; i++) {
		struct sketch_node *node =
			&sketch->nodes[(sketch->switch_count + i) % sketch->node_count];

		node->handle = node->is_off ? 0 : topology_builder_add(builder, &node->node);
		if (node->handle < 0) {
			topology_builder_destroy(builder);
			return fail_too_large(sketch);
		}
	}
	for (size_t i = 0; i < sketch->cable_count; i++)
		if (!sketch->cables[i].is_cut && !sketch->nodes[sketch->cables[i].nodes[1]].is_off)
			link_cable(sketch, &sketch->cables[i], recipe, builder);
	*topology = topology_builder_finish(builder);
	return 0;
}

int generate_fabric(const struct recipe *recipe, struct topology **topology, struct error *error)
{
	struct sketch sketch = { .rng = { recipe->seed }, .error = error };
	int code = draw(&sketch, recipe);

	if (!code)
		code = build(&sketch, recipe, topology);
	free(sketch.nodes);
	free(sketch.cables);
	return code;
}
