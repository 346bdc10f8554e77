#include "fabric/dump/known_lines.h"

#include <endian.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/vector.h"

enum { LONGEST_LINE = 208, LONGEST_RUN = 64, MOST_LINES = LID_UNICAST_TOP + 1 };

struct known_line {
	uint32_t start; /* in the text */
	uint16_t lid;
	uint8_t port_at; /* from its start */
};

struct known_lines {
	/*
	 * The lines as the file has them, with their endings, in the order in which they came. The
	 * digits of their ports are replaced by NULs, which match anything.
	 */
	char *text;
	size_t capacity;
	struct known_line lines[MOST_LINES + 1]; /* one more, whose start is the end of the text */
	uint32_t count;
	bool is_wide;
	uint16_t successors[MOST_LINES]; /* by LID: 1 + the index of the line after its own, or 0 */
	char unknown[LONGEST_LINE + 1];	 /* the raw text at which known_lines_take() last stopped */
};

struct known_lines *known_lines_create(void)
{
	struct known_lines *known = xcalloc(1, sizeof(*known));

	known->is_wide = vector_is_wide();
	return known;
}

void known_lines_destroy(struct known_lines *known)
{
	free(known->text);
	free(known);
}

static inline unsigned char difference(char kept, char text)
{
	return (unsigned char)((kept ^ text) & -(kept != 0));
}

/* Blocks of a fixed size let the compiler use its widest vectors. */
static inline bool matches(const char *kept, const char *text, size_t bytes)
{
	enum { BLOCK = 32 };
	unsigned char by_place[BLOCK] = { 0 }, differences = 0;
	size_t done = 0;

	for (; done + BLOCK <= bytes; done += BLOCK)
		for (size_t i = 0; i < BLOCK; i++)
			by_place[i] |= difference(kept[done + i], text[done + i]);
	for (size_t i = 0; i < BLOCK; i++)
		differences |= by_place[i];
	for (; done < bytes; done++)
		differences |= difference(kept[done], text[done]);
	return !differences;
}

static VECTOR_WIDE bool matches_wide(const char *kept, const char *text, size_t bytes)
{
	return matches(kept, text, bytes);
}

static bool starts_with_run(const struct known_lines *known, const struct known_line *run,
			    uint32_t count, const char *text, size_t length)
{
	size_t bytes = run[count].start - run->start;

	return bytes <= length &&
	       (known->is_wide ? matches_wide : matches)(known->text + run->start, text, bytes);
}

/* Above NO_ROUTE unless the three characters are digits. */
static inline unsigned int read_port(const char *digits)
{
	uint32_t bytes;

	memcpy(&bytes, digits, sizeof(bytes));
	bytes = (le32toh(bytes) & 0xffffff) ^ 0x303030;
	/* Adding 6 carries into the high half of a byte that is above 9. */
	if ((bytes | (bytes + 0x060606)) & 0xf0f0f0)
		return UINT_MAX;
	return 100 * (bytes & 0xff) + 10 * (bytes >> 8 & 0xff) + (bytes >> 16);
}

/* Returns how many lines it entered. It stops at a port that is invalid, or contradicts the row. */
static uint32_t enter_run(const struct known_line *run, uint32_t count, const char *text,
			  struct lid_row *row)
{
	for (uint32_t i = 0, start = run->start; i < count; i++) {
		unsigned int port = read_port(text + (run[i].start - start) + run[i].port_at);

		if (port > NO_ROUTE || !lid_row_set(row, run[i].lid, (uint8_t)port))
			return i;
	}
	return count;
}

/* Runs get longer while they match, so that little is compared in vain where tables have gaps. */
size_t known_lines_take(struct known_lines *known, const char *text, size_t length,
			struct table_position *position)
{
	size_t taken = 0;

	for (uint32_t wanted = 1; wanted && known->successors[position->last_lid];) {
		uint32_t first = known->successors[position->last_lid] - 1U;
		uint32_t count = MIN(wanted, known->count - first), entered = 0;
		const struct known_line *run = &known->lines[first];

		if (starts_with_run(known, run, count, text + taken, length - taken))
			entered = enter_run(run, count, text + taken, position->row);
		if (!entered) {
			wanted = count / 2;
			continue;
		}
		taken += run[entered].start - run->start;
		position->last_lid = run[entered - 1].lid;
		position->line_number += entered;
		wanted = MIN(2 * wanted, LONGEST_RUN);
	}
	if (!known->successors[position->last_lid])
		*(char *)mempcpy(known->unknown, text + taken, MIN(length - taken, LONGEST_LINE)) =
			'\0';
	return taken;
}

void known_lines_add(struct known_lines *known, const struct line *line, const char *port_end,
		     uint16_t last_lid, uint16_t lid)
{
	const char *port = port_end - PORT_DIGITS;

	if (known->successors[last_lid] || port[-1] != ' ' ||
	    strspn(port, "0123456789") != PORT_DIGITS ||
	    strncmp(known->unknown, line->text, line->length) != 0)
		return;

	const char *end = table_draft_skip_line_end(known->unknown + line->length);

	if (!end)
		return;

	struct known_line *added = &known->lines[known->count++];
	size_t bytes = (size_t)(end - known->unknown);

	if (added->start + bytes > known->capacity) {
		known->capacity = 2 * (added->start + bytes);
		known->text = xreallocarray(known->text, known->capacity, 1);
	}
	memcpy(known->text + added->start, known->unknown, bytes);
	added->lid = lid;
	added->port_at = (uint8_t)(port - line->text);
	memset(known->text + added->start + added->port_at, 0, PORT_DIGITS);
	added[1].start = added->start + (uint32_t)bytes;
	known->successors[last_lid] = (uint16_t)known->count;
}
