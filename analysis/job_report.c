#include "analysis/job_report.h"

#include <math.h>

#include "protocol/describe.h"

static const struct {
	const char *share, *limit;
} keys[JOB_PATTERNS] = {
	[JOB_RING] = { "ring_bandwidth", "ring_limit" },
	[JOB_ALL_TO_ALL] = { "all_to_all_bandwidth", "all_to_all_limit" },
};

json_t *job_report(const struct job *job, const struct job_share *share,
		   const struct topology *topology)
{
	json_t *report = json_object();
	uint32_t ports = 0;

	for (size_t place = 0; place < job_place_count(job); place++)
		ports += job->ports[place] != 0;
	json_put_text(report, "name", job->name);
	json_put_count(report, "servers", job->server_count);
	json_put_count(report, "ports", ports);
	json_put(report, "ports_missing", share ? json_integer(ports - share->ports) : json_null());
	for (int pattern = 0; pattern < JOB_PATTERNS; pattern++) {
		json_put(report, keys[pattern].share,
			 share ? json_real(round(share->shares[pattern] * 1000) / 1000) :
				 json_null());
		json_put(report, keys[pattern].limit,
			 describe_port(topology, share ? share->limits[pattern] : NO_INDEX));
	}
	return report;
}
