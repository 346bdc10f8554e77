/* handover: a planned change of master. */
#include <string.h>

#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

static bool is_master(const json_t *status)
{
	return !strcmp(json_get_text(status, "state"), "master");
}

/*
 * The handover has ended when it was given up, or when this daemon is in step with the new master,
 * which replicates only once it has brought the subnet up.
 */
static bool has_ended(const struct reply *status, const void *goal)
{
	const json_t *replication = json_object_get(status->result, "replication");
	const json_t *master = json_array_get(json_object_get(replication, "peers"), 0);

	if (is_master(status->result))
		return !json_get_guid(replication, "handing_over_to");
	return !strcmp(json_get_text(master, "state"), "in_step") &&
	       json_get_guid(status->result, "master_guid");
}

static int run_handover(const struct invocation *call)
{
	struct reply reply = { 0 }, status = { 0 };
	int result = client_call(
		call, "handover",
		call->argument_count ? json_pack("{so}", "manager", json_text(call->arguments[0])) :
				       NULL,
		&reply);
	bool waits = !option_given(call, "no-wait");

	if (!result && waits)
		result = client_wait(call, "status", "handing over", has_ended, NULL, &status);
	if (!result && waits &&
	    json_get_guid(status.result, "master_guid") !=
		    json_get_guid(reply.result, "master_guid"))
		result = command_fail(EXIT_UNSOUND, "the standby did not take over; %s is master",
				      phrase_label(json_object_get(status.result, "master")).text);
	if (!result && call->json)
		output_json(json_incref(reply.result));
	else if (!result)
		output_line("%s %s.", phrase_label(json_object_get(reply.result, "master")).text,
			    waits ? "is master now" : "is being handed the subnet");
	reply_clear(&status);
	reply_clear(&reply);
	return result;
}

const struct command handover_command = {
	.name = "handover",
	.arguments = "[MANAGER]",
	.max_arguments = 1,
	.summary = "Make a standby the master, with all of this one's state",
	.details =
		"MANAGER is the node or port where the standby runs; without it, the best one is\n"
		"taken. It stays master whatever its priority, until a better manager restarts.\n",
	.examples = "ibsmctl handover\n"
		    "ibsmctl handover sm02\n",
	.shared_options = wait_options,
	.run = run_handover,
};
