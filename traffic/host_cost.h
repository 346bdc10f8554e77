/*
 * What a host adds: a bus that payload must cross, and one processor core that spends time on each
 * message and each copied byte. Both serve in order of request. The user gives all their figures.
 */
#ifndef TRAFFIC_HOST_COST_H
#define TRAFFIC_HOST_COST_H

#include "base/alloc.h"
#include "traffic/setup.h"

enum bus_direction { BUS_TO_ADAPTER, BUS_TO_MEMORY, BUS_DIRECTIONS };

/* Starts zeroed. */
struct host_cost {
	uint64_t bus_free_ps[BUS_DIRECTIONS];
	uint64_t cpu_free_ps;
	uint64_t cpu_busy_ps; /* includes work that is booked but not yet done */
};

/* These two book work that can begin at start_ps, and return when it ends. */
static inline uint64_t host_cost_use_bus(struct host_cost *cost, const struct host_bus *bus,
					 enum bus_direction direction, uint32_t bytes,
					 uint64_t start_ps)
{
	uint64_t *free_ps = &cost->bus_free_ps[bus->is_half_duplex ? 0 : direction];

	if (bus->gbps == 0 || !bytes)
		return start_ps;
	*free_ps = MAX(*free_ps, start_ps) +
		   physical_transfer_ps(physical_ps_per_byte(bus->gbps), bytes);
	return *free_ps;
}

static inline uint64_t host_cost_use_cpu(struct host_cost *cost, uint64_t work_ps,
					 uint64_t start_ps)
{
	if (!work_ps)
		return start_ps;
	cost->cpu_busy_ps += work_ps;
	cost->cpu_free_ps = MAX(cost->cpu_free_ps, start_ps) + work_ps;
	return cost->cpu_free_ps;
}

static inline uint64_t host_cost_copy_ps(const struct traffic_setup *setup,
					 const struct traffic_class *class, uint32_t bytes)
{
	return class->copy == ANSWER_YES ? bytes * setup->cpu_per_byte_ps : 0;
}

/* The processor's time for a message, where it is posted and where its data arrives. */
static inline uint64_t host_cost_posting_ps(const struct traffic_setup *setup,
					    const struct traffic_class *class, uint32_t bytes)
{
	return setup->cpu_per_message_ps +
	       (class->operation == OPERATION_READ ? 0 : host_cost_copy_ps(setup, class, bytes));
}

static inline uint64_t host_cost_arrival_ps(const struct traffic_setup *setup,
					    const struct traffic_class *class, uint32_t bytes)
{
	/* RDMA puts data in place without the processor hearing of it. */
	return (class->operation == OPERATION_SEND ? setup->cpu_per_message_ps : 0) +
	       host_cost_copy_ps(setup, class, bytes);
}

void host_cost_reset_meter(struct host_cost *cost, uint64_t now_ps);
/* The processor's time from the reset until now. */
uint64_t host_cost_read_meter(const struct host_cost *cost, uint64_t now_ps);

#endif
