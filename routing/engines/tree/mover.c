#include "routing/engines/tree/mover.h"

#include <math.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "routing/engines/tree/loads.h"

/* A longer route is taken only if its weighted load is below this share of the best other. */
static const float DETOUR_GAIN = 0.7F;

enum {
	LONGEST_DETOUR = 2,
	/* Finding the entries that feed a link is slow, so the LIDs are searched in parts. */
	PARTS = 4,
	/* After this many entries in a row that cannot move, the others are unlikely to. */
	MOST_MISSES = 256,
};

struct link_state {
	uint32_t load;
	float cost;
	uint32_t to;
	uint32_t return_rank; /* of the reverse link, or 0 */
	uint8_t port, return_port;
};

struct switch_state {
	uint8_t *row;
	const uint32_t *port_links;
	uint32_t transit; /* host pairs whose route both enters and leaves by a link */
	uint32_t place;	  /* on the route that is being moved, plus the mover's mark */
};

/* An entry whose traffic crosses the link to relieve. */
struct feeder {
	uint16_t at, lid;
	uint32_t hops; /* before that link */
};

struct mover {
	const struct graph *graph;
	const uint32_t *ranks;
	struct link_state *link_states;	    /* by link */
	struct switch_state *switch_states; /* by switch */
	uint16_t *lids;
	struct feeder *feeders;
	size_t feeder_count, feeder_capacity;
	struct rng rng;
	uint32_t mark;
	uint64_t work;
};

/* An entry to move, and the traffic that takes it. */
struct move {
	uint32_t at, lid, senders;
	uint32_t hot_place; /* where on the route the link to relieve starts */
};

/* NO_INDEX at the LID's own switch. */
static uint32_t exit_of(struct mover *mover, uint32_t at, uint32_t lid)
{
	const struct switch_state *switch_state = &mover->switch_states[at];

	mover->work++;
	return switch_state->row[lid] == NO_ROUTE ?
		       NO_INDEX :
		       switch_state->port_links[switch_state->row[lid]];
}

/* Whether the switch at the far end of a link sends a LID's packets back over it. */
static bool feeds(const struct mover *mover, uint32_t link, uint32_t lid)
{
	const struct link_state *link_state = &mover->link_states[link];

	return mover->switch_states[link_state->to].row[lid] == link_state->return_port;
}

/*
 * A bit for each of up to 64 links, from first on, over which a LID's packets come back with a rank
 * below the given one. It has no branches, since they could not be predicted.
 */
static uint64_t find_feeding(const struct mover *mover, uint32_t first, uint32_t end, uint32_t rank,
			     uint32_t lid)
{
	uint64_t feeding = 0;

	for (uint32_t link = MIN(end, first + 64); link-- > first;) {
		uint64_t may_feed = mover->link_states[link].return_rank < rank;

		feeding = feeding << 1 | (may_feed & feeds(mover, link, lid));
	}
	return feeding;
}

static float weighted_load_with(const struct link_state *link_state, uint32_t more)
{
	return (float)(link_state->load + more) * link_state->cost;
}

/*
 * Counts the hosts whose route to a LID takes a link. Unless hops is NO_INDEX, it also lists the
 * entries on those routes as feeders.
 */
static uint32_t count_senders(struct mover *mover, uint32_t exit, uint32_t lid, uint32_t hops)
{
	uint32_t at = mover->graph->links[exit].from;
	uint32_t rank = mover->ranks ? mover->ranks[exit] : NO_INDEX;
	uint32_t senders = mover->graph->switches[at].host_count;

	if (mover->switch_states[at].transit) {
		uint32_t end = graph_links_end(mover->graph, at);

		mover->work += mover->graph->switches[at].link_count;
		for (uint32_t first = graph_links_begin(mover->graph, at); first < end; first += 64)
			for (uint64_t rest = find_feeding(mover, first, end, rank, lid); rest;
			     rest &= rest - 1) {
				uint32_t link = first + (uint32_t)__builtin_ctzll(rest);

				senders += count_senders(mover, mover->graph->links[link].reverse,
							 lid, hops == NO_INDEX ? hops : hops + 1);
			}
	}
	if (senders && hops != NO_INDEX)
		*ARRAY_PUSH(mover->feeders, mover->feeder_count, mover->feeder_capacity) =
			(struct feeder){ (uint16_t)at, (uint16_t)lid, hops };
	return senders;
}

/* Numbers the switches on the route. False if it no longer takes the hot link. */
static bool mark_route(struct mover *mover, struct move *move, uint32_t hot_link)
{
	uint32_t at = move->at, place = 0;

	move->hot_place = NO_INDEX;
	mover->mark += mover->graph->switch_count;
	if (mover->mark > UINT32_MAX / 2) {
		for (uint32_t i = 0; i < mover->graph->switch_count; i++)
			mover->switch_states[i].place = 0;
		mover->mark = 1;
	}
	for (;; place++) {
		uint32_t link = exit_of(mover, at, move->lid);

		mover->switch_states[at].place = mover->mark + place;
		if (link == NO_INDEX)
			return move->hot_place != NO_INDEX;
		if (link == hot_link)
			move->hot_place = place;
		at = mover->link_states[link].to;
	}
}

/* The highest weighted load that leaving by link would cause, or INFINITY if that is not below
 * to_beat. */
static float weigh_exit(struct mover *mover, const struct move *move, uint32_t link, float to_beat)
{
	uint32_t hops = 0, at;
	float peak = 0;

	for (;;) {
		peak = MAX(peak, weighted_load_with(&mover->link_states[link], move->senders));
		if (peak >= to_beat)
			return INFINITY;
		at = mover->link_states[link].to;
		hops++;
		uint32_t next = exit_of(mover, at, move->lid);

		if (next != NO_INDEX && mover->ranks && mover->ranks[next] <= mover->ranks[link])
			return INFINITY;
		if (mover->switch_states[at].place >= mover->mark)
			break;
		if (next == NO_INDEX)
			return INFINITY;
		link = next;
	}
	uint32_t rejoins = mover->switch_states[at].place - mover->mark;

	if (rejoins <= move->hot_place)
		return INFINITY;
	if (hops <= rejoins)
		return peak;
	return mover->ranks && hops <= rejoins + LONGEST_DETOUR ? peak / DETOUR_GAIN : INFINITY;
}

/* Whether every neighbour that sends the LID's packets here, hosts' or not, may turn into exit. */
static bool feeders_may_turn(const struct mover *mover, const struct move *move, uint32_t exit)
{
	if (!mover->ranks)
		return true;
	GRAPH_FOR_EACH_LINK(link, mover->graph, move->at)
		if (mover->link_states[link].return_rank >= mover->ranks[exit] &&
		    feeds(mover, link, move->lid))
			return false;
	return true;
}

/* Adds to the load of each link on a route. To take load away, pass it negated. */
static void add_load(struct mover *mover, const struct move *move, uint32_t change)
{
	for (uint32_t at = move->at, link; (link = exit_of(mover, at, move->lid)) != NO_INDEX;
	     at = mover->link_states[link].to) {
		mover->link_states[link].load += change;
		mover->switch_states[at].transit += at == move->at ? 0 : change;
	}
}

static bool try_move(struct mover *mover, struct feeder feeder, uint32_t hot_link, float ceiling)
{
	struct move move = { .at = feeder.at, .lid = feeder.lid };
	float least = MIN(mover_weighted_load(mover, hot_link), ceiling);
	uint32_t best = NO_INDEX, first = graph_links_begin(mover->graph, move.at);
	uint32_t count = mover->graph->switches[move.at].link_count;

	if (!mark_route(mover, &move, hot_link))
		return false;
	move.senders = count_senders(mover, exit_of(mover, move.at, move.lid), move.lid, NO_INDEX);
	for (uint32_t link = first; move.senders && link < first + count; link++) {
		float peak = weigh_exit(mover, &move, link, least);

		if (peak < least && feeders_may_turn(mover, &move, link) &&
		    (isinf(ceiling) ||
		     !graph_crowds_lids(mover->graph, mover->switch_states[move.at].row, move.lid,
					mover->link_states[link].port))) {
			least = peak;
			best = link;
		}
	}
	if (best == NO_INDEX)
		return false;
	add_load(mover, &move, -move.senders);
	mover->switch_states[move.at].row[move.lid] = mover->link_states[best].port;
	add_load(mover, &move, move.senders);
	return true;
}

/* Lists the entries whose traffic crosses a link, for one part of the LIDs. */
static void list_feeders(struct mover *mover, uint32_t link, uint32_t part)
{
	const struct graph_link *cable = &mover->graph->links[link];
	const uint8_t *row = mover->switch_states[cable->from].row;
	uint32_t count = mover->graph->host_count;

	mover->work += count / PARTS / 4;
	for (uint32_t i = count * part / PARTS; i < count * (part + 1) / PARTS; i++)
		if (row[mover->lids[i]] == cable->port)
			count_senders(mover, link, mover->lids[i], 0);
}

/* Brings the feeders that are so many hops from the link to the front. Returns how many. */
static size_t gather(struct feeder *feeders, size_t count, unsigned int hops)
{
	size_t gathered = 0;

	/* Any other feeder changes places with itself, which spares a branch. */
	for (size_t i = 0; i < count; i++) {
		struct feeder feeder = feeders[i];
		size_t is_wanted = feeder.hops == hops, place = i + ((gathered - i) & -is_wanted);

		feeders[i] = feeders[place];
		feeders[place] = feeder;
		gathered += is_wanted;
	}
	return gathered;
}

/*
 * Entries near the link go first, because changing them changes the least of a route. Among those
 * the order is random: moving the routes of neighbouring hosts together would ruin shifts.
 */
static void try_feeders(struct mover *mover, size_t first, uint32_t link, float goal, float ceiling)
{
	struct feeder *feeders = mover->feeders + first;
	size_t left = mover->feeder_count - first;

	for (unsigned int hops = 0; left && mover_weighted_load(mover, link) > goal; hops++) {
		size_t count = gather(feeders, left, hops), misses = 0;

		for (size_t open = count;
		     open && misses < MOST_MISSES && mover_weighted_load(mover, link) > goal;) {
			struct feeder *place = &feeders[rng_below(&mover->rng, (uint32_t)open)],
				      pick = *place;

			misses = try_move(mover, pick, link, ceiling) ? 0 : misses + 1;
			*place = feeders[--open];
			feeders[open] = pick;
		}
		feeders += count;
		left -= count;
	}
}

/*
 * It first makes only moves that keep all other links at the goal, and a host's LIDs on different
 * ports. If those are not enough, any move that lowers the peak will do.
 */
void mover_relieve(struct mover *mover, uint32_t link, float goal)
{
	uint32_t start = rng_below(&mover->rng, PARTS);

	mover->feeder_count = 0;
	for (uint32_t i = 0; i < PARTS && mover_weighted_load(mover, link) > goal; i++) {
		size_t first = mover->feeder_count;

		list_feeders(mover, link, (start + i) % PARTS);
		try_feeders(mover, first, link, goal, nextafterf(goal, INFINITY));
	}
	try_feeders(mover, 0, link, goal, INFINITY);
}

float mover_weighted_load(const struct mover *mover, uint32_t link)
{
	return weighted_load_with(&mover->link_states[link], 0);
}

uint64_t mover_work(const struct mover *mover)
{
	return mover->work;
}

static void prepare_switch_states(struct mover *mover, struct tables *tables)
{
	const struct graph *graph = mover->graph;
	uint32_t *totals = graph_count_component_hosts(graph);

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const struct graph_switch *entry = &graph->switches[at];
		struct switch_state *switch_state = &mover->switch_states[at];

		switch_state->row = tables_row(tables, at);
		switch_state->port_links =
			&graph->port_links[topology_switch(graph->topology, at)->first_port];
		GRAPH_FOR_EACH_LINK(link, graph, at)
			switch_state->transit += mover->link_states[link].load;
		switch_state->transit -=
			entry->host_count * (totals[entry->component] - entry->host_count);
	}
	free(totals);
}

struct mover *mover_create(const struct graph *graph, const uint32_t *link_ranks,
			   struct tables *tables, int threads)
{
	struct mover *mover = xcalloc(1, sizeof(*mover));
	uint32_t *loads = loads_count(graph, tables, threads);

	mover->graph = graph;
	mover->ranks = link_ranks;
	mover->feeders = array_make_room(NULL, 0, &mover->feeder_capacity, sizeof(*mover->feeders));
	mover->lids = loads_list_lids(graph);
	mover->link_states = xcalloc(graph->link_count, sizeof(*mover->link_states));
	mover->switch_states = xcalloc(graph->switch_count, sizeof(*mover->switch_states));
	for (uint32_t link = 0; link < graph->link_count; link++) {
		const struct graph_link *cable = &graph->links[link];

		mover->link_states[link] = (struct link_state){
			.load = loads[link],
			.cost = cable->cost,
			.to = cable->to,
			.return_rank = link_ranks ? link_ranks[cable->reverse] : 0,
			.port = cable->port,
			.return_port = graph->links[cable->reverse].port,
		};
	}
	prepare_switch_states(mover, tables);
	free(loads);
	return mover;
}

void mover_destroy(struct mover *mover)
{
	free(mover->link_states);
	free(mover->switch_states);
	free(mover->lids);
	free(mover->feeders);
	free(mover);
}
