/*
 * SL-to-VL maps and VL arbitration. A switch has a map for every pair of ports, too many to keep,
 * so each port remembers only a digest. An Active port's tables are read before they are written;
 * an idle one's are just written.
 */
#include "base/digest.h"
#include "sm/phases/phase.h"
#include "sm/phases/settings.h"
#include "sm/policy/vl_tables.h"

enum { ALL_INPUTS = 1 << 17 };
enum { STAGE_UNREAD, STAGE_DIFFERS };

/* One block of one of a port's tables. */
struct vl_block {
	uint16_t attribute;
	uint32_t modifier;
	size_t bytes; /* 0 if there is nothing to do */
	uint8_t data[SMP_DATA_BYTES];
};

static unsigned int input_count(const struct device *device)
{
	return device_is_switch(device) ? device->info.port_count + 1U : 1;
}

static unsigned int vl_count(const struct intent *intent, const struct device_port *port)
{
	return vl_count_from_code(settings_vls(&intent->config->options, port));
}

static uint64_t wanted_map(const struct intent *intent, const struct device_port *port,
			   unsigned int input)
{
	uint32_t output = port_index(intent->topology, port);

	return vl_map_wanted(&intent->config->options, intent->tables,
			     device_is_switch(port->device) ? output - port->number + input :
							      output,
			     output, vl_count(intent, port));
}

/* One Set for all inputs would briefly misdirect traffic that needs an exception. */
static bool writes_all_inputs(const struct intent *intent, const struct device_port *port)
{
	return intent->config->options.use_optimized_slvl &&
	       port->device->switch_info.optimized_sl2vl && port->info.state != PORT_ACTIVE;
}

static void describe_map(const struct intent *intent, const struct device_port *port,
			 unsigned int input, struct vl_block *block)
{
	bool optimized = writes_all_inputs(intent, port);
	uint64_t map = wanted_map(intent, port, input);

	if (!port_can(port, PORT_CAP_SL_MAPPING) &&
	    !(port_is_external(port) && port->info.vl_cap > 1))
		return;
	if (optimized && input && map == wanted_map(intent, port, 0))
		return;
	block->attribute = UMAD_SM_ATTR_SLVL_TABLE;
	if (device_is_switch(port->device))
		block->modifier = (optimized && !input ? ALL_INPUTS : input << 8) | port->number;
	block->bytes = sizeof(map);
	wire_put64(block->data, map);
}

static void describe_arbitration(const struct intent *intent, const struct device_port *port,
				 unsigned int number, struct vl_block *block)
{
	if (port->info.vl_cap <= 1)
		return;
	block->attribute = UMAD_SM_ATTR_VL_ARB_TABLE;
	block->modifier = number << 16 | (device_is_switch(port->device) ? port->number : 0U);
	block->bytes = 2 * (size_t)vl_arbitration_wanted(&intent->config->options, intent->tables,
							 port_index(intent->topology, port),
							 vl_count(intent, port), number,
							 number > 2 ? port->info.vlarb_high_cap :
								      port->info.vlarb_low_cap,
							 block->data);
}

/* The items of a port are its map for each input, then the arbitration blocks. */
static struct vl_block describe(const struct intent *intent, const struct device_port *port,
				unsigned int item)
{
	struct vl_block block = { 0 };
	unsigned int inputs = input_count(port->device);

	if (item < inputs)
		describe_map(intent, port, item, &block);
	else
		describe_arbitration(intent, port, item - inputs + 1, &block);
	return block;
}

static uint64_t digest_tables(const struct intent *intent, const struct device_port *port)
{
	unsigned int inputs = input_count(port->device);
	uint64_t digest = 0;

	for (unsigned int input = 0; input < (intent->tables->plan ? inputs : 1); input++)
		digest = digest_add(digest, wanted_map(intent, port, input));
	for (unsigned int item = inputs; item < inputs + VLARB_BLOCKS; item++) {
		struct vl_block block = describe(intent, port, item);

		digest = digest_add_bytes(digest, block.data, block.bytes);
	}
	return digest | 1;
}

/* Routes that rely on VLs can deadlock while some switches have new maps and others old ones. */
static bool is_map_of_live_trunk(const struct device_port *port, unsigned int item)
{
	return port_is_external(port) && port->peer && port_is_external(port->peer) &&
	       port_is_live(port) && item < input_count(port->device) &&
	       port_is_live(&port->device->ports[item]);
}

static uint32_t steps(const struct phase_run *run, struct device *device)
{
	return vl_tables_are_managed(&run->intent->config->options, run->intent->tables) ?
		       phase_step_per_port(run, device) :
		       0;
}

static bool next(const struct phase_run *run, struct device *device, uint32_t step,
		 struct mad_request *request)
{
	const struct intent *intent = run->intent;
	struct device_port *port = &device->ports[step];
	struct progress *progress = &device->progress;

	if (!port_has_link(port) || !port->info.state || !paths_reach(run->subnet, port) ||
	    (port->vl_tables && port->vl_tables == digest_tables(intent, port)))
		return false;
	port->vl_tables = 0;
	for (; progress->item < input_count(device) + VLARB_BLOCKS; phase_next_item(device)) {
		struct vl_block block = describe(intent, port, progress->item);
		bool write = port->info.state != PORT_ACTIVE || progress->stage == STAGE_DIFFERS;

		if (!block.bytes)
			continue;
		if (write && !intent->may_remap && is_map_of_live_trunk(port, progress->item)) {
			run->subnet->remap_due = true;
			return false;
		}
		paths_address(run->subnet, port, write ? UMAD_METHOD_SET : UMAD_METHOD_GET,
			      block.attribute, block.modifier, request);
		if (write)
			memcpy(request_data(request), block.data, block.bytes);
		if (block.attribute == UMAD_SM_ATTR_SLVL_TABLE && block.modifier & ALL_INPUTS)
			request->timeout_ms = intent->config->options.long_transaction_timeout;
		return true;
	}
	port->vl_tables = digest_tables(intent, port);
	port->vl_tables_unchecked = port->info.state != PORT_ACTIVE;
	return false;
}

static void reply(const struct phase_run *run, const struct mad_request *request, int result,
		  const uint8_t *data)
{
	struct device_port *port = request->subject;
	struct mad_header header = mad_header_decode(request->mad);

	if (!data || (header.attribute != UMAD_SM_ATTR_SLVL_TABLE &&
		      header.attribute != UMAD_SM_ATTR_VL_ARB_TABLE))
		return;
	struct vl_block block = describe(run->intent, port, port->device->progress.item);

	if (header.method == UMAD_METHOD_SET || !memcmp(data, block.data, block.bytes))
		phase_next_item(port->device);
	else
		port->device->progress.stage = STAGE_DIFFERS;
}

const struct phase vl_phase = { steps, next, reply };
