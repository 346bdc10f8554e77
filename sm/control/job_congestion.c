#include "sm/control/job_congestion.h"

#include "base/alloc.h"
#include "protocol/describe.h"
#include "routing/jobs/job_crossings.h"
#include "sm/perf/perf.h"
#include "sm/store/job_store.h"

/* Of the whole fabric's ports, only so many that waited longest are looked for on jobs' routes. */
enum { MOST_PORTS = 256 };

struct waiting_port {
	double rate;
	uint32_t port;
};

struct congestion {
	const struct control *control;
	const struct topology *topology;
	struct waiting_port *ports;
	size_t count, capacity;
};

static int compare_rates(const void *left, const void *right)
{
	const struct waiting_port *a = left, *b = right;
	int order = COMPARE(b->rate, a->rate);

	return order ? order : COMPARE(a->port, b->port);
}

static void find_waiting_ports(struct congestion *congestion)
{
	const struct topology *topology = congestion->topology;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		const struct tally *tally =
			topology->ports[port].peer == NO_INDEX ?
				NULL :
				perf_tally(congestion->control->perf, topology, port);

		if (tally && tally->wait_rate > 0)
			*ARRAY_PUSH(congestion->ports, congestion->count, congestion->capacity) =
				(struct waiting_port){ tally->wait_rate, port };
	}
	if (congestion->ports)
		qsort(congestion->ports, congestion->count, sizeof(*congestion->ports),
		      compare_rates);
}

static void file_link(void *context, const struct job *job, size_t place)
{
	const struct congestion *congestion = context;
	const struct topology *topology = congestion->topology;
	struct waiting_port waiting = congestion->ports[place];

	if (!job_store_wants_congestion(congestion->control->jobs, job, waiting.rate))
		return;
	job_store_note_congestion(
		congestion->control->jobs, job,
		json_pack(
			"{so so sf so}", "at", describe_port(topology, waiting.port), "peer",
			describe_port(topology, topology->ports[waiting.port].peer),
			"wait_per_second", waiting.rate, "time",
			describe_time(perf_status(congestion->control->perf)->last_sweep_wall_us)));
}

void job_congestion_note(const struct control *control)
{
	const struct view *view = manager_view(control->manager);
	const struct job_list *jobs = job_store_running(control->jobs);
	uint32_t places[MOST_PORTS];

	if (!job_store_begin_sweep(control->jobs, perf_status(control->perf)->sweeps) ||
	    !jobs->count || !view || !view->tables)
		return;

	struct congestion congestion = { .control = control, .topology = view->tables->topology };

	find_waiting_ports(&congestion);

	size_t count = MIN(congestion.count, MOST_PORTS);

	for (size_t i = 0; i < count; i++)
		places[i] = congestion.ports[i].port;
	job_visit_crossings(view->tables, jobs, places, count, file_link, &congestion);
	free(congestion.ports);
}
