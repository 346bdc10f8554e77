/* What the lab's devices really hold, read without a MAD. */
#ifndef SIM_INSPECT_INSPECT_H
#define SIM_INSPECT_INSPECT_H

#include "fabric/tables.h"
#include "mad/attributes.h"
#include "sim/core/congestion.h"
#include "sim/core/record.h"

/* With the M_Key and all speeds, whatever a Get would hide. Valid as long as the lab. */
const struct port_info *lab_port_info(const struct lab *lab, uint32_t port);
/* The end port that answers to a LID now, or NO_INDEX. Searches all of them. */
uint32_t lab_find_lid(const struct lab *lab, unsigned int lid);

/* Index 0 is the port's own GUID, the others are aliases; 0 for none. */
uint64_t lab_port_guid(const struct lab *lab, uint32_t port, unsigned int index);
/* For sl2vl_lookup(). input is the number of a port of the same switch; 0 for an adapter. */
uint64_t lab_sl2vl(const struct lab *lab, uint32_t output_port, unsigned int input);

struct lab_vlarb lab_vlarb(const struct lab *lab, uint32_t port);
/* Of a switch's port 0 or an adapter's port. Valid until the node restarts. */
const struct lab_congestion *lab_congestion(const struct lab *lab, uint32_t end_port);

/* Whether a switch copies an MLID to a port number. None is above MulticastFDBTop. */
bool lab_mft(const struct lab *lab, uint32_t node, unsigned int mlid, unsigned int number);

/*
 * The fabric as it is now, with the lab's indices: the links that are at least in state (PORT_INIT
 * for all that are up), with their rates, MTUs and VLs, and the LIDs that ports hold.
 */
struct topology *lab_present_topology(const struct lab *lab, enum port_state state);
/* The installed LFTs, on such a topology and without a VL plan. */
struct tables *lab_installed_tables(const struct lab *lab, enum port_state state);

#endif
