/* What whatif says about the way from one set of tables to the next. */
#ifndef CLI_IBSMCTL_ROUTES_FORECAST_H
#define CLI_IBSMCTL_ROUTES_FORECAST_H

#include "base/json.h"
#include "routing/routing.h"

/* True at one end of each cable that after has and before lacks. */
bool forecast_is_new_cable(const struct topology *before, const struct topology *after,
			   uint32_t port);

json_t *forecast_create(const struct tables *before, const struct routing_result *after,
			unsigned int threads, bool lists_entries);
/* The text is made from the JSON. */
void forecast_print(const json_t *forecast);

#endif
