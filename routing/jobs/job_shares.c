#include "routing/jobs/job_shares.h"

#include "base/alloc.h"
#include "routing/jobs/job_traffic.h"

static struct phase_share share_of(const struct wiring *wiring, bool arrives, struct load_peak peak,
				   struct job_bound bound)
{
	struct phase_share share = {
		.share = arrives ? 1.0 / peak.use : 0,
		.limit = peak.place == NO_INDEX ? NO_INDEX : wiring_port_index(wiring, peak.place),
		.bound = 1.0 / MIN(bound.use, peak.use),
		.cut_switch = NO_INDEX,
	};

	share.lowest = share.share;
	if (peak.place == NO_INDEX || !bound.cables)
		return share;
	share.cut_switches = bound.switch_count;
	share.cut_cables = bound.cables;
	if (bound.first_switch != NO_INDEX)
		share.cut_switch =
			topology_switch(wiring->topology, bound.first_switch)->first_port;
	return share;
}

struct job_shares *job_shares_read(struct job_traffic *traffic)
{
	size_t count = traffic->demand_count;
	struct job_shares *shares = xmalloc(sizeof(*shares));
	struct load_peak *peaks = xcalloc(count, sizeof(*peaks));

	*shares = (struct job_shares){
		.topology = topology_ref(traffic->tables->topology),
		.list = xcalloc(count, sizeof(struct job_share)),
		.least_flow_loss = job_cuts_least_loss(traffic->cuts, traffic->demands, count),
	};
	for (size_t job = 0; job < count; job++) {
		job_list_append(&shares->jobs, traffic->demands[job]->job);
		shares->list[job].ports = traffic->demands[job]->target_count;
	}
	for (enum job_phase phase = 0; phase < JOB_PHASES; phase++) {
		struct job_bound *bounds = job_cuts_find_bounds(traffic->cuts, phase, count);

		job_traffic_count(traffic, phase);
		load_table_find_peaks(&traffic->links[phase], peaks, count);
		for (size_t job = 0; job < count; job++)
			shares->list[job].phases[phase] =
				share_of(traffic->wiring, !traffic->demands[job]->lost[phase],
					 peaks[job], bounds[job]);
		free(bounds);
	}
	free(peaks);
	return shares;
}

struct job_shares *job_shares_measure(const struct tables *tables, const struct job_list *jobs)
{
	struct job_traffic *traffic = job_traffic_create();

	job_traffic_update(traffic, tables, jobs);

	struct job_shares *shares = job_shares_read(traffic);

	job_traffic_destroy(traffic);
	return shares;
}

void job_shares_destroy(struct job_shares *shares)
{
	if (!shares)
		return;
	topology_unref(shares->topology);
	job_list_clear(&shares->jobs);
	free(shares->list);
	free(shares);
}

const struct job_share *job_shares_find(const struct job_shares *shares, const struct job *job,
					size_t *next)
{
	for (size_t i = *next; shares && i < shares->jobs.count; i++) {
		if (shares->jobs.jobs[i] != job)
			continue;
		*next = i + 1;
		return &shares->list[i];
	}
	return NULL;
}

void job_shares_keep_lowest(struct job_shares *shares, const struct job_shares *earlier)
{
	for (size_t job = 0, next = 0; job < shares->jobs.count; job++) {
		const struct job_share *was =
			job_shares_find(earlier, shares->jobs.jobs[job], &next);

		/* Jobs are oldest first, so the rest are new too. */
		if (!was)
			return;
		for (int phase = 0; phase < JOB_PHASES; phase++) {
			struct phase_share *share = &shares->list[job].phases[phase];

			share->lowest = MIN(share->lowest, was->phases[phase].lowest);
		}
	}
}
