/* What it costs some traffic of a job, which has been taken off its route, to use a link. */
#ifndef ROUTING_JOBS_LINK_PRICES_H
#define ROUTING_JOBS_LINK_PRICES_H

#include <sys/param.h>

#include "routing/jobs/load_table.h"

struct link_prices {
	enum job_phase phase;
	const struct load_table *links;
	const float *surcharges; /* by slot: extra cost of overloading it, for single flows */
	float rate;
	float goal, per_goal; /* that of the job, and its inverse */
	float scale;	      /* makes the prices of an all-to-all independent of the rate */
};

/* No link costs less. */
static inline float link_least_price(const struct link_prices *prices)
{
	return prices->phase == JOB_FLOWS ? 1 : 0.05F;
}

/* What a change of an entry has to gain, on a route with some price. */
static inline float link_change_price(const struct link_prices *prices, float route_price)
{
	return 0.05F * (prices->phase == JOB_FLOWS ? 1 : route_price);
}

/* A link costs extra if the flow would take it past its own job's goal, or that of a job on it. */
static inline float single_flow_price(const struct link_prices *prices, uint32_t slot, float after)
{
	if (after <= FULL_USE)
		return 0;

	float others = load_table_least_goal(prices->links, slot, JOB_FLOWS);
	float goal = MIN(others, prices->goal), over = 1 + after - goal;

	return after <= goal * FULL_USE ? 0 : over * over * (1 + prices->surcharges[slot]);
}

/* The limit and the offset keep the result from overflowing, and from becoming subnormal. */
static inline float sixteenth_power(float x)
{
	x = MIN(x, 100);
	x = x * x + 1e-3F;
	x *= x;
	x *= x;
	return x * x;
}

static inline float link_price(const struct link_prices *prices, uint32_t slot)
{
	float use = prices->links->uses[slot];
	float after = use + prices->rate * prices->links->per_capacity[slot];

	if (prices->phase == JOB_FLOWS)
		return link_least_price(prices) + single_flow_price(prices, slot, after);
	/* An all-to-all is as slow as its busiest link, so high loads must weigh far more. */
	return link_least_price(prices) +
	       prices->scale * (sixteenth_power(after * prices->per_goal) -
				sixteenth_power(use * prices->per_goal));
}

#endif
