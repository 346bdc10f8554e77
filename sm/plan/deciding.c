/* The phases of a round that find out what is there, and decide what should be. */
#include "base/alloc.h"
#include "sm/discovery/discovery.h"
#include "sm/model/lft_cache.h"
#include "sm/plan/addresses.h"
#include "sm/plan/capture.h"
#include "sm/plan/changes.h"
#include "sm/plan/foreign_forwarding.h"
#include "sm/plan/link_progress.h"
#include "sm/plan/round_state.h"
#include "sm/plan/troubled.h"
#include "sm/sa/sa.h"

enum {
	/* After so many passes, a fabric that keeps changing is planned as it was last seen. */
	MAX_PASSES = 12,
	/* One to find the switches that are late, and two to lead routes around them. */
	URGENT_PLANS = 3,
	/* Before its first plan, a manager gives slow nodes this many whole transactions. */
	TRANSACTIONS_AWAITED_AT_START = 6,
};

#define POLL_US MILLISECONDS(100)

enum phase round_contact(struct round *round)
{
	if (round->is_waiting)
		return PHASE_CONTACT;
	return round->setup.subnet->local ? PHASE_GATHER : PHASE_END_WITHOUT_LINK;
}

/* Nothing can be planned without the manager's own link. */
static bool local_link_is_being_read(const struct subnet *subnet)
{
	const struct device_port *local = subnet->local;

	return !capture_would_include(local) &&
	       (session_has_work(local->device, STAGE_BIT(STAGE_OBSERVE)) ||
		(local->number && device_awaits_probes(local->device)) ||
		(local->peer && session_has_work(local->peer->device, STAGE_BIT(STAGE_OBSERVE))));
}

/* Before its first plan a manager waits for slow nodes too, since one may run a master. */
static bool awaits_first_reading(struct round *round)
{
	const struct sessions *sessions = round->setup.sessions;
	const struct options *options = &round->setup.intent->config->options;
	unsigned int stages = READING_STAGES | STAGE_BIT(STAGE_AUDIT);
	uint64_t patience_us =
		round_timeout_us(round) * (options->transaction_retries + 1) *
		(TRANSACTIONS_AWAITED_AT_START + keyring_guess_count(round->setup.keyring));

	if (sessions_are_busy(sessions, stages)) {
		round->last_busy_us = round_now_us(round);
		return round_waits_until(round, round->last_busy_us + POLL_US);
	}
	if (round->is_impatient || !sessions_have_work(sessions, stages | STAGE_BIT(STAGE_REPROBE)))
		return false;
	round->is_impatient = round_now_us(round) >= round->last_busy_us + patience_us;
	return !round->is_impatient && round_waits_until(round, round_now_us(round) + POLL_US);
}

/* Whether a link between switches is up, and lacks only a probe to be part of the next plan. */
static bool has_unconfirmed_switch_link(const struct subnet *subnet)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (port_joins_switches(port) &&
			    (port->neighbour == NEIGHBOUR_RETRAINED ||
			     (port->neighbour == NEIGHBOUR_CLAIMED &&
			      device->response == RESPONSE_PROMPT &&
			      session_has_work(device, STAGE_BIT(STAGE_PROBE)))))
				return true;
	return false;
}

/* Several reports of one fault arrive close together, and one plan should answer them all. */
static bool awaits_switches(struct round *round)
{
	const struct subnet *subnet = round->setup.subnet;
	unsigned int stages = STAGE_BIT(STAGE_OBSERVE) | STAGE_BIT(STAGE_ROUTES);
	uint64_t timeout_us = round_timeout_us(round);

	/* A silent switch is found out after one timeout. */
	return (sessions_of_switches_are_busy(round->setup.sessions, stages) ||
		(sessions_are_busy(round->setup.sessions, STAGE_BIT(STAGE_PROBE)) &&
		 has_unconfirmed_switch_link(subnet))) &&
	       round_waits_until(round, subnet->routes_broken ?
						round->broken_since_us + timeout_us * 5 / 4 :
						round->began_us + timeout_us / 4);
}

static bool awaits_quiet(struct round *round)
{
	unsigned int stages = ROUND_STAGES | (round->operator_request ? STAGE_BIT(STAGE_AUDIT) : 0);

	if (round->setup.subnet->routes_broken || round->urgent_plans_left)
		return awaits_switches(round);
	return sessions_are_busy(round->setup.sessions, stages) &&
	       round_waits_until(round, round->began_us + ROUND_PATIENCE_US);
}

enum phase round_gather(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;

	do {
		if (local_link_is_being_read(subnet) &&
		    round_waits_until(round, round_now_us(round) + POLL_US))
			return PHASE_GATHER;
		if (round->was_master ? awaits_quiet(round) : awaits_first_reading(round))
			return PHASE_GATHER;
	} while (discovery_conclude(subnet) && ++round->passes < MAX_PASSES);
	if (!subnet->local->peer && !device_is_switch(subnet->local->device))
		return PHASE_END_WITHOUT_LINK;
	round->is_waiting = true;
	mastership_survey(round->setup.mastership, round_note_survey, round);
	return PHASE_ELECT;
}

void round_note_survey(void *context)
{
	struct round *round = context;

	if (round->phase == PHASE_ELECT)
		round_end_wait(round);
	else
		round_request(round, 0);
}

static bool is_in_step(const struct round *round)
{
	return replication_copy(round->setup.replication) == COPY_IN_STEP;
}

/* A standby keeps track of LIDs and partitions, so that taking over changes neither. */
static void watch_as_standby(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	bool has_copy = replication_copy(round->setup.replication) != COPY_NONE;
	struct policy_notes notes;

	topology_unref(round->topology);
	round->topology = capture_topology(subnet, round->setup.intent->config, CAPTURE_ALL, NULL);
	if (!has_copy)
		sa_forget(round->setup.intent->sa);
	vport_service_survey(round->vports, false);
	/* A standby gets no traps, so after cables have moved it may take one port for another. */
	lid_store_record(round->setup.lids, round->topology,
			 has_copy ? RECORD_NEW_PORTS : RECORD_ALL_PORTS);
	partition_hold_stand_by(&round->hold, is_in_step(round));
	notes = round->setup.applied->notes;
	notes.routing_digest = 0;
	notes.engine = NULL;
	applied_policy_update(round->setup.applied, notes);
}

/* A host that restarted since its port was read has lost its keys, which must not cause a hold. */
static bool rechecks_hosts(struct round *round)
{
	if (round->has_rechecked_hosts || is_in_step(round) ||
	    !pkey_policy_compare(round->hold.policy).widened)
		return false;
	round->has_rechecked_hosts = true;
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			if (!device_is_switch(device) && port->peer)
				port_read_again(port);
	return true;
}

static struct topology *capture_and_address(struct round *round, const struct topology *previous)
{
	const struct round_setup *setup = &round->setup;
	const struct config *config = setup->intent->config;
	struct topology *topology = capture_topology(setup->subnet, config, CAPTURE_ADMITTED,
						     round->has_new_addresses ? NULL : previous);
	struct address_claims claims = { setup->subnet, setup->lids, previous,
					 config->options.reassign_lids && !round->has_numbered,
					 vport_service_lids(round->vports) };

	if (topology->owner)
		return topology;
	if (claims.disregarded)
		lid_store_forget(setup->lids);
	addresses_assign(topology, &config->options, &claims);
	round->has_new_addresses = true;
	if (!round->has_checked_members)
		config_check_members(config, topology, NULL);
	round->has_checked_members = true;
	link_progress_readdress(setup->subnet, topology);
	return topology;
}

static void take_topology(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	const struct intent *intent = round->setup.intent;
	const struct options *options = &intent->config->options;
	const struct topology *previous = round->was_master ? round->topology : NULL;

	vport_service_survey(round->vports, true);

	struct topology *topology = capture_and_address(round, previous);

	/* The goal does not say what the switches hold for a LID that was a virtual function's. */
	if (vport_lids_take_topology(vport_service_lids(round->vports), topology)) {
		round->switches_hold_goal = false;
		round->revisits_all = true;
	}
	if (changes_report(subnet, round->damping, previous, topology))
		round->subnet_up = false;
	drains_mark_avoided(intent->drains, topology);
	avoid_troubled(topology, subnet, routes_goal(round->routes), round->is_urgent);
	link_damping_apply(round->damping, options->link_hold_down, topology);
	if (!round->is_master || round->revisits_all ||
	    topology->ports[captured_index(topology, subnet->local)].lid != intent->sm_lid ||
	    sa_multicast_top(intent->sa) != intent->mft_top)
		round_list_all(round);
	round->revisits_all = false;
	link_progress_capture(subnet, topology, !round->is_master);
	SUBNET_FOR_EACH_LISTED(device, subnet)
		device->sw.evictions = 0;
	/* Whoever keeps results for a topology can then tell at once that they still hold. */
	bool is_unchanged =
		previous && topology->owner && topology_routes_alike(previous, topology);

	topology_unref(is_unchanged ? topology : round->topology);
	if (!is_unchanged)
		round->topology = topology;
	round->was_master = round->has_numbered = round->is_master;
	round->setup.intent->mft_top = sa_multicast_top(intent->sa);
}

static void begin_plan(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	const struct policy_notes *notes = &round->setup.applied->notes;

	executor_clear(&round->executor);
	round->setup.intent->may_activate_switch_links = false;
	if (subnet->routes_broken && round->was_master)
		round->urgent_plans_left = URGENT_PLANS;
	round->is_urgent = round->urgent_plans_left;
	/* A rehearsal always starts from what the master has installed. */
	if (!round->is_master)
		routes_forget(round->routes);
	take_topology(round);
	subnet->routes_broken = false;
	round->broken_since_us = UINT64_MAX;
	round->due_us = UINT64_MAX;
	if (!routes_goal(round->routes) && notes->routing_digest &&
	    notes->routing_digest != round_routing_digest(round))
		round->fresh_routes = REQUEST_WAITING;

	/* Fresh routes take long to compute and to write, so a repair goes first. */
	bool is_afresh = round->fresh_routes == REQUEST_WAITING && !round->is_urgent;

	if (is_afresh)
		round->fresh_routes = REQUEST_PLANNED;
	if (round->operator_request && round->fresh_routes != REQUEST_WAITING)
		round->operator_request = REQUEST_PLANNED;
	round->is_afresh = is_afresh;
	round->is_waiting = true;
	planner_start(
		round->planner,
		&(struct plan_request){
			.routes = { .topology = round->topology,
				    .config = round->setup.intent->config,
				    .afresh = is_afresh,
				    .installed_engine = round->is_master ? notes->engine : NULL,
				    .hold_down_end_us =
					    link_damping_hold_down_end_us(round->damping) },
			.is_urgent = round->is_urgent,
			.changes_maps = round->wants_new_maps,
			.switches_hold_goal =
				round->switches_hold_goal && routes_goal(round->routes),
		});
}

static void review_lock(struct round *round)
{
	if (mastership_review_lock(round->setup.mastership, round->was_master,
				   round->setup.applied->notes.partitions_held))
		round->revisits_all = round->setup.subnet->config_changed = true;
}

/*
 * Whether another manager was master last. If this one was not running at the time, the switches of
 * a locked fabric still name that master, and their keys show that it had the same secret.
 */
static bool follows_another_master(struct round *round)
{
	const struct subnet *subnet = round->setup.subnet;
	uint16_t own_lid = lid_store_find(round->setup.lids, subnet->local->guid);

	if (mastership_take_predecessor(round->setup.mastership))
		return true;
	HASH_FOR_EACH(device, subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			if (!port->number && port->info.sm_lid && port->info.sm_lid != own_lid &&
			    port->info.sm_lid != subnet->local->info.lid &&
			    keyring_is_derived(round->setup.keyring, port->guid, port->info.m_key))
				return true;
	return false;
}

/* After an election that was won, or for a rehearsal. */
static enum phase admit_and_plan(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;

	if (discovery_admit(subnet,
			    round->is_impatient ||
				    (round->was_master && !capture_would_include(subnet->local))) &&
	    (round->passes++ < MAX_PASSES || !capture_would_include(subnet->local)))
		return PHASE_GATHER;
	if (!capture_would_include(subnet->local))
		return round->passes++ < 2 * MAX_PASSES ? PHASE_GATHER : PHASE_END_WITHOUT_LINK;
	if (!round->is_master) {
		round->hold.difference = pkey_policy_compare(round->hold.policy);
	} else if (!round->was_master) {
		if (rechecks_hosts(round))
			return PHASE_GATHER;
		partition_hold_take_over(&round->hold, round->setup.intent->config,
					 follows_another_master(round), is_in_step(round));
		review_lock(round);
	}
	/* Sets to a locked port take long to fail, so this is told before them. */
	if (!round->was_master)
		review_locks(subnet, false, &round->problems);
	begin_plan(round);
	return PHASE_COMPUTE;
}

/* Another master may have come, written and gone: unseen, if this one was cut off meanwhile. */
static bool may_have_been_replaced(const struct round *round)
{
	return round->was_master && round->setup.subnet->local->retrained;
}

enum phase round_elect(struct round *round)
{
	struct mastership *mastership = round->setup.mastership;
	bool held_role = mastership_self(mastership).state == SM_MASTER;

	if (round->is_waiting) {
		/* A repair does not wait for a standby that is slow to say that it still is one. */
		if (!round->is_master || !round->setup.subnet->routes_broken ||
		    may_have_been_replaced(round) ||
		    !capture_would_include(round->setup.subnet->local) ||
		    round_waits_until(round, round->phase_began_us + round_timeout_us(round)))
			return PHASE_ELECT;
		begin_plan(round);
		return PHASE_COMPUTE;
	}
	if (mastership_take_unknown_asker(mastership) && round->passes++ < MAX_PASSES)
		return PHASE_GATHER;
	if (held_role && may_have_been_replaced(round) && mastership_take_company(mastership)) {
		round_start_over(round);
		return PHASE_IDLE;
	}
	mastership_abstain(mastership,
			   !round->was_master && !round->setup.intent->config->options.read_only &&
				   foreign_forwarding_bars_mastership(round->setup.subnet));
	if (round->wants_clean_slate)
		return PHASE_IDLE;
	review_lock(round);
	round->is_master = mastership_elect(mastership);
	if (round->wants_clean_slate)
		return PHASE_IDLE;
	sessions_set_write_mode(round->setup.sessions, round->is_master ? WRITES_ON : WRITES_OFF);
	if (round->is_master || round->setup.intent->config->options.read_only)
		return admit_and_plan(round);
	round->due_us = UINT64_MAX;
	if (mastership_self(mastership).state == SM_MASTER)
		return PHASE_END_BESIDE_RIVAL;
	watch_as_standby(round);
	return PHASE_END_AS_STANDBY;
}

enum phase round_compute(struct round *round)
{
	if (!round->is_waiting) {
		/* Later plans write few blocks, so their tables are shared when the round ends. */
		if (!round->setup.intent->goal)
			lft_caches_share(round->setup.subnet, round->plan->wanted);
		return PHASE_CHECK_PLAN;
	}
	if (round->setup.subnet->routes_broken)
		routes_hurry(round->routes);
	if (!round->is_afresh || !round->setup.subnet->routes_broken ||
	    !routes_goal(round->routes) || !round->is_master)
		return PHASE_COMPUTE;
	planner_cancel(round->planner);
	round_reopen_requests(round);
	round->is_waiting = false;
	return PHASE_GATHER;
}
