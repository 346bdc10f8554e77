#include "routing/heal/mover.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/multicast/multicast.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/mixture.h"
#include "routing/turns/scan.h"

/* Copying a column moves many routes, so it must save this share of what they cost. */
static const float LEAST_COPY_GAIN = 0.02F;

static void follow(struct route_mover *mover, unsigned int lid)
{
	column_follow(mover->column, mover->tables, lid, FROM_ALL);
	column_count_flows(mover->column);
}

struct route_mover *route_mover_create(const struct wiring *wiring, const float *link_costs,
				       struct tables *tables, const bool *frozen)
{
	struct route_mover *mover = xmalloc(sizeof(*mover));

	*mover = (struct route_mover){
		.wiring = wiring,
		.tables = tables,
		.frozen = frozen,
		.cost = traffic_cost_create(wiring, link_costs),
		.column = column_create(wiring),
		.saved_ports = xmalloc(wiring->switch_count),
	};
	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		if (!wiring_is_first_host_lid(wiring, lid))
			continue;
		follow(mover, lid);
		traffic_cost_count(&mover->cost, mover->column);
	}
	return mover;
}

static void drop_turns(struct route_mover *mover)
{
	tracer_destroy(mover->tracer);
	acyclic_destroy(mover->turn_set);
}

void route_mover_destroy(struct route_mover *mover)
{
	drop_turns(mover);
	traffic_cost_clear(&mover->cost);
	column_destroy(mover->column);
	free(mover->saved_ports);
	free(mover);
}

void route_mover_reset_turns(struct route_mover *mover, bool keeps_multicast,
			     const uint16_t *depths)
{
	struct turns *turns = scan_by_plan(mover->wiring, mover->tables);

	drop_turns(mover);
	if (keeps_multicast)
		multicast_reserve_turns(turns, mover->tables);
	mover->turn_set = acyclic_create(turns);
	tree_turns_admit(mover->turn_set, depths);
	mover->turn_set->lenient = !acyclic_is_sound(mover->turn_set);
	mover->tracer = tracer_create(turns, mover->tables, acyclic_admitter(mover->turn_set));
}

void route_mover_take(struct route_mover *mover, unsigned int lid)
{
	follow(mover, lid);
	traffic_cost_uncount(&mover->cost, mover->column);
}

void route_mover_put_back(struct route_mover *mover)
{
	traffic_cost_count(&mover->cost, mover->column);
}

static bool is_frozen(const struct route_mover *mover, uint32_t at)
{
	return mover->frozen && mover->frozen[at];
}

void route_mover_find_inflow(const struct route_mover *mover, uint32_t at, struct inflow *inflow)
{
	const struct wiring *wiring = mover->wiring;

	inflow->at = at;
	inflow->flows = mover->column->flows[at];
	inflow->count = 0;
	WIRING_FOR_EACH_CABLE(slot, wiring, at)
		if (column_slot(mover->column, wiring->neighbours[slot]) == wiring->reverses[slot])
			inflow->slots[inflow->count++] = wiring->reverses[slot];
}

static bool trace_from(struct route_mover *mover, uint32_t at)
{
	mover->tracer->dropped = false;
	return tracer_send(mover->tracer, at, FROM_ALL) && !mover->tracer->dropped;
}

static bool admit_column(struct route_mover *mover)
{
	const struct column *column = mover->column;
	bool fits = true;

	tracer_start(mover->tracer, column->lid);
	for (uint32_t i = 1; fits && i < column->count; i++)
		fits = trace_from(mover, column->order[i]);
	return fits;
}

static bool admit_exit(struct route_mover *mover, uint32_t at, uint8_t port)
{
	struct mixture routes = mixture_on_one_vl(mover->wiring, mover->tables, NULL);
	unsigned int lid = mover->column->lid;

	if (!mover->tables->vl_plan)
		return mixture_visit_port(&routes, at, port, lid,
					  acyclic_admitter(mover->turn_set));
	tracer_start(mover->tracer, lid);
	return tracer_send_through(mover->tracer, at);
}

bool route_mover_set_exit(struct route_mover *mover, uint32_t at, uint8_t port)
{
	struct column *column = mover->column;
	uint8_t *entry = &tables_row(mover->tables, at)[column->lid], before = *entry;

	if (is_frozen(mover, at))
		return false;
	*entry = column->ports[at] = port;
	acyclic_begin_trial(mover->turn_set);
	if (!acyclic_end_trial(mover->turn_set, admit_exit(mover, at, port))) {
		*entry = column->ports[at] = before;
		return false;
	}
	mover->moves++;
	return true;
}

/* Returns how many entries changed. saved_ports has the column as it was. */
static uint32_t write_model(struct route_mover *mover, const struct tables *model,
			    unsigned int model_lid, bool all_entries)
{
	struct column *column = mover->column;
	unsigned int lid = column->lid;
	uint32_t changed = 0;

	memcpy(mover->saved_ports, column->ports, mover->wiring->switch_count);
	column_follow(column, model, model_lid, all_entries ? FROM_ALL : FROM_HOSTS);
	for (uint32_t i = 1; i < column->count; i++) {
		uint32_t at = column->order[i];

		if (is_frozen(mover, at) || column->ports[at] == mover->saved_ports[at])
			continue;
		tables_row(mover->tables, at)[lid] = column->ports[at];
		changed++;
	}
	follow(mover, lid);
	return changed;
}

static bool copy_column(struct route_mover *mover, const struct tables *model,
			unsigned int model_lid, enum copy_rule rule)
{
	struct column *column = mover->column;
	uint32_t arriving = column->count;
	float before = rule == COPY_IF_CHEAPER ? traffic_cost_of_column(&mover->cost, column) : 0;
	uint32_t changed = write_model(mover, model, model_lid, rule == COPY_ALL_ENTRIES);

	if (!changed)
		return false;
	acyclic_begin_trial(mover->turn_set);
	if (acyclic_end_trial(mover->turn_set,
			      column->count == arriving &&
				      (rule != COPY_IF_CHEAPER ||
				       traffic_cost_of_column(&mover->cost, column) <
					       before * (1 - LEAST_COPY_GAIN)) &&
				      admit_column(mover))) {
		mover->moves += changed;
		return true;
	}
	for (uint32_t at = 0; at < mover->wiring->switch_count; at++)
		tables_row(mover->tables, at)[column->lid] = mover->saved_ports[at];
	follow(mover, column->lid);
	return false;
}

bool route_mover_copy(struct route_mover *mover, const struct tables *model, unsigned int model_lid,
		      enum copy_rule rule)
{
	const struct topology *topology = mover->wiring->topology;
	unsigned int lid = mover->column->lid;
	unsigned int count = 1U << topology->ports[topology->lid_ports[lid]].lmc;
	bool copied = copy_column(mover, model, model_lid, rule);

	/* The host's other LIDs are copied too, so that its LIDs keep separate paths. */
	if (count == 1 || (!copied && rule == COPY_IF_CHEAPER))
		return copied;
	for (unsigned int offset = 1; offset < count; offset++) {
		follow(mover, lid + offset);
		copied |=
			copy_column(mover, model, model_lid + offset, MAX(rule, COPY_USED_ENTRIES));
	}
	follow(mover, lid);
	return copied;
}
