/*
 * route_history DUMP ENGINE VLS HISTORY...
 *
 * Plays each history on the dump's fabric: a repair after every change, and healing at the end.
 * Prints a line of JSON for each, with the balance before and after healing and that of fresh
 * tables.
 */
#include <stdio.h>
#include <string.h>

#include "analysis/reachable_topology.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/rng.h"
#include "fabric/dump/dump.h"
#include "routing/engines/tree/host_order.h"
#include "routing/quality/analysis.h"
#include "routing/repair/state.h"
#include "routing/routing.h"

enum { BOOT_BATCHES = 128, REBOOTS = 24, CUTS = 200, LINKS_PER_OPEN_CUT = 100 };

struct history {
	const struct topology *whole;
	struct routing_options options;
	bool *is_cut; /* by port */
	uint32_t local_port;
	struct rng rng;
	const struct tables *tables;
	struct routing_state *state;
	unsigned int repairs, whole_table_repairs, fresh_routings;
	double repair_seconds;
};

static struct routing_result route(struct history *history, const struct topology *topology,
				   enum routing_goal goal, struct routing_state **state)
{
	struct routing_request request = { { topology, &history->options, history->tables, NULL },
					   goal,
					   state };
	struct routing_result result;
	struct error error;

	if (routing_run(&request, &result, &error)) {
		fprintf(stderr, "%s\n", error.text);
		exit(2);
	}
	return result;
}

static void follow_change(struct history *history)
{
	struct topology *damaged = topology_copy(history->whole);

	for (uint32_t port = 0; port < damaged->port_count; port++)
		if (history->is_cut[port])
			topology_cut(damaged, port);

	struct topology *seen = reachable_topology_create(damaged, history->local_port);

	topology_index_lids(seen);

	struct routing_result result =
		route(history, seen, history->tables ? ROUTING_REPAIR : ROUTING_FRESH_FOR_BOOT,
		      &history->state);

	if (history->tables) {
		history->repairs++;
		history->whole_table_repairs += !history->state || !history->state->before;
		history->fresh_routings += result.engine != NULL;
		history->repair_seconds += result.route_seconds + result.verify_seconds;
	}
	tables_unref(history->tables);
	history->tables = result.tables;
	topology_unref(seen);
	topology_unref(damaged);
}

static json_t *judge(const struct history *history, const struct routing_result *result)
{
	struct routing_input input = { result->tables->topology, &history->options, NULL, NULL };
	uint32_t count, *order = host_order(&input, &count);
	json_t *figures = json_object();
	struct analysis analysis;

	analysis_run(result->tables, order, 0, &analysis);
	json_put_count(figures, "load", analysis.max_load);
	json_put_real(figures, "permutations", analysis.permutation_bandwidth);
	json_put_real(figures, "shifts", analysis.shift_bandwidth);
	json_put_count(figures, "moved", result->entries_moved);
	json_put_count(figures, "tables", result->table_count);
	json_put_real(figures, "seconds", result->route_seconds);
	analysis_clear(&analysis);
	free(order);
	return figures;
}

static void report(struct history *history, const char *name)
{
	const struct topology *topology = history->tables->topology;
	struct routing_result repaired = { .tables = history->tables };
	struct routing_result healed = route(history, topology, ROUTING_HEAL, NULL);
	struct routing_result fresh = route(history, topology, ROUTING_FRESH, NULL);
	json_t *line = json_object();

	repaired.route_seconds = history->repair_seconds / MAX(history->repairs, 1);
	json_put_text(line, "history", name);
	json_put_text(line, "engine", fresh.engine);
	json_put_count(line, "repairs", history->repairs);
	json_put_count(line, "whole_table_repairs", history->whole_table_repairs);
	json_put_count(line, "fresh_routings", history->fresh_routings);
	json_put_flag(line, "needs_other_sls",
		      fresh.tables->vl_plan && tables_sls_differ(history->tables, fresh.tables));
	json_put(line, "repaired", judge(history, &repaired));
	json_put(line, "healed", judge(history, &healed));
	json_put(line, "fresh", judge(history, &fresh));
	json_dumpf(line, stdout, JSON_COMPACT);
	putchar('\n');
	fflush(stdout);
	json_decref(line);
	tables_unref(healed.tables);
	tables_unref(fresh.tables);
}

enum boot_order { BY_RACK, AT_RANDOM, BY_PORT };

static int compare_port_numbers(const void *a, const void *b, void *context)
{
	const struct port *ports = context;
	uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
	int order = COMPARE(ports[one].number, ports[other].number);

	return order ? order : COMPARE(one, other);
}

static void power_on(struct history *history, int order)
{
	const struct topology *whole = history->whole;
	uint32_t *ports = xcalloc(whole->port_count, sizeof(*ports)), count = 0;

	for (uint32_t port = 0; port < whole->port_count; port++) {
		uint32_t peer = whole->ports[port].peer;

		if (peer != NO_INDEX && peer != history->local_port &&
		    topology_is_host(whole, peer))
			history->is_cut[ports[count++] = port] = true;
	}
	if (order == AT_RANDOM)
		rng_shuffle(&history->rng, ports, count);
	else if (order == BY_PORT)
		qsort_r(ports, count, sizeof(*ports), compare_port_numbers, whole->ports);
	follow_change(history);
	for (uint32_t i = 0; i < count; i++) {
		history->is_cut[ports[i]] = false;
		if ((count - 1 - i) % (count / BOOT_BATCHES + 1) == 0)
			follow_change(history);
	}
	free(ports);
}

static void reboot_in_turn(struct history *history, int unused)
{
	const struct topology *whole = history->whole;

	follow_change(history);
	for (int i = 0; i < REBOOTS; i++) {
		const struct node *node =
			topology_switch(whole, rng_below(&history->rng, whole->switch_count));

		if (topology_peer_switch(whole, history->local_port) == node->switch_index)
			continue;
		for (int down = 1; down >= 0; down--) {
			memset(history->is_cut + node->first_port, down, node->port_count + 1U);
			follow_change(history);
		}
	}
}

/* Several cables are out at a time. It also reports once before the last of them are mended. */
static void cut_and_mend(struct history *history, int unused)
{
	const struct topology *whole = history->whole;
	uint32_t *links = xcalloc(whole->port_count, sizeof(*links)), count = 0, cuts[CUTS];

	for (uint32_t port = 0; port < whole->port_count; port++)
		if (topology_joins_switches(whole, port) && port < whole->ports[port].peer)
			links[count++] = port;

	uint32_t overlap = MIN(count / LINKS_PER_OPEN_CUT + 2, CUTS / 10);

	follow_change(history);
	for (uint32_t i = 0; count && i < CUTS + overlap; i++) {
		if (i == CUTS)
			report(history, "cuts-some-open");
		if (i >= overlap) {
			history->is_cut[cuts[i - overlap]] = false;
			follow_change(history);
		}
		if (i < CUTS) {
			history->is_cut[cuts[i] = links[rng_below(&history->rng, count)]] = true;
			follow_change(history);
		}
	}
	free(links);
}

static const struct {
	const char *name;
	void (*play)(struct history *history, int variant);
	int variant;
} histories[] = {
	{ "boot-by-rack", power_on, BY_RACK }, { "boot-at-random", power_on, AT_RANDOM },
	{ "boot-by-port", power_on, BY_PORT }, { "rolling-reboots", reboot_in_turn, 0 },
	{ "cuts-mended", cut_and_mend, 0 },
};

static bool play(const struct topology *whole, struct routing_options options, const char *name)
{
	size_t which = 0;

	while (which < ARRAY_SIZE(histories) && strcmp(histories[which].name, name) != 0)
		which++;
	if (which == ARRAY_SIZE(histories))
		return false;

	struct history history = { .whole = whole,
				   .options = options,
				   .is_cut = xcalloc(whole->port_count, sizeof(bool)),
				   .local_port = whole->nodes[whole->origin].first_port,
				   .rng = { 1 } };

	while (history.local_port + 1 < whole->port_count &&
	       whole->ports[history.local_port].peer == NO_INDEX)
		history.local_port++;
	histories[which].play(&history, histories[which].variant);
	report(&history, name);
	routing_state_destroy(history.state);
	tables_unref(history.tables);
	free(history.is_cut);
	return true;
}

int main(int argc, char **argv)
{
	struct error error = { "usage: route_history DUMP ENGINE VLS HISTORY..." };
	struct topology *whole;

	if (argc < 5 || dump_read_routable(argv[1], NULL, NULL, &whole, &error)) {
		fprintf(stderr, "%s\n", error.text);
		return 2;
	}

	struct routing_options options = { .engines = argv[2],
					   .vls = (unsigned int)strtoul(argv[3], NULL, 10) };

	for (int i = 4; i < argc; i++) {
		if (!play(whole, options, argv[i])) {
			fprintf(stderr, "there is no history \"%s\"\n", argv[i]);
			return 2;
		}
	}
	topology_unref(whole);
	return 0;
}
