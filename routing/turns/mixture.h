/*
 * The turns that packets for one LID can take while each switch forwards by either of two tables.
 * Whatever moves a single entry finds here the turns that the move needs.
 */
#ifndef ROUTING_TURNS_MIXTURE_H
#define ROUTING_TURNS_MIXTURE_H

#include "routing/graph/patch.h"
#include "routing/turns/tracer.h"

/* The tables may change between calls. */
struct mixture {
	const struct wiring *wiring;
	const struct tables *base;
	const struct patch *sides[2]; /* over the base; NULL for the base itself */
	struct turns *lanes;	      /* for the tracer to number */
	struct tracer *tracer;	      /* NULL without a VL plan */
	uint8_t *columns;	      /* for the tracer: one side after the other */
};

/* Follows the VL plan of the base, if it has one. */
struct mixture mixture_create(const struct wiring *wiring, const struct patch *one,
			      const struct patch *other);
void mixture_clear(struct mixture *mixture);

/* Of some tables and, optionally, an undo patch over them, on one VL. It needs no clearing. */
static inline struct mixture mixture_on_one_vl(const struct wiring *wiring,
					       const struct tables *tables,
					       const struct patch *undo)
{
	return (struct mixture){ .wiring = wiring, .base = tables, .sides = { NULL, undo } };
}

/* May leave out the turns that both tables have. False if the visitor stopped. */
bool mixture_visit(const struct mixture *mixture, unsigned int lid, struct turn_visitor visitor);

/* These three are for tables without a VL plan, where a turn depends on two entries alone. */

/* The turns into and out of one port of a switch. */
bool mixture_visit_port(const struct mixture *mixture, uint32_t at, unsigned int port,
			unsigned int lid, struct turn_visitor visitor);
/* Only those into it. It must lead to a switch. */
bool mixture_visit_inputs(const struct mixture *mixture, uint32_t at, unsigned int port,
			  unsigned int lid, struct turn_visitor visitor);
/* Only those out of it. */
bool mixture_visit_onward(const struct mixture *mixture, uint32_t at, unsigned int port,
			  unsigned int lid, struct turn_visitor visitor);

#endif
