/* The stages of a round that find out what is there, and decide what should be. */
#include "base/alloc.h"
#include "sm/phases/discover.h"
#include "sm/phases/lft.h"
#include "sm/policy/routing_options.h"
#include "sm/round/addresses.h"
#include "sm/round/capture.h"
#include "sm/round/changes.h"
#include "sm/round/stages.h"
#include "sm/round/troubled.h"
#include "sm/sa/sa.h"

enum {
	/* A fabric that keeps changing is served as it was last seen. */
	MAX_PASSES = 12,
	MAX_REREADS = 4,
};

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

void round_revisit_devices(struct round *round)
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
		config_check_members(round->intent.config, topology, NULL);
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

	if (changes_report(subnet, round->damping, previous, topology))
		round->subnet_up = false;
	drains_mark_avoided(round->setup.drains, topology);
	avoid_troubled(topology, subnet, routes_goal(round->routes));
	link_damping_apply(round->damping, options->link_hold_down, topology);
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
	round_revisit_devices(round);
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
	round_revisit_devices(round);
	return STAGE_DISCOVER;
}

uint64_t round_routing_digest(const struct round *round)
{
	struct routing_options options = routing_options_from(round->intent.config);

	return routing_options_digest(&options);
}

static bool begin_routing(struct round *round)
{
	uint64_t installed_digest = round->setup.memo->notes.routing_digest;
	struct routes_request request = {
		.topology = round->topology,
		.config = round->intent.config,
		.afresh =
			round->routes_afresh || (!routes_goal(round->routes) && installed_digest &&
						 installed_digest != round_routing_digest(round)),
		.installed_engine = round->leads ? round->setup.memo->notes.engine : NULL,
		.hold_down_end_us = link_damping_hold_down_end_us(round->damping),
	};

	/* A rehearsal always starts from what the master has installed. */
	if (!round->leads)
		planner_forget(round->planner);
	planner_start(round->planner, &request);
	return true;
}

static enum stage_id finish_routing(struct round *round)
{
	const struct route_facts *facts = routes_facts(round->routes);

	round->intent.tables = routes_goal(round->routes);
	round->intent.may_remap = !round->intent.may_write;
	round->setup.subnet->remap_due = false;
	round->intent.mft_top = sa_multicast_top(round->setup.sa);
	if (facts->changed &&
	    (round->intent.tables->plan || (round->installed && round->installed->plan)))
		take_all_devices(round);
	return STAGE_STORE;
}

const struct stage reading_stages[FIRST_WRITING_STAGE] = {
	[STAGE_CONTACT] = { "contact", begin_contact, NULL, finish_contact },
	[STAGE_DISCOVER] = { "discovery", begin_pass, &discover_phase, finish_pass },
	[STAGE_ELECT] = { "election", begin_election, NULL, finish_election },
	[STAGE_READ_PKEYS] = { "reading P_Keys", choose_devices, &read_pkeys_phase,
			       finish_reading_pkeys },
	[STAGE_READ_LFT] = { "reading routes", NULL, &read_lft_phase, finish_reading_tables },
	[STAGE_ROUTE] = { "routing", begin_routing, NULL, finish_routing },
};
