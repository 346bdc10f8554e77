/* Switches that cannot take a new table, and links that do not come up: routes avoid both. */
#ifndef SM_PLAN_TROUBLED_H
#define SM_PLAN_TROUBLED_H

#include "sm/model/subnet.h"

enum { IDLE_ROUNDS_UNTIL_AVOIDED = 2 };

/* Whether a plan has to leave a switch's table as it is. An urgent one waits for no slow switch. */
bool switch_is_frozen(const struct device *device, bool is_urgent);

/* topology is the one just captured. routes are the last ones, or NULL. */
void avoid_troubled(struct topology *topology, struct subnet *subnet, const struct tables *routes,
		    bool is_urgent);

#endif
