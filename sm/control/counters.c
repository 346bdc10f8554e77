/* Port counters, as the performance manager last read them. */
#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"
#include "sm/perf/perf.h"

struct ranking {
	size_t count;
	struct ranked_port {
		double score, tie_break;
		uint32_t port;
	} ports[];
};

enum order { BY_TRAFFIC, BY_WAIT, BY_ERRORS, ORDERS };

static const char *const order_names[ORDERS] = { "traffic", "wait", "errors" };

static struct ranked_port rank(const struct tally *tally, enum order order, uint32_t port)
{
	struct ranked_port ranked = { .port = port };

	if (order != BY_ERRORS) {
		ranked.score = order == BY_WAIT ? tally->wait_rate : tally->transmit_rate;
		return ranked;
	}
	for (enum port_counter counter = 0; counter < ERROR_COUNTERS; counter++) {
		if (!tally_shows_faults(counter))
			continue;
		ranked.score += (double)tally->recent[counter];
		ranked.tie_break += (double)tally->totals[counter];
	}
	return ranked;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_port *a = left, *b = right;

	if (a->score != b->score)
		return COMPARE(b->score, a->score);
	if (a->tie_break != b->tie_break)
		return COMPARE(b->tie_break, a->tie_break);
	return COMPARE(a->port, b->port);
}

static struct ranking *rank_ports(const struct control_call *call, enum order order,
				  const bool *chosen)
{
	const struct topology *topology = call->view->topology;
	struct ranking *ranking =
		xcalloc(1, sizeof(*ranking) + topology->port_count * sizeof(ranking->ports[0]));

	for (uint32_t port = 0; port < topology->port_count; port++) {
		const struct tally *tally = perf_tally(call->control->perf, topology, port);

		if (!tally || !chosen[topology->ports[port].node])
			continue;

		struct ranked_port ranked = rank(tally, order, port);
		if (order != BY_ERRORS || ranked.tie_break > 0)
			ranking->ports[ranking->count++] = ranked;
	}
	qsort(ranking->ports, ranking->count, sizeof(ranking->ports[0]), compare_ranks);
	return ranking;
}

/* A flag for each node, allocated. NULL after a failure. */
static bool *choose_nodes(struct control_call *call)
{
	const struct topology *topology = call->view->topology;
	const json_t *guids = json_object_get(call->arguments, "guids");
	bool *chosen = xmalloc(topology->node_count + 1);
	bool is_sound = !guids || json_is_array(guids);

	memset(chosen, !guids, topology->node_count);
	for (size_t i = 0; is_sound && i < json_array_size(guids); i++) {
		uint64_t guid = 0;

		is_sound = json_to_guid(json_array_get(guids, i), &guid);
		if (topology_find_node(topology, guid) != NO_INDEX)
			chosen[topology_find_node(topology, guid)] = true;
	}
	if (is_sound)
		return chosen;
	control_fail(call, "bad_request", "\"guids\" must be an array of node GUIDs");
	free(chosen);
	return NULL;
}

static void run_counters(struct control_call *call)
{
	uint64_t limit = UINT32_MAX;
	const char *name = order_names[BY_TRAFFIC];
	enum order order = 0;

	if (!control_number(call, "limit", UINT32_MAX, &limit) || !control_text(call, "by", &name))
		return;
	while (order < ORDERS && strcmp(name, order_names[order]) != 0)
		order++;
	if (order == ORDERS) {
		control_fail(call, "bad_request", "\"by\" must be traffic, wait or errors");
		return;
	}

	bool *chosen = choose_nodes(call);
	if (!chosen)
		return;

	struct ranking *ranking = rank_ports(call, order, chosen);
	free(chosen);
	ranking->count = MIN(ranking->count, limit);
	call->state = ranking;
	json_put_count(call->result, "sweeps", perf_status(call->control->perf)->sweeps);
}

static void put_tally(json_t *item, const struct tally *tally)
{
	json_t *totals = json_object(), *recent = json_object();

	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++) {
		json_put_count(totals, port_counter_name(counter), tally->totals[counter]);
		if (counter < ERROR_COUNTERS && tally->recent[counter])
			json_put_count(recent, port_counter_name(counter), tally->recent[counter]);
	}
	json_put_real(item, "transmit_gbps", tally->transmit_rate * 8 / 1e9);
	json_put_real(item, "receive_gbps", tally->receive_rate * 8 / 1e9);
	json_put_real(item, "wait_per_second", tally->wait_rate);
	json_put_flag(item, "saturated", tally->saturated);
	json_put_flag(item, "alarm", tally->alarms);
	json_put(item, "recent_errors", recent);
	json_put(item, "totals", totals);
}

static json_t *next_port(struct control_call *call)
{
	const struct topology *topology = call->view->topology;
	const struct ranking *ranking = call->state;

	while (call->cursor < ranking->count) {
		uint32_t index = ranking->ports[call->cursor++].port;
		const struct port *port = &topology->ports[index];
		const struct tally *tally = perf_tally(call->control->perf, topology, index);

		if (!tally)
			continue; /* it has left the fabric since the reply began */

		json_t *item = json_object();
		json_put(item, "at", describe_port(topology, index));
		json_put(item, "peer", describe_port(topology, port->peer));
		json_put_real(item, "link_gbps", link_rate_mbps(port->lanes, port->speed) / 1e3);
		put_tally(item, tally);
		return item;
	}
	return NULL;
}

const struct control_request counters_request = {
	.name = "counters",
	.needs_view = true,
	.run = run_counters,
	.next_item = next_port,
};

/* Between two limited members a packet is dropped, and counted as an error of the receiver. */
static bool reaches_every_port(const struct view *view)
{
	size_t count;
	const uint16_t *keys = view_pkeys(view, view->local_port, &count);
	uint16_t index;

	return !count ||
	       (view_find_local_pkey(view, PKEY_DEFAULT, &index) && keys[index] & PKEY_FULL);
}

static void run_read_counters(struct control_call *call)
{
	if (!reaches_every_port(call->view)) {
		control_fail(call, "not_permitted",
			     "only a full member of the default partition can read counters; "
			     "ask the master");
		return;
	}
	json_put_count(call->result, "sweep", perf_sweep(call->control->perf));
}

/* It changes nothing, but it loads the fabric. */
const struct control_request read_counters_request = {
	.name = "read_counters",
	.is_privileged = true,
	.needs_view = true,
	.run = run_read_counters,
};
