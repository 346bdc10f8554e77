#include "analysis/node_matching.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "fabric/names.h"

/* Each pass finds the neighbours of what the last one found: spines, then leaves, then hosts. */
enum { MAX_PASSES = 8 };

/* The unmatched nodes that bear one name. */
struct namesakes {
	uint32_t nodes[2], counts[2]; /* expected, found */
	UT_hash_handle hh;
};

/* Some dumps have only the GUIDs of an adapter's ports. */
static uint32_t find_by_guid(const struct topology *topology, uint32_t index,
			     const struct topology *other)
{
	const struct node *node = &topology->nodes[index];

	if (guid_is_made_up(node->guid))
		return NO_INDEX;

	uint32_t match = topology_find_node(other, node->guid);

	for (unsigned int number = 1; match == NO_INDEX && number <= node->port_count; number++) {
		uint32_t port = topology_find_end_port(
			other, topology->ports[node->first_port + number].guid);

		if (port != NO_INDEX)
			match = other->ports[port].node;
	}
	return match;
}

bool node_matching_is_same(const struct topology *topology, uint32_t node,
			   const struct topology *other, uint32_t other_node)
{
	return find_by_guid(topology, node, other) == other_node;
}

static void match_by_guid(struct matched_side *side, const struct topology *other)
{
	side->matches = xcalloc(side->topology->node_count, sizeof(*side->matches));
	for (uint32_t node = 0; node < side->topology->node_count; node++)
		side->matches[node] = find_by_guid(side->topology, node, other);
}

static void match_by_name(struct matched_side *sides[2])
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

uint32_t node_matching_port(const struct matched_side *from, const struct matched_side *to,
			    uint32_t index)
{
	if (index == NO_INDEX)
		return NO_INDEX;

	const struct port *port = &from->topology->ports[index];
	uint32_t node = from->matches[port->node];

	if (node == NO_INDEX)
		return NO_INDEX;

	/* ibnetdiscover -p makes a node of each port of an adapter. */
	uint32_t same = guid_is_made_up(port->guid) ?
				NO_INDEX :
				topology_find_end_port(to->topology, port->guid);

	if (same != NO_INDEX || port->number > to->topology->nodes[node].port_count)
		return same;
	return to->topology->nodes[node].first_port + port->number;
}

/* The unmatched node that most of the known neighbours of this one are now cabled to. */
static uint32_t find_in_place_of(const struct matched_side *expected,
				 const struct matched_side *found, const struct node *node)
{
	uint32_t seen[NODE_MAX_PORTS], count = 0;

	for (unsigned int number = 1; number <= node->port_count; number++) {
		uint32_t port = node_matching_port(
			expected, found, expected->topology->ports[node->first_port + number].peer);

		if (port == NO_INDEX)
			continue;
		port = found->topology->ports[port].peer;
		seen[count++] = port == NO_INDEX ? NO_INDEX : found->topology->ports[port].node;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t votes = 0;

		if (seen[i] == NO_INDEX || found->matches[seen[i]] != NO_INDEX)
			continue;
		for (uint32_t j = i; j < count; j++)
			votes += seen[j] == seen[i];
		if (2 * votes > count)
			return seen[i];
	}
	return NO_INDEX;
}

static bool match_by_cables(struct matched_side *expected, struct matched_side *found,
			    bool is_partial)
{
	bool has_matched = false;

	for (uint32_t index = 0; index < expected->topology->node_count; index++) {
		const struct node *old = &expected->topology->nodes[index];
		uint32_t match = expected->matches[index] == NO_INDEX ?
					 find_in_place_of(expected, found, old) :
					 NO_INDEX;

		if (match == NO_INDEX)
			continue;

		const struct node *new = &found->topology->nodes[match];

		/* A server of another name in the same place is another server. */
		if (new->type != old->type || (!names_is_factory(new->description) &&
					       (is_partial || new->type != NODE_SWITCH)))
			continue;
		expected->matches[index] = match;
		found->matches[match] = index;
		has_matched = true;
	}
	return has_matched;
}

void node_matching_run(struct matched_side *expected, struct matched_side *found, bool is_partial)
{
	unsigned int passes = 0;

	match_by_guid(expected, found->topology);
	match_by_guid(found, expected->topology);
	match_by_name((struct matched_side *[]){ expected, found });
	while (passes++ < MAX_PASSES && match_by_cables(expected, found, is_partial))
		continue;
}
