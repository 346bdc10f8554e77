#include "sim/kernel/port.h"

#include <errno.h>
#include <infiniband/umad_sa.h>
#include <string.h>

#include "base/alloc.h"
#include "mad/replication.h"
#include "sim/device/device.h"
#include "sim/kernel/rmpp.h"
#include "sim/kernel/umad.h"

#define METHOD(method) ((uint64_t)1 << (method))
#define GET_AND_SET (METHOD(UMAD_METHOD_GET) | METHOD(UMAD_METHOD_SET))
#define SM_METHODS (GET_AND_SET | METHOD(UMAD_METHOD_TRAP) | METHOD(UMAD_METHOD_TRAP_REPRESS))
#define SA_METHODS                                                                           \
	(GET_AND_SET | METHOD(UMAD_SA_METHOD_GET_TABLE) | METHOD(UMAD_SA_METHOD_GET_MULTI) | \
	 METHOD(UMAD_SA_METHOD_DELETE))

enum { RMPP_RETRIES = 3 };

/* In the order of the agents' numbers. The last also sends any other class. */
static const struct {
	uint8_t class, class_version;
	uint64_t methods[ROLE_MANAGER + 1];
} agents[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, { [ROLE_MANAGER] = SM_METHODS } },
	{ UMAD_CLASS_SUBN_LID_ROUTED, 1, { [ROLE_MANAGER] = SM_METHODS } },
	{ UMAD_CLASS_SUBN_ADM,
	  UMAD_SA_CLASS_VERSION,
	  { [ROLE_SUBSCRIBER] = METHOD(UMAD_METHOD_REPORT), [ROLE_MANAGER] = SA_METHODS } },
	{ UMAD_CLASS_CONG_MGMT, 2, { 0 } },
	{ REPLICATION_CLASS,
	  REPLICATION_CLASS_VERSION,
	  { [ROLE_MANAGER] = METHOD(UMAD_METHOD_SEND) } },
	{ UMAD_CLASS_PERF_MGMT, 1, { 0 } },
};

struct arrival {
	struct umad_message message;
	STAILQ_ENTRY(arrival) link;
	uint8_t mad[];
};

struct kernel_port {
	struct mad_port port;
	struct umad_file *file;
	STAILQ_HEAD(, arrival) arrivals;
	struct loop_timer *dispatch;
	bool removed;
};

static struct kernel_port *as_kernel(struct mad_port *port)
{
	return CONTAINER_OF(port, struct kernel_port, port);
}

static void on_message(void *context, const struct umad_message *message)
{
	struct kernel_port *port = context;
	struct arrival *arrival = xmalloc(sizeof(*arrival) + message->length);

	arrival->message = *message;
	memcpy(arrival->mad, message->mad, message->length);
	STAILQ_INSERT_TAIL(&port->arrivals, arrival, link);
	loop_timer_start_within(port->dispatch, 0);
}

static void on_removed(void *context)
{
	struct kernel_port *port = context;

	port->removed = true;
	loop_timer_start_within(port->dispatch, 0);
}

/* One arrival at a time, as the receiver may close the port. */
static void dispatch(void *context)
{
	struct kernel_port *port = context;
	struct mad_receiver receiver = port->port.receiver;
	struct arrival *arrival = STAILQ_FIRST(&port->arrivals);

	if (port->removed) {
		if (receiver.removed)
			receiver.removed(receiver.context);
		return;
	}
	STAILQ_REMOVE_HEAD(&port->arrivals, link);
	if (!STAILQ_EMPTY(&port->arrivals))
		loop_timer_start(port->dispatch, 0);

	struct mad_header header = mad_header_decode(arrival->mad);

	if (!arrival->message.status && receiver.received)
		receiver.received(receiver.context, arrival->mad, arrival->message.length,
				  &arrival->message.address);
	else if (arrival->message.status && receiver.expired)
		receiver.expired(receiver.context, &header);
	free(arrival);
}

static int send_mad(struct mad_port *port, const uint8_t *mad, size_t length,
		    const struct mad_address *to, unsigned int timeout_ms)
{
	struct umad_message message = {
		.timeout_ms = timeout_ms, .address = *to, .mad = mad, .length = length
	};

	if (length < RMPP_HEADER_END)
		return -EINVAL;
	while (message.agent < ARRAY_SIZE(agents) - 1 &&
	       agents[message.agent].class != mad_header_decode(mad).class)
		message.agent++;
	if (rmpp_is_active(mad) && !timeout_ms)
		message.retries = RMPP_RETRIES;
	return umad_file_write(as_kernel(port)->file, &message);
}

static int advertise(struct mad_port *port)
{
	return umad_file_hold_issm(as_kernel(port)->file);
}

static void close_port(struct mad_port *base)
{
	struct kernel_port *port = as_kernel(base);
	struct arrival *arrival;

	umad_file_close(port->file);
	while ((arrival = STAILQ_FIRST(&port->arrivals))) {
		STAILQ_REMOVE_HEAD(&port->arrivals, link);
		free(arrival);
	}
	loop_timer_destroy(port->dispatch);
	free(port);
}

static bool register_agents(struct umad_file *file, enum port_role role)
{
	for (size_t i = 0; i < ARRAY_SIZE(agents); i++) {
		struct umad_registration registration = {
			.qpn = !mad_class_is_smp(agents[i].class),
			.oui = REPLICATION_OUI, /* other classes have none */
			.class = agents[i].class,
			.class_version = agents[i].class_version,
			.rmpp_version = agents[i].class == UMAD_CLASS_SUBN_ADM,
			.methods = { agents[i].methods[role] },
		};

		if (umad_file_register(file, &registration) < 0)
			return false;
	}
	return true;
}

struct mad_port *kernel_open_port(struct lab_port *end_port, enum port_role role)
{
	if (!port_is_present(end_port))
		return NULL;

	struct kernel_port *port = xcalloc(1, sizeof(*port));
	struct umad_reader reader = { on_message, on_removed, port };

	port->port = (struct mad_port){
		.send = send_mad,
		.advertise = advertise,
		.close = close_port,
		.guid = port_guid(end_port, 0),
		.number = end_port->number,
	};
	STAILQ_INIT(&port->arrivals);
	port->dispatch = loop_timer_create(end_port->node->lab->loop, dispatch, port);
	port->file = umad_file_open(end_port, UMAD_BOTH_QPS, &reader);
	if (register_agents(port->file, role))
		return &port->port;
	close_port(&port->port);
	return NULL;
}
