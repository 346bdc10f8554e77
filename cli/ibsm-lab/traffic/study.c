#include "cli/ibsm-lab/traffic/study.h"

#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "cli/ibsm-lab/traffic/report.h"
#include "traffic/values.h"

/* Each thread runs a simulation of its own, so the memory grows with their number. */
enum { DEFAULT_MAX_THREADS = 8 };

#define PROGRESS_EVERY_SECONDS 0.2

struct point {
	struct routing *routing;
	const char *variant; /* NULL without --compare */
	double value;
};

struct progress {
	size_t run_count;
	double runs_done;
	double start_seconds, shown_seconds;
};

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static int read_values(struct study *study, char *list, struct error *error)
{
	bool is_load = !strcmp(study->swept, "load");

	for (study->value_count = 0; list; study->value_count++) {
		const char *text = text_trim(strsep(&list, ","));
		uint32_t bytes = 0;
		double share = 0;

		if (study->value_count == STUDY_MAX_VALUES)
			return error_set(error, -E2BIG, "--sweep takes up to %d values",
					 STUDY_MAX_VALUES);
		if (is_load ? !quantity_read_share(text, &share) : !value_to_bytes(text, &bytes))
			return error_set(error, -EINVAL, "--sweep: '%s' is not %s", text,
					 is_load ? "a share of up to 1" : "a size of up to 1G");
		study->values[study->value_count] = is_load ? share : bytes;
	}
	qsort(study->values, study->value_count, sizeof(*study->values), compare_values);
	return 0;
}

static int read_sweep(struct study *study, const char *text, struct error *error)
{
	char loads[] = "0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1";
	char sizes[] = "16,64,256,1K,4K,16K,64K,256K,1M";
	char *copy = xstrdup(text), *list = copy;
	const char *name = text_trim(strsep(&list, "="));
	int status;

	if (!strcasecmp(name, "load")) {
		study->swept = "load";
		status = read_values(study, list ? list : loads, error);
	} else if (!strcasecmp(name, "payload")) {
		study->swept = "payload";
		status = read_values(study, list ? list : sizes, error);
	} else {
		status = error_set(error, -EINVAL, "--sweep takes load or payload, not '%s'", name);
	}
	free(copy);
	return status;
}

static int set_swept(const struct study *study, double value, struct traffic_setup *setup,
		     struct error *error)
{
	char text[32];

	if (traffic_class_was_given(&setup->classes[0], study->swept))
		return error_set(error, -EINVAL, "%s is both given and swept", study->swept);
	snprintf(text, sizeof(text), "%.12g", value);
	return traffic_setup_set(setup, study->swept, text, error);
}

static int follow_sweep(const struct study *study, struct traffic_setup *setup, struct error *error)
{
	bool is_followed = !option_given(study->call, "class");

	for (unsigned int i = 0; i < setup->class_count; i++) {
		struct traffic_class *class = &setup->classes[i];

		is_followed |= !traffic_class_has_own(class, study->swept);
		/* One curve must not change from datagrams to connections at the MTU. */
		if (!strcmp(study->swept, "payload") && class->service == SERVICE_AUTO &&
		    class->pattern != PATTERN_MULTICAST)
			class->service = SERVICE_RC;
	}
	if (!is_followed)
		return error_set(error, -EINVAL,
				 "--sweep has no effect: every class has its own %s", study->swept);
	return 0;
}

/* Applies settings in this order, the later winning: options, variant, swept value, each class. */
static int make_setup(const struct study *study, const struct point *point,
		      struct traffic_setup *setup, struct error *error)
{
	const struct invocation *call = study->call;
	const char *classes[TRAFFIC_MAX_CLASSES + 1];
	size_t class_count = 0;
	int status = 0;

	traffic_setup_init(setup);
	if (option_given(call, "jobs"))
		status = traffic_setup_set(setup, "pattern", "allreduce", error);
	for (size_t i = 0; i < call->given_count && !status; i++) {
		const char *name = call->given[i].option->name, *value = call->given[i].value;

		if (traffic_setting_exists(name))
			status = traffic_setup_set(setup, name, value, error);
		else if (!strcmp(name, "class") && class_count < ARRAY_SIZE(classes))
			classes[class_count++] = value;
	}
	if (!status && point->variant)
		status = traffic_setup_apply(setup, point->variant, error);
	/* A name that was set so far is the variant's, and not the class's. */
	*setup->classes[0].name = '\0';
	if (!status && study->swept)
		status = set_swept(study, point->value, setup, error);
	if (!status && class_count)
		status = traffic_setup_classes(setup, classes, class_count, error);
	return !status && study->swept ? follow_sweep(study, setup, error) : status;
}

static struct point point_at(const struct study *study, struct routings *routings, size_t index)
{
	size_t curve = index / study->value_count;

	return (struct point){
		.routing = routings ? &routings->list[curve / study->variant_count] : NULL,
		.variant = option_nth(study->call, "compare", curve % study->variant_count),
		.value = study->values[index % study->value_count],
	};
}

int study_plan(const struct invocation *call, struct study *study, struct error *error)
{
	const char *sweep = option_text(call, "sweep", NULL);
	struct traffic_setup setup;

	*study = (struct study){ .call = call, .value_count = 1, .variant_count = 1 };
	while (option_nth(call, "compare", study->variant_count))
		study->variant_count++;
	if (option_nth(call, "sweep", 1))
		return error_set(error, -EINVAL, "there can be one --sweep; --compare adds curves");
	int status = sweep ? read_sweep(study, sweep, error) : 0;

	for (size_t i = 0; !status && i < study->variant_count * study->value_count; i++) {
		struct point point = point_at(study, NULL, i);

		status = make_setup(study, &point, &setup, error);
	}
	return status;
}

/*
 * Sets a run up without running it, so that a mistake in the last run shows before the first
 * starts.
 */
static int rehearse(const struct study *study, const struct point *point, bool is_alone,
		    struct error *error)
{
	struct traffic_setup setup;
	struct traffic *traffic;
	int status = make_setup(study, point, &setup, error);

	for (unsigned int i = 0; !status && i < setup.class_count; i++)
		if (setup.classes[i].pattern == PATTERN_MULTICAST)
			routing_add_multicast(point->routing);
	if (status || is_alone)
		return status;
	status = traffic_create(&point->routing->path, &setup, &traffic, error);
	if (!status)
		traffic_destroy(traffic);
	return status;
}

static void note_progress(struct progress *progress, double share_of_run)
{
	double now = clock_seconds();

	progress->runs_done += share_of_run;
	if (now - progress->shown_seconds < PROGRESS_EVERY_SECONDS || progress->runs_done <= 0)
		return;
	double done = progress->runs_done / (double)progress->run_count;

	progress->shown_seconds = now;
	progress_show("simulating: %.0f%%, about %.0f s to go", 100 * done,
		      (now - progress->start_seconds) * (1 - done) / done);
}

static void put_variant(json_t *run, const char *variant)
{
	struct traffic_setup setup;

	traffic_setup_init(&setup);
	traffic_setup_apply(&setup, variant, NULL);
	json_put_text(run, "variant", *setup.classes[0].name ? setup.classes[0].name : variant);
}

static json_t *describe_point(const struct study *study, const struct point *point)
{
	json_t *run = json_object();

	json_put_text(run, "routing", point->routing->label);
	if (point->variant)
		put_variant(run, point->variant);
	if (study->swept)
		json_put_real(run, "swept_value", point->value);
	return run;
}

/* NULL on failure. */
static json_t *simulate(const struct study *study, const struct point *point,
			struct progress *progress, struct error *error)
{
	struct traffic_setup setup;
	struct traffic_result result;
	struct traffic *traffic;

	if (make_setup(study, point, &setup, error) ||
	    traffic_create(&point->routing->path, &setup, &traffic, error))
		return NULL;
	for (double done = 0; done < 1;) {
		double before = done;

		if (traffic_advance(traffic, &done, error)) {
			traffic_destroy(traffic);
			return NULL;
		}
#pragma omp critical
		note_progress(progress, done - before);
	}
	traffic_result_collect(traffic, &result);
	traffic_destroy(traffic);
	json_t *run = describe_point(study, point);

	report_run(run, study->call, point->routing->path.tables->topology, &setup, &result);
	traffic_result_clear(&result);
	return run;
}

static int thread_count(const struct invocation *call, size_t run_count)
{
	int given = (int)option_number(call, "threads", 0);
	int wanted = given ? given : MIN(omp_get_num_procs(), DEFAULT_MAX_THREADS);

	return MIN(wanted, (int)run_count);
}

int study_run(const struct study *study, struct routings *routings, json_t **runs,
	      struct error *error)
{
	size_t count = routings->count * study->variant_count * study->value_count;
	json_t *reports[STUDY_MAX_RUNS];
	int status = 0;

	if (count > STUDY_MAX_RUNS)
		return error_set(error, -E2BIG, "that makes %zu runs, and the limit is %d", count,
				 STUDY_MAX_RUNS);
	for (size_t i = 0; i < count; i++) {
		struct point point = point_at(study, routings, i);

		status = rehearse(study, &point, count == 1, error);
		if (status)
			return status;
	}
	struct progress progress = { count, 0, clock_seconds(), clock_seconds() };

#pragma omp parallel for schedule(dynamic) num_threads(thread_count(study->call, count))
	for (size_t i = 0; i < count; i++) {
		struct point point = point_at(study, routings, i);
		struct error why;

		reports[i] = simulate(study, &point, &progress, &why);
		if (!reports[i]) {
#pragma omp critical
			status = error_set(error, -EINVAL, "%s", why.text);
		}
	}
	*runs = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(*runs, reports[i]);
	return status;
}
