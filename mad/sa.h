/*
 * Subnet administration datagrams. A record stays in wire form and is read through its layout,
 * whose fields are numbered like the bits of the component mask. So one function can match any kind
 * of record against a query.
 */
#ifndef MAD_SA_H
#define MAD_SA_H

#include <infiniband/umad_sa.h>

#include "mad/mad.h"

enum { SA_HEADER_BYTES = 56, SA_DATA_BYTES = MAD_BYTES - SA_HEADER_BYTES, GID_BYTES = 16 };

/* Status codes, shifted to their place in the MAD header's status field. */
enum sa_status {
	SA_OK = 0,
	SA_NO_RESOURCES = UMAD_SA_STATUS_NO_RESOURCES << 8,
	SA_INVALID = UMAD_SA_STATUS_REQ_INVALID << 8,
	SA_NO_RECORDS = UMAD_SA_STATUS_NO_RECORDS << 8,
	SA_TOO_MANY_RECORDS = UMAD_SA_STATUS_TOO_MANY_RECORDS << 8,
	SA_INVALID_GID = UMAD_SA_STATUS_INVALID_GID << 8,
	SA_TOO_FEW_COMPONENTS = UMAD_SA_STATUS_INSUF_COMPS << 8,
	SA_DENIED = UMAD_SA_STATUS_REQ_DENIED << 8,
	SA_BAD_VERSION = UMAD_STATUS_BAD_VERSION,
	SA_BAD_METHOD = UMAD_STATUS_METHOD_NOT_SUPPORTED,
	SA_BAD_ATTRIBUTE = UMAD_STATUS_ATTR_NOT_SUPPORTED,
};

struct sa_header {
	struct mad_header mad;
	bool rmpp; /* the Active flag; the kernel sees to the rest */
	uint64_t sm_key;
	size_t stride; /* bytes from one record of a table to the next */
	uint64_t mask;
};

/* Both take SA_HEADER_BYTES. */
struct sa_header sa_header_decode(const uint8_t *mad);
void sa_header_encode(const struct sa_header *header, uint8_t *mad);

/* How a field of a query is compared with a record's. */
enum sa_rule {
	SA_RULE_EQUAL,
	SA_RULE_IGNORED, /* reserved, or a selector, which is read with the next field */
	SA_RULE_PKEY,	 /* without the membership bit */
	SA_RULE_SELECTED_MTU,
	SA_RULE_SELECTED_LIFE,
	SA_RULE_SELECTED_RATE,
};

struct sa_field {
	const char *name;
	uint16_t bits;
	uint8_t rule;	    /* enum sa_rule */
	uint16_t first_bit; /* optional: saves adding up the fields before it */
};

struct sa_layout {
	uint16_t attribute;
	uint16_t bytes; /* padded to a multiple of 8 */
	const struct sa_field *fields;
	unsigned int field_count;
};

struct sa_record {
	const struct sa_layout *layout;
	uint8_t bytes[SA_DATA_BYTES];
};

#define SA_BIT(field) (UINT64_C(1) << (field))

/* For fields of up to 64 bits. A value too wide for its field loses its high bits. */
uint64_t sa_get(const struct sa_record *record, unsigned int field);
void sa_put(struct sa_record *record, unsigned int field, uint64_t value);

/* For fields that start on a byte. */
const uint8_t *sa_bytes(const struct sa_record *record, unsigned int field);
uint8_t *sa_place(struct sa_record *record, unsigned int field);
void sa_put_gid(struct sa_record *record, unsigned int field, uint64_t prefix, uint64_t guid);

/* Puts an MTU, rate or lifetime, and "exactly" in the selector before it. */
void sa_put_exactly(struct sa_record *record, unsigned int field, uint64_t value);

/* Copies the fields in mask. Both records must have the same layout. */
void sa_copy_fields(struct sa_record *to, const struct sa_record *from, uint64_t mask);

/* The first field of mask in which record is not what query asks for, or -1 if it matches. */
int sa_first_mismatch(const struct sa_record *query, uint64_t mask, const struct sa_record *record);

/*
 * Lowers an MTU, rate or lifetime code as little as it takes to satisfy that field of query.
 * False if nothing at or below it does.
 */
bool sa_fit(const struct sa_record *query, uint64_t mask, unsigned int field, uint8_t *code);

#define GID_LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)

static inline uint64_t gid_prefix(const uint8_t *gid)
{
	return wire_get64(gid);
}

static inline uint64_t gid_guid(const uint8_t *gid)
{
	return wire_get64(gid + 8);
}

static inline void gid_put(uint8_t *gid, uint64_t prefix, uint64_t guid)
{
	wire_put64(gid, prefix);
	wire_put64(gid + 8, guid);
}

static inline bool gid_is_zero(const uint8_t *gid)
{
	return !gid_prefix(gid) && !gid_guid(gid);
}

static inline bool gid_is_multicast(const uint8_t *gid)
{
	return gid[0] == 0xff;
}

struct gid_text {
	char text[46];
};

struct gid_text gid_text(const uint8_t *gid);

#endif
