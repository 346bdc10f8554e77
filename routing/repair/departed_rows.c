#include "routing/repair/departed_rows.h"

#include "base/alloc.h"

void departed_rows_note(struct departed_rows *departed, const struct delta *delta,
			const struct tables *before)
{
	for (uint32_t old = 0; old < delta->before->switch_count; old++) {
		if (delta->new_indices[old] != NO_INDEX)
			continue;

		struct departed_row *row = &departed->rows[departed->next];

		free(row->ports);
		*row = (struct departed_row){ topology_switch(before->topology, old)->guid,
					      xmemdup(tables_row(before, old), before->stride),
					      before->stride };
		departed->next = (departed->next + 1) % MOST_DEPARTED_ROWS;
	}
}

const struct departed_row *departed_rows_find(const struct departed_rows *departed, uint64_t guid)
{
	for (unsigned int place = departed->next + MOST_DEPARTED_ROWS; place-- > departed->next;) {
		const struct departed_row *row = &departed->rows[place % MOST_DEPARTED_ROWS];

		if (row->ports && row->guid == guid)
			return row;
	}
	return NULL;
}

void departed_rows_clear(struct departed_rows *departed)
{
	for (unsigned int place = 0; place < MOST_DEPARTED_ROWS; place++)
		free(departed->rows[place].ports);
	*departed = (struct departed_rows){ 0 };
}
