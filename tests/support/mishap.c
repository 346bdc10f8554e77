#include "tests/support/mishap.h"

#include <errno.h>

#include "base/alloc.h"
#include "tests/support/test.h"

/* A switch's port with a cable to a host, or to a switch, if some tries find one. */
static uint32_t pick_port(const struct topology *topology, bool to_host, struct rng *rng)
{
	for (int attempt = 0; attempt < 100; attempt++) {
		uint32_t port = rng_below(rng, topology->port_count);
		uint32_t peer = topology->ports[port].peer;

		if (peer != NO_INDEX && topology_node_of(topology, port)->type == NODE_SWITCH &&
		    (to_host ? topology_is_host(topology, peer) :
			       topology_peer_switch(topology, port) != NO_INDEX))
			return port;
	}
	return NO_INDEX;
}

struct topology *mishap_apply(const struct topology *topology, enum mishap mishap, struct rng *rng)
{
	struct topology *after = topology_copy(topology);
	uint32_t first = pick_port(topology, mishap == HOST_LOST, rng), last = first;

	if (first == NO_INDEX)
		return after;
	if (mishap == SWITCH_LOST || mishap == SWITCH_DRAINED) {
		first = topology_node_of(topology, last)->first_port;
		last = first + topology_node_of(topology, last)->port_count;
	}
	for (uint32_t port = first; port <= last; port++) {
		uint32_t peer = after->ports[port].peer;

		if (peer != NO_INDEX && mishap != SWITCH_DRAINED)
			topology_cut(after, port);
		else if (topology_peer_switch(after, port) != NO_INDEX)
			after->ports[port].avoid = after->ports[peer].avoid = true;
	}
	return after;
}

struct routing_options mishap_options(struct rng *rng)
{
	static const char *const engines[] = { "auto", "auto", "auto",	     "updn",
					       "nue",  "lash", "torus-2QoS", "dfsssp" };
	struct routing_options options = { .threads = 1 };

	options.engines = engines[rng_below(rng, ARRAY_SIZE(engines))];
	options.vls = rng_below(rng, 2) ? 1 : 8;
	return options;
}

struct routing_result mishap_route(const struct topology *topology,
				   const struct routing_options *options,
				   const struct tables *previous, enum routing_goal goal)
{
	struct routing_request request = { { topology, options, previous, NULL }, goal, NULL };
	struct routing_result result;

	assert_int_equal(routing_run(&request, &result, NULL), 0);
	return result;
}

int route_fate(const struct tables *tables, uint32_t switch_index, unsigned int lid)
{
	uint32_t source = topology_switch(tables->topology, switch_index)->first_port;
	struct route route;

	if (source == topology_find_lid(tables->topology, lid) &&
	    tables_port(tables, switch_index, lid))
		return -EHOSTUNREACH;
	return tables_walk(tables, source, lid, &route);
}
