/*
 * Changes entries of a routing state's tables. Every mixture of the entries as they were and as
 * they become stays free of forwarding and credit loops, so switches may be written in any order.
 *
 * An entry carries the traffic of every host that sends to its LID, in a job or not. So a move may
 * also be refused for the number of routes between hosts that it would put on one link.
 */
#ifndef ROUTING_JOBS_ENTRY_MOVER_H
#define ROUTING_JOBS_ENTRY_MOVER_H

#include "routing/repair/state.h"
#include "routing/turns/acyclic_turn_set.h"

struct entry_mover {
	struct routing_state *state;
	struct tables *tables; /* from routing_state_begin_moves() */
	const bool *frozen;    /* by switch; optional */
	uint32_t most_routes;  /* on a link, or 0 for any number; no move adds to one with more */
	struct acyclic_turn_set *turn_set; /* if NULL, it is made for the first move */
};

void entry_mover_clear(struct entry_mover *mover);

struct entry_move {
	uint32_t at;
	uint8_t port;
};

/*
 * Makes all of some moves for one LID, in their order, or none. Returns the place of the one that
 * was refused, or count. Each is left with the port that its entry had, if all were made.
 */
size_t entry_mover_apply(struct entry_mover *mover, unsigned int lid, struct entry_move *moves,
			 size_t count);
/* Undoes the latest move that still stands, given as entry_mover_apply() has left it. */
void entry_mover_take_back(struct entry_mover *mover, unsigned int lid, struct entry_move back);
/* Whether one move would be made now, with traffic from one more slot unless that is NO_INDEX. */
bool entry_mover_may_move(struct entry_mover *mover, unsigned int lid, struct entry_move move,
			  uint32_t input);

#endif
