/* The physical layer: how fast a cable signals, and how much of that is data. */
#ifndef TRAFFIC_PHYSICAL_H
#define TRAFFIC_PHYSICAL_H

#include "fabric/link.h"

/* Simulated time counts picoseconds. */
#define PS_PER_NS UINT64_C(1000)
#define PS_PER_US (1000 * PS_PER_NS)
#define PS_PER_MS (1000 * PS_PER_US)
#define PS_PER_S (1000 * PS_PER_MS)

struct physical_rate {
	uint8_t lanes; /* 0 for none */
	uint8_t speed; /* enum link_speed */
};

double physical_signal_gbps(struct physical_rate rate);
/* What is left after encoding and forward error correction. */
double physical_data_gbps(struct physical_rate rate);

static inline double physical_ps_per_byte(double gbps)
{
	return 8000 / gbps;
}

static inline uint64_t physical_transfer_ps(double ps_per_byte, uint32_t bytes)
{
	return (uint64_t)(int64_t)(ps_per_byte * bytes + 0.5);
}

#endif
