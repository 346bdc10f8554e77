/* A quick 64-bit digest, to notice that data has changed. It is not cryptographic. */
#ifndef BASE_DIGEST_H
#define BASE_DIGEST_H

#include <stddef.h>
#include <string.h>

#include "base/rng.h"

static inline uint64_t digest_add(uint64_t digest, uint64_t value)
{
	struct rng mixer = { digest * 0x100000001b3U + value };

	return rng_next(&mixer);
}

static inline uint64_t digest_add_bytes(uint64_t digest, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at,
		       size - at < sizeof(word) ? size - at : sizeof(word));
		digest = digest_add(digest, word);
	}
	return digest_add(digest, size);
}

#endif
