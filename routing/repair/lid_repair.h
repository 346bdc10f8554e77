/*
 * Rebuilds the routes to one LID. A switch is *attached* if its route arrives, and *loose* if not.
 * Loose switches hold NO_ROUTE, and are attached one by one, by turns that a turn set admits. A
 * switch's *wish* is the port that it prefers, usually the one that it had.
 */
#ifndef ROUTING_REPAIR_LID_REPAIR_H
#define ROUTING_REPAIR_LID_REPAIR_H

#include "routing/graph/patch.h"
#include "routing/repair/weighted_load.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/tracer.h"

struct lid_repair {
	const struct wiring *wiring;
	struct tables *tables;
	struct acyclic_turn_set *turn_set;
	struct column *column;
	struct tracer *tracer;		     /* made when first needed */
	struct weighted_load *weighted_load; /* owned; counted when first needed, unless set */
	struct patch *undo; /* optional: keeps the blocks as they were before any change */
	/* By switch. */
	const bool *is_new; /* it has no routes yet, and may get hosts; optional */
	uint8_t *wishes;    /* the port to take if it is as good as any */
	uint32_t *distances, *trail;
	bool *tried;
	/*
	 * The ports that were last found for switches that no host sends through, or NO_ROUTE where
	 * the wish was granted. The next LID of the same target switch tries them first.
	 */
	uint8_t *last_ports;
	uint32_t last_target;
	uint8_t *trial_ports;

	/* If not NULL, only these switches were loose, and other routes are followed on demand. */
	const uint32_t *broken;
	uint32_t broken_count;
	uint32_t *loose; /* some may have been attached since they were listed */
	uint32_t loose_count;
	uint32_t *loose_cables; /* room for the slots that join two loose switches */
	size_t loose_cable_capacity;
	uint64_t *offers;
	size_t offer_count, offer_capacity;
};

/* All that is given is borrowed. The turn set may be for more cables than the wiring has. */
struct lid_repair *lid_repair_create(const struct wiring *wiring, struct tables *tables,
				     struct acyclic_turn_set *turn_set, const bool *is_new);
void lid_repair_destroy(struct lid_repair *repair);

/* Starts work on a LID. Its present entries become the wishes. */
void lid_repair_begin(struct lid_repair *repair, unsigned int lid);
/* The same for one whose routes are not in the loads. */
void lid_repair_begin_uncounted(struct lid_repair *repair, unsigned int lid);
/*
 * Like lid_repair_begin(), without reading the column. The routes from all but the broken switches
 * must be known to arrive, and only they are in the loads. The list must last until
 * lid_repair_end().
 */
void lid_repair_begin_broken(struct lid_repair *repair, unsigned int lid, const uint32_t *broken,
			     uint32_t count);
void lid_repair_end(struct lid_repair *repair);

static inline uint8_t *lid_repair_entry(const struct lid_repair *repair, uint32_t at)
{
	if (repair->undo)
		patch_keep(repair->undo, at, repair->column->lid);
	return &tables_row(repair->tables, at)[repair->column->lid];
}

/* Finds out anew who is attached. To detach a switch, give it NO_ROUTE and call this. */
void lid_repair_survey(struct lid_repair *repair);
void lid_repair_detach_all(struct lid_repair *repair);

/* Each of these returns whether all are attached now. */

/* Attaches the switches that can have their wish, however long or busy the way. */
bool lid_repair_grant_wishes(struct lid_repair *repair);
/*
 * A VL plan is safe for routes of one shape, so a new LID copies the routes to its switch's own
 * LID.
 */
bool lid_repair_follow_own_switch(struct lid_repair *repair);
/*
 * Gives switches with hosts short and lightly loaded paths, and the others those that need the
 * fewest new turns.
 */
bool lid_repair_attach_rest(struct lid_repair *repair);
/* The same, but where every turn is refused, a neighbour's working route is moved to make room. */
bool lid_repair_force_rest(struct lid_repair *repair);
/*
 * The same, but as many switches as it takes move to spare routes, given as a port for each switch.
 * It fails only if the turn set refuses those.
 */
bool lid_repair_escape(struct lid_repair *repair, const uint8_t *spare_ports);
/* The same with the routes that some tables have for a LID. */
bool lid_repair_escape_to(struct lid_repair *repair, const struct tables *spare,
			  unsigned int spare_lid);

#endif
