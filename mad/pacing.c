#include "mad/pacing.h"

#include "base/alloc.h"
#include "base/loop.h"

enum {
	OVERDUE_ROUND_TRIPS = 8,
	OVERDUE_MIN_US = 10000,
	/* Caps the overdue time, so that many slow nodes cannot make every reply seem prompt. */
	OVERDUE_MAX_PART_OF_TIMEOUT = 8,
	/*
	 * Overdue requests leave a window that is not hard, and get this much extra room. With a
	 * window of up to 32, the total stays below 128 SMPs, beyond which recent kernels hold an
	 * agent's requests back.
	 */
	OVERDUE_WINDOWS = 6,
	OVERDUE_MAX = 88,
	RESERVED_PART_OF_HARD_WINDOW = 4,
	/* One loss weighs as much as this many replies that were not lost. */
	LOSS_WEIGHT = 256,
	LOSSY_ABOVE = 3 * LOSS_WEIGHT,
	MAX_LOSS_EVIDENCE = 16 * LOSS_WEIGHT,
};

struct wire_room pacing_wire_room(unsigned int window, bool is_hard)
{
	if (!is_hard) {
		unsigned int overdue = MIN(OVERDUE_WINDOWS * window, OVERDUE_MAX);

		return (struct wire_room){ window + overdue, MAX(overdue, window) };
	}
	unsigned int reserved = MAX(1, window / RESERVED_PART_OF_HARD_WINDOW);

	return (struct wire_room){ window, window > reserved ? window - reserved : window };
}

void pacing_note_reply(struct pacing *pacing, uint64_t round_trip_us, bool after_loss)
{
	if (after_loss)
		pacing->loss_evidence = MIN(pacing->loss_evidence + LOSS_WEIGHT, MAX_LOSS_EVIDENCE);
	else if (pacing->loss_evidence)
		pacing->loss_evidence--;
	pacing->round_trip_us = (7 * pacing->round_trip_us + round_trip_us) / 8;
}

uint64_t pacing_overdue_after_us(const struct pacing *pacing, unsigned int timeout_ms)
{
	return MAX(OVERDUE_MIN_US, MIN(OVERDUE_ROUND_TRIPS * pacing->round_trip_us,
				       MILLISECONDS(timeout_ms) / OVERDUE_MAX_PART_OF_TIMEOUT));
}

bool pacing_is_lossy(const struct pacing *pacing)
{
	return pacing->loss_evidence > LOSSY_ABOVE;
}
