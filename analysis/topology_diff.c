#include "analysis/topology_diff.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "protocol/describe.h"

enum change_kind {
	MISCABLED,
	NODE_MISSING,
	CABLE_MISSING,
	RATE_CHANGED,
	NODE_ADDED,
	CABLE_ADDED,
	REPLACED,
	RENAMED,
	CHANGE_KINDS,
};

static const char *const kind_names[CHANGE_KINDS] = {
	"miscabled",  "node_missing", "cable_missing", "rate_changed",
	"node_added", "cable_added",  "replaced",      "renamed",
};

struct side {
	const struct topology *topology;
	uint32_t *matches; /* for each node, the other side's; or NO_INDEX */
	bool *told;	   /* for each port: a change has accounted for its cable */
};

struct comparison {
	struct side expected, found;
	json_t *changes[CHANGE_KINDS];
};

/* The unmatched nodes that bear one name. */
struct namesakes {
	uint32_t nodes[2], counts[2]; /* expected, found */
	UT_hash_handle hh;
};

bool change_is_fault(const json_t *change)
{
	const char *kind = json_get_text(change, "kind");

	return strcmp(kind, kind_names[REPLACED]) != 0 && strcmp(kind, kind_names[RENAMED]) != 0;
}

static void match_by_name(struct side *sides[2])
{
	struct namesakes *names = NULL, *entry;

	for (size_t side = 0; side < 2; side++) {
		for (uint32_t i = 0; i < sides[side]->topology->node_count; i++) {
			const char *name = sides[side]->topology->nodes[i].description;

			if (sides[side]->matches[i] != NO_INDEX || !*name)
				continue;
			HASH_FIND_STR(names, name, entry);
			if (!entry) {
				entry = xcalloc(1, sizeof(*entry));
				HASH_ADD_KEYPTR(hh, names, name, strlen(name), entry);
			}
			entry->nodes[side] = i;
			entry->counts[side]++;
		}
	}
	HASH_FOR_EACH(pair, names) {
		if (pair->counts[0] != 1 || pair->counts[1] != 1)
			continue;
		sides[0]->matches[pair->nodes[0]] = pair->nodes[1];
		sides[1]->matches[pair->nodes[1]] = pair->nodes[0];
	}
	HASH_FREE_ALL(names, free);
}

static struct side match_by_guid(const struct topology *topology, const struct topology *other)
{
	struct side side = {
		.topology = topology,
		.matches = xcalloc(topology->node_count, sizeof(uint32_t)),
		.told = xcalloc(topology->port_count, sizeof(bool)),
	};

	for (uint32_t i = 0; i < topology->node_count; i++)
		side.matches[i] = topology_find_node(other, topology->nodes[i].guid);
	return side;
}

/* The same port on the other side, or NO_INDEX. */
static uint32_t counterpart(const struct side *from, const struct side *to, uint32_t index)
{
	if (index == NO_INDEX)
		return NO_INDEX;

	const struct port *port = &from->topology->ports[index];
	uint32_t node = from->matches[port->node];

	if (node == NO_INDEX || port->number > to->topology->nodes[node].port_count)
		return NO_INDEX;
	return to->topology->nodes[node].first_port + port->number;
}

static uint32_t peer_of(const struct side *side, uint32_t port)
{
	return port == NO_INDEX ? NO_INDEX : side->topology->ports[port].peer;
}

static struct port_label label(const struct side *side, uint32_t port)
{
	return topology_label(side->topology, port);
}

static void mark_told(struct side *side, uint32_t port)
{
	if (peer_of(side, port) != NO_INDEX)
		side->told[port] = side->told[peer_of(side, port)] = true;
}

static json_t *add_change(struct comparison *comparison, enum change_kind kind, json_t *at,
			  const char *format, ...) __attribute__((format(printf, 4, 5)));

static json_t *add_change(struct comparison *comparison, enum change_kind kind, json_t *at,
			  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	json_t *change = json_pack("{sssososnsn}", "kind", kind_names[kind], "text",
				   json_vsprintf(format, arguments), "at", at, "expected", "found");
	va_end(arguments);
	json_array_append_new(comparison->changes[kind], change);
	return change;
}

/* Whether a cable that nothing accounts for is plugged in at port, of the expected side. */
static bool leads_astray(const struct comparison *comparison, uint32_t port)
{
	const struct side *expected = &comparison->expected, *found = &comparison->found;
	uint32_t here = counterpart(expected, found, port);

	return peer_of(expected, port) != NO_INDEX && peer_of(found, here) != NO_INDEX &&
	       !found->told[here];
}

static void add_miscabling(struct comparison *comparison, uint32_t port)
{
	struct side *expected = &comparison->expected, *found = &comparison->found;
	uint32_t meant = peer_of(expected, port), here = counterpart(expected, found, port);
	uint32_t actual = peer_of(found, here);
	json_t *change =
		add_change(comparison, MISCABLED, describe_port(found->topology, here),
			   "%s leads to %s, and should lead to %s", label(found, here).text,
			   label(found, actual).text, label(expected, meant).text);
	json_put(change, "expected", describe_port(expected->topology, meant));
	json_put(change, "found", describe_port(found->topology, actual));
	mark_told(expected, port);
	mark_told(found, here);
}

/*
 * After the cables that are in place have been accounted for. A wrong cable can be told from either
 * end: first choice is a node with several, since plugs are mostly swapped at one switch, and then
 * an end whose right cable has not been named yet.
 */
static void find_miscabling(struct comparison *comparison)
{
	const struct topology *topology = comparison->expected.topology;
	uint32_t *astray = xcalloc(topology->node_count, sizeof(*astray));

	for (uint32_t port = 0; port < topology->port_count; port++)
		astray[topology->ports[port].node] += leads_astray(comparison, port);
	for (unsigned int choice = 1; choice <= 3; choice++)
		for (uint32_t port = 0; port < topology->port_count; port++)
			if (leads_astray(comparison, port) &&
			    (choice > 1 || astray[topology->ports[port].node] > 1) &&
			    (choice > 2 || !comparison->expected.told[port]))
				add_miscabling(comparison, port);
	free(astray);
}

static void compare_rates(struct comparison *comparison, uint32_t port)
{
	struct side *expected = &comparison->expected, *found = &comparison->found;
	uint32_t meant = peer_of(expected, port), here = counterpart(expected, found, port);

	if (meant == NO_INDEX || expected->told[port] || peer_of(found, here) == NO_INDEX ||
	    peer_of(found, here) != counterpart(expected, found, meant))
		return;
	mark_told(expected, port);
	mark_told(found, here);

	const struct port *old = &expected->topology->ports[port],
			  *new = &found->topology->ports[here];
	if (!old->lanes || !old->speed || !new->lanes || !new->speed ||
	    (old->lanes == new->lanes && old->speed == new->speed))
		return;

	json_t *change =
		add_change(comparison, RATE_CHANGED, describe_port(found->topology, here),
			   "%s to %s runs at %ux%s, not %ux%s", label(found, here).text,
			   label(found, new->peer).text, new->lanes, link_speed_name(new->speed),
			   old->lanes, link_speed_name(old->speed));
	json_put(change, "expected", describe_link(old->lanes, old->speed));
	json_put(change, "found", describe_link(new->lanes, new->speed));
}

/* The nodes and cables that only one side has. A node stands for its cables. */
static void find_unmatched(struct comparison *comparison, struct side *side)
{
	const struct topology *topology = side->topology;
	bool is_missing = side == &comparison->expected;
	const char *state = is_missing ? "missing" : "new";

	for (uint32_t port = 0; port < topology->port_count; port++) {
		uint32_t peer = topology->ports[port].peer;

		if (side->matches[topology->ports[port].node] == NO_INDEX) {
			if (!topology->ports[port].number)
				add_change(comparison, is_missing ? NODE_MISSING : NODE_ADDED,
					   describe_port(topology, port), "%s %s is %s",
					   describe_node_type(topology_node_of(topology, port)),
					   label(side, port).text, state);
		} else if (peer != NO_INDEX && !side->told[port] &&
			   side->matches[topology->ports[peer].node] != NO_INDEX) {
			json_t *change = add_change(
				comparison, is_missing ? CABLE_MISSING : CABLE_ADDED,
				describe_port(topology, port), "the cable from %s to %s is %s",
				label(side, port).text, label(side, peer).text, state);

			json_put(change, is_missing ? "expected" : "found",
				 describe_port(topology, peer));
			mark_told(side, port);
		}
	}
}

static void compare_identities(struct comparison *comparison, uint32_t index)
{
	const struct side *expected = &comparison->expected, *found = &comparison->found;

	if (expected->matches[index] == NO_INDEX)
		return;

	const struct node *old = &expected->topology->nodes[index];
	const struct node *new = &found->topology->nodes[expected->matches[index]];
	if (old->guid == new->guid && !strcmp(old->description, new->description))
		return;

	json_t *change = add_change(comparison, old->guid == new->guid ? RENAMED : REPLACED,
				    describe_port(found->topology, new->first_port), "%s is now %s",
				    label(expected, old->first_port).text,
				    label(found, new->first_port).text);
	json_put(change, "expected", describe_port(expected->topology, old->first_port));
	json_put(change, "found", describe_port(found->topology, new->first_port));
}

json_t *topology_diff(const struct topology *expected, const struct topology *found)
{
	struct comparison comparison = { .expected = match_by_guid(expected, found),
					 .found = match_by_guid(found, expected) };
	struct side *sides[2] = { &comparison.expected, &comparison.found };
	json_t *changes = json_array();

	match_by_name(sides);
	for (size_t kind = 0; kind < CHANGE_KINDS; kind++)
		comparison.changes[kind] = json_array();
	for (uint32_t port = 0; port < expected->port_count; port++)
		compare_rates(&comparison, port);
	find_miscabling(&comparison);
	for (uint32_t node = 0; node < expected->node_count; node++)
		compare_identities(&comparison, node);
	find_unmatched(&comparison, &comparison.expected);
	find_unmatched(&comparison, &comparison.found);
	for (size_t kind = 0; kind < CHANGE_KINDS; kind++) {
		json_array_extend(changes, comparison.changes[kind]);
		json_decref(comparison.changes[kind]);
	}
	for (size_t side = 0; side < 2; side++) {
		free(sides[side]->matches);
		free(sides[side]->told);
	}
	return changes;
}
