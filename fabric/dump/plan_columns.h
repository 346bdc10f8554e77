/* What the columns of a cabling plan are, going by headings such as "Source port" or "DeviceB". */
#ifndef FABRIC_DUMP_PLAN_COLUMNS_H
#define FABRIC_DUMP_PLAN_COLUMNS_H

#include "base/cells.h"

/* Places in a row, for each end of a cable. SIZE_MAX for a column that the plan lacks. */
struct plan_columns {
	size_t device[2], port[2], adapter[2], rate;
	bool is_host[2];
};

/* 1 if this is the row of headings, 0 if not, and -EINVAL if it is one but is ambiguous. */
int plan_columns_find(const struct cells *row, const struct line *line,
		      struct plan_columns *columns);

#endif
