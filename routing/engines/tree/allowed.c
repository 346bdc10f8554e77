#include "routing/engines/tree/allowed.h"

#include <string.h>

#include "base/alloc.h"
#include "base/vector.h"

/* Unrolled once it is vectorized, so that a strip stays in registers. */
#define FOR_EACH_IN_STRIP(i) \
	_Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (size_t i = 0; (i) < ALLOWED_STRIP; (i)++)

/* Each switch's earlier or later neighbours, once each. */
struct neighbours {
	uint32_t *first; /* by switch, and one more */
	uint32_t *switches;
};

/* The work for one strip of destinations. */
struct strip_work {
	struct allowed *allowed;
	const uint32_t *order;
	const struct neighbours *above, *below;
	uint32_t first;
	/*
	 * A barrier (0xff) marks a switch whose way up is no longer than its way down. It will send
	 * packets up, so none may come down through it.
	 */
	uint8_t (*barriers)[ALLOWED_STRIP];
};

static uint8_t mask_of(bool condition)
{
	return condition ? 0xff : 0;
}

static struct neighbours list_neighbours(const struct allowed *allowed, bool above)
{
	const struct graph *graph = allowed->graph;
	struct neighbours list = {
		.first = xcalloc(graph->switch_count + 1, sizeof(*list.first)),
		.switches = xcalloc(graph->link_count + 1, sizeof(*list.switches)),
	};
	uint32_t count = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t previous = NO_INDEX;

		GRAPH_FOR_EACH_LINK(link, graph, at) {
			const struct graph_link *cable = &graph->links[link];

			list.switches[count] = cable->to;
			count += cable->to != previous && allowed_goes_up(allowed, cable) == above;
			previous = cable->to;
		}
		list.first[at + 1] = count;
	}
	return list;
}

/* One hop more than the nearest of a switch's listed neighbours needs. */
static void step(const struct strip_work *strip_work, const struct neighbours *list, uint32_t at,
		 const uint8_t *matrix, uint8_t *restrict result)
{
	uint8_t nearest[ALLOWED_STRIP];

	FOR_EACH_IN_STRIP(i)
		nearest[i] = UNREACHABLE - 1;
	for (uint32_t next = list->first[at]; next < list->first[at + 1]; next++) {
		const uint8_t *row = matrix +
				     (size_t)list->switches[next] * strip_work->allowed->stride +
				     strip_work->first;

		FOR_EACH_IN_STRIP(i)
			nearest[i] = MIN(nearest[i], row[i]);
	}
	FOR_EACH_IN_STRIP(i)
		result[i] = nearest[i] + 1;
}

static VECTOR_WIDE void step_wide(const struct strip_work *strip_work,
				  const struct neighbours *list, uint32_t at, const uint8_t *matrix,
				  uint8_t *restrict result)
{
	step(strip_work, list, at, matrix, result);
}

static void step_from(const struct strip_work *strip_work, const struct neighbours *list,
		      uint32_t at, const uint8_t *matrix, uint8_t *restrict result)
{
	(strip_work->allowed->wide ? step_wide : step)(strip_work, list, at, matrix, result);
}

static uint8_t *strip_of(const struct strip_work *strip_work, uint8_t *matrix, uint32_t at)
{
	return matrix + (size_t)at * strip_work->allowed->stride + strip_work->first;
}

/* Sets hops to the length of the shortest way down that passes no barrier. */
static void measure_descents(const struct strip_work *strip_work)
{
	struct allowed *allowed = strip_work->allowed;

	for (uint32_t place = allowed->graph->switch_count; place--;) {
		uint32_t at = strip_work->order[place];
		uint8_t down[ALLOWED_STRIP];

		step_from(strip_work, strip_work->below, at, allowed->descents, down);
		if (at - strip_work->first < ALLOWED_STRIP)
			down[at - strip_work->first] = 0;
		memcpy(strip_of(strip_work, allowed->hops, at), down, ALLOWED_STRIP);
		FOR_EACH_IN_STRIP(i)
			down[i] |= strip_work->barriers[at][i];
		memcpy(strip_of(strip_work, allowed->descents, at), down, ALLOWED_STRIP);
	}
}

static void raise_barriers(const struct strip_work *strip_work)
{
	for (uint32_t place = 0; place < strip_work->allowed->graph->switch_count; place++) {
		uint32_t at = strip_work->order[place];
		uint8_t *hops = strip_of(strip_work, strip_work->allowed->hops, at);
		uint8_t up[ALLOWED_STRIP], barrier[ALLOWED_STRIP];

		step_from(strip_work, strip_work->above, at, strip_work->allowed->hops, up);
		FOR_EACH_IN_STRIP(i) {
			barrier[i] = mask_of(up[i] <= hops[i]);
			hops[i] = MIN(hops[i], up[i]);
		}
		memcpy(strip_work->barriers[at], barrier, ALLOWED_STRIP);
	}
}

/* The first switch of a component must get down to all others, barriers or not. */
static bool lift_barriers(const struct strip_work *strip_work)
{
	const struct graph *graph = strip_work->allowed->graph;
	uint32_t width = MIN(ALLOWED_STRIP, graph->switch_count - strip_work->first);
	bool lifted = false;

	for (uint32_t root = 0; root < graph->switch_count; root++) {
		if (strip_work->above->first[root] != strip_work->above->first[root + 1])
			continue;
		for (uint32_t i = 0; i < width; i++) {
			if (strip_of(strip_work, strip_work->allowed->hops, root)[i] !=
				    UNREACHABLE ||
			    graph->switches[strip_work->first + i].component !=
				    graph->switches[root].component)
				continue;
			for (uint32_t at = 0; at < graph->switch_count; at++)
				strip_work->barriers[at][i] = 0;
			lifted = true;
		}
	}
	return lifted;
}

static void measure_ascents(const struct strip_work *strip_work)
{
	for (uint32_t place = 0; place < strip_work->allowed->graph->switch_count; place++) {
		uint32_t at = strip_work->order[place];
		uint8_t *hops = strip_of(strip_work, strip_work->allowed->hops, at);
		const uint8_t *descents = strip_of(strip_work, strip_work->allowed->descents, at);
		uint8_t up[ALLOWED_STRIP];

		step_from(strip_work, strip_work->above, at, strip_work->allowed->hops, up);
		FOR_EACH_IN_STRIP(i)
			up[i] |= mask_of(descents[i] != UNREACHABLE);
		FOR_EACH_IN_STRIP(i)
			hops[i] = MIN(hops[i], up[i]);
	}
}

static void measure_strip(struct strip_work strip_work)
{
	strip_work.barriers =
		xcalloc(strip_work.allowed->graph->switch_count, sizeof(*strip_work.barriers));
	measure_descents(&strip_work);
	raise_barriers(&strip_work);
	measure_descents(&strip_work);
	if (lift_barriers(&strip_work))
		measure_descents(&strip_work);
	measure_ascents(&strip_work);
	free(strip_work.barriers);
}

struct allowed *allowed_up_down(const struct graph *graph, const uint32_t *order, int threads)
{
	struct allowed *allowed = xcalloc(1, sizeof(*allowed));

	allowed->graph = graph;
	allowed->stride = (graph->switch_count + ALLOWED_STRIP - 1) / ALLOWED_STRIP * ALLOWED_STRIP;
	allowed->hops = xmalloc_matrix((size_t)graph->switch_count * allowed->stride);
	allowed->descents = xmalloc_matrix((size_t)graph->switch_count * allowed->stride);
	allowed->wide = vector_is_wide();
	allowed->places = xcalloc(graph->switch_count, sizeof(*allowed->places));
	for (uint32_t place = 0; place < graph->switch_count; place++)
		allowed->places[order[place]] = place;

	struct neighbours above = list_neighbours(allowed, true);
	struct neighbours below = list_neighbours(allowed, false);

#pragma omp parallel for num_threads(threads) schedule(static)
	for (uint32_t first = 0; first < allowed->stride; first += ALLOWED_STRIP)
		measure_strip((struct strip_work){ allowed, order, &above, &below, first, NULL });
	free(above.first);
	free(above.switches);
	free(below.first);
	free(below.switches);
	return allowed;
}

struct allowed *allowed_shortest(const struct graph *graph)
{
	struct allowed *allowed = xcalloc(1, sizeof(*allowed));
	struct distances *distances = distances_create(graph);

	allowed->graph = graph;
	allowed->wide = vector_is_wide();
	allowed->stride = distances->stride;
	allowed->hops = allowed->descents = distances->hops;
	distances->hops = NULL;
	distances_destroy(distances);
	return allowed;
}

void allowed_destroy(struct allowed *allowed)
{
	if (allowed->descents != allowed->hops)
		free(allowed->descents);
	free(allowed->hops);
	free(allowed->places);
	free(allowed);
}

bool allowed_are_as_long(const struct allowed *one, const struct allowed *other)
{
	return !memcmp(one->hops, other->hops, (size_t)one->graph->switch_count * one->stride);
}

uint32_t *allowed_link_ranks(const struct allowed *allowed)
{
	const struct graph *graph = allowed->graph;

	if (!allowed->places)
		return NULL;
	uint32_t *ranks = xcalloc(graph->link_count, sizeof(*ranks));

	for (uint32_t link = 0; link < graph->link_count; link++) {
		uint32_t place = allowed->places[graph->links[link].from];

		ranks[link] = allowed_goes_up(allowed, &graph->links[link]) ?
				      graph->switch_count - place :
				      graph->switch_count + place;
	}
	return ranks;
}

/* A link as allowed_survey() needs it. */
struct offer {
	const uint8_t *hops; /* from the far end */
	uint8_t port, wanted_mask;
	bool goes_up;
};

/*
 * Of the allowed ports, the one whose number differs most from a hash of the destination wins. That
 * spreads the destinations, and losing a port moves only its own.
 */
static void survey_strip(const struct offer *offers, unsigned int count, uint32_t first,
			 const uint8_t *hops, const uint8_t *descents, uint8_t *restrict ports,
			 uint8_t *restrict lacking)
{
	uint8_t needed[2][ALLOWED_STRIP], hash[ALLOWED_STRIP];
	uint8_t best[ALLOWED_STRIP] = { 0 }, missed[ALLOWED_STRIP] = { 0 };

	FOR_EACH_IN_STRIP(i) {
		needed[false][i] = hops[i] - 1;
		/* All neighbours of a switch that reaches the destination reach it too. */
		needed[true][i] = needed[false][i] | mask_of(descents[i] != UNREACHABLE);
		hash[i] = (uint8_t)(((uint8_t)first + (uint8_t)i) * 157);
	}
	for (const struct offer *offer = offers; offer < offers + count; offer++) {
		const uint8_t *offered = offer->hops + first, *need = needed[offer->goes_up];

		FOR_EACH_IN_STRIP(i) {
			uint8_t usable = mask_of(offered[i] == need[i]);
			uint8_t score = usable & (offer->port ^ hash[i]);

			best[i] = MAX(best[i], score);
			missed[i] |= offer->wanted_mask & (uint8_t)~usable;
		}
	}
	FOR_EACH_IN_STRIP(i) {
		uint8_t unreachable = mask_of(hops[i] == UNREACHABLE);

		ports[i] = (best[i] ^ hash[i]) | unreachable;
		lacking[i] = missed[i] | unreachable;
	}
}

static void survey(const struct allowed *allowed, uint32_t switch_index, const bool *wanted,
		   uint8_t *ports, uint8_t *lacking)
{
	struct offer offers[NODE_MAX_PORTS];
	size_t row = (size_t)switch_index * allowed->stride;
	unsigned int count = 0;

	GRAPH_FOR_EACH_LINK(link, allowed->graph, switch_index) {
		const struct graph_link *cable = &allowed->graph->links[link];
		bool up = allowed_goes_up(allowed, cable);

		offers[count++] = (struct offer){
			.hops = (up ? allowed->hops : allowed->descents) +
				(size_t)cable->to * allowed->stride,
			.port = cable->port,
			.wanted_mask = mask_of(wanted[link]),
			.goes_up = up,
		};
	}
	for (uint32_t first = 0; first < allowed->stride; first += ALLOWED_STRIP)
		survey_strip(offers, count, first, allowed->hops + row + first,
			     allowed->descents + row + first, ports + first, lacking + first);
}

static VECTOR_WIDE void survey_wide(const struct allowed *allowed, uint32_t switch_index,
				    const bool *wanted, uint8_t *ports, uint8_t *lacking)
{
	survey(allowed, switch_index, wanted, ports, lacking);
}

void allowed_survey(const struct allowed *allowed, uint32_t switch_index, const bool *wanted,
		    uint8_t *ports, uint8_t *lacking)
{
	(allowed->wide ? survey_wide : survey)(allowed, switch_index, wanted, ports, lacking);
}
