/*
 * The fast way through a dump of forwarding tables. Every switch's table has the same lines, except
 * for the port numbers. So the lines that were parsed once are kept, and later text is compared
 * with many of them at a time instead of being parsed.
 */
#ifndef FABRIC_DUMP_KNOWN_LINES_H
#define FABRIC_DUMP_KNOWN_LINES_H

#include "fabric/dump/table_draft.h"

/* The tools print a port as three digits. */
enum { PORT_DIGITS = 3 };

struct known_lines;

struct known_lines *known_lines_create(void);
void known_lines_destroy(struct known_lines *known);

/* How far a switch's table has been read. */
struct table_position {
	struct lid_row *row;
	uint16_t last_lid;
	unsigned int line_number;
};

/*
 * Enters the known lines at the start of raw text in the row, and returns their length in bytes.
 * The line at which it stops is for the parser, which may then offer it to known_lines_add().
 */
size_t known_lines_take(struct known_lines *known, const char *text, size_t length,
			struct table_position *position);

/* Offers the line for lid, which followed that for last_lid. Its port number ends at port_end. */
void known_lines_add(struct known_lines *known, const struct line *line, const char *port_end,
		     uint16_t last_lid, uint16_t lid);

#endif
