/* api-token create, delete and list. */
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

static int change(const struct invocation *call, const char *request)
{
	struct reply reply = { 0 };
	int status = client_call(call, request,
				 json_pack("{so}", "name", json_text(call->arguments[0])), &reply);

	if (status)
		return status;
	if (call->json)
		output_json(json_incref(reply.result));
	else if (json_object_get(reply.result, "token"))
		output_line("%s", json_get_text(reply.result, "token"));
	else
		output_line("The token %s is deleted.", json_get_text(reply.result, "name"));
	reply_clear(&reply);
	return EXIT_SOUND;
}

static int run_create(const struct invocation *call)
{
	return change(call, "api_token_create");
}

static int run_delete(const struct invocation *call)
{
	return change(call, "api_token_delete");
}

static int run_list(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "api_tokens", NULL, &reply);

	if (status)
		return status;
	for (size_t i = 0; !call->json && i < json_array_size(reply.items); i++) {
		json_t *item = json_array_get(reply.items, i);

		json_put_text(item, "created", phrase_time(json_get_number(item, "created")).text);
	}
	print_rows(call, json_incref(reply.items), "NAME|CREATED", "name|created");
	reply_clear(&reply);
	return EXIT_SOUND;
}

const struct command api_token_create_command = {
	.name = "api-token create",
	.arguments = "NAME",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Make a token for the REST API, and print it",
	.details = "It is also the password of the user NAME, and cannot be shown again.\n",
	.examples = "ibsmctl api-token create kubernetes\n",
	.run = run_create,
};

const struct command api_token_delete_command = {
	.name = "api-token delete",
	.arguments = "NAME",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Revoke a token",
	.examples = "ibsmctl api-token delete kubernetes\n",
	.run = run_delete,
};

const struct command api_token_list_command = {
	.name = "api-token list",
	.summary = "List the names of the tokens",
	.examples = "ibsmctl api-token list\n",
	.run = run_list,
};
