/* Follows the packets for one LID after another, through the rows and the SL-to-VL maps. */
#ifndef ROUTING_VERIFY_PACKETS_H
#define ROUTING_VERIFY_PACKETS_H

#include "routing/verify/verify.h"

/* What the LIDs so far have shown. */
struct findings {
	struct waits of_hosts, of_others; /* together: of all routes that arrive */
	struct verdict counts;		  /* only those of routes that do not */
	unsigned int vls_used;		  /* a bit for each */
};

struct findings findings_create(const struct layout *layout, const struct tables *tables);
void findings_include(struct findings *total, const struct findings *more);
void packet_findings_clear(struct findings *findings);

void packets_follow(struct findings *findings, const struct tables *tables, unsigned int first_lid,
		    unsigned int end_lid);

/* Adds the waits of a multicast tree's packets. */
void packets_flood(struct waits *waits, const struct tables *tables,
		   const struct multicast_tree *tree);

#endif
