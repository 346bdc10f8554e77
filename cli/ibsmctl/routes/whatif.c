/*
 * ibsmctl whatif. A repair depends only on the topology, the options and the tables, so the
 * daemon's can be predicted here.
 */
#include <string.h>

#include "analysis/reachable_topology.h"
#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/job_routing.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/routes/additions.h"
#include "cli/ibsmctl/routes/forecast.h"
#include "cli/ibsmctl/routes/job_judgement.h"
#include "cli/ibsmctl/source.h"
#include "fabric/lids.h"
#include "routing/verify/verify.h"
#include "sm/plan/topology_change.h"
#include "sm/policy/routing_options.h"

static int remove_cable(const struct source *source, const char *node, const char *number,
			struct topology *changed)
{
	uint32_t port;

	if (source_find_port(source, node, number, &port))
		return EXIT_TROUBLE;
	if (source->topology->ports[port].peer == NO_INDEX)
		return command_fail(EXIT_TROUBLE, "%s has no cable",
				    topology_label(source->topology, port).text);
	if (changed->ports[port].peer != NO_INDEX)
		topology_cut(changed, port);
	return 0;
}

/* A name may hold colons of its own. */
static int remove_named_cable(const struct invocation *call, const struct source *source,
			      const char *text, struct topology *changed)
{
	char *node = xstrdup(text), *colon = strrchr(node, ':');
	int status;

	if (colon) {
		*colon = '\0';
		status = remove_cable(source, node, colon + 1, changed);
	} else {
		status = command_misused(call, "--cable takes NODE:PORT, not \"%s\"", text);
	}
	free(node);
	return status;
}

static int remove_nodes(const struct source *source, const char *const *words, size_t count,
			struct topology *changed)
{
	struct node_set set;
	int status = source_resolve_nodes(source, words, count, NODE_SET_MAY_HAVE_GAPS, &set);

	for (uint32_t port = 0; !status && port < changed->port_count; port++)
		if (set.has_node[changed->ports[port].node])
			topology_cut(changed, port);
	node_set_clear(&set);
	return status;
}

static int take_away(const struct invocation *call, const struct source *source,
		     struct topology *changed)
{
	const char *const *words = (const char *const *)call->arguments, *text;
	uint64_t number;
	int status = 0;

	if (call->argument_count == 2 && text_to_unsigned(words[1], UINT16_MAX, &number))
		status = remove_cable(source, words[0], words[1], changed);
	else if (call->argument_count)
		status = remove_nodes(source, words, call->argument_count, changed);
	for (size_t i = 0; !status && (text = option_nth(call, "node", i)); i++)
		status = remove_nodes(source, &text, 1, changed);
	for (size_t i = 0; !status && (text = option_nth(call, "cable", i)); i++)
		status = remove_named_cable(call, source, text, changed);
	return status;
}

static struct topology *keep_reachable(const struct source *source, const struct topology *changed)
{
	uint32_t local = source->live ? source->live->local_port : NO_INDEX, stranded = 0,
		 example = 0;

	if (local != NO_INDEX)
		local = topology_find_port(changed, topology_node_of(source->topology, local)->guid,
					   source->topology->ports[local].number);

	struct topology *reachable = reachable_topology_create(changed, local);

	for (const struct node *node = changed->nodes; node < changed->nodes + changed->node_count;
	     node++)
		if (topology_find_node(source->topology, node->guid) == NO_INDEX &&
		    topology_find_node(reachable, node->guid) == NO_INDEX && !stranded++)
			example = (uint32_t)(node - changed->nodes);
	if (stranded)
		log_warning("%u new nodes would have no way to the fabric, among them \"%s\"",
			    stranded, changed->nodes[example].description);
	return reachable;
}

static int load_new_config(const char *path, const struct config **config)
{
	struct error error;

	if (config_load(&(struct config_source){ .path = path }, NULL, config, &error) ||
	    routing_options_check(*config, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	return 0;
}

/* True if that gives some port other LIDs. */
static bool apply_lmc(const struct options *options, struct topology *topology)
{
	struct topology *before = topology_copy(topology);

	lids_assign(topology, &(struct lid_rules){ .lmc = (uint8_t)options->lmc,
						   .lmc_on_enhanced_port0 = options->lmc_esp0 });
	bool differs = !topology_routes_alike(before, topology);

	topology_unref(before);
	return differs;
}

static int rehearse(const struct invocation *call, const struct source *source,
		    struct topology *reachable, const struct config *config,
		    const struct job_list *jobs)
{
	struct routing_options options = config ? routing_options_from(config) : source->routing;
	struct routing_request request = { .input = { reachable, &options, source->tables },
					   .goal = ROUTING_REPAIR };
	struct routing_result result;

	/* As in the daemon, routes are moved onto new cables between switches. */
	if (topology_change_find(source->topology, reachable).gained)
		request.goal = ROUTING_HEAL;
	if (config && (apply_lmc(&config->options, reachable) ||
		       !routing_options_alike(&options, &source->routing)))
		request.goal = ROUTING_FRESH;

	if (source_route(&request, &result))
		return EXIT_TROUBLE;
	job_routing_apply(jobs, &request.input, &result);

	progress_show("comparing the routes");

	json_t *forecast = forecast_create(source->tables, &result, options.threads,
					   option_given(call, "entries"));
	bool is_harmless = json_get_flag(forecast, "sound") &&
			   !json_array_size(json_object_get(forecast, "hosts_lost"));

	job_judgement_add(forecast, result.tables, jobs);
	job_judgement_add(json_object_get(forecast, "before"), source->tables, jobs);
	if (call->json) {
		output_json(json_incref(forecast));
	} else {
		forecast_print(forecast);
		job_judgement_print(forecast);
	}
	json_decref(forecast);
	tables_unref(result.tables);
	return is_harmless ? EXIT_SOUND : EXIT_UNSOUND;
}

static int run_whatif(const struct invocation *call)
{
	const char *config_path = option_text(call, "new-config", NULL);
	const struct config *config = NULL;
	struct job_list jobs;
	struct source source;

	if (!call->argument_count && !config_path && !option_given(call, "node") &&
	    !option_given(call, "cable") && !additions_are_given(call))
		return command_misused(
			call,
			"name a node or a cable to take away, something to --add, or a --new-config");
	if (source_open(call, SOURCE_ROUTES, &source))
		return EXIT_TROUBLE;
	struct topology *changed = topology_copy(source.topology);
	int status = job_judgement_take(call, &source, &jobs);

	if (!status)
		status = take_away(call, &source, changed);
	if (!status && additions_are_given(call))
		status = additions_apply(call, &changed);
	if (!status && config_path)
		status = load_new_config(config_path, &config);
	if (!status) {
		struct topology *reachable = keep_reachable(&source, changed);

		status = rehearse(call, &source, reachable, config, &jobs);
		topology_unref(reachable);
	}
	job_list_clear(&jobs);
	config_unref(config);
	topology_unref(changed);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "node", .value = "NODES", .help = "take these away too (may be repeated)" },
	{ .name = "cable",
	  .value = "NODE:PORT",
	  .help = "take this cable away too (may be repeated)" },
	{ .name = "add",
	  .value = "PLAN",
	  .help = "add the cables, switches and hosts of this cabling plan" },
	{ .name = "add-cable",
	  .value = "A:PORT,B:PORT",
	  .help = "add a cable, and its nodes if they are new" },
	{ .name = "new-config", .value = "FILE", .help = "route as this configuration asks" },
	{ .name = "entries", .help = "list every table entry that would change" },
	JOBS_OPTION,
	{ 0 },
};

const struct command whatif_command = {
	.name = "whatif",
	.arguments = "[NODES... | NODE PORT]",
	.max_arguments = ANY_NUMBER,
	.summary = "Rehearse losing or adding hardware, or a new configuration",
	.details =
		"It changes nothing. The exit status is 1 if hosts would be lost, or the routes\n"
		"would not be sound.\n",
	.examples = "ibsmctl whatif spine03\n"
		    "ibsmctl whatif leaf01 21 --entries\n"
		    "ibsmctl whatif --node 'spine0[12]' --cable leaf01:21 --dump fabric.topo\n"
		    "ibsmctl whatif --add rack07.csv\n"
		    "ibsmctl whatif --add-cable leaf01:35,spine03:36\n"
		    "ibsmctl whatif --new-config trial.conf\n",
	.options = options,
	.shared_options = source_options,
	.run = run_whatif,
};
