/*
 * Reads forwarding tables one LID at a time, with the switches in the order of their routes. The
 * tables hold a row for each switch, so 64 LIDs are copied out together: ask for LIDs in order.
 */
#ifndef FABRIC_TABLE_COLUMN_H
#define FABRIC_TABLE_COLUMN_H

#include "fabric/next_hops.h"
#include "fabric/tables.h"

enum route_fate { ROUTE_ARRIVES, ROUTE_IS_LOST, ROUTE_GOES_ROUND };
enum column_sources { SWITCHES_WITH_HOSTS, ALL_SWITCHES };

struct table_column {
	uint32_t target;      /* the switch that delivers the LID */
	const uint8_t *ports; /* by switch */
	/* Its order has just the switches whose routes arrive, and ends with the target. */
	struct next_hops hops;
	bool all_arrive;
	uint8_t *fates; /* by switch, if some route does not arrive; only for the sources */
	bool repeats;	/* the routes between switches are those of the LID that was read before */

	const struct tables *tables;
	uint32_t width, stride;
	uint16_t *neighbours; /* by switch and port number; the last of each is for other numbers */
	struct column_block {
		uint32_t first_lid;
		uint8_t *bytes;
	} port_block, sl_block;
	uint8_t *last_ports;
};

struct table_column *table_column_create(const struct tables *tables, enum column_sources sources);
void table_column_destroy(struct table_column *column);

/* For a LID that some switch delivers. */
void table_column_read(struct table_column *column, unsigned int lid);

/* By source switch: a LID's entries in the VL plan's path_sls. NULL if there are none. */
const uint8_t *table_column_read_sls(struct table_column *column, unsigned int lid);

#endif
