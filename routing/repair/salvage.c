/*
 * For tables with a credit loop, or with no room for the turns that a repair needs. The turns of
 * fresh tables are reserved, so that every switch has some way; other routes stay if they fit.
 */
#include "base/alloc.h"
#include "routing/analysis.h"
#include "routing/proof/scan.h"
#include "routing/repair/mender.h"
#include "routing/repair/remains.h"
#include "routing/repair/repair.h"

/* Keeping routes is not worth more load than this, as against both the old and the fresh ones. */
static const double tolerated_load = 1.5;

struct turn_list {
	struct turn *turns;
	size_t count, capacity;
	const struct turns *except;
};

static bool append_turn(void *context, struct turn turn)
{
	struct turn_list *list = context;

	if (!turns_has(list->except, turn))
		*ARRAY_PUSH(list->turns, list->count, list->capacity) = turn;
	return true;
}

static struct guard *guard_both(const struct turns *first, const struct turns *second)
{
	struct guard *guard = guard_create(turns_copy(first));
	struct turn_list list = { .except = first };

	turns_visit(second, (struct turn_visitor){ append_turn, &list });
	guard_admit_each(guard, list.turns, list.count);
	free(list.turns);
	return guard;
}

static struct turns *turns_between_hosts(const struct remains *remains, const struct tables *sound)
{
	const struct wiring *wiring = remains->wiring;
	struct turns *turns = turns_create(wiring, sound->plan);
	struct tracer *tracer = tracer_create(turns, sound, turns_collector(turns));

	for (uint32_t i = 0; i < remains->lid_count && wiring_is_host_lid(wiring, remains->lids[i]);
	     i++) {
		tracer_start(tracer, remains->lids[i]);
		for (uint32_t leaf = 0; leaf < wiring->leaf_count; leaf++)
			tracer_send(tracer, wiring->leaves[leaf], FROM_HOSTS);
	}
	tracer_destroy(tracer);
	return turns;
}

/* Takes the guard over. */
static struct tables *rebuild(const struct routing_input *in, const struct remains *remains,
			      const struct tables *sound, const struct tables *fresh,
			      struct guard *guard)
{
	struct tables *tables = tables_carry_over(sound, in->topology);
	struct mender *mender = mender_create(tables, guard, remains->is_new);
	bool mended = true;

	for (uint32_t i = 0; mended && i < remains->lid_count; i++) {
		mender_begin(mender, remains->lids[i]);
		mender_detach_all(mender);
		mended = !routing_is_cancelled(in) &&
			 (mender_grant_wishes(mender) ||
			  mender_escape(mender, fresh, remains->lids[i]));
		mender_end(mender);
	}
	mender_destroy(mender);
	guard_destroy(guard);
	if (!mended)
		tables_unref(tables);
	return mended ? tables : NULL;
}

static bool is_too_uneven(const struct routing_input *in, const struct tables *tables,
			  const struct tables *sound, const struct tables *fresh)
{
	unsigned int threads = in->options->threads;

	return analysis_max_load(tables, threads) >
	       tolerated_load *
		       MAX(analysis_max_load(sound, threads), analysis_max_load(fresh, threads));
}

struct tables *repair_beside(const struct routing_input *in, const struct tables *fresh,
			     struct error *why)
{
	struct remains remains = remains_create(in);
	remains_keep_sound(&remains);
	struct tables *sound = tables_under_plan(remains.tables, fresh, in->topology);
	struct turns *of_hosts = turns_between_hosts(&remains, sound);
	struct turns *spare = scan_by_plan(remains.wiring, fresh);
	struct tables *tables = NULL;

	if (turns_find_cycle(of_hosts) == NO_INDEX)
		tables = rebuild(in, &remains, sound, fresh, guard_both(of_hosts, spare));
	if (!tables)
		tables = rebuild(in, &remains, sound, fresh, guard_both(spare, of_hosts));

	if (tables && is_too_uneven(in, tables, sound, fresh)) {
		error_set(why, 0, "a repair that is free of credit loops would overload some link");
		tables_unref(tables);
		tables = NULL;
	}
	turns_destroy(of_hosts);
	turns_destroy(spare);
	tables_unref(sound);
	remains_clear(&remains);
	return tables;
}
