/* Keeps routes away from switches that cannot be written, and from links that stay inactive. */
#ifndef SM_ROUND_TROUBLED_H
#define SM_ROUND_TROUBLED_H

#include "fabric/tables.h"
#include "sm/subnet/subnet.h"

/* routes are the last ones, or NULL. */
void avoid_troubled(struct topology *topology, struct subnet *subnet, const struct tables *routes);

#endif
