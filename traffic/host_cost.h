/*
 * What a host adds: a bus that payload must cross, and one processor core that spends time on each
 * message and each copied byte. Both serve in order of request. The user gives all their figures.
 */
#ifndef TRAFFIC_HOST_COST_H
#define TRAFFIC_HOST_COST_H

#include "traffic/setup.h"

enum bus_direction { BUS_TO_ADAPTER, BUS_TO_MEMORY, BUS_DIRECTIONS };

/* Starts zeroed. */
struct host_cost {
	uint64_t bus_free_ps[BUS_DIRECTIONS];
	uint64_t cpu_free_ps;
	uint64_t cpu_busy_ps; /* includes work that is booked but not yet done */
};

/* These book work that can begin at start_ps, and return when it ends. */
uint64_t host_cost_use_bus(struct host_cost *cost, const struct host_bus *bus,
			   enum bus_direction direction, uint32_t bytes, uint64_t start_ps);
uint64_t host_cost_use_cpu(struct host_cost *cost, uint64_t work_ps, uint64_t start_ps);

/* The processor's time for a message, where it is posted and where its data arrives. */
uint64_t host_cost_posting_ps(const struct traffic_setup *setup, const struct traffic_class *class,
			      uint32_t bytes);
uint64_t host_cost_arrival_ps(const struct traffic_setup *setup, const struct traffic_class *class,
			      uint32_t bytes);

void host_cost_reset_meter(struct host_cost *cost, uint64_t now_ps);
/* The processor's time from the reset until now. */
uint64_t host_cost_read_meter(const struct host_cost *cost, uint64_t now_ps);

#endif
