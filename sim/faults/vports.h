/*
 * What a host's administrator does with SR-IOV functions, and how tests find them. A function is an
 * end port with an index above those of the topology, which is never given to another. That index
 * serves wherever the lab takes an end port: to probe, to inspect, and to open a client.
 */
#ifndef SIM_FAULTS_VPORTS_H
#define SIM_FAULTS_VPORTS_H

#include "sim/core/types.h"
#include "sim/core/vport_types.h"

bool lab_can_virtualize(const struct lab *lab, uint32_t port);
/* The new function, or NO_INDEX if the port can have none, or no more. It outlasts reboots. */
uint32_t lab_add_vport(struct lab *lab, uint32_t port, uint64_t guid, bool shares_lid);
void lab_remove_vport(struct lab *lab, uint32_t vport);
void lab_describe_vport(struct lab *lab, uint32_t vport, const char *description);
/* Sets VirtualizationEnable without an SMP, as an earlier manager would have left it. */
void lab_enable_virtualization(struct lab *lab, uint32_t port, bool is_enabled);
/* Gives or takes a set of enum vport_quirk; with NO_INDEX, on every node. */
void lab_set_vport_quirks(struct lab *lab, uint32_t node, unsigned int quirks, bool present);

/* The oldest function that has the GUID, or NO_INDEX. */
uint32_t lab_find_vport(const struct lab *lab, uint64_t guid);
/* Iterates over all functions. NO_INDEX gives the first, and follows the last. */
uint32_t lab_next_vport(const struct lab *lab, uint32_t vport);
/* The port whose cable an end port uses: a function's physical port, or else the port itself. */
uint32_t lab_physical_port(const struct lab *lab, uint32_t port);

#define LAB_FOR_EACH_VPORT(vport, lab)                                             \
	for (uint32_t(vport) = lab_next_vport(lab, NO_INDEX); (vport) != NO_INDEX; \
	     (vport) = lab_next_vport(lab, vport))

#endif
