#include "conf/guid_files.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "conf/settings.h"
#include "conf/values.h"

enum { MAX_GUIDS = 1 << 20, MAX_LINES_NAMED = 20 };

struct guid_reader {
	struct guid_list list;
	size_t capacity;
};

struct lid_line {
	uint64_t guid;
	unsigned int number;
	UT_hash_handle hh;
};

struct lid_reader {
	const struct warnings *warnings;
	struct inherited_lid *lids;
	size_t count, capacity, ignored;
	struct lid_line *by_guid, *by_lid[LID_UNICAST_TOP + 1];
};

/* 1 with the GUID and the rest of the line, 0 for a comment, or a failure. */
static int read_leading_guid(struct line *line, size_t count, uint64_t *guid, char **rest)
{
	struct error why;

	*rest = line_without_comment(line);

	char *word = value_next_item(rest, " \t,;");

	if (!word)
		return 0;
	if (count == MAX_GUIDS)
		return line_fail(line, "more than %d GUIDs", MAX_GUIDS);
	if (value_guid(value_unquote(word), guid, &why))
		return line_fail(line, "\"%.40s\": %s", word, why.text);
	return 1;
}

static int read_list_line(void *context, struct line *line)
{
	struct guid_reader *reader = context;
	uint64_t guid = 0, second;
	char *rest;
	int code = read_leading_guid(line, reader->list.count, &guid, &rest);

	if (code <= 0)
		return code;
	*ARRAY_PUSH(reader->list.guids, reader->list.count, reader->capacity) = guid;

	const char *word = value_next_item(&rest, " \t,;");

	if (word && !value_guid(word, &second, NULL) && second > UINT32_MAX)
		return line_fail(line, "expected one GUID on each line");
	return 0;
}

int guid_list_read(const char *path, struct guid_list *list, struct error *error)
{
	struct guid_reader reader = { 0 };
	int code =
		lines_read(path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), read_list_line, &reader, error);

	if (code)
		free(reader.list.guids);
	else
		*list = reader.list;
	return code;
}

/* OpenSM writes LIDs with four digits. A shorter one at the end of the file has lost some. */
static bool is_cut_short(const struct line *line, const char *lid, const char *rest)
{
	return line->is_unterminated && !rest && !strncasecmp(lid, "0x", 2) &&
	       strlen(lid) < strlen("0x0000");
}

static int take_lid_line(struct lid_reader *reader, struct line *line)
{
	uint64_t guid = 0, lid = 0;
	struct lid_line *taken;
	char *rest;
	int code = read_leading_guid(line, reader->count, &guid, &rest);

	if (code <= 0)
		return code;

	const char *word = value_next_item(&rest, " \t");

	if (word && is_cut_short(line, word, rest))
		return line_fail(line, "the file ends in the middle of a LID");
	if (!word || value_number(word, 1, LID_UNICAST_TOP, &lid, NULL))
		return line_fail(line, "expected a LID from 0x1 to 0x%x after the GUID",
				 LID_UNICAST_TOP);
	HASH_FIND_GUID(reader->by_guid, &guid, taken);
	if (taken)
		return line_fail(line, "this GUID is also on line %u", taken->number);
	if (reader->by_lid[lid])
		return line_fail(line, "this LID is also on line %u", reader->by_lid[lid]->number);
	taken = reader->by_lid[lid] = xmalloc(sizeof(*taken));
	*taken = (struct lid_line){ .guid = guid, .number = line->number };
	HASH_ADD_GUID(reader->by_guid, guid, taken);
	*ARRAY_PUSH(reader->lids, reader->count, reader->capacity) =
		(struct inherited_lid){ guid, (uint16_t)lid };
	return 0;
}

static int read_lid_line(void *context, struct line *line)
{
	struct lid_reader *reader = context;

	if (take_lid_line(reader, line) && reader->ignored++ < MAX_LINES_NAMED)
		warnings_add(reader->warnings, "%s; the line is ignored", line->error->text);
	return 0;
}

int guid2lid_read(const char *path, const struct warnings *warnings, struct inherited_lid **lids,
		  size_t *count, struct error *error)
{
	struct lid_reader *reader = xcalloc(1, sizeof(*reader));

	reader->warnings = warnings;
	int code = lines_read(path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), read_lid_line, reader, error);

	if (reader->ignored > MAX_LINES_NAMED)
		warnings_add(warnings, "%s: %zu lines are ignored in all", path, reader->ignored);
	if (code) {
		free(reader->lids);
	} else {
		*lids = reader->lids;
		*count = reader->count;
	}
	HASH_FREE_ALL(reader->by_guid, free);
	free(reader);
	return code;
}
