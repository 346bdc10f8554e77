/* The rows of a CSV file, from the lines that lines_read() gives. libcsv does the parsing. */
#ifndef BASE_CELLS_H
#define BASE_CELLS_H

#include "base/lines.h"

struct cells;

struct cells *cells_create(void);
/* NULL is allowed. */
void cells_destroy(struct cells *cells);

/* The comma, semicolon, tab or bar that a row of headings has most of; 0 if it has none. */
char cells_separator_of(const char *headings);

/* Starts a row with this line. False if a quoted cell goes on in the next line. */
bool cells_split(struct cells *cells, const struct line *line, char separator);
/* Adds that next line, with the same result. */
bool cells_continue(struct cells *cells, const struct line *line);

size_t cells_count(const struct cells *cells);
/* Without quotes and surrounding blanks; "" past the row's end. It lasts until the next row. */
const char *cells_at(const struct cells *cells, size_t column);

#endif
