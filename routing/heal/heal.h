/*
 * Brings sound tables close to the balance of fresh ones, by moving few routes. The result is
 * sound, has the same SLs and maps, and can be written without invalidating any entry.
 */
#ifndef ROUTING_HEAL_HEAL_H
#define ROUTING_HEAL_HEAL_H

#include "routing/heal/sequence.h"

/* Healing is repeated up to this often, since some moves are safe only after others are written. */
enum { HEAL_MOST_ROUNDS = 8 };

struct heal_request {
	/* Its previous tables are those to heal, and are for the same topology. */
	struct routing_input input;
	const struct tables *fresh; /* for the same topology and options */
	const char *fresh_engine;
	const bool *frozen; /* by switch index: its row must stay; optional */
	/* Another manager made the tables, so they may follow another host order. */
	bool are_adopted;
};

struct heal_result {
	/*
	 * The tables to write, with the healed ones last. Empty if nothing needs to move, or
	 * nothing can.
	 */
	struct table_sequence sequence;
	bool are_sound; /* false only if the tables to heal were allowed a credit loop */
	/* Host routes on the busiest link: of the tables to heal, and of the fresh ones. */
	uint32_t load, fresh_load;
	bool is_balanced; /* the result, or else the tables to heal, need no more healing */
};

void heal_routes(const struct heal_request *request, struct heal_result *result);

#endif
