#include "sm/plan/healing.h"

#include "base/alloc.h"
#include "sm/plan/healing_clock.h"

/*
 * The pause between two moves of healing. It is longer than the default lifetime of a packet, so
 * that packets on the old routes are gone.
 */
#define PAUSE_US MILLISECONDS(1200)

/* Keeping SHARP's pairs on their cables can undo an interim table, and so stop healing for good. */
enum { ROUNDS_WITH_SHARED_CABLES = 3 };

struct healing {
	struct loop *loop;
	struct loop_timer *timer;
	void (*checked)(void *context, const struct route_check *check);
	void *context;
	struct healing_clock clock;
	unsigned int rounds; /* since the fabric last changed */

	struct route_check *next; /* the inputs of the next check, as the last plan left them */
	bool is_installed, needs_audit;
	bool has_moved_routes; /* in the plan that is being written */
	uint64_t earliest_us;  /* when the packets on the routes that healing last moved are gone */
	const struct topology *balanced_for; /* NULL once routes have moved */

	struct loop_job *job;
	struct route_check *running, *offer;
	struct heal_result unfinished; /* the rest of a sequence of interim tables */
	bool is_overdue;	       /* the running check goes on whatever changes */
	bool is_current;	       /* no route has moved since it started */
};

/* Interim tables are not balanced, so a sequence goes on whatever the clock says. */
static uint64_t next_check_us(const struct healing *healing)
{
	return healing->unfinished.sequence.count ? healing->earliest_us :
						    healing_clock_due_us(&healing->clock);
}

static void schedule(struct healing *healing)
{
	uint64_t due_us = next_check_us(healing), now_us = loop_now_us(healing->loop);

	if (due_us == HEALING_NEVER || !healing->is_installed || healing->job || healing->offer ||
	    !healing->next)
		loop_timer_stop(healing->timer);
	else
		loop_timer_start(healing->timer,
				 MAX(MAX(due_us, healing->earliest_us), now_us) - now_us);
}

static void set_balanced_for(struct healing *healing, const struct topology *topology)
{
	topology_unref(healing->balanced_for);
	healing->balanced_for = topology ? topology_ref(topology) : NULL;
}

static void run_check(void *context)
{
	route_check_run(((struct healing *)context)->running);
}

static void on_checked(void *context)
{
	struct healing *healing = context;
	struct route_check *check = healing->running;

	healing->job = NULL;
	healing->running = NULL;
	if (check->cancelled || check->outcome == CHECK_SKIPPED) {
		route_check_destroy(check);
		schedule(healing);
		return;
	}
	if (healing->is_current && check->outcome == CHECK_MEASURED) {
		healing->needs_audit = false;
		if (!check->next_tables)
			set_balanced_for(healing, check->tables->topology);
	}
	if (check->next_tables || check->outcome == CHECK_UNSOUND)
		healing->offer = check;
	schedule(healing);
	healing->checked(healing->context, check);
	if (healing->offer != check)
		route_check_destroy(check);
}

static struct route_check *check_create(const struct tables *tables, const struct config *config,
					const bool *frozen)
{
	struct route_check *check = xcalloc(1, sizeof(*check));

	check->tables = tables_ref(tables);
	check->config = config_ref(config);
	check->frozen = frozen ? xmemdup(frozen, tables->topology->switch_count) : NULL;
	return check;
}

static void start_check(void *context)
{
	struct healing *healing = context;
	const struct route_check *next = healing->next;
	struct route_check *check = check_create(next->tables, next->config, next->frozen);

	check->moved_for_jobs = moved_entries_ref(next->moved_for_jobs);
	check->are_adopted = next->are_adopted;
	check->misses_routes = next->misses_routes;
	check->max_link_load = next->max_link_load;
	check->healed = healing->unfinished;
	healing->unfinished = (struct heal_result){ 0 };
	check->needs_audit = healing->needs_audit;
	check->may_move_shared_cables = healing->rounds >= ROUNDS_WITH_SHARED_CABLES;
	check->balanced_for = healing->balanced_for ? topology_ref(healing->balanced_for) : NULL;
	healing->is_overdue = healing_clock_is_overdue(&healing->clock, loop_now_us(healing->loop));
	healing->is_current = true;
	if (!check->healed.sequence.count)
		healing->clock.is_pending = false;
	healing->running = check;
	healing->job = loop_job_submit(healing->loop, LOOP_HEALING, run_check, on_checked, healing);
}

struct healing *healing_create(struct loop *loop,
			       void (*checked)(void *context, const struct route_check *check),
			       void *context)
{
	struct healing *healing = xcalloc(1, sizeof(*healing));

	healing->loop = loop;
	healing->timer = loop_timer_create(loop, start_check, healing);
	healing->checked = checked;
	healing->context = context;
	return healing;
}

/*
 * A running check is only told to cancel, and ends soon by itself, so the loop never waits for it.
 */
static void drop_results(struct healing *healing)
{
	if (healing->running)
		healing->running->cancelled = true;
	route_check_destroy(healing->offer);
	healing->offer = NULL;
	sequence_clear(&healing->unfinished.sequence);
}

void healing_forget(struct healing *healing)
{
	drop_results(healing);
	route_check_destroy(healing->next);
	set_balanced_for(healing, NULL);
	healing->next = NULL;
	healing->clock = (struct healing_clock){ 0 };
	healing->rounds = 0;
	schedule(healing);
}

void healing_destroy(struct healing *healing)
{
	healing_forget(healing);
	loop_job_abandon(healing->job);
	route_check_destroy(healing->running);
	loop_timer_destroy(healing->timer);
	free(healing);
}

void healing_try_again(struct healing *healing)
{
	if (++healing->rounds < HEAL_MOST_ROUNDS)
		healing_clock_ask(&healing->clock, loop_now_us(healing->loop) + PAUSE_US);
	schedule(healing);
}

void healing_note_taken(struct healing *healing, struct route_check *offer)
{
	if (offer->healed.sequence.count) {
		sequence_clear(&healing->unfinished.sequence);
		healing->unfinished = offer->healed;
		offer->healed.sequence.count = 0;
	} else if (!offer->healed.is_balanced) {
		healing_try_again(healing);
	} else if (!offer->moved_for_jobs) {
		set_balanced_for(healing, offer->next_tables->topology);
	}
	healing->has_moved_routes = true;
}

/* Healing is due again if it was switched on, or if a switch that it had to leave alone is back. */
static bool has_more_freedom(const struct route_check *last, const struct healing_goal *goal)
{
	if (goal->config->options.heal_routes && !last->config->options.heal_routes)
		return true;
	for (uint32_t at = 0;
	     last->frozen && !goal->change.links && at < last->tables->topology->switch_count; at++)
		if (last->frozen[at] && !(goal->frozen && goal->frozen[at]))
			return true;
	return false;
}

void healing_note_goal(struct healing *healing, const struct healing_goal *goal)
{
	struct topology_change change = goal->change;

	if (!healing->next || has_more_freedom(healing->next, goal))
		change.links = true;
	if (goal->origin != ROUTES_KEPT || change.links) {
		set_balanced_for(healing,
				 goal->origin == ROUTES_FRESH ? goal->tables->topology : NULL);
		healing->is_current = false;
	}
	if (goal->origin != ROUTES_KEPT)
		healing->needs_audit = goal->origin == ROUTES_REPAIRED;
	if (goal->origin == ROUTES_FRESH || !goal->config->options.heal_routes ||
	    ((change.links || change.new_host) && !healing->is_overdue))
		drop_results(healing);
	if (change.links || change.new_host)
		sequence_clear(&healing->unfinished.sequence);
	if (change.links || change.end_ports)
		healing->rounds = 0;
	healing_clock_note(&healing->clock, &change, loop_now_us(healing->loop),
			   SECONDS(goal->config->options.link_hold_down), goal->hold_down_end_us);
	if (goal->origin == ROUTES_FRESH)
		healing->clock.is_pending = false;
	route_check_destroy(healing->next);
	healing->next = check_create(goal->tables, goal->config, goal->frozen);
	healing->next->moved_for_jobs = moved_entries_ref(goal->moved_for_jobs);
	healing->next->are_adopted = goal->are_adopted;
	healing->next->misses_routes = goal->misses_routes;
	healing->next->max_link_load = goal->max_link_load;
	healing->is_installed = false;
	schedule(healing);
}

bool healing_note_installed(struct healing *healing)
{
	healing->is_installed = true;
	if (healing->has_moved_routes)
		healing->earliest_us = loop_now_us(healing->loop) + PAUSE_US;
	healing->has_moved_routes = false;
	schedule(healing);
	return healing->offer;
}

uint64_t healing_due_us(const struct healing *healing)
{
	return healing->job || healing->offer ? loop_now_us(healing->loop) : next_check_us(healing);
}

struct route_check *healing_take_offer(struct healing *healing)
{
	struct route_check *offer = healing->is_installed ? healing->offer : NULL;

	if (offer) {
		healing->offer = NULL;
		healing->is_installed = false;
	}
	return offer;
}

void healing_return_offer(struct healing *healing, struct route_check *offer)
{
	healing->offer = offer;
	schedule(healing);
}
