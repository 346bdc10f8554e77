#include "cli/common/job_routing.h"

#include "base/clock.h"
#include "base/log.h"
#include "routing/jobs/job_routes.h"

void job_routing_apply(const struct job_list *jobs, const struct routing_input *input,
		       struct routing_result *result)
{
	if (!jobs->count)
		return;

	double start = clock_seconds();
	const struct tables *tables = result->deadlock_free && !result->missing_routes ?
					      job_routes_add(result->tables, input->options, jobs) :
					      NULL;

	if (!tables) {
		log_warning("%s: no route was moved for the jobs: " JOB_ROUTES_NEED,
			    result->engine);
		return;
	}
	tables_unref(result->tables);
	result->tables = tables;
	result->route_seconds += clock_seconds() - start;
	if (input->previous)
		result->entries_moved = tables_count_moved(input->previous, tables);
}
