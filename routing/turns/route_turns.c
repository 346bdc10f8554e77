#include "routing/turns/route_turns.h"

#include "base/alloc.h"

/* Stands in for tables on one VL, whose memory need not be kept. */
static const struct tables without_plan;

struct route_turns *route_turns_create(const struct topology *topology, const struct tables *tables)
{
	struct route_turns *routes = xmalloc(sizeof(*routes));
	struct wiring *wiring = wiring_create(topology_ref(topology), 1);

	*routes = (struct route_turns){
		.wiring = wiring,
		.turns = turns_create(wiring, tables->vl_plan),
		.lanes = tables->vl_plan ? tables_ref(tables) : &without_plan,
		.references = 1,
	};
	return routes;
}

struct route_turns *route_turns_ref(struct route_turns *routes)
{
	routes->references++;
	return routes;
}

void route_turns_unref(struct route_turns *routes)
{
	if (!routes || --routes->references)
		return;
	if (routes->lanes != &without_plan)
		tables_unref(routes->lanes);
	turns_destroy(routes->turns);
	topology_unref(routes->wiring->topology);
	wiring_destroy(routes->wiring);
	free(routes);
}
