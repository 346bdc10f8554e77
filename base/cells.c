#include "base/cells.h"

#include <csv.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

struct cells {
	struct csv_parser parser;
	char *text; /* every cell, each with its NUL */
	size_t length, capacity;
	size_t *starts;
	size_t count, start_capacity;
	bool is_complete;
};

struct cells *cells_create(void)
{
	struct cells *cells = xcalloc(1, sizeof(*cells));

	csv_init(&cells->parser, CSV_APPEND_NULL);
	csv_set_blk_size(&cells->parser, 1 << 16);
	return cells;
}

void cells_destroy(struct cells *cells)
{
	if (!cells)
		return;
	csv_free(&cells->parser);
	free(cells->text);
	free(cells->starts);
	free(cells);
}

char cells_separator_of(const char *headings)
{
	size_t most = 0;
	char best = 0;

	for (const char *separator = ",;\t|"; *separator; separator++) {
		size_t count = 0;

		for (const char *at = headings; (at = strchr(at, *separator)); at++)
			count++;
		if (count > most) {
			most = count;
			best = *separator;
		}
	}
	return best;
}

static void add_cell(void *field, size_t length, void *context)
{
	struct cells *cells = context;
	const char *text = length ? text_trim(field) : "";
	size_t size = strlen(text) + 1;

	if (cells->length + size > cells->capacity) {
		cells->capacity = 2 * (cells->length + size);
		cells->text = xreallocarray(cells->text, cells->capacity, 1);
	}
	memcpy(cells->text + cells->length, text, size);
	*ARRAY_PUSH(cells->starts, cells->count, cells->start_capacity) = cells->length;
	cells->length += size;
}

static void end_row(int terminator, void *context)
{
	((struct cells *)context)->is_complete = true;
}

bool cells_continue(struct cells *cells, const struct line *line)
{
	csv_parse(&cells->parser, line->text, line->length, add_cell, end_row, cells);
	csv_parse(&cells->parser, "\n", 1, add_cell, end_row, cells);
	return cells->is_complete;
}

bool cells_split(struct cells *cells, const struct line *line, char separator)
{
	csv_fini(&cells->parser, NULL, NULL, NULL);
	csv_set_delim(&cells->parser, (unsigned char)separator);
	cells->length = cells->count = 0;
	cells->is_complete = false;
	for (size_t i = 0; separator == '\t' && i < line->leading_tabs; i++)
		add_cell(NULL, 0, cells);
	return cells_continue(cells, line);
}

size_t cells_count(const struct cells *cells)
{
	return cells->count;
}

const char *cells_at(const struct cells *cells, size_t column)
{
	return column < cells->count ? cells->text + cells->starts[column] : "";
}
