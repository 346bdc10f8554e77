/* partition create, add, remove, delete, log and check. */
#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/change/unapplied.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

enum { NAMES_SHOWN = 8 };

static void print_group(const char *lead, const json_t *group)
{
	const json_t *ports = json_object_get(group, "ports");
	size_t count = json_array_size(ports);

	for (size_t i = 0; i < count && i < NAMES_SHOWN; i++)
		output_line("%-16s%s", i ? "" : lead, phrase_label(json_array_get(ports, i)).text);
	if (count > NAMES_SHOWN)
		output_line("%-16sand %zu more", "", count - NAMES_SHOWN);
}

/* Gives the number of pairs of groups. */
static size_t print_pairs(const json_t *groups, const char *key, const char *lead)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *others = json_object_get(json_array_get(groups, i), key);

		for (size_t j = 0; j < json_array_size(others); j++, count++) {
			size_t other = (size_t)json_integer_value(json_array_get(others, j));

			print_group(lead, json_array_get(groups, i));
			if (other == i)
				output_line("  to each other");
			else
				print_group("  to and from", json_array_get(groups, other));
		}
	}
	return count;
}

static void print_dry_run(const json_t *result)
{
	const json_t *groups = json_object_get(result, "groups");
	size_t count = print_pairs(groups, "gains", "Gain access");

	if (!(count + print_pairs(groups, "losses", "Lose access")))
		output_line("No port would gain or lose access to another.");
}

/* Takes over arguments. done completes "Partition NAME (PKEY): ". */
static int change(const struct invocation *call, const char *request, json_t *arguments,
		  const char *done)
{
	bool is_dry_run = option_given(call, "dry-run");
	struct reply reply = { 0 };

	json_put_text(arguments, "name", call->arguments[0]);
	json_put_flag(arguments, "dry_run", is_dry_run);
	json_put_flag(arguments, "no_wait", option_given(call, "no-wait"));

	int status = client_call(call, request, arguments, &reply);

	if (status)
		return status;

	json_t *report = json_incref(reply.result);
	const json_t *warnings = json_object_get(report, "warnings");

	for (size_t i = 0; !call->json && i < json_array_size(warnings); i++)
		log_warning("%s", json_string_value(json_array_get(warnings, i)));
	if (!is_dry_run)
		status = unapplied_await(call, (uint16_t)json_get_guid(report, "pkey"), &reply,
					 report);
	if (call->json)
		output_json(json_incref(report));
	else if (is_dry_run)
		print_dry_run(report);
	else if (!status)
		output_line("Partition %s (%s): %s, for %s.", json_get_text(report, "name"),
			    json_get_text(report, "pkey"),
			    option_given(call, "no-wait") ? "stored" : done,
			    phrase_count(json_get_integer(report, "ports"), "port", "ports").text);
	json_decref(report);
	reply_clear(&reply);
	return status;
}

static int run_create(const struct invocation *call)
{
	uint64_t pkey;

	if (!text_to_unsigned(call->arguments[1], UINT16_MAX, &pkey))
		return command_misused(call, "PKEY must be a number of 16 bits, such as 0x10");
	return change(call, "partition_create",
		      json_pack("{si sb}", "pkey", (int)pkey, "ipoib", option_given(call, "ipoib")),
		      "created");
}

static json_t *with_nodes(const struct invocation *call, json_t *arguments)
{
	json_t *nodes = json_array();

	for (unsigned int i = 1; i < call->argument_count; i++) {
		/* A list may have a name on each line, which json_text() would not keep. */
		json_t *word = json_string(call->arguments[i]);

		json_array_append_new(nodes, word ? word : json_text(call->arguments[i]));
	}
	json_put(arguments, "nodes", nodes);
	return arguments;
}

static int run_add(const struct invocation *call)
{
	return change(
		call, "partition_add",
		with_nodes(call, json_pack("{sb sb}", "limited", option_given(call, "limited"),
					   "index0", option_given(call, "index0"))),
		"added");
}

static int run_remove(const struct invocation *call)
{
	return change(call, "partition_remove", with_nodes(call, json_object()), "removed");
}

static int run_delete(const struct invocation *call)
{
	return change(call, "partition_delete", json_object(), "deleted");
}

static int run_log(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "partition_log", NULL, &reply);

	if (status)
		return status;
	for (size_t i = 0; !call->json && i < json_array_size(reply.items); i++) {
		json_t *item = json_array_get(reply.items, i);

		json_put_text(item, "time", phrase_time(json_get_number(item, "time")).text);
	}
	print_rows(call, json_incref(reply.items), ">NUMBER|TIME|BY|CHANGE",
		   "sequence|time|by|summary");
	reply_clear(&reply);
	return EXIT_SOUND;
}

static void print_check(const struct reply *reply)
{
	const json_t *notes = json_object_get(reply->result, "notes");
	json_int_t count = json_get_integer(reply->result, "count");

	for (size_t i = 0; i < json_array_size(reply->items); i++) {
		const json_t *item = json_array_get(reply->items, i);

		output_line("%s %s.", phrase_label(json_object_get(item, "at")).text,
			    json_get_text(item, "text"));
	}
	if (count)
		output_line("%s.", phrase_count(count, "fault", "faults").text);
	else
		output_line("Every port holds its partitions, and no others.");
	for (size_t i = 0; i < json_array_size(notes); i++)
		output_line("Note: %s.", json_string_value(json_array_get(notes, i)));
}

static int run_check(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "sweep", json_pack("{sb}", "ports_only", true), &reply);

	if (!status)
		status = client_wait_for_round(call, "reading the ports", &reply);
	reply_clear(&reply);
	if (!status)
		status = client_call(call, "isolation", NULL, &reply);
	if (status)
		return status;
	json_object_set(reply.result, "faults", reply.items);
	if (call->json)
		output_json(json_incref(reply.result));
	else
		print_check(&reply);
	status = json_get_integer(reply.result, "count") ? EXIT_UNSOUND : EXIT_SOUND;
	reply_clear(&reply);
	return status;
}

#define DRY_RUN_OPTION                                                                        \
	{                                                                                     \
		.name = "dry-run", .help = "only tell who would gain and lose access to whom" \
	}
#define ON_WAITING                                                                      \
	"It returns when the ports hold the result. Otherwise it names those that do\n" \
	"not, and exits with 1; the change stays stored, and the daemon keeps trying.\n"

static const struct command_option dry_run_options[] = { DRY_RUN_OPTION, { 0 } };

static const struct command_option create_options[] = {
	{ .name = "ipoib", .help = "give it the broadcast group that IPoIB needs" },
	DRY_RUN_OPTION,
	{ 0 },
};

static const struct command_option add_options[] = {
	{ .name = "limited", .help = "they reach only the full members" },
	{ .name = "index0", .help = "put the key first in their tables" },
	DRY_RUN_OPTION,
	{ 0 },
};

static const struct command_option check_options[] = {
	{ .name = "timeout",
	  .value = "SECONDS",
	  .help = "how long to wait for the sweep (default: 300)",
	  .kind = VALUE_NUMBER },
	{ 0 },
};

const struct command partition_create_command = {
	.name = "partition create",
	.arguments = "NAME PKEY",
	.min_arguments = 2,
	.max_arguments = 2,
	.summary = "Make a partition beside those of the file",
	.examples = "ibsmctl partition create blue 0x20 --ipoib\n",
	.options = create_options,
	.shared_options = wait_options,
	.run = run_create,
};

const struct command partition_add_command = {
	.name = "partition add",
	.arguments = "NAME NODES...",
	.min_arguments = 2,
	.max_arguments = ANY_NUMBER,
	.summary = "Make ports members of such a partition",
	.details = "A port that is not there yet is named by its port GUID.\n" ON_WAITING,
	.examples = "ibsmctl partition add blue 'node[01-08]'\n"
		    "ibsmctl partition add blue 0x0002c90300000051 --limited --dry-run\n",
	.options = add_options,
	.shared_options = wait_options,
	.run = run_add,
};

const struct command partition_remove_command = {
	.name = "partition remove",
	.arguments = "NAME NODES...",
	.min_arguments = 2,
	.max_arguments = ANY_NUMBER,
	.summary = "Take ports out of such a partition",
	.details = ON_WAITING,
	.examples = "ibsmctl partition remove blue node07\n",
	.options = dry_run_options,
	.shared_options = wait_options,
	.run = run_remove,
};

const struct command partition_delete_command = {
	.name = "partition delete",
	.arguments = "NAME",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Delete such a partition, with all its members",
	.details = ON_WAITING,
	.examples = "ibsmctl partition delete blue\n",
	.options = dry_run_options,
	.shared_options = wait_options,
	.run = run_delete,
};

const struct command partition_log_command = {
	.name = "partition log",
	.summary = "List the latest changes of partitions, and who made them",
	.examples = "ibsmctl partition log\n",
	.run = run_log,
};

const struct command partition_check_command = {
	.name = "partition check",
	.summary = "Read the whole fabric, and check that tenants are kept apart",
	.details =
		"Exits with 1 if a port does not hold its partitions, a switch does not filter a\n"
		"host's packets, or a tenant's host is a full member of the default partition.\n",
	.examples = "ibsmctl partition check\n",
	.options = check_options,
	.run = run_check,
};
