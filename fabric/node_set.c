#include "fabric/node_set.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "base/text.h"
#include "fabric/host_list.h"
#include "fabric/name_index.h"
#include "fabric/names.h"

/* Bounds the time that many patterns take, if each must be tried on every node. */
enum { MAX_COMPARISONS = 1 << 24 };

struct resolver {
	const struct topology *topology;
	struct name_index *names;
	size_t names_tried, names_found;
	bool *has_port;
	size_t absent_capacity;
	unsigned int flags;
	struct node_set *set;
	struct error *error;
};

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

static bool add_matches(struct resolver *resolver, struct name_matches matches)
{
	for (size_t i = 0; i < matches.count; i++)
		add_port(resolver, resolver->topology->nodes[matches.nodes[i]].first_port);
	return matches.count;
}

static bool add_exactly(struct resolver *resolver, const char *text)
{
	uint32_t port = names_find_address(resolver->topology, text);

	if (port == NO_INDEX)
		return add_matches(resolver, name_index_find(resolver->names, text));
	add_port(resolver, port);
	return true;
}

/*
 * Only 0x or all 16 digits make a GUID here, since a host name such as "a10001" is hexadecimal too.
 */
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
	if (name_index_comparisons(resolver->names) > MAX_COMPARISONS)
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
	if ((is_pattern && add_matches(resolver, name_index_match(resolver->names, name))) ||
	    add_exactly(resolver, name))
		resolver->names_found++;
	else if (!is_pattern && !resolver->set->gap_count++)
		snprintf(resolver->set->first_gap, sizeof(resolver->set->first_gap), "%s", name);
	return 0;
}

static int fail_two_readings(struct resolver *resolver, const char *item)
{
	return error_set(
		resolver->error, -ENOTUNIQ,
		"\"%s\" fits some nodes as a host list and others as a shell pattern; put commas between the digits, or leave out the brackets",
		item);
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
	/* With a wildcard, as in "c[1-9]*", it is no error if some numbers match nothing. */
	if (strpbrk(item, "*?"))
		set->gap_count = earlier_gaps;
	/* "spine0[12]" is spine012 to Slurm, and spine01 and spine02 to a shell. */
	if (host_list_has_lone_number(item) &&
	    add_matches(resolver, name_index_match(resolver->names, item))) {
		set->gap_count = earlier_gaps;
		return resolver->names_found ? fail_two_readings(resolver, item) : 0;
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
	resolver.names = name_index_create(topology);
	for (size_t i = 0; !code && i < word_count; i++)
		code = add_word(&resolver, words[i]);
	if (!code && !resolver.names_tried)
		code = error_set(error, -EINVAL, "no node is named");
	if (code && error)
		text_make_printable(error->text);
	if (code)
		node_set_clear(set);
	name_index_destroy(resolver.names);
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
