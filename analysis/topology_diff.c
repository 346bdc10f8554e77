#include "analysis/topology_diff.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/node_matching.h"
#include "base/alloc.h"
#include "base/text.h"
#include "protocol/describe.h"

enum change_kind {
	MISCABLED,
	NODE_MISSING,
	CABLE_MISSING,
	RATE_CHANGED,
	NODE_ADDED,
	CABLE_ADDED,
	UNPLANNED,
	REPLACED,
	RENAMED,
	CHANGE_KINDS,
};

static const char *const kind_names[CHANGE_KINDS] = {
	"miscabled",   "node_missing", "cable_missing", "rate_changed", "node_added",
	"cable_added", "unplanned",    "replaced",	"renamed",
};

struct side {
	struct matched_side nodes;
	const struct topology *topology;
	bool *chosen;		/* for each node: its cables are to be compared */
	bool *is_accounted_for; /* for each port: its cable is in place, or has been reported */
};

struct comparison {
	struct side expected, found;
	const struct diff_scope *scope;
	json_t *changes[CHANGE_KINDS];
};

bool change_is_fault(const json_t *change)
{
	for (size_t kind = 0; kind < UNPLANNED; kind++)
		if (!strcmp(json_get_text(change, "kind"), kind_names[kind]))
			return true;
	return false;
}

static uint32_t counterpart(const struct side *from, const struct side *to, uint32_t port)
{
	return node_matching_port(&from->nodes, &to->nodes, port);
}

static uint32_t peer_of(const struct side *side, uint32_t port)
{
	return port == NO_INDEX ? NO_INDEX : side->topology->ports[port].peer;
}

static struct port_label label(const struct side *side, uint32_t port)
{
	struct port_label text = topology_label(side->topology, port);
	char *guid = strrchr(text.text, '(') - 1, *rest = strchr(guid, ')') + 1;

	if (guid_is_made_up(topology_node_of(side->topology, port)->guid))
		memmove(guid, rest, strlen(rest) + 1);
	return text;
}

static json_t *place_of(const struct side *side, uint32_t port)
{
	json_t *place = describe_port(side->topology, port);

	if (guid_is_made_up(topology_node_of(side->topology, port)->guid))
		json_put(place, "guid", json_null());
	return place;
}

static bool is_cable_chosen(const struct side *side, uint32_t port)
{
	uint32_t peer = peer_of(side, port);

	return side->chosen[side->topology->ports[port].node] ||
	       (peer != NO_INDEX && side->chosen[side->topology->ports[peer].node]);
}

static bool has_chosen_cable(const struct side *side, const struct node *node)
{
	for (unsigned int number = 0; number <= node->port_count; number++)
		if (is_cable_chosen(side, node->first_port + number))
			return true;
	return false;
}

static void mark_accounted_for(struct side *side, uint32_t port)
{
	if (peer_of(side, port) != NO_INDEX)
		side->is_accounted_for[port] = side->is_accounted_for[peer_of(side, port)] = true;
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

/* Whether port, of the expected side, has a wrong cable that has not been reported yet. */
static bool has_wrong_cable(const struct comparison *comparison, uint32_t port)
{
	const struct side *expected = &comparison->expected, *found = &comparison->found;
	uint32_t here = counterpart(expected, found, port);

	return peer_of(expected, port) != NO_INDEX && peer_of(found, here) != NO_INDEX &&
	       !found->is_accounted_for[here] &&
	       (is_cable_chosen(expected, port) || is_cable_chosen(found, here));
}

static void add_miscabling(struct comparison *comparison, uint32_t port)
{
	struct side *expected = &comparison->expected, *found = &comparison->found;
	uint32_t meant = peer_of(expected, port), here = counterpart(expected, found, port);
	uint32_t actual = peer_of(found, here);
	json_t *change =
		add_change(comparison, MISCABLED, place_of(found, here),
			   "%s leads to %s, and should lead to %s", label(found, here).text,
			   label(found, actual).text, label(expected, meant).text);
	json_put(change, "expected", place_of(expected, meant));
	json_put(change, "found", place_of(found, actual));
	mark_accounted_for(expected, port);
	mark_accounted_for(found, here);
}

/*
 * Runs after compare_rates() has marked the cables that are in place. A wrong cable can be reported
 * from either end. The first choice is a node with several wrong cables, since plugs are mostly
 * swapped at one switch; the second an end whose expected cable has not been reported yet.
 */
static void find_miscabling(struct comparison *comparison)
{
	const struct topology *topology = comparison->expected.topology;
	uint32_t *astray = xcalloc(topology->node_count, sizeof(*astray));

	for (uint32_t port = 0; port < topology->port_count; port++)
		astray[topology->ports[port].node] += has_wrong_cable(comparison, port);
	for (unsigned int choice = 1; choice <= 3; choice++)
		for (uint32_t port = 0; port < topology->port_count; port++)
			if (has_wrong_cable(comparison, port) &&
			    (choice > 1 || astray[topology->ports[port].node] > 1) &&
			    (choice > 2 || !comparison->expected.is_accounted_for[port]))
				add_miscabling(comparison, port);
	free(astray);
}

static void compare_rates(struct comparison *comparison, uint32_t port)
{
	struct side *expected = &comparison->expected, *found = &comparison->found;
	uint32_t meant = peer_of(expected, port), here = counterpart(expected, found, port);

	if (meant == NO_INDEX || expected->is_accounted_for[port] ||
	    peer_of(found, here) == NO_INDEX ||
	    peer_of(found, here) != counterpart(expected, found, meant))
		return;
	mark_accounted_for(expected, port);
	mark_accounted_for(found, here);

	const struct port *old = &expected->topology->ports[port],
			  *new = &found->topology->ports[here];
	if (!is_cable_chosen(found, here) || !old->lanes || !old->speed || !new->lanes ||
	    !new->speed || (old->lanes == new->lanes && old->speed == new->speed))
		return;

	json_t *change =
		add_change(comparison, RATE_CHANGED, place_of(found, here),
			   "%s to %s runs at %ux%s, not %ux%s", label(found, here).text,
			   label(found, new->peer).text, new->lanes, link_speed_name(new->speed),
			   old->lanes, link_speed_name(old->speed));
	json_put(change, "expected", describe_link(old->lanes, old->speed));
	json_put(change, "found", describe_link(new->lanes, new->speed));
}

/* A plan may be for one rack, and does not list the aggregation nodes inside switches. */
static bool is_absence_notable(const struct comparison *comparison, const struct side *side,
			       const struct node *node)
{
	const struct diff_scope *scope = comparison->scope;

	if (scope->is_plan && side == &comparison->found &&
	    (!scope->only_found || node->is_aggregation))
		return false;
	return has_chosen_cable(side, node);
}

static bool leads_outside_plan(const struct side *found, uint32_t port)
{
	uint32_t peer = peer_of(found, port);

	return peer != NO_INDEX && !found->is_accounted_for[port] &&
	       found->nodes.matches[found->topology->ports[peer].node] == NO_INDEX &&
	       !topology_node_of(found->topology, peer)->is_aggregation;
}

/* Where a plan has most of a switch's cables, it probably meant to have them all. */
static void find_unplanned(struct comparison *comparison, const struct node *node)
{
	const struct side *found = &comparison->found;
	uint32_t first = node->first_port + 1, end = first + node->port_count;
	int balance = 0;

	for (uint32_t port = first; port < end; port++)
		balance += found->is_accounted_for[port] - leads_outside_plan(found, port);
	for (uint32_t port = first; balance > 0 && port < end; port++)
		if (leads_outside_plan(found, port))
			json_put(add_change(comparison, UNPLANNED, place_of(found, port),
					    "the cable from %s to %s is not in the plan",
					    label(found, port).text,
					    label(found, peer_of(found, port)).text),
				 "found", place_of(found, peer_of(found, port)));
}

/* Reports the nodes and cables that only one side has. Such a node's cables are not listed too. */
static void find_unmatched(struct comparison *comparison, struct side *side)
{
	const struct topology *topology = side->topology;
	bool is_missing = side == &comparison->expected;
	const char *state = is_missing ? "missing" : "new";

	for (uint32_t port = 0; port < topology->port_count; port++) {
		uint32_t peer = topology->ports[port].peer;

		if (side->nodes.matches[topology->ports[port].node] == NO_INDEX) {
			if (!topology->ports[port].number &&
			    is_absence_notable(comparison, side, topology_node_of(topology, port)))
				add_change(comparison, is_missing ? NODE_MISSING : NODE_ADDED,
					   place_of(side, port), "%s %s is %s",
					   describe_node_type(topology_node_of(topology, port)),
					   label(side, port).text, state);
		} else if (peer != NO_INDEX && !side->is_accounted_for[port] &&
			   is_cable_chosen(side, port) &&
			   side->nodes.matches[topology->ports[peer].node] != NO_INDEX) {
			json_t *change =
				add_change(comparison, is_missing ? CABLE_MISSING : CABLE_ADDED,
					   place_of(side, port), "the cable from %s to %s is %s",
					   label(side, port).text, label(side, peer).text, state);

			json_put(change, is_missing ? "expected" : "found", place_of(side, peer));
			mark_accounted_for(side, port);
		}
	}
}

/* Some tools trim descriptions. */
static bool have_same_name(const struct node *a, const struct node *b)
{
	struct node one = *a, other = *b;

	return !strcmp(text_trim(one.description), text_trim(other.description));
}

static void compare_identities(struct comparison *comparison, uint32_t index)
{
	const struct side *expected = &comparison->expected, *found = &comparison->found;

	if (expected->nodes.matches[index] == NO_INDEX)
		return;

	const struct node *old = &expected->topology->nodes[index];
	const struct node *new = &found->topology->nodes[expected->nodes.matches[index]];
	bool is_same = node_matching_is_same(expected->topology, index, found->topology,
					     expected->nodes.matches[index]);
	bool lacks_guid = guid_is_made_up(old->guid) || guid_is_made_up(new->guid);

	if (((is_same || lacks_guid) && have_same_name(old, new)) || !has_chosen_cable(found, new))
		return;

	json_t *change = add_change(comparison, is_same ? RENAMED : REPLACED,
				    place_of(found, new->first_port), "%s is now %s",
				    label(expected, old->first_port).text,
				    label(found, new->first_port).text);
	json_put(change, "expected", place_of(expected, old->first_port));
	json_put(change, "found", place_of(found, new->first_port));
}

static void prepare_side(struct side *side, const bool *only, const bool *only_other)
{
	side->topology = side->nodes.topology;
	side->is_accounted_for = xcalloc(side->topology->port_count, sizeof(bool));
	side->chosen = xcalloc(side->topology->node_count, sizeof(bool));
	for (uint32_t node = 0; node < side->topology->node_count; node++) {
		uint32_t match = side->nodes.matches[node];

		side->chosen[node] =
			!only || only[node] || (match != NO_INDEX && only_other[match]);
	}
}

json_t *topology_diff(const struct topology *expected, const struct topology *found,
		      const struct diff_scope *scope)
{
	struct comparison comparison = { .expected.nodes.topology = expected,
					 .found.nodes.topology = found,
					 .scope = scope };
	struct side *sides[2] = { &comparison.expected, &comparison.found };
	json_t *changes = json_array();

	node_matching_run(&comparison.expected.nodes, &comparison.found.nodes, scope->is_plan);
	prepare_side(&comparison.expected, scope->only_expected, scope->only_found);
	prepare_side(&comparison.found, scope->only_found, scope->only_expected);
	for (size_t kind = 0; kind < CHANGE_KINDS; kind++)
		comparison.changes[kind] = json_array();
	for (uint32_t port = 0; port < expected->port_count; port++)
		compare_rates(&comparison, port);
	find_miscabling(&comparison);
	for (uint32_t node = 0; node < expected->node_count; node++)
		compare_identities(&comparison, node);
	find_unmatched(&comparison, &comparison.expected);
	find_unmatched(&comparison, &comparison.found);
	for (uint32_t i = 0; scope->is_plan && !scope->only_found && i < found->switch_count; i++)
		if (comparison.found.nodes.matches[found->switches[i]] != NO_INDEX)
			find_unplanned(&comparison, topology_switch(found, i));
	for (size_t kind = 0; kind < CHANGE_KINDS; kind++) {
		json_array_extend(changes, comparison.changes[kind]);
		json_decref(comparison.changes[kind]);
	}
	for (size_t side = 0; side < 2; side++) {
		free(sides[side]->nodes.matches);
		free(sides[side]->chosen);
		free(sides[side]->is_accounted_for);
	}
	return changes;
}
