/* Translates between the kernel's structures on a connection and the kernel model. */
#include "sim/server/connection.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "mad/umad_address.h"
#include "sim/server/abi.h"
#include "sim/server/sysfs.h"

/* The kernel drops what arrives for a file with 200,000 messages waiting. */
#define BACKLOG_MAX_BYTES (200000 * (sizeof(struct ib_user_mad_hdr) + MAD_BYTES))

static void on_message(void *context, const struct umad_message *message)
{
	struct connection *connection = context;
	struct ib_user_mad header = {
		.agent_id = message->agent,
		.status = (uint32_t)message->status,
		.length = (uint32_t)(sizeof(header) + message->length),
		.addr = umad_address_encode(&message->address),
	};

	if (!message->status && evbuffer_get_length(connection->output) > BACKLOG_MAX_BYTES)
		return;
	connection_send(connection, &header, sizeof(header));
	connection_send(connection, message->mad, message->length);
}

static void on_removed(void *context)
{
	const struct connection *connection = context;

	shutdown(connection->fd, SHUT_RDWR);
}

void device_retry_issm(struct connection *connection)
{
	if (!connection->awaits_issm || umad_file_hold_issm(connection->file))
		return;
	connection->awaits_issm = false;
	connection_answer(connection, 0, NULL, 0);
}

void device_open(struct connection *connection, const uint8_t *payload, size_t length)
{
	struct lab *lab = connection->server->lab;
	struct umad_reader reader = { on_message, on_removed, connection };
	struct lab_open request = { .port = NO_INDEX };
	struct lab_port *port = NULL;
	enum umad_queues queues;

	if (length == sizeof(request))
		memcpy(&request, payload, length);
	if (request.port < lab->topology->port_count + lab->vport_count)
		port = sysfs_find_device(lab_port_at(lab, request.port), request.minor, &queues);
	if (port)
		connection->file = umad_file_open(port, queues, &reader);
	if (!port || !connection->file) {
		connection_answer(connection, -ENOENT, NULL, 0);
		return;
	}

	if (!request.is_issm)
		connection->writes =
			write_queue_map(connection->server->folder, connection->serial, true);
	if (!request.is_issm && !connection->writes) {
		connection_answer(connection, -ENOMEM, NULL, 0);
		return;
	}

	struct lab_answer answer = {
		.result = request.is_issm ? umad_file_hold_issm(connection->file) :
					    (int32_t)connection->serial,
		.port_number = port->number,
	};

	connection->awaits_issm = answer.result == -EAGAIN && request.may_block;
	if (!connection->awaits_issm)
		connection_send(connection, &answer, sizeof(answer));
}

static int write_mad(struct umad_file *file, const uint8_t *payload, size_t length)
{
	struct ib_user_mad header;

	memcpy(&header, payload, sizeof(header));

	struct umad_message message = {
		.agent = header.agent_id,
		.timeout_ms = header.timeout_ms,
		.retries = header.retries,
		.address = umad_address_decode(&header.addr),
		.mad = payload + sizeof(header),
		.length = length - sizeof(header),
	};

	message.address.qkey = be32toh(header.addr.qkey);
	return umad_file_write(file, &message);
}

static int register_agent(struct umad_file *file, const uint8_t *payload)
{
	struct ib_user_mad_reg_req2 request;

	memcpy(&request, payload, sizeof(request));

	struct umad_registration registration = {
		.qpn = request.qpn,
		.oui = request.oui,
		.class = request.mgmt_class,
		.class_version = request.mgmt_class_version,
		.rmpp_version = request.rmpp_version,
		.methods = { request.method_mask[0], request.method_mask[1] },
	};

	return umad_file_register(file, &registration);
}

int device_operate(struct umad_file *file, enum lab_frame_kind kind, const uint8_t *payload,
		   size_t length)
{
	uint32_t agent;

	if (kind == FRAME_WRITE && length >= sizeof(struct ib_user_mad_hdr))
		return write_mad(file, payload, length);
	if (kind == FRAME_REGISTER && length == sizeof(struct ib_user_mad_reg_req2))
		return register_agent(file, payload);
	if (kind != FRAME_UNREGISTER || length != sizeof(agent))
		return -EINVAL;
	memcpy(&agent, payload, sizeof(agent));
	return umad_file_unregister(file, agent);
}
