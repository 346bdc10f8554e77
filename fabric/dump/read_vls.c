/*
 * The two files that describe routes over several VLs to ibdmchk:
 *
 *	path-sl:  SOURCE-NODE-GUID DLID SL
 *	sl2vl:    SWITCH-GUID INPUT OUTPUT 0x01 0x23 0x45 0x67 0x89 0xab 0xcd 0xef
 */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/dump/table_draft.h"

enum { CLASS_COUNT = 16 };

#define IDENTITY_MAP 0x0123456789abcdeeU

/* The SL-to-VL map from each port class to each other, as far as it is known yet. */
struct class_maps {
	struct listed_map between[CLASS_COUNT][CLASS_COUNT];
};

uint32_t first_end_port(const struct topology *topology, const struct node *node)
{
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count; port++)
		if (topology->ports[port].guid &&
		    topology_delivery_port(topology, port) != NO_INDEX)
			return port;
	return NO_INDEX;
}

static int read_path_sl(struct table_draft *draft, const struct line *line, const struct node *node,
			uint64_t lid, uint64_t sl)
{
	const struct topology *topology = draft->topology;
	uint32_t port = first_end_port(topology, node);

	if (lid > LID_UNICAST_TOP || sl >= SL_COUNT)
		return line_fail(line, "expected a unicast LID and an SL up to 15");
	if (port == NO_INDEX)
		return 0;

	const struct node *entry =
		topology_node_of(topology, topology_delivery_port(topology, port));

	draft->has_sls = true;
	draft->sl_row = NULL;
	if (strcspn(line->text, " \t") + 1 == sizeof(draft->sl_source)) {
		memcpy(draft->sl_source, line->text, sizeof(draft->sl_source));
		draft->sl_row = &draft->sls[entry->switch_index];
	}
	if (lid_row_set(&draft->sls[entry->switch_index], (unsigned int)lid, (uint8_t)sl))
		return 0;
	return line_fail(line, "all sources on %s must use one SL for LID %" PRIu64,
			 topology_label(topology, entry->first_port).text, lid);
}

/* Up to five digits, which cannot overflow. NULL if there is none. */
static inline const char *read_short_number(const char *at, unsigned int *value)
{
	const char *first = at;

	for (*value = 0; (unsigned int)(*at - '0') <= 9 && at < first + 5; at++)
		*value = 10 * *value + (unsigned int)(*at - '0');
	return at > first ? at : NULL;
}

size_t table_draft_take_sl_lines(struct table_draft *draft, const char *text, size_t length,
				 unsigned int *line_number)
{
	const char *line = text;

	while (draft->sl_row && length - (size_t)(line - text) > sizeof(draft->sl_source) &&
	       !memcmp(line, draft->sl_source, sizeof(draft->sl_source))) {
		unsigned int lid, sl = 0;
		const char *at = read_short_number(line + sizeof(draft->sl_source), &lid);

		at = at && *at == ' ' ? read_short_number(at + 1, &sl) : NULL;
		at = at ? table_draft_skip_line_end(at) : NULL;
		if (!at || lid > LID_UNICAST_TOP || sl >= SL_COUNT ||
		    !lid_row_set(draft->sl_row, lid, (uint8_t)sl))
			break;
		line = at;
		++*line_number;
	}
	return (size_t)(line - text);
}

static int read_map(struct table_draft *draft, const struct line *line, const struct node *node,
		    uint64_t input, uint64_t output, const char *at)
{
	size_t ports = node->port_count + 1U;
	uint64_t map = 0, pair;

	for (unsigned int i = 0; i < SL_COUNT / 2; i++) {
		if (!scan_hex(&at, &pair) || pair > UINT8_MAX)
			return line_fail(line, "expected eight bytes of VLs after the two ports");
		map = map << 8 | pair;
	}
	if (node->type != NODE_SWITCH || input >= ports || output >= ports)
		return 0;
	if (!draft->maps[node->switch_index])
		draft->maps[node->switch_index] = xcalloc(ports * ports, sizeof(struct listed_map));
	draft->maps[node->switch_index][input * ports + output] = (struct listed_map){ map, true };
	draft->has_maps = true;
	return 0;
}

int table_draft_read_vl_line(struct table_draft *draft, const struct line *line, uint64_t guid,
			     const char *at)
{
	uint32_t node = topology_find_node(draft->topology, guid);
	uint64_t first, second;

	if (!scan_decimal(&at, &first) || !scan_decimal(&at, &second))
		return line_fail(line, "expected a LID and an SL, or two ports and their VLs");
	if (node == NO_INDEX)
		return 0;
	if (!*at)
		return read_path_sl(draft, line, &draft->topology->nodes[node], first, second);
	return read_map(draft, line, &draft->topology->nodes[node], first, second, at);
}

static bool settle(struct listed_map *settled, const struct listed_map *listed)
{
	if (!settled->is_listed)
		*settled = *listed;
	return !listed->is_listed || settled->map == listed->map;
}

/* Puts a port in the first class that agrees with its maps to and from the ports before it. */
static bool classify(struct class_maps *settled, const struct listed_map *maps, size_t ports,
		     uint8_t *classes, size_t port)
{
	for (uint8_t kind = 0; kind < (uint8_t)CLASS_COUNT; kind++) {
		struct class_maps trial = *settled;
		bool agrees = true;

		classes[port] = kind;
		for (size_t other = 0; agrees && other <= port; other++)
			agrees = settle(&trial.between[kind][classes[other]],
					&maps[port * ports + other]) &&
				 settle(&trial.between[classes[other]][kind],
					&maps[other * ports + port]);
		if (agrees) {
			*settled = trial;
			return true;
		}
	}
	return false;
}

static int classify_ports(const struct table_draft *draft, struct class_maps *settled,
			  uint8_t *classes, struct error *error)
{
	for (uint32_t index = 0; index < draft->topology->switch_count; index++) {
		const struct node *node = topology_switch(draft->topology, index);

		if (!draft->maps[index])
			return error_set(error, -EINVAL, "the SL-to-VL maps of %s are missing",
					 topology_label(draft->topology, node->first_port).text);
		for (size_t port = 0; port <= node->port_count; port++)
			if (!classify(settled, draft->maps[index], node->port_count + 1U,
				      classes + node->first_port, port))
				return error_set(
					error, -E2BIG,
					"the SL-to-VL maps tell more than %d kinds of port apart",
					CLASS_COUNT);
	}
	return 0;
}

static void fill_sls(const struct table_draft *draft, struct tables *tables)
{
	struct vl_plan *plan = tables->vl_plan;
	size_t size = (size_t)draft->topology->switch_count * tables->stride;

	plan->path_sls = xcalloc(size, 1);
	for (uint32_t index = 0; index < draft->topology->switch_count; index++)
		lid_row_copy(&draft->sls[index], plan->path_sls + (size_t)index * tables->stride,
			     tables->stride);
	for (size_t i = 0; i < size; i++) {
		if (plan->path_sls[i] == UNLISTED)
			plan->path_sls[i] = 0;
		plan->sls_per_level = (uint8_t)MAX(plan->sls_per_level, plan->path_sls[i] + 1);
	}
}

static void fill_maps(struct vl_plan *plan, const struct class_maps *settled)
{
	const struct listed_map *first = &settled->between[0][0];
	uint64_t unlisted = first->is_listed ? first->map : IDENTITY_MAP;

	for (unsigned int input = 0; input < CLASS_COUNT; input++)
		for (unsigned int output = 0; output < CLASS_COUNT; output++) {
			const struct listed_map *listed = &settled->between[input][output];
			uint64_t map = listed->is_listed ? listed->map : unlisted;

			plan->maps[input][output] = map;
			for (unsigned int sl = 0; sl < plan->sls_per_level; sl++)
				if (sl2vl_lookup(map, sl) != VL_DROP)
					plan->vls =
						(uint8_t)MAX(plan->vls, sl2vl_lookup(map, sl) + 1);
		}
}

int table_draft_make_plan(const struct table_draft *draft, struct tables *tables,
			  struct error *error)
{
	struct class_maps settled = { 0 };

	if (!draft->has_sls && !draft->has_maps)
		return 0;

	struct vl_plan *plan = tables->vl_plan = xcalloc(1, sizeof(*plan));

	plan->vls = plan->sls_per_level = plan->qos_levels = 1;
	if (draft->has_sls)
		fill_sls(draft, tables);
	if (draft->has_maps) {
		plan->port_classes = xcalloc(draft->topology->port_count, 1);

		int code = classify_ports(draft, &settled, plan->port_classes, error);

		if (code)
			return code;
	}
	fill_maps(plan, &settled);
	return 0;
}
