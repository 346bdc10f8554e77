#include "routing/quality/balance.h"

#include "base/alloc.h"
#include "routing/quality/analysis.h"
#include "routing/turns/column.h"

struct balance balance_measure(const struct wiring *wiring, const float *costs,
			       const struct tables *tables)
{
	struct balance balance = {
		.loads = columns_count_loads(wiring, tables, FIRST_LID),
		.permutation_bandwidth = analysis_permutation_bandwidth(tables),
	};

	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		balance.max_load = MAX(balance.max_load, balance.loads[slot]);
		balance.peak = MAX(balance.peak, (float)balance.loads[slot] * costs[slot]);
	}
	return balance;
}

void balance_clear(struct balance *balance)
{
	free(balance->loads);
	balance->loads = NULL;
}

double balance_shortfall(const struct balance *balance, const struct balance *fresh)
{
	double shortfall = 0;

	if (!balance_peak_is_near(balance, fresh))
		shortfall += (balance->peak / MAX(fresh->peak, 1) - 1) / PEAK_MARGIN - 1;
	if (!balance_bandwidth_is_near(balance, fresh))
		shortfall += (1 - balance->permutation_bandwidth / fresh->permutation_bandwidth) /
				     BANDWIDTH_MARGIN -
			     1;
	return shortfall;
}

bool balance_has_underused_link(const struct balance *balance, const struct balance *fresh,
				const struct wiring *wiring)
{
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		if (balance_is_underused(balance->loads[slot], fresh->loads[slot]))
			return true;
	return false;
}
