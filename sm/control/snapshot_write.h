/* Cuts a view into the JSON items that protocol/snapshot.h puts together again. */
#ifndef SM_CONTROL_SNAPSHOT_WRITE_H
#define SM_CONTROL_SNAPSHOT_WRITE_H

#include "protocol/snapshot.h"
#include "sm/model/view.h"

/* Items come in this order: every node by index, then any routes by switch index. */
json_t *snapshot_node_item(const struct view *view, uint32_t node);
json_t *snapshot_routes_item(const struct tables *tables, uint32_t switch_index);
/* What follows the items. engine may be NULL. */
json_t *snapshot_summary(const struct view *view, const char *engine);

#endif
