#include "cli/ibsmctl/routes/job_judgement.h"

#include "analysis/job_report.h"
#include "base/alloc.h"
#include "base/log.h"
#include "routing/jobs/job_routes.h"
#include "routing/verify/verify.h"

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

int job_judgement_take(const struct invocation *call, struct source *source, struct job_list *jobs)
{
	int status = job_judgement_read(call, source->topology, jobs);
	const struct tables *tables = NULL;

	if (jobs->count && source->dump && source->engine &&
	    verify_is_sound(source->tables, source->routing.threads))
		tables = job_routes_add(source->tables, &source->routing, jobs);
	if (tables) {
		tables_unref(source->tables);
		source->tables = tables;
	}
	return status;
}

void job_judgement_add(json_t *report, const struct tables *tables, const struct job_list *jobs)
{
	if (!jobs->count)
		return;

	struct job_shares *shares = job_shares_measure(tables, jobs);

	job_report_add_all(report, shares);
	job_shares_destroy(shares);
}

struct phrase phrase_share(const json_t *report, const char *key)
{
	struct phrase phrase = { "-" };

	if (json_is_number(json_object_get(report, key)))
		snprintf(phrase.text, sizeof(phrase.text), "%.0f%%",
			 100 * json_get_number(report, key));
	return phrase;
}

static void print_mean(const json_t *report, const char *traffic, const struct job_keys *keys)
{
	if (json_is_number(json_object_get(report, keys->share)))
		output_line(
			"In %s a server gets %.1f%% of its line rate; the cables allow at most %.1f%%.",
			traffic, 100 * json_get_number(report, keys->share),
			100 * json_get_number(report, keys->bound));
}

void job_judgement_print(const json_t *report)
{
	const json_t *jobs = json_object_get(report, "jobs"), *job;
	size_t index;

	if (!jobs)
		return;

	struct table *table =
		table_create("JOB|>SERVERS|>RING|>BOUND|LIMITED AT|>ALL-TO-ALL|>BOUND|LIMITED AT");

	json_array_foreach(jobs, index, job) {
		table_cell(table, "%s", json_get_text(job, "name"));
		table_cell_json(table, json_object_get(job, "servers"));
		for (const struct job_keys *keys = job_keys; keys < job_keys + JOB_PHASES; keys++) {
			table_cell(table, "%s", phrase_share(job, keys->share).text);
			table_cell(table, "%s", phrase_share(job, keys->bound).text);
			table_cell(table, "%s",
				   phrase_place(json_object_get(job, keys->limit)).text);
		}
	}
	putchar('\n');
	table_print(table);
	print_mean(report, "rings", &job_keys[JOB_FLOWS]);
	print_mean(report, "all-to-alls", &job_keys[JOB_ALL_TO_ALL]);
}
