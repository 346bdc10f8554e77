/* Compares the balance of the tables that the lab's switches hold with that of fresh ones. */
#ifndef TESTS_SUPPORT_BALANCE_JUDGE_H
#define TESTS_SUPPORT_BALANCE_JUDGE_H

#include "routing/quality/analysis.h"
#include "tests/support/rig.h"

struct balance_figures {
	double peak; /* host routes on the busiest link, for each 100 Gb/s of its rate */
	double permutation_bandwidth, shift_bandwidth;
	uint32_t max_load;
};

struct balance_verdict {
	struct balance_figures installed, fresh;
	/*
	 * Healing may be unable to reach the fresh routes: they would not keep the SLs of open
	 * connections or the SL-to-VL maps in use, or dfsssp or lash has chosen the SLs in use to
	 * fit one set of routes.
	 */
	bool is_held_by_sls;
};

/* Judges the fabric that a master serves. The master supplies only options and avoided cables. */
struct balance_verdict balance_judge(const struct rig *rig, unsigned int master);

/* The busiest link is within 5%, and the bandwidth within 2%. */
static inline bool balance_keeps_promise(const struct balance_verdict *verdict)
{
	return verdict->installed.peak <= 1.05 * verdict->fresh.peak &&
	       verdict->installed.permutation_bandwidth >=
		       0.98 * verdict->fresh.permutation_bandwidth;
}

#endif
