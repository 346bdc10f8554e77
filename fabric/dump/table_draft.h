/* Tables while their files are being read, before it is known which port has which LID. */
#ifndef FABRIC_DUMP_TABLE_DRAFT_H
#define FABRIC_DUMP_TABLE_DRAFT_H

#include "base/lines.h"
#include "fabric/tables.h"

enum { UNLISTED = 255 };

/* A byte for each LID, as far as the highest listed. */
struct lid_row {
	uint8_t *values;
	uint32_t length;
};

/* One SL-to-VL map. A switch has an array of them, by input and output port. */
struct listed_map {
	uint64_t map;
	bool is_listed;
};

struct table_draft {
	const struct topology *topology;
	struct lid_row *ports, *sls; /* by switch index */
	struct listed_map **maps;    /* likewise */
	uint64_t lid_guids[LID_UNICAST_TOP + 1];
	bool has_sls, has_maps;
	/* The latest line of path-sl began with this GUID and blank, and went to this row. */
	char sl_source[sizeof("0x") + 16];
	struct lid_row *sl_row;
};

/* Makes room for a LID beyond the row's end. */
void lid_row_extend(struct lid_row *row, unsigned int lid);

/* False if the LID already has another value. */
static inline bool lid_row_set(struct lid_row *row, unsigned int lid, uint8_t value)
{
	if (lid >= row->length)
		lid_row_extend(row, lid);
	if (row->values[lid] != UNLISTED)
		return row->values[lid] == value;
	row->values[lid] = value;
	return true;
}

void lid_row_copy(const struct lid_row *row, uint8_t *to, uint32_t length);

/* A copy of the draft's topology with the tables' LIDs. */
struct topology *table_draft_bind_lids(const struct table_draft *draft,
				       const struct warnings *warnings);

/* Reads a line of path-sl or sl2vl. at points behind the GUID that starts it. */
int table_draft_read_vl_line(struct table_draft *draft, const struct line *line, uint64_t guid,
			     const char *at);
/* As take_known_lines of struct line_parser, for further lines of path-sl with the same source. */
size_t table_draft_take_sl_lines(struct table_draft *draft, const char *text, size_t length,
				 unsigned int *line_number);

/* In raw text: the start of the next line, if only spaces are left of this one. Otherwise NULL. */
static inline const char *table_draft_skip_line_end(const char *at)
{
	while (*at == ' ')
		at++;
	at += *at == '\r';
	return *at == '\n' ? at + 1 : NULL;
}

int table_draft_make_plan(const struct table_draft *draft, struct tables *tables,
			  struct error *error);

/*
 * The port whose SLs path-sl lists for a node: port 0 of a switch, or the first cabled to a switch.
 */
uint32_t first_end_port(const struct topology *topology, const struct node *node);

#endif
