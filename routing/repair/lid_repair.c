#include "routing/repair/lid_repair.h"

#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"

/* After so many rounds of escaping, every switch takes the spare route. */
enum { ESCAPE_ROUNDS = 4 };
enum { FETCHED_HOPS = 3 };

struct lid_repair *lid_repair_create(const struct wiring *wiring, struct tables *tables,
				     struct acyclic_turn_set *turn_set, const bool *is_new)
{
	struct lid_repair *repair = xcalloc(1, sizeof(*repair));

	repair->wiring = wiring;
	repair->tables = tables;
	repair->turn_set = turn_set;
	repair->is_new = is_new;
	repair->column = column_create(wiring);
	repair->last_ports = xcalloc(wiring->switch_count, sizeof(*repair->last_ports));
	repair->last_target = NO_INDEX;
	repair->trial_ports = xcalloc(wiring->switch_count, sizeof(*repair->trial_ports));
	repair->wishes = xcalloc(wiring->switch_count, sizeof(*repair->wishes));
	repair->distances = xcalloc(wiring->switch_count, sizeof(*repair->distances));
	repair->tried = xcalloc(wiring->switch_count, sizeof(*repair->tried));
	repair->trail = xcalloc(wiring->switch_count, sizeof(*repair->trail));
	repair->loose = xcalloc(wiring->switch_count, sizeof(*repair->loose));
	return repair;
}

void lid_repair_destroy(struct lid_repair *repair)
{
	column_destroy(repair->column);
	tracer_destroy(repair->tracer);
	free(repair->last_ports);
	free(repair->trial_ports);
	free(repair->loose_cables);
	weighted_load_destroy(repair->weighted_load);
	free(repair->wishes);
	free(repair->distances);
	free(repair->tried);
	free(repair->trail);
	free(repair->loose);
	free(repair->offers);
	free(repair);
}

static inline bool is_attached(const struct lid_repair *repair, uint32_t at)
{
	if (at != NO_INDEX && repair->column->hops[at] == HOPS_UNSEEN)
		column_follow_from(repair->column, repair->tables, at);
	return at != NO_INDEX && column_arrives(repair->column, at);
}

static bool is_for_host(const struct lid_repair *repair)
{
	return wiring_is_host_lid(repair->wiring, repair->column->lid);
}

void lid_repair_survey(struct lid_repair *repair)
{
	struct column *column = repair->column;

	column_follow(column, repair->tables, column->lid, FROM_ALL);
	repair->loose_count = 0;
	for (uint32_t at = 0; at < repair->wiring->switch_count; at++) {
		if (column_arrives(column, at) || !wiring_connects(repair->wiring, at, column->lid))
			continue;
		repair->loose[repair->loose_count++] = at;
		*lid_repair_entry(repair, at) = NO_ROUTE;
	}
}

static struct weighted_load *loads_of(struct lid_repair *repair)
{
	if (!repair->weighted_load)
		repair->weighted_load = weighted_load_create(
			repair->wiring,
			columns_count_loads(repair->wiring, repair->tables, EVERY_LID));
	return repair->weighted_load;
}

void lid_repair_begin_uncounted(struct lid_repair *repair, unsigned int lid)
{
	repair->column->lid = lid;
	repair->broken = NULL;
	lid_repair_survey(repair);
	memcpy(repair->wishes, repair->column->ports, repair->wiring->switch_count);
	if (is_for_host(repair))
		loads_of(repair)->is_new = repair->column->count == 1;
}

void lid_repair_begin(struct lid_repair *repair, unsigned int lid)
{
	lid_repair_begin_uncounted(repair, lid);
	if (is_for_host(repair))
		weighted_load_lift(repair->weighted_load, repair->column);
}

void lid_repair_begin_broken(struct lid_repair *repair, unsigned int lid, const uint32_t *broken,
			     uint32_t count)
{
	struct column *column = repair->column;

	column_start(column, repair->tables, lid);
	repair->broken = broken;
	repair->broken_count = repair->loose_count = count;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = repair->loose[i] = broken[i];

		repair->wishes[at] = *lid_repair_entry(repair, at);
		*lid_repair_entry(repair, at) = NO_ROUTE;
		column->hops[at] = HOPS_DEAD;
	}
	if (is_for_host(repair))
		loads_of(repair)->is_new = false;
}

static void count_broken_routes(struct lid_repair *repair)
{
	for (uint32_t i = 0; is_for_host(repair) && i < repair->broken_count; i++) {
		uint32_t at = repair->broken[i], hosts = repair->wiring->switches[at].hosts;

		if (hosts && is_attached(repair, at))
			route_add_load(repair->wiring, repair->tables, at, repair->column->lid,
				       hosts, repair->weighted_load->loads);
	}
	repair->broken = NULL;
}

/*
 * Switches from following only the broken routes to the whole column, so that working routes can be
 * moved too.
 */
static void take_whole_column(struct lid_repair *repair)
{
	if (!repair->broken)
		return;
	count_broken_routes(repair);
	lid_repair_survey(repair);
	if (is_for_host(repair))
		weighted_load_lift(repair->weighted_load, repair->column);
}

void lid_repair_end(struct lid_repair *repair)
{
	if (repair->broken)
		count_broken_routes(repair);
	else if (is_for_host(repair))
		weighted_load_settle(repair->weighted_load, repair->column);
}

void lid_repair_detach_all(struct lid_repair *repair)
{
	for (uint32_t i = 1; i < repair->column->count; i++)
		*lid_repair_entry(repair, repair->column->order[i]) = NO_ROUTE;
	lid_repair_survey(repair);
}

/* Drops from the list of loose switches those that no longer are. */
static bool is_complete(struct lid_repair *repair)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < repair->loose_count; i++)
		if (!is_attached(repair, repair->loose[i]))
			repair->loose[kept++] = repair->loose[i];
	repair->loose_count = kept;
	return !kept;
}

static void forget_tries(struct lid_repair *repair)
{
	for (uint32_t i = 0; i < repair->loose_count; i++)
		repair->tried[repair->loose[i]] = false;
}

static void start_tracing(struct lid_repair *repair)
{
	if (!repair->tracer)
		repair->tracer = tracer_create(repair->turn_set->known, repair->tables,
					       acyclic_admitter(repair->turn_set));
	tracer_start(repair->tracer, repair->column->lid);
}

static bool trace(struct lid_repair *repair, uint32_t at, struct turn_visitor visitor)
{
	repair->tracer->visitor = visitor;
	repair->tracer->dropped = false;
	return tracer_send(repair->tracer, at, FROM_ALL) && !repair->tracer->dropped;
}

/* The port must lead to an attached switch. */
static bool attach(struct lid_repair *repair, uint32_t at, uint8_t port,
		   struct turn_visitor visitor)
{
	struct column *column = repair->column;
	uint32_t next = wiring_next(repair->wiring, at, port);
	bool fits;

	*lid_repair_entry(repair, at) = column->ports[at] = port;
	if (repair->tables->vl_plan) {
		start_tracing(repair);
		acyclic_begin_trial(repair->turn_set);
		fits = acyclic_end_trial(repair->turn_set, trace(repair, at, visitor));
	} else {
		fits = next == column->target ||
		       visitor.visit(visitor.context, column_turn(column, at));
	}
	if (!fits) {
		*lid_repair_entry(repair, at) = NO_ROUTE;
		return false;
	}
	column->hops[at] = column->hops[next] + 1;
	column->order[column->count++] = at;
	return true;
}

/* Attaches a switch by its entry in ports, after the switches that this route leads through. */
static bool attach_along(struct lid_repair *repair, uint32_t at, const uint8_t *ports,
			 struct turn_visitor visitor)
{
	uint32_t *trail = repair->trail, length = 0;

	while (at != NO_INDEX && !is_attached(repair, at) && !repair->tried[at]) {
		repair->tried[at] = true;
		trail[length++] = at;
		at = wiring_next(repair->wiring, at, ports[at]);
	}
	bool fits = is_attached(repair, at);

	while (fits && length--)
		fits = attach(repair, trail[length], ports[trail[length]], visitor);
	return fits;
}

bool lid_repair_grant_wishes(struct lid_repair *repair)
{
	forget_tries(repair);
	for (uint32_t i = 0; i < repair->loose_count; i++)
		attach_along(repair, repair->loose[i], repair->wishes,
			     acyclic_admitter(repair->turn_set));
	return is_complete(repair);
}

bool lid_repair_follow_own_switch(struct lid_repair *repair)
{
	const struct topology *topology = repair->wiring->topology;
	uint32_t port0 = topology_switch(topology, repair->column->target)->first_port;

	for (uint32_t at = 0; at < topology->switch_count; at++)
		if (repair->wishes[at] == NO_ROUTE)
			repair->wishes[at] =
				tables_port(repair->tables, at, topology->ports[port0].lid);
	return lid_repair_grant_wishes(repair);
}

/*
 * Each hop of a route reads memory that is not cached. Walking from all neighbours of a switch
 * together lets those reads overlap, and following the routes one by one is quick afterwards.
 */
static void fetch_routes_of_neighbours(const struct lid_repair *repair, uint32_t at)
{
	const struct wiring *wiring = repair->wiring;
	const struct column *column = repair->column;
	uint32_t walks[NODE_MAX_PORTS], count = 0;

	WIRING_FOR_EACH_CABLE(slot, wiring, at)
		walks[count++] = wiring->neighbours[slot];
	for (unsigned int hops = 0; count && hops < FETCHED_HOPS; hops++) {
		uint32_t kept = 0;

		for (uint32_t i = 0; i < count; i++) {
			if (walks[i] == NO_INDEX || column->hops[walks[i]] != HOPS_UNSEEN)
				continue;
			__builtin_prefetch(tables_row(repair->tables, walks[i]) + column->lid);
			walks[kept++] = walks[i];
		}
		count = kept;
		for (uint32_t i = 0; i < count; i++)
			walks[i] = wiring_next(wiring, walks[i],
					       tables_row(repair->tables, walks[i])[column->lid]);
	}
}

/* The fewest hops from each loose switch, if any turn could be taken. It follows each neighbour. */
static void measure_distances(struct lid_repair *repair)
{
	const struct wiring *wiring = repair->wiring;
	uint32_t *distances = repair->distances;
	size_t count = 0;

	fetch_routes_of_neighbours(repair, repair->loose[0]);
	for (uint32_t i = 0; i < repair->loose_count; i++) {
		uint32_t nearest = HOPS_DEAD;

		WIRING_FOR_EACH_CABLE(slot, wiring, repair->loose[i]) {
			if (is_attached(repair, wiring->neighbours[slot]))
				nearest = MIN(nearest,
					      repair->column->hops[wiring->neighbours[slot]]);
			else
				*ARRAY_PUSH(repair->loose_cables, count,
					    repair->loose_cable_capacity) = slot;
		}
		distances[repair->loose[i]] = MIN(nearest + 1, HOPS_DEAD);
	}
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < count; i++) {
			uint32_t slot = repair->loose_cables[i];
			uint32_t *own = &distances[wiring->neighbours[wiring->reverses[slot]]];

			if (distances[wiring->neighbours[slot]] + 1 < *own) {
				*own = distances[wiring->neighbours[slot]] + 1;
				changed = true;
			}
		}
	}
}

struct way {
	struct way_load weighted_load;
	uint8_t port;
	bool is_wished;
	bool is_shared; /* another LID of the same end port leaves the switch by this port */
};

static int compare_ways(const struct way *a, const struct way *b)
{
	if (a->weighted_load.excess != b->weighted_load.excess)
		return COMPARE(a->weighted_load.excess, b->weighted_load.excess);
	if (a->is_wished != b->is_wished)
		return b->is_wished - a->is_wished;
	if (a->is_shared != b->is_shared)
		return a->is_shared - b->is_shared;
	return COMPARE(a->weighted_load.crowding, b->weighted_load.crowding);
}

static bool attach_by_best(struct lid_repair *repair, uint32_t at, struct way *ways, size_t count)
{
	for (; count; count--) {
		size_t best = 0;

		for (size_t i = 1; i < count; i++)
			if (compare_ways(&ways[i], &ways[best]) < 0)
				best = i;
		if (attach(repair, at, ways[best].port, acyclic_admitter(repair->turn_set)))
			return true;
		ways[best] = ways[count - 1];
	}
	return false;
}

/*
 * Attaches a switch by the least loaded of its shortest paths. Recurses at most once for each hop.
 */
static bool attach_directly(struct lid_repair *repair, uint32_t at, uint32_t routes)
{
	const struct wiring *wiring = repair->wiring;
	const struct column *column = repair->column;
	const struct port *end = &wiring->topology->ports[wiring->topology->lid_ports[column->lid]];
	size_t count = 0, lid_count = MIN(1U << end->lmc, repair->tables->stride - end->lid);
	struct way ways[NODE_MAX_PORTS];

	if (column_arrives(column, at) || repair->tried[at])
		return column_arrives(column, at);
	repair->tried[at] = true;
	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t next = wiring->neighbours[slot], port = slot - wiring_slot(wiring, at, 0);

		if (column_arrives(column, next) ?
			    column->hops[next] >= repair->distances[at] :
			    repair->distances[next] >= repair->distances[at] ||
				    !attach_directly(repair, next, routes))
			continue;
		ways[count++] = (struct way){
			.weighted_load = weighted_load_of_way(repair->weighted_load, column, at,
							      port, routes),
			.port = (uint8_t)port,
			.is_wished = port == repair->wishes[at],
			.is_shared =
				lid_count > 1 && memchr(tables_row(repair->tables, at) + end->lid,
							(int)port, lid_count),
		};
	}
	return attach_by_best(repair, at, ways, count);
}

static bool may_send(const struct lid_repair *repair, uint32_t at)
{
	return repair->wiring->switches[at].hosts || (repair->is_new && repair->is_new[at]);
}

static void attach_senders(struct lid_repair *repair)
{
	const struct wiring *wiring = repair->wiring;
	bool any_sends = false;

	for (uint32_t i = 0; i < repair->loose_count && !any_sends; i++)
		any_sends = may_send(repair, repair->loose[i]);
	if (!any_sends)
		return;
	weighted_load_find_costs(repair->weighted_load, wiring);
	if (repair->broken)
		memset(repair->column->flows, 0, wiring->switch_count * sizeof(uint32_t));
	else
		column_count_flows(repair->column);
	memset(repair->weighted_load->added, 0,
	       wiring->switch_count * sizeof(*repair->weighted_load->added));
	forget_tries(repair);
	measure_distances(repair);
	for (uint32_t i = 0; i < repair->loose_count; i++) {
		uint32_t at = repair->loose[i], routes = wiring->switches[at].hosts;

		if (may_send(repair, at) && repair->distances[at] <= ROUTE_MAX_HOPS &&
		    attach_directly(repair, at, routes))
			weighted_load_add_way(repair->weighted_load, repair->column, at, routes);
	}
}

/*
 * An offer is a loose switch's cable to an attached one, packed so that the lowest value is the
 * best: first those that need no new turn, then the wished port, then the shortest. A hash spreads
 * the LIDs over equal offers, unless they need new turns: many different new turns would rule out
 * those that the routes back need.
 */
#define OFFER_NEEDS_TURN ((uint64_t)1 << 63)
#define OFFER_NOT_WISHED ((uint64_t)1 << 62)
#define OFFER_SPREAD ((uint64_t)0xfff << 32)

static void push_offer(struct lid_repair *repair, uint64_t offer)
{
	size_t place = repair->offer_count;

	ARRAY_PUSH(repair->offers, repair->offer_count, repair->offer_capacity)[0] = offer;
	for (; place && repair->offers[(place - 1) / 2] > offer; place = (place - 1) / 2)
		repair->offers[place] = repair->offers[(place - 1) / 2];
	repair->offers[place] = offer;
}

static uint64_t pop_offer(struct lid_repair *repair)
{
	uint64_t *heap = repair->offers, first = heap[0], last = heap[--repair->offer_count];
	size_t place = 0;

	for (size_t child = 1; child < repair->offer_count; place = child, child = 2 * child + 1) {
		child += child + 1 < repair->offer_count && heap[child + 1] < heap[child];
		if (last <= heap[child])
			break;
		heap[place] = heap[child];
	}
	heap[place] = last;
	return first;
}

static void offer_cable(struct lid_repair *repair, uint32_t slot)
{
	const struct wiring *wiring = repair->wiring;
	uint8_t port = wiring_port_of(wiring, slot);
	uint64_t hops = repair->column->hops[wiring->neighbours[slot]];
	struct rng spread = { (uint64_t)repair->column->lid << 8 | port };

	push_offer(repair,
		   (port == repair->wishes[wiring_switch_of(wiring, slot)] ? 0 : OFFER_NOT_WISHED) |
			   hops << 44 | (rng_next(&spread) & OFFER_SPREAD) | slot);
}

static void attach_others(struct lid_repair *repair)
{
	const struct wiring *wiring = repair->wiring;
	uint32_t left = repair->loose_count;

	if (repair->last_target != repair->column->target)
		memset(repair->last_ports, NO_ROUTE, wiring->switch_count);
	repair->last_target = repair->column->target;
	repair->offer_count = 0;
	for (uint32_t i = 0; i < repair->loose_count; i++)
		for (unsigned int port = 1; port < wiring->width; port++)
			if (is_attached(repair, wiring_next(wiring, repair->loose[i], port)))
				offer_cable(repair, wiring_slot(wiring, repair->loose[i], port));
	while (left && repair->offer_count) {
		uint64_t offer = pop_offer(repair);
		uint32_t at = wiring_switch_of(wiring, (uint32_t)offer);

		if (is_attached(repair, at))
			continue;
		if (!attach(repair, at, wiring_port_of(wiring, (uint32_t)offer),
			    offer & OFFER_NEEDS_TURN ? acyclic_admitter(repair->turn_set) :
						       acyclic_recognizer(repair->turn_set))) {
			if (!(offer & OFFER_NEEDS_TURN))
				push_offer(repair, (offer & ~(OFFER_SPREAD | OFFER_NOT_WISHED)) |
							   OFFER_NEEDS_TURN);
			continue;
		}
		left--;
		repair->last_ports[at] = repair->column->ports[at] == repair->wishes[at] ?
						 NO_ROUTE :
						 repair->column->ports[at];
		for (unsigned int port = 1; port < wiring->width; port++) {
			uint32_t next = wiring_next(wiring, at, port);

			if (next != NO_INDEX && !is_attached(repair, next))
				offer_cable(repair,
					    wiring->reverses[wiring_slot(wiring, at, port)]);
		}
	}
}

/*
 * Tries the ports that were found for the last LID. A fault breaks the routes to all LIDs of a
 * switch alike, so one search usually does for them all.
 */
static void attach_as_last_time(struct lid_repair *repair)
{
	for (uint32_t i = 0; i < repair->loose_count; i++) {
		uint32_t at = repair->loose[i];

		repair->trial_ports[at] = repair->last_ports[at] == NO_ROUTE ?
						  repair->wishes[at] :
						  repair->last_ports[at];
	}
	forget_tries(repair);
	for (uint32_t i = 0; i < repair->loose_count; i++)
		attach_along(repair, repair->loose[i], repair->trial_ports,
			     acyclic_recognizer(repair->turn_set));
}

bool lid_repair_attach_rest(struct lid_repair *repair)
{
	if (!is_complete(repair) && is_for_host(repair))
		attach_senders(repair);
	if (repair->broken && repair->last_target == repair->column->target && !is_complete(repair))
		attach_as_last_time(repair);
	if (!is_complete(repair))
		attach_others(repair);
	return is_complete(repair);
}

static bool passes_through(const struct column *column, uint32_t at, uint32_t other)
{
	while (column->hops[at] > column->hops[other])
		at = column_next(column, at);
	return at == other;
}

/* Whether the turn set admits all routes to the LID. The given switch's is tried first. */
static bool admit_all(struct lid_repair *repair, uint32_t first)
{
	struct turn_visitor admitter = acyclic_admitter(repair->turn_set);

	start_tracing(repair);
	acyclic_begin_trial(repair->turn_set);
	bool fits = trace(repair, first, admitter);

	for (uint32_t i = 0; fits && i < repair->column->count; i++)
		fits = trace(repair, repair->column->order[i], admitter);
	return acyclic_end_trial(repair->turn_set, fits);
}

/* Attaches a switch by a port, by giving the neighbour there another way. */
static bool divert_neighbour(struct lid_repair *repair, uint32_t at, unsigned int port)
{
	const struct column *column = repair->column;
	uint32_t neighbour = wiring_next(repair->wiring, at, port);

	if (!is_attached(repair, neighbour) || neighbour == column->target)
		return false;
	*lid_repair_entry(repair, at) = (uint8_t)port;
	for (unsigned int exit = 1; exit < repair->wiring->width; exit++) {
		uint32_t beyond = wiring_next(repair->wiring, neighbour, exit);

		if (exit == column->ports[neighbour] || !is_attached(repair, beyond) ||
		    passes_through(column, beyond, neighbour))
			continue;
		*lid_repair_entry(repair, neighbour) = (uint8_t)exit;
		if (admit_all(repair, at))
			return true;
	}
	*lid_repair_entry(repair, neighbour) = column->ports[neighbour];
	*lid_repair_entry(repair, at) = NO_ROUTE;
	return false;
}

static bool divert_any(struct lid_repair *repair)
{
	for (uint32_t i = 0; i < repair->loose_count; i++)
		for (unsigned int port = 1; port < repair->wiring->width; port++)
			if (divert_neighbour(repair, repair->loose[i], port))
				return true;
	return false;
}

bool lid_repair_force_rest(struct lid_repair *repair)
{
	while (!lid_repair_attach_rest(repair)) {
		take_whole_column(repair);
		if (!divert_any(repair))
			return false;
		lid_repair_survey(repair);
	}
	return true;
}

/*
 * Detaches all switches. The pinned ones then take the spare ports, and the others get their
 * present ports back where those still fit.
 */
static bool pin_to_spare(struct lid_repair *repair, const bool *pinned, const uint8_t *ports)
{
	for (uint32_t i = 1; i < repair->column->count; i++)
		repair->wishes[repair->column->order[i]] =
			repair->column->ports[repair->column->order[i]];
	lid_repair_detach_all(repair);
	forget_tries(repair);
	for (uint32_t i = 0; i < repair->loose_count; i++)
		if (pinned[repair->loose[i]] && !attach_along(repair, repair->loose[i], ports,
							      acyclic_admitter(repair->turn_set)))
			return false;
	lid_repair_grant_wishes(repair);
	return true;
}

bool lid_repair_escape(struct lid_repair *repair, const uint8_t *spare_ports)
{
	uint32_t switch_count = repair->wiring->switch_count;
	bool *pinned = xcalloc(switch_count, sizeof(*pinned)), fits = true;

	for (unsigned int round = 0; fits && !lid_repair_attach_rest(repair); round++) {
		for (uint32_t at = 0; at < switch_count; at++)
			pinned[at] |= round == ESCAPE_ROUNDS || !is_attached(repair, at);
		fits = pin_to_spare(repair, pinned, spare_ports);
	}
	free(pinned);
	return fits;
}

bool lid_repair_escape_to(struct lid_repair *repair, const struct tables *spare,
			  unsigned int spare_lid)
{
	uint8_t *ports = xmalloc(repair->wiring->switch_count);

	for (uint32_t at = 0; at < repair->wiring->switch_count; at++)
		ports[at] = tables_row(spare, at)[spare_lid];

	bool fits = lid_repair_escape(repair, ports);

	free(ports);
	return fits;
}
