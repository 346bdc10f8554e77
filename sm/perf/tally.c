#include "sm/perf/tally.h"

#include <string.h>

#include "base/alloc.h"
#include "base/loop.h"

#define RECENT_US SECONDS(3600)
/* Errors that pause for this long are separate bursts, and do not keep rising. */
#define PAUSE_US SECONDS(600)

enum {
	SWEEPS_UNTIL_FAILING = 3,
	SIGNAL_COUNTERS = 1 << COUNTER_SYMBOL_ERRORS | 1 << COUNTER_LINK_RECOVERIES |
			  1 << COUNTER_RECEIVE_ERRORS | 1 << COUNTER_INTEGRITY_ERRORS |
			  1 << COUNTER_BUFFER_OVERRUNS,
	/* Overruns also come of wrong flow control, which another cable would not cure. */
	CABLE_COUNTERS = SIGNAL_COUNTERS & ~(1 << COUNTER_BUFFER_OVERRUNS),
};

bool tally_shows_bad_signal(enum port_counter counter)
{
	return SIGNAL_COUNTERS >> counter & 1;
}

bool tally_shows_faults(enum port_counter counter)
{
	/* Multicast makes relay errors, and any burst of management packets makes VL15 drops. */
	return counter < ERROR_COUNTERS && counter != COUNTER_RELAY_ERRORS &&
	       counter != COUNTER_VL15_DROPS;
}

static void forget_old_errors(struct tally *tally, uint64_t now_us)
{
	bool has_errors = false;

	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		has_errors |= tally->recent[counter] != 0;
	if (has_errors && now_us - tally->recent_since_us < RECENT_US)
		return;
	memset(tally->recent, 0, sizeof(tally->recent));
	tally->alarms = 0;
	tally->recent_since_us = now_us;
}

/* A counter that has fallen was reset, and has counted its present value since. */
static uint64_t advance(struct tally *tally, enum port_counter counter, uint64_t value)
{
	uint64_t previous = tally->readings[counter];
	uint64_t rise = value >= previous ? value - previous : value;

	tally->readings[counter] = value;
	tally->totals[counter] += rise;
	return rise;
}

static void note_rise(struct tally *tally, enum port_counter counter, uint64_t rise, double seconds)
{
	if (tally_shows_faults(counter))
		tally->recent[counter] += (uint32_t)MIN(rise, UINT32_MAX - tally->recent[counter]);
	else if (counter == COUNTER_TRANSMIT_DATA)
		tally->transmit_rate = (double)rise * DATA_UNIT_BYTES / seconds;
	else if (counter == COUNTER_RECEIVE_DATA)
		tally->receive_rate = (double)rise * DATA_UNIT_BYTES / seconds;
	else if (counter == COUNTER_TRANSMIT_WAIT)
		tally->wait_rate = (double)rise / seconds;
}

struct tally_outcome tally_add(struct tally *tally, const struct counter_reading *reading,
			       unsigned int error_threshold)
{
	uint64_t *read_us = reading->is_narrow ? &tally->narrow_read_us : &tally->wide_read_us;
	double seconds = (double)MAX(reading->time_us - *read_us, 1) / 1e6;
	struct tally_outcome outcome = { 0 };

	forget_old_errors(tally, reading->time_us);
	tally->saturated &= ~reading->counters;
	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++) {
		uint64_t value = reading->values[counter];
		uint64_t max = reading->is_narrow ? port_counter_narrow_max(counter) : UINT64_MAX;
		uint32_t bit = 1U << counter;

		if (!(reading->counters & bit))
			continue;
		if (value == max)
			tally->saturated |= bit;
		if (reading->is_narrow && value > max / 2)
			outcome.nearly_full |= bit;

		uint64_t rise = advance(tally, counter, value);
		if (!(tally->known & bit) || (tally->is_forgiven && counter < ERROR_COUNTERS))
			continue;
		tally->signal_rose |= rise && bit & CABLE_COUNTERS;
		note_rise(tally, counter, rise, seconds);
		if (counter == COUNTER_TRANSMIT_WAIT)
			outcome.waited = rise;
		if (error_threshold && counter < ERROR_COUNTERS &&
		    tally->recent[counter] >= error_threshold)
			outcome.new_alarms |= bit & ~tally->alarms;
	}
	tally->alarms |= outcome.new_alarms;
	tally->known |= reading->counters;
	*read_us = reading->time_us;
	return outcome;
}

static void follow_signal(struct tally *tally, uint64_t now_us)
{
	/* A counter that is stuck at its maximum cannot show that the errors have stopped. */
	if (tally->signal_rose || tally->saturated & CABLE_COUNTERS)
		tally->signal_rose_us = now_us;
	if (tally->signal_rose)
		tally->rising_sweeps = (uint8_t)MIN(tally->rising_sweeps + 1, SWEEPS_UNTIL_FAILING);
	else if (now_us >= tally->signal_rose_us + PAUSE_US)
		tally->rising_sweeps = 0;
	tally->signal_rose = false;
	if (tally->rising_sweeps == SWEEPS_UNTIL_FAILING && tally->alarms & CABLE_COUNTERS)
		tally->keeps_failing = true;
	else if (now_us >= tally->signal_rose_us + RECENT_US)
		tally->keeps_failing = false;
}

void tally_end_sweep(struct tally *tally, uint64_t started_us)
{
	if (!tally->known)
		return;
	follow_signal(tally, started_us);
	if (MAX(tally->narrow_read_us, tally->wide_read_us) >= started_us) {
		tally->is_forgiven = false;
		return;
	}
	tally->transmit_rate = tally->receive_rate = tally->wait_rate = 0;
	forget_old_errors(tally, started_us);
}

void tally_forgive(struct tally *tally)
{
	memset(tally->recent, 0, sizeof(tally->recent));
	tally->alarms = tally->rising_sweeps = 0;
	tally->keeps_failing = tally->signal_rose = false;
	tally->is_forgiven = tally->known;
}

void tally_cleared(struct tally *tally, uint32_t counters)
{
	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++)
		if (counters >> counter & 1)
			tally->readings[counter] = 0;
}
