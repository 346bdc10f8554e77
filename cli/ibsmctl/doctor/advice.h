/* What to do about the daemon's problems, and about error counters. */
#ifndef CLI_IBSMCTL_DOCTOR_ADVICE_H
#define CLI_IBSMCTL_DOCTOR_ADVICE_H

#include "analysis/findings.h"
#include "mad/port_counters.h"

const char *advice_on_counter(enum port_counter counter);

#endif
