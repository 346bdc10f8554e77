#include "sm/plan/routes.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/quality/analysis.h"
#include "routing/repair/state.h"
#include "routing/routing.h"
#include "sm/plan/healing.h"
#include "sm/policy/routing_options.h"

/*
 * The idle time before tables are copied for the next repair. By then the view of the previous
 * tables has been replaced, so their memory can be used again.
 */
#define IDLE_US MILLISECONDS(200)

/* Smaller tables take no time to copy. */
enum { LEAST_ENTRIES_TO_PREPARE = 1 << 20 };

/* Belongs to the worker from routes_begin() to routes_commit(). */
struct route_plan {
	struct routes_request request;
	struct route_check *offer;
	enum { OFFER_WAITS, OFFER_TAKEN, OFFER_REFUSED } offer_fate;
	struct transition to_offer; /* from the last goal, once the offer is taken */
	struct routing_result result;
	struct topology_change change;
	bool routed, changes_sls, proved_change_only;
	uint32_t max_link_load;
	bool has_load;
};

struct routes {
	struct routes_setup setup;
	struct healing *healing;
	const struct tables *goal;
	struct route_facts facts;
	struct routing_state *state; /* the worker's; NULL where repairs read the whole tables */
	struct route_plan plan;
	struct job_planning jobs;
	atomic_bool is_hurried; /* a repair is waiting for the plan that is being computed */
	bool is_read_only;

	/* While the fabric is idle, the worker copies the tables that the next repair will change.
	 */
	struct loop_timer *idle_timer;
	struct loop_job *preparing;
};

static void on_checked(void *context, const struct route_check *check)
{
	struct routes *routes = context;

	if (check->outcome == CHECK_UNSOUND) {
		events_emit(routes->setup.events,
			    (struct event){ .kind = "routed", .priority = LOG_ERR },
			    "the audit of the routes found %s; they are repaired",
			    check->fault.text);
	} else {
		routes->facts.best_link_load = check->healed.fresh_load;
		routes->facts.has_best_link_load = true;
		if (check->tables == routes->goal) {
			routes->facts.max_link_load = check->healed.load;
			routes->facts.has_max_link_load = true;
		}
	}
	if (check->outcome == CHECK_UNSOUND || check->next_tables)
		routes->setup.wants_plan(routes->setup.context);
}

static void prepare(void *context)
{
	struct routes *routes = context;

	if (routes->state)
		routing_state_prepare(routes->state);
}

static void on_prepared(void *context)
{
	((struct routes *)context)->preparing = NULL;
}

static void on_idle(void *context)
{
	struct routes *routes = context;

	if (!routes->preparing)
		routes->preparing = loop_job_submit(routes->setup.loop, LOOP_COMPUTE, prepare,
						    on_prepared, routes);
}

struct routes *routes_create(const struct routes_setup *setup)
{
	struct routes *routes = xcalloc(1, sizeof(*routes));

	routes->setup = *setup;
	routes->healing = healing_create(setup->loop, on_checked, routes);
	routes->idle_timer = loop_timer_create(setup->loop, on_idle, routes);
	return routes;
}

static void clear_plan(struct route_plan *plan)
{
	tables_unref(plan->result.tables);
	route_check_destroy(plan->offer);
	transition_clear(&plan->to_offer);
	*plan = (struct route_plan){ 0 };
}

void routes_forget(struct routes *routes)
{
	loop_timer_stop(routes->idle_timer);
	loop_job_abandon(routes->preparing);
	routes->preparing = NULL;
	healing_forget(routes->healing);
	job_planning_forget(&routes->jobs);
	clear_plan(&routes->plan);
	routing_state_destroy(routes->state);
	tables_unref(routes->goal);
	routes->state = NULL;
	routes->goal = NULL;
	routes->facts = (struct route_facts){ .reroutes = routes->facts.reroutes };
}

void routes_destroy(struct routes *routes)
{
	routes_forget(routes);
	healing_destroy(routes->healing);
	loop_timer_destroy(routes->idle_timer);
	job_planning_clear(&routes->jobs);
	free(routes);
}

void routes_want_jobs(struct routes *routes, const struct job_list *jobs)
{
	job_planning_want(&routes->jobs, jobs);
}

void routes_hurry(struct routes *routes)
{
	routes->jobs.is_hurried = true;
	routes->is_hurried = true;
}

const struct job_progress *routes_job_progress(const struct routes *routes)
{
	return &routes->jobs.progress;
}

void routes_begin(struct routes *routes, const struct routes_request *request)
{
	if (routes->plan.offer)
		healing_try_again(routes->healing);
	clear_plan(&routes->plan);
	loop_timer_stop(routes->idle_timer);
	routes->is_hurried = false;
	job_planning_begin(&routes->jobs);
	routes->plan.request = *request;
	routes->plan.offer = healing_take_offer(routes->healing);
}

/*
 * The tables to repair: the last goal, with the rows of any live switch that is new to it, since
 * that switch has routes of its own to keep.
 */
static const struct tables *routes_to_keep(const struct routes *routes)
{
	const struct routes_request *request = &routes->plan.request;
	const struct topology *topology = request->topology;
	struct tables *merged = NULL;

	if (!routes->goal)
		return request->held ? tables_ref(request->held) : NULL;
	for (uint32_t at = 0; request->held && at < topology->switch_count; at++) {
		if (!request->live[at] ||
		    topology_find_node(routes->goal->topology,
				       topology_switch(topology, at)->guid) != NO_INDEX)
			continue;
		merged = merged ? merged : tables_carry_over(routes->goal, topology);
		memcpy(tables_row(merged, at), tables_row(request->held, at), merged->stride);
	}
	return merged ? merged : tables_ref(routes->goal);
}

static void route(struct routes *routes, const struct routing_input *input)
{
	struct routing_request request = { *input, ROUTING_REPAIR, &routes->state };

	request.input.previous = routes_to_keep(routes);
	/* The fabric does not tell which SLs its routes need, nor whether they are a file's. */
	if (!request.input.previous)
		request.goal = ROUTING_FRESH_FOR_BOOT;
	else if (routes->plan.request.afresh ||
		 (!routes->goal && routing_options_read_file(input->options)))
		request.goal = ROUTING_FRESH;
	else if (!routes->goal && input->options->vls > 1)
		request.goal = ROUTING_ADOPT;
	routing_run(&request, &routes->plan.result, NULL);
	tables_unref(request.input.previous);
}

static void route_for_jobs(struct routes *routes, const struct routing_input *input,
			   struct routing_state **state, bool is_healed)
{
	struct route_plan *plan = &routes->plan;
	const struct routing_result *result = &plan->result;
	struct job_plan_input jobs = {
		.answers_fault = !is_healed && (plan->change.links || !routes->goal ||
						(result->entries_moved && !result->engine)),
		.is_sound = plan->routed || is_healed ?
				    result->deadlock_free && !result->missing_routes :
				    routes->facts.deadlock_free && !routes->facts.missing_routes,
		.last_goal = routes->goal,
		.routing = input,
		.frozen = plan->request.frozen,
	};

	if (result->engine)
		jobs.base = JOB_BASE_FRESH;
	else if (is_healed)
		jobs.base = JOB_BASE_HEALED;
	job_planning_compute(&routes->jobs, &jobs, state, &plan->result.tables);
}

/*
 * Fills in the request's patch and turns, from the optional state if it suits, and plans the
 * transition.
 */
static void order_writes(struct routing_state *state, struct transition *transition,
			 const struct tables *held, const struct tables *target,
			 struct transition_request request)
{
	const struct tables *carried = NULL;
	struct patch compared = { 0 };

	state = state && state->tables == target ? state : NULL;
	request.counted = state && !target->vl_plan ? &state->turns : NULL;
	request.old = &compared;
	request.finds_turns = true;
	if (held == target) {
		compared = patch_create(target);
	} else if (state && held == state->before) {
		request.old = &state->undo;
		request.both = state->both_turns;
	} else {
		carried = held->topology == target->topology ?
				  tables_ref(held) :
				  tables_carry_over(held, target->topology);
		compared = patch_compare(carried, target);
	}
	tables_unref(carried);
	transition_plan_patch(transition, &request);
	patch_clear(&compared);
}

/* Ordering the writes of a large move takes long, so a repair that is waiting cuts it short. */
static bool offer_is_lossless(struct routes *routes)
{
	struct route_plan *plan = &routes->plan;
	const struct tables *tables = plan->result.tables;
	struct routing_state *state = plan->offer->next_state;

	if (state && state->tables == tables && routes->goal->topology == tables->topology)
		routing_state_set_before(state, routes->goal);
	order_writes(state, &plan->to_offer, routes->goal, tables,
		     (struct transition_request){
			     .frozen = plan->request.frozen,
			     .cancelled = &routes->is_hurried,
			     .threads = plan->request.config->options.routing_threads,
		     });
	return !routes->is_hurried && !plan->to_offer.invalidated && !plan->to_offer.partial;
}

/* Tries to make the healed tables the result, after repairing them if the topology has changed. */
static bool take_offer(struct routes *routes, const struct routing_input *input)
{
	struct route_plan *plan = &routes->plan;
	struct route_check *offer = plan->offer;
	struct routing_request request = { *input, ROUTING_REPAIR, &offer->next_state };

	request.input.previous = offer->next_tables;
	if (offer->next_state && offer->next_tables->topology == input->topology)
		plan->result = (struct routing_result){ .tables = tables_ref(offer->next_tables),
							.deadlock_free = true };
	else if (routing_run(&request, &plan->result, NULL))
		return false;
	request.input.previous = routes->goal;
	if (!offer->may_move_shared_cables || !offer->healed.sequence.count)
		routing_keep_shared_cables(&request.input, &offer->next_state, &plan->result);
	route_for_jobs(routes, input, &offer->next_state, true);
	if (plan->result.engine || tables_sls_differ(routes->goal, plan->result.tables) ||
	    !offer_is_lossless(routes)) {
		tables_unref(plan->result.tables);
		plan->result = (struct routing_result){ 0 };
		transition_clear(&plan->to_offer);
		return false;
	}
	routing_state_destroy(routes->state);
	routes->state = offer->next_state;
	offer->next_state = NULL;
	plan->result.entries_moved = tables_count_moved(routes->goal, plan->result.tables);
	plan->result.route_seconds += offer->seconds;
	return true;
}

/* A plan after a fault moves only the broken routes, so healed tables wait for the next plan. */
static void consider_offer(struct routes *routes, const struct routing_input *input)
{
	struct route_plan *plan = &routes->plan;

	if (plan->offer->outcome == CHECK_UNSOUND) {
		routing_state_destroy(routes->state);
		routes->state = NULL;
		plan->offer_fate = OFFER_REFUSED;
		plan->routed = true;
	} else if (!plan->change.links && !plan->request.afresh) {
		plan->offer_fate = take_offer(routes, input) ? OFFER_TAKEN : OFFER_REFUSED;
		plan->routed |= plan->offer_fate == OFFER_TAKEN;
	}
}

/* Whether open connections may be left with SLs that the new routes do not give them. */
static bool changes_sls(const struct routes *routes)
{
	const struct routing_result *result = &routes->plan.result;

	if (!routes->plan.routed || !result->tables->vl_plan || !routes->plan.request.any_live)
		return false;
	return routes->goal ? tables_sls_differ(routes->goal, result->tables) :
			      result->entries_moved &&
				      (result->engine || result->tables->vl_plan->path_sls);
}

static void measure_load(struct routes *routes)
{
	struct route_plan *plan = &routes->plan;

	plan->has_load =
		routes->state && routing_state_max_load(routes->state, &plan->max_link_load);
	if (plan->has_load || (!plan->result.engine && plan->offer_fate != OFFER_TAKEN))
		return;
	plan->max_link_load = analysis_max_load(plan->result.tables,
						plan->request.config->options.routing_threads);
	plan->has_load = true;
}

const struct tables *routes_compute(struct routes *routes, const atomic_bool *cancelled)
{
	struct route_plan *plan = &routes->plan;
	const struct topology *topology = plan->request.topology;
	const struct tables *goal = routes->goal;
	struct routing_options options = routing_options_from(plan->request.config);
	struct routing_input input = { topology, &options, NULL, cancelled };

	plan->routed =
		!goal || plan->request.afresh ||
		(goal->topology != topology && !topology_routes_alike(goal->topology, topology));
	if (goal && plan->routed)
		plan->change = topology_change_since(goal, topology);
	if (goal && plan->offer)
		consider_offer(routes, &input);
	if (!plan->routed && goal->topology == topology)
		plan->result.tables = tables_ref(goal);
	else if (!plan->routed && !(routes->state && routes->state->tables == goal))
		plan->result.tables = tables_carry_over(goal, topology);
	else if (plan->offer_fate != OFFER_TAKEN)
		route(routes, &input);
	if (plan->result.tables && plan->routed) {
		plan->changes_sls = changes_sls(routes);
		plan->proved_change_only = routes->state && routes->state->before;
		measure_load(routes);
	}
	if (plan->result.tables && plan->offer_fate != OFFER_TAKEN)
		route_for_jobs(routes, &input, &routes->state, false);
	return plan->result.tables;
}

void routes_order_writes(struct routes *routes, struct transition *transition,
			 const struct tables *held, const struct tables *target, const bool *frozen,
			 const struct transition_step *in_doubt)
{
	struct route_plan *plan = &routes->plan;

	if (plan->to_offer.step_count && held == routes->goal && target == plan->result.tables &&
	    !in_doubt->count) {
		*transition = plan->to_offer;
		plan->to_offer = (struct transition){ 0 };
		return;
	}
	order_writes(routes->state, transition, held, target,
		     (struct transition_request){
			     .frozen = frozen,
			     .in_doubt = in_doubt,
			     .threads = plan->request.config->options.routing_threads,
		     });
}

static void announce(const struct routes *routes)
{
	const struct route_plan *plan = &routes->plan;
	const struct routing_result *result = &plan->result;
	const struct route_facts *facts = &routes->facts;
	struct event event = { .kind = "routed", .priority = LOG_INFO };
	double seconds = result->route_seconds + result->verify_seconds;

	if (result->engine || !routes->goal)
		events_emit(routes->setup.events, event, "routes: %s, verified, in %.3f s%s%s",
			    facts->engine, seconds, *facts->reason.text ? ": " : "",
			    facts->reason.text);
	event.kind = "rerouted";
	if (result->entries_moved)
		events_emit(
			routes->setup.events, event, "%s %" PRIu64 " table entries%s, in %.3f s%s",
			plan->request.config->options.read_only ? "would move" : "moved",
			result->entries_moved,
			plan->offer_fate == OFFER_TAKEN ? " to restore the balance" : "", seconds,
			result->displaced ? "; sound routes too, or a credit loop would be left" :
					    "");
}

static void take_facts(struct routes *routes)
{
	const struct route_plan *plan = &routes->plan;
	const struct routing_result *result = &plan->result;
	struct route_facts *facts = &routes->facts;

	if (result->engine) {
		facts->engine = result->engine;
		facts->reason = result->reason;
		facts->fell_back = result->fell_back;
		facts->best_link_load = plan->max_link_load;
		facts->has_best_link_load = true;
	} else if (!routes->goal) {
		facts->engine =
			plan->request.installed_engine ? plan->request.installed_engine : "adopted";
		error_set(&facts->reason, 0, "what was sound in the switches' tables was kept");
	}
	if (plan->has_load) {
		facts->max_link_load = plan->max_link_load;
		facts->has_max_link_load = true;
	}
	facts->deadlock_free = result->deadlock_free;
	facts->missing_routes = result->missing_routes;
	facts->route_seconds = result->route_seconds;
	facts->verify_seconds = result->verify_seconds;
	facts->reroutes += result->entries_moved != 0;
}

static enum routes_origin origin_of(const struct routes *routes)
{
	const struct route_plan *plan = &routes->plan;

	if (plan->result.engine && !plan->result.expects_hosts)
		return ROUTES_FRESH;
	if (routes->goal && !plan->change.links && !plan->change.new_host &&
	    !plan->result.entries_moved && plan->offer_fate != OFFER_TAKEN)
		return ROUTES_KEPT;
	return plan->proved_change_only ? ROUTES_REPAIRED : ROUTES_VERIFIED;
}

static void tell_healing(struct routes *routes)
{
	struct route_plan *plan = &routes->plan;
	struct healing_goal goal = {
		.tables = plan->result.tables,
		.config = plan->request.config,
		.frozen = plan->request.frozen,
		.origin = origin_of(routes),
		.change = plan->change,
		.hold_down_end_us = plan->request.hold_down_end_us,
		.max_link_load = plan->has_load ? plan->max_link_load : 0,
		.are_adopted = !strcmp(routes->facts.engine, "adopted"),
		.misses_routes = routes->facts.missing_routes,
		.moved_for_jobs = routes->jobs.moved,
	};

	goal.change.links |= routes->jobs.needs_healing;
	if (plan->offer && plan->offer_fate == OFFER_WAITS) {
		healing_return_offer(routes->healing, plan->offer);
		plan->offer = NULL;
	}
	healing_note_goal(routes->healing, &goal);
	if (plan->offer && plan->offer_fate == OFFER_TAKEN)
		healing_note_taken(routes->healing, plan->offer);
	else if (plan->offer)
		healing_try_again(routes->healing);
}

void routes_commit(struct routes *routes)
{
	struct route_plan *plan = &routes->plan;

	routes->facts.changed = plan->routed;
	routes->facts.guesses_sls = !routes->goal && plan->request.held &&
				    plan->result.tables->vl_plan && !plan->changes_sls;
	if (plan->routed) {
		take_facts(routes);
		announce(routes);
	}
	if (job_planning_commit(&routes->jobs))
		routes->setup.wants_plan(routes->setup.context);
	tell_healing(routes);
	tables_unref(routes->goal);
	routes->goal = tables_ref(plan->result.tables);
	route_check_destroy(plan->offer);
	plan->offer = NULL;
	transition_clear(&plan->to_offer);
	routes->is_read_only = plan->request.config->options.read_only;
	if (plan->changes_sls)
		routes_warn_of_new_sls(routes);
}

void routes_note_installed(struct routes *routes)
{
	const struct tables *goal = routes->goal;

	if (goal && (size_t)goal->topology->switch_count * goal->stride >= LEAST_ENTRIES_TO_PREPARE)
		loop_timer_start(routes->idle_timer, IDLE_US);
	routes->jobs.progress.installed = routes->jobs.progress.planned;
	if (healing_note_installed(routes->healing))
		routes->setup.wants_plan(routes->setup.context);
}

uint64_t routes_healing_due_us(const struct routes *routes)
{
	return healing_due_us(routes->healing);
}

const struct tables *routes_goal(const struct routes *routes)
{
	return routes->goal;
}

const struct route_facts *routes_facts(const struct routes *routes)
{
	return &routes->facts;
}

void routes_warn_of_new_sls(const struct routes *routes)
{
	if (!routes->is_read_only)
		events_emit(
			routes->setup.events,
			(struct event){ .kind = "sls_changed", .priority = LOG_WARNING },
			"the new routes may give paths other SLs: connections that are open now "
			"are not proven free of deadlock until they are made again");
}
