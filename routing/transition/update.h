/* The state of a transition that is planned step by step: the tables so far, and their steps. */
#ifndef ROUTING_TRANSITION_UPDATE_H
#define ROUTING_TRANSITION_UPDATE_H

#include "routing/transition/transition.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/counted_turns.h"
#include "routing/turns/mixture.h"

/* The entries for one LID that differ from the goal. */
struct backlog {
	uint16_t *switches;
	uint32_t count;
	uint16_t lid;
};

struct update {
	const struct wiring *wiring;
	struct transition *transition;
	size_t step_capacity, write_capacity;
	const struct tables *goal;
	struct patch now, next;	       /* before and after the next step, over the new tables */
	struct mixture mixture;	       /* of those two */
	struct counted_turns *counted; /* of the new tables; optional */
	struct acyclic_turn_set *turn_set;
	bool turns_are_exact; /* turn_set holds exactly the present tables' turns */
	const struct transition_step *in_doubt; /* NULL, or writes whose turns always count */
	const atomic_bool *cancelled;		/* optional; ends advance_without_loss() early */

	struct backlog *backlogs; /* those of hosts first */
	size_t backlog_count;
	uint64_t left; /* entries in them */
	uint16_t *listed;

	/*
	 * The working entries that were changed since the last wait. Packets may still be queued by
	 * them.
	 */
	struct transition_write *stragglers;
	size_t straggler_count, straggler_capacity;
};

#define UPDATE_FOR_EACH_BACKLOG(backlog, update)           \
	for (struct backlog *backlog = (update)->backlogs; \
	     (backlog) < (update)->backlogs + (update)->backlog_count; (backlog)++)

static inline uint8_t update_goal(const struct update *update, uint32_t at, unsigned int lid)
{
	return tables_row(update->goal, at)[lid];
}

static inline bool update_is_cancelled(const struct update *update)
{
	return update->cancelled && *update->cancelled;
}

/* The caller has set wiring, transition, goal, counted and now. */
void update_start(struct update *update);
void update_sort_writes(struct update *update);
void update_finish(struct update *update);
/* For when the goal has changed. */
void update_list_backlogs(struct update *update);

/* Whether the route from a switch arrives, as the tables are now. */
bool update_arrives(const struct update *update, uint32_t at, unsigned int lid);

/* The turn set starts over with the turns of some tables. False if they have a credit loop. */
bool update_reset_turns(struct update *update, const struct tables *tables);
/* The same for the tables as they are now. */
bool update_reset_turns_to_now(struct update *update);
/* Visits the turns that the next step may add for a LID. */
bool update_visit(const struct update *update, const struct backlog *backlog,
		  struct turn_visitor visitor);
bool update_admit(struct update *update, const struct backlog *backlog);
/* Sets an entry of now or of next, if that closes no cycle. */
bool update_admit_entry(struct update *update, struct patch *side, uint32_t at, unsigned int lid,
			uint8_t port);

void update_begin_step(struct update *update, bool waits_first);
void update_list_write(struct update *update, uint32_t at, unsigned int lid, uint8_t port);
/* Makes a step of the entries in which next differs from now, if any. Returns how many. */
uint64_t update_take_step(struct update *update, bool waits_first);

#endif
