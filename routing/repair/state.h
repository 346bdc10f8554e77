/*
 * What lasts from one repair to the next: sound tables, with their link loads and their turns. With
 * it, a repair reads only the routes that a change of topology touches, and proves only what it
 * changed.
 */
#ifndef ROUTING_REPAIR_STATE_H
#define ROUTING_REPAIR_STATE_H

#include "routing/repair/departed_rows.h"
#include "routing/repair/full_fabric.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/counted_turns.h"

struct routing_state {
	const struct tables *tables;
	struct wiring *wiring;	    /* of their usable topology, to which it holds a reference */
	struct counted_turns turns; /* empty if the tables have a VL plan */
	/*
	 * Only with a VL plan, where a turn depends on where its packets started and is not
	 * counted: the turns of the tables, and those that repairs have since stopped using.
	 */
	struct turns *planned_turns;
	uint32_t *loads;		 /* by slot: routes from hosts to every LID of a host */
	struct full_fabric *full_fabric; /* from the first new host until the cables change */
	uint16_t *depths;		 /* by switch, if the fabric is a tree */
	uint32_t hosts_at_depths;	 /* how many there were when those were found */
	struct departed_rows departed;

	/*
	 * The tables before the last change, if any, and a patch that turns the present ones back
	 * into them.
	 */
	const struct tables *before;
	struct patch undo;
	bool keeps_shape; /* both have the same switches and top LID */
	/* Optional: the turns of both, from which the order of writes follows. */
	struct acyclic_turn_set *both_turns;
	struct wiring *all_cables; /* the wiring of both_turns, if it has avoided cables */

	struct tables *spare; /* optional: a private copy of the tables, for the next change */
};

/*
 * For tables that are sound without the cables to avoid. NULL if they have a VL plan, or if the
 * fabric is split or has switches with too many ports.
 */
struct routing_state *routing_state_create(const struct tables *tables,
					   const struct routing_options *options);
/* The same for tables that may have a VL plan. With one, the state is only good for repairs. */
struct routing_state *routing_state_create_for_repairs(const struct tables *tables,
						       const struct routing_options *options);
/* NULL is allowed. */
void routing_state_destroy(struct routing_state *state);

/* Makes other tables for the same topology count as those before the last change. */
void routing_state_set_before(struct routing_state *state, const struct tables *before);
/* Makes the spare copy of the tables now, so that the next change need not wait for it. */
void routing_state_prepare(struct routing_state *state);

/* Host routes on the busiest link. False if hosts have several LIDs, which the loads all count. */
bool routing_state_max_load(const struct routing_state *state, uint32_t *load);

struct repair_report {
	uint64_t entries_moved; /* those that had another port before */
	double proof_seconds;
};

/*
 * Repairs the state's tables for a new topology, of which the input has the usable part. It fails
 * if that takes more than moving the broken routes and their neighbours', or if the VL plan would
 * need SLs for a new switch or a class for a new cable. After a failure the state can only be
 * destroyed.
 */
bool routing_state_repair(struct routing_state *state, const struct routing_input *in,
			  const struct topology *topology, struct repair_report *report);

/*
 * For moving routes while the topology stays. The first call gives the state a copy of its tables
 * to change. Call patch_keep() on its undo before each change, and keep its loads up to date. The
 * second call proves the changes. After a failure the state can only be destroyed.
 */
struct tables *routing_state_begin_moves(struct routing_state *state);
bool routing_state_prove_moves(struct routing_state *state, struct tables *tables,
			       struct repair_report *report);

#endif
