#include "sm/round/planner.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "routing/routing.h"
#include "routing/transition/transition.h"
#include "sm/phases/lft.h"
#include "sm/policy/routing_options.h"
#include "sm/round/unsure.h"

enum { RETRIES_AWAITED = 2 };

struct planner {
	struct loop *loop;
	struct subnet *subnet;
	void (*done)(void *context);
	void *context;
	struct route_facts facts;
	size_t next_step;
	enum { NOTHING_TO_SEAL, SEAL_DUE, SEAL_WRITTEN } seal;

	/* The worker's, while job is set. */
	struct loop_job *job;
	atomic_bool cancelled;
	struct plan_request request;
	const struct tables *goal;
	struct tables *working; /* what the switches hold, then each step; NULL if all are idle */
	bool *frozen, *live;	/* by switch index */
	struct unsure *unsure;
	struct tables *reachable; /* with unsure: as much of the goal as is safe */
	struct routing_result result;
	bool routed, changes_sls;
	bool guesses_sls; /* that open connections have those which the engine gives now */
	uint64_t untangled;
	struct transition transition;
};

struct planner *planner_create(struct loop *loop, struct subnet *subnet,
			       void (*done)(void *context), void *context)
{
	struct planner *planner = xcalloc(1, sizeof(*planner));

	planner->loop = loop;
	planner->subnet = subnet;
	planner->done = done;
	planner->context = context;
	return planner;
}

static void drop_plan(struct planner *planner)
{
	transition_clear(&planner->transition);
	tables_unref(planner->working);
	tables_unref(planner->result.tables);
	tables_unref(planner->reachable);
	unsure_destroy(planner->unsure);
	free(planner->frozen);
	free(planner->live);
	planner->transition = (struct transition){ 0 };
	planner->result.tables = planner->working = planner->reachable = NULL;
	planner->unsure = NULL;
	planner->frozen = planner->live = NULL;
	planner->next_step = 0;
	planner->changes_sls = planner->guesses_sls = false;
	planner->untangled = 0;
	planner->seal = NOTHING_TO_SEAL;
}

void planner_forget(struct planner *planner)
{
	planner->cancelled = true;
	loop_job_abandon(planner->job);
	planner->job = NULL;
	drop_plan(planner);
	tables_unref(planner->goal);
	planner->goal = NULL;
	planner->facts = (struct route_facts){ .reroutes = planner->facts.reroutes };
}

void planner_destroy(struct planner *planner)
{
	planner_forget(planner);
	free(planner);
}

static void copy_row(struct tables *to, const struct tables *from, uint32_t index)
{
	memcpy(tables_row(to, index), tables_row(from, index), to->stride);
}

/* Our last routes. A switch that carries traffic and is new to us has routes of its own to keep. */
static const struct tables *routes_to_keep(const struct planner *planner)
{
	const struct topology *topology = planner->request.topology;
	struct tables *merged = NULL;

	if (!planner->goal)
		return planner->working ? tables_ref(planner->working) : NULL;
	for (uint32_t index = 0; index < topology->switch_count; index++) {
		if (!planner->live[index] ||
		    topology_find_node(planner->goal->topology,
				       topology_switch(topology, index)->guid) != NO_INDEX)
			continue;
		merged = merged ? merged : tables_carry_over(planner->goal, topology);
		copy_row(merged, planner->working, index);
	}
	return merged ? merged : tables_ref(planner->goal);
}

static void route(struct planner *planner)
{
	const struct plan_request *plan = &planner->request;
	struct routing_options options = routing_options_from(plan->config);
	struct routing_request request = {
		.input = { plan->topology, &options, routes_to_keep(planner), &planner->cancelled },
		.goal = plan->restored->count ? ROUTING_RESTORE : ROUTING_REPAIR,
		.returned_ports = plan->restored->ports,
		.returned_count = plan->restored->count,
	};

	/* The fabric does not tell which SLs its routes need, nor whether they are a file's. */
	if (plan->afresh || !request.input.previous || (!planner->goal && options.tables_file))
		request.goal = ROUTING_FRESH;
	else if (!planner->goal && options.vls > 1)
		request.goal = ROUTING_ADOPT;
	routing_run(&request, &planner->result, NULL);
	tables_unref(request.input.previous);
}

/* Whether open connections may be left with SLs that the new routes do not give them. */
static bool changes_sls(const struct planner *planner)
{
	const struct routing_result *result = &planner->result;

	if (!planner->routed || !result->tables->plan)
		return false;
	return planner->goal ?
		       tables_sls_differ(planner->goal, result->tables) :
		       result->entries_moved && (result->engine || result->tables->plan->path_sls);
}

static void plan_transition(struct planner *planner)
{
	transition_clear(&planner->transition);
	transition_plan(&planner->transition, planner->working,
			planner->reachable ? planner->reachable : planner->result.tables,
			planner->frozen, planner->request.config->options.routing_threads);
}

static void work(void *context)
{
	struct planner *planner = context;
	const struct plan_request *plan = &planner->request;

	planner->routed = !planner->goal || plan->afresh || plan->restored->count ||
			  !topology_routes_alike(planner->goal->topology, plan->topology);
	if (planner->routed)
		route(planner);
	else
		planner->result.tables = tables_carry_over(planner->goal, plan->topology);
	if (!planner->result.tables || !planner->working)
		return;
	planner->changes_sls = changes_sls(planner);
	planner->guesses_sls =
		!planner->goal && planner->result.tables->plan && !planner->changes_sls;
	if (planner->unsure) {
		planner->reachable = tables_carry_over(planner->result.tables, plan->topology);
		if (unsure_keep_out(planner->unsure, planner->frozen, planner->working,
				    planner->reachable))
			planner->seal = SEAL_DUE;
	}
	plan_transition(planner);
}

static void announce(const struct planner *planner, bool is_first)
{
	const struct routing_result *result = &planner->result;
	struct events *events = planner->subnet->events;
	struct event event = { .kind = "routed", .priority = LOG_INFO };
	double seconds = result->route_seconds + result->verify_seconds;

	if (result->engine || is_first) {
		events_emit(events, event, "routes: %s, verified, in %.3f s%s%s",
			    planner->facts.engine, seconds, *planner->facts.reason.text ? ": " : "",
			    planner->facts.reason.text);
	}
	event.kind = "rerouted";
	if (result->entries_moved)
		events_emit(events, event, "%s %" PRIu64 " table entries%s, in %.3f s%s",
			    planner->request.config->options.read_only ? "would move" : "moved",
			    result->entries_moved,
			    planner->request.restored->count ? " to use cables that are back" : "",
			    seconds,
			    result->displaced ?
				    "; sound routes too, or a credit loop would be left" :
				    "");
}

static void take_result(struct planner *planner)
{
	const struct routing_result *result = &planner->result;
	struct route_facts *facts = &planner->facts;

	if (result->engine) {
		facts->engine = result->engine;
		facts->reason = result->reason;
		facts->fell_back = result->fell_back;
	} else if (!planner->goal) {
		facts->engine = planner->request.installed_engine ?
					planner->request.installed_engine :
					"adopted";
		error_set(&facts->reason, 0, "what was sound in the switches' tables was kept");
	}
	facts->fresh = result->engine;
	facts->deadlock_free = result->deadlock_free;
	facts->missing_routes = result->missing_routes;
	facts->route_seconds = result->route_seconds;
	facts->verify_seconds = result->verify_seconds;
	facts->reroutes += result->entries_moved != 0;
	announce(planner, !planner->goal);
}

static void warn_of_pause(const struct planner *planner, const char *why, uint64_t entries)
{
	if (entries)
		events_emit(planner->subnet->events,
			    (struct event){ .kind = "routes_paused", .priority = LOG_WARNING },
			    "%s, so %" PRIu64 " table entries %s invalidated for a moment", why,
			    entries,
			    planner->request.config->options.read_only ? "would be" : "are");
}

static void warn_of_new_sls(const struct planner *planner)
{
	if (!planner->request.config->options.read_only)
		events_emit(
			planner->subnet->events,
			(struct event){ .kind = "sls_changed", .priority = LOG_WARNING },
			"the new routes may give paths other SLs: connections that are open now "
			"are not proven free of deadlock until they are made again");
}

static void on_worked(void *context)
{
	struct planner *planner = context;

	planner->job = NULL;
	planner->facts.changed = planner->routed;
	if (planner->routed)
		take_result(planner);
	tables_unref(planner->goal);
	planner->goal = tables_ref(planner->result.tables);
	warn_of_pause(planner, "no order of writes is free of loops",
		      planner->transition.invalidated);
	if (planner->changes_sls)
		warn_of_new_sls(planner);
	planner->done(planner->context);
}

static void untangle(void *context)
{
	struct planner *planner = context;

	if (!planner->working)
		return;
	planner->untangled =
		transition_break_credit_loops(planner->working, planner->frozen,
					      planner->request.config->options.routing_threads);
	plan_transition(planner);
}

static void on_untangled(void *context)
{
	struct planner *planner = context;

	planner->job = NULL;
	planner->seal = SEAL_DUE;
	warn_of_pause(planner, "SL-to-VL maps that are in use have to change", planner->untangled);
	/* Other maps in the switches prove the guess wrong. */
	if (planner->guesses_sls)
		warn_of_new_sls(planner);
	planner->done(planner->context);
}

void planner_untangle(struct planner *planner)
{
	planner->job =
		loop_job_submit(planner->loop, LOOP_COMPUTE, untangle, on_untangled, planner);
}

bool planner_has_paused_routes(const struct planner *planner)
{
	return planner->untangled;
}

static uint32_t switch_index_of(const struct planner *planner, const struct device *device)
{
	return planner->request.topology->nodes[device->node].switch_index;
}

/*
 * The transition sees neither LIDs above the top, nor what becomes of a packet that is sent to a
 * node which does not answer and yet may forward. Such entries go in a step before all others.
 */
static void seal(struct planner *planner, const struct device *device)
{
	uint8_t *row = tables_row(planner->working, switch_index_of(planner, device));
	bool is_needed = device->switch_info.lft_top > planner->request.topology->top_lid;

	if (device->frozen || !device_is_live(device))
		return;
	for (unsigned int number = 1; number <= device->info.port_count; number++) {
		if (device->ports[number].peer || device->ports[number].info.state < PORT_ARMED)
			continue;
		for (unsigned int lid = 0; lid < planner->working->stride; lid++) {
			is_needed = is_needed || row[lid] == number;
			row[lid] = row[lid] == number ? NO_ROUTE : row[lid];
		}
	}
	if (is_needed)
		planner->seal = SEAL_DUE;
}

/*
 * A failing switch cannot be sealed, and what it sends to an unknown node may close a cycle with
 * any new route. Often only the way to it was cut, so its first retries are worth waiting for.
 */
static bool is_worth_waiting_for(const struct device *device)
{
	if (!device->failing || device->backoff.attempts > RETRIES_AWAITED)
		return false;
	DEVICE_FOR_EACH_PORT(port, device)
		if (port_is_external(port) && !port->peer && port->info.state == PORT_ACTIVE)
			return true;
	return false;
}

void planner_start(struct planner *planner, const struct plan_request *request)
{
	const struct topology *topology = request->topology;
	bool all_wait = false;

	HASH_FOR_EACH(device, planner->subnet->devices)
		all_wait = all_wait || is_worth_waiting_for(device);
	drop_plan(planner);
	planner->request = *request;
	planner->cancelled = false;
	planner->frozen = xcalloc(topology->switch_count, sizeof(bool));
	planner->live = xcalloc(topology->switch_count, sizeof(bool));
	HASH_FOR_EACH(device, planner->subnet->devices) {
		uint32_t index = switch_index_of(planner, device);

		if (index == NO_INDEX)
			continue;
		/* One that refuses its table is tried again in every other round. */
		planner->frozen[index] = device->frozen =
			all_wait || device->failing || device->lft_refusals % 2;
		planner->live[index] = device_is_live(device);
		if (planner->live[index] && !planner->working)
			planner->working = tables_create_unfilled(topology);
	}
	HASH_FOR_EACH(device, planner->subnet->devices) {
		if (!planner->working || !device_is_switch(device))
			continue;
		lft_copy_observed(device, planner->working);
		seal(planner, device);
	}
	if (planner->working)
		planner->unsure = unsure_capture(planner->subnet, planner->working);
	planner->job = loop_job_submit(planner->loop, LOOP_COMPUTE, work, on_worked, planner);
}

const struct route_facts *planner_facts(const struct planner *planner)
{
	return &planner->facts;
}

const struct tables *planner_goal(const struct planner *planner)
{
	return planner->goal;
}

static size_t step_count(const struct planner *planner)
{
	return planner->working ? planner->transition.step_count : 1;
}

bool planner_step_was_taken(const struct planner *planner)
{
	HASH_FOR_EACH(device, planner->subnet->devices)
		if (device_is_switch(device) && !device->lft_in_step && !device->frozen &&
		    planner->live[switch_index_of(planner, device)] &&
		    !lft_matches(device, planner->working))
			return false;
	return true;
}

/* Nothing crosses an idle switch, so it can have its last table at once. */
static const struct tables *working_tables(struct planner *planner)
{
	for (uint32_t index = 0; index < planner->goal->topology->switch_count; index++)
		if (!planner->live[index] && !planner->transition.partial)
			copy_row(planner->working, planner->goal, index);
	return planner->working;
}

static const struct tables *take_step(struct planner *planner, bool *drain_first)
{
	const struct transition *transition = &planner->transition;
	bool rehearsing = planner->request.config->options.read_only;

	*drain_first = false;
	if (planner->next_step == step_count(planner) ||
	    ((planner->next_step || planner->seal == SEAL_WRITTEN) &&
	     !planner_step_was_taken(planner)))
		return NULL;
	if (!planner->working || rehearsing) {
		planner->next_step = step_count(planner);
		return planner->goal;
	}
	if (planner->seal == SEAL_DUE) {
		planner->seal = SEAL_WRITTEN;
		return working_tables(planner);
	}
	const struct transition_step *step = &transition->steps[planner->next_step++];

	*drain_first = step->drain_first;
	if (planner->next_step == transition->step_count && !transition->partial)
		return planner->reachable ? planner->reachable : planner->goal;
	for (const struct transition_write *write = step->writes;
	     write && write < step->writes + step->count; write++)
		tables_row(planner->working, write->switch_index)[write->lid] = write->port;
	return working_tables(planner);
}

const struct tables *planner_next_step(struct planner *planner, bool *drain_first)
{
	const struct tables *tables = take_step(planner, drain_first);

	if (!tables)
		return NULL;
	HASH_FOR_EACH(device, planner->subnet->devices)
		if (device_is_switch(device))
			device->lft_in_step = lft_matches(device, tables);
	return tables;
}

static void note_refusal(struct device *device)
{
	bool refused = device->refused_attribute == UMAD_SM_ATTR_LINEAR_FT ||
		       device->refused_attribute == UMAD_SM_ATTR_SWITCH_INFO;

	if (device->lft_complete)
		device->lft_refusals = 0;
	else if (refused || (device->frozen && device->lft_refusals % 2))
		device->lft_refusals++;
}

const struct tables *planner_conclude(struct planner *planner, bool *reached)
{
	bool rehearsing = planner->request.config->options.read_only;
	bool all_steps = planner->next_step == step_count(planner);
	bool fell_short = !rehearsing && (planner->transition.partial || !all_steps);
	/* With steps left out, or taken in part, a link that became Active could close a loop. */
	bool can_activate = all_steps && (!fell_short || planner_step_was_taken(planner));

	*reached = true;
	HASH_FOR_EACH(device, planner->subnet->devices) {
		if (!device_is_switch(device))
			continue;
		bool at_goal = lft_matches(device, planner->goal);

		*reached = *reached && at_goal;
		device->lft_complete =
			fell_short && !device->frozen ?
				can_activate && lft_matches(device, planner->working) :
				at_goal;
		device->programmed_cold = device->lft_complete && !device_is_live(device);
		note_refusal(device);
	}
	const struct tables *installed = tables_ref(planner->goal);

	if (fell_short) {
		/* The copy brings the VL plan along. */
		struct tables *mixed = tables_carry_over(installed, installed->topology);

		for (uint32_t index = 0; index < mixed->topology->switch_count; index++)
			copy_row(mixed, planner->working, index);
		tables_unref(installed);
		installed = mixed;
	}
	drop_plan(planner);
	return installed;
}
