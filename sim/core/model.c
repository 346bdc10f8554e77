#include "sim/core/model.h"

#include <string.h>

#include "base/alloc.h"

struct lab_task {
	struct loop_timer *timer;
	void (*run)(void *data);
	LIST_ENTRY(lab_task) link;
	max_align_t data[];
};

static void run_task(void *context)
{
	struct lab_task *task = context;

	task->run(task->data);
	lab_cancel(&task);
}

struct lab_task *lab_defer(struct lab *lab, uint64_t delay_us, void (*run)(void *data),
			   const void *data, size_t size)
{
	struct lab_task *task = xmalloc(sizeof(*task) + size);

	task->timer = loop_timer_create(lab->loop, run_task, task);
	task->run = run;
	memcpy(task->data, data, size);
	LIST_INSERT_HEAD(&lab->tasks, task, link);
	loop_timer_start(task->timer, delay_us);
	return task;
}

void lab_cancel(struct lab_task **task)
{
	if (!*task)
		return;
	LIST_REMOVE(*task, link);
	loop_timer_destroy((*task)->timer);
	free(*task);
	*task = NULL;
}

void lab_cancel_all(struct lab *lab)
{
	for (struct lab_task *task = LIST_FIRST(&lab->tasks), *next; task; task = next) {
		next = LIST_NEXT(task, link);
		lab_cancel(&task);
	}
}

bool lab_chance(struct lab *lab, double chance)
{
	return chance > 0 && rng_unit(&lab->rng) < chance;
}

const struct topology *lab_topology(const struct lab *lab)
{
	return lab->topology;
}

uint32_t lab_first_host(const struct lab *lab)
{
	const struct topology *topology = lab->topology;

	if (topology->origin != NO_INDEX) {
		const struct node *origin = &topology->nodes[topology->origin];

		for (uint32_t number = 1; number <= origin->port_count; number++)
			if (topology_is_host(topology, origin->first_port + number))
				return origin->first_port + number;
	}
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (topology_is_host(topology, topology->end_ports[i]))
			return topology->end_ports[i];
	return topology->switch_count ? topology_switch(topology, 0)->first_port : NO_INDEX;
}
