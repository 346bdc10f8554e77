#include "routing/repair/state.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "routing/graph/usable.h"
#include "routing/multicast/multicast.h"
#include "routing/repair/change_proof.h"
#include "routing/repair/delta_repair.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/column.h"

/* One switch with very many ports makes room for as many on all the others. */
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

struct routing_state *routing_state_create(const struct tables *tables,
					   const struct routing_options *options)
{
	if (tables->plan)
		return NULL;

	struct wiring *wiring = wiring_create(usable_topology(tables->topology), options->threads);

	if (!can_follow(wiring)) {
		release_wiring(wiring);
		return NULL;
	}

	struct routing_state *state = xcalloc(1, sizeof(*state));

	state->tables = tables_ref(tables);
	state->wiring = wiring;
	state->turns = counted_turns_create(wiring, tables);
	state->loads = columns_count_loads(wiring, tables, EVERY_LID);
	find_depths(state, wiring, options);
	return state;
}

void routing_state_destroy(struct routing_state *state)
{
	if (!state)
		return;
	tables_unref(state->tables);
	tables_unref(state->before);
	patch_clear(&state->undo);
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

/* Once nobody else uses the tables before last, a few blocks bring them up to date. */
static struct tables *copy_tables(struct routing_state *state, const struct delta *delta,
				  const struct topology *topology)
{
	struct tables *tables = UNCONST(struct tables, state->before);
	bool was_alike = state->keeps_shape;

	state->before = NULL;
	state->keeps_shape =
		delta->same_switches && state->tables->topology->top_lid == topology->top_lid;
	if (!was_alike || !state->keeps_shape || tables->references > 1) {
		tables_unref(tables);
		return tables_carry_over(state->tables, topology);
	}
	PATCH_FOR_EACH_BLOCK(block, &state->undo)
		memcpy(tables_row(tables, block->switch_index) + block->first_lid,
		       patch_base_ports(&state->undo, block), LFT_BLOCK_LIDS);
	topology_unref(tables->topology);
	tables->topology = topology_ref(topology);
	free(tables->turn_bits);
	tables->turn_bits = NULL;
	return tables;
}

static void renumber_loads(struct routing_state *state, const struct delta *delta)
{
	uint32_t width = delta->after->width;
	uint32_t *loads = xcalloc(delta->after->slot_count, sizeof(*loads));

	for (size_t at = 0; at < delta->after->switch_count; at++)
		if (delta->old_indices[at] != NO_INDEX)
			memcpy(loads + at * width,
			       state->loads + (size_t)delta->old_indices[at] * width,
			       width * sizeof(*loads));
	free(state->loads);
	state->loads = loads;
}

/* To the new cables, with the entries as they were. */
static void carry_counts_over(struct routing_state *state, const struct delta *delta,
			      const struct tables *carried)
{
	for (unsigned int lid = carried->topology->top_lid + 1U;
	     lid <= state->tables->topology->top_lid; lid++)
		counted_turns_remove_lid(&state->turns, delta->before, state->tables, lid);
	if (!delta->same_switches) {
		counted_turns_renumber(&state->turns, delta->old_indices,
				       delta->after->switch_count);
		renumber_loads(state, delta);
	}
	for (size_t i = 0; i < delta->changed_count; i++)
		counted_turns_recount(&state->turns, delta->after, carried,
				      delta->changed_slots[i]);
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
	else if (state->depths && !delta->same_switches)
		for (uint32_t at = 0; at < wiring->switch_count; at++)
			state->depths[at] = state->depths[delta->old_indices[at]];
}

static bool prove(struct routing_state *state, const struct delta *delta, struct tables *tables)
{
	counted_turns_follow(&state->turns, delta->after, &state->undo, PATCH_TO_BASE);

	struct turns *turns = counted_turns_in_use(&state->turns, delta->after);
	bool has_same_turns =
		delta_keeps_cables(delta) && state->before->turn_bits &&
		!memcmp(state->before->turn_bits, turns->bits,
			(size_t)turns->lane_count * turns->words * sizeof(*turns->bits));
	bool is_sound = change_delivers(delta, &state->undo) &&
			(has_same_turns || !turns_have_cycle(turns));

	tables->turn_bits = turns->bits;
	turns->bits = NULL;
	turns_destroy(turns);
	/* On a tree, the turns that go up and then down make room for multicast. */
	return is_sound && (state->depths || has_same_turns || !state->undo.count ||
			    multicast_reserve_turns(NULL, tables));
}

static uint64_t count_moved(const struct patch *undo)
{
	uint64_t moved = 0;

	PATCH_FOR_EACH_BLOCK(block, undo)
		moved += tables_count_moved_in_block(block->ports, patch_base_ports(undo, block));
	return moved;
}

static bool follow_delta(struct routing_state *state, const struct routing_input *in,
			 const struct delta *delta, const struct topology *topology,
			 struct repair_report *report)
{
	struct broken_routes broken = broken_routes_find(delta, state->tables, state->loads);
	struct tables *tables = copy_tables(state, delta, topology);

	carry_counts_over(state, delta, tables);
	update_depths(state, delta, in->options);
	patch_clear(&state->undo);
	state->undo = patch_create(tables);
	state->before = state->tables;
	state->tables = tables;

	bool repaired = delta_repair(&(struct delta_repair){
		.input = in,
		.delta = delta,
		.broken = &broken,
		.tables = tables,
		.undo = &state->undo,
		.turns = &state->turns,
		.depths = state->depths,
		.loads = state->loads,
		.full_fabric = &state->full_fabric,
	});
	double start = clock_seconds();

	repaired = repaired && prove(state, delta, tables);
	*report = (struct repair_report){ count_moved(&state->undo), clock_seconds() - start };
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
	struct tables *tables = copy_tables(state, &(struct delta){ .same_switches = true },
					    state->tables->topology);

	patch_clear(&state->undo);
	state->undo = patch_create(tables);
	state->before = state->tables;
	state->tables = tables;
	return tables;
}

/* sign wraps round to take the routes away. */
static void count_column(struct routing_state *state, struct column *column,
			 const struct tables *tables, unsigned int lid, uint32_t sign)
{
	column_follow(column, tables, lid, FROM_HOSTS);
	column_count_flows(column);
	for (uint32_t i = 1; i < column->count; i++)
		state->loads[column_slot(column, column->order[i])] +=
			sign * column->flows[column->order[i]];
}

static void recount_moved_lids(struct routing_state *state)
{
	bool *is_moved = xcalloc(state->tables->stride, sizeof(*is_moved));
	struct column *column = column_create(state->wiring);

	PATCH_FOR_EACH_BLOCK(block, &state->undo) {
		const uint8_t *ports = patch_base_ports(&state->undo, block);

		for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i++)
			is_moved[block->first_lid + i] |= ports[i] != block->ports[i];
	}
	for (unsigned int lid = 1; lid < state->wiring->lid_count; lid++) {
		if (!is_moved[lid] || !wiring_is_host_lid(state->wiring, lid))
			continue;
		count_column(state, column, state->before, lid, UINT32_MAX);
		count_column(state, column, state->tables, lid, 1);
	}
	column_destroy(column);
	free(is_moved);
}

bool routing_state_prove_moves(struct routing_state *state, struct tables *tables,
			       struct repair_report *report)
{
	struct delta delta = delta_create(state->wiring, state->wiring);
	double start = clock_seconds();
	bool is_sound = prove(state, &delta, tables);

	*report = (struct repair_report){ count_moved(&state->undo), clock_seconds() - start };
	recount_moved_lids(state);
	delta_clear(&delta);
	return is_sound;
}
