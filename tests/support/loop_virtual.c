#include "tests/support/loop_virtual.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/loop_backend.h"

#define WALL_CLOCK_AT_START_US SECONDS(1700000000)

struct virtual_timer {
	struct loop_timer timer;
	uint64_t sequence; /* timers due together fire in the order they were started */
	size_t position;
};

struct virtual_job {
	struct loop_job job;
	struct loop_timer *finished;
};

struct virtual_loop {
	struct loop loop;
	uint64_t now_us, sequence;
	uint64_t job_time_us[LOOP_LANES], lane_free_us[LOOP_LANES];
	struct virtual_timer **heap;
	size_t count, capacity;
};

static struct virtual_loop *as_virtual(struct loop *loop)
{
	return CONTAINER_OF(loop, struct virtual_loop, loop);
}

static bool fires_before(const struct virtual_timer *a, const struct virtual_timer *b)
{
	if (a->timer.due_us != b->timer.due_us)
		return a->timer.due_us < b->timer.due_us;
	return a->sequence < b->sequence;
}

static void put(struct virtual_loop *loop, struct virtual_timer *timer, size_t position)
{
	loop->heap[position] = timer;
	timer->position = position;
}

/* Fills the hole at position with timer, moving it up or down to where it belongs. */
static void settle(struct virtual_loop *loop, struct virtual_timer *timer, size_t position)
{
	for (; position && fires_before(timer, loop->heap[(position - 1) / 2]);
	     position = (position - 1) / 2)
		put(loop, loop->heap[(position - 1) / 2], position);
	for (size_t child; (child = 2 * position + 1) < loop->count; position = child) {
		if (child + 1 < loop->count &&
		    fires_before(loop->heap[child + 1], loop->heap[child]))
			child++;
		if (!fires_before(loop->heap[child], timer))
			break;
		put(loop, loop->heap[child], position);
	}
	put(loop, timer, position);
}

static uint64_t now_us(struct loop *loop)
{
	return as_virtual(loop)->now_us;
}

static uint64_t wall_clock_us(struct loop *loop)
{
	return WALL_CLOCK_AT_START_US + now_us(loop);
}

static void arm(struct loop_timer *base, uint64_t delay_us)
{
	struct virtual_timer *timer = CONTAINER_OF(base, struct virtual_timer, timer);
	struct virtual_loop *loop = as_virtual(base->loop);

	timer->sequence = loop->sequence++;
	*ARRAY_PUSH(loop->heap, loop->count, loop->capacity) = timer;
	settle(loop, timer, loop->count - 1);
}

static void disarm(struct loop_timer *base)
{
	struct virtual_timer *timer = CONTAINER_OF(base, struct virtual_timer, timer);
	struct virtual_loop *loop = as_virtual(base->loop);
	struct virtual_timer *last = loop->heap[--loop->count];

	if (last != timer)
		settle(loop, last, timer->position);
}

static void finish_job(void *context)
{
	struct loop_job job = *(struct loop_job *)context;

	loop_job_abandon(context);
	job.work(job.context);
	job.done(job.context);
}

static void submit(struct loop_job *base)
{
	struct virtual_job *job = CONTAINER_OF(base, struct virtual_job, job);
	struct virtual_loop *loop = as_virtual(base->loop);
	uint64_t *free_us = &loop->lane_free_us[base->lane];

	*free_us = MAX(*free_us, loop->now_us) + loop->job_time_us[base->lane];
	job->finished = loop_timer_create(base->loop, finish_job, base);
	loop_timer_start(job->finished, *free_us - loop->now_us);
}

static void abandon(struct loop_job *base)
{
	struct loop_timer *finished = CONTAINER_OF(base, struct virtual_job, job)->finished;
	struct virtual_loop *loop = as_virtual(base->loop);
	uint64_t *free_us = &loop->lane_free_us[base->lane];

	/* If this job is the last in its lane, the lane becomes free that much sooner. */
	if (finished->pending && finished->due_us == *free_us)
		*free_us -= MIN(*free_us, loop->job_time_us[base->lane]);
	loop_timer_destroy(finished);
}

static const struct loop_backend backend = {
	.timer_size = sizeof(struct virtual_timer),
	.job_size = sizeof(struct virtual_job),
	.now_us = now_us,
	.wall_clock_us = wall_clock_us,
	.arm = arm,
	.disarm = disarm,
	.submit = submit,
	.abandon = abandon,
};

struct loop *loop_virtual_create(void)
{
	struct virtual_loop *loop = xcalloc(1, sizeof(*loop));

	loop->loop.backend = &backend;
	/* Not zero, which callers use for "never". */
	loop->now_us = SECONDS(1);
	for (unsigned int lane = 0; lane < LOOP_LANES; lane++)
		loop->job_time_us[lane] = MILLISECONDS(1);
	return &loop->loop;
}

void loop_virtual_destroy(struct loop *loop)
{
	assert(!as_virtual(loop)->count);
	free(as_virtual(loop)->heap);
	free(as_virtual(loop));
}

void loop_virtual_set_job_time(struct loop *loop, enum loop_lane lane, uint64_t duration_us)
{
	as_virtual(loop)->job_time_us[lane] = duration_us;
}

bool loop_virtual_step(struct loop *base, uint64_t deadline_us)
{
	struct virtual_loop *loop = as_virtual(base);

	if (!loop->count || loop->heap[0]->timer.due_us > deadline_us) {
		loop->now_us = MAX(loop->now_us, deadline_us);
		return false;
	}
	struct loop_timer *timer = &loop->heap[0]->timer;

	loop->now_us = timer->due_us;
	loop_timer_stop(timer);
	timer->fire(timer->context);
	return true;
}

void loop_virtual_run_for(struct loop *loop, uint64_t duration_us)
{
	uint64_t deadline_us = now_us(loop) + duration_us;

	while (loop_virtual_step(loop, deadline_us))
		;
}
