#include "analysis/plan_devices.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/name_index.h"
#include "fabric/names.h"

/* Far more than a server has adapters. A name that fits more is a factory name. */
enum { MAX_NODES_OF_A_NAME = 64, ADAPTER_USUAL_PORTS = 2 };

/* The kinds of node whose names, without their digits, are this text. */
struct stem {
	struct host_name name;
	bool has_switches, has_hosts;
	UT_hash_handle hh;
};

static struct host_name lower_case(const char *text, bool keeps_digits)
{
	struct host_name key = { "" };

	for (char *to = key.text; *text; text++)
		if (keeps_digits || !isdigit((unsigned char)*text))
			*to++ = (char)tolower((unsigned char)*text);
	return key;
}

struct plan_device *plan_devices_find(struct plan_device *devices, const struct planned_end *end)
{
	struct host_name key = lower_case(end->device, true);
	struct plan_device *device;

	HASH_FIND_STR(devices, key.text, device);
	return device;
}

static struct plan_device *create_device(const struct topology *fabric, struct name_index *names,
					 const char *name)
{
	struct plan_device *device = xcalloc(1, sizeof(*device));
	struct name_matches matches = name_index_find(names, name);
	uint32_t port = NO_INDEX;
	uint64_t guid;

	if (!matches.count && names_parse_guid(name, &guid))
		port = names_find_address(fabric, name);
	if (port != NO_INDEX)
		matches = (struct name_matches){ &fabric->ports[port].node, 1 };
	memcpy(device->key, lower_case(name, true).text, sizeof(device->key));
	if (!matches.count)
		return device;
	device->type = fabric->nodes[matches.nodes[0]].type;
	if (device->type == NODE_SWITCH || matches.count <= MAX_NODES_OF_A_NAME) {
		device->node_count = MIN(matches.count, MAX_NODES_OF_A_NAME);
		device->nodes = xmemdup(matches.nodes, device->node_count * sizeof(*matches.nodes));
	}
	return device;
}

static struct stem *find_stem(struct stem *stems, const char *description)
{
	struct host_name name = lower_case(names_host_of(description).text, false);
	struct stem *stem;

	HASH_FIND_STR(stems, name.text, stem);
	return stem;
}

static struct stem *collect_stems(const struct topology *fabric)
{
	struct stem *stems = NULL;

	for (const struct node *node = fabric->nodes; node < fabric->nodes + fabric->node_count;
	     node++) {
		struct stem *stem = find_stem(stems, node->description);

		if (!stem) {
			stem = xcalloc(1, sizeof(*stem));
			stem->name = lower_case(names_host_of(node->description).text, false);
			HASH_ADD_STR(stems, name.text, stem);
		}
		stem->has_switches |= node->type == NODE_SWITCH;
		stem->has_hosts |= node->type != NODE_SWITCH;
	}
	return stems;
}

/*
 * A device takes the type of the nodes whose names differ only in digits: "leaf09" that of
 * "leaf01".
 */
static void guess_types_by_name(struct plan_device *devices, const struct topology *fabric)
{
	struct stem *stems = collect_stems(fabric);

	HASH_FOR_EACH(device, devices) {
		const struct stem *stem = device->type ? NULL : find_stem(stems, device->key);

		if (stem && stem->has_switches != stem->has_hosts)
			device->type = stem->has_switches ? NODE_SWITCH : NODE_CA;
	}
	HASH_FREE_ALL(stems, free);
}

/* What is cabled to a host is a switch, and so is what has high port numbers. */
static void guess_types_by_cables(struct plan_device *devices, const struct cabling_plan *plan)
{
	for (size_t i = 0; i < 2 * plan->count; i++) {
		const struct planned_end *ends = plan->cables[i / 2].ends;
		struct plan_device *device = plan_devices_find(devices, &ends[i % 2]);

		if (!device->type && plan_devices_find(devices, &ends[1 - i % 2])->type == NODE_CA)
			device->type = NODE_SWITCH;
	}
	HASH_FOR_EACH(device, devices)
		if (!device->type)
			device->type =
				device->highest_port > ADAPTER_USUAL_PORTS ? NODE_SWITCH : NODE_CA;
}

struct plan_device *plan_devices_create(const struct cabling_plan *plan,
					const struct topology *fabric)
{
	struct name_index *names = name_index_create(fabric);
	struct plan_device *devices = NULL;

	for (size_t i = 0; i < 2 * plan->count; i++) {
		const struct planned_end *end = &plan->cables[i / 2].ends[i % 2];
		struct plan_device *device = plan_devices_find(devices, end);

		if (!device) {
			device = create_device(fabric, names, end->device);
			HASH_ADD_STR(devices, key, device);
		}
		device->highest_port = MAX(device->highest_port, end->number);
	}
	name_index_destroy(names);
	guess_types_by_name(devices, fabric);
	for (size_t i = 0; i < 2 * plan->count; i++) {
		const struct planned_end *end = &plan->cables[i / 2].ends[i % 2];
		struct plan_device *device = plan_devices_find(devices, end);

		if (!device->type && (end->is_host || *end->adapter || !end->number))
			device->type = NODE_CA;
	}
	guess_types_by_cables(devices, plan);
	return devices;
}

static void destroy_device(struct plan_device *device)
{
	free(device->nodes);
	free(device);
}

void plan_devices_destroy(struct plan_device *devices)
{
	HASH_FREE_ALL(devices, destroy_device);
}
