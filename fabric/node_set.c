#include "fabric/node_set.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "base/text.h"
#include "fabric/host_list.h"
#include "fabric/names.h"

/* Bounds the time that many patterns take, if each must be tried on every node. */
enum { MAX_COMPARISONS = 1 << 24 };

/* Where a name may start: at a description's first word, and after the "MF0;" of a switch. */
struct name_start {
	const char *text;
	uint32_t node;
};

struct resolver {
	const struct topology *topology;
	struct name_start *starts; /* sorted without regard to letter case */
	uint32_t *matches;	   /* the nodes that one name fits, some perhaps twice */
	size_t start_count, match_count;
	size_t names_tried, comparisons, names_found;
	bool *has_port;
	size_t absent_capacity;
	unsigned int flags;
	struct node_set *set;
	struct error *error;
};

static int compare_starts(const void *left, const void *right)
{
	return strcasecmp(((const struct name_start *)left)->text,
			  ((const struct name_start *)right)->text);
}

static void index_names(struct resolver *resolver)
{
	const struct topology *topology = resolver->topology;

	resolver->starts = xcalloc(2 * topology->node_count, sizeof(*resolver->starts));
	resolver->matches = xcalloc(2 * topology->node_count, sizeof(*resolver->matches));
	for (uint32_t node = 0; node < topology->node_count; node++) {
		const char *description = topology->nodes[node].description;
		const char *semicolon = strchr(description, ';');

		resolver->starts[resolver->start_count++] =
			(struct name_start){ scan_blanks(description), node };
		if (semicolon)
			resolver->starts[resolver->start_count++] =
				(struct name_start){ semicolon + 1, node };
	}
	qsort(resolver->starts, resolver->start_count, sizeof(*resolver->starts), compare_starts);
}

/* Fills matches with the nodes that have a name which starts like text. */
static void find_candidates(struct resolver *resolver, const char *text, size_t length)
{
	size_t low = 0, high = resolver->start_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strncasecmp(resolver->starts[middle].text, text, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	resolver->match_count = 0;
	while (low < resolver->start_count &&
	       !strncasecmp(resolver->starts[low].text, text, length))
		resolver->matches[resolver->match_count++] = resolver->starts[low++].node;
	resolver->comparisons += resolver->match_count;
}

static const struct node *match_at(const struct resolver *resolver, size_t index)
{
	return &resolver->topology->nodes[resolver->matches[index]];
}

/* The closest fits count. But a server may have one adapter described by its bare name. */
static bool match_name(struct resolver *resolver, const char *name)
{
	enum likeness best = UNLIKE;
	bool is_server = !strchr(name, ' ');
	size_t kept = 0;

	find_candidates(resolver, scan_blanks(name), strlen(scan_blanks(name)));
	for (size_t i = 0; i < resolver->match_count; i++) {
		enum likeness likeness = names_liken(match_at(resolver, i)->description, name);

		best = MIN(best, likeness);
		is_server &= likeness == UNLIKE || match_at(resolver, i)->type != NODE_SWITCH;
	}
	for (size_t i = 0; best != UNLIKE && i < resolver->match_count; i++) {
		enum likeness likeness = names_liken(match_at(resolver, i)->description, name);

		if (likeness == best || (is_server && likeness == SAME_HOST))
			resolver->matches[kept++] = resolver->matches[i];
	}
	resolver->match_count = kept;
	return kept;
}

static bool match_pattern(struct resolver *resolver, const char *pattern)
{
	size_t kept = 0;

	find_candidates(resolver, pattern, strcspn(pattern, "*?[\\"));
	for (size_t i = 0; i < resolver->match_count; i++) {
		const char *description = match_at(resolver, i)->description;

		if (!fnmatch(pattern, description, FNM_CASEFOLD) ||
		    !fnmatch(pattern, names_host_of(description).text, FNM_CASEFOLD))
			resolver->matches[kept++] = resolver->matches[i];
	}
	resolver->match_count = kept;
	return kept;
}

/* Port 0 stands for all the end ports of its node. */
static void add_port(struct resolver *resolver, uint32_t port)
{
	const struct port *ports = resolver->topology->ports;
	const struct node *node = topology_node_of(resolver->topology, port);
	uint32_t last = ports[port].number ? port : port + node->port_count;
	struct node_set *set = resolver->set;

	if (!set->has_node[ports[port].node])
		set->nodes[set->node_count++] = ports[port].node;
	set->has_node[ports[port].node] = true;
	for (; port <= last; port++)
		if (ports[port].guid && !resolver->has_port[port]) {
			resolver->has_port[port] = true;
			set->end_ports[set->end_port_count++] = port;
		}
}

static int compare_names(const void *left, const void *right, void *nodes)
{
	const struct node *a = (struct node *)nodes + *(const uint32_t *)left;
	const struct node *b = (struct node *)nodes + *(const uint32_t *)right;
	int order = strverscmp(a->description, b->description);

	return order ? order : COMPARE(a->guid, b->guid);
}

static void add_matches(struct resolver *resolver)
{
	qsort_r(resolver->matches, resolver->match_count, sizeof(*resolver->matches), compare_names,
		resolver->topology->nodes);
	for (size_t i = 0; i < resolver->match_count; i++)
		add_port(resolver, match_at(resolver, i)->first_port);
}

static bool add_exactly(struct resolver *resolver, const char *text)
{
	uint32_t port = names_find_address(resolver->topology, text);

	if (port != NO_INDEX)
		add_port(resolver, port);
	else if (match_name(resolver, text))
		add_matches(resolver);
	else
		return false;
	return true;
}

/* A short host name such as "a10001" is hexadecimal too. */
static bool add_absent_guid(struct resolver *resolver, const char *text)
{
	struct node_set *set = resolver->set;
	uint64_t guid;

	if (!(resolver->flags & NODE_SET_MAY_HAVE_ABSENT_GUIDS) || !names_parse_guid(text, &guid) ||
	    (strlen(text) < 16 && strncasecmp(text, "0x", 2) != 0))
		return false;
	*ARRAY_PUSH(set->absent_guids, set->absent_guid_count, resolver->absent_capacity) = guid;
	return true;
}

static int count_name(struct resolver *resolver)
{
	if (++resolver->names_tried > NODE_SET_MAX_NAMES)
		return error_set(resolver->error, -E2BIG, "more than %d nodes are named",
				 NODE_SET_MAX_NAMES);
	if (resolver->comparisons > MAX_COMPARISONS)
		return error_set(resolver->error, -E2BIG,
				 "too many patterns for a fabric of this size; use names");
	return 0;
}

static int take_name(void *context, const char *name)
{
	struct resolver *resolver = context;
	bool is_pattern = strpbrk(name, "*?[\\");
	int code = count_name(resolver);

	if (code)
		return code;
	if (is_pattern && match_pattern(resolver, name)) {
		add_matches(resolver);
		resolver->names_found++;
	} else if (add_exactly(resolver, name)) {
		resolver->names_found++;
	} else if (!is_pattern && !resolver->set->gap_count++) {
		snprintf(resolver->set->first_gap, sizeof(resolver->set->first_gap), "%s", name);
	}
	return 0;
}

/* "spine0[12]" is spine012 to Slurm, and spine01 and spine02 to a shell. One must fit. */
static int add_as_shell_pattern(struct resolver *resolver, const char *item)
{
	if (resolver->names_found)
		return error_set(
			resolver->error, -ENOTUNIQ,
			"\"%s\" fits some nodes as a host list and others as a shell pattern; put commas between the digits, or leave out the brackets",
			item);
	add_matches(resolver);
	return 0;
}

static int add_item(struct resolver *resolver, const char *item)
{
	struct node_set *set = resolver->set;
	size_t earlier_gaps = set->gap_count;

	if (add_exactly(resolver, item) || add_absent_guid(resolver, item))
		return count_name(resolver);
	resolver->names_found = 0;

	int code = host_list_expand(item, take_name, resolver, resolver->error);

	if (code)
		return code;
	/* A pattern need not fit with every number. */
	if (strpbrk(item, "*?"))
		set->gap_count = earlier_gaps;
	if (host_list_has_lone_number(item) && match_pattern(resolver, item)) {
		set->gap_count = earlier_gaps;
		return add_as_shell_pattern(resolver, item);
	}
	if (!resolver->names_found)
		return names_fail_unknown(resolver->topology, item, resolver->error);
	if (set->gap_count && !(resolver->flags & NODE_SET_MAY_HAVE_GAPS))
		return error_set(resolver->error, -ENOENT,
				 "the fabric lacks %zu of \"%.200s\", among them \"%s\"",
				 set->gap_count, item, set->first_gap);
	return 0;
}

static int add_word(struct resolver *resolver, const char *word)
{
	/* A description may have commas of its own. */
	if (*scan_blanks(word) && add_exactly(resolver, word))
		return count_name(resolver);

	char *copy = xstrdup(word), *end = copy + strlen(copy);
	int code = 0;

	for (char *next = copy; !code && next < end;) {
		char *item = next;

		next += host_list_item_length(item);
		*next++ = '\0';
		item = text_trim(item);
		if (*item)
			code = add_item(resolver, item);
	}
	free(copy);
	return code;
}

int node_set_resolve(const struct topology *topology, const char *const *words, size_t word_count,
		     unsigned int flags, struct node_set *set, struct error *error)
{
	struct resolver resolver = {
		.topology = topology, .flags = flags, .set = set, .error = error
	};
	size_t bytes = 0;
	int code = 0;

	*set = (struct node_set){ 0 };
	for (size_t i = 0; i < word_count; i++)
		bytes += strlen(words[i]) + 1;
	if (bytes > NODE_SET_MAX_BYTES)
		return error_set(error, -E2BIG, "the list of nodes is longer than %d MiB",
				 NODE_SET_MAX_BYTES >> 20);
	set->nodes = xcalloc(topology->node_count, sizeof(*set->nodes));
	set->has_node = xcalloc(topology->node_count, sizeof(*set->has_node));
	set->end_ports = xcalloc(topology->end_port_count, sizeof(*set->end_ports));
	resolver.has_port = xcalloc(topology->port_count, sizeof(*resolver.has_port));
	index_names(&resolver);
	for (size_t i = 0; !code && i < word_count; i++)
		code = add_word(&resolver, words[i]);
	if (!code && !resolver.names_tried)
		code = error_set(error, -EINVAL, "no node is named");
	if (code && error)
		text_make_printable(error->text);
	if (code)
		node_set_clear(set);
	free(resolver.starts);
	free(resolver.matches);
	free(resolver.has_port);
	return code;
}

void node_set_clear(struct node_set *set)
{
	free(set->nodes);
	free(set->has_node);
	free(set->end_ports);
	free(set->absent_guids);
	*set = (struct node_set){ 0 };
}
