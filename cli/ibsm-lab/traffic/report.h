/* The report of a run is a JSON object. Text, CSV and plots are all made from that. */
#ifndef CLI_IBSM_LAB_TRAFFIC_REPORT_H
#define CLI_IBSM_LAB_TRAFFIC_REPORT_H

#include <jansson.h>

#include "cli/common/command.h"
#include "traffic/traffic.h"

/* Adds the figures to run, with the lists that --detail asks for. What was not measured is null. */
void report_run(json_t *run, const struct invocation *call, const struct topology *topology,
		const struct traffic_setup *setup, const struct traffic_result *result);

/* These take the array of all runs. swept is the setting's name, or NULL. */
void report_print_text(const json_t *runs, const char *swept);
/* A row for each class of each run or, with a detail, for each of its links or hosts. */
void report_print_csv(const json_t *runs, const char *detail);
/* Each value_count runs make a curve. The panels are those that --plot names. */
int report_write_svg(const struct invocation *call, const json_t *runs, const char *swept,
		     size_t value_count, struct error *error);

#endif
