/* What route, verify and compare say about tables. The text is made from the JSON. */
#ifndef CLI_IBSMCTL_ROUTES_JUDGEMENT_H
#define CLI_IBSMCTL_ROUTES_JUDGEMENT_H

#include "base/json.h"
#include "cli/common/output.h"
#include "routing/engine.h"

/* Verifies and measures the tables, and adds the findings to an object. */
void judgement_add(json_t *report, const struct tables *tables,
		   const struct routing_options *options);

/* Appends its lines to a table of two columns, prints that, and then the loop and the links. */
void judgement_print(const json_t *report, struct table *summary);

#endif
