/* Which channels wait for credits from which. A channel is a port to another switch, and a VL. */
#ifndef ROUTING_VERIFY_WAITS_H
#define ROUTING_VERIFY_WAITS_H

#include "routing/verify/layout.h"

struct channel {
	uint32_t port; /* the one that sends */
	uint8_t vl;
};

/* Each channel can wait for credits from the next, and the last from the first. */
struct credit_loop {
	struct channel *channels;
	uint32_t length; /* 0 if there is no loop */
};

struct waits {
	const struct layout *layout;
	uint32_t vls, words;
	uint64_t *bits; /* by channel: one for each channel of the switch that it leads to */
};

/* With room for every VL in the maps of a VL plan, which may be NULL. */
struct waits waits_create(const struct layout *layout, const struct vl_plan *plan);
void waits_clear(struct waits *waits);
void waits_include(struct waits *waits, const struct waits *more);

static inline uint32_t waits_channel(const struct waits *waits, uint32_t at, unsigned int port,
				     unsigned int vl)
{
	return (at * waits->layout->width + port) * waits->vls + vl;
}

/* The port and VL are those by which a packet leaves the switch that the channel leads to. */
static inline void waits_add(struct waits *waits, uint32_t channel, unsigned int port,
			     unsigned int vl)
{
	uint32_t bit = port * waits->vls + vl;

	waits->bits[(size_t)channel * waits->words + bit / 64] |= (uint64_t)1 << bit % 64;
}

struct wait_visitor {
	void (*visit)(void *context, struct channel waiting, struct channel awaited);
	void *context;
};

void waits_visit(const struct waits *waits, struct wait_visitor visitor);

/* The shortest loop through some channel that lies on a loop. The caller frees its channels. */
struct credit_loop waits_find_loop(const struct waits *waits);

#endif
