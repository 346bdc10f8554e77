/* The requests that make the manager do something. */
#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"

void control_put_rounds(struct control_call *call)
{
	json_put_count(call->result, "rounds", manager_status(call->control->manager).rounds);
}

static void run_reload(struct control_call *call)
{
	uint64_t number = call->control->start_reload(call->control->context);

	call->state = xmemdup(&number, sizeof(number));
}

static bool finish_reload(struct control_call *call)
{
	const struct reload_outcome *outcome =
		call->control->reload_outcome(call->control->context, *(uint64_t *)call->state);

	if (!outcome)
		return false;
	json_put_count(call->result, "rounds", outcome->rounds);
	json_put(call->result, "warnings", json_copy(outcome->warnings));
	if (outcome->result)
		control_fail(call, "refused", "%s", outcome->error.text);
	return true;
}

static void run_sweep(struct control_call *call)
{
	control_put_rounds(call);
	manager_sweep(call->control->manager);
}

static void run_rebalance(struct control_call *call)
{
	struct error error;

	control_put_rounds(call);
	if (manager_rebalance(call->control->manager, &error))
		control_fail(call, "refused", "%s", error.text);
}

const struct control_request reload_request = {
	.name = "reload",
	.is_privileged = true,
	.run = run_reload,
	.finish = finish_reload,
};

const struct control_request sweep_request = {
	.name = "sweep",
	.is_privileged = true,
	.run = run_sweep,
};

const struct control_request rebalance_request = {
	.name = "rebalance",
	.is_privileged = true,
	.run = run_rebalance,
};
