/*
 * The steps between two waits share one set of turns, so that multicast gives way only once for all
 * of them. Where those turns have a cycle, each of the steps gets a set of its own.
 */
#include "routing/transition/step_turns.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/counted_turns.h"
#include "routing/turns/mixture.h"
#include "routing/turns/route_turns.h"
#include "routing/turns/scan.h"

/* Goes through the steps as the switches will. */
struct replay {
	const struct transition *transition;
	const struct transition_request *request;
	struct patch now, next; /* before and after a step; both keep the same blocks */
};

static bool is_unlisted(const struct transition *transition, size_t step)
{
	return step + 1 == transition->step_count && !transition->partial;
}

static void write_step(struct replay *replay, size_t index)
{
	const struct transition_step *step = &replay->transition->steps[index];
	struct patch *next = &replay->next;

	for (size_t i = 0; i < step->count; i++) {
		const struct transition_write *write = &step->writes[i];

		patch_keep(&replay->now, write->switch_index, write->lid);
		patch_keep(next, write->switch_index, write->lid);
		*patch_entry(next, write->switch_index, write->lid) = write->port;
	}
	for (size_t i = 0; is_unlisted(replay->transition, index) && i < next->count; i++)
		memcpy(next->blocks[i].ports, patch_base_ports(next, &next->blocks[i]),
		       LFT_BLOCK_LIDS);
}

static void merge_and_destroy(struct turns *turns, struct turns *more)
{
	turns_merge(turns, more);
	turns_destroy(more);
}

static void add_present_turns(const struct replay *replay, struct turns *turns)
{
	struct tables *tables = tables_copy(replay->now.base);

	patch_write(&replay->now, tables);
	merge_and_destroy(turns, scan_by_plan(turns->wiring, tables));
	tables_unref(tables);
}

static void add_final_turns(const struct transition_request *request, struct turns *turns)
{
	const struct tables *new = request->old->base;

	if (request->counted)
		merge_and_destroy(turns, counted_turns_in_use(request->counted, turns->wiring));
	else if (new->vl_plan && request->both &&acyclic_is_sound(request->both))
		turns_merge(turns, request->both->known);
	else
		merge_and_destroy(turns, scan_by_plan(turns->wiring, new));
}

/* Without with_inputs, the turns from unchanged entries into changed ones may be left out. */
static void take_step(struct replay *replay, size_t index, struct turns *turns, bool with_inputs)
{
	const struct tables *new = replay->now.base;
	struct turn_visitor collector = turns_collector(turns);
	struct mixture mixture = mixture_create(turns->wiring, &replay->now, &replay->next);
	bool *is_visited = xcalloc(new->stride, sizeof(*is_visited));

	write_step(replay, index);
	PATCH_FOR_EACH_BLOCK(block, &replay->now) {
		uint32_t at = block->switch_index;
		const uint8_t *sides[] = { block->ports,
					   patch_entry(&replay->next, at, block->first_lid) };

		if (!memcmp(sides[0], sides[1], LFT_BLOCK_LIDS))
			continue;
		for (unsigned int i = 0, lid = block->first_lid; i < LFT_BLOCK_LIDS; i++, lid++) {
			if (sides[0][i] == sides[1][i] || is_visited[lid])
				continue;
			is_visited[lid] = new->vl_plan;
			if (new->vl_plan)
				mixture_visit(&mixture, lid, collector);
			for (size_t side = 0; !new->vl_plan &&side < ARRAY_SIZE(sides); side++)
				(with_inputs ? mixture_visit_port : mixture_visit_onward)(
					&mixture, at, sides[side][i], lid, collector);
		}
	}
	PATCH_FOR_EACH_BLOCK(block, &replay->next)
		memcpy(patch_entry(&replay->now, block->switch_index, block->first_lid),
		       block->ports, LFT_BLOCK_LIDS);
	free(is_visited);
	mixture_clear(&mixture);
}

static void add_turns_in_doubt(const struct replay *replay, const struct patch *start,
			       struct turns *turns)
{
	const struct transition_step *in_doubt = replay->request->in_doubt;
	const struct mixture mixture = { .wiring = turns->wiring,
					 .base = start->base,
					 .sides = { start, &replay->now } };

	for (size_t i = 0; in_doubt && !start->base->vl_plan && i < in_doubt->count; i++)
		mixture_visit_port(&mixture, in_doubt->writes[i].switch_index,
				   in_doubt->writes[i].port, in_doubt->writes[i].lid,
				   turns_collector(turns));
}

/* Then reading the tables once more is quicker than visiting each changed entry's neighbours. */
static bool changes_much(const struct patch *old, const struct wiring *wiring)
{
	uint64_t changes = 0;

	PATCH_FOR_EACH_BLOCK(block, old)
		changes += (unsigned int)__builtin_popcountll(patch_differences(old, block));
	return !old->base->vl_plan &&
	       changes * wiring->width > (uint64_t)wiring->switch_count * old->base->stride;
}

static struct route_turns *take_steps(struct replay *replay, const struct patch *start,
				      size_t first, size_t end)
{
	const struct tables *new = start->base;
	struct route_turns *routes = route_turns_create(new->topology, new);
	bool reads_start = changes_much(start, routes->wiring);

	if (reads_start)
		add_present_turns(replay, routes->turns);
	for (size_t step = first; step < end; step++)
		take_step(replay, step, routes->turns, !reads_start);
	if (is_unlisted(replay->transition, end - 1))
		add_final_turns(replay->request, routes->turns);
	else
		add_present_turns(replay, routes->turns);
	add_turns_in_doubt(replay, start, routes->turns);
	return routes;
}

static void go_to(struct replay *replay, const struct patch *tables)
{
	patch_clear(&replay->now);
	patch_clear(&replay->next);
	replay->now = patch_copy(tables, tables->base);
	replay->next = patch_copy(tables, tables->base);
}

void step_turns_find(struct transition *transition, const struct transition_request *request)
{
	struct transition_step *steps = transition->steps;
	struct replay replay = { .transition = transition, .request = request };
	size_t first = 0, alone_until = 0;

	/* Tables on several VLs take long to read, and most plans leave them as they are. */
	if (request->old->base->vl_plan && !transition->block_count)
		return;
	go_to(&replay, request->old);
	while (first < transition->step_count && !(request->cancelled && *request->cancelled)) {
		struct patch start = patch_copy(&replay.now, replay.now.base);
		size_t end = first + 1;

		while (first >= alone_until && end < transition->step_count &&
		       !steps[end].waits_first)
			end++;

		struct route_turns *routes = take_steps(&replay, &start, first, end);

		if (end - first > 1 && turns_have_cycle(routes->turns)) {
			route_turns_unref(routes);
			go_to(&replay, &start);
			alone_until = end;
		} else {
			steps[first].turns = routes;
			first = end;
		}
		patch_clear(&start);
	}
	patch_clear(&replay.now);
	patch_clear(&replay.next);
}
