#include <stdio.h>
#include <string.h>

#include "cli/ibsm-lab/traffic/report.h"

/* What each row takes from its run, if the run has it. */
static const char *const leading_keys[] = { "routing", "variant", "swept_value", NULL };
static const char *const trailing_keys[] = { "cpu_load_mean", "cpu_load_max", "deadlock", NULL };

struct row {
	bool is_heading, has_begun;
};

static void print_text(const char *text)
{
	/* Spreadsheets would run such a text as a formula. */
	printf("\"%s", *text && strchr("=+-@", *text) ? "'" : "");
	for (; *text; text++)
		printf("%s%c", *text == '"' ? "\"" : "", *text);
	putchar('"');
}

static void print_cell(struct row *row, const char *prefix, const char *key, const json_t *value)
{
	if (!value)
		return;
	if (row->has_begun)
		putchar(',');
	row->has_begun = true;
	if (row->is_heading)
		printf("%s%s", prefix, key);
	else if (json_is_string(value))
		print_text(json_string_value(value));
	else if (json_is_number(value))
		printf("%.12g", json_number_value(value));
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "true" : "false", stdout);
}

static void print_chosen(struct row *row, const json_t *object, const char *const *keys)
{
	for (; *keys; keys++)
		print_cell(row, "", *keys, json_object_get(object, *keys));
}

static void print_all(struct row *row, const char *prefix, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		print_cell(row, prefix, key, value);
}

static void print_row(struct row row, const json_t *run, json_t *entry, bool is_class)
{
	print_chosen(&row, run, leading_keys);
	print_all(&row, "", entry);
	if (is_class) {
		print_all(&row, "drops_", json_object_get(run, "drops"));
		print_chosen(&row, run, trailing_keys);
	}
	putchar('\n');
}

void report_print_csv(const json_t *runs, const char *detail)
{
	bool has_heading = false;
	size_t run_index, index;
	json_t *run, *entry;

	json_array_foreach(runs, run_index, run) {
		json_array_foreach(json_object_get(run, detail ? detail : "classes"), index,
				   entry) {
			if (!has_heading)
				print_row((struct row){ .is_heading = true }, run, entry, !detail);
			has_heading = true;
			print_row((struct row){ 0 }, run, entry, !detail);
		}
	}
}
