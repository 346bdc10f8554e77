#include "fabric/name_index.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/names.h"

/* Sorting the names costs about as much as looking through all of them so many times. */
enum { SEARCHES_BEFORE_SORTING = 32 };

/* Where a name may start: at a description's first word, and after the "MF0;" of a switch. */
struct name_start {
	const char *text;
	uint32_t node;
};

struct name_index {
	const struct topology *topology;
	struct name_start *starts; /* NULL until the first search */
	uint32_t *matches;
	size_t start_count, match_count, comparisons, searches;
};

static int compare_starts(const void *left, const void *right)
{
	return strcasecmp(((const struct name_start *)left)->text,
			  ((const struct name_start *)right)->text);
}

struct name_index *name_index_create(const struct topology *topology)
{
	struct name_index *index = xcalloc(1, sizeof(*index));

	index->topology = topology;
	return index;
}

static void list_starts(struct name_index *index)
{
	const struct topology *topology = index->topology;

	index->starts = xcalloc(2 * topology->node_count, sizeof(*index->starts));
	index->matches = xcalloc(2 * topology->node_count, sizeof(*index->matches));
	for (uint32_t node = 0; node < topology->node_count; node++) {
		const char *description = topology->nodes[node].description;
		const char *semicolon = strchr(description, ';');

		index->starts[index->start_count++] =
			(struct name_start){ scan_blanks(description), node };
		if (semicolon)
			index->starts[index->start_count++] =
				(struct name_start){ semicolon + 1, node };
	}
}

void name_index_destroy(struct name_index *index)
{
	free(index->starts);
	free(index->matches);
	free(index);
}

size_t name_index_comparisons(const struct name_index *index)
{
	return index->comparisons;
}

static bool starts_with(const struct name_start *start, const char *text, size_t length)
{
	return !strncasecmp(start->text, text, length);
}

static void search_all(struct name_index *index, const char *text, size_t length)
{
	for (size_t i = 0; i < index->start_count; i++)
		if (starts_with(&index->starts[i], text, length))
			index->matches[index->match_count++] = index->starts[i].node;
}

static void search_sorted(struct name_index *index, const char *text, size_t length)
{
	size_t low = 0, high = index->start_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strncasecmp(index->starts[middle].text, text, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (low < index->start_count && starts_with(&index->starts[low], text, length))
		index->matches[index->match_count++] = index->starts[low++].node;
}

/* Fills matches with the nodes that have a name which starts like text. */
static void find_candidates(struct name_index *index, const char *text, size_t length)
{
	if (!index->starts)
		list_starts(index);
	if (index->searches == SEARCHES_BEFORE_SORTING)
		qsort(index->starts, index->start_count, sizeof(*index->starts), compare_starts);
	index->match_count = 0;
	if (index->searches++ < SEARCHES_BEFORE_SORTING)
		search_all(index, text, length);
	else
		search_sorted(index, text, length);
	index->comparisons += index->match_count;
}

static const struct node *match_at(const struct name_index *index, size_t place)
{
	return &index->topology->nodes[index->matches[place]];
}

static int compare_names(const void *left, const void *right, void *nodes)
{
	const struct node *a = (struct node *)nodes + *(const uint32_t *)left;
	const struct node *b = (struct node *)nodes + *(const uint32_t *)right;
	int order = strverscmp(a->description, b->description);

	return order ? order : COMPARE(a->guid, b->guid);
}

static struct name_matches sort_matches(struct name_index *index, size_t count)
{
	size_t kept = 0;

	qsort_r(index->matches, count, sizeof(*index->matches), compare_names,
		index->topology->nodes);
	for (size_t i = 0; i < count; i++)
		if (!kept || index->matches[i] != index->matches[kept - 1])
			index->matches[kept++] = index->matches[i];
	return (struct name_matches){ index->matches, kept };
}

struct name_matches name_index_find(struct name_index *index, const char *name)
{
	enum likeness best = UNLIKE;
	bool is_server = !strchr(name, ' ');
	size_t kept = 0;

	find_candidates(index, scan_blanks(name), strlen(scan_blanks(name)));
	for (size_t i = 0; i < index->match_count; i++) {
		enum likeness likeness = names_liken(match_at(index, i)->description, name);

		best = MIN(best, likeness);
		is_server &= likeness == UNLIKE || match_at(index, i)->type != NODE_SWITCH;
	}
	for (size_t i = 0; best != UNLIKE && i < index->match_count; i++) {
		enum likeness likeness = names_liken(match_at(index, i)->description, name);

		/* One adapter of a server may be described by the bare name. */
		if (likeness == best || (is_server && likeness == SAME_HOST))
			index->matches[kept++] = index->matches[i];
	}
	return sort_matches(index, kept);
}

struct name_matches name_index_match(struct name_index *index, const char *pattern)
{
	size_t kept = 0;

	find_candidates(index, pattern, strcspn(pattern, "*?[\\"));
	for (size_t i = 0; i < index->match_count; i++) {
		const char *description = match_at(index, i)->description;

		if (!fnmatch(pattern, description, FNM_CASEFOLD) ||
		    !fnmatch(pattern, names_host_of(description).text, FNM_CASEFOLD))
			index->matches[kept++] = index->matches[i];
	}
	return sort_matches(index, kept);
}
