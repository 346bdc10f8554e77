/* What the lab's devices really hold, read and changed without a MAD. */
#ifndef SIM_INSPECT_INSPECT_H
#define SIM_INSPECT_INSPECT_H

#include "fabric/tables.h"
#include "mad/attributes.h"
#include "sim/core/congestion.h"
#include "sim/core/record.h"

/* With the M_Key and all speeds, whatever a Get would hide. Valid as long as the lab. */
const struct port_info *lab_port_info(const struct lab *lab, uint32_t port);
const struct switch_info *lab_switch_info(const struct lab *lab, uint32_t node);
/* The other end of a link that is up, or NO_INDEX. */
uint32_t lab_peer(const struct lab *lab, uint32_t port);
/* The end port that answers to a LID now, or NO_INDEX. Searches all of them. */
uint32_t lab_find_lid(const struct lab *lab, unsigned int lid);

unsigned int lab_pkey_capacity(const struct lab *lab, uint32_t port);
/* 0 beyond the capacity. */
uint16_t lab_pkey(const struct lab *lab, uint32_t port, unsigned int index);
/* Index 0 is the port's own GUID, the others are aliases; 0 for none. */
uint64_t lab_port_guid(const struct lab *lab, uint32_t port, unsigned int index);
/* For sl2vl_lookup(). input is the number of a port of the same switch; 0 for an adapter. */
uint64_t lab_sl2vl(const struct lab *lab, uint32_t output_port, unsigned int input);

struct lab_vlarb lab_vlarb(const struct lab *lab, uint32_t port);
/* Of a switch's port 0 or an adapter's port. Valid until the node restarts. */
const struct lab_congestion *lab_congestion(const struct lab *lab, uint32_t end_port);

/* Where a switch sends a LID: NO_ROUTE above LinearFDBTop, whatever the table holds. */
uint8_t lab_lft(const struct lab *lab, uint32_t node, unsigned int lid);
/* Whether a switch copies an MLID to a port number; MulticastFDBTop counts likewise. */
bool lab_mft(const struct lab *lab, uint32_t node, unsigned int mlid, unsigned int number);
uint64_t lab_counter(const struct lab *lab, uint32_t port, enum lab_counter counter);

/*
 * The fabric as it is now, with the lab's indices: the links that are at least in state (PORT_INIT
 * for all that are up), with their rates, MTUs and VLs, and the LIDs that ports hold.
 */
struct topology *lab_present_topology(const struct lab *lab, enum port_state state);
/* The installed LFTs, on such a topology and without a VL plan. */
struct tables *lab_installed_tables(const struct lab *lab, enum port_state state);

/* Changes behind the manager's back, with no trap and no record. */
void lab_tamper_lft(struct lab *lab, uint32_t node, unsigned int lid, uint8_t number);
void lab_tamper_mft(struct lab *lab, uint32_t node, unsigned int mlid, unsigned int number,
		    bool member);
void lab_tamper_pkey(struct lab *lab, uint32_t port, unsigned int index, uint16_t pkey);
void lab_tamper_sl2vl(struct lab *lab, uint32_t output_port, unsigned int input, uint64_t map);
/* For any field but the states, which belong to the link. */
struct port_info *lab_tamper_port_info(struct lab *lab, uint32_t port);
struct switch_info *lab_tamper_switch_info(struct lab *lab, uint32_t node);

/*
 * Calls observe after each Set that an SMA has executed. Without timing that is inside the
 * sender's call, so it may inspect and probe but not close ports. NULL stops it.
 */
void lab_observe_sets(struct lab *lab, void (*observe)(void *context, const struct lab_set *set),
		      void *context);

#endif
