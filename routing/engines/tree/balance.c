#include "routing/engines/tree/balance.h"

#include <math.h>

#include "base/alloc.h"
#include "routing/engines/tree/mover.h"
#include "routing/graph/load_bounds.h"

/* A link is ordinary if this share of the loaded links have no more weighted load. */
static const float ORDINARY_SHARE = 0.75F;
/* If one bottleneck sets a high bound, other links still aim at this times the ordinary load. */
static const float HEADROOM = 1.25F;
/* A round counts as progress if it takes the excess weighted load down to this share. */
static const float PROGRESS = 0.97F;

enum { LEAST_WORK = 4000000, IDLE_ROUNDS = 3 };

struct overloaded {
	float weighted_load;
	uint32_t link;
};

struct balancer {
	const struct graph *graph;
	struct mover *mover;
	float *goals; /* by link */
	struct overloaded *hot;
	uint32_t hot_count;
};

static int compare_overloaded(const void *a, const void *b)
{
	const struct overloaded *one = a, *other = b;

	return one->weighted_load != other->weighted_load ?
		       COMPARE(other->weighted_load, one->weighted_load) :
		       COMPARE(one->link, other->link);
}

/* By bisection, which is several times faster than sorting. */
static float find_ordinary_weighted_load(const struct balancer *balancer)
{
	float *weighted_loads = xcalloc(balancer->graph->link_count, sizeof(*weighted_loads)),
	      low = 0, high = 0;
	uint32_t count = 0;

	for (uint32_t link = 0; link < balancer->graph->link_count; link++) {
		weighted_loads[count] = mover_weighted_load(balancer->mover, link);
		high = MAX(high, weighted_loads[count]);
		count += weighted_loads[count] > 0;
	}
	while (high - low > high / 1024) {
		float middle = (low + high) / 2;
		uint32_t below = 0;

		for (uint32_t i = 0; i < count; i++)
			below += weighted_loads[i] <= middle;
		*((float)below < ORDINARY_SHARE * (float)count ? &low : &high) = middle;
	}
	free(weighted_loads);
	return high;
}

/*
 * Sets the load that each link may keep. Every move costs some bandwidth in permutations, so links
 * that limit nothing are left alone.
 */
static void set_goals(struct balancer *balancer)
{
	const struct graph *graph = balancer->graph;
	float *least = load_bounds_by_switch(graph);
	float ordinary = find_ordinary_weighted_load(balancer);
	float common = MAX(ordinary, MIN(load_bound(graph), ordinary * HEADROOM));

	for (uint32_t link = 0; link < graph->link_count; link++)
		balancer->goals[link] = MAX(
			common, MAX(least[graph->links[link].from], least[graph->links[link].to]));
	free(least);
}

/* Lists the links above their goals, the worst first. Returns the sum of the squared excesses. */
static float list_hot(struct balancer *balancer)
{
	float excess = 0;

	balancer->hot_count = 0;
	for (uint32_t link = 0; link < balancer->graph->link_count; link++) {
		float weighted_load = mover_weighted_load(balancer->mover, link),
		      over = weighted_load - balancer->goals[link];

		if (over > 0) {
			balancer->hot[balancer->hot_count++] =
				(struct overloaded){ weighted_load, link };
			excess += over * over;
		}
	}
	qsort(balancer->hot, balancer->hot_count, sizeof(*balancer->hot), compare_overloaded);
	return excess;
}

static void relieve_hot(struct balancer *balancer, uint64_t work_limit)
{
	struct mover *mover = balancer->mover;

	for (uint32_t i = 0; i < balancer->hot_count && mover_work(mover) < work_limit; i++) {
		uint32_t link = balancer->hot[i].link;

		if (mover_weighted_load(mover, link) > balancer->goals[link])
			mover_relieve(mover, link, balancer->goals[link]);
	}
}

void balance_tables(const struct graph *graph, const uint32_t *link_ranks,
		    const struct routing_input *in, struct tables *tables)
{
	struct balancer balancer = {
		.graph = graph,
		.mover = mover_create(graph, link_ranks, tables, routing_threads(in)),
		.goals = xcalloc(graph->link_count, sizeof(*balancer.goals)),
		.hot = xcalloc(graph->link_count, sizeof(*balancer.hot)),
	};
	uint64_t budget = LEAST_WORK + (uint64_t)graph->switch_count * graph->host_count;
	float least_excess = INFINITY;

	set_goals(&balancer);
	for (unsigned int idle = 0;
	     mover_work(balancer.mover) < budget && !routing_is_cancelled(in);) {
		float excess = list_hot(&balancer);

		idle = excess < least_excess * PROGRESS ? 0 : idle + 1;
		least_excess = MIN(least_excess, excess);
		if (!balancer.hot_count || idle == IDLE_ROUNDS)
			break;
		/* Only a quarter of the budget, so that the list of links is renewed in between. */
		relieve_hot(&balancer, mover_work(balancer.mover) + budget / 4);
	}
	mover_destroy(balancer.mover);
	free(balancer.goals);
	free(balancer.hot);
}
