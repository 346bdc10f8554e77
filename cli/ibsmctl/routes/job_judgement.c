#include "cli/ibsmctl/routes/job_judgement.h"

#include "analysis/job_report.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/ibsmctl/phrases.h"
#include "routing/jobs/job_routes.h"

int job_judgement_read(const struct invocation *call, const struct topology *topology,
		       struct job_list *jobs)
{
	const char *path = option_text(call, "jobs", NULL);
	struct error error;

	*jobs = (struct job_list){ 0 };
	if (path && job_list_read(path, topology, jobs, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	if (path && !jobs->count)
		log_warning("%s has no jobs", path);
	return 0;
}

void job_judgement_route(const struct job_list *jobs, const struct routing_input *input,
			 struct routing_result *result)
{
	if (!jobs->count)
		return;

	double start = clock_seconds();
	const struct tables *tables = result->deadlock_free && !result->missing_routes ?
					      job_routes_add(result->tables, input->options, jobs) :
					      NULL;

	if (!tables) {
		log_warning("no route was moved for the jobs: " JOB_ROUTES_NEED);
		return;
	}
	tables_unref(result->tables);
	result->tables = tables;
	result->route_seconds += clock_seconds() - start;
	if (input->previous)
		result->entries_moved = tables_count_moved(input->previous, tables);
}

void job_judgement_add(json_t *report, const struct tables *tables, const struct job_list *jobs)
{
	if (!jobs->count)
		return;

	struct job_share *shares = job_shares_measure(tables, jobs);
	double sums[JOB_PATTERNS] = { 0 }, servers = 0;
	json_t *list = json_array();

	for (size_t i = 0; i < jobs->count; i++) {
		json_array_append_new(list,
				      job_report(jobs->jobs[i], &shares[i], tables->topology));
		servers += jobs->jobs[i]->server_count;
		for (int pattern = 0; pattern < JOB_PATTERNS; pattern++)
			sums[pattern] += shares[i].shares[pattern] * jobs->jobs[i]->server_count;
	}
	json_put_real(report, "ring_bandwidth", sums[JOB_RING] / servers);
	json_put_real(report, "all_to_all_bandwidth", sums[JOB_ALL_TO_ALL] / servers);
	json_put(report, "jobs", list);
	free(shares);
}

void job_judgement_print(const json_t *report)
{
	const json_t *jobs = json_object_get(report, "jobs"), *job;
	size_t index;

	if (!jobs)
		return;

	struct table *table = table_create("JOB|>SERVERS|>RING|LIMITED AT|>ALL-TO-ALL|LIMITED AT");

	json_array_foreach(jobs, index, job) {
		table_cell(table, "%s", json_get_text(job, "name"));
		table_cell_json(table, json_object_get(job, "servers"));
		table_cell(table, "%.0f%%", 100 * json_get_number(job, "ring_bandwidth"));
		table_cell(table, "%s", phrase_place(json_object_get(job, "ring_limit")).text);
		table_cell(table, "%.0f%%", 100 * json_get_number(job, "all_to_all_bandwidth"));
		table_cell(table, "%s",
			   phrase_place(json_object_get(job, "all_to_all_limit")).text);
	}
	putchar('\n');
	table_print(table);
	output_line("A server gets %.1f%% of its line rate in rings, and %.1f%% in all-to-alls.",
		    100 * json_get_number(report, "ring_bandwidth"),
		    100 * json_get_number(report, "all_to_all_bandwidth"));
}
