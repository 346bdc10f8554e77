/* On a small fabric every engine is quick, so auto runs several more and keeps the best tables. */
#ifndef ROUTING_ENGINES_RIVALS_H
#define ROUTING_ENGINES_RIVALS_H

#include "routing/engine.h"

/* If another engine's tables are clearly better, replaces out and chosen, and says so in why. */
void rivals_try(const struct routing_input *in, struct tables *out,
		const struct routing_engine **chosen, struct error *why);

#endif
