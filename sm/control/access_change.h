/* Who would gain and lose access to whom, if one partition changed. */
#ifndef SM_CONTROL_ACCESS_CHANGE_H
#define SM_CONTROL_ACCESS_CHANGE_H

#include "base/json.h"
#include "sm/model/view.h"

enum { MAX_ACCESS_GROUPS = 512 };

/*
 * Groups the ports that are in the partition before or after by the keys that they have and get.
 * Gives a new array with an object for each group: its "ports", and as "gains" and "losses" the
 * positions of the groups, from its own on, that it begins and ceases to reach through any
 * partition. NULL if there are too many groups.
 */
json_t *access_change_describe(const struct view *view, const struct partitions *before,
			       const struct partitions *after, uint16_t pkey);

#endif
