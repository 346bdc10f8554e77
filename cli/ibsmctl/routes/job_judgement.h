/* What the dry runs do with --jobs, and say about them. The text is made from the JSON. */
#ifndef CLI_IBSMCTL_ROUTES_JOB_JUDGEMENT_H
#define CLI_IBSMCTL_ROUTES_JOB_JUDGEMENT_H

#include "base/json.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "routing/jobs/job.h"
#include "routing/routing.h"

#define JOBS_OPTION                                                                     \
	{                                                                               \
		.name = "jobs", .value = "FILE",                                        \
		.help = "route for these jobs, one on each line: NAME SERVER,SERVER..." \
	}

/* Empty without --jobs. On failure it says why, and returns the exit status. */
int job_judgement_read(const struct invocation *call, const struct topology *topology,
		       struct job_list *jobs);
/*
 * job_judgement_read(), which also moves the routes for the jobs if source is a dump routed here.
 */
int job_judgement_take(const struct invocation *call, struct source *source, struct job_list *jobs);

/* Adds jobs, and the means of their shares and bounds, unless there is no job. */
void job_judgement_add(json_t *report, const struct tables *tables, const struct job_list *jobs);
/* "95%" for a member of a report, or "-" if that is no number. */
struct phrase phrase_share(const json_t *report, const char *key);
/* Prints the jobs of a report, if it has any. */
void job_judgement_print(const json_t *report);

#endif
