#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/common/job_routing.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/routes/dry_run.h"
#include "cli/ibsmctl/routes/job_judgement.h"
#include "cli/ibsmctl/routes/judgement.h"
#include "fabric/dump/dump.h"
#include "fabric/names.h"
#include "routing/engines/tree/host_order.h"

/*
 * Scripts hand these lines to a shell, and any host can set its own description. A port without a
 * host name gets only the comment. False for such a port.
 */
static bool write_host(FILE *file, const struct topology *topology, uint32_t port)
{
	const char *description = topology_node_of(topology, port)->description;
	struct host_name host;
	bool is_named = names_real_host(description, &host);

	if (is_named)
		fprintf(file, "%s ", host.text);
	fprintf(file, "# 0x%016" PRIx64 " ", topology->ports[port].guid);
	for (const char *at = description; *at; at++)
		fputc(isalnum((unsigned char)*at) || strchr(" -_.", *at) ? *at : '_', file);
	fputc('\n', file);
	return is_named;
}

static int write_host_order(const char *path, const struct routing_input *input,
			    struct error *error)
{
	FILE *file = fopen(path, "w");

	if (!file)
		return error_set(error, -errno, "%s: %s", path, strerror(errno));
	uint32_t count, *order = host_order(input, &count), unnamed = 0;

	for (uint32_t rank = 0; rank < count; rank++)
		unnamed += !write_host(file, input->topology, order[rank]);
	if (unnamed)
		log_warning(
			"%s: ports without a host name are only comments: %u. Run rdma-ndd on the hosts, or give a --node-name-map.",
			path, unnamed);
	free(order);
	bool failed = ferror(file);

	if (fclose(file) || failed)
		return error_set(error, -EIO, "%s: %s", path, strerror(errno));
	return 0;
}

static int write_files(const struct invocation *call, const struct routing_input *input,
		       const struct tables *tables)
{
	const char *folder = option_text(call, "out", NULL);
	const char *order_path = option_text(call, "host-order", NULL);
	struct error error;
	int status = 0;

	if (folder) {
		progress_show("writing %s", folder);
		status = dump_write_folder(folder, tables, &error);
		progress_clear();
	}
	if (!status && order_path)
		status = write_host_order(order_path, input, &error);
	return status ? command_fail(EXIT_TROUBLE, "%s", error.text) : 0;
}

static void print_report(const json_t *report)
{
	struct table *summary = table_create("|");
	const char *reason = json_get_text(report, "reason");

	table_cell(summary, "Engine");
	table_cell(summary, "%s%s",
		   json_get_flag(report, "repaired") ? "none: the earlier tables were repaired" :
						       json_get_text(report, "engine"),
		   json_get_flag(report, "fell_back") ? ", as a fallback" : "");
	if (*reason) {
		table_cell(summary, "Why");
		table_cell(summary, "%s", reason);
	}
	if (json_object_get(report, "entries_moved")) {
		table_cell(summary, "Entries moved");
		table_cell_json(summary, json_object_get(report, "entries_moved"));
	}
	table_cell(summary, "Time");
	table_cell(summary, "%.1f ms to route, %.1f ms to verify",
		   1e3 * json_get_number(report, "route_seconds"),
		   1e3 * json_get_number(report, "verify_seconds"));
	judgement_print(report, summary);
	job_judgement_print(report);
}

static int report_result(const struct invocation *call, const struct routing_input *input,
			 const struct routing_result *result, const struct job_list *jobs)
{
	json_t *report = json_pack("{s:s, s:o, s:b, s:b, s:f, s:f}", "engine",
				   result->engine ? result->engine : "repair", "reason",
				   json_text(result->reason.text), "fell_back", result->fell_back,
				   "repaired", !result->engine, "route_seconds",
				   result->route_seconds, "verify_seconds", result->verify_seconds);

	if (input->previous)
		json_put_count(report, "entries_moved", result->entries_moved);
	judgement_add(report, result->tables, input->options);
	job_judgement_add(report, result->tables, jobs);
	bool sound = json_get_flag(report, "sound");

	if (call->json)
		output_json(json_incref(report));
	else
		print_report(report);
	json_decref(report);
	return sound ? EXIT_SOUND : EXIT_UNSOUND;
}

static int run_route(const struct invocation *call)
{
	const char *from = option_text(call, "from", NULL);
	struct routing_result result = { 0 };
	const struct tables *earlier = NULL;
	struct job_list jobs = { 0 };
	struct source source;
	int status = source_open_path(call, call->arguments[0], SOURCE_LIDS, &source);

	if (!status)
		status = job_judgement_read(call, source.topology, &jobs);
	if (!status && from)
		status = source_read_tables(&source, &from, 1, &earlier);
	struct routing_request request = {
		.input = { earlier ? earlier->topology : source.topology, &source.routing,
			   earlier },
		.goal = earlier ? ROUTING_REPAIR : ROUTING_FRESH,
	};

	if (!status)
		status = source_route(&request, &result);
	if (!status)
		job_routing_apply(&jobs, &request.input, &result);
	if (!status)
		status = write_files(call, &request.input, result.tables);
	if (!status)
		status = report_result(call, &request.input, &result, &jobs);
	job_list_clear(&jobs);
	tables_unref(result.tables);
	tables_unref(earlier);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "from",
	  .value = "TABLES",
	  .help = "keep the LIDs of earlier tables, and repair them" },
	{ .name = "out", .value = "DIR", .help = "write the tables there, as OpenSM's dump files" },
	{ .name = "host-order",
	  .value = "FILE",
	  .help = "write the hosts in the order that suits the routes, for MPI ranks" },
	JOBS_OPTION,
	{ 0 },
};

const struct command route_command = {
	.name = "route",
	.arguments = "DUMP",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Route a dump as the daemon would, and judge the routes",
	.details = "DUMP is the output of ibnetdiscover, an ibsim net file or a .lst file.\n"
		   "It needs no daemon and no root, and sends nothing to the fabric.\n",
	.examples = "ibsmctl route fabric.topo\n"
		    "ibsmctl route fabric.topo --engine nue --vls 8 --out tables\n"
		    "# After a fault: move only the routes that broke.\n"
		    "ibsmctl route damaged.topo --from tables --out repaired\n",
	.options = options,
	.shared_options = dry_run_options,
	.run = run_route,
};
