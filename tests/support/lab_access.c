#include "tests/support/lab_access.h"

#include <assert.h>

#include "base/alloc.h"
#include "sim/core/record.h"
#include "sim/device/device.h"
#include "sim/device/vports.h"
#include "sim/hosts/host_state.h"
#include "sim/inspect/probe.h"
#include "sim/kernel/port.h"

struct mad_port *lab_open_port(struct lab *lab, uint32_t end_port)
{
	return kernel_open_port(lab_port_at(lab, end_port), ROLE_MANAGER);
}

struct mad_port *lab_open_client(struct lab *lab, uint32_t end_port)
{
	struct mad_port *port = kernel_open_port(lab_port_at(lab, end_port), ROLE_SUBSCRIBER);

	return port ? port : kernel_open_port(lab_port_at(lab, end_port), ROLE_CLIENT);
}

const struct switch_info *lab_switch_info(const struct lab *lab, uint32_t node)
{
	return &lab->nodes[node].switch_info;
}

uint32_t lab_peer(const struct lab *lab, uint32_t port)
{
	return port_is_linked(&lab->ports[port]) ? lab->ports[port].cable->index : NO_INDEX;
}

unsigned int lab_pkey_capacity(const struct lab *lab, uint32_t port)
{
	return port_pkey_slots(lab_port_at(lab, port));
}

uint16_t lab_pkey(const struct lab *lab, uint32_t port, unsigned int index)
{
	return port_pkey(lab_port_at(lab, port), index);
}

uint8_t lab_lft(const struct lab *lab, uint32_t node, unsigned int lid)
{
	return switch_route(&lab->nodes[node], lid);
}

uint64_t lab_counter(const struct lab *lab, uint32_t port, enum lab_counter counter)
{
	return lab->ports[port].counters[counter];
}

bool lab_reaches(const struct lab *lab, uint32_t source, uint32_t destination, uint16_t pkey)
{
	const struct lab_port *target = lab_port_at(lab, destination);
	struct lab_probe probe = { source, target->info.lid, .pkey = pkey,
				   .guid = target->vport ? target->vport->guid : 0 };
	struct probe_result result;

	lab_probe(lab, &probe, &result);

	bool reaches = probe_result_copies(&result, destination);

	probe_result_free(&result);
	return reaches;
}

void lab_tamper_lft(struct lab *lab, uint32_t node, unsigned int lid, uint8_t number)
{
	*switch_writable_lft(&lab->nodes[node], lid) = number;
}

void lab_tamper_mft(struct lab *lab, uint32_t node, unsigned int mlid, unsigned int number,
		    bool member)
{
	uint16_t *mask = switch_writable_mft(&lab->nodes[node], mlid, number / MFT_PORTS_PER_MASK);
	uint16_t bit = (uint16_t)(1U << number % MFT_PORTS_PER_MASK);

	*mask = (uint16_t)(member ? *mask | bit : *mask & ~bit);
}

void lab_tamper_pkey(struct lab *lab, uint32_t port, unsigned int index, uint16_t pkey)
{
	assert(index < lab_pkey_capacity(lab, port));
	port_writable_pkeys(lab_port_at(lab, port))[index] = pkey;
}

void lab_tamper_sl2vl(struct lab *lab, uint32_t output_port, unsigned int input, uint64_t map)
{
	assert(input < port_input_count(&lab->ports[output_port]));
	port_writable_sl2vl(&lab->ports[output_port])[input] = map;
}

struct port_info *lab_tamper_port_info(struct lab *lab, uint32_t port)
{
	return &lab->ports[port].info;
}

struct switch_info *lab_tamper_switch_info(struct lab *lab, uint32_t node)
{
	return &lab->nodes[node].switch_info;
}

void lab_observe_sets(struct lab *lab, void (*observe)(void *context, const struct lab_set *set),
		      void *context)
{
	lab->observe = observe;
	lab->observer = context;
}

void lab_observe_switch_info(struct lab *lab,
			     void (*observe)(void *context,
					     const struct lab_switch_info_access *access),
			     void *context)
{
	lab->observe_switch_info = observe;
	lab->switch_info_observer = context;
}

uint32_t lab_next_vport_of(const struct lab *lab, uint32_t port, uint32_t vport)
{
	const struct lab_port *physical = &lab->ports[port];
	unsigned int index = vport == NO_INDEX ? 1 : lab_port_at(lab, vport)->vport->index + 1U;

	for (unsigned int top = port_top_vport(physical); index <= top; index++)
		if (port_vport(physical, index))
			return port_vport(physical, index)->index;
	return NO_INDEX;
}

bool lab_vport_shares_lid(const struct lab *lab, uint32_t vport)
{
	return lab_port_at(lab, vport)->vport->shares_lid;
}

bool lab_is_virtualized(const struct lab *lab, uint32_t port)
{
	return port_is_virtualized(&lab->ports[port]);
}

bool lab_carries_data(const struct lab *lab, uint32_t port)
{
	return port_carries_data(lab_port_at(lab, port));
}

static int compare_port_to_receiver(const void *port, const void *receiver)
{
	return COMPARE(*(const uint32_t *)port, ((const struct probe_receiver *)receiver)->port);
}

uint32_t probe_result_copies(const struct probe_result *result, uint32_t port)
{
	const struct probe_receiver *found = NULL;

	if (result->receiver_count)
		found = bsearch(&port, result->receivers, result->receiver_count, sizeof(*found),
				compare_port_to_receiver);
	return found ? found->copies : 0;
}

uint64_t lab_smp_count(const struct lab *lab, uint8_t method, uint16_t attribute)
{
	return (method == UMAD_METHOD_SET ? lab->sets : lab->gets)[record_slot_of(attribute)];
}

static int compare_port_to_host(const void *port, const void *host)
{
	return COMPARE(*(const uint32_t *)port, (*(struct host *const *)host)->port->index);
}

uint16_t lab_host_broadcast_mlid(const struct lab *lab, uint32_t port, uint16_t pkey)
{
	const struct linux_hosts *all = lab->hosts;
	struct host *const *host = all && all->count ?
					   bsearch(&port, all->hosts, all->count,
						   sizeof(struct host *), compare_port_to_host) :
					   NULL;
	const struct interface *interface = host ? find_interface(*host, pkey) : NULL;

	if (!has_carrier(interface))
		return 0;
	return wire_get16(interface->broadcast + offsetof(struct umad_sa_mcmember_record, mlid));
}
