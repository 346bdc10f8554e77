/* drain and undrain. */
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "protocol/describe.h"

static bool is_place(const json_t *place, struct event_place wanted)
{
	return json_get_guid(place, "guid") == wanted.node_guid &&
	       json_get_integer(place, "port") == wanted.port;
}

static json_t *find_drain(const json_t *drains, struct event_place place)
{
	json_t *drain;
	size_t index;

	json_array_foreach(drains, index, drain)
		if (is_place(json_object_get(drain, "at"), place) ||
		    is_place(json_object_get(drain, "peer"), place))
			return drain;
	return NULL;
}

static bool is_in_state(const json_t *drain, const char *state)
{
	return !strcmp(json_get_text(drain, "state"), state);
}

static void print_drain(const json_t *drain, bool has_company)
{
	json_int_t hosts = json_get_integer(drain, "hosts");
	const json_t *peer = json_object_get(drain, "peer");
	struct error subject;

	error_set(&subject, 0, "%s", phrase_label(json_object_get(drain, "at")).text);
	if (json_is_object(peer))
		error_set(&subject, 0, "The cable from %s to %s", subject.text,
			  phrase_label(peer).text);
	if (!json_get_flag(drain, "present"))
		output_line("%s is drained, and is not in the fabric now.", subject.text);
	else if (is_in_state(drain, "safe"))
		output_line("%s is drained, and safe to unplug.", subject.text);
	else if (is_in_state(drain, "in_use") && hosts)
		output_line("%s is drained, but NOT safe to unplug: %s no other way%s.",
			    subject.text, phrase_count(hosts, "host has", "hosts have").text,
			    has_company ? " that is not drained" : "");
	else if (is_in_state(drain, "in_use"))
		output_line(
			"%s is drained, but NOT safe to unplug: %s no other way.", subject.text,
			phrase_count(json_get_integer(drain, "routes"), "route has", "routes have")
				.text);
	else if (is_in_state(drain, "moving"))
		output_line("%s is being drained; do not unplug it yet.", subject.text);
	else
		output_line(
			"%s is NOT safe to unplug: this daemon is not the master. Drain it there too.",
			subject.text);
}

static void warn_if_unsaved(const struct reply *drains)
{
	const char *why = json_get_text(drains->result, "save_error");

	if (*why)
		log_warning(
			"%s; until that works, changes to the drains will not survive a restart",
			why);
}

static int list_drains(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "drains", NULL, &reply);

	if (status)
		return status;
	warn_if_unsaved(&reply);
	if (call->json)
		output_json(json_incref(reply.items));
	else if (!json_array_size(reply.items))
		output_line("Nothing is drained.");
	for (size_t i = 0; !call->json && i < json_array_size(reply.items); i++)
		print_drain(json_array_get(reply.items, i), json_array_size(reply.items) > 1);
	reply_clear(&reply);
	return EXIT_SOUND;
}

/* What has been unplugged can still be undrained, by its GUID. */
static bool names_absent_node(const struct invocation *call, const struct source *source,
			      struct event_place *place)
{
	uint64_t guid, number = 0;

	if (call->command != &undrain_command ||
	    !source_lacks_guid(source, call->arguments[0], &guid) ||
	    (call->arguments[1] && !text_to_unsigned(call->arguments[1], NODE_MAX_PORTS, &number)))
		return false;
	*place = (struct event_place){ guid, (uint8_t)number };
	return true;
}

static int find_place(const struct invocation *call, const struct source *source,
		      struct event_place *place)
{
	const struct topology *topology = source->topology;
	uint32_t node, port;

	if (names_absent_node(call, source, place))
		return 0;
	if (call->arguments[1]) {
		if (source_find_port(source, call->arguments[0], call->arguments[1], &port))
			return EXIT_TROUBLE;
	} else {
		if (source_find_node(source, call->arguments[0], &node))
			return EXIT_TROUBLE;
		port = topology->nodes[node].first_port;
		if (topology->nodes[node].type != NODE_SWITCH)
			return command_misused(call, "%s is not a switch",
					       topology_label(topology, port).text);
	}
	*place = (struct event_place){ topology_node_of(topology, port)->guid,
				       topology->ports[port].number };
	return 0;
}

/* Makes the change, and unless told not to, waits for the round that it starts. */
static int change(const struct invocation *call, struct event_place *place)
{
	struct source source;
	struct reply reply = { 0 };
	int status = source_open(call, SOURCE_CABLES, &source);

	if (status)
		return status;
	status = find_place(call, &source, place);
	source_close(&source);
	if (status)
		return status;

	json_t *arguments = describe_place(NULL, *place);
	json_put_flag(arguments, "force", option_given(call, "force"));
	status = client_call(call, call->command->name, arguments, &reply);
	if (!status && !option_given(call, "no-wait"))
		status = client_wait_for_round(call, "moving routes", &reply);
	reply_clear(&reply);
	return status;
}

static bool has_settled(const struct reply *drains, const void *place)
{
	bool is_saving = json_is_false(json_object_get(drains->result, "saved")) &&
			 !*json_get_text(drains->result, "save_error");

	return !is_saving &&
	       !is_in_state(find_drain(drains->items, *(const struct event_place *)place),
			    "moving");
}

/* Leaves the drains in reply, as they are once the change has been made. */
static int fetch_outcome(const struct invocation *call, const struct event_place *place,
			 struct reply *reply)
{
	int status = option_given(call, "no-wait") ? client_call(call, "drains", NULL, reply) :
						     client_wait(call, "drains", "moving routes",
								 has_settled, place, reply);

	if (!status)
		warn_if_unsaved(reply);
	return status;
}

static int run_drain(const struct invocation *call)
{
	bool waits = !option_given(call, "no-wait");
	struct event_place place = { 0 };
	struct reply reply = { 0 };

	if (!call->argument_count)
		return list_drains(call);

	int status = change(call, &place);
	if (!status)
		status = fetch_outcome(call, &place, &reply);
	if (status)
		return status;

	json_t *drain = find_drain(reply.items, place);
	if (!drain)
		command_fail(0, "someone has undrained it meanwhile");
	else if (call->json)
		output_json(json_incref(drain));
	else
		print_drain(drain, json_array_size(reply.items) > 1);
	status = !waits || is_in_state(drain, "safe") ? EXIT_SOUND : EXIT_UNSOUND;
	reply_clear(&reply);
	return status;
}

static int run_undrain(const struct invocation *call)
{
	struct event_place place = { 0 };
	struct reply reply = { 0 };
	int status = change(call, &place);

	if (!status)
		status = fetch_outcome(call, &place, &reply);
	if (status)
		return status;
	reply_clear(&reply);
	if (call->json)
		output_json(json_pack("{sb}", "drained", false));
	else
		output_line("%s%s%s is no longer drained.", call->arguments[0],
			    place.port ? " port " : "", place.port ? call->arguments[1] : "");
	return EXIT_SOUND;
}

static const struct command_option drain_options[] = {
	{ .name = "force", .help = "even if hosts on other switches have no other way" },
	{ 0 },
};

const struct command drain_command = {
	.name = "drain",
	.arguments = "[SWITCH | NODE PORT]",
	.max_arguments = 2,
	.summary = "Move all routes off a switch or a cable, or list the drains",
	.details = "It exits with 0 once that is safe to unplug, and with 1 if something has no\n"
		   "other way. A drain lasts until \"undrain\", also when the daemon restarts.\n",
	.examples = "ibsmctl drain spine03\n"
		    "ibsmctl drain leaf01 21\n"
		    "ibsmctl drain\n",
	.options = drain_options,
	.shared_options = wait_options,
	.run = run_drain,
};

const struct command undrain_command = {
	.name = "undrain",
	.arguments = "SWITCH | NODE PORT",
	.min_arguments = 1,
	.max_arguments = 2,
	.summary = "Put a drained switch or cable back into use",
	.examples = "ibsmctl undrain spine03\n"
		    "ibsmctl undrain leaf01 21\n",
	.options = wait_options,
	.run = run_undrain,
};
