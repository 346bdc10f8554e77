#include <inttypes.h>

#include "base/alloc.h"
#include "sm/policy/routing_options.h"
#include "sm/round/capture.h"
#include "sm/round/stages.h"
#include "sm/sa/sa.h"

#define NEVER UINT64_MAX
#define LINK_POLL_US SECONDS(1)
#define START_COST_US SECONDS(1)
#define START_BURST_US SECONDS(8)

static void arm_due_timer(struct round *round)
{
	uint64_t now_us = loop_now_us(round->setup.loop);

	if (round->stage == STAGE_IDLE && round->port_guid && round->due_us != NEVER)
		loop_timer_start(round->due_timer, MAX(round->due_us, now_us) - now_us);
}

void round_request(struct round *round, uint64_t delay_us)
{
	round->due_us = MIN(round->due_us, loop_now_us(round->setup.loop) + delay_us);
	arm_due_timer(round);
}

void round_request_rebalance(struct round *round)
{
	round->wants_fresh_routes = true;
	round_request(round, 0);
}

static void cancel(struct round *round)
{
	contact_cancel(round->contact);
	phase_runner_cancel(round->runner);
	if (round->stage == STAGE_ELECT)
		mastership_cancel_survey(round->setup.mastership);
	planner_forget(round->planner);
	link_damping_forget(round->damping);
	loop_timer_stop(round->stage_timer);
	loop_timer_stop(round->due_timer);
	tables_unref(round->installed);
	round->installed = NULL;
	round->stage = STAGE_IDLE;
	round->has_led = round->subnet_up = false;
	/* The caller may be in the middle of the subnet, so that is emptied later. */
	round->wants_clean_slate = true;
	if (mastership_self(round->setup.mastership).state != SM_MASTER)
		sa_publish(round->setup.sa, NULL);
	else
		sa_pause_multicast(round->setup.sa);
}

void round_start_over(struct round *round)
{
	uint64_t now_us = loop_now_us(round->setup.loop);
	bool is_calm = round->starts_paid_until_us < now_us + START_BURST_US;

	/* Managers that see different fabrics can hand the subnet back and forth for long. */
	if (is_calm)
		round->starts_paid_until_us =
			MAX(round->starts_paid_until_us, now_us) + START_COST_US;
	cancel(round);
	round->due_us = NEVER;
	round_request(round, is_calm ? 0 : START_COST_US);
}

void round_publish(struct round *round)
{
	const struct view *previous = round->view;
	struct view *view = capture_view(round->setup.subnet, round->topology, round->installed,
					 round->intent.config, round->setup.mastership);

	view->routes_complete = round->leads && round->routes_reached &&
				!routes_facts(round->routes)->missing_routes;
	round->view = view;
	if (round->leads)
		sa_publish(round->setup.sa, round->view);
	view_unref(previous);
}

/* Whoever cannot see the fabric cannot be its master: a standby may be taking over by now. */
static void end_without_link(struct round *round)
{
	const struct device_port *local = round->setup.subnet->local;
	const char *why = "does not answer; another manager may have locked it with an M_Key";

	if (local && local->info.state > PORT_DOWN)
		why = "has a link, but nothing behind it answers";
	else if (local && local->info.state)
		why = local->info.physical_state == PHYSICAL_DISABLED ?
			      "is disabled" :
			      "is down; check its cable and the switch";
	problems_add(&round->problems, (struct event){ .kind = "no_link", .priority = LOG_ERR },
		     "waiting: the local port %s", why);
	mastership_reset(round->setup.mastership, round->port_guid);
	cancel(round);
	view_unref(round->view);
	round->view = NULL;
	round_request(round, LINK_POLL_US);
}

static void retry_later(struct round *round)
{
	uint64_t now_us = loop_now_us(round->setup.loop);
	bool is_first = !round->retry.attempts;

	backoff_extend(&round->retry, now_us);
	round_request(round, is_first ? 0 : round->retry.due_us - now_us);
}

static void end_after_writing(struct round *round)
{
	struct review review =
		review_devices(round->setup.subnet, &round->intent, &round->problems);
	const struct route_facts *facts = routes_facts(round->routes);
	bool reached = round->routes_reached || !round->leads, was_up = round->subnet_up;

	review_routes(facts, reached, link_damping_damped(round->damping), round->topology,
		      &round->problems);
	round_publish(round);
	if (review.ports_not_active < round->ports_not_active || (reached && !review.unfinished))
		round->retry.attempts = 0;
	round->ports_not_active = review.ports_not_active;
	round->subnet_up = round->leads && review.in_service && reached && !facts->missing_routes;
	if (round->leads && (review.unfinished || !reached))
		retry_later(round);
	if (round->subnet_up && (!was_up || facts->changed))
		events_emit(round->setup.subnet->events,
			    (struct event){ .kind = "subnet_up", .priority = LOG_NOTICE },
			    "SUBNET UP");
	if (reached || planner_is_blocked_by_frozen(round->planner))
		routes_note_installed(round->routes);
}

static void end(struct round *round)
{
	round->stage = STAGE_IDLE;
	problems_begin(&round->problems);
	if (round->reach == REACH_NO_LINK) {
		end_without_link(round);
	} else {
		review_peers(round->setup.subnet, round->setup.mastership, &round->problems);
		review_locks(round->setup.subnet, round->leads, &round->problems);
		review_policy(round->setup.subnet, &round->policy_difference, round->has_led,
			      &round->problems);
	}
	if (round->reach == REACH_RIVAL) {
		round->subnet_up = false;
		sa_pause_multicast(round->setup.sa);
		retry_later(round);
	} else if (round->reach == REACH_WATCHED) {
		round_publish(round);
	} else if (round->reach == REACH_WRITTEN) {
		end_after_writing(round);
	}
	round->count++;
	round->ended_wall_us = loop_wall_clock_us(round->setup.loop);
	round->duration_us = loop_now_us(round->setup.loop) - round->intent.began_us;
	/* In this order, what waits for a gap between rounds gets one even if the next is due. */
	round->setup.ended(round->setup.context);
	arm_due_timer(round);
}

static const struct stage *present_stage(const struct round *round)
{
	return &(round->stage < FIRST_WRITING_STAGE ? reading_stages :
						      writing_stages)[round->stage];
}

/* False if the round was cancelled meanwhile. */
static bool finish_stage(struct round *round)
{
	const struct stage *stage = present_stage(round);
	enum stage_id following = stage->finish ? stage->finish(round) : round->stage + 1;

	log_debug("round %" PRIu64 ", %.1f ms, %" PRIu64 " SMPs: %s done", round->count + 1,
		  (double)(loop_now_us(round->setup.loop) - round->intent.began_us) / 1e3,
		  transactions_counts(round->setup.smps)->sent - round->smps_before, stage->name);
	if (round->stage != STAGE_IDLE)
		round->stage = following;
	return round->stage != STAGE_IDLE;
}

static void run_stages(struct round *round)
{
	while (round->stage != STAGE_END) {
		const struct stage *stage = present_stage(round);

		if (stage->begin && stage->begin(round))
			return;
		if (stage->phase) {
			phase_runner_start(round->runner, stage->phase);
			return;
		}
		if (!finish_stage(round))
			return;
	}
	end(round);
}

void round_resume(void *context)
{
	if (finish_stage(context))
		run_stages(context);
}

static void unsettle_all(struct round *round)
{
	HASH_FOR_EACH(device, round->setup.subnet->devices)
		device->settled = false;
}

void round_note_saved(struct round *round)
{
	if (round->awaits_keys && state_file_is_saved(keyring_file(round->setup.keyring))) {
		round->awaits_keys = false;
		unsettle_all(round);
		round_request(round, 0);
	}
	if (round->stage == STAGE_STORE)
		round_resume(round);
}

/* An unconfirmed reload ends a hold only if its policy gives nobody more than they have. */
static void take_partitions(struct round *round, const struct config *config, bool is_start)
{
	struct pkey_policy *policy = round->intent.pkey_policy;
	struct memo_notes notes = round->setup.memo->notes;
	bool has_file = config->partitions->from_file;

	pkey_policy_use(policy, config);
	if (round->config_confirmed || (is_start && has_file && !notes.had_partition_file))
		notes.partitions_held = false;
	if (notes.partitions_held && round->has_led) {
		round->policy_difference = pkey_policy_compare(policy);
		notes.partitions_held = round->policy_difference.widened;
	}
	if (!notes.partitions_held) {
		round->policy_difference = (struct pkey_difference){ 0 };
		pkey_policy_release(policy);
	}
	notes.had_partition_file |= has_file;
	memo_update(round->setup.memo, notes);
}

static void take_config(struct round *round)
{
	const struct config *before = round->intent.config, *config = round->next_config;

	if (before) {
		struct routing_options was = routing_options_from(before);
		struct routing_options is = routing_options_from(config);

		round->wants_fresh_routes |= round->has_led && !routing_options_alike(&was, &is);
	}
	round->intent.config = config;
	round->intent.may_write = !config->options.read_only;
	round->next_config = NULL;
	round->has_checked_guids = false;
	round->setup.subnet->nodes_changed = true;
	take_partitions(round, config, !before);
	keyring_use(round->setup.keyring, config->options.m_key, config->options.m_key_per_port);
	lid_store_inherit(round->setup.lids, config);
	unsettle_all(round);
	config_unref(before);
}

static void begin(void *context)
{
	struct round *round = context;

	if (round->wants_clean_slate)
		subnet_clear(round->setup.subnet);
	if (round->next_config)
		take_config(round);
	if (!round->intent.may_write)
		unsettle_all(round);
	HASH_FOR_EACH(device, round->setup.subnet->devices) {
		if (device->audit_due)
			device_doubt(device);
		device->audit_due = false;
		device->refused_attribute = 0;
	}
	phase_runner_forget_withheld(round->runner);
	round->routes_afresh = round->wants_fresh_routes;
	round->wants_clean_slate = round->wants_fresh_routes = round->leads = false;
	round->has_rechecked_hosts = false;
	round->intent.topology = NULL;
	round->intent.tables = NULL;
	round->due_us = NEVER;
	round->passes = round->rereads = 0;
	round->reach = REACH_NO_LINK;
	round->intent.began_us = loop_now_us(round->setup.loop);
	round->smps_before = transactions_counts(round->setup.smps)->sent;
	round->stage = STAGE_CONTACT;
	run_stages(round);
}

static void on_plan_wanted(void *context)
{
	round_request(context, 0);
}

struct round *round_create(const struct round_setup *setup)
{
	struct round *round = xcalloc(1, sizeof(*round));
	struct loop *loop = setup->loop;

	round->setup = *setup;
	round->intent.keyring = setup->keyring;
	round->intent.drains = setup->drains;
	round->intent.pkey_policy = pkey_policy_create(setup->subnet);
	round->contact =
		contact_create(setup->smps, setup->subnet, &round->intent, round_resume, round);
	round->runner = phase_runner_create(loop, setup->smps, setup->subnet, &round->intent,
					    round_resume, round);
	round->routes = routes_create(
		&(struct routes_setup){ loop, setup->subnet->events, on_plan_wanted, round });
	round->planner = planner_create(loop, setup->subnet, round->routes, round_resume, round);
	round->damping = link_damping_create(loop, on_plan_wanted, round);
	round->due_timer = loop_timer_create(loop, begin, round);
	round->stage_timer = loop_timer_create(loop, round_resume, round);
	round->problems.events = setup->subnet->events;
	round->stage = STAGE_IDLE;
	round->due_us = NEVER;
	return round;
}

void round_destroy(struct round *round)
{
	if (!round)
		return;
	contact_destroy(round->contact);
	phase_runner_destroy(round->runner);
	planner_destroy(round->planner);
	routes_destroy(round->routes);
	link_damping_destroy(round->damping);
	loop_timer_destroy(round->due_timer);
	loop_timer_destroy(round->stage_timer);
	problems_clear(&round->problems);
	pkey_policy_destroy(round->intent.pkey_policy);
	view_unref(round->view);
	tables_unref(round->installed);
	topology_unref(round->topology);
	config_unref(round->intent.config);
	config_unref(round->next_config);
	free(round);
}

void round_use(struct round *round, const struct config *config, bool confirmed)
{
	config_unref(round->next_config);
	round->next_config = config_ref(config);
	round->config_confirmed = confirmed;
	round_request(round, 0);
}

void round_use_port(struct round *round, const struct mad_port *port)
{
	round->port_guid = port ? port->guid : 0;
	round->intent.local_port_number = port ? port->number : 0;
	mastership_reset(round->setup.mastership, round->port_guid);
	round_start_over(round);
	problems_clear(&round->problems);
	view_unref(round->view);
	round->view = NULL;
}

bool round_is_running(const struct round *round)
{
	return round->stage != STAGE_IDLE || round->wants_clean_slate;
}

const struct view *round_view(const struct round *round)
{
	return round->view;
}

const struct topology *round_topology(const struct round *round)
{
	return round->topology;
}

void round_describe(const struct round *round, struct manager_status *status)
{
	const struct route_facts *facts = routes_facts(round->routes);

	status->port_guid = round->port_guid;
	status->subnet_up = round->subnet_up;
	status->settled =
		round->stage == STAGE_IDLE && round->due_us > loop_now_us(round->setup.loop);
	status->ports_not_active = round->ports_not_active;
	status->engine = facts->engine;
	status->engine_reason = facts->engine ? facts->reason.text : NULL;
	status->deadlock_free = facts->deadlock_free;
	status->route_seconds = facts->route_seconds;
	status->verify_seconds = facts->verify_seconds;
	status->max_link_load = facts->max_link_load;
	status->best_link_load = facts->best_link_load;
	status->has_max_link_load = facts->has_max_link_load;
	status->has_best_link_load = facts->has_best_link_load;
	status->healing_due_us = routes_healing_due_us(round->routes);
	status->rounds = round->count;
	status->reroutes = facts->reroutes;
	status->last_round_wall_us = round->ended_wall_us;
	status->last_round_duration_us = round->duration_us;
}

void round_visit_problems(const struct round *round, int priority,
			  void (*visit)(void *context, const struct event *problem), void *context)
{
	problems_visit(&round->problems, priority, visit, context);
}

const struct withheld_sets *round_withheld_sets(const struct round *round, size_t *count)
{
	return phase_runner_withheld(round->runner, count);
}
