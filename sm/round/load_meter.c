#include "sm/round/load_meter.h"

#include "base/alloc.h"
#include "routing/quality/analysis.h"
#include "routing/routing.h"
#include "sm/policy/routing_options.h"

#define QUIET_US SECONDS(2)

struct load_meter {
	struct loop *loop;
	struct loop_timer *timer;
	struct load_reading reading;

	/* The worker's, while job is set. */
	struct loop_job *job;
	atomic_bool cancelled;
	const struct tables *tables; /* NULL once measured */
	const struct config *config;
	bool fresh;
	struct load_reading measured;
};

static void measure(void *context)
{
	struct load_meter *meter = context;
	struct routing_options options = routing_options_from(meter->config);
	struct routing_request request = {
		.input = { meter->tables->topology, &options, NULL, &meter->cancelled },
		.goal = ROUTING_FRESH,
	};
	struct routing_result result;

	meter->measured.present = analysis_max_load(meter->tables, options.threads);
	meter->measured.best = meter->measured.present;
	if (meter->fresh || routing_run(&request, &result, NULL))
		return;
	meter->measured.best = analysis_max_load(result.tables, options.threads);
	tables_unref(result.tables);
}

static void release(struct load_meter *meter)
{
	tables_unref(meter->tables);
	config_unref(meter->config);
	meter->tables = NULL;
	meter->config = NULL;
}

static void on_measured(void *context)
{
	struct load_meter *meter = context;

	meter->job = NULL;
	if (meter->cancelled)
		return;
	meter->reading = meter->measured;
	release(meter);
}

static void on_quiet(void *context)
{
	struct load_meter *meter = context;

	if (meter->job) {
		load_meter_resume(meter);
		return;
	}
	meter->cancelled = false;
	meter->job = loop_job_submit(meter->loop, LOOP_COMPUTE, measure, on_measured, meter);
}

struct load_meter *load_meter_create(struct loop *loop)
{
	struct load_meter *meter = xcalloc(1, sizeof(*meter));

	meter->loop = loop;
	meter->timer = loop_timer_create(loop, on_quiet, meter);
	return meter;
}

void load_meter_destroy(struct load_meter *meter)
{
	load_meter_use(meter, NULL, NULL, false);
	loop_timer_destroy(meter->timer);
	free(meter);
}

void load_meter_pause(struct load_meter *meter)
{
	meter->cancelled = true;
	loop_timer_stop(meter->timer);
}

void load_meter_use(struct load_meter *meter, const struct tables *tables,
		    const struct config *config, bool fresh)
{
	load_meter_pause(meter);
	loop_job_abandon(meter->job);
	meter->job = NULL;
	release(meter);
	meter->reading = (struct load_reading){ 0 };
	if (!tables)
		return;
	meter->tables = tables_ref(tables);
	meter->config = config_ref(config);
	meter->fresh = fresh;
}

void load_meter_resume(struct load_meter *meter)
{
	if (meter->tables)
		loop_timer_start(meter->timer, QUIET_US);
}

struct load_reading load_meter_read(const struct load_meter *meter)
{
	return meter->reading;
}
