/*
 * The turns of tables on one VL, each with the number of LIDs that take it, so that they can follow
 * changes of the tables without reading the rest. Every entry counts, whether or not it arrives.
 */
#ifndef ROUTING_TURNS_COUNTED_TURNS_H
#define ROUTING_TURNS_COUNTED_TURNS_H

#include "routing/graph/patch.h"
#include "routing/turns/turns.h"

/* Each call is given the wiring, which may have more cables than the tables use. */
struct counted_turns {
	uint32_t width, words;
	uint16_t *counts; /* by slot, and the port that the next switch then takes */
	uint64_t *bits;	  /* by slot: which of those are not 0 */
	/* By slot: the ports of its switch whose packets may turn into it. It may list too many. */
	uint64_t *inputs;
};

struct counted_turns counted_turns_create(const struct wiring *wiring, const struct tables *tables);
void counted_turns_clear(struct counted_turns *counted);

/* For a slot whose cable has changed. */
void counted_turns_recount(struct counted_turns *counted, const struct wiring *wiring,
			   const struct tables *tables, uint32_t slot);
void counted_turns_remove_lid(struct counted_turns *counted, const struct wiring *wiring,
			      const struct tables *tables, unsigned int lid);

enum patch_direction { BASE_TO_PATCH = 1, PATCH_TO_BASE = -1 };

/* Turns the counts of one side of a patch into those of the other. */
void counted_turns_follow(struct counted_turns *counted, const struct wiring *wiring,
			  const struct patch *patch, enum patch_direction direction);

static inline unsigned int counted_turns_uses(const struct counted_turns *counted, struct turn turn)
{
	return counted->counts[(size_t)turn.from * counted->width + turn.to % counted->width];
}

/* The slots of a switch whose far end may send packets that leave the switch by a port.
 * With empty counts, that is all of them. */
uint32_t counted_turns_list_inputs(const struct counted_turns *counted, const struct wiring *wiring,
				   uint32_t at, unsigned int port, uint32_t *slots);

/* The turns that are in use, as a new set. */
struct turns *counted_turns_in_use(const struct counted_turns *counted,
				   const struct wiring *wiring);

#endif
