/* ibsmd --create-config: a configuration file that lists every option. */
#ifndef CLI_IBSMD_CONFIG_TEMPLATE_H
#define CLI_IBSMD_CONFIG_TEMPLATE_H

#include "conf/config.h"

/* Options at their defaults become comments. A new file is private, since it may hold keys. */
int config_template_write(const struct config *config, const char *path, struct error *error);

#endif
