/* The figures by which tables for one topology are compared, mostly with freshly routed ones. */
#ifndef ROUTING_QUALITY_BALANCE_H
#define ROUTING_QUALITY_BALANCE_H

#include "routing/graph/wiring.h"

struct balance {
	uint32_t *loads; /* by slot */
	uint32_t max_load;
	float peak; /* the highest load times its link's cost */
	double permutation_bandwidth;
};

struct balance balance_measure(const struct wiring *wiring, const float *costs,
			       const struct tables *tables);
void balance_clear(struct balance *balance);

/*
 * Healed tables are meant to be within 5% of fresh ones in peak, and 2% in bandwidth. These margins
 * are narrower, so that this also holds for other random permutations than those measured.
 */
#define PEAK_MARGIN 0.03F
#define BANDWIDTH_MARGIN 0.01

static inline bool balance_peak_is_near(const struct balance *balance, const struct balance *fresh)
{
	return balance->peak <= fresh->peak * (1 + PEAK_MARGIN);
}

static inline bool balance_bandwidth_is_near(const struct balance *balance,
					     const struct balance *fresh)
{
	return balance->permutation_bandwidth >=
	       fresh->permutation_bandwidth * (1 - BANDWIDTH_MARGIN);
}

/* How far the figures are outside their margins, counted in margins. 0 if both are inside. */
double balance_shortfall(const struct balance *balance, const struct balance *fresh);

/* A link, such as one that has come back, with less than half of its fresh load. */
static inline bool balance_is_underused(uint32_t load, uint32_t fresh_load)
{
	return 2 * (uint64_t)load < fresh_load;
}

bool balance_has_underused_link(const struct balance *balance, const struct balance *fresh,
				const struct wiring *wiring);

#endif
