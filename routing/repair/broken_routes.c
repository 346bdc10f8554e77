#include "routing/repair/broken_routes.h"

#include "base/alloc.h"
#include "routing/turns/column.h"

/* All switch indices in here are the old ones. */
struct search {
	const struct delta *delta;
	const struct tables *tables;
	const struct counted_turns *turns;
	uint32_t *loads;
	struct entry {
		uint32_t at, lid;
	} * found;
	size_t count, capacity;
};

static uint32_t hosts_now(const struct delta *delta, uint32_t old)
{
	uint32_t at = delta->new_indices[old];

	return at == NO_INDEX ? 0 : delta->after->switches[at].hosts;
}

static void subtract_lost_destinations(struct search *search)
{
	const struct wiring *wiring = search->delta->before;

	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		if (search->delta->lid_stays[lid] || !wiring_is_host_lid(wiring, lid))
			continue;
		for (uint32_t i = 0; i < wiring->leaf_count; i++)
			route_add_load(wiring, search->tables, wiring->leaves[i], lid,
				       -wiring->switches[wiring->leaves[i]].hosts, search->loads);
	}
}

/*
 * Adds routes from a switch to every host that stays. They go hop by hop together, since each hop
 * reads memory that is not cached, and those reads can then overlap.
 */
static void add_sender(struct search *search, uint32_t sender, uint32_t routes)
{
	const struct wiring *wiring = search->delta->before;
	struct entry *walks = xreallocarray(NULL, wiring->lid_count, sizeof(*walks));
	uint8_t *ports = xmalloc(wiring->lid_count);
	uint32_t count = 0;

	for (unsigned int lid = 1; lid < wiring->lid_count; lid++)
		if (search->delta->lid_stays[lid] && wiring_is_host_lid(wiring, lid))
			walks[count++] = (struct entry){ sender, lid };
	while (count) {
		uint32_t kept = 0;

		for (uint32_t i = 0; i < count; i++)
			ports[i] = tables_row(search->tables, walks[i].at)[walks[i].lid];
		for (uint32_t i = 0; i < count; i++) {
			uint32_t slot = wiring_slot(wiring, walks[i].at, ports[i]);

			if (wiring->neighbours[slot] == NO_INDEX)
				continue;
			search->loads[slot] += routes;
			walks[kept++] = (struct entry){ wiring->neighbours[slot], walks[i].lid };
		}
		count = kept;
	}
	free(ports);
	free(walks);
}

static void follow_senders(struct search *search)
{
	const struct wiring *wiring = search->delta->before;

	for (uint32_t at = 0; at < wiring->switch_count; at++)
		if (hosts_now(search->delta, at) != wiring->switches[at].hosts)
			add_sender(search, at,
				   hosts_now(search->delta, at) - wiring->switches[at].hosts);
}

/* Lists an entry as broken, with all entries that lead to it over cables that remain. */
static void add_with_feeders(struct search *search, uint32_t first, unsigned int lid)
{
	const struct wiring *wiring = search->delta->before;
	size_t head = search->count;

	*ARRAY_PUSH(search->found, search->count, search->capacity) = (struct entry){ first, lid };
	for (; head < search->count; head++) {
		uint32_t at = search->found[head].at, hosts = hosts_now(search->delta, at);

		if (hosts && wiring_is_host_lid(wiring, lid))
			route_add_load(wiring, search->tables, at, lid, -hosts, search->loads);

		uint32_t slots[NODE_MAX_PORTS];
		uint32_t count = counted_turns_list_inputs(
			search->turns, wiring, at, tables_row(search->tables, at)[lid], slots);

		for (uint32_t i = 0; i < count; i++)
			if (wiring_sends_by(wiring, search->tables, slots[i], lid) &&
			    delta_keeps_cable(search->delta, slots[i]))
				*ARRAY_PUSH(search->found, search->count, search->capacity) =
					(struct entry){ wiring->neighbours[slots[i]], lid };
	}
}

static void search_from(struct search *search, uint32_t slot)
{
	const struct wiring *wiring = search->delta->before;
	uint32_t at = wiring_switch_of(wiring, slot);
	uint8_t port = wiring_port_of(wiring, slot);

	TABLES_FOR_EACH_LID_BY_PORT(lid, search->tables, at, port)
		if (search->delta->lid_stays[lid])
			add_with_feeders(search, at, lid);
}

static struct broken_routes sort_by_lid(const struct search *search)
{
	uint32_t lid_count = search->delta->after->lid_count;
	struct broken_routes broken = { xcalloc(search->count, sizeof(uint32_t)),
					xcalloc(lid_count + 1, sizeof(uint32_t)) };

	for (size_t i = 0; i < search->count; i++)
		broken.starts[search->found[i].lid]++;
	for (unsigned int lid = 1; lid <= lid_count; lid++)
		broken.starts[lid] += broken.starts[lid - 1];
	for (size_t i = search->count; i--;)
		broken.switches[--broken.starts[search->found[i].lid]] =
			search->delta->new_indices[search->found[i].at];
	return broken;
}

struct broken_routes broken_routes_find(const struct delta *delta, const struct tables *tables,
					const struct counted_turns *turns, uint32_t *loads)
{
	struct search search = { .delta = delta, .tables = tables, .turns = turns };

	search.loads = loads;
	subtract_lost_destinations(&search);
	follow_senders(&search);
	for (size_t i = 0; i < delta->changed_count; i++) {
		uint32_t slot = delta_map_slot(delta, delta->old_indices, delta->changed_slots[i]);

		if (delta->before->neighbours[slot] != NO_INDEX)
			search_from(&search, slot);
	}

	struct broken_routes broken = sort_by_lid(&search);

	free(search.found);
	return broken;
}

void broken_routes_clear(struct broken_routes *broken)
{
	free(broken->switches);
	free(broken->starts);
}
