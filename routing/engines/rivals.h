/* On a small fabric every engine is quick, so auto can try the others instead of guessing. */
#ifndef ROUTING_ENGINES_RIVALS_H
#define ROUTING_ENGINES_RIVALS_H

#include "routing/engine.h"

/* Replaces the tables that chosen wrote, and says so in why, if another engine's are clearly
 * better. */
void rivals_try(const struct routing_input *in, struct tables *out,
		const struct routing_engine **chosen, struct error *why);

#endif
