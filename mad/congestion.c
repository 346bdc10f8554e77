#include "mad/congestion.h"

#include <string.h>

enum {
	KEY_AT = 24,
	DATA_AT = 64,
	PROTECT_BIT = 0x80,
	CA_ENTRIES_AT = DATA_AT + 4,
	CA_ENTRY_BYTES = 8,
	DELAYS_AT = DATA_AT + 4,
};

const char *congestion_attribute_name(enum congestion_attribute attribute)
{
	static const char *const names[] = {
		[CONGESTION_INFO] = "CongestionInfo",
		[CONGESTION_KEY_INFO] = "CongestionKeyInfo",
		[CONGESTION_SWITCH_SETTING] = "SwitchCongestionSetting",
		[CONGESTION_CA_SETTING] = "CACongestionSetting",
		[CONGESTION_TABLE] = "CongestionControlTable",
	};

	return names[attribute];
}

void congestion_request(uint8_t *mad, uint8_t method, enum congestion_attribute attribute,
			uint32_t modifier, uint64_t key)
{
	struct mad_header header = {
		.base_version = UMAD_BASE_VERSION,
		.class = UMAD_CLASS_CONG_MGMT,
		.class_version = CONGESTION_CLASS_VERSION,
		.method = method,
		.attribute = (uint16_t)attribute,
		.modifier = modifier,
	};

	mad_header_encode(&header, mad);
	wire_put64(mad + KEY_AT, key);
}

unsigned int congestion_table_capacity(const uint8_t *mad)
{
	return mad[DATA_AT + 2];
}

struct congestion_key congestion_key_decode(const uint8_t *mad)
{
	const uint8_t *data = mad + DATA_AT;

	return (struct congestion_key){ .key = wire_get64(data),
					.is_protected = data[8] & PROTECT_BIT,
					.lease_s = wire_get16(data + 10) };
}

void congestion_key_encode(const struct congestion_key *key, uint8_t *mad)
{
	uint8_t *data = mad + DATA_AT;

	wire_put64(data, key->key);
	data[8] = key->is_protected ? PROTECT_BIT : 0;
	wire_put16(data + 10, key->lease_s);
}

struct congestion_switch congestion_switch_decode(const uint8_t *mad)
{
	const uint8_t *data = mad + DATA_AT;
	struct congestion_switch setting = {
		.control_map = wire_get32(data),
		.threshold = data[68] >> 4,
		.packet_size = data[69],
		.starvation_threshold = data[70] >> 4,
		.return_delay = wire_get16(data + 72),
		.marking_rate = wire_get16(data + 74),
	};

	memcpy(setting.victim_mask, data + 4, CONGESTION_MASK_BYTES);
	memcpy(setting.credit_mask, data + 36, CONGESTION_MASK_BYTES);
	return setting;
}

void congestion_switch_encode(const struct congestion_switch *setting, uint8_t *mad)
{
	uint8_t *data = mad + DATA_AT;

	wire_put32(data, setting->control_map);
	memcpy(data + 4, setting->victim_mask, CONGESTION_MASK_BYTES);
	memcpy(data + 36, setting->credit_mask, CONGESTION_MASK_BYTES);
	data[68] = (uint8_t)(setting->threshold << 4);
	data[69] = setting->packet_size;
	data[70] = (uint8_t)(setting->starvation_threshold << 4);
	wire_put16(data + 72, setting->return_delay);
	wire_put16(data + 74, setting->marking_rate);
}

struct congestion_ca congestion_ca_decode(const uint8_t *mad)
{
	struct congestion_ca setting = { .port_control = wire_get16(mad + DATA_AT),
					 .control_map = wire_get16(mad + DATA_AT + 2) };

	for (size_t sl = 0; sl < CONGESTION_SLS; sl++) {
		const uint8_t *entry = mad + CA_ENTRIES_AT + sl * CA_ENTRY_BYTES;

		setting.sls[sl] = (struct congestion_ca_entry){ wire_get16(entry), entry[2],
								entry[3], entry[4] };
	}
	return setting;
}

void congestion_ca_encode(const struct congestion_ca *setting, uint8_t *mad)
{
	wire_put16(mad + DATA_AT, setting->port_control);
	wire_put16(mad + DATA_AT + 2, setting->control_map);
	for (size_t sl = 0; sl < CONGESTION_SLS; sl++) {
		uint8_t *entry = mad + CA_ENTRIES_AT + sl * CA_ENTRY_BYTES;

		wire_put16(entry, setting->sls[sl].timer);
		entry[2] = setting->sls[sl].increase;
		entry[3] = setting->sls[sl].trigger_threshold;
		entry[4] = setting->sls[sl].least_index;
	}
}

struct congestion_block congestion_block_decode(const uint8_t *mad)
{
	struct congestion_block block = { .highest_index = wire_get16(mad + DATA_AT) };

	for (size_t i = 0; i < CONGESTION_BLOCK_ENTRIES; i++)
		block.delays[i] = wire_get16(mad + DELAYS_AT + 2 * i);
	return block;
}

void congestion_block_encode(const struct congestion_block *block, uint8_t *mad)
{
	wire_put16(mad + DATA_AT, block->highest_index);
	for (size_t i = 0; i < CONGESTION_BLOCK_ENTRIES; i++)
		wire_put16(mad + DELAYS_AT + 2 * i, block->delays[i]);
}
