/*
 * Moves the traffic that one switch sends to a target onto the cheapest way that is safe. A way
 * may change the entry of that switch, and those of switches that have no traffic for the target.
 */
#ifndef ROUTING_JOBS_FLOW_SEARCH_H
#define ROUTING_JOBS_FLOW_SEARCH_H

#include "routing/jobs/entry_mover.h"
#include "routing/jobs/job_traffic.h"
#include "routing/jobs/link_prices.h"

/*
 * How widely to search: changes of the first entry only, of any entries on a way that is about as
 * short, or detours too. Each takes far longer than the one before. A tree has no detours.
 */
enum search_reach { REACH_FIRST_ENTRY, REACH_SHORT_WAYS, REACH_DETOURS };

/* The cheapest way on from a switch. It is valid only while stamp equals way_stamp. */
struct way {
	uint32_t stamp, slot;
	float price;
};

/* An entry that was changed, with the port that it had. */
struct made_move {
	struct job_target *target;
	struct entry_move back;
};

struct flow_search {
	struct job_traffic *traffic;
	struct entry_mover *mover;
	/* Optional. Either ends the search early, with the moves that it has found so far. */
	const atomic_bool *cancelled, *hurried;
	uint64_t work, most_work; /* about the number of links looked at */

	enum job_phase phase;
	enum search_reach reach;
	float *surcharges;	/* by slot; see struct link_prices */
	struct made_move *made; /* for single flows, oldest first */
	size_t made_count, made_capacity;

	/* Of the traffic that is being moved. */
	struct link_prices prices;
	struct way *ways;
	uint32_t *refusals; /* by slot: refusal_stamp if a move to it was refused */
	uint32_t way_stamp, refusal_stamp;
	struct entry_move *moves;
	struct detour_search *detours; /* NULL on a tree */
};

struct flow_search flow_search_create(struct job_traffic *traffic, struct entry_mover *mover);
void flow_search_clear(struct flow_search *search);

static inline bool flow_search_is_interrupted(const struct flow_search *search)
{
	return (search->cancelled && *search->cancelled) || (search->hurried && *search->hurried);
}

static inline bool flow_search_must_stop(const struct flow_search *search)
{
	return search->work > search->most_work || flow_search_is_interrupted(search);
}

/*
 * Moves what a switch sends to a target, in the search's phase. The last job_traffic_follow() must
 * have been for that target. Updates the phase's loads and the flows, and returns whether any entry
 * changed.
 */
bool flow_search_improve(struct flow_search *search, struct job_target *target, uint32_t at);
/* Takes back the latest moves of single flows, until made_count are left. */
void flow_search_take_back(struct flow_search *search, size_t made_count);

#endif
