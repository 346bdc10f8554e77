/*
 * The links between switches that the multicast tables may hold, by their cached blocks, and the
 * turns of those links in one acyclic set with the turns of unicast routes.
 */
#ifndef SM_MULTICAST_HELD_LINKS_H
#define SM_MULTICAST_HELD_LINKS_H

#include "sm/model/subnet.h"

struct held_links;
struct route_turns;
struct wiring;

/*
 * The routes are borrowed. With is_fixed, which marks by switch index those that cannot be written,
 * it chooses links to prune where there is a cycle. If the routes have one alone, all links fit.
 */
struct held_links *held_links_create(const struct subnet *subnet, const struct route_turns *routes,
				     const bool *is_fixed);
/* NULL is allowed. */
void held_links_destroy(struct held_links *links);

/* Whether the routes alone have no cycle. */
bool held_links_have_sound_routes(const struct held_links *links);
/* Whether switches that cannot be written keep a turn that closes a cycle. */
bool held_links_may_loop(const struct held_links *links);

/* Of some ports that one MLID of a block is to gain, those that fit. Their turns join the set. */
uint16_t held_links_admit(struct held_links *links, struct block_ref block, unsigned int index,
			  uint16_t ports);

/* The ports that each MLID of a block has to lose, or NULL. */
const uint16_t *held_links_to_prune(const struct held_links *links, struct block_ref block);
/* Whether a switch may still have one of those. With NULL, whether any were chosen. */
bool held_links_need_pruning(const struct held_links *links, const struct device *device);

/* The ports at a block's position that lead to switches. */
uint16_t held_switch_links(struct block_ref block);
/* Whether a wiring, which may be NULL, has each cable in use between listed switches. */
bool held_cables_are_in_wiring(const struct subnet *subnet, const struct wiring *wiring);
/* These three count all positions of a block as one, and go by what has been read. */
unsigned int held_blocks_in_use(const struct device *device);
unsigned int held_block_count(const struct device *device);
bool held_block_has_ports(const struct device *device, unsigned int number);

#endif
