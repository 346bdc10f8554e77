/* Every engine on thousands of damaged fabrics, judged by a walker that trusts none of them. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "routing/engines/registry.h"
#include "routing/routing.h"
#include "routing/verify/verify.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

enum {
	FABRICS = 2000,
	MAX_ENGINES = 32,
	/* An engine that declined everything would otherwise pass. */
	FEWEST_SOUND = 100,
	/* How often a refusal is followed through the driver, to the engine that takes over. */
	FALLBACK_PERIOD = 8,
};

struct trial {
	unsigned int seed;
	const struct routing_engine *engine;
	struct routing_options options;
	struct routing_input input;
};

#define require(trial, condition)                                                         \
	do {                                                                              \
		if (!(condition))                                                         \
			fail_msg("seed %u, %s: %s", (trial)->seed, (trial)->engine->name, \
				 #condition);                                             \
	} while (0)

static struct routing_options random_options(unsigned int seed)
{
	static const unsigned int vls[] = { 1, 1, 2, 4, 8, 15 };
	struct rng rng = { ~(uint64_t)seed };
	struct routing_options options = { .threads = 1 };

	options.vls = vls[rng_below(&rng, ARRAY_SIZE(vls))];
	options.qos_levels = rng_below(&rng, 4) ? 1 : 2;
	return options;
}

/* Whether the tables are sound, on which the verifier and the walker must agree. */
static bool judge(const struct trial *trial, const struct tables *tables)
{
	struct walk_report walk = walk_all_pairs(tables, 0);
	struct verdict verdict;

	verify_tables(tables, &(struct verify_options){ .threads = 1 }, &verdict);
	require(trial, !verdict.missing_routes == !walk.lost_pairs);
	require(trial, !verdict.unreachable_host_pairs == !walk.lost_host_pairs);
	require(trial, !verdict.loop_hosts.length == !walk.loop_hosts);
	require(trial, !verdict.loop_all.length == !walk.loop_all);
	verdict_clear(&verdict);
	require(trial, !walk.narrow_hops);
	require(trial, walk.vls < 1U << trial->options.vls);
	if (tables->vl_plan && trial->options.qos_levels > 1) {
		struct walk_report second = walk_all_pairs(tables, 1);

		require(trial, walk_is_sound(&second) == walk_is_sound(&walk));
		require(trial, second.vls < 1U << trial->options.vls && !(second.vls & walk.vls));
	}
	return walk_is_sound(&walk);
}

/* Then the proof also covers replies, which take the SL of the request. */
static bool has_same_sls_both_ways(const struct tables *tables)
{
	const struct topology *topology = tables->topology;

	for (uint32_t i = 0; tables->vl_plan && i < topology->end_port_count; i++)
		for (uint32_t k = 0; k < i; k++) {
			uint32_t one = topology->end_ports[i], other = topology->end_ports[k];
			unsigned int there = topology->ports[other].lid,
				     back = topology->ports[one].lid;
			struct route route;

			if (tables_path_sl(tables, one, there, 0) !=
				    tables_path_sl(tables, other, back, 0) &&
			    !tables_walk(tables, one, there, &route))
				return false;
		}
	return true;
}

static void check_fallback(struct trial *trial)
{
	struct routing_result result;

	trial->options.engines = trial->engine->name;
	require(trial,
		!routing_run(&(struct routing_request){ .input = trial->input }, &result, NULL));
	require(trial, result.fell_back && strstr(result.reason.text, trial->engine->name));
	require(trial, judge(trial, result.tables));
	trial->options.engines = NULL;
	tables_unref(result.tables);
}

/* True if the engine's own tables are sound. */
static bool run_trial(struct trial *trial)
{
	struct tables *tables = tables_create_unfilled(trial->input.topology);
	const struct routing_engine *chosen;
	struct error why;

	/* An entry that the engine forgets leads to the switch itself, and so shows as lost. */
	memset(tables->ports, 0, (size_t)tables->topology->switch_count * tables->stride);
	int status = routing_engine_run(trial->engine, &trial->input, tables, &chosen, &why);
	bool sound = !status && judge(trial, tables);

	require(trial, !sound || has_same_sls_both_ways(tables) ||
			       (trial->engine != &auto_engine && strstr(why.text, "one way")));
	tables_unref(tables);
	require(trial, !status || (status == -ENOTSUP && why.text[0]));
	require(trial, sound || (trial->engine != &auto_engine && trial->engine != &nue_engine));
	if (!sound && (!status || trial->seed % FALLBACK_PERIOD == 0))
		check_fallback(trial);
	return sound;
}

static void every_engine_is_sound_or_refused_with_a_reason(void **state)
{
	unsigned int sound[MAX_ENGINES] = { 0 };

	for (unsigned int seed = 0; seed < FABRICS; seed++) {
		struct topology *topology = random_fabric(seed);
		struct trial trial = {
			.seed = seed,
			.options = random_options(seed),
			.input = { .topology = topology, .options = &trial.options },
		};

		for (size_t i = 0; (trial.engine = routing_engines[i]); i++)
			sound[i] += run_trial(&trial);
		topology_unref(topology);
	}
	for (size_t i = 0; routing_engines[i]; i++) {
		print_message("%-10s sound on %4u of %d\n", routing_engines[i]->name, sound[i],
			      FABRICS);
		assert_true(sound[i] >= FEWEST_SOUND || routing_engines[i] == &file_engine);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_engine_is_sound_or_refused_with_a_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
