#include "routing/verify/flooding.h"

/* One channel of a tree waits for every other of the tree that leaves the switch beyond. */
static void flood_channel(struct waits *waits, const struct tables *tables,
			  const struct multicast_tree *tree, uint32_t channel, uint32_t arrival)
{
	const struct layout *layout = waits->layout;
	uint32_t at = topology_node_of(layout->topology, arrival)->switch_index;
	const struct multicast_branch *branch = multicast_tree_find(tree, at);

	if (!branch)
		return;
	BRANCH_FOR_EACH_PORT(port, branch) {
		uint32_t output = layout->switches[at].first_port + port;

		if (output == arrival || layout_next(layout, at, port) == NO_INDEX)
			continue;
		unsigned int vl =
			layout_vl(tables, layout_class(tables, arrival), output, tree->sl);

		if (vl != VL_DROP)
			waits_add(waits, channel, port, vl);
	}
}

void flooding_add_waits(struct waits *waits, const struct tables *tables,
			const struct multicast_tree *tree)
{
	const struct layout *layout = waits->layout;

	for (size_t i = 0; i < tree->count; i++) {
		const struct multicast_branch *branch = &tree->branches[i];
		uint32_t at = branch->switch_index, first = layout->switches[at].first_port;

		BRANCH_FOR_EACH_PORT(port, branch) {
			if (layout_next(layout, at, port) == NO_INDEX)
				continue;
			/* An end port may send without being in the tree; port 0 stands in for
			 * those. */
			unsigned int vls = 1U << layout_vl(tables, layout_class(tables, first),
							   first + port, tree->sl);

			BRANCH_FOR_EACH_PORT(input, branch)
				if (input != port && input <= layout->switches[at].port_count)
					vls |= 1U << layout_vl(tables,
							       layout_class(tables, first + input),
							       first + port, tree->sl);
			for (vls &= ~(1U << VL_DROP); vls; vls &= vls - 1)
				flood_channel(waits, tables, tree,
					      waits_channel(waits, at, port,
							    (unsigned int)__builtin_ctz(vls)),
					      layout->topology->ports[first + port].peer);
		}
	}
}
