/*
 * The cache of attribute blocks: what each port was last seen to hold, and whether that can still
 * be relied on. Only replies fill it. Making a block unknown also schedules its reading.
 */
#ifndef SM_MODEL_BLOCKS_H
#define SM_MODEL_BLOCKS_H

#include "sm/model/attribute.h"

struct device;

enum block_state {
	BLOCK_UNKNOWN, /* never read, or outdated; it keeps its last contents */
	BLOCK_READING,
	BLOCK_WRITING,	 /* it holds either the cached contents or those of the Set that is out */
	BLOCK_AUDIT_DUE, /* known, and to be read again at leisure */
	BLOCK_KNOWN,
};

struct block_status {
	uint8_t state;
	uint8_t setbacks; /* refusals and ineffective Sets; enough of them stop the attempts */
};

/* One attribute of one device, in one allocation: all statuses, then all contents. */
struct block_cache {
	uint32_t ports, per_port;
	struct block_status statuses[];
};

/* Makes room for a port's first count blocks. It may move the cache. */
void blocks_reserve(struct device_port *port, enum attribute attribute, uint32_t count);
/* These four are only for blocks that blocks_reserve() has made room for. */
struct block_status *block_status(struct block_ref block, enum attribute attribute);
const uint8_t *block_held(struct block_ref block, enum attribute attribute);
/* Returns whether data is unlike what the block held. */
bool block_store(struct block_ref block, enum attribute attribute, const uint8_t *data);
/* For changes in place. Not for ATTRIBUTE_LFT, whose blocks may be shared: see lft_cache.h. */
uint8_t *block_contents(struct block_ref block, enum attribute attribute);
/* How many blocks of a port have room. */
uint32_t blocks_reserved(const struct device_port *port, enum attribute attribute);

enum block_state block_state(const struct device_port *port, enum attribute attribute,
			     uint32_t number);
/* The first block, from first on, that is not known. */
uint32_t blocks_first_unknown(const struct device_port *port, enum attribute attribute,
			      uint32_t first);

/* Whether a port's first count blocks are all known. */
static inline bool blocks_are_known(const struct device_port *port, enum attribute attribute,
				    uint32_t count)
{
	return blocks_first_unknown(port, attribute, 0) >= count;
}

static inline bool block_is_known(const struct device_port *port, enum attribute attribute,
				  uint32_t number)
{
	return block_state(port, attribute, number) >= BLOCK_AUDIT_DUE;
}

void block_invalidate(struct device_port *port, enum attribute attribute, uint32_t number);
void port_invalidate(struct device_port *port, enum cause cause);
void device_invalidate(struct device *device, enum cause cause);

/* Has the known blocks of some attributes read again. Returns their number. */
uint32_t port_audit(struct device_port *port, unsigned int attributes);
void port_audit_block(struct device_port *port, enum attribute attribute, uint32_t number);
void device_audit(struct device *device, unsigned int attributes);
/* Lets the blocks that were given up be tried again. */
void device_forgive_setbacks(struct device *device);

#endif
