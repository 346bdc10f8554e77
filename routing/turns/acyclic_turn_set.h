/* A set of turns that grows, and refuses any turn that would close a cycle. */
#ifndef ROUTING_TURNS_ACYCLIC_TURN_SET_H
#define ROUTING_TURNS_ACYCLIC_TURN_SET_H

#include "routing/turns/lane_order.h"

struct acyclic_turn_set {
	struct turns *known; /* may be added to directly only until the set is first asked */
	bool lenient;	     /* admit everything: for routes that are allowed credit loops */
	/* Optional and borrowed: a second set that has to admit each turn too. */
	struct acyclic_turn_set *partner;

	struct turns *refused;
	struct lane_order *order; /* made when first needed */
	bool has_cycle;		  /* from the start, so that there is no order */
	bool in_trial;
	struct turn *trial;
	size_t trial_count, trial_capacity;
};

/* Takes the turns over. If they have a cycle, no other turn is admitted. */
struct acyclic_turn_set *acyclic_create(struct turns *turns);
/* NULL is allowed. */
void acyclic_destroy(struct acyclic_turn_set *turn_set);

/* Whether the turns that it was given have no cycle. */
bool acyclic_is_sound(struct acyclic_turn_set *turn_set);

bool acyclic_admit(struct acyclic_turn_set *turn_set, struct turn turn);
/* Admits all of them, or none. This searches the whole set once. */
bool acyclic_admit_all(struct acyclic_turn_set *turn_set, const struct turns *turns);
/* Admits as many as it can, in their order. */
void acyclic_admit_each(struct acyclic_turn_set *turn_set, const struct turn *list, size_t count);

/* The first visitor admits turns, and stops at a refused one. The second stops at any new turn. */
struct turn_visitor acyclic_admitter(struct acyclic_turn_set *turn_set);
struct turn_visitor acyclic_recognizer(struct acyclic_turn_set *turn_set);

/* Turns admitted between these two calls are taken back unless keep is true. Returns keep. */
void acyclic_begin_trial(struct acyclic_turn_set *turn_set);
bool acyclic_end_trial(struct acyclic_turn_set *turn_set, bool keep);

#endif
