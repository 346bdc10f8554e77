#include "conf/partition_diff.h"

#include "conf/partition_rules.h"

/* The rules for single ports come first, sorted by GUID. NULL after the last of them. */
static const struct partition_rule *guid_rule(const struct partitions *partitions, size_t index)
{
	return index < partitions->rule_count && partitions->rules[index].selector == SELECT_GUID ?
		       &partitions->rules[index] :
		       NULL;
}

void partitions_visit_changed_ports(const struct partitions *before, const struct partitions *after,
				    void (*visit)(void *context, uint64_t port_guid), void *context)
{
	for (size_t i = 0, j = 0; before != after;) {
		const struct partition_rule *old = guid_rule(before, i), *new = guid_rule(after, j);

		if (!old && !new)
			return;
		if (old && new && old->guid == new->guid && old->membership == new->membership &&
		    old->index0 == new->index0 &&
		    before->list[old->partition].pkey == after->list[new->partition].pkey) {
			i++;
			j++;
		} else if (old && (!new || old->guid <= new->guid)) {
			visit(context, old->guid);
			i++;
		} else {
			visit(context, new->guid);
			j++;
		}
	}
}
