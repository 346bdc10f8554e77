/* What commands print: aligned tables and JSON. Control characters never reach the terminal. */
#ifndef CLI_COMMON_OUTPUT_H
#define CLI_COMMON_OUTPUT_H

#include <jansson.h>

#include "cli/common/progress.h"

struct table;

/*
 * Headings are separated by '|', and one that starts with '>' is aligned to the right:
 * "NAME|>LID". If all are empty, as in "|", no line of headings is printed.
 */
struct table *table_create(const char *headings);
/* Cells fill rows from left to right. */
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A string, number or boolean as people read it, the items of an array, or "-" for null. */
void table_cell_json(struct table *table, const json_t *value);
/* A row from the members of an object. keys names one for each heading: "name|lid". */
void table_row_json(struct table *table, const json_t *row, const char *keys);
/* Prints the table on standard output, and destroys it. */
void table_print(struct table *table);

/* A table with a row for each object of rows. keys names the member for each heading. */
void output_rows(const json_t *rows, const char *headings, const char *keys);

/* Prints an array item by item, and releases each. count is the number printed so far. */
void output_json_item(json_t *item, size_t count);
void output_json_end(size_t count);

/* Prints one line, to which it adds the newline. */
void output_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints a document on standard output, and releases it. */
void output_json(json_t *document);

#endif
