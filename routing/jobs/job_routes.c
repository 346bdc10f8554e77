#include "routing/jobs/job_routes.h"

#include "base/alloc.h"
#include "routing/jobs/placement.h"

/* So that traffic among all hosts keeps at least half of the bandwidth that it has without jobs. */
enum { MOST_PEAK_GROWTH = 2 };

/* The column's order starts at the target, so each entry leads onto a route that is in place. */
static void copy_routes(const struct column *column, struct entry_mover *mover)
{
	for (uint32_t i = 1; i < column->count && column->lid < mover->tables->stride; i++) {
		struct entry_move move = { column->order[i], column->ports[column->order[i]] };

		if (tables_row(mover->tables, move.at)[column->lid] != move.port)
			entry_mover_apply(mover, column->lid, &move, 1);
	}
}

/* Copies the entries that the traffic uses in its own tables, as far as that is safe. */
static void keep_routes(struct job_traffic *traffic, struct entry_mover *mover)
{
	if (!wiring_has_same_cables(traffic->wiring, mover->state->wiring))
		return;
	for (size_t job = 0; job < traffic->demand_count; job++) {
		const struct job_demand *demand = traffic->demands[job];

		for (uint32_t i = 0; i < demand->target_count; i++) {
			for (enum job_phase phase = 0; phase < JOB_PHASES; phase++) {
				job_traffic_follow(traffic, &demand->targets[i], phase);
				copy_routes(traffic->column, mover);
			}
		}
	}
}

static void place_jobs(const struct job_routes_request *request, struct entry_mover *mover)
{
	struct job_traffic *traffic = request->traffic;
	struct flow_search search = flow_search_create(traffic, mover);

	mover->most_routes = MOST_PEAK_GROWTH * traffic->general_peak;
	search.cancelled = request->cancelled;
	search.hurried = request->hurried;
	place_single_flows(&search);
	place_all_to_alls(&search);
	if (!flow_search_is_interrupted(&search)) {
		traffic->change = (struct job_change){ 0 };
		for (size_t job = 0; job < traffic->demand_count; job++)
			traffic->demands[job]->is_new = false;
	}
	flow_search_clear(&search);
}

static uint32_t find_peak(const struct routing_state *state)
{
	uint32_t peak = 0;

	for (uint32_t slot = 0; slot < state->wiring->slot_count; slot++)
		peak = MAX(peak, state->loads[slot]);
	return peak;
}

bool job_routes_update(struct routing_state *state, const struct job_routes_request *request,
		       struct job_routes_result *result)
{
	struct job_traffic *traffic = request->traffic;
	const struct moved_entries *earlier = request->replaced ? NULL : request->moved;
	struct repair_report report;

	job_traffic_update(traffic, request->replaced ? request->replaced : state->tables,
			   request->jobs);

	if (!earlier || !traffic->general_peak)
		traffic->general_peak = find_peak(state);

	struct entry_mover mover = { .state = state,
				     .tables = routing_state_begin_moves(state),
				     .frozen = request->frozen };

	if (request->replaced) {
		keep_routes(traffic, &mover);
		job_traffic_update(traffic, mover.tables, request->jobs);
	} else {
		job_traffic_use_copy(traffic, mover.tables);
	}

	size_t left = moved_entries_put_back(earlier, traffic->lids, &mover);

	if (traffic->change.ports)
		place_jobs(request, &mover);
	entry_mover_clear(&mover);
	*result = (struct job_routes_result){ 0 };
	if (!routing_state_prove_moves(state, mover.tables, &report))
		return false;
	*result = (struct job_routes_result){ moved_entries_record(earlier, traffic->lids,
								   &state->undo),
					      report.entries_moved, left };
	return true;
}

static const struct tables *update_once(const struct tables *tables,
					const struct routing_options *options,
					const struct job_list *jobs,
					const struct moved_entries *moved)
{
	struct routing_state *state = routing_state_create(tables, options);
	struct job_routes_request request = { .jobs = jobs,
					      .traffic = job_traffic_create(),
					      .moved = moved };
	struct job_routes_result result = { 0 };
	const struct tables *updated = state && job_routes_update(state, &request, &result) ?
					       tables_ref(state->tables) :
					       NULL;

	moved_entries_unref(result.moved);
	job_traffic_destroy(request.traffic);
	routing_state_destroy(state);
	return updated;
}

const struct tables *job_routes_add(const struct tables *tables,
				    const struct routing_options *options,
				    const struct job_list *jobs)
{
	return update_once(tables, options, jobs, NULL);
}

const struct tables *job_routes_take_out(const struct tables *tables,
					 const struct routing_options *options,
					 const struct moved_entries *moved)
{
	return update_once(tables, options, &(struct job_list){ 0 }, moved);
}
