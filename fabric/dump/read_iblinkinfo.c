/*
 * The output of iblinkinfo, with a heading for each node:
 *
 *	Switch: 0x20 leaf:
 *	      3  1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  4  1[  ] "node" ( )
 *	CA: node:
 *	 0x11 4  1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  3  1[  ] "leaf" ( )
 *
 * or, with -l, without headings and with both GUIDs:
 *
 *	0x20 "leaf" 3  1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==> 0x11 4  1[  ] "node" ( )
 */
#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/dump/port_rows.h"

struct link_reader {
	struct port_rows rows;
	struct port_row heading;
};

static bool scan_guid(const char **cursor, uint64_t *guid)
{
	return scan_text(cursor, "0x") && scan_hex(cursor, guid);
}

static bool read_heading(struct link_reader *reader, const char *at)
{
	const char *end = strchr(at, '\0') - 1;
	struct port_row heading = { 0 };

	if (*end != ':')
		return false;
	if (scan_text(&at, "Switch")) {
		heading.type = NODE_SWITCH;
		scan_text(&at, ":");
		if (!scan_guid(&at, &heading.near.guid))
			return false;
	} else if (scan_text(&at, "CA:")) {
		heading.type = NODE_CA;
	} else if (scan_text(&at, "Router:")) {
		heading.type = NODE_ROUTER;
	} else {
		return false;
	}
	row_end_name(&heading.near, MIN(at, end), end);
	reader->heading = heading;
	return true;
}

/* Reads `LID PORT[LABEL]`. */
static int scan_place(struct draft *draft, const char **cursor, struct row_end *end)
{
	uint64_t lid, number;

	if (!scan_decimal(cursor, &lid) || !scan_decimal(cursor, &number) ||
	    !scan_text(cursor, "[") || !scan_past(cursor, "]"))
		return line_fail(&draft->place,
				 "expected a LID and a port: is the line cut short?");
	end->lid = draft_lid(lid);
	return row_end_number(draft, end, number);
}

static int read_far_end(struct draft *draft, const char *at, struct row_end *far)
{
	/* The port is down, or its neighbour did not answer. */
	if (scan_text(&at, "[") || scan_text(&at, "\"Port not available"))
		return 0;
	scan_guid(&at, &far->guid);

	int code = scan_place(draft, &at, far);

	if (code)
		return code;
	if (!scan_text(&at, "\"") || !strchr(at, '"'))
		return line_fail(&draft->place,
				 "expected a name in quotes: is the line cut short?");
	row_end_name(far, at, strrchr(at, '"'));
	return 0;
}

/* The last "==(" before the arrow, since a name may hold one too. */
static const char *find_link(const char *text, const char *arrow)
{
	while (arrow-- > text)
		if (!strncmp(arrow, "==(", strlen("==(")))
			return arrow;
	return NULL;
}

static int read_port(struct draft *draft, struct link_reader *reader, const char *at,
		     const char *link, const char *arrow)
{
	struct port_row row = reader->heading;
	uint64_t lanes;

	if (scan_guid(&at, &row.near.guid) && scan_text(&at, "\"")) {
		const char *close = at < link ? memrchr(at, '"', (size_t)(link - at)) : NULL;

		if (!close)
			return line_fail(&draft->place, "the name's closing quote is missing");
		row_end_name(&row.near, at, close);
		row.type = 0;
		at = close + 1;
	} else if (!row.type || !row.near.guid) {
		return line_fail(&draft->place, "this port follows no Switch or CA line");
	}

	int code = scan_place(draft, &at, &row.near);

	if (!code)
		code = read_far_end(draft, arrow + strlen(")==>"), &row.far);
	link += strlen("==(");
	if (scan_decimal(&link, &lanes) && scan_text(&link, "X") && lanes <= 12) {
		row.lanes = (uint8_t)lanes;
		row.speed = (uint8_t)draft_lane_speed(link);
	}
	return code ? code : port_rows_add(draft, &reader->rows, &row);
}

static int read_line(struct draft *draft, void *state, const char *text)
{
	if (read_heading(state, text))
		return 1;
	if (!isdigit((unsigned char)*text))
		return 0;

	const char *arrow = strstr(text, ")==>"), *link = arrow ? find_link(text, arrow) : NULL;
	struct link_reader *reader = state;

	if (!link && reader->rows.count && (draft->place.is_unterminated || strstr(text, "==(")))
		return line_fail(&draft->place, "expected a link's state: is the line cut short?");
	if (!link)
		return 0;

	int code = read_port(draft, reader, text, link, arrow);

	return code ? code : 1;
}

static int finish(struct draft *draft, void *state)
{
	return port_rows_finish(draft, &((struct link_reader *)state)->rows);
}

static void release(void *state)
{
	free(((struct link_reader *)state)->rows.rows);
}

const struct dump_format iblinkinfo_format = { sizeof(struct link_reader), read_line, finish,
					       release };
