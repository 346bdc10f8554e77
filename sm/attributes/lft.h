/* What a switch's linear forwarding table holds, against what a plan wants. */
#ifndef SM_ATTRIBUTES_LFT_H
#define SM_ATTRIBUTES_LFT_H

#include "sm/attributes/intent.h"

/*
 * The LinearFDBTop for a topology's LIDs and those of virtual functions, as far as the switch has
 * room.
 */
uint16_t lft_wanted_top(const struct device *device, const struct topology *topology);
/* The LinearFDBTop that the switch may be given now. */
uint16_t lft_next_top(const struct intent *intent, const struct device *device);
/* Whether the switch is known to have done what its present order asks. */
bool lft_has_followed_order(const struct intent *intent, const struct device *device);
/* Whether it is known to forward as tables say, which are for the intent's topology. */
bool lft_matches(const struct device *device, const struct tables *tables);

/* How many blocks lie below its LinearFDBTop, if traffic may be using them. */
uint32_t lft_blocks_in_use(const struct device *device);
/* The port that it was last seen to have for a LID. What is unknown has no route. */
uint8_t lft_cached_port(const struct device *device, unsigned int lid);
/* The same for a whole row of tables. */
void lft_copy_cached(const struct device *device, const struct tables *tables, uint8_t *row);

#endif
