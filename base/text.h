/* Strings that come from people and devices. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Replaces, in place, every byte of a control character, a direction override or invalid UTF-8
 * with '?', and a tab with a space. The result is safe for a terminal and valid in JSON.
 */
void text_make_printable(char *text);

/* Either may be NULL, which equals only NULL. */
bool text_is_same(const char *a, const char *b);

/* Whether it has from 1 to max_bytes ASCII letters, digits and "_.-". */
bool text_is_plain_name(const char *text, size_t max_bytes);

/* Cuts trailing white space in place, and returns the first character that is not white. */
char *text_trim(char *text);

/* Reads all of text as a decimal or 0x number up to max. A leading 0 does not mean octal. */
bool text_to_unsigned(const char *text, uint64_t max, uint64_t *value);

#endif
