/* From a topology to verified tables. The daemon and dry runs both come in here. */
#ifndef ROUTING_ROUTING_H
#define ROUTING_ROUTING_H

#include "routing/engine.h"

struct routing_state;

enum routing_goal {
	/* The best tables for this topology, whatever the previous ones were. */
	ROUTING_FRESH,
	/*
	 * The same for a fabric that is being powered on. If most leaves have no hosts yet, the
	 * engine and the routes are those that will suit it once they have.
	 */
	ROUTING_FRESH_FOR_BOOT,
	/* Keep every previous route that is sound; move or add only the rest. */
	ROUTING_REPAIR,
	/* Repair, and then heal, as the daemon does once the fabric is quiet. */
	ROUTING_HEAL,
	/*
	 * Repair tables whose SLs and maps are unknown, assuming those of fresh tables if that is
	 * safe.
	 */
	ROUTING_ADOPT,
};

struct routing_request {
	struct routing_input input;
	enum routing_goal goal;
	/*
	 * Optional: where the state that makes repairs cheap is kept between calls. It starts as
	 * NULL, and ends with routing_state_destroy(). It is replaced if it does not suit the
	 * previous tables.
	 */
	struct routing_state **state;
};

struct routing_result {
	const struct tables *tables; /* the caller's reference */
	const char *engine;	     /* static; NULL if previous tables were repaired */
	struct error reason;	     /* why this engine, and why not those before it */
	bool fell_back;		     /* the first engine asked for declined, or was refused */
	bool displaced; /* a repair had to move sound routes too, to stay free of credit loops */
	bool expects_hosts; /* the routes are those of the fabric once its hosts have booted */
	bool deadlock_free;
	unsigned int vls_used;
	uint64_t missing_routes;  /* entries that do not deliver, though cables connect */
	uint64_t entries_moved;	  /* those that had another port before */
	unsigned int table_count; /* of healing: how many tables are written one after the other */
	double route_seconds, verify_seconds;
};

/* Fails only when cancelled, or for an engine name that does not exist. */
int routing_run(const struct routing_request *request, struct routing_result *result,
		struct error *error);

/*
 * Gives adjacent aggregation nodes the cables that they share in input's previous tables.
 * routing_run() does so itself. This is for a result that was made from other tables than those.
 */
void routing_keep_shared_cables(const struct routing_input *input, struct routing_state **state,
				struct routing_result *result);

#endif
