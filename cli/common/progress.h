/*
 * One line on standard error that says what a slow command is doing, and for how long it has run.
 * It appears only on a terminal, and only after the first half second, so any step that may be slow
 * can announce itself. A thread keeps the seconds counting while the step computes or waits.
 */
#ifndef CLI_COMMON_PROGRESS_H
#define CLI_COMMON_PROGRESS_H

#include <stdbool.h>

/* Names the step that begins, in place of the one before. Any thread may call it, at any rate. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
/*
 * Like progress_show(), for a step that is seldom slow: it is shown only if it lasts, and only if
 * no other step is current. True if it became the current step; the caller then calls
 * progress_clear().
 */
bool progress_show_fallback(const char *text);
/* Ends the step and erases the line. The functions of output.h and command_fail() call it. */
void progress_clear(void);

/* A sink for the log, which prints its messages above the line. */
void progress_log(void *unused, int priority, const char *text);

#endif
