/*
 * Time, timers and background jobs: all that the core knows of the operating system. The daemon
 * runs on loop_event, tests on loop_virtual. Callbacks run on the loop's thread, and never from
 * inside the call that arranged them.
 */
#ifndef BASE_LOOP_H
#define BASE_LOOP_H

#include <stdbool.h>
#include <stdint.h>

#define MILLISECONDS(count) ((uint64_t)(count)*1000U)
#define SECONDS(count) ((uint64_t)(count)*1000000U)

struct loop;
struct loop_timer;
struct loop_job;

/* Jobs of one lane run in order, and never wait for those of another. */
enum loop_lane { LOOP_COMPUTE, LOOP_STORE, LOOP_HEALING, LOOP_BACKGROUND, LOOP_LANES };

/* Monotonic. */
uint64_t loop_now_us(struct loop *loop);
/* Since 1970, for what is shown or stored. */
uint64_t loop_wall_clock_us(struct loop *loop);

struct loop_timer *loop_timer_create(struct loop *loop, void (*fire)(void *context), void *context);
/* Allowed from the timer's own callback, and with NULL. */
void loop_timer_destroy(struct loop_timer *timer);
/* Fires once. Starting a pending timer moves it. */
void loop_timer_start(struct loop_timer *timer, uint64_t delay_us);
/* Like loop_timer_start(), but leaves a timer that is due sooner alone. */
void loop_timer_start_within(struct loop_timer *timer, uint64_t delay_us);
void loop_timer_stop(struct loop_timer *timer);
bool loop_timer_is_pending(const struct loop_timer *timer);

/* Runs work on another thread, then done on the loop. The handle is valid until done runs. */
struct loop_job *loop_job_submit(struct loop *loop, enum loop_lane lane,
				 void (*work)(void *context), void (*done)(void *context),
				 void *context);
/*
 * Cancels a job, and waits if its work is running. work may or may not have run; done never will.
 */
void loop_job_abandon(struct loop_job *job);

#endif
