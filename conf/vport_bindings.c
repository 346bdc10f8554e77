#include "conf/vport_bindings.h"

#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "conf/settings.h"
#include "conf/values.h"

enum { MAX_BINDINGS = 1 << 20 };

#define SEPARATORS " \t,;"

struct binding {
	uint64_t adapter; /* 0 in a line that names none */
	uint64_t first, last;
};

/* Sorted by adapter and then by first. No two ranges of one adapter overlap. */
struct binding_list {
	struct binding *items;
	size_t count, capacity;
};

struct vport_bindings {
	struct binding_list allowed;
	struct binding_list covered; /* the same ranges, all with adapter 0 */
};

static int read_guid(struct line *line, char *word, uint64_t *guid)
{
	struct error why;

	if (value_guid(value_unquote(word), guid, &why))
		return line_fail(line, "\"%.40s\": %s", word, why.text);
	return *guid ? 0 : line_fail(line, "0 is no GUID");
}

static int read_range(struct line *line, char *word, struct binding *binding)
{
	char *last = value_split(word, "-");
	int code = read_guid(line, word, &binding->first);

	binding->last = binding->first;
	if (!code && last)
		code = read_guid(line, last, &binding->last);
	if (!code && binding->last < binding->first)
		return line_fail(line, "the range ends before it begins");
	return code;
}

static int read_line(void *context, struct line *line)
{
	struct vport_bindings *bindings = context;
	struct binding_list *allowed = &bindings->allowed, *covered = &bindings->covered;
	char *rest = line_without_comment(line), *word = value_next_item(&rest, SEPARATORS);
	struct binding binding = { 0 };
	int code = word ? read_range(line, word, &binding) : 0;

	if (!word || code)
		return code;
	*ARRAY_PUSH(covered->items, covered->count, covered->capacity) = binding;
	while (!code && (word = value_next_item(&rest, SEPARATORS))) {
		code = *word == '-' ?
			       line_fail(line, "write a range without spaces, as FIRST-LAST") :
			       read_guid(line, word, &binding.adapter);
		*ARRAY_PUSH(allowed->items, allowed->count, allowed->capacity) = binding;
	}
	if (!code && MAX(allowed->count, covered->count) > MAX_BINDINGS)
		return line_fail(line, "more than %d bindings", MAX_BINDINGS);
	return code;
}

static int compare_bindings(const void *left, const void *right)
{
	const struct binding *a = left, *b = right;

	return a->adapter != b->adapter ? COMPARE(a->adapter, b->adapter) :
					  COMPARE(a->first, b->first);
}

static void sort_and_merge(struct binding_list *list)
{
	size_t kept = 0;

	if (!list->count)
		return;
	qsort(list->items, list->count, sizeof(*list->items), compare_bindings);
	for (size_t i = 1; i < list->count; i++) {
		struct binding *last = &list->items[kept], *next = &list->items[i];

		if (next->adapter == last->adapter && next->first <= last->last)
			last->last = MAX(last->last, next->last);
		else
			list->items[++kept] = *next;
	}
	list->count = kept + 1;
}

int vport_bindings_read(const char *path, struct vport_bindings **result, struct error *error)
{
	struct vport_bindings *bindings = xcalloc(1, sizeof(*bindings));
	int code = lines_read(path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), read_line, bindings, error);

	if (code) {
		vport_bindings_destroy(bindings);
		return code;
	}
	sort_and_merge(&bindings->allowed);
	sort_and_merge(&bindings->covered);
	*result = bindings;
	return 0;
}

void vport_bindings_destroy(struct vport_bindings *bindings)
{
	if (!bindings)
		return;
	free(bindings->allowed.items);
	free(bindings->covered.items);
	free(bindings);
}

static int compare_guid_to_range(const void *key, const void *element)
{
	const struct binding *wanted = key, *range = element;

	if (wanted->adapter != range->adapter)
		return COMPARE(wanted->adapter, range->adapter);
	return wanted->first < range->first ? -1 : wanted->first > range->last;
}

static bool has(const struct binding_list *list, uint64_t adapter, uint64_t guid)
{
	struct binding wanted = { adapter, guid, guid };

	return list->count &&
	       bsearch(&wanted, list->items, list->count, sizeof(wanted), compare_guid_to_range);
}

bool vport_bindings_allow(const struct vport_bindings *bindings, uint64_t vport_guid,
			  uint64_t node_guid, uint64_t port_guid)
{
	return !bindings || !has(&bindings->covered, 0, vport_guid) ||
	       has(&bindings->allowed, port_guid, vport_guid) ||
	       has(&bindings->allowed, node_guid, vport_guid);
}
