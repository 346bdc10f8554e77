/*
 * The repair of tables that have a credit loop, or no room for the turns that a local repair needs.
 * The turns of fresh tables are reserved, so that every switch has some route; previous routes stay
 * if they close no cycle with those.
 */
#include "base/alloc.h"
#include "routing/multicast/multicast.h"
#include "routing/quality/analysis.h"
#include "routing/repair/lid_repair.h"
#include "routing/repair/repair.h"
#include "routing/repair/surviving_routes.h"
#include "routing/turns/scan.h"

/*
 * A repair is given up if its busiest link carries this many times as much as with both the old and
 * the fresh routes.
 */
static const double tolerated_load = 1.5;

static struct acyclic_turn_set *admit_both(const struct turns *first, const struct turns *second)
{
	struct acyclic_turn_set *turn_set = acyclic_create(turns_copy(first));
	struct turn_list list = turns_list(second, first);

	acyclic_admit_each(turn_set, list.turns, list.count);
	free(list.turns);
	return turn_set;
}

/* Takes the turn set over. */
static struct tables *rebuild(const struct routing_input *in,
			      const struct surviving_routes *surviving, const struct tables *sound,
			      const struct tables *fresh, struct acyclic_turn_set *turn_set)
{
	struct tables *tables = tables_carry_over(sound, in->topology);
	struct lid_repair *repair =
		lid_repair_create(surviving->wiring, tables, turn_set, surviving->is_new);
	bool mended = true;

	for (uint32_t i = 0; mended && i < surviving->lid_count; i++) {
		lid_repair_begin(repair, surviving->lids[i]);
		lid_repair_detach_all(repair);
		mended = !routing_is_cancelled(in) &&
			 (lid_repair_grant_wishes(repair) ||
			  lid_repair_escape_to(repair, fresh, surviving->lids[i]));
		lid_repair_end(repair);
	}
	lid_repair_destroy(repair);
	acyclic_destroy(turn_set);
	mended = mended && multicast_reserve_turns(NULL, tables);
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
	struct surviving_routes surviving = surviving_routes_create(in);
	surviving_routes_keep_sound(&surviving);
	struct tables *sound = tables_under_vl_plan(surviving.tables, fresh, in->topology);
	struct turns *of_hosts = scan_between_hosts(surviving.wiring, sound);
	struct turns *spare = scan_by_plan(surviving.wiring, fresh);
	struct tables *tables = NULL;

	multicast_reserve_turns(spare, fresh);
	if (!turns_have_cycle(of_hosts))
		tables = rebuild(in, &surviving, sound, fresh, admit_both(of_hosts, spare));
	if (!tables)
		tables = rebuild(in, &surviving, sound, fresh, admit_both(spare, of_hosts));

	if (tables && is_too_uneven(in, tables, sound, fresh)) {
		error_set(why, 0, "a repair that is free of credit loops would overload some link");
		tables_unref(tables);
		tables = NULL;
	}
	turns_destroy(of_hosts);
	turns_destroy(spare);
	tables_unref(sound);
	surviving_routes_clear(&surviving);
	return tables;
}
