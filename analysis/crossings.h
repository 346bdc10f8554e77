/* Lists the routes that leave by one port, for "ibsmctl routes NODE PORT". */
#ifndef ANALYSIS_CROSSINGS_H
#define ANALYSIS_CROSSINGS_H

#include "fabric/tables.h"

struct crossing {
	uint32_t port;
	unsigned int lid;
	/* The hosts whose route to lid takes the port. A table entry may have none. */
	const uint32_t *sources;
	size_t source_count;
};

/*
 * Visits each LID that a switch forwards to port. For a host's port: the LIDs of all other hosts.
 */
void crossings_visit(const struct tables *tables, uint32_t port,
		     void (*visit)(void *context, const struct crossing *crossing), void *context);

#endif
