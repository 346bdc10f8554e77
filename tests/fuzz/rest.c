/* Each input is a method's byte, then a line with a path, a line with credentials, and a body. */
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "sm/rest/rest.h"
#include "sm/store/api_tokens.h"
#include "tests/fuzz/input_file.h"
#include "tests/support/rig.h"

enum { INPUTS_PER_RIG = 200 };

static struct rig *rig;
static char *credentials;

static void start_afresh(void)
{
	json_t *edits = json_object();
	struct change_ticket ticket = { 0 };

	if (rig)
		rig_destroy(rig);
	free(credentials);
	credentials = xasprintf("Basic %s", api_token_create(edits, "fuzzer", 1).text);
	rig = rig_create(rig_fabric("fattree2 4"), NULL);
	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ .partitions = "storage=0x30, ipoib, indx0: 0x11=full;" });
	table_store_commit(manager_tables(rig->managers[0]), edits, "a test", "a token", &ticket);
	rig_settle(rig, SECONDS(5));
	assert(!ticket.result);
	json_decref(edits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static unsigned int inputs;

	if (!size)
		return 0;
	if (inputs++ % INPUTS_PER_RIG == 0)
		start_afresh();

	char *text = memcpy(xcalloc(size, 1), data + 1, size - 1), *rest = text;
	const char *path = strsep(&rest, "\n"), *given = strsep(&rest, "\n");
	bool has_token = !given || !*given;
	struct rest_request request = { .method = data[0] & 3,
					.path = path,
					.authorization = has_token ? credentials : given,
					.wants_guids = data[0] & 4,
					.wants_qos = data[0] & 8,
					.body = rest,
					.body_length =
						rest ? size - 1 - (size_t)(rest - text) : 0 };
	const struct config *before = config_ref(manager_config(rig->managers[0]));
	struct rest_call *call = rest_call_create(rig->managers[0], &request);
	enum rest_status status;
	const json_t *body;

	free(text);
	do {
		rig_run(rig, MILLISECONDS(10));
		status = rest_call_reply(call, &body);
	} while (!status);
	assert(status < REST_UNAVAILABLE && has_token == (status != REST_UNAUTHORIZED));
	assert((status == REST_OK && request.method != REST_GET) ||
	       manager_config(rig->managers[0]) == before);
	rest_call_destroy(call);
	config_unref(before);
	return 0;
}
