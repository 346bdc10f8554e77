/* What whatif says about the way from one set of tables to the next. */
#ifndef CLI_IBSMCTL_ROUTES_FORECAST_H
#define CLI_IBSMCTL_ROUTES_FORECAST_H

#include "base/json.h"
#include "routing/routing.h"

json_t *forecast_create(const struct tables *before, const struct routing_result *after,
			unsigned int threads, bool lists_entries);
/* The text is made from the JSON. */
void forecast_print(const json_t *forecast);

#endif
