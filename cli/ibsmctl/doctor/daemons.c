#include "cli/ibsmctl/doctor/daemons.h"

#include "analysis/subnets.h"
#include "base/alloc.h"
#include "cli/common/socket_path.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/source.h"

static void add_daemon(struct daemons *daemons, const struct invocation *call, const char *path)
{
	static const struct command_option socket_option = { .name = "socket", .value = "PATH" };
	struct invocation *own = ARRAY_PUSH(daemons->calls, daemons->count, daemons->capacity);

	*own = *call;
	own->given = xcalloc(call->given_count + 1, sizeof(*own->given));
	for (size_t i = 0; i < call->given_count; i++)
		own->given[i] = call->given[i];
	own->given[own->given_count++] = (struct given_option){ &socket_option, path };
}

void daemons_find(const struct invocation *call, struct daemons *daemons)
{
	const char *path;

	*daemons = (struct daemons){ 0 };
	for (size_t i = 0; (path = option_nth(call, "socket", i)); i++)
		add_daemon(daemons, call, path);
	if (!daemons->count && socket_paths_of_host(&daemons->sockets))
		for (size_t i = 0; i < daemons->sockets.gl_pathc; i++)
			add_daemon(daemons, call, daemons->sockets.gl_pathv[i]);
}

void daemons_clear(struct daemons *daemons)
{
	for (size_t i = 0; i < daemons->count; i++)
		free(daemons->calls[i].given);
	free(daemons->calls);
	globfree(&daemons->sockets);
}

static bool describe_subnet(const struct invocation *call, struct managed_subnet *subnet)
{
	struct reply status = { 0 };
	struct source source;
	bool is_described = !client_try(call, "status", NULL, &status) &&
			    json_is_object(json_object_get(status.result, "port")) &&
			    !source_open_known(call, &source);

	if (is_described) {
		*subnet = (struct managed_subnet){
			.name = option_text(call, "socket", NULL),
			.topology = topology_ref(source.topology),
			.master_guid = json_get_guid(status.result, "master_guid"),
			.prefix = json_get_guid(status.result, "subnet_prefix"),
		};
		source_close(&source);
	}
	reply_clear(&status);
	return is_described;
}

void daemons_check(const struct daemons *daemons, struct findings *findings)
{
	struct managed_subnet *subnets = xcalloc(daemons->count, sizeof(*subnets));
	size_t count = 0;

	for (size_t i = 0; i < daemons->count; i++)
		count += describe_subnet(&daemons->calls[i], &subnets[count]);
	subnets_check(subnets, count, findings);
	for (size_t i = 0; i < count; i++)
		topology_unref(subnets[i].topology);
	free(subnets);
}
