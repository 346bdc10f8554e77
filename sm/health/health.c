#include "sm/health/health.h"

#include <string.h>

#include "base/alloc.h"
#include "sm/health/check.h"
#include "sm/sa/inspect.h"

/* Counter sweeps and refused joins are noticed by looking this often. */
#define POLL_US SECONDS(1)
/* A check waits for the manager to finish its work, but no longer than this. */
#define PATIENCE_US SECONDS(2)
#define BUSY_POLL_US MILLISECONDS(50)

/* Checks take at most a fifth of the time. */
enum { PAUSE_PER_DURATION = 4 };
/* More of one kind at once are told in a single event, so that telling cannot stall the loop. */
enum { MAX_TOLD_OF_A_KIND = 100 };

/* All that the findings depend on. */
struct inputs {
	const struct topology *topology; /* held, so that its address is not used again */
	uint64_t drain_changes, counter_changes, ipoib_changes;
	bool is_in_charge, may_avoid_links;
};

struct health {
	struct health_setup setup;
	struct loop_timer *timer;
	struct history_file *history_file;
	struct inputs checked; /* by the running check, or else by the last */
	uint64_t outdated_since_us, started_us, earliest_us;

	struct loop_job *job;
	struct health_check check; /* the worker's while job is set, like the next */
	struct findings_cache cache;

	struct findings findings;
	const struct topology *known;
};

static struct inputs present_inputs(const struct health *health)
{
	struct manager *manager = health->setup.manager;
	const struct view *view = manager_view(manager);
	const struct options *options = &manager_config(manager)->options;
	bool is_master = manager_status(manager).state == SM_MASTER;

	return (struct inputs){
		.topology = view ? view->topology : NULL,
		.drain_changes = manager_drains(manager)->changes,
		.counter_changes = perf_status(health->setup.perf)->changes,
		.ipoib_changes = sa_ipoib_failures(manager_sa(manager))->changes,
		.is_in_charge = is_master || options->read_only,
		.may_avoid_links = is_master && !options->read_only && options->perfmgr_avoid_links,
	};
}

static bool is_outdated(const struct health *health)
{
	struct inputs now = present_inputs(health);
	const struct inputs *then = &health->checked;

	return now.topology &&
	       (now.topology != then->topology || now.drain_changes != then->drain_changes ||
		now.counter_changes != then->counter_changes ||
		now.ipoib_changes != then->ipoib_changes ||
		now.is_in_charge != then->is_in_charge ||
		now.may_avoid_links != then->may_avoid_links);
}

static void tell_one(const struct health *health, const struct finding *finding, bool has_ended,
		     size_t more)
{
	struct events *events = manager_events(health->setup.manager);
	/* An event's kind must be static, and a finding's is its own copy. */
	struct event event = { event_kind_find(finding->kind)->name,
			       severity_priority(finding->severity), finding->at.place,
			       finding->peer.place, NULL };
	struct error others = { "" };

	if (more)
		error_set(&others, 0, "; and so for %zu more", more);
	if (has_ended) {
		event.kind = "resolved";
		event.priority = LOG_INFO;
		events_emit(events, event, "no longer a problem: %s%s", finding->text, others.text);
	} else if (strcmp(finding->kind, "port_errors") != 0) {
		/* The performance manager emits port_errors itself. */
		events_emit(events, event, "%s%s", finding->text, others.text);
	}
}

static void tell(const struct health *health, const struct findings *changed, bool has_ended)
{
	for (size_t first = 0, end = 0; first < changed->count; first = end) {
		const struct finding *last = NULL;
		size_t count = 0;

		for (; end < changed->count &&
		       !strcmp(changed->list[end].kind, changed->list[first].kind);
		     end++) {
			if (acknowledgements_reason(health->setup.acknowledgements,
						    &changed->list[end]))
				continue;
			if (++count < MAX_TOLD_OF_A_KIND)
				tell_one(health, &changed->list[end], has_ended, 0);
			else
				last = &changed->list[end];
		}
		if (last)
			tell_one(health, last, has_ended, count - MAX_TOLD_OF_A_KIND);
	}
}

static bool has_same_faulty(const struct drains *drains, const struct health_check *check)
{
	bool is_same = drains->faulty_count == check->faulty_count;

	for (size_t i = 0; is_same && i < check->faulty_count; i++)
		is_same = same_place(drains->faulty[i], check->faulty[i]);
	return is_same;
}

static void avoid_faulty_links(struct health *health)
{
	struct drains *drains = manager_drains(health->setup.manager);

	if (has_same_faulty(drains, &health->check))
		return;
	free(drains->faulty);
	drains->faulty = health->check.faulty;
	drains->faulty_count = health->check.faulty_count;
	health->check.faulty = NULL;
	manager_follow_drains(health->setup.manager, NULL);
}

static void run_check(void *context)
{
	health_check_run(&((struct health *)context)->check);
}

static void finish_check(void *context)
{
	struct health *health = context;
	struct health_check *check = &health->check;
	struct findings earlier = health->findings;
	uint64_t now_us = loop_now_us(health->setup.loop);

	health->job = NULL;
	health->earliest_us =
		now_us + MIN(PAUSE_PER_DURATION * (now_us - health->started_us), PATIENCE_US);
	health->findings = check->findings;
	check->findings = earlier;
	topology_unref(health->known);
	health->known = topology_ref(check->known);
	history_file_update(health->history_file, check->history, check->has_history_changed,
			    check->known->node_count);
	tell(health, &check->ended, true);
	tell(health, &check->begun, false);
	avoid_faulty_links(health);
	if (check->is_in_charge)
		health->setup.checked(health->setup.context, check->view->topology);
	health_check_clear(check);
	health_update(health);
}

static void start_check(struct health *health)
{
	struct manager *manager = health->setup.manager;
	const struct drains *drains = manager_drains(manager);
	const struct history *history = history_file_current(health->history_file);
	struct health_check *check = &health->check;

	topology_unref(health->checked.topology);
	health->checked = present_inputs(health);
	topology_ref(health->checked.topology);
	*check = (struct health_check){
		.view = view_ref(manager_view(manager)),
		.drains = drains_copy(drains),
		.is_in_charge = health->checked.is_in_charge,
		.may_avoid_links = health->checked.may_avoid_links,
		.time_us = loop_wall_clock_us(health->setup.loop),
		.earlier = &health->findings,
		.history_file = health->history_file,
		.cache = &health->cache,
		.history = history ? history_ref(history) : NULL,
	};
	check->errors = perf_errors(health->setup.perf, &check->error_count);
	check->ipoib =
		ipoib_failures_list(sa_ipoib_failures(manager_sa(manager)), &check->ipoib_count);
	health->outdated_since_us = 0;
	health->started_us = loop_now_us(health->setup.loop);
	health->job = loop_job_submit(health->setup.loop, LOOP_BACKGROUND, run_check, finish_check,
				      health);
}

static void on_timer(void *context)
{
	struct health *health = context;
	uint64_t now_us = loop_now_us(health->setup.loop);

	loop_timer_start(health->timer, POLL_US);
	if (health->job)
		return;
	if (!is_outdated(health)) {
		ipoib_failures_expire(sa_ipoib_failures(manager_sa(health->setup.manager)), now_us);
		return;
	}
	if (!health->outdated_since_us)
		health->outdated_since_us = now_us;
	if (now_us < health->earliest_us)
		loop_timer_start(health->timer, health->earliest_us - now_us);
	else if (!manager_status(health->setup.manager).settled &&
		 now_us < health->outdated_since_us + PATIENCE_US)
		loop_timer_start(health->timer, BUSY_POLL_US);
	else
		start_check(health);
}

/* Planned work is told, but not as a warning. */
static int quieten_planned(void *context, const struct event *event)
{
	const struct drains *drains = manager_drains(context);

	return event->priority == LOG_WARNING && (drains_cover(drains, event->at) ||
						  drains_cover(drains, event->peer)) ?
		       LOG_INFO :
		       event->priority;
}

struct health *health_create(const struct health_setup *setup)
{
	struct health *health = xcalloc(1, sizeof(*health));

	health->setup = *setup;
	health->timer = loop_timer_create(setup->loop, on_timer, health);
	health->history_file = history_file_create(setup->loop, setup->store);
	events_set_priority_filter(manager_events(setup->manager), quieten_planned, setup->manager);
	loop_timer_start(health->timer, 0);
	return health;
}

void health_destroy(struct health *health)
{
	if (!health)
		return;
	events_set_priority_filter(manager_events(health->setup.manager), NULL, NULL);
	loop_job_abandon(health->job);
	loop_timer_destroy(health->timer);
	health_check_clear(&health->check);
	history_file_destroy(health->history_file);
	findings_clear(&health->findings);
	findings_cache_clear(&health->cache);
	topology_unref(health->checked.topology);
	topology_unref(health->known);
	free(health);
}

bool health_update(struct health *health)
{
	if (!is_outdated(health))
		return !health->job;
	loop_timer_start(health->timer, 0);
	return false;
}

const struct findings *health_findings(const struct health *health)
{
	return &health->findings;
}

const struct topology *health_known_topology(const struct health *health)
{
	return health->known;
}

const struct history *health_history(const struct health *health)
{
	return history_file_current(health->history_file);
}

const char *health_failure(const struct health *health)
{
	return history_file_failure(health->history_file);
}
