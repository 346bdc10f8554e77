/* Plays transitions write by write, and looks for loops in every state that they pass through. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/graph/cdg.h"
#include "routing/transition/transition.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

enum { SEEDS = 400, SAMPLES_PER_STEP = 2 };

struct tally {
	unsigned int ordered, dropping, partial, undrained;
};

struct play {
	unsigned int seed;
	struct rng rng;
	const struct tables *old, *new;
	const bool *frozen;
	struct transition transition;
	struct tables *now;
	struct tables *queued; /* the entries that worked until a step since the last drain */
	bool has_queued;
	struct cdg *waits; /* all dependencies since then, by port index */
	bool is_safe;	   /* no loop is left of the old tables */
};

static size_t entry_count(const struct tables *tables)
{
	return (size_t)tables->topology->switch_count * tables->stride;
}

/* The rows of one with the plan of another. */
static struct tables *copy_rows(const struct tables *rows, const struct tables *model)
{
	struct tables *copy = tables_carry_over(model, model->topology);

	memcpy(copy->ports, rows->ports, entry_count(rows));
	return copy;
}

/* The port by which a switch sends a LID to another switch, or NO_INDEX. */
static uint32_t exit_of(const struct tables *tables, uint32_t at, unsigned int lid)
{
	const struct node *node = topology_switch(tables->topology, at);
	unsigned int number = tables_port(tables, at, lid);

	if (number > node->port_count ||
	    topology_peer_switch(tables->topology, node->first_port + number) == NO_INDEX)
		return NO_INDEX;
	return node->first_port + number;
}

/* Of packets that take one hop by first and the next by second. False at a cycle. */
static bool add_waits(struct cdg *waits, const struct tables *first, const struct tables *second)
{
	for (size_t i = 0; i < entry_count(first); i++) {
		unsigned int lid = (unsigned int)(i % first->stride);
		uint32_t from = exit_of(first, (uint32_t)(i / first->stride), lid);

		if (from == NO_INDEX)
			continue;
		uint32_t to = exit_of(second, topology_peer_switch(first->topology, from), lid);

		if (to != NO_INDEX && !cdg_try_add(waits, from, to))
			return false;
	}
	return true;
}

/* On one VL this covers every order of the writes at once. */
static void check_mixture(struct play *play, const struct tables *next)
{
	const struct tables *sides[] = { play->now, next, play->queued };

	for (size_t first = 0; first < 3; first++)
		for (size_t second = 0; second < 2; second++)
			REQUIRE(play->seed, add_waits(play->waits, sides[first], sides[second]));
}

static void check_sample(struct play *play, const struct tables *next)
{
	struct tables *sample = copy_rows(play->now, play->new);
	bool is_lossless = !play->transition.invalidated && !play->transition.partial;

	for (size_t i = 0; i < entry_count(sample); i++)
		if (rng_below(&play->rng, 2))
			sample->ports[i] = next->ports[i];
	for (uint32_t at = 0; at < sample->topology->switch_count; at++) {
		for (unsigned int lid = 1; lid <= sample->topology->top_lid; lid++) {
			int fate = route_fate(sample, at, lid);

			REQUIRE(play->seed, fate != -ELOOP);
			REQUIRE(play->seed, !fate || !is_lossless ||
						    route_fate(play->old, at, lid) ||
						    route_fate(play->new, at, lid));
		}
	}
	if (sample->vl_plan)
		REQUIRE(play->seed, !walk_all_pairs(sample, 0).loop_all);
	tables_unref(sample);
}

static void drain(struct play *play)
{
	cdg_destroy(play->waits);
	tables_unref(play->queued);
	play->waits = cdg_create(play->now->topology->port_count);
	play->queued = tables_create(play->now->topology);
	play->has_queued = false;
}

static void note_queued(struct play *play, const struct tables *next)
{
	for (size_t i = 0; i < entry_count(next); i++) {
		if (play->now->ports[i] == next->ports[i] ||
		    route_fate(play->now, (uint32_t)(i / next->stride),
			       (unsigned int)(i % next->stride)))
			continue;
		play->queued->ports[i] = play->now->ports[i];
		play->has_queued = true;
	}
}

static void play_step(struct play *play, size_t index)
{
	const struct transition_step *step = &play->transition.steps[index];
	bool is_rest = index + 1 == play->transition.step_count && !play->transition.partial;
	struct tables *next = copy_rows(is_rest ? play->new : play->now, play->new);
	bool only_drops = !is_rest;

	REQUIRE(play->seed, !is_rest || !step->count);
	for (size_t i = 0; i < step->count; i++) {
		const struct transition_write *write = &step->writes[i];

		REQUIRE(play->seed, !play->frozen || !play->frozen[write->switch_index]);
		tables_row(next, write->switch_index)[write->lid] = write->port;
		only_drops &= write->port == NO_ROUTE;
	}
	if (step->waits_first || !play->has_queued)
		drain(play);
	/* Loops of the old tables must go before anything is added. */
	if (play->is_safe || !only_drops) {
		if (!next->vl_plan)
			check_mixture(play, next);
		for (int i = 0; i < SAMPLES_PER_STEP; i++)
			check_sample(play, next);
	}
	note_queued(play, next);
	tables_unref(play->now);
	play->now = next;
}

static void play_transition(unsigned int seed, const struct tables *old, const struct tables *new,
			    const bool *frozen, struct tally *tally)
{
	struct play play = {
		.seed = seed, .rng = { seed }, .old = old, .new = new, .frozen = frozen
	};

	transition_plan(&play.transition, old, new, frozen, 1);
	play.now = copy_rows(old, new);
	drain(&play);
	play.is_safe = add_waits(play.waits, old, old);
	drain(&play);
	REQUIRE(seed, play.transition.step_count > 0);
	for (size_t i = 0; i < play.transition.step_count; i++)
		play_step(&play, i);
	tally->dropping += play.transition.invalidated > 0;
	tally->partial += play.transition.partial;
	if (play.transition.step_count > 1 && !play.transition.invalidated) {
		tally->ordered++;
		tally->undrained += !play.transition.steps[1].waits_first;
	}
	transition_clear(&play.transition);
	cdg_destroy(play.waits);
	tables_unref(play.queued);
	tables_unref(play.now);
}

/* A loop within the frozen switch itself is beyond anyone's reach. */
static void freeze_one(struct tables *old, bool *frozen, struct rng *rng)
{
	uint32_t at = rng_below(rng, old->topology->switch_count);

	frozen[at] = true;
	for (unsigned int lid = 0; lid < old->stride; lid++)
		if (exit_of(old, at, lid) != NO_INDEX &&
		    topology_peer_switch(old->topology, exit_of(old, at, lid)) == at)
			tables_row(old, at)[lid] = NO_ROUTE;
}

enum start { AFTER_MISHAP, FROM_OTHER_ENGINE, FROM_NOISE };

static struct tally play_many(enum start start, bool freezes)
{
	struct tally tally = { 0 };

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct rng rng = { ~(uint64_t)seed };
		struct routing_options options = mishap_options(&rng);
		struct topology *whole = random_fabric(seed);
		struct topology *after = mishap_apply(whole, rng_below(&rng, MISHAP_KINDS), &rng);
		const struct tables *first =
			mishap_route(whole, &options, NULL, ROUTING_FRESH).tables;
		struct tables *old = tables_carry_over(first, after);
		bool *frozen = xcalloc(after->switch_count, sizeof(*frozen));

		if (start == FROM_OTHER_ENGINE)
			options = mishap_options(&rng);
		const struct tables *new =
			mishap_route(after, &options, first,
				     start == AFTER_MISHAP ? ROUTING_REPAIR : ROUTING_FRESH)
				.tables;

		for (size_t i = 0; start == FROM_NOISE && i < entry_count(old); i++)
			if (!rng_below(&rng, 16))
				old->ports[i] = (uint8_t)rng_below(&rng, 12);
		freeze_one(old, frozen, &rng);
		play_transition(seed, old, new, freezes ? frozen : NULL, &tally);
		free(frozen);
		tables_unref(new);
		tables_unref(old);
		tables_unref(first);
		topology_unref(after);
		topology_unref(whole);
	}
	print_message("of %d: %u in order (%u with no wait), %u drop routes, %u partial\n", SEEDS,
		      tally.ordered, tally.undrained, tally.dropping, tally.partial);
	return tally;
}

static void repairs_go_in_without_loops_and_seldom_drop_a_route(void **state)
{
	struct tally tally = play_many(AFTER_MISHAP, false);

	assert_true(tally.undrained > 0 && tally.ordered > tally.undrained);
	assert_true(tally.dropping < SEEDS / 10);
}

static void another_engine_takes_over_without_loops(void **state)
{
	struct tally tally = play_many(FROM_OTHER_ENGINE, false);

	assert_true(tally.ordered > 0 && tally.dropping > 0);
}

static void loops_of_old_tables_go_first(void **state)
{
	assert_true(play_many(FROM_NOISE, false).dropping > 0);
}

static void frozen_switches_are_not_written_and_close_no_loop(void **state)
{
	assert_true(play_many(FROM_OTHER_ENGINE, true).partial > SEEDS / 2);
	assert_true(play_many(FROM_NOISE, true).partial > SEEDS / 2);
}

static void empty_or_equal_tables_take_one_step(void **state)
{
	struct topology *topology = random_fabric(1);
	struct routing_options options = { 0 };
	const struct tables *new = mishap_route(topology, &options, NULL, ROUTING_FRESH).tables;
	const struct tables *olds[] = { tables_create(topology), tables_ref(new) };

	for (size_t i = 0; i < ARRAY_SIZE(olds); i++) {
		struct transition transition;

		transition_plan(&transition, olds[i], new, NULL, 1);
		assert_int_equal(transition.step_count, 1);
		assert_false(transition.steps[0].count || transition.steps[0].waits_first ||
			     transition.partial || transition.invalidated);
		transition_clear(&transition);
		tables_unref(olds[i]);
	}
	tables_unref(new);
	topology_unref(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repairs_go_in_without_loops_and_seldom_drop_a_route),
		cmocka_unit_test(another_engine_takes_over_without_loops),
		cmocka_unit_test(loops_of_old_tables_go_first),
		cmocka_unit_test(frozen_switches_are_not_written_and_close_no_loop),
		cmocka_unit_test(empty_or_equal_tables_take_one_step),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
