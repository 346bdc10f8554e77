/*
 * The difference between two texts, so that a state file that changes little costs little to send.
 * A delta is a JSON array: a string stands for itself, and [OFFSET, LENGTH] for a part of the old
 * text. The texts must be ASCII, since they are cut anywhere.
 */
#ifndef SM_REPLICATION_TEXT_DELTA_H
#define SM_REPLICATION_TEXT_DELTA_H

#include <jansson.h>

json_t *text_delta_create(const char *old, const char *new);
/* The new text, allocated. NULL if delta is malformed, does not fit old, or exceeds max_bytes. */
char *text_delta_apply(const char *old, const json_t *delta, size_t max_bytes);

#endif
