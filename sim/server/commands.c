/* What ibsm-lab's commands ask of a running lab. */
#include "base/json.h"
#include "sim/server/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sim/faults/script.h"
#include "sim/hosts/hosts.h"
#include "sim/inspect/inspect.h"
#include "sim/inspect/probe.h"

static json_t *attach(struct lab_server *server, json_t *request, struct error *error)
{
	uint32_t port;

	if (lab_find_end_port(server->lab, json_get_text(request, "node"), &port, error) ||
	    lab_server_attach(server, port, error))
		return NULL;
	return json_pack("{sI}", "port", (json_int_t)port);
}

static json_t *fault(struct lab_server *server, json_t *request, struct error *error)
{
	const json_t *given = json_object_get(request, "words");
	const char *words[SCRIPT_MAX_WORDS + 1] = { NULL };

	for (size_t i = 0; i < SCRIPT_MAX_WORDS; i++)
		words[i] = json_string_value(json_array_get(given, i));
	return script_apply(server->lab, words, error) ? NULL : json_object();
}

static json_t *stats(struct lab_server *server, json_t *request, struct error *error)
{
	json_t *answer = lab_record_to_json(server->lab);
	struct lab_host_counts hosts = lab_host_counts(server->lab);

	json_object_set_new(
		answer, "hosts",
		json_pack("{sIsIsIsIsIsIsI}", "simulated", (json_int_t)hosts.hosts, "ready",
			  (json_int_t)hosts.ready, "joins", (json_int_t)hosts.joins, "leaves",
			  (json_int_t)hosts.leaves, "paths", (json_int_t)hosts.paths, "refusals",
			  (json_int_t)hosts.refusals, "timeouts", (json_int_t)hosts.timeouts));
	if (json_is_true(json_object_get(request, "reset")))
		lab_record_reset(server->lab);
	return answer;
}

static json_t *port_to_json(const struct lab *lab, uint32_t index)
{
	const struct lab_port *port = lab_port_at(lab, index);
	char guid[20];

	snprintf(guid, sizeof(guid), "0x%016" PRIx64,
		 port->vport ? port->vport->guid : port->node->spec->guid);
	return json_pack("{sssssisi}", "guid", guid, "description",
			 port->vport ? port->vport->description : port->node->spec->description,
			 "port", port->number, "lid", port_owner(port)->info.lid);
}

/* Any LID is taken as it is, so that one can ask about those that nobody holds. */
static int find_destination(const struct lab *lab, const char *text, struct lab_probe *packet,
			    struct error *error)
{
	uint64_t number;
	uint32_t port;

	if (text_to_unsigned(text, MAD_PERMISSIVE_LID - 1, &number)) {
		packet->lid = (uint16_t)number;
		return 0;
	}
	if (lab_find_end_port(lab, text, &port, error))
		return -ENOENT;
	packet->lid = lab_port_info(lab, port)->lid;
	packet->guid = lab_port_at(lab, port)->vport ? lab_port_guid(lab, port, 0) : 0;
	return 0;
}

static json_t *result_to_json(const struct lab *lab, const struct probe_result *result)
{
	json_t *receivers = json_array(), *drop = json_null();

	for (size_t i = 0; i < result->receiver_count; i++) {
		json_t *receiver = port_to_json(lab, result->receivers[i].port);

		json_object_set_new(receiver, "copies", json_integer(result->receivers[i].copies));
		json_array_append_new(receivers, receiver);
	}
	if (result->fate != PROBE_DELIVERED) {
		drop = port_to_json(lab, result->dropped_at);
		json_object_set_new(drop, "reason", json_string(probe_fate_text(result->fate)));
	}
	return json_pack("{sososb}", "receivers", receivers, "dropped", drop, "loop",
			 result->fate == PROBE_LOOP);
}

static json_t *probe(struct lab_server *server, json_t *request, struct error *error)
{
	struct lab_probe packet = {
		.pkey = (uint16_t)json_get_integer(request, "pkey"),
		.forged = json_is_true(json_object_get(request, "forged")),
		.sl = (uint8_t)json_get_integer(request, "sl"),
		.payload_bytes = (uint16_t)json_get_integer(request, "payload"),
	};
	struct probe_result result;

	if (lab_find_end_port(server->lab, json_get_text(request, "source"), &packet.source,
			      error) ||
	    find_destination(server->lab, json_get_text(request, "destination"), &packet, error))
		return NULL;
	lab_probe(server->lab, &packet, &result);

	json_t *answer = result_to_json(server->lab, &result);

	probe_result_free(&result);
	return answer;
}

json_t *server_execute(struct lab_server *server, json_t *request, struct error *error)
{
	static const struct {
		const char *name;
		json_t *(*execute)(struct lab_server *server, json_t *request, struct error *error);
	} commands[] = {
		{ "attach", attach },
		{ "fault", fault },
		{ "stats", stats },
		{ "probe", probe },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(json_get_text(request, "command"), commands[i].name))
			return commands[i].execute(server, request, error);
	error_set(error, -EINVAL, "the running lab does not know this command");
	return NULL;
}
