#include "routing/jobs/moved_entries.h"

#include "base/alloc.h"
#include "routing/jobs/entry_mover.h"
#include "routing/jobs/job_traffic.h"

/* An entry may be safe to put back only once another has been. */
enum { MOST_SWEEPS = 4 };

/* The entries of one switch for one block of LIDs. */
struct moved_row {
	uint64_t switch_guid;
	uint64_t lids; /* a bit for each entry that was moved */
	uint8_t general_ports[LFT_BLOCK_LIDS];
};

struct moved_block {
	atomic_uint references;
	uint64_t lids; /* of all its rows */
	size_t count;
	struct moved_row rows[]; /* sorted by GUID */
};

struct moved_entries {
	atomic_uint references;
	struct moved_block *blocks[LID_BLOCKS]; /* NULL where nothing was moved */
};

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
	for (size_t i = 0; i < LID_BLOCKS; i++)
		if (counted->blocks[i] && !--counted->blocks[i]->references)
			free(counted->blocks[i]);
	free(counted);
}

static uint64_t ended_lids(const struct moved_entries *moved, const uint64_t *job_lids,
			   size_t block)
{
	return moved && moved->blocks[block] ? moved->blocks[block]->lids & ~job_lids[block] : 0;
}

bool moved_entries_outlast_jobs(const struct moved_entries *moved, const uint64_t *job_lids)
{
	for (size_t block = 0; block < LID_BLOCKS; block++)
		if (ended_lids(moved, job_lids, block))
			return true;
	return false;
}

static size_t put_row_back(const struct moved_row *row, unsigned int first_lid, uint64_t lids,
			   struct entry_mover *mover)
{
	const struct tables *tables = mover->tables;
	uint32_t at = lids ? topology_find_switch(tables->topology, row->switch_guid) : NO_INDEX;
	size_t refused = 0;

	for (; at != NO_INDEX && lids; lids &= lids - 1) {
		unsigned int offset = (unsigned int)__builtin_ctzll(lids), lid = first_lid + offset;
		struct entry_move move = { at, row->general_ports[offset] };

		if (tables_row(tables, at)[lid] != move.port)
			refused += !entry_mover_apply(mover, lid, &move, 1);
	}
	return refused;
}

size_t moved_entries_put_back(const struct moved_entries *moved, const uint64_t *job_lids,
			      struct entry_mover *mover)
{
	size_t refused = 0, before = SIZE_MAX;

	for (int sweep = 0; sweep < MOST_SWEEPS; sweep++, before = refused) {
		refused = 0;
		for (unsigned int block = 0; block < mover->tables->stride / LFT_BLOCK_LIDS;
		     block++) {
			uint64_t ended = ended_lids(moved, job_lids, block);

			for (size_t i = 0; ended && i < moved->blocks[block]->count; i++) {
				const struct moved_row *row = &moved->blocks[block]->rows[i];

				refused += put_row_back(row, block * LFT_BLOCK_LIDS,
							row->lids & ended, mover);
			}
		}
		if (!refused || refused == before)
			break;
	}
	return refused;
}

static int compare_changes(const void *left, const void *right)
{
	const struct patch_block *a = *(const struct patch_block *const *)left;
	const struct patch_block *b = *(const struct patch_block *const *)right;

	return a->first_lid != b->first_lid ? COMPARE(a->first_lid, b->first_lid) :
					      COMPARE(a->switch_index, b->switch_index);
}

/* An entry that moves again keeps the general port that it had first. */
static void apply_change(struct moved_row *row, const struct patch *undo,
			 const struct patch_block *change)
{
	const uint8_t *ports = patch_base_ports(undo, change);

	for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i++) {
		uint64_t bit = (uint64_t)1 << i;

		if (ports[i] == change->ports[i])
			continue;
		if (!(row->lids & bit))
			row->general_ports[i] = change->ports[i];
		row->lids = ports[i] == row->general_ports[i] ? row->lids & ~bit : row->lids | bit;
	}
}

static void keep_row(struct moved_block *block, struct moved_row row, uint64_t job_lids)
{
	row.lids &= job_lids;
	block->lids |= row.lids;
	if (row.lids)
		block->rows[block->count++] = row;
}

/* Switches are in the order of their GUIDs, so the changes are sorted as the rows are. */
static struct moved_block *merge_block(const struct moved_block *earlier, uint64_t job_lids,
				       const struct patch *undo,
				       const struct patch_block *const *changes, size_t count)
{
	size_t earlier_count = earlier ? earlier->count : 0, next = 0;
	struct moved_block *block =
		xmalloc(sizeof(*block) + (earlier_count + count) * sizeof(struct moved_row));

	*block = (struct moved_block){ .references = 1 };
	for (size_t i = 0; i < count; i++) {
		struct moved_row row = { .switch_guid = topology_switch(undo->base->topology,
									changes[i]->switch_index)
								->guid };

		while (next < earlier_count && earlier->rows[next].switch_guid < row.switch_guid)
			keep_row(block, earlier->rows[next++], job_lids);
		if (next < earlier_count && earlier->rows[next].switch_guid == row.switch_guid)
			row = earlier->rows[next++];
		apply_change(&row, undo, changes[i]);
		keep_row(block, row, job_lids);
	}
	while (next < earlier_count)
		keep_row(block, earlier->rows[next++], job_lids);
	if (block->count)
		return block;
	free(block);
	return NULL;
}

const struct moved_entries *moved_entries_record(const struct moved_entries *earlier,
						 const uint64_t *job_lids, const struct patch *undo)
{
	const struct patch_block **changes = xcalloc(undo->count, sizeof(*changes));
	struct moved_entries *moved = xcalloc(1, sizeof(*moved));
	bool is_empty = true;

	for (size_t i = 0; i < undo->count; i++)
		changes[i] = &undo->blocks[i];
	qsort(changes, undo->count, sizeof(*changes), compare_changes);
	moved->references = 1;
	for (size_t block = 0, first = 0, end = 0; block < LID_BLOCKS; block++, first = end) {
		struct moved_block *kept = earlier ? earlier->blocks[block] : NULL;

		while (end < undo->count && changes[end]->first_lid == block * LFT_BLOCK_LIDS)
			end++;
		if (end > first || ended_lids(earlier, job_lids, block))
			kept = merge_block(kept, job_lids[block], undo, changes + first,
					   end - first);
		else if (kept)
			kept->references++;
		moved->blocks[block] = kept;
		is_empty &= !kept;
	}
	free(changes);
	if (!is_empty)
		return moved;
	moved_entries_unref(moved);
	return NULL;
}
