/* The metrics that have series for each port, and the spellings that all metrics share. */
#ifndef SM_CONTROL_PORT_METRICS_H
#define SM_CONTROL_PORT_METRICS_H

#include <stdio.h>

#include "sm/control/control.h"

/* Starts zeroed. */
struct port_metrics_cursor {
	size_t family;
	uint32_t port;
};

/* Writes the next piece, which may be empty. False if there was none left. */
bool port_metrics_write_next(struct port_metrics_cursor *cursor, const struct control *control,
			     const struct view *view, FILE *stream);

/* Writes the HELP and TYPE lines. A name that ends in _total is a counter, any other a gauge. */
void metrics_write_heading(FILE *stream, const char *name, const char *help);

struct labels {
	char text[2 * NODE_DESCRIPTION_BYTES + 80];
};

/* The labels guid, port and name, each after prefix, which has at most five characters. */
struct labels place_labels(const char *prefix, struct event_place place, const char *name);

#endif
