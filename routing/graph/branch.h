/* The ports of one switch that a multicast tree uses. */
#ifndef ROUTING_GRAPH_BRANCH_H
#define ROUTING_GRAPH_BRANCH_H

#include <stdbool.h>
#include <stdint.h>

struct multicast_branch {
	uint32_t switch_index;
	uint64_t ports[4]; /* port n is bit n % 64 of word n / 64; port 0 is the switch itself */
};

static inline bool multicast_branch_has(const struct multicast_branch *branch, unsigned int port)
{
	return branch->ports[port / 64] >> port % 64 & 1;
}

static inline void multicast_branch_set(struct multicast_branch *branch, unsigned int port, bool on)
{
	branch->ports[port / 64] &= ~((uint64_t)1 << port % 64);
	branch->ports[port / 64] |= (uint64_t)on << port % 64;
}

enum { BRANCH_END = 256 };

/* The first port of a branch from a number on, or BRANCH_END. */
static inline unsigned int multicast_branch_next(const struct multicast_branch *branch,
						 unsigned int port)
{
	for (; port < BRANCH_END; port = (port | 63) + 1) {
		uint64_t rest = branch->ports[port / 64] >> port % 64;

		if (rest)
			return port + (unsigned int)__builtin_ctzll(rest);
	}
	return BRANCH_END;
}

#define BRANCH_FOR_EACH_PORT(port, branch)                                               \
	for (unsigned int port = multicast_branch_next(branch, 0); (port) != BRANCH_END; \
	     (port) = multicast_branch_next(branch, (port) + 1))

/* The 16 ports at one position of a MulticastForwardingTable. */
static inline uint16_t multicast_branch_mask(const struct multicast_branch *branch,
					     unsigned int position)
{
	return (uint16_t)(branch->ports[position / 4] >> position % 4 * 16);
}

#endif
