/* What only tests do to a lab: open its ports in their own process, look inside, and tamper. */
#ifndef TESTS_SUPPORT_LAB_ACCESS_H
#define TESTS_SUPPORT_LAB_ACCESS_H

#include "sim/inspect/inspect.h"
#include "sim/inspect/probe.h"

/*
 * Opens an end port for a manager: it receives SMInfo, traps and SA requests. NULL if another
 * manager has it open, or the device is gone. Closing is allowed at any moment, from the
 * receiver too, and is like the death of a process.
 */
struct mad_port *lab_open_port(struct lab *lab, uint32_t end_port);
/* The same for any number of clients, which receive replies. The first gets SA Reports too. */
struct mad_port *lab_open_client(struct lab *lab, uint32_t end_port);

const struct switch_info *lab_switch_info(const struct lab *lab, uint32_t node);
/* The other end of a link that is up, or NO_INDEX. */
uint32_t lab_peer(const struct lab *lab, uint32_t port);
unsigned int lab_pkey_capacity(const struct lab *lab, uint32_t port);
/* 0 beyond the capacity. */
uint16_t lab_pkey(const struct lab *lab, uint32_t port, unsigned int index);
/* Where a switch sends a LID: NO_ROUTE above LinearFDBTop, whatever the table holds. */
uint8_t lab_lft(const struct lab *lab, uint32_t node, unsigned int lid);
uint64_t lab_counter(const struct lab *lab, uint32_t port, enum lab_counter counter);
/* Whether a packet on SL 0 gets from one end port to the first LID of another. */
bool lab_reaches(const struct lab *lab, uint32_t source, uint32_t destination, uint16_t pkey);

/* Like lab_next_vport(), among the functions of one physical port. */
uint32_t lab_next_vport_of(const struct lab *lab, uint32_t port, uint32_t vport);
bool lab_vport_shares_lid(const struct lab *lab, uint32_t vport);
bool lab_is_virtualized(const struct lab *lab, uint32_t port);
/* Whether the host or function on an end port can send and receive. */
bool lab_carries_data(const struct lab *lab, uint32_t port);

/* How many copies of a probe an end port has received. */
uint32_t probe_result_copies(const struct probe_result *result, uint32_t port);
/* SMPs sent with UMAD_METHOD_GET or UMAD_METHOD_SET and one attribute. */
uint64_t lab_smp_count(const struct lab *lab, uint8_t method, uint16_t attribute);
/* The MLID that a host was given for a partition's broadcast group; 0 while it is not joined. */
uint16_t lab_host_broadcast_mlid(const struct lab *lab, uint32_t port, uint16_t pkey);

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
/* The same for each Get and Set of SwitchInfo. */
void lab_observe_switch_info(struct lab *lab,
			     void (*observe)(void *context,
					     const struct lab_switch_info_access *access),
			     void *context);

#endif
