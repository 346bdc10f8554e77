/* The acyclic dependency graph, against a matrix that is searched in full for every question. */
#include "routing/graph/cdg.h"

#include "base/rng.h"
#include "tests/support/test.h"

enum { CHANNELS = 70, STEPS = 3000, SEEDS = 8 };

struct model {
	uint32_t uses[CHANNELS][CHANNELS];
};

static bool model_reaches(const struct model *model, uint32_t from, uint32_t to)
{
	uint32_t queue[CHANNELS] = { from }, count = 1;
	bool seen[CHANNELS] = { false };

	seen[from] = true;
	for (uint32_t head = 0; head < count; head++) {
		for (uint32_t next = 0; next < CHANNELS; next++) {
			if (model->uses[queue[head]][next] && !seen[next]) {
				seen[next] = true;
				queue[count++] = next;
			}
		}
	}
	return seen[to];
}

static void refuses_exactly_what_closes_a_cycle(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct cdg *cdg = cdg_create(CHANNELS);
		struct model model = { 0 };
		struct rng rng = { seed };

		for (int step = 0; step < STEPS; step++) {
			uint32_t from = rng_below(&rng, CHANNELS), to = rng_below(&rng, CHANNELS);

			if (model.uses[from][to] && rng_below(&rng, 4)) {
				cdg_remove(cdg, from, to);
				model.uses[from][to]--;
				continue;
			}
			bool safe = !model_reaches(&model, to, from);

			if (cdg_try_add(cdg, from, to) != safe)
				fail_msg("seed %d, step %d", (int)seed, step);
			model.uses[from][to] += safe;
		}
		cdg_destroy(cdg);
	}
}

/* Each channel moves into the gap that the one before it left, until there is none. */
static void stays_exact_when_ranks_crowd(void **state)
{
	enum { LAST = 200 };
	struct cdg *cdg = cdg_create(LAST + 1);

	assert_true(cdg_try_add(cdg, 0, LAST));
	for (uint32_t channel = 1; channel < LAST; channel++) {
		assert_true(cdg_try_add(cdg, channel, LAST));
		assert_true(cdg_try_add(cdg, channel - 1, channel));
	}
	for (uint32_t channel = 1; channel <= LAST; channel++) {
		assert_false(cdg_try_add(cdg, channel, channel - 1));
		assert_false(cdg_try_add(cdg, channel, 0));
	}
	cdg_destroy(cdg);
}

static void sorts_loaded_dependencies(void **state)
{
	struct cdg *cdg = cdg_create(3);

	cdg_load(cdg, 2, 1, 5);
	cdg_load(cdg, 1, 0, 1);
	assert_true(cdg_sort(cdg));
	assert_false(cdg_try_add(cdg, 0, 2));
	cdg_load(cdg, 0, 2, 1);
	assert_false(cdg_sort(cdg));
	cdg_destroy(cdg);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refuses_exactly_what_closes_a_cycle),
		cmocka_unit_test(stays_exact_when_ranks_crowd),
		cmocka_unit_test(sorts_loaded_dependencies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
