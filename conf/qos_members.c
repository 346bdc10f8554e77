/*
 * Warns of ports that a QoS policy names and the fabric lacks. A mistyped port would otherwise get
 * the default level unnoticed.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "conf/qos_rules.h"

enum { MEMBER_WARNINGS = 10 };

struct port_name_text port_name_text(const struct node *node, unsigned int number)
{
	struct port_name_text name;

	snprintf(name.text, sizeof(name.text), "%s/P%u", node->description, number);
	return name;
}

void qos_note_member(struct qos_policy *policy, struct qos_member member)
{
	*ARRAY_PUSH(policy->members, policy->member_count, policy->member_capacity) = member;
}

void qos_note_guids(struct qos_policy *policy, const struct ranges *guids, size_t first,
		    unsigned int line)
{
	for (size_t i = first; i < guids->count; i++)
		qos_note_member(policy,
				(struct qos_member){ .guids = guids->list[i], .line = line });
}

static bool has_port_within(const struct topology *topology, struct range guids)
{
	uint32_t low = 0, high = topology->end_port_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (topology->ports[topology->end_ports[middle]].guid < guids.first)
			low = middle + 1;
		else
			high = middle;
	}
	return low < topology->end_port_count &&
	       topology->ports[topology->end_ports[low]].guid <= guids.last;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct port_name_text *sorted_port_names(const struct topology *topology)
{
	struct port_name_text *names = xcalloc(topology->end_port_count, sizeof(*names));

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		names[i] = port_name_text(topology_node_of(topology, topology->end_ports[i]),
					  topology->ports[topology->end_ports[i]].number);
	qsort(names, topology->end_port_count, sizeof(*names), compare_names);
	return names;
}

static void warn_of_member(const struct qos_policy *policy, const struct qos_member *member,
			   const struct topology *topology, const struct warnings *warnings)
{
	struct line line = { .path = policy->path, .number = member->line };
	struct range guids = member->guids;

	if (member->name)
		line_warn(&line, warnings, "no port of the fabric is called \"%.80s\"",
			  member->name);
	else if (guids.first != guids.last)
		line_warn(&line, warnings,
			  "no port of the fabric has a GUID from 0x%016" PRIx64 " to 0x%016" PRIx64,
			  guids.first, guids.last);
	else
		line_warn(&line, warnings, "0x%016" PRIx64 " is %s", guids.first,
			  topology_find_node(topology, guids.first) == NO_INDEX ?
				  "not a port of the fabric" :
				  "a node's GUID, but the QoS policy needs port GUIDs");
}

void qos_policy_check_members(const struct qos_policy *policy, const struct topology *topology,
			      const struct warnings *warnings)
{
	struct port_name_text *names = NULL;
	unsigned int unknown = 0;

	for (size_t i = 0; i < policy->member_count; i++) {
		const struct qos_member *member = &policy->members[i];

		if (member->name && !names)
			names = sorted_port_names(topology);

		bool exists = member->name ? bsearch(member->name, names, topology->end_port_count,
						     sizeof(*names), compare_names) != NULL :
					     has_port_within(topology, member->guids);

		if (!exists && unknown++ < MEMBER_WARNINGS)
			warn_of_member(policy, member, topology, warnings);
	}
	if (unknown > MEMBER_WARNINGS)
		warnings_add(warnings, "%s: %u more members are not ports of the fabric",
			     policy->path, unknown - MEMBER_WARNINGS);
	free(names);
}
