#include "routing/routing.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "routing/engines/registry.h"
#include "routing/graph/usable.h"
#include "routing/repair/repair.h"
#include "routing/verify/verify.h"

enum { MAX_ENGINES = 32 };

/* Tried after those that were asked for. */
static const char safe_engines[] = "auto,nue,updn";

struct run {
	const struct routing_request *request;
	struct routing_input input; /* the request's, without the cables to avoid */
	const struct routing_engine *engines[MAX_ENGINES];
	size_t engine_count, named_count;
	struct routing_result *result;
};

static int fail_unknown_engine(const char *name, struct error *error)
{
	error_set(error, 0, "there is no routing engine \"%.64s\"; choose from", name);
	for (size_t i = 0; error && routing_engines[i]; i++)
		error_set(error, 0, "%s%s %s", error->text, i ? "," : "", routing_engines[i]->name);
	return -EINVAL;
}

static int append_engines(struct run *run, const char *list, struct error *error)
{
	char *names = xstrdup(list), *rest;
	int status = 0;

	for (char *name = strtok_r(names, ", \t", &rest); name && !status;
	     name = strtok_r(NULL, ", \t", &rest)) {
		const struct routing_engine *engine = routing_engine_find(name);
		size_t place = 0;

		while (place < run->engine_count && run->engines[place] != engine)
			place++;
		if (!engine)
			status = fail_unknown_engine(name, error);
		else if (place == run->engine_count && place < MAX_ENGINES)
			run->engines[run->engine_count++] = engine;
	}
	free(names);
	return status;
}

static void add_reason(struct routing_result *result, const char *subject, const char *verb,
		       const char *text)
{
	const char *before = result->reason.text;

	error_set(&result->reason, 0, "%s%s%s%s%s", before, *before ? "; " : "", subject, verb,
		  text);
}

/* Takes the tables as the result if they pass the verifier. Otherwise says what is wrong. */
static bool accept_tables(struct run *run, struct tables *tables, bool may_loop,
			  struct error *faults)
{
	struct routing_result *result = run->result;
	struct verify_options options = { .threads = run->input.options->threads };
	struct verdict verdict;
	double start = clock_seconds();

	/* The indices are the same, and the caller knows only its own topology. */
	topology_unref(tables->topology);
	tables->topology = topology_ref(run->request->input.topology);
	verify_tables(tables, &options, &verdict);
	verdict_describe(&verdict, tables->topology, faults);
	result->verify_seconds += clock_seconds() - start;
	result->deadlock_free = !verdict.loop_all.length;
	result->missing_routes = verdict.missing_routes;
	result->vls_used = verdict.vls_used;
	verdict_clear(&verdict);
	if (result->missing_routes || !(result->deadlock_free || may_loop))
		return false;
	result->tables = tables_ref(tables);
	return true;
}

static bool may_loop(const struct run *run, size_t place)
{
	return run->input.options->allow_credit_loops && place < run->named_count &&
	       !run->engines[place]->delegate;
}

static bool try_engine(struct run *run, size_t place)
{
	struct routing_result *result = run->result;
	struct tables *tables = tables_create_unfilled(run->input.topology);
	const struct routing_engine *chosen;
	struct error why, faults;

	if (routing_engine_run(run->engines[place], &run->input, tables, &chosen, &why)) {
		add_reason(result, chosen->name, " declined: ", why.text);
	} else if (!accept_tables(run, tables, may_loop(run, place), &faults)) {
		add_reason(result, chosen->name, " was refused for ", faults.text);
	} else {
		result->engine = chosen->name;
		result->fell_back = place > 0;
		if (*why.text)
			add_reason(result, "", "", why.text);
		if (*faults.text)
			add_reason(result, chosen->name, " was allowed ", faults.text);
	}
	tables_unref(tables);
	return result->tables;
}

static void route_afresh(struct run *run)
{
	struct error faults;

	for (size_t place = 0; place < run->engine_count; place++)
		if (routing_is_cancelled(&run->input) || try_engine(run, place))
			return;
	/* No routes at all are safer than those that were refused. */
	struct tables *none = tables_create(run->input.topology);

	accept_tables(run, none, false, &faults);
	tables_unref(run->result->tables);
	run->result->tables = none;
	run->result->engine = "none";
	run->result->fell_back = true;
}

/* The repaired tables take the place of the fresh ones, if there are any, once they are proven. */
static bool accept_repair(struct run *run, struct tables *tables, struct error *why)
{
	struct routing_result *result = run->result, fresh = *result;
	struct error faults;

	result->tables = NULL;
	if (!accept_tables(run, tables, may_loop(run, 0), &faults)) {
		error_set(why, 0, "the repair was refused for %s", faults.text);
		fresh.verify_seconds = result->verify_seconds;
		*result = fresh;
		return false;
	}
	tables_unref(fresh.tables);
	result->engine = NULL;
	result->fell_back = false;
	result->reason.text[0] = '\0';
	if (*faults.text)
		add_reason(result, "the previous tables", " were allowed ", faults.text);
	return true;
}

/* A plan has no maps for a cable, nor SLs for a switch, that was away when it was made. */
static bool plan_misses_returned(const struct run *run, const struct tables *tables)
{
	const struct vl_plan *kept = tables->plan, *fresh = run->result->tables->plan;

	if (!kept || !kept->port_classes || !fresh || !fresh->port_classes ||
	    run->result->fell_back)
		return false;
	for (size_t i = 0; i < run->request->returned_count; i++) {
		uint32_t end = run->request->returned_ports[i];
		uint32_t other = tables->topology->ports[end].peer;

		if (fresh->port_classes[end] &&
		    !(kept->port_classes[end] && kept->port_classes[other]))
			return true;
	}
	return false;
}

/* If that fails it says why, and the result may hold fresh tables already. */
static bool repair(struct run *run, struct error *why)
{
	const struct routing_request *request = run->request;
	const struct routing_result *fresh = run->result;
	bool restores = request->goal == ROUTING_RESTORE && request->returned_count;

	if (!repair_is_apt(&run->input, why))
		return false;
	struct tables *tables = repair_locally(&run->input, may_loop(run, 0));
	bool is_local = tables;

	if ((!tables || restores) && !fresh->tables)
		route_afresh(run);
	if (tables && fresh->tables && plan_misses_returned(run, tables)) {
		error_set(why, 0, "their use of VLs does not cover the cables that are back");
		tables_unref(tables);
		return false;
	}
	error_set(why, 0, "no repair was found that is free of credit loops");
	if (!tables && fresh->tables && fresh->deadlock_free && !fresh->missing_routes)
		tables = repair_beside(&run->input, fresh->tables, why);
	else if (tables && fresh->tables)
		repair_restore(&run->input, tables, fresh->tables, request->returned_ports,
			       request->returned_count);
	bool repaired =
		tables && !routing_is_cancelled(&run->input) && accept_repair(run, tables, why);

	run->result->displaced = repaired && !is_local;
	tables_unref(tables);
	return repaired;
}

static void reach_goal(struct run *run)
{
	struct routing_result *result = run->result;
	bool has_previous = run->request->goal != ROUTING_FRESH && run->input.previous;
	struct error why;

	if (has_previous && repair(run, &why))
		return;
	if (!result->tables)
		route_afresh(run);
	if (has_previous)
		add_reason(result, "the previous tables", " were replaced: ", why.text);
}

/* Connections that are open have SLs which nobody has stored. */
static bool can_stand_in(const struct tables *fresh)
{
	return !fresh->plan || !fresh->plan->path_sls || fresh->plan->sls_follow_shape;
}

static void adopt(struct run *run)
{
	route_afresh(run);

	const struct tables *fresh = run->result->tables;

	if (!fresh || !can_stand_in(fresh))
		return;
	struct tables *held = tables_under_plan(run->input.previous, fresh, fresh->topology);

	run->input.previous = held;
	if (memcmp(held->ports, fresh->ports,
		   (size_t)fresh->topology->switch_count * fresh->stride) != 0)
		reach_goal(run);
	tables_unref(held);
}

static uint64_t count_moved_in_row(const uint8_t *old, const uint8_t *new, size_t size)
{
	uint64_t moved = 0;

	for (size_t block = 0; block < size; block += LFT_BLOCK_LIDS) {
		if (!memcmp(old + block, new + block, LFT_BLOCK_LIDS))
			continue;
		for (size_t i = block; i < block + LFT_BLOCK_LIDS; i++)
			moved += old[i] != NO_ROUTE && new[i] != NO_ROUTE &&old[i] != new[i];
	}
	return moved;
}

static uint64_t count_moved(const struct tables *before, const struct tables *after)
{
	uint64_t moved = 0;

	for (uint32_t at = 0; at < after->topology->switch_count; at++) {
		uint32_t row = topology_find_switch(before->topology,
						    topology_switch(after->topology, at)->guid);

		if (row != NO_INDEX)
			moved += count_moved_in_row(tables_row(before, row), tables_row(after, at),
						    MIN(before->stride, after->stride));
	}
	return moved;
}

int routing_run(const struct routing_request *request, struct routing_result *result,
		struct error *error)
{
	struct run run = { .request = request, .input = request->input, .result = result };
	const char *named = request->input.options->engines;
	double start = clock_seconds();

	*result = (struct routing_result){ 0 };
	if (append_engines(&run, named ? named : "", error))
		return -EINVAL;
	run.named_count = run.engine_count;
	append_engines(&run, safe_engines, NULL);
	run.input.topology = usable_topology(request->input.topology);
	if (request->goal == ROUTING_ADOPT)
		adopt(&run);
	else
		reach_goal(&run);
	result->route_seconds = clock_seconds() - start - result->verify_seconds;
	if (result->tables && request->input.previous)
		result->entries_moved = count_moved(request->input.previous, result->tables);
	topology_unref(run.input.topology);
	return result->tables ? 0 : error_set(error, -ECANCELED, "routing was cancelled");
}
