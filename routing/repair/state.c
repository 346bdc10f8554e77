#include "routing/repair/state.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "routing/graph/usable.h"
#include "routing/multicast/multicast.h"
#include "routing/repair/change_proof.h"
#include "routing/repair/delta_repair.h"
#include "routing/repair/repair.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/column.h"
#include "routing/turns/scan.h"

/* Limits the memory for turn counts: every switch gets as many slots as the widest has ports. */
enum { MOST_TURN_COUNTS = 64 << 20 };

static void release_wiring(struct wiring *wiring)
{
	topology_unref(wiring->topology);
	wiring_destroy(wiring);
}

static bool can_follow(const struct wiring *wiring)
{
	return wiring->component_count == 1 &&
	       (size_t)wiring->slot_count * wiring->width <= MOST_TURN_COUNTS;
}

static void find_depths(struct routing_state *state, const struct wiring *wiring,
			const struct routing_options *options)
{
	free(state->depths);
	state->depths =
		tree_depths_find(&(struct routing_input){ wiring->topology, options, NULL, NULL });
	state->hosts_at_depths = wiring->host_count;
}

struct routing_state *routing_state_create_for_repairs(const struct tables *tables,
						       const struct routing_options *options)
{
	struct wiring *wiring = wiring_create(usable_topology(tables->topology), options->threads);

	if (!can_follow(wiring)) {
		release_wiring(wiring);
		return NULL;
	}

	struct routing_state *state = xcalloc(1, sizeof(*state));

	state->tables = tables_ref(tables);
	state->wiring = wiring;
	state->loads = columns_count_loads(wiring, tables, EVERY_LID);
	if (tables->vl_plan) {
		state->planned_turns = scan_by_plan(wiring, tables);
	} else {
		state->turns = counted_turns_create(wiring, tables);
		find_depths(state, wiring, options);
	}
	return state;
}

struct routing_state *routing_state_create(const struct tables *tables,
					   const struct routing_options *options)
{
	return tables->vl_plan ? NULL : routing_state_create_for_repairs(tables, options);
}

static void drop_both_turns(struct routing_state *state)
{
	acyclic_destroy(state->both_turns);
	wiring_destroy(state->all_cables);
	state->both_turns = NULL;
	state->all_cables = NULL;
}

void routing_state_destroy(struct routing_state *state)
{
	if (!state)
		return;
	drop_both_turns(state);
	tables_unref(state->tables);
	tables_unref(state->before);
	tables_unref(state->spare);
	patch_clear(&state->undo);
	turns_destroy(state->planned_turns);
	departed_rows_clear(&state->departed);
	release_wiring(state->wiring);
	counted_turns_clear(&state->turns);
	full_fabric_destroy(state->full_fabric);
	free(state->loads);
	free(state->depths);
	free(state);
}

bool routing_state_max_load(const struct routing_state *state, uint32_t *load)
{
	const struct topology *topology = state->wiring->topology;

	for (unsigned int lid = 2; lid <= topology->top_lid; lid++)
		if (topology->lid_ports[lid] != NO_INDEX &&
		    topology->lid_ports[lid] == topology->lid_ports[lid - 1])
			return false;
	*load = 0;
	for (uint32_t slot = 0; slot < state->wiring->slot_count; slot++)
		*load = MAX(*load, state->loads[slot]);
	return true;
}

void routing_state_set_before(struct routing_state *state, const struct tables *before)
{
	drop_both_turns(state);
	tables_unref(state->before);
	state->before = tables_ref(before);
	state->keeps_shape = true;
	patch_clear(&state->undo);
	state->undo = patch_compare(before, state->tables);
}

/* If nobody else uses the tables before the last change, they become the spare copy. */
static void recycle_before(struct routing_state *state)
{
	struct tables *before = UNCONST(struct tables, state->before);

	state->before = NULL;
	if (!before || state->spare || !state->keeps_shape || before->vl_plan ||
	    before->references > 1) {
		tables_unref(before);
		return;
	}
	PATCH_FOR_EACH_BLOCK(block, &state->undo)
		memcpy(tables_row(before, block->switch_index) + block->first_lid,
		       patch_base_ports(&state->undo, block), LFT_BLOCK_LIDS);
	free(before->turn_bits);
	before->turn_bits = NULL;
	state->spare = before;
}

void routing_state_prepare(struct routing_state *state)
{
	drop_both_turns(state);
	recycle_before(state);
	if (!state->spare && !state->tables->vl_plan)
		state->spare = tables_copy(state->tables);
}

/* The present entries in private tables for the next topology. */
static struct tables *carry_tables_over(struct routing_state *state, const struct delta *delta,
					const struct topology *topology)
{
	struct tables *tables = state->spare;
	bool keeps_top = state->tables->topology->top_lid == topology->top_lid;

	state->spare = NULL;
	state->keeps_shape = keeps_top && delta->same_switches;
	if (!tables || !keeps_top || delta->new_switch_count) {
		tables_unref(tables);
		return tables_carry_over(state->tables, topology);
	}
	if (!delta->same_switches)
		delta_move_rows(delta, tables->ports, tables->stride);
	topology_unref(tables->topology);
	tables->topology = topology_ref(topology);
	return tables;
}

/* Returns the state's new tables, which are still equal to those before. */
static struct tables *begin_change(struct routing_state *state, const struct delta *delta,
				   const struct topology *topology)
{
	drop_both_turns(state);
	recycle_before(state);

	struct tables *tables = carry_tables_over(state, delta, topology);

	patch_reset(&state->undo, tables);
	state->before = state->tables;
	state->tables = tables;
	return tables;
}

static void carry_counted_turns_over(struct routing_state *state, const struct delta *delta)
{
	struct counted_turns *turns = &state->turns;
	size_t words = (size_t)turns->width * turns->words * sizeof(uint64_t);

	for (unsigned int lid = state->tables->topology->top_lid + 1U;
	     lid <= state->before->topology->top_lid; lid++)
		counted_turns_remove_lid(turns, delta->before, state->before, lid);
	if (!delta->same_switches) {
		turns->counts = delta_renumber(
			delta, turns->counts, sizeof(*turns->counts) * turns->width * turns->width);
		turns->bits = delta_renumber(delta, turns->bits, words);
		turns->inputs = delta_renumber(delta, turns->inputs, words);
	}
	for (size_t i = 0; i < delta->changed_count; i++)
		counted_turns_recount(turns, delta->after, state->tables, delta->changed_slots[i]);
}

static void carry_planned_turns_over(struct turns *turns, const struct delta *delta)
{
	turns->bits = delta_renumber(delta, turns->bits,
				     sizeof(*turns->bits) * turns->switch_lanes * turns->words);
	turns->wiring = delta->after;
	turns->lane_count = delta->after->slot_count * turns->vls;
	for (size_t i = 0; i < delta->changed_count; i++)
		turns_remove_slot(turns, delta->changed_slots[i]);
}

/* Carries the turns and loads over to the new cables, with the entries as they were. */
static void carry_counts_over(struct routing_state *state, const struct delta *delta)
{
	if (state->planned_turns)
		carry_planned_turns_over(state->planned_turns, delta);
	else
		carry_counted_turns_over(state, delta);
	state->loads =
		delta_renumber(delta, state->loads, delta->after->width * sizeof(*state->loads));
	if (!delta_keeps_cables(delta)) {
		full_fabric_destroy(state->full_fabric);
		state->full_fabric = NULL;
	}
}

/* Finding depths reads the whole graph, so a loss keeps them. Many new hosts may change them. */
static void update_depths(struct routing_state *state, const struct delta *delta,
			  const struct routing_options *options)
{
	const struct wiring *wiring = delta->after;

	if (delta->new_switch_count || wiring->host_count > 2 * state->hosts_at_depths)
		find_depths(state, wiring, options);
	else if (state->depths)
		delta_move_rows(delta, state->depths, sizeof(*state->depths));
}

/* Returns a new set, which the caller owns. */
static struct turns *turns_in_use(const struct routing_state *state, const struct wiring *wiring)
{
	return state->planned_turns ? turns_copy(state->planned_turns) :
				      counted_turns_in_use(&state->turns, wiring);
}

static bool prove(struct routing_state *state, const struct delta *delta, struct tables *tables)
{
	if (!change_delivers(delta, &state->undo))
		return false;
	if (!state->planned_turns)
		counted_turns_follow(&state->turns, delta->after, &state->undo, PATCH_TO_BASE);
	else if (!change_add_turns(state->planned_turns, &state->undo))
		return false;

	struct turns *turns = turns_in_use(state, delta->after);
	bool has_same_turns =
		delta_keeps_cables(delta) &&
		(state->before->turn_bits ?
			 !memcmp(state->before->turn_bits, turns->bits,
				 (size_t)turns->lane_count * turns->words * sizeof(*turns->bits)) :
			 !state->undo.count);
	bool is_sound = has_same_turns || !turns_have_cycle(turns);
	bool has_room = has_same_turns || !state->undo.count ||
			tree_turns_suit_multicast(turns, state->depths);

	tables->turn_bits = turns->bits;
	turns->bits = NULL;
	turns_destroy(turns);
	return is_sound && (has_room || multicast_reserve_turns(NULL, tables));
}

static uint64_t count_moved(const struct patch *undo)
{
	uint64_t moved = 0;

	PATCH_FOR_EACH_BLOCK(block, undo)
		moved += tables_count_moved_in_block(block->ports, patch_base_ports(undo, block));
	return moved;
}

/* A VL plan has SLs and port classes only for what was there when it was made. */
static bool plan_covers(const struct tables *tables, const struct delta *delta)
{
	const struct wiring *wiring = delta->after;
	const uint8_t *classes = tables->vl_plan->port_classes;

	for (size_t i = 0; classes && i < delta->changed_count; i++)
		if (wiring->neighbours[delta->changed_slots[i]] != NO_INDEX &&
		    !classes[wiring_port_index(wiring, delta->changed_slots[i])])
			return false;
	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		uint32_t slot = wiring->deliveries[lid];

		if (delta->lid_stays[lid] || slot == NO_INDEX)
			continue;

		uint32_t port = wiring_port_index(wiring, slot);

		/* The switch's own packets stand for those of an end port of the same class. */
		if (classes && classes[port] != classes[port - wiring_port_of(wiring, slot)])
			return false;
	}
	return !delta->new_switch_count;
}

/* Whether a cable that routes must leave is still there, as one that is drained is. */
static bool leaves_working_cable(const struct delta *delta, const struct topology *topology)
{
	for (size_t i = 0; i < delta->changed_count; i++)
		if (delta->after->neighbours[delta->changed_slots[i]] == NO_INDEX &&
		    topology_joins_switches(
			    topology, wiring_port_index(delta->after, delta->changed_slots[i])))
			return true;
	return false;
}

/*
 * Packets go on using a drained cable until their entries are written. A repair that respects their
 * turns too can be written without waiting for them. NULL if no such cable is left.
 */
static struct turns *turns_with_drained_cables(struct routing_state *state,
					       const struct delta *delta)
{
	if (!delta->same_switches || !leaves_working_cable(delta, state->tables->topology))
		return NULL;
	state->all_cables = wiring_create(state->tables->topology, 1);

	struct turns *turns = turns_in_use(state, delta->before);

	turns->wiring = state->all_cables;
	for (size_t i = 0; i < delta->changed_count; i++)
		if (state->all_cables->reverses[delta->changed_slots[i]] !=
		    delta->before->reverses[delta->changed_slots[i]])
			turns_remove_slot(turns, delta->changed_slots[i]);
	return turns;
}

static bool follow_delta(struct routing_state *state, const struct routing_input *in,
			 const struct delta *delta, const struct topology *topology,
			 struct repair_report *report)
{
	struct tables *tables = begin_change(state, delta, topology);

	if (tables->vl_plan &&
	    !(plan_covers(tables, delta) && repair_plan_suits(in, tables->vl_plan)))
		return false;

	struct broken_routes broken =
		broken_routes_find(delta, state->before, &state->turns, state->loads);
	struct turns *with_drained = turns_with_drained_cables(state, delta);

	departed_rows_note(&state->departed, delta, state->before);
	carry_counts_over(state, delta);
	if (!tables->vl_plan)
		update_depths(state, delta, in->options);
	state->both_turns =
		acyclic_create(with_drained ? with_drained : turns_in_use(state, delta->after));

	bool repaired = delta_repair(&(struct delta_repair){
		.input = in,
		.delta = delta,
		.broken = &broken,
		.tables = tables,
		.undo = &state->undo,
		.turn_set = state->both_turns,
		.departed = &state->departed,
		.depths = state->depths,
		.loads = state->loads,
		.full_fabric = &state->full_fabric,
	});
	double start = clock_seconds();

	repaired = repaired && prove(state, delta, tables);
	*report = (struct repair_report){ count_moved(&state->undo), clock_seconds() - start };
	if (!with_drained && leaves_working_cable(delta, topology))
		drop_both_turns(state);
	broken_routes_clear(&broken);
	return repaired;
}

bool routing_state_repair(struct routing_state *state, const struct routing_input *in,
			  const struct topology *topology, struct repair_report *report)
{
	struct wiring *before = state->wiring;
	struct wiring *after = wiring_create(topology_ref(in->topology), in->options->threads);
	bool repaired = false;

	if (can_follow(after) && after->width == before->width) {
		struct delta delta = delta_create(before, after);

		/* Where most switches are new, fresh routes are better, and move few. */
		repaired = 2 * delta.new_switch_count <= after->switch_count &&
			   follow_delta(state, in, &delta, topology, report);
		delta_clear(&delta);
	}
	release_wiring(before);
	state->wiring = after;
	return repaired;
}

struct tables *routing_state_begin_moves(struct routing_state *state)
{
	return begin_change(state, &(struct delta){ .same_switches = true },
			    state->tables->topology);
}

bool routing_state_prove_moves(struct routing_state *state, struct tables *tables,
			       struct repair_report *report)
{
	struct delta delta = delta_create(state->wiring, state->wiring);
	double start = clock_seconds();
	bool is_sound = prove(state, &delta, tables);

	*report = (struct repair_report){ count_moved(&state->undo), clock_seconds() - start };
	delta_clear(&delta);
	return is_sound;
}
