/* acknowledge and unacknowledge. */
#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/change/places.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/scope.h"

static void print_entries(const struct invocation *call, json_t *entries)
{
	json_t *entry;
	size_t index;

	if (!call->json && !json_array_size(entries)) {
		output_line("Nothing is acknowledged.");
		return;
	}
	json_array_foreach(entries, index, entry) {
		if (call->json)
			break;
		json_put_text(entry, "since", phrase_time(json_get_number(entry, "since")).text);
		if (json_get_flag(entry, "always"))
			json_put_text(entry, "at", "everywhere");
	}
	print_rows(call, json_incref(entries), "KIND|AT|PEER|SINCE|REASON",
		   "kind|at|peer|since|reason");
}

/* KIND, and then NODES or NODE PORT. */
static int read_arguments(const struct invocation *call, json_t *arguments)
{
	struct invocation without_port = *call;
	struct scope scope;
	uint64_t port;

	json_put_text(arguments, "kind", call->arguments[0]);
	json_put_flag(arguments, "always", option_given(call, "always"));
	if (option_given(call, "reason"))
		json_put_text(arguments, "reason", option_text(call, "reason", NULL));
	if (option_given(call, "always") && call->argument_count > 1)
		return command_misused(call, "--always is for a whole kind, and takes no nodes");
	if (call->argument_count == 3 &&
	    text_to_unsigned(call->arguments[2], NODE_MAX_PORTS, &port)) {
		json_put_count(arguments, "port", port);
		without_port.argument_count--;
	}

	int status = scope_read(&without_port, 1, false, &scope);

	if (!scope.is_everything)
		json_put(arguments, "guids", scope_guids(&scope));
	scope_clear(&scope);
	return status;
}

static bool is_stored(const struct reply *reply, const void *goal)
{
	return json_get_flag(reply->result, "saved") || *json_get_text(reply->result, "save_error");
}

static int change(const struct invocation *call, struct reply *changed)
{
	json_t *arguments = json_object();
	struct reply reply = { 0 };
	int status = read_arguments(call, arguments);

	client_checked_status(call, &reply);
	reply_clear(&reply);
	if (!status)
		status = client_call(call, call->command->name, json_incref(arguments), changed);
	if (!status)
		status = client_wait(call, "acknowledgements", "saving", is_stored, NULL, &reply);
	if (*json_get_text(reply.result, "save_error"))
		log_warning("%s; until that works, this will not survive a restart",
			    json_get_text(reply.result, "save_error"));
	reply_clear(&reply);
	json_decref(arguments);
	return status;
}

static int run(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = call->argument_count ? change(call, &reply) :
					    client_call(call, "acknowledgements", NULL, &reply);

	if (!status && call->argument_count && !call->json)
		output_line("%s %s.",
			    phrase_count(json_get_integer(reply.result, "count"), "acknowledgement",
					 "acknowledgements")
				    .text,
			    call->command == &acknowledge_command ? "made" : "withdrawn");
	else if (!status && call->argument_count)
		output_json(json_incref(reply.result));
	else if (!status)
		print_entries(call, reply.items);
	reply_clear(&reply);
	return status;
}

static const struct command_option options[] = {
	REASON_OPTION,
	{ .name = "always", .help = "all findings of the kind, also later ones" },
	{ 0 },
};

const struct command acknowledge_command = {
	.name = "acknowledge",
	.arguments = "[KIND [NODES... | NODE PORT]]",
	.max_arguments = ANY_NUMBER,
	.summary = "Accept findings that you know of, or list those that are",
	.details =
		"They become notes: doctor exits with 0, and they fire no alert. That ends when\n"
		"the fault is mended, and does not cover one that gets worse.\n",
	.examples = "ibsmctl acknowledge slow_link leaf03 6 --reason 'cable on order'\n"
		    "ibsmctl acknowledge host_missing 'node[17-20]' --reason scrapped\n"
		    "ibsmctl acknowledge\n",
	.options = options,
	.run = run,
};

const struct command unacknowledge_command = {
	.name = "unacknowledge",
	.arguments = "KIND [NODES... | NODE PORT]",
	.min_arguments = 1,
	.max_arguments = ANY_NUMBER,
	.summary = "Make acknowledged findings count again",
	.examples = "ibsmctl unacknowledge slow_link leaf03\n",
	.run = run,
};
