#include "routing/quality/analysis.h"

#include <string.h>

#include "base/alloc.h"
#include "fabric/table_column.h"
#include "routing/graph/distances.h"
#include "routing/turns/column.h"

enum { PERMUTATIONS = 200, SHIFTS = 64, ENOUGH_FLOWS = 200000 };

struct sender {
	uint32_t switch_index;
	uint16_t lid;
};

/* A flow that is still under way, at a switch. */
struct packet {
	uint16_t flow, lid;
	uint32_t at, target; /* switches; at is NO_INDEX once it is lost */
};

struct hop {
	uint32_t flow, slot;
};

/* Room to send one flow from each host. */
struct pattern {
	const struct wiring *wiring;
	const struct tables *tables;
	struct sender *hosts;
	uint32_t host_count;
	struct packet *packets;
	uint16_t *sharing; /* by flow: the flows on its busiest link; 0 if it does not arrive */
	uint16_t *flows;   /* by slot */
	struct hop *hops;  /* of all flows */
	size_t hop_count, hop_capacity;
};

struct congestion {
	uint32_t worst; /* flows on one link */
	double share;	/* of its link's rate that the mean flow gets */
};

/* Converts loads by slot to loads by port index, and frees by_slot. */
static uint32_t *loads_by_port(const struct wiring *wiring, uint32_t *by_slot)
{
	uint32_t *loads = xcalloc(wiring->topology->port_count, sizeof(*loads));

	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		if (by_slot[slot])
			loads[wiring_port_index(wiring, slot)] = by_slot[slot];
	free(by_slot);
	return loads;
}

static uint32_t highest(const uint32_t *values, uint32_t count)
{
	uint32_t most = 0;

	for (uint32_t i = 0; i < count; i++)
		most = MAX(most, values[i]);
	return most;
}

uint32_t *analysis_link_loads(const struct tables *tables, unsigned int threads)
{
	struct wiring *wiring = wiring_create(tables->topology, threads);
	uint32_t *loads = loads_by_port(wiring, columns_count_loads(wiring, tables, FIRST_LID));

	wiring_destroy(wiring);
	return loads;
}

uint32_t analysis_max_load(const struct tables *tables, unsigned int threads)
{
	uint32_t *loads = analysis_link_loads(tables, threads);
	uint32_t most = highest(loads, tables->topology->port_count);

	free(loads);
	return most;
}

uint32_t analysis_load_bound(const struct topology *topology)
{
	struct wiring *wiring = wiring_create(topology, 1);
	uint32_t bound = wiring_load_bound(wiring);

	wiring_destroy(wiring);
	return bound;
}

struct hop_counts {
	uint64_t pairs, detoured_pairs;
	uint32_t most;
};

/* lengths is room for each switch's hops. distances has the fewest hops to the column's target. */
static struct hop_counts count_hops(const struct wiring *wiring, const struct next_hops *routes,
				    const uint8_t *distances, uint16_t *lengths)
{
	uint32_t target = routes->order[routes->count - 1], most = 0, detoured = 0;

	lengths[target] = 0;
	for (uint32_t i = routes->count - 1; i--;) {
		uint32_t at = routes->order[i], length = lengths[routes->next[at]] + 1U;

		lengths[at] = (uint16_t)length;
		most = MAX(most, length);
		detoured += (length > distances[at]) * wiring->switches[at].hosts;
	}
	return (struct hop_counts){ next_hops_senders(routes, target) - 1, detoured, most };
}

/* Every hop of a host pair's route adds one to some link's load, so their sums are equal. */
static void measure_routes(const struct wiring *wiring, const struct tables *tables,
			   struct analysis *analysis)
{
	struct graph *graph = graph_create(wiring->topology);
	struct distances *distances = distances_create(graph);
	uint32_t *loads = xcalloc(wiring->slot_count, sizeof(*loads)), max_hops = 0;
	uint64_t pairs = 0, detoured = 0, total_hops = 0;

#pragma omp parallel num_threads(wiring->threads) reduction(+ : pairs, detoured) \
	reduction(max : max_hops)
	{
		struct table_column *column = table_column_create(tables, SWITCHES_WITH_HOSTS);
		uint32_t *own_loads = xcalloc(wiring->slot_count, sizeof(*own_loads));
		uint16_t *lengths = xcalloc(wiring->switch_count, sizeof(*lengths));
		struct hop_counts counts = { 0 };

#pragma omp for schedule(dynamic, LFT_BLOCK_LIDS) nowait
		for (unsigned int lid = 0; lid < wiring->lid_count; lid++) {
			if (!wiring_is_first_host_lid(wiring, lid))
				continue;
			table_column_read(column, lid);
			if (!column->hops.count)
				continue;
			column_add_loads(wiring, column, own_loads);
			if (!column->repeats)
				counts = count_hops(wiring, &column->hops,
						    distances_row(distances, column->target),
						    lengths);
			pairs += counts.pairs;
			detoured += counts.detoured_pairs;
			max_hops = MAX(max_hops, counts.most);
		}
#pragma omp critical
		for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
			loads[slot] += own_loads[slot];
		free(lengths);
		free(own_loads);
		table_column_destroy(column);
	}
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		total_hops += loads[slot];
	analysis->loads = loads_by_port(wiring, loads);
	analysis->pairs = pairs;
	analysis->detoured_pairs = detoured;
	analysis->max_hops = max_hops;
	analysis->mean_hops = pairs ? (double)total_hops / (double)pairs : 0;
	distances_destroy(distances);
	graph_destroy(graph);
}

/*
 * Moves every packet on by a hop, and returns how many are still under way. Nearly every table
 * entry is a cache miss, so each is fetched while the packets before it move.
 */
static uint32_t move_packets(struct pattern *pattern, uint32_t count)
{
	enum { BATCH = 32 };
	const struct wiring wiring = *pattern->wiring;
	const uint8_t *entries = pattern->tables->ports;
	size_t stride = pattern->tables->stride;
	struct packet *packets = pattern->packets;
	uint32_t kept = 0;

	if (pattern->hop_count + count > pattern->hop_capacity) {
		pattern->hop_capacity = 2 * (pattern->hop_count + count);
		pattern->hops =
			xreallocarray(pattern->hops, pattern->hop_capacity, sizeof(*pattern->hops));
	}

	struct hop *hops = pattern->hops + pattern->hop_count;

	for (uint32_t first = 0; first < count; first += BATCH) {
		uint32_t end = MIN(first + BATCH, count);

		for (uint32_t i = first; i < end; i++) {
			const struct packet *later = &packets[MIN(i + 2 * BATCH, count - 1)];
			uint32_t at = packets[i].at, port = entries[at * stride + packets[i].lid];

			__builtin_prefetch(&entries[later->at * stride + later->lid]);
			hops[i] = (struct hop){ packets[i].flow, wiring_slot(&wiring, at, port) };
			packets[i].at = wiring_next(&wiring, at, port);
		}
		for (uint32_t i = first; i < end; i++) {
			struct packet packet = packets[i];

			if (packet.at == NO_INDEX) {
				pattern->sharing[packet.flow] = 0;
				continue;
			}
			packets[kept] = packet;
			kept += packet.at != packet.target;
		}
	}
	pattern->hop_count += count;
	return kept;
}

/* Each host sends to the one that is shift places after it. Lists the hops of the flows that
 * arrive. */
static void trace_flows(struct pattern *pattern, uint32_t shift)
{
	uint32_t hosts = pattern->host_count, count = 0, arriving = 0;
	size_t kept = 0;

	for (uint32_t i = 0; i < hosts; i++) {
		struct sender to = pattern->hosts[i + shift - (i + shift < hosts ? 0 : hosts)];
		uint32_t at = pattern->hosts[i].switch_index;

		if (at != to.switch_index)
			pattern->packets[count++] =
				(struct packet){ (uint16_t)i, to.lid, at, to.switch_index };
		pattern->sharing[i] = 1;
	}
	pattern->hop_count = 0;
	for (unsigned int hop = 0; count && hop < ROUTE_MAX_HOPS; hop++)
		count = move_packets(pattern, count);
	while (count)
		pattern->sharing[pattern->packets[--count].flow] = 0;
	for (uint32_t i = 0; i < pattern->host_count; i++)
		arriving += pattern->sharing[i];
	if (arriving == pattern->host_count)
		return;
	for (size_t i = 0; i < pattern->hop_count; i++)
		if (pattern->sharing[pattern->hops[i].flow])
			pattern->hops[kept++] = pattern->hops[i];
	pattern->hop_count = kept;
}

static struct congestion measure_shift(struct pattern *pattern, uint32_t shift)
{
	uint16_t *flows = pattern->flows, *sharing = pattern->sharing;
	struct congestion result = { 0 };

	trace_flows(pattern, shift);

	const struct hop *hops = pattern->hops, *end = hops + pattern->hop_count;

	memset(flows, 0, pattern->wiring->slot_count * sizeof(*flows));
	for (const struct hop *hop = hops; hop < end; hop++)
		flows[hop->slot]++;
	for (const struct hop *hop = hops; hop < end; hop++)
		sharing[hop->flow] = MAX(sharing[hop->flow], flows[hop->slot]);
	for (uint32_t i = 0; i < pattern->host_count; i++) {
		result.worst = MAX(result.worst, sharing[i]);
		result.share += sharing[i] ? 1.0 / sharing[i] : 0;
	}
	result.share /= pattern->host_count;
	return result;
}

static void add_host(struct pattern *pattern, unsigned int lid)
{
	const struct wiring *wiring = pattern->wiring;

	if (wiring_is_first_host_lid(wiring, lid))
		pattern->hosts[pattern->host_count++] = (struct sender){
			wiring_switch_of(wiring, wiring->deliveries[lid]),
			(uint16_t)lid,
		};
}

static void measure_shifts(struct pattern *pattern, struct analysis *analysis)
{
	uint32_t others = pattern->host_count - 1, samples = MIN(others, SHIFTS);

	for (uint32_t sample = 0; sample < samples; sample++) {
		/* Evenly spaced, but nudged so that they are not all whole switches apart. */
		uint32_t shift = 1 + sample * others / samples + sample % (others / samples);
		struct congestion congestion = measure_shift(pattern, shift);

		if (shift == 1)
			analysis->ring_congestion = congestion.worst;
		analysis->shift_congestion = MAX(analysis->shift_congestion, congestion.worst);
		analysis->shift_bandwidth += congestion.share / samples;
	}
}

static int compare_places(const void *one, const void *other, void *deliveries)
{
	const uint32_t *slots = deliveries;

	return COMPARE(slots[((const struct sender *)one)->lid],
		       slots[((const struct sender *)other)->lid]);
}

/* The same permutations for any tables of one fabric, whatever its LIDs and ranks. */
static double measure_permutations(struct pattern *pattern, unsigned int rounds)
{
	double bandwidth = 0;
	unsigned short state[3] = { 0x330e, 1, 0 }; /* as after srand48(1) */

	qsort_r(pattern->hosts, pattern->host_count, sizeof(*pattern->hosts), compare_places,
		pattern->wiring->deliveries);
	for (unsigned int round = 0; round < rounds; round++) {
		for (uint32_t count = pattern->host_count; count > 1; count--) {
			uint32_t last = count - 1;
			struct sender *pick = &pattern->hosts[nrand48(state) % count];
			struct sender held = *pick;

			*pick = pattern->hosts[last];
			pattern->hosts[last] = held;
		}
		bandwidth += measure_shift(pattern, 1).share / rounds;
	}
	return bandwidth;
}

static struct pattern pattern_create(const struct wiring *wiring, const struct tables *tables,
				     const uint32_t *host_order)
{
	struct pattern pattern = {
		.wiring = wiring,
		.tables = tables,
		.hosts = xcalloc(wiring->lid_count, sizeof(*pattern.hosts)),
		.packets = xcalloc(wiring->lid_count, sizeof(*pattern.packets)),
		.sharing = xcalloc(wiring->lid_count, sizeof(*pattern.sharing)),
		.flows = xcalloc(wiring->slot_count, sizeof(*pattern.flows)),
	};
	uint32_t hosts = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		hosts += wiring->switches[at].hosts;
	for (uint32_t i = 0; i < (host_order ? hosts : wiring->lid_count); i++)
		add_host(&pattern, host_order ? wiring->topology->ports[host_order[i]].lid : i);
	return pattern;
}

static void pattern_clear(struct pattern *pattern)
{
	free(pattern->hosts);
	free(pattern->flows);
	free(pattern->packets);
	free(pattern->sharing);
	free(pattern->hops);
}

double analysis_permutation_bandwidth(const struct tables *tables)
{
	struct wiring *wiring = wiring_create(tables->topology, 1);
	struct pattern pattern = pattern_create(wiring, tables, NULL);
	double bandwidth = 1;

	if (pattern.host_count > 1)
		bandwidth = measure_permutations(
			&pattern, MIN(PERMUTATIONS, ENOUGH_FLOWS / pattern.host_count + 1));
	pattern_clear(&pattern);
	wiring_destroy(wiring);
	return bandwidth;
}

uint32_t analysis_shift_congestion(const struct tables *tables, const uint32_t *host_order)
{
	struct wiring *wiring = wiring_create(tables->topology, 1);
	struct pattern pattern = pattern_create(wiring, tables, host_order);
	struct analysis analysis = { 0 };

	if (pattern.host_count > 1)
		measure_shifts(&pattern, &analysis);
	pattern_clear(&pattern);
	wiring_destroy(wiring);
	return analysis.shift_congestion;
}

void analysis_run(const struct tables *tables, const uint32_t *host_order, unsigned int threads,
		  struct analysis *analysis)
{
	const struct topology *topology = tables->topology;
	struct wiring *wiring = wiring_create(topology, threads);

	*analysis = (struct analysis){
		.load_bound = wiring_load_bound(wiring),
		.hosts = topology_host_count(topology),
	};
	measure_routes(wiring, tables, analysis);
	analysis->max_load = highest(analysis->loads, topology->port_count);

	struct pattern pattern = pattern_create(wiring, tables, host_order);

	if (pattern.host_count > 1) {
		measure_shifts(&pattern, analysis);
		analysis->permutation_bandwidth = measure_permutations(&pattern, PERMUTATIONS);
	}
	pattern_clear(&pattern);
	wiring_destroy(wiring);
}

void analysis_clear(struct analysis *analysis)
{
	free(analysis->loads);
	*analysis = (struct analysis){ 0 };
}

size_t analysis_busiest(const struct topology *topology, const uint32_t *loads, uint32_t *ports,
			size_t limit)
{
	size_t count = 0;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		size_t place = count;

		while (place && loads[ports[place - 1]] < loads[port])
			place--;
		if (!loads[port] || place == limit)
			continue;
		count = MIN(count + 1, limit);
		memmove(&ports[place + 1], &ports[place], (count - 1 - place) * sizeof(*ports));
		ports[place] = port;
	}
	return count;
}
