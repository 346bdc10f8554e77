/*
 * Management datagrams as they are on the wire. Byte order is converted in this folder and
 * nowhere else. Class, method, status and attribute constants are rdma-core's.
 */
#ifndef MAD_MAD_H
#define MAD_MAD_H

#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAD_BYTES = 256,
	MAD_HEADER_BYTES = 24,
	MAD_PERMISSIVE_LID = 0xffff,
};

static inline uint16_t wire_get16(const uint8_t *at)
{
	return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t wire_get32(const uint8_t *at)
{
	return (uint32_t)wire_get16(at) << 16 | wire_get16(at + 2);
}

static inline uint64_t wire_get64(const uint8_t *at)
{
	return (uint64_t)wire_get32(at) << 32 | wire_get32(at + 4);
}

static inline void wire_put16(uint8_t *at, uint16_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

static inline void wire_put32(uint8_t *at, uint32_t value)
{
	wire_put16(at, (uint16_t)(value >> 16));
	wire_put16(at + 2, (uint16_t)value);
}

static inline void wire_put64(uint8_t *at, uint64_t value)
{
	wire_put32(at, (uint32_t)(value >> 32));
	wire_put32(at + 4, (uint32_t)value);
}

struct mad_header {
	uint8_t base_version, class, class_version;
	uint8_t method;		 /* with the response bit */
	uint16_t status;	 /* with the direction bit, in a directed SMP */
	uint16_t class_specific; /* hop pointer and hop count, in a directed SMP */
	uint64_t tid;
	uint16_t attribute;
	uint32_t modifier;
};

static inline struct mad_header mad_header_decode(const uint8_t *mad)
{
	return (struct mad_header){
		.base_version = mad[0],
		.class = mad[1],
		.class_version = mad[2],
		.method = mad[3],
		.status = wire_get16(mad + 4),
		.class_specific = wire_get16(mad + 6),
		.tid = wire_get64(mad + 8),
		.attribute = wire_get16(mad + 16),
		.modifier = wire_get32(mad + 20),
	};
}

static inline void mad_header_encode(const struct mad_header *header, uint8_t *mad)
{
	mad[0] = header->base_version;
	mad[1] = header->class;
	mad[2] = header->class_version;
	mad[3] = header->method;
	wire_put16(mad + 4, header->status);
	wire_put16(mad + 6, header->class_specific);
	wire_put64(mad + 8, header->tid);
	wire_put16(mad + 16, header->attribute);
	wire_put16(mad + 18, 0);
	wire_put32(mad + 20, header->modifier);
}

/* The status without a directed SMP's direction bit. */
static inline uint16_t mad_header_status(const struct mad_header *header)
{
	return header->class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ?
		       (uint16_t)(header->status & ~UMAD_SMP_DIRECTION) :
		       header->status;
}

/* Whether the kernel takes a MAD for an answer. A TrapRepress is one, without the response bit. */
static inline bool mad_is_answer(const uint8_t *mad)
{
	uint8_t method = mad_header_decode(mad).method;

	return method & UMAD_METHOD_RESP_MASK || method == UMAD_METHOD_TRAP_REPRESS;
}

static inline bool mad_class_is_smp(uint8_t class)
{
	return class == UMAD_CLASS_SUBN_DIRECTED_ROUTE || class == UMAD_CLASS_SUBN_LID_ROUTED;
}

#endif
