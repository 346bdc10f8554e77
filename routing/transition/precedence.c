/*
 * A mixture of two tables has only two kinds of turns that neither has alone: from an entry's new
 * cable into the next switch's old one, and from its old cable into the next switch's new one.
 * Where the turn set refuses such a turn, one of the two entries is written before the other.
 *
 * A packet that is already queued on the old cable takes the second kind of turn whatever the
 * order. So where that is refused for a route that works, no order without a wait exists.
 */
#include "routing/transition/precedence.h"

#include <string.h>

#include "base/alloc.h"

/* Rules that ask for more steps than this contradict each other. */
enum { MOST_STEPS = ROUTE_MAX_HOPS };

/* Entries are numbered by the place of their block in the patch, and their own in the block. */
struct rule {
	uint32_t first, then;
};

struct precedence {
	const struct wiring *wiring;
	const struct patch *old;
	struct acyclic_turn_set *turn_set;
	struct rule *rules;
	size_t rule_count, rule_capacity;
	bool needs_wait;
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

static void add_rule(struct precedence *order, uint32_t first, uint32_t then, unsigned int lid)
{
	*ARRAY_PUSH(order->rules, order->rule_count, order->rule_capacity) =
		(struct rule){ number_of(order->old, first, lid),
			       number_of(order->old, then, lid) };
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
		order->needs_wait = true;
		return;
	}
	/* Packets on a broken route are not waited for, so it has to stay broken until then. */
	for (unsigned int hops = 0; next != NO_INDEX && hops < ROUTE_MAX_HOPS; hops++) {
		if (changes(order, next, lid))
			add_rule(order, at, next, lid);
		next = wiring_next(wiring, next, old_port(order, next, lid));
	}
}

static void order_new_exit(struct precedence *order, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = order->wiring;
	uint8_t port = new_port(order, at, lid);
	uint32_t next = wiring_next(wiring, at, port);

	if (next == NO_INDEX)
		return;
	if (changes(order, next, lid) && is_refused(order, at, port, old_port(order, next, lid)))
		add_rule(order, next, at, lid);
	if (!patch_route_arrives(order->old, wiring, at, lid))
		return;
	/* A route that works moves only to a switch whose own route works. */
	for (; next != NO_INDEX && !patch_route_arrives(order->old, wiring, next, lid);
	     next = wiring_next(wiring, next, new_port(order, next, lid)))
		if (changes(order, next, lid))
			add_rule(order, next, at, lid);
}

/* The old exits come first, since only a turn of theirs that is refused can rule an order out. */
static bool find_rules(struct precedence *order)
{
	if (!acyclic_is_sound(order->turn_set))
		return false;
	PATCH_FOR_EACH_BLOCK(block, order->old) {
		PATCH_FOR_EACH_DIFFERENCE(lid, order->old, block)
			order_old_exit(order, block->switch_index, lid);
		if (order->needs_wait)
			return false;
	}
	PATCH_FOR_EACH_BLOCK(block, order->old)
		PATCH_FOR_EACH_DIFFERENCE(lid, order->old, block)
			order_new_exit(order, block->switch_index, lid);
	return true;
}

/* Gives each entry the earliest step that the rules allow. Returns how many steps, or 0. */
static unsigned int assign_steps(const struct precedence *order, uint8_t *steps)
{
	unsigned int last = 0;

	for (bool moved = true; moved;) {
		moved = false;
		for (size_t i = 0; i < order->rule_count; i++) {
			const struct rule *rule = &order->rules[i];

			if (steps[rule->then] > steps[rule->first])
				continue;
			steps[rule->then] = steps[rule->first] + 1;
			last = MAX(last, steps[rule->then]);
			if (last == MOST_STEPS)
				return 0;
			moved = true;
		}
	}
	return last + 1;
}

/* Lists the writes of the first few steps. */
static void list_writes(struct transition_step *steps, unsigned int count, const struct patch *old,
			const uint8_t *steps_by_entry)
{
	size_t capacities[MOST_STEPS] = { 0 };

	PATCH_FOR_EACH_BLOCK_IN_ORDER(block, old) {
		const uint8_t *own = steps_by_entry + (block - old->blocks) * LFT_BLOCK_LIDS;

		PATCH_FOR_EACH_DIFFERENCE(lid, old, block) {
			unsigned int step = own[lid % LFT_BLOCK_LIDS];

			if (step < count)
				*ARRAY_PUSH(steps[step].writes, steps[step].count,
					    capacities[step]) = (struct transition_write){
					block->switch_index, (uint16_t)lid,
					tables_row(old->base, block->switch_index)[lid]
				};
		}
	}
}

bool precedence_add_steps(struct transition *transition, const struct patch *old,
			  struct acyclic_turn_set *both, bool ends_transition)
{
	struct precedence order = { .wiring = both->known->wiring, .old = old, .turn_set = both };
	uint8_t *steps_by_entry = xcalloc(old->count, LFT_BLOCK_LIDS);
	unsigned int count = find_rules(&order) ? assign_steps(&order, steps_by_entry) : 0;

	if (count) {
		size_t first = transition->step_count;

		transition->step_count += count;
		transition->steps = xreallocarray(transition->steps, transition->step_count,
						  sizeof(*transition->steps));
		memset(transition->steps + first, 0, count * sizeof(*transition->steps));
		if (count > ends_transition)
			list_writes(transition->steps + first, count - ends_transition, old,
				    steps_by_entry);
	}
	free(steps_by_entry);
	free(order.rules);
	return count;
}
