#include "analysis/slurm_tree.h"

#include <ctype.h>
#include <string.h>

#include "analysis/levels.h"
#include "base/alloc.h"
#include "protocol/describe.h"

/* A cable between a named host and a switch. */
struct attachment {
	char name[NODE_DESCRIPTION_BYTES + 1];
	uint32_t host; /* numbered by name */
	uint32_t switch_index;
};

/* A switch of Slurm's that has no parent yet. */
struct subtree {
	const char *name;
	uint32_t switch_index; /* any real switch in it */
};

struct builder {
	const struct topology *topology;
	struct levels levels;
	struct attachment *attachments;
	size_t attachment_count, attachment_capacity;
	uint32_t *leaf_of_host; /* a switch index; NO_INDEX until it is settled */
	uint32_t *merged;	/* by switch: another of its subtree, or itself for the leader */
	struct subtree *subtrees;
	uint32_t subtree_count;
	json_t *entries;
};

/* rdma-ndd writes "HOST DEVICE". Until it does, an adapter has its maker's name. */
static bool find_host_name(const char *description, char *name)
{
	static const char *const makers[] = { "Mellanox Technologies", "InfiniBand HCA" };
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		if (strcasestr(description, makers[i]))
			return false;
	for (; description[length] && description[length] != ' '; length++) {
		char letter = description[length];

		if (!isalnum((unsigned char)letter) && !(length && strchr("-_.", letter)))
			return false;
		name[length] = letter;
	}
	name[length] = '\0';
	return length && strcmp(name, "localhost") != 0;
}

static int compare_by_name(const void *left, const void *right)
{
	const struct attachment *a = left, *b = right;
	int order = strverscmp(a->name, b->name);

	return order ? order : COMPARE(a->switch_index, b->switch_index);
}

/* Leaves them sorted by name. Returns the number of ports without one. */
static uint32_t list_attachments(struct builder *builder)
{
	const struct topology *topology = builder->topology;
	uint32_t unnamed = 0;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		const struct node *node = topology_node_of(topology, port);
		struct attachment found = { .switch_index = topology_peer_switch(topology, port) };

		if (!topology_is_host(topology, port) || node->type != NODE_CA ||
		    found.switch_index == NO_INDEX)
			continue;
		if (find_host_name(node->description, found.name))
			*ARRAY_PUSH(builder->attachments, builder->attachment_count,
				    builder->attachment_capacity) = found;
		else
			unnamed++;
	}

	struct attachment *list = builder->attachments;

	if (!list)
		return unnamed;
	qsort(list, builder->attachment_count, sizeof(*list), compare_by_name);
	for (size_t i = 1; i < builder->attachment_count; i++)
		list[i].host = list[i - 1].host + (strcmp(list[i - 1].name, list[i].name) != 0);
	return unnamed;
}

static uint32_t leader_of(struct builder *builder, uint32_t at)
{
	while (builder->merged[at] != at)
		at = builder->merged[at] = builder->merged[builder->merged[at]];
	return at;
}

/* The leaf that has more than half of these hosts already, or NO_INDEX. */
static uint32_t majority_leaf(const struct builder *builder, const uint32_t *hosts, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t leaf = builder->leaf_of_host[hosts[i]], votes = 0;

		for (uint32_t j = i; leaf != NO_INDEX && j < count; j++)
			votes += builder->leaf_of_host[hosts[j]] == leaf;
		if (2 * votes > count)
			return leaf;
	}
	return NO_INDEX;
}

/* The leaves of all rails of the same servers become one, even where a few cables are missing. */
static void settle_switch(struct builder *builder, uint32_t at, const uint32_t *hosts,
			  uint32_t count)
{
	uint32_t leaf = majority_leaf(builder, hosts, count);

	if (leaf == NO_INDEX)
		leaf = at;
	builder->merged[at] = leaf;
	for (uint32_t i = 0; i < count; i++)
		if (builder->leaf_of_host[hosts[i]] == NO_INDEX)
			builder->leaf_of_host[hosts[i]] = leaf;
}

/* The switches with the most hosts choose first. */
static void settle_hosts(struct builder *builder)
{
	const struct topology *topology = builder->topology;
	uint32_t(*hosts)[NODE_MAX_PORTS] = xcalloc(topology->switch_count, sizeof(*hosts));
	uint32_t *counts = xcalloc(topology->switch_count, sizeof(*counts));

	builder->leaf_of_host = xcalloc(builder->attachment_count, sizeof(uint32_t));
	for (size_t i = 0; i < builder->attachment_count; i++) {
		uint32_t host = builder->attachments[i].host;
		uint32_t at = builder->attachments[i].switch_index;

		builder->leaf_of_host[host] = NO_INDEX;
		if (!counts[at] || hosts[at][counts[at] - 1] != host)
			hosts[at][counts[at]++] = host;
	}
	for (uint32_t count = NODE_MAX_PORTS + 1; count--;)
		for (uint32_t i = 0; i < topology->switch_count; i++) {
			uint32_t at = builder->levels.order[i];

			if (counts[at] == count)
				settle_switch(builder, at, hosts[at], count);
		}
	free(hosts);
	free(counts);
}

static void add_subtree(struct builder *builder, json_t *entry, uint32_t switch_index)
{
	json_array_append_new(builder->entries, entry);
	builder->subtrees[builder->subtree_count++] =
		(struct subtree){ json_get_text(entry, "name"), switch_index };
}

/* In the order of their first hosts' names. */
static void add_leaves(struct builder *builder)
{
	const struct topology *topology = builder->topology;
	json_t **nodes = xcalloc(topology->switch_count, sizeof(json_t *));

	for (size_t i = 0; i < builder->attachment_count; i++) {
		const struct attachment *attachment = &builder->attachments[i];
		uint32_t leaf = builder->leaf_of_host[attachment->host];

		if (i && attachment[-1].host == attachment->host)
			continue;
		if (!nodes[leaf]) {
			json_t *name = json_sprintf("leaf%u", builder->subtree_count + 1);
			json_t *at = describe_port(topology,
						   topology_switch(topology, leaf)->first_port);

			nodes[leaf] = json_array();
			add_subtree(
				builder,
				json_pack("{sososo}", "name", name, "nodes", nodes[leaf], "at", at),
				leaf);
		}
		json_array_append_new(nodes[leaf], json_string(attachment->name));
	}
	free(nodes);
}

/* Gives a parent to the subtrees that meet at this level. One that meets none waits. */
static void add_parents(struct builder *builder, unsigned int level)
{
	uint32_t switch_count = builder->topology->switch_count, count = builder->subtree_count;
	json_t **children = xcalloc(switch_count, sizeof(json_t *));
	uint32_t *sizes = xcalloc(switch_count, sizeof(*sizes)), parents = 0;

	for (uint32_t at = 0; at < switch_count; at++) {
		uint32_t leader = leader_of(builder, builder->levels.blocks[level][at]);

		builder->merged[leader_of(builder, at)] = leader;
	}
	for (uint32_t i = 0; i < count; i++)
		sizes[leader_of(builder, builder->subtrees[i].switch_index)]++;
	builder->subtree_count = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct subtree child = builder->subtrees[i];
		uint32_t leader = leader_of(builder, child.switch_index);

		if (sizes[leader] == 1) {
			builder->subtrees[builder->subtree_count++] = child;
			continue;
		}
		if (!children[leader]) {
			json_t *name = json_sprintf("level%u-%u", MAX(level, 1) + 1, ++parents);

			children[leader] = json_array();
			add_subtree(builder,
				    json_pack("{soso}", "name", name, "switches", children[leader]),
				    leader);
		}
		json_array_append_new(children[leader], json_string(child.name));
	}
	free(children);
	free(sizes);
}

json_t *slurm_tree(const struct topology *topology, const struct routing_options *options,
		   uint32_t *unnamed)
{
	uint32_t switch_count = topology->switch_count;
	struct builder builder = {
		.topology = topology,
		.merged = xcalloc(switch_count, sizeof(*builder.merged)),
		.subtrees = xcalloc(switch_count, sizeof(*builder.subtrees)),
		.entries = json_array(),
	};

	levels_find(&builder.levels, topology, options);
	*unnamed = list_attachments(&builder);
	settle_hosts(&builder);
	add_leaves(&builder);
	for (unsigned int level = builder.levels.count > 1; level < builder.levels.count; level++)
		add_parents(&builder, level);
	levels_clear(&builder.levels);
	free(builder.attachments);
	free(builder.leaf_of_host);
	free(builder.merged);
	free(builder.subtrees);
	return builder.entries;
}
