/*
 * What iblinkinfo and ibdiagnet2.net_dump have in common: a row for each port, which says only
 * roughly what is at the cable's other end. The rows are matched once all have been read.
 *
 * Neither gives an adapter's node GUID, so the GUID of its first port stands in.
 */
#ifndef FABRIC_DUMP_PORT_ROWS_H
#define FABRIC_DUMP_PORT_ROWS_H

#include "fabric/dump/draft.h"

struct row_end {
	uint64_t guid; /* of a switch or of an adapter's port; 0 if the row does not say */
	uint16_t lid;
	uint8_t number; /* 0 at the far end of a port without a cable */
	char label[24]; /* what other rows call this port, if not by its number */
	char name[NODE_DESCRIPTION_BYTES + 1];
};

struct port_row {
	struct row_end near, far;
	uint8_t type; /* of the near node; 0 if the row does not say */
	uint8_t lanes, speed;
	unsigned int line;
};

struct port_rows {
	struct port_row *rows;
	size_t count, capacity;
};

/* Sets the name to the text from start up to end, without surrounding blanks. */
void row_end_name(struct row_end *row_end, const char *start, const char *end);
/* Fails unless a port can have that number. */
int row_end_number(struct draft *draft, struct row_end *end, uint64_t number);

int port_rows_add(struct draft *draft, struct port_rows *rows, const struct port_row *row);
/* Gives the draft its nodes and cables. */
int port_rows_finish(struct draft *draft, struct port_rows *rows);

#endif
