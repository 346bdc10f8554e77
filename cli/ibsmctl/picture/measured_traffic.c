#include "cli/ibsmctl/picture/measured_traffic.h"

#include <math.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/common/progress.h"
#include "cli/ibsmctl/client.h"

struct gathering {
	const struct topology *topology;
	double *gbps;
};

/* More digits would only make the page larger. */
static double to_whole_mbps(double gbps)
{
	return round(gbps * 1000) / 1000;
}

/* Adapters' counters may not be read, so what a port receives stands in for what its peer sends. */
static bool take_port(void *context, const json_t *item)
{
	const struct gathering *gathering = context;
	const json_t *at = json_object_get(item, "at");
	uint32_t port = topology_find_port(gathering->topology, json_get_guid(at, "guid"),
					   (unsigned int)json_get_integer(at, "port"));
	uint32_t peer = port == NO_INDEX ? NO_INDEX : gathering->topology->ports[port].peer;

	if (peer == NO_INDEX)
		return true;
	gathering->gbps[port] = to_whole_mbps(json_get_number(item, "transmit_gbps"));
	if (gathering->gbps[peer] < 0)
		gathering->gbps[peer] = to_whole_mbps(json_get_number(item, "receive_gbps"));
	return true;
}

double *measured_traffic(const struct invocation *call, const struct topology *topology)
{
	struct gathering gathering = { topology, xcalloc(topology->port_count, sizeof(double)) };
	struct reply reply = { .take_item = take_port, .context = &gathering };

	/* A rate needs two readings. A user who may not request them sees the periodic ones. */
	if (!client_read_counters(call)) {
		progress_show("measuring rates");
		sleep(1);
		client_read_counters(call);
	}
	for (uint32_t port = 0; port < topology->port_count; port++)
		gathering.gbps[port] = -1;
	if (client_try(call, "counters", NULL, &reply) ||
	    json_get_integer(reply.result, "sweeps") < 2) {
		free(gathering.gbps);
		gathering.gbps = NULL;
	}
	reply_clear(&reply);
	return gathering.gbps;
}
