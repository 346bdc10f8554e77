/* The requests that make the manager do something. */
#include <errno.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"
#include "sm/replication/replication.h"

void control_put_rounds(struct control_call *call)
{
	json_put_count(call->result, "rounds", manager_status(call->control->manager).rounds);
}

bool control_needs_master(struct control_call *call)
{
	struct manager_status status = manager_status(call->control->manager);
	uint32_t master = call->view && status.master_guid ?
				  topology_find_end_port(call->view->topology, status.master_guid) :
				  NO_INDEX;

	if (status.state != SM_MASTER)
		control_fail(call, "refused", "only the master can do this%s%s",
			     master == NO_INDEX ? "" : "; it runs at ",
			     master == NO_INDEX ?
				     "" :
				     topology_label(call->view->topology, master).text);
	return status.state == SM_MASTER;
}

void control_commit(struct control_call *call, json_t *edits, const char *summary)
{
	table_store_commit(manager_tables(call->control->manager), edits, call->author, summary,
			   &call->ticket);
}

void control_await_standbys(struct control_call *call)
{
	struct manager *manager = call->control->manager;

	call->file_changes = replication_file_changes(manager_replication(manager));
	table_store_await(manager_tables(manager), &call->ticket);
}

bool control_finish_commit(struct control_call *call)
{
	const struct change_ticket *ticket = &call->ticket;

	if (ticket->result == -EINPROGRESS)
		return false;
	if (ticket->sequence)
		json_put_count(call->result, "sequence", ticket->sequence);
	if (ticket->result)
		control_fail(call, "refused", "%s", ticket->error.text);
	return true;
}

static enum reload_kind reload_kind_of(const json_t *arguments)
{
	if (json_get_flag(arguments, "own_partitions"))
		return RELOAD_OWN_PARTITIONS;
	return json_get_flag(arguments, "unattended") ? RELOAD_UNATTENDED : RELOAD_BY_COMMAND;
}

static void run_reload(struct control_call *call)
{
	uint64_t number = call->control->start_reload(call->control->context,
						      reload_kind_of(call->arguments));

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
	else
		control_await_standbys(call);
	return true;
}

static void run_sweep(struct control_call *call)
{
	control_put_rounds(call);
	if (json_get_flag(call->arguments, "ports_only"))
		manager_sweep_ports(call->control->manager);
	else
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
