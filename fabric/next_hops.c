/*
 * Kahn's topological sort, without branches. It handles a batch of switches at a time, and reads
 * all their indices before it writes anything, so that no read has to wait for a write.
 */
#include "fabric/next_hops.h"

#include <string.h>

#include "base/alloc.h"

/*
 * A switch's counter packs the number of hosts that send through it, the flag IS_REACHED, and the
 * number of neighbours that forward to it and are not yet in the order.
 */
#define SENDERS_MASK 0xffff0000U
enum { SENDERS_SHIFT = 16, IS_REACHED = 0x8000, AWAITED_MASK = 0x7fff, BATCH = 8 };

void next_hops_init(struct next_hops *hops, uint32_t switch_count)
{
	*hops = (struct next_hops){
		.switch_count = switch_count,
		.next = xcalloc(switch_count, sizeof(*hops->next)),
		.order = xcalloc(switch_count + 1, sizeof(*hops->order)),
		.reached = xcalloc(switch_count + 1, sizeof(*hops->reached)),
		.counters = xcalloc(switch_count + 1, sizeof(*hops->counters)),
		.first_counters = xcalloc(switch_count + 1, sizeof(*hops->first_counters)),
	};
	/*
	 * Routes end at a spare counter. It starts at 1, so it never falls to 0 and is not listed.
	 */
	hops->first_counters[switch_count] = IS_REACHED | 1;
}

void next_hops_clear(struct next_hops *hops)
{
	free(hops->next);
	free(hops->order);
	free(hops->reached);
	free(hops->counters);
	free(hops->first_counters);
}

void next_hops_add_source(struct next_hops *hops, uint32_t at, uint32_t hosts)
{
	hops->first_counters[at] = hosts << SENDERS_SHIFT | IS_REACHED;
	hops->reached[hops->source_count++] = (uint16_t)at;
}

/* Each of these takes up to BATCH switches from a list, and may append to a list. */

static inline void announce(struct next_hops *hops, uint32_t first, unsigned int size)
{
	uint32_t next[BATCH], before[BATCH];

#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++)
		next[i] = hops->next[hops->reached[first + i]];
#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++) {
		before[i] = hops->counters[next[i]];
		hops->counters[next[i]] = (before[i] + 1) | IS_REACHED;
	}
	if (hops->reached_count == hops->switch_count)
		return;
#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++) {
		hops->reached[hops->reached_count] = (uint16_t)next[i];
		hops->reached_count += !before[i];
	}
}

static inline void list_unawaited(struct next_hops *hops, uint32_t first, unsigned int size)
{
	uint32_t at[BATCH], counter[BATCH];

#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++) {
		at[i] = hops->reached[first + i];
		counter[i] = hops->counters[at[i]];
	}
#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++) {
		hops->order[hops->count] = (uint16_t)at[i];
		hops->count += !(counter[i] & AWAITED_MASK);
	}
}

static inline void pass_on(struct next_hops *hops, uint32_t first, unsigned int size)
{
	uint32_t next[BATCH], counter[BATCH];

#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++) {
		uint32_t at = hops->order[first + i];

		next[i] = hops->next[at];
		counter[i] = hops->counters[at] & SENDERS_MASK;
	}
#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++)
		counter[i] = hops->counters[next[i]] += counter[i] - 1;
#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++) {
		hops->order[hops->count] = (uint16_t)next[i];
		hops->count += !(counter[i] & AWAITED_MASK);
	}
}

/* Goes through a list, which may grow meanwhile, in batches while it has enough left. */
#define FOR_EACH_BATCH(step, hops, length)        \
	for (uint32_t done = 0; done < (length);) \
		if (done + BATCH <= (length)) {   \
			step(hops, done, BATCH);  \
			done += BATCH;            \
		} else {                          \
			step(hops, done++, 1);    \
		}

void next_hops_sort(struct next_hops *hops)
{
	/* The compiler keeps the counts of a local copy in registers. */
	struct next_hops own = *hops;

	memcpy(own.counters, own.first_counters, (own.switch_count + 1) * sizeof(*own.counters));
	own.reached_count = own.source_count;
	own.count = 0;
	FOR_EACH_BATCH(announce, &own, own.reached_count)
	own.end_count = (own.counters[own.switch_count] & AWAITED_MASK) - 1;
	FOR_EACH_BATCH(list_unawaited, &own, own.source_count)
	FOR_EACH_BATCH(pass_on, &own, own.count)
	*hops = own;
}
