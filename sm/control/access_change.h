/* Who would gain and lose access to whom, if one partition changed. */
#ifndef SM_CONTROL_ACCESS_CHANGE_H
#define SM_CONTROL_ACCESS_CHANGE_H

#include "base/json.h"
#include "sm/model/view.h"

enum { MAX_ACCESS_GROUPS = 512 };

/*
 * Takes the ports that are in the partition before or after the change, and groups those whose
 * P_Keys are the same at both times. Gives a new array with an object for each group: "ports", and
 * in "gains" and "losses" the indices of the groups that it starts or stops reaching through any
 * partition. A pair is listed only with its earlier group. NULL if there are too many groups.
 */
json_t *access_change_describe(const struct view *view, const struct partitions *before,
			       const struct partitions *after, uint16_t pkey);

#endif
