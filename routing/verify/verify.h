/*
 * Judges forwarding tables, whoever made them: does every LID reach every LID that cables connect
 * it to, and can the routes deadlock? It finds waits and loops with code of its own, which no
 * engine, repair or healing uses, so that no one mistake can pass both.
 */
#ifndef ROUTING_VERIFY_VERIFY_H
#define ROUTING_VERIFY_VERIFY_H

#include "routing/verify/waits.h"

struct multicast_tree;

struct verify_options {
	unsigned int threads;		    /* 0 for as many as help, up to one on each processor */
	const struct multicast_tree *trees; /* optional */
	size_t tree_count;
};

/*
 * Management routes are those from or to a switch or an aggregation node. Only routes that arrive
 * count towards a credit loop. Each verdict on loops covers the traffic of those before it.
 */
struct verdict {
	uint64_t unreachable_host_pairs;
	uint64_t unreachable_management; /* failing table entries at which no host pair starts */
	uint64_t missing_routes;	 /* table entries of either kind that do not deliver */
	uint64_t looping_routes;	 /* those of them that go round for ever */
	uint32_t missing_switch;	 /* with missing_lid, one example */
	uint16_t missing_lid;
	uint32_t components; /* groups of switches that no cable joins */
	unsigned int vls_used;
	struct credit_loop loop_hosts, loop_all, loop_multicast;
};

/* options may be NULL. */
void verify_tables(const struct tables *tables, const struct verify_options *options,
		   struct verdict *verdict);
void verdict_clear(struct verdict *verdict);

static inline bool verdict_is_sound(const struct verdict *verdict)
{
	return !verdict->missing_routes && !verdict->loop_multicast.length;
}

/* For a caller that needs no details. */
bool verify_is_sound(const struct tables *tables, unsigned int threads);

/* Visits every wait of the unicast routes. False, with none visited, if a route does not arrive. */
bool verify_visit_waits(const struct tables *tables, struct wait_visitor visitor);

/* What is wrong, in one line that shows the loop or a missing route. Empty if all is sound. */
void verdict_describe(const struct verdict *verdict, const struct topology *topology,
		      struct error *description);

#endif
