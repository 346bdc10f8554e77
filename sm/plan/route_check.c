#include "sm/plan/route_check.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "routing/quality/analysis.h"
#include "routing/repair/state.h"
#include "routing/routing.h"
#include "routing/verify/verify.h"
#include "sm/plan/topology_change.h"
#include "sm/policy/routing_options.h"

/* If at most one end port in this many came or went, the balance is taken to be unchanged. */
enum { HOSTS_PER_NEGLIGIBLE_CHANGE = 500 };

static bool is_still_balanced(const struct route_check *check)
{
	const struct topology *topology = check->tables->topology;

	if (!check->balanced_for)
		return false;

	struct topology_change change = topology_change_find(check->balanced_for, topology);

	if (change.links ||
	    change.end_ports > topology->end_port_count / HOSTS_PER_NEGLIGIBLE_CHANGE)
		return false;
	/* One host can decide the busiest link, unless that is as low as it can be. */
	return !change.end_ports || (check->max_link_load &&
				     check->max_link_load <= 1.02 * analysis_load_bound(topology));
}

static bool passes_audit(struct route_check *check)
{
	struct verdict verdict;

	verify_tables(check->tables, &(struct verify_options){ .threads = 1 }, &verdict);
	verdict_describe(&verdict, check->tables->topology, &check->fault);

	bool is_sound = verdict_is_sound(&verdict);

	verdict_clear(&verdict);
	return is_sound;
}

static void compare_with(struct route_check *check, const struct routing_input *input,
			 const struct routing_result *fresh)
{
	const struct options *options = &check->config->options;
	struct heal_request request = {
		.input = *input,
		.fresh = fresh->tables,
		.frozen = check->frozen,
		.are_adopted = check->are_adopted,
		.fresh_engine = fresh->engine,
	};

	if (!options->heal_routes || options->read_only || fresh->missing_routes ||
	    check->misses_routes) {
		check->healed.load = analysis_max_load(input->previous, 1);
		check->healed.fresh_load = analysis_max_load(fresh->tables, 1);
		return;
	}
	heal_routes(&request, &check->healed);
}

static void take_next_tables(struct route_check *check, const struct routing_options *options)
{
	check->next_tables = sequence_take_first(&check->healed.sequence);
	if (check->next_tables && check->healed.are_sound)
		check->next_state = routing_state_create_for_repairs(check->next_tables, options);
	check->outcome = CHECK_MEASURED;
}

void route_check_run(struct route_check *check)
{
	struct routing_options options = routing_options_from(check->config);
	struct routing_request request = {
		.input = { check->tables->topology, &options, check->tables, &check->cancelled },
		.goal = ROUTING_FRESH,
	};
	struct routing_result fresh;
	double start = clock_seconds();

	/* The other processors are for repairs. */
	options.threads = 1;
	if (check->healed.sequence.count) {
		check->healed.load = analysis_max_load(check->tables, 1);
		take_next_tables(check, &options);
		return;
	}
	if (is_still_balanced(check))
		return;
	if (check->needs_audit && !passes_audit(check)) {
		check->outcome = CHECK_UNSOUND;
		return;
	}
	if (routing_run(&request, &fresh, NULL))
		return;

	const struct tables *general =
		check->moved_for_jobs && !check->misses_routes ?
			job_routes_take_out(check->tables, &options, check->moved_for_jobs) :
			NULL;

	request.input.previous = general ? general : check->tables;
	compare_with(check, &request.input, &fresh);
	tables_unref(general);
	tables_unref(fresh.tables);
	take_next_tables(check, &options);
	check->seconds = clock_seconds() - start;
}

void route_check_destroy(struct route_check *check)
{
	if (!check)
		return;
	tables_unref(check->tables);
	config_unref(check->config);
	moved_entries_unref(check->moved_for_jobs);
	topology_unref(check->balanced_for);
	sequence_clear(&check->healed.sequence);
	tables_unref(check->next_tables);
	routing_state_destroy(check->next_state);
	free(check->frozen);
	free(check);
}
