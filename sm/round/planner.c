#include "sm/round/planner.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "sm/phases/lft.h"
#include "sm/round/unsure.h"

enum { RETRIES_AWAITED = 2 };

struct planner {
	struct loop *loop;
	struct subnet *subnet;
	void (*done)(void *context);
	void *context;
	struct routes *routes;
	bool others_at_goal;
	size_t next_step;
	enum { NOTHING_TO_SEAL, SEAL_DUE, SEAL_WRITTEN } seal;

	/* The worker's, while job is set. */
	struct loop_job *job;
	atomic_bool cancelled;
	struct routes_request request;
	const struct tables *goal; /* borrowed from the routes */
	struct tables *working; /* what the switches hold, then each step; NULL if all are idle */
	bool *frozen, *live;	/* by switch index */
	struct unsure *unsure;
	struct tables *reachable; /* with unsure: as much of the goal as is safe */
	uint64_t untangled;
	struct transition transition;
};

struct planner *planner_create(struct loop *loop, struct subnet *subnet, struct routes *routes,
			       void (*done)(void *context), void *context)
{
	struct planner *planner = xcalloc(1, sizeof(*planner));

	planner->loop = loop;
	planner->subnet = subnet;
	planner->routes = routes;
	planner->done = done;
	planner->context = context;
	return planner;
}

static void drop_plan(struct planner *planner)
{
	transition_clear(&planner->transition);
	tables_unref(planner->working);
	tables_unref(planner->reachable);
	unsure_destroy(planner->unsure);
	free(planner->frozen);
	free(planner->live);
	planner->transition = (struct transition){ 0 };
	planner->working = planner->reachable = NULL;
	planner->unsure = NULL;
	planner->frozen = planner->live = NULL;
	planner->next_step = 0;
	planner->untangled = 0;
	planner->seal = NOTHING_TO_SEAL;
}

void planner_forget(struct planner *planner)
{
	planner->cancelled = true;
	loop_job_abandon(planner->job);
	planner->job = NULL;
	drop_plan(planner);
	planner->goal = NULL;
	routes_forget(planner->routes);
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

static void plan_transition(struct planner *planner)
{
	transition_clear(&planner->transition);
	routes_order_writes(planner->routes, &planner->transition, planner->working,
			    planner->reachable ? planner->reachable : planner->goal,
			    planner->frozen);
}

static void work(void *context)
{
	struct planner *planner = context;

	planner->goal = routes_compute(planner->routes, &planner->cancelled);
	if (!planner->goal || !planner->working)
		return;
	if (planner->unsure) {
		planner->reachable = tables_carry_over(planner->goal, planner->request.topology);
		if (unsure_keep_out(planner->unsure, planner->frozen, planner->working,
				    planner->reachable))
			planner->seal = SEAL_DUE;
	}
	plan_transition(planner);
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

static void on_worked(void *context)
{
	struct planner *planner = context;

	planner->job = NULL;
	routes_commit(planner->routes);
	warn_of_pause(planner, "no order of writes is free of loops",
		      planner->transition.invalidated);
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
	if (routes_facts(planner->routes)->guesses_sls)
		routes_warn_of_new_sls(planner->routes);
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

void planner_start(struct planner *planner, const struct routes_request *request)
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
	planner->request.held = planner->working;
	planner->request.live = planner->live;
	planner->request.frozen = planner->frozen;
	routes_begin(planner->routes, &planner->request);
	planner->job = loop_job_submit(planner->loop, LOOP_COMPUTE, work, on_worked, planner);
}

bool planner_is_blocked_by_frozen(const struct planner *planner)
{
	return planner->others_at_goal;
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

	*reached = planner->others_at_goal = true;
	HASH_FOR_EACH(device, planner->subnet->devices) {
		if (!device_is_switch(device))
			continue;
		bool at_goal = lft_matches(device, planner->goal);

		*reached = *reached && at_goal;
		planner->others_at_goal = planner->others_at_goal && (at_goal || device->frozen);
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
