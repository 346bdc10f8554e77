#include <string.h>

#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "sm/control/path_report.h"

static void print_end(struct table *table, const char *heading, const json_t *end)
{
	struct error partitions = { "" };
	json_t *partition;
	size_t index;

	json_array_foreach(json_object_get(end, "partitions"), index, partition)
		error_set(&partitions, 0, "%s%s%s (%s, %s)", partitions.text, index ? ", " : "",
			  json_get_text(partition, "name"), json_get_text(partition, "pkey"),
			  json_get_text(partition, "membership"));
	table_cell(table, "%s", heading);
	table_cell(table, "%s, LID %lld", phrase_label(end).text, json_get_integer(end, "lid"));
	table_cell(table, "%s", "");
	table_cell(table, "in %s", partitions.text[0] ? partitions.text : "no partition");
}

static void print_terms(struct table *table, const json_t *report)
{
	table_cell(table, "Partition");
	table_cell(table, "%s (%s)", json_get_text(report, "partition"),
		   json_get_text(report, "pkey"));
	table_cell(table, "Path");
	table_cell(table, "DLID %lld, SL %lld, MTU %lld, %g Gb/s%s",
		   json_get_integer(report, "dlid"), json_get_integer(report, "sl"),
		   json_get_integer(report, "mtu"), json_get_number(report, "gbps"),
		   json_get_flag(report, "reversible") ? "" : ", not reversible");
	table_cell(table, "QoS");
	if (*json_get_text(report, "qos_rule"))
		table_cell(table, "level \"%s\", by %s", json_get_text(report, "qos_level"),
			   json_get_text(report, "qos_rule"));
	else
		table_cell(table, "no rule matches");
}

static void print_report(const struct invocation *call, const json_t *report)
{
	struct table *table = table_create("|");
	json_t *hops = json_object_get(report, "hops");
	bool lacks_partition = !strcmp(json_get_text(report, "verdict"), "no_partition");

	print_end(table, "From", json_object_get(report, "source"));
	print_end(table, "To", json_object_get(report, "destination"));
	if (json_get_flag(report, "found")) {
		print_terms(table, report);
	} else {
		table_cell(table, "No path");
		table_cell(table, "%s", json_get_text(report, "reason"));
	}
	table_print(table);
	if (lacks_partition) {
		output_line("%s", "");
		output_line(
			"To let them talk, put the ports %s and %s in one partition, at least one "
			"as a full member.",
			json_get_text(json_object_get(report, "source"), "port_guid"),
			json_get_text(json_object_get(report, "destination"), "port_guid"));
	} else if (json_array_size(hops)) {
		output_line("%s", "");
		print_rows(call, json_incref(hops), "FROM|TO|LINK|>Gb/s|>SL|>VL",
			   "from|to|link|gbps|sl|vl");
	}
}

/* A GUID that the daemon's fabric lacks may be a virtual port's, and is left at NO_INDEX. */
static int find_end(const struct source *source, const char *text, uint32_t *port)
{
	uint64_t guid;

	*port = NO_INDEX;
	if (!source->dump && names_parse_guid(text, &guid) && guid > LID_UNICAST_TOP &&
	    names_find_end_port(source->topology, text, port, NULL))
		return 0;
	return source_find_end_port(source, text, port);
}

static json_t *guid_of_end(const struct source *source, const char *text, uint32_t port)
{
	uint64_t guid = 0;

	if (port != NO_INDEX)
		return json_guid(source->topology->ports[port].guid);
	names_parse_guid(text, &guid);
	return json_guid(guid);
}

static int make_request(const struct invocation *call, const struct source *source,
			struct path_request *request)
{
	uint64_t lid;

	*request = (struct path_request){
		.pkey = (uint16_t)option_number(call, "pkey", 0),
		.has_service_id = option_given(call, "service-id"),
		.service_id = option_number(call, "service-id", 0),
		.has_qos_class = option_given(call, "qos-class"),
		.qos_class = (uint16_t)option_number(call, "qos-class", 0),
	};
	if (find_end(source, call->arguments[0], &request->source) ||
	    find_end(source, call->arguments[1], &request->destination))
		return EXIT_TROUBLE;
	/* With an LMC, each of a port's LIDs has a route of its own. */
	if (text_to_unsigned(call->arguments[1], LID_UNICAST_TOP, &lid) &&
	    topology_find_lid(source->topology, (unsigned int)lid) == request->destination)
		request->dlid = (uint16_t)lid;
	return 0;
}

/* NULL after a failure, which is printed. */
static json_t *get_report(const struct invocation *call, const struct source *source,
			  const struct path_request *request)
{
	struct reply reply = { 0 };

	if (source->dump) {
		struct view view = source_view(source);

		return path_report(&view, NULL, request);
	}

	source_warn_of_rehearsal(source);

	json_t *arguments = json_object();
	json_put(arguments, "source", guid_of_end(source, call->arguments[0], request->source));
	json_put(arguments, "destination",
		 guid_of_end(source, call->arguments[1], request->destination));
	json_put_count(arguments, "dlid", request->dlid);
	json_put_count(arguments, "pkey", request->pkey);
	if (request->has_service_id)
		json_put(arguments, "service_id", json_guid(request->service_id));
	if (request->has_qos_class)
		json_put_count(arguments, "qos_class", request->qos_class);
	client_call(call, "path", arguments, &reply);
	json_decref(reply.items);
	return reply.result;
}

static int run(const struct invocation *call)
{
	struct path_request request;
	struct source source;

	if (source_open(call, option_given(call, "dump") ? SOURCE_ROUTES : SOURCE_CABLES, &source))
		return EXIT_TROUBLE;

	json_t *report =
		make_request(call, &source, &request) ? NULL : get_report(call, &source, &request);
	source_close(&source);
	if (!report)
		return EXIT_TROUBLE;

	int status = json_get_flag(report, "found") ? EXIT_SOUND : EXIT_UNSOUND;
	if (call->json)
		output_json(json_incref(report));
	else
		print_report(call, report);
	json_decref(report);
	return status;
}

static const struct command_option options[] = {
	{ .name = "pkey",
	  .value = "PKEY",
	  .help = "in this partition",
	  .kind = VALUE_NUMBER,
	  .min = 1,
	  .max = UINT16_MAX },
	{ .name = "service-id",
	  .value = "ID",
	  .help = "for this service, as QoS rules see it",
	  .kind = VALUE_NUMBER },
	{ .name = "qos-class",
	  .value = "N",
	  .help = "for this QoS class",
	  .kind = VALUE_NUMBER,
	  .max = 4095 },
	{ 0 },
};

const struct command path_command = {
	.name = "path",
	.arguments = "FROM TO",
	.min_arguments = 2,
	.max_arguments = 2,
	.summary = "Explain the path between two nodes, or why there is none",
	.details = "Shows each hop with its rate, SL and VL, the partition, and the QoS rule that\n"
		   "matched. Exits with 1 if there is no path.\n",
	.examples = "ibsmctl path node01 node17\n"
		    "ibsmctl path node01 storage3 --pkey 0x10\n"
		    "ibsmctl path 4 19 --dump fabric.topo --config new.conf\n",
	.options = options,
	.shared_options = source_options,
	.run = run,
};
