#include "sm/discovery/sweep.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "sm/attributes/general_info.h"
#include "sm/model/vports.h"

#define TICK_US SECONDS(1)
#define NEIGHBOUR_CHECK_US MILLISECONDS(400)
/* A standby looks often while the master may still be bringing the fabric up. */
#define FIRST_REFRESH_US SECONDS(5)
#define LAST_REFRESH_US SECONDS(300)

enum {
	AUDIT_SLICES = 30,
	SWEEPS_PER_PATROL = 2,
	/*
	 * At the quick rate, a patrol covers some 700 hosts within three default sweep intervals. A
	 * larger fabric would need too many SMPs for that, and gets the slow rate.
	 */
	SMALL_FABRIC_PORTS = 4096,
	QUICK_PATROL_SMPS_PER_TICK = 300,
	SLOW_PATROL_SMPS_PER_TICK = 100,
};

struct sweep {
	struct sweep_setup setup;
	const struct options *options;
	struct loop_timer *tick_timer, *neighbour_timer, *sweep_timer, *swept_timer, *audit_timer,
		*refresh_timer;
	bool is_sweeping;
	unsigned int sweeps_since_patrol, audit_slice;
	uint64_t patrol_guid; /* of the next device; 0 between patrols */
	uint64_t refresh_us, swept_wall_us;
};

static bool is_master(const struct sweep *sweep)
{
	return mastership_self(sweep->setup.mastership).state == SM_MASTER;
}

static uint32_t patrol_device(struct device *device)
{
	uint32_t smps = 0;

	general_info_ask_later(device);
	DEVICE_FOR_EACH_PORT(port, device)
		smps += port_audit(
			port, ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO) | ATTRIBUTE_BIT(ATTRIBUTE_PKEYS) |
				      (port->peer && !port_is_external(port->peer) &&
						       !device_is_failing(port->peer->device) ?
					       ATTRIBUTE_BIT(ATTRIBUTE_NEIGHBOUR) :
					       0));
	return smps;
}

static void patrol(struct sweep *sweep)
{
	const struct subnet *subnet = sweep->setup.subnet;
	struct device *device = subnet_find(subnet, sweep->patrol_guid);
	uint32_t budget = subnet->port_count <= SMALL_FABRIC_PORTS ? QUICK_PATROL_SMPS_PER_TICK :
								     SLOW_PATROL_SMPS_PER_TICK;

	for (uint32_t smps = 0; device && smps < budget; device = device->hh.next)
		smps += device_is_failing(device) ? 0 : patrol_device(device);
	sweep->patrol_guid = device ? device->guid : 0;
}

static void watch_late_switches(struct sweep *sweep)
{
	if (sweep->setup.subnet->late_switches)
		loop_timer_start_within(sweep->neighbour_timer, NEIGHBOUR_CHECK_US);
}

static void tick(void *context)
{
	struct sweep *sweep = context;

	loop_timer_start(sweep->tick_timer, TICK_US);
	if (!is_master(sweep) || !sweep->setup.subnet->local)
		return;
	/* Poll the local port: if its link goes down, the far end's trap cannot arrive. */
	port_audit(sweep->setup.subnet->local, ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO));
	patrol(sweep);
	watch_late_switches(sweep);
}

/*
 * A switch that answers badly may not report a lost cable, and the trap of the other end may have
 * been routed over that very cable.
 */
static void check_neighbours_of_late_switches(void *context)
{
	struct sweep *sweep = context;
	const struct subnet *subnet = sweep->setup.subnet;

	if (!subnet->late_switches || !is_master(sweep))
		return;
	loop_timer_start(sweep->neighbour_timer, NEIGHBOUR_CHECK_US);
	HASH_FOR_EACH(device, subnet->devices) {
		if (device->response == RESPONSE_PROMPT)
			continue;
		DEVICE_FOR_EACH_PORT(port, device)
			if (port_joins_switches(port) &&
			    port->peer->device->response == RESPONSE_PROMPT)
				port_audit(port_end(port->peer),
					   ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO));
	}
}

static void note_swept(void *context)
{
	struct sweep *sweep = context;

	if (sweep->is_sweeping &&
	    !sessions_are_busy(sweep->setup.sessions, STAGE_BIT(STAGE_AUDIT))) {
		sweep->swept_wall_us = loop_wall_clock_us(sweep->setup.subnet->loop);
		sweep->is_sweeping = false;
	}
}

/* The states are read too, since how VPortStateChange behaves is only inferred. */
static void poll_vports(struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		if (vports_are_enabled(port->vports))
			port_audit(port, ATTRIBUTE_BIT(ATTRIBUTE_VIRTUALIZATION) |
						 ATTRIBUTE_BIT(ATTRIBUTE_VPORT_STATES));
}

static void begin_sweep(void *context)
{
	struct sweep *sweep = context;
	struct subnet *subnet = sweep->setup.subnet;
	/* Two adapters back to back have no switch to note their changes. */
	bool is_heavy = sweep->options->force_heavy_sweep || !subnet->switch_count;

	if (sweep->options->sweep_interval)
		loop_timer_start(sweep->sweep_timer, SECONDS(sweep->options->sweep_interval));
	if (!is_master(sweep) || !subnet->devices)
		return;
	HASH_FOR_EACH(device, subnet->devices) {
		if (device_is_switch(device))
			port_audit(&device->ports[0], ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO));
		else if (!device_is_failing(device))
			poll_vports(device);
		if (!forwarding_is_plain(&device->sw.forwarding))
			port_audit(&device->ports[0], FORWARDING_MODE_ATTRIBUTES);
		if (is_heavy)
			device_audit(device, ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO) |
						     ATTRIBUTE_BIT(ATTRIBUTE_DESCRIPTION));
	}
	sweep->is_sweeping = true;
	if (++sweep->sweeps_since_patrol >= SWEEPS_PER_PATROL && !sweep->patrol_guid &&
	    sweep->options->sweep_interval) {
		sweep->sweeps_since_patrol = 0;
		sweep->patrol_guid = subnet->devices->guid;
	}
}

static void schedule_audit(struct sweep *sweep)
{
	if (sweep->options->audit_interval)
		loop_timer_start_within(sweep->audit_timer,
					SECONDS(sweep->options->audit_interval) / AUDIT_SLICES);
	else
		loop_timer_stop(sweep->audit_timer);
}

static void audit_slice(void *context)
{
	struct sweep *sweep = context;

	schedule_audit(sweep);
	if (!is_master(sweep))
		return;
	sweep->audit_slice = (sweep->audit_slice + 1) % AUDIT_SLICES;
	HASH_FOR_EACH(device, sweep->setup.subnet->devices)
		if (digest_add(0, device->guid) % AUDIT_SLICES == sweep->audit_slice)
			device_audit(device, ALL_ATTRIBUTES);
}

void sweep_audit_all(struct sweep *sweep, uint32_t attributes)
{
	HASH_FOR_EACH(device, sweep->setup.subnet->devices) {
		session_retry_now(device);
		device_audit(device, attributes);
	}
}

static void refresh(void *context)
{
	struct sweep *sweep = context;

	sweep->refresh_us = MIN(2 * sweep->refresh_us, LAST_REFRESH_US);
	if (is_master(sweep))
		return;
	sweep_audit_all(sweep, ALL_ATTRIBUTES);
	sweep->setup.refreshing(sweep->setup.context);
}

void sweep_note_round_ended(struct sweep *sweep)
{
	watch_late_switches(sweep);
	if (is_master(sweep))
		sweep->refresh_us = FIRST_REFRESH_US;
	else
		loop_timer_start_within(sweep->refresh_timer, sweep->options->read_only ?
								      LAST_REFRESH_US :
								      sweep->refresh_us);
}

void sweep_soon(struct sweep *sweep)
{
	loop_timer_start_within(sweep->sweep_timer, TICK_US);
}

struct sweep *sweep_create(const struct sweep_setup *setup)
{
	struct sweep *sweep = xcalloc(1, sizeof(*sweep));
	struct loop *loop = setup->subnet->loop;

	sweep->setup = *setup;
	sweep->tick_timer = loop_timer_create(loop, tick, sweep);
	sweep->neighbour_timer = loop_timer_create(loop, check_neighbours_of_late_switches, sweep);
	sweep->sweep_timer = loop_timer_create(loop, begin_sweep, sweep);
	sweep->swept_timer = loop_timer_create(loop, note_swept, sweep);
	sweep->audit_timer = loop_timer_create(loop, audit_slice, sweep);
	sweep->refresh_timer = loop_timer_create(loop, refresh, sweep);
	sweep->refresh_us = FIRST_REFRESH_US;
	sessions_watch(setup->sessions, STAGE_BIT(STAGE_AUDIT), sweep->swept_timer);
	loop_timer_start(sweep->tick_timer, TICK_US);
	return sweep;
}

void sweep_destroy(struct sweep *sweep)
{
	if (!sweep)
		return;
	sessions_unwatch(sweep->setup.sessions, sweep->swept_timer);
	loop_timer_destroy(sweep->tick_timer);
	loop_timer_destroy(sweep->neighbour_timer);
	loop_timer_destroy(sweep->sweep_timer);
	loop_timer_destroy(sweep->swept_timer);
	loop_timer_destroy(sweep->audit_timer);
	loop_timer_destroy(sweep->refresh_timer);
	free(sweep);
}

void sweep_use(struct sweep *sweep, const struct options *options)
{
	sweep->options = options;
	if (options->sweep_interval)
		loop_timer_start_within(sweep->sweep_timer, SECONDS(options->sweep_interval));
	else
		loop_timer_stop(sweep->sweep_timer);
	schedule_audit(sweep);
}

uint64_t sweep_last_wall_us(const struct sweep *sweep)
{
	return sweep->swept_wall_us;
}
