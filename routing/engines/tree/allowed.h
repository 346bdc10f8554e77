/*
 * The links that each switch may use toward each other switch. Any choice among them delivers,
 * and under the up/down rule any choice is free of credit loops.
 */
#ifndef ROUTING_ENGINES_TREE_ALLOWED_H
#define ROUTING_ENGINES_TREE_ALLOWED_H

#include "routing/graph/distances.h"

/* Rows are padded to whole strips of destinations, so that loops over one vectorize. */
enum { ALLOWED_STRIP = 64 };

struct allowed {
	const struct graph *graph;
	uint32_t stride;
	uint8_t *hops; /* [switch * stride + destination switch], or UNREACHABLE */
	/*
	 * Like hops, for a packet that came down to the switch. An LFT does not know a packet's
	 * input port, so this is UNREACHABLE wherever the switch may send packets up.
	 */
	uint8_t *descents;
	/* By switch: its position in the up/down order; NULL for shortest paths. */
	uint32_t *places;
	bool wide; /* the processor has wide vector instructions */
};

struct allowed *allowed_shortest(const struct graph *graph);
/* order is from order_switches(). */
struct allowed *allowed_up_down(const struct graph *graph, const uint32_t *order, int threads);
void allowed_destroy(struct allowed *allowed);

/* Whether both take the same number of hops between every two switches. */
bool allowed_are_as_long(const struct allowed *one, const struct allowed *other);

/* By link, allocated: a number that rises along every legal route. NULL for shortest paths. */
uint32_t *allowed_link_ranks(const struct allowed *allowed);

static inline bool allowed_goes_up(const struct allowed *allowed, const struct graph_link *link)
{
	return allowed->places && allowed->places[link->to] < allowed->places[link->from];
}

/* It has no branches on the destination, since they could not be predicted. */
static inline bool allowed_has(const struct allowed *allowed, uint32_t link, uint32_t destination)
{
	const struct graph_link *cable = &allowed->graph->links[link];
	size_t here = (size_t)cable->from * allowed->stride + destination;
	size_t there = (size_t)cable->to * allowed->stride + destination;
	bool goes_up = allowed_goes_up(allowed, cable);
	unsigned int hops = allowed->hops[here];
	unsigned int hops_beyond = (goes_up ? allowed->hops : allowed->descents)[there];

	return (hops != UNREACHABLE) & (hops_beyond + 1 == hops) &
	       (!goes_up | (allowed->descents[here] == UNREACHABLE));
}

/*
 * Checks one switch's links toward every destination switch at once. Both results have a byte for
 * each destination, and are a stride long. ports gets an allowed port, or NO_ROUTE; the choice
 * seldom changes when another link fails. lacking is nonzero where one of the links marked in
 * wanted is not allowed.
 */
void allowed_survey(const struct allowed *allowed, uint32_t switch_index, const bool *wanted,
		    uint8_t *ports, uint8_t *lacking);

#endif
