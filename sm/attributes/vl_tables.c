/*
 * The blocks of an output port are its SL-to-VL map for each input port, and its four arbitration
 * blocks. An Active port's are read before they are written; an idle one's are just written.
 */
#include "sm/attributes/vl_tables.h"

#include "sm/attributes/port_settings.h"
#include "sm/policy/vl_tables.h"

enum { ALL_INPUTS = 1 << 17, MAP_BYTES = 8 };

static bool is_managed(const struct intent *intent, const struct device_port *port)
{
	/* A host's restart shows only once its port is Armed, so its tables wait until then. */
	return port->progress >= LINK_PLANNED && port_has_link(port) &&
	       vl_tables_are_managed(&intent->config->options, intent->goal) &&
	       (device_is_switch(port->device) || port->info.state >= PORT_ARMED ||
		intent_is_rehearsal(intent));
}

static unsigned int vl_count(const struct intent *intent, const struct device_port *port)
{
	return vl_count_from_code(settings_vls(&intent->config->options, port));
}

static uint32_t map_blocks(const struct intent *intent, const struct device_port *port)
{
	if (!is_managed(intent, port) || !(port_can(port, PORT_CAP_SL_MAPPING) ||
					   (port_is_external(port) && port->info.vl_cap > 1)))
		return 0;
	return device_is_switch(port->device) ? port->device->info.port_count + 1U : 1;
}

static uint32_t map_modifier(struct block_ref block)
{
	return device_is_switch(block.port->device) ? block.number << 8 | block.port->number : 0;
}

static uint64_t wanted_map(const struct intent *intent, struct block_ref block)
{
	const struct device_port *port = block.port;
	uint32_t output = intent_index(intent, port);

	return vl_map_wanted(&intent->config->options, intent->goal,
			     device_is_switch(port->device) ? output - port->number + block.number :
							      output,
			     output, vl_count(intent, port));
}

/* Routes that rely on VLs can deadlock while some switches have new maps and others old ones. */
static bool is_map_in_use(struct block_ref block)
{
	return port_joins_switches(block.port) && port_is_live(block.port) &&
	       port_is_live(&block.port->device->ports[block.number]);
}

/* One Set for all inputs would briefly misdirect traffic that needs an exception. */
static bool writes_all_inputs(const struct intent *intent, const struct device_port *port)
{
	/* The other bit of the field promises another form of the modifier. */
	return intent->config->options.use_optimized_slvl &&
	       port->device->sw.info.optimized_sl2vl & 1 && port->info.state != PORT_ACTIVE;
}

static enum want want_map(const struct intent *intent, struct block_ref block, const uint8_t *held,
			  struct mad_request *set)
{
	struct device_port *port = block.port;
	uint64_t map = wanted_map(intent, block);

	if (!held && port->info.state == PORT_ACTIVE)
		return WANT_READ;
	if (held && wire_get64(held) == map)
		return WANT_NOTHING;
	if (!intent->may_remap && is_map_in_use(block)) {
		port->device->sw.needs_remap = true;
		return WANT_NOTHING;
	}
	wire_put64(request_data(set), map);
	if (!writes_all_inputs(intent, port))
		return WANT_SET;
	if (block.number)
		return intent_is_rehearsal(intent) &&
				       map == wanted_map(intent, (struct block_ref){ port, 0 }) ?
			       WANT_NOTHING :
			       WANT_SET;

	struct mad_header header = mad_header_decode(set->mad);

	header.modifier |= ALL_INPUTS;
	mad_header_encode(&header, set->mad);
	set->timeout_ms = intent->config->options.long_transaction_timeout;
	return WANT_SET;
}

static void observe_map(const struct intent *intent, const struct block_reply *reply)
{
	struct block_ref block = reply->block;
	uint8_t state = block_status(block, ATTRIBUTE_SL_TO_VL)->state;

	observe_drift(reply, "SL-to-VL map");
	if (!(mad_header_decode(reply->request->mad).modifier & ALL_INPUTS))
		return;
	for (block.number = 1; block.number < blocks_reserved(block.port, ATTRIBUTE_SL_TO_VL);
	     block.number++) {
		block_status(block, ATTRIBUTE_SL_TO_VL)->state = state;
		if (reply->data)
			memcpy(block_contents(block, ATTRIBUTE_SL_TO_VL), reply->data, MAP_BYTES);
	}
}

const struct attribute_class sl_to_vl_class = {
	.id = UMAD_SM_ATTR_SLVL_TABLE,
	.cached_bytes = MAP_BYTES,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART | CAUSE_LINK_TRAINED,
	.blocks = map_blocks,
	.modifier = map_modifier,
	.want = { [STAGE_SETTINGS] = want_map },
	.observe = observe_map,
};

static uint32_t arbitration_blocks(const struct intent *intent, const struct device_port *port)
{
	return is_managed(intent, port) && port->info.vl_cap > 1 ? VLARB_BLOCKS : 0;
}

static uint32_t arbitration_modifier(struct block_ref block)
{
	return (block.number + 1) << 16 |
	       (device_is_switch(block.port->device) ? block.port->number : 0U);
}

/* Returns how many bytes of the block the port has. */
static size_t wanted_arbitration(const struct intent *intent, struct block_ref block, uint8_t *data)
{
	const struct device_port *port = block.port;

	return 2 * (size_t)vl_arbitration_wanted(
			   &intent->config->options, intent->goal, intent_index(intent, port),
			   vl_count(intent, port), block.number + 1,
			   block.number >= 2 ? port->info.vlarb_high_cap : port->info.vlarb_low_cap,
			   data);
}

static enum want want_arbitration(const struct intent *intent, struct block_ref block,
				  const uint8_t *held, struct mad_request *set)
{
	set->detail = wanted_arbitration(intent, block, request_data(set));
	if (!set->detail || (held && !memcmp(held, request_data(set), set->detail)))
		return WANT_NOTHING;
	return !held && block.port->info.state == PORT_ACTIVE ? WANT_READ : WANT_SET;
}

static bool arbitration_took_effect(const struct block_reply *reply)
{
	return !memcmp(reply->data, reply->request->mad + SMP_DATA_AT, reply->request->detail);
}

static void observe_arbitration(const struct intent *intent, const struct block_reply *reply)
{
	observe_drift(reply, "VL arbitration table");
}

const struct attribute_class vl_arbitration_class = {
	.id = UMAD_SM_ATTR_VL_ARB_TABLE,
	.cached_bytes = SMP_DATA_BYTES,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART | CAUSE_LINK_TRAINED,
	.blocks = arbitration_blocks,
	.modifier = arbitration_modifier,
	.want = { [STAGE_SETTINGS] = want_arbitration },
	.took_effect = arbitration_took_effect,
	.observe = observe_arbitration,
};

bool vl_tables_are_in_place(const struct intent *intent, struct device_port *port)
{
	for (struct block_ref block = { port, map_blocks(intent, port) }; block.number--;)
		if (!block_is_known(port, ATTRIBUTE_SL_TO_VL, block.number) ||
		    wire_get64(block_contents(block, ATTRIBUTE_SL_TO_VL)) !=
			    wanted_map(intent, block))
			return false;
	for (struct block_ref block = { port, arbitration_blocks(intent, port) }; block.number--;) {
		uint8_t data[SMP_DATA_BYTES] = { 0 };
		size_t bytes = wanted_arbitration(intent, block, data);

		if (bytes &&
		    (!block_is_known(port, ATTRIBUTE_VL_ARBITRATION, block.number) ||
		     memcmp(block_contents(block, ATTRIBUTE_VL_ARBITRATION), data, bytes) != 0))
			return false;
	}
	return true;
}
