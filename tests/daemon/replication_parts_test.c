/* The packets, streams and deltas of replication, each on its own. */
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "mad/replication.h"
#include "sm/replication/packet.h"
#include "sm/replication/stream.h"
#include "sm/replication/text_delta.h"
#include "tests/support/test.h"

enum { SEEDS = 50, LINES = 20, PACKETS_IN_FLIGHT = 16 };

static bool opens(const uint8_t *mad, const struct packet_key *shared, uint64_t standby_nonce)
{
	uint8_t payload[PACKET_PAYLOAD_BYTES];
	struct packet_header header;

	if (!packet_read_header(mad, MAD_BYTES, &header))
		return false;

	struct packet_key key = packet_key_for(shared, &header, standby_nonce);

	return packet_open(mad, &key, payload);
}

static void a_packet_opens_only_unchanged_and_with_its_keys(void **state)
{
	const struct packet_key shared = { { 1 } }, other = { { 2 } };
	const struct packet_header header = { PACKET_TO_STANDBY, 3, 4, 5 };
	const struct packet_key key = packet_key_for(&shared, &header, 6);
	uint8_t mad[MAD_BYTES];

	packet_seal(mad, &header, &key, (uint8_t[PACKET_PAYLOAD_BYTES]){ 0 });
	assert_true(opens(mad, &shared, 6));
	assert_false(opens(mad, &other, 6));
	assert_false(opens(mad, &shared, 7));
	for (unsigned int bit = 8 * REPLICATION_DATA_AT; bit < 8 * MAD_BYTES; bit++) {
		mad[bit / 8] ^= (uint8_t)(1 << bit % 8);
		assert_false(opens(mad, &shared, 6));
		mad[bit / 8] ^= (uint8_t)(1 << bit % 8);
	}
	/* Sent back to where it came from. */
	wire_put16(mad + offsetof(struct umad_hdr, attr_id), PACKET_TO_MASTER);
	assert_false(opens(mad, &shared, 6));
}

static char *random_text(struct rng *rng, size_t length)
{
	char *text = xcalloc(length + 1, 1);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)('a' + rng_below(rng, 4));
	return text;
}

/* A packet stays in flight until another takes its place, so it arrives late, often or never. */
static void carry(struct rng *rng, struct stream *from, struct stream_packet *in_flight,
		  struct stream *to)
{
	if (!rng_below(rng, 40))
		stream_rewind(from);
	in_flight[rng_below(rng, PACKETS_IN_FLIGHT)] = stream_next_packet(from);
	stream_take_packet(to, &in_flight[rng_below(rng, PACKETS_IN_FLIGHT)]);
}

static void lines_arrive_whole_and_in_order(void **state)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		/* The numbers are about to wrap around. */
		struct stream sender = { .first_number = UINT32_MAX - 20 };
		struct stream receiver = { .expected = sender.first_number };
		struct stream_packet forth[PACKETS_IN_FLIGHT] = { 0 }, back[PACKETS_IN_FLIGHT];
		struct rng rng = { seed };
		char *lines[LINES];
		size_t written = 0, read = 0;

		for (size_t i = 0; i < PACKETS_IN_FLIGHT; i++)
			back[i] = stream_next_packet(&receiver);
		for (int steps = 0; read < LINES; steps++) {
			assert_true(steps < 1000000);
			if (written < LINES && !rng_below(&rng, 30)) {
				lines[written] =
					random_text(&rng, rng_below(&rng, 20 * SEGMENT_BYTES));
				stream_write(&sender, lines[written++]);
			}
			carry(&rng, &sender, forth, &receiver);
			for (char *line; (line = stream_read(&receiver)); free(line)) {
				assert_true(read < written);
				assert_string_equal(line, lines[read]);
				free(lines[read++]);
			}
			carry(&rng, &receiver, back, &sender);
		}
		stream_release(&sender);
		stream_release(&receiver);
	}
}

static void a_delta_gives_the_new_text_and_is_as_small_as_the_change(void **state)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct rng rng = { seed };
		uint32_t length = rng_below(&rng, 20000), cut = rng_below(&rng, length + 1);
		uint32_t resume = cut + rng_below(&rng, length - cut + 1);
		char *old = random_text(&rng, length), *added = random_text(&rng, seed % 3 * 50);
		char *new = xasprintf("%.*s%s%s", (int)cut, old, added, old + resume);
		json_t *delta = text_delta_create(old, new);
		char *result = text_delta_apply(old, delta, strlen(new));

		assert_string_equal(result, new);
		assert_in_range(json_dumpb(delta, NULL, 0, JSON_COMPACT), 0, strlen(added) + 500);
		if (*new)
			assert_null(text_delta_apply(old, delta, strlen(new) - 1));
		json_decref(delta);
		free(result);
		free(new);
		free(added);
		free(old);
	}
}

static void a_delta_cannot_reach_beyond_the_old_text(void **state)
{
	static const char *const deltas[] = { "[[2, 3]]", "[[-1, 1]]", "[[1, -1]]", "[7]", "{}" };

	for (size_t i = 0; i < ARRAY_SIZE(deltas); i++) {
		json_t *delta = json_loads(deltas[i], 0, NULL);

		assert_null(text_delta_apply("abcd", delta, 100));
		json_decref(delta);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_packet_opens_only_unchanged_and_with_its_keys),
		cmocka_unit_test(lines_arrive_whole_and_in_order),
		cmocka_unit_test(a_delta_gives_the_new_text_and_is_as_small_as_the_change),
		cmocka_unit_test(a_delta_cannot_reach_beyond_the_old_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
