/* Running without a service manager: going into the background, and the PID file. */
#ifndef CLI_IBSMD_BACKGROUND_H
#define CLI_IBSMD_BACKGROUND_H

#include <stdbool.h>

#include "base/error.h"

/* Starts zeroed. */
struct background {
	bool has_parent; /* a parent process waits to hear that the daemon has started */
	int parent_pipe;
	const char *pid_file; /* NULL unless it was written */
};

/*
 * Returns in a new process, and must come before any thread is started. The calling process exits:
 * with 0 once the start is noted, or else with the status of the new one.
 */
int background_enter(struct background *background, struct error *error);
/* Writes pid_file, unless that is NULL. In the background, also lets go of the terminal. */
void background_note_started(struct background *background, const char *pid_file);
/* Removes the PID file. */
void background_end(const struct background *background);

#endif
