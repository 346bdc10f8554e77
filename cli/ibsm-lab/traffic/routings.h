/* The tables that a command line asks to simulate: from files, from engines or from the lab. */
#ifndef CLI_IBSM_LAB_TRAFFIC_ROUTINGS_H
#define CLI_IBSM_LAB_TRAFFIC_ROUTINGS_H

#include "cli/common/command.h"
#include "routing/jobs/job.h"
#include "traffic/traffic.h"

struct routing {
	char *label;
	struct data_path path;
};

struct routings {
	struct routing *list; /* in the order of the command line; never empty */
	size_t count, capacity;
	struct topology *dump;
	struct job_list jobs;
	struct traffic_job *traffic_jobs; /* the same, for the simulator */
	struct loop *loop;
	struct lab *lab; /* a copy of the running one */
};

/* Close them after a failure too. */
int routings_open(const struct invocation *call, struct routings *routings, struct error *error);
void routings_close(struct routings *routings);

/* Files and engines give unicast routes only. This adds the daemon's tree for all hosts. */
void routing_add_multicast(struct routing *routing);

#endif
