#include "cli/ibsmctl/source.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/moments.h"
#include "cli/ibsmctl/renaming.h"
#include "fabric/dump/dump.h"
#include "sm/policy/routing_options.h"

#define DUMP_OPTION                                                     \
	{                                                               \
		.name = "dump", .value = "FILE",                        \
		.help = "work on this dump, not on the daemon's fabric" \
	}

const struct command_option source_options[] = {
	DUMP_OPTION,
	{ .name = "tables", .value = "FILE", .help = "with --dump: its tables (may be repeated)" },
	{ .name = "config", .value = "FILE", .help = "with --dump: the configuration to apply" },
	{ .name = "engine", .value = "NAME", .help = "with --dump: the engine to route it with" },
	{ .name = "vls",
	  .value = "N",
	  .help = "with --dump: the VLs that routes may use",
	  .kind = VALUE_NUMBER,
	  .min = 1,
	  .max = 15 },
	{ 0 },
};

const struct command_option source_cable_options[] = { DUMP_OPTION, { 0 } };

static int fail(const char *why)
{
	command_fail(EXIT_TROUBLE, "%s", why);
	return EXIT_TROUBLE;
}

static bool take_packed(void *snapshot, const json_t *item, const void *bytes, size_t size)
{
	return snapshot_add_item(snapshot, item, bytes, size);
}

/* Takes over the arguments. The names in packed bytes have not been through the node-name-map. */
static int fetch_snapshot(const struct invocation *call, const char *request, json_t *arguments,
			  struct snapshot *snapshot, struct error *error)
{
	struct reply reply = { .take_packed = take_packed, .context = snapshot };
	struct name_map *names = NULL;

	json_put_flag(arguments, "packed", true);

	int result = client_try(call, request, arguments, &reply);

	if (result)
		*error = reply.error;
	else if (!snapshot_finish(snapshot, reply.result))
		result = error_set(error, -EPROTO, "the daemon's reply is damaged");
	if (!result)
		result = renaming_load(call, &names, error);
	if (!result)
		name_map_apply(names, snapshot->topology);
	name_map_destroy(names);
	reply_clear(&reply);
	return result;
}

static bool takes_dump(const struct command *command)
{
	return command->shared_options == source_options ||
	       command->shared_options == source_cable_options;
}

void source_warn_of_rehearsal(const struct source *source)
{
	if (source->live && source->live->is_read_only)
		log_warning(
			"the daemon is read-only: these routes are those that it would install");
}

static int ask_daemon(const struct invocation *call, enum source_needs needs, struct source *source)
{
	struct snapshot *live = source->live = snapshot_create();
	struct error error;
	int result = fetch_snapshot(
		call, "fabric", json_pack("{sb}", "routes", needs >= SOURCE_ROUTES), live, &error);

	if (result == -ECONNREFUSED && takes_dump(call->command))
		error_set(&error, 0, "%s To work on a file, give --dump FILE.", error.text);
	if (result)
		return fail(error.text);
	if (needs == SOURCE_ROUTES && !live->tables && live->topology->switch_count)
		return fail("this daemon has no routes; ask the master (see \"ibsmctl managers\")");
	source->topology = topology_ref(live->topology);
	if (live->tables)
		source->tables = tables_ref(live->tables);
	else if (needs == SOURCE_ROUTES)
		source->tables = tables_create(live->topology);
	source->engine = live->engine;
	source->routing = live->routing;
	if (live->tables)
		source_warn_of_rehearsal(source);
	return 0;
}

/* at is a time, or NULL for the known topology: the present one plus all that has left. */
static int ask_history(const struct invocation *call, json_t *at, struct topology **topology,
		       struct error *error)
{
	struct snapshot *snapshot = snapshot_create();
	struct reply status = { 0 };

	client_checked_status(call, &status);
	reply_clear(&status);

	int result = fetch_snapshot(call, "history", json_pack("{so*}", "at", at), snapshot, error);

	*topology = result ? NULL : topology_copy(snapshot->topology);
	snapshot_destroy(snapshot);
	return result;
}

static int recall_topology(const struct invocation *call, const char *when,
			   struct topology **topology, struct error *error)
{
	double moment = 0;

	if (moment_read(when, true, &moment, error))
		return error_set(error, -EINVAL, "@ %s", error->text);
	return ask_history(call, json_real(moment), topology, error);
}

int source_open_known(const struct invocation *call, struct source *source)
{
	struct topology *topology;
	struct error error;
	int result = ask_history(call, NULL, &topology, &error);

	*source = (struct source){ .topology = topology };
	return result ? fail(error.text) : 0;
}

/* Options of the configuration file, each with the command-line option that overrides it. */
static const struct config_override settings[] = {
	{ "routing_engine", "engine" },		{ "routing_vls", "vls" },
	{ "routing_threads", "threads" },	{ "lmc", "lmc" },
	{ "root_guid_file", "root-guid-file" }, { "cn_guid_file", "cn-guid-file" },
	{ "io_guid_file", "io-guid-file" },	{ "guid_routing_order_file", "order-file" },
	{ "lfts_file", "lfts-file" },		{ "allow_credit_loops", "allow-credit-loops" },
};

static int load_config(const struct invocation *call, struct source *source, struct error *error)
{
	struct config_override overrides[ARRAY_SIZE(settings)];
	struct config_source files = { option_text(call, "config", NULL), overrides, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *value = option_text(call, settings[i].value, NULL);

		if (value)
			overrides[files.override_count++] =
				(struct config_override){ settings[i].name,
							  *value ? value : "TRUE" };
	}

	int result = config_load(&files, NULL, &source->config, error);

	if (!result)
		result = routing_options_check(source->config, error);
	if (!result)
		source->routing = routing_options_from(source->config);
	return result;
}

static int read_topology(const struct invocation *call, enum source_needs needs,
			 struct source *source, struct error *error)
{
	const struct options *options = &source->config->options;
	struct lid_rules rules = { .lmc = (uint8_t)options->lmc,
				   .lmc_on_enhanced_port0 = options->lmc_esp0 };
	bool sets_lmc = option_given(call, "lmc") || option_given(call, "config");
	struct name_map *names = NULL;
	struct topology *topology = NULL;
	int result = renaming_load(call, &names, error);

	if (!result && source->dump[0] == '@')
		result = recall_topology(call, source->dump + 1, &topology, error);
	else if (!result && needs == SOURCE_CABLES_OR_PLAN)
		result = dump_read_topology_or_plan(source->dump, NULL, &topology,
						    &source->cabling_plan, error);
	else if (!result)
		result = dump_read_topology(source->dump, NULL, &topology, error);
	if (!result && needs >= SOURCE_LIDS) {
		source->as_dumped = topology;
		topology = NULL;
		result = dump_make_routable(source->dump, source->as_dumped,
					    sets_lmc ? &rules : NULL, NULL, &topology, error);
	}
	if (topology) {
		name_map_apply(source->config->names, topology);
		name_map_apply(names, topology);
		source->topology = topology;
	}
	name_map_destroy(names);
	return result;
}

int source_read_tables(const struct source *source, const char *const *paths, size_t count,
		       const struct tables **tables)
{
	struct tables *read;
	struct error error;

	progress_show("reading %s", paths[0]);
	if (dump_read_tables(source->topology, paths, count, NULL, &read, &error))
		return fail(error.text);
	progress_clear();
	*tables = read;
	return 0;
}

int source_route(const struct routing_request *request, struct routing_result *result)
{
	const char *engines = request->input.options->engines;
	struct error error;

	progress_show("routing %u switches with %s", request->input.topology->switch_count,
		      engines ? engines : "auto");
	if (routing_run(request, result, &error))
		return fail(error.text);
	progress_clear();
	return 0;
}

static int take_given_tables(const struct invocation *call, struct source *source)
{
	const char **paths = xcalloc(call->given_count + 1, sizeof(*paths));
	size_t count = 0;

	while ((paths[count] = option_nth(call, "tables", count)))
		count++;

	int status = source_read_tables(source, paths, count, &source->tables);

	free(paths);
	if (status)
		return status;
	topology_unref(source->topology);
	source->topology = topology_ref(source->tables->topology);
	return 0;
}

static int take_fresh_tables(struct source *source)
{
	struct routing_request request = {
		.input = { .topology = source->topology, .options = &source->routing },
		.goal = ROUTING_FRESH,
	};
	struct routing_result routed;

	if (source_route(&request, &routed))
		return EXIT_TROUBLE;
	source->tables = routed.tables;
	source->engine = routed.engine;
	return 0;
}

static int read_dump(const struct invocation *call, enum source_needs needs, struct source *source)
{
	struct error error;

	progress_show("reading %s", source->dump);
	if (load_config(call, source, &error) || read_topology(call, needs, source, &error))
		return fail(error.text);
	progress_clear();
	if (option_given(call, "tables"))
		return take_given_tables(call, source);
	return needs >= SOURCE_ROUTES ? take_fresh_tables(source) : 0;
}

int source_open_path(const struct invocation *call, const char *dump, enum source_needs needs,
		     struct source *source)
{
	*source = (struct source){ .dump = dump };
	for (const struct command_option *option = source_options; !dump && option->name; option++)
		if (option_given(call, option->name)) {
			command_misused(call, "--%s goes with --dump", option->name);
			return EXIT_TROUBLE;
		}

	int status = dump ? read_dump(call, needs, source) : ask_daemon(call, needs, source);
	if (status)
		source_close(source);
	return status;
}

int source_open(const struct invocation *call, enum source_needs needs, struct source *source)
{
	return source_open_path(call, option_text(call, "dump", NULL), needs, source);
}

void source_close(struct source *source)
{
	tables_unref(source->tables);
	topology_unref(source->topology);
	config_unref(source->config);
	cabling_plan_destroy(source->cabling_plan);
	topology_unref(source->as_dumped);
	snapshot_destroy(source->live);
	*source = (struct source){ 0 };
}

struct view source_view(const struct source *source)
{
	const struct topology *topology = source->topology;
	struct view view = { .topology = topology,
			     .tables = source->tables,
			     .config = source->config };

	view.local_port = topology_find_end_port(topology, source->config->options.guid);
	for (uint32_t i = 0; i < topology->end_port_count && view.local_port == NO_INDEX; i++)
		if (topology->ports[topology->end_ports[i]].node == topology->origin)
			view.local_port = topology->end_ports[i];
	return view;
}

int source_find_node(const struct source *source, const char *text, uint32_t *node)
{
	struct error error;

	if (names_find_node(source->topology, text, node, &error))
		return fail(error.text);
	return 0;
}

int source_find_end_port(const struct source *source, const char *text, uint32_t *port)
{
	struct error error;

	if (names_find_end_port(source->topology, text, port, &error))
		return fail(error.text);
	return 0;
}

int source_find_port(const struct source *source, const char *node_text, const char *number_text,
		     uint32_t *port)
{
	uint64_t number;
	uint32_t index;

	if (source_find_node(source, node_text, &index))
		return EXIT_TROUBLE;

	const struct node *node = &source->topology->nodes[index];
	if (!text_to_unsigned(number_text, node->port_count, &number) || !number)
		return command_fail(EXIT_TROUBLE, "%s has ports 1 to %u, and no port \"%s\"",
				    port_label(node->description, node->guid, 0).text,
				    node->port_count, number_text);
	*port = node->first_port + (uint32_t)number;
	return 0;
}

int source_resolve_nodes(const struct source *source, const char *const *words, size_t count,
			 unsigned int flags, struct node_set *set)
{
	struct error error;

	if (node_set_resolve(source->topology, words, count, flags, set, &error))
		return fail(error.text);
	if (set->gap_count)
		log_warning("the fabric lacks %zu of the nodes listed, among them \"%s\"",
			    set->gap_count, set->first_gap);
	return 0;
}

static int resolve_arguments(const struct source *source, const struct invocation *call,
			     unsigned int flags, struct node_set *set)
{
	return source_resolve_nodes(source, (const char *const *)call->arguments,
				    call->argument_count, NODE_SET_MAY_HAVE_GAPS | flags, set);
}

int source_select_nodes(const struct source *source, const struct invocation *call, bool **selected)
{
	struct node_set set = { 0 };
	int status = call->argument_count ? resolve_arguments(source, call, 0, &set) : 0;

	*selected = xcalloc(source->topology->node_count, sizeof(bool));
	for (uint32_t node = 0; !status && node < source->topology->node_count; node++)
		(*selected)[node] = !set.has_node || set.has_node[node];
	node_set_clear(&set);
	return status;
}
