/* The stages of a round that store and install what was decided, in an order that is safe. */
#include "base/alloc.h"
#include "sm/round/stages.h"
#include "sm/sa/sa.h"

enum {
	/* Lifetimes above this code, about 4 s, mean that packets never expire. */
	MAX_LIFETIME_CODE = 20,
	LIFETIME_UNIT_NS = 4096,
};

#define TRUNK_POLL_US MILLISECONDS(2)
#define TRUNK_PATIENCE_US SECONDS(1)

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
	round_revisit_devices(round);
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
	notes.routing_digest = round_routing_digest(round);
	notes.engine = routes_facts(round->routes)->engine;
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

const struct stage writing_stages[STAGE_END] = {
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
