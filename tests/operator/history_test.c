/* The topology's history, and the routes through a cable, against plain answers. */
#include <string.h>

#include "analysis/checks/all.h"
#include "analysis/crossings.h"
#include "analysis/findings.h"
#include "analysis/history.h"
#include "analysis/reachable_topology.h"
#include "base/alloc.h"
#include "base/rng.h"
#include "fabric/lids.h"
#include "routing/routing.h"
#include "tests/support/random_fabric.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { STEPS = 12, START_MS = 1000, STEP_MS = 100 };

static const struct history_limits generous = { 1000000, 1000000 };

static void advance(const struct history **history, const struct topology *topology,
		    uint64_t now_ms, const struct history_limits *limits)
{
	const struct history *next = history_advance(*history, topology, now_ms, limits);

	history_unref(*history);
	*history = next;
}

static struct topology *damage(const struct topology *whole, struct rng *rng)
{
	struct topology *copy = topology_copy(whole);

	for (uint32_t i = rng_below(rng, 8); i--;) {
		struct port *port = &copy->ports[rng_below(rng, copy->port_count)];

		if (port->peer != NO_INDEX && rng_below(rng, 3))
			topology_cut(copy, (uint32_t)(port - copy->ports));
		else if (port->peer != NO_INDEX)
			port->lanes = copy->ports[port->peer].lanes = 1;
		else
			copy->nodes[port->node].description[0] = (char)('a' + rng_below(rng, 26));
	}

	struct topology *left = reachable_topology_create(copy, NO_INDEX);

	topology_unref(copy);
	return left;
}

static void assert_same_fabric(const struct topology *found, const struct topology *expected)
{
	assert_non_null(found);
	assert_int_equal(found->node_count, expected->node_count);
	assert_int_equal(found->port_count, expected->port_count);
	for (uint32_t i = 0; i < found->node_count; i++) {
		assert_int_equal(found->nodes[i].guid, expected->nodes[i].guid);
		assert_string_equal(found->nodes[i].description, expected->nodes[i].description);
	}
	for (uint32_t i = 0; i < found->port_count; i++) {
		assert_int_equal(found->ports[i].peer, expected->ports[i].peer);
		assert_int_equal(found->ports[i].lid, expected->ports[i].lid);
		if (found->ports[i].peer != NO_INDEX)
			assert_int_equal(found->ports[i].lanes, expected->ports[i].lanes);
	}
}

static void assert_recalls(const struct history *history, uint64_t time_ms,
			   const struct topology *expected)
{
	struct topology *found = history_topology_at(history, time_ms);

	assert_same_fabric(found, expected);
	topology_unref(found);
}

static struct history *save_and_restore(const struct history *history)
{
	char *text = history_to_text(history, 1);
	json_t *document = json_loads(text, 0, NULL);
	struct history *restored = history_from_json(document);

	assert_non_null(restored);
	json_decref(document);
	free(text);
	return restored;
}

/* With little room, it must say that it has forgotten rather than give a wrong answer. */
static void every_moment_is_recalled_or_refused(void **state)
{
	unsigned int refused = 0;

	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct history_limits limits =
			seed % 2 ? generous : (struct history_limits){ 700, 30 };
		struct topology *whole = random_fabric(seed), *steps[STEPS];
		const struct history *history = history_create();
		struct rng rng = { seed };

		print_message("seed %u\n", (unsigned int)seed);
		for (uint64_t i = 0; i < STEPS; i++)
			advance(&history, steps[i] = damage(whole, &rng), START_MS + i * STEP_MS,
				&limits);

		struct history *restored = save_and_restore(history);

		assert_true(seed % 2 == 0 || history_since_ms(restored) == START_MS);
		for (uint64_t i = 0; i < STEPS; i++) {
			uint64_t time_ms = START_MS + i * STEP_MS + (i % 2) * (STEP_MS - 1);

			if (time_ms >= history_since_ms(restored))
				assert_recalls(restored, time_ms, steps[i]);
			else
				refused += !history_topology_at(restored, time_ms);
			topology_unref(steps[i]);
		}
		history_unref(restored);
		history_unref(history);
		topology_unref(whole);
	}
	assert_true(refused > 0);
}

/* A history that is read back has no known topology to reuse, so it builds one from its records. */
static void a_reused_known_topology_is_like_a_rebuilt_one(void **state)
{
	unsigned int reused = 0;

	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct history_limits limits = { seed % 2 ? generous.age_ms : 500, 1000 };
		struct topology *whole = random_fabric(seed);
		const struct history *history = history_create();
		const struct topology *known = NULL;
		struct rng rng = { seed };

		for (uint64_t i = 0; i < STEPS; i++) {
			struct topology *present =
				i % 3 ? damage(whole, &rng) : topology_copy(whole);
			const struct topology *before = known;

			advance(&history, present, START_MS + i * STEP_MS, &limits);
			known = history_known_topology(history);
			reused += known == before;

			struct history *restored = save_and_restore(history);
			const struct topology *rebuilt = history_known_topology(restored);

			assert_same_fabric(known, rebuilt);
			topology_unref(rebuilt);
			history_unref(restored);
			topology_unref(before);
			topology_unref(present);
		}
		topology_unref(known);
		history_unref(history);
		topology_unref(whole);
	}
	assert_true(reused > 0);
}

static void a_steady_fabric_adds_nothing(void **state)
{
	struct topology *topology = random_fabric(1);
	const struct history *history = history_create();

	advance(&history, topology, START_MS, &generous);

	const struct history *later = history_advance(history, topology, 999999999, &generous);

	assert_ptr_equal(later, history);
	history_unref(later);
	history_unref(history);
	topology_unref(topology);
}

static size_t count_missing(const struct topology *before, const struct topology *after)
{
	const struct history *history = history_create();
	struct findings findings = { 0 };
	size_t count = 0;

	advance(&history, before, START_MS, &generous);
	advance(&history, after, START_MS + STEP_MS, &generous);

	const struct topology *known = history_known_topology(history);

	findings_check(&findings, &(struct findings_input){ after, .known = known });
	for (size_t i = 0; i < findings.count; i++)
		count += strstr(findings.list[i].kind, "_missing") != NULL;
	findings_clear(&findings);
	topology_unref(known);
	history_unref(history);
	return count;
}

static void what_is_replaced_is_not_missed(void **state)
{
	struct topology *torus = rig_fabric("torus 4 4 2"), *changed = topology_copy(torus);

	/* The last switch and the last host keep their places in the order of GUIDs. */
	changed->nodes[changed->switches[changed->switch_count - 1]].guid++;
	changed->nodes[changed->node_count - 1].guid++;
	assert_int_equal(count_missing(torus, changed), 0);

	uint32_t port = topology_switch(changed, 0)->first_port;

	while (topology_peer_switch(changed, port) == NO_INDEX)
		port++;
	topology_cut(changed, port);
	assert_int_equal(count_missing(torus, changed), 1);
	topology_unref(changed);
	topology_unref(torus);
}

static void count_pairs(void *pairs, const struct crossing *crossing)
{
	*(uint64_t *)pairs += crossing->source_count;
}

static void crossings_are_those_of_the_walked_routes(void **state)
{
	struct topology *topology = rig_fabric("fattree3 4");
	struct routing_options options = { .vls = 1, .qos_levels = 1, .threads = 1 };
	struct routing_request request = { .input = { topology, &options }, .goal = ROUTING_FRESH };
	uint64_t *walked = xcalloc(topology->port_count, sizeof(*walked));
	struct routing_result result;
	struct route route;

	lids_assign(topology, &(struct lid_rules){ 0 });
	assert_int_equal(routing_run(&request, &result, NULL), 0);
	for (uint32_t source = 0; source < topology->port_count; source++)
		for (unsigned int lid = 1;
		     topology_is_host(topology, source) && lid <= topology->top_lid; lid++) {
			if (lid == topology->ports[source].lid)
				continue;
			assert_int_equal(tables_walk(result.tables, source, lid, &route), 0);
			for (unsigned int hop = 1; hop < route.hops; hop++)
				walked[route.exits[hop]]++;
		}
	for (uint32_t port = 0; port < topology->port_count; port++) {
		uint64_t pairs = 0;

		if (topology_node_of(topology, port)->type != NODE_SWITCH ||
		    !topology->ports[port].number)
			continue;
		crossings_visit(result.tables, port, count_pairs, &pairs);
		assert_int_equal(pairs, walked[port]);
	}
	free(walked);
	tables_unref(result.tables);
	topology_unref(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_moment_is_recalled_or_refused),
		cmocka_unit_test(a_reused_known_topology_is_like_a_rebuilt_one),
		cmocka_unit_test(a_steady_fabric_adds_nothing),
		cmocka_unit_test(what_is_replaced_is_not_missed),
		cmocka_unit_test(crossings_are_those_of_the_walked_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
