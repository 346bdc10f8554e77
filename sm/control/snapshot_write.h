/* Cuts a view into items: JSON for scripts, or packed ones for protocol/snapshot.h. */
#ifndef SM_CONTROL_SNAPSHOT_WRITE_H
#define SM_CONTROL_SNAPSHOT_WRITE_H

#include "protocol/snapshot.h"
#include "sm/model/view.h"

struct snapshot_bytes {
	uint8_t *bytes; /* allocated */
	size_t size;
};

/*
 * The item at a cursor that starts at 0, or NULL at the end. The nodes come first, by index, and
 * then the routes if they are wanted. If packed is given, it gets the bytes that follow the item.
 */
json_t *snapshot_next_item(const struct view *view, bool with_routes, size_t *cursor,
			   struct snapshot_bytes *packed);
json_t *snapshot_routes_item(const struct tables *tables, uint32_t switch_index);
/* What follows the items. engine may be NULL. */
json_t *snapshot_summary(const struct view *view, const char *engine);

#endif
