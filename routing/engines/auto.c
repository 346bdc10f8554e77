/* The default: picks an engine that is free of credit loops, then refines its routes. */
#include <errno.h>

#include "routing/engines/irregular.h"
#include "routing/engines/registry.h"
#include "routing/engines/rivals.h"
#include "routing/engines/tree/polish.h"

static int choose(const struct routing_input *in, struct tables *out,
		  const struct routing_engine **chosen, struct error *why)
{
	int status = routing_engine_run(&ftree_engine, in, out, chosen, why);
	struct error declined = *why;

	if (status != -ENOTSUP)
		return status;
	status = irregular_route(in, out, chosen, why);
	if (!why->text[0])
		*why = declined;
	return status;
}

static int delegate(const struct routing_input *in, struct tables *out,
		    const struct routing_engine **chosen, struct error *why)
{
	int status = choose(in, out, chosen, why);

	if (status)
		return status;
	/* Refining would spoil the regular routes of the engines for grids and dragonflies. */
	if (*chosen == &ftree_engine || *chosen == &nue_engine)
		polish_tables(in, out);
	rivals_try(in, out, chosen, why);
	return routing_is_cancelled(in) ? -ECANCELED : 0;
}

const struct routing_engine auto_engine = {
	.name = "auto",
	.summary = "the best engine that is safe on this fabric",
	.delegate = delegate,
};
