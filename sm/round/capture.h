/* Frozen copies of the subnet: a topology to route, and a view to answer from. */
#ifndef SM_ROUND_CAPTURE_H
#define SM_ROUND_CAPTURE_H

#include "sm/election/mastership.h"
#include "sm/model/view.h"

/*
 * With the LIDs that the ports hold now. Sets each device's node index. Of two nodes that share a
 * port GUID, one is quarantined first.
 */
struct topology *capture_topology(struct subnet *subnet, const struct config *config);

/*
 * The quick way, unless subnet->nodes_changed: a copy of the last topology, with its LIDs, in which
 * the links of the devices that something happened to are up to date, and none is to be avoided.
 */
struct topology *capture_links(struct subnet *subnet, const struct options *options,
			       const struct topology *last);

/* topology is the one that was captured last. tables may be NULL. */
struct view *capture_view(struct subnet *subnet, const struct topology *topology,
			  const struct tables *tables, const struct config *config,
			  const struct mastership *mastership);

#endif
