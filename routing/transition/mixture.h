/* The turns that packets for one LID can take while each switch forwards by either of two tables.
 */
#ifndef ROUTING_TRANSITION_MIXTURE_H
#define ROUTING_TRANSITION_MIXTURE_H

#include "routing/graph/patch.h"
#include "routing/turns/tracer.h"

/* The tables may change between calls. A VL plan is that of the first one's base. */
struct mixture {
	const struct wiring *wiring;
	const struct patch *sides[2];
	struct turns *lanes;   /* for the tracer to number */
	struct tracer *tracer; /* NULL without a plan */
	uint8_t *columns;      /* for the tracer: one side after the other */
};

struct mixture mixture_create(const struct wiring *wiring, const struct patch *one,
			      const struct patch *other);
void mixture_clear(struct mixture *mixture);

/* May leave out the turns that both tables have. False if the visitor stopped. */
bool mixture_visit(const struct mixture *mixture, unsigned int lid, struct turn_visitor visitor);

/* These two are for tables without a plan, where a turn depends on two entries alone. */

/* The turns into and out of one port of a switch. */
bool mixture_visit_port(const struct mixture *mixture, uint32_t at, unsigned int port,
			unsigned int lid, struct turn_visitor visitor);
/* Only those out of it. */
bool mixture_visit_onward(const struct mixture *mixture, uint32_t at, unsigned int port,
			  unsigned int lid, struct turn_visitor visitor);

#endif
