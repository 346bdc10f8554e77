#include "routing/routing.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "routing/aggregation/shared_cables.h"
#include "routing/engines/registry.h"
#include "routing/graph/usable.h"
#include "routing/heal/heal.h"
#include "routing/multicast/multicast.h"
#include "routing/repair/repair.h"
#include "routing/repair/state.h"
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

/* Routes that go up and then down always leave room for a multicast tree from the top. */
static bool leaves_room_for_multicast(struct run *run, const struct routing_engine *engine,
				      const struct tables *tables)
{
	if (engine == &ftree_engine || engine == &updn_engine || engine == &dnup_engine)
		return true;

	double start = clock_seconds();
	bool has_room = multicast_reserve_turns(NULL, tables);

	run->result->verify_seconds += clock_seconds() - start;
	return has_room;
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
	} else if (!may_loop(run, place) && !leaves_room_for_multicast(run, chosen, tables)) {
		add_reason(result, chosen->name, " was refused for ",
			   "leaving no safe multicast tree");
		tables_unref(result->tables);
		result->tables = NULL;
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

/*
 * Whether fresh tables can supply the SLs of installed routes. The SLs of open connections are
 * stored nowhere, so they must not depend on the routes.
 */
static bool can_stand_in(const struct tables *fresh)
{
	return !fresh->vl_plan || !fresh->vl_plan->path_sls || fresh->vl_plan->sls_follow_shape;
}

/*
 * A VL plan has no class for a cable that was absent when it was made, nor SLs for such a switch.
 */
static bool plan_misses_cables(const struct tables *previous, const struct topology *topology)
{
	if (!previous->vl_plan || !previous->vl_plan->port_classes)
		return false;
	for (uint32_t port = 0; port < topology->port_count; port++) {
		const struct node *node = topology_node_of(topology, port);

		if (node->type != NODE_SWITCH || topology_peer_switch(topology, port) == NO_INDEX)
			continue;
		uint32_t old = topology_find_port(previous->topology, node->guid,
						  topology->ports[port].number);

		if (old == NO_INDEX || !previous->vl_plan->port_classes[old])
			return true;
	}
	return false;
}

/* Whether no port has one class in the previous VL plan and another in the fresh one. */
static bool classes_agree(const struct vl_plan *kept, const struct tables *fresh)
{
	for (uint32_t port = 0; port < fresh->topology->port_count; port++)
		if (kept->port_classes[port] && fresh->vl_plan->port_classes[port] &&
		    kept->port_classes[port] != fresh->vl_plan->port_classes[port])
			return false;
	return true;
}

/*
 * The previous tables, with the classes and SLs that fresh ones give to what is new. The maps stay,
 * so nothing that is in use changes. NULL if the two VL plans do not go together.
 */
static struct tables *extend_plan(const struct tables *previous, const struct tables *fresh)
{
	if (!fresh || !fresh->vl_plan || !fresh->vl_plan->port_classes || !can_stand_in(fresh) ||
	    tables_sls_differ(previous, fresh))
		return NULL;

	struct tables *tables = tables_carry_over(previous, fresh->topology);
	struct vl_plan *plan = tables->vl_plan;

	if (!classes_agree(plan, fresh)) {
		tables_unref(tables);
		return NULL;
	}
	for (uint32_t port = 0; port < fresh->topology->port_count; port++)
		plan->port_classes[port] |= fresh->vl_plan->port_classes[port];
	if (plan->path_sls && fresh->vl_plan->path_sls)
		memcpy(plan->path_sls, fresh->vl_plan->path_sls,
		       (size_t)fresh->topology->switch_count * fresh->stride);
	return tables;
}

/* Routes that are safe on one VL are safe under any VL plan, so paths can keep their SLs. */
static struct tables *repair_beside_fresh(const struct routing_input *input,
					  const struct tables *fresh, struct error *why)
{
	const struct tables *spare =
		!fresh->vl_plan && input->previous->vl_plan ?
			tables_under_vl_plan(fresh, input->previous, input->topology) :
			tables_ref(fresh);
	struct tables *tables = repair_beside(input, spare, why);

	tables_unref(spare);
	return tables;
}

/* On failure it says why, and the result may already hold fresh tables. */
static bool repair(struct run *run, struct error *why)
{
	const struct routing_result *fresh = run->result;
	struct routing_input input = run->input;
	struct tables *extended = NULL;

	if (!repair_is_apt(&input, why))
		return false;
	if (plan_misses_cables(input.previous, input.topology)) {
		if (!fresh->tables)
			route_afresh(run);
		extended = extend_plan(input.previous, fresh->tables);
		input.previous = extended ? extended : input.previous;
	}

	struct tables *tables = repair_locally(&input, may_loop(run, 0));
	if (tables && !may_loop(run, 0) && !leaves_room_for_multicast(run, NULL, tables)) {
		tables_unref(tables);
		tables = NULL;
	}

	bool is_local = tables;

	if (!tables && !fresh->tables)
		route_afresh(run);
	error_set(why, 0, "no repair was found that is free of credit loops");
	if (!tables && fresh->tables && fresh->deadlock_free && !fresh->missing_routes)
		tables = repair_beside_fresh(&input, fresh->tables, why);
	bool repaired = tables && !routing_is_cancelled(&input) && accept_repair(run, tables, why);

	run->result->displaced = repaired && !is_local;
	tables_unref(tables);
	tables_unref(extended);
	return repaired;
}

static void reach_goal(struct run *run)
{
	struct routing_result *result = run->result;
	bool has_previous = run->request->goal != ROUTING_FRESH &&
			    run->request->goal != ROUTING_FRESH_FOR_BOOT && run->input.previous;
	struct error why;

	if (has_previous && repair(run, &why))
		return;
	if (!result->tables)
		route_afresh(run);
	if (has_previous)
		add_reason(result, "the previous tables", " were replaced: ", why.text);
}

static void adopt(struct run *run)
{
	route_afresh(run);

	const struct tables *fresh = run->result->tables;

	if (!fresh || !can_stand_in(fresh))
		return;
	struct tables *held = tables_under_vl_plan(run->input.previous, fresh, fresh->topology);

	run->input.previous = held;
	if (!tables_have_same_rows(held, fresh))
		reach_goal(run);
	tables_unref(held);
}

/* Tables from elsewhere may be unsound, or use cables that their topology says to avoid. */
static struct routing_state *state_if_sound(const struct tables *tables,
					    const struct routing_options *options)
{
	struct tables on_usable = { .topology = usable_topology(tables->topology),
				    .stride = tables->stride,
				    .ports = tables->ports };
	bool is_sound = !tables->vl_plan && verify_is_sound(&on_usable, options->threads);

	topology_unref(on_usable.topology);
	return is_sound ? routing_state_create(tables, options) : NULL;
}

/* The usual repair, whose cost follows the change. The state is left NULL if it fails. */
static bool repair_changes(struct run *run, struct routing_state **state)
{
	const struct routing_input *asked = &run->request->input;
	bool applies = asked->previous &&
		       (run->request->goal == ROUTING_REPAIR || run->request->goal == ROUTING_HEAL);
	struct repair_report report;

	if (*state && (!applies || (*state)->tables != asked->previous)) {
		routing_state_destroy(*state);
		*state = NULL;
	}
	if (!*state && applies && asked->previous->topology != asked->topology)
		*state = state_if_sound(asked->previous, asked->options);
	if (!*state || !routing_state_repair(*state, &run->input, asked->topology, &report)) {
		routing_state_destroy(*state);
		*state = NULL;
		return false;
	}
	*run->result = (struct routing_result){
		.tables = tables_ref((*state)->tables),
		.deadlock_free = true,
		.vls_used = (*state)->planned_turns ? (*state)->planned_turns->vls : 1,
		.entries_moved = report.entries_moved,
		.verify_seconds = report.proof_seconds,
	};
	return true;
}

static uint8_t lmc_of_hosts(const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (topology_is_host(topology, topology->end_ports[i]))
			return topology->ports[topology->end_ports[i]].lmc;
	return 0;
}

/*
 * Routes the full fabric, and keeps the part for the hosts that are present. On failure the result
 * has no tables.
 */
static void route_for_full_fabric(struct run *run, struct full_fabric *full,
				  const struct wiring *wiring)
{
	struct routing_request request = { run->input, ROUTING_FRESH, NULL };
	struct routing_result *result = run->result;
	struct error faults;

	request.input.topology = full->topology;
	request.input.previous = NULL;
	if (routing_run(&request, result, NULL))
		return;
	full_fabric_set_tables(full, result->tables);
	result->tables = NULL;

	struct tables *tables = result->fell_back ? NULL : full_fabric_restrict(full, wiring);

	if (!tables || !accept_tables(run, tables, may_loop(run, 0), &faults))
		*result = (struct routing_result){ 0 };
	else
		result->expects_hosts = true;
	tables_unref(tables);
}

/*
 * Not with hint files or tables from a file, since those name real hosts and the full fabric's are
 * made up.
 */
static struct full_fabric *route_for_boot(struct run *run)
{
	const struct routing_options *options = run->input.options;
	struct wiring *wiring = wiring_create(run->input.topology, 1);
	struct full_fabric *full = NULL;

	if (!options->compute_nodes.count && !options->io_nodes.count && !options->order.count &&
	    !routing_options_name_engine(options, "file") && full_fabric_is_far_off(wiring))
		full = full_fabric_create(wiring, lmc_of_hosts(wiring->topology));
	if (full && full->topology)
		route_for_full_fabric(run, full, wiring);
	wiring_destroy(wiring);
	return full;
}

static void work_on_whole_tables(struct run *run)
{
	const struct routing_request *request = run->request;
	struct routing_result *result = run->result;

	struct full_fabric *full =
		request->goal == ROUTING_FRESH_FOR_BOOT ? route_for_boot(run) : NULL;

	if (request->goal == ROUTING_ADOPT)
		adopt(run);
	else
		reach_goal(run);
	if (result->tables && request->input.previous)
		result->entries_moved = tables_count_moved(request->input.previous, result->tables);
	if (request->state && result->tables && result->deadlock_free && !result->missing_routes)
		*request->state =
			routing_state_create_for_repairs(result->tables, run->input.options);
	if (result->expects_hosts && request->state && *request->state)
		(*request->state)->full_fabric = full;
	else
		full_fabric_destroy(full);
}

static void heal(const struct routing_request *request, struct routing_result *result)
{
	struct routing_request afresh = { request->input, ROUTING_FRESH, NULL };
	struct heal_result healed = { 0 };
	struct routing_result fresh;

	afresh.input.previous = result->tables;
	if (routing_run(&afresh, &fresh, NULL))
		return;
	for (int round = 0;
	     round < HEAL_MOST_ROUNDS && !healed.is_balanced && !fresh.missing_routes; round++) {
		afresh.input.previous = result->tables;
		heal_routes(&(struct heal_request){ .input = afresh.input,
						    .fresh = fresh.tables,
						    .fresh_engine = fresh.engine },
			    &healed);
		if (!healed.sequence.count)
			break;
		tables_unref(result->tables);
		result->tables = tables_ref(healed.sequence.tables[healed.sequence.count - 1]);
		result->table_count += healed.sequence.count;
		sequence_clear(&healed.sequence);
	}
	result->entries_moved = tables_count_moved(request->input.previous, result->tables);
	tables_unref(fresh.tables);
}

void routing_keep_shared_cables(const struct routing_input *input, struct routing_state **state,
				struct routing_result *result)
{
	/* Tables from a file are installed as they are. */
	if (!result->tables || !result->deadlock_free || result->missing_routes ||
	    routing_options_name_engine(input->options, "file"))
		return;

	const struct tables *corrected =
		shared_cables_apply(result->tables, input->previous, input->options, state);

	if (!corrected)
		return;
	tables_unref(result->tables);
	result->tables = corrected;
	if (input->previous)
		result->entries_moved = tables_count_moved(input->previous, corrected);
}

int routing_run(const struct routing_request *request, struct routing_result *result,
		struct error *error)
{
	struct run run = { .request = request, .input = request->input, .result = result };
	struct routing_state *passing_state = NULL;
	const char *named = request->input.options->engines;
	double start = clock_seconds();

	*result = (struct routing_result){ 0 };
	if (append_engines(&run, named ? named : "", error))
		return -EINVAL;
	run.named_count = run.engine_count;
	append_engines(&run, safe_engines, NULL);
	run.input.topology = usable_topology(request->input.topology);
	if (!repair_changes(&run, request->state ? request->state : &passing_state))
		work_on_whole_tables(&run);
	if (request->goal == ROUTING_HEAL && result->tables && !result->engine)
		heal(request, result);
	routing_keep_shared_cables(&request->input,
				   request->state ? request->state : &passing_state, result);
	routing_state_destroy(passing_state);
	result->route_seconds = clock_seconds() - start - result->verify_seconds;
	topology_unref(run.input.topology);
	return result->tables ? 0 : error_set(error, -ECANCELED, "routing was cancelled");
}
