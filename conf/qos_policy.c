#include "conf/qos_policy.h"

#include "base/alloc.h"
#include "conf/qos_rules.h"

static bool has_named_port(const struct port_group *group, const struct node *node,
			   unsigned int number)
{
	struct port_name *found;

	if (!group->port_names)
		return false;

	struct port_name_text name = port_name_text(node, number);

	HASH_FIND_STR(group->port_names, name.text, found);
	return found;
}

static bool group_has(const struct port_group *group, const struct qos_query *query, uint32_t index)
{
	const struct port *port = &query->topology->ports[index];
	const struct node *node = topology_node_of(query->topology, index);
	struct partition_subject subject = { port->guid, node->type, index == query->manager };

	if (group->types & (1U << node->type | (subject.is_self ? TYPE_SELF : 0)) ||
	    ranges_contain(&group->guids, port->guid) || has_named_port(group, node, port->number))
		return true;
	for (size_t i = 0; group->pkeys.count && i < query->partitions->count; i++) {
		const struct partition *partition = &query->partitions->list[i];

		if (ranges_contain(&group->pkeys, partition->pkey) &&
		    partitions_membership(query->partitions, partition, &subject) != MEMBER_NONE)
			return true;
	}
	return false;
}

static bool groups_allow(const struct references *groups, const struct qos_query *query,
			 uint32_t port)
{
	for (size_t i = 0; i < groups->count; i++)
		if (group_has(groups->list[i].group, query, port))
			return true;
	return !groups->count;
}

static bool allows(const struct ranges *ranges, bool is_known, uint64_t value)
{
	return !ranges->count || (is_known && ranges_contain(ranges, value));
}

static bool rule_matches(const struct qos_rule *rule, const struct qos_query *query)
{
	uint64_t source = query->topology->ports[query->source].guid;
	uint64_t destination = query->topology->ports[query->destination].guid;

	return allows(&rule->service_ids, query->has_service_id, query->service_id) &&
	       allows(&rule->qos_classes, query->has_qos_class, query->qos_class) &&
	       allows(&rule->pkeys, true, query->pkey & PKEY_BASE_MASK) &&
	       allows(&rule->source_guids, true, source) &&
	       allows(&rule->destination_guids, true, destination) &&
	       (allows(&rule->either_guids, true, source) ||
		allows(&rule->either_guids, true, destination)) &&
	       groups_allow(&rule->sources, query, query->source) &&
	       groups_allow(&rule->destinations, query, query->destination);
}

bool qos_policy_match(const struct qos_policy *policy, const struct qos_query *query,
		      struct qos_level *level)
{
	const struct qos_rule *rule, *best = NULL;

	STAILQ_FOREACH(rule, &policy->rules, link) {
		bool is_inferred = rule->pkeys.count && !query->names_pkey;

		if ((best && (is_inferred || rule->is_default)) || !rule_matches(rule, query))
			continue;
		best = rule;
		if (!is_inferred)
			break;
	}
	if (best)
		*level = best->level;
	return best;
}

unsigned int qos_policy_sl_count(const struct qos_policy *policy)
{
	const struct qos_rule *rule;
	unsigned int count = 1;

	STAILQ_FOREACH(rule, &policy->rules, link)
		count = MAX(count, rule->level.sl + 1U);
	return count;
}

static void free_references(const struct references *references)
{
	for (size_t i = 0; i < references->count; i++)
		free(references->list[i].name);
	free(references->list);
}

static void free_rule(struct qos_rule *rule)
{
	free(rule->service_ids.list);
	free(rule->qos_classes.list);
	free(rule->pkeys.list);
	free(rule->source_guids.list);
	free(rule->destination_guids.list);
	free(rule->either_guids.list);
	free_references(&rule->sources);
	free_references(&rule->destinations);
	free(rule->level_name.name);
	free(rule->description);
	free(rule);
}

void port_group_destroy(struct port_group *group)
{
	if (!group)
		return;
	HASH_FREE_ALL(group->port_names, free);
	free(group->guids.list);
	free(group->pkeys.list);
	free(group->name);
	free(group);
}

void named_level_destroy(struct named_level *level)
{
	if (!level)
		return;
	free(level->name);
	free(level);
}

void qos_policy_destroy(struct qos_policy *policy)
{
	if (!policy)
		return;
	for (struct qos_rule *rule = STAILQ_FIRST(&policy->rules), *next; rule; rule = next) {
		next = STAILQ_NEXT(rule, link);
		free_rule(rule);
	}
	HASH_FREE_ALL(policy->groups, port_group_destroy);
	HASH_FREE_ALL(policy->levels, named_level_destroy);
	free(policy->members);
	free(policy->path);
	free(policy);
}
