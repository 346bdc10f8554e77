#include <limits.h>
#include <stdio.h>

#include "base/scan.h"
#include "base/text.h"
#include "cli/ibsm-lab/commands.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"

static bool read_rate(const char *text, struct recipe *recipe)
{
	uint64_t lanes = 4;

	if (scan_decimal(&text, &lanes) && !scan_text(&text, "x"))
		return false;
	recipe->lanes = (uint8_t)lanes;
	recipe->speed = link_speed_parse(text);
	return recipe->speed && lanes <= 12 &&
	       link_lanes_from_code(link_code_from_lanes(recipe->lanes)) == lanes && lanes;
}

static int run(const struct invocation *call)
{
	struct recipe recipe = {
		.shape = call->arguments[0],
		.cut = (unsigned int)option_number(call, "cut", 0),
		.hosts_off = (unsigned int)option_number(call, "hosts-off", 0),
		.upper_hosts = (unsigned int)option_number(call, "upper-hosts", 0),
		.agents = option_given(call, "agents"),
		.shuffle = option_given(call, "shuffle"),
		.seed = option_number(call, "seed", 1),
	};
	struct topology *topology;
	struct error error;
	uint64_t size;

	if (call->json)
		return command_misused(call, "a dump has no JSON form");
	for (unsigned int i = 1; i < call->argument_count; i++) {
		if (!text_to_unsigned(call->arguments[i], UINT_MAX, &size) || !size)
			return command_misused(call, "\"%s\" is not a size", call->arguments[i]);
		recipe.sizes[i - 1] = (unsigned int)size;
	}
	if (!read_rate(option_text(call, "speed", "4xEDR"), &recipe))
		return command_misused(call, "--speed takes a rate such as HDR or 2xNDR");
	if (generate_fabric(&recipe, &topology, &error))
		return command_misused(call, "%s", error.text);
	dump_write_topology(stdout, topology);
	topology_unref(topology);
	return EXIT_SOUND;
}

#define COUNT .value = "N", .kind = VALUE_NUMBER, .max = TOPOLOGY_MAX_PORTS

static const struct command_option options[] = {
	{ .name = "cut", COUNT, .help = "leave out N cables between switches" },
	{ .name = "hosts-off", COUNT, .help = "leave out N hosts" },
	{ .name = "upper-hosts", COUNT, .help = "add N hosts, on switches that have none" },
	{ .name = "agents", .help = "add an aggregation node to every switch" },
	{ .name = "shuffle", .help = "put GUIDs and port numbers in random order" },
	{ .name = "speed", .value = "RATE", .help = "the rate of all links (default: 4xEDR)" },
	{ .name = "seed",
	  .value = "N",
	  .kind = VALUE_NUMBER,
	  .help = "for all that is random (default: 1)" },
	{ 0 },
};

const struct command generate_command = {
	.name = "generate",
	.arguments = "SHAPE SIZE...",
	.min_arguments = 1,
	.max_arguments = 1 + RECIPE_MAX_SIZES,
	.summary = "Print a synthetic fabric as an ibnetdiscover dump",
	.details =
		"Shapes, where HOSTS is the number on each switch that has any:\n"
		"  fattree2 RADIX [LEAVES]      two levels, RADIX/2 hosts a leaf\n"
		"  fattree3 RADIX [PODS]        three levels, RADIX^2/4 hosts a pod\n"
		"  rail RAILS SERVERS UNITS     a leaf for each rail of each unit of SERVERS\n"
		"  mesh X [Y...] HOSTS\n"
		"  torus X [Y...] HOSTS\n"
		"  hypercube DIMENSIONS HOSTS\n"
		"  dragonfly SWITCHES GLOBAL HOSTS [GROUPS]\n"
		"                               SWITCHES a group, GLOBAL cables a switch\n"
		"  dragonfly+ LEAVES GROUPS HOSTS\n"
		"                               LEAVES and as many spines a group\n"
		"  random SWITCHES DEGREE HOSTS\n"
		"With one seed, damage changes no GUID or port number, and a larger cut includes\n"
		"every smaller one.\n",
	.examples = "ibsm-lab generate fattree2 36 >whole648.topo\n"
		    "ibsm-lab generate fattree3 24 --cut 69 --shuffle >cut3456.topo\n"
		    "ibsm-lab generate torus 6 6 6 2 --speed HDR >torus.topo\n",
	.options = options,
	.run = run,
};
