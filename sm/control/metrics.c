#include "sm/control/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/journal.h"
#include "sm/control/status.h"
#include "sm/perf/perf.h"

enum { PORTS_PER_PIECE = 512 };

/* Each is a member of the status, or of one of its objects. A name in _total is a counter's. */
static const struct status_metric {
	const char *name, *group, *member, *help;
} status_metrics[] = {
	/* clang-format off */
	{ "healthy", NULL, "healthy", "1 for a master whose subnet is up, or a sound standby." },
	{ "subnet_up", NULL, "subnet_up", "1 for a master with every port Active." },
	{ "problems", NULL, "problem_count", "Problems that ibsmctl status lists." },
	{ "switches", NULL, "switches", "Switches in the fabric." },
	{ "hosts", NULL, "hosts", "Cabled ports of adapters and routers." },
	{ "links", NULL, "links", "Cables in the fabric." },
	{ "managers", NULL, "managers", "Subnet managers, this one included." },
	{ "drains", NULL, "drains", "Drained switches and cables." },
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
	size_t family;
	uint32_t port;
};

/* The series of one metric for one port. */
struct port_sample {
	FILE *stream;
	const char *name;
	const struct topology *topology;
	uint32_t port;
	const struct tally *tally;
};

static void write_heading(FILE *stream, const char *name, const char *help)
{
	fprintf(stream, "# HELP ibsm_%s %s\n# TYPE ibsm_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void write_status_metric(FILE *stream, const struct status_metric *metric,
				const json_t *status)
{
	const json_t *group = metric->group ? json_object_get(status, metric->group) : status;
	const json_t *value = json_object_get(group, metric->member);

	write_heading(stream, metric->name, metric->help);
	/* A figure that is not known yet has no sample. */
	if (json_is_null(value))
		return;
	fprintf(stream, "ibsm_%s %.15g\n", metric->name,
		json_is_true(value) ? 1 : json_number_value(value));
}

static void write_daemon(FILE *stream, const struct control *control)
{
	json_t *status = status_report(control), *count;
	const char *kind;

	write_heading(stream, "info", "The release, and the engine that made the routes.");
	fprintf(stream, "ibsm_info{version=\"%s\",engine=\"%s\"} 1\n", PACKAGE_VERSION,
		json_get_text(status, "engine"));
	write_heading(stream, "state", "1 for the state that this manager is in.");
	for (unsigned int state = SM_NOT_ACTIVE; state <= SM_MASTER; state++)
		fprintf(stream, "ibsm_state{state=\"%s\"} %d\n", describe_sm_state(state),
			!strcmp(describe_sm_state(state), json_get_text(status, "state")));
	for (size_t i = 0; i < ARRAY_SIZE(status_metrics); i++)
		write_status_metric(stream, &status_metrics[i], status);
	write_heading(stream, "events_total", "Events, by the kinds of ibsmctl events.");
	json_object_foreach(UNCONST(json_t, journal_counts(control->journal)), kind, count)
		fprintf(stream, "ibsm_events_total{kind=\"%s\"} %lld\n", kind,
			json_integer_value(count));
	json_decref(status);
}

/* counter, the label, may be NULL. Descriptions are printable, so they hold no newline. */
static void write_series(const struct port_sample *sample, const char *counter, uint64_t value)
{
	const struct node *node = topology_node_of(sample->topology, sample->port);
	FILE *stream = sample->stream;

	fprintf(stream, "ibsm_%s{guid=\"0x%016" PRIx64 "\",port=\"%u\",name=\"", sample->name,
		node->guid, sample->topology->ports[sample->port].number);
	for (const char *at = node->description; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc_unlocked('\\', stream);
		fputc_unlocked(*at, stream);
	}
	if (counter)
		fprintf(stream, "\",counter=\"%s", counter);
	fprintf(stream, "\"} %" PRIu64 "\n", value);
}

static void write_transmitted(const struct port_sample *sample)
{
	write_series(sample, NULL, sample->tally->totals[COUNTER_TRANSMIT_DATA] * DATA_UNIT_BYTES);
}

static void write_received(const struct port_sample *sample)
{
	write_series(sample, NULL, sample->tally->totals[COUNTER_RECEIVE_DATA] * DATA_UNIT_BYTES);
}

static void write_wait(const struct port_sample *sample)
{
	write_series(sample, NULL, sample->tally->totals[COUNTER_TRANSMIT_WAIT]);
}

static void write_errors(const struct port_sample *sample)
{
	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		if (sample->tally->totals[counter])
			write_series(sample, port_counter_name(counter),
				     sample->tally->totals[counter]);
}

static void write_alarms(const struct port_sample *sample)
{
	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		if (sample->tally->alarms >> counter & 1)
			write_series(sample, port_counter_name(counter), 1);
}

static const struct {
	const char *name, *help;
	void (*write)(const struct port_sample *sample);
} port_metrics[] = {
	{ "port_transmit_bytes_total", "Data sent.", write_transmitted },
	{ "port_receive_bytes_total", "Data received.", write_received },
	{ "port_transmit_wait_total", "Ticks spent waiting for credits.", write_wait },
	{ "port_errors_total", "The error counters that are not 0.", write_errors },
	{ "port_error_alarm", "1 while a counter is past perfmgr_error_threshold.", write_alarms },
};

static void write_ports(struct scrape *scrape, FILE *stream)
{
	const struct topology *topology = scrape->view->topology;
	struct port_sample sample = { stream, port_metrics[scrape->family].name, topology, 0,
				      NULL };
	uint32_t end = MIN(scrape->port + PORTS_PER_PIECE, topology->port_count);

	if (!scrape->port)
		write_heading(stream, sample.name, port_metrics[scrape->family].help);
	for (sample.port = scrape->port; sample.port < end; sample.port++) {
		sample.tally = perf_tally(scrape->control->perf, topology, sample.port);
		if (sample.tally)
			port_metrics[scrape->family].write(&sample);
	}
	scrape->port = end;
	if (end == topology->port_count) {
		scrape->port = 0;
		scrape->family++;
	}
}

struct scrape *scrape_create(const struct control *control)
{
	const struct view *view = manager_view(control->manager);
	struct scrape *scrape = xcalloc(1, sizeof(*scrape));

	scrape->control = control;
	/* What was read once, on request, would look like a port that has stopped. */
	if (view && perf_status(control->perf)->periodic)
		scrape->view = view_ref(view);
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

	if (!scrape->started)
		write_daemon(stream, scrape->control);
	scrape->started = true;
	while (ftell(stream) == start && scrape->view && scrape->family < ARRAY_SIZE(port_metrics))
		write_ports(scrape, stream);
	return ftell(stream) != start;
}
