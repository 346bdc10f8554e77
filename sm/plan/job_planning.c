#include "sm/plan/job_planning.h"

#include "routing/jobs/job_traffic.h"
#include "routing/repair/state.h"

static void drop_result(struct job_plan *plan)
{
	moved_entries_unref(plan->result.moved);
	job_shares_destroy(plan->shares);
	*plan = (struct job_plan){ .jobs = plan->jobs, .version = plan->version };
}

static void clear_plan(struct job_plan *plan)
{
	drop_result(plan);
	job_list_clear(&plan->jobs);
}

void job_planning_forget(struct job_planning *planning)
{
	clear_plan(&planning->plan);
	job_traffic_destroy(planning->traffic);
	job_shares_destroy(planning->progress.shares);
	moved_entries_unref(planning->moved);
	planning->traffic = NULL;
	planning->moved = NULL;
	planning->progress = (struct job_progress){ .wanted = planning->progress.wanted };
}

void job_planning_clear(struct job_planning *planning)
{
	job_planning_forget(planning);
	job_list_clear(&planning->wanted);
}

void job_planning_want(struct job_planning *planning, const struct job_list *jobs)
{
	job_list_clear(&planning->wanted);
	planning->wanted = job_list_copy(jobs);
	planning->progress.wanted++;
}

void job_planning_begin(struct job_planning *planning)
{
	clear_plan(&planning->plan);
	planning->plan.jobs = job_list_copy(&planning->wanted);
	planning->is_hurried = false;
	planning->plan.version = planning->progress.wanted;
}

static bool update(struct job_plan *plan, const struct job_routes_request *request,
		   const struct job_plan_input *input, struct routing_state **state,
		   const struct tables **tables)
{
	if (!input->is_sound || (*tables)->vl_plan)
		return false;
	if (!*state || (*state)->tables != *tables) {
		routing_state_destroy(*state);
		*state = routing_state_create(*tables, input->routing->options);
	}
	if (!*state || !job_routes_update(*state, request, &plan->result)) {
		routing_state_destroy(*state);
		*state = NULL;
		return false;
	}
	tables_unref(*tables);
	*tables = tables_ref((*state)->tables);
	return true;
}

static bool has_work(const struct job_routes_request *request, const struct tables *tables)
{
	struct job_traffic *traffic = request->traffic;

	if (request->replaced)
		return true;
	job_traffic_update(traffic, tables, request->jobs);
	return traffic->change.ports || moved_entries_outlast_jobs(request->moved, traffic->lids);
}

void job_planning_compute(struct job_planning *planning, const struct job_plan_input *input,
			  struct routing_state **state, const struct tables **tables)
{
	struct job_plan *plan = &planning->plan;

	drop_result(plan);
	plan->drops_moved = input->base != JOB_BASE_KEPT;
	if (!plan->jobs.count && (!planning->moved || plan->drops_moved)) {
		job_traffic_destroy(planning->traffic);
		planning->traffic = NULL;
		return;
	}
	if (input->answers_fault) {
		plan->outcome = JOBS_DEFERRED;
		return;
	}
	if (!planning->traffic)
		planning->traffic = job_traffic_create();

	struct job_routes_request request = {
		.jobs = &plan->jobs,
		.traffic = planning->traffic,
		.moved = plan->drops_moved ? NULL : planning->moved,
		.replaced = input->base == JOB_BASE_HEALED ? input->last_goal : NULL,
		.frozen = input->frozen,
		.cancelled = input->routing->cancelled,
		.hurried = &planning->is_hurried,
	};

	if (has_work(&request, *tables))
		plan->outcome = update(plan, &request, input, state, tables) ? JOBS_PLACED :
									       JOBS_IMPOSSIBLE;
	if (plan->outcome == JOBS_IMPOSSIBLE)
		job_traffic_update(planning->traffic, *tables, &plan->jobs);
	plan->is_unfinished = plan->outcome == JOBS_PLACED && planning->traffic->change.ports;
	plan->shares = job_shares_read(planning->traffic);
}

bool job_planning_commit(struct job_planning *planning)
{
	struct job_plan *plan = &planning->plan;
	struct job_progress *progress = &planning->progress;

	if (plan->outcome == JOBS_PLACED || plan->drops_moved) {
		moved_entries_unref(planning->moved);
		planning->moved = moved_entries_ref(plan->result.moved);
	}
	planning->needs_healing = plan->result.entries_left;
	if (plan->outcome == JOBS_DEFERRED || plan->is_unfinished)
		return true;
	if (plan->shares)
		job_shares_keep_lowest(plan->shares, progress->shares);
	job_shares_destroy(progress->shares);
	progress->shares = plan->shares;
	plan->shares = NULL;
	progress->planned = plan->version;
	progress->is_impossible = plan->outcome == JOBS_IMPOSSIBLE;
	return false;
}
