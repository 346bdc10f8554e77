#include "sm/plan/hidden_routes.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "sm/attributes/lft.h"
#include "sm/plan/capture.h"

bool *hidden_lids_find(const struct subnet *subnet)
{
	bool *hidden = NULL;

	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device) {
			if (!port_is_hidden_exit(port))
				continue;
			for (unsigned int lid = MIN(device->sw.info.lft_top, LID_UNICAST_TOP); lid;
			     lid--) {
				if (lft_cached_port(device, lid) != port->number)
					continue;
				hidden = hidden ? hidden :
						  xcalloc(LID_UNICAST_TOP + 1, sizeof(*hidden));
				hidden[lid] = true;
			}
		}
	return hidden;
}

void hidden_lids_make_room(const bool *hidden, struct topology *topology)
{
	uint16_t top = hidden ? LID_UNICAST_TOP : 0;

	while (top > topology->top_lid && !hidden[top])
		top--;
	if (top <= topology->top_lid)
		return;
	topology->lid_ports =
		xreallocarray(topology->lid_ports, top + 1U, sizeof(*topology->lid_ports));
	while (topology->top_lid < top)
		topology->lid_ports[++topology->top_lid] = NO_INDEX;
}

/* The ports of one switch. */
struct port_set {
	uint64_t words[4];
};

static void port_set_add(struct port_set *set, uint8_t number)
{
	set->words[number / 64] |= UINT64_C(1) << number % 64;
}

static bool port_set_has(const struct port_set *set, unsigned int number)
{
	return set->words[number / 64] >> number % 64 & 1;
}

/*
 * Collects turns. For a port that leads to a switch, they are the ports by which that switch
 * forwards its packets according to onward. For an open exit, they are all ports that its own
 * switch uses, since packets for any LID may come in by it. Unlike the verifier, this counts routes
 * that are not seen to arrive. Idle links are left out if skips_idle.
 */
static void add_turns(struct port_set *turns, const struct tables *tables,
		      const struct tables *onward, const uint8_t *kinds, bool skips_idle)
{
	const struct topology *topology = tables->topology;

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		const struct node *node = topology_switch(topology, at);
		struct port_set used = { 0 };

		for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
			uint8_t number = tables_row(tables, at)[lid];
			uint32_t link = node->first_port + number;

			if (number > node->port_count || (skips_idle && kinds[link] == EXIT_IDLE))
				continue;
			port_set_add(&used, number);

			uint32_t far = topology_peer_switch(topology, link);
			uint8_t next = far == NO_INDEX ? NO_ROUTE : tables_row(onward, far)[lid];

			if (far != NO_INDEX && next <= topology_switch(topology, far)->port_count &&
			    !(skips_idle &&
			      kinds[topology_switch(topology, far)->first_port + next] ==
				      EXIT_IDLE))
				port_set_add(&turns[link], next);
		}
		for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
		     port++)
			for (size_t word = 0;
			     kinds[port] == EXIT_OPEN && word < ARRAY_SIZE(used.words); word++)
				turns[port].words[word] |= used.words[word];
	}
}

struct search {
	const struct topology *topology;
	const uint8_t *kinds;
	const struct port_set *turns;
	uint32_t *queue;
	bool *is_reached;
	size_t count;
};

/* The switch whose ports a port's turns name, or NULL. */
static const struct node *switch_after(const struct search *search, uint32_t port)
{
	uint32_t far = topology_peer_switch(search->topology, port);

	if (search->kinds[port] == EXIT_OPEN)
		return topology_node_of(search->topology, port);
	return far == NO_INDEX ? NULL : topology_switch(search->topology, far);
}

static void reach(struct search *search, uint32_t port)
{
	if (!search->is_reached[port])
		search->queue[search->count++] = port;
	search->is_reached[port] = true;
}

static void follow_turns(struct search *search, uint32_t port)
{
	const struct node *next = switch_after(search, port);

	for (unsigned int number = 1; next && number <= next->port_count; number++)
		if (port_set_has(&search->turns[port], number))
			reach(search, next->first_port + number);
}

/* Whether packets on one link may wait for those that come in by another, or by a hidden exit. */
static bool may_wait_for(struct search *search, uint32_t from, uint32_t to)
{
	uint32_t port_count = search->topology->port_count;
	unsigned int exits_reached = 0;

	memset(search->is_reached, 0, port_count * sizeof(bool));
	search->count = 0;
	reach(search, from);
	for (size_t i = 0; i < search->count; i++) {
		uint32_t port = search->queue[i];

		if (search->kinds[port] != EXIT_OPEN) {
			follow_turns(search, port);
			continue;
		}
		if (search->kinds[to] == EXIT_OPEN && to != port)
			return true;
		/*
		 * What leaves by one open exit may come back by any other. Each pass skips only its
		 * own exit, so two passes cover them all.
		 */
		for (uint32_t other = 0; exits_reached < 2 && other < port_count; other++)
			if (search->kinds[other] == EXIT_OPEN && other != port)
				follow_turns(search, other);
		exits_reached++;
	}
	return search->kinds[to] != EXIT_OPEN && search->is_reached[to];
}

/* The port by which a switch sends a LID, or NO_INDEX. */
static uint32_t exit_for(const struct tables *tables, uint32_t at, unsigned int lid)
{
	const struct node *node = topology_switch(tables->topology, at);
	uint8_t number = tables_row(tables, at)[lid];

	return number <= node->port_count ? node->first_port + number : NO_INDEX;
}

static bool sends_out_hidden_lid(const struct tables *held, const uint8_t *kinds, uint32_t at,
				 unsigned int lid)
{
	uint32_t port = exit_for(held, at, lid);

	return held->topology->lid_ports[lid] == NO_INDEX && port != NO_INDEX &&
	       kinds[port] == EXIT_OPEN;
}

/*
 * The neighbours of a hidden switch all send its LIDs straight to it. Where two send some of the
 * same hidden LIDs out but not all, or one sends some by way of another, there is more behind the
 * exits than single switches, and a hidden switch may pass packets on.
 */
static bool hidden_lids_may_transit(const struct tables *held, const uint8_t *kinds)
{
	const struct topology *topology = held->topology;
	uint64_t *set_of_sender = xcalloc(topology->top_lid + 1U, sizeof(*set_of_sender));
	bool may_transit = false;

	for (uint32_t at = 0; at < topology->switch_count && !may_transit; at++) {
		const struct node *node = topology_switch(topology, at);
		uint64_t set = 0;

		if (!memchr(kinds + node->first_port, EXIT_OPEN, node->port_count + 1U))
			continue;
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
			uint32_t link = exit_for(held, at, lid);
			uint32_t far =
				link == NO_INDEX ? NO_INDEX : topology_peer_switch(topology, link);

			may_transit |=
				far != NO_INDEX && sends_out_hidden_lid(held, kinds, far, lid);
			if (sends_out_hidden_lid(held, kinds, at, lid))
				set = digest_add(set, lid);
		}
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
			if (!sends_out_hidden_lid(held, kinds, at, lid))
				continue;
			may_transit |= set_of_sender[lid] && set_of_sender[lid] != set;
			set_of_sender[lid] = set;
		}
	}
	free(set_of_sender);
	return may_transit;
}

/* Nothing shows which LIDs come in by an open exit, so any LID's new port may be a new turn. */
static void doubt_turns_from_exits(struct port_set *old, const struct tables *held,
				   const struct tables *changed, const uint8_t *kinds)
{
	const struct topology *topology = held->topology;

	for (uint32_t port = 0; port < topology->port_count; port++)
		for (unsigned int lid = 1; kinds[port] == EXIT_OPEN && lid <= topology->top_lid;
		     lid++) {
			uint32_t at = topology_node_of(topology, port)->switch_index;
			uint8_t number = tables_row(changed, at)[lid];

			if (number != tables_row(held, at)[lid])
				old[port].words[number / 64] &= ~(UINT64_C(1) << number % 64);
		}
}

/* Turns that are in use already make no loop that was not there. */
bool hidden_routes_may_loop_between(const struct tables *held, const struct tables *before,
				    const struct tables *after, const uint8_t *exit_kinds)
{
	const struct topology *topology = after->topology;
	struct port_set *old = xcalloc(topology->port_count, sizeof(*old));
	struct port_set *new = xcalloc(topology->port_count, sizeof(*new));
	const struct tables *sides[] = { before, after };

	add_turns(old, held, held, exit_kinds, true);
	if (hidden_lids_may_transit(held, exit_kinds))
		for (size_t side = 0; side < ARRAY_SIZE(sides); side++)
			doubt_turns_from_exits(old, held, sides[side], exit_kinds);
	for (size_t pair = 0; pair < (before == after ? 1 : 4); pair++)
		add_turns(new, sides[pair / 2], sides[pair % 2], exit_kinds, false);

	struct search search = { topology,
				 exit_kinds,
				 new,
				 xcalloc(topology->port_count, sizeof(uint32_t)),
				 xcalloc(topology->port_count, sizeof(bool)),
				 0 };
	bool adds = false;

	for (uint32_t port = 0; port < topology->port_count && !adds; port++) {
		const struct node *next = memcmp(&old[port], &new[port], sizeof(*new)) ?
						  switch_after(&search, port) :
						  NULL;

		for (unsigned int number = 1; next && number <= next->port_count && !adds; number++)
			adds = port_set_has(&new[port], number) &&
			       !port_set_has(&old[port], number) &&
			       may_wait_for(&search, next->first_port + number, port);
	}
	free(search.queue);
	free(search.is_reached);
	free(old);
	free(new);
	return adds;
}

struct tables *hidden_routes_keep(bool *hidden, const struct tables *held,
				  const struct tables *goal, const uint8_t *exit_kinds)
{
	const struct topology *topology = goal->topology;
	struct tables *kept = NULL;

	for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
		hidden[lid] = hidden[lid] && topology->lid_ports[lid] == NO_INDEX;
		if (hidden[lid] && !kept)
			kept = tables_carry_over(goal, topology);
		for (uint32_t at = 0; hidden[lid] && at < topology->switch_count; at++)
			tables_row(kept, at)[lid] = tables_row(held, at)[lid];
	}
	if (!kept || !hidden_routes_may_loop_between(held, kept, kept, exit_kinds))
		return kept;
	tables_unref(kept);
	return NULL;
}

/* Whether packets that leave a switch by a port reach an open exit through only frozen ones. */
static bool leads_to_open_exit(const struct open_exits *exits, uint32_t port, unsigned int lid)
{
	const struct topology *topology = exits->held->topology;

	for (unsigned int hop = 0; hop < ROUTE_MAX_HOPS && exits->kinds[port] != EXIT_OPEN; hop++) {
		uint32_t at = topology_peer_switch(topology, port);

		port = at != NO_INDEX && exits->frozen[at] ? exit_for(exits->held, at, lid) :
							     NO_INDEX;
		if (port == NO_INDEX)
			return false;
	}
	return exits->kinds[port] == EXIT_OPEN;
}

void hidden_routes_withdraw(const struct open_exits *exits, const bool *kept, struct tables *tables)
{
	const struct topology *topology = tables->topology;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		uint32_t at = topology_node_of(topology, port)->switch_index;
		uint32_t next = topology_peer_switch(topology, port);

		if (at == NO_INDEX || exits->frozen[at] ||
		    (exits->kinds[port] != EXIT_OPEN && (next == NO_INDEX || !exits->frozen[next])))
			continue;

		uint8_t *row = tables_row(tables, at);

		for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
			if (row[lid] == topology->ports[port].number && !(kept && kept[lid]) &&
			    leads_to_open_exit(exits, port, lid))
				row[lid] = NO_ROUTE;
	}
}
