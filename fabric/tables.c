#include "fabric/tables.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"

struct tables *tables_create_unfilled(const struct topology *topology)
{
	struct tables *tables = xcalloc(1, sizeof(*tables));

	tables->topology = topology_ref(topology);
	tables->stride = (topology->top_lid / LFT_BLOCK_LIDS + 1U) * LFT_BLOCK_LIDS;
	tables->ports = xmalloc_matrix((size_t)topology->switch_count * tables->stride);
	tables->references = 1;
	return tables;
}

struct tables *tables_create(const struct topology *topology)
{
	struct tables *tables = tables_create_unfilled(topology);

	memset(tables->ports, NO_ROUTE, (size_t)topology->switch_count * tables->stride);
	return tables;
}

static struct vl_plan *copy_plan(const struct vl_plan *from, const struct tables *tables)
{
	struct vl_plan *plan = xmemdup(from, sizeof(*plan));

	if (from->path_sls)
		plan->path_sls = xcalloc(tables->topology->switch_count, tables->stride);
	if (from->port_classes)
		plan->port_classes = xcalloc(tables->topology->port_count, 1);
	return plan;
}

struct tables *tables_carry_over(const struct tables *from, const struct topology *topology)
{
	struct tables *tables = tables_create_unfilled(topology);
	size_t kept = MIN(from->topology->top_lid, topology->top_lid) + 1U;
	struct vl_plan *plan = from->vl_plan ? copy_plan(from->vl_plan, tables) : NULL;

	tables->vl_plan = plan;
	for (uint32_t index = 0; index < topology->switch_count; index++) {
		const struct node *node = topology_switch(topology, index);
		uint32_t found = topology_find_node(from->topology, node->guid);
		const struct node *old = found == NO_INDEX ? NULL : &from->topology->nodes[found];

		if (!old || old->type != NODE_SWITCH) {
			memset(tables_row(tables, index), NO_ROUTE, tables->stride);
			continue;
		}
		memcpy(tables_row(tables, index), tables_row(from, old->switch_index), kept);
		memset(tables_row(tables, index) + kept, NO_ROUTE, tables->stride - kept);
		if (plan && plan->path_sls)
			memcpy(plan->path_sls + (size_t)index * tables->stride,
			       from->vl_plan->path_sls + (size_t)old->switch_index * from->stride,
			       kept);
		if (plan && plan->port_classes)
			memcpy(plan->port_classes + node->first_port,
			       from->vl_plan->port_classes + old->first_port,
			       MIN(node->port_count, old->port_count) + 1U);
	}
	return tables;
}

struct tables *tables_copy(const struct tables *from)
{
	struct tables *tables = tables_carry_over(from, from->topology);
	size_t kept = from->topology->top_lid + 1U;

	for (uint32_t index = 0; index < from->topology->switch_count; index++)
		memcpy(tables_row(tables, index) + kept, tables_row(from, index) + kept,
		       from->stride - kept);
	return tables;
}

struct tables *tables_under_vl_plan(const struct tables *rows, const struct tables *planned,
				    const struct topology *topology)
{
	struct tables *merged = tables_carry_over(rows, topology);

	if (!rows->vl_plan && !planned->vl_plan)
		return merged;

	struct tables *spare = tables_carry_over(planned, topology);
	struct vl_plan *dropped = merged->vl_plan;

	merged->vl_plan = spare->vl_plan;
	spare->vl_plan = dropped;
	tables_unref(spare);
	return merged;
}

void tables_swap_routes(struct tables *one, struct tables *other)
{
	uint8_t *ports = one->ports;
	struct vl_plan *plan = one->vl_plan;

	one->ports = other->ports;
	one->vl_plan = other->vl_plan;
	other->ports = ports;
	other->vl_plan = plan;
}

const struct tables *tables_ref(const struct tables *tables)
{
	atomic_fetch_add(&UNCONST(struct tables, tables)->references, 1);
	return tables;
}

/*
 * Several threads make tables, and malloc would keep the freed ones in each one's own heap. Large
 * rows are aligned to huge pages, so those can be given back whole.
 */
static void free_rows(struct tables *tables)
{
	enum { HUGE_PAGE_BYTES = 2 << 20, LEAST_BYTES = 4 * HUGE_PAGE_BYTES };
	size_t size = (size_t)tables->topology->switch_count * tables->stride;

	if (size >= LEAST_BYTES)
		madvise(tables->ports, size - size % HUGE_PAGE_BYTES, MADV_DONTNEED);
	free(tables->ports);
}

void tables_unref(const struct tables *shared)
{
	struct tables *tables = UNCONST(struct tables, shared);

	if (!tables || atomic_fetch_sub(&tables->references, 1) > 1)
		return;
	if (tables->vl_plan) {
		free(tables->vl_plan->path_sls);
		free(tables->vl_plan->port_classes);
	}
	free_rows(tables);
	topology_unref(tables->topology);
	free(tables->vl_plan);
	free(tables->turn_bits);
	free(tables);
}

unsigned int tables_find_port(const struct tables *tables, uint32_t switch_index, uint8_t port,
			      unsigned int lid)
{
	const uint8_t *row = tables_row(tables, switch_index);
	const uint8_t *found = memchr(row + lid, port, tables->stride - lid);

	return found ? (unsigned int)(found - row) : tables->stride;
}

bool tables_know_lid(const struct tables *tables, unsigned int lid)
{
	for (uint32_t at = 0; at < tables->topology->switch_count; at++)
		if (tables_port(tables, at, lid) != NO_ROUTE)
			return true;
	return false;
}

bool tables_have_same_rows(const struct tables *one, const struct tables *other)
{
	return !memcmp(one->ports, other->ports, (size_t)one->topology->switch_count * one->stride);
}

unsigned int tables_count_moved_in_block(const uint8_t *before, const uint8_t *after)
{
	unsigned int moved = 0;

	for (size_t i = 0; i < LFT_BLOCK_LIDS; i++)
		moved += (before[i] != NO_ROUTE) & (after[i] != NO_ROUTE) & (before[i] != after[i]);
	return moved;
}

uint64_t tables_count_moved(const struct tables *before, const struct tables *after)
{
	uint64_t moved = 0;

	for (uint32_t at = 0; at < after->topology->switch_count; at++) {
		uint32_t row = topology_find_switch(before->topology,
						    topology_switch(after->topology, at)->guid);

		for (size_t lid = 0; row != NO_INDEX && lid < MIN(before->stride, after->stride);
		     lid += LFT_BLOCK_LIDS)
			moved += tables_count_moved_in_block(tables_row(before, row) + lid,
							     tables_row(after, at) + lid);
	}
	return moved;
}

uint8_t tables_path_sl(const struct tables *tables, uint32_t source, unsigned int lid,
		       uint8_t qos_sl)
{
	const struct vl_plan *plan = tables->vl_plan;

	if (!plan)
		return qos_sl;
	uint32_t entry = topology_delivery_port(tables->topology, source);
	unsigned int sl = vl_plan_first_sl(plan, qos_sl);

	if (plan->path_sls && entry != NO_INDEX && lid < tables->stride) {
		size_t row = topology_node_of(tables->topology, entry)->switch_index;

		sl += plan->path_sls[row * tables->stride + lid];
	}
	return (uint8_t)sl;
}

void tables_inherit_sls(struct tables *tables, uint32_t switch_index, unsigned int lid)
{
	const struct topology *topology = tables->topology;
	unsigned int own = topology->ports[topology_switch(topology, switch_index)->first_port].lid;
	uint8_t *sls = tables->vl_plan ? tables->vl_plan->path_sls : NULL;

	if (!sls || !own || own >= tables->stride)
		return;
	for (size_t row = 0; row < topology->switch_count; row++)
		sls[row * tables->stride + lid] = sls[row * tables->stride + own];
}

static unsigned int sl_entry(const struct tables *tables, uint32_t switch_index, unsigned int lid)
{
	const uint8_t *sls = tables->vl_plan ? tables->vl_plan->path_sls : NULL;

	return sls ? sls[(size_t)switch_index * tables->stride + lid] : 0;
}

static unsigned int sl_of_second_level(const struct tables *tables)
{
	return tables->vl_plan ? tables->vl_plan->sls_per_level : 1;
}

bool tables_sls_differ(const struct tables *before, const struct tables *after)
{
	const struct topology *old = before->topology, *new = after->topology;

	if (after->vl_plan && after->vl_plan->qos_levels > 1 &&
	    sl_of_second_level(before) != sl_of_second_level(after))
		return true;
	for (uint32_t at = 0; at < new->switch_count; at++) {
		uint32_t row = topology_find_switch(old, topology_switch(new, at)->guid);

		for (unsigned int lid = 1;
		     row != NO_INDEX && lid <= MIN(old->top_lid, new->top_lid); lid++)
			if (sl_entry(before, row, lid) != sl_entry(after, at, lid) &&
			    old->lid_ports[lid] != NO_INDEX && new->lid_ports[lid] != NO_INDEX)
				return true;
	}
	return false;
}

int tables_walk(const struct tables *tables, uint32_t source, unsigned int lid, struct route *route)
{
	const struct topology *topology = tables->topology;
	uint32_t target = topology_find_lid(topology, lid), at = source;

	route->hops = 0;
	while (at != target) {
		const struct node *node = topology_node_of(topology, at);
		uint32_t exit = at;

		if (node->type == NODE_SWITCH) {
			unsigned int number = tables_port(tables, node->switch_index, lid);

			if (number > node->port_count)
				return -EHOSTUNREACH;
			exit = node->first_port + number;
		} else if (route->hops) {
			return -EHOSTUNREACH;
		}
		if (exit == target)
			break;
		if (topology->ports[exit].peer == NO_INDEX)
			return -EHOSTUNREACH;
		if (route->hops == ROUTE_MAX_HOPS)
			return -ELOOP;
		route->exits[route->hops++] = exit;
		at = topology->ports[exit].peer;
	}
	return 0;
}
