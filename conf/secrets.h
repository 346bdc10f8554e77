/* Keeps keys out of messages about mistyped options, which reach logs, status and bug reports. */
#ifndef CONF_SECRETS_H
#define CONF_SECRETS_H

#include "base/error.h"

struct excerpt {
	char text[68];
};

/*
 * The start of what was typed, cut off with "..." at the first thing that could be a key: a 0x
 * number, a number of four digits or more, or any number after "key".
 */
struct excerpt secrets_excerpt(const char *typed);

/*
 * Fails if value contains the setting of a key, as when two lines were joined by mistake. The key
 * would otherwise be shown as part of a path or a name.
 */
int secrets_check_value(const char *name, const char *value, struct error *error);

#endif
