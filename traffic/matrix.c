/* A traffic matrix from a file: FROM, TO and an optional weight, as CSV or separated by spaces. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/lines.h"
#include "base/text.h"
#include "traffic/pattern.h"

enum { MATRIX_MAX_MEBIBYTES = 512 };

/* Finding a name searches the fabric, and a matrix repeats each name many times. */
struct known_name {
	uint32_t rank;
	UT_hash_handle hh;
	char text[];
};

struct matrix_reader {
	const struct traffic *traffic;
	struct known_name *names;
	struct matrix_entry *entries;
	size_t count, capacity;
};

static int find_host(struct matrix_reader *reader, const char *text, uint32_t *rank,
		     struct error *error)
{
	unsigned int length = (unsigned int)strlen(text);
	struct known_name *name;

	HASH_FIND(hh, reader->names, text, length, name);
	if (!name) {
		int status = adapter_find(reader->traffic, text, rank, error);

		if (status)
			return status;
		name = xcalloc(1, sizeof(*name) + length + 1);
		name->rank = *rank;
		memcpy(name->text, text, length + 1);
		HASH_ADD_KEYPTR(hh, reader->names, name->text, length, name);
	}
	*rank = name->rank;
	return 0;
}

/* The first separator that stands outside quotes. A line without any is split at spaces. */
static const char *find_separators(const char *text)
{
	bool is_quoted = false;

	for (; *text; text++) {
		is_quoted ^= *text == '"';
		if (!is_quoted && strchr(",;\t", *text))
			return *text == '\t' ? "\t" : *text == ',' ? "," : ";";
	}
	return " ";
}

/* Cuts off a field, which may be in double quotes. NULL after the last. */
static char *take_field(char **rest, const char *separators)
{
	char *field = *rest ? *rest + strspn(*rest, " \t") : NULL;

	if (!field || !*field)
		return NULL;
	*rest = field + (*field == '"');
	if (*field != '"')
		return text_trim(strsep(rest, separators));
	field = strsep(rest, "\"");
	strsep(rest, separators);
	return field;
}

static bool read_weight(const char *text, double *weight)
{
	char *end;

	*weight = strtod(text, &end);
	return end != text && !*end && *weight >= 0 && *weight <= 1e30;
}

static int read_entry(void *context, struct line *line)
{
	struct matrix_reader *reader = context;
	char *rest = line_without_comment(line);
	const char *separators = find_separators(rest);
	const char *from = take_field(&rest, separators), *to = take_field(&rest, separators);
	const char *weight = take_field(&rest, separators);
	struct matrix_entry entry = { .weight = 1 };
	struct error why;

	if (!from)
		return 0;
	if (!to || take_field(&rest, separators))
		return line_fail(line,
				 "expected FROM TO [WEIGHT]; put a name with spaces in quotes");
	bool has_bad_weight = weight && !read_weight(weight, &entry.weight);
	bool is_first = !reader->names;
	int status = find_host(reader, from, &entry.from, &why);

	if (status && is_first && (has_bad_weight || !strcasecmp(from, "from")))
		return 0; /* the names of the columns */
	if (status || find_host(reader, to, &entry.to, &why))
		return line_fail(line, "%s", why.text);
	if (has_bad_weight)
		return line_fail(line, "the weight '%s' is not a number of 0 or more", weight);
	/* What a host sends to itself never reaches the fabric. */
	if (entry.weight > 0 && entry.from != entry.to)
		*ARRAY_PUSH(reader->entries, reader->count, reader->capacity) = entry;
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct matrix_entry *a = left, *b = right;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

int matrix_read(const struct traffic *traffic, struct workload *workload, struct error *error)
{
	struct matrix_reader reader = { .traffic = traffic };
	const char *path = workload->class->matrix;
	int status = lines_read(path, MEBIBYTES(MATRIX_MAX_MEBIBYTES), read_entry, &reader, error);
	double heaviest = 0;

	HASH_FREE_ALL(reader.names, free);
	workload->matrix = reader.entries;
	if (status)
		return status;
	if (!reader.count)
		return error_set(error, -EINVAL, "%s: no line has one host send to another", path);
	qsort(reader.entries, reader.count, sizeof(*reader.entries), compare_entries);
	for (size_t i = 0; i < reader.count; i++) {
		struct matrix_entry *entry = &reader.entries[i];
		struct source *source = &workload->sources[entry->from];

		if (source->row_length++)
			entry->weight += entry[-1].weight;
		else
			source->row = entry;
		heaviest = fmax(heaviest, entry->weight);
	}
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		struct source *source = &workload->sources[rank];

		source->rate =
			source->row ? source->row[source->row_length - 1].weight / heaviest : 0;
	}
	return 0;
}

uint32_t matrix_pick(struct source *source)
{
	uint32_t low = 0, high = source->row_length - 1;
	double point = rng_unit(&source->rng) * source->row[high].weight;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (source->row[middle].weight > point)
			high = middle;
		else
			low = middle + 1;
	}
	return source->row[low].to;
}
