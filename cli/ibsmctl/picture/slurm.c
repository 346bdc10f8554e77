/* Slurm's topology.conf, for its plugin topology/tree. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analysis/slurm_tree.h"
#include "base/alloc.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"

enum { MAX_DIGITS = 9 };

/* A name as a prefix and a number. Without a number that a range could hold, digits is empty. */
struct numbered {
	const char *name, *digits;
	int prefix_length;
};

static struct numbered split_name(const json_t *names, size_t index)
{
	const char *name = json_string_value(json_array_get(names, index));
	const char *end = name + strlen(name), *digits = end;

	while (digits > name && isdigit((unsigned char)digits[-1]))
		digits--;
	if (end - digits > MAX_DIGITS)
		digits = end;
	return (struct numbered){ name, digits, (int)(digits - name) };
}

static bool share_brackets(struct numbered a, struct numbered b)
{
	return *a.digits && *b.digits && a.prefix_length == b.prefix_length &&
	       !memcmp(a.name, b.name, (size_t)a.prefix_length);
}

/* Slurm pads every number of a range to the width of its first. */
static bool continues_range(struct numbered first, size_t steps, struct numbered next)
{
	char expected[32];

	snprintf(expected, sizeof(expected), "%0*lu", (int)strlen(first.digits),
		 strtoul(first.digits, NULL, 10) + steps);
	return !strcmp(expected, next.digits);
}

static void print_ranges(const json_t *names, size_t first, size_t end)
{
	for (size_t last; first < end; first = last + 1) {
		struct numbered low = split_name(names, first);

		last = first;
		while (last + 1 < end &&
		       continues_range(low, last + 1 - first, split_name(names, last + 1)))
			last++;
		fputs(low.digits, stdout);
		if (last > first)
			printf("-%s", split_name(names, last).digits);
		putchar(last + 1 < end ? ',' : ']');
	}
}

/* "gpu[01-16,20],login" */
static void print_hostlist(const json_t *names)
{
	size_t count = json_array_size(names);

	for (size_t first = 0, end; first < count; first = end) {
		struct numbered name = split_name(names, first);

		end = first + 1;
		while (end < count && share_brackets(name, split_name(names, end)))
			end++;
		if (first)
			putchar(',');
		if (end - first == 1) {
			fputs(name.name, stdout);
			continue;
		}
		printf("%.*s[", name.prefix_length, name.name);
		print_ranges(names, first, end);
	}
}

static void print_entries(const json_t *entries)
{
	const json_t *entry;
	size_t index;

	puts("# For TopologyPlugin=topology/tree. Written by \"ibsmctl export slurm\".");
	json_array_foreach(entries, index, entry) {
		const json_t *nodes = json_object_get(entry, "nodes");

		if (nodes)
			printf("# %s\n", phrase_label(json_object_get(entry, "at")).text);
		printf("SwitchName=%s %s=", json_get_text(entry, "name"),
		       nodes ? "Nodes" : "Switches");
		print_hostlist(nodes ? nodes : json_object_get(entry, "switches"));
		putchar('\n');
	}
}

static int run(const struct invocation *call)
{
	static const char advice[] = "Run rdma-ndd on the hosts, or give a --node-name-map.";
	struct source source;
	bool *selected = NULL;
	uint32_t unnamed;
	int status = source_open(call, SOURCE_CABLES, &source);

	if (!status)
		status = source_select_nodes(&source, call, &selected);
	if (status) {
		free(selected);
		source_close(&source);
		return status;
	}

	json_t *entries = slurm_tree(source.topology, &source.routing, selected, &unnamed);

	if (!json_array_size(entries))
		status = command_fail(EXIT_UNSOUND, "no adapter on a switch has a host name. %s",
				      advice);
	else if (call->json)
		output_json(json_incref(entries));
	else
		print_entries(entries);
	if (!status && unnamed)
		log_warning("left out %s without a host name. %s",
			    phrase_count(unnamed, "port", "ports").text, advice);
	json_decref(entries);
	free(selected);
	source_close(&source);
	return status;
}

const struct command export_slurm_command = {
	.name = "export slurm",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "Print a topology.conf for Slurm",
	.details = "A host's name is the first word of its adapters' descriptions. With NODES,\n"
		   "only those adapters count.\n",
	.examples = "ibsmctl export slurm > /etc/slurm/topology.conf\n"
		    "ibsmctl export slurm 'gpu* mlx5_[0-3]'\n"
		    "ibnetdiscover | ibsmctl export slurm --dump -\n",
	.shared_options = source_cable_options,
	.run = run,
};
