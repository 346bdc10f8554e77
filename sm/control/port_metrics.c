#include "sm/control/port_metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "sm/perf/perf.h"

/* The series of one metric for one port. */
struct port_sample {
	FILE *stream;
	const struct view *view;
	uint32_t port;
	const struct tally *tally;
	char start[64 + sizeof(struct labels)]; /* the name, and the labels that all of them have */
};

struct labels place_labels(const char *prefix, struct event_place place, const char *name)
{
	struct labels labels;
	char *end = labels.text + snprintf(labels.text, sizeof(labels.text),
					   "%sguid=\"0x%016" PRIx64 "\",%sport=\"%u\",%sname=\"",
					   prefix, place.node_guid, prefix, place.port, prefix);

	/* Names are printable, so they hold no newline. */
	for (; *name; name++) {
		if (*name == '"' || *name == '\\')
			*end++ = '\\';
		*end++ = *name;
	}
	memcpy(end, "\"", 2);
	return labels;
}

static struct labels port_labels(const char *prefix, const struct topology *topology, uint32_t port)
{
	return place_labels(prefix, topology_place(topology, port),
			    topology_node_of(topology, port)->description);
}

void metrics_write_heading(FILE *stream, const char *name, const char *help)
{
	fprintf(stream, "# HELP ibsm_%s %s\n# TYPE ibsm_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void write_value(const struct port_sample *sample, uint64_t value)
{
	fprintf(sample->stream, "%s} %" PRIu64 "\n", sample->start, value);
}

/* Most of a scrape is these, and most of them are 0. */
static void write_counter(const struct port_sample *sample, enum port_counter counter,
			  uint64_t value)
{
	fputs_unlocked(sample->start, sample->stream);
	fputs_unlocked(",counter=\"", sample->stream);
	fputs_unlocked(port_counter_name(counter), sample->stream);
	if (value)
		fprintf(sample->stream, "\"} %" PRIu64 "\n", value);
	else
		fputs_unlocked("\"} 0\n", sample->stream);
}

static void write_state(const struct port_sample *sample)
{
	write_value(sample, view_port(sample->view, sample->port)->info.state);
}

static void write_peer(const struct port_sample *sample)
{
	const struct topology *topology = sample->view->topology;
	const struct port *port = &topology->ports[sample->port];

	fprintf(sample->stream, "%s,%s,link=\"%ux%s\"} 1\n", sample->start,
		port_labels("peer_", topology, port->peer).text, port->lanes,
		link_speed_name(port->speed));
}

static void write_rate(const struct port_sample *sample)
{
	const struct port *port = &sample->view->topology->ports[sample->port];

	write_value(sample, link_rate_mbps(port->lanes, port->speed) * (1000000ULL / 8));
}

static void write_transmitted(const struct port_sample *sample)
{
	write_value(sample, sample->tally->totals[COUNTER_TRANSMIT_DATA] * DATA_UNIT_BYTES);
}

static void write_received(const struct port_sample *sample)
{
	write_value(sample, sample->tally->totals[COUNTER_RECEIVE_DATA] * DATA_UNIT_BYTES);
}

static void write_wait(const struct port_sample *sample)
{
	write_value(sample, sample->tally->totals[COUNTER_TRANSMIT_WAIT]);
}

/* Also those that are 0: increase() misses the first errors of a series that begins with them. */
static void write_errors(const struct port_sample *sample)
{
	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		write_counter(sample, counter, sample->tally->totals[counter]);
}

static void write_alarms(const struct port_sample *sample)
{
	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		if (sample->tally->alarms >> counter & 1)
			write_counter(sample, counter, 1);
}

enum port_choice { CABLED_OR_ON_SWITCH, CABLED, COUNTED };

static const struct {
	const char *name, *help;
	enum port_choice ports;
	void (*write)(const struct port_sample *sample);
} families[] = {
	{ "port_state", "1 Down, 2 Init, 3 Armed, 4 Active.", CABLED_OR_ON_SWITCH, write_state },
	{ "port_info", "The far end of a port's cable, and its width and speed.", CABLED,
	  write_peer },
	{ "port_rate_bytes_per_second", "What the link runs at.", CABLED, write_rate },
	{ "port_transmit_bytes_total", "Data sent.", COUNTED, write_transmitted },
	{ "port_receive_bytes_total", "Data received.", COUNTED, write_received },
	{ "port_transmit_wait_total", "Ticks spent waiting for credits.", COUNTED, write_wait },
	{ "port_errors_total", "The error counters.", COUNTED, write_errors },
	{ "port_error_alarm", "1 while a counter is past perfmgr_error_threshold.", COUNTED,
	  write_alarms },
};

static bool has_series(const struct control *control, enum port_choice choice,
		       struct port_sample *sample)
{
	const struct topology *topology = sample->view->topology;
	const struct port *port = &topology->ports[sample->port];

	if (choice != COUNTED)
		return port->peer != NO_INDEX || (choice == CABLED_OR_ON_SWITCH && port->number &&
						  topology->nodes[port->node].type == NODE_SWITCH);
	/* Counters that were read only once, on request, would look like a port without traffic. */
	sample->tally = perf_status(control->perf)->periodic ?
				perf_tally(control->perf, topology, sample->port) :
				NULL;
	return sample->tally;
}

bool port_metrics_write_next(struct port_metrics_cursor *cursor, const struct control *control,
			     const struct view *view, FILE *stream)
{
	enum { PORTS_PER_PIECE = 256 };
	struct port_sample sample = { .stream = stream, .view = view };
	uint32_t end = MIN(cursor->port + PORTS_PER_PIECE, view->topology->port_count);

	if (cursor->family == ARRAY_SIZE(families))
		return false;
	if (!cursor->port)
		metrics_write_heading(stream, families[cursor->family].name,
				      families[cursor->family].help);
	for (sample.port = cursor->port; sample.port < end; sample.port++) {
		if (!has_series(control, families[cursor->family].ports, &sample))
			continue;
		snprintf(sample.start, sizeof(sample.start), "ibsm_%s{%s",
			 families[cursor->family].name,
			 port_labels("", view->topology, sample.port).text);
		families[cursor->family].write(&sample);
	}
	cursor->port = end == view->topology->port_count ? 0 : end;
	cursor->family += !cursor->port;
	return true;
}
