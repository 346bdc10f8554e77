/* The state that lasts between repairs must stay what a count of the whole tables would give. */
#include <string.h>

#include "analysis/reachable_topology.h"
#include "base/alloc.h"
#include "routing/multicast/multicast.h"
#include "routing/repair/change_proof.h"
#include "routing/repair/state.h"
#include "routing/transition/transition.h"
#include "routing/verify/verify.h"
#include "tests/support/mishap.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

enum { SEEDS = 200, CHANGES = 10, MOST_MISHAPS = 4 };

static const struct routing_options defaults = { .threads = 1 };

/* The whole fabric after a few mishaps, with only what can still be discovered. */
static struct topology *damage(const struct topology *whole, struct rng *rng)
{
	struct topology *damaged = topology_copy(whole);

	for (uint32_t left = rng_below(rng, MOST_MISHAPS); left; left--) {
		struct topology *worse = mishap_apply(damaged, rng_below(rng, MISHAP_KINDS), rng);

		topology_unref(damaged);
		damaged = worse;
	}

	struct topology *reachable = reachable_topology_create(damaged, NO_INDEX);

	topology_index_lids(reachable);
	topology_unref(damaged);
	return reachable;
}

static void check_counts(unsigned int seed, const struct routing_state *state)
{
	struct routing_state *counted = routing_state_create(state->tables, &defaults);
	size_t slots = state->wiring->slot_count;

	REQUIRE(seed, !memcmp(state->loads, counted->loads, slots * sizeof(*state->loads)));
	REQUIRE(seed, !memcmp(state->turns.counts, counted->turns.counts,
			      slots * state->turns.width * sizeof(*state->turns.counts)));
	routing_state_destroy(counted);
}

static void check_order_of_writes(unsigned int seed, struct routing_state *state)
{
	struct tables *old = tables_carry_over(state->before, state->tables->topology);
	struct transition scanned, counted;

	transition_plan(&scanned, old, state->tables, NULL, 1);
	transition_plan_patch(&counted, &(struct transition_request){ .old = &state->undo,
								      .counted = &state->turns,
								      .both = state->both_turns,
								      .threads = 1 });
	REQUIRE(seed, scanned.block_count == counted.block_count);
	for (size_t i = 0; i < counted.block_count; i++) {
		const struct transition_block *block = &counted.blocks[i];

		memcpy(tables_row(old, block->switch_index) + block->first_lid,
		       tables_row(state->tables, block->switch_index) + block->first_lid,
		       LFT_BLOCK_LIDS);
	}
	REQUIRE(seed, !memcmp(old->ports, state->tables->ports,
			      (size_t)old->topology->switch_count * old->stride));
	transition_clear(&scanned);
	transition_clear(&counted);
	tables_unref(old);
}

static void loads_and_turns_follow_any_history(void **unused)
{
	unsigned int followed = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct topology *whole = random_fabric(seed);
		struct routing_state *state = NULL;
		const struct tables *tables = NULL;
		struct rng rng = { seed };

		for (int change = 0; change < CHANGES; change++) {
			struct topology *topology = damage(whole, &rng);
			struct routing_request request = { { topology, &defaults, tables, NULL },
							   ROUTING_REPAIR,
							   &state };
			struct routing_result result;

			assert_int_equal(routing_run(&request, &result, NULL), 0);
			tables_unref(tables);
			tables = result.tables;

			struct walk_report walk = walk_all_pairs(tables, 0);

			REQUIRE(seed, walk_is_sound(&walk) && verify_is_sound(tables, 1));
			REQUIRE(seed, multicast_reserve_turns(NULL, tables));
			if (state && state->before) {
				check_order_of_writes(seed, state);
				check_counts(seed, state);
				followed++;
			}
			topology_unref(topology);
		}
		routing_state_destroy(state);
		tables_unref(tables);
		topology_unref(whole);
	}
	print_message("%u of %d changes were followed without a scan\n", followed,
		      SEEDS * (CHANGES - 1));
	assert_true(followed > SEEDS * CHANGES / 2);
}

/* The verifier, and walking every pair, must agree with the proof of each change. */
static void tables_with_a_vl_plan_follow_their_changes_too(void **unused)
{
	unsigned int followed = 0;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		static const char *const engines[] = { "torus-2QoS,dragonfly,lash", "dfsssp" };
		struct routing_options options = { .engines = engines[seed % 2],
						   .vls = 8,
						   .threads = 1 };
		struct topology *whole = random_fabric(seed);
		struct routing_state *state = NULL;
		const struct tables *tables = NULL;
		struct rng rng = { seed };

		for (int change = 0; change < CHANGES && (!tables || tables->vl_plan); change++) {
			struct topology *topology = damage(whole, &rng);
			struct routing_request request = { { topology, &options, tables, NULL },
							   ROUTING_REPAIR,
							   &state };
			struct routing_result result;

			assert_int_equal(routing_run(&request, &result, NULL), 0);
			tables_unref(tables);
			tables = result.tables;
			topology_unref(topology);
			if (!state || !state->before || !tables->vl_plan)
				continue;

			struct walk_report walk = walk_all_pairs(tables, 0);

			REQUIRE(seed, walk_is_sound(&walk) && verify_is_sound(tables, 1));
			followed++;
		}
		routing_state_destroy(state);
		tables_unref(tables);
		topology_unref(whole);
	}
	print_message("%u changes were followed without a scan\n", followed);
	assert_true(followed > SEEDS / 2);
}

/* With one entry set at random, the proof of a change must say what the verifier does. */
static void the_proof_of_a_change_finds_every_lost_route(void **unused)
{
	unsigned int refused = 0, accepted = 0;

	for (unsigned int seed = 0; seed < 4 * SEEDS; seed++) {
		struct rng rng = { seed };
		struct topology *whole = random_fabric(seed), *before = damage(whole, &rng);
		struct topology *after = mishap_apply(before, CABLE_CUT, &rng);
		const struct tables *old =
			mishap_route(before, &defaults, NULL, ROUTING_FRESH).tables;
		const struct tables *repaired =
			mishap_route(after, &defaults, old, ROUTING_REPAIR).tables;
		struct tables *new = tables_copy(repaired),
			      *carried = tables_carry_over(old, after);
		struct wiring *wirings[] = { wiring_create(before, 1), wiring_create(after, 1) };
		struct delta delta = delta_create(wirings[0], wirings[1]);
		uint32_t at = rng_below(&rng, after->switch_count),
			 lid = 1 + rng_below(&rng, after->top_lid);
		struct verdict verdict;

		/* A repair may forget a row, or set a wrong entry. */
		if (seed % 2)
			memcpy(tables_row(new, at), tables_row(carried, at), new->stride);
		else
			tables_row(new, at)[lid] = (uint8_t)rng_below(&rng, wirings[1]->width);

		struct patch undo = patch_compare(carried, new);

		verify_tables(new, NULL, &verdict);
		if (wirings[1]->component_count == 1) {
			REQUIRE(seed, change_delivers(&delta, &undo) == !verdict.missing_routes);
			++*(verdict.missing_routes ? &refused : &accepted);
		}
		verdict_clear(&verdict);
		patch_clear(&undo);
		delta_clear(&delta);
		wiring_destroy(wirings[0]);
		wiring_destroy(wirings[1]);
		tables_unref(new);
		tables_unref(carried);
		tables_unref(repaired);
		tables_unref(old);
		topology_unref(after);
		topology_unref(before);
		topology_unref(whole);
	}
	assert_true(refused > SEEDS / 2 && accepted > SEEDS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loads_and_turns_follow_any_history),
		cmocka_unit_test(tables_with_a_vl_plan_follow_their_changes_too),
		cmocka_unit_test(the_proof_of_a_change_finds_every_lost_route),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
