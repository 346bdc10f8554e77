/* managers, groups and partitions. */
#include <strings.h>

#include "base/text.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "sm/control/membership.h"

static int print_reply(const struct invocation *call, json_t *arguments, const char *headings,
		       const char *keys)
{
	struct reply reply = { 0 };
	int status = client_call(call, call->command->name, arguments, &reply);

	if (!status)
		print_rows(call, json_incref(reply.items), headings, keys);
	reply_clear(&reply);
	return status;
}

static int run_managers(const struct invocation *call)
{
	return print_reply(call, NULL, "NAME|PORT GUID|>LID|STATE|>PRIORITY|THIS ONE|ALLOWED",
			   "name|port_guid|lid|state|priority|self|allowed");
}

static int run_groups(const struct invocation *call)
{
	if (call->argument_count)
		return print_reply(call, json_pack("{so}", "mgid", json_text(call->arguments[0])),
				   "NAME|PORT GUID|>LID|JOINED AS",
				   "name|port_guid|lid|join_state");
	return print_reply(call, NULL, "MGID|MLID|PARTITION|PKEY|QKEY|>MTU|>Gb/s|>SL|>MEMBERS",
			   "mgid|mlid|partition|pkey|qkey|mtu|gbps|sl|members");
}

/* The partitions, or with a pkey the members of one. NULL after a failure, which is printed. */
static json_t *partition_rows(const struct invocation *call, const struct source *dump,
			      uint16_t pkey)
{
	struct reply reply = { 0 };

	if (dump->topology) {
		struct view view = source_view(dump);

		return pkey ? membership_members(&view, pkey, 0, UINT32_MAX) :
			      membership_partitions(&view);
	}
	client_call(call, "partitions", json_pack("{si}", "pkey", pkey), &reply);
	json_decref(reply.result);
	return reply.items;
}

/* 0 if text is neither the name nor the key of a partition. */
static uint16_t find_partition(const json_t *partitions, const char *text)
{
	uint64_t given = 0;
	json_t *partition;
	size_t index;

	text_to_unsigned(text, UINT16_MAX, &given);
	json_array_foreach(partitions, index, partition) {
		uint64_t pkey = json_get_guid(partition, "pkey");

		if (pkey == (given & PKEY_BASE_MASK) ||
		    !strcasecmp(text, json_get_text(partition, "name")))
			return (uint16_t)pkey;
	}
	return 0;
}

static int print_partitions(const struct invocation *call, const struct source *dump)
{
	json_t *rows = partition_rows(call, dump, 0);

	if (!rows)
		return EXIT_TROUBLE;
	if (!call->argument_count) {
		print_rows(call, rows, "NAME|PKEY|>FULL|>LIMITED|>SL|IPOIB",
			   "name|pkey|full|limited|sl|ipoib");
		return EXIT_SOUND;
	}

	uint16_t pkey = find_partition(rows, call->arguments[0]);
	json_decref(rows);
	if (!pkey)
		return command_fail(EXIT_TROUBLE, "there is no partition \"%s\"",
				    call->arguments[0]);
	rows = partition_rows(call, dump, pkey);
	if (!rows)
		return EXIT_TROUBLE;
	print_rows(call, rows, "NAME|>PORT|PORT GUID|>LID|MEMBERSHIP",
		   "name|port|port_guid|lid|membership");
	return EXIT_SOUND;
}

static int run_partitions(const struct invocation *call)
{
	struct source dump = { 0 };
	int status = 0;

	if (option_given(call, "dump") || option_given(call, "config"))
		status = source_open(call, SOURCE_CABLES, &dump);
	if (!status)
		status = print_partitions(call, &dump);
	source_close(&dump);
	return status;
}

const struct command managers_command = {
	.name = "managers",
	.summary = "List the subnet managers on the fabric",
	.examples = "ibsmctl managers\n",
	.run = run_managers,
};

const struct command groups_command = {
	.name = "groups",
	.arguments = "[MGID]",
	.max_arguments = 1,
	.summary = "List multicast groups, or the members of one",
	.examples = "ibsmctl groups\n"
		    "ibsmctl groups ff12:401b:ffff::ffff:ffff\n",
	.run = run_groups,
};

static const struct command_option partitions_options[] = {
	{ .name = "config", .value = "FILE", .help = "with --dump: the configuration to apply" },
	{ 0 },
};

const struct command partitions_command = {
	.name = "partitions",
	.arguments = "[NAME | PKEY]",
	.max_arguments = 1,
	.summary = "List partitions, or the members of one",
	.examples = "ibsmctl partitions\n"
		    "ibsmctl partitions storage\n"
		    "ibsmctl partitions --dump fabric.topo --config new.conf\n",
	.options = partitions_options,
	.shared_options = source_cable_options,
	.run = run_partitions,
};
