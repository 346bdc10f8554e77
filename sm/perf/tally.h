/*
 * Totals, rates and alarms from the readings of a port's counters. A total only grows, even when
 * the counter behind it sticks at its maximum, is cleared, or restarts at a reboot.
 */
#ifndef SM_PERF_TALLY_H
#define SM_PERF_TALLY_H

#include "mad/port_counters.h"

/* Starts zeroed. */
struct tally {
	uint64_t totals[PORT_COUNTERS]; /* they start from the first reading */
	/* Errors since the first reading, forgotten an hour after the first of them. */
	uint32_t recent[ERROR_COUNTERS];
	uint32_t alarms; /* counters whose recent errors have reached the threshold */
	/* Between the last two readings: bytes, and ticks, a second. */
	double transmit_rate, receive_rate, wait_rate;
	uint32_t saturated; /* counters that stood at their maximum, and so may have missed some */
	/* Signal errors rose in several sweeps, and have not yet stopped for an hour. */
	bool keeps_failing;

	bool signal_rose; /* in this sweep */
	bool is_forgiven; /* by tally_forgive(), so the next sweep's errors do not count */
	uint8_t rising_sweeps;
	uint64_t signal_rose_us;
	uint32_t known; /* counters that have been read */
	uint64_t readings[PORT_COUNTERS];
	uint64_t narrow_read_us, wide_read_us, recent_since_us;
};

struct counter_reading {
	uint32_t counters; /* those that values holds */
	bool is_narrow;
	uint64_t values[PORT_COUNTERS];
	uint64_t time_us;
};

struct tally_outcome {
	uint32_t new_alarms;
	uint32_t nearly_full; /* narrow counters that should be cleared */
	uint64_t waited;      /* ticks since the last reading */
};

/* A threshold of 0 raises no alarm. */
struct tally_outcome tally_add(struct tally *tally, const struct counter_reading *reading,
			       unsigned int error_threshold);
/*
 * A sweep has ended. If it left the port out, the rates are no longer known; alarms still expire.
 */
void tally_end_sweep(struct tally *tally, uint64_t started_us);
/* Forgets the recent errors, and those up to the next reading. The totals stay. */
void tally_forgive(struct tally *tally);
/* The device has confirmed that these are 0 again. */
void tally_cleared(struct tally *tally, uint32_t counters);

/* False for the error counters that also rise in a sound fabric. */
bool tally_shows_faults(enum port_counter counter);
/* True for the counters that tell of a bad cable or transceiver. */
bool tally_shows_bad_signal(enum port_counter counter);

#endif
