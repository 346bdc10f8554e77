/* The requests that create, delete and list the tokens of the REST API. */
#include "base/alloc.h"
#include "sm/control/request.h"
#include "sm/store/api_tokens.h"

static json_t *latest_tokens(const struct control_call *call)
{
	return table_rows(table_store_latest(manager_tables(call->control->manager)),
			  &api_tokens_table);
}

/* Takes edits over. */
static void commit(struct control_call *call, json_t *edits, const char *verb, const char *name)
{
	char *summary = xasprintf("%s the API token %s", verb, name);

	json_put_text(call->result, "name", name);
	control_commit(call, edits, summary);
	json_decref(edits);
	free(summary);
}

static void run_create(struct control_call *call)
{
	const char *name = json_get_text(call->arguments, "name");

	if (!control_needs_master(call))
		return;
	if (!api_token_name_is_valid(name)) {
		control_fail(call, "bad_request",
			     "a token's name has up to 64 letters, digits and \"_.-\"");
	} else if (json_object_get(latest_tokens(call), name)) {
		control_fail(call, "refused", "the token \"%s\" exists; delete it first", name);
	} else if (json_object_size(latest_tokens(call)) >= MAX_API_TOKENS) {
		control_fail(call, "refused", "there may be only %d tokens", MAX_API_TOKENS);
	} else {
		json_t *edits = json_object();

		json_put_text(call->result, "token",
			      api_token_create(edits, name, loop_wall_clock_us(call->control->loop))
				      .text);
		commit(call, edits, "create", name);
	}
}

static void run_delete(struct control_call *call)
{
	const char *name = json_get_text(call->arguments, "name");

	if (!control_needs_master(call))
		return;
	if (!json_object_get(latest_tokens(call), name)) {
		control_fail(call, "bad_request", "there is no token \"%.64s\"", name);
		return;
	}

	json_t *edits = json_object();

	table_edit(edits, &api_tokens_table, name, NULL);
	commit(call, edits, "delete", name);
}

static void run_list(struct control_call *call)
{
	json_t *tables = table_store_saved(manager_tables(call->control->manager)), *row;
	const char *name;

	json_object_foreach(table_rows(tables, &api_tokens_table), name, row)
		json_array_append_new(call->items, json_pack("{ss sO?}", "name", name, "created",
							     json_object_get(row, "created")));
}

const struct control_request api_token_create_request = {
	.name = "api_token_create",
	.is_privileged = true,
	.changes_state = true,
	.run = run_create,
	.finish = control_finish_commit,
};

const struct control_request api_token_delete_request = {
	.name = "api_token_delete",
	.is_privileged = true,
	.changes_state = true,
	.run = run_delete,
	.finish = control_finish_commit,
};

const struct control_request api_tokens_request = {
	.name = "api_tokens",
	.is_privileged = true,
	.run = run_list,
};
