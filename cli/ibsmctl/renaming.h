/* --node-name-map, for what the daemon says under the names that it knows. */
#ifndef CLI_IBSMCTL_RENAMING_H
#define CLI_IBSMCTL_RENAMING_H

#include "base/json.h"
#include "cli/common/command.h"
#include "fabric/names.h"

/* Leaves names alone if the option is not given. */
int renaming_load(const struct invocation *call, struct name_map **names, struct error *error);

/* Throughout value: the name of each object that has a guid, and the labels within each text. */
void renaming_apply(const struct name_map *names, json_t *value);

#endif
