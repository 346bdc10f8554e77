/* The repair that reads the whole tables, but needs no engine. */
#include <errno.h>

#include "base/alloc.h"
#include "routing/repair/lid_repair.h"
#include "routing/repair/repair.h"
#include "routing/repair/surviving_routes.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/scan.h"

static bool is_mostly_empty(const struct routing_input *in)
{
	const struct topology *topology = in->topology;
	const struct tables *previous = in->previous;
	/* A sample of some dozens of LIDs on each switch will do. */
	const uint32_t step = topology->end_port_count / 32 + 1;
	struct wiring *wiring = wiring_create(topology, 1);
	uint64_t wanted = 0, present = 0;

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		uint32_t row = topology_find_switch(previous->topology,
						    topology_switch(topology, at)->guid);

		for (uint32_t i = at % step; i < topology->end_port_count; i += step) {
			unsigned int lid = topology->ports[topology->end_ports[i]].lid;

			if (!lid || lid > topology->top_lid || !wiring_connects(wiring, at, lid))
				continue;
			wanted++;
			present += row != NO_INDEX && tables_port(previous, row, lid) != NO_ROUTE;
		}
	}
	wiring_destroy(wiring);
	return 2 * present < wanted;
}

/* How many VLs the VL plan asks of a switch port of some class. */
static unsigned int vls_needed(const struct vl_plan *plan, size_t class)
{
	unsigned int needed = 0;

	for (size_t input = 0; input < ARRAY_SIZE(plan->maps); input++)
		for (unsigned int sl = 0; sl < SL_COUNT; sl++)
			if (sl2vl_lookup(plan->maps[input][class], sl) != VL_DROP)
				needed =
					MAX(needed, sl2vl_lookup(plan->maps[input][class], sl) + 1);
	return needed;
}

static int check_plan(const struct routing_input *in, const struct vl_plan *plan, struct error *why)
{
	const struct topology *topology = in->topology;
	unsigned int needed[ARRAY_SIZE(plan->maps[0])];

	if (plan->vls > MAX(1, in->options->vls) ||
	    (plan->level_is_top_bit ? !routing_options_level_is_top_bit(in->options) :
				      plan->qos_levels < in->options->qos_levels))
		return error_set(why, -ENOTSUP, "their use of VLs does not suit the options");
	for (size_t class = 0; class < ARRAY_SIZE(needed); class ++)
		needed[class] = vls_needed(plan, class);
	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];
		unsigned int vls = needed[plan->port_classes ? plan->port_classes[index] : 0];

		if (port->vls && port->vls < vls && port->peer != NO_INDEX &&
		    topology_node_of(topology, index)->type == NODE_SWITCH)
			return error_set(why, -ENOTSUP, "they need %u VLs, and %s has %u", vls,
					 topology_label(topology, index).text, port->vls);
	}
	return 0;
}

bool repair_plan_suits(const struct routing_input *in, const struct vl_plan *plan)
{
	return !check_plan(in, plan, NULL);
}

bool repair_is_apt(const struct routing_input *in, struct error *why)
{
	if (is_mostly_empty(in)) {
		error_set(why, 0, "they are mostly empty");
		return false;
	}
	if (!in->previous->vl_plan)
		return true;
	struct tables *carried = tables_carry_over(in->previous, in->topology);
	int status = check_plan(in, carried->vl_plan, why);

	tables_unref(carried);
	return !status;
}

static bool mend(struct lid_repair *repair, const struct surviving_routes *surviving,
		 unsigned int lid)
{
	lid_repair_begin(repair, lid);
	if (repair->tables->vl_plan && repair->column->count == 1)
		lid_repair_follow_own_switch(repair);
	bool mended = lid_repair_force_rest(repair);
	unsigned int sibling = mended ? 0 : surviving_routes_sibling(surviving, lid);

	if (sibling)
		mended = lid_repair_escape_to(repair, repair->tables, sibling);
	lid_repair_end(repair);
	return mended;
}

static bool mend_all(const struct routing_input *in, const struct surviving_routes *surviving,
		     const uint16_t *depths, bool may_loop)
{
	struct tables *tables = surviving->tables;
	struct turns *turns = turns_create(surviving->wiring, NULL);
	bool *broken = scan_tables(turns, tables);

	if (tables->vl_plan) {
		turns_destroy(turns);
		turns = scan_by_plan(surviving->wiring, tables);
	} else {
		tree_turns_reserve(turns, depths);
	}
	struct acyclic_turn_set *turn_set = acyclic_create(turns);
	struct lid_repair *repair =
		lid_repair_create(surviving->wiring, tables, turn_set, surviving->is_new);

	turn_set->lenient = !acyclic_is_sound(turn_set);
	bool mended = may_loop || !turn_set->lenient;

	for (uint32_t i = 0; mended && i < surviving->lid_count; i++)
		if (broken[surviving->lids[i]])
			mended = !routing_is_cancelled(in) &&
				 mend(repair, surviving, surviving->lids[i]);
	lid_repair_destroy(repair);
	acyclic_destroy(turn_set);
	free(broken);
	return mended;
}

/*
 * The first attempt keeps the turns of broken routes reserved too, so that old and new routes mix
 * safely. The second drops the broken routes, which frees their turns and removes forwarding loops.
 * On a tree, a third no longer reserves the turns that go up and then down.
 */
struct tables *repair_locally(const struct routing_input *in, bool may_loop)
{
	uint16_t *depths = in->previous->vl_plan ? NULL : tree_depths_find(in);
	struct tables *repaired = NULL;

	for (int attempt = 0; attempt < (depths ? 3 : 2) && !repaired; attempt++) {
		struct surviving_routes surviving = surviving_routes_create(in);

		if (attempt)
			surviving_routes_keep_sound(&surviving);
		if (mend_all(in, &surviving, attempt < 2 ? depths : NULL, attempt && may_loop)) {
			repaired = surviving.tables;
			surviving.tables = NULL;
		}
		surviving_routes_clear(&surviving);
	}
	free(depths);
	return repaired;
}
