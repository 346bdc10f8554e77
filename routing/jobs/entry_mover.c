#include "routing/jobs/entry_mover.h"

#include <sys/param.h>

#include "routing/multicast/multicast.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/column.h"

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

static bool admit_onward(struct entry_mover *mover, uint32_t exit, unsigned int then)
{
	const struct wiring *wiring = mover->state->wiring;
	uint32_t next = wiring->neighbours[exit];

	return wiring_next(wiring, next, then) == NO_INDEX ||
	       acyclic_admit(mover->turn_set,
			     (struct turn){ exit, wiring_slot(wiring, next, then) });
}

/* A forwarding loop is a cycle of turns too, so routes whose turns are admitted still arrive. */
static bool admit(struct entry_mover *mover, unsigned int lid, struct entry_move move)
{
	const struct wiring *wiring = mover->state->wiring;
	const struct tables *now = mover->tables, *before = mover->state->before;
	uint32_t exit = wiring_slot(wiring, move.at, move.port);
	uint32_t next = wiring_next(wiring, move.at, move.port);

	if (next == NO_INDEX || (mover->frozen && mover->frozen[move.at]) ||
	    wiring_next(wiring, move.at, tables_row(now, move.at)[lid]) == NO_INDEX)
		return false;
	WIRING_FOR_EACH_CABLE(slot, wiring, move.at) {
		uint32_t sender = wiring->neighbours[slot], input = wiring->reverses[slot];
		uint32_t port = input - wiring_slot(wiring, sender, 0);

		if ((tables_row(now, sender)[lid] == port ||
		     tables_row(before, sender)[lid] == port) &&
		    !acyclic_admit(mover->turn_set, (struct turn){ input, exit }))
			return false;
	}
	return admit_onward(mover, exit, tables_row(now, next)[lid]) &&
	       admit_onward(mover, exit, tables_row(before, next)[lid]);
}

/* The hosts whose routes to a LID pass a switch. */
static uint32_t count_senders(const struct entry_mover *mover, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = mover->state->wiring;
	uint32_t hosts = wiring->switches[at].hosts;

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t sender = wiring->neighbours[slot];

		if (wiring_slot(wiring, sender, tables_row(mover->tables, sender)[lid]) ==
		    wiring->reverses[slot])
			hosts += count_senders(mover, sender, lid);
	}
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
