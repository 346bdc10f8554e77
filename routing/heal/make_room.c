#include "routing/heal/make_room.h"

#include "base/alloc.h"
#include "routing/repair/lid_repair.h"
#include "routing/turns/counted_turns.h"
#include "routing/turns/scan.h"

struct clearing {
	const struct wiring *wiring;
	const struct tables *before;
	const struct escape_tree *escape;
	struct lid_repair *repair;
	struct tracer *tracer; /* stops at a turn that was not chosen */
	uint8_t *tree_ports;   /* by switch */
};

static int compare_uses(const void *a, const void *b, void *context)
{
	const struct counted_turns *counted = context;
	const struct turn *one = a, *other = b;
	int order = COMPARE(counted_turns_uses(counted, *other), counted_turns_uses(counted, *one));

	return order ? order :
		       COMPARE((uint64_t)one->from << 32 | one->to,
			       (uint64_t)other->from << 32 | other->to);
}

/* The wanted turns, and as many of the present ones as fit. Those of the most LIDs go first. */
static struct acyclic_turn_set *
choose_turns(const struct tables *tables, const struct turns *present, const struct turns *wanted)
{
	struct acyclic_turn_set *chosen = acyclic_create(turns_copy(wanted));
	struct turn_list list = turns_list(present, wanted);

	if (list.count && !tables->vl_plan) {
		struct counted_turns counted = counted_turns_create(wanted->wiring, tables);

		qsort_r(list.turns, list.count, sizeof(*list.turns), compare_uses, &counted);
		counted_turns_clear(&counted);
	}
	acyclic_admit_each(chosen, list.turns, list.count);
	free(list.turns);
	return chosen;
}

/*
 * Whether a route takes a turn that was not chosen. Under a VL plan the whole route is traced,
 * since its turns depend on where it starts.
 */
static bool is_in_the_way(const struct clearing *clearing, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = clearing->wiring;
	const struct tables *tables = clearing->repair->tables;
	uint8_t port = tables_row(tables, at)[lid];
	uint32_t next = wiring_next(wiring, at, port);

	if (next == NO_INDEX ||
	    wiring_next(wiring, next, tables_row(tables, next)[lid]) == NO_INDEX)
		return false;
	if (!tables->vl_plan)
		return !turns_has(
			clearing->repair->turn_set->known,
			(struct turn){ wiring_slot(wiring, at, port),
				       wiring_slot(wiring, next, tables_row(tables, next)[lid]) });
	tracer_start(clearing->tracer, lid);
	return !tracer_send(clearing->tracer, at, FROM_ALL);
}

/*
 * Each switch's port along the escape tree: toward the root, except on the path from the root down
 * to the target.
 */
static const uint8_t *ports_along_tree(const struct clearing *clearing, uint32_t target)
{
	const struct wiring *wiring = clearing->wiring;
	const uint32_t *uplinks = clearing->escape->uplinks;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		clearing->tree_ports[at] =
			uplinks[at] == NO_INDEX ? NO_ROUTE : wiring_port_of(wiring, uplinks[at]);
	for (uint32_t at = target; uplinks[at] != NO_INDEX; at = wiring->neighbours[uplinks[at]])
		clearing->tree_ports[wiring->neighbours[uplinks[at]]] =
			wiring_port_of(wiring, wiring->reverses[uplinks[at]]);
	return clearing->tree_ports;
}

static bool attach_all(const struct clearing *clearing)
{
	struct lid_repair *repair = clearing->repair;

	lid_repair_survey(repair);
	return lid_repair_force_rest(repair) ||
	       (clearing->escape &&
		lid_repair_escape(repair, ports_along_tree(clearing, repair->column->target)));
}

static void reroute(const struct clearing *clearing, unsigned int lid)
{
	struct lid_repair *repair = clearing->repair;
	uint32_t switch_count = clearing->wiring->switch_count, at = 0;

	while (at < switch_count && !is_in_the_way(clearing, at, lid))
		at++;
	if (at == switch_count)
		return;
	/*
	 * An absent LID gets no traffic, so its entries are emptied. Its return is repaired like
	 * any other change.
	 */
	if (clearing->wiring->deliveries[lid] == NO_INDEX) {
		for (; at < switch_count; at++)
			if (is_in_the_way(clearing, at, lid))
				tables_row(repair->tables, at)[lid] = NO_ROUTE;
		return;
	}
	lid_repair_begin(repair, lid);
	for (uint32_t i = 1; i < repair->column->count; i++)
		if (is_in_the_way(clearing, repair->column->order[i], lid))
			*lid_repair_entry(repair, repair->column->order[i]) = NO_ROUTE;
	if (!attach_all(clearing)) {
		for (at = 0; at < switch_count; at++)
			*lid_repair_entry(repair, at) = tables_row(clearing->before, at)[lid];
		lid_repair_survey(repair);
	}
	lid_repair_end(repair);
}

/*
 * Routes the root's LID along the escape tree. The search for a multicast tree tries the routes to
 * a root, so it is then sure to find this tree.
 */
static void lead_to_root_along_tree(const struct clearing *clearing, uint32_t root)
{
	const struct topology *topology = clearing->wiring->topology;
	unsigned int lid = topology->ports[topology_switch(topology, root)->first_port].lid;
	const uint8_t *ports = ports_along_tree(clearing, root);

	for (uint32_t at = 0; lid && at < clearing->wiring->switch_count; at++)
		if (at != root && wiring_connects(clearing->wiring, at, lid))
			tables_row(clearing->repair->tables, at)[lid] = ports[at];
}

struct tables *make_room(const struct tables *tables, const struct turns *wanted,
			 const struct escape_tree *escape)
{
	const struct wiring *wiring = wanted->wiring;
	struct turns *present = scan_by_plan(wiring, tables);
	struct acyclic_turn_set *chosen = choose_turns(tables, present, wanted);
	struct tables *copy = tables_copy(tables);
	struct clearing clearing = {
		.wiring = wiring,
		.before = tables,
		.escape = escape,
		.repair = lid_repair_create(wiring, copy, chosen, NULL),
		.tracer = tracer_create(present, copy, acyclic_recognizer(chosen)),
		.tree_ports = xmalloc(wiring->switch_count),
	};

	if (escape)
		turns_merge(present, escape->turns);
	chosen->partner = acyclic_create(present);
	chosen->partner->lenient = !acyclic_is_sound(chosen->partner);
	for (uint32_t at = 0; escape && at < wiring->switch_count; at++)
		if (escape->uplinks[at] == NO_INDEX)
			lead_to_root_along_tree(&clearing, at);
	for (unsigned int lid = 1; lid < wiring->lid_count; lid++)
		reroute(&clearing, lid);
	free(clearing.tree_ports);
	tracer_destroy(clearing.tracer);
	lid_repair_destroy(clearing.repair);
	acyclic_destroy(chosen->partner);
	acyclic_destroy(chosen);
	return copy;
}
