/*
 * Which jobs should share cables is a covering problem: each overloaded cut needs enough flows of
 * jobs that share, and a job that shares loses half of its servers' rate. The primal-dual method
 * charges the jobs of each cut in turn until enough of them have paid their whole loss. Those are
 * the cover, and the sum of the charges is a lower bound on the loss of any cover.
 */
#include "routing/jobs/cable_sharing.h"

#include <math.h>

#include "base/alloc.h"

enum { MOST_RELEASES_TRIED = 32 };

enum sharing {
	SHARE_ONE_CABLE, /* the fewest flows that must share: all the surplus on one cable */
	SHARE_IN_PAIRS,	 /* as many as it takes for no cable to carry more than two */
	SHARE_BY_RATE,	 /* jobs give up any part of their rate, until the rest fits the cables */
};

struct cover {
	const struct load_table *filling;
	enum sharing sharing;
	double *unpaid; /* by job; 0 for one that shares */
	double charged;
};

/* How many more flows at a place must belong to jobs that share. */
static int64_t count_missing(const struct cover *cover, uint32_t place)
{
	const struct load_table *filling = cover->filling;
	int64_t flows = filling->places[place].total;
	int64_t surplus = flows - lroundf(1 / filling->per_capacity[place]);
	int64_t missing = cover->sharing == SHARE_IN_PAIRS ?
				  MIN(2 * surplus, flows) :
				  surplus + (cover->sharing == SHARE_ONE_CABLE);

	LOAD_FOR_EACH_PART(part, filling, place)
		if (cover->unpaid[part->owner->demand->index] <= 0)
			missing -= part->amount;
	return missing;
}

static void charge_jobs(struct cover *cover, uint32_t place, int64_t missing)
{
	const struct load_table *filling = cover->filling;
	/*
	 * Where a job shares with all its flows or none, more than the missing number is no help.
	 */
	int64_t most = cover->sharing == SHARE_BY_RATE ? INT64_MAX : missing;
	double per_flow = INFINITY;

	LOAD_FOR_EACH_PART(part, filling, place) {
		double unpaid = cover->unpaid[part->owner->demand->index];

		if (unpaid > 0)
			per_flow = MIN(per_flow, unpaid / (double)MIN(part->amount, most));
	}
	LOAD_FOR_EACH_PART(part, filling, place) {
		double *unpaid = &cover->unpaid[part->owner->demand->index];

		*unpaid -= per_flow * (double)MIN(part->amount, most);
		*unpaid = *unpaid < 1e-6 ? 0 : *unpaid;
	}
	cover->charged += per_flow * (double)missing;
}

static struct cover find_cover(const struct load_table *filling, enum sharing sharing,
			       struct job_demand *const *demands, size_t count)
{
	struct cover cover = { filling, sharing, xcalloc(count, sizeof(double)), 0 };

	for (size_t job = 0; job < count; job++)
		cover.unpaid[job] =
			demands[job]->job->server_count * (sharing == SHARE_BY_RATE ? 1 : 0.5);
	for (uint32_t i = 0; i < filling->overloaded_count; i++)
		for (int64_t missing;
		     (missing = count_missing(&cover, filling->overloaded[i])) > 0;)
			charge_jobs(&cover, filling->overloaded[i], missing);
	return cover;
}

static bool is_complete(const struct cover *cover)
{
	const struct load_table *filling = cover->filling;

	for (uint32_t i = 0; i < filling->overloaded_count; i++)
		if (count_missing(cover, filling->overloaded[i]) > 0)
			return false;
	return true;
}

/* A job that was chosen early may not be needed once later ones are. The largest go first. */
static void release_needless(struct cover *cover, struct job_demand *const *demands, size_t count)
{
	bool *is_tried = xcalloc(count, sizeof(*is_tried));

	for (int tries = 0; tries < MOST_RELEASES_TRIED; tries++) {
		size_t largest = count;

		for (size_t job = 0; job < count; job++)
			if (!is_tried[job] && cover->unpaid[job] <= 0 &&
			    (largest == count ||
			     demands[job]->job->server_count > demands[largest]->job->server_count))
				largest = job;
		if (largest == count)
			break;
		is_tried[largest] = true;
		cover->unpaid[largest] = 1;
		if (!is_complete(cover))
			cover->unpaid[largest] = 0;
	}
	free(is_tried);
}

bool *cable_sharing_choose(const struct load_table *filling, struct job_demand *const *demands,
			   size_t count)
{
	struct cover cover = find_cover(filling, SHARE_IN_PAIRS, demands, count);
	bool *shares = xcalloc(count, sizeof(*shares));

	release_needless(&cover, demands, count);
	for (size_t job = 0; job < count; job++)
		shares[job] = cover.unpaid[job] <= 0;
	free(cover.unpaid);
	return shares;
}

double cable_sharing_least_loss(const struct load_table *filling, struct job_demand *const *demands,
				size_t count)
{
	struct cover by_flows = find_cover(filling, SHARE_ONE_CABLE, demands, count);
	struct cover by_rate = find_cover(filling, SHARE_BY_RATE, demands, count);

	free(by_flows.unpaid);
	free(by_rate.unpaid);
	return MAX(by_flows.charged, by_rate.charged);
}
