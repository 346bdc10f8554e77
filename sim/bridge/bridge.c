#include "sim/bridge/bridge.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/loop_event.h"
#include "sim/bridge/vhca.h"
#include "sim/device/device.h"
#include "sim/device/packet.h"
#include "sim/device/performance.h"
#include "sim/device/sma.h"
#include "sim/device/traps.h"
#include "sim/device/vports.h"
#include "sim/faults/script.h"
#include "sim/inspect/probe.h"

#define DEVICE_PATH "/dev/vhca"
#define REPLUG_US SECONDS(1)

enum {
	MAX_ADAPTERS = 64,
	MESSAGES_PER_TURN = 64,
	/* The Global Route Header. Its first word has the version, traffic class and flow label. */
	GRH_VERSION = 6 << 28,
	GRH_CLASS_SHIFT = 20,
	GRH_FLOW_LABEL_MASK = (1 << GRH_CLASS_SHIFT) - 1,
	GRH_NEXT_HEADER_AT = 6,
	GRH_NEXT_IS_TRANSPORT = 0x1b,
	GRH_HOP_LIMIT_AT = 7,
	GRH_SOURCE_AT = 8,
	GRH_DESTINATION_AT = 24,
};

struct message {
	struct vhca_header header;
	uint8_t data[VHCA_MTU];
};

struct adapter {
	struct port_driver driver;
	struct port_watch watch;
	struct lab_port *port;
	unsigned int number;
	struct event *readable; /* has the descriptor; NULL while the adapter is unplugged */
	struct loop_timer *replug_timer;
	struct message *answer; /* while the firmware runs a command */
};

struct bridge {
	struct adapter adapters[MAX_ADAPTERS];
	unsigned int count;
};

/* From the fabric to the kernel */

static bool send_message(const struct adapter *adapter, const struct message *message)
{
	return adapter->readable && write(event_get_fd(adapter->readable), message,
					  sizeof(message->header) + message->header.length) > 0;
}

static bool send_state(const struct adapter *adapter, bool reregister)
{
	const struct lab_port *port = adapter->port;
	const struct port_info *info = &port->info;
	struct vhca_state state = {
		.node_guid = port_node_guid(port),
		.system_guid = port->node->identity->system_guid,
		.prefix = info->gid_prefix,
		.caps = info->capabilities,
		.caps2 = info->capabilities2,
		.lid = info->lid,
		.lmc = info->lmc,
		.sm_lid = info->sm_lid,
		.sm_sl = info->sm_sl,
		/* The kernel counts the extended speeds on from the fourth bit. */
		.speed = (uint16_t)(info->speed_ext_active ? info->speed_ext_active << 4 :
							     info->speed_active),
		.width = info->width_active,
		.state = port_driver_state(port),
		.physical_state = info->physical_state,
		.mtu_cap = info->mtu_cap,
		.mtu = info->neighbor_mtu,
		.vl_cap = info->vl_cap,
		.subnet_timeout = info->subnet_timeout,
		.reregister = reregister,
		.requires_grh = port_requires_grh(port),
		.pkey_count = (uint16_t)MIN(port_pkey_slots(port), VHCA_PKEYS),
		.guid_count = (uint16_t)MIN(info->guid_cap, VHCA_GUIDS),
	};
	struct message message = { .header = { .type = VHCA_STATE, .length = sizeof(state) } };

	snprintf(state.name, sizeof(state.name), "vhca%u", adapter->number);
	memcpy(state.description, port_description(port), sizeof(state.description));
	for (unsigned int i = 0; i < state.pkey_count; i++)
		state.pkeys[i] = port_pkey(port, i);
	for (unsigned int i = 0; i < state.guid_count; i++)
		state.guids[i] = port_guid(port, i);
	memcpy(message.data, &state, sizeof(state));
	return send_message(adapter, &message);
}

static void on_port_changed(struct port_watch *watch, struct lab_port *port, unsigned int events)
{
	const struct adapter *adapter = CONTAINER_OF(watch, struct adapter, watch);

	if (port == adapter->port)
		send_state(adapter, events & PORT_EVENT_REREGISTER);
}

static void receive(struct port_driver *driver, const struct packet *packet)
{
	uint32_t qp = !mad_class_is_smp(packet_class(packet));
	struct message message = { .header = {
					   .type = VHCA_PACKET,
					   .length = MAD_BYTES,
					   .source_qp = qp,
					   .destination_qp = qp,
					   .qkey = UMAD_QKEY,
					   .slid = packet->slid,
					   .dlid = packet->dlid,
					   .pkey = packet->pkey,
					   .sl = packet->sl,
					   .has_grh = packet->has_grh,
				   } };
	uint8_t *grh = message.header.grh, *mad = message.data;

	memcpy(mad, packet->mad, MAD_BYTES);
	wire_put32(grh, GRH_VERSION | (uint32_t)packet->grh.traffic_class << GRH_CLASS_SHIFT |
				packet->grh.flow_label);
	grh[GRH_NEXT_HEADER_AT] = GRH_NEXT_IS_TRANSPORT;
	grh[GRH_HOP_LIMIT_AT] = packet->grh.hop_limit;
	memcpy(grh + GRH_SOURCE_AT, packet->grh.source, GID_BYTES);
	memcpy(grh + GRH_DESTINATION_AT, packet->grh.destination, GID_BYTES);
	/* The kernel takes the last step of a directed route itself, so undo the lab's. */
	if (packet_class(packet) == UMAD_CLASS_SUBN_DIRECTED_ROUTE && mad[SMP_HOP_COUNT_AT] &&
	    packet->dlid == MAD_PERMISSIVE_LID)
		mad[SMP_HOP_POINTER_AT] = mad[SMP_HOP_POINTER_AT] ? mad[SMP_HOP_COUNT_AT] : 1;
	send_message(CONTAINER_OF(driver, struct adapter, driver), &message);
}

/* From the kernel to the fabric */

static struct packet packet_of(const struct adapter *adapter, const struct message *message)
{
	const struct vhca_header *header = &message->header;
	struct packet packet = {
		.source = adapter->port,
		.port = adapter->port,
		.slid = header->slid,
		.dlid = header->dlid,
		.pkey = header->pkey,
		.sl = header->sl,
		.has_grh = header->has_grh,
		.grh.flow_label = wire_get32(header->grh) & GRH_FLOW_LABEL_MASK,
		.grh.traffic_class = (uint8_t)(wire_get32(header->grh) >> GRH_CLASS_SHIFT),
		.grh.hop_limit = header->grh[GRH_HOP_LIMIT_AT],
	};

	memcpy(packet.grh.source, header->grh + GRH_SOURCE_AT, GID_BYTES);
	memcpy(packet.grh.destination, header->grh + GRH_DESTINATION_AT, GID_BYTES);
	memcpy(packet.mad, message->data, MIN(header->length, MAD_BYTES));
	return packet;
}

/* An answer that comes after its command has ended is lost. */
static void take_answer(struct port_driver *driver, const struct packet *packet)
{
	struct message *answer = CONTAINER_OF(driver, struct adapter, driver)->answer;

	if (!answer)
		return;
	memcpy(answer->data, packet->mad, MAD_BYTES);
	answer->header.length = MAD_BYTES;
}

static void run_command(struct adapter *adapter, struct message *message)
{
	struct packet packet = packet_of(adapter, message);

	packet.from_driver = true;
	message->header.length = 0;
	adapter->answer = message;
	/* An SR-IOV function cannot reach the firmware's agents. */
	if (!adapter->port->vport && packet_class(&packet) == UMAD_CLASS_PERF_MGMT)
		performance_serve(&packet);
	else if (!adapter->port->vport)
		sma_serve(&packet);
	adapter->answer = NULL;
	send_message(adapter, message);
}

static void change_capabilities(struct lab_port *port, const struct vhca_header *header)
{
	port->info.capabilities |= header->capabilities_set;
	port->info.capabilities &= ~header->capabilities_cleared;
	trap_capabilities_changed(port);
	device_announce(port, PORT_EVENT_OTHER);
}

/* Data goes where the installed tables and P_Key checks take it. */
static void carry_data(const struct adapter *from, const struct message *message)
{
	const struct lab *lab = from->port->node->lab;
	struct lab_probe probe = {
		.source = from->port->index,
		.lid = message->header.dlid,
		.pkey = message->header.pkey,
		.forged = true,
		.sl = message->header.sl,
		.payload_bytes = (uint16_t)message->header.length,
		.guid = message->header.has_grh ?
				wire_get64(message->header.grh + GRH_DESTINATION_AT + 8) :
				0,
	};
	struct probe_result result;

	lab_probe(lab, &probe, &result);
	for (size_t i = 0; i < result.receiver_count; i++) {
		struct port_driver *driver = lab_port_at(lab, result.receivers[i].port)->driver;

		for (uint32_t copy = 0; driver && copy < result.receivers[i].copies; copy++)
			send_message(CONTAINER_OF(driver, struct adapter, driver), message);
	}
	probe_result_free(&result);
}

static void carry_mad(const struct adapter *adapter, const struct message *message)
{
	const struct vhca_header *address = &message->header;
	struct packet packet = packet_of(adapter, message);
	struct mad_header header = mad_header_decode(packet.mad);

	if (address->source_qp && (address->destination_qp != 1 || address->qkey != UMAD_QKEY)) {
		record_breach(adapter->port, RULE_UMAD, "sent a MAD to QP %u with Q_Key %#x",
			      address->destination_qp, address->qkey);
		return;
	}
	record_request(adapter->port->node->lab, &header);
	packet_send(&packet);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct adapter *adapter = context;
	struct message message;

	for (int i = 0; i < MESSAGES_PER_TURN && read(fd, &message, sizeof(message)) > 0; i++)
		if (message.header.type == VHCA_COMMAND)
			run_command(adapter, &message);
		else if (message.header.type == VHCA_CAPABILITIES)
			change_capabilities(adapter->port, &message.header);
		else if (message.header.source_qp > 1)
			carry_data(adapter, &message);
		else
			carry_mad(adapter, &message);
}

/* Plugging and unplugging */

static void unplug(struct adapter *adapter)
{
	if (!adapter->readable)
		return;
	int fd = event_get_fd(adapter->readable);

	event_free(adapter->readable);
	adapter->readable = NULL;
	close(fd);
}

static void remove_device(struct port_driver *driver)
{
	struct adapter *adapter = CONTAINER_OF(driver, struct adapter, driver);

	unplug(adapter);
	adapter->port->info.capabilities &= ~(uint32_t)PORT_CAP_IS_SM;
	loop_timer_start(adapter->replug_timer, REPLUG_US);
}

static void plug(void *context)
{
	struct adapter *adapter = context;
	const struct lab_node *node = adapter->port->node;
	int fd = port_is_present(adapter->port) ? open(DEVICE_PATH, O_RDWR | O_CLOEXEC) : -1;

	if (fd >= 0)
		adapter->readable = event_new(loop_event_base(node->lab->loop), fd,
					      EV_READ | EV_PERSIST, on_readable, adapter);
	/* The name is taken until the kernel has finished removing the last adapter that had it. */
	if (send_state(adapter, false))
		event_add(adapter->readable, NULL);
	else
		remove_device(&adapter->driver);
}

static int add_adapter(struct bridge *bridge, struct lab *lab, const char *name,
		       struct error *error)
{
	uint32_t index;
	int result = lab_find_end_port(lab, name, &index, error);

	if (result)
		return result;
	if (bridge->count == MAX_ADAPTERS)
		return error_set(error, -E2BIG, "the kernel can have at most %d adapters",
				 MAX_ADAPTERS);
	if (node_is_switch(lab_port_at(lab, index)->node) || lab_port_at(lab, index)->driver)
		return error_set(error, -EINVAL, "%s is not a host, or is named twice", name);
	struct adapter *adapter = &bridge->adapters[bridge->count];

	*adapter = (struct adapter){
		.driver = { receive, take_answer, remove_device },
		.watch.changed = on_port_changed,
		.port = lab_port_at(lab, index),
		.number = bridge->count++,
		.replug_timer = loop_timer_create(lab->loop, plug, adapter),
	};
	adapter->port->driver = &adapter->driver;
	LIST_INSERT_HEAD(&adapter->port->node->watches, &adapter->watch, link);
	return 0;
}

int bridge_create(struct lab *lab, const char *nodes, struct bridge **created, struct error *error)
{
	struct bridge *bridge = xcalloc(1, sizeof(*bridge));
	char *list = xstrdup(nodes), *rest = list;
	int result = 0;

	for (const char *name; !result && (name = strsep(&rest, ","));)
		result = add_adapter(bridge, lab, name, error);
	free(list);
	if (!result && access(DEVICE_PATH, R_OK | W_OK))
		result = error_set(error, -ENODEV,
				   "cannot use " DEVICE_PATH
				   ": %m; it exists in the guest of \"scripts/test kernel\"");
	if (result) {
		bridge_destroy(bridge);
		return result;
	}
	for (unsigned int i = 0; i < bridge->count; i++)
		plug(&bridge->adapters[i]);
	*created = bridge;
	return 0;
}

void bridge_destroy(struct bridge *bridge)
{
	for (unsigned int i = 0; bridge && i < bridge->count; i++) {
		struct adapter *adapter = &bridge->adapters[i];

		unplug(adapter);
		adapter->port->driver = NULL;
		LIST_REMOVE(&adapter->watch, link);
		loop_timer_destroy(adapter->replug_timer);
	}
	free(bridge);
}
