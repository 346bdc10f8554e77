#include "sm/congestion/congestion.h"

#include <sys/queue.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "sm/congestion/visit.h"
#include "sm/plan/problems.h"

/* Audits and retries are handed out at this pace. */
#define TICK_US SECONDS(1)

enum {
	MAX_WINDOW = 256, /* half of the kernel's receive queue for QP1 */
	/* Keys without settings are not urgent, so they leave most of that queue to the SA. */
	WINDOW_FOR_KEYS = 32,
	MAX_RETRY_DOUBLINGS = 8,
	/* Retries are then 128 s apart, so this many visits outlast the lease of an earlier key. */
	VISITS_IN_LEASE = MAX_RETRY_DOUBLINGS + CC_KEY_LEASE_S / 128 + 2,
	VISITS_BEYOND_DOUBT = 4,
};

/* The congestion control agent of a switch, or of one port of an adapter. */
struct agent {
	uint64_t port_guid;
	UT_hash_handle hh;
	uint32_t reset_at;   /* of its view_port, when it was last asked for */
	uint16_t lid;	     /* likewise */
	uint64_t wanted_key; /* likewise */
	uint64_t key;	     /* that it last answered to */

	enum { AGENT_RESTS, AGENT_IS_QUEUED, AGENT_IS_ASKED } state;
	TAILQ_ENTRY(agent) in_queue;
	struct visit visit;
	bool is_behind; /* this visit applies a change, and is no audit or retry */

	/* The outcome of the last visit. */
	enum visit_trouble trouble;
	enum congestion_attribute refused;
	bool was_right, holds_own_key;
	unsigned int withheld_sets, failures;
	uint64_t retry_at_us;
	TAILQ_ENTRY(agent) among_troubled;
};

TAILQ_HEAD(agent_list, agent);

/* What the ports are to hold. */
enum duty { DUTY_NONE, DUTY_KEYS, DUTY_KEYS_AND_SETTINGS };

struct congestion {
	struct congestion_setup setup;
	const struct view *view; /* NULL unless there are or may be agents */
	enum duty duty;
	struct mad_stream *stream;
	struct loop_timer *timer;

	struct agent *agents; /* by port GUID */
	struct agent_list queue, troubled;
	struct agent *next_audited;
	double audits_owed;
	size_t behind_count, keyed_count;
	uint64_t withheld_sets;
	struct problems problems;
	bool problems_are_stale;
};

static const struct options *options_of(const struct congestion *congestion)
{
	return &congestion->view->config->options;
}

static uint32_t port_of(const struct congestion *congestion, const struct agent *agent)
{
	return topology_find_end_port(congestion->view->topology, agent->port_guid);
}

static struct visit_goal goal_of(const struct congestion *congestion, uint32_t port)
{
	const struct view *view = congestion->view;
	const struct options *options = options_of(congestion);
	const struct node *node = topology_node_of(view->topology, port);

	return (struct visit_goal){
		.options = congestion->duty == DUTY_KEYS_AND_SETTINGS ? &options->cc : NULL,
		.wants_key = congestion->duty != DUTY_NONE,
		.keys = { congestion->setup.keyring, view->topology->ports[port].guid,
			  view_port(view, port)->info.m_key, options->cc_key },
		.is_switch = node->type == NODE_SWITCH,
		.port_count = node->port_count,
		.may_write = !options->read_only,
	};
}

static void stop_visit(struct congestion *congestion, struct agent *agent)
{
	if (agent->state == AGENT_IS_QUEUED)
		TAILQ_REMOVE(&congestion->queue, agent, in_queue);
	else if (agent->state == AGENT_IS_ASKED)
		mad_stream_abandon(congestion->stream, agent);
	agent->state = AGENT_RESTS;
	congestion->behind_count -= agent->is_behind;
	agent->is_behind = false;
}

static void start_visit(struct congestion *congestion, struct agent *agent, bool is_behind)
{
	if (!is_behind && agent->state != AGENT_RESTS)
		return;
	stop_visit(congestion, agent);
	agent->visit = (struct visit){ .first_key = agent->key, .key = agent->key };
	agent->state = AGENT_IS_QUEUED;
	agent->is_behind = is_behind;
	congestion->behind_count += is_behind;
	if (is_behind)
		TAILQ_INSERT_HEAD(&congestion->queue, agent, in_queue);
	else
		TAILQ_INSERT_TAIL(&congestion->queue, agent, in_queue);
	mad_stream_wake(congestion->stream);
}

/* Replaces what is known of the agent's last visit, and keeps the sums in step. */
static void record_outcome(struct congestion *congestion, struct agent *agent,
			   const struct visit *visit, unsigned int withheld_sets)
{
	congestion->problems_are_stale |= agent->trouble || visit->trouble;
	if (agent->trouble)
		TAILQ_REMOVE(&congestion->troubled, agent, among_troubled);
	if (visit->trouble)
		TAILQ_INSERT_TAIL(&congestion->troubled, agent, among_troubled);
	agent->trouble = visit->trouble;
	agent->refused = visit->refused;
	congestion->withheld_sets -= agent->withheld_sets;
	agent->withheld_sets = withheld_sets;
	congestion->withheld_sets += agent->withheld_sets;
	congestion->keyed_count -= agent->holds_own_key;
	agent->holds_own_key = visit->holds_own_key;
	congestion->keyed_count += agent->holds_own_key;
}

static void remove_agent(struct congestion *congestion, struct agent *agent)
{
	stop_visit(congestion, agent);
	record_outcome(congestion, agent, &(struct visit){ 0 }, 0);
	if (congestion->next_audited == agent)
		congestion->next_audited = agent->hh.next;
	HASH_DEL(congestion->agents, agent);
	free(agent);
}

static bool is_worth_reporting(const struct congestion *congestion, const struct agent *agent)
{
	const struct topology *topology = congestion->view->topology;

	if (topology_node_of(topology, port_of(congestion, agent))->is_aggregation)
		return false;
	/* After a lost secret, ports are silent until the lease of their old key has run out. */
	if (congestion->duty == DUTY_KEYS && agent->trouble == VISIT_SILENT)
		return agent->failures >=
		       (agent->was_right ? VISITS_BEYOND_DOUBT : VISITS_IN_LEASE);
	/* A device without congestion control has no settings that a key would have to protect. */
	if (congestion->duty == DUTY_KEYS)
		return agent->trouble != VISIT_UNSUPPORTED;
	/* One lost audit of a port that was right is no news: a repair may have been under way. */
	return !(agent->trouble == VISIT_SILENT && agent->was_right && agent->failures < 2);
}

static void add_problem(struct congestion *congestion, const struct agent *first, size_t count)
{
	static const char *const complaints[VISIT_TROUBLES] = {
		[VISIT_UNSUPPORTED] = "does not support it",
		[VISIT_SILENT] = "does not answer, and may have an unknown CC_Key",
		[VISIT_REFUSED] = "refuses or ignores ",
		[VISIT_TABLE_TOO_SMALL] = "has room for only a part of cc_cct",
	};
	const struct topology *topology = congestion->view->topology;
	uint32_t port = port_of(congestion, first);
	const char *headline = congestion->duty == DUTY_KEYS ?
				       "congestion control may be open to tenants" :
				       "congestion control is not as configured";
	struct error others = { "" };

	if (count > 1)
		error_set(&others, 0, "; the same goes for %zu more", count - 1);
	problems_add(&congestion->problems,
		     (struct event){ .kind = "congestion_control_unset",
				     .priority = LOG_WARNING,
				     .at = topology_place(topology, port) },
		     "%s: %s %s%s%s", headline, topology_label(topology, port).text,
		     complaints[first->trouble],
		     first->trouble == VISIT_REFUSED ? congestion_attribute_name(first->refused) :
						       "",
		     others.text);
}

/* One problem for each kind of trouble, at the port with the lowest GUID. */
static void list_problems(struct congestion *congestion)
{
	const struct agent *first[VISIT_TROUBLES] = { NULL }, *agent;
	size_t counts[VISIT_TROUBLES] = { 0 };

	congestion->problems_are_stale = false;
	problems_begin(&congestion->problems);
	TAILQ_FOREACH(agent, &congestion->troubled, among_troubled) {
		if (!is_worth_reporting(congestion, agent))
			continue;
		counts[agent->trouble]++;
		if (!first[agent->trouble] || agent->port_guid < first[agent->trouble]->port_guid)
			first[agent->trouble] = agent;
	}
	for (enum visit_trouble trouble = 0; trouble < VISIT_TROUBLES; trouble++)
		if (first[trouble])
			add_problem(congestion, first[trouble], counts[trouble]);
}

static void end_visit(struct congestion *congestion, struct agent *agent, uint32_t port)
{
	const struct topology *topology = congestion->view->topology;
	const struct options *options = options_of(congestion);
	struct visit *visit = &agent->visit;
	bool was_behind = agent->is_behind;

	if (agent->was_right && visit->differences && !options->read_only)
		events_emit(congestion->setup.events,
			    (struct event){ .kind = "drift",
					    .priority = LOG_WARNING,
					    .at = topology_place(topology, port) },
			    "the congestion settings of %s were changed by someone else",
			    topology_label(topology, port).text);
	if (visit->trouble == VISIT_SILENT) {
		visit->holds_own_key = agent->holds_own_key;
	} else {
		agent->key = visit->key;
		agent->was_right = visit->trouble != VISIT_REFUSED;
	}
	agent->failures = visit->trouble ? agent->failures + 1 : 0;
	agent->retry_at_us = loop_now_us(congestion->setup.loop) +
			     (TICK_US << MIN(agent->failures, MAX_RETRY_DOUBLINGS)) / 2;
	stop_visit(congestion, agent);
	record_outcome(congestion, agent, visit, options->read_only ? visit->differences : 0);
	if (congestion->duty == DUTY_NONE && !agent->holds_own_key)
		remove_agent(congestion, agent);
	if (was_behind && !congestion->behind_count) {
		list_problems(congestion);
		congestion->setup.caught_up(congestion->setup.context);
	}
}

static bool next_request(void *context, struct mad_request *request)
{
	struct congestion *congestion = context;
	struct agent *agent = TAILQ_FIRST(&congestion->queue);

	if (!agent)
		return false;

	struct visit_goal goal = goal_of(congestion, port_of(congestion, agent));

	TAILQ_REMOVE(&congestion->queue, agent, in_queue);
	agent->state = AGENT_IS_ASKED;
	visit_next_request(&agent->visit, &goal, request->mad);
	request->address = view_agent_address(congestion->view, agent->lid);
	request->target = agent->port_guid;
	request->owner = agent;
	return true;
}

static void take_reply(void *context, const struct mad_request *request, int result,
		       const uint8_t *mad)
{
	struct congestion *congestion = context;
	struct agent *agent = request->owner;
	uint32_t port = port_of(congestion, agent);
	struct visit_goal goal = goal_of(congestion, port);

	visit_take_reply(&agent->visit, &goal, result, mad);
	agent->state = AGENT_IS_QUEUED;
	TAILQ_INSERT_HEAD(&congestion->queue, agent, in_queue);
	if (agent->visit.step == STEP_DONE)
		end_visit(congestion, agent, port);
}

/* In seconds; 0 for no audit. */
static unsigned int audit_period(const struct congestion *congestion)
{
	unsigned int period = options_of(congestion)->audit_interval;

	return congestion->keyed_count && (!period || period > CC_KEY_RENEWAL_S) ?
		       CC_KEY_RENEWAL_S :
		       period;
}

static void audit_some(struct congestion *congestion)
{
	unsigned int period = audit_period(congestion);
	unsigned int count = HASH_COUNT(congestion->agents);

	congestion->audits_owed += period ? (double)count / period : 0;
	while (congestion->audits_owed >= 1) {
		struct agent *agent =
			congestion->next_audited ? congestion->next_audited : congestion->agents;

		congestion->audits_owed--;
		congestion->next_audited = agent->hh.next;
		start_visit(congestion, agent, false);
	}
}

static void tick(void *context)
{
	struct congestion *congestion = context;
	uint64_t now_us = loop_now_us(congestion->setup.loop);
	struct agent *agent;

	if (congestion->problems_are_stale && !congestion->behind_count)
		list_problems(congestion);
	if (!congestion->agents)
		return;
	/* The other troubles last as long as the device does, so the audit is enough for them. */
	TAILQ_FOREACH(agent, &congestion->troubled, among_troubled)
		if ((agent->trouble == VISIT_SILENT || agent->trouble == VISIT_REFUSED) &&
		    agent->retry_at_us <= now_us)
			start_visit(congestion, agent, false);
	audit_some(congestion);
	loop_timer_start(congestion->timer, TICK_US);
}

/* A switch's port 0 may have no state to speak of. */
static bool can_be_visited(const struct view *view, uint32_t port)
{
	const struct port *place = &view->topology->ports[port];
	const struct view_node *node = view->nodes[place->node];
	const struct port_info *info = &view_port(view, port)->info;

	return node->info.type != NODE_ROUTER && !node->failing && place->lid &&
	       info->lid == place->lid && (!place->number || info->state == PORT_ACTIVE);
}

static struct agent *find_agent(const struct congestion *congestion, uint64_t port_guid)
{
	struct agent *agent;

	HASH_FIND_GUID(congestion->agents, &port_guid, agent);
	return agent;
}

/*
 * Keys alone are set in the background. They are set by default, so an agent that never answers
 * must not delay the operator's commands.
 */
static bool is_awaited(const struct congestion *congestion)
{
	return congestion->duty != DUTY_KEYS;
}

static void follow_port(struct congestion *congestion, uint32_t port, bool options_changed)
{
	const struct view *view = congestion->view;
	const struct port *place = &view->topology->ports[port];
	struct agent *agent = find_agent(congestion, place->guid);
	struct visit_goal goal = goal_of(congestion, port);
	uint64_t wanted_key = cc_key_wanted(&goal.keys);
	bool gets_key = goal.wants_key && wanted_key;
	bool has_key = agent && agent->holds_own_key && goal.may_write;

	if (!can_be_visited(view, port) || (!goal.options && !gets_key && !has_key))
		return;
	if (!agent) {
		agent = xcalloc(1, sizeof(*agent));
		agent->port_guid = place->guid;
		agent->key = wanted_key ? wanted_key : goal.keys.configured;
		HASH_ADD_GUID(congestion->agents, port_guid, agent);
	} else if (!options_changed && agent->reset_at == view_port(view, port)->reset_at &&
		   agent->lid == place->lid && agent->wanted_key == wanted_key) {
		return;
	}
	agent->reset_at = view_port(view, port)->reset_at;
	agent->lid = place->lid;
	agent->wanted_key = wanted_key;
	agent->was_right = false;
	agent->failures = 0;
	stop_visit(congestion, agent);
	start_visit(congestion, agent, is_awaited(congestion));
}

static void forget_port_if_gone(struct congestion *congestion, uint64_t port_guid)
{
	struct agent *agent = find_agent(congestion, port_guid);
	uint32_t port = agent && congestion->view ? port_of(congestion, agent) : NO_INDEX;

	if (agent && (port == NO_INDEX || !can_be_visited(congestion->view, port)))
		remove_agent(congestion, agent);
}

/* A cable that is cut takes an adapter's port out of the topology, whatever was read of it. */
static bool has_same_end_ports(const struct topology *one, const struct node *node,
			       const struct topology *other, const struct node *other_node)
{
	unsigned int last = node->type == NODE_SWITCH ? 0 : node->port_count;

	for (unsigned int number = 0; number <= last; number++) {
		const struct port *a = &one->ports[node->first_port + number];
		const struct port *b = &other->ports[other_node->first_port + number];

		if (a->guid != b->guid || a->lid != b->lid)
			return false;
	}
	return true;
}

/* Whether a node of one view is unchanged in another. cursor follows the nodes in their order. */
static bool is_in_view(const struct view *view, uint32_t node, const struct view *other,
		       uint32_t *cursor)
{
	uint32_t count = other ? other->topology->node_count : 0;

	while (*cursor < count && other->nodes[*cursor] != view->nodes[node] &&
	       other->topology->nodes[*cursor].guid < view->topology->nodes[node].guid)
		++*cursor;
	if (*cursor == count || other->nodes[*cursor] != view->nodes[node])
		return false;
	return has_same_end_ports(view->topology, &view->topology->nodes[node], other->topology,
				  &other->topology->nodes[(*cursor)++]);
}

static void forget_lost_ports(struct congestion *congestion, const struct view *before)
{
	for (uint32_t index = 0, cursor = 0; index < before->topology->node_count; index++) {
		const struct node *node = &before->topology->nodes[index];

		if (is_in_view(before, index, congestion->view, &cursor))
			continue;
		for (unsigned int number = 0; number <= node->port_count; number++)
			forget_port_if_gone(
				congestion,
				before->topology->ports[node->first_port + number].guid);
	}
}

static void follow_changed_ports(struct congestion *congestion, const struct view *before,
				 bool options_changed)
{
	const struct view *view = congestion->view;

	for (uint32_t index = 0, cursor = 0; index < view->topology->node_count; index++) {
		const struct node *node = &view->topology->nodes[index];

		if (!options_changed && is_in_view(view, index, before, &cursor))
			continue;
		for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
		     port++)
			if (view->topology->ports[port].guid)
				follow_port(congestion, port, options_changed);
	}
}

/* With no duty, only the ports from which a key is to be taken are of interest. */
static void forget_ports_without_key(struct congestion *congestion)
{
	struct agent *agent, *next;

	HASH_ITER(hh, congestion->agents, agent, next)
		if (!agent->holds_own_key || options_of(congestion)->read_only)
			remove_agent(congestion, agent);
}

static void set_limits(struct congestion *congestion)
{
	const struct options *options = options_of(congestion);
	unsigned int window = options->cc_max_outstanding_mads;

	window = window ? MIN(window, MAX_WINDOW) : MAX_WINDOW;
	if (congestion->duty == DUTY_KEYS)
		window = MIN(window, WINDOW_FOR_KEYS);
	transactions_set_limits(
		congestion->setup.transactions,
		&(struct transaction_limits){ .window = window,
					      .per_target = 1,
					      .unknown_targets = window,
					      .timeout_ms = options->transaction_timeout,
					      .retries = options->transaction_retries,
					      .is_hard = true });
}

static enum duty duty_of(const struct congestion *congestion, const struct view *view)
{
	if (!view)
		return DUTY_NONE;
	if (view->config->options.congestion_control)
		return DUTY_KEYS_AND_SETTINGS;
	return keyring_keys(congestion->setup.keyring)->is_locked &&
			       !view->config->options.read_only ?
		       DUTY_KEYS :
		       DUTY_NONE;
}

void congestion_use(struct congestion *congestion, const struct view *view)
{
	const struct view *before = congestion->view;
	enum duty duty = duty_of(congestion, view), duty_before = congestion->duty;
	bool has_work = view && (duty != DUTY_NONE || congestion->agents);

	congestion->duty = duty;
	congestion->view = has_work ? view_ref(view) : NULL;
	if (before)
		forget_lost_ports(congestion, before);
	if (has_work) {
		bool options_changed =
			!before || duty != duty_before ||
			config_of_files(before->config) != config_of_files(view->config);

		if (duty == DUTY_NONE)
			forget_ports_without_key(congestion);
		set_limits(congestion);
		follow_changed_ports(congestion, before, options_changed);
		loop_timer_start_within(congestion->timer, TICK_US);
	}
	if (congestion->problems_are_stale && !congestion->behind_count)
		list_problems(congestion);
	view_unref(before);
}

void congestion_check_all(struct congestion *congestion)
{
	HASH_FOR_EACH(agent, congestion->agents)
		start_visit(congestion, agent, is_awaited(congestion));
}

bool congestion_is_behind(const struct congestion *congestion)
{
	return congestion->behind_count;
}

uint64_t congestion_withheld_sets(const struct congestion *congestion)
{
	return congestion->withheld_sets;
}

void congestion_visit_problems(const struct congestion *congestion,
			       void (*visit)(void *context, const struct event *problem),
			       void *context)
{
	problems_visit(&congestion->problems, LOG_WARNING, visit, context);
}

struct congestion *congestion_create(const struct congestion_setup *setup)
{
	static const struct mad_stream_handlers handlers = { .next = next_request,
							     .reply = take_reply };
	struct congestion *congestion = xcalloc(1, sizeof(*congestion));

	congestion->setup = *setup;
	congestion->stream = mad_stream_create(setup->transactions, &handlers, congestion);
	congestion->timer = loop_timer_create(setup->loop, tick, congestion);
	congestion->problems.events = setup->events;
	TAILQ_INIT(&congestion->queue);
	TAILQ_INIT(&congestion->troubled);
	return congestion;
}

void congestion_destroy(struct congestion *congestion)
{
	if (!congestion)
		return;
	mad_stream_destroy(congestion->stream);
	loop_timer_destroy(congestion->timer);
	HASH_FREE_ALL(congestion->agents, free);
	problems_clear(&congestion->problems);
	view_unref(congestion->view);
	free(congestion);
}
