#include "routing/jobs/entry_mover.h"

#include <sys/param.h>

#include "routing/multicast/multicast.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/column.h"
#include "routing/turns/mixture.h"

/* Jobs must leave room for multicast, and on a tree for the ways that repairs will need. */
static struct acyclic_turn_set *turn_set_create(const struct routing_state *state)
{
	struct turns *turns = counted_turns_in_use(&state->turns, state->wiring);

	if (state->depths)
		tree_turns_reserve(turns, state->depths);
	else
		multicast_reserve_turns(turns, state->before);
	return acyclic_create(turns);
}

/* A forwarding loop is a cycle of turns too, so routes whose turns are admitted still arrive. */
static bool admit(struct entry_mover *mover, unsigned int lid, struct entry_move move)
{
	const struct wiring *wiring = mover->state->wiring;
	struct mixture mixture = mixture_on_one_vl(wiring, mover->tables, &mover->state->undo);

	return wiring_next(wiring, move.at, move.port) != NO_INDEX &&
	       !(mover->frozen && mover->frozen[move.at]) &&
	       wiring_next(wiring, move.at, tables_row(mover->tables, move.at)[lid]) != NO_INDEX &&
	       mixture_visit_port(&mixture, move.at, move.port, lid,
				  acyclic_admitter(mover->turn_set));
}

/* The hosts whose routes to a LID pass a switch. */
static uint32_t count_senders(const struct entry_mover *mover, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = mover->state->wiring;
	uint32_t hosts = wiring->switches[at].hosts;

	WIRING_FOR_EACH_CABLE(slot, wiring, at)
		if (wiring_sends_by(wiring, mover->tables, slot, lid))
			hosts += count_senders(mover, wiring->neighbours[slot], lid);
	return hosts;
}

/* The most routes on any link of the route from a switch. */
static uint32_t find_busiest(const struct entry_mover *mover, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = mover->state->wiring;
	uint32_t most = 0;

	while (at != NO_INDEX) {
		unsigned int port = tables_row(mover->tables, at)[lid];
		uint32_t next = wiring_next(wiring, at, port);

		if (next != NO_INDEX)
			most = MAX(most, mover->state->loads[wiring_slot(wiring, at, port)]);
		at = next;
	}
	return most;
}

/* Swaps the ports of the entry and the move. Returns whether that keeps within most_routes. */
static bool exchange(struct entry_mover *mover, unsigned int lid, struct entry_move *move)
{
	const struct wiring *wiring = mover->state->wiring;
	uint8_t *entry = &tables_row(mover->tables, move->at)[lid], port = *entry;
	uint32_t senders =
		wiring_is_host_lid(wiring, lid) ? count_senders(mover, move->at, lid) : 0;
	uint32_t busiest = find_busiest(mover, move->at, lid);

	route_add_load(wiring, mover->tables, move->at, lid, -senders, mover->state->loads);
	patch_keep(&mover->state->undo, move->at, lid);
	*entry = move->port;
	move->port = port;
	route_add_load(wiring, mover->tables, move->at, lid, senders, mover->state->loads);
	return !senders || !mover->most_routes ||
	       find_busiest(mover, move->at, lid) <= MAX(busiest, mover->most_routes);
}

static void begin_trial(struct entry_mover *mover)
{
	if (!mover->turn_set)
		mover->turn_set = turn_set_create(mover->state);
	acyclic_begin_trial(mover->turn_set);
}

void entry_mover_clear(struct entry_mover *mover)
{
	acyclic_destroy(mover->turn_set);
}

size_t entry_mover_apply(struct entry_mover *mover, unsigned int lid, struct entry_move *moves,
			 size_t count)
{
	size_t made = 0;

	begin_trial(mover);
	for (; made < count && admit(mover, lid, moves[made]); made++) {
		if (exchange(mover, lid, &moves[made]))
			continue;
		exchange(mover, lid, &moves[made]);
		break;
	}
	if (!acyclic_end_trial(mover->turn_set, made == count))
		for (size_t i = made; i--;)
			exchange(mover, lid, &moves[i]);
	return made;
}

void entry_mover_take_back(struct entry_mover *mover, unsigned int lid, struct entry_move back)
{
	exchange(mover, lid, &back);
}

bool entry_mover_may_move(struct entry_mover *mover, unsigned int lid, struct entry_move move,
			  uint32_t input)
{
	struct turn turn = { input, wiring_slot(mover->state->wiring, move.at, move.port) };

	begin_trial(mover);

	bool fits = (input == NO_INDEX || acyclic_admit(mover->turn_set, turn)) &&
		    admit(mover, lid, move);

	acyclic_end_trial(mover->turn_set, false);
	return fits;
}
