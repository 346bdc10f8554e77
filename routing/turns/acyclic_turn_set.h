/* A set of turns that grows, and refuses any turn that would close a cycle. */
#ifndef ROUTING_TURNS_ACYCLIC_TURN_SET_H
#define ROUTING_TURNS_ACYCLIC_TURN_SET_H

#include "routing/turns/turns.h"

struct acyclic_turn_set {
	struct turns *known;
	bool lenient; /* admit everything: for routes that are allowed to have credit loops */

	struct turns *refused;
	struct turn_search search;
	struct cdg *ordered; /* a copy of known, made once searching it has cost as much */
	bool unordered;	     /* there can be none, for known had a cycle from the start */
	bool in_trial;
	struct turn *trial;
	size_t trial_count, trial_capacity;
};

/* Takes the turns over. If they have a cycle, no turn is admitted that would lie on another. */
struct acyclic_turn_set *acyclic_create(struct turns *turns);
/* NULL is allowed. */
void acyclic_destroy(struct acyclic_turn_set *turn_set);

bool acyclic_admit(struct acyclic_turn_set *turn_set, struct turn turn);
/* Admits as many as it can, in their order. */
void acyclic_admit_each(struct acyclic_turn_set *turn_set, const struct turn *list, size_t count);

/* Visitors that stop at a turn which is refused, or which is merely new. */
struct turn_visitor acyclic_admitter(struct acyclic_turn_set *turn_set);
struct turn_visitor acyclic_recognizer(struct acyclic_turn_set *turn_set);

/* What is admitted between these two is taken back unless it is kept. Returns keep. */
void acyclic_begin_trial(struct acyclic_turn_set *turn_set);
bool acyclic_end_trial(struct acyclic_turn_set *turn_set, bool keep);

#endif
