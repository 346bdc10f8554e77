#include "routing/engines/rivals.h"

#include "base/alloc.h"
#include "routing/engines/registry.h"
#include "routing/multicast/multicast.h"
#include "routing/quality/balance.h"
#include "routing/verify/verify.h"

enum {
	MOST_ENTRIES = 300000,
	/* Above this, a grid or dragonfly keeps the engine that is made for its shape. */
	FEW_SWITCHES = 12,
};

/* A figure must differ by this share to count. */
static const double CLEAR = 0.035;

static const struct routing_engine *const rivals[] = {
	&updn_engine, &dnup_engine, &minhop_engine, &nue_engine, &sssp_engine,
};

struct contest {
	struct routing_input input; /* for one VL */
	struct wiring *wiring;
	float *link_costs;
	struct balance best;
};

/* The busiest link comes first, and the bandwidth decides between equals. */
static bool is_clearly_better(const struct balance *one, const struct balance *other)
{
	double load = other->peak / MAX(one->peak, 1) - 1;
	double bandwidth = one->permutation_bandwidth / other->permutation_bandwidth - 1;

	return load > CLEAR || (load >= 0 && bandwidth > CLEAR);
}

static struct tables *beat_with(struct contest *contest, const struct routing_engine *rival)
{
	struct tables *tables = tables_create_unfilled(contest->input.topology);
	struct balance balance = { 0 };
	struct error why;
	bool wins = !routing_engine_run(rival, &contest->input, tables, &rival, &why) &&
		    verify_is_sound(tables, 1);

	if (wins)
		balance = balance_measure(contest->wiring, contest->link_costs, tables);
	wins = wins && is_clearly_better(&balance, &contest->best) &&
	       multicast_reserve_turns(NULL, tables);
	balance_clear(&balance);
	if (!wins) {
		tables_unref(tables);
		return NULL;
	}
	contest->best = balance;
	return tables;
}

/* Cables between two leaves are shortcuts that the engines use differently. */
static bool is_at_bound(const struct contest *contest)
{
	const struct wiring *wiring = contest->wiring;

	for (uint32_t i = 0; i < wiring->leaf_count; i++)
		WIRING_FOR_EACH_CABLE(slot, wiring, wiring->leaves[i])
			if (wiring->switches[wiring->neighbours[slot]].hosts)
				return false;
	return contest->best.peak <= (1 + CLEAR) * wiring_load_bound(wiring);
}

static void hold_contest(struct contest *contest, struct tables *out,
			 const struct routing_engine **chosen)
{
	const struct routing_engine *first = *chosen;

	for (size_t i = 0; i < ARRAY_SIZE(rivals) && !routing_is_cancelled(&contest->input); i++) {
		struct tables *tables = rivals[i] == first ? NULL : beat_with(contest, rivals[i]);

		if (!tables)
			continue;
		tables_swap_routes(out, tables);
		tables_unref(tables);
		*chosen = rivals[i];
	}
}

void rivals_try(const struct routing_input *in, struct tables *out,
		const struct routing_engine **chosen, struct error *why)
{
	const struct routing_engine *first = *chosen;
	struct routing_options options = *in->options;
	struct contest contest = { .input = *in };
	uint32_t switches = in->topology->switch_count;

	if (switches < 3 || (size_t)switches * in->topology->top_lid > MOST_ENTRIES ||
	    options.roots.count ||
	    (switches > FEW_SWITCHES && first != &ftree_engine && first != &nue_engine))
		return;
	options.vls = 1;
	contest.input.options = &options;
	contest.wiring = wiring_create(in->topology, 1);
	contest.link_costs = wiring_link_costs(contest.wiring);
	contest.best = balance_measure(contest.wiring, contest.link_costs, out);
	balance_clear(&contest.best);
	if (!is_at_bound(&contest))
		hold_contest(&contest, out, chosen);
	if (*chosen != first)
		error_set(why, 0, "it balances this fabric better than %s", first->name);
	free(contest.link_costs);
	wiring_destroy(contest.wiring);
}
