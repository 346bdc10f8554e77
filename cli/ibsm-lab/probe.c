/* ibsm-lab probe: who would receive a packet. */
#include "cli/common/output.h"
#include "cli/ibsm-lab/commands.h"
#include "sim/server/client.h"

enum { DEFAULT_PKEY = 0xffff };

static void print_result(const json_t *result)
{
	const json_t *receivers = json_object_get(result, "receivers");
	const json_t *drop = json_object_get(result, "dropped");

	if (json_array_size(receivers))
		output_rows(receivers, "RECEIVER|GUID|>PORT|>LID|>COPIES",
			    "description|guid|port|lid|copies");
	if (json_is_object(drop))
		output_line("Dropped at \"%s\" (%s) port %lld: %s",
			    json_string_value(json_object_get(drop, "description")),
			    json_string_value(json_object_get(drop, "guid")),
			    json_integer_value(json_object_get(drop, "port")),
			    json_string_value(json_object_get(drop, "reason")));
}

static bool is_sound(const json_t *result)
{
	const json_t *receivers = json_object_get(result, "receivers"), *receiver;
	size_t index;

	json_array_foreach(receivers, index, receiver)
		if (json_integer_value(json_object_get(receiver, "copies")) > 1)
			return false;
	return json_array_size(receivers) && !json_is_true(json_object_get(result, "loop"));
}

static int run(const struct invocation *call)
{
	json_t *request = json_pack("{ss ss ss si si si sb}", "command", "probe", "source",
				    call->arguments[0], "destination", call->arguments[1], "pkey",
				    (int)option_number(call, "pkey", DEFAULT_PKEY), "sl",
				    (int)option_number(call, "sl", 0), "payload",
				    (int)option_number(call, "payload", 0), "forged",
				    option_given(call, "forge"));
	struct error error;
	json_t *result;

	if (lab_client_ask(request, &result, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);

	int status = is_sound(result) ? EXIT_SOUND : EXIT_UNSOUND;

	if (call->json) {
		output_json(result);
	} else {
		print_result(result);
		json_decref(result);
	}
	return status;
}

static const struct command_option options[] = {
	{ "pkey", "KEY", "the partition (default 0xffff)", VALUE_NUMBER, .min = 1, .max = 0xffff },
	{ "forge", .help = "send KEY as it is, even if the source does not hold it" },
	{ "sl", "N", "the service level (default 0)", VALUE_NUMBER, .max = 15 },
	{ "payload", "BYTES", "to hold against each link's MTU", VALUE_NUMBER, .max = 4096 },
	{ 0 },
};

const struct command probe_command = {
	.name = "probe",
	.arguments = "NODE DESTINATION",
	.min_arguments = 2,
	.max_arguments = 2,
	.summary = "Say who would receive a unicast or multicast packet",
	.details =
		"DESTINATION is a node, a LID or a multicast LID. The exit status is 1 if nobody\n"
		"receives the packet, somebody receives it twice, or it loops.\n",
	.examples = "ibsm-lab probe node00000 node00007 --pkey 0x8001\n"
		    "ibsm-lab probe node00000 0xc000\n",
	.options = options,
	.run = run,
};
