/* The SL-to-VL maps and arbitration tables that the options and the routes' VL plan call for. */
#ifndef SM_POLICY_VL_TABLES_H
#define SM_POLICY_VL_TABLES_H

#include "conf/options.h"

enum { VLARB_BLOCK_ENTRIES = 32, VLARB_BLOCKS = 4 };

/* Without QoS or a VL plan, the devices' tables are left as they are. */
static inline bool vl_tables_are_managed(const struct options *options, const struct tables *tables)
{
	return options->qos || tables->vl_plan;
}

const struct qos_options *vl_options_of(const struct options *options,
					const struct topology *topology, uint32_t port);

/* Ports by index; on an adapter both are the port itself. vls is the output's VL count. */
uint64_t vl_map_wanted(const struct options *options, const struct tables *tables, uint32_t input,
		       uint32_t output, unsigned int vls);

/*
 * Fills the 64 bytes of block 1 or 2 (low priority) or 3 or 4 (high), for a port whose table of
 * that priority has capacity entries. Returns how many of them fall into this block.
 */
unsigned int vl_arbitration_wanted(const struct options *options, const struct tables *tables,
				   uint32_t port, unsigned int vls, unsigned int block,
				   unsigned int capacity, uint8_t *data);

#endif
