/* reload, sweep and rebalance: each asks the daemon for one thing, and tells how it went. */
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/change/unapplied.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

static int tell_of_refusal(const struct invocation *call, const char *why)
{
	if (call->json)
		output_json(json_pack("{sbso}", "reloaded", false, "error", json_text(why)));
	return command_fail(EXIT_UNSOUND, "the daemon keeps the configuration that it had");
}

static int run_reload(const struct invocation *call)
{
	struct reply reply = { 0 };
	bool is_unattended = option_given(call, "unattended");
	bool wants_own = option_given(call, "own-partitions");

	if (is_unattended && wants_own)
		return command_misused(call, "--own-partitions cannot be unattended");

	int status = client_call(
		call, "reload",
		json_pack("{sb sb}", "unattended", is_unattended, "own_partitions", wants_own),
		&reply);

	if (status)
		return status == EXIT_UNSOUND ? tell_of_refusal(call, reply.error.text) : status;

	json_t *warnings = json_incref(json_object_get(reply.result, "warnings"));
	for (size_t i = 0; !call->json && i < json_array_size(warnings); i++)
		log_warning("%s", json_string_value(json_array_get(warnings, i)));

	json_t *report = json_pack("{sbso}", "reloaded", true, "warnings", warnings);

	if (!is_unattended)
		status = unapplied_await(call, 0, &reply, report);
	if (call->json)
		output_json(json_incref(report));
	else if (!status)
		output_line("Reloaded.");
	json_decref(report);
	reply_clear(&reply);
	return status;
}

static int run_round(const struct invocation *call, const char *activity,
		     void (*tell)(const json_t *status))
{
	struct reply reply = { 0 };
	bool waits = !option_given(call, "no-wait");
	int status = client_call(call, call->command->name, NULL, &reply);

	if (!status && waits)
		status = client_wait_for_round(call, activity, &reply);
	if (status)
		return status;
	if (call->json)
		output_json(json_incref(reply.result));
	else if (waits)
		tell(reply.result);
	if (waits && !json_get_flag(reply.result, "healthy"))
		status = command_fail(EXIT_UNSOUND,
				      "the fabric is not healthy; see \"ibsmctl status\"");
	reply_clear(&reply);
	return status;
}

static void tell_of_sweep(const json_t *status)
{
	output_line("Swept %s and %s.",
		    phrase_count(json_get_integer(status, "switches"), "switch", "switches").text,
		    phrase_count(json_get_integer(status, "hosts"), "host", "hosts").text);
}

static void tell_of_rebalance(const json_t *status)
{
	output_line("Rebalanced with the engine %s.", json_get_text(status, "engine"));
}

static int run_sweep(const struct invocation *call)
{
	return run_round(call, "sweeping", tell_of_sweep);
}

static int run_rebalance(const struct invocation *call)
{
	return run_round(call, "rebalancing", tell_of_rebalance);
}

static const struct command_option reload_options[] = {
	{ .name = "unattended", .help = "confirm no held policy, and do not wait for the ports" },
	{ .name = "own-partitions",
	  .help = "after a takeover: apply the partition file here, even if it is unchanged" },
	{ 0 },
};

const struct command reload_command = {
	.name = "reload",
	.summary = "Have the daemon read its configuration again, and apply it",
	.details = "It takes all of the files or none. Exits with 1 if it refused them, or if\n"
		   "some ports do not hold their partitions; it names those.\n"
		   "It also confirms a partition policy that is held, which SIGHUP does not.\n",
	.examples = "ibsmctl reload\n",
	.options = reload_options,
	.shared_options = wait_options,
	.run = run_reload,
};

const struct command sweep_command = {
	.name = "sweep",
	.summary = "Have the daemon read the whole fabric again, and wait for it",
	.examples = "ibsmctl sweep\n",
	.options = wait_options,
	.run = run_sweep,
};

const struct command rebalance_command = {
	.name = "rebalance",
	.summary = "Install the best routes for the fabric as it is now",
	.details =
		"After a fault the daemon moves only the routes that broke. This moves whatever\n"
		"a fresh routing would, so choose a quiet moment.\n",
	.examples = "ibsmctl rebalance\n",
	.options = wait_options,
	.run = run_rebalance,
};
