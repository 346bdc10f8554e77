#include "routing/transition/update.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/turns/scan.h"

/* Counts, by LID, the entries that differ from the goal. Lists them too if by_lid has room. */
static void find_differences(const struct update *update, struct backlog *by_lid)
{
	PATCH_FOR_EACH_BLOCK(block, &update->now) {
		const uint8_t *goal =
			tables_row(update->goal, block->switch_index) + block->first_lid;
		struct backlog *backlogs = by_lid + block->first_lid;

		for (size_t i = 0; i < LFT_BLOCK_LIDS; i++) {
			if (block->ports[i] == goal[i])
				continue;
			if (backlogs[i].switches)
				backlogs[i].switches[backlogs[i].count] =
					(uint16_t)block->switch_index;
			backlogs[i].count++;
		}
	}
}

void update_list_backlogs(struct update *update)
{
	uint32_t stride = update->goal->stride;
	struct backlog *by_lid = xcalloc(stride, sizeof(*by_lid));

	find_differences(update, by_lid);
	update->left = update->backlog_count = 0;
	for (unsigned int lid = 0; lid < stride; lid++)
		update->left += by_lid[lid].count;
	uint16_t *room = update->listed =
		xreallocarray(update->listed, update->left, sizeof(*room));

	for (unsigned int lid = 0; lid < stride; lid++) {
		uint32_t count = by_lid[lid].count;

		by_lid[lid] = (struct backlog){ .switches = room, .lid = (uint16_t)lid };
		room += count;
	}
	find_differences(update, by_lid);
	for (int hosts = 1; hosts >= 0; hosts--)
		for (unsigned int lid = 0; lid < stride; lid++)
			if (by_lid[lid].count && wiring_is_host_lid(update->wiring, lid) == hosts)
				update->backlogs[update->backlog_count++] = by_lid[lid];
	free(by_lid);
}

void update_start(struct update *update)
{
	update->next = patch_copy(&update->now, update->now.base);
	update->mixture = mixture_create(update->wiring, &update->now, &update->next);
	update->backlogs = xcalloc(update->goal->stride, sizeof(*update->backlogs));
	update_list_backlogs(update);
}

static int compare_writes(const void *left, const void *right)
{
	const struct transition_write *a = left, *b = right;

	return a->switch_index != b->switch_index ? COMPARE(a->switch_index, b->switch_index) :
						    COMPARE(a->lid, b->lid);
}

void update_sort_writes(struct update *update)
{
	for (size_t i = 0; i < update->transition->step_count; i++) {
		struct transition_step *step = &update->transition->steps[i];

		if (step->count)
			qsort(step->writes, step->count, sizeof(*step->writes), compare_writes);
	}
}

void update_finish(struct update *update)
{
	acyclic_destroy(update->turn_set);
	mixture_clear(&update->mixture);
	patch_clear(&update->now);
	patch_clear(&update->next);
	free(update->backlogs);
	free(update->listed);
	free(update->stragglers);
}

bool update_arrives(const struct update *update, uint32_t at, unsigned int lid)
{
	return patch_route_arrives(&update->now, update->wiring, at, lid);
}

static void add_turns_in_doubt(const struct update *update, struct turns *turns)
{
	struct patch goal = patch_create(update->goal);
	struct mixture both = mixture_create(update->wiring, &update->now, &goal);

	for (size_t i = 0; i < update->in_doubt->count; i++) {
		const struct transition_write *write = &update->in_doubt->writes[i];

		mixture_visit_port(&both, write->switch_index, write->port, write->lid,
				   turns_collector(turns));
	}
	mixture_clear(&both);
	patch_clear(&goal);
}

static bool start_over_with(struct update *update, struct turns *turns)
{
	if (update->in_doubt)
		add_turns_in_doubt(update, turns);
	acyclic_destroy(update->turn_set);
	update->turn_set = acyclic_create(turns);
	return acyclic_is_sound(update->turn_set);
}

bool update_reset_turns(struct update *update, const struct tables *tables)
{
	return start_over_with(update,
			       update->counted && tables == update->now.base ?
				       counted_turns_in_use(update->counted, update->wiring) :
				       scan_by_plan(update->wiring, tables));
}

bool update_reset_turns_to_now(struct update *update)
{
	const struct wiring *wiring = update->wiring;
	const struct tables *new = update->now.base;
	struct turns *turns;

	update->turns_are_exact = true;
	/*
	 * Adjusting the counted turns reads each changed entry's neighbours twice, out of order, so
	 * it pays only for few entries.
	 */
	if (update->counted &&
	    8 * update->left * wiring->width < (uint64_t)wiring->switch_count * new->stride) {
		counted_turns_follow(update->counted, wiring, &update->now, BASE_TO_PATCH);
		turns = counted_turns_in_use(update->counted, wiring);
		counted_turns_follow(update->counted, wiring, &update->now, PATCH_TO_BASE);
	} else {
		struct tables *now = tables_copy(new);

		patch_write(&update->now, now);
		turns = scan_by_plan(wiring, now);
		tables_unref(now);
	}
	return start_over_with(update, turns);
}

/* Visiting the neighbours of a few entries is quicker than reading the whole column. */
bool update_visit(const struct update *update, const struct backlog *backlog,
		  struct turn_visitor visitor)
{
	const struct wiring *wiring = update->wiring;
	unsigned int lid = backlog->lid;

	if (update->goal->vl_plan || backlog->count * wiring->width > wiring->switch_count)
		return mixture_visit(&update->mixture, lid, visitor);
	for (uint32_t i = 0; i < backlog->count; i++) {
		uint32_t at = backlog->switches[i];
		uint8_t now = *patch_entry(&update->now, at, lid);
		uint8_t next = *patch_entry(&update->next, at, lid);

		if (now != next && !(mixture_visit_port(&update->mixture, at, now, lid, visitor) &&
				     mixture_visit_port(&update->mixture, at, next, lid, visitor)))
			return false;
	}
	return true;
}

bool update_admit(struct update *update, const struct backlog *backlog)
{
	acyclic_begin_trial(update->turn_set);
	return acyclic_end_trial(update->turn_set,
				 update_visit(update, backlog, acyclic_admitter(update->turn_set)));
}

bool update_admit_entry(struct update *update, struct patch *side, uint32_t at, unsigned int lid,
			uint8_t port)
{
	uint8_t before = *patch_entry(side, at, lid);
	struct turn_visitor admitter = acyclic_admitter(update->turn_set);

	*patch_entry(side, at, lid) = port;
	acyclic_begin_trial(update->turn_set);
	if (acyclic_end_trial(
		    update->turn_set,
		    update->goal->vl_plan ?
			    mixture_visit(&update->mixture, lid, admitter) :
			    mixture_visit_port(&update->mixture, at, port, lid, admitter)))
		return true;
	*patch_entry(side, at, lid) = before;
	return false;
}

void update_begin_step(struct update *update, bool waits_first)
{
	struct transition *transition = update->transition;
	struct transition_step step = { .waits_first = waits_first && transition->step_count };

	*ARRAY_PUSH(transition->steps, transition->step_count, update->step_capacity) = step;
	update->write_capacity = 0;
}

void update_list_write(struct update *update, uint32_t at, unsigned int lid, uint8_t port)
{
	struct transition_step *step =
		&update->transition->steps[update->transition->step_count - 1];

	*ARRAY_PUSH(step->writes, step->count, update->write_capacity) =
		(struct transition_write){ at, (uint16_t)lid, port };
}

static void note_stragglers(struct update *update, const struct backlog *backlog)
{
	for (uint32_t i = 0; i < backlog->count; i++) {
		struct transition_write old = { backlog->switches[i], backlog->lid, 0 };

		old.port = *patch_entry(&update->now, old.switch_index, old.lid);
		if (old.port != *patch_entry(&update->next, old.switch_index, old.lid) &&
		    update_arrives(update, old.switch_index, old.lid))
			*ARRAY_PUSH(update->stragglers, update->straggler_count,
				    update->straggler_capacity) = old;
	}
}

static void write_backlog(struct update *update, struct backlog *backlog, bool is_listed)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < backlog->count; i++) {
		uint16_t at = backlog->switches[i];
		uint8_t *now = patch_entry(&update->now, at, backlog->lid);
		uint8_t port = *patch_entry(&update->next, at, backlog->lid);

		if (port != *now && is_listed)
			update_list_write(update, at, backlog->lid, port);
		*now = port;
		if (port != update_goal(update, at, backlog->lid))
			backlog->switches[kept++] = at;
	}
	update->left -= backlog->count - kept;
	backlog->count = kept;
}

uint64_t update_take_step(struct update *update, bool waits_first)
{
	uint64_t changes = 0, arrivals = 0;
	size_t kept = 0;

	UPDATE_FOR_EACH_BACKLOG(backlog, update) {
		for (uint32_t i = 0; i < backlog->count; i++) {
			uint8_t port =
				*patch_entry(&update->next, backlog->switches[i], backlog->lid);

			changes += port !=
				   *patch_entry(&update->now, backlog->switches[i], backlog->lid);
			arrivals += port == update_goal(update, backlog->switches[i], backlog->lid);
		}
	}
	if (!changes)
		return 0;
	bool is_listed = update->transition->partial || arrivals < update->left;

	update->turns_are_exact = false;
	update_begin_step(update, waits_first);
	if (waits_first)
		update->straggler_count = 0;
	UPDATE_FOR_EACH_BACKLOG(backlog, update) {
		if (is_listed)
			note_stragglers(update, backlog);
		write_backlog(update, backlog, is_listed);
		if (backlog->count)
			update->backlogs[kept++] = *backlog;
	}
	update->backlog_count = kept;
	return changes;
}
