/*
 * Helpers that store the SA's registrations in state files. JSON has no unsigned 64-bit numbers, so
 * a list of them is one string of hexadecimal words. An SA record is stored as the words of its
 * wire form.
 */
#ifndef SM_STORE_STORED_H
#define SM_STORE_STORED_H

#include <jansson.h>

#include "mad/sa.h"

enum { STORED_NUMBERS_MAX = SA_DATA_BYTES / 8 };

json_t *stored_numbers(const uint64_t *numbers, size_t count);
json_t *stored_record(const struct sa_record *record);

/* These return false for anything that the two above did not write, NULL included. */
bool stored_read_numbers(const json_t *stored, uint64_t *numbers, size_t count);
/* The caller sets record's layout. */
bool stored_read_record(const json_t *stored, struct sa_record *record);

/* False if document has no such array, or restore turns an element down. */
bool stored_read_list(json_t *document, const char *key,
		      bool (*restore)(void *context, json_t *element), void *context);

#endif
