#include "mad/sa.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

enum {
	RMPP_VERSION_AT = 24,
	RMPP_TYPE_AT = 25,
	RMPP_FLAGS_AT = 26,
	SM_KEY_AT = 36,
	STRIDE_AT = 44,
	MASK_AT = 48,
	RMPP_TYPE_DATA = 1,
	STRIDE_UNIT = 8,
	PKEY_BASE_BITS = 0x7fff,
	RATE_CODE_KNOWN_TO_ALL = 18,
};

/* Rate codes from the slowest to the fastest. */
static const uint8_t rates_by_speed[] = { 2, 5,	 3,  11, 6,  15, 19, 4,	 7,  20, 12, 8,
					  9, 16, 13, 10, 14, 17, 18, 21, 22, 23, 24, 25 };

struct sa_header sa_header_decode(const uint8_t *mad)
{
	return (struct sa_header){
		.mad = mad_header_decode(mad),
		.rmpp = mad[RMPP_FLAGS_AT] & UMAD_RMPP_FLAG_ACTIVE,
		.sm_key = wire_get64(mad + SM_KEY_AT),
		.stride = (size_t)wire_get16(mad + STRIDE_AT) * STRIDE_UNIT,
		.mask = wire_get64(mad + MASK_AT),
	};
}

void sa_header_encode(const struct sa_header *header, uint8_t *mad)
{
	memset(mad, 0, SA_HEADER_BYTES);
	mad_header_encode(&header->mad, mad);
	if (header->rmpp) {
		mad[RMPP_VERSION_AT] = UMAD_RMPP_VERSION;
		mad[RMPP_TYPE_AT] = RMPP_TYPE_DATA;
		mad[RMPP_FLAGS_AT] = UMAD_RMPP_FLAG_ACTIVE;
	}
	wire_put64(mad + SM_KEY_AT, header->sm_key);
	wire_put16(mad + STRIDE_AT, (uint16_t)(header->stride / STRIDE_UNIT));
	wire_put64(mad + MASK_AT, header->mask);
}

static unsigned int first_bit(const struct sa_layout *layout, unsigned int field)
{
	unsigned int bit = layout->fields[field].first_bit;

	if (bit)
		return bit;
	for (unsigned int i = 0; i < field; i++)
		bit += layout->fields[i].bits;
	return bit;
}

/* Reads up to 64 bits. The value cannot overflow, since the widest fields are aligned to bytes. */
static uint64_t get_bits(const uint8_t *bytes, unsigned int first, unsigned int count)
{
	unsigned int end = first + count;
	uint64_t value = bytes[first / 8] & 0xffU >> first % 8;

	for (unsigned int byte = first / 8 + 1; byte * 8 < end; byte++)
		value = value << 8 | bytes[byte];
	return value >> (8 - end % 8) % 8;
}

uint64_t sa_get(const struct sa_record *record, unsigned int field)
{
	return get_bits(record->bytes, first_bit(record->layout, field),
			record->layout->fields[field].bits);
}

void sa_put(struct sa_record *record, unsigned int field, uint64_t value)
{
	unsigned int bits = record->layout->fields[field].bits;
	unsigned int end = first_bit(record->layout, field) + bits, spare = (8 - end % 8) % 8;
	uint64_t mask = UINT64_MAX >> (64 - bits) << spare;

	value <<= spare;
	for (unsigned int byte = (end + 7) / 8; mask; mask >>= 8, value >>= 8) {
		byte--;
		record->bytes[byte] = (uint8_t)((record->bytes[byte] & ~mask) | (value & mask));
	}
}

const uint8_t *sa_bytes(const struct sa_record *record, unsigned int field)
{
	return record->bytes + first_bit(record->layout, field) / 8;
}

uint8_t *sa_place(struct sa_record *record, unsigned int field)
{
	return record->bytes + first_bit(record->layout, field) / 8;
}

void sa_put_gid(struct sa_record *record, unsigned int field, uint64_t prefix, uint64_t guid)
{
	gid_put(sa_place(record, field), prefix, guid);
}

void sa_put_exactly(struct sa_record *record, unsigned int field, uint64_t value)
{
	sa_put(record, field - 1, UMAD_SA_SELECTOR_EXACTLY);
	sa_put(record, field, value);
}

void sa_copy_fields(struct sa_record *to, const struct sa_record *from, uint64_t mask)
{
	for (; mask; mask &= mask - 1) {
		unsigned int field = (unsigned int)__builtin_ctzll(mask);

		if (field >= to->layout->field_count)
			return;

		unsigned int bits = to->layout->fields[field].bits;

		if (bits > 64)
			memcpy(sa_place(to, field), sa_bytes(from, field), bits / 8);
		else
			sa_put(to, field, sa_get(from, field));
	}
}

/* A code's place in order of size. A rate that is not defined comes before all others. */
static int rank_of(const struct sa_record *record, unsigned int field, uint64_t code)
{
	if (record->layout->fields[field].rule != SA_RULE_SELECTED_RATE)
		return (int)code;
	const uint8_t *found = memchr(rates_by_speed, (int)code, sizeof(rates_by_speed));

	return found ? (int)(found - rates_by_speed) : -1;
}

static bool is_selected(const struct sa_record *query, uint64_t mask, unsigned int field,
			uint64_t code)
{
	uint64_t with_selector = SA_BIT(field) | SA_BIT(field) >> 1;

	if ((mask & with_selector) != with_selector)
		return true;
	int rank = rank_of(query, field, code), asked = rank_of(query, field, sa_get(query, field));

	switch (sa_get(query, field - 1)) {
	case UMAD_SA_SELECTOR_GREATER_THAN:
		return rank > asked;
	case UMAD_SA_SELECTOR_LESS_THAN:
		return rank < asked;
	case UMAD_SA_SELECTOR_EXACTLY:
		return rank == asked;
	default:
		return true;
	}
}

static bool field_matches(const struct sa_record *query, uint64_t mask, unsigned int field,
			  const struct sa_record *record)
{
	const struct sa_field *format = &query->layout->fields[field];

	switch (format->rule) {
	case SA_RULE_EQUAL:
		if (format->bits > 64)
			return !memcmp(sa_bytes(query, field), sa_bytes(record, field),
				       format->bits / 8U);
		return sa_get(query, field) == sa_get(record, field);
	case SA_RULE_PKEY:
		return !((sa_get(query, field) ^ sa_get(record, field)) & PKEY_BASE_BITS);
	case SA_RULE_SELECTED_MTU:
	case SA_RULE_SELECTED_LIFE:
	case SA_RULE_SELECTED_RATE:
		return is_selected(query, mask, field, sa_get(record, field));
	default:
		return true;
	}
}

int sa_first_mismatch(const struct sa_record *query, uint64_t mask, const struct sa_record *record)
{
	for (unsigned int field = 0; field < query->layout->field_count && mask >> field; field++)
		if (mask & SA_BIT(field) && !field_matches(query, mask, field, record))
			return (int)field;
	return -1;
}

bool sa_fit(const struct sa_record *query, uint64_t mask, unsigned int field, uint8_t *code)
{
	enum sa_rule rule = query->layout->fields[field].rule;
	int lowest = rule == SA_RULE_SELECTED_MTU ? 1 : 0;

	for (int rank = rank_of(query, field, *code); rank >= lowest; rank--) {
		uint8_t candidate =
			rule == SA_RULE_SELECTED_RATE ? rates_by_speed[rank] : (uint8_t)rank;

		/* A driver that knows *code may not know newer codes, unless it asked for one. */
		if (rule == SA_RULE_SELECTED_RATE &&
		    candidate > MAX(*code, RATE_CODE_KNOWN_TO_ALL) &&
		    candidate != sa_get(query, field))
			continue;
		if (is_selected(query, mask, field, candidate)) {
			*code = candidate;
			return true;
		}
	}
	return false;
}

struct gid_text gid_text(const uint8_t *gid)
{
	struct gid_text result;

	inet_ntop(AF_INET6, gid, result.text, sizeof(result.text));
	return result;
}
