#include "sm/plan/job_planning.h"

static void drop_result(struct job_plan *plan)
{
	moved_entries_unref(plan->result.moved);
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
	job_list_clear(&planning->placed);
	moved_entries_unref(planning->moved);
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

/* Both lists are oldest first, so the jobs that have routes come before those that have none. */
static size_t count_placed(const struct job_list *jobs, const struct job_list *placed)
{
	size_t count = 0;

	for (size_t i = 0; i < placed->count && count < jobs->count; i++)
		count += placed->jobs[i] == jobs->jobs[count];
	return count;
}

static bool update(struct job_plan *plan, const struct job_routes_request *request,
		   const struct job_plan_input *input, struct routing_state **state,
		   const struct tables **tables)
{
	if (!input->is_sound)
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

void job_planning_compute(struct job_planning *planning, const struct job_plan_input *input,
			  struct routing_state **state, const struct tables **tables)
{
	struct job_plan *plan = &planning->plan;
	size_t placed = count_placed(&plan->jobs, &planning->placed);
	struct job_routes_request request = {
		.order = { .jobs = &plan->jobs,
			   .first_new = input->base == JOB_BASE_KEPT ? placed : 0,
			   .some_ended = placed < planning->placed.count,
			   .cancelled = input->routing->cancelled,
			   .hurried = &planning->is_hurried },
		.moved = input->base == JOB_BASE_FRESH ? NULL : planning->moved,
		.replaced = input->base == JOB_BASE_HEALED ? input->last_goal : NULL,
		.frozen = input->frozen,
	};

	drop_result(plan);
	plan->drops_moved = input->base >= JOB_BASE_HEALED;
	if (request.order.first_new == plan->jobs.count && !request.order.some_ended &&
	    (plan->jobs.count || !planning->moved))
		plan->outcome = JOBS_UNCHANGED;
	else if (input->answers_fault)
		plan->outcome = JOBS_DEFERRED;
	else if (update(plan, &request, input, state, tables))
		plan->outcome = JOBS_PLACED;
	else
		plan->outcome = JOBS_IMPOSSIBLE;
}

bool job_planning_commit(struct job_planning *planning)
{
	struct job_plan *plan = &planning->plan;

	if (plan->outcome == JOBS_PLACED || plan->drops_moved) {
		moved_entries_unref(planning->moved);
		planning->moved = moved_entries_ref(plan->result.moved);
	}
	if (plan->outcome == JOBS_PLACED && planning->is_hurried)
		plan->outcome = JOBS_DEFERRED;
	if (plan->outcome != JOBS_UNCHANGED)
		job_list_clear(&planning->placed);
	if (plan->outcome == JOBS_PLACED)
		planning->placed = job_list_copy(&plan->jobs);
	planning->needs_healing = plan->result.entries_left;
	if (plan->outcome == JOBS_DEFERRED)
		return true;
	planning->progress.planned = plan->version;
	planning->progress.is_impossible = plan->outcome == JOBS_IMPOSSIBLE;
	return false;
}
