#include "routing/repair/change_proof.h"

#include "routing/turns/tracer.h"

static bool arrives(const struct wiring *wiring, const struct tables *tables, uint32_t at,
		    unsigned int lid)
{
	return wiring->deliveries[lid] == NO_INDEX || wiring_route_arrives(wiring, tables, at, lid);
}

static bool changed_entries_arrive(const struct wiring *wiring, const struct patch *undo)
{
	PATCH_FOR_EACH_BLOCK(block, undo)
		PATCH_FOR_EACH_DIFFERENCE(lid, undo, block)
			if (!arrives(wiring, undo->base, block->switch_index, lid))
				return false;
	return true;
}

static bool entries_of_slot_arrive(const struct wiring *wiring, const struct tables *tables,
				   uint32_t slot)
{
	uint32_t at = wiring_switch_of(wiring, slot);
	uint8_t port = wiring_port_of(wiring, slot);

	TABLES_FOR_EACH_LID_BY_PORT(lid, tables, at, port)
		if (!arrives(wiring, tables, at, lid))
			return false;
	return true;
}

bool change_delivers(const struct delta *delta, const struct patch *undo)
{
	const struct wiring *wiring = delta->after;
	bool delivers = changed_entries_arrive(wiring, undo);

	for (size_t i = 0; delivers && i < delta->changed_count; i++)
		delivers = entries_of_slot_arrive(wiring, undo->base, delta->changed_slots[i]);
	for (uint32_t i = 0; i < delta->new_switch_count; i++)
		for (unsigned int lid = 1; delivers && lid < wiring->lid_count; lid++)
			delivers = arrives(wiring, undo->base, delta->new_switches[i], lid);
	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		if (delta->lid_stays[lid] || wiring->deliveries[lid] == NO_INDEX)
			continue;
		for (uint32_t at = 0; delivers && at < wiring->switch_count; at++)
			delivers = arrives(wiring, undo->base, at, lid);
	}
	return delivers;
}

bool change_add_turns(struct turns *turns, const struct patch *undo)
{
	struct tracer *tracer = tracer_create(turns, undo->base, turns_collector(turns));
	bool passes = true;

	PATCH_FOR_EACH_BLOCK(block, undo) {
		PATCH_FOR_EACH_DIFFERENCE(lid, undo, block) {
			if (turns->wiring->deliveries[lid] == NO_INDEX)
				continue;
			tracer_start(tracer, lid);
			passes = passes && tracer_send_through(tracer, block->switch_index);
		}
	}
	tracer_destroy(tracer);
	return passes;
}
