/* When rounds begin, how they end, and what is asked of them meanwhile. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sm/model/lft_cache.h"
#include "sm/plan/capture_view.h"
#include "sm/plan/foreign_forwarding.h"
#include "sm/plan/key_changes.h"
#include "sm/plan/key_review.h"
#include "sm/plan/round_state.h"
#include "sm/policy/routing_options.h"
#include "sm/sa/sa.h"

#define NEVER UINT64_MAX
#define LINK_POLL_US SECONDS(1)
#define FIRST_RETRY_US MILLISECONDS(250)
#define START_COST_US SECONDS(1)
#define START_BURST_US SECONDS(8)

enum { MAX_RETRY_DOUBLINGS = 6 };

uint64_t round_now_us(const struct round *round)
{
	return loop_now_us(round->setup.subnet->loop);
}

bool round_waits_until(struct round *round, uint64_t time_us)
{
	uint64_t now_us = round_now_us(round);

	if (now_us < time_us)
		loop_timer_start_within(round->timer, time_us - now_us);
	return now_us < time_us;
}

uint64_t round_timeout_us(const struct round *round)
{
	return MILLISECONDS(round->setup.intent->config->options.transaction_timeout);
}

uint64_t round_routing_digest(const struct round *round)
{
	struct routing_options options = routing_options_from(round->setup.intent->config);

	return routing_options_digest(&options);
}

void round_list_all(struct round *round)
{
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		device_list(device);
}

void round_end_wait(void *context)
{
	struct round *round = context;

	round->is_waiting = false;
	loop_timer_start(round->timer, 0);
}

void round_request(struct round *round, uint64_t delay_us)
{
	round->due_us = MIN(round->due_us, round_now_us(round) + delay_us);
	loop_timer_start_within(round->timer, delay_us);
}

static void on_round_wanted(void *context)
{
	round_request(context, 0);
}

void round_request_for_operator(struct round *round, bool is_about_all)
{
	round->operator_request = REQUEST_WAITING;
	HASH_FOR_EACH(device, is_about_all ? round->setup.subnet->devices : NULL)
		device_await(device);
	round_request(round, 0);
}

void round_request_rebalance(struct round *round)
{
	round->fresh_routes = REQUEST_WAITING;
	round_request_for_operator(round, false);
}

void round_request_for_jobs(struct round *round, const struct job_list *jobs)
{
	routes_want_jobs(round->routes, jobs);
	round_request(round, 0);
}

void round_reopen_requests(struct round *round)
{
	if (round->fresh_routes)
		round->fresh_routes = REQUEST_WAITING;
	if (round->operator_request)
		round->operator_request = REQUEST_WAITING;
}

static void cancel(struct round *round)
{
	struct intent *intent = round->setup.intent;

	sessions_stop(round->setup.sessions);
	local_node_cancel(round->local_node);
	mastership_cancel_survey(round->setup.mastership);
	planner_cancel(round->planner);
	plan_destroy(round->plan);
	round->plan = NULL;
	executor_clear(&round->executor);
	key_changes_cancel(round->key_changes);
	vport_service_pause(round->vports);
	routes_forget(round->routes);
	link_damping_forget(round->damping);
	tables_unref(round->result.installed);
	round->result = (struct execution_result){ 0 };
	round->review = (struct review){ 0 };
	round->phase = PHASE_IDLE;
	round->is_master = round->was_master = round->subnet_up = round->wants_new_maps = false;
	round->urgent_plans_left = 0;
	intent->may_remap = intent->may_activate_switch_links = false;
	round_reopen_requests(round);
	/* The caller may be in the middle of the subnet, so that is emptied later. */
	round->wants_clean_slate = true;
	round->due_us = NEVER;
	if (mastership_self(round->setup.mastership).state != SM_MASTER)
		sa_publish(intent->sa, NULL);
	else
		sa_pause_multicast(intent->sa);
}

void round_start_over(struct round *round)
{
	uint64_t now_us = round_now_us(round);
	bool is_calm = round->starts_paid_until_us < now_us + START_BURST_US;

	/* Managers that see different fabrics can hand the subnet back and forth for long. */
	if (is_calm)
		round->starts_paid_until_us =
			MAX(round->starts_paid_until_us, now_us) + START_COST_US;
	cancel(round);
	round_request(round, is_calm ? 0 : START_COST_US);
}

void round_publish(struct round *round)
{
	const struct view *previous = round->view;
	struct view *view =
		capture_view(round->setup.subnet, round->topology, round->result.installed,
			     round->setup.intent->config, round->setup.mastership);

	view->routes_complete = round->is_master && round->result.is_complete &&
				!routes_facts(round->routes)->missing_routes;
	round->view = view;
	if (round->is_master) {
		sa_publish(round->setup.intent->sa, round->view);
		key_changes_note_view(round->key_changes);
	}
	view_unref(previous);
}

static void retry_later(struct round *round)
{
	unsigned int retries = round->retries++;

	round_request(round, retries ? FIRST_RETRY_US << MIN(retries, MAX_RETRY_DOUBLINGS) : 0);
}

static enum phase end(struct round *round, bool is_complete)
{
	round->phase = PHASE_IDLE;
	if (is_complete && round->operator_request == REQUEST_PLANNED)
		round->operator_request = REQUEST_NONE;
	round->count += !round->operator_request;
	round->ended_wall_us = loop_wall_clock_us(round->setup.subnet->loop);
	round->duration_us = round_now_us(round) - round->began_us;
	round->setup.ended(round->setup.context);
	return PHASE_IDLE;
}

/* Without a plan there is nothing to carry a request out on, and status says why. */
static enum phase end_without_plan(struct round *round)
{
	round->operator_request = REQUEST_NONE;
	round->review = (struct review){ 0 };
	return end(round, true);
}

/* Whoever cannot see the fabric cannot be its master: a standby may be taking over by now. */
static enum phase end_without_link(struct round *round)
{
	const struct device_port *local = round->setup.subnet->local;
	const char *why = "does not answer; another manager may have locked it with an M_Key";

	if (local && local->info.state > PORT_DOWN)
		why = "has a link, but nothing behind it answers";
	else if (local && local->info.state)
		why = local->info.physical_state == PHYSICAL_DISABLED ?
			      "is disabled" :
			      "is down; check its cable and the switch";
	problems_begin(&round->problems);
	problems_add(&round->problems, (struct event){ .kind = "no_link", .priority = LOG_ERR },
		     "waiting: the local port %s", why);
	mastership_reset(round->setup.mastership, round->port_guid);
	cancel(round);
	view_unref(round->view);
	round->view = NULL;
	round_request(round, LINK_POLL_US);
	return end_without_plan(round);
}

static void review_role(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;

	problems_begin(&round->problems);
	review_peers(subnet, round->setup.mastership, round->setup.lock, &round->problems);
	review_locks(subnet, round->is_master, &round->problems);
	if (round->is_master)
		review_keys(round->setup.lock, keyring_keys(round->setup.keyring),
			    round->setup.intent->config, &round->problems);
	round->proven_routes_forward = foreign_forwarding_review(
		subnet, round->is_master, intent_is_rehearsal(round->setup.intent),
		&round->problems);
	review_policy(subnet, &round->hold.difference, round->was_master, &round->problems);
}

static enum phase end_beside_rival(struct round *round)
{
	review_role(round);
	round->subnet_up = false;
	sa_pause_multicast(round->setup.intent->sa);
	retry_later(round);
	/* A request stays open: this manager is still master, and will come to it. */
	return end(round, false);
}

static enum phase end_as_standby(struct round *round)
{
	review_role(round);
	round->fresh_routes = REQUEST_NONE;
	SUBNET_FOR_EACH_LISTED(device, round->setup.subnet)
		device->wants_round = device->is_awaited = false;
	round_publish(round);
	return end_without_plan(round);
}

static void ask_for_next_round(struct round *round, unsigned int ports_not_active_before)
{
	const struct review *review = &round->review;
	bool is_unfinished =
		review->unfinished || !round->result.is_complete || !round->result.is_safe;

	if (review->ports_not_active < ports_not_active_before || !is_unfinished)
		round->retries = 0;
	if (review->needs_round || round->was_cut_short || round->urgent_plans_left ||
	    round->fresh_routes == REQUEST_WAITING || round->operator_request == REQUEST_WAITING)
		round_request(round, 0);
	else if (is_unfinished)
		retry_later(round);
}

static enum phase end_after_plan(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	const struct route_facts *facts = routes_facts(round->routes);
	unsigned int ports_not_active_before = round->review.ports_not_active;
	bool was_up = round->subnet_up;

	if (!round->is_master)
		sessions_set_write_mode(round->setup.sessions, WRITES_OFF);
	review_role(round);
	round->review = review_devices(subnet, round->setup.sessions, round->setup.intent,
				       round->was_cut_short, &round->problems);
	review_routes(facts, link_damping_damped(round->damping), round->topology,
		      &round->problems);
	if (round->is_master)
		pkey_policy_note_round(round->hold.policy);
	round_publish(round);
	lft_caches_share(subnet, round->result.installed);
	round->subnet_up = round->is_master && round->review.in_service &&
			   round->result.is_complete && !facts->missing_routes;
	if (round->is_master)
		ask_for_next_round(round, ports_not_active_before);
	if (round->subnet_up && (!was_up || facts->changed))
		events_emit(subnet->events,
			    (struct event){ .kind = "subnet_up", .priority = LOG_NOTICE },
			    "SUBNET UP");
	return end(round, !round->was_cut_short && !round->review.request_is_open);
}

static void clear_subnet(struct round *round)
{
	struct intent *intent = round->setup.intent;

	subnet_clear(round->setup.subnet);
	vport_service_forget(round->vports);
	topology_unref(intent->topology);
	tables_unref(intent->goal);
	intent->topology = NULL;
	intent->goal = NULL;
	round->wants_clean_slate = false;
	sessions_resume(round->setup.sessions);
}

static enum phase begin(struct round *round)
{
	if (!round->port_guid || round->due_us == NEVER || round_waits_until(round, round->due_us))
		return PHASE_IDLE;
	if (round->wants_clean_slate)
		clear_subnet(round);
	round->began_us = round_now_us(round);
	round->smps_before = transactions_counts(round->setup.smps)->sent;
	round->passes = round->plans_dropped = 0;
	round->is_impatient = round->has_rechecked_hosts = false;
	round->is_waiting = !round->setup.subnet->local;
	if (round->is_waiting)
		local_node_start(round->local_node, round->port_number);
	return PHASE_CONTACT;
}

static const struct {
	const char *name;
	enum phase (*advance)(struct round *round);
} phases[PHASE_COUNT] = {
	[PHASE_IDLE] = { NULL, begin },
	[PHASE_CONTACT] = { "contact", round_contact },
	[PHASE_GATHER] = { "observation", round_gather },
	[PHASE_ELECT] = { "election", round_elect },
	[PHASE_COMPUTE] = { "planning", round_compute },
	[PHASE_CHECK_PLAN] = { "checking", round_check_plan },
	[PHASE_EXECUTE] = { "routes", round_execute },
	[PHASE_STORE] = { "storing", round_store },
	[PHASE_SWITCH_LINKS] = { "links between switches", round_activate_switch_links },
	[PHASE_HOST_LINKS] = { "links of hosts", round_activate_host_links },
	[PHASE_END_WITHOUT_LINK] = { NULL, end_without_link },
	[PHASE_END_BESIDE_RIVAL] = { NULL, end_beside_rival },
	[PHASE_END_AS_STANDBY] = { NULL, end_as_standby },
	[PHASE_END_AFTER_PLAN] = { NULL, end_after_plan },
};

static void heed_other_master(struct round *round)
{
	struct subnet *subnet = round->setup.subnet;
	enum sm_state state = mastership_self(round->setup.mastership).state;

	/* One that is discovering may yet become master, with what it read before those writes. */
	if (!subnet->overwritten || round->wants_clean_slate || state == SM_DISCOVERING)
		return;
	subnet->overwritten = false;
	if (state != SM_MASTER)
		return;
	events_emit(subnet->events, (struct event){ .kind = "drift", .priority = LOG_WARNING },
		    "another manager has written to the fabric; reading it anew");
	mastership_doubt_peer(round->setup.mastership, 0);
	round_start_over(round);
}

static void advance(void *context)
{
	struct round *round = context;

	heed_other_master(round);
	if (!round->setup.subnet->routes_broken)
		round->broken_since_us = NEVER;
	else if (round->broken_since_us == NEVER)
		round->broken_since_us = round_now_us(round);
	for (;;) {
		enum phase phase = round->phase, next = phases[phase].advance(round);

		if (next == phase)
			return;
		round->phase = next;
		round->phase_began_us = round->last_busy_us = round_now_us(round);
		if (phases[phase].name)
			log_debug("round %" PRIu64 ", %.1f ms, %" PRIu64 " SMPs: %s done",
				  round->count + 1,
				  (double)(round->phase_began_us - round->began_us) / 1e3,
				  transactions_counts(round->setup.smps)->sent - round->smps_before,
				  phases[phase].name);
		/* The loop gets a turn between rounds. */
		if (next == PHASE_IDLE) {
			loop_timer_start(round->timer, 0);
			return;
		}
	}
}

void round_note_saved(struct round *round)
{
	if (round->awaits_keys && state_file_is_saved(keyring_file(round->setup.keyring))) {
		round->awaits_keys = false;
		round->revisits_all = true;
		round_request(round, 0);
	}
	loop_timer_start(round->timer, 0);
}

void round_use(struct round *round, const struct config *config, bool confirmed)
{
	struct subnet *subnet = round->setup.subnet;
	const struct config *before = round->setup.intent->config;

	if (before && round->was_master) {
		struct routing_options was = routing_options_from(before),
				       is = routing_options_from(config);

		if (!routing_options_alike(&was, &is))
			round->fresh_routes = REQUEST_WAITING;
	}
	round->setup.intent->config = config_ref(config);
	partition_hold_use(&round->hold, config,
			   !before   ? CONFIG_AT_START :
			   confirmed ? CONFIG_BY_COMMAND :
				       CONFIG_BY_SIGNAL,
			   round->was_master);
	lid_store_inherit(round->setup.lids, config);
	config_unref(before);
	round->has_checked_members = false;
	round->revisits_all = true;
	subnet->config_changed = true;
	HASH_FOR_EACH(device, subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			port->pkeys_in_place = false;
	vport_service_note_config(round->vports);
	if (before)
		round_request_for_operator(round, true);
}

void round_use_partitions(struct round *round, const struct config *config, struct guid_list *ports,
			  uint64_t sequence)
{
	const struct config *before = round->setup.intent->config;

	round->setup.intent->config = config_ref(config);
	pkey_policy_use(round->hold.policy, config);
	config_unref(before);
	key_changes_start(round->key_changes, ports, sequence);
}

enum key_outcome round_key_outcome(const struct round *round, uint64_t sequence)
{
	return key_changes_outcome(round->key_changes, sequence);
}

void round_release_partitions(struct round *round)
{
	if (round->is_master && pkey_policy_is_held(round->hold.policy))
		round_use(round, round->setup.intent->config, true);
}

void round_use_port(struct round *round, const struct mad_port *port)
{
	round->port_guid = port ? port->guid : 0;
	round->port_number = port ? port->number : 0;
	mastership_reset(round->setup.mastership, round->port_guid);
	round_start_over(round);
	problems_clear(&round->problems);
	view_unref(round->view);
	round->view = NULL;
}

struct round *round_create(const struct round_setup *setup)
{
	struct round *round = xcalloc(1, sizeof(*round));
	struct subnet *subnet = setup->subnet;

	round->setup = *setup;
	setup->intent->pkey_policy = pkey_policy_create(subnet);
	round->hold = (struct partition_hold){ .policy = setup->intent->pkey_policy,
					       .applied = setup->applied };
	round->local_node =
		local_node_create(setup->smps, subnet, setup->keyring, round_end_wait, round);
	round->routes = routes_create(
		&(struct routes_setup){ subnet->loop, subnet->events, on_round_wanted, round });
	round->damping = link_damping_create(subnet->loop, on_round_wanted, round);
	round->planner = planner_create(subnet, round->routes, round_take_plan, round);
	round->vports = vport_service_create(&(struct vport_service_setup){
		subnet, setup->sessions, setup->intent, setup->lids });
	round->executor = (struct executor){ .subnet = subnet, .intent = setup->intent };
	round->timer = loop_timer_create(subnet->loop, advance, round);
	round->key_changes = key_changes_create(round);
	round->problems.events = subnet->events;
	round->due_us = round->broken_since_us = NEVER;
	subnet->hooks.wants_round = on_round_wanted;
	subnet->hooks.round = round;
	sessions_watch(setup->sessions, STAGE_BIT(STAGE_COUNT) - 1, round->timer);
	return round;
}

void round_destroy(struct round *round)
{
	if (!round)
		return;
	sessions_stop(round->setup.sessions);
	sessions_unwatch(round->setup.sessions, round->timer);
	key_changes_destroy(round->key_changes);
	local_node_destroy(round->local_node);
	vport_service_destroy(round->vports);
	planner_destroy(round->planner);
	plan_destroy(round->plan);
	executor_clear(&round->executor);
	routes_destroy(round->routes);
	link_damping_destroy(round->damping);
	loop_timer_destroy(round->timer);
	problems_clear(&round->problems);
	pkey_policy_destroy(round->hold.policy);
	view_unref(round->view);
	tables_unref(round->result.installed);
	tables_unref(round->setup.intent->goal);
	topology_unref(round->setup.intent->topology);
	topology_unref(round->topology);
	config_unref(round->setup.intent->config);
	free(round);
}

const struct view *round_view(const struct round *round)
{
	return round->view;
}

static bool is_repairing(const struct round *round)
{
	return round->was_master && (round->setup.subnet->routes_broken ||
				     (round->is_urgent && round->phase >= PHASE_COMPUTE &&
				      round->phase <= PHASE_EXECUTE));
}

struct round_status round_status(const struct round *round)
{
	return (struct round_status){
		.subnet_up = round->subnet_up && !is_repairing(round),
		.settled = round->phase == PHASE_IDLE && round->due_us > round_now_us(round) &&
			   !round->review.is_settling &&
			   !key_changes_are_pending(round->key_changes),
		.drains_hold_packets = round_now_us(round) < round->executor.drains_empty_us,
		.proven_routes_forward = round->proven_routes_forward,
		.ports_not_active = round->review.ports_not_active,
		.routes = routes_facts(round->routes),
		.jobs = routes_job_progress(round->routes),
		.healing_due_us = routes_healing_due_us(round->routes),
		.count = round->count,
		.ended_wall_us = round->ended_wall_us,
		.duration_us = round->duration_us,
	};
}

void round_visit_problems(const struct round *round, int priority,
			  void (*visit)(void *context, const struct event *problem), void *context)
{
	const struct subnet *subnet = round->setup.subnet;
	const struct device_port *port = subnet_find_port(subnet, subnet->broken_at);

	/* This one is over too soon to be an event: link_down and rerouted tell of it. */
	if (priority == LOG_WARNING && is_repairing(round)) {
		struct error text;

		error_set(&text, 0, "routes are broken at %s, and are being repaired",
			  port ? device_port_label(port).text : "a switch that is gone");
		text_make_printable(text.text);
		visit(context, &(struct event){ .kind = "routes_pending",
						.priority = priority,
						.at = subnet->broken_at,
						.text = text.text });
	}
	problems_visit(&round->problems, priority, visit, context);
	vport_service_visit_problems(round->vports, priority, visit, context);
}
