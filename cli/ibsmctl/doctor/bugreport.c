#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/doctor/gather.h"
#include "fabric/dump/dump.h"
#include "mad/umad_port.h"

struct bundle {
	const struct invocation *call;
	const char *folder;
	json_t *files; /* the names of those written */
	bool has_failed;
};

/* Writes a file with one of the writers below. */
static void add_file(struct bundle *bundle, const char *name,
		     void (*write)(FILE *file, const void *content), const void *content)
{
	char *path = xasprintf("%s/%s", bundle->folder, name);
	FILE *file = fopen(path, "wxe");
	bool is_written = false;

	if (file) {
		write(file, content);
		is_written = !ferror(file);
		is_written &= !fclose(file);
	}
	if (is_written) {
		json_array_append_new(bundle->files, json_string(name));
	} else {
		log_error("cannot write %s: %s", path, strerror(errno));
		bundle->has_failed = true;
	}
	free(path);
}

static void write_json(FILE *file, const void *document)
{
	json_dumpf(document, file, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
	fputc('\n', file);
}

static void write_topology(FILE *file, const void *topology)
{
	dump_write_topology(file, topology);
}

static void write_tables(FILE *file, const void *tables)
{
	dump_write_fdbs(file, tables);
}

static void add_host(struct bundle *bundle)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	size_t count = umad_port_list(ports);
	json_t *host = json_object(), *listed = json_array();
	struct utsname system = { 0 };

	for (size_t i = 0; i < count; i++) {
		json_t *port = json_object();

		json_put_text(port, "device", ports[i].device);
		json_put_count(port, "port", ports[i].number);
		json_put(port, "port_guid", json_guid(ports[i].guid));
		json_put_count(port, "state", ports[i].state);
		json_put_count(port, "physical_state", ports[i].physical_state);
		json_put_count(port, "lid", ports[i].lid);
		json_put_count(port, "sm_lid", ports[i].sm_lid);
		json_array_append_new(listed, port);
	}
	uname(&system);
	json_put_text(host, "ibsmctl", PACKAGE_VERSION);
	json_put_text(host, "kernel", system.release);
	json_put_text(host, "machine", system.machine);
	json_put(host, "ports", listed);
	add_file(bundle, "host.json", write_json, host);
	json_decref(host);
	free(ports);
}

/* A daemon in trouble may not have all the answers, and that is when a report is needed. */
static void add_answers(struct bundle *bundle)
{
	static const char *const commands[] = { "status",   "options",	"events",
						"managers", "groups",	"partitions",
						"drains",   "counters", "vports" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		json_t *arguments =
			strcmp(commands[i], "counters") ? NULL : json_pack("{ss}", "by", "errors");
		struct reply reply = { 0 };

		if (client_try(bundle->call, commands[i], arguments, &reply)) {
			log_warning("left out %s: %s", commands[i], reply.error.text);
			continue;
		}

		char *name = xasprintf("%s.json", commands[i]);
		if (json_array_size(reply.items))
			json_object_set(reply.result, "items", reply.items);
		add_file(bundle, name, write_json, reply.result);
		free(name);
		reply_clear(&reply);
	}
}

static void add_fabric(struct bundle *bundle)
{
	struct findings findings;
	struct source source;

	if (source_open(bundle->call, SOURCE_ROUTES_IF_ANY, &source))
		return;
	progress_show("writing the fabric and its tables");
	add_file(bundle, "fabric.topo", write_topology, source.topology);
	if (source.tables)
		add_file(bundle, "opensm.fdbs", write_tables, source.tables);
	progress_clear();
	findings_gather(bundle->call, &source, &findings);

	json_t *found = findings_to_json(&findings);
	add_file(bundle, "doctor.json", write_json, found);
	json_decref(found);
	findings_clear(&findings);
	source_close(&source);
}

static int run(const struct invocation *call)
{
	char dated[64];
	time_t now = time(NULL);
	struct tm local;
	struct reply reply = { 0 };

	strftime(dated, sizeof(dated), "ibsm-report-%Y%m%d-%H%M%S", localtime_r(&now, &local));

	const char *folder = call->argument_count ? call->arguments[0] : dated;
	if (mkdir(folder, 0700))
		return command_fail(EXIT_TROUBLE, "cannot create %s: %s", folder, strerror(errno));

	struct bundle bundle = { call, folder, json_array(), false };
	int status = client_call(call, "status", NULL, &reply);

	reply_clear(&reply);
	add_host(&bundle);
	if (!status) {
		add_answers(&bundle);
		add_fabric(&bundle);
	}
	if (call->json)
		output_json(
			json_pack("{sosO}", "folder", json_text(folder), "files", bundle.files));
	else if (status)
		output_line("Wrote %s, with only this host's ports. Add the daemon's log.", folder);
	else
		output_line("Wrote %s. It holds names and GUIDs, but no M_Key, SM_Key or SA_Key.",
			    folder);
	json_decref(bundle.files);
	return bundle.has_failed ? EXIT_TROUBLE : status;
}

const struct command bugreport_command = {
	.name = "bugreport",
	.arguments = "[DIR]",
	.max_arguments = 1,
	.summary = "Gather what a bug report needs in a new folder, without keys",
	.details = "Status, options, events, findings, topology and tables. The fabric can be\n"
		   "brought up again from it with ibsm-lab.\n",
	.examples = "ibsmctl bugreport report && tar czf report.tar.gz report\n",
	.run = run,
};
