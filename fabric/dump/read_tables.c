/*
 * Forwarding tables as OpenSM and the diagnostics print them:
 *
 *	Unicast lids [0x0-0xe] of switch Lid 2 guid 0x0002c90200000010 (leaf00):
 *	0x0001 001 : (Channel Adapter portguid 0x0002c90300000011: 'node00000 HCA-1')
 *	14 valid lids dumped
 *
 *	dump_ucast_routes: Switch 0x0002c90200000010
 *	0x0001 : 001  : 01   : yes
 */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/dump/dump.h"
#include "fabric/dump/known_lines.h"

/* The dump of 16,384 switches with all unicast LIDs takes about 60 GiB. */
enum { TABLES_MAX_MEBIBYTES = 128 << 10, MAX_UNKNOWN_LINES = 1 << 20 };

enum section { SECTION_NONE, SECTION_UNICAST, SECTION_SKIPPED };

struct table_reader {
	struct table_draft draft;
	const struct warnings *warnings;
	uint32_t foreign_switches;
	struct known_lines *known;

	/* Within one file. */
	struct line place;
	enum section section;
	struct lid_row *row;
	uint64_t promised_top, last_lid; /* the top is 0 once a section has ended properly */
	unsigned int unknown_lines;
	bool has_tables;
};

static void lid_row_resize(struct lid_row *row, uint32_t length)
{
	row->values = xreallocarray(row->values, length, 1);
	memset(row->values + row->length, UNLISTED, length - row->length);
	row->length = length;
}

void lid_row_extend(struct lid_row *row, unsigned int lid)
{
	lid_row_resize(row, MIN(lid + lid / 4 + LFT_BLOCK_LIDS, LID_UNICAST_TOP + 1U));
}

void lid_row_copy(const struct lid_row *row, uint8_t *to, uint32_t length)
{
	if (row->length)
		memcpy(to, row->values, MIN(row->length, length));
}

static int open_section(struct table_reader *reader, const char *at)
{
	const struct topology *topology = reader->draft.topology;
	uint64_t guid;

	if (!scan_hex(&at, &guid))
		return line_fail(&reader->place,
				 "expected a switch's GUID: is the line cut short?");

	uint32_t port = topology_find_port(topology, guid, 0);

	if (port == NO_INDEX)
		port = topology_find_end_port(topology, guid);

	uint32_t index =
		port == NO_INDEX ? NO_INDEX : topology_node_of(topology, port)->switch_index;

	reader->has_tables = true;
	reader->last_lid = 0;
	reader->section = index == NO_INDEX ? SECTION_SKIPPED : SECTION_UNICAST;
	if (index == NO_INDEX) {
		reader->foreign_switches++;
		return 0;
	}

	uint32_t last_length = reader->row ? reader->row->length : 0;

	reader->row = &reader->draft.ports[index];
	/* Tables are nearly always equally long, so this spares the row growing step by step. */
	if (reader->row->length < last_length)
		lid_row_resize(reader->row, last_length);
	lid_row_set(reader->row, 0, UNLISTED);
	return 0;
}

static int note_owner(struct table_reader *reader, uint64_t lid, const char *comment)
{
	uint64_t guid, *owner = &reader->draft.lid_guids[lid];
	const char *at = comment;

	if (!scan_past(&at, "portguid") || !scan_hex(&at, &guid) || !guid)
		return 0;
	if (reader->place.is_unterminated && !*at)
		return line_fail(&reader->place, "the file is cut short in this line");
	if (*owner && *owner != guid)
		return line_fail(&reader->place,
				 "LID %" PRIu64 " belongs to 0x%016" PRIx64
				 " here, but to 0x%016" PRIx64 " in an earlier table",
				 lid, guid, *owner);
	*owner = guid;
	return 0;
}

static int read_entry(struct table_reader *reader, uint64_t lid, const char *at)
{
	uint64_t port = NO_ROUTE, last_lid = reader->last_lid;

	reader->last_lid = lid;
	if (reader->section == SECTION_SKIPPED || !lid)
		return 0;
	if (reader->section == SECTION_NONE)
		return line_fail(&reader->place, "this entry follows no switch's heading");
	if (lid > LID_UNICAST_TOP)
		return line_fail(&reader->place, "0x%" PRIx64 " is not a unicast LID", lid);
	at = scan_blanks(at);
	at += *at == ':';
	if ((!scan_decimal(&at, &port) && !scan_text(&at, "UNREACHABLE")) || port > NO_ROUTE)
		return line_fail(&reader->place, "expected a port number up to 255 after the LID");
	if (reader->place.is_unterminated && !*at && !isdigit((unsigned char)at[-PORT_DIGITS]) &&
	    port != NO_ROUTE)
		return line_fail(&reader->place, "the file is cut short in this line");
	if (!lid_row_set(reader->row, (unsigned int)lid, (uint8_t)port))
		return line_fail(&reader->place,
				 "this switch already sends LID %" PRIu64 " to port %u", lid,
				 reader->row->values[lid]);

	int code = note_owner(reader, lid, at);

	if (!code)
		known_lines_add(reader->known, &reader->place, at,
				(uint16_t)MIN(last_lid, LID_UNICAST_TOP), (uint16_t)lid);
	return code;
}

static int read_heading(struct table_reader *reader, const char *at)
{
	uint64_t first;

	if (scan_text(&at, "Unicast lids [")) {
		if (!scan_number(&at, &first) || !scan_text(&at, "-") ||
		    !scan_number(&at, &reader->promised_top) || !scan_past(&at, "guid"))
			return line_fail(
				&reader->place,
				"expected a range of LIDs and a GUID: is the line cut short?");
		return open_section(reader, at);
	}
	if (scan_past(&at, "ucast_routes:") && scan_text(&at, "Switch")) {
		reader->promised_top = 0;
		return open_section(reader, at);
	}
	if (scan_text(&at, "Multicast mlids")) {
		reader->section = SECTION_SKIPPED;
		reader->promised_top = 0;
	} else if (strcasestr(at, "dumped")) {
		reader->promised_top = 0;
	} else if (strstr(at, "iberror") && reader->last_lid < reader->promised_top) {
		line_warn(&reader->place, reader->warnings,
			  "the table is incomplete, because the tool that read it failed");
		reader->promised_top = 0;
	} else if (++reader->unknown_lines > MAX_UNKNOWN_LINES) {
		return line_fail(&reader->place, "this is not a file of forwarding tables");
	}
	return 0;
}

static size_t take_known_lines(void *context, const char *text, size_t length,
			       unsigned int *line_number)
{
	struct table_reader *reader = context;
	size_t taken = table_draft_take_sl_lines(&reader->draft, text, length, line_number);

	if (reader->section != SECTION_UNICAST || reader->last_lid > LID_UNICAST_TOP)
		return taken;

	struct table_position position = { reader->row, (uint16_t)reader->last_lid, *line_number };

	taken += known_lines_take(reader->known, text + taken, length - taken, &position);
	if (position.line_number != *line_number)
		reader->place.number = *line_number = position.line_number;
	reader->last_lid = position.last_lid;
	return taken;
}

static int read_line(void *context, struct line *line)
{
	struct table_reader *reader = context;
	const char *at = line->text;
	uint64_t number;

	reader->place = *line;
	if (*at == '#')
		return 0;
	if (at[0] != '0' || (at[1] != 'x' && at[1] != 'X') || !scan_hex(&at, &number))
		return read_heading(reader, line->text);
	if (at - line->text < (ptrdiff_t)strlen("0x") + 16)
		return read_entry(reader, number, at);
	reader->has_tables = true;
	return table_draft_read_vl_line(&reader->draft, line, number, at);
}

static int read_file(struct table_reader *reader, const char *path, struct error *error)
{
	reader->section = SECTION_NONE;
	reader->promised_top = reader->unknown_lines = 0;
	reader->has_tables = false;
	reader->draft.sl_row = NULL;

	int code = lines_read_with(path, MEBIBYTES(TABLES_MAX_MEBIBYTES),
				   &(struct line_parser){ read_line, take_known_lines, reader },
				   error);

	if (code)
		return code;
	if (reader->last_lid < reader->promised_top)
		return line_fail(&reader->place,
				 "the table stops at LID %" PRIu64 " of %" PRIu64
				 ": is the file cut short?",
				 reader->last_lid, reader->promised_top);
	if (!reader->has_tables && reader->unknown_lines)
		warnings_add(reader->warnings, "%s: no unicast tables in this file", path);
	return 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static int is_routing_result(const struct dirent *entry)
{
	return !strcmp(entry->d_name, "opensm-lfts.dump") || !strcmp(entry->d_name, "path-sl") ||
	       !strcmp(entry->d_name, "sl2vl");
}

/*
 * A folder with opensm-lfts.dump also holds other dumps and logs, so only known names are read from
 * it. In any other folder, every file is read.
 */
static int read_folder(struct table_reader *reader, const char *folder, struct error *error)
{
	char *path = xasprintf("%s/opensm-lfts.dump", folder);
	struct dirent **entries;
	int count = scandir(folder, &entries, access(path, F_OK) ? is_visible : is_routing_result,
			    versionsort);
	int code = count < 0 ? error_set(error, -errno, "%s: %m", folder) : 0;

	free(path);
	for (int i = 0; i < count; i++) {
		path = xasprintf("%s/%s", folder, entries[i]->d_name);
		if (!code)
			code = read_file(reader, path, error);
		free(path);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return code;
}

static int check_coverage(const struct table_reader *reader, const char *path, struct error *error)
{
	const struct topology *topology = reader->draft.topology;
	uint32_t missing = 0, example = NO_INDEX;

	for (uint32_t index = topology->switch_count; index--;)
		if (!reader->draft.ports[index].length) {
			example = topology_switch(topology, index)->first_port;
			missing++;
		}
	if (missing && missing == topology->switch_count)
		return error_set(
			error, -EINVAL, "%s: %s", path,
			reader->foreign_switches ?
				"these tables are for the switches of another fabric" :
				"no tables found: expected the output of dump_fts or ibroute, or opensm-lfts.dump");
	if (missing)
		warnings_add(reader->warnings, "switches without a table: %u, among them %s",
			     missing, topology_label(topology, example).text);
	if (reader->foreign_switches)
		warnings_add(reader->warnings, "tables of switches that are not in the fabric: %u",
			     reader->foreign_switches);
	return 0;
}

static int make_tables(const struct table_reader *reader, struct tables **result,
		       struct error *error)
{
	struct topology *topology = table_draft_bind_lids(&reader->draft, reader->warnings);
	struct tables *tables = tables_create(topology);

	for (uint32_t index = 0; index < topology->switch_count; index++)
		lid_row_copy(&reader->draft.ports[index], tables_row(tables, index),
			     topology->top_lid + 1U);
	topology_unref(topology);

	int code = table_draft_make_plan(&reader->draft, tables, error);

	if (code)
		tables_unref(tables);
	else
		*result = tables;
	return code;
}

int dump_read_tables(const struct topology *topology, const char *const *paths, size_t path_count,
		     const struct warnings *warnings, struct tables **tables, struct error *error)
{
	struct table_reader *reader = xcalloc(1, sizeof(*reader));
	struct table_draft *draft = &reader->draft;
	struct stat status;
	int code = 0;

	reader->warnings = warnings;
	reader->known = known_lines_create();
	draft->topology = topology;
	draft->ports = xcalloc(topology->switch_count, sizeof(*draft->ports));
	draft->sls = xcalloc(topology->switch_count, sizeof(*draft->sls));
	draft->maps = xcalloc(topology->switch_count, sizeof(*draft->maps));
	for (size_t i = 0; !code && i < path_count; i++)
		code = !stat(paths[i], &status) && S_ISDIR(status.st_mode) ?
			       read_folder(reader, paths[i], error) :
			       read_file(reader, paths[i], error);
	if (!code)
		code = check_coverage(reader, path_count ? paths[0] : "", error);
	if (!code)
		code = make_tables(reader, tables, error);
	for (uint32_t index = 0; index < topology->switch_count; index++) {
		free(draft->ports[index].values);
		free(draft->sls[index].values);
		free(draft->maps[index]);
	}
	known_lines_destroy(reader->known);
	free(draft->ports);
	free(draft->sls);
	free(draft->maps);
	free(reader);
	return code;
}
