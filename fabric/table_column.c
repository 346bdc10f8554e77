#include "fabric/table_column.h"

#include <string.h>

#include "base/alloc.h"
#include "base/transpose.h"

enum { CACHE_LINE_BYTES = 64, ROWS_AHEAD = 16 };

static void read_switch(struct table_column *column, uint32_t at, enum column_sources sources)
{
	const struct topology *topology = column->tables->topology;
	const struct node *node = topology_switch(topology, at);
	uint32_t hosts = 0;

	for (unsigned int number = 0; number < column->width; number++) {
		uint32_t port = node->first_port + number;
		uint32_t peer = number <= node->port_count ? topology->ports[port].peer : NO_INDEX;
		uint32_t next = peer == NO_INDEX ? NO_INDEX : topology_peer_switch(topology, port);

		column->neighbours[at * column->width + number] =
			(uint16_t)MIN(next, topology->switch_count);
		hosts += peer != NO_INDEX && topology_is_host(topology, peer) &&
			 topology->ports[peer].lid;
	}
	if (hosts || sources == ALL_SWITCHES)
		next_hops_add_source(&column->hops, at, hosts);
}

struct table_column *table_column_create(const struct tables *tables, enum column_sources sources)
{
	struct table_column *column = xcalloc(1, sizeof(*column));
	uint32_t count = tables->topology->switch_count;

	column->tables = tables;
	column->target = column->port_block.first_lid = column->sl_block.first_lid = NO_INDEX;
	/* An odd number of cache lines per column spreads the columns over the cache sets. */
	column->stride = (howmany(count, CACHE_LINE_BYTES) | 1) * CACHE_LINE_BYTES;
	for (uint32_t at = 0; at < count; at++)
		column->width =
			MAX(column->width, topology_switch(tables->topology, at)->port_count + 2U);
	column->neighbours = xcalloc((size_t)count * column->width, sizeof(*column->neighbours));
	column->fates = xmalloc(count);
	column->last_ports = xmalloc(count);
	next_hops_init(&column->hops, count);
	for (uint32_t at = 0; at < count; at++)
		read_switch(column, at, sources);
	return column;
}

void table_column_destroy(struct table_column *column)
{
	next_hops_clear(&column->hops);
	free(column->neighbours);
	free(column->fates);
	free(column->last_ports);
	free(column->port_block.bytes);
	free(column->sl_block.bytes);
	free(column);
}

static const uint8_t *read_block(const struct table_column *column, struct column_block *block,
				 const uint8_t *matrix, unsigned int lid)
{
	uint32_t first_lid = lid - lid % LFT_BLOCK_LIDS, count = column->hops.switch_count;
	size_t row_stride = column->tables->stride, stride = column->stride;

	if (!block->bytes)
		block->bytes = xcalloc(LFT_BLOCK_LIDS, stride);
	for (uint32_t at = 0; block->first_lid != first_lid && at < count; at += TILE) {
		const uint8_t *rows[TILE];

		for (uint32_t i = 0; i < TILE; i++) {
			rows[i] = matrix + MIN(at + i, count - 1) * row_stride + first_lid;
			__builtin_prefetch(matrix +
					   MIN(at + i + ROWS_AHEAD, count - 1) * row_stride +
					   first_lid);
		}
		for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i += TILE)
			transpose_tile(rows, i, block->bytes + i * stride + at, stride);
	}
	block->first_lid = first_lid;
	return block->bytes + (lid - first_lid) * stride;
}

const uint8_t *table_column_read_sls(struct table_column *column, unsigned int lid)
{
	const struct vl_plan *plan = column->tables->vl_plan;

	return plan && plan->path_sls ? read_block(column, &column->sl_block, plan->path_sls, lid) :
					NULL;
}

static void find_next_hops(struct table_column *column)
{
	const uint16_t *neighbours = column->neighbours;
	const uint8_t *ports = column->ports;
	uint16_t *next = column->hops.next;
	uint32_t width = column->width, count = column->hops.switch_count;

#pragma GCC unroll 4
	for (uint32_t at = 0; at < count; at++, neighbours += width)
		next[at] = neighbours[MIN(ports[at], width - 1)];
}

/*
 * Removes from the order the switches whose routes do not arrive. A route ends as that of its next
 * hop does, and switches that the sort left out are on a forwarding loop.
 */
static void keep_arriving(struct table_column *column, bool is_delivered)
{
	struct next_hops *hops = &column->hops;
	uint8_t *fates = memset(column->fates, ROUTE_GOES_ROUND, hops->switch_count);
	uint32_t kept = 0;

	for (uint32_t i = hops->count; i--;) {
		uint32_t at = hops->order[i];

		if (hops->next[at] < hops->switch_count)
			fates[at] = fates[hops->next[at]];
		else
			fates[at] = is_delivered && at == column->target ? ROUTE_ARRIVES :
									   ROUTE_IS_LOST;
	}
	for (uint32_t i = 0; i < hops->count; i++)
		if (fates[hops->order[i]] == ROUTE_ARRIVES)
			hops->order[kept++] = hops->order[i];
	hops->count = kept;
}

void table_column_read(struct table_column *column, unsigned int lid)
{
	const struct topology *topology = column->tables->topology;
	uint32_t last_hop = topology_delivery_port(topology, topology->lid_ports[lid]);
	uint32_t target = topology_node_of(topology, last_hop)->switch_index;
	struct next_hops *hops = &column->hops;

	column->ports = read_block(column, &column->port_block, column->tables->ports, lid);

	bool is_delivered = column->ports[target] == topology->ports[last_hop].number;

	column->last_ports[target] = column->ports[target];
	column->repeats = target == column->target && column->all_arrive && is_delivered &&
			  !memcmp(column->last_ports, column->ports, hops->switch_count);
	if (column->repeats)
		return;
	column->target = target;
	memcpy(column->last_ports, column->ports, hops->switch_count);
	find_next_hops(column);
	next_hops_sort(hops);
	column->all_arrive = is_delivered && hops->count == hops->reached_count &&
			     hops->end_count == 1 && hops->order[hops->count - 1] == target;
	if (!column->all_arrive)
		keep_arriving(column, is_delivered);
}
