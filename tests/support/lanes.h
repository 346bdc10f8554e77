/* Credit loops of routes over several VLs. Switches hold no path SLs, so a manager's are used. */
#ifndef TESTS_SUPPORT_LANES_H
#define TESTS_SUPPORT_LANES_H

#include "fabric/tables.h"
#include "sim/inspect/inspect.h"

/* Whether data can leave by this port and arrive at its peer. */
bool link_carries_data(const struct lab *lab, uint32_t port);

/*
 * Whether the lab's tables and SL-to-VL maps let packets deadlock, if every pair of ports in
 * promised uses the SL that it has there. Packets that do not arrive count too.
 */
bool lanes_have_loop(const struct lab *lab, const struct tables *promised);

#endif
