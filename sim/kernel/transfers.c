/*
 * How the kernel model sends and receives MADs. Of an RMPP transfer only the first segment travels,
 * and stands for all: the receiver copies the rest from the sender, and one acknowledgement
 * returns.
 */
#include "sim/kernel/internal.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "mad/sa.h"
#include "sim/device/datapath.h"
#include "sim/device/device.h"
#include "sim/device/forwarding.h"
#include "sim/device/trace.h"
#include "sim/device/vports.h"
#include "sim/kernel/rmpp.h"

enum { ACKNOWLEDGEMENT_TIMEOUT_MS = 2000 };

/* Identifies a send; two with one key cannot be in flight. It has no padding, as it is hashed. */
struct send_key {
	uint64_t tid;
	uint32_t requester_lid; /* of a response; 0 for a request */
	uint16_t class;
	uint16_t is_response;
};

struct umad_send {
	struct send_key key;
	struct umad_agent *agent;
	struct packet packet;
	struct mad_address address;
	unsigned int timeout_ms, retries_left;
	struct loop_timer *timer;
	uint8_t *message; /* RMPP only, until it is acknowledged */
	size_t length;
	bool delivered;
	UT_hash_handle hh;
};

static struct send_key key_of(const uint8_t *mad, bool of_response, uint16_t requester_lid)
{
	struct mad_header header = mad_header_decode(mad);

	return (struct send_key){ header.tid, of_response ? requester_lid : 0, header.class,
				  of_response };
}

static struct umad_send *find_send(const struct lab_port *port, struct send_key key)
{
	struct umad_send *send = NULL;

	if (port->device)
		HASH_FIND(hh, port->device->sends, &key, sizeof(key), send);
	return send;
}

static void end_send(struct umad_send *send)
{
	struct umad_device *device = send->agent->file->port->device;

	device->smps_in_flight -= mad_class_is_smp(packet_class(&send->packet));
	HASH_DEL(device->sends, send);
	loop_timer_destroy(send->timer);
	free(send->message);
	free(send);
}

void umad_cancel_sends(const struct umad_agent *agent)
{
	struct umad_send *send, *next;

	HASH_ITER(hh, agent->file->port->device->sends, send, next)
		if (send->agent == agent)
			end_send(send);
}

static void deliver(const struct umad_agent *agent, struct umad_message *message)
{
	message->agent = agent->number;
	agent->file->reader.deliver(agent->file->reader.context, message);
}

static void emit(struct packet *packet)
{
	struct mad_header header = mad_header_decode(packet->mad);

	record_request(packet_lab(packet), &header);
	packet_send(packet);
}

/* The answer may arrive inside this call, and free the send. */
static void transmit(struct umad_send *send)
{
	struct packet packet = send->packet;
	unsigned int wait_ms = send->timeout_ms;

	if (send->message && (!wait_ms || wait_ms > ACKNOWLEDGEMENT_TIMEOUT_MS))
		wait_ms = ACKNOWLEDGEMENT_TIMEOUT_MS;
	loop_timer_start(send->timer, MILLISECONDS(wait_ms));
	emit(&packet);
}

static void on_timeout(void *context)
{
	struct umad_send *send = context;
	struct umad_message expiry = {
		.status = ETIMEDOUT,
		.address = send->address,
		.mad = send->packet.mad,
		.length = MAD_HEADER_BYTES,
	};

	if (send->retries_left) {
		send->retries_left--;
		transmit(send);
		return;
	}
	deliver(send->agent, &expiry);
	end_send(send);
}

static int refuse(const struct lab_port *port, const char *what)
{
	record_breach(port, RULE_UMAD, "wrote %s", what);
	return -EINVAL;
}

/* As the kernel's own SA client does on a port that requires a GRH. */
static void address_sa_globally(struct packet *packet)
{
	packet->has_grh = true;
	packet->grh.hop_limit = 1;
	port_put_gid(packet->source, 0, packet->grh.source);
	gid_put(packet->grh.destination, packet->source->info.gid_prefix, SA_WELL_KNOWN_GUID);
}

static void address_packet(struct packet *packet, const struct mad_address *to)
{
	const struct lab_port *port = packet->source;

	packet->slid = (uint16_t)(port->info.lid | (to->path_bits & ((1U << port->info.lmc) - 1)));
	packet->dlid = to->lid;
	packet->pkey = PKEY_DEFAULT;
	if (packet_class(packet) == UMAD_CLASS_SUBN_DIRECTED_ROUTE && to->lid == MAD_PERMISSIVE_LID)
		packet->slid = MAD_PERMISSIVE_LID;
	if (mad_class_is_smp(packet_class(packet)))
		return;
	packet->pkey = port_pkey(port, to->pkey_index);
	packet->qpn = to->qpn;
	packet->qkey = to->qkey;
	packet->sl = to->sl % SL_COUNT;
	packet->has_grh = to->has_grh;
	if (!to->has_grh && port_requires_grh(port) && packet_class(packet) == UMAD_CLASS_SUBN_ADM)
		address_sa_globally(packet);
	if (!to->has_grh)
		return;
	packet->grh = (struct global_route){ .flow_label = to->flow_label,
					     .hop_limit = to->hop_limit,
					     .traffic_class = to->traffic_class };
	port_put_gid(port, to->gid_index, packet->grh.source);
	memcpy(packet->grh.destination, to->gid, GID_BYTES);
}

static bool uses_rmpp(const struct umad_agent *agent, const uint8_t *mad)
{
	return agent->registration.rmpp_version && rmpp_is_active(mad);
}

static int build_packet(const struct umad_agent *agent, const struct umad_message *message,
			struct packet *packet)
{
	struct lab_port *port = agent->file->port;

	if (message->length < RMPP_HEADER_END)
		return refuse(port, "less than a MAD's headers");

	struct mad_header header = mad_header_decode(message->mad);

	*packet = (struct packet){ .source = port };
	if (uses_rmpp(agent, message->mad) && message->length < rmpp_header_bytes(header.class))
		return refuse(port, "less than the header of an RMPP segment");
	if (uses_rmpp(agent, message->mad))
		rmpp_cut_segment(message->mad, message->length, 1, packet->mad);
	else if (message->length <= MAD_BYTES)
		memcpy(packet->mad, message->mad, message->length);
	else
		return refuse(port, "more than 256 bytes without RMPP");
	if (mad_class_is_smp(header.class) == agent->registration.qpn)
		return refuse(port, "a class that does not belong on its agent's queue pair");
	if (header.class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    !forwarding_can_start(port, packet->mad))
		return -EINVAL;
	if (!mad_is_answer(packet->mad))
		wire_put32(packet->mad + offsetof(struct umad_hdr, tid), agent->serial);
	address_packet(packet, &message->address);
	if (agent->registration.qpn && port_requires_grh(port) && !packet->has_grh)
		return refuse(port, "an address without a GRH on a function that requires one");
	return 0;
}

static void track(struct umad_agent *agent, const struct umad_message *message,
		  const struct packet *packet, struct send_key key)
{
	struct lab_port *port = agent->file->port;
	struct lab_record *record = &port->node->lab->record;
	struct umad_send *send = xmalloc(sizeof(*send));

	*send = (struct umad_send){
		.key = key,
		.agent = agent,
		.packet = *packet,
		.address = message->address,
		.timeout_ms = message->timeout_ms,
		.retries_left = message->retries,
		.timer = loop_timer_create(port->node->lab->loop, on_timeout, send),
	};
	if (uses_rmpp(agent, packet->mad)) {
		send->message = xmemdup(message->mad, message->length);
		send->length = message->length;
		memcpy(send->message, packet->mad, RMPP_HEADER_END);
	}
	HASH_ADD(hh, port->device->sends, key, sizeof(key), send);
	port->device->smps_in_flight += mad_class_is_smp(packet_class(packet));
	record->most_smps_in_flight =
		MAX(record->most_smps_in_flight, port->device->smps_in_flight);
	transmit(send);
}

int umad_file_write(struct umad_file *file, const struct umad_message *message)
{
	struct packet packet;

	if (!file->port)
		return file->was_removed_silently ? -EINVAL : -EIO;
	if (message->agent >= UMAD_FILE_AGENTS || !file->agents[message->agent])
		return refuse(file->port, "to an agent that is not registered");

	struct umad_agent *agent = file->agents[message->agent];
	int result = build_packet(agent, message, &packet);

	if (result)
		return result;

	struct send_key key = key_of(packet.mad, mad_is_answer(packet.mad), packet.dlid);

	/* A second answer to a client's retry is refused too, but breaks no rule. */
	if (find_send(file->port, key))
		return key.is_response ? -EINVAL :
					 refuse(file->port, "a TID that is still in flight");
	if (key.is_response && message->timeout_ms)
		record_breach(file->port, RULE_UMAD, "wrote a response with a time-out");
	if (!mad_class_is_smp(packet_class(&packet)) &&
	    message->address.pkey_index >= port_pkey_slots(file->port))
		record_breach(file->port, RULE_UMAD, "wrote P_Key index %u, beyond its table",
			      message->address.pkey_index);
	if (message->timeout_ms || uses_rmpp(agent, packet.mad))
		track(agent, message, &packet, key);
	else
		emit(&packet);
	return 0;
}

/* The index of a GID of the port, under its own prefix or the link-local one; or -1. */
static int find_gid(const struct lab_port *port, const uint8_t *gid)
{
	if (gid_prefix(gid) != port->info.gid_prefix && gid_prefix(gid) != LINK_LOCAL_PREFIX)
		return -1;
	if (gid_guid(gid) == SA_WELL_KNOWN_GUID)
		return 0;
	for (unsigned int index = 0; index < port->info.guid_cap; index++)
		if (gid_guid(gid) && port_guid(port, index) == gid_guid(gid))
			return (int)index;
	return -1;
}

static bool read_address(const struct packet *packet, struct mad_address *from)
{
	const struct lab_port *port = port_owner(packet->port);

	*from = (struct mad_address){ .lid = packet->slid, .sl = packet->sl };
	if (packet->dlid != MAD_PERMISSIVE_LID)
		from->path_bits = (uint8_t)(packet->dlid & ((1U << port->info.lmc) - 1));
	if (mad_class_is_smp(packet_class(packet)))
		return true;

	int pkey_index = datapath_match_pkey(port, packet->pkey);
	int gid_index = packet->has_grh ? find_gid(port, packet->grh.destination) : 0;

	from->qpn = 1;
	from->pkey_index = (uint16_t)pkey_index;
	from->has_grh = packet->has_grh;
	from->gid_index = (uint8_t)gid_index;
	from->hop_limit = packet->grh.hop_limit;
	from->traffic_class = packet->grh.traffic_class;
	from->flow_label = packet->grh.flow_label;
	memcpy(from->gid, packet->grh.source, GID_BYTES);
	return pkey_index >= 0 && gid_index >= 0;
}

/* The request that a response answers, if it still waits and the addresses agree. */
static struct umad_send *find_request(const struct packet *packet)
{
	struct umad_send *request =
		find_send(port_owner(packet->port), key_of(packet->mad, false, 0));

	if (!request || !request->timeout_ms || request->packet.has_grh != packet->has_grh)
		return NULL;
	if (packet_class(packet) != UMAD_CLASS_SUBN_DIRECTED_ROUTE && !packet->has_grh &&
	    request->packet.dlid != packet->slid)
		return NULL;
	return request;
}

static void take_acknowledgement(const struct packet *packet)
{
	bool of_response = !mad_is_answer(packet->mad);
	struct umad_send *send =
		find_send(port_owner(packet->port), key_of(packet->mad, of_response, packet->slid));

	if (!send || !send->message)
		return;
	if (!send->timeout_ms) {
		end_send(send);
		return;
	}
	loop_timer_start(send->timer, MILLISECONDS(send->timeout_ms));
	/* A resend after a lost response is a new transfer. */
	send->delivered = false;
}

static void acknowledge(struct packet *packet, const struct umad_send *transfer)
{
	struct trace *trace = packet_lab(packet)->trace;
	size_t count = rmpp_segment_count(transfer->message, transfer->length);

	for (size_t number = 2; trace && number <= count; number++) {
		rmpp_cut_segment(transfer->message, transfer->length, number, packet->mad);
		trace_packet(trace, packet);
	}
	rmpp_make_acknowledgement(packet->mad, count);
	packet_send_back(packet);
}

static void refuse_unclaimed(struct packet *packet)
{
	if (packet_method(packet) != UMAD_METHOD_GET && packet_method(packet) != UMAD_METHOD_SET)
		return;
	smp_make_response(packet->mad, UMAD_STATUS_ATTR_NOT_SUPPORTED);
	if (rmpp_is_active(packet->mad))
		memset(packet->mad + MAD_HEADER_BYTES, 0, RMPP_HEADER_END - MAD_HEADER_BYTES);
	packet_send_back(packet);
}

/* A response goes to its request's agent; an RMPP one is acknowledged even if that gave up. */
static struct umad_agent *find_recipient(const struct packet *packet, struct umad_send **request)
{
	const struct umad_device *device = port_owner(packet->port)->device;

	*request = NULL;
	if (!mad_is_answer(packet->mad))
		return device ? umad_find_claimant(device, packet->mad) : NULL;
	*request = find_request(packet);
	return *request ? (*request)->agent : NULL;
}

void umad_receive(struct packet *packet)
{
	struct umad_message message = { .mad = packet->mad, .length = MAD_BYTES };
	bool responds = mad_is_answer(packet->mad);
	struct umad_send *request, *transfer = NULL;

	if (!read_address(packet, &message.address))
		return;
	if (rmpp_is_acknowledgement(packet->mad)) {
		take_acknowledgement(packet);
		return;
	}

	struct umad_agent *agent = find_recipient(packet, &request);

	if (!agent && !responds) {
		refuse_unclaimed(packet);
		return;
	}
	if (agent ? uses_rmpp(agent, packet->mad) : rmpp_is_active(packet->mad)) {
		transfer = find_send(packet->source, key_of(packet->mad, responds, packet->dlid));
		if (!transfer || !transfer->message)
			return;
		message.mad = transfer->message;
		message.length = transfer->length;
	}
	if (agent && !(transfer && transfer->delivered))
		deliver(agent, &message);
	if (request)
		end_send(request);
	if (transfer) {
		transfer->delivered = true;
		acknowledge(packet, transfer);
	}
}
