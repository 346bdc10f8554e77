/* Turns the rows of a byte matrix into columns, eight by eight bytes at a time. */
#ifndef BASE_TRANSPOSE_H
#define BASE_TRANSPOSE_H

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TILE = 8 };

/* Byte offset + j of row i goes to byte i of out + j * stride. */
static inline void transpose_tile(const uint8_t *const rows[TILE], size_t offset, uint8_t *out,
				  size_t stride)
{
	static const uint64_t masks[] = { 0x00ff00ff00ff00ffU, 0x0000ffff0000ffffU,
					  0x00000000ffffffffU };
	uint64_t words[TILE];

#pragma GCC unroll 8
	for (unsigned int i = 0; i < TILE; i++) {
		memcpy(&words[i], rows[i] + offset, sizeof(*words));
		words[i] = le64toh(words[i]);
	}
	/* Each round exchanges the two off-diagonal quarters of squares that are twice as large. */
#pragma GCC unroll 3
	for (unsigned int round = 0; round < 3; round++) {
#pragma GCC unroll 8
		for (unsigned int i = 0; i < TILE; i++) {
			unsigned int half = 1U << round;

			if (i & half)
				continue;
			uint64_t differing =
				(words[i] >> 8 * half ^ words[i + half]) & masks[round];

			words[i] ^= differing << 8 * half;
			words[i + half] ^= differing;
		}
	}
#pragma GCC unroll 8
	for (unsigned int i = 0; i < TILE; i++) {
		uint64_t word = htole64(words[i]);

		memcpy(out + i * stride, &word, sizeof(word));
	}
}

#endif
