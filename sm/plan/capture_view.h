/* Makes a view of the subnet. It copies only the devices that have changed since the last view. */
#ifndef SM_PLAN_CAPTURE_VIEW_H
#define SM_PLAN_CAPTURE_VIEW_H

#include "sm/election/mastership.h"
#include "sm/model/view.h"

/* topology is the one that was captured last. tables may be NULL. */
struct view *capture_view(struct subnet *subnet, const struct topology *topology,
			  const struct tables *tables, const struct config *config,
			  const struct mastership *mastership);

#endif
