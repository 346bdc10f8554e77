/*
 * Each input is what a hostile agent answers to a visit of congestion control, reply after reply,
 * and then to the performance manager. A visit must end, whatever it is told.
 */
#include <assert.h>
#include <errno.h>

#include "base/alloc.h"
#include "mad/port_counters.h"
#include "sm/congestion/visit.h"
#include "tests/fuzz/input_file.h"
#include "tests/support/loop_virtual.h"
#include "tests/support/store_memory.h"

/* For each of three keys: the capabilities, and a Get and a Set of the key and of each block. */
enum { MOST_REQUESTS = 3 * (1 + 2 * (2 + DELAY_TABLE_MAX_ENTRIES / CONGESTION_BLOCK_ENTRIES)) };
enum { DATA_AT = 64, FUZZED_BYTES = 76 };

static const struct keyring *empty_keyring(void)
{
	static struct keyring *keyring;

	if (!keyring)
		keyring_create(&(struct keyring_setup){ .loop = loop_virtual_create(),
							.store = store_memory_create(),
							.secret = &(struct secret){ 0 } },
			       &keyring, NULL);
	return keyring;
}

/* The reply is the request, as from an agent that obeys, until the input changes it. */
static int answer(uint8_t *mad, const uint8_t **data, const uint8_t *end)
{
	static const int results[] = { 0, 0, -ETIMEDOUT, -EREMOTEIO };
	uint8_t choice = *data < end ? *(*data)++ : 0;

	wire_put16(mad + 4, choice);
	for (size_t i = 0; choice % 4 == 1 && i < FUZZED_BYTES && *data < end; i++)
		mad[DATA_AT + i] = *(*data)++;
	return results[choice % 4];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct congestion_options options = { .sw.control_map = 0x1f, .ca.control_map = 5 };
	const uint8_t *end = data + size;

	if (size < 3)
		return 0;
	options.cct.count = data[1] * 4U;

	struct visit_goal goal = { .options = data[0] & 1 ? &options : NULL,
				   .wants_key = data[0] & 0x81,
				   .keys = { empty_keyring(), 0x11, data[0] & 2, data[0] & 4 },
				   .is_switch = data[0] & 8,
				   .port_count = MIN(data[2], NODE_MAX_PORTS),
				   .may_write = data[0] & 16 };
	struct visit visit = { 0 };

	data += 3;
	for (int requests = 0; visit.step != STEP_DONE; requests++) {
		uint8_t mad[MAD_BYTES] = { 0 };

		visit_next_request(&visit, &goal, mad);
		assert(requests < MOST_REQUESTS);
		assert(goal.may_write || mad_header_decode(mad).method == UMAD_METHOD_GET);

		int result = answer(mad, &data, end);

		visit_take_reply(&visit, &goal, result, result == -ETIMEDOUT ? NULL : mad);
		port_counters_redirect(mad);
	}
	return 0;
}
