#include "sm/model/blocks.h"

#include <assert.h>

#include "base/alloc.h"
#include "sm/model/lft_cache.h"
#include "sm/model/subnet.h"

static const struct attribute_class *class_of(const struct device *device, enum attribute attribute)
{
	return device->subnet->classes[attribute];
}

/* The contents of forwarding tables are in lft_cache.c. */
static size_t bytes_in_slot(const struct device *device, enum attribute attribute)
{
	return attribute == ATTRIBUTE_LFT ? 0 : class_of(device, attribute)->cached_bytes;
}

static size_t slot_count(const struct block_cache *cache)
{
	return cache ? (size_t)cache->ports * cache->per_port : 0;
}

static uint8_t *contents_at(struct block_cache *cache, size_t slot, size_t bytes)
{
	return (uint8_t *)&cache->statuses[slot_count(cache)] + slot * bytes;
}

uint32_t blocks_reserved(const struct device_port *port, enum attribute attribute)
{
	const struct block_cache *cache = port->device->caches[attribute];

	return cache && port->number < cache->ports ? cache->per_port : 0;
}

void blocks_reserve(struct device_port *port, enum attribute attribute, uint32_t count)
{
	if (count <= blocks_reserved(port, attribute))
		return;
	const struct attribute_class *class = class_of(port->device, attribute);
	struct block_cache *old = port->device->caches[attribute];
	uint32_t ports = port->number ? port->device->info.port_count + 1U : old ? old->ports : 1;
	uint32_t per_port = MAX(count, old ? old->per_port : 0);
	size_t slots = (size_t)ports * per_port, bytes = bytes_in_slot(port->device, attribute);
	struct block_cache *cache =
		xcalloc(1, sizeof(*cache) + slots * (sizeof(cache->statuses[0]) + bytes));

	cache->ports = ports;
	cache->per_port = per_port;
	memset(contents_at(cache, 0, bytes), class->empty_byte, slots * bytes);
	for (size_t number = 0; old && number < old->ports; number++) {
		memcpy(&cache->statuses[number * per_port], &old->statuses[number * old->per_port],
		       old->per_port * sizeof(cache->statuses[0]));
		memcpy(contents_at(cache, number * per_port, bytes),
		       contents_at(old, number * old->per_port, bytes), old->per_port * bytes);
	}
	free(old);
	port->device->caches[attribute] = cache;
}

static size_t slot_of(const struct block_cache *cache, const struct device_port *port,
		      uint32_t number)
{
	return (size_t)port->number * cache->per_port + number;
}

struct block_status *block_status(struct block_ref block, enum attribute attribute)
{
	struct block_cache *cache = block.port->device->caches[attribute];

	return &cache->statuses[slot_of(cache, block.port, block.number)];
}

uint8_t *block_contents(struct block_ref block, enum attribute attribute)
{
	struct device *device = block.port->device;
	struct block_cache *cache = device->caches[attribute];

	assert(attribute != ATTRIBUTE_LFT);
	return contents_at(cache, slot_of(cache, block.port, block.number),
			   class_of(device, attribute)->cached_bytes);
}

const uint8_t *block_held(struct block_ref block, enum attribute attribute)
{
	return attribute == ATTRIBUTE_LFT ? lft_cache_block(block.port->device, block.number) :
					    block_contents(block, attribute);
}

bool block_store(struct block_ref block, enum attribute attribute, const uint8_t *data)
{
	size_t bytes = class_of(block.port->device, attribute)->cached_bytes;

	if (!memcmp(block_held(block, attribute), data, bytes))
		return false;
	if (attribute == ATTRIBUTE_LFT)
		lft_cache_store(block.port->device, block.number, data);
	else
		memcpy(block_contents(block, attribute), data, bytes);
	return true;
}

enum block_state block_state(const struct device_port *port, enum attribute attribute,
			     uint32_t number)
{
	const struct block_cache *cache = port->device->caches[attribute];

	return number < blocks_reserved(port, attribute) ?
		       cache->statuses[slot_of(cache, port, number)].state :
		       BLOCK_UNKNOWN;
}

uint32_t blocks_first_unknown(const struct device_port *port, enum attribute attribute,
			      uint32_t first)
{
	const struct block_cache *cache = port->device->caches[attribute];
	uint32_t number = first, count = blocks_reserved(port, attribute);

	while (number < count &&
	       cache->statuses[slot_of(cache, port, number)].state >= BLOCK_AUDIT_DUE)
		number++;
	return number;
}

static void schedule_reading(struct device_port *port, enum attribute attribute)
{
	const struct attribute_class *class = class_of(port->device, attribute);

	if (class->note_invalid)
		class->note_invalid(port);
	if (class->is_observed)
		device_schedule(port->device,
				attribute == ATTRIBUTE_NEIGHBOUR ? port_probe_stage(port) :
								   STAGE_OBSERVE,
				ATTRIBUTE_BIT(attribute));
}

void block_invalidate(struct device_port *port, enum attribute attribute, uint32_t number)
{
	if (number < blocks_reserved(port, attribute))
		block_status((struct block_ref){ port, number }, attribute)->state = BLOCK_UNKNOWN;
	schedule_reading(port, attribute);
}

void port_invalidate(struct device_port *port, enum cause cause)
{
	if (cause != CAUSE_NODE_CHANGED && !port_is_external(port)) {
		port->reset_at = ++port->device->subnet->clock;
		device_outdate_view(port->device);
	}
	for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
		const struct attribute_class *class = class_of(port->device, attribute);

		if (!(class->invalidated_by & cause))
			continue;
		for (uint32_t number = blocks_reserved(port, attribute); number--;) {
			struct block_ref block = { port, number };

			*block_status(block, attribute) = (struct block_status){ BLOCK_UNKNOWN, 0 };
			if (cause == CAUSE_RESTART && bytes_in_slot(port->device, attribute))
				memset(block_contents(block, attribute), class->empty_byte,
				       class->cached_bytes);
		}
		schedule_reading(port, attribute);
	}
}

void device_invalidate(struct device *device, enum cause cause)
{
	DEVICE_FOR_EACH_PORT(port, device)
		port_invalidate(port, cause);
}

uint32_t port_audit(struct device_port *port, unsigned int attributes)
{
	uint32_t count = 0;

	for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
		uint32_t before = count;

		if (!(attributes & ATTRIBUTE_BIT(attribute)))
			continue;
		for (uint32_t number = blocks_reserved(port, attribute); number--;) {
			if (!block_is_known(port, attribute, number))
				continue;
			block_status((struct block_ref){ port, number }, attribute)->state =
				BLOCK_AUDIT_DUE;
			count++;
		}
		if (count != before)
			device_schedule(port->device,
					attribute == ATTRIBUTE_NEIGHBOUR ? STAGE_REPROBE :
									   STAGE_AUDIT,
					ATTRIBUTE_BIT(attribute));
	}
	return count;
}

void port_audit_block(struct device_port *port, enum attribute attribute, uint32_t number)
{
	if (!block_is_known(port, attribute, number))
		return;
	block_status((struct block_ref){ port, number }, attribute)->state = BLOCK_AUDIT_DUE;
	device_schedule(port->device, STAGE_AUDIT, ATTRIBUTE_BIT(attribute));
}

void device_audit(struct device *device, unsigned int attributes)
{
	DEVICE_FOR_EACH_PORT(port, device)
		port_audit(port, attributes);
}

void device_forgive_setbacks(struct device *device)
{
	for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
		for (size_t slot = slot_count(device->caches[attribute]); slot--;)
			device->caches[attribute]->statuses[slot].setbacks = 0;
}
