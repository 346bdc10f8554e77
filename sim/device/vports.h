/*
 * The virtual ports of an adapter's port. Index 0 is the host's own function, which the physical
 * port stands for. Every other is a lab_port of its own, with a state, a LID and a P_Key table,
 * whose packets cross the physical port's cable.
 */
#ifndef SIM_DEVICE_VPORTS_H
#define SIM_DEVICE_VPORTS_H

#include "sim/core/model.h"

/* The GUID in the DGID with which a port that requires a GRH addresses the SA. */
#define SA_WELL_KNOWN_GUID UINT64_C(0x0200000000000002)

bool port_can_virtualize(const struct lab_port *port);
/* Made on first use. */
struct lab_virtualization *port_virtualization(struct lab_port *port);
/* A function by its index above 0, or NULL. */
struct lab_port *port_vport(const struct lab_port *port, unsigned int index);
unsigned int port_top_vport(const struct lab_port *port);

/* The index that its next function would get, or 0 if none is left. */
unsigned int port_free_vport_index(const struct lab_port *port);
/* NULL if the port has no free index. */
struct lab_port *port_add_vport(struct lab_port *port, uint64_t guid, bool shares_lid);
void vport_withdraw(struct lab_port *function);
void vports_set_enabled(struct lab_port *port, bool is_enabled);
/* Brings the functions in line with their physical port, which has announced these events. */
void vports_follow_port(struct lab_port *port, unsigned int events);
/* As at power-on. The functions stay configured, as the host's boot scripts would leave them. */
void vports_reset(struct lab_port *port);
void vports_free_all(struct lab *lab);

/* Whether the physical port, or one of its functions, has the LID. */
bool port_takes_lid(const struct lab_port *port, unsigned int lid);
/*
 * Who gets a unicast packet that has reached a physical port: one of its functions, the port
 * itself, or nobody. guid is that of the DGID, or 0 without a GRH.
 */
struct lab_port *port_addressee(const struct lab_port *port, unsigned int lid, uint64_t guid);
bool port_requires_grh(const struct lab_port *port);
/* False if the physical port's own P_Key table keeps a partition from its function. */
bool vport_passes_port(const struct lab_port *port, uint16_t pkey);
/* The port that holds the table which a standard P_KeyTable SMP reaches. */
struct lab_port *port_standard_pkey_holder(struct lab_port *port);

#endif
