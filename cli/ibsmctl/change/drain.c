/* drain and undrain. */
#include "cli/common/output.h"
#include "cli/ibsmctl/change/places.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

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
	else if (entry_is(drain, "safe"))
		output_line("%s is drained, and safe to unplug.", subject.text);
	else if (entry_is(drain, "in_use") && hosts)
		output_line("%s is drained, but NOT safe to unplug: %s no other way%s.",
			    subject.text, phrase_count(hosts, "host has", "hosts have").text,
			    has_company ? " that is not drained" : "");
	else if (entry_is(drain, "in_use"))
		output_line(
			"%s is drained, but NOT safe to unplug: %s no other way.", subject.text,
			phrase_count(json_get_integer(drain, "routes"), "route has", "routes have")
				.text);
	else if (entry_is(drain, "moving"))
		output_line("%s is being drained; do not unplug it yet.", subject.text);
	else
		output_line(
			"%s is NOT safe to unplug: this daemon is not the master. Drain it there too.",
			subject.text);
	entry_print_reason(drain);
}

static int list_drains(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "drains", NULL, &reply);

	if (status)
		return status;
	entries_warn_if_unsaved(&reply);
	if (call->json)
		output_json(json_incref(reply.items));
	else if (!json_array_size(reply.items))
		output_line("Nothing is drained.");
	for (size_t i = 0; !call->json && i < json_array_size(reply.items); i++)
		print_drain(json_array_get(reply.items, i), json_array_size(reply.items) > 1);
	reply_clear(&reply);
	return EXIT_SOUND;
}

static int print_outcome(const struct invocation *call, const json_t *places, const json_t *drains)
{
	json_t *changed = json_array();
	int status = EXIT_SOUND;

	for (size_t i = 0; i < json_array_size(places); i++) {
		json_t *drain = places_entry_of(drains, json_array_get(places, i));

		if (!entry_is(drain, "safe") && !option_given(call, "no-wait"))
			status = EXIT_UNSOUND;
		if (!drain)
			command_fail(0, "someone has undrained it meanwhile");
		else if (!call->json)
			print_drain(drain, json_array_size(drains) > 1);
		json_array_append(changed, drain);
	}
	if (call->json && (places_may_be_several(call) || json_array_size(changed) != 1))
		output_json(json_incref(changed));
	else if (call->json)
		output_json(json_incref(json_array_get(changed, 0)));
	json_decref(changed);
	return status;
}

static int run_drain(const struct invocation *call)
{
	if (!call->argument_count)
		return list_drains(call);

	json_t *places = json_array();
	struct reply reply = { 0 };
	int status = places_find(call, NODE_IS_SWITCH, places);

	if (!status)
		status = places_change(call, places, "drains", "moving", &reply);
	if (!status)
		status = print_outcome(call, places, reply.items);
	reply_clear(&reply);
	json_decref(places);
	return status;
}

static void print_undrained(const json_t *places, const json_t *drains)
{
	for (size_t i = 0; i < json_array_size(places); i++) {
		const json_t *drain = places_entry_of(drains, json_array_get(places, i));

		output_line("%s is no longer drained.",
			    phrase_place(json_object_get(drain, "at")).text);
	}
}

static int run_undrain(const struct invocation *call)
{
	json_t *places = json_array();
	struct reply before = { 0 }, after = { 0 };
	int status = client_call(call, "drains", NULL, &before);

	if (!status)
		status = places_find_among(call, before.items, NODE_IS_SWITCH, places);
	if (!status)
		status = places_change(call, places, "drains", "moving", &after);
	if (!status && call->json)
		output_json(json_pack("{sb}", "drained", false));
	else if (!status)
		print_undrained(places, before.items);
	reply_clear(&before);
	reply_clear(&after);
	json_decref(places);
	return status;
}

static const struct command_option drain_options[] = {
	{ .name = "force", .help = "even if hosts on other switches have no other way" },
	REASON_OPTION,
	{ 0 },
};

const struct command drain_command = {
	.name = "drain",
	.arguments = "[SWITCHES... | NODE PORT]",
	.max_arguments = ANY_NUMBER,
	.summary = "Move all routes off switches or a cable, or list the drains",
	.details = "It exits with 0 once that is safe to unplug, and with 1 if something has no\n"
		   "other way. A drain lasts until \"undrain\", also when the daemon restarts.\n",
	.examples = "ibsmctl drain spine03\n"
		    "ibsmctl drain 'spine[04-06]' --reason 'firmware update'\n"
		    "ibsmctl drain leaf01 21\n"
		    "ibsmctl drain\n",
	.options = drain_options,
	.shared_options = wait_options,
	.run = run_drain,
};

const struct command undrain_command = {
	.name = "undrain",
	.arguments = "SWITCHES... | NODE PORT",
	.min_arguments = 1,
	.max_arguments = ANY_NUMBER,
	.summary = "Put a drained switch or cable back into use",
	.examples = "ibsmctl undrain spine03\n"
		    "ibsmctl undrain leaf01 21\n",
	.options = wait_options,
	.run = run_undrain,
};
