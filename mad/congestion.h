/* The congestion control class, as a manager uses it: the layouts of its MADs and attributes. */
#ifndef MAD_CONGESTION_H
#define MAD_CONGESTION_H

#include "mad/mad.h"

enum {
	CONGESTION_CLASS_VERSION = 2,
	CONGESTION_MASK_BYTES = 32,
	CONGESTION_SLS = 16,
	CONGESTION_BLOCK_ENTRIES = 64,
};

enum congestion_attribute {
	CONGESTION_INFO = 0x11,
	CONGESTION_KEY_INFO = 0x12,
	CONGESTION_SWITCH_SETTING = 0x14,
	CONGESTION_CA_SETTING = 0x16,
	CONGESTION_TABLE = 0x17, /* its modifier is the block */
};

const char *congestion_attribute_name(enum congestion_attribute attribute);

/* Fills a zeroed MAD, except for its TID and the attribute's contents. */
void congestion_request(uint8_t *mad, uint8_t method, enum congestion_attribute attribute,
			uint32_t modifier, uint64_t key);

/* From here on, each function takes a whole MAD. */

/* From CongestionInfo: how many blocks the adapter's table of delays has. */
unsigned int congestion_table_capacity(const uint8_t *mad);

struct congestion_key {
	uint64_t key;
	bool is_protected; /* otherwise a Get needs no key, and reveals it */
	uint16_t lease_s;
};

struct congestion_key congestion_key_decode(const uint8_t *mad);
void congestion_key_encode(const struct congestion_key *key, uint8_t *mad);

/* The bits of a switch's control map. Each tells the switch to apply some fields of a Set. */
enum {
	CONGESTION_SETS_VICTIM_MASK = 1 << 0,
	CONGESTION_SETS_CREDIT_MASK = 1 << 1,
	CONGESTION_SETS_THRESHOLD = 1 << 2, /* and the packet size */
	CONGESTION_SETS_STARVATION = 1 << 3,
	CONGESTION_SETS_MARKING_RATE = 1 << 4,
};

struct congestion_switch {
	uint32_t control_map;
	uint8_t victim_mask[CONGESTION_MASK_BYTES], credit_mask[CONGESTION_MASK_BYTES];
	uint8_t threshold, packet_size, starvation_threshold;
	uint16_t return_delay, marking_rate;
};

struct congestion_switch congestion_switch_decode(const uint8_t *mad);
void congestion_switch_encode(const struct congestion_switch *setting, uint8_t *mad);

struct congestion_ca {
	uint16_t port_control;
	uint16_t control_map; /* a bit for each SL whose entry a Set applies */
	struct congestion_ca_entry {
		uint16_t timer;
		uint8_t increase, trigger_threshold, least_index;
	} sls[CONGESTION_SLS];
};

struct congestion_ca congestion_ca_decode(const uint8_t *mad);
void congestion_ca_encode(const struct congestion_ca *setting, uint8_t *mad);

struct congestion_block {
	uint16_t highest_index; /* of the whole table */
	uint16_t delays[CONGESTION_BLOCK_ENTRIES];
};

struct congestion_block congestion_block_decode(const uint8_t *mad);
void congestion_block_encode(const struct congestion_block *block, uint8_t *mad);

#endif
