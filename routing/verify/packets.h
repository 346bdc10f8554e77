/* Follows the packets for one LID after another, through the LFTs and the SL-to-VL maps. */
#ifndef ROUTING_VERIFY_PACKETS_H
#define ROUTING_VERIFY_PACKETS_H

#include "routing/verify/verify.h"

/* What the LIDs so far have shown. */
struct findings {
	struct waits of_hosts, of_all; /* routes that arrive: those between hosts, and all */
	struct verdict counts;	       /* only the counts of routes that do not arrive */
	unsigned int vls_used;	       /* a bit for each */
};

struct findings findings_create(const struct layout *layout, const struct tables *tables);
void findings_include(struct findings *total, const struct findings *more);
void packet_findings_clear(struct findings *findings);

void packets_follow(struct findings *findings, const struct tables *tables, unsigned int first_lid,
		    unsigned int end_lid);

#endif
