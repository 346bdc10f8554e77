/*
 * Finds the ID of control_group. A directory service may be slow, or reachable only over the very
 * fabric that is yet to come up, so the name is looked up on another thread, and again if need be.
 */
#ifndef CLI_IBSMD_CONTROL_GROUP_H
#define CLI_IBSMD_CONTROL_GROUP_H

#include <sys/types.h>

#include "base/error.h"
#include "base/loop.h"

#define NO_GROUP ((gid_t)-1)

struct control_group;

/* changed hears each new value of control_group_id(). */
struct control_group *control_group_create(struct loop *loop,
					   void (*changed)(void *context, gid_t id), void *context);
void control_group_destroy(struct control_group *group);

/* By name or number; NULL for none. A group that was named before loses its rights at once. */
void control_group_use(struct control_group *group, const char *name);
/* NO_GROUP unless it has been found. */
gid_t control_group_id(const struct control_group *group);
/* -EINPROGRESS until the first answer. After any other failure, the name is looked up again. */
int control_group_check(struct control_group *group, struct error *error);

#endif
