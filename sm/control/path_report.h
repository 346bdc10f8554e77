/* The path that the SA would give, hop by hop, or why it would give none. */
#ifndef SM_CONTROL_PATH_REPORT_H
#define SM_CONTROL_PATH_REPORT_H

#include "base/json.h"
#include "sm/sa/path.h"

struct vport_table;

/*
 * The view must have tables. It may be made from a dump, as path_resolve() allows, without vports.
 */
json_t *path_report(const struct view *view, const struct vport_table *vports,
		    const struct path_request *request);

#endif
