#include "routing/aggregation/shared_cables.h"

#include "base/alloc.h"
#include "routing/graph/usable.h"
#include "routing/jobs/entry_mover.h"
#include "routing/multicast/multicast.h"
#include "routing/verify/verify.h"

/* Two adjacent switches that both have an aggregation node. */
struct pair {
	uint32_t switches[2];
	const struct port *agents[2]; /* the aggregation nodes' ports */
	uint32_t kept;		      /* the cable to prefer, or NO_INDEX */
};

struct pairs {
	const struct topology *topology; /* without the cables to avoid */
	struct pair *list;
	size_t count, capacity;
};

/* Throughout, a pair's cable is given by the index of its port on the first switch. */
static uint32_t end_of_cable(const struct topology *topology, uint32_t cable, unsigned int side)
{
	return side ? topology->ports[cable].peer : cable;
}

/* The cable that one side takes to a LID of the other's node; NO_INDEX if it goes another way. */
static uint32_t cable_by_number(const struct topology *topology, const struct pair *pair,
				unsigned int side, unsigned int number)
{
	const struct node *node = topology_switch(topology, pair->switches[side]);
	uint32_t port = node->first_port + number;

	if (number > node->port_count ||
	    topology_peer_switch(topology, port) != pair->switches[!side])
		return NO_INDEX;
	return end_of_cable(topology, port, side);
}

static uint32_t cable_taken(const struct topology *topology, const struct pair *pair,
			    unsigned int side, const struct tables *tables, unsigned int lid_offset)
{
	uint32_t row =
		tables->topology->nodes == topology->nodes ?
			pair->switches[side] :
			topology_find_switch(tables->topology,
					     topology_switch(topology, pair->switches[side])->guid);

	if (row == NO_INDEX)
		return NO_INDEX;
	return cable_by_number(topology, pair, side,
			       tables_port(tables, row, pair->agents[!side]->lid + lid_offset));
}

/* The cable that all routes of the pair take in some tables, or NO_INDEX. */
static uint32_t shared_cable(const struct topology *topology, const struct pair *pair,
			     const struct tables *tables)
{
	uint32_t cable = cable_taken(topology, pair, 0, tables, 0);

	for (unsigned int side = 0; side < 2; side++)
		for (unsigned int offset = 0; offset < 1U << pair->agents[!side]->lmc; offset++)
			if (cable_taken(topology, pair, side, tables, offset) != cable)
				return NO_INDEX;
	return cable;
}

static bool has_aggregation_node(const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (topology->nodes[i].is_aggregation)
			return true;
	return false;
}

/* By switch index; NULL for a switch that has no aggregation node with a LID. */
static const struct port **find_agents(const struct topology *topology)
{
	const struct port **agents = xcalloc(topology->switch_count, sizeof(const struct port *));

	for (uint32_t i = 0; i < topology->node_count; i++) {
		const struct node *node = &topology->nodes[i];
		uint32_t port = node->first_port + 1;

		if (!node->is_aggregation || !node->port_count || !topology->ports[port].lid ||
		    topology_peer_switch(topology, port) == NO_INDEX)
			continue;

		const struct port **agent = &agents[topology_peer_switch(topology, port)];

		/* A host can pose as an aggregation node; the real one is on the last port. */
		if (!*agent || (*agent)->peer < topology->ports[port].peer)
			*agent = &topology->ports[port];
	}
	return agents;
}

static bool has_other_neighbours(const struct topology *before, const struct topology *after,
				 uint32_t at)
{
	const struct node *was = topology_switch(before, at), *is = topology_switch(after, at);

	for (unsigned int number = 1; number <= MIN(was->port_count, is->port_count); number++) {
		uint32_t old = was->first_port + number, port = is->first_port + number;
		bool has_same_peer = before->nodes == after->nodes ?
					     before->ports[old].peer == after->ports[port].peer :
					     topology_peer_switch(before, old) ==
						     topology_peer_switch(after, port);

		if (!has_same_peer || before->ports[old].avoid != after->ports[port].avoid)
			return true;
	}
	return false;
}

/* By switch index: whether the state's last repair changed its cables, or a route that matters. */
static bool *find_changed_switches(const struct routing_state *state)
{
	const struct topology *topology = state->tables->topology;
	bool *is_changed = xcalloc(topology->switch_count, sizeof(*is_changed));

	for (uint32_t at = 0; at < topology->switch_count; at++)
		is_changed[at] = has_other_neighbours(state->before->topology, topology, at);
	PATCH_FOR_EACH_BLOCK(block, &state->undo) {
		const uint8_t *ports = patch_base_ports(&state->undo, block);

		for (unsigned int i = 0; i < LFT_BLOCK_LIDS && !is_changed[block->switch_index];
		     i++) {
			uint32_t target = ports[i] == block->ports[i] ?
						  NO_INDEX :
						  topology_find_lid(topology, block->first_lid + i);

			is_changed[block->switch_index] =
				target != NO_INDEX &&
				topology_node_of(topology, target)->is_aggregation;
		}
	}
	return is_changed;
}

/*
 * The pairs that lack a shared cable in tables, or have another than in installed. If state has
 * just repaired the one into the other, only the pairs that this touched are looked at.
 */
static struct pairs find_wrong_pairs(const struct tables *tables, const struct tables *installed,
				     const struct routing_state *state)
{
	if (!has_aggregation_node(tables->topology))
		return (struct pairs){ 0 };

	bool is_repair = state && installed && state->tables == tables &&
			 state->before == installed && state->keeps_shape;
	bool *is_changed = is_repair ? find_changed_switches(state) : NULL;
	const struct topology *topology = is_repair ? topology_ref(state->wiring->topology) :
						      usable_topology(tables->topology);
	struct pairs pairs = { .topology = topology };
	const struct port **agents = find_agents(topology);
	uint32_t *last_paired = xcalloc(topology->switch_count, sizeof(*last_paired));

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		const struct node *node = topology_switch(topology, at);

		for (unsigned int number = 1; agents[at] && number <= node->port_count; number++) {
			uint32_t next = topology_peer_switch(topology, node->first_port + number);

			if (next == NO_INDEX || next <= at || !agents[next] ||
			    (is_changed && !is_changed[at] && !is_changed[next]) ||
			    last_paired[next] == at + 1)
				continue;
			last_paired[next] = at + 1;

			struct pair pair = { { at, next }, { agents[at], agents[next] }, NO_INDEX };
			uint32_t cable = shared_cable(topology, &pair, tables);

			if (installed)
				pair.kept = shared_cable(topology, &pair, installed);
			if (cable == NO_INDEX || (pair.kept != NO_INDEX && pair.kept != cable))
				*ARRAY_PUSH(pairs.list, pairs.count, pairs.capacity) = pair;
		}
	}
	free(is_changed);
	free(last_paired);
	free(agents);
	return pairs;
}

static void release_pairs(struct pairs *pairs)
{
	topology_unref(pairs->topology);
	free(pairs->list);
}

size_t shared_cables_count_missing(const struct tables *tables, uint32_t *example)
{
	struct pairs pairs = find_wrong_pairs(tables, NULL, NULL);

	if (pairs.count)
		*example = pairs.list->switches[0];
	release_pairs(&pairs);
	return pairs.count;
}

enum { PREFERRED_CABLES = 3, MAX_CANDIDATES = PREFERRED_CABLES + NODE_MAX_PORTS };

/* The installed cable, then those that one direction takes already, then all. */
static size_t list_candidates(const struct topology *topology, const struct pair *pair,
			      const struct tables *tables, uint32_t *cables)
{
	uint32_t preferred[PREFERRED_CABLES] = { pair->kept,
						 cable_taken(topology, pair, 0, tables, 0),
						 cable_taken(topology, pair, 1, tables, 0) };
	unsigned int port_count = topology_switch(topology, pair->switches[0])->port_count;
	size_t count = 0;

	for (unsigned int i = 0; i < PREFERRED_CABLES + port_count; i++) {
		cables[count] = i < PREFERRED_CABLES ? preferred[i] :
						       cable_by_number(topology, pair, 0,
								       i - PREFERRED_CABLES + 1);
		count += cables[count] != NO_INDEX;
	}
	return count;
}

struct lid_move {
	unsigned int lid;
	struct entry_move move;
};

enum { MAX_LIDS_OF_PAIR = 2 * 128 };

/* The entries that have to change for a pair to share a cable. */
static size_t list_moves(const struct topology *topology, const struct pair *pair, uint32_t cable,
			 const struct tables *tables, struct lid_move *moves)
{
	size_t count = 0;

	for (unsigned int side = 0; side < 2; side++) {
		const struct port *target = pair->agents[!side];
		struct entry_move move = {
			pair->switches[side],
			topology->ports[end_of_cable(topology, cable, side)].number
		};

		for (unsigned int lid = target->lid; lid < target->lid + (1U << target->lmc); lid++)
			if (tables_port(tables, move.at, lid) != move.port)
				moves[count++] = (struct lid_move){ lid, move };
	}
	return count;
}

/* Makes all of the moves or none. */
static bool try_cable(struct entry_mover *mover, const struct pairs *pairs, const struct pair *pair,
		      uint32_t cable)
{
	struct lid_move moves[MAX_LIDS_OF_PAIR];
	size_t count = list_moves(pairs->topology, pair, cable, mover->tables, moves), made = 0;

	while (made < count && entry_mover_apply(mover, moves[made].lid, &moves[made].move, 1))
		made++;
	if (made == count)
		return true;
	/* A move that was made holds the port that it replaced. */
	while (made--)
		entry_mover_apply(mover, moves[made].lid, &moves[made].move, 1);
	return false;
}

/* Unlike a job's routes, these may take turns that are kept free for later repairs. */
static struct acyclic_turn_set *turn_set_create(const struct routing_state *state)
{
	struct turns *turns = counted_turns_in_use(&state->turns, state->wiring);

	multicast_reserve_turns(turns, state->before);
	return acyclic_create(turns);
}

/* Each move is checked against the turns in use, so the cost follows the number of moves. */
static const struct tables *move_with_state(const struct pairs *pairs, struct routing_state **state)
{
	struct entry_mover mover = { .state = *state, .tables = routing_state_begin_moves(*state) };
	struct repair_report report;

	mover.turn_set = turn_set_create(*state);
	for (const struct pair *pair = pairs->list; pair < pairs->list + pairs->count; pair++) {
		uint32_t cables[MAX_CANDIDATES];
		size_t count = list_candidates(pairs->topology, pair, mover.tables, cables);

		for (size_t i = 0; i < count && !try_cable(&mover, pairs, pair, cables[i]); i++)
			continue;
	}
	entry_mover_clear(&mover);
	if (routing_state_prove_moves(*state, mover.tables, &report))
		return tables_ref((*state)->tables);
	routing_state_destroy(*state);
	*state = NULL;
	return NULL;
}

/*
 * Routes over several VLs have no state, so all moves are made at once and the result is verified.
 * With only_parallel, a route moves only from one of its pair's cables to another.
 */
static const struct tables *move_and_verify(const struct pairs *pairs, const struct tables *tables,
					    bool only_parallel, unsigned int threads)
{
	struct tables *moved = tables_copy(tables);
	bool has_moves = false;

	for (const struct pair *pair = pairs->list; pair < pairs->list + pairs->count; pair++) {
		uint32_t cables[MAX_CANDIDATES];
		struct lid_move moves[MAX_LIDS_OF_PAIR];

		if ((only_parallel &&
		     (cable_taken(pairs->topology, pair, 0, tables, 0) == NO_INDEX ||
		      cable_taken(pairs->topology, pair, 1, tables, 0) == NO_INDEX)) ||
		    !list_candidates(pairs->topology, pair, tables, cables))
			continue;
		for (size_t i = list_moves(pairs->topology, pair, *cables, tables, moves); i--;)
			tables_row(moved, moves[i].move.at)[moves[i].lid] = moves[i].move.port;
		has_moves = true;
	}
	if (has_moves && verify_is_sound(moved, threads))
		return moved;
	tables_unref(moved);
	return NULL;
}

const struct tables *shared_cables_apply(const struct tables *tables,
					 const struct tables *installed,
					 const struct routing_options *options,
					 struct routing_state **state)
{
	struct pairs pairs = find_wrong_pairs(tables, installed, *state);
	const struct tables *corrected = NULL;

	if (pairs.count && (!*state || (*state)->tables != tables || tables->vl_plan)) {
		routing_state_destroy(*state);
		*state = routing_state_create(tables, options);
	}
	if (pairs.count && *state) {
		corrected = move_with_state(&pairs, state);
	} else if (pairs.count) {
		corrected = move_and_verify(&pairs, tables, false, options->threads);
		if (!corrected)
			corrected = move_and_verify(&pairs, tables, true, options->threads);
	}
	release_pairs(&pairs);
	return corrected;
}
