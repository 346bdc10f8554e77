/*
 * ibdiagnet2.net_dump, which has a table for each switch:
 *
 *	"leaf", Mellanox, 0x20, LID 3
 *	#     : IB# : Sta : ... : LWA : LSA : ... : Neighbor Guid : N# : NLID : Neighbor Description
 *	1/1/2 : 2   : ACT : ... : 4x  : 100 : ... : 0x30          : 1/4/1 : 5 : "spine"
 *
 * N# is not a port number but a label: for a switch that of its front panel, as in the first
 * column, and for an adapter perhaps a PCI address that ends in the port's number.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/dump/port_rows.h"

enum column { LABEL, NUMBER, WIDTH, SPEED, FAR_GUID, FAR_LABEL, FAR_LID, COLUMNS };
enum { MAX_FIELDS = 32 };

static const struct {
	const char *heading;
	uint8_t usual_place;
} columns[COLUMNS] = {
	[LABEL] = { "# :", 0 },
	[NUMBER] = { "IB# :", 1 },
	[WIDTH] = { "LWA :", 5 },
	[SPEED] = { "LSA :", 6 },
	[FAR_GUID] = { "Neighbor Guid :", 9 },
	[FAR_LABEL] = { "N# :", 10 },
	[FAR_LID] = { "NLID :", 11 },
};

struct net_reader {
	struct port_rows rows;
	struct row_end node;
	uint8_t places[COLUMNS];
	bool awaits_closing_line;
};

/* Finds where each field starts. The description comes last, and has colons of its own. */
static void split(const char *at, const char *fields[MAX_FIELDS + 1])
{
	for (size_t i = 0; i < MAX_FIELDS; i++) {
		fields[i] = at;
		at += strcspn(at, ":\"");
		at += *at == ':';
	}
	fields[MAX_FIELDS] = "";
}

static void read_headings(struct net_reader *reader, const char *text)
{
	const char *fields[MAX_FIELDS + 1];

	split(text, fields);
	for (size_t column = 0; column < COLUMNS; column++) {
		reader->places[column] = MAX_FIELDS;
		for (size_t place = 0; place < MAX_FIELDS; place++) {
			const char *at = fields[place];

			if (scan_text(&at, columns[column].heading))
				reader->places[column] = (uint8_t)place;
		}
	}
}

static bool read_node(struct net_reader *reader, const char *text)
{
	const char *close = strrchr(text, '"'), *at = close + 1;
	uint64_t guid, lid;

	if (close == text || !scan_text(&at, ",") || !scan_past(&at, "0x") ||
	    !scan_hex(&at, &guid) || !scan_text(&at, ", LID") || !scan_decimal(&at, &lid))
		return false;
	reader->node = (struct row_end){ .guid = guid, .lid = draft_lid(lid) };
	row_end_name(&reader->node, text + 1, close);
	for (size_t column = 0; column < COLUMNS; column++)
		reader->places[column] = columns[column].usual_place;
	return true;
}

static void copy_label(struct row_end *end, const char *field)
{
	field = scan_blanks(field);
	snprintf(end->label, sizeof(end->label), "%.*s", (int)strcspn(field, ": \t"), field);
}

static int read_far_end(struct draft *draft, const char *const *cells, const char *text,
			struct row_end *far)
{
	const char *at = cells[FAR_GUID], *open = strchr(text, '"'), *close = strrchr(text, '"');
	uint64_t lid = 0, number = 0;

	if (scan_text(&at, ":") || scan_text(&at, "N/A"))
		return 0;
	if (!scan_hex(&at, &far->guid) || !far->guid || open == close)
		return line_fail(&draft->place,
				 "expected the neighbour's GUID and name: is the line cut short?");
	row_end_name(far, open + 1, close);
	copy_label(far, cells[FAR_LABEL]);
	at = cells[FAR_LID];
	scan_number(&at, &lid);
	far->lid = draft_lid(lid);

	/* This number counts only for an adapter. A switch's own row gives that of its port. */
	at = strrchr(far->label, '/') ? strrchr(far->label, '/') + 1 : far->label;
	if (!scan_decimal(&at, &number))
		number = 1;
	/*
	 * A front-panel label means a switch. Give it a port number that no adapter has, so that it
	 * is not taken for an adapter if its own table is missing from the file.
	 */
	if (isdigit((unsigned char)*far->label) && strchr(far->label, '/'))
		number = NODE_MAX_PORTS;
	return row_end_number(draft, far, number);
}

static int read_port(struct draft *draft, struct net_reader *reader, const char *text)
{
	const char *fields[MAX_FIELDS + 1], *cells[COLUMNS];
	struct port_row row = { .near = reader->node };
	uint64_t number, lanes;

	split(text, fields);
	for (size_t column = 0; column < COLUMNS; column++)
		cells[column] = fields[reader->places[column]];
	if (!scan_decimal(&cells[NUMBER], &number) || !scan_text(&cells[NUMBER], ":"))
		return 0;
	copy_label(&row.near, cells[LABEL]);
	if (scan_decimal(&cells[WIDTH], &lanes) && lanes <= 12)
		row.lanes = (uint8_t)lanes;
	row.speed = (uint8_t)draft_lane_speed(cells[SPEED]);

	int code = row_end_number(draft, &row.near, number);

	if (!code)
		code = read_far_end(draft, cells, text, &row.far);
	if (!code)
		code = port_rows_add(draft, &reader->rows, &row);
	return code ? code : 1;
}

static int read_line(struct draft *draft, void *state, const char *text)
{
	struct net_reader *reader = state;
	const char *at = text;

	if (*text == '"')
		return read_node(reader, text);
	if (*text != '#')
		return reader->node.guid ? read_port(draft, reader, text) : 0;
	if (scan_text(&at, "# : "))
		read_headings(reader, text);
	else if (scan_text(&at, "# File created at"))
		reader->awaits_closing_line = true;
	else if (scan_text(&at, "# File closed at"))
		reader->awaits_closing_line = false;
	return 0;
}

static int finish(struct draft *draft, void *state)
{
	struct net_reader *reader = state;

	if (reader->rows.count && reader->awaits_closing_line)
		line_warn(&draft->place, draft->warnings,
			  "\"File closed at\" is missing: is the file cut short?");
	return port_rows_finish(draft, &reader->rows);
}

static void release(void *state)
{
	free(((struct net_reader *)state)->rows.rows);
}

const struct dump_format net_dump_format = { sizeof(struct net_reader), read_line, finish,
					     release };
