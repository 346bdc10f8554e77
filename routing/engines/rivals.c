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
static const double CLEAR_GAIN = 0.035;

static const struct routing_engine *const rivals[] = {
	&updn_engine, &dnup_engine, &minhop_engine, &nue_engine, &sssp_engine,
};

struct comparison {
	struct routing_input input; /* for one VL */
	struct wiring *wiring;
	float *link_costs;
	struct balance best;
};

/* Better in the load of the busiest link, or no worse in that and better in bandwidth. */
static bool is_clearly_better(const struct balance *one, const struct balance *other)
{
	double load = other->peak / MAX(one->peak, 1) - 1;
	double bandwidth = one->permutation_bandwidth / other->permutation_bandwidth - 1;

	return load > CLEAR_GAIN || (load >= 0 && bandwidth > CLEAR_GAIN);
}

static struct tables *route_if_better(struct comparison *comparison,
				      const struct routing_engine *rival)
{
	struct tables *tables = tables_create_unfilled(comparison->input.topology);
	struct balance balance = { 0 };
	struct error why;
	bool wins = !routing_engine_run(rival, &comparison->input, tables, &rival, &why) &&
		    verify_is_sound(tables, 1);

	if (wins)
		balance = balance_measure(comparison->wiring, comparison->link_costs, tables);
	wins = wins && is_clearly_better(&balance, &comparison->best) &&
	       multicast_reserve_turns(NULL, tables);
	balance_clear(&balance);
	if (!wins) {
		tables_unref(tables);
		return NULL;
	}
	comparison->best = balance;
	return tables;
}

/*
 * Whether no engine can do clearly better. That is never assumed if two leaves are cabled to each
 * other, since the engines use such shortcuts differently.
 */
static bool is_at_bound(const struct comparison *comparison)
{
	const struct wiring *wiring = comparison->wiring;

	for (uint32_t i = 0; i < wiring->leaf_count; i++)
		WIRING_FOR_EACH_CABLE(slot, wiring, wiring->leaves[i])
			if (wiring->switches[wiring->neighbours[slot]].hosts)
				return false;
	return comparison->best.peak <= (1 + CLEAR_GAIN) * wiring_load_bound(wiring);
}

static void compare_engines(struct comparison *comparison, struct tables *out,
			    const struct routing_engine **chosen)
{
	const struct routing_engine *first = *chosen;

	for (size_t i = 0; i < ARRAY_SIZE(rivals) && !routing_is_cancelled(&comparison->input);
	     i++) {
		struct tables *tables =
			rivals[i] == first ? NULL : route_if_better(comparison, rivals[i]);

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
	struct comparison comparison = { .input = *in };
	uint32_t switches = in->topology->switch_count;

	if (switches < 3 || (size_t)switches * in->topology->top_lid > MOST_ENTRIES ||
	    options.roots.count ||
	    (switches > FEW_SWITCHES && first != &ftree_engine && first != &nue_engine))
		return;
	options.vls = 1;
	comparison.input.options = &options;
	comparison.wiring = wiring_create(in->topology, 1);
	comparison.link_costs = wiring_link_costs(comparison.wiring);
	comparison.best = balance_measure(comparison.wiring, comparison.link_costs, out);
	balance_clear(&comparison.best);
	if (!is_at_bound(&comparison))
		compare_engines(&comparison, out, chosen);
	if (*chosen != first)
		error_set(why, 0, "it balances this fabric better than %s", first->name);
	free(comparison.link_costs);
	wiring_destroy(comparison.wiring);
}
