#include "sm/plan/planner.h"

#include "base/alloc.h"
#include "routing/turns/route_turns.h"
#include "sm/attributes/lft.h"
#include "sm/plan/capture.h"
#include "sm/plan/hidden_routes.h"
#include "sm/plan/troubled.h"
#include "sm/plan/unconfirmed_blocks.h"

struct planner {
	struct subnet *subnet;
	struct routes *routes;
	void (*done)(void *context, struct plan *plan);
	void *context;

	/* These belong to the worker while job is set. */
	struct loop_job *job;
	atomic_bool cancelled;
	struct plan_request request;
	struct plan *plan;
	bool lowers_top, has_open_exit, has_frozen_open_exit;
	struct tables *held; /* NULL if no switch is live, or all are known to hold the last goal */
	bool *hidden_lids;
	uint8_t *exit_kinds; /* enum exit_kind, by port index */
	struct unconfirmed_blocks *unconfirmed;
	struct transition_step in_doubt;
};

static void drop_steps(struct plan *plan)
{
	for (; plan->step_count; plan->step_count--) {
		free(plan->steps[plan->step_count - 1].writes);
		route_turns_unref(plan->steps[plan->step_count - 1].turns);
	}
}

void plan_destroy(struct plan *plan)
{
	if (!plan)
		return;
	tables_unref(plan->goal);
	tables_unref(plan->wanted);
	tables_unref(plan->target);
	drop_steps(plan);
	free(plan->steps);
	free(plan->live);
	free(plan->frozen);
	free(plan->differs);
	free(plan);
}

struct planner *planner_create(struct subnet *subnet, struct routes *routes,
			       void (*done)(void *context, struct plan *plan), void *context)
{
	struct planner *planner = xmalloc(sizeof(*planner));

	*planner = (struct planner){
		.subnet = subnet, .routes = routes, .done = done, .context = context
	};
	return planner;
}

static void drop_inputs(struct planner *planner)
{
	tables_unref(planner->held);
	config_unref(planner->request.routes.config);
	free(planner->hidden_lids);
	free(planner->exit_kinds);
	free(planner->unconfirmed);
	free(planner->in_doubt.writes);
	*planner = (struct planner){ .subnet = planner->subnet,
				     .routes = planner->routes,
				     .done = planner->done,
				     .context = planner->context };
}

void planner_cancel(struct planner *planner)
{
	planner->cancelled = true;
	loop_job_abandon(planner->job);
	plan_destroy(planner->plan);
	drop_inputs(planner);
}

void planner_destroy(struct planner *planner)
{
	planner_cancel(planner);
	free(planner);
}

static struct plan_step *add_step(struct plan *plan, enum step_kind kind)
{
	struct plan_step *step = ARRAY_PUSH(plan->steps, plan->step_count, plan->step_capacity);

	step->kind = kind;
	return step;
}

static unsigned int thread_count(const struct planner *planner)
{
	return planner->request.routes.config->options.routing_threads;
}

/* The entries that are kept for hidden LIDs stay. */
static void withdraw_from_open_exits(const struct planner *planner, struct tables *tables)
{
	const struct plan *plan = planner->plan;

	hidden_routes_withdraw(
		&(struct open_exits){ planner->exit_kinds, plan->frozen, planner->held },
		plan->wanted != plan->goal ? planner->hidden_lids : NULL, tables);
}

/*
 * Empties entries until no route relies on an SL-to-VL map to be free of credit loops. False, with
 * no change, if that cannot be done.
 */
static bool free_from_maps(const struct planner *planner, struct tables *safe)
{
	struct tables *freed = tables_carry_over(safe, safe->topology);
	uint64_t paused =
		transition_break_credit_loops(freed, planner->plan->frozen, thread_count(planner));
	bool *none = xcalloc(safe->topology->switch_count, sizeof(bool));
	/* The frozen switches may keep a loop among themselves. */
	bool is_free = !planner->unconfirmed &&
		       !transition_break_credit_loops(freed, none, thread_count(planner));

	if (is_free) {
		memcpy(safe->ports, freed->ports,
		       (size_t)safe->stride * safe->topology->switch_count);
		planner->plan->paused_for_maps = paused;
	}
	tables_unref(freed);
	free(none);
	return is_free;
}

static void add_difference(struct plan *plan, const struct tables *before,
			   const struct tables *after)
{
	struct plan_step step = { STEP_WRITES };
	size_t capacity = 0;

	for (uint32_t at = 0; before && at < before->topology->switch_count; at++) {
		const uint8_t *was = tables_row(before, at), *is = tables_row(after, at);

		if (!memcmp(was, is, before->stride))
			continue;
		plan->differs[at] = true;
		for (uint16_t lid = 1; lid <= before->topology->top_lid; lid++)
			if (was[lid] != is[lid])
				*ARRAY_PUSH(step.writes, step.count, capacity) =
					(struct transition_write){ at, lid, is[lid] };
	}
	*add_step(plan, STEP_WRITES) = step;
}

/* A partial transition lists all of its writes, and the tables that they end in are the target. */
static void settle_for_partial(struct plan *plan, const struct transition *transition,
			       const struct tables *from)
{
	struct tables *reached = tables_under_vl_plan(from, plan->goal, plan->goal->topology);

	for (const struct transition_step *step = transition->steps;
	     step < transition->steps + transition->step_count; step++)
		for (size_t i = 0; i < step->count; i++)
			tables_row(reached, step->writes[i].switch_index)[step->writes[i].lid] =
				step->writes[i].port;
	tables_unref(plan->target);
	plan->target = reached;
	plan->is_partial = true;
}

static void add_transition(const struct planner *planner, const struct tables *from)
{
	struct plan *plan = planner->plan;
	struct transition transition;

	routes_order_writes(planner->routes, &transition, from, plan->target, plan->frozen,
			    &planner->in_doubt);
	plan->keeps_loop = transition.keeps_loop;
	if (transition.partial)
		settle_for_partial(plan, &transition, from);
	for (size_t i = 0; i < transition.block_count; i++)
		plan->differs[transition.blocks[i].switch_index] = true;
	for (size_t i = 0; i < transition.step_count; i++) {
		struct transition_step *step = &transition.steps[i];

		if (step->waits_first)
			add_step(plan, STEP_PAUSE);
		if (step->turns && !planner->request.routes.config->options.disable_multicast) {
			add_step(plan, STEP_READ_TREES)->turns = route_turns_ref(step->turns);
			add_step(plan, STEP_PRUNE_TREES);
		}
		if (i + 1 == transition.step_count || !step->count)
			continue;
		for (size_t k = 0; k < step->count; k++)
			plan->differs[step->writes[k].switch_index] = true;
		*add_step(plan, STEP_WRITES) =
			(struct plan_step){ STEP_WRITES, step->writes, step->count, NULL };
		step->writes = NULL;
	}
	plan->paused_for_order = transition.invalidated;
	transition_clear(&transition);
	add_step(plan, STEP_HOST_ROUTES);
}

static void mark_short_of_wanted(struct plan *plan)
{
	for (uint32_t at = 0; at < plan->wanted->topology->switch_count; at++)
		plan->differs[at] |=
			memcmp(tables_row(plan->wanted, at), tables_row(plan->target, at),
			       plan->wanted->stride) != 0;
}

/* False if no routes can be written before a frozen switch lets its maps be changed. */
static bool add_steps_for_live_switches(const struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct tables *held = planner->held;
	bool changes_maps = planner->request.changes_maps && plan->goal->vl_plan;
	struct tables *safe = NULL;

	if (planner->has_open_exit || planner->unconfirmed || changes_maps) {
		safe = tables_carry_over(held, held->topology);
		withdraw_from_open_exits(planner, safe);
	}
	if (planner->unconfirmed || planner->has_frozen_open_exit) {
		struct tables *target = tables_carry_over(plan->target, held->topology);

		withdraw_from_open_exits(planner, target);
		if (planner->unconfirmed)
			unconfirmed_blocks_keep_out(planner->unconfirmed, plan->frozen, safe,
						    target);
		tables_unref(plan->target);
		plan->target = target;
		mark_short_of_wanted(plan);
	}
	if (changes_maps && !free_from_maps(planner, safe)) {
		tables_unref(safe);
		return false;
	}
	if (plan->goal->vl_plan && !changes_maps)
		add_step(plan, STEP_CHECK_MAPS);
	if (safe || planner->lowers_top)
		add_difference(plan, safe ? held : NULL, safe);
	if (plan->paused_for_maps)
		add_step(plan, STEP_PAUSE);
	if (changes_maps)
		add_step(plan, STEP_CHANGE_MAPS);
	add_transition(planner, safe ? safe : held ? held : routes_goal(planner->routes));
	tables_unref(safe);
	return true;
}

/* Takes the reference to the wanted tables over. */
static void plan_steps(const struct planner *planner, const struct tables *wanted)
{
	struct plan *plan = planner->plan;

	drop_steps(plan);
	tables_unref(plan->wanted);
	tables_unref(plan->target);
	plan->wanted = wanted;
	plan->target = tables_ref(wanted);
	plan->is_partial = false;
	if (!planner->request.routes.any_live || add_steps_for_live_switches(planner))
		add_step(plan, STEP_ALL_ROUTES);
}

static bool steps_may_loop_through_hidden_nodes(const struct planner *planner)
{
	const struct plan *plan = planner->plan;
	const struct tables *held = planner->held;
	struct tables *before = tables_copy(held);
	bool may_loop = false;

	for (size_t i = 0; i < plan->step_count && !may_loop; i++) {
		const struct plan_step *step = &plan->steps[i];
		struct tables *after = tables_copy(before);
		bool only_empties = true;

		for (const struct transition_write *write = step->writes;
		     step->count && write < step->writes + step->count; write++) {
			tables_row(after, write->switch_index)[write->lid] = write->port;
			only_empties &= write->port == NO_ROUTE;
		}
		may_loop = !only_empties &&
			   hidden_routes_may_loop_between(held, before, after, planner->exit_kinds);
		tables_unref(before);
		before = after;
	}
	may_loop = may_loop ||
		   hidden_routes_may_loop_between(held, before, plan->target, planner->exit_kinds);
	tables_unref(before);
	return may_loop;
}

/* For when any new route might close a loop through a frozen switch and a hidden node. */
static void plan_withdrawal_alone(const struct planner *planner)
{
	struct plan *plan = planner->plan;
	struct tables *safe = tables_under_vl_plan(planner->held, plan->goal, plan->goal->topology);

	withdraw_from_open_exits(planner, safe);
	drop_steps(plan);
	add_difference(plan, planner->held, safe);
	if (!planner->request.changes_maps)
		add_step(plan, STEP_ALL_ROUTES);
	tables_unref(plan->target);
	plan->target = safe;
	plan->is_partial = plan->keeps_loop = true;
	mark_short_of_wanted(plan);
}

static void work(void *context)
{
	struct planner *planner = context;
	struct plan *plan = planner->plan;
	const struct tables *goal = routes_compute(planner->routes, &planner->cancelled);

	if (!goal)
		return;
	plan->goal = tables_ref(goal);

	const struct tables *with_hidden =
		planner->hidden_lids ? hidden_routes_keep(planner->hidden_lids, planner->held, goal,
							  planner->exit_kinds) :
				       NULL;

	if (with_hidden)
		plan_steps(planner, with_hidden);
	if (!with_hidden || steps_may_loop_through_hidden_nodes(planner))
		plan_steps(planner, tables_ref(goal));
	if (planner->has_frozen_open_exit && plan->wanted == goal &&
	    steps_may_loop_through_hidden_nodes(planner))
		plan_withdrawal_alone(planner);
	/* A read-only daemon only counts the blocks that differ, so it needs no steps. */
	if (planner->request.routes.config->options.read_only) {
		drop_steps(plan);
		add_step(plan, STEP_ALL_ROUTES);
	}
}

static void on_worked(void *context)
{
	struct planner *planner = context;
	struct plan *plan = planner->plan;

	routes_commit(planner->routes);
	drop_inputs(planner);
	planner->done(planner->context, plan);
}

static void note_switch(struct planner *planner, const struct device *device, uint32_t at)
{
	const struct topology *topology = planner->request.routes.topology;
	struct plan *plan = planner->plan;
	uint16_t top = lft_wanted_top(device, topology);

	plan->live[at] = device_is_live(device);
	plan->frozen[at] = switch_is_frozen(device, planner->request.is_urgent);
	/* SwitchInfo is compared along with the routes, so any listed switch takes part. */
	plan->differs[at] = device->is_listed || device->sw.routes != ROUTES_AT_GOAL ||
			    device->sw.info.lft_top != top;
	planner->request.routes.any_live |= plan->live[at];
	planner->lowers_top |= plan->live[at] && !plan->frozen[at] && device->sw.info.lft_top > top;
	for (unsigned int number = 1; device->is_listed && number <= device->info.port_count;
	     number++) {
		const struct device_port *port = &device->ports[number];
		uint32_t index = captured_index(topology, port);

		if (topology->ports[index].peer == NO_INDEX && port->info.state >= PORT_ARMED &&
		    plan->live[at]) {
			planner->exit_kinds[index] = EXIT_OPEN;
			planner->has_open_exit = true;
			planner->has_frozen_open_exit |= plan->frozen[at];
		} else if (port_joins_switches(port) && port->info.state != PORT_ACTIVE) {
			planner->exit_kinds[index] = EXIT_IDLE;
		}
	}
}

static void copy_held_tables(struct planner *planner, struct device *const *switches)
{
	const struct topology *topology = planner->request.routes.topology;

	planner->held = tables_create_unfilled(topology);
	for (uint32_t at = 0; at < topology->switch_count; at++)
		lft_copy_cached(switches[at], planner->held, tables_row(planner->held, at));
	planner->hidden_lids = hidden_lids_find(planner->subnet);
	planner->unconfirmed = unconfirmed_blocks_capture(
		planner->subnet, planner->held, planner->plan->frozen, &planner->in_doubt);
}

void planner_start(struct planner *planner, const struct plan_request *request)
{
	const struct topology *topology = request->routes.topology;
	struct device **switches = xcalloc(topology->switch_count, sizeof(*switches));
	struct plan *plan = planner->plan = xcalloc(1, sizeof(*plan));
	bool all_hold_goal = request->switches_hold_goal && !request->changes_maps;

	planner->request = *request;
	config_ref(request->routes.config);
	planner->exit_kinds = xcalloc(topology->port_count, sizeof(*planner->exit_kinds));
	plan->live = xcalloc(topology->switch_count, sizeof(bool));
	plan->frozen = xcalloc(topology->switch_count, sizeof(bool));
	plan->differs = xcalloc(topology->switch_count, sizeof(bool));
	for (uint32_t at = 0; at < topology->switch_count; at++) {
		switches[at] = subnet_switch_at(planner->subnet, topology, at);
		note_switch(planner, switches[at], at);
		all_hold_goal = all_hold_goal && switches[at]->sw.routes == ROUTES_AT_GOAL;
	}
	if (planner->request.routes.any_live && (!all_hold_goal || planner->has_open_exit))
		copy_held_tables(planner, switches);
	if (!planner->request.routes.any_live)
		memset(plan->differs, true, topology->switch_count);
	free(switches);
	planner->request.routes.held = planner->held;
	planner->request.routes.live = plan->live;
	planner->request.routes.frozen = plan->frozen;
	routes_begin(planner->routes, &planner->request.routes);
	planner->job =
		loop_job_submit(planner->subnet->loop, LOOP_COMPUTE, work, on_worked, planner);
}
