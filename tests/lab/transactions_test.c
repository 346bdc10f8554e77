/* The window and the retries of mad/transactions.c, as the lab's kernel and devices see them. */
#include <errno.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "mad/transactions.h"
#include "tests/lab/fixture.h"
#include "tests/support/test.h"

enum { TIMEOUT_MS = 200, RETRIES = 3, CROWD = 1000 };

/* Asks one node for its NodeInfo, again and again. */
struct asker {
	struct fixture *fixture;
	struct mad_stream *stream;
	uint32_t node;
	unsigned int left;
	bool as_many_targets, as_probes, once, gives_up;
	unsigned int asked, answered, failed, overdue;
};

static bool next(void *context, struct mad_request *request)
{
	struct asker *asker = context;

	if (!asker->left)
		return false;
	asker->left--;
	fixture_make_smp(asker->fixture, request->mad, asker->node, UMAD_METHOD_GET,
			 UMAD_SM_ATTR_NODE_INFO, 0);
	request->address.lid = MAD_PERMISSIVE_LID;
	request->once = asker->once;
	request->detail = asker->asked++;
	if (!asker->as_probes)
		request->target =
			(asker->node + 1ULL) << 32 | (asker->as_many_targets * asker->asked);
	return true;
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct asker *asker = context;

	if (!asker->as_many_targets && !asker->as_probes)
		assert_int_equal(request->detail, asker->answered + asker->failed);
	*(result ? &asker->failed : &asker->answered) += 1;
}

static bool overdue(void *context, struct mad_request *request)
{
	struct asker *asker = context;

	asker->overdue++;
	return !asker->gives_up;
}

static unsigned int removals;

static void on_received(void *context, const uint8_t *mad, size_t length,
			const struct mad_address *from)
{
	transactions_received(context, mad);
}

static void on_expired(void *context, const struct mad_header *header)
{
	transactions_expired(context, header);
}

static void on_removed(void *context)
{
	removals++;
	transactions_set_port(context, NULL);
}

static struct transactions *open_window(struct fixture *fixture, unsigned int window, bool is_hard)
{
	struct transaction_limits limits = { window, 1, 3, TIMEOUT_MS, RETRIES, is_hard };

	fixture_restart(fixture, LAB_PROFILE_CURRENT);

	struct transactions *all = transactions_create(fixture->loop, &limits);

	fixture->manager.port->receiver =
		(struct mad_receiver){ on_received, on_expired, on_removed, all };
	transactions_set_port(all, fixture->manager.port);
	return all;
}

static void start(struct asker *asker, struct transactions *all, enum mad_priority priority)
{
	static const struct mad_stream_handlers handlers = { .next = next,
							     .reply = reply,
							     .overdue = overdue };

	asker->stream = mad_stream_create(all, &handlers, asker);
	mad_stream_set_priority(asker->stream, priority);
	mad_stream_wake(asker->stream);
}

static void close_window(struct fixture *fixture, struct transactions *all)
{
	assert_int_equal(lab_record(fixture->lab)->broken, 0);
	inbox_close(&fixture->manager);
	transactions_destroy(all);
}

static void a_reply_to_any_attempt_counts(void **state)
{
	for (unsigned int delay_ms = 5; delay_ms < 1000; delay_ms += 66) {
		for (int once = 0; once < 2; once++) {
			struct fixture *fixture = *state;
			struct transactions *all = open_window(fixture, 4, true);
			struct asker asker = { fixture, .node = RIGHT, .left = 20, .once = once };

			lab_slow_down(fixture->lab, RIGHT, MILLISECONDS(delay_ms));
			start(&asker, all, MAD_PRIORITY_NORMAL);
			fixture_wait_ms(fixture, 20000);
			assert_int_equal(asker.answered + asker.failed, 20);
			assert_int_equal(asker.answered,
					 delay_ms < TIMEOUT_MS * (RETRIES + 1) ? 20 : 0);
			assert_int_equal(asker.overdue > 0, delay_ms > TIMEOUT_MS);
			if (once)
				assert_int_equal(lab_record(fixture->lab)->smps, 20);
			mad_stream_destroy(asker.stream);
			close_window(fixture, all);
		}
	}
}

static void a_stream_may_give_up_after_the_first_timeout(void **state)
{
	for (int once = 0; once < 2; once++) {
		struct fixture *fixture = *state;
		struct transactions *all = open_window(fixture, 4, true);
		struct asker asker = { fixture, .node = FAR, .left = 1, .once = once,
				       .gives_up = true };

		lab_mute(fixture->lab, FAR, true);
		start(&asker, all, MAD_PRIORITY_NORMAL);
		fixture_wait_ms(fixture, TIMEOUT_MS + 1);
		assert_int_equal(asker.failed, 1);
		fixture_wait_ms(fixture, 2000);
		assert_int_equal(asker.failed, 1);
		assert_int_equal(asker.overdue, 1);
		assert_int_equal(lab_record(fixture->lab)->smps, 1);
		mad_stream_destroy(asker.stream);
		close_window(fixture, all);
	}
}

static void an_abandoned_request_frees_its_target_at_once(void **state)
{
	struct fixture *fixture = *state;
	struct transactions *all = open_window(fixture, 4, true);
	struct asker asker = { fixture, .node = FAR, .left = 2, .once = true };

	lab_mute(fixture->lab, FAR, true);
	start(&asker, all, MAD_PRIORITY_URGENT);
	fixture_wait_ms(fixture, 20);
	lab_mute(fixture->lab, FAR, false);
	mad_stream_abandon(asker.stream, NULL);
	asker.asked = 0;
	asker.left = 1;
	fixture_wait_ms(fixture, 1);
	assert_int_equal(asker.answered, 1);
	fixture_wait_ms(fixture, 2000);
	assert_int_equal(asker.answered + asker.failed + asker.overdue, 1);
	assert_int_equal(lab_record(fixture->lab)->smps, 2);
	mad_stream_destroy(asker.stream);
	close_window(fixture, all);
}

enum trouble { MUTE, MUTE_AND_UNKNOWN, SLOW, BUSY, TROUBLES };

static void ask_beside_a_crowd(struct fixture *fixture, unsigned int window, bool is_hard,
			       enum trouble trouble)
{
	struct transactions *all = open_window(fixture, window, is_hard);
	struct asker crowd = { fixture, .node = FAR, .left = CROWD, .as_many_targets = true,
			       .as_probes = trouble == MUTE_AND_UNKNOWN };
	struct asker healthy = { fixture, .node = LEFT };

	lab_mute(fixture->lab, FAR, trouble == MUTE || trouble == MUTE_AND_UNKNOWN);
	lab_slow_down(fixture->lab, FAR, trouble == SLOW ? MILLISECONDS(300) : 0);
	lab_set_noise(fixture->lab, FAR, &(struct lab_noise){ .busy = trouble == BUSY });
	start(&crowd, all, MAD_PRIORITY_NORMAL);
	start(&healthy, all, MAD_PRIORITY_URGENT);
	/* Each burst finds the wire as full as the crowd can make it. */
	for (unsigned int burst = 1; burst <= 10; burst++) {
		fixture_wait_ms(fixture, 77);
		healthy.left = 100;
		mad_stream_wake(healthy.stream);
		fixture_wait_ms(fixture, is_hard ? 4 : 30);
		assert_int_equal(healthy.answered, 100 * burst);
	}
	fixture_wait_ms(fixture, CROWD * TIMEOUT_MS * (RETRIES + 1));
	assert_int_equal(crowd.answered + crowd.failed, CROWD);
	assert_in_range(lab_record(fixture->lab)->most_smps_in_flight, 2, is_hard ? window : 127);
	mad_stream_destroy(crowd.stream);
	mad_stream_destroy(healthy.stream);
	close_window(fixture, all);
}

static void urgent_requests_do_not_wait_for_a_crowd(void **state)
{
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
		ask_beside_a_crowd(*state, 2, true, trouble);
		ask_beside_a_crowd(*state, 4, true, trouble);
		ask_beside_a_crowd(*state, 16, false, trouble);
	}
}

static void a_port_that_cannot_send_is_reported_as_removed(void **state)
{
	struct fixture *fixture = *state;
	struct transactions *all = open_window(fixture, 16, false);
	struct asker asker = { fixture, .node = LEFT, .left = 1 };

	removals = 0;
	lab_set_quirks(fixture->lab, NEAR, QUIRK_SILENT_REMOVAL, true);
	lab_reset_device(fixture->lab, NEAR);
	fixture_wait_ms(fixture, 100);
	assert_int_equal(removals, 0);
	start(&asker, all, MAD_PRIORITY_NORMAL);
	fixture_wait_ms(fixture, 100);
	assert_int_equal(removals, 1);
	assert_int_equal(asker.failed, 1);
	mad_stream_destroy(asker.stream);
	close_window(fixture, all);
}

static void disturb(struct fixture *fixture, struct asker *asker, struct rng *rng)
{
	struct lab_noise noise = { .loss = 0.3 * rng_unit(rng),
				   .busy = rng_unit(rng),
				   .duplicate = 0.2,
				   .delay = 0.1,
				   .delay_us = MILLISECONDS(500) };

	switch (rng_below(rng, 5)) {
	case 0:
		lab_set_noise(fixture->lab, asker->node, rng_below(rng, 2) ? &noise : NULL);
		break;
	case 1:
		lab_mute(fixture->lab, asker->node, !rng_below(rng, 3));
		break;
	case 2:
		if (rng_below(rng, 2))
			mad_stream_cancel(asker->stream);
		else
			mad_stream_abandon(asker->stream, NULL);
		asker->asked = asker->answered = asker->failed = 0;
		break;
	case 3:
		mad_stream_set_priority(asker->stream, rng_below(rng, MAD_PRIORITIES));
		break;
	default:
		asker->left += rng_below(rng, 400);
	}
	mad_stream_wake(asker->stream);
}

static void every_request_ends_once_within_the_hard_limit(void **state)
{
	for (uint64_t seed = 1; seed <= 30; seed++) {
		struct fixture *fixture = *state;
		struct rng rng = { seed };
		unsigned int window = 1 + rng_below(&rng, 8);
		struct transactions *all = open_window(fixture, window, true);
		struct asker askers[6];

		for (size_t i = 0; i < ARRAY_SIZE(askers); i++) {
			askers[i] = (struct asker){ fixture,
						    .node = 1 + rng_below(&rng, 4),
						    .as_many_targets = true,
						    .as_probes = !rng_below(&rng, 3),
						    .once = !rng_below(&rng, 3),
						    .gives_up = !rng_below(&rng, 3) };
			start(&askers[i], all, rng_below(&rng, MAD_PRIORITIES));
		}
		for (unsigned int step = 0; step < 60; step++) {
			disturb(fixture, &askers[rng_below(&rng, ARRAY_SIZE(askers))], &rng);
			fixture_wait_ms(fixture, rng_below(&rng, 300));
		}
		while (loop_virtual_step(fixture->loop, UINT64_MAX))
			;
		for (size_t i = 0; i < ARRAY_SIZE(askers); i++) {
			if (askers[i].left ||
			    askers[i].asked != askers[i].answered + askers[i].failed)
				fail_msg("seed %u leaves stream %zu waiting", (unsigned int)seed,
					 i);
			mad_stream_destroy(askers[i].stream);
		}
		assert_in_range(lab_record(fixture->lab)->most_smps_in_flight, 1, window);
		close_window(fixture, all);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_reply_to_any_attempt_counts),
		FIXTURE_TEST(a_stream_may_give_up_after_the_first_timeout),
		FIXTURE_TEST(an_abandoned_request_frees_its_target_at_once),
		FIXTURE_TEST(urgent_requests_do_not_wait_for_a_crowd),
		FIXTURE_TEST(a_port_that_cannot_send_is_reported_as_removed),
		FIXTURE_TEST(every_request_ends_once_within_the_hard_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
