#include "sm/control/metrics.h"

#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/findings.h"
#include "sm/control/journal.h"
#include "sm/control/port_metrics.h"
#include "sm/control/status.h"

enum { MAX_NAMED_OF_A_KIND = 100 };

/* The metrics that come from the status object. A name that ends in _total is a counter. */
static const struct status_metric {
	const char *name, *group, *member, *help;
} status_metrics[] = {
	/* clang-format off */
	{ "healthy", NULL, "healthy", "1 for a master whose subnet is up, or a sound standby." },
	{ "subnet_up", NULL, "subnet_up", "1 for a master with every port Active." },
	{ "problems", NULL, "problem_count", "Problems that ibsmctl status lists." },
	{ "acknowledged", NULL, "acknowledged_count", "Findings that are acknowledged." },
	{ "switches", NULL, "switches", "Switches in the fabric." },
	{ "hosts", NULL, "hosts", "Cabled ports of adapters and routers." },
	{ "vports", NULL, "vports", "Virtual ports of SR-IOV functions that are not Down." },
	{ "vports_served", NULL, "vports_served", "Those that are Active and known to the SA." },
	{ "links", NULL, "links", "Cables in the fabric." },
	{ "managers", NULL, "managers", "Subnet managers, this one included." },
	{ "drains", NULL, "drains", "Drained switches and cables." },
	{ "disabled_ports", NULL, "disabled_ports", "Ports that ibsmctl disable keeps off." },
	{ "ports_not_active", NULL, "ports_not_active", "Cabled ports that are not Active." },
	{ "deadlock_free", NULL, "deadlock_free", "1 if the routes have no credit loop." },
	{ "max_link_load", NULL, "max_link_load", "Host routes on the busiest link." },
	{ "best_link_load", NULL, "best_link_load", "The same with fresh routes." },
	{ "route_seconds", NULL, "route_seconds", "Duration of the last routing." },
	{ "round_seconds", NULL, "last_round_seconds", "Duration of the last round." },
	{ "last_sweep_timestamp_seconds", NULL, "last_sweep", "When the fabric was last swept." },
	{ "uptime_seconds", NULL, "uptime_seconds", "Time since the daemon started." },
	{ "rounds_total", NULL, "rounds", "Rounds of discovery and configuration." },
	{ "reroutes_total", NULL, "reroutes", "Rounds that computed routes." },
	{ "traps_total", NULL, "traps", "Traps received." },
	{ "malformed_mads_total", NULL, "malformed_mads", "Datagrams dropped as malformed." },
	{ "smps_total", "smps", "sent", "Subnet management packets sent." },
	{ "smp_retries_total", "smps", "retried", "SMPs sent again." },
	{ "smp_timeouts_total", "smps", "timed_out", "SMPs that were never answered." },
	{ "sa_requests_total", "sa", "requests", "Requests to the subnet administrator." },
	{ "sa_path_requests_total", "sa", "path_requests", "Requests for paths." },
	{ "sa_refusals_total", "sa", "refused", "Requests refused for lack of resources." },
	{ "sa_bad_keys_total", "sa", "bad_keys", "Requests dropped for a wrong key." },
	{ "sa_join_refusals_total", "sa", "joins_refused", "Multicast joins refused." },
	{ "multicast_groups", "sa", "groups", "Multicast groups." },
	{ "multicast_memberships", "sa", "memberships", "Memberships of multicast groups." },
	{ "perfmgr_sweeps_total", "counters", "sweeps", "Sweeps of the port counters." },
	{ "perfmgr_sweep_seconds", "counters", "last_sweep_seconds", "Duration of the last one." },
	{ "perfmgr_nodes_unread", "counters", "nodes_unread", "Nodes that did not answer it." },
	/* clang-format on */
};

struct scrape {
	const struct control *control;
	const struct view *view;
	bool started;
	struct port_metrics_cursor ports;
};

static void write_status_metric(FILE *stream, const struct status_metric *metric,
				const json_t *status)
{
	const json_t *group = metric->group ? json_object_get(status, metric->group) : status;
	const json_t *value = json_object_get(group, metric->member);

	metrics_write_heading(stream, metric->name, metric->help);
	/* A figure that is not known yet has no sample. */
	if (json_is_null(value))
		return;
	fprintf(stream, "ibsm_%s %.15g\n", metric->name,
		json_is_true(value) ? 1 : json_number_value(value));
}

static void write_daemon(FILE *stream, const struct control *control)
{
	json_t *status = status_report(control);

	metrics_write_heading(stream, "info", "The release, and the engine that made the routes.");
	fprintf(stream, "ibsm_info{version=\"%s\",engine=\"%s\"} 1\n", PACKAGE_VERSION,
		json_get_text(status, "engine"));
	metrics_write_heading(stream, "state", "1 for the state that this manager is in.");
	for (unsigned int state = SM_NOT_ACTIVE; state <= SM_MASTER; state++)
		fprintf(stream, "ibsm_state{state=\"%s\"} %d\n", describe_sm_state(state),
			!strcmp(describe_sm_state(state), json_get_text(status, "state")));
	for (size_t i = 0; i < ARRAY_SIZE(status_metrics); i++)
		write_status_metric(stream, &status_metrics[i], status);
	json_decref(status);
}

/* Every kind is there from the start, so that increase() sees its first event. */
static void write_events(FILE *stream, const char *name, const char *help, const json_t *counts)
{
	metrics_write_heading(stream, name, help);
	for (const struct event_kind *kind = event_kinds; kind < event_kinds + event_kind_count;
	     kind++)
		if (kind->nature != EVENT_REMARK)
			fprintf(stream, "ibsm_%s{kind=\"%s\"} %lld\n", name, kind->name,
				json_get_integer(counts, kind->name));
}

struct kind_census {
	uint32_t counts[SEVERITY_NOTE + 1];
	uint64_t named[MAX_NAMED_OF_A_KIND];
	size_t named_count;
};

struct census {
	FILE *stream;
	bool has_tenants;
	struct kind_census *kinds; /* by row of event_kinds */
};

static void count_finding(void *context, const struct finding *finding)
{
	struct census *census = context;
	const struct event_kind *row = event_kind_find(finding->kind);

	if (!row)
		return;

	struct kind_census *kind = &census->kinds[row - event_kinds];
	uint64_t identity = finding_identity(finding);

	kind->counts[finding->severity]++;
	if (finding->severity == SEVERITY_NOTE || !finding->at.place.node_guid ||
	    kind->named_count == MAX_NAMED_OF_A_KIND || (row->names_tenants && census->has_tenants))
		return;
	/* Two counters of one port make two findings, and must make one series. */
	for (size_t i = 0; i < kind->named_count; i++)
		if (kind->named[i] == identity)
			return;
	kind->named[kind->named_count++] = identity;
	fprintf(census->stream, "ibsm_problem_info{kind=\"%s\",%s} 1\n", finding->kind,
		place_labels("", finding->at.place, finding->at.name).text);
}

static void write_findings(FILE *stream, const struct control *control)
{
	struct census census = { stream, control_has_tenants(control),
				 xcalloc(event_kind_count, sizeof(*census.kinds)) };

	metrics_write_heading(stream, "problem_info",
			      "Where the first 100 problems of each kind are.");
	control_visit_findings(control, count_finding, &census);
	metrics_write_heading(
		stream, "findings",
		"What ibsmctl doctor finds. Planned and acknowledged ones are notes.");
	for (size_t i = 0; i < event_kind_count; i++)
		for (enum severity severity = 0; severity <= SEVERITY_NOTE; severity++)
			if (census.kinds[i].counts[severity] ||
			    (event_kinds[i].nature == EVENT_PROBLEM &&
			     severity == severity_of_priority(event_kinds[i].priority)))
				fprintf(stream, "ibsm_findings{kind=\"%s\",severity=\"%s\"} %u\n",
					event_kinds[i].name, severity_name(severity),
					census.kinds[i].counts[severity]);
	free(census.kinds);
}

struct scrape *scrape_create(const struct control *control)
{
	const struct view *view = manager_view(control->manager);
	struct scrape *scrape = xcalloc(1, sizeof(*scrape));

	scrape->control = control;
	scrape->view = view ? view_ref(view) : NULL;
	return scrape;
}

void scrape_destroy(struct scrape *scrape)
{
	view_unref(scrape->view);
	free(scrape);
}

bool scrape_write_next(struct scrape *scrape, FILE *stream)
{
	long start = ftell(stream);

	if (!scrape->started) {
		write_daemon(stream, scrape->control);
		write_findings(stream, scrape->control);
		write_events(stream, "events_total", "Events, by the kinds of ibsmctl events.",
			     journal_counts(scrape->control->journal));
		write_events(stream, "warnings_total",
			     "Those that were warnings or errors, as planned work is not.",
			     journal_warning_counts(scrape->control->journal));
	}
	scrape->started = true;
	for (bool has_more = scrape->view; has_more && ftell(stream) == start;)
		has_more = port_metrics_write_next(&scrape->ports, scrape->control, scrape->view,
						   stream);
	return ftell(stream) != start;
}
