/*
 * The turns that packets take, VL by VL. A packet's VL on a cable follows from its SL and from the
 * ports by which it entered and leaves the switch, so a turn depends on where the packet started.
 */
#ifndef ROUTING_TURNS_TRACER_H
#define ROUTING_TURNS_TRACER_H

#include "routing/graph/branch.h"
#include "routing/turns/column.h"
#include "routing/turns/turns.h"

enum { TRACER_CHOICES = 2 };

struct tracer {
	const struct turns *turns; /* only for its numbering of lanes */
	const struct vl_plan *vl_plan;
	struct turn_visitor visitor;
	const struct tables *tables;
	/* The LID's entries, step bytes apart. A switch may forward by the optional second too. */
	const uint8_t *choices[TRACER_CHOICES];
	size_t step;
	unsigned int lid;
	bool dropped; /* a map sent a packet to VL 15; for the caller to reset */

	uint8_t *classes;	       /* by slot */
	uint16_t (*source_classes)[2]; /* by switch and enum sources: a bit for each class */
	struct tracer_visit *visits;   /* by switch */
	uint32_t round;
};

/* The VL plan of the tables applies. Without one, all is on VL 0. */
struct tracer *tracer_create(const struct turns *turns, const struct tables *tables,
			     struct turn_visitor visitor);
/* NULL is allowed. */
void tracer_destroy(struct tracer *tracer);

/* Begins with a LID, or again after its entries changed. */
void tracer_start(struct tracer *tracer, unsigned int lid);
/* The same while each switch forwards by either of two ports, given by switch index. */
void tracer_start_mixed(struct tracer *tracer, unsigned int lid, const uint8_t *one,
			const uint8_t *other);
/*
 * Visits the turns of the packets that enter the fabric at a switch, as far as they go where none
 * has gone since the start. False if the visitor stopped.
 */
bool tracer_send(struct tracer *tracer, uint32_t at, enum sources sources);

/*
 * The same for all packets that pass a switch, wherever they enter the fabric. False too if a map
 * drops one. Their routes must have no forwarding loop, and be those of the tables alone.
 */
bool tracer_send_through(struct tracer *tracer, uint32_t at);

/*
 * Visits the turns from one cable of a multicast tree, out of branch, into far_branch's others, on
 * the SL that groups have in each QoS level.
 */
bool tracer_flood(struct tracer *tracer, const struct multicast_branch *branch, unsigned int port,
		  const struct multicast_branch *far_branch);

#endif
