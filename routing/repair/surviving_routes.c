#include "routing/repair/surviving_routes.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/turns/column.h"

static bool has_no_routes(const struct surviving_routes *surviving, uint32_t at)
{
	const uint8_t *row = tables_row(surviving->tables, at);

	for (unsigned int lid = 0; lid < surviving->tables->stride; lid++)
		if (wiring_next(surviving->wiring, at, row[lid]) != NO_INDEX)
			return false;
	return true;
}

static void clear_dead_ends(struct surviving_routes *surviving)
{
	const struct wiring *wiring = surviving->wiring;
	uint16_t *doubtful = xcalloc(wiring->lid_count, sizeof(*doubtful));
	size_t count = 0;

	for (unsigned int lid = 0; lid <= wiring->topology->top_lid; lid++)
		if (wiring->deliveries[lid] == NO_INDEX || wiring->component_count > 1)
			doubtful[count++] = (uint16_t)lid;
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		uint8_t *row = tables_row(surviving->tables, at);

		for (size_t i = 0; i < count; i++)
			if (wiring_next(wiring, at, row[doubtful[i]]) == NO_INDEX &&
			    !wiring_connects(wiring, at, doubtful[i]))
				row[doubtful[i]] = NO_ROUTE;
	}
	free(doubtful);
}

static void deliver(struct surviving_routes *surviving, unsigned int lid)
{
	uint32_t slot = surviving->wiring->deliveries[lid];
	uint32_t at = wiring_switch_of(surviving->wiring, slot);

	if (!tables_know_lid(surviving->tables, lid))
		tables_inherit_sls(surviving->tables, at, lid);
	tables_row(surviving->tables, at)[lid] = wiring_port_of(surviving->wiring, slot);
	surviving->lids[surviving->lid_count++] = (uint16_t)lid;
}

struct surviving_routes surviving_routes_create(const struct routing_input *in)
{
	struct wiring *wiring = wiring_create(in->topology, in->options->threads);
	struct surviving_routes surviving = {
		.wiring = wiring,
		.tables = tables_carry_over(in->previous, in->topology),
		.is_new = xcalloc(wiring->switch_count, sizeof(*surviving.is_new)),
		.lids = xcalloc(wiring->lid_count, sizeof(*surviving.lids)),
	};

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		surviving.is_new[at] = has_no_routes(&surviving, at);
	clear_dead_ends(&surviving);
	for (int hosts = 1; hosts >= 0; hosts--)
		for (unsigned int lid = 0; lid < wiring->lid_count; lid++)
			if (wiring->deliveries[lid] != NO_INDEX &&
			    wiring_is_host_lid(wiring, lid) == hosts)
				deliver(&surviving, lid);
	return surviving;
}

void surviving_routes_clear(struct surviving_routes *surviving)
{
	wiring_destroy(surviving->wiring);
	tables_unref(surviving->tables);
	free(surviving->is_new);
	free(surviving->lids);
}

void surviving_routes_keep_sound(struct surviving_routes *surviving)
{
	const struct tables *all = surviving->tables;
	struct tables *part = tables_carry_over(all, all->topology);
	struct column *column = column_create(surviving->wiring);

	memset(part->ports, NO_ROUTE, (size_t)all->topology->switch_count * all->stride);
	for (uint32_t i = 0; i < surviving->lid_count; i++) {
		column_follow(column, all, surviving->lids[i], FROM_ALL);
		for (uint32_t k = 0; k < column->count; k++)
			tables_row(part, column->order[k])[column->lid] =
				column->ports[column->order[k]];
	}
	column_destroy(column);
	tables_unref(all);
	surviving->tables = part;
}

static bool is_whole(const struct column *column)
{
	for (uint32_t at = 0; at < column->wiring->switch_count; at++)
		if (!column_arrives(column, at) && wiring_connects(column->wiring, at, column->lid))
			return false;
	return true;
}

unsigned int surviving_routes_sibling(const struct surviving_routes *surviving, unsigned int lid)
{
	const struct wiring *wiring = surviving->wiring;
	uint32_t at = wiring_switch_of(wiring, wiring->deliveries[lid]);
	struct column *column = column_create(wiring);
	unsigned int found = 0;

	/*
	 * The switch's own LID is near the end, and is preferred since a new LID inherits its SLs.
	 */
	for (uint32_t i = surviving->lid_count; i-- && !found;) {
		unsigned int other = surviving->lids[i];

		if (other == lid || wiring_switch_of(wiring, wiring->deliveries[other]) != at)
			continue;
		column_follow(column, surviving->tables, other, FROM_ALL);
		if (is_whole(column))
			found = other;
	}
	column_destroy(column);
	return found;
}
