#include "sim/lab.h"

#include <string.h>

#include "base/alloc.h"
#include "sim/device/device.h"
#include "sim/device/links.h"
#include "sim/device/trace.h"
#include "sim/device/traps.h"
#include "sim/device/vports.h"
#include "sim/faults/faults.h"
#include "sim/hosts/hosts.h"
#include "sim/kernel/umad.h"

enum { DEFAULT_LANES = 4 };

/*
 * A port's top rate is that of its cable in the topology. A port without one gets 4x, at the speed
 * of the node's fastest port.
 */
static void rate_ports(struct lab_node *node, const struct port *port_specs)
{
	uint8_t fastest = SPEED_SDR;

	for (unsigned int number = 1; number <= node->spec->port_count; number++)
		fastest = MAX(fastest, port_specs[number].speed);
	for (unsigned int number = 0; number <= node->spec->port_count; number++) {
		struct lab_port *port = &node->ports[number];
		uint8_t speed =
			number && port_specs[number].speed ? port_specs[number].speed : fastest;
		uint8_t lanes = number ? port_specs[number].lanes : 0;

		if (!link_code_from_lanes(lanes) ||
		    (lanes == 2 && !(node->profile->capabilities & PORT_CAP_MASK2)))
			lanes = DEFAULT_LANES;
		port->top_speed = MIN(speed, (uint8_t)node->profile->top_speed);
		port->top_lanes = lanes;
	}
}

static void build_node(struct lab *lab, uint32_t index)
{
	const struct node *spec = &lab->topology->nodes[index];
	const struct port *port_specs = &lab->topology->ports[spec->first_port];
	struct lab_node *node = &lab->nodes[index];

	*node = (struct lab_node){
		.lab = lab,
		.spec = spec,
		.identity = spec,
		.profile = device_profile_pick(lab->options.profile, &lab->rng),
		.ports = &lab->ports[spec->first_port],
		.index = index,
		.powered = true,
	};
	strncpy(node->description, spec->description, sizeof(node->description));
	for (unsigned int number = 0; number <= spec->port_count; number++) {
		struct lab_port *port = &node->ports[number];

		port->node = node;
		port->index = spec->first_port + number;
		port->number = (uint8_t)number;
		port->cable = port_specs[number].peer == NO_INDEX ?
				      NULL :
				      &lab->ports[port_specs[number].peer];
	}
	rate_ports(node, port_specs);
	device_reset(node);
	lab_set_quirks(lab, index, device_profile_quirks(lab->options.profile), true);
	for (unsigned int number = 0; lab->options.keep_lids && number <= spec->port_count;
	     number++) {
		node->ports[number].info.lid = port_specs[number].lid;
		node->ports[number].info.lmc = port_specs[number].lmc;
	}
}

struct lab *lab_create(struct loop *loop, const struct topology *topology,
		       const struct lab_options *options)
{
	struct lab *lab = xcalloc(1, sizeof(*lab));

	lab->loop = loop;
	lab->topology = topology_ref(topology);
	lab->options = *options;
	lab->pass_to_kernel = umad_receive;
	lab->rng.state = options->seed;
	lab->nodes = xcalloc(topology->node_count, sizeof(*lab->nodes));
	lab->ports = xcalloc(topology->port_count, sizeof(*lab->ports));
	for (uint32_t node = 0; node < topology->node_count; node++)
		build_node(lab, node);
	for (uint32_t port = 0; port < topology->port_count; port++)
		link_train(&lab->ports[port]);
	return lab;
}

void lab_destroy(struct lab *lab)
{
	lab_set_hosts(lab, LAB_HOSTS_OFF);
	lab_stop_counters(lab);
	for (uint32_t port = 0; port < lab->topology->port_count; port++) {
		umad_remove_device(&lab->ports[port]);
		traps_forget(&lab->ports[port]);
	}
	for (uint32_t node = 0; node < lab->topology->node_count; node++) {
		device_free_tables(&lab->nodes[node]);
		free(lab->nodes[node].noise);
	}
	vports_free_all(lab);
	lab_cancel_all(lab);
	trace_close(lab->trace);
	topology_unref(lab->topology);
	free(lab->nodes);
	free(lab->ports);
	free(lab);
}

int lab_trace_to(struct lab *lab, const char *path, struct error *error)
{
	trace_close(lab->trace);
	lab->trace = NULL;
	return trace_open(path, &lab->trace, error);
}
