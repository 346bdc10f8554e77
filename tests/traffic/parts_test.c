/* The parts of the traffic simulator that stand alone. */
#include "base/alloc.h"
#include "base/rng.h"
#include "tests/traffic/trial.h"
#include "traffic/agenda.h"
#include "traffic/matching.h"
#include "traffic/physical.h"

static void encoding_takes_its_part(void **state)
{
	const double four_lanes_gbps[SPEED_COUNT] = { 0,	  8,   16,  32,	 40,
						      600.0 / 11, 100, 200, 400, 800 };

	assert_exact(physical_signal_gbps((struct physical_rate){ 12, SPEED_SDR }), 30);
	assert_exact(physical_data_gbps((struct physical_rate){ 12, SPEED_SDR }), 24);
	for (unsigned int speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		assert_exact(physical_data_gbps((struct physical_rate){ 4, (uint8_t)speed }),
			     four_lanes_gbps[speed]);
}

/* Delays of every magnitude up to the limit, among them none at all. */
static void check_order(unsigned int delay_bits, uint32_t population)
{
	struct agenda *agenda = agenda_create(NULL);
	struct agenda_event last = { 0 };
	const struct agenda_event *event;
	struct rng rng = { delay_bits };
	uint32_t added = 0, taken = 0;

	do {
		while (added < 50000 && added - taken < population) {
			uint64_t delay_ps =
				rng_next(&rng) % (UINT64_C(1) << rng_below(&rng, delay_bits));

			agenda_add(agenda, last.time_ps + delay_ps, NULL, 0, ++added);
		}
		event = agenda_take(agenda);
		if (event) {
			assert_true(
				event->time_ps > last.time_ps ||
				(event->time_ps == last.time_ps && event->amount > last.amount));
			last = *event;
			taken++;
		}
	} while (event);
	assert_int_equal(taken, 50000);
	agenda_destroy(agenda);
}

static void events_come_by_time_and_then_as_added(void **state)
{
	for (unsigned int bits = 4; bits <= 52; bits += 8) {
		check_order(bits, 3);
		check_order(bits, 2000);
	}
}

static uint32_t best_by_search(const uint32_t *weights, unsigned int rows, unsigned int columns,
			       unsigned int taken)
{
	uint32_t best = 0;

	for (unsigned int column = 0; rows && column < columns; column++) {
		if (taken >> column & 1)
			continue;
		uint32_t sum = weights[column] + best_by_search(weights + columns, rows - 1,
								columns, taken | 1U << column);

		best = MAX(best, sum);
	}
	return best;
}

static void matchings_have_the_greatest_weight(void **state)
{
	struct rng rng = { 1 };

	for (unsigned int round = 0; round < 1000; round++) {
		unsigned int columns = 1 + rng_below(&rng, 6), rows = 1 + rng_below(&rng, columns);
		unsigned int chosen[6], taken = 0;
		uint32_t weights[36], sum = 0;

		for (size_t i = 0; i < ARRAY_SIZE(weights); i++)
			weights[i] = rng_below(&rng, 2) ? rng_below(&rng, 20) : 0;
		crossbar_match(weights, rows, columns, chosen);
		for (unsigned int row = 0; row < rows; row++) {
			assert_false(taken >> chosen[row] & 1);
			taken |= 1U << chosen[row];
			sum += weights[row * columns + chosen[row]];
		}
		assert_int_equal(sum, best_by_search(weights, rows, columns, 0));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(encoding_takes_its_part),
		cmocka_unit_test(events_come_by_time_and_then_as_added),
		cmocka_unit_test(matchings_have_the_greatest_weight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
