/* disable and enable. */
#include "cli/common/output.h"
#include "cli/ibsmctl/change/places.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

static void print_port(const json_t *entry)
{
	const json_t *peer = json_object_get(entry, "peer");
	const char *state = "is being enabled";

	if (entry_is(entry, "disabled"))
		state = "is disabled";
	else if (entry_is(entry, "disabling"))
		state = "is being disabled";
	else if (entry_is(entry, "absent"))
		state = "is to be disabled, and is not in the fabric now";
	if (json_is_object(peer))
		output_line("%s, which leads to %s, %s.",
			    phrase_label(json_object_get(entry, "at")).text,
			    phrase_label(peer).text, state);
	else
		output_line("%s %s.", phrase_label(json_object_get(entry, "at")).text, state);
	entry_print_reason(entry);
}

static void print_ports(const struct invocation *call, json_t *entries)
{
	if (call->json)
		output_json(json_incref(entries));
	else if (!json_array_size(entries))
		output_line("No port is disabled.");
	for (size_t i = 0; !call->json && i < json_array_size(entries); i++)
		print_port(json_array_get(entries, i));
}

static int disable_ports(const struct invocation *call, json_t *places, struct reply *reply)
{
	int status = places_find(call, NODE_IS_ITS_CABLES, places);

	if (!status)
		status = places_change(call, places, "disabled_ports", "disabling", reply);
	if (status)
		return status;

	json_t *changed = json_array();

	for (size_t i = 0; i < json_array_size(places); i++) {
		json_t *entry = places_entry_of(reply->items, json_array_get(places, i));

		json_array_append(changed, entry);
		if (!entry_is(entry, "disabled") && !option_given(call, "no-wait"))
			status = EXIT_UNSOUND;
	}
	print_ports(call, changed);
	json_decref(changed);
	return status;
}

static int run_disable(const struct invocation *call)
{
	json_t *places = json_array();
	struct reply reply = { 0 };
	int status = call->argument_count ? disable_ports(call, places, &reply) :
					    client_call(call, "disabled_ports", NULL, &reply);

	if (!status && !call->argument_count) {
		entries_warn_if_unsaved(&reply);
		print_ports(call, reply.items);
	}
	reply_clear(&reply);
	json_decref(places);
	return status;
}

static int run_enable(const struct invocation *call)
{
	json_t *places = json_array();
	struct reply reply = { 0 };
	int status = client_call(call, "disabled_ports", NULL, &reply);

	if (!status)
		status = places_find_among(call, reply.items, NODE_IS_ITS_CABLES, places);
	reply_clear(&reply);
	if (!status)
		status = places_change(call, places, "disabled_ports", "enabling", &reply);
	if (!status && call->json)
		output_json(json_pack("{sb}", "disabled", false));
	else if (!status)
		output_line(
			"%s %s.",
			phrase_count((json_int_t)json_array_size(places), "port is", "ports are")
				.text,
			option_given(call, "no-wait") ? "being enabled" : "enabled");
	reply_clear(&reply);
	json_decref(places);
	return status;
}

static const struct command_option disable_options[] = { REASON_OPTION, { 0 } };

const struct command disable_command = {
	.name = "disable",
	.arguments = "[NODE PORT | HOSTS...]",
	.max_arguments = ANY_NUMBER,
	.summary = "Switch a link off until further notice, or list those that are",
	.details = "The port of the switch is disabled, and again whenever the switch restarts.\n"
		   "Traffic on the link is lost, so drain a cable between switches first.\n",
	.examples = "ibsmctl disable leaf01 21 --reason 'bad cable, ticket 4711'\n"
		    "ibsmctl disable 'node[07-09]'\n"
		    "ibsmctl disable\n",
	.options = disable_options,
	.shared_options = wait_options,
	.run = run_disable,
};

const struct command enable_command = {
	.name = "enable",
	.arguments = "NODE PORT | HOSTS...",
	.min_arguments = 1,
	.max_arguments = ANY_NUMBER,
	.summary = "Switch a disabled link on again",
	.examples = "ibsmctl enable leaf01 21\n"
		    "ibsmctl enable node07\n",
	.options = wait_options,
	.run = run_enable,
};
