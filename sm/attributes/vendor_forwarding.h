/* The classes of NVIDIA's attributes that tell a switch's forwarding mode. They are only read. */
#ifndef SM_ATTRIBUTES_VENDOR_FORWARDING_H
#define SM_ATTRIBUTES_VENDOR_FORWARDING_H

#include "sm/attributes/intent.h"

/* Whether a block of the LFT has to be written even if it seems to hold what is wanted. */
static inline bool lft_block_awaits_rewriting(const struct device *device, uint32_t number)
{
	const struct forwarding_mode *mode = &device->sw.forwarding;

	return mode->adaptive == ADAPTIVE_REWRITING && number >= mode->blocks_written;
}

/* A block of an LFT with so many has been written, with effect. */
void vendor_forwarding_note_block(struct device *device, uint32_t number, uint32_t count);

#endif
