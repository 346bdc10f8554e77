#include "sm/round/stages.h"

#include "base/alloc.h"
#include "sm/phases/discover.h"
#include "sm/phases/lft.h"
#include "sm/round/addresses.h"
#include "sm/round/capture.h"
#include "sm/round/changes.h"
#include "sm/routing_options.h"
#include "sm/sa/sa.h"

enum {
	/* A fabric that keeps changing is served as it was last seen. */
	MAX_PASSES = 12,
	MAX_REREADS = 4,
	/* Lifetimes above this code, about 4 s, mean that packets never expire. */
	MAX_LIFETIME_CODE = 20,
	LIFETIME_UNIT_NS = 4096,
};

#define TRUNK_POLL_US MILLISECONDS(2)
#define TRUNK_PATIENCE_US SECONDS(1)

static bool begin_contact(struct round *round)
{
	if (!round->setup.subnet->local)
		contact_start(round->contact);
	return !round->setup.subnet->local;
}

static enum stage_id finish_contact(struct round *round)
{
	return round->setup.subnet->local ? STAGE_DISCOVER : STAGE_END;
}

static bool begin_pass(struct round *round)
{
	discover_begin_pass(round->setup.subnet);
	return false;
}

static enum stage_id finish_pass(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	bool may_go_on = ++round->passes < MAX_PASSES;

	if ((discover_has_more(subnet) && may_go_on) || (discover_conclude(subnet) && may_go_on))
		return STAGE_DISCOVER;
	return subnet->local->peer || device_is_switch(subnet->local->device) ? STAGE_ELECT :
										STAGE_END;
}

static bool begin_election(struct round *round)
{
	mastership_survey(round->setup.mastership, round_resume, round);
	return true;
}

/* Another master may have come, written and gone: unseen, if this one was cut off meanwhile. */
static bool is_outdated(struct round *round)
{
	const struct subnet *subnet = round->setup.subnet;
	struct mastership *mastership = round->setup.mastership;

	if (mastership_self(mastership).state != SM_MASTER)
		return false;
	return subnet->overwritten ||
	       (round->has_led && subnet->local->bounced && mastership_take_company(mastership));
}

static enum stage_id finish_election(struct round *round)
{
	struct mastership *mastership = round->setup.mastership;

	if (mastership_take_stranger(mastership) && round->passes < MAX_PASSES)
		return STAGE_DISCOVER;
	if (is_outdated(round)) {
		round_start_over(round);
		return STAGE_END;
	}
	round->leads = mastership_elect(mastership);
	if (round->leads && discover_claim(round->setup.subnet)) {
		round->passes = MIN(round->passes, MAX_PASSES / 2U);
		return STAGE_DISCOVER;
	}
	if (round->leads)
		discover_drop_unvouched(round->setup.subnet);
	round->reach = REACH_RIVAL;
	return round->leads || mastership_self(mastership).state != SM_MASTER ? STAGE_READ_PKEYS :
										STAGE_END;
}

static bool choose_devices(struct round *round)
{
	HASH_FOR_EACH(device, round->setup.subnet->devices) {
		device->in_round = !device->settled;
		device->settled = !device->failing && !device->needs_look;
	}
	return false;
}

static void take_all_devices(struct round *round)
{
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		device->in_round = true;
}

/* The devices of this round are not done with, whatever becomes of it. */
static void revisit_devices(struct round *round)
{
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		device->settled = device->settled && !device->in_round;
}

static void adopt_topology(struct round *round, const struct topology *topology)
{
	topology_unref(round->topology);
	round->intent.topology = round->topology = topology;
}

/* A standby keeps track of LIDs and partitions, so that taking over changes neither. */
static void watch_as_standby(struct round *round)
{
	struct memo_notes notes = round->setup.memo->notes;

	adopt_topology(round, capture_topology(round->setup.subnet, round->intent.config));
	sa_forget(round->setup.sa);
	lid_store_record(round->setup.lids, round->topology);
	round->policy_difference = pkey_policy_compare(round->intent.pkey_policy);
	/* If it restarts just as the master dies, nothing else tells that it had followed one. */
	notes.partitions_held = round->policy_difference.widened;
	notes.routing_digest = 0;
	notes.engine = NULL;
	memo_update(round->setup.memo, notes);
	round->reach = REACH_WATCHED;
}

static void check_inheritance(struct round *round)
{
	struct memo_notes notes = round->setup.memo->notes;
	bool follows_another = mastership_take_predecessor(round->setup.mastership);

	round->policy_difference = (struct pkey_difference){ 0 };
	/* Having no file at all is more likely an oversight than a wish to open the fabric. */
	if (follows_another || notes.partitions_held ||
	    !round->intent.config->partitions->from_file)
		round->policy_difference = pkey_policy_compare(round->intent.pkey_policy);
	notes.partitions_held = round->policy_difference.widened;
	if (notes.partitions_held)
		pkey_policy_hold(round->intent.pkey_policy);
	else
		pkey_policy_release(round->intent.pkey_policy);
	memo_update(round->setup.memo, notes);
}

static void take_readdressed_devices(struct round *round)
{
	struct intent *intent = &round->intent;
	uint16_t sm_lid = intent_port(intent, round->setup.subnet->local)->lid;

	if (sm_lid != intent->sm_lid)
		take_all_devices(round);
	intent->sm_lid = sm_lid;
	for (uint32_t i = 0; i < intent->topology->end_port_count; i++) {
		uint32_t index = intent->topology->end_ports[i];
		struct device_port *port =
			subnet_port_at(round->setup.subnet, intent->topology, index);

		if (port->info.lid == intent->topology->ports[index].lid)
			continue;
		port->device->in_round = true;
		if (port->peer)
			port->peer->device->in_round = true;
	}
}

static struct topology *capture_and_address(struct round *round, const struct topology *previous)
{
	const struct round_setup *setup = &round->setup;
	const struct options *options = &round->intent.config->options;
	struct topology *topology = capture_topology(setup->subnet, round->intent.config);
	struct address_claims claims = { setup->subnet, setup->lids, previous,
					 options->reassign_lids && !round->has_numbered };

	if (claims.disregarded)
		lid_store_forget(setup->lids);
	addresses_assign(topology, options, &claims);
	if (round->leads)
		lid_store_record(setup->lids, topology);
	if (!round->has_checked_guids)
		partitions_check_guids(round->intent.config->partitions, topology, NULL);
	round->has_checked_guids = true;
	return topology;
}

static void take_topology(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	const struct options *options = &round->intent.config->options;
	const struct topology *previous = round->has_led ? round->topology : NULL;

	subnet_drop_unreachable(subnet);
	bool keeps_lids = previous && !subnet->nodes_changed;
	struct topology *topology = keeps_lids ? capture_links(subnet, options, previous) :
						 capture_and_address(round, previous);

	if (changes_report(subnet, round->cables, previous, topology))
		round->subnet_up = false;
	cables_decide(round->cables, subnet, round->setup.drains, options,
		      planner_goal(round->planner), topology, &round->restored);
	adopt_topology(round, topology);
	if (!keeps_lids)
		take_readdressed_devices(round);
	round->has_led = round->has_numbered = round->leads;
}

/* A host that restarted since its port was read has lost its keys, which must not cause a hold. */
static bool rechecks_hosts(struct round *round)
{
	if (round->has_led || round->has_rechecked_hosts ||
	    !pkey_policy_compare(round->intent.pkey_policy).widened)
		return false;
	round->has_rechecked_hosts = true;
	revisit_devices(round);
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			if (!device_is_switch(device) && port->peer)
				port_read_again(port);
	return true;
}

static enum stage_id finish_reading_pkeys(struct round *round)
{
	if (round->leads && rechecks_hosts(round))
		return STAGE_DISCOVER;
	if (!round->leads && !round->intent.config->options.read_only) {
		watch_as_standby(round);
		return STAGE_END;
	}
	if (!round->leads)
		round->policy_difference = pkey_policy_compare(round->intent.pkey_policy);
	else if (!round->has_led)
		check_inheritance(round);
	/* A round in which every Set times out is long. */
	if (!round->has_led)
		review_locks(round->setup.subnet, false, &round->problems);
	take_topology(round);
	return STAGE_READ_LFT;
}

/* No order of writes is safe next to a table that is in use and unknown. */
static enum stage_id finish_reading_tables(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	bool all_read = true;

	HASH_FOR_EACH(device, subnet->devices) {
		if (!device_is_switch(device) || device->surveyed)
			continue;
		device->surveyed = lft_is_read(device, round->topology);
		all_read = all_read && device->surveyed;
	}
	if (all_read || ++round->rereads > MAX_REREADS)
		return STAGE_ROUTE;
	revisit_devices(round);
	return STAGE_DISCOVER;
}

static uint64_t routing_digest(const struct round *round)
{
	struct routing_options options = routing_options_from(round->intent.config);

	return routing_options_digest(&options);
}

static bool begin_routing(struct round *round)
{
	uint64_t installed_digest = round->setup.memo->notes.routing_digest;
	struct plan_request request = {
		.topology = round->topology,
		.config = round->intent.config,
		.afresh = round->routes_afresh ||
			  (!planner_goal(round->planner) && installed_digest &&
			   installed_digest != routing_digest(round)),
		.installed_engine = round->leads ? round->setup.memo->notes.engine : NULL,
		.restored = &round->restored,
	};

	/* A rehearsal always starts from what the master has installed. */
	if (!round->leads)
		planner_forget(round->planner);
	planner_start(round->planner, &request);
	return true;
}

static enum stage_id finish_routing(struct round *round)
{
	const struct route_facts *facts = planner_facts(round->planner);

	round->intent.tables = planner_goal(round->planner);
	round->intent.may_remap = !round->intent.may_write;
	round->setup.subnet->remap_due = false;
	round->intent.mft_top = sa_multicast_top(round->setup.sa);
	if (facts->changed &&
	    (round->intent.tables->plan || (round->installed && round->installed->plan)))
		take_all_devices(round);
	if (facts->changed)
		load_meter_use(round->meter, round->intent.tables, round->intent.config,
			       facts->fresh);
	return STAGE_STORE;
}

static bool is_saving(const struct state_file *file)
{
	return !state_file_is_saved(file) && !state_file_failure(file);
}

/* A failed save stops nothing: the fabric keeps its LIDs, and a new key waits for its turn. */
static bool awaits_store(struct round *round)
{
	return is_saving(lid_store_file(round->setup.lids)) ||
	       is_saving(keyring_file(round->setup.keyring));
}

static enum stage_id finish_storing(struct round *round)
{
	round->awaits_keys = !state_file_is_saved(keyring_file(round->setup.keyring));
	return awaits_store(round) ? STAGE_STORE : STAGE_WRITE_PKEYS;
}

static void await_drain(struct round *round)
{
	const struct options *options = &round->intent.config->options;
	unsigned int code = MAX(options->head_of_queue_lifetime, options->packet_life_time);

	loop_timer_start(round->stage_timer,
			 ((uint64_t)LIFETIME_UNIT_NS << MIN(code, MAX_LIFETIME_CODE)) / 1000);
}

/* Maps that are in use wait for a step that leaves only routes which do not rely on them. */
static enum stage_id finish_vls(struct round *round)
{
	return round->setup.subnet->remap_due ? STAGE_UNTANGLE : STAGE_NEXT_STEP;
}

static bool begin_untangling(struct round *round)
{
	planner_untangle(round->planner);
	return true;
}

static enum stage_id finish_untangling(struct round *round)
{
	return STAGE_NEXT_STEP;
}

static bool begin_awaiting_remap(struct round *round)
{
	if (planner_has_paused_routes(round->planner))
		await_drain(round);
	return planner_has_paused_routes(round->planner);
}

static enum stage_id finish_awaiting_remap(struct round *round)
{
	round->setup.subnet->remap_due = false;
	round->intent.may_remap = planner_step_was_taken(round->planner);
	if (round->intent.may_remap)
		return STAGE_VLS;
	revisit_devices(round);
	return STAGE_NEXT_STEP;
}

static bool begin_step(struct round *round)
{
	bool drain_first;

	round->intent.step_tables = planner_next_step(round->planner, &drain_first);
	round->intent.hosts_only = true;
	if (drain_first)
		await_drain(round);
	return drain_first;
}

static bool has_port_to_wake(const struct round *round)
{
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			if (device->in_round && port_has_link(port) &&
			    (port->info.state != PORT_ACTIVE || port->needs_rejoin))
				return true;
	return false;
}

static enum stage_id finish_step(struct round *round)
{
	struct memo_notes notes = round->setup.memo->notes;

	if (round->intent.step_tables)
		return STAGE_HOST_ROUTES;
	tables_unref(round->installed);
	round->installed = planner_conclude(round->planner, &round->routes_reached);
	round->reach = REACH_WRITTEN;
	if (!round->leads)
		return STAGE_ARM;
	notes.routing_digest = routing_digest(round);
	notes.engine = planner_facts(round->planner)->engine;
	if (round->routes_reached)
		memo_update(round->setup.memo, notes);
	/* Hosts turn to the SA as soon as they are Active, and multicast has to free trunks. */
	if (has_port_to_wake(round))
		round_publish(round);
	return STAGE_ARM;
}

static bool begin_arming(struct round *round)
{
	round->trunks_due_us = 0;
	return false;
}

/* A switch that restarted after it got its maps, and before its routes, must not carry traffic. */
static enum stage_id finish_arming(struct round *round)
{
	return round->intent.tables->plan ? STAGE_CONFIRM_MAPS : STAGE_FREE_TRUNKS;
}

static bool is_named_by_multicast(const struct round *round, const struct device_port *port)
{
	return !sa_may_activate(round->setup.sa, port->device->guid, port->number);
}

/* Returns whether any of them can be freed. */
static bool mark_named_trunks(struct round *round)
{
	bool any = false;

	HASH_FOR_EACH(device, round->setup.subnet->devices)
		for (unsigned int number = 1; device->in_round && number <= device->info.port_count;
		     number++) {
			struct device_port *port = &device->ports[number], *peer = port->peer;

			port->awaits_multicast =
				peer && port_is_external(port) && port_is_external(peer) &&
				port->info.state == PORT_ARMED && peer->info.state == PORT_ARMED &&
				(is_named_by_multicast(round, port) ||
				 is_named_by_multicast(round, peer));
			any = any || (port->awaits_multicast && !device->failing &&
				      !peer->device->failing);
		}
	return any;
}

/* A trunk that is not free in time is left to a later round. */
static bool begin_freeing_trunks(struct round *round)
{
	uint64_t now_us = loop_now_us(round->setup.loop);

	if (!round->trunks_due_us)
		round->trunks_due_us = now_us + TRUNK_PATIENCE_US;
	if (!mark_named_trunks(round) || now_us >= round->trunks_due_us) {
		round->trunks_due_us = 0;
		return false;
	}
	loop_timer_start(round->stage_timer, TRUNK_POLL_US);
	return true;
}

static enum stage_id finish_freeing_trunks(struct round *round)
{
	return round->trunks_due_us ? STAGE_FREE_TRUNKS : STAGE_ACTIVATE;
}

static bool begin_all_routes(struct round *round)
{
	round->intent.hosts_only = false;
	return false;
}

static enum stage_id finish_all_routes(struct round *round)
{
	return round->setup.subnet->remap_due ? STAGE_BEFORE_REMAP : STAGE_NEXT_STEP;
}

const struct stage round_stages[STAGE_END] = {
	[STAGE_CONTACT] = { "contact", begin_contact, NULL, finish_contact },
	[STAGE_DISCOVER] = { "discovery", begin_pass, &discover_phase, finish_pass },
	[STAGE_ELECT] = { "election", begin_election, NULL, finish_election },
	[STAGE_READ_PKEYS] = { "reading P_Keys", choose_devices, &read_pkeys_phase,
			       finish_reading_pkeys },
	[STAGE_READ_LFT] = { "reading routes", NULL, &read_lft_phase, finish_reading_tables },
	[STAGE_ROUTE] = { "routing", begin_routing, NULL, finish_routing },
	[STAGE_STORE] = { "storing", awaits_store, NULL, finish_storing },
	[STAGE_WRITE_PKEYS] = { "writing P_Keys", NULL, &write_pkeys_phase, NULL },
	[STAGE_SETTINGS] = { "port settings", NULL, &settings_phase, NULL },
	[STAGE_VLS] = { "VL tables", NULL, &vl_phase, finish_vls },
	[STAGE_UNTANGLE] = { "untangling", begin_untangling, NULL, finish_untangling },
	[STAGE_BEFORE_REMAP] = { "before new maps", begin_awaiting_remap, NULL,
				 finish_awaiting_remap },
	[STAGE_NEXT_STEP] = { "between steps", begin_step, NULL, finish_step },
	[STAGE_HOST_ROUTES] = { "routes to hosts", NULL, &lft_phase, NULL },
	[STAGE_ALL_ROUTES] = { "other routes", begin_all_routes, &lft_phase, finish_all_routes },
	[STAGE_ARM] = { "arming", begin_arming, &arm_phase, finish_arming },
	[STAGE_CONFIRM_MAPS] = { "confirming maps", NULL, &confirm_phase, NULL },
	[STAGE_FREE_TRUNKS] = { "freeing trunks", begin_freeing_trunks, NULL,
				finish_freeing_trunks },
	[STAGE_ACTIVATE] = { "activating switches", NULL, &activate_phase, NULL },
	[STAGE_ACTIVATE_HOSTS] = { "activating hosts", NULL, &activate_hosts_phase, NULL },
	[STAGE_CONFIRM] = { "confirming", NULL, &confirm_phase, NULL },
};
