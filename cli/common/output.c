#include "cli/common/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uniwidth.h>

#include "base/alloc.h"
#include "base/text.h"

enum { TABLE_MAX_COLUMNS = 32, COLUMN_GAP = 2 };

#define JSON_STYLE (JSON_INDENT(2) | JSON_REAL_PRECISION(15))

struct table {
	struct {
		int width;
		bool to_right;
	} columns[TABLE_MAX_COLUMNS];
	size_t column_count;
	char **cells; /* the headings first */
	size_t cell_count, cell_capacity;
	bool has_headings;
};

static char *printable(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static char *printable(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		abort();
	text_make_printable(text);
	return text;
}

static int screen_width(const char *text)
{
	return u8_strwidth((const uint8_t *)text, "UTF-8");
}

struct table *table_create(const char *headings)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->has_headings = headings[strspn(headings, "|>")];
	table->column_count = 1;
	for (const char *at = headings; *at; at++)
		table->column_count += *at == '|';
	if (table->column_count > TABLE_MAX_COLUMNS)
		abort();
	for (size_t i = 0; i < table->column_count; i++) {
		table->columns[i].to_right = *headings == '>';
		headings += table->columns[i].to_right;

		size_t length = strcspn(headings, "|");
		table_cell(table, "%.*s", (int)length, headings);
		headings += length + 1;
	}
	return table;
}

void table_cell(struct table *table, const char *format, ...)
{
	int *widest = &table->columns[table->cell_count % table->column_count].width;
	va_list arguments;

	va_start(arguments, format);
	char *text = printable(format, arguments);
	va_end(arguments);

	int width = screen_width(text);
	*widest = MAX(*widest, width);
	*ARRAY_PUSH(table->cells, table->cell_count, table->cell_capacity) = text;
}

static void write_value(FILE *stream, const json_t *value)
{
	if (json_is_string(value))
		fputs(json_string_value(value), stream);
	else if (json_is_integer(value))
		fprintf(stream, "%lld", json_integer_value(value));
	else if (json_is_real(value))
		fprintf(stream, "%g", json_real_value(value));
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "yes" : "no", stream);
	else if (!json_array_size(value))
		fputs("-", stream);
	for (size_t i = 0; i < json_array_size(value); i++) {
		fputs(i ? "," : "", stream);
		write_value(stream, json_array_get(value, i));
	}
}

void table_cell_json(struct table *table, const json_t *value)
{
	char *text;
	size_t length;

	if (json_is_string(value) || json_is_null(value)) {
		table_cell(table, "%s", json_is_null(value) ? "-" : json_string_value(value));
		return;
	}

	FILE *stream = open_memstream(&text, &length);
	if (!stream)
		abort();
	write_value(stream, value);
	fclose(stream);
	table_cell(table, "%s", text);
	free(text);
}

static void print_row(const struct table *table, char *const *cells, size_t count)
{
	int pending_spaces = 0; /* printed only before a cell, so that no line ends in them */

	for (size_t i = 0; i < count; i++) {
		int slack = table->columns[i].width - screen_width(cells[i]);

		if (table->columns[i].to_right) {
			pending_spaces += slack;
			slack = 0;
		}
		if (cells[i][0]) {
			printf("%*s%s", pending_spaces, "", cells[i]);
			pending_spaces = 0;
		}
		pending_spaces += slack + COLUMN_GAP;
	}
	putchar('\n');
}

void table_print(struct table *table)
{
	size_t columns = table->column_count;

	progress_clear();
	for (size_t i = table->has_headings ? 0 : columns; i < table->cell_count; i += columns)
		print_row(table, table->cells + i, MIN(columns, table->cell_count - i));
	for (size_t i = 0; i < table->cell_count; i++)
		free(table->cells[i]);
	free(table->cells);
	free(table);
}

void table_row_json(struct table *table, const json_t *row, const char *keys)
{
	for (size_t column = 0; column < table->column_count; column++) {
		size_t length = strcspn(keys, "|");

		table_cell_json(table, json_object_getn(row, keys, length));
		keys += length + 1;
	}
}

void output_rows(const json_t *rows, const char *headings, const char *keys)
{
	struct table *table = table_create(headings);

	for (size_t i = 0; i < json_array_size(rows); i++)
		table_row_json(table, json_array_get(rows, i), keys);
	table_print(table);
}

void output_json_item(json_t *item, size_t count)
{
	json_t *array = json_pack("[o]", item);
	char *text = json_dumps(array, JSON_STYLE | JSON_EMBED);

	progress_clear();
	/* It ends in a newline, before which the next comma must go. */
	printf("%c%.*s", count ? ',' : '[', (int)strlen(text) - 1, text);
	free(text);
	json_decref(array);
}

void output_json_end(size_t count)
{
	progress_clear();
	puts(count ? "\n]" : "[]");
}

void output_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = printable(format, arguments);
	va_end(arguments);
	progress_clear();
	puts(text);
	free(text);
}

void output_json(json_t *document)
{
	progress_clear();
	json_dumpf(document, stdout, JSON_STYLE | JSON_ENCODE_ANY);
	putchar('\n');
	json_decref(document);
}
