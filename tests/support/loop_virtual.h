/* A loop whose clock jumps from one timer to the next, on one thread, the same on every run. */
#ifndef TESTS_SUPPORT_LOOP_VIRTUAL_H
#define TESTS_SUPPORT_LOOP_VIRTUAL_H

#include "base/loop.h"

struct loop *loop_virtual_create(void);
/* Every timer and job must be gone. */
void loop_virtual_destroy(struct loop *loop);

/* How long each job of a lane seems to take. The default is a millisecond. */
void loop_virtual_set_job_time(struct loop *loop, enum loop_lane lane, uint64_t duration_us);

/* Fires the next timer if it is due by deadline_us. If none is, moves the clock there: false. */
bool loop_virtual_step(struct loop *loop, uint64_t deadline_us);
void loop_virtual_run_for(struct loop *loop, uint64_t duration_us);

#endif
