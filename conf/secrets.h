/* Keeps keys out of messages about mistyped options, which reach logs, status and bug reports. */
#ifndef CONF_SECRETS_H
#define CONF_SECRETS_H

#include "base/error.h"

struct excerpt {
	char text[68];
};

/*
 * The start of what was typed, with "..." from the first thing on that could be a key: a 0x number,
 * one of four digits or more, or any after "key".
 */
struct excerpt secrets_excerpt(const char *typed);

/* Fails if a key's line has run into this value. As part of a path, the key would be shown. */
int secrets_check_value(const char *name, const char *value, struct error *error);

#endif
