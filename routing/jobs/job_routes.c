#include "routing/jobs/job_routes.h"

#include "base/alloc.h"

/* An entry may be safe to move only once another has moved. */
enum { MOST_SWEEPS = 4 };

const struct moved_entries *moved_entries_ref(const struct moved_entries *moved)
{
	if (moved)
		UNCONST(struct moved_entries, moved)->references++;
	return moved;
}

void moved_entries_unref(const struct moved_entries *moved)
{
	struct moved_entries *counted = UNCONST(struct moved_entries, moved);

	if (!moved || --counted->references)
		return;
	free(counted->list);
	free(counted);
}

/* By LID, for any that a topology can have. */
static bool *find_lids_of_jobs(const struct topology *topology, const struct job_list *jobs)
{
	bool *lids = xcalloc(LID_MULTICAST_BASE, sizeof(*lids));

	for (size_t i = 0; i < jobs->count; i++)
		for (size_t place = 0; place < job_place_count(jobs->jobs[i]); place++) {
			uint32_t port =
				topology_find_end_port(topology, jobs->jobs[i]->ports[place]);

			if (port != NO_INDEX && topology->ports[port].lid < LID_MULTICAST_BASE)
				lids[topology->ports[port].lid] = true;
		}
	return lids;
}

/* Entries come sorted by switch, so most look-ups repeat the last. */
struct switch_finder {
	const struct topology *topology;
	uint64_t guid;
	uint32_t at;
};

static uint32_t find_switch(struct switch_finder *finder, uint64_t guid)
{
	if (!finder->guid || finder->guid != guid)
		finder->at = topology_find_switch(finder->topology, guid);
	finder->guid = guid;
	return finder->at;
}

/*
 * Puts the general ports back for LIDs that no job has, or else brings the others over from the
 * replaced tables. Returns how many were refused.
 */
static size_t sweep_entries(struct entry_mover *mover, const struct job_routes_request *request,
			    const bool *job_lids)
{
	const struct tables *replaced = request->replaced;
	struct switch_finder here = { mover->tables->topology, 0, 0 };
	struct switch_finder there = { replaced ? replaced->topology : NULL, 0, 0 };
	size_t refused = 0;

	for (size_t i = 0; i < request->moved->count; i++) {
		const struct moved_entry *entry = &request->moved->list[i];

		if (job_lids[entry->lid] != (replaced != NULL) ||
		    entry->lid >= mover->tables->stride)
			continue;

		struct entry_move move = { find_switch(&here, entry->switch_guid),
					   entry->general_port };

		if (replaced && find_switch(&there, entry->switch_guid) == NO_INDEX)
			continue;
		if (replaced)
			move.port = tables_port(replaced, there.at, entry->lid);
		if (move.at != NO_INDEX &&
		    tables_row(mover->tables, move.at)[entry->lid] != move.port)
			refused += !entry_mover_apply(mover, entry->lid, &move, 1);
	}
	return refused;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct patch_block *a = *(const struct patch_block *const *)left;
	const struct patch_block *b = *(const struct patch_block *const *)right;

	return a->switch_index != b->switch_index ? COMPARE(a->switch_index, b->switch_index) :
						    COMPARE(a->first_lid, b->first_lid);
}

static int compare_entries(const struct moved_entry *a, const struct moved_entry *b)
{
	return a->switch_guid != b->switch_guid ? COMPARE(a->switch_guid, b->switch_guid) :
						  COMPARE(a->lid, b->lid);
}

/* Joins the entries that were moved earlier with those that are moved now, in order. */
struct merge {
	const struct moved_entry *earlier, *earlier_end;
	const bool *job_lids;
	struct moved_entries *all;
	size_t capacity;
};

static void merge_keep(struct merge *merge, const struct moved_entry *entry)
{
	if (merge->job_lids[entry->lid])
		*ARRAY_PUSH(merge->all->list, merge->all->count, merge->capacity) = *entry;
}

/* An entry that moves again keeps the general port that it had first. */
static void merge_add(struct merge *merge, const struct moved_entry *entry)
{
	int order = 1;

	while (merge->earlier != merge->earlier_end &&
	       (order = compare_entries(merge->earlier, entry)) < 0)
		merge_keep(merge, merge->earlier++);
	if (order)
		merge_keep(merge, entry);
}

static const struct moved_entries *record_moves(const struct patch *undo, const bool *job_lids,
						const struct moved_entries *earlier)
{
	const struct patch_block **blocks = xcalloc(undo->count, sizeof(*blocks));
	struct merge merge = {
		.earlier = earlier ? earlier->list : NULL,
		.earlier_end = earlier ? earlier->list + earlier->count : NULL,
		.job_lids = job_lids,
		.all = xcalloc(1, sizeof(struct moved_entries)),
	};

	for (size_t i = 0; i < undo->count; i++)
		blocks[i] = &undo->blocks[i];
	qsort(blocks, undo->count, sizeof(*blocks), compare_blocks);
	for (size_t i = 0; i < undo->count; i++) {
		const uint8_t *ports = patch_base_ports(undo, blocks[i]);
		uint64_t guid =
			topology_switch(undo->base->topology, blocks[i]->switch_index)->guid;

		for (unsigned int k = 0; k < LFT_BLOCK_LIDS; k++)
			if (ports[k] != blocks[i]->ports[k])
				merge_add(&merge,
					  &(struct moved_entry){
						  guid, (uint16_t)(blocks[i]->first_lid + k),
						  blocks[i]->ports[k] });
	}
	while (merge.earlier != merge.earlier_end)
		merge_keep(&merge, merge.earlier++);
	free(blocks);
	merge.all->references = 1;
	if (merge.all->count)
		return merge.all;
	moved_entries_unref(merge.all);
	return NULL;
}

bool job_routes_update(struct routing_state *state, const struct job_routes_request *request,
		       struct job_routes_result *result)
{
	struct entry_mover mover = { state, routing_state_begin_moves(state), request->frozen,
				     NULL };
	bool *job_lids = find_lids_of_jobs(mover.tables->topology, request->order.jobs);
	size_t refused = 0, before = SIZE_MAX;
	struct repair_report report;

	for (int sweep = 0; request->moved && sweep < MOST_SWEEPS; sweep++, before = refused) {
		refused = sweep_entries(&mover, request, job_lids);
		if (!refused || refused == before)
			break;
	}
	placement_run(&mover, &request->order);
	acyclic_destroy(mover.turn_set);

	bool is_sound = routing_state_prove_moves(state, mover.tables, &report);

	*result = (struct job_routes_result){ 0 };
	if (is_sound)
		*result = (struct job_routes_result){
			record_moves(&state->undo, job_lids,
				     request->replaced ? NULL : request->moved),
			report.entries_moved,
			request->replaced ? 0 : refused,
		};
	free(job_lids);
	return is_sound;
}

static const struct tables *update_once(const struct tables *tables,
					const struct routing_options *options,
					const struct job_routes_request *request)
{
	struct routing_state *state = routing_state_create(tables, options);
	struct job_routes_result result = { 0 };
	const struct tables *updated = state && job_routes_update(state, request, &result) ?
					       tables_ref(state->tables) :
					       NULL;

	moved_entries_unref(result.moved);
	routing_state_destroy(state);
	return updated;
}

const struct tables *job_routes_add(const struct tables *tables,
				    const struct routing_options *options,
				    const struct job_list *jobs)
{
	return update_once(tables, options, &(struct job_routes_request){ .order.jobs = jobs });
}

const struct tables *job_routes_take_out(const struct tables *tables,
					 const struct routing_options *options,
					 const struct moved_entries *moved)
{
	return update_once(tables, options,
			   &(struct job_routes_request){ .order.jobs = &(struct job_list){ 0 },
							 .moved = moved });
}
