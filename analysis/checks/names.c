/* Nodes that people cannot tell apart. */
#include <string.h>

#include "analysis/checks/checks.h"
#include "base/alloc.h"
#include "base/hash.h"

/* How many nodes have a name. It is counted at the index of the first of them. */
struct name_use {
	uint32_t count;
	UT_hash_handle hh;
};

void check_names(const struct checkup *checkup)
{
	const struct topology *topology = checkup->topology;
	struct name_use *uses = xcalloc(topology->node_count, sizeof(*uses));
	struct name_use *tables[2] = { NULL }; /* of other nodes, and of switches */

	for (uint32_t index = 0; index < topology->node_count; index++) {
		const struct node *node = &topology->nodes[index];
		struct name_use **table = &tables[node->type == NODE_SWITCH], *use;
		size_t length = strlen(node->description);

		HASH_FIND(hh, *table, node->description, length, use);
		if (!use) {
			use = &uses[index];
			HASH_ADD_KEYPTR(hh, *table, node->description, length, use);
		}
		use->count++;
	}
	for (uint32_t index = 0; index < topology->node_count; index++) {
		const struct node *node = &topology->nodes[index];

		if (uses[index].count > 1 && !node->is_aggregation)
			findings_add(checkup->findings,
				     &(struct finding_facts){ "duplicate_name", topology,
							      node->first_port,
							      .weight = uses[index].count },
				     "%u nodes have the name of %s", uses[index].count,
				     topology_label(topology, node->first_port).text);
	}
	for (size_t kind = 0; kind < ARRAY_SIZE(tables); kind++)
		HASH_CLEAR(hh, tables[kind]);
	free(uses);
}
