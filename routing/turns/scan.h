/* The turns of whole tables, read row by row without following any route. */
#ifndef ROUTING_TURNS_SCAN_H
#define ROUTING_TURNS_SCAN_H

#include "routing/turns/turns.h"

/*
 * Adds the turn of every entry, on one VL, whether or not its route arrives. Returns a flag for
 * each LID, which the caller frees: set if some switch that should reach the LID drops it or
 * delivers it to the wrong port. With no flag and no cycle, every route arrives, because a
 * forwarding loop is a cycle of turns too.
 */
bool *scan_tables(struct turns *turns, const struct tables *tables);

/* The same turns, by the tables' VL plan if they have one. */
struct turns *scan_by_plan(const struct wiring *wiring, const struct tables *tables);

/* The turns that the tables would take without their VL plan, if they have one. */
struct turns *scan_on_one_vl(const struct wiring *wiring, const struct tables *tables);

/* Only the turns of the routes from hosts to hosts, by the VL plan if there is one. */
struct turns *scan_between_hosts(const struct wiring *wiring, const struct tables *tables);

#endif
