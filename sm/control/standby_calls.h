/* The master carries out the requests that standbys pass on to it: see is_relayed in request.h. */
#ifndef SM_CONTROL_STANDBY_CALLS_H
#define SM_CONTROL_STANDBY_CALLS_H

#include "sm/control/control.h"

struct standby_calls;

/* control must have its manager, and outlive the result. */
struct standby_calls *standby_calls_create(const struct control *control);
/* NULL is allowed. */
void standby_calls_destroy(struct standby_calls *calls);

#endif
