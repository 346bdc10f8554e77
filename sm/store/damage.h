/* Tells the operator of state files that were found damaged at the start. */
#ifndef SM_STORE_DAMAGE_H
#define SM_STORE_DAMAGE_H

#include "base/state_file.h"
#include "sm/model/events.h"

/* Emits an event if the file was damaged. */
void damage_tell(struct events *events, const struct state_file *file);
/* Visits a problem if what it held was lost. */
void damage_visit_loss(const struct state_file *file,
		       void (*visit)(void *context, const struct event *problem), void *context);

#endif
