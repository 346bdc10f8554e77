#include <errno.h>

#include "base/alloc.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/source.h"
#include "fabric/dump/dump.h"
#include "sm/control/snapshot_write.h"

static int print_json(const struct source *source)
{
	const struct topology *topology = source->topology;
	json_t *switches = json_array();

	for (uint32_t i = 0; i < topology->switch_count; i++)
		json_array_append_new(switches, snapshot_routes_item(source->tables, i));
	output_json(switches);
	return EXIT_SOUND;
}

/* OpenSM's formats have no place for virtual ports. */
static int write_vports(const struct invocation *call, const char *folder)
{
	struct reply reply = { 0 };
	int result = client_try(call, "vports", NULL, &reply), status = EXIT_SOUND;
	char *path = xasprintf("%s/vports.json", folder);

	/* A user who may not see tenants gets the other files. */
	if (result && result != -EPERM)
		log_warning("left out %s: %s", path, reply.error.text);
	if (!json_array_size(reply.items))
		remove(path);
	else if (json_dump_file(reply.items, path, JSON_INDENT(2)))
		status = command_fail(EXIT_TROUBLE, "cannot write %s", path);
	free(path);
	reply_clear(&reply);
	return status;
}

static int write_folder(const struct invocation *call, const char *folder,
			const struct source *source)
{
	struct error error;

	if (dump_write_folder(folder, source->tables, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	return source->live ? write_vports(call, folder) : EXIT_SOUND;
}

static int run(const struct invocation *call)
{
	const char *folder = option_text(call, "out", NULL);
	bool wants_routes = option_given(call, "routes");
	struct source source;

	if (call->json && !wants_routes)
		return command_misused(
			call, "\"nodes\", \"ports\" and \"links\" give the topology as JSON");

	int status =
		source_open(call, folder || wants_routes ? SOURCE_ROUTES : SOURCE_CABLES, &source);
	if (status)
		return status;
	if (folder)
		status = write_folder(call, folder, &source);
	else if (call->json)
		status = print_json(&source);
	else if (wants_routes)
		dump_write_lfts(stdout, source.tables);
	else
		dump_write_topology(stdout, source.topology);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "routes", .help = "print the forwarding tables, as opensm-lfts.dump" },
	{ .name = "out", .value = "DIR", .help = "write all of OpenSM's dump files there" },
	{ 0 },
};

const struct command dump_command = {
	.name = "dump",
	.summary = "Print the topology as ibnetdiscover would, or the tables",
	.examples = "ibsmctl dump > fabric.topo\n"
		    "ibsmctl dump --routes > fabric.lfts\n"
		    "ibsmctl dump --out today/\n",
	.options = options,
	.shared_options = source_options,
	.run = run,
};
