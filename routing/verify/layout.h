/* The verifier's own index of a topology: which switch delivers each LID, and where ports lead. */
#ifndef ROUTING_VERIFY_LAYOUT_H
#define ROUTING_VERIFY_LAYOUT_H

#include "fabric/tables.h"

struct layout_switch {
	uint32_t first_port;
	/* The same number for all switches that cables connect. */
	uint32_t part;
	uint32_t hosts; /* that have a LID */
	uint8_t port_count;
};

struct layout_lid {
	uint32_t switch_index; /* NO_INDEX if no switch delivers it */
	uint8_t port;
	bool is_host;
};

struct layout {
	const struct topology *topology;
	uint32_t switch_count, part_count;
	uint32_t width; /* above the highest port number of any switch */
	struct layout_switch *switches;
	struct layout_lid *lids; /* up to the top LID */
	uint32_t *next_switches; /* by switch and port number; NO_INDEX for any other node */
};

struct layout layout_create(const struct topology *topology);
void layout_clear(struct layout *layout);

static inline uint32_t layout_next(const struct layout *layout, uint32_t at, unsigned int port)
{
	return port < layout->width ? layout->next_switches[at * layout->width + port] : NO_INDEX;
}

static inline bool layout_must_reach(const struct layout *layout, uint32_t at, unsigned int lid)
{
	uint32_t target = layout->lids[lid].switch_index;

	return target != NO_INDEX && layout->switches[target].part == layout->switches[at].part;
}

static inline bool layout_delivers(const struct layout *layout, uint32_t at, unsigned int port,
				   unsigned int lid)
{
	return layout->lids[lid].switch_index == at && layout->lids[lid].port == port;
}

/* The class of a port, by its index, in the tables' SL-to-VL maps. */
static inline unsigned int layout_class(const struct tables *tables, uint32_t port)
{
	return tables->vl_plan && tables->vl_plan->port_classes ?
		       tables->vl_plan->port_classes[port] :
		       0;
}

/* The VL on which a packet leaves a switch, by the port with the index output. */
static inline unsigned int layout_vl(const struct tables *tables, unsigned int input_class,
				     uint32_t output, unsigned int sl)
{
	if (!tables->vl_plan)
		return 0;
	return sl2vl_lookup(tables->vl_plan->maps[input_class][layout_class(tables, output)], sl);
}

#endif
