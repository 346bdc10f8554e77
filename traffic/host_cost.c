#include "traffic/host_cost.h"

static uint64_t booked_ahead_ps(const struct host_cost *cost, uint64_t now_ps)
{
	return MIN(MAX(cost->cpu_free_ps, now_ps) - now_ps, cost->cpu_busy_ps);
}

void host_cost_reset_meter(struct host_cost *cost, uint64_t now_ps)
{
	cost->cpu_busy_ps = booked_ahead_ps(cost, now_ps);
}

uint64_t host_cost_read_meter(const struct host_cost *cost, uint64_t now_ps)
{
	return cost->cpu_busy_ps - booked_ahead_ps(cost, now_ps);
}
