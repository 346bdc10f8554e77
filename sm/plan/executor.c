#include "sm/plan/executor.h"

#include "base/alloc.h"
#include "sm/attributes/lft.h"
#include "sm/attributes/vport_routes.h"
#include "sm/multicast/mft.h"
#include "sm/plan/drained_traffic.h"
#include "sm/sa/sa.h"

enum {
	/* From this code on, packets never expire. Taken as a time, it is about 4 s. */
	ENDLESS_LIFETIME_CODE = 20,
	LIFETIME_UNIT_NS = 4096,
};

static const struct topology *topology_of(const struct executor *executor)
{
	return executor->plan->goal->topology;
}

static struct device *switch_at(const struct executor *executor, uint32_t at)
{
	return subnet_switch_at(executor->subnet, topology_of(executor), at);
}

static uint32_t index_of(const struct executor *executor, const struct device *device)
{
	return topology_of(executor)->nodes[device->node].switch_index;
}

static bool is_about_maps(enum step_kind kind)
{
	return kind == STEP_CHECK_MAPS || kind == STEP_CHANGE_MAPS;
}

static bool is_about_trees(enum step_kind kind)
{
	return kind == STEP_READ_TREES || kind == STEP_PRUNE_TREES;
}

static struct guard *guard_of(const struct executor *executor)
{
	return mft_guard(sa_multicast_tables(executor->intent->sa));
}

static void await(struct executor *executor, struct device *device)
{
	*ARRAY_PUSH(executor->pending, executor->pending_count, executor->pending_capacity) =
		device;
}

/* One that has restarted since the plan was made does not hold what the steps start from. */
static void give_order(struct executor *executor, struct device *device, struct route_order order)
{
	await(executor, device);
	if (device->ports[0].progress == LINK_NEW)
		return;
	device->sw.order = order;
	device_schedule(device, STAGE_ROUTES, ALL_ATTRIBUTES);
}

static void begin_writes(struct executor *executor, const struct plan_step *step)
{
	const struct plan *plan = executor->plan;
	size_t next = 0;

	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++) {
		struct route_order order = { ROUTES_LISTED, step->writes + next, 0 };

		for (; next < step->count && step->writes[next].switch_index == at; next++)
			order.count++;
		/* Nothing crosses an idle switch, so it gets its whole table in the last step. */
		if (!plan->differs[at] || !plan->live[at] || plan->frozen[at])
			continue;

		struct device *device = switch_at(executor, at);

		if (order.count ||
		    device->sw.info.lft_top > lft_wanted_top(device, topology_of(executor)))
			give_order(executor, device, order);
	}
}

static void begin_last_steps(struct executor *executor, bool hosts_only)
{
	const struct plan *plan = executor->plan;

	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++)
		if (plan->differs[at] && !plan->frozen[at] && (plan->live[at] || !hosts_only))
			give_order(executor, switch_at(executor, at),
				   (struct route_order){ .kind = hosts_only ? ROUTES_TO_HOSTS :
									      ROUTES_ALL });
}

static void begin_maps(struct executor *executor, bool may_remap)
{
	const struct plan *plan = executor->plan;

	executor->intent->may_remap = may_remap;
	SUBNET_FOR_EACH_LISTED(device, executor->subnet) {
		if (!device_is_switch(device) || device->node == NO_INDEX ||
		    !plan->live[index_of(executor, device)] ||
		    plan->frozen[index_of(executor, device)])
			continue;
		await(executor, device);
		device->sw.needs_remap = false;
		device_schedule(device, STAGE_SETTINGS, ALL_ATTRIBUTES);
	}
}

static bool owes_tree_work(const struct executor *executor, const struct device *device,
			   enum step_kind kind)
{
	return (kind == STEP_READ_TREES ? guard_needs_reading :
					  guard_needs_pruning)(guard_of(executor), device);
}

static void await_tree_work(struct executor *executor, enum step_kind kind)
{
	executor->pending_count = 0;
	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++) {
		struct device *device = switch_at(executor, at);

		if (executor->keeps_trees[at] || !owes_tree_work(executor, device, kind))
			continue;
		await(executor, device);
		device_schedule(device, STAGE_MULTICAST, ATTRIBUTE_BIT(ATTRIBUTE_MFT));
	}
}

static void begin_reading_trees(struct executor *executor, struct route_turns *turns)
{
	if (!guard_begin_change(guard_of(executor), turns))
		return;
	executor->keeps_trees =
		xmemdup(executor->plan->frozen, topology_of(executor)->switch_count * sizeof(bool));
	await_tree_work(executor, STEP_READ_TREES);
}

static void begin_pruning(struct executor *executor)
{
	if (!executor->keeps_trees)
		return;
	guard_choose_pruning(guard_of(executor), executor->keeps_trees);
	await_tree_work(executor, STEP_PRUNE_TREES);
}

static void end_pruning(struct executor *executor, bool is_done)
{
	if (executor->keeps_trees)
		guard_end_change(guard_of(executor), is_done);
	free(executor->keeps_trees);
	executor->keeps_trees = NULL;
}

/*
 * The longer of a switch's own lifetime and those at the heads of its queues to other switches,
 * leaving out one that never expires. A device that shows 0 is taken not to report its value.
 */
static unsigned int lifetime_code(const struct device *device, const struct options *options)
{
	unsigned int in_switch = device->sw.info.life_time, at_head = 0;

	DEVICE_FOR_EACH_PORT(port, device)
		if (port->info.state == PORT_ACTIVE && port_joins_switches(port))
			at_head = MAX(at_head, port->info.hoq_life);
	in_switch = in_switch ? in_switch : options->packet_life_time;
	at_head = at_head ? at_head : options->head_of_queue_lifetime;
	if (MAX(in_switch, at_head) < ENDLESS_LIFETIME_CODE)
		return MAX(in_switch, at_head);
	return MIN(MIN(in_switch, at_head), ENDLESS_LIFETIME_CODE);
}

/* By what the switches hold, which need not be what is configured. */
static uint64_t packet_lifetime_us(const struct executor *executor)
{
	unsigned int code = 0;

	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++)
		if (executor->plan->live[at])
			code = MAX(code, lifetime_code(switch_at(executor, at),
						       &executor->intent->config->options));
	return ((uint64_t)LIFETIME_UNIT_NS << code) / 1000;
}

/* Hosts often leave the drained cables early in a plan, and then its pauses are wait enough. */
static void note_drained_traffic(struct executor *executor)
{
	uint64_t before = executor->drained_routes;

	if (before)
		executor->drained_routes =
			drained_traffic_count(executor->subnet, topology_of(executor));
	if (executor->drained_routes < before)
		executor->drains_empty_us =
			loop_now_us(executor->subnet->loop) + packet_lifetime_us(executor);
}

static void begin_pause(struct executor *executor)
{
	executor->pause_ends_us =
		loop_now_us(executor->subnet->loop) + packet_lifetime_us(executor);
	note_drained_traffic(executor);
}

static void begin_step(struct executor *executor)
{
	const struct plan_step *step = &executor->plan->steps[executor->step];

	executor->pending_count = 0;
	executor->has_shown_pause = false;
	if (step->kind == STEP_WRITES)
		begin_writes(executor, step);
	else if (step->kind == STEP_PAUSE)
		begin_pause(executor);
	else if (step->kind == STEP_READ_TREES)
		begin_reading_trees(executor, step->turns);
	else if (step->kind == STEP_PRUNE_TREES)
		begin_pruning(executor);
	else if (is_about_maps(step->kind))
		begin_maps(executor, step->kind == STEP_CHANGE_MAPS);
	else
		begin_last_steps(executor, step->kind == STEP_HOST_ROUTES);
}

/*
 * A plan is safe for the LIDs of virtual functions only if their routes start as those that they
 * follow.
 */
static void await_vport_routes(struct executor *executor)
{
	vport_routes_note_plan(executor->intent, executor->subnet);
	for (uint32_t at = 0;
	     executor->subnet->vport_routes && at < topology_of(executor)->switch_count; at++)
		if (executor->plan->live[at] && !executor->plan->frozen[at] &&
		    session_has_work(switch_at(executor, at), STAGE_BIT(STAGE_ROUTES)))
			await(executor, switch_at(executor, at));
}

static bool changes_turns(const struct plan *plan)
{
	for (size_t i = 0; i < plan->step_count; i++)
		if (plan->steps[i].kind == STEP_READ_TREES)
			return true;
	return false;
}

void executor_start(struct executor *executor, struct plan *plan, bool is_urgent, bool is_requested)
{
	executor->plan = plan;
	executor->step = SIZE_MAX;
	executor->pending_count = 0;
	if (is_urgent)
		executor->pause_ends_us = 0;
	executor->serves_drain =
		is_requested && drains_count(executor->intent->drains, DRAIN_ROUTES);
	if (executor->serves_drain)
		executor->drained_routes =
			drained_traffic_count(executor->subnet, topology_of(executor));
	executor->intent->target = plan->target;
	/* On several VLs, a plan that changes no route brings no turns, and nor will the next. */
	if (changes_turns(plan) || !plan->goal->vl_plan)
		guard_expect_change(guard_of(executor));
	await_vport_routes(executor);
	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++) {
		if (!plan->differs[at])
			continue;

		struct device *device = switch_at(executor, at);

		device->sw.routes = MIN(device->sw.routes, ROUTES_SAFE);
		device_list(device);
	}
}

static bool has_taken_step(const struct executor *executor, const struct device *device,
			   enum step_kind kind)
{
	if (is_about_maps(kind))
		return !device_is_failing(device) && !device->sw.needs_remap &&
		       (device->sw.bypassed ||
			device->refused_attribute != UMAD_SM_ATTR_SLVL_TABLE);
	return kind != STEP_WRITES || lft_has_followed_order(executor->intent, device);
}

/* Routes do not wait for a switch that fails or refuses: its neighbours are pruned instead. */
static enum execution check_trees(struct executor *executor, enum step_kind kind)
{
	enum execution state = EXECUTION_OVER;
	bool has_new_obstacle = false;
	size_t kept = 0;

	for (size_t i = 0; i < executor->pending_count; i++) {
		struct device *device = executor->pending[i];

		if (!owes_tree_work(executor, device, kind))
			continue;
		if (!session_has_work(device, STAGE_BIT(STAGE_MULTICAST))) {
			has_new_obstacle = executor->keeps_trees[index_of(executor, device)] = true;
			continue;
		}
		state = MIN(state, device->response == RESPONSE_PROMPT ? EXECUTION_WRITING :
									 EXECUTION_AWAITS_SLOW);
		executor->pending[kept++] = device;
	}
	executor->pending_count = kept;
	if (kind == STEP_PRUNE_TREES && has_new_obstacle) {
		begin_pruning(executor);
		state = executor->pending_count ? EXECUTION_WRITING : EXECUTION_OVER;
	}
	if (kind == STEP_PRUNE_TREES && !executor->pending_count)
		end_pruning(executor, true);
	return state;
}

/* EXECUTION_OVER with nothing pending means that the step is done. */
static enum execution check_step(struct executor *executor, enum step_kind kind)
{
	if (is_about_trees(kind))
		return check_trees(executor, kind);

	unsigned int stages =
		is_about_maps(kind) ? STAGE_BIT(STAGE_SETTINGS) : STAGE_BIT(STAGE_ROUTES);
	enum execution state = EXECUTION_OVER;
	size_t kept = 0;

	for (size_t i = 0; i < executor->pending_count; i++) {
		struct device *device = executor->pending[i];

		if (!session_has_work(device, stages)) {
			if (has_taken_step(executor, device, kind))
				continue;
			if (device->sw.needs_remap && kind == STEP_CHECK_MAPS)
				state = MIN(state, EXECUTION_NEEDS_NEW_MAPS);
		} else if (device->response == RESPONSE_PROMPT) {
			state = EXECUTION_WRITING;
		} else if (kind == STEP_HOST_ROUTES) {
			/* This step is only a matter of who is served first. */
			continue;
		} else {
			state = MIN(state, executor->plan->live[index_of(executor, device)] ?
						   EXECUTION_AWAITS_SLOW :
						   EXECUTION_AWAITS_IDLE);
		}
		executor->pending[kept++] = device;
	}
	executor->pending_count = kept;
	return state;
}

enum execution executor_advance(struct executor *executor)
{
	const struct plan *plan = executor->plan;

	for (;; executor->step++, begin_step(executor)) {
		enum execution state = check_step(
			executor, executor->step == SIZE_MAX ? STEP_ALL_ROUTES :
							       plan->steps[executor->step].kind);

		if (executor->pending_count || executor->step + 1 == plan->step_count)
			return state;
		if (loop_now_us(executor->subnet->loop) < executor->pause_ends_us)
			return EXECUTION_PAUSING;
		if (executor->step != SIZE_MAX && is_about_maps(plan->steps[executor->step].kind))
			executor->intent->may_remap = false;
	}
}

static const struct tables *cached_tables(const struct executor *executor)
{
	/* The copy brings the VL plan along. */
	struct tables *tables = tables_carry_over(executor->plan->wanted, topology_of(executor));

	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++)
		if (executor->plan->differs[at] && executor->plan->live[at])
			lft_copy_cached(switch_at(executor, at), tables, tables_row(tables, at));
	return tables;
}

const struct tables *executor_show_pause(struct executor *executor)
{
	if (executor->step == SIZE_MAX || executor->has_shown_pause ||
	    !(executor->serves_drain || guard_has_pruned(guard_of(executor))))
		return NULL;
	executor->has_shown_pause = true;

	const struct tables *tables = cached_tables(executor);

	/* What a frozen switch holds may be in doubt, and only the plan's turns allow for that. */
	guard_note_rest(guard_of(executor), executor->plan->is_partial ? NULL : tables, false);
	return tables;
}

struct execution_result executor_conclude(struct executor *executor)
{
	const struct plan *plan = executor->plan;
	struct execution_result result = { .is_complete = true, .only_frozen_differ = true };
	bool is_at_last_step = plan->step_count && executor->step + 1 == plan->step_count;
	bool live_are_at_target = true, live_are_at_wanted = true;

	for (uint32_t at = 0; at < topology_of(executor)->switch_count; at++) {
		if (!plan->differs[at] || intent_is_rehearsal(executor->intent))
			continue;

		struct device *device = switch_at(executor, at);
		bool is_whole = device->ports[0].progress != LINK_NEW;

		if (!is_at_last_step)
			device->sw.order = (struct route_order){ ROUTES_NONE };
		if (is_whole && lft_matches(device, plan->wanted)) {
			device->sw.routes = ROUTES_AT_GOAL;
			continue;
		}
		bool is_at_target =
			is_whole && !plan->frozen[at] && lft_matches(device, plan->target);

		device->sw.routes = is_at_target ? ROUTES_SAFE : ROUTES_UNSETTLED;
		result.is_complete = false;
		result.only_frozen_differ &= plan->frozen[at];
		live_are_at_wanted &= !plan->live[at];
		live_are_at_target &= is_at_target || plan->frozen[at] || !plan->live[at];
	}
	/* After skipped steps or an unfinished partial plan, a new link could close a loop. */
	result.is_safe = is_at_last_step && (!plan->is_partial || live_are_at_target);
	result.installed = live_are_at_wanted ? tables_ref(plan->wanted) : cached_tables(executor);
	note_drained_traffic(executor);
	end_pruning(executor, false);
	guard_note_rest(guard_of(executor), result.is_complete ? result.installed : NULL, true);
	if (plan->goal->vl_plan && !intent_is_rehearsal(executor->intent))
		executor->intent->may_remap = false;
	return result;
}

void executor_clear(struct executor *executor)
{
	SUBNET_FOR_EACH_LISTED(device, executor->subnet)
		device->sw.order = (struct route_order){ ROUTES_NONE };
	executor->intent->target = NULL;
	end_pruning(executor, false);
	plan_destroy(executor->plan);
	free(executor->pending);
	*executor = (struct executor){ executor->subnet, executor->intent,
				       .drains_empty_us = executor->drains_empty_us,
				       .pause_ends_us = executor->pause_ends_us };
}
