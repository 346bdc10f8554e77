#include "sm/watch.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "sm/phases/runner.h"
#include "sm/sa/sa.h"

/* Nothing reports a change of the local link but its far end, which then cannot reach us. */
#define LOCAL_POLL_US SECONDS(1)
/* A standby looks often while the master may still be bringing the fabric up. */
#define FIRST_REFRESH_US SECONDS(5)
#define LAST_REFRESH_US SECONDS(300)

enum { AUDIT_SLICES = 30 };

enum check_kind { CHECK_LOCAL_PORT, CHECK_SWITCH, CHECK_FAILING_NODE, CHECK_CLOSED_PORT };

/* By place, not by pointer: a round may free the device while the request is out. */
struct check {
	struct event_place place;
	enum check_kind kind;
};

struct watch {
	struct watch_setup setup;
	const struct options *options;
	struct mad_stream *stream;
	struct loop_timer *local_timer, *sweep_timer, *retry_timer, *audit_timer, *refresh_timer;
	struct check *checks;
	size_t asked, check_count, check_capacity;
	bool sweeping, checking_local, retries_due;
	unsigned int audit_slice;
	uint64_t refresh_us, swept_wall_us;
};

static bool is_master(const struct watch *watch)
{
	return mastership_self(watch->setup.mastership).state == SM_MASTER;
}

static void queue(struct watch *watch, const struct device_port *port, enum check_kind kind)
{
	*ARRAY_PUSH(watch->checks, watch->check_count, watch->check_capacity) =
		(struct check){ port_place(port), kind };
	mad_stream_wake(watch->stream);
}

static void address_failing(const struct watch *watch, struct device_port *end,
			    struct mad_request *request)
{
	unsigned int attempts = end->device->backoff.attempts;

	paths_address(watch->setup.subnet, end, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0,
		      request);
	if (attempts % 2)
		wire_put64(request->mad + SMP_M_KEY_AT,
			   keyring_guess(watch->setup.keyring, end->guid, attempts / 2));
}

static bool address(const struct watch *watch, const struct check *check,
		    struct mad_request *request)
{
	struct subnet *subnet = watch->setup.subnet;
	struct device_port *port = subnet_find_port(subnet, check->place);

	if (!port || !paths_reach(subnet, port) ||
	    (check->kind == CHECK_CLOSED_PORT && !paths_can_probe(subnet, port)))
		return false;
	if (check->kind == CHECK_LOCAL_PORT)
		paths_address_port_info(subnet, port, UMAD_METHOD_GET, request);
	else if (check->kind == CHECK_SWITCH)
		paths_address(subnet, port, UMAD_METHOD_GET, UMAD_SM_ATTR_SWITCH_INFO, 0, request);
	else if (check->kind == CHECK_FAILING_NODE)
		address_failing(watch, port, request);
	else
		paths_address_probe(subnet, port,
				    keyring_guess(watch->setup.keyring, 0, port->backoff.attempts),
				    request);
	request->detail = (uint64_t)(check - watch->checks);
	return true;
}

static void note_checked(struct watch *watch, const struct check *check)
{
	if (check->kind == CHECK_LOCAL_PORT)
		watch->checking_local = false;
}

static bool next(void *context, struct mad_request *request)
{
	struct watch *watch = context;

	while (watch->asked < watch->check_count && !round_is_running(watch->setup.round)) {
		const struct check *check = &watch->checks[watch->asked++];

		if (address(watch, check, request))
			return true;
		note_checked(watch, check);
	}
	return false;
}

/* Each of these returns whether it has flagged something for a round. */
static bool judge_local_port(struct watch *watch, struct device_port *port, const uint8_t *data)
{
	struct port_info info = port->info;

	if (round_is_running(watch->setup.round))
		return false;
	if (data)
		port_info_decode(&info, data);
	if (data && info.state == port->info.state && info.lid == port->info.lid &&
	    info.sm_lid == port->info.sm_lid)
		return false;
	port_read_again(port);
	if (data && is_master(watch) && info.sm_lid && info.sm_lid != port->info.sm_lid &&
	    info.sm_lid != port->info.lid) {
		events_emit(
			watch->setup.subnet->events,
			(struct event){ .kind = "drift", .priority = LOG_WARNING },
			"another manager has written to this one's port; reading the fabric anew");
		mastership_doubt_peer(watch->setup.mastership, 0);
		round_start_over(watch->setup.round);
	}
	return true;
}

static bool judge_switch(struct device *device, const uint8_t *data)
{
	struct switch_info info = { 0 };

	if (data)
		switch_info_decode(&info, data);
	if (data && !info.port_state_change && info.lft_top == device->switch_info.lft_top)
		return false;
	device->checks_approach = true;
	device_note_change(device);
	return true;
}

static bool judge_failing_node(struct subnet *subnet, struct device_port *end, const uint8_t *data)
{
	struct node_info info;

	if (!data || !end->device->failing || !paths_reach(subnet, end))
		return false;
	node_info_decode(&info, data);
	/* A cable has been moved, where a mute switch kept that from us. */
	if (info.node_guid != end->device->guid && paths_via(subnet, end)) {
		subnet_unlink(subnet, paths_via(subnet, end)->peer);
		return true;
	}
	end->device->failing = false;
	device_note_change(end->device);
	return true;
}

/* A quarantine is tried anew too: it may rest on a cable or a GUID that has changed since. */
static bool judge_closed_port(struct device_port *port, const uint8_t *data)
{
	if (!data || !(port->mute || port->quarantine))
		return false;
	port->mute = false;
	port->disputes = 0;
	port->needs_probe = true;
	device_look_again(port->device);
	return true;
}

static void reply(void *context, const struct mad_request *request, int result, const uint8_t *mad)
{
	struct watch *watch = context;
	const struct check *check = &watch->checks[request->detail];
	struct device_port *port = subnet_find_port(watch->setup.subnet, check->place);
	const uint8_t *data = result ? NULL : mad + SMP_DATA_AT;
	bool flagged;

	note_checked(watch, check);
	if (!port)
		return;
	if (check->kind == CHECK_LOCAL_PORT)
		flagged = judge_local_port(watch, port, data);
	else if (check->kind == CHECK_SWITCH)
		flagged = judge_switch(port->device, data);
	else if (check->kind == CHECK_FAILING_NODE)
		flagged = judge_failing_node(watch->setup.subnet, port, data);
	else
		flagged = judge_closed_port(port, data);
	if (flagged)
		round_request(watch->setup.round, 0);
}

static void retry_if_due(struct watch *watch, struct backoff *backoff,
			 const struct device_port *port, enum check_kind kind)
{
	uint64_t now_us = loop_now_us(watch->setup.loop);

	if (backoff->due_us <= now_us) {
		queue(watch, port, kind);
		backoff_extend(backoff, now_us);
	}
	loop_timer_start_within(watch->retry_timer, backoff->due_us - now_us);
}

static void retry_silent_nodes(void *context)
{
	struct watch *watch = context;

	/* Retries to a mute node outlast the first backoffs, and must not pile up. */
	watch->retries_due = watch->check_count || round_is_running(watch->setup.round);
	if (watch->retries_due || !is_master(watch))
		return;
	HASH_FOR_EACH(device, watch->setup.subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			if ((port->mute || port->quarantine) && !device->failing)
				retry_if_due(watch, &port->backoff, port, CHECK_CLOSED_PORT);
			if (device->failing && !port_is_external(port) &&
			    paths_reach(watch->setup.subnet, port))
				retry_if_due(watch, &device->backoff, port, CHECK_FAILING_NODE);
		}
}

static void finish(void *context)
{
	struct watch *watch = context;

	if (watch->asked < watch->check_count)
		return;
	watch->asked = watch->check_count = 0;
	if (watch->sweeping)
		watch->swept_wall_us = loop_wall_clock_us(watch->setup.loop);
	watch->sweeping = false;
	if (watch->retries_due)
		retry_silent_nodes(watch);
}

static void poll_local_port(void *context)
{
	struct watch *watch = context;
	const struct device_port *local = watch->setup.subnet->local;

	loop_timer_start(watch->local_timer, LOCAL_POLL_US);
	if (!local || local->device->failing || watch->checking_local || !is_master(watch))
		return;
	watch->checking_local = true;
	queue(watch, local, CHECK_LOCAL_PORT);
}

static void sweep(void *context)
{
	struct watch *watch = context;
	struct subnet *subnet = watch->setup.subnet;
	/* Two adapters back to back have no switch to note their changes. */
	bool heavy = watch->options->force_heavy_sweep || !subnet->switch_count;

	if (watch->options->sweep_interval)
		loop_timer_start(watch->sweep_timer, SECONDS(watch->options->sweep_interval));
	if (!is_master(watch) || watch->sweeping)
		return;
	HASH_FOR_EACH(device, subnet->devices) {
		if (device->failing)
			continue;
		if (heavy) {
			device->needs_description = true;
			device_note_change(device);
		} else if (device_is_switch(device)) {
			queue(watch, &device->ports[0], CHECK_SWITCH);
		}
	}
	if (heavy)
		round_request(watch->setup.round, 0);
	watch->sweeping = true;
	mad_stream_wake(watch->stream);
}

static void audit_device(struct watch *watch, struct device *device)
{
	device->audit_due = true;
	if (device_is_switch(device))
		sa_audit_switch(watch->setup.sa, device->guid);
	round_request(watch->setup.round, 0);
}

static void schedule_audit(struct watch *watch)
{
	if (watch->options->audit_interval)
		loop_timer_start_within(watch->audit_timer,
					SECONDS(watch->options->audit_interval) / AUDIT_SLICES);
	else
		loop_timer_stop(watch->audit_timer);
}

static void audit_slice(void *context)
{
	struct watch *watch = context;

	schedule_audit(watch);
	if (!is_master(watch))
		return;
	watch->audit_slice = (watch->audit_slice + 1) % AUDIT_SLICES;
	HASH_FOR_EACH(device, watch->setup.subnet->devices)
		if (digest_add(0, device->guid) % AUDIT_SLICES == watch->audit_slice)
			audit_device(watch, device);
}

void watch_audit_all(struct watch *watch)
{
	HASH_FOR_EACH(device, watch->setup.subnet->devices) {
		device->failing = false;
		DEVICE_FOR_EACH_PORT(port, device)
			port->mute = false;
		audit_device(watch, device);
	}
	round_request(watch->setup.round, 0);
}

static void refresh(void *context)
{
	struct watch *watch = context;

	watch->refresh_us = MIN(2 * watch->refresh_us, LAST_REFRESH_US);
	if (!is_master(watch))
		watch_audit_all(watch);
}

void watch_note_round_ended(struct watch *watch)
{
	if (is_master(watch))
		watch->refresh_us = FIRST_REFRESH_US;
	else
		loop_timer_start(watch->refresh_timer,
				 watch->options->read_only ? LAST_REFRESH_US : watch->refresh_us);
	if (watch->check_count)
		mad_stream_wake(watch->stream);
	retry_silent_nodes(watch);
}

void watch_sweep_soon(struct watch *watch)
{
	loop_timer_start_within(watch->sweep_timer, LOCAL_POLL_US);
}

struct watch *watch_create(const struct watch_setup *setup)
{
	static const struct mad_stream_handlers handlers = { .next = next,
							     .reply = reply,
							     .finish = finish };
	struct watch *watch = xcalloc(1, sizeof(*watch));

	watch->setup = *setup;
	watch->stream = mad_stream_create(setup->smps, &handlers, watch);
	watch->local_timer = loop_timer_create(setup->loop, poll_local_port, watch);
	watch->sweep_timer = loop_timer_create(setup->loop, sweep, watch);
	watch->retry_timer = loop_timer_create(setup->loop, retry_silent_nodes, watch);
	watch->audit_timer = loop_timer_create(setup->loop, audit_slice, watch);
	watch->refresh_timer = loop_timer_create(setup->loop, refresh, watch);
	watch->refresh_us = FIRST_REFRESH_US;
	loop_timer_start(watch->local_timer, LOCAL_POLL_US);
	return watch;
}

void watch_destroy(struct watch *watch)
{
	if (!watch)
		return;
	mad_stream_destroy(watch->stream);
	loop_timer_destroy(watch->local_timer);
	loop_timer_destroy(watch->sweep_timer);
	loop_timer_destroy(watch->retry_timer);
	loop_timer_destroy(watch->audit_timer);
	loop_timer_destroy(watch->refresh_timer);
	free(watch->checks);
	free(watch);
}

void watch_use(struct watch *watch, const struct options *options)
{
	watch->options = options;
	if (options->sweep_interval)
		loop_timer_start_within(watch->sweep_timer, SECONDS(options->sweep_interval));
	else
		loop_timer_stop(watch->sweep_timer);
	schedule_audit(watch);
}

uint64_t watch_last_sweep_wall_us(const struct watch *watch)
{
	return watch->swept_wall_us;
}
