#include "traffic/host_cost.h"

#include "base/alloc.h"

uint64_t host_cost_use_bus(struct host_cost *cost, const struct host_bus *bus,
			   enum bus_direction direction, uint32_t bytes, uint64_t start_ps)
{
	uint64_t *free_ps = &cost->bus_free_ps[bus->is_half_duplex ? 0 : direction];

	if (bus->gbps == 0 || !bytes)
		return start_ps;
	*free_ps = MAX(*free_ps, start_ps) +
		   physical_transfer_ps(physical_ps_per_byte(bus->gbps), bytes);
	return *free_ps;
}

uint64_t host_cost_use_cpu(struct host_cost *cost, uint64_t work_ps, uint64_t start_ps)
{
	if (!work_ps)
		return start_ps;
	cost->cpu_busy_ps += work_ps;
	cost->cpu_free_ps = MAX(cost->cpu_free_ps, start_ps) + work_ps;
	return cost->cpu_free_ps;
}

static uint64_t copy_ps(const struct traffic_setup *setup, const struct traffic_class *class,
			uint32_t bytes)
{
	return class->copy == ANSWER_YES ? bytes * setup->cpu_per_byte_ps : 0;
}

uint64_t host_cost_posting_ps(const struct traffic_setup *setup, const struct traffic_class *class,
			      uint32_t bytes)
{
	return setup->cpu_per_message_ps +
	       (class->operation == OPERATION_READ ? 0 : copy_ps(setup, class, bytes));
}

uint64_t host_cost_arrival_ps(const struct traffic_setup *setup, const struct traffic_class *class,
			      uint32_t bytes)
{
	/* RDMA puts data in place without the processor hearing of it. */
	return (class->operation == OPERATION_SEND ? setup->cpu_per_message_ps : 0) +
	       copy_ps(setup, class, bytes);
}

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
