/*
 * Makes new tables from previous ones, with as few changes as will do. Like an engine's, the result
 * depends on the input alone. The input must have previous tables, and a topology with no cables to
 * avoid.
 *
 * An unreachable LID keeps those of its entries that lead to a switch. So a host's leaving costs
 * one write, and when it returns it finds its routes, and the balance, as they were.
 */
#ifndef ROUTING_REPAIR_REPAIR_H
#define ROUTING_REPAIR_REPAIR_H

#include "routing/engine.h"

/* Whether the previous tables are worth repairing, and suit the options. If not, says why. */
bool repair_is_apt(const struct routing_input *in, struct error *why);
/* Whether the options and the cables allow the VLs of a VL plan for the input's own topology. */
bool repair_plan_suits(const struct routing_input *in, const struct vl_plan *plan);

/*
 * Moves broken routes and adds missing ones. NULL if that takes more than a few sound routes out
 * of the way, or if those have a credit loop and may_loop is false.
 */
struct tables *repair_locally(const struct routing_input *in, bool may_loop);

/*
 * Keeps the routes that fit beside fresh ones, which must be sound, and falls back on those for
 * the others. NULL if that fails; or, with the reason in why, if fresh tables are much better.
 */
struct tables *repair_beside(const struct routing_input *in, const struct tables *fresh,
			     struct error *why);

#endif
