/*
 * Most changes need no wait for queued packets, and precedence.c orders those. batches.c orders
 * most others. What remains has several VLs, frozen switches, a loop, or no order without loss.
 *
 * For those, each step takes the entries that can change together: those whose turns, in any
 * mixture with the present ones, close no cycle. A route that works is only moved to a switch whose
 * own route works, so it loses no packet. When no more can change that way, the old entries that
 * conflict with the new tables are invalidated, and the rest is written once their packets are
 * gone.
 */
#include "routing/transition/transition.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/transition/advance.h"
#include "routing/transition/batches.h"
#include "routing/transition/precedence.h"
#include "routing/transition/step_turns.h"
#include "routing/turns/route_turns.h"
#include "routing/turns/scan.h"

/* If no old entry that differs leads to a switch, every mixture is a part of the new tables. */
static bool only_fills_gaps(const struct wiring *wiring, const struct patch *old)
{
	PATCH_FOR_EACH_BLOCK(block, old)
		PATCH_FOR_EACH_DIFFERENCE(lid, old, block)
			if (wiring_next(wiring, block->switch_index,
					block->ports[lid % LFT_BLOCK_LIDS]) != NO_INDEX)
				return false;
	return true;
}

static void write_all_at_once(struct update *update)
{
	update_begin_step(update, false);
	if (!update->transition->partial)
		return;
	PATCH_FOR_EACH_BLOCK(block, &update->now) {
		uint32_t at = block->switch_index;

		for (unsigned int i = 0, lid = block->first_lid; i < LFT_BLOCK_LIDS; i++, lid++)
			if (block->ports[i] != update_goal(update, at, lid))
				update_list_write(update, at, lid, update_goal(update, at, lid));
	}
}

/* Takes out of the goal whatever would feed a frozen entry, or be fed by it. */
static void isolate_entry(struct update *update, struct patch *goal, const bool *frozen,
			  uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = update->wiring;

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t other = wiring->neighbours[slot];

		if (frozen[other] ||
		    (wiring_port_of(wiring, slot) != *patch_entry(goal, at, lid) &&
		     wiring_next(wiring, other, *patch_entry(goal, other, lid)) != at))
			continue;
		patch_keep(&update->now, other, lid);
		patch_keep(&update->next, other, lid);
		patch_keep(goal, other, lid);
		*patch_entry(goal, other, lid) = NO_ROUTE;
	}
}

/* No write can take away a turn from one frozen switch through another. */
static bool admit_turns_among_frozen(struct update *update, const bool *frozen)
{
	const struct wiring *wiring = update->wiring;
	bool fits = true;

	acyclic_begin_trial(update->turn_set);
	for (uint32_t at = 0; !update->goal->vl_plan && at < wiring->switch_count; at++) {
		for (unsigned int lid = 0; fits && frozen[at] && lid < update->goal->stride;
		     lid++) {
			uint8_t port = update_goal(update, at, lid);
			uint32_t next = wiring_next(wiring, at, port);

			fits = next == NO_INDEX || !frozen[next] ||
			       mixture_visit_onward(&update->mixture, at, port, lid,
						    acyclic_admitter(update->turn_set));
		}
	}
	return acyclic_end_trial(update->turn_set, fits);
}

/* The turn set holds the turns of the new tables, and then those of the goal too. */
static void isolate_frozen(struct update *update, struct tables *partial_goal, const bool *frozen)
{
	struct patch new = patch_create(update->now.base);
	struct patch goal = patch_compare(partial_goal, new.base);
	struct mixture both = mixture_create(update->wiring, &goal, &new);

	for (unsigned int lid = 0; lid < partial_goal->stride; lid++) {
		acyclic_begin_trial(update->turn_set);
		if (acyclic_end_trial(
			    update->turn_set,
			    mixture_visit(&both, lid, acyclic_admitter(update->turn_set))))
			continue;
		for (uint32_t at = 0; at < update->wiring->switch_count; at++)
			if (frozen[at] &&
			    *patch_entry(&goal, at, lid) != *patch_entry(&new, at, lid))
				isolate_entry(update, &goal, frozen, at, lid);
	}
	patch_write(&goal, partial_goal);
	mixture_clear(&both);
	patch_clear(&goal);
	patch_clear(&new);
	update_list_backlogs(update);
}

/* Reading all routes under a VL plan takes long, so a set that covers them is tried first. */
static bool start_turn_set(struct update *update, const struct acyclic_turn_set *both)
{
	if (!both || !update->goal->vl_plan)
		return update_reset_turns_to_now(update);
	update->turn_set = acyclic_create(turns_create(update->wiring, update->goal->vl_plan));
	turns_merge(update->turn_set->known, both->known);
	return true;
}

static void take_steps(struct update *update, struct tables *partial_goal,
		       const struct transition_request *request)
{
	const bool *frozen = request->frozen;
	bool started_safe = start_turn_set(update, request->both);

	if (started_safe)
		advance_without_loss(update);
	if ((started_safe && !update->left) || update_is_cancelled(update))
		return;
	if (update_reset_turns(update, update->goal)) {
		advance_by_dropping(update);
		return;
	}

	bool new_are_safe = partial_goal && update_reset_turns(update, update->now.base);

	/* Safe tables can wait for the frozen switches. Unsafe ones do so only if they must. */
	if (!new_are_safe && !update->in_doubt) {
		advance_by_fronts(update);
	} else if (!started_safe && new_are_safe && frozen &&
		   admit_turns_among_frozen(update, frozen)) {
		isolate_frozen(update, partial_goal, frozen);
		advance_by_dropping(update);
	} else {
		update->transition->keeps_loop = !started_safe;
	}
}

static void list_blocks(struct transition *transition, const struct patch *old)
{
	transition->blocks = xcalloc(old->count, sizeof(*transition->blocks));
	PATCH_FOR_EACH_BLOCK_IN_ORDER(block, old)
		if (memcmp(block->ports, patch_base_ports(old, block), LFT_BLOCK_LIDS) != 0)
			transition->blocks[transition->block_count++] =
				(struct transition_block){ block->switch_index, block->first_lid };
}

/* The new tables with the old rows of the frozen switches, or NULL if those rows are the same. */
static struct tables *keep_frozen_rows(const struct patch *old, const bool *frozen)
{
	struct tables *goal = NULL;

	PATCH_FOR_EACH_BLOCK(block, old) {
		if (!frozen || !frozen[block->switch_index] || !patch_differences(old, block))
			continue;
		goal = goal ? goal : tables_copy(old->base);
		memcpy(tables_row(goal, block->switch_index) + block->first_lid, block->ports,
		       LFT_BLOCK_LIDS);
	}
	return goal;
}

/*
 * Visiting the neighbours of each changed entry is quicker than reading all tables, unless very
 * many entries change.
 */
static void add_old_turns(struct turns *turns, const struct patch *old)
{
	const struct wiring *wiring = turns->wiring;
	const struct mixture as_old = { .wiring = wiring,
					.base = old->base,
					.sides = { old, old } };
	uint64_t changes = 0;

	PATCH_FOR_EACH_BLOCK(block, old)
		changes += (unsigned int)__builtin_popcountll(patch_differences(old, block));
	if (changes * wiring->width > (uint64_t)wiring->switch_count * old->base->stride) {
		struct tables *tables = tables_copy(old->base);

		patch_write(old, tables);
		free(scan_tables(turns, tables));
		tables_unref(tables);
	} else {
		PATCH_FOR_EACH_BLOCK(block, old)
			PATCH_FOR_EACH_DIFFERENCE(lid, old, block)
				mixture_visit_port(&as_old, block->switch_index,
						   block->ports[lid % LFT_BLOCK_LIDS], lid,
						   turns_collector(turns));
	}
}

static bool cuts_off_host(const struct wiring *wiring, const struct patch *old)
{
	PATCH_FOR_EACH_BLOCK(block, old)
		PATCH_FOR_EACH_DIFFERENCE(lid, old, block)
			if (wiring_is_host_lid(wiring, lid) &&
			    !patch_route_arrives(old, wiring, block->switch_index, lid))
				return true;
	return false;
}

/*
 * Tables that have no credit loop on one VL have none under any VL plan, so the plan is ignored. A
 * host that is out of reach must not be kept waiting for batches.
 */
static bool plan_on_one_vl(struct transition *transition, const struct wiring *wiring,
			   const struct transition_request *request)
{
	const struct patch *old = request->old;
	struct turns *new = request->counted ? counted_turns_in_use(request->counted, wiring) :
					       scan_on_one_vl(wiring, old->base);
	struct acyclic_turn_set *both = acyclic_create(turns_copy(new));

	add_old_turns(both->known, old);

	bool is_planned = precedence_add_steps(transition, old, both, true);

	if (!is_planned && !turns_have_cycle(new) && !cuts_off_host(wiring, old))
		is_planned = batches_add_steps(transition, old, new, request->cancelled);
	acyclic_destroy(both);
	turns_destroy(new);
	return is_planned;
}

static void plan_step_by_step(struct transition *transition, const struct wiring *wiring,
			      const struct transition_request *request, struct tables *partial_goal,
			      bool has_doubt)
{
	const struct patch *old = request->old;
	struct update update = {
		.wiring = wiring,
		.transition = transition,
		.goal = partial_goal ? partial_goal : old->base,
		.now = patch_copy(old, old->base),
		.counted = request->counted,
		.in_doubt = has_doubt ? request->in_doubt : NULL,
		.cancelled = request->cancelled,
	};

	if (!has_doubt && only_fills_gaps(wiring, old)) {
		write_all_at_once(&update);
	} else {
		update_start(&update);
		take_steps(&update, partial_goal, request);
	}
	if (!transition->step_count)
		update_begin_step(&update, false);
	update_sort_writes(&update);
	update_finish(&update);
}

static bool take_one_step(struct transition *transition)
{
	transition->steps = xcalloc(1, sizeof(*transition->steps));
	transition->step_count = 1;
	return true;
}

/*
 * Whether the wiring has every cable that a changing old entry names. The entries of a LID that was
 * absent may name a cable that has been avoided since.
 */
static bool has_all_old_cables(const struct wiring *wiring, const struct patch *old)
{
	const struct topology *topology = old->base->topology;

	PATCH_FOR_EACH_BLOCK(block, old) {
		const struct node *node = topology_switch(topology, block->switch_index);

		PATCH_FOR_EACH_DIFFERENCE(lid, old, block) {
			uint8_t port = block->ports[lid % LFT_BLOCK_LIDS];

			if (port <= node->port_count &&
			    wiring_next(wiring, block->switch_index, port) == NO_INDEX &&
			    topology_joins_switches(topology, node->first_port + port))
				return false;
		}
	}
	return true;
}

/* Tries to plan from the turns that the request brings, without reading the topology. */
static bool plan_from_known_turns(struct transition *transition,
				  const struct transition_request *request)
{
	const struct patch *old = request->old;

	if (!transition->block_count ||
	    (request->both && only_fills_gaps(request->both->known->wiring, old)))
		return take_one_step(transition);
	return request->both && !old->base->vl_plan &&
	       precedence_add_steps(transition, old, request->both, true);
}

static void plan_request(struct transition *transition, const struct transition_request *request)
{
	const struct tables *new = request->old->base;
	struct tables *partial_goal = keep_frozen_rows(request->old, request->frozen);
	/* Turns on several VLs cannot be told from one entry. */
	bool has_doubt = request->in_doubt && request->in_doubt->count && !new->vl_plan;

	if (has_doubt && !partial_goal)
		partial_goal = tables_copy(new);
	*transition = (struct transition){ .partial = partial_goal };
	list_blocks(transition, request->old);
	if (!partial_goal && plan_from_known_turns(transition, request))
		return;

	struct wiring *wiring = wiring_create(new->topology, request->threads);

	if (partial_goal || only_fills_gaps(wiring, request->old) ||
	    (request->both && new->vl_plan) || !plan_on_one_vl(transition, wiring, request))
		plan_step_by_step(transition, wiring, request, partial_goal, has_doubt);
	tables_unref(partial_goal);
	wiring_destroy(wiring);
}

void transition_plan_patch(struct transition *transition, const struct transition_request *request)
{
	struct transition_request checked = *request;

	/* The set would treat an entry that names a cable it lacks as leading nowhere. */
	if (request->both && !has_all_old_cables(request->both->known->wiring, request->old))
		checked.both = NULL;
	plan_request(transition, &checked);
	if (request->finds_turns)
		step_turns_find(transition, &checked);
}

void transition_plan(struct transition *transition, const struct tables *old,
		     const struct tables *new, const bool *frozen, unsigned int threads)
{
	struct patch patch = patch_compare(old, new);

	transition_plan_patch(transition, &(struct transition_request){ .old = &patch,
									.frozen = frozen,
									.threads = threads });
	patch_clear(&patch);
}

bool transition_is_lossless(const struct tables *old, const struct tables *new,
			    const atomic_bool *cancelled)
{
	struct patch patch = patch_compare(old, new);
	struct transition transition;

	transition_plan_patch(&transition, &(struct transition_request){ .old = &patch,
									 .cancelled = cancelled,
									 .threads = 1 });

	bool is_lossless = !transition.invalidated && !(cancelled && *cancelled);

	transition_clear(&transition);
	patch_clear(&patch);
	return is_lossless;
}

struct tables *transition_reach_without_loss(const struct tables *old, const struct tables *new,
					     const atomic_bool *cancelled)
{
	struct wiring *wiring = wiring_create(new->topology, 1);
	struct transition steps = { 0 };
	struct update update = {
		.wiring = wiring,
		.transition = &steps,
		.goal = new,
		.now = patch_compare(old, new),
		.cancelled = cancelled,
	};

	update_start(&update);
	if (update_reset_turns_to_now(&update))
		advance_without_loss(&update);
	else
		advance_by_fronts(&update);

	struct tables *reached = tables_copy(new);

	patch_write(&update.now, reached);
	update_finish(&update);
	transition_clear(&steps);
	wiring_destroy(wiring);
	return reached;
}

/* Without the entries that lead to another switch, except in frozen rows, and without a VL plan. */
static struct tables *keep_last_hops(const struct wiring *wiring, const struct tables *held,
				     const bool *frozen)
{
	struct tables *bare = tables_create(held->topology);

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		for (unsigned int lid = 0; lid < bare->stride; lid++)
			if (frozen[at] ||
			    wiring_next(wiring, at, tables_row(held, at)[lid]) == NO_INDEX)
				tables_row(bare, at)[lid] = tables_row(held, at)[lid];
	return bare;
}

uint64_t transition_break_credit_loops(struct tables *held, const bool *frozen,
				       unsigned int threads)
{
	struct wiring *wiring = wiring_create(held->topology, threads);
	struct tables *bare = keep_last_hops(wiring, held, frozen);
	struct transition drops = { 0 };
	struct update update = { .wiring = wiring,
				 .transition = &drops,
				 .goal = bare,
				 .now = patch_compare(held, bare) };

	update_start(&update);
	if (!update_reset_turns_to_now(&update) && update_reset_turns(&update, bare)) {
		advance_drop_conflicts(&update);
		patch_write(&update.now, held);
	}

	uint64_t invalidated = drops.invalidated;

	update_finish(&update);
	transition_clear(&drops);
	tables_unref(bare);
	wiring_destroy(wiring);
	return invalidated;
}

void transition_clear(struct transition *transition)
{
	for (size_t i = 0; i < transition->step_count; i++) {
		free(transition->steps[i].writes);
		route_turns_unref(transition->steps[i].turns);
	}
	free(transition->steps);
	free(transition->blocks);
	*transition = (struct transition){ 0 };
}
