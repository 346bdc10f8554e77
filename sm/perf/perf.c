#include "sm/perf/perf.h"

#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "sm/perf/node_counters.h"
#include "sm/perf/redirections.h"

/* The first sweep lets the hosts of a new master join their groups first. */
#define FIRST_DELAY_PER_NODE_US MILLISECONDS(3)

/* A Set that clears some counters of a port or, without any, the Get of the present pass. */
struct port_request {
	uint32_t port, counters;
};

/* Each pass goes over all ports, and ends before the next starts. */
static const enum counter_attribute passes[] = { COUNTERS_CLASS_INFO, COUNTERS_NARROW,
						 COUNTERS_WIDE };

struct sweep {
	const struct view *view;      /* NULL between sweeps */
	struct node_counters **nodes; /* by node index */
	uint32_t *ports;
	size_t port_count, cursor, pass;
	struct port_request *urgent; /* clears, and requests that were redirected */
	size_t urgent_count, urgent_capacity;
	struct redirection *redirections;
	uint64_t started_us;
};

struct perf {
	struct loop *loop;
	struct events *events;
	struct mad_stream *stream;
	struct loop_timer *timer;
	const struct config *config;
	const struct view *view;
	struct node_counters *nodes;
	struct sweep sweep;
	bool sweep_again;
	struct port_errors *errors;
	size_t error_count, error_capacity;
	struct perf_status status;
};

/* NULL if the port has not been read. */
static struct tally *tally_at(const struct perf *perf, struct event_place place)
{
	struct node_counters *node = node_counters_find(perf->nodes, place.node_guid);

	if (!node || !place.port || place.port > node->port_count ||
	    !node->ports[place.port - 1].known)
		return NULL;
	return &node->ports[place.port - 1];
}

const struct tally *perf_tally(const struct perf *perf, const struct topology *topology,
			       uint32_t port)
{
	return tally_at(perf, topology_place(topology, port));
}

const struct perf_status *perf_status(const struct perf *perf)
{
	return &perf->status;
}

/* The end port of the agent that has a port's counters: for a switch, port 0. */
static uint32_t agent_port(const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);

	return node->type == NODE_SWITCH ? node->first_port : port;
}

static bool is_watched(const struct perf *perf, uint32_t port)
{
	const struct topology *topology = perf->view->topology;
	const struct node *node = topology_node_of(topology, port);
	uint32_t peer = topology->ports[port].peer;

	if (peer == NO_INDEX || node->is_aggregation ||
	    topology_node_of(topology, peer)->is_aggregation)
		return false;
	if (node->type != NODE_SWITCH && perf->config->options.perfmgr_ignore_cas)
		return false;
	return view_port(perf->view, port)->info.state == PORT_ACTIVE &&
	       topology->ports[agent_port(topology, port)].lid;
}

/* By port number and then by node, so that no agent gets a run of requests. */
static void list_ports(struct perf *perf)
{
	const struct topology *topology = perf->view->topology;
	struct sweep *sweep = &perf->sweep;
	bool has_more = true;

	sweep->ports = xcalloc(topology->port_count, sizeof(*sweep->ports));
	for (uint32_t number = 1; has_more; number++) {
		has_more = false;
		for (uint32_t i = 0; i < topology->node_count; i++) {
			const struct node *node = &topology->nodes[i];

			has_more |= number < node->port_count;
			if (number <= node->port_count &&
			    is_watched(perf, node->first_port + number))
				sweep->ports[sweep->port_count++] = node->first_port + number;
		}
	}
}

static void start_sweep(void *context)
{
	struct perf *perf = context;

	if (!perf->view || perf->sweep.view)
		return;
	perf->sweep_again = false;
	perf->sweep = (struct sweep){
		.view = view_ref(perf->view),
		.nodes = node_counters_match(&perf->nodes, perf->view->topology),
		.started_us = loop_now_us(perf->loop),
	};
	list_ports(perf);
	mad_stream_wake(perf->stream);
}

static void release_sweep(struct sweep *sweep)
{
	view_unref(sweep->view);
	free(sweep->nodes);
	free(sweep->ports);
	free(sweep->urgent);
	redirections_clear(&sweep->redirections);
	*sweep = (struct sweep){ 0 };
}

static struct node_counters *node_of(const struct sweep *sweep, uint32_t port)
{
	return sweep->nodes[sweep->view->topology->ports[port].node];
}

static uint32_t counters_from(const struct node_counters *node, enum counter_attribute attribute)
{
	return attribute == COUNTERS_NARROW ? node->sources.narrow : node->sources.wide;
}

static bool is_due(struct node_counters *node, enum counter_attribute attribute)
{
	if (attribute != COUNTERS_CLASS_INFO)
		return !node->silent && counters_from(node, attribute);

	bool is_first = !node->has_sources && !node->asked;
	node->asked = true;
	return is_first;
}

static void make_request(const struct sweep *sweep, struct port_request subject,
			 struct mad_request *request)
{
	const struct topology *topology = sweep->view->topology;
	uint8_t number = topology->ports[subject.port].number;

	if (subject.counters)
		port_counters_clear_narrow(request->mad, number, subject.counters);
	else
		port_counters_get(request->mad, passes[sweep->pass], number);
	request->once = subject.counters;
	request->address = redirections_address(sweep->redirections, sweep->view,
						agent_port(topology, subject.port));
	request->target = node_of(sweep, subject.port)->guid;
	request->detail = (uint64_t)subject.counters << 32 | subject.port;
}

static bool next_request(void *context, struct mad_request *request)
{
	struct sweep *sweep = &((struct perf *)context)->sweep;

	/* What a port counts between its reading and its clearing is lost, so clears go first. */
	if (sweep->urgent_count) {
		make_request(sweep, sweep->urgent[--sweep->urgent_count], request);
		return true;
	}
	while (sweep->cursor < sweep->port_count) {
		uint32_t port = sweep->ports[sweep->cursor++];

		if (!is_due(node_of(sweep, port), passes[sweep->pass]))
			continue;
		make_request(sweep, (struct port_request){ .port = port }, request);
		return true;
	}
	return false;
}

static struct event port_event(const struct topology *topology, uint32_t port, const char *kind)
{
	uint32_t peer = topology->ports[port].peer;

	return (struct event){
		.kind = kind,
		.priority = LOG_WARNING,
		.at = { topology_node_of(topology, port)->guid, topology->ports[port].number },
		.peer = { topology_node_of(topology, peer)->guid, topology->ports[peer].number },
	};
}

static void report(struct perf *perf, uint32_t port, const struct tally *tally,
		   const struct tally_outcome *outcome)
{
	const struct topology *topology = perf->sweep.view->topology;
	const struct options *options = &perf->config->options;
	uint32_t peer = topology->ports[port].peer;

	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		if (outcome->new_alarms >> counter & 1)
			events_emit(perf->events, port_event(topology, port, "port_errors"),
				    "%s rose by %u at %s, which is cabled to %s",
				    port_counter_name(counter), tally->recent[counter],
				    topology_label(topology, port).text,
				    topology_label(topology, peer).text);
	if (options->perfmgr_xmit_wait_log &&
	    outcome->waited > options->perfmgr_xmit_wait_threshold)
		events_emit(perf->events, port_event(topology, port, "port_congested"),
			    "%s waited %" PRIu64 " ticks for credits from %s",
			    topology_label(topology, port).text, outcome->waited,
			    topology_label(topology, peer).text);
}

static void take_reading(struct perf *perf, uint32_t port, struct tally *tally, const uint8_t *mad)
{
	struct sweep *sweep = &perf->sweep;
	struct counter_reading reading = {
		.counters = counters_from(node_of(sweep, port), passes[sweep->pass]),
		.is_narrow = passes[sweep->pass] == COUNTERS_NARROW,
		.time_us = loop_now_us(perf->loop),
	};

	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++)
		if (reading.counters >> counter & 1)
			reading.values[counter] = port_counters_value(mad, counter);

	struct tally_outcome outcome =
		tally_add(tally, &reading, perf->config->options.perfmgr_error_threshold);
	report(perf, port, tally, &outcome);
	if (outcome.nearly_full && perf->status.periodic && perf->config->options.perfmgr_clear)
		*ARRAY_PUSH(sweep->urgent, sweep->urgent_count, sweep->urgent_capacity) =
			(struct port_request){ port, outcome.nearly_full };
}

static bool is_redirect(const uint8_t *mad)
{
	return mad && mad_header_decode(mad).status & UMAD_STATUS_REDIRECT;
}

/* False if the request is not sent again. */
static bool follow_redirect(struct perf *perf, const struct mad_request *request,
			    struct port_request subject, const uint8_t *mad)
{
	struct sweep *sweep = &perf->sweep;

	if (!perf->config->options.perfmgr_redir ||
	    !redirections_follow(&sweep->redirections, sweep->view,
				 agent_port(sweep->view->topology, subject.port), &request->address,
				 mad))
		return false;
	*ARRAY_PUSH(sweep->urgent, sweep->urgent_count, sweep->urgent_capacity) = subject;
	return true;
}

static void on_reply(void *context, const struct mad_request *request, int result,
		     const uint8_t *mad)
{
	struct perf *perf = context;
	uint32_t port = (uint32_t)request->detail, cleared = (uint32_t)(request->detail >> 32);
	enum counter_attribute attribute = passes[perf->sweep.pass];
	uint8_t number = perf->sweep.view->topology->ports[port].number;
	struct node_counters *node = node_of(&perf->sweep, port);

	if (is_redirect(mad)) {
		if (!follow_redirect(perf, request, (struct port_request){ port, cleared }, mad))
			node->silent = node->unread = true;
	} else if (cleared) {
		/* After a lost reply, the next reading shows whether they were cleared. */
		if (!result) {
			tally_cleared(&node->ports[number - 1], cleared);
			perf->status.clears++;
		}
	} else if (result == -ETIMEDOUT) {
		node->silent = node->unread = true;
	} else if (attribute == COUNTERS_CLASS_INFO) {
		node->sources = port_counters_sources(result ? NULL : mad);
		node->has_sources = true;
	} else if (result || port_counters_port(mad) != number) {
		node->unread = true;
	} else {
		take_reading(perf, port, &node->ports[number - 1], mad);
	}
}

static void list_errors(struct perf *perf, struct event_place place, const struct tally *tally)
{
	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++)
		if (tally->totals[counter] && tally_shows_faults(counter))
			*ARRAY_PUSH(perf->errors, perf->error_count, perf->error_capacity) =
				(struct port_errors){
					.place = place,
					.counter = counter,
					.recent = tally->recent[counter],
					.total = tally->totals[counter],
					.is_alarming = tally->recent[counter] && tally->alarms,
					.is_saturated = tally->saturated >> counter & 1,
					.keeps_failing = tally->keeps_failing,
				};
}

struct port_errors *perf_errors(const struct perf *perf, size_t *count)
{
	struct port_errors *errors = xcalloc(perf->error_count, sizeof(*errors));

	for (*count = 0; *count < perf->error_count; (*count)++) {
		const struct port_errors *listed = &perf->errors[*count];
		const struct tally *tally = tally_at(perf, listed->place);

		errors[*count] = *listed;
		if (tally && tally->is_forgiven)
			errors[*count].is_alarming = errors[*count].keeps_failing = false;
	}
	return errors;
}

void perf_forgive(struct perf *perf, struct event_place place)
{
	struct tally *tally = tally_at(perf, place);

	if (tally)
		tally_forgive(tally);
	perf->status.changes++;
}

static void finish_sweep(struct perf *perf)
{
	struct perf_status *status = &perf->status;
	struct sweep *sweep = &perf->sweep;

	status->sweeps++;
	status->last_sweep_wall_us = loop_wall_clock_us(perf->loop);
	status->last_sweep_duration_us = loop_now_us(perf->loop) - sweep->started_us;
	status->ports_read = status->nodes_unread = 0;
	for (size_t i = 0; i < sweep->port_count; i++)
		status->ports_read += !node_of(sweep, sweep->ports[i])->unread;
	size_t earlier_errors = perf->error_count;

	perf->error_count = 0;
	HASH_FOR_EACH(node, perf->nodes) {
		status->nodes_unread += node->unread;
		for (unsigned int i = 0; i < node->port_count; i++) {
			tally_end_sweep(&node->ports[i], sweep->started_us);
			list_errors(perf, (struct event_place){ node->guid, (uint8_t)(i + 1) },
				    &node->ports[i]);
		}
	}
	status->changes += earlier_errors || perf->error_count;
	release_sweep(sweep);
	if (perf->sweep_again)
		loop_timer_start(perf->timer, 0);
	else if (status->periodic)
		loop_timer_start(perf->timer, SECONDS(perf->config->options.perfmgr_sweep_time_s));
}

static void finish_pass(void *context)
{
	struct perf *perf = context;

	perf->sweep.cursor = 0;
	if (++perf->sweep.pass < ARRAY_SIZE(passes))
		mad_stream_wake(perf->stream);
	else
		finish_sweep(perf);
}

struct perf *perf_create(struct loop *loop, struct transactions *gmps, struct events *events)
{
	static const struct mad_stream_handlers handlers = { .next = next_request,
							     .reply = on_reply,
							     .finish = finish_pass };
	struct perf *perf = xcalloc(1, sizeof(*perf));

	perf->loop = loop;
	perf->events = events;
	perf->stream = mad_stream_create(gmps, &handlers, perf);
	perf->timer = loop_timer_create(loop, start_sweep, perf);
	return perf;
}

void perf_destroy(struct perf *perf)
{
	if (!perf)
		return;
	mad_stream_destroy(perf->stream);
	loop_timer_destroy(perf->timer);
	release_sweep(&perf->sweep);
	view_unref(perf->view);
	config_unref(perf->config);
	HASH_FREE_ALL(perf->nodes, free);
	free(perf->errors);
	free(perf);
}

void perf_update(struct perf *perf, const struct config *config, const struct view *view,
		 bool is_master)
{
	const struct options *options = &config->options;
	bool was_periodic = perf->status.periodic;

	config_ref(config);
	config_unref(perf->config);
	perf->config = config;
	if (view)
		view_ref(view);
	view_unref(perf->view);
	perf->view = view;

	perf->status.periodic = view && is_master && options->perfmgr && !options->read_only;
	if (perf->status.periodic && !perf->sweep.view)
		loop_timer_start_within(
			perf->timer,
			was_periodic ? SECONDS(options->perfmgr_sweep_time_s) :
				       MIN(SECONDS(options->perfmgr_sweep_time_s),
					   view->topology->node_count * FIRST_DELAY_PER_NODE_US));
	else if (!perf->status.periodic && !perf->sweep_again)
		loop_timer_stop(perf->timer);
}

uint64_t perf_sweep(struct perf *perf)
{
	perf->sweep_again = true;
	if (perf->sweep.view)
		return perf->status.sweeps + 2;
	loop_timer_start(perf->timer, 0);
	return perf->status.sweeps + 1;
}
