#include "cli/ibsmctl/change/unapplied.h"

#include "cli/ibsmctl/phrases.h"

int unapplied_await(const struct invocation *call, uint16_t pkey, struct reply *reply,
		    json_t *report)
{
	if (option_given(call, "no-wait"))
		return EXIT_SOUND;
	if (json_get_flag(reply->result, "applied")) {
		json_put_count(report, "unapplied_count", 0);
		json_put(report, "unapplied", json_array());
		return EXIT_SOUND;
	}

	/* Even if the wait times out, go on to ask which ports lack their keys. */
	int status = client_wait_for_round(call, "applying the change", reply);

	reply_clear(reply);
	if (status != EXIT_TROUBLE)
		status = client_call(call, "unapplied_ports", json_pack("{si}", "pkey", pkey),
				     reply);
	if (status)
		return status;

	json_int_t count = json_get_integer(reply->result, "count");

	json_put_count(report, "unapplied_count", (uint64_t)count);
	json_object_set(report, "unapplied", reply->items);
	for (size_t i = 0; i < json_array_size(reply->items); i++) {
		const json_t *item = json_array_get(reply->items, i);

		command_fail(0, "%s %s", phrase_label(json_object_get(item, "at")).text,
			     json_get_text(item, "text"));
	}
	if (count)
		return command_fail(EXIT_UNSOUND, "%s not hold the result; the daemon keeps trying",
				    phrase_count(count, "port does", "ports do").text);
	if (pkey && !json_get_flag(reply->result, "master"))
		return command_fail(EXIT_UNSOUND, "the daemon is no longer master");
	return EXIT_SOUND;
}
