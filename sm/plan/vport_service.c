#include "sm/plan/vport_service.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "conf/vport_bindings.h"
#include "sm/attributes/virtualization.h"
#include "sm/plan/vport_reservations.h"
#include "sm/plan/vport_troubles.h"
#include "sm/sa/sa.h"
#include "sm/sa/vport_table.h"

/* Ports that wait for the switches are checked this often, even if some switch is always busy. */
#define WAITING_POLL_US MILLISECONDS(50)
/* Problems are listed after this delay, so that a burst of them rebuilds the list only once. */
#define TROUBLE_DELAY_US MILLISECONDS(100)

struct vport_service {
	struct vport_service_setup setup;
	struct vport_lids *lids;
	struct vport_reservations *reservations;
	struct vport_troubles troubles;
	struct vports_queue changed;
	struct vports_queue waiting; /* for a plan, for routes, or for the keys of a switch port */
	struct loop_timer *change_timer, *waiting_timer, *trouble_timer;
	uint64_t next_poll_us;
	bool serves, has_surveyed, has_been_master;
	bool has_freed_guid, has_freed_lid; /* since the ports with trouble were last looked at */
};

static void enqueue(struct vports *vports, struct vports_queue *queue)
{
	if (vports->queue == queue)
		return;
	if (vports->queue)
		TAILQ_REMOVE(vports->queue, vports, queueing);
	if (queue)
		TAILQ_INSERT_TAIL(queue, vports, queueing);
	vports->queue = queue;
}

static void on_changed(void *context, struct vports *vports)
{
	struct vport_service *service = context;

	enqueue(vports, &service->changed);
	if (service->serves)
		loop_timer_start_within(service->change_timer, 0);
}

/* The switch port has to let through the keys of the host and of all its functions. */
static void revisit_switch_port(const struct vport_service *service, const struct vports *vports)
{
	struct device_port *facing = vports->port->peer;

	if (!facing || !port_is_external(facing) || !port_managed_pkey_blocks(facing))
		return;
	facing->pkeys_in_place = false;
	if (facing->progress >= LINK_PLANNED)
		device_schedule(facing->device, STAGE_SETTINGS, ATTRIBUTE_BIT(ATTRIBUTE_PKEYS));
}

static void note_news(struct vport_news *news, const struct vport *vport)
{
	news->count++;
	news->guid = vport->info.guid;
}

static void stop_serving(struct vport_service *service, struct vport *vport)
{
	if (!vport->is_served)
		return;
	vport->is_served = false;
	service->setup.subnet->served_function_count--;
	/* While the subnet is read anew, the SA keeps its functions as it keeps its view. */
	if (!service->setup.subnet->local)
		return;
	sa_drop_vport(service->setup.intent->sa, vport->info.guid);
	note_news(&vport->all->left, vport);
}

static void set_verdict(struct vport_service *service, struct vport *vport,
			enum vport_verdict verdict)
{
	struct subnet *subnet = service->setup.subnet;
	bool was_accepted = vport->verdict == VPORT_ACCEPTED;

	if (vport->verdict == verdict)
		return;
	vport->verdict = verdict;
	vport->pkeys_in_place = false;
	if (verdict == VPORT_ACCEPTED) {
		HASH_ADD_GUID(subnet->accepted_vports, info.guid, vport);
	} else if (was_accepted) {
		HASH_DEL(subnet->accepted_vports, vport);
		stop_serving(service, vport);
		service->has_freed_guid = true;
		service->has_freed_lid |= vport->lid != 0;
		vport_lids_release(service->lids, vport);
	}
	if (subnet->local && (was_accepted || verdict == VPORT_ACCEPTED))
		revisit_switch_port(service, vport->all);
}

static void on_vport_freed(void *context, struct vport *vport)
{
	struct vport_service *service = context;

	if (vport->is_forgotten && service->setup.subnet->local &&
	    vport->verdict == VPORT_ACCEPTED && vport->info.state == PORT_ACTIVE)
		vport_reservations_add(service->reservations, vport);
	set_verdict(service, vport, VPORT_UNJUDGED);
	if (service->setup.subnet->local && vport->all->keeps_unknown_routes)
		revisit_switch_port(service, vport->all);
	on_changed(service, vport->all);
}

static void on_reservation_ended(void *context)
{
	struct vport_service *service = context;

	service->has_freed_guid = true;
	loop_timer_start_within(service->change_timer, 0);
}

static void on_vports_freed(void *context, struct vports *vports)
{
	struct vport_service *service = context;

	enqueue(vports, NULL);
	vport_troubles_drop(&service->troubles, vports);
	if (service->troubles.is_outdated)
		loop_timer_start_within(service->trouble_timer, TROUBLE_DELAY_US);
}

/*
 * Whether the GUID is a physical port's. That of an absent port, or an alias GUID, counts too,
 * unless the function is Active already.
 */
static bool is_physical_guid(const struct vport_service *service, const struct vport *vport)
{
	const struct topology *topology = service->setup.subnet->topology;
	uint16_t lid = lid_store_find(service->setup.lids, vport->info.guid);

	if (topology && topology_find_end_port(topology, vport->info.guid) != NO_INDEX)
		return true;
	return vport->info.state != PORT_ACTIVE &&
	       ((lid && lid_store_kind_at(service->setup.lids, lid) == LEASE_PHYSICAL) ||
		sa_has_alias(service->setup.intent->sa, vport->info.guid));
}

static enum vport_verdict verdict_on(const struct vport_service *service, const struct vport *vport)
{
	const struct device_port *port = vport->all->port;
	struct vport *holder = subnet_find_vport(service->setup.subnet, vport->info.guid);

	if (!vport->info.guid)
		return VPORT_NO_GUID;
	if (!vport_bindings_allow(service->setup.intent->config->vport_bindings, vport->info.guid,
				  port->device->guid, port->guid))
		return VPORT_GUID_NOT_BOUND;
	if (is_physical_guid(service, vport))
		return VPORT_GUID_IN_USE;
	if (holder == vport)
		return VPORT_ACCEPTED;
	if (vport_is_running(vport) && (!holder || !vport_is_running(holder)))
		return VPORT_ACCEPTED;
	/* The holder may have gone, and its trap may have been lost. */
	if (holder && vport->verdict == VPORT_UNJUDGED)
		vports_read_again(holder->all, false);
	return holder || vport_reservations_bar(service->reservations, vport) ? VPORT_GUID_IN_USE :
										VPORT_ACCEPTED;
}

static void judge(struct vport_service *service, struct vport *vport)
{
	/*
	 * An accepted function stays accepted, since a check may fail only because it is going
	 * down.
	 */
	if (!vport_is_proven(vport)) {
		if (vport->info.state != PORT_ACTIVE && vport->all->trial == TRIAL_FAILED)
			set_verdict(service, vport, VPORT_UNJUDGED);
		return;
	}

	enum vport_verdict verdict = verdict_on(service, vport);
	struct vport *holder = subnet_find_vport(service->setup.subnet, vport->info.guid);

	/* A running function takes its GUID back from one that is not running yet. */
	if (verdict == VPORT_ACCEPTED && holder && holder != vport) {
		set_verdict(service, holder, VPORT_GUID_IN_USE);
		on_changed(service, holder->all);
	}
	set_verdict(service, vport, verdict);
	if (vport->verdict == VPORT_ACCEPTED && vport->info.state == PORT_ACTIVE &&
	    vport->info.needs_lid && !vport->lid)
		vport_lids_adopt(service->lids, vport, !intent_is_rehearsal(service->setup.intent));
}

static void judge_running(struct vport_service *service, struct vports *vports)
{
	FOR_EACH_FUNCTION(vport, vports)
		if (vport->info.state == PORT_ACTIVE)
			judge(service, vport);
	if (vports->keeps_unknown_routes || !vports_have_unknown_functions(vports))
		return;
	vports->keeps_unknown_routes = true;
	vport_lids_adopt_unknown(service->lids, vports);
}

static void publish(struct vport_service *service, struct vport *vport)
{
	const struct intent *intent = service->setup.intent;
	struct sa_vport served = {
		.guid = vport->info.guid,
		.node_guid = vport->node.node_guid,
		.port_guid = vport->all->port->guid,
		.lid = vport_lid(vport),
		.has_own_lid = vport->info.needs_lid,
		.pkey_capacity = vport->node.pkey_capacity,
	};

	if (vport->verdict != VPORT_ACCEPTED || vport->info.state != PORT_ACTIVE || !served.lid ||
	    (served.has_own_lid && vport->info.lid != served.lid)) {
		stop_serving(service, vport);
		return;
	}
	memcpy(served.description, vport->description, sizeof(served.description));
	served.keys = pkey_policy_vport_keys_held(intent->pkey_policy, vport, &served.key_count);
	sa_serve_vport(intent->sa, &served);
	if (vport->is_served)
		return;
	vport->is_served = true;
	service->setup.subnet->served_function_count++;
	if (vport->was_found_active)
		vport->all->needs_rejoin = true;
	else
		note_news(&vport->all->arrived, vport);
}

static bool switch_port_has_keys(const struct vports *vports)
{
	const struct device_port *facing = vports->port->peer;

	return !facing || !port_is_external(facing) || !port_managed_pkey_blocks(facing) ||
	       facing->pkeys_in_place;
}

static bool is_routed(struct vport_service *service, struct vport *vport)
{
	if (!vport->info.needs_lid)
		return true;
	vport_lids_assign(service->lids, vport);
	return vport->lid && vport_lids_route(service->lids, vport);
}

/* Returns whether any function still waits for routes, or for the keys of the switch port. */
static bool release_functions(struct vport_service *service, struct vports *vports)
{
	bool waits = false;

	FOR_EACH_FUNCTION(vport, vports) {
		if (vport->verdict != VPORT_ACCEPTED || vport->may_activate)
			continue;
		vport->may_activate = is_routed(service, vport) && switch_port_has_keys(vports) &&
				      vport_lid(vport);
		if (vport->may_activate)
			vport_confirm(vport);
		waits |= !vport->may_activate && vport_lid(vport);
	}
	return waits || !switch_port_has_keys(vports);
}

static void tell_news(const struct vports *vports, struct vport_news *news, const char *kind,
		      const char *state)
{
	struct event event = { .kind = kind, .priority = LOG_INFO, .at = port_place(vports->port) };
	struct events *events = vports->port->device->subnet->events;

	if (news->count == 1)
		events_emit(events, event, "the virtual port 0x%016" PRIx64 " of %s is %s",
			    news->guid, device_port_label(vports->port).text, state);
	else if (news->count)
		events_emit(events, event,
			    "%u virtual ports of %s, such as 0x%016" PRIx64 ", are %s", news->count,
			    device_port_label(vports->port).text, news->guid, state);
	news->count = 0;
}

static bool is_activating_any(const struct vports *vports)
{
	FOR_EACH_FUNCTION(vport, vports)
		if (vport->may_activate && !vport->is_served &&
		    vport->refusals < VPORT_MAX_REFUSALS)
			return true;
	return false;
}

static void serve(struct vport_service *service, struct vports *vports)
{
	const struct intent *intent = service->setup.intent;
	bool is_read = vports_are_read(vports), waits = false;

	if (vports->port->progress < LINK_PLANNED && vports_next(vports, 0)) {
		enqueue(vports, &service->waiting);
		return;
	}
	/*
	 * A port's functions are judged together, so that they get neighbouring LIDs and a repair
	 * writes fewer blocks.
	 */
	if (is_read) {
		judge_running(service, vports);
		FOR_EACH_FUNCTION(vport, vports)
			if (vport->info.state != PORT_ACTIVE)
				judge(service, vport);
	}
	if (vports->followed_lid != vports->port->info.lid)
		FOR_EACH_FUNCTION(vport, vports)
			vport->may_activate = false;
	vports->followed_lid = vports->port->info.lid;
	if (virtualization_is_served(intent, vports))
		waits = release_functions(service, vports);
	FOR_EACH_FUNCTION(vport, vports)
		publish(service, vport);
	enqueue(vports, waits ? &service->waiting : NULL);
	tell_news(vports, &vports->left, "vport_down", "out of service");
	if (!is_activating_any(vports))
		tell_news(vports, &vports->arrived, "vport_up", "Active");
	if (is_read && !waits)
		vport_troubles_review(&service->troubles, intent, vports);
	if (vports_next(vports, 0) && vports->port->peer)
		virtualization_wake(vports);
}

/*
 * Serves the refused functions again that may be waiting for a GUID or a LID that has become free.
 */
static void revisit_troubled(struct vport_service *service)
{
	struct vports *vports;

	TAILQ_FOREACH(vports, &service->troubles.ports, trouble_listing)
		FOR_EACH_FUNCTION(vport, vports)
			if ((service->has_freed_lid && vport->lacks_lid) ||
			    (vport->verdict == VPORT_GUID_IN_USE &&
			     !subnet_find_vport(service->setup.subnet, vport->info.guid)))
				enqueue(vports, &service->changed);
	service->has_freed_guid = service->has_freed_lid = false;
}

static void serve_changed(void *context)
{
	struct vport_service *service = context;

	if (!service->serves)
		return;
	do {
		if (service->has_freed_guid)
			revisit_troubled(service);
		while (!TAILQ_EMPTY(&service->changed))
			serve(service, TAILQ_FIRST(&service->changed));
	} while (service->has_freed_guid);
	vport_lids_flush(service->lids);
	if (!TAILQ_EMPTY(&service->waiting))
		loop_timer_start_within(service->waiting_timer, WAITING_POLL_US);
	if (service->troubles.is_outdated)
		loop_timer_start_within(service->trouble_timer, TROUBLE_DELAY_US);
}

static void serve_waiting(void *context)
{
	struct vport_service *service = context;
	uint64_t now_us = loop_now_us(service->setup.subnet->loop);

	if (!service->serves || TAILQ_EMPTY(&service->waiting))
		return;
	if (now_us < service->next_poll_us &&
	    sessions_of_switches_are_busy(service->setup.sessions,
					  STAGE_BIT(STAGE_ROUTES) | STAGE_BIT(STAGE_SETTINGS))) {
		loop_timer_start_within(service->waiting_timer, service->next_poll_us - now_us);
		return;
	}
	service->next_poll_us = now_us + WAITING_POLL_US;
	while (!TAILQ_EMPTY(&service->waiting))
		enqueue(TAILQ_FIRST(&service->waiting), &service->changed);
	serve_changed(service);
}

static void tell_troubles(void *context)
{
	struct vport_service *service = context;

	vport_troubles_tell(&service->troubles, service->setup.intent);
}

static bool is_still_served(void *subnet, uint64_t guid)
{
	const struct vport *vport = subnet_find_vport(subnet, guid);

	return vport && vport->is_served;
}

static void survey_queue(struct vport_service *service, const struct vports_queue *queue,
			 bool is_master)
{
	struct vports *vports;

	TAILQ_FOREACH(vports, queue, queueing) {
		if (!vports_are_read(vports) ||
		    (is_master && vports->port->device->admission != DEVICE_ADMITTED))
			continue;
		judge_running(service, vports);
		FOR_EACH_FUNCTION(vport, vports)
			publish(service, vport);
		if (!is_master)
			vport_troubles_review(&service->troubles, service->setup.intent, vports);
	}
}

void vport_service_survey(struct vport_service *service, bool is_master)
{
	survey_queue(service, &service->changed, is_master);
	survey_queue(service, &service->waiting, is_master);
	if (!service->has_surveyed)
		sa_prune_vports(service->setup.intent->sa, is_still_served, service->setup.subnet);
	if (is_master && !service->has_been_master)
		vport_reservations_note_takeover(service->reservations);
	service->has_surveyed = true;
	service->serves = service->has_been_master = is_master;
	/* The new topology may show what has become of a function that was out of sight. */
	service->has_freed_guid |= !TAILQ_EMPTY(&service->troubles.ports);
	if (!TAILQ_EMPTY(&service->changed) || service->has_freed_guid)
		loop_timer_start_within(service->change_timer, 0);
	if (service->troubles.is_outdated)
		loop_timer_start_within(service->trouble_timer, TROUBLE_DELAY_US);
}

void vport_service_pause(struct vport_service *service)
{
	service->serves = false;
}

void vport_service_forget(struct vport_service *service)
{
	vport_lids_forget(service->lids);
	service->serves = service->has_surveyed = service->has_been_master = false;
}

struct vport_lids *vport_service_lids(const struct vport_service *service)
{
	return service->lids;
}

void vport_service_note_config(struct vport_service *service)
{
	HASH_FOR_EACH(device, service->setup.subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			struct vports *vports = port->vports;

			if (!vports)
				continue;
			vports->refusals = vports->host_pkey_refusals = 0;
			vports->endangers_host = false;
			for (struct vport *vport = vports_next(vports, 0); vport;
			     vport = vports_next(vports, vport->index + 1U)) {
				vport->pkeys_in_place = false;
				vport->refusals = 0;
			}
			on_changed(service, vports);
		}
}

struct device_port *vport_service_note_keys(struct vport_service *service, uint64_t guid)
{
	struct vport *vport = subnet_find_vport(service->setup.subnet, guid);

	if (!vport)
		return NULL;
	vport->pkeys_in_place = false;
	revisit_switch_port(service, vport->all);
	virtualization_wake(vport->all);
	on_changed(service, vport->all);
	return vport->all->port;
}

void vport_service_visit_problems(const struct vport_service *service, int priority,
				  void (*visit)(void *context, const struct event *problem),
				  void *context)
{
	problems_visit(&service->troubles.problems, priority, visit, context);
}

struct vport_service *vport_service_create(const struct vport_service_setup *setup)
{
	struct vport_service *service = xcalloc(1, sizeof(*service));
	struct subnet *subnet = setup->subnet;

	service->setup = *setup;
	service->lids = vport_lids_create(subnet, setup->lids);
	service->reservations =
		vport_reservations_create(subnet, service->lids, on_reservation_ended, service);
	service->troubles.problems.events = subnet->events;
	TAILQ_INIT(&service->troubles.ports);
	TAILQ_INIT(&service->changed);
	TAILQ_INIT(&service->waiting);
	service->change_timer = loop_timer_create(subnet->loop, serve_changed, service);
	service->waiting_timer = loop_timer_create(subnet->loop, serve_waiting, service);
	service->trouble_timer = loop_timer_create(subnet->loop, tell_troubles, service);
	sessions_watch(setup->sessions, STAGE_BIT(STAGE_ROUTES) | STAGE_BIT(STAGE_SETTINGS),
		       service->waiting_timer);
	subnet->hooks.vports_changed = on_changed;
	subnet->hooks.vport_freed = on_vport_freed;
	subnet->hooks.vports_freed = on_vports_freed;
	subnet->hooks.vport_service = service;
	return service;
}

void vport_service_destroy(struct vport_service *service)
{
	service->setup.subnet->hooks.vport_service = NULL;
	HASH_CLEAR(hh, service->setup.subnet->accepted_vports);
	sessions_unwatch(service->setup.sessions, service->waiting_timer);
	loop_timer_destroy(service->change_timer);
	loop_timer_destroy(service->waiting_timer);
	loop_timer_destroy(service->trouble_timer);
	problems_clear(&service->troubles.problems);
	vport_reservations_destroy(service->reservations);
	vport_lids_destroy(service->lids);
	free(service);
}
