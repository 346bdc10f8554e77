/* All that the report shows. ibsmctl(8) lists the members. */
#ifndef CLI_IBSMCTL_PICTURE_REPORT_DATA_H
#define CLI_IBSMCTL_PICTURE_REPORT_DATA_H

#include "base/json.h"
#include "cli/ibsmctl/source.h"

/* gbps is that of measured_traffic(), or NULL. */
json_t *report_data(const struct invocation *call, const struct source *source, const double *gbps);

#endif
