#include "routing/engines/tree/loads.h"

#include "base/alloc.h"
#include "routing/graph/load_bounds.h"
#include "routing/turns/column.h"

/* LIDs that are followed together, so that the tables are read along their rows. */
enum { STRIP = 128 };

/* Where a switch port leads. A port without a link gets a dummy link and a dummy switch. */
struct exit {
	uint32_t link;
	uint32_t first_cell; /* of the next switch */
};

struct map {
	const struct graph *graph;
	const struct tables *tables;
	struct exit *exits;		 /* by port index */
	uint32_t *first_ports;		 /* by switch */
	uint32_t *sources, source_count; /* the switches with hosts */
};

/* A cell is a switch and a LID of the strip. */
struct counter {
	const struct map *map;
	uint32_t *loads;
	uint16_t *waiting;	 /* by cell: senders whose packets have got that far */
	uint32_t *cells, *later; /* those with some waiting, now and after the next hop */
};

uint16_t *loads_list_lids(const struct graph *graph)
{
	uint16_t *lids = xcalloc(graph->topology->top_lid + 1U, sizeof(*lids));
	uint32_t count = 0;

	for (uint32_t target = 0; target < graph->target_count; target++)
		if (graph->targets[target].is_host)
			lids[graph->targets[target].lid] = 1;
	for (uint16_t lid = 1; lid <= graph->topology->top_lid; lid++)
		if (lids[lid])
			lids[count++] = lid;
	return lids;
}

/* Rows lie far apart, so the processor would not fetch them ahead by itself. */
static void prefetch_strip(const struct map *map, const uint16_t *lids, uint32_t count)
{
	for (uint32_t at = 0; at < map->graph->switch_count; at++)
		for (unsigned int lid = lids[0] & ~63U;
		     lid <= lids[count - 1] && lid <= lids[0] + 4U * STRIP; lid += 64)
			__builtin_prefetch(tables_row(map->tables, at) + lid, 0, 2);
}

/* The first hop, which is most of the work. Returns how many cells then have some waiting. */
static uint32_t send_first(const struct counter *counter, const uint16_t *lids, uint32_t count)
{
	const struct map *map = counter->map;
	uint32_t *loads = counter->loads, *cells = counter->cells, listed = 0;
	uint32_t spare_cell = map->graph->switch_count * STRIP;
	uint16_t *waiting = counter->waiting;

	for (uint32_t source = 0; source < map->source_count; source++) {
		uint32_t at = map->sources[source];
		const uint8_t *row = tables_row(map->tables, at);
		const struct exit *exits = &map->exits[map->first_ports[at]];
		uint16_t hosts = map->graph->switches[at].host_count;

		for (uint32_t i = 0; i < count; i++) {
			struct exit exit = exits[row[lids[i]] == NO_ROUTE ? 0 : row[lids[i]]];
			uint32_t cell = exit.first_cell + i;

			loads[exit.link] += hosts;
			cells[listed] = cell;
			listed += !waiting[cell] & (cell < spare_cell);
			waiting[cell] += hosts;
		}
	}
	return listed;
}

/* Moves everything on by a hop. Returns how many cells then have some waiting. */
static uint32_t pass_on(struct counter *counter, const uint16_t *lids, uint32_t count)
{
	const struct map *map = counter->map;
	uint32_t *cells = counter->cells, *later = counter->later, listed = 0;
	uint32_t spare_cell = map->graph->switch_count * STRIP;
	uint16_t *waiting = counter->waiting;

	for (const uint32_t *cell = cells; cell < cells + count; cell++) {
		uint32_t at = *cell / STRIP, i = *cell % STRIP;
		uint8_t port = tables_row(map->tables, at)[lids[i]];
		struct exit exit = map->exits[map->first_ports[at] + (port == NO_ROUTE ? 0 : port)];
		uint16_t senders = waiting[*cell];

		waiting[*cell] = 0;
		counter->loads[exit.link] += senders;
		later[listed] = exit.first_cell + i;
		listed += (exit.first_cell != spare_cell) & !waiting[exit.first_cell + i];
		waiting[exit.first_cell + i] += senders;
	}
	counter->cells = later;
	counter->later = cells;
	return listed;
}

/* Every thread of a parallel region calls this, and counts some of the strips. */
static void count_share(const struct map *map, const uint16_t *lids, uint32_t *loads)
{
	const struct graph *graph = map->graph;
	size_t cells = (graph->switch_count + 1UL) * STRIP;
	struct counter counter = {
		.map = map,
		.loads = xcalloc(graph->link_count + 1, sizeof(*counter.loads)),
		.waiting = xcalloc(cells, sizeof(*counter.waiting)),
		.cells = xcalloc(cells, sizeof(*counter.cells)),
		.later = xcalloc(cells, sizeof(*counter.later)),
	};

#pragma omp for schedule(dynamic) nowait
	for (uint32_t first = 0; first < graph->host_count; first += STRIP) {
		uint32_t width = MIN(STRIP, graph->host_count - first);

		prefetch_strip(map, lids + first, width);
		for (uint32_t count = send_first(&counter, lids + first, width); count;)
			count = pass_on(&counter, lids + first, count);
	}
#pragma omp critical(loads_count)
	for (uint32_t link = 0; link < graph->link_count; link++)
		loads[link] += counter.loads[link];
	free(counter.loads);
	free(counter.waiting);
	free(counter.cells);
	free(counter.later);
}

/* Lists the switches with hosts parent by parent, so that a parent's cells stay in the cache. */
static void list_sources(struct map *map)
{
	const struct graph *graph = map->graph;
	bool *listed = xcalloc(graph->switch_count, sizeof(*listed));

	map->sources = xcalloc(graph->switch_count, sizeof(*map->sources));
	for (uint32_t link = 0; link < graph->link_count; link++) {
		uint32_t at = graph->links[link].to;

		if (graph->switches[at].host_count && !listed[at])
			map->sources[map->source_count++] = at;
		listed[at] = true;
	}
	free(listed);
}

static uint32_t *count_by_columns(const struct graph *graph, const struct tables *tables,
				  int threads)
{
	struct wiring *wiring = wiring_create(graph->topology, (unsigned int)threads);
	uint32_t *by_slot = columns_count_loads(wiring, tables, FIRST_LID);
	uint32_t *loads = xcalloc(graph->link_count, sizeof(*loads));

	for (uint32_t link = 0; link < graph->link_count; link++)
		loads[link] = by_slot[wiring_slot(wiring, graph->links[link].from,
						  graph->links[link].port)];
	free(by_slot);
	wiring_destroy(wiring);
	return loads;
}

static uint32_t *count_by_strips(const struct graph *graph, const struct tables *tables,
				 int threads)
{
	uint32_t *loads = xcalloc(graph->link_count, sizeof(*loads));
	uint16_t *lids = loads_list_lids(graph);
	struct map map = {
		.graph = graph,
		.tables = tables,
		.exits = xcalloc(graph->topology->port_count, sizeof(*map.exits)),
		.first_ports = xcalloc(graph->switch_count, sizeof(*map.first_ports)),
	};

	for (uint32_t at = 0; at < graph->switch_count; at++)
		map.first_ports[at] = topology_switch(graph->topology, at)->first_port;
	for (uint32_t port = 0; port < graph->topology->port_count; port++) {
		uint32_t link = graph->port_links[port];

		map.exits[port] =
			link == NO_INDEX ?
				(struct exit){ graph->link_count, graph->switch_count * STRIP } :
				(struct exit){ link, graph->links[link].to * STRIP };
	}
	list_sources(&map);
#pragma omp parallel num_threads(threads)
	count_share(&map, lids, loads);
	free(map.exits);
	free(map.sources);
	free(map.first_ports);
	free(lids);
	return loads;
}

/*
 * Strips are quicker on a tree, where the first hop leads to few switches. Where most switches have
 * hosts, it counts one LID at a time instead.
 */
uint32_t *loads_count(const struct graph *graph, const struct tables *tables, int threads)
{
	uint32_t with_hosts = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		with_hosts += graph->switches[at].host_count > 0;
	return (4 * with_hosts > 3 * graph->switch_count ? count_by_columns :
							   count_by_strips)(graph, tables, threads);
}

float loads_peak(const struct graph *graph, const struct tables *tables, int threads)
{
	uint32_t *loads = loads_count(graph, tables, threads);
	float peak = load_peak(graph, loads);

	free(loads);
	return peak;
}
