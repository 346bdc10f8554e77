/* The requests that make the manager do something. */
#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"

enum { MAX_WARNINGS_LISTED = 200 };

static void list_warning(void *context, const char *text)
{
	log_warning("%s", text);
	if (json_array_size(context) < MAX_WARNINGS_LISTED)
		json_array_append_new(context, json_text(text));
}

void control_put_rounds(struct control_call *call)
{
	json_put_count(call->result, "rounds", manager_status(call->control->manager).rounds);
}

static void run_reload(struct control_call *call)
{
	json_t *listed = json_array();
	struct warnings warnings = { list_warning, listed };
	struct error error;

	control_put_rounds(call);
	json_put(call->result, "warnings", listed);
	if (call->control->reload(call->control->context, &warnings, &error))
		control_fail(call, "refused", "%s", error.text);
	else if (call->control->service_failure.text[0])
		json_array_append_new(listed, json_text(call->control->service_failure.text));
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
