/*
 * A topology laid out for following tables quickly. A *slot* is the index of a switch port. Each
 * switch has as many slots as the widest has ports, so a slot is a product and a sum.
 */
#ifndef ROUTING_GRAPH_WIRING_H
#define ROUTING_GRAPH_WIRING_H

#include "fabric/tables.h"

struct wiring_switch {
	uint32_t component;
	uint32_t hosts;	    /* those with a LID */
	uint32_t cables;    /* to switches */
	uint64_t cabled[4]; /* a bit for the port of each */
};

struct wiring {
	const struct topology *topology; /* borrowed */
	uint32_t switch_count, width, slot_count, component_count;
	struct wiring_switch *switches;
	uint32_t *neighbours; /* by slot: the switch at the other end, or NO_INDEX */
	uint32_t *reverses;   /* by slot: that switch's slot for the same cable */
	uint32_t *deliveries; /* by LID, in whole blocks: the slot that delivers it, or NO_INDEX */
	bool *host_lids;      /* by LID: it is delivered, and to a host */
	uint32_t lid_count;
	uint32_t *leaves; /* the switches that have hosts */
	uint32_t leaf_count, host_count;
	int threads; /* for a loop over all LIDs or switches; 1 where more would not pay */
};

/* With 0 for threads, there is one on each processor. */
struct wiring *wiring_create(const struct topology *topology, unsigned int threads);
/* NULL is allowed. */
void wiring_destroy(struct wiring *wiring);

/* The fewest cables from one switch to each, or NO_INDEX. queue is room for every switch. */
void wiring_distances(const struct wiring *wiring, uint32_t from, uint32_t *distances,
		      uint32_t *queue);

/* Whether both have the same switches, and the same cables between them. */
bool wiring_has_same_cables(const struct wiring *one, const struct wiring *other);

/* No routing has fewer routes on its busiest link: a switch's hosts must reach all the others. */
uint32_t wiring_load_bound(const struct wiring *wiring);
/* By slot, the cost of a route: 1 at the common rate, 2 at half that rate. Allocated. */
float *wiring_link_costs(const struct wiring *wiring);

static inline uint32_t wiring_slot(const struct wiring *wiring, uint32_t at, unsigned int port)
{
	return at * wiring->width + port;
}

/* The slots of a switch that lead to a switch. */
#define WIRING_FOR_EACH_CABLE(slot, wiring, at)                              \
	for (uint32_t slot = wiring_slot(wiring, at, 1),                     \
		      slot##_end = wiring_slot(wiring, at, (wiring)->width); \
	     (slot) < slot##_end; (slot)++)                                  \
		if ((wiring)->neighbours[slot] == NO_INDEX) {                \
		} else

/* The switch that a table entry leads to, or NO_INDEX. */
static inline uint32_t wiring_next(const struct wiring *wiring, uint32_t at, unsigned int port)
{
	return port < wiring->width ? wiring->neighbours[wiring_slot(wiring, at, port)] : NO_INDEX;
}

/* Whether the switch at the far end of a slot's cable sends a LID over that cable. */
static inline bool wiring_sends_by(const struct wiring *wiring, const struct tables *tables,
				   uint32_t slot, unsigned int lid)
{
	uint32_t sender = wiring->neighbours[slot];

	return wiring_slot(wiring, sender, tables_row(tables, sender)[lid]) ==
	       wiring->reverses[slot];
}

/*
 * Whether the route from a switch ends at the port that delivers the LID. port_in reads one of the
 * entries; this function is always inlined, so that costs no call.
 */
static inline __attribute__((always_inline)) bool
wiring_follow_route(const struct wiring *wiring, const void *entries,
		    uint8_t (*port_in)(const void *entries, uint32_t at, unsigned int lid),
		    uint32_t at, unsigned int lid)
{
	for (uint32_t hops = 0; hops < wiring->switch_count; hops++) {
		unsigned int port = port_in(entries, at, lid);
		uint32_t next = wiring_next(wiring, at, port);

		if (next == NO_INDEX)
			return port < wiring->width &&
			       wiring_slot(wiring, at, port) == wiring->deliveries[lid];
		at = next;
	}
	return false;
}

static inline uint8_t port_in_tables(const void *tables, uint32_t at, unsigned int lid)
{
	return tables_row(tables, at)[lid];
}

static inline bool wiring_route_arrives(const struct wiring *wiring, const struct tables *tables,
					uint32_t at, unsigned int lid)
{
	return wiring_follow_route(wiring, tables, port_in_tables, at, lid);
}

static inline uint32_t wiring_switch_of(const struct wiring *wiring, uint32_t slot)
{
	return slot / wiring->width;
}

static inline uint8_t wiring_port_of(const struct wiring *wiring, uint32_t slot)
{
	return (uint8_t)(slot % wiring->width);
}

/* Between slots and the topology's indices of switch ports. */
static inline uint32_t wiring_port_index(const struct wiring *wiring, uint32_t slot)
{
	return topology_switch(wiring->topology, wiring_switch_of(wiring, slot))->first_port +
	       wiring_port_of(wiring, slot);
}

static inline uint32_t wiring_slot_of(const struct wiring *wiring, uint32_t port_index)
{
	return wiring_slot(wiring, topology_node_of(wiring->topology, port_index)->switch_index,
			   wiring->topology->ports[port_index].number);
}

/* Whether a switch should have a route to a LID: some port has it, and cables lead there. */
static inline bool wiring_connects(const struct wiring *wiring, uint32_t at, unsigned int lid)
{
	uint32_t slot = wiring->deliveries[lid];

	return slot != NO_INDEX && wiring->switches[wiring_switch_of(wiring, slot)].component ==
					   wiring->switches[at].component;
}

static inline bool wiring_is_host_lid(const struct wiring *wiring, unsigned int lid)
{
	return wiring->host_lids[lid];
}

/* Loads count a host once, however many LIDs it has. */
static inline bool wiring_is_first_host_lid(const struct wiring *wiring, unsigned int lid)
{
	return wiring_is_host_lid(wiring, lid) &&
	       wiring->topology->ports[wiring->topology->lid_ports[lid]].lid == lid;
}

#endif
