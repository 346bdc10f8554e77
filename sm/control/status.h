/* The daemon's health in one object, which the status request and the metrics both read. */
#ifndef SM_CONTROL_STATUS_H
#define SM_CONTROL_STATUS_H

#include "sm/control/control.h"

json_t *status_report(const struct control *control);
/* The port of a manager, or JSON null if it is not known. view may be NULL. */
json_t *status_describe_manager(const struct view *view, uint64_t port_guid);

#endif
