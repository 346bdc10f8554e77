/*
 * A mixture of two tables has only two kinds of turns that neither has alone: from an entry's new
 * cable into the next switch's old one, and from its old cable into the next switch's new one.
 * Where the turn set refuses such a turn, one of the two entries is written before the other.
 *
 * These rules cannot contradict each other. Rank the cables so that all admitted turns lead upward.
 * A refused turn of the first kind means that the next switch moves to a higher rank, and it goes
 * first. One of the second kind means that it moves to a lower rank, and it goes last.
 */
#include "routing/transition/precedence.h"

#include "base/alloc.h"

/* A write's time is the number of waits for queued packets before it, and its step since then. */
enum { STEPS_PER_WAIT = 64, MOST_WAITS = 64, MOST_TIMES = STEPS_PER_WAIT * MOST_WAITS };

/* Entries are numbered by the place of their block in the patch, and their own in the block. */
struct rule {
	uint32_t first, then;
	bool waits; /* the packets that the first entry's old port has sent must be gone */
};

struct precedence {
	const struct wiring *wiring;
	const struct patch *old;
	struct acyclic_turn_set *turn_set;
	struct rule *rules;
	size_t rule_count, rule_capacity;
	bool any_waits, host_is_cut_off;
};

static uint8_t old_port(const struct precedence *order, uint32_t at, unsigned int lid)
{
	return *patch_entry(order->old, at, lid);
}

static uint8_t new_port(const struct precedence *order, uint32_t at, unsigned int lid)
{
	return tables_row(order->old->base, at)[lid];
}

static bool changes(const struct precedence *order, uint32_t at, unsigned int lid)
{
	return old_port(order, at, lid) != new_port(order, at, lid);
}

static uint32_t number_of(const struct patch *old, uint32_t at, unsigned int lid)
{
	return old->places[patch_block_number(old, at, lid)] * LFT_BLOCK_LIDS +
	       lid % LFT_BLOCK_LIDS;
}

static void add_rule(struct precedence *order, uint32_t first, uint32_t then, unsigned int lid,
		     bool waits)
{
	*ARRAY_PUSH(order->rules, order->rule_count, order->rule_capacity) =
		(struct rule){ number_of(order->old, first, lid), number_of(order->old, then, lid),
			       waits };
	order->any_waits |= waits;
}

/* For a port that leads to a switch, and a port of that switch. */
static bool is_refused(const struct precedence *order, uint32_t at, uint8_t port, uint8_t then)
{
	const struct wiring *wiring = order->wiring;
	uint32_t next = wiring_next(wiring, at, port);

	return wiring_next(wiring, next, then) != NO_INDEX &&
	       !acyclic_admit(order->turn_set, (struct turn){ wiring_slot(wiring, at, port),
							      wiring_slot(wiring, next, then) });
}

static void order_old_exit(struct precedence *order, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = order->wiring;
	uint8_t port = old_port(order, at, lid);
	uint32_t next = wiring_next(wiring, at, port);

	if (next == NO_INDEX || !changes(order, next, lid) ||
	    !is_refused(order, at, port, new_port(order, next, lid)))
		return;
	if (patch_route_arrives(order->old, wiring, at, lid)) {
		add_rule(order, at, next, lid, true);
		return;
	}
	/* Packets on a broken route are not waited for, so it has to stay broken until then. */
	for (; next != NO_INDEX; next = wiring_next(wiring, next, old_port(order, next, lid)))
		if (changes(order, next, lid))
			add_rule(order, at, next, lid, false);
}

static void order_new_exit(struct precedence *order, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = order->wiring;
	uint8_t port = new_port(order, at, lid);
	uint32_t next = wiring_next(wiring, at, port);

	if (next == NO_INDEX)
		return;
	if (changes(order, next, lid) && is_refused(order, at, port, old_port(order, next, lid)))
		add_rule(order, next, at, lid, false);
	if (!patch_route_arrives(order->old, wiring, at, lid)) {
		order->host_is_cut_off |= wiring_is_host_lid(wiring, lid);
		return;
	}
	/* A route that works moves only to a switch whose own route works. */
	for (; next != NO_INDEX && !patch_route_arrives(order->old, wiring, next, lid);
	     next = wiring_next(wiring, next, new_port(order, next, lid)))
		if (changes(order, next, lid))
			add_rule(order, next, at, lid, false);
}

/* The old exits come first, since a turn of theirs that is refused costs a wait. */
static void find_rules(struct precedence *order)
{
	PATCH_FOR_EACH_BLOCK(block, order->old)
		PATCH_FOR_EACH_DIFFERENCE(lid, order->old, block)
			order_old_exit(order, block->switch_index, lid);
	PATCH_FOR_EACH_BLOCK(block, order->old)
		PATCH_FOR_EACH_DIFFERENCE(lid, order->old, block)
			order_new_exit(order, block->switch_index, lid);
}

/* Gives each entry the earliest time that the rules allow. False if they form a cycle. */
static bool find_times(const struct precedence *order, uint16_t *times)
{
	for (unsigned int pass = 0; pass < STEPS_PER_WAIT - 1; pass++) {
		bool moved = false;

		for (const struct rule *rule = order->rules;
		     rule < order->rules + order->rule_count; rule++) {
			unsigned int earliest =
				(times[rule->first] | (rule->waits ? STEPS_PER_WAIT - 1 : 0)) + 1U;

			if (earliest >= MOST_TIMES)
				return false;
			moved |= times[rule->then] < earliest;
			times[rule->then] = (uint16_t)MAX(times[rule->then], earliest);
		}
		if (!moved)
			return true;
	}
	return false;
}

/* Makes a step for each time that some entry has, and turns times into indices of steps. */
static void create_steps(struct transition *transition, const struct precedence *order,
			 const uint16_t *times, uint16_t *steps_by_time)
{
	bool is_used[MOST_TIMES] = { true };
	size_t capacity = 0;

	for (size_t i = 0; i < order->rule_count; i++)
		is_used[times[order->rules[i].then]] = true;
	for (unsigned int time = 0, last = 0; time < MOST_TIMES; time++) {
		if (!is_used[time])
			continue;
		steps_by_time[time] = (uint16_t)transition->step_count;
		ARRAY_PUSH(transition->steps, transition->step_count, capacity)->drain_first =
			time / STEPS_PER_WAIT != last / STEPS_PER_WAIT;
		last = time;
	}
}

static void list_writes(struct transition *transition, const struct precedence *order,
			const uint16_t *times)
{
	const struct patch *old = order->old;
	uint16_t steps_by_time[MOST_TIMES];

	create_steps(transition, order, times, steps_by_time);

	size_t *capacities = xcalloc(transition->step_count, sizeof(*capacities));

	for (size_t i = 0; transition->step_count > 1 && i < transition->block_count; i++) {
		uint32_t at = transition->blocks[i].switch_index;
		uint32_t first = number_of(old, at, transition->blocks[i].first_lid);
		const struct patch_block *block = &old->blocks[first / LFT_BLOCK_LIDS];

		PATCH_FOR_EACH_DIFFERENCE(lid, old, block) {
			size_t index = steps_by_time[times[first + lid % LFT_BLOCK_LIDS]];
			struct transition_step *step = &transition->steps[index];

			if (index + 1 < transition->step_count)
				*ARRAY_PUSH(step->writes, step->count, capacities[index]) =
					(struct transition_write){ at, (uint16_t)lid,
								   new_port(order, at, lid) };
		}
	}
	free(capacities);
}

bool precedence_add_steps(struct transition *transition, const struct patch *old,
			  struct acyclic_turn_set *both)
{
	struct precedence order = { .wiring = both->known->wiring, .old = old, .turn_set = both };

	find_rules(&order);

	uint16_t *times =
		xcalloc(order.rule_count ? old->count * LFT_BLOCK_LIDS : 0, sizeof(*times));
	bool has_order = !(order.any_waits && order.host_is_cut_off) && find_times(&order, times);

	if (has_order)
		list_writes(transition, &order, times);
	free(times);
	free(order.rules);
	return has_order;
}
