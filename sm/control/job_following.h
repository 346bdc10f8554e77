/*
 * Keeps each job that follows a partition in step with that partition's members. Members that are
 * in another job are left out until that has ended, and a job ends with its partition.
 */
#ifndef SM_CONTROL_JOB_FOLLOWING_H
#define SM_CONTROL_JOB_FOLLOWING_H

#include "sm/control/control.h"

struct job_following;

/* control is borrowed, and may be filled in later. */
struct job_following *job_following_create(const struct control *control);
/* NULL is allowed. */
void job_following_destroy(struct job_following *following);

/* After each round. It looks at the members a moment later, so that it delays no repair. */
void job_following_note_round(struct job_following *following);

/*
 * A job of the hosts that the policy makes members, in the order of their names, or of no servers.
 * It has the default pattern.
 */
int job_of_partition(const struct topology *topology, const struct partitions *partitions,
		     const struct partition *partition, const char *name, struct job **job,
		     struct error *error);

#endif
