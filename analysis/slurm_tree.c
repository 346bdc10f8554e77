#include "analysis/slurm_tree.h"

#include <string.h>

#include "analysis/grouping.h"
#include "analysis/levels.h"
#include "base/alloc.h"
#include "fabric/names.h"
#include "protocol/describe.h"

/* A cable between a named host and a switch. */
struct attachment {
	struct host_name name;
	uint32_t switch_index;
	uint32_t mbps;
	uint32_t subtree;
};

struct builder {
	const struct topology *topology;
	struct levels levels;
	uint32_t *ranks; /* by switch: its place in levels.order */
	struct attachment *attachments;
	size_t attachment_count, attachment_capacity;
	/*
	 * The names of the subtrees that have no parent yet: first hosts, later Slurm's switches.
	 */
	const char **subtrees;
	uint32_t subtree_count;
	json_t *entries;
};

static int compare_by_name(const void *left, const void *right)
{
	return strverscmp(((const struct attachment *)left)->name.text,
			  ((const struct attachment *)right)->name.text);
}

/* Returns the number of ports without a name. */
static uint32_t list_attachments(struct builder *builder, const bool *selected)
{
	const struct topology *topology = builder->topology;
	uint32_t unnamed = 0;

	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];
		const struct node *node = &topology->nodes[port->node];
		struct attachment found = { .switch_index = topology_peer_switch(topology, index),
					    .mbps = MAX(link_rate_mbps(port->lanes, port->speed),
							1) };

		if (!topology_is_host(topology, index) || node->type != NODE_CA ||
		    found.switch_index == NO_INDEX || !selected[port->node])
			continue;
		if (names_real_host(node->description, &found.name))
			*ARRAY_PUSH(builder->attachments, builder->attachment_count,
				    builder->attachment_capacity) = found;
		else
			unnamed++;
	}
	return unnamed;
}

static void number_hosts(struct builder *builder)
{
	struct attachment *list = builder->attachments;

	builder->subtrees = xcalloc(builder->attachment_count, sizeof(*builder->subtrees));
	if (!list)
		return;
	qsort(list, builder->attachment_count, sizeof(*list), compare_by_name);
	for (size_t i = 0; i < builder->attachment_count; i++) {
		if (!i || compare_by_name(&list[i - 1], &list[i]))
			builder->subtrees[builder->subtree_count++] = list[i].name.text;
		list[i].subtree = builder->subtree_count - 1;
	}
}

/* Hosts are grouped by their switches, and other subtrees by the blocks that these are in. */
static struct grouping group_subtrees(const struct builder *builder, const uint32_t *blocks)
{
	struct belonging *belongings = xcalloc(builder->attachment_count, sizeof(*belongings));
	size_t count = 0;

	for (size_t i = 0; i < builder->attachment_count; i++) {
		const struct attachment *attachment = &builder->attachments[i];
		uint32_t at = attachment->switch_index;

		if (attachment->subtree != NO_INDEX)
			belongings[count++] =
				(struct belonging){ attachment->subtree,
						    builder->ranks[blocks ? blocks[at] : at],
						    attachment->mbps };
	}

	struct grouping grouping = grouping_find(belongings, count, builder->subtree_count,
						 builder->topology->switch_count, blocks ? 2 : 1);

	free(belongings);
	return grouping;
}

static json_t *create_leaf(const struct builder *builder, uint32_t number, uint32_t rank)
{
	const struct node *node = topology_switch(builder->topology, builder->levels.order[rank]);

	return json_pack("{sos[]so}", "name", json_sprintf("leaf%u", number), "nodes", "at",
			 describe_port(builder->topology, node->first_port));
}

/*
 * Gives each group of subtrees a parent, in the order of their first hosts' names. Level 0 is for
 * hosts. At other levels, a subtree that is alone in its group is left for the next level.
 */
static void add_parents(struct builder *builder, const struct grouping *grouping,
			unsigned int level)
{
	uint32_t switch_count = builder->topology->switch_count, count = builder->subtree_count;
	uint32_t *sizes = xcalloc(switch_count, sizeof(*sizes)), made = 0;
	uint32_t *parent_of_group = xcalloc(switch_count, sizeof(*parent_of_group));
	uint32_t *successors = xcalloc(count, sizeof(*successors));
	json_t **entries = xcalloc(switch_count, sizeof(json_t *));

	for (uint32_t i = 0; i < count; i++)
		if (grouping->of_item[i] != NO_INDEX)
			sizes[grouping->of_item[i]]++;
	builder->subtree_count = 0;
	for (uint32_t i = 0; i < count; i++) {
		const char *name = builder->subtrees[i];
		uint32_t group = grouping->of_item[i];

		if (group == NO_INDEX || (level && sizes[group] == 1)) {
			successors[i] = builder->subtree_count;
			builder->subtrees[builder->subtree_count++] = name;
			continue;
		}
		if (!entries[group]) {
			made++;
			entries[group] =
				level ? json_pack("{sos[]}", "name",
						  json_sprintf("level%u-%u", level + 1, made),
						  "switches") :
					create_leaf(builder, made, group);
			json_array_append_new(builder->entries, entries[group]);
			parent_of_group[group] = builder->subtree_count;
			builder->subtrees[builder->subtree_count++] =
				json_get_text(entries[group], "name");
		}
		json_array_append_new(json_object_get(entries[group], level ? "switches" : "nodes"),
				      json_string(name));
		successors[i] = parent_of_group[group];
	}
	for (size_t i = 0; i < builder->attachment_count; i++)
		if (builder->attachments[i].subtree != NO_INDEX)
			builder->attachments[i].subtree =
				successors[builder->attachments[i].subtree];
	free(sizes);
	free(parent_of_group);
	free(successors);
	free(entries);
}

/* A host's cables to switches outside its leaf say nothing about where the leaf belongs. */
static void add_leaves(struct builder *builder)
{
	struct grouping grouping = group_subtrees(builder, NULL);

	for (size_t i = 0; i < builder->attachment_count; i++) {
		struct attachment *attachment = &builder->attachments[i];

		if (grouping.of_container[builder->ranks[attachment->switch_index]] !=
		    grouping.of_item[attachment->subtree])
			attachment->subtree = NO_INDEX;
	}
	add_parents(builder, &grouping, 0);
	grouping_clear(&grouping);
}

json_t *slurm_tree(const struct topology *topology, const struct routing_options *options,
		   const bool *selected, uint32_t *unnamed)
{
	struct builder builder = {
		.topology = topology,
		.ranks = xcalloc(topology->switch_count, sizeof(*builder.ranks)),
		.entries = json_array(),
	};

	levels_find(&builder.levels, topology, options);
	for (uint32_t rank = 0; rank < topology->switch_count; rank++)
		builder.ranks[builder.levels.order[rank]] = rank;
	*unnamed = list_attachments(&builder, selected);
	number_hosts(&builder);
	add_leaves(&builder);
	for (unsigned int level = builder.levels.count > 1; level < builder.levels.count; level++) {
		struct grouping grouping = group_subtrees(&builder, builder.levels.blocks[level]);

		add_parents(&builder, &grouping, MAX(level, 1));
		grouping_clear(&grouping);
	}
	levels_clear(&builder.levels);
	free(builder.attachments);
	free(builder.ranks);
	free(builder.subtrees);
	return builder.entries;
}
