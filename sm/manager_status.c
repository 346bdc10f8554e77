/* What a manager tells of itself: its status, its problems, and the ports that lag behind. */
#include "base/alloc.h"
#include "sm/manager_state.h"
#include "sm/plan/vport_troubles.h"
#include "sm/sa/inspect.h"
#include "sm/store/damage.h"

static uint64_t master_guid(const struct mastership *mastership)
{
	const struct peers *peers = mastership_peers(mastership);
	struct sm_info self = mastership_self(mastership);

	for (size_t i = 0; self.state != SM_MASTER && i < peers->count; i++)
		if (peers->list[i].info.state == SM_MASTER)
			return peers->list[i].info.guid;
	return self.state == SM_MASTER ? self.guid : 0;
}

/* A drained switch is expected to fall silent, as it does while its firmware is updated. */
static bool all_in_use_answer(const struct manager *manager)
{
	const struct drains *drains = &manager->drains;
	size_t excused = 0;

	for (size_t i = 0; manager->subnet.failing_devices && i < drains->count; i++) {
		const struct drain *drain = &drains->list[i];
		const struct device *device = subnet_find(&manager->subnet, drain->at.node_guid);

		excused += drain->action == DRAIN_ROUTES && !drain->at.port && device &&
			   device_is_failing(device);
	}
	return excused == manager->subnet.failing_devices;
}

static void describe_rounds(const struct manager *manager, struct manager_status *status)
{
	struct round_status round = round_status(manager->round);
	const struct route_facts *facts = round.routes;

	status->port_guid = manager->port ? manager->port->guid : 0;
	status->subnet_up = round.subnet_up;
	status->settled = round.settled && !sa_multicast_follows_view(manager->sa);
	status->drains_hold_packets = round.drains_hold_packets;
	status->ports_not_active = round.ports_not_active;
	status->serves_all = round.subnet_up && all_in_use_answer(manager);
	status->engine = facts->engine;
	status->engine_reason = facts->engine ? facts->reason.text : NULL;
	status->deadlock_free = facts->deadlock_free && round.proven_routes_forward;
	status->route_seconds = facts->route_seconds;
	status->verify_seconds = facts->verify_seconds;
	status->max_link_load = facts->max_link_load;
	status->best_link_load = facts->best_link_load;
	status->has_max_link_load = facts->has_max_link_load;
	status->has_best_link_load = facts->has_best_link_load;
	status->healing_due_us = round.healing_due_us;
	status->rounds = round.count;
	status->reroutes = facts->reroutes;
	status->last_round_wall_us = round.ended_wall_us;
	status->last_round_duration_us = round.duration_us;
}

struct manager_status manager_status(const struct manager *manager)
{
	struct manager_status status = {
		.state = mastership_self(manager->mastership).state,
		.master_guid = master_guid(manager->mastership),
		.vports = manager->subnet.function_count,
		.served_vports = manager->subnet.served_function_count,
		.traps = manager->trap_count,
		.malformed_mads = manager->malformed_mads + sa_counts(manager->sa).malformed,
		.last_sweep_wall_us = sweep_last_wall_us(manager->sweep),
		.smps = *transactions_counts(manager->smps),
	};

	describe_rounds(manager, &status);
	status.sets_congestion_control = congestion_is_behind(manager->congestion);
	status.settled &= !status.sets_congestion_control;
	status.withheld_congestion_sets = congestion_withheld_sets(manager->congestion);
	if (!status.last_sweep_wall_us)
		status.last_sweep_wall_us = status.last_round_wall_us;
	return status;
}

void manager_problems(const struct manager *manager,
		      void (*visit)(void *context, const struct event *problem), void *context)
{
	struct event difference = manager_file_difference(manager);
	struct event own[2 + OWN_FILES] = {
		{ .kind = "no_port", .priority = LOG_ERR, .text = manager->no_port.text },
		{ .kind = "reload_refused",
		  .priority = LOG_ERR,
		  .text = manager->refused_reload.text },
	};

	for (size_t i = 0; i < OWN_FILES; i++)
		own[2 + i] = (struct event){ .kind = "state_unsaved",
					     .priority = LOG_ERR,
					     .text = state_file_failure(
						     manager_state_file(manager, i)) };
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (own[i].text && *own[i].text)
			visit(context, &own[i]);
	for (size_t i = 0; !manager->losses_dismissed && i < STATE_FILES; i++)
		damage_visit_loss(manager_state_file(manager, i), visit, context);
	round_visit_problems(manager->round, LOG_ERR, visit, context);
	round_visit_problems(manager->round, LOG_WARNING, visit, context);
	congestion_visit_problems(manager->congestion, visit, context);
	replication_visit_problems(manager->replication, visit, context);
	if (*difference.text)
		visit(context, &difference);
	for (size_t i = 0; i < manager->host_problem_count; i++)
		if (*manager->host_problems[i].text)
			visit(context, &manager->host_problems[i]);
}

void manager_visit_lagging_ports(const struct manager *manager, uint16_t pkey,
				 void (*visit)(void *context, struct event_place place,
					       enum pkey_lag lag),
				 void *context)
{
	HASH_FOR_EACH(device, manager->subnet.devices)
		DEVICE_FOR_EACH_PORT(port, device) {
			enum pkey_lag lag =
				pkey_policy_lag(manager->intent.pkey_policy, port, pkey);

			if (lag)
				visit(context, port_place(port), lag);
		}
}

const struct vports *manager_vports(const struct manager *manager, struct event_place port)
{
	const struct device_port *found = subnet_find_port(&manager->subnet, port);

	return found ? found->vports : NULL;
}

const struct vport *manager_find_vport(const struct manager *manager, uint64_t guid)
{
	return subnet_find_vport(&manager->subnet, guid);
}

const char *manager_vport_trouble(const struct manager *manager, const struct vport *vport)
{
	struct vport_trouble trouble = vport_trouble_of(&manager->intent, vport);

	return trouble.kind ? trouble.text : NULL;
}

const struct withheld_sets *manager_withheld_sets(const struct manager *manager, size_t *count)
{
	return sessions_withheld(manager->sessions, count);
}
