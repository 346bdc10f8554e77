/*
 * A cabling plan, as a spreadsheet saves it: a row of headings, and then a row for each cable. It
 * knows devices only by name, and may cover only a part of a fabric.
 */
#ifndef FABRIC_DUMP_PLAN_H
#define FABRIC_DUMP_PLAN_H

#include "fabric/topology.h"

enum { PLAN_MAX_CABLES = 1 << 18 };

struct planned_end {
	char device[NODE_DESCRIPTION_BYTES + 1];
	char adapter[24]; /* "mlx5_0", or empty */
	uint8_t number;	  /* 0 if the plan does not say */
	bool is_host;	  /* its column's heading says so */
};

struct planned_cable {
	struct planned_end ends[2];
	uint8_t lanes, speed; /* 0 if the plan does not say */
	unsigned int line;
};

struct cabling_plan {
	char *path;
	struct planned_cable *cables;
	size_t count, capacity;
};

/* Like dump_read_topology(), but for a plan it sets plan instead, which is otherwise NULL. */
int dump_read_topology_or_plan(const char *path, const struct warnings *warnings,
			       struct topology **topology, struct cabling_plan **plan,
			       struct error *error);

struct cabling_plan *cabling_plan_create(const char *path);
/* NULL is allowed. */
void cabling_plan_destroy(struct cabling_plan *plan);
/* Fills an end from the text of its two cells. */
int planned_end_parse(const char *device, const char *port, struct planned_end *end,
		      struct error *why);

#endif
