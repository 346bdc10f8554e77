/* The machine's clocks, for timing work. The manager's decisions use the loop's clock instead. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000U + (uint64_t)now.tv_nsec / 1000U;
}

static inline double clock_seconds(void)
{
	return (double)clock_us(CLOCK_MONOTONIC) / 1e6;
}

#endif
