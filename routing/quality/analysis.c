#include "routing/quality/analysis.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/turns/column.h"

enum { PERMUTATIONS = 200, SHIFTS = 64, ENOUGH_FLOWS = 200000 };

struct sender {
	uint32_t switch_index;
	uint16_t lid;
};

/* Room to send one flow from each host. */
struct pattern {
	const struct wiring *wiring;
	const struct tables *tables;
	struct sender *hosts;
	uint32_t host_count;
	uint32_t *flows; /* by slot */
	uint32_t *path;	 /* the slots of all flows that arrive, each ending with NO_INDEX */
	size_t path_length, path_capacity;
};

struct congestion {
	uint32_t worst; /* flows on one link */
	double share;	/* of its link's rate that the mean flow gets */
};

static uint32_t *loads_by_port(const struct wiring *wiring, const struct tables *tables)
{
	uint32_t *by_slot = columns_count_loads(wiring, tables, FIRST_LID);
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
	uint32_t *loads = loads_by_port(wiring, tables);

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

static void measure_hops(const struct wiring *wiring, const struct tables *tables,
			 struct analysis *analysis)
{
	uint64_t pairs = 0, detoured = 0, total_hops = 0;
	uint32_t max_hops = 0;

#pragma omp parallel num_threads(wiring->threads) reduction(+ : pairs, detoured, total_hops) \
	reduction(max : max_hops)
	{
		struct column *column = column_create(wiring);
		uint32_t *distances = xcalloc(wiring->switch_count, sizeof(*distances));

#pragma omp for schedule(dynamic, 8)
		for (uint32_t leaf = 0; leaf < wiring->leaf_count; leaf++) {
			uint32_t target = wiring->leaves[leaf];
			const struct node *node = topology_switch(wiring->topology, target);

			wiring_distances(wiring, target, distances, column->trail);
			for (unsigned int number = 1; number <= node->port_count; number++) {
				uint32_t peer =
					wiring->topology->ports[node->first_port + number].peer;
				unsigned int lid =
					peer == NO_INDEX ? 0 : wiring->topology->ports[peer].lid;

				if (!wiring_is_host_lid(wiring, lid))
					continue;
				column_follow(column, tables, lid, FROM_HOSTS);
				for (uint32_t i = 0; i < column->count; i++) {
					uint32_t at = column->order[i];
					uint32_t senders =
						wiring->switches[at].hosts - (at == target);

					pairs += senders;
					total_hops += (uint64_t)senders * column->hops[at];
					detoured += column->hops[at] > distances[at] ? senders : 0;
					max_hops = MAX(max_hops, column->hops[at]);
				}
			}
		}
		free(distances);
		column_destroy(column);
	}
	analysis->pairs = pairs;
	analysis->detoured_pairs = detoured;
	analysis->max_hops = max_hops;
	analysis->mean_hops = pairs ? (double)total_hops / (double)pairs : 0;
}

static void push_slot(struct pattern *pattern, uint32_t slot)
{
	if (pattern->path_length == pattern->path_capacity)
		pattern->path = array_make_room(pattern->path, pattern->path_length,
						&pattern->path_capacity, sizeof(*pattern->path));
	pattern->path[pattern->path_length++] = slot;
}

static void trace_flow(struct pattern *pattern, const struct sender *from, const struct sender *to)
{
	const struct wiring *wiring = pattern->wiring;
	size_t start = pattern->path_length;
	uint32_t at = from->switch_index;

	while (at != to->switch_index && at != NO_INDEX &&
	       pattern->path_length - start < ROUTE_MAX_HOPS) {
		unsigned int port = tables_row(pattern->tables, at)[to->lid];

		push_slot(pattern, wiring_slot(wiring, at, port));
		at = wiring_next(wiring, at, port);
	}
	if (at == to->switch_index)
		push_slot(pattern, NO_INDEX);
	else
		pattern->path_length = start;
}

/* Each host sends to the one that is shift places after it. */
static struct congestion measure_shift(struct pattern *pattern, uint32_t shift)
{
	struct congestion result = { 0 };
	uint32_t sharing = 1;

	pattern->path_length = 0;
	for (uint32_t i = 0; i < pattern->host_count; i++)
		trace_flow(pattern, &pattern->hosts[i],
			   &pattern->hosts[(i + shift) % pattern->host_count]);
	memset(pattern->flows, 0, pattern->wiring->slot_count * sizeof(*pattern->flows));
	for (size_t i = 0; i < pattern->path_length; i++)
		if (pattern->path[i] != NO_INDEX)
			pattern->flows[pattern->path[i]]++;
	for (size_t i = 0; i < pattern->path_length; i++) {
		if (pattern->path[i] != NO_INDEX) {
			sharing = MAX(sharing, pattern->flows[pattern->path[i]]);
			continue;
		}
		result.worst = MAX(result.worst, sharing);
		result.share += 1.0 / sharing;
		sharing = 1;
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
	free(pattern->path);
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
		.loads = loads_by_port(wiring, tables),
		.load_bound = wiring_load_bound(wiring),
		.hosts = topology_host_count(topology),
	};
	analysis->max_load = highest(analysis->loads, topology->port_count);
	measure_hops(wiring, tables, analysis);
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
