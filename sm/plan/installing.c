/* The phases of a round that carry out a plan, and bring up the links that it has routed. */
#include <inttypes.h>

#include "base/alloc.h"
#include "sm/plan/capture.h"
#include "sm/plan/link_progress.h"
#include "sm/plan/round_state.h"
#include "sm/sa/inspect.h"
#include "sm/sa/sa.h"

/*
 * How long slow devices are given when nothing else is wanted. They go on by themselves after it.
 */
#define SLOW_PATIENCE_US SECONDS(2)
/* A disk that hangs must not keep new hosts down: they would keep their LIDs without it too. */
#define STORE_PATIENCE_US SECONDS(5)
#define MULTICAST_POLL_US MILLISECONDS(2)

enum { MAX_PLANS_DROPPED = 2 };

static bool is_due(const struct round *round)
{
	return round->due_us <= round_now_us(round);
}

static bool is_saving(const struct state_file *file)
{
	return !state_file_is_saved(file) && !state_file_failure(file);
}

/* A failed save stops nothing: the fabric keeps its LIDs, and a new key waits for its turn. */
static bool awaits_store(struct round *round)
{
	const struct state_file *keys = keyring_file(round->setup.keyring);

	round->awaits_keys |= !state_file_is_saved(keys);
	if (!lid_store_is_saving_ports(round->setup.lids) && !is_saving(keys)) {
		round->store_awaited_until_us = 0;
		return false;
	}
	if (!round->store_awaited_until_us)
		round->store_awaited_until_us = round_now_us(round) + STORE_PATIENCE_US;
	return round_waits_until(round, round->store_awaited_until_us);
}

static void warn_of_pause(const struct round *round, const char *why, uint64_t entries)
{
	if (entries)
		events_emit(round->setup.subnet->events,
			    (struct event){ .kind = "routes_paused", .priority = LOG_WARNING },
			    "%s, so %" PRIu64 " table entries %s invalidated for a moment", why,
			    entries, round->is_master ? "are" : "would be");
}

static void adopt_topology(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	struct intent *intent = round->setup.intent;
	const struct topology *topology = round->topology;

	if (!intent->topology || intent->topology->nodes != topology->nodes)
		for (uint32_t node = 0; node < topology->node_count; node++)
			subnet->captured[node].device->node = node;
	/* Those that the topology has left out are among the listed. */
	SUBNET_FOR_EACH_LISTED(device, subnet)
		device->node = device->captured_node;
	topology_unref(intent->topology);
	subnet->topology = intent->topology = topology_ref(topology);
	intent->sm_lid = intent_port(intent, subnet->local)->lid;
}

static void allow_settings(struct subnet *subnet)
{
	link_progress_raise(subnet, LINK_PLANNED);
	link_progress_wake(subnet, LINK_PLANNED);
}

static void adopt_plan(struct round *round)
{
	struct plan *plan = round->plan;
	struct intent *intent = round->setup.intent;
	bool had_vl_plan = intent->goal && intent->goal->vl_plan;

	round->plan = NULL;
	adopt_topology(round);
	tables_unref(intent->goal);
	intent->goal = tables_ref(plan->goal);
	intent->may_remap = !round->is_master || (intent->may_remap && !plan->goal->vl_plan);
	/* Every port's maps, and the SL of its way to the manager, may have changed. */
	if (routes_facts(round->routes)->changed && (plan->goal->vl_plan || had_vl_plan)) {
		round_list_all(round);
		SUBNET_FOR_EACH_LISTED(device, round->setup.subnet)
			device->is_in_round = device->node != NO_INDEX;
	}
	warn_of_pause(round, "SL-to-VL maps that are in use have to change", plan->paused_for_maps);
	warn_of_pause(round, "no order of writes is free of loops", plan->paused_for_order);
	if (!round->is_master) {
		sessions_forget_withheld(round->setup.sessions);
		sessions_set_write_mode(round->setup.sessions, WRITES_COUNTED);
	}
	round->switches_hold_goal = plan->wanted == plan->goal;
	executor_start(&round->executor, plan, round->is_urgent, round->operator_request);
	round->has_stored = !awaits_store(round);
	if (round->has_stored)
		allow_settings(round->setup.subnet);
	else if (plan->goal->vl_plan) /* Its steps check and change the SL-to-VL maps. */
		link_progress_plan_switch_links(round->setup.subnet);
}

static bool gives_lids(const struct round *round)
{
	const struct topology *topology = round->topology;

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (subnet_port_at(round->setup.subnet, topology, topology->end_ports[i])
			    ->info.lid != topology->ports[topology->end_ports[i]].lid)
			return true;
	return false;
}

/* No trap reaches a master that has not written yet, so it has to ask what happened meanwhile. */
void round_take_plan(void *context, struct plan *plan)
{
	struct round *round = context;
	struct subnet *subnet = round->setup.subnet;

	round->plan = plan;
	round->checks_plan =
		round->is_master && !round->setup.intent->topology && gives_lids(round);
	round_end_wait(round);
	if (!round->checks_plan)
		return;
	port_read_again(subnet->local);
	HASH_FOR_EACH(device, subnet->devices)
		if (device_is_switch(device)) {
			switch_check_links(device);
			port_read_again(&device->ports[0]);
		}
}

/* Whether anything has turned up that may be, or lead to, another manager. */
static bool may_have_company(const struct subnet *subnet)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->progress == LINK_NEW &&
			    (port_joins_switches(port) ||
			     (port->peer && port_can(port, PORT_CAP_IS_SM))) &&
			    port->neighbour == NEIGHBOUR_CONFIRMED)
				return true;
	return false;
}

enum phase round_check_plan(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;

	if (round->checks_plan && sessions_are_busy(round->setup.sessions, READING_STAGES) &&
	    round_waits_until(round, round->phase_began_us + ROUND_PATIENCE_US))
		return PHASE_CHECK_PLAN;
	if (round->checks_plan && may_have_company(subnet) &&
	    round->plans_dropped++ < MAX_PLANS_DROPPED) {
		plan_destroy(round->plan);
		round->plan = NULL;
		routes_forget(round->routes);
		round->was_master = false;
		round_reopen_requests(round);
		return PHASE_GATHER;
	}
	if (round->is_master && round->has_new_addresses)
		lid_store_record(round->setup.lids, round->topology, RECORD_ALL_PORTS);
	round->has_new_addresses = false;
	adopt_plan(round);
	return PHASE_EXECUTE;
}

/* Whether to let the plan go on. Stopping it loses nothing: the next starts from where it got. */
static bool lets_plan_go_on(struct round *round, enum execution state)
{
	bool is_broken = round->setup.subnet->routes_broken && round->is_master;
	uint64_t now_us = round_now_us(round);

	switch (state) {
	case EXECUTION_WRITING:
		round->last_busy_us = now_us;
		return round_waits_until(round, (is_broken ? round->phase_began_us : now_us) +
							round_timeout_us(round));
	case EXECUTION_PAUSING:
		return !is_broken && round_waits_until(round, round->executor.pause_ends_us);
	case EXECUTION_AWAITS_SLOW:
	case EXECUTION_AWAITS_IDLE:
		if (is_broken || round->is_urgent)
			return false;
		if (is_due(round))
			return round_waits_until(round, round->phase_began_us + ROUND_PATIENCE_US);
		return round_waits_until(
			round, (state == EXECUTION_AWAITS_IDLE ? round->last_busy_us : now_us) +
				       SLOW_PATIENCE_US);
	default:
		return false;
	}
}

static void note_installed(struct round *round)
{
	struct policy_notes notes = round->setup.applied->notes;

	/* Routes for one VL are safe under any maps. */
	round->setup.intent->may_remap = !round->setup.intent->goal->vl_plan;
	round->urgent_plans_left = 0;
	if (round->fresh_routes == REQUEST_WAITING)
		return;
	round->fresh_routes = REQUEST_NONE;
	notes.routing_digest = round_routing_digest(round);
	notes.engine = routes_facts(round->routes)->engine;
	applied_policy_update(round->setup.applied, notes);
}

/*
 * A view of the tables during a pause lets pruned multicast trees grow again, and shows that a
 * drain is safe before the moves that it does not need.
 */
static void publish_pause(struct round *round)
{
	const struct tables *tables = round->view ? executor_show_pause(&round->executor) : NULL;

	if (!tables)
		return;
	tables_unref(round->result.installed);
	round->result.installed = tables;
	round->result.is_complete = false;
	round_publish(round);
}

enum phase round_execute(struct round *round)
{
	enum execution state = executor_advance(&round->executor);

	if (lets_plan_go_on(round, state)) {
		if (state == EXECUTION_PAUSING)
			publish_pause(round);
		return PHASE_EXECUTE;
	}
	tables_unref(round->result.installed);
	round->result = executor_conclude(&round->executor);
	round->was_cut_short = state != EXECUTION_OVER && state != EXECUTION_AWAITS_IDLE;
	round->urgent_plans_left -= round->urgent_plans_left > 0;
	if (state == EXECUTION_NEEDS_NEW_MAPS) {
		/*
		 * The SLs in use were guessed, and the switches' maps show that the guess was
		 * wrong.
		 */
		if (routes_facts(round->routes)->guesses_sls)
			routes_warn_of_new_sls(round->routes);
		round->wants_new_maps = true;
		return PHASE_GATHER;
	}
	round->wants_new_maps &= !round->result.is_safe;
	if (round->is_master && round->result.is_complete && round->result.is_safe)
		note_installed(round);
	if (round->result.only_frozen_differ)
		routes_note_installed(round->routes);
	return PHASE_STORE;
}

static bool has_port_to_wake(const struct subnet *subnet)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (device->is_in_round && port_has_link(port) &&
			    port->progress >= LINK_PLANNED &&
			    (port->info.state != PORT_ACTIVE || port->needs_rejoin))
				return true;
	return false;
}

enum phase round_store(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	struct intent *intent = round->setup.intent;

	if (!round->has_stored && awaits_store(round)) {
		round->was_cut_short |= subnet->routes_broken;
		return subnet->routes_broken ? PHASE_END_AFTER_PLAN : PHASE_STORE;
	}
	if (!round->has_stored)
		allow_settings(subnet);
	SUBNET_FOR_EACH_LISTED(device, subnet)
		if (device->sw.needs_remap && intent->may_remap) {
			device->sw.needs_remap = false;
			device_schedule(device, STAGE_SETTINGS, ALL_ATTRIBUTES);
		}
	/* Publish first: Active hosts query the SA at once, and multicast must leave idle links. */
	if (round->is_master && has_port_to_wake(subnet))
		round_publish(round);
	intent->may_activate_switch_links =
		round->result.is_safe && !round->executor.plan->keeps_loop;
	if (round->result.is_safe)
		link_progress_raise(subnet, LINK_ROUTED);
	link_progress_wake(subnet, LINK_ROUTED);
	return PHASE_SWITCH_LINKS;
}

static bool awaits_ports(struct round *round)
{
	const struct sessions *sessions = round->setup.sessions;
	uint64_t now_us = round_now_us(round);

	if (round->setup.subnet->routes_broken && round->is_master)
		return false;
	if (is_due(round) && round->is_master)
		return sessions_are_busy(sessions, PORT_STAGES | STAGE_BIT(STAGE_OBSERVE)) &&
		       round_waits_until(round, round->phase_began_us + ROUND_PATIENCE_US);
	if (sessions_are_busy(sessions, ROUND_STAGES)) {
		round->last_busy_us = now_us;
		return round_waits_until(round, now_us + ROUND_PATIENCE_US);
	}
	return !round->urgent_plans_left && sessions_have_work(sessions, PORT_STAGES) &&
	       round_waits_until(round, round->last_busy_us + SLOW_PATIENCE_US / 2);
}

static bool awaits_multicast(struct round *round)
{
	uint64_t now_us = round_now_us(round);

	return round->is_master && !round->setup.subnet->routes_broken &&
	       now_us < round->last_busy_us + ROUND_PATIENCE_US &&
	       sa_multicast_is_pending(round->setup.intent->sa) &&
	       link_progress_awaits_switch_link(round->setup.subnet) &&
	       round_waits_until(round, now_us + MULTICAST_POLL_US);
}

enum phase round_activate_switch_links(struct round *round)
{
	if (awaits_ports(round) || awaits_multicast(round))
		return PHASE_SWITCH_LINKS;
	link_progress_raise(round->setup.subnet, LINK_RELEASED);
	link_progress_wake(round->setup.subnet, LINK_RELEASED);
	return PHASE_HOST_LINKS;
}

enum phase round_activate_host_links(struct round *round)
{
	return awaits_ports(round) ? PHASE_HOST_LINKS : PHASE_END_AFTER_PLAN;
}
