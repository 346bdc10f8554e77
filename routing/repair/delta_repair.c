#include "routing/repair/delta_repair.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/repair/lid_repair.h"
#include "routing/repair/tree_turns.h"

struct work {
	const struct delta_repair *job;
	const struct wiring *wiring;
	struct lid_repair *repair;
	bool has_tree_turns;
	uint32_t *loose;
	/* For each new switch. */
	struct newcomer {
		const struct departed_row *former_row; /* NULL unless it was here before */
		uint32_t model; /* an old switch with like neighbours, or NO_INDEX */
	} * newcomers;
};

static void set_entry(const struct delta_repair *job, uint32_t at, unsigned int lid, uint8_t port)
{
	patch_keep(job->undo, at, lid);
	tables_row(job->tables, at)[lid] = port;
}

/*
 * Empties the entries of absent LIDs that lead nowhere. Their other entries stay, so that they find
 * their routes when they return.
 */
static void clear_dead_ends(const struct delta_repair *job)
{
	const struct delta *delta = job->delta;
	const struct wiring *wiring = delta->after;

	for (unsigned int lid = 1; lid < MIN(wiring->lid_count, delta->before->lid_count); lid++) {
		if (delta->lid_stays[lid])
			continue;
		uint32_t slot =
			delta_map_slot(delta, delta->new_indices, delta->before->deliveries[lid]);

		if (slot != NO_INDEX)
			set_entry(job, wiring_switch_of(wiring, slot), lid, NO_ROUTE);
	}
	for (size_t i = 0; i < delta->changed_count; i++) {
		uint32_t at = wiring_switch_of(wiring, delta->changed_slots[i]);
		uint8_t port = wiring_port_of(wiring, delta->changed_slots[i]);

		TABLES_FOR_EACH_LID_BY_PORT(lid, job->tables, at, port)
			if (lid && !delta->lid_stays[lid])
				set_entry(job, at, lid, NO_ROUTE);
	}
}

/* The old switch that shares the most neighbours with a new one. One with hosts wins a tie. */
static uint32_t find_model(const struct delta *delta, uint32_t at)
{
	const struct wiring *wiring = delta->after;
	uint32_t *ways = xcalloc(wiring->switch_count, sizeof(*ways)), model = NO_INDEX, most = 0;

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		WIRING_FOR_EACH_CABLE(onward, wiring, wiring->neighbours[slot]) {
			uint32_t other = wiring->neighbours[onward];
			uint32_t score = 2 * ++ways[other] + (wiring->switches[other].hosts > 0);

			if (delta->old_indices[other] != NO_INDEX && score > most) {
				most = score;
				model = other;
			}
		}
	}
	free(ways);
	return model;
}

/* On a tree, all leaves of a pod send a host's packets to the same switch. */
static uint8_t port_like_model(const struct work *work, uint32_t at, uint32_t model,
			       unsigned int lid)
{
	const struct wiring *wiring = work->wiring;
	uint8_t port = tables_row(work->job->tables, model)[lid];
	uint32_t next = wiring_next(wiring, model, port);

	if (next == NO_INDEX || wiring_next(wiring, at, port) == next)
		return port;
	WIRING_FOR_EACH_CABLE(slot, wiring, at)
		if (wiring->neighbours[slot] == next)
			return wiring_port_of(wiring, slot);
	return NO_ROUTE;
}

/* Put off until some route needs a new path, which that of a returning host does not. */
static void reserve_tree_turns(struct work *work)
{
	if (work->has_tree_turns || !work->repair->loose_count)
		return;
	tree_turns_admit(work->repair->turn_set, work->job->depths);
	work->has_tree_turns = true;
}

/*
 * Sets the preferred port of a new switch for a LID. Returns whether that is the port that the
 * switch had before it left.
 */
static bool wish_for_newcomer(const struct work *work, uint32_t place, unsigned int lid)
{
	const struct newcomer *newcomer = &work->newcomers[place];
	const struct departed_row *row = newcomer->former_row;
	uint32_t at = work->job->delta->new_switches[place];

	if (row && lid < row->lid_count &&
	    wiring_next(work->wiring, at, row->ports[lid]) != NO_INDEX) {
		work->repair->wishes[at] = row->ports[lid];
		return true;
	}
	if (newcomer->model != NO_INDEX && wiring_is_host_lid(work->wiring, lid))
		work->repair->wishes[at] = port_like_model(work, at, newcomer->model, lid);
	return false;
}

static bool repair_staying_lid(struct work *work, unsigned int lid)
{
	const struct delta *delta = work->job->delta;
	const struct broken_routes *broken = work->job->broken;
	uint32_t count = broken->starts[lid + 1] - broken->starts[lid];
	bool all_return = !count;

	memcpy(work->loose, broken->switches + broken->starts[lid], count * sizeof(uint32_t));
	memcpy(work->loose + count, delta->new_switches,
	       delta->new_switch_count * sizeof(uint32_t));
	lid_repair_begin_broken(work->repair, lid, work->loose, count + delta->new_switch_count);
	reserve_tree_turns(work);
	for (uint32_t i = 0; i < delta->new_switch_count; i++)
		all_return &= wish_for_newcomer(work, i, lid);
	return (all_return && lid_repair_grant_wishes(work->repair)) ||
	       lid_repair_force_rest(work->repair);
}

/* The LID of the full fabric that stands for a host's, or 0. */
static unsigned int find_in_full_fabric(const struct work *work, unsigned int lid)
{
	const struct topology *topology = work->wiring->topology;
	const struct port *host = &topology->ports[topology->lid_ports[lid]];
	struct full_fabric **full = work->job->full_fabric;
	uint32_t slot = work->wiring->deliveries[lid];

	if (!*full || !(*full)->lids[slot]) {
		full_fabric_destroy(*full);
		*full = full_fabric_create(work->wiring, host->lmc);
		full_fabric_route_as_tree(*full, work->job->input);
	}
	return (*full)->tables && (*full)->lmc == host->lmc ?
		       (*full)->lids[slot] + lid - host->lid :
		       0;
}

/*
 * Gives a new host the routes of its stand-in, unless they overload a link. They can, since other
 * hosts may have routes that are not the full fabric's.
 */
static void take_routes_of_full_fabric(struct work *work, unsigned int stand_in)
{
	const struct full_fabric *full = *work->job->full_fabric;
	struct lid_repair *repair = work->repair;
	const struct weighted_load *links = repair->weighted_load;
	struct column *column = repair->column;

	for (uint32_t at = 0; at < work->wiring->switch_count; at++)
		repair->wishes[at] = tables_row(full->tables, at)[stand_in];
	lid_repair_grant_wishes(repair);
	weighted_load_find_costs(repair->weighted_load, work->wiring);
	column_count_flows(column);
	for (uint32_t i = 1; i < column->count; i++) {
		uint32_t at = column->order[i], slot = column_slot(column, at);
		float load = (float)(links->loads[slot] + column->flows[at]) * links->costs[slot];

		if (column->flows[at] && load > MAX(full->peak, links->ceiling)) {
			lid_repair_detach_all(repair);
			memset(repair->wishes, NO_ROUTE, work->wiring->switch_count);
			return;
		}
	}
}

static bool route_arriving_lid(struct work *work, unsigned int lid)
{
	const struct wiring *wiring = work->wiring;
	struct tables *tables = work->job->tables;
	uint32_t target = wiring_switch_of(wiring, wiring->deliveries[lid]);
	bool is_new = !tables_know_lid(tables, lid);
	unsigned int stand_in = is_new && !tables->vl_plan && wiring_is_host_lid(wiring, lid) ?
					find_in_full_fabric(work, lid) :
					0;

	if (is_new)
		tables_inherit_sls(tables, target, lid);
	set_entry(work->job, target, lid, wiring_port_of(wiring, wiring->deliveries[lid]));
	lid_repair_begin_uncounted(work->repair, lid);
	reserve_tree_turns(work);
	if (stand_in)
		take_routes_of_full_fabric(work, stand_in);
	else if (is_new && tables->vl_plan)
		lid_repair_follow_own_switch(work->repair);
	return lid_repair_force_rest(work->repair);
}

static bool repair_lids(struct work *work, bool hosts, bool staying)
{
	const struct delta *delta = work->job->delta;
	const uint32_t *starts = work->job->broken->starts;

	for (unsigned int lid = 1; lid < work->wiring->lid_count; lid++) {
		if (work->wiring->deliveries[lid] == NO_INDEX || delta->lid_stays[lid] != staying ||
		    (staying && starts[lid] == starts[lid + 1] && !delta->new_switch_count) ||
		    wiring_is_host_lid(work->wiring, lid) != hosts)
			continue;
		if (routing_is_cancelled(work->job->input) ||
		    !(staying ? repair_staying_lid(work, lid) : route_arriving_lid(work, lid)))
			return false;
		lid_repair_end(work->repair);
	}
	return true;
}

static void drop_full_fabric_once_filled(const struct delta_repair *job)
{
	if (*job->full_fabric && job->delta->after->host_count >= (*job->full_fabric)->places) {
		full_fabric_destroy(*job->full_fabric);
		*job->full_fabric = NULL;
	}
}

bool delta_repair(const struct delta_repair *job)
{
	const struct delta *delta = job->delta;
	bool *is_new = xcalloc(delta->after->switch_count, sizeof(*is_new));
	struct work work = {
		.job = job,
		.wiring = delta->after,
		.repair = lid_repair_create(delta->after, job->tables, job->turn_set, is_new),
		.loose = xcalloc(delta->after->switch_count, sizeof(*work.loose)),
		.newcomers = xcalloc(delta->new_switch_count, sizeof(*work.newcomers)),
	};

	for (uint32_t i = 0; i < delta->new_switch_count; i++) {
		uint32_t at = delta->new_switches[i];

		is_new[at] = true;
		work.newcomers[i] = (struct newcomer){
			departed_rows_find(job->departed,
					   topology_switch(delta->after->topology, at)->guid),
			find_model(delta, at)
		};
	}
	work.repair->undo = job->undo;
	work.repair->weighted_load = weighted_load_create(work.wiring, job->loads);
	clear_dead_ends(job);

	bool repaired = repair_lids(&work, true, true) && repair_lids(&work, true, false) &&
			repair_lids(&work, false, true) && repair_lids(&work, false, false);

	work.repair->weighted_load->loads = NULL;
	drop_full_fabric_once_filled(job);
	lid_repair_destroy(work.repair);
	free(work.newcomers);
	free(work.loose);
	free(is_new);
	return repaired;
}
