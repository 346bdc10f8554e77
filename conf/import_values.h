/* OpenSM starts on values that ibsmd refuses. This finds what comes closest to its behaviour. */
#ifndef CONF_IMPORT_VALUES_H
#define CONF_IMPORT_VALUES_H

#include "conf/option_table.h"

/* A value that ibsmd may take in place of text, allocated; NULL if the default is closest. */
char *import_nearest_value(const struct option_spec *spec, const char *text);

#endif
