/* Nodes that people cannot tell apart. */
#include <string.h>

#include "analysis/checks/checks.h"
#include "analysis/node_order.h"
#include "base/alloc.h"

void check_names(const struct checkup *checkup)
{
	const struct node *nodes = checkup->topology->nodes;
	uint32_t *order = nodes_by_name(checkup->topology);

	for (uint32_t first = 0, end; first < checkup->topology->node_count; first = end) {
		const struct node *node = &nodes[order[first]];

		end = first + 1;
		while (end < checkup->topology->node_count &&
		       !strcmp(nodes[order[end]].description, node->description))
			end++;
		if (end - first < 2 || node->is_aggregation)
			continue;
		findings_add(checkup->findings,
			     &(struct finding_facts){ "duplicate_name", checkup->topology,
						      node->first_port, .weight = end - first },
			     "%u nodes have the name of %s", end - first,
			     topology_label(checkup->topology, node->first_port).text);
	}
	free(order);
}
