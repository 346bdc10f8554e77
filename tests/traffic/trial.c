#include "tests/traffic/trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "fabric/lids.h"
#include "routing/routing.h"
#include "tests/traffic/census.h"

int trial_set_up(void **state)
{
	*state = xcalloc(1, sizeof(struct trial));
	return 0;
}

static void clear(struct trial *trial)
{
	traffic_result_clear(&trial->result);
	tables_unref(trial->tables);
	topology_unref(trial->topology);
	*trial = (struct trial){ 0 };
}

int trial_tear_down(void **state)
{
	clear(*state);
	free(*state);
	return 0;
}

void trial_route(struct trial *trial, struct topology *topology, const char *engine,
		 unsigned int vls)
{
	struct routing_options options = {
		.engines = engine, .vls = vls, .threads = 1, .allow_credit_loops = true
	};
	struct routing_request request = { .input = { topology, &options } };
	struct routing_result routed;

	clear(trial);
	lids_assign(topology, &(struct lid_rules){ 0 });
	assert_int_equal(routing_run(&request, &routed, NULL), 0);
	assert_false(routed.fell_back);
	trial->topology = topology;
	trial->tables = routed.tables;
}

void trial_build(struct trial *trial, const char *recipe, const char *engine, unsigned int vls)
{
	char *words = xstrdup(recipe), *rest = words;
	struct recipe parsed = { .shape = strsep(&rest, " "), .seed = 1 };
	struct topology *topology;
	struct error error;

	for (unsigned int i = 0; rest; i++)
		parsed.sizes[i] = (unsigned int)strtoul(strsep(&rest, " "), NULL, 10);
	if (generate_fabric(&parsed, &topology, &error))
		fail_msg("%s", error.text);
	free(words);
	trial_route(trial, topology, engine, vls);
}

static int create(struct trial *trial, const char *settings, struct traffic **traffic)
{
	char *copy = xstrdup(settings), *rest = copy;
	const char *classes[TRAFFIC_MAX_CLASSES];
	struct traffic_setup setup;
	size_t count = 0;

	traffic_setup_init(&setup);
	int status = traffic_setup_apply(&setup, strsep(&rest, "|"), &trial->refusal);

	while (rest)
		classes[count++] = strsep(&rest, "|");
	if (!status && count)
		status = traffic_setup_classes(&setup, classes, count, &trial->refusal);
	free(copy);

	struct data_path path = { .tables = trial->tables,
				  .jobs = trial->job,
				  .job_count = trial->job != NULL };

	return status ? status : traffic_create(&path, &setup, traffic, &trial->refusal);
}

const struct traffic_result *trial_run(struct trial *trial, const char *format, ...)
{
	struct traffic *traffic = NULL;
	double samples = 0, messages = 0;
	char settings[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(settings, sizeof(settings), format, arguments);
	va_end(arguments);
	if (create(trial, settings, &traffic))
		fail_msg("%s: %s", settings, trial->refusal.text);
	for (double done = 0; done < 1;) {
		assert_int_equal(traffic_advance(traffic, &done, NULL), 0);
		struct traffic_census census = traffic_take_census(traffic);

		if (census.packets_unexplained || census.unbalanced_lanes)
			fail_msg("%s: packets or credits are not conserved", settings);
		if (done > 0.5) {
			samples++;
			messages += (double)(census.packets + census.unsent_messages);
		}
	}
	trial->mean_messages = messages / samples;
	traffic_result_clear(&trial->result);
	traffic_result_collect(traffic, &trial->result);
	traffic_destroy(traffic);
	return &trial->result;
}

const char *trial_refuse(struct trial *trial, const char *settings)
{
	struct traffic *traffic;

	if (!create(trial, settings, &traffic))
		fail_msg("%s was accepted", settings);
	return trial->refusal.text;
}

void trial_check_near(double actual, double expected, double tolerance, const char *file, int line)
{
	if (getenv("IBSM_TEST_VERBOSE"))
		print_message("line %d: %.6g for %.6g\n", line, actual, expected);
	if (fabs(actual - expected) <= tolerance * fabs(expected))
		return;
	print_error("%.10g is not within %g%% of %.10g\n", actual, 100 * tolerance, expected);
	_fail(file, line);
}
