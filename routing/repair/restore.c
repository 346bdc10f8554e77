/* A returned cable's share is what fresh tables would give it. */
#include <string.h>

#include "base/alloc.h"
#include "routing/repair/lid_repair.h"
#include "routing/repair/repair.h"
#include "routing/turns/scan.h"

struct restorer {
	struct lid_repair *repair;
	const struct tables *fresh;
	struct column *fresh_column;
	bool *returned; /* by slot */
	/* By switch. */
	bool *crosses;
	uint8_t *before;
};

static void restore_lid(struct restorer *restorer, unsigned int lid)
{
	struct lid_repair *repair = restorer->repair;
	struct column *fresh = restorer->fresh_column;
	uint32_t switch_count = repair->wiring->switch_count;

	column_follow(fresh, restorer->fresh, lid, FROM_ALL);
	lid_repair_begin(repair, lid);
	memcpy(restorer->before, repair->wishes, switch_count);
	restorer->crosses[fresh->target] = false;
	for (uint32_t i = 1; i < fresh->count; i++) {
		uint32_t at = fresh->order[i];

		restorer->crosses[at] = restorer->returned[column_slot(fresh, at)] ||
					restorer->crosses[column_next(fresh, at)];
		if (restorer->crosses[at]) {
			repair->wishes[at] = fresh->ports[at];
			*lid_repair_entry(repair, at) = NO_ROUTE;
		}
	}
	lid_repair_survey(repair);
	if (!lid_repair_grant_wishes(repair)) {
		memcpy(repair->wishes, restorer->before, switch_count);
		lid_repair_grant_wishes(repair);
	}
	if (!lid_repair_attach_rest(repair)) {
		for (uint32_t at = 0; at < switch_count; at++)
			*lid_repair_entry(repair, at) = restorer->before[at];
		lid_repair_survey(repair);
	}
	lid_repair_end(repair);
}

static void mark_end(struct restorer *restorer, uint32_t slot, bool *lids)
{
	const struct wiring *wiring = restorer->repair->wiring;
	const uint8_t *row = tables_row(restorer->fresh, wiring_switch_of(wiring, slot));
	uint8_t port = wiring_port_of(wiring, slot);

	restorer->returned[slot] = true;
	for (unsigned int lid = 0; lid < wiring->lid_count; lid++)
		lids[lid] |= row[lid] == port && wiring->deliveries[lid] != NO_INDEX;
}

void repair_restore(const struct routing_input *in, struct tables *tables,
		    const struct tables *fresh, const uint32_t *ports, size_t port_count)
{
	struct wiring *wiring = wiring_create(in->topology, in->options->threads);
	struct acyclic_turn_set *turn_set = acyclic_create(scan_by_plan(wiring, tables));
	bool *lids = xcalloc(wiring->lid_count, sizeof(*lids));
	struct restorer restorer = {
		.repair = lid_repair_create(tables, turn_set, NULL),
		.fresh = fresh,
		.fresh_column = column_create(wiring),
		.returned = xcalloc(wiring->slot_count, sizeof(*restorer.returned)),
		.crosses = xcalloc(wiring->switch_count, sizeof(*restorer.crosses)),
		.before = xmalloc(wiring->switch_count),
	};

	turn_set->lenient = turns_find_cycle(turn_set->known) != NO_INDEX;
	for (size_t i = 0; i < port_count; i++) {
		if (topology_node_of(in->topology, ports[i])->type != NODE_SWITCH ||
		    topology_peer_switch(in->topology, ports[i]) == NO_INDEX)
			continue;
		mark_end(&restorer, wiring_slot_of(wiring, ports[i]), lids);
		mark_end(&restorer, wiring->reverses[wiring_slot_of(wiring, ports[i])], lids);
	}
	for (int hosts = 1; hosts >= 0; hosts--)
		for (unsigned int lid = 0; lid < wiring->lid_count; lid++)
			if (lids[lid] && wiring_is_host_lid(wiring, lid) == hosts &&
			    !routing_is_cancelled(in))
				restore_lid(&restorer, lid);
	lid_repair_destroy(restorer.repair);
	column_destroy(restorer.fresh_column);
	free(restorer.returned);
	free(restorer.crosses);
	free(restorer.before);
	free(lids);
	acyclic_destroy(turn_set);
	wiring_destroy(wiring);
}
