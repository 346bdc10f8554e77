#include "routing/engines/irregular.h"

#include "base/alloc.h"
#include "routing/engines/registry.h"
#include "routing/engines/tree/loads.h"
#include "routing/verify/verify.h"

/*
 * A specialist is an engine for one shape. Its paths are shorter than nue's, so it may load the
 * busiest link this much more.
 */
#define SPECIALIST_ALLOWANCE 1.25F

static const struct routing_engine *const specialists[] = {
	&dragonfly_engine,
	&torus_engine,
	&dor_engine,
};

/* The tables of the first specialist that can route the fabric soundly, or NULL. */
static struct tables *ask_specialists(const struct routing_input *in,
				      const struct routing_engine **found, struct error *remark)
{
	for (size_t i = 0; i < ARRAY_SIZE(specialists); i++) {
		struct tables *tables = tables_create_unfilled(in->topology);

		if (!routing_engine_run(specialists[i], in, tables, found, remark) &&
		    verify_is_sound(tables, in->options->threads))
			return tables;
		tables_unref(tables);
	}
	return NULL;
}

static bool is_balanced_enough(const struct routing_input *in, const struct tables *of_specialist,
			       const struct tables *of_nue)
{
	struct graph *graph = graph_create(in->topology);
	float peak = loads_peak(graph, of_specialist, routing_threads(in));
	float allowed = SPECIALIST_ALLOWANCE * loads_peak(graph, of_nue, routing_threads(in));

	graph_destroy(graph);
	return peak <= allowed;
}

/* On several VLs, nue's SLs would be wrong for replies. */
static int route_on_one_vl(const struct routing_input *in, struct tables *out,
			   const struct routing_engine **chosen, struct error *why)
{
	struct routing_options options = *in->options;
	struct routing_input narrow = *in;

	options.vls = 1;
	narrow.options = &options;
	return routing_engine_run(&nue_engine, &narrow, out, chosen, why);
}

int irregular_route(const struct routing_input *in, struct tables *out,
		    const struct routing_engine **chosen, struct error *why)
{
	const struct routing_engine *specialist;
	struct error remark;
	struct tables *rival = ask_specialists(in, &specialist, &remark);
	int status = route_on_one_vl(in, out, chosen, why);

	if (!status && rival) {
		if (is_balanced_enough(in, rival, out)) {
			tables_swap_routes(out, rival);
			*chosen = specialist;
			*why = remark;
		} else {
			error_set(why, 0, "%s, which %s balances worse", remark.text,
				  specialist->name);
		}
	}
	tables_unref(rival);
	return status;
}
