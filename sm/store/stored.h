/*
 * Registrations in state files. JSON has no unsigned 64-bit numbers, so a row of them is one string
 * of hexadecimal words, and a record is the row of its wire form.
 */
#ifndef SM_STORE_STORED_H
#define SM_STORE_STORED_H

#include <jansson.h>

#include "mad/sa.h"

enum { STORED_NUMBERS_MAX = SA_DATA_BYTES / 8 };

json_t *stored_numbers(const uint64_t *numbers, size_t count);
json_t *stored_record(const struct sa_record *record);

/* These are false for anything but what the above wrote, NULL included. */
bool stored_read_numbers(const json_t *stored, uint64_t *numbers, size_t count);
/* record comes with its layout. */
bool stored_read_record(const json_t *stored, struct sa_record *record);

/* False if document has no such array, or restore turns an element down. */
bool stored_read_list(json_t *document, const char *key,
		      bool (*restore)(void *context, json_t *element), void *context);

#endif
