/* The JSON of protocol/describe.h, and other values, as people read them. */
#ifndef CLI_IBSMCTL_PHRASES_H
#define CLI_IBSMCTL_PHRASES_H

#include "base/json.h"
#include "cli/common/command.h"

struct phrase {
	char text[128];
};

/* "leaf01 port 3", for a table. The GUID stands in for a missing name, and "-" for null. */
struct phrase phrase_place(const json_t *place);
/* With the GUID too, as port_label() has it. */
struct phrase phrase_label(const json_t *place);
/* Seconds since 1970, as local time. */
struct phrase phrase_time(double seconds);
/* "12 ms", "3.5 s", "4 min", "2 h", "9 days" */
struct phrase phrase_duration(double seconds);
/* "1 switch", "2 switches" */
struct phrase phrase_count(json_int_t count, const char *one, const char *many);

/*
 * Objects that are printed as they are made: as a JSON array if that was asked for, and otherwise
 * as output_rows() does, with the members that are places turned into phrases.
 */
struct rows {
	struct table *table; /* NULL for JSON */
	const char *keys;
	size_t count;
};

struct rows rows_begin(const struct invocation *call, const char *headings, const char *keys);
/* Releases row. */
void rows_add(struct rows *rows, json_t *row);
void rows_end(struct rows *rows);
/* rows_begin(), rows_add() and rows_end() for a whole array, which is released. */
void print_rows(const struct invocation *call, json_t *array, const char *headings,
		const char *keys);

#endif
