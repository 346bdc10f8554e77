#include "sm/phases/pkeys.h"

#include "base/alloc.h"
#include "sm/policy/pkey_policy.h"

bool pkeys_are_managed(const struct device_port *port)
{
	if (!port_pkey_capacity(port))
		return false;
	if (!port->number)
		return device_is_switch(port->device);
	return port->peer && !(port_is_external(port) && port_is_external(port->peer));
}

void pkeys_address(struct subnet *subnet, struct device_port *port, uint8_t method,
		   unsigned int block, struct mad_request *request)
{
	uint32_t number = port_is_external(port) ? port->number : 0;

	paths_address(subnet, port, method, UMAD_SM_ATTR_PKEY_TABLE, number << 16 | block, request);
}

static bool next_read(const struct phase_run *run, struct device *device, uint32_t step,
		      struct mad_request *request)
{
	struct device_port *port = &device->ports[step];

	if (!pkeys_are_managed(port) || port->pkey_blocks_read == port_pkey_blocks(port) ||
	    !paths_reach(run->subnet, port))
		return false;
	pkeys_address(run->subnet, port, UMAD_METHOD_GET, port->pkey_blocks_read, request);
	return true;
}

/* An empty slot may have its membership bit set. */
static bool same_key(uint16_t a, uint16_t b)
{
	return a == b || !((a | b) & PKEY_BASE_MASK);
}

static bool next_write(const struct phase_run *run, struct device *device, uint32_t step,
		       struct mad_request *request)
{
	struct device_port *port = &device->ports[step];
	unsigned int capacity = port_pkey_capacity(port), slot = 0;

	if (!pkeys_are_managed(port) || !paths_reach(run->subnet, port))
		return false;
	if (next_read(run, device, step, request))
		return true;
	const uint16_t *wanted = pkey_policy_table(run->intent->pkey_policy, port);

	port->pkeys_overflow = !pkey_policy_fits(run->intent->pkey_policy, port);
	while (slot < capacity && same_key(wanted[slot], port->pkeys[slot]))
		slot++;
	port->pkeys_safe = slot == capacity;
	if (port->pkeys_safe)
		return false;
	unsigned int block = slot / PKEY_BLOCK_KEYS, first = block * PKEY_BLOCK_KEYS;

	pkeys_address(run->subnet, port, UMAD_METHOD_SET, block, request);
	for (slot = first; slot < MIN(capacity, first + PKEY_BLOCK_KEYS); slot++)
		wire_put16(request_data(request) + 2 * (size_t)(slot - first), wanted[slot]);
	return true;
}

const struct phase read_pkeys_phase = { phase_step_per_port, next_read, NULL };
const struct phase write_pkeys_phase = { phase_step_per_port, next_write, NULL };
