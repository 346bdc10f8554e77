#include "routing/verify/packets.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/multicast/multicast.h"

enum fate { UNKNOWN, ARRIVES, IS_LOST, GOES_ROUND };

/* Of one switch, for the LID in hand. */
struct stop {
	uint8_t port, fate;
	uint16_t dropped_sls;	    /* a map further on discards them */
	uint16_t vls_out[SL_COUNT]; /* on which packets have been followed from here */
};

struct follower {
	const struct layout *layout;
	const struct tables *tables;
	struct findings *findings;
	struct waits *waits;
	unsigned int lid;
	struct stop *stops;
	/* By switch: a bit for the class of each port where packets start; those of hosts, and all.
	 */
	uint16_t (*classes)[2];
};

struct findings findings_create(const struct layout *layout, const struct tables *tables)
{
	return (struct findings){ .of_hosts = waits_create(layout, tables->plan),
				  .of_others = waits_create(layout, tables->plan),
				  .vls_used = 1 };
}

void packet_findings_clear(struct findings *findings)
{
	waits_clear(&findings->of_hosts);
	waits_clear(&findings->of_others);
}

/* The example is a route between hosts if there is one, and then that with the lowest LID. */
static void add_counts(struct verdict *total, const struct verdict *more)
{
	int order = COMPARE(!more->unreachable_host_pairs, !total->unreachable_host_pairs);

	if (more->missing_routes && (!total->missing_routes || order < 0 ||
				     (!order && more->missing_lid < total->missing_lid))) {
		total->missing_switch = more->missing_switch;
		total->missing_lid = more->missing_lid;
	}
	total->unreachable_host_pairs += more->unreachable_host_pairs;
	total->unreachable_management += more->unreachable_management;
	total->missing_routes += more->missing_routes;
	total->looping_routes += more->looping_routes;
}

void findings_include(struct findings *total, const struct findings *more)
{
	waits_include(&total->of_hosts, &more->of_hosts);
	waits_include(&total->of_others, &more->of_others);
	add_counts(&total->counts, &more->counts);
	total->vls_used |= more->vls_used;
}

static void count_missing(struct follower *follower, uint32_t at)
{
	const struct layout_lid *target = &follower->layout->lids[follower->lid];
	uint32_t hosts = follower->layout->switches[at].hosts - (at == target->switch_index);
	uint32_t senders = target->is_host ? hosts : 0;

	add_counts(&follower->findings->counts,
		   &(struct verdict){
			   .unreachable_host_pairs = senders,
			   .unreachable_management = !senders,
			   .missing_routes = 1,
			   .looping_routes = follower->stops[at].fate == GOES_ROUND,
			   .missing_switch = at,
			   .missing_lid = (uint16_t)follower->lid,
		   });
}

/* A walk marks its switches as going round, which they do if it meets one of them again. */
static void find_fate(struct follower *follower, uint32_t start)
{
	const struct layout *layout = follower->layout;
	struct stop *stops = follower->stops;
	uint32_t at = start, last = start, length = 0;

	for (; at != NO_INDEX && stops[at].fate == UNKNOWN; length++) {
		stops[at].fate = GOES_ROUND;
		last = at;
		at = layout_next(layout, at, stops[at].port);
	}

	uint8_t fate =
		layout_delivers(layout, last, stops[last].port, follower->lid) ? ARRIVES : IS_LOST;

	if (at != NO_INDEX)
		fate = stops[at].fate;
	for (at = start; length; length--, at = layout_next(layout, at, stops[at].port))
		stops[at].fate = fate;
}

static unsigned int class_of(const struct tables *tables, uint32_t port)
{
	return tables->plan && tables->plan->port_classes ? tables->plan->port_classes[port] : 0;
}

static unsigned int vl_toward(const struct tables *tables, unsigned int input_class,
			      uint32_t output, unsigned int sl)
{
	return tables->plan ?
		       sl2vl_lookup(tables->plan->maps[input_class][class_of(tables, output)], sl) :
		       0;
}

/* Of a packet at a switch whose route arrives, which came by a channel or starts there. */
static bool gets_through(struct follower *follower, uint32_t at, uint32_t came_by,
			 unsigned int input_class, unsigned int sl)
{
	const struct layout *layout = follower->layout;
	struct stop *stop = &follower->stops[at];
	uint32_t output = layout->switches[at].first_port + stop->port;
	uint32_t next = layout_next(layout, at, stop->port);
	unsigned int vl = stop->port ? vl_toward(follower->tables, input_class, output, sl) : 0;

	if (vl == VL_DROP || next == NO_INDEX)
		return vl != VL_DROP;
	follower->findings->vls_used |= 1U << vl;
	if (came_by != NO_INDEX)
		waits_add(follower->waits, came_by, stop->port, vl);
	if (!(stop->vls_out[sl] >> vl & 1)) {
		stop->vls_out[sl] |= (uint16_t)(1U << vl);
		if (!gets_through(
			    follower, next, waits_channel(follower->waits, at, stop->port, vl),
			    class_of(follower->tables, layout->topology->ports[output].peer), sl))
			stop->dropped_sls |= (uint16_t)(1U << sl);
	}
	return !(stop->dropped_sls >> sl & 1);
}

/* At every QoS level, and from a port of each of some classes. */
static bool all_get_through(struct follower *follower, uint32_t at, unsigned int classes)
{
	const struct vl_plan *plan = follower->tables->plan;
	size_t entry = (size_t)at * follower->tables->stride + follower->lid;
	unsigned int first_sl = plan && plan->path_sls ? plan->path_sls[entry] : 0;
	bool all = true;

	for (unsigned int level = 0; level < (plan ? MAX(plan->qos_levels, 1U) : 1); level++) {
		unsigned int sl = (first_sl + (plan ? level * plan->sls_per_level : 0)) % SL_COUNT;

		for (unsigned int rest = classes; rest; rest &= rest - 1)
			all &= gets_through(follower, at, NO_INDEX,
					    (unsigned int)__builtin_ctz(rest), sl);
	}
	return all;
}

static void follow_lid(struct follower *follower, unsigned int lid)
{
	const struct layout *layout = follower->layout;
	struct stop *stops = follower->stops;

	follower->lid = lid;
	for (uint32_t at = 0; at < layout->switch_count; at++)
		stops[at] = (struct stop){ .port = tables_row(follower->tables, at)[lid] };
	for (uint32_t at = 0; at < layout->switch_count; at++)
		if (stops[at].fate == UNKNOWN)
			find_fate(follower, at);
	follower->waits = &follower->findings->of_hosts;
	for (uint32_t at = 0; layout->lids[lid].is_host && at < layout->switch_count; at++)
		if (stops[at].fate == ARRIVES)
			all_get_through(follower, at, follower->classes[at][0]);
	follower->waits = &follower->findings->of_others;
	for (uint32_t at = 0; at < layout->switch_count; at++)
		if (layout_must_reach(layout, at, lid) &&
		    (stops[at].fate != ARRIVES ||
		     !all_get_through(follower, at, follower->classes[at][1])))
			count_missing(follower, at);
}

static void find_sources(struct follower *follower, uint32_t at)
{
	const struct layout *layout = follower->layout;

	for (unsigned int number = 0; number <= layout->switches[at].port_count; number++) {
		uint32_t port = layout->switches[at].first_port + number;
		uint32_t peer = layout->topology->ports[port].peer;
		uint16_t class = (uint16_t)(1U << class_of(follower->tables, port));

		if (number && (peer == NO_INDEX || layout_next(layout, at, number) != NO_INDEX))
			continue;
		if (number && topology_is_host(layout->topology, peer))
			follower->classes[at][0] |= class;
		follower->classes[at][1] |= class;
	}
}

void packets_follow(struct findings *findings, const struct tables *tables, unsigned int first_lid,
		    unsigned int end_lid)
{
	const struct layout *layout = findings->of_hosts.layout;
	struct follower follower = {
		.layout = layout,
		.tables = tables,
		.findings = findings,
		.stops = xcalloc(layout->switch_count, sizeof(*follower.stops)),
		.classes = xcalloc(layout->switch_count, sizeof(*follower.classes)),
	};

	for (uint32_t at = 0; at < layout->switch_count; at++)
		find_sources(&follower, at);
	for (unsigned int lid = first_lid; lid < end_lid; lid++)
		if (layout->lids[lid].switch_index != NO_INDEX)
			follow_lid(&follower, lid);
	free(follower.stops);
	free(follower.classes);
}

/* One channel of a tree waits for every other of the tree that leaves the switch beyond. */
static void flood_channel(struct waits *waits, const struct tables *tables,
			  const struct multicast_tree *tree, uint32_t channel, uint32_t arrival)
{
	const struct layout *layout = waits->layout;
	uint32_t at = topology_node_of(layout->topology, arrival)->switch_index;
	const struct multicast_branch *branch = multicast_tree_find(tree, at);

	if (!branch)
		return;
	BRANCH_FOR_EACH_PORT(port, branch) {
		uint32_t output = layout->switches[at].first_port + port;

		if (output == arrival || layout_next(layout, at, port) == NO_INDEX)
			continue;
		unsigned int vl = vl_toward(tables, class_of(tables, arrival), output, tree->sl);

		if (vl != VL_DROP)
			waits_add(waits, channel, port, vl);
	}
}

void packets_flood(struct waits *waits, const struct tables *tables,
		   const struct multicast_tree *tree)
{
	const struct layout *layout = waits->layout;

	for (size_t i = 0; i < tree->count; i++) {
		const struct multicast_branch *branch = &tree->branches[i];
		uint32_t at = branch->switch_index, first = layout->switches[at].first_port;

		BRANCH_FOR_EACH_PORT(port, branch) {
			if (layout_next(layout, at, port) == NO_INDEX)
				continue;
			/* An end port may send without being in the tree; port 0 stands in for
			 * those. */
			unsigned int vls = 1U << vl_toward(tables, class_of(tables, first),
							   first + port, tree->sl);

			BRANCH_FOR_EACH_PORT(input, branch)
				if (input != port && input <= layout->switches[at].port_count)
					vls |= 1U
					       << vl_toward(tables, class_of(tables, first + input),
							    first + port, tree->sl);
			for (vls &= ~(1U << VL_DROP); vls; vls &= vls - 1)
				flood_channel(waits, tables, tree,
					      waits_channel(waits, at, port,
							    (unsigned int)__builtin_ctz(vls)),
					      layout->topology->ports[first + port].peer);
		}
	}
}
