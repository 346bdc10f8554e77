/*
 * Tables that differ little from the fresh ones simply take those. For others, the cheapest methods
 * come first: single moves that save much, then ones that save less, and fresh routes for the hosts
 * that gain by them. If those get stuck, the routes in their way are moved, and hosts take fresh
 * routes whatever they cost. Last of all, the whole tables become the fresh ones, through interim
 * tables.
 *
 * traffic_cost.h defines the meetings that moves are judged by.
 */
#include "routing/heal/heal.h"

#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "routing/engines/tree/host_order.h"
#include "routing/graph/usable.h"
#include "routing/heal/make_room.h"
#include "routing/heal/matching.h"
#include "routing/heal/single_moves.h"
#include "routing/multicast/multicast.h"
#include "routing/quality/analysis.h"
#include "routing/quality/balance.h"
#include "routing/repair/tree_turns.h"
#include "routing/transition/transition.h"
#include "routing/turns/scan.h"
#include "routing/verify/verify.h"

enum {
	MOST_PASSES = 24,
	MOST_WORK = 400000000, /* links looked at in single moves: a few seconds */
	IDLE_PASSES = 4,
	/*
	 * A pass that only fills underused links is the last if it makes at most one in this many
	 * of all the moves.
	 */
	LAST_FILL_SHARE = 8,
	/*
	 * Fresh routes are copied in this many batches, so that copying can stop as soon as the
	 * balance is restored.
	 */
	COPY_BATCHES = 4,
	COPY_ROUNDS = 4,
	/*
	 * If at most one entry in this many differs from the fresh tables, the fresh entries are
	 * taken without a search.
	 */
	ENTRIES_PER_DIFFERENCE = 100,
};

/* Pass by pass, the share of its first link's meetings that a move must save. */
static const float least_gains[] = { 0.4F, 0.2F, 0.1F, 0.05F, 0.03F };
/* At first, a load that is 1% above the limit costs as much as a fifth more meetings. */
static const float FIRST_OVERLOAD_PRICE = 10;
static const float HIGHEST_OVERLOAD_PRICE = 1000;
/*
 * Healing aims for a busiest link within 5% of fresh tables, and a bandwidth within 2%. The
 * bandwidth is sampled, so its limit leaves a margin for other samples.
 */
static const double PROMISED_PEAK = 1.049, PROMISED_BANDWIDTH = 0.985;
/* A pass counts as progress if it takes the shortfall down to this share. */
static const double PROGRESS = 0.97;

/* Tables, and how good they are. */
struct candidate {
	struct tables *tables;
	struct balance balance;
	struct tables *interim; /* optional: to be written before them */
};

struct healer {
	const struct heal_request *request;
	const struct tables *start;
	struct wiring *wiring; /* of the usable topology */
	float *link_costs;
	struct balance fresh, at_start;
	bool can_copy;		     /* fresh routes are safe on the present SLs */
	bool are_sound;		     /* the tables to heal have no credit loop */
	bool has_multicast;	     /* the tables to heal leave room for a safe tree */
	uint32_t *hosts, host_count; /* first LIDs, shuffled */
	uint16_t *matches, *depths;
};

static bool is_cancelled(const struct healer *healer)
{
	return routing_is_cancelled(&healer->request->input);
}

static void measure(const struct healer *healer, struct candidate *candidate)
{
	balance_clear(&candidate->balance);
	candidate->balance = balance_measure(healer->wiring, healer->link_costs, candidate->tables);
}

static double shortfall_of(const struct healer *healer, const struct candidate *candidate)
{
	return balance_shortfall(&candidate->balance, &healer->fresh);
}

static struct candidate candidate_create(const struct healer *healer, struct tables *tables)
{
	struct candidate candidate = { .tables = tables };

	measure(healer, &candidate);
	return candidate;
}

static void candidate_clear(struct candidate *candidate)
{
	tables_unref(candidate->tables);
	tables_unref(candidate->interim);
	balance_clear(&candidate->balance);
	candidate->tables = candidate->interim = NULL;
}

static struct route_mover *mover_for(const struct healer *healer, struct tables *tables)
{
	struct route_mover *mover = route_mover_create(healer->wiring, healer->link_costs, tables,
						       healer->request->frozen);

	mover->cost.limit = healer->fresh.peak;
	mover->cost.overload_price = FIRST_OVERLOAD_PRICE;
	return mover;
}

static void copy_hosts(const struct healer *healer, struct route_mover *mover, uint32_t first,
		       uint32_t end, enum copy_rule rule)
{
	for (uint32_t i = first; i < end && !is_cancelled(healer); i++) {
		unsigned int lid = healer->hosts[i];

		route_mover_take(mover, lid);
		route_mover_copy(mover, healer->request->fresh,
				 rule == COPY_ALL_ENTRIES ? lid : healer->matches[lid], rule);
		route_mover_put_back(mover);
	}
}

static uint64_t move_singly(const struct healer *healer, struct route_mover *mover,
			    const struct move_rules *rules, uint64_t work)
{
	for (uint32_t i = 0; i < healer->host_count && work < MOST_WORK && !is_cancelled(healer);
	     i++) {
		route_mover_take(mover, healer->hosts[i]);
		work += single_moves_improve(mover, rules);
		route_mover_put_back(mover);
	}
	return work;
}

static struct move_rules rules_for(const struct healer *healer, const struct balance *balance,
				   unsigned int pass)
{
	bool is_near = !balance_shortfall(balance, &healer->fresh);

	return (struct move_rules){
		.least_gain = least_gains[is_near ? 2 : MIN(pass, ARRAY_SIZE(least_gains) - 1)],
		.any = !balance_bandwidth_is_near(balance, &healer->fresh),
		.relieve_overload = !balance_peak_is_near(balance, &healer->fresh),
		.fill_underused =
			balance_has_underused_link(balance, &healer->fresh, healer->wiring),
		.fresh_loads = healer->fresh.loads,
	};
}

/*
 * Copies fresh routes, since single moves cannot gather a host's flows on one path down the tree.
 * Two hosts that swap paths overload a link until both have moved, so overload costs nothing here.
 */
static void gather_flows(const struct healer *healer, struct route_mover *mover,
			 struct candidate *candidate)
{
	uint32_t count = healer->host_count;

	mover->cost.overload_price = 0;
	for (uint32_t batch = 0; batch < 2 * COPY_BATCHES &&
				 !balance_bandwidth_is_near(&candidate->balance, &healer->fresh);
	     batch++) {
		uint32_t part = batch % COPY_BATCHES;
		uint64_t moves = mover->moves;

		if (!part)
			route_mover_reset_turns(mover, healer->has_multicast, NULL);
		copy_hosts(healer, mover, count * part / COPY_BATCHES,
			   count * (part + 1) / COPY_BATCHES, COPY_IF_CHEAPER);
		if (moves != mover->moves)
			measure(healer, candidate);
	}
	mover->cost.overload_price = FIRST_OVERLOAD_PRICE;
}

static void lower_cost(const struct healer *healer, struct candidate *candidate)
{
	struct route_mover *mover = mover_for(healer, candidate->tables);
	double least = shortfall_of(healer, candidate);
	uint64_t work = 0;

	if (healer->can_copy)
		gather_flows(healer, mover, candidate);
	for (unsigned int pass = 0, idle = 0;
	     pass < MOST_PASSES && idle < IDLE_PASSES && work < MOST_WORK && !is_cancelled(healer);
	     pass++) {
		struct move_rules rules = rules_for(healer, &candidate->balance, pass);
		bool only_fills = !rules.any && !rules.relieve_overload;
		uint64_t moves = mover->moves;

		if (only_fills && !rules.fill_underused)
			break;
		route_mover_reset_turns(mover, healer->has_multicast,
					idle < 2 ? healer->depths : NULL);
		if (healer->can_copy && (rules.any || (!only_fills && pass % 2)))
			copy_hosts(healer, mover, 0, healer->host_count, COPY_IF_CHEAPER);
		work = move_singly(healer, mover, &rules, work);
		if (moves != mover->moves)
			measure(healer, candidate);
		if (only_fills && (mover->moves - moves) * LAST_FILL_SHARE <= mover->moves)
			break;
		if (!balance_peak_is_near(&candidate->balance, &healer->fresh))
			mover->cost.overload_price =
				MIN(2 * mover->cost.overload_price, HIGHEST_OVERLOAD_PRICE);
		idle = shortfall_of(healer, candidate) < least * PROGRESS ? 0 : idle + 1;
		least = MIN(least, shortfall_of(healer, candidate));
	}
	route_mover_destroy(mover);
}

/* A host whose fresh routes close a credit loop may get them once others have moved. */
static void copy_fresh_routes(const struct healer *healer, struct candidate *candidate,
			      enum copy_rule rule)
{
	struct route_mover *mover = mover_for(healer, candidate->tables);
	uint32_t batches = rule == COPY_ALL_ENTRIES ? 1 : COPY_BATCHES;
	bool goes_on = true;

	for (unsigned int round = 0; round < COPY_ROUNDS && goes_on; round++) {
		uint64_t moves = mover->moves;

		route_mover_reset_turns(mover, false, NULL);
		for (uint32_t batch = 0; batch < batches && goes_on; batch++) {
			uint64_t before = mover->moves;

			copy_hosts(healer, mover, healer->host_count * batch / batches,
				   healer->host_count * (batch + 1) / batches, rule);
			if (before != mover->moves)
				measure(healer, candidate);
			goes_on = shortfall_of(healer, candidate) > 0;
		}
		goes_on = goes_on && moves != mover->moves;
	}
	route_mover_destroy(mover);
}

/* Frozen switches need no check here, since healing never changes their rows. */
static bool can_be_written(const struct healer *healer, const struct tables *from,
			   const struct tables *to)
{
	return transition_is_lossless(from, to, healer->request->input.cancelled);
}

static bool delivers(const struct tables *tables)
{
	struct verdict verdict;

	verify_tables(tables, &(struct verify_options){ .threads = 1 }, &verdict);

	bool all_arrive = !verdict.missing_routes;

	verdict_clear(&verdict);
	return all_arrive;
}

/* Judges the tables with the verifier, which relies on nothing that healing computed. */
static bool is_safe(const struct healer *healer, const struct tables *tables)
{
	return (healer->are_sound ? verify_is_sound(tables, 1) : delivers(tables)) &&
	       (!healer->has_multicast || multicast_reserve_turns(NULL, tables));
}

static bool is_better(const struct healer *healer, const struct candidate *one,
		      const struct candidate *best)
{
	return !is_cancelled(healer) &&
	       shortfall_of(healer, one) <=
		       PROGRESS *
			       balance_shortfall(best->tables ? &best->balance : &healer->at_start,
						 &healer->fresh);
}

/*
 * If the candidate cannot be written directly without loss, tries to go through its interim tables.
 * Failing that, reduces it to the part that can be written.
 */
static void find_way_to(const struct healer *healer, struct candidate *candidate)
{
	struct tables *interim = candidate->interim, *goal = candidate->tables;
	bool is_direct = can_be_written(healer, healer->start, goal);

	if (!is_direct && interim && can_be_written(healer, interim, goal) &&
	    can_be_written(healer, healer->start, interim) && is_safe(healer, interim))
		return;
	tables_unref(interim);
	candidate->interim = NULL;
	if (is_direct)
		return;
	candidate->tables = transition_reach_without_loss(healer->start, goal,
							  healer->request->input.cancelled);
	tables_unref(goal);
	measure(healer, candidate);
	if (!can_be_written(healer, healer->start, candidate->tables))
		candidate_clear(candidate);
}

static void keep_better(const struct healer *healer, struct candidate *best,
			struct candidate *other)
{
	if (is_better(healer, other, best))
		find_way_to(healer, other);
	if (other->tables && is_better(healer, other, best) &&
	    !tables_have_same_rows(healer->start, other->tables) &&
	    is_safe(healer, other->tables)) {
		candidate_clear(best);
		*best = *other;
	} else {
		candidate_clear(other);
	}
}

static bool is_done(const struct healer *healer, const struct candidate *best)
{
	return is_cancelled(healer) ||
	       !balance_shortfall(best->tables ? &best->balance : &healer->at_start,
				  &healer->fresh);
}

static struct candidate copy_of_start(const struct healer *healer)
{
	struct candidate candidate = { tables_copy(healer->start), healer->at_start, NULL };

	candidate.balance.loads =
		xmemdup(healer->at_start.loads, healer->wiring->slot_count * sizeof(uint32_t));
	return candidate;
}

static bool keeps_frozen_rows(const struct healer *healer, const struct tables *tables)
{
	const bool *frozen = healer->request->frozen;

	for (uint32_t at = 0; frozen && at < healer->wiring->switch_count; at++)
		if (frozen[at] && memcmp(tables_row(tables, at), tables_row(healer->start, at),
					 tables->stride) != 0)
			return false;
	return true;
}

/*
 * Tables whose turns close no cycle with the fresh routes between hosts. NULL if they would change
 * nothing, or would change a frozen row.
 */
static struct tables *make_room_for_fresh(const struct healer *healer)
{
	struct tables *fresh = tables_under_vl_plan(healer->request->fresh, healer->start,
						    healer->start->topology);
	struct turns *wanted = scan_between_hosts(healer->wiring, fresh);

	tables_unref(fresh);
	tree_turns_reserve(wanted, healer->depths);

	struct tables *tables = make_room(healer->start, wanted, NULL);

	turns_destroy(wanted);
	if (keeps_frozen_rows(healer, tables) && !tables_have_same_rows(tables, healer->start))
		return tables;
	tables_unref(tables);
	return NULL;
}

/* One method of improving the tables. Unless it copies all entries, it ends with single moves. */
struct method {
	bool makes_room, copies;
	enum copy_rule rule;
};

static const struct method methods[] = {
	{ false, true, COPY_ALL_ENTRIES }, { true, true, COPY_ALL_ENTRIES },
	{ false, false, COPY_IF_CHEAPER }, { true, false, COPY_IF_CHEAPER },
	{ true, true, COPY_USED_ENTRIES },
};

/* with_room is optional. */
static void try_method(const struct healer *healer, const struct method *method,
		       const struct tables *with_room, struct candidate *best)
{
	struct candidate next = with_room ? candidate_create(healer, tables_copy(with_room)) :
					    copy_of_start(healer);

	next.interim = with_room ? UNCONST(struct tables, tables_ref(with_room)) : NULL;
	if (method->copies)
		copy_fresh_routes(healer, &next, method->rule);
	if (method->rule != COPY_ALL_ENTRIES)
		lower_cost(healer, &next);
	keep_better(healer, best, &next);
}

static bool fits_tree_turns(const struct healer *healer, const struct tables *tables)
{
	struct turns *turns = scan_by_plan(healer->wiring, tables);
	bool fits = tree_turns_reserve(turns, healer->depths);

	turns_destroy(turns);
	return fits;
}

static struct candidate search(const struct healer *healer, bool wants_fresh_order)
{
	/* On a tree, detours are easiest to remove before hosts use the cables that are back. */
	bool detours_go_first = healer->depths && !healer->request->fresh->vl_plan &&
				!fits_tree_turns(healer, healer->start) &&
				fits_tree_turns(healer, healer->request->fresh);
	struct candidate best = { 0 };
	struct tables *with_room = NULL;
	bool has_made_room = false;

	for (const struct method *method = methods; method < methods + ARRAY_SIZE(methods);
	     method++) {
		bool is_exact = method->rule == COPY_ALL_ENTRIES;

		if ((is_exact && !wants_fresh_order) || (detours_go_first && !method->makes_room) ||
		    (!healer->can_copy && (method->copies || method->makes_room)))
			continue;
		if (method->makes_room && !has_made_room)
			with_room = make_room_for_fresh(healer);
		has_made_room |= method->makes_room;
		/* With no room made, this would repeat the method before it. */
		if (method->makes_room && !with_room && !detours_go_first &&
		    method->rule != COPY_USED_ENTRIES)
			continue;
		try_method(healer, method, method->makes_room ? with_room : NULL, &best);
		if (is_cancelled(healer) || (is_done(healer, &best) && (best.tables || !is_exact)))
			break;
	}
	tables_unref(with_room);
	return best;
}

/* The last resort, since the fabric is unbalanced while the interim tables are in force. */
static struct table_sequence go_to_fresh(const struct healer *healer)
{
	struct tables *goal = tables_under_vl_plan(healer->request->fresh, healer->start,
						   healer->start->topology);
	struct table_sequence sequence =
		sequence_find(&healer->request->input, healer->wiring, goal);
	bool is_sound = true;

	for (unsigned int i = 0; is_sound && i < sequence.count; i++)
		is_sound = keeps_frozen_rows(healer, sequence.tables[i]) &&
			   is_safe(healer, sequence.tables[i]);
	if (!is_sound)
		sequence_clear(&sequence);
	tables_unref(goal);
	return sequence;
}

/* Takes the candidate's tables over. */
static void conclude(const struct healer *healer, struct candidate *best,
		     struct heal_result *result)
{
	const struct balance *balance = best->tables ? &best->balance : &healer->at_start;

	result->is_balanced = balance->peak <= healer->fresh.peak * PROMISED_PEAK &&
			      balance->permutation_bandwidth >=
				      healer->fresh.permutation_bandwidth * PROMISED_BANDWIDTH;
	if (!result->is_balanced && healer->can_copy)
		result->sequence = go_to_fresh(healer);
	if (result->sequence.count) {
		result->is_balanced = true;
		return;
	}
	if (best->interim)
		result->sequence.tables[result->sequence.count++] = best->interim;
	if (best->tables)
		result->sequence.tables[result->sequence.count++] = best->tables;
	best->tables = best->interim = NULL;
}

/* Whether all leaves have the same number of hosts, and no host that has routes is absent. */
static bool has_all_hosts(const struct healer *healer)
{
	const struct wiring *wiring = healer->wiring;

	for (uint32_t i = 1; i < wiring->leaf_count; i++)
		if (wiring->switches[wiring->leaves[i]].hosts !=
		    wiring->switches[wiring->leaves[0]].hosts)
			return false;
	for (unsigned int lid = 1; wiring->leaf_count && lid < wiring->lid_count; lid++)
		if (wiring->deliveries[lid] == NO_INDEX &&
		    (tables_row(healer->start, wiring->leaves[0])[lid] != NO_ROUTE ||
		     tables_row(healer->start, wiring->leaves[wiring->leaf_count - 1])[lid] !=
			     NO_ROUTE))
			return false;
	return true;
}

/*
 * Whether a shift in the host order congests, although with the fresh routes of a whole tree none
 * does.
 */
static bool loses_free_shifts(const struct healer *healer)
{
	struct routing_input input = healer->request->input;
	uint32_t count;

	if (healer->request->are_adopted || !healer->can_copy || !has_all_hosts(healer))
		return false;
	input.topology = healer->wiring->topology;

	uint32_t *order = host_order(&input, &count);
	bool loses = analysis_shift_congestion(healer->start, order) > 1 &&
		     analysis_shift_congestion(healer->request->fresh, order) == 1;

	free(order);
	return loses;
}

static void list_hosts(struct healer *healer)
{
	healer->hosts = xcalloc(healer->wiring->lid_count, sizeof(*healer->hosts));
	for (unsigned int lid = 1; lid < healer->wiring->lid_count; lid++)
		if (wiring_is_first_host_lid(healer->wiring, lid))
			healer->hosts[healer->host_count++] = lid;
	/* Moving the routes of neighbours together would pile up the flows of a shift. */
	rng_shuffle(&(struct rng){ 0 }, healer->hosts, healer->host_count);
}

/*
 * After a fault that has been mended, only the entries that the repair moved differ from fresh
 * ones. Moving them back is about the least that restores the balance, and takes no search.
 */
static struct candidate return_to_fresh_if_near(const struct healer *healer)
{
	const struct tables *start = healer->start, *fresh = healer->request->fresh;
	struct candidate best = { 0 };

	if (!healer->can_copy || tables_count_moved(start, fresh) * ENTRIES_PER_DIFFERENCE >
					 (uint64_t)healer->wiring->switch_count * start->stride)
		return best;

	struct tables *tables = tables_under_vl_plan(fresh, start, start->topology);
	struct candidate near = { tables, healer->fresh, NULL };

	/* An absent LID keeps its routes, so that it finds them when it returns. */
	for (unsigned int lid = 1; lid < start->stride; lid++)
		for (uint32_t at = 0; healer->wiring->deliveries[lid] == NO_INDEX &&
				      at < healer->wiring->switch_count;
		     at++)
			tables_row(tables, at)[lid] = tables_row(start, at)[lid];
	near.balance.loads = NULL;
	if (keeps_frozen_rows(healer, tables))
		keep_better(healer, &best, &near);
	else
		candidate_clear(&near);
	return best;
}

/* Fresh routes that were given other SLs may be safe on the present ones all the same. */
static bool fresh_routes_suit_sls(const struct healer *healer)
{
	const struct tables *start = healer->start, *fresh = healer->request->fresh;

	if (!fresh->vl_plan || !tables_sls_differ(start, fresh))
		return true;

	struct tables *tables = tables_under_vl_plan(fresh, start, start->topology);
	bool is_sound = verify_is_sound(tables, 1);

	tables_unref(tables);
	return is_sound;
}

static struct candidate heal(struct healer *healer)
{
	healer->can_copy = fresh_routes_suit_sls(healer);

	/* With the engine "file", a cable that has returned gets exactly the file's routes. */
	bool wants_fresh_order =
		!strcmp(healer->request->fresh_engine, "file") ?
			healer->can_copy &&
				balance_has_underused_link(&healer->at_start, &healer->fresh,
							   healer->wiring) :
			loses_free_shifts(healer);

	if (!wants_fresh_order && !balance_shortfall(&healer->at_start, &healer->fresh) &&
	    !balance_has_underused_link(&healer->at_start, &healer->fresh, healer->wiring))
		return (struct candidate){ 0 };
	healer->has_multicast = multicast_reserve_turns(NULL, healer->start);
	healer->are_sound = healer->has_multicast || verify_is_sound(healer->start, 1);

	struct candidate near = return_to_fresh_if_near(healer);

	if (near.tables)
		return near;
	healer->depths = healer->start->vl_plan ? NULL : tree_depths_find(&healer->request->input);
	healer->matches = matching_find(healer->wiring, healer->start, healer->request->fresh);
	list_hosts(healer);
	return search(healer, wants_fresh_order);
}

void heal_routes(const struct heal_request *request, struct heal_result *result)
{
	const struct topology *usable = usable_topology(request->input.topology);
	struct healer healer = {
		.request = request,
		.start = request->input.previous,
		.wiring = wiring_create(usable, 1),
	};

	healer.link_costs = wiring_link_costs(healer.wiring);
	healer.fresh = balance_measure(healer.wiring, healer.link_costs, request->fresh);
	healer.at_start = balance_measure(healer.wiring, healer.link_costs, healer.start);

	struct candidate best = heal(&healer);

	*result = (struct heal_result){
		.load = healer.at_start.max_load,
		.fresh_load = healer.fresh.max_load,
		.are_sound = healer.are_sound,
	};
	conclude(&healer, &best, result);
	if (is_cancelled(&healer)) {
		sequence_clear(&result->sequence);
		result->is_balanced = false;
	}
	candidate_clear(&best);
	balance_clear(&healer.fresh);
	balance_clear(&healer.at_start);
	free(healer.matches);
	free(healer.depths);
	free(healer.hosts);
	free(healer.link_costs);
	wiring_destroy(healer.wiring);
	topology_unref(usable);
}
