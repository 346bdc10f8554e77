/* Applies --node-name-map to the daemon's replies, which use the names that the daemon knows. */
#ifndef CLI_IBSMCTL_RENAMING_H
#define CLI_IBSMCTL_RENAMING_H

#include "base/json.h"
#include "cli/common/command.h"
#include "fabric/names.h"

/* Leaves names alone if the option is not given. */
int renaming_load(const struct invocation *call, struct name_map **names, struct error *error);

/* Renames, anywhere in value, each object that has a "guid" and each port label in a "text". */
void renaming_apply(const struct name_map *names, json_t *value);

#endif
