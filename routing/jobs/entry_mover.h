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
	uint32_t most_routes;  /* no move takes a link above so many host routes; 0 for no limit */
	struct acyclic_turn_set *turn_set; /* if NULL, it is made for the first move */
};

void entry_mover_clear(struct entry_mover *mover);

struct entry_move {
	uint32_t at;
	uint8_t port;
};

/*
 * Makes the moves for one LID in their order, all or none. Returns count, or the index of the move
 * that was refused. On success, each move's port is replaced by the one that its entry had before.
 */
size_t entry_mover_apply(struct entry_mover *mover, unsigned int lid, struct entry_move *moves,
			 size_t count);
/* Undoes the latest move that is not yet undone. back is as entry_mover_apply() has left it. */
void entry_mover_take_back(struct entry_mover *mover, unsigned int lid, struct entry_move back);
/*
 * Whether a move is safe, without making it. input is a slot from which further traffic would enter
 * the switch, or NO_INDEX.
 */
bool entry_mover_may_move(struct entry_mover *mover, unsigned int lid, struct entry_move move,
			  uint32_t input);

#endif
