#include "sm/control/status.h"

#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/findings.h"
#include "sm/control/replication_requests.h"
#include "sm/control/request.h"
#include "sm/health/health.h"
#include "sm/perf/perf.h"
#include "sm/sa/inspect.h"

enum { MAX_PROBLEMS_LISTED = 200 };

struct problem_list {
	json_t *listed;
	uint64_t count, acknowledged;
};

static void list_problem(void *context, const struct finding *finding)
{
	struct problem_list *list = context;

	list->acknowledged += finding->acknowledgement != NULL;
	if (finding->severity == SEVERITY_NOTE || list->count++ >= MAX_PROBLEMS_LISTED)
		return;

	json_t *problem = json_object();

	json_put_text(problem, "kind", finding->kind);
	json_put_text(problem, "priority", describe_priority(severity_priority(finding->severity)));
	json_put_text(problem, "text", finding->text);
	json_put(problem, "at", describe_named_place(finding->at.place, finding->at.name));
	json_put(problem, "peer", describe_named_place(finding->peer.place, finding->peer.name));
	json_array_append_new(list->listed, problem);
}

static void note_error(void *has_error, const struct event *problem)
{
	*(bool *)has_error |= problem->priority <= LOG_ERR;
}

static void note_hold(void *is_held, const struct event *problem)
{
	*(bool *)is_held |= !strcmp(problem->kind, "partitions_held");
}

static void put_health(json_t *report, const struct control *control,
		       const struct manager_status *status)
{
	struct problem_list problems = { .listed = json_array() };
	bool has_error = false, is_held = false;

	control_visit_findings(control, list_problem, &problems);
	manager_problems(control->manager, note_error, &has_error);
	manager_problems(control->manager, note_hold, &is_held);

	bool stands_by = status->state == SM_STANDBY && status->master_guid && !has_error;
	json_put_flag(report, "healthy", (status->serves_all && !is_held) || stands_by);
	json_put_flag(report, "subnet_up", status->subnet_up);
	json_put_flag(report, "locked", manager_keys(control->manager)->is_locked);
	json_put_flag(report, "settled", status->settled);
	json_put_count(report, "ports_not_active", status->ports_not_active);
	json_put_count(report, "problem_count", problems.count);
	json_put(report, "problems", problems.listed);
	json_put_count(report, "acknowledged_count", problems.acknowledged);
	json_put_flag(report, "checked", health_update(control->health));
}

static void put_fabric(json_t *report, const struct view *view)
{
	const struct topology *topology = view ? view->topology : NULL;
	uint64_t cable_ends = 0;

	for (uint32_t port = 0; topology && port < topology->port_count; port++)
		cable_ends += topology->ports[port].peer != NO_INDEX;
	json_put_count(report, "switches", topology ? topology->switch_count : 0);
	json_put_count(report, "hosts", topology ? topology_host_count(topology) : 0);
	json_put_count(report, "links", cable_ends / 2);
	json_put_count(report, "managers", view ? view->manager_count : 0);
}

json_t *status_describe_manager(const struct view *view, uint64_t port_guid)
{
	if (!view || !port_guid)
		return json_null();
	return describe_end_port(view->topology, topology_find_end_port(view->topology, port_guid));
}

static void put_routing(json_t *report, const struct manager_status *status)
{
	json_put_text(report, "engine", status->engine);
	json_put_text(report, "engine_reason", status->engine_reason);
	json_put_flag(report, "deadlock_free", status->deadlock_free);
	json_put_real(report, "route_seconds", status->route_seconds);
	json_put_real(report, "verify_seconds", status->verify_seconds);
	json_put(report, "max_link_load",
		 status->has_max_link_load ? json_integer((json_int_t)status->max_link_load) :
					     json_null());
	json_put_flag(report, "healing_pending", status->healing_due_us != UINT64_MAX);
	json_put(report, "best_link_load",
		 status->has_best_link_load ? json_integer((json_int_t)status->best_link_load) :
					      json_null());
}

static void put_work(json_t *report, const struct manager_status *status)
{
	json_t *smps = json_object();

	json_put_count(report, "rounds", status->rounds);
	json_put_count(report, "reroutes", status->reroutes);
	json_put_count(report, "traps", status->traps);
	json_put_count(report, "malformed_mads", status->malformed_mads);
	json_put(report, "last_sweep", describe_time(status->last_sweep_wall_us));
	json_put(report, "last_round", describe_time(status->last_round_wall_us));
	json_put_real(report, "last_round_seconds", (double)status->last_round_duration_us / 1e6);
	json_put_count(smps, "sent", status->smps.sent);
	json_put_count(smps, "retried", status->smps.retried);
	json_put_count(smps, "timed_out", status->smps.timed_out);
	json_put_count(smps, "busy", status->smps.busy);
	json_put(report, "smps", smps);
}

static json_t *withheld_sets(const struct manager *manager)
{
	size_t count;
	const struct withheld_sets *sets = manager_withheld_sets(manager, &count);
	json_t *counts = json_object();

	for (size_t i = 0; i < count; i++) {
		const char *name = smp_attribute_name(sets[i].attribute);

		json_put_count(counts, name ? name : "VendorAttribute", sets[i].count);
	}
	if (manager_status(manager).withheld_congestion_sets)
		json_put_count(counts, "CongestionControl",
			       manager_status(manager).withheld_congestion_sets);
	return counts;
}

static json_t *sa_report(const struct sa *sa)
{
	struct sa_counts counts = sa_counts(sa);
	json_t *report = json_object();

	json_put_count(report, "requests", counts.requests);
	json_put_count(report, "path_requests", counts.path_requests);
	json_put_count(report, "malformed", counts.malformed);
	json_put_count(report, "bad_keys", counts.bad_keys);
	json_put_count(report, "refused", counts.refused);
	json_put_count(report, "joins_refused", counts.joins_refused);
	json_put_count(report, "reports_sent", counts.reports_sent);
	json_put_count(report, "reports_lost", counts.reports_lost);
	json_put_count(report, "groups", counts.groups);
	json_put_count(report, "mlids", counts.mlids);
	json_put_count(report, "memberships", counts.memberships);
	json_put_count(report, "services", counts.services);
	json_put_count(report, "subscriptions", counts.subscriptions);
	json_put_count(report, "alias_guids", counts.alias_guids);
	json_put_count(report, "inherited_mlids", counts.inherited_mlids);
	return report;
}

static json_t *perf_report(const struct perf *perf)
{
	const struct perf_status *status = perf_status(perf);
	json_t *report = json_object();

	json_put_flag(report, "periodic", status->periodic);
	json_put_count(report, "sweeps", status->sweeps);
	json_put(report, "last_sweep", describe_time(status->last_sweep_wall_us));
	json_put_real(report, "last_sweep_seconds", (double)status->last_sweep_duration_us / 1e6);
	json_put_count(report, "ports_read", status->ports_read);
	json_put_count(report, "nodes_unread", status->nodes_unread);
	json_put_count(report, "clears", status->clears);
	return report;
}

json_t *status_report(const struct control *control)
{
	const struct manager *manager = control->manager;
	const struct options *options = &manager_config(manager)->options;
	const struct view *view = manager_view(manager);
	struct manager_status status = manager_status(manager);
	json_t *report = json_object();
	const struct drains *drains = manager_drains(control->manager);

	json_put_text(report, "state", describe_sm_state(status.state));
	put_health(report, control, &status);
	json_put_text(report, "version", PACKAGE_VERSION);
	json_put_count(report, "uptime_seconds",
		       (loop_now_us(control->loop) - control->started_us) / SECONDS(1));
	json_put_count(report, "priority", options->sm_priority);
	json_put(report, "subnet_prefix", json_guid(options->subnet_prefix));
	json_put(report, "port_guid", describe_guid(status.port_guid));
	json_put(report, "port", status_describe_manager(view, status.port_guid));
	json_put(report, "master_guid", describe_guid(status.master_guid));
	json_put(report, "master", status_describe_manager(view, status.master_guid));
	json_put(report, "replication", replication_report(manager));
	put_fabric(report, view);
	json_put_count(report, "vports", status.vports);
	json_put_count(report, "vports_served", status.served_vports);
	json_put_count(report, "drains", drains_count(drains, DRAIN_ROUTES));
	json_put_count(report, "disabled_ports", drains_count(drains, DRAIN_DISABLE));
	put_routing(report, &status);
	put_work(report, &status);
	json_put_flag(report, "read_only", options->read_only);
	json_put(report, "withheld_sets", withheld_sets(manager));
	json_put(report, "sa", sa_report(manager_sa(manager)));
	json_put(report, "counters", perf_report(control->perf));
	return report;
}

static void run_status(struct control_call *call)
{
	json_object_update_new(call->result, status_report(call->control));
}

const struct control_request status_request = { .name = "status", .run = run_status };
