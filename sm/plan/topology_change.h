/* What matters to healing in the difference between the topologies of two plans. */
#ifndef SM_PLAN_TOPOLOGY_CHANGE_H
#define SM_PLAN_TOPOLOGY_CHANGE_H

#include "fabric/tables.h"

struct topology_change {
	/* Switches, or the cables between them that routes may use, or their rates. */
	bool links;
	bool gained;	    /* a cable is new or back */
	bool released;	    /* a cable that was avoided may be used */
	uint32_t end_ports; /* how many came, went or got other LIDs */
	bool new_host;	    /* one came that had no routes */
};

struct topology_change topology_change_find(const struct topology *before,
					    const struct topology *after);
/* The same from the tables' topology on. Only this one tells of new hosts. */
struct topology_change topology_change_since(const struct tables *tables,
					     const struct topology *after);

#endif
