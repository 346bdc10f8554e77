/* SLtoVLMappingTable and VLArbitrationTable. */
#ifndef SM_ATTRIBUTES_VL_TABLES_H
#define SM_ATTRIBUTES_VL_TABLES_H

#include "sm/attributes/intent.h"

/* Whether the tables for the traffic that leaves by a port are known to be as wanted. */
bool vl_tables_are_in_place(const struct intent *intent, struct device_port *port);

#endif
