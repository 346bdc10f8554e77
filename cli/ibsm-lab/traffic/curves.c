/* What a sweep's plot shows: a curve for each routing, variant and class. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "cli/ibsm-lab/traffic/plot.h"
#include "cli/ibsm-lab/traffic/report.h"

struct quantity {
	const char *name; /* for --plot */
	struct plot_axis axis;
	const char *key, *margin_key; /* in a class or else its run */
	double factor;
};

static const struct quantity quantities[] = {
	{ "latency",
	  { "Mean latency (µs)", PLOT_LOG },
	  "latency_mean_ns",
	  "latency_margin_ns",
	  1e-3 },
	{ "p99", { "99th percentile of latency (µs)", PLOT_LOG }, "latency_p99_ns", NULL, 1e-3 },
	{ "accepted",
	  { "Accepted load", PLOT_LINEAR },
	  "accepted_load",
	  "accepted_load_margin",
	  1 },
	{ "throughput",
	  { "Payload throughput (Gb/s)", PLOT_LINEAR },
	  "throughput_gbps",
	  "throughput_margin_gbps",
	  1 },
	{ "cpu",
	  { "Modelled CPU load, busiest host (%)", PLOT_LINEAR },
	  "cpu_load_max",
	  NULL,
	  100 },
};

static const struct plot_axis load_axis = { "Offered load (share of the link rate)", PLOT_LINEAR };
static const struct plot_axis payload_axis = { "Message size (bytes)", PLOT_BYTES };

/* Without --plot, latency and what goes with the sweep. */
static bool is_wanted(const struct invocation *call, const char *name, bool is_load)
{
	const char *given;

	for (size_t i = 0; (given = option_nth(call, "plot", i)); i++)
		if (!strcmp(given, name))
			return true;
	return !option_given(call, "plot") &&
	       (!strcmp(name, "latency") || !strcmp(name, is_load ? "accepted" : "throughput"));
}

static size_t class_count(const json_t *runs)
{
	return json_array_size(json_object_get(json_array_get(runs, 0), "classes"));
}

static struct plot_point make_point(const json_t *run, size_t class_index,
				    const struct quantity *quantity)
{
	const json_t *class = json_array_get(json_object_get(run, "classes"), class_index);
	const json_t *value = json_object_get(class, quantity->key);

	if (!value)
		value = json_object_get(run, quantity->key);
	return (struct plot_point){
		.x = json_get_number(run, "swept_value"),
		.y = json_is_number(value) ? json_number_value(value) * quantity->factor : NAN,
		.margin = quantity->margin_key ?
				  json_get_number(class, quantity->margin_key) * quantity->factor :
				  0,
		.is_hollow = json_get_flag(class, "saturated"),
	};
}

static void add_panel(struct plot *plot, const json_t *runs, const struct quantity *quantity)
{
	size_t classes = class_count(runs), count = plot->points_per_curve;
	struct plot_point *points = xcalloc(plot->curve_count * count, sizeof(*points));

	for (size_t curve = 0; curve < plot->curve_count; curve++) {
		for (size_t i = 0; i < count; i++) {
			struct plot_point *point = &points[curve * count + i];

			*point = make_point(json_array_get(runs, curve / classes * count + i),
					    curve % classes, quantity);
			if (point->is_hollow)
				plot->footnote =
					"Simulated. Bars: 95% confidence. Hollow points: saturated.";
		}
	}
	plot->panels[plot->panel_count++] = (struct plot_panel){ quantity->axis, points };
}

/* Names only what sets the curve apart. */
static char *make_label(const json_t *runs, const json_t *run, size_t class_index)
{
	const json_t *first = json_array_get(runs, 0);
	const json_t *last = json_array_get(runs, json_array_size(runs) - 1);
	const json_t *classes = json_object_get(run, "classes");
	const char *class = json_get_text(json_array_get(classes, class_index), "name");
	const char *routing = json_get_text(run, "routing");
	const char *variant = json_get_text(run, "variant");

	if (*variant && !strcmp(json_get_text(first, "routing"), json_get_text(last, "routing")))
		routing = "";
	return xasprintf("%s%s%s%s%s", routing, *routing && *variant ? ", " : "", variant,
			 class_count(runs) > 1 ? ": " : "", class_count(runs) > 1 ? class : "");
}

static int write_file(const struct plot *plot, const char *path, struct error *error)
{
	FILE *file = fopen(path, "w");

	if (!file)
		return error_set(error, -errno, "%s: %s", path, strerror(errno));
	plot_write(plot, file);
	bool failed = ferror(file);

	return fclose(file) || failed ? error_set(error, -EIO, "%s: %s", path, strerror(errno)) : 0;
}

int report_write_svg(const struct invocation *call, const json_t *runs, const char *swept,
		     size_t value_count, struct error *error)
{
	bool is_load = !strcmp(swept, "load");
	size_t classes = class_count(runs);
	struct plot_panel panels[ARRAY_SIZE(quantities)];
	struct plot plot = {
		.x = is_load ? load_axis : payload_axis,
		.panels = panels,
		.curve_count = json_array_size(runs) / value_count * classes,
		.points_per_curve = value_count,
		.footnote = "Simulated. Bars: 95% confidence.",
	};

	plot.labels = xcalloc(plot.curve_count, sizeof(*plot.labels));
	for (size_t curve = 0; curve < plot.curve_count; curve++)
		plot.labels[curve] = make_label(
			runs, json_array_get(runs, curve / classes * value_count), curve % classes);
	for (size_t i = 0; i < ARRAY_SIZE(quantities); i++)
		if (is_wanted(call, quantities[i].name, is_load))
			add_panel(&plot, runs, &quantities[i]);
	int status = write_file(&plot, option_text(call, "svg", NULL), error);

	for (size_t i = 0; i < plot.panel_count; i++)
		free(panels[i].points);
	for (size_t curve = 0; curve < plot.curve_count; curve++)
		free(plot.labels[curve]);
	free(plot.labels);
	return status;
}
