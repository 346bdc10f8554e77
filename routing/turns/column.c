#include "routing/turns/column.h"

#include <string.h>

#include "base/alloc.h"
#include "fabric/table_column.h"

struct column *column_create(const struct wiring *wiring)
{
	struct column *column = xcalloc(1, sizeof(*column));

	column->wiring = wiring;
	column->order = xcalloc(wiring->switch_count, sizeof(*column->order));
	column->hops = xcalloc(wiring->switch_count, sizeof(*column->hops));
	column->ports = xcalloc(wiring->switch_count, sizeof(*column->ports));
	column->flows = xcalloc(wiring->switch_count, sizeof(*column->flows));
	column->trail = xcalloc(wiring->switch_count, sizeof(*column->trail));
	return column;
}

void column_destroy(struct column *column)
{
	free(column->order);
	free(column->hops);
	free(column->ports);
	free(column->flows);
	free(column->trail);
	free(column);
}

/*
 * Walks from each source to a switch whose route is known to arrive or not, and gives the whole
 * trail that result. Switches on the trail are marked as looping meanwhile, which is right if the
 * walk comes back to one.
 */
static void follow_sources(struct column *column, const struct tables *tables,
			   const uint32_t *sources, uint32_t source_count)
{
	/* Local copies, since a store of a byte could alias anything. */
	const struct wiring wiring = *column->wiring;
	const uint8_t *entries = tables->ports + column->lid;
	uint32_t *trail = column->trail, *order = column->order, count = column->count;
	uint16_t *hops = column->hops;
	uint8_t *ports = column->ports;
	size_t stride = tables->stride;

	for (uint32_t i = 0; i < source_count; i++) {
		uint32_t at = sources ? sources[i] : i, length = 0;

		while (at != NO_INDEX && hops[at] == HOPS_UNSEEN) {
			hops[at] = HOPS_LOOPING;
			trail[length++] = at;
			ports[at] = entries[at * stride];
			at = wiring_next(&wiring, at, ports[at]);
		}
		uint16_t fate = at == NO_INDEX ? HOPS_DEAD : hops[at];

		while (length--) {
			if (fate < HOPS_DEAD) {
				fate++;
				order[count++] = trail[length];
			}
			hops[trail[length]] = fate;
		}
	}
	column->count = count;
}

void column_start(struct column *column, const struct tables *tables, unsigned int lid)
{
	const struct wiring *wiring = column->wiring;
	uint32_t target = wiring_switch_of(wiring, wiring->deliveries[lid]);

	column->lid = lid;
	column->target = target;
	column->count = 0;
	memset(column->hops, 0xff, wiring->switch_count * sizeof(*column->hops));
	column->ports[target] = tables_row(tables, target)[lid];
	if (column->ports[target] == wiring_port_of(wiring, wiring->deliveries[lid])) {
		column->hops[target] = 0;
		column->order[column->count++] = target;
	}
}

void column_follow(struct column *column, const struct tables *tables, unsigned int lid,
		   enum sources sources)
{
	const struct wiring *wiring = column->wiring;

	/* A walk waits for each entry in turn, and each is in another cache line. */
	for (uint32_t at = 0; at < wiring->switch_count; at++)
		__builtin_prefetch(tables_row(tables, at) + lid);
	column_start(column, tables, lid);
	if (sources == FROM_HOSTS)
		follow_sources(column, tables, wiring->leaves, wiring->leaf_count);
	else
		follow_sources(column, tables, NULL, wiring->switch_count);
}

void column_follow_from(struct column *column, const struct tables *tables, uint32_t at)
{
	follow_sources(column, tables, &at, 1);
}

void column_count_flows(struct column *column)
{
	const struct wiring wiring = *column->wiring;
	uint32_t *flows = column->flows;

	memset(flows, 0, wiring.switch_count * sizeof(*flows));
	if (!wiring_is_host_lid(&wiring, column->lid))
		return;
	for (uint32_t i = column->count; i-- > 1;) {
		uint32_t at = column->order[i], flow = flows[at] += wiring.switches[at].hosts;

		if (flow)
			flows[wiring.neighbours[wiring_slot(&wiring, at, column->ports[at])]] +=
				flow;
	}
}

void column_add_loads(const struct wiring *wiring, const struct table_column *column,
		      uint32_t *loads)
{
	enum { BATCH = 8 };
	const struct next_hops hops = column->hops;
	uint32_t width = wiring->width, i = 0;

	/* Reading a batch first spares each read the wait for the write before it. */
	for (; i + BATCH < hops.count; i += BATCH) {
		uint32_t slots[BATCH], senders[BATCH];

#pragma GCC unroll 8
		for (unsigned int j = 0; j < BATCH; j++) {
			slots[j] = hops.order[i + j] * width + column->ports[hops.order[i + j]];
			senders[j] = next_hops_senders(&hops, hops.order[i + j]);
		}
#pragma GCC unroll 8
		for (unsigned int j = 0; j < BATCH; j++)
			loads[slots[j]] += senders[j];
	}
	for (; i + 1 < hops.count; i++)
		loads[hops.order[i] * width + column->ports[hops.order[i]]] +=
			next_hops_senders(&hops, hops.order[i]);
}

uint32_t *columns_count_loads(const struct wiring *wiring, const struct tables *tables,
			      enum counted_lids counted)
{
	const struct tables on_wiring = { .topology = wiring->topology,
					  .stride = tables->stride,
					  .ports = tables->ports };
	uint32_t *total = xcalloc(wiring->slot_count, sizeof(*total));

#pragma omp parallel num_threads(wiring->threads)
	{
		struct table_column *column = table_column_create(&on_wiring, SWITCHES_WITH_HOSTS);
		uint32_t *loads = xcalloc(wiring->slot_count, sizeof(*loads));

#pragma omp for schedule(dynamic, LFT_BLOCK_LIDS) nowait
		for (unsigned int lid = 0; lid < wiring->lid_count; lid++) {
			if (counted == FIRST_LID ? !wiring_is_first_host_lid(wiring, lid) :
						   !wiring_is_host_lid(wiring, lid))
				continue;
			table_column_read(column, lid);
			column_add_loads(wiring, column, loads);
		}
#pragma omp critical
		for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
			total[slot] += loads[slot];
		free(loads);
		table_column_destroy(column);
	}
	return total;
}
