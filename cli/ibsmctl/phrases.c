#include "cli/ibsmctl/phrases.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "cli/common/output.h"
#include "fabric/topology.h"

static struct phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

static struct phrase phrase_of(const char *format, ...)
{
	struct phrase phrase;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, arguments);
	va_end(arguments);
	return phrase;
}

struct phrase phrase_place(const json_t *place)
{
	const char *name = json_get_text(place, *json_get_text(place, "name") ? "name" : "guid");
	json_int_t port = json_get_integer(place, "port");

	return port ? phrase_of("%s port %lld", name, port) : phrase_of("%s", *name ? name : "-");
}

struct phrase phrase_label(const json_t *place)
{
	return phrase_of("%s",
			 port_label(json_get_text(place, "name"), json_get_guid(place, "guid"),
				    (unsigned int)json_get_integer(place, "port"))
				 .text);
}

struct phrase phrase_time(double seconds)
{
	struct phrase phrase = { "?" };
	time_t whole = (time_t)seconds;
	struct tm local;

	if (localtime_r(&whole, &local))
		strftime(phrase.text, sizeof(phrase.text), "%F %T", &local);
	return phrase;
}

struct phrase phrase_duration(double seconds)
{
	if (seconds < 1)
		return phrase_of("%.0f ms", seconds < 0 ? 0 : seconds * 1e3);
	if (seconds < 120)
		return phrase_of("%.3g s", seconds);
	if (seconds < 2 * 3600)
		return phrase_of("%.0f min", seconds / 60);
	if (seconds < 2 * 86400)
		return phrase_of("%.0f h", seconds / 3600);
	return phrase_of("%.0f days", seconds / 86400);
}

struct phrase phrase_count(json_int_t count, const char *one, const char *many)
{
	return phrase_of("%lld %s", count, count == 1 ? one : many);
}

struct rows rows_begin(const struct invocation *call, const char *headings, const char *keys)
{
	return (struct rows){ .table = call->json ? NULL : table_create(headings), .keys = keys };
}

void rows_add(struct rows *rows, json_t *row)
{
	const char *key;
	json_t *member;

	if (!rows->table) {
		output_json_item(row, rows->count++);
		return;
	}
	json_object_foreach(row, key, member)
		if (json_object_get(member, "guid"))
			json_put_text(row, key, phrase_place(member).text);
	table_row_json(rows->table, row, rows->keys);
	json_decref(row);
}

void rows_end(struct rows *rows)
{
	if (rows->table)
		table_print(rows->table);
	else
		output_json_end(rows->count);
}

void print_rows(const struct invocation *call, json_t *array, const char *headings,
		const char *keys)
{
	struct rows rows = rows_begin(call, headings, keys);

	for (size_t i = 0; i < json_array_size(array); i++)
		rows_add(&rows, json_incref(json_array_get(array, i)));
	rows_end(&rows);
	json_decref(array);
}
