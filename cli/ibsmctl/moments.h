/* Points in time as people type them: an age, a local date or time, or seconds since 1970. */
#ifndef CLI_IBSMCTL_MOMENTS_H
#define CLI_IBSMCTL_MOMENTS_H

#include <stdbool.h>

#include "base/error.h"

/*
 * Gives seconds since 1970. With is_past, a time of day that is yet to come is yesterday's. The
 * error reads "takes an age...", so the caller puts the option's name before it.
 */
int moment_read(const char *text, bool is_past, double *moment, struct error *error);

#endif
