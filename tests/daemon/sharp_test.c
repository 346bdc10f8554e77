/* The aggregation nodes of adjacent switches share one cable, and keep it while it works. */
#include "base/alloc.h"
#include "base/rng.h"
#include "fabric/generate/generate.h"
#include "routing/aggregation/shared_cables.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static uint32_t agent_port(const struct rig *rig, uint32_t node)
{
	const struct topology *topology = rig->topology;
	const struct port *port = &topology->ports[topology->nodes[node].first_port];

	while (port->peer == NO_INDEX || !topology_node_of(topology, port->peer)->is_aggregation)
		port++;
	return port->peer;
}

/* The port by which a switch sends packets to the aggregation node of another. */
static uint32_t exit_towards(const struct rig *rig, uint32_t from, uint32_t to)
{
	unsigned int lid = lab_port_info(rig->lab, agent_port(rig, to))->lid;

	return rig->topology->nodes[from].first_port + lab_lft(rig->lab, from, lid);
}

/* Fails unless each pair shares a cable. Those cables are marked, by port index. */
static bool *shared_cables(const struct rig *rig)
{
	const struct topology *topology = rig->topology;
	bool *is_shared = xcalloc(topology->port_count, sizeof(*is_shared));

	for (uint32_t port = 0; port < topology->port_count; port++) {
		if (!topology_joins_switches(topology, port) ||
		    lab_peer(rig->lab, port) == NO_INDEX)
			continue;

		uint32_t near = topology->ports[port].node;
		uint32_t far = topology->ports[topology->ports[port].peer].node;
		uint32_t exit = exit_towards(rig, near, far);

		if (lab_peer(rig->lab, exit) != exit_towards(rig, far, near))
			fail_msg("no shared cable beside %s", topology_label(topology, port).text);
		is_shared[exit] = true;
	}
	return is_shared;
}

static void assert_cables_kept(struct rig *rig, bool **was_shared)
{
	bool *is_shared = shared_cables(rig);

	for (uint32_t port = 0; port < rig->topology->port_count; port++)
		if ((*was_shared)[port] && !is_shared[port] && lab_peer(rig->lab, port) != NO_INDEX)
			fail_msg("%s works, and was given up",
				 topology_label(rig->topology, port).text);
	free(*was_shared);
	*was_shared = is_shared;
}

static uint32_t draw_marked_port(const struct rig *rig, const bool *is_marked, struct rng *rng)
{
	uint32_t port;

	do
		port = rng_below(rng, rig->topology->port_count);
	while (!is_marked[port]);
	return port;
}

/* Long enough for a cable that is back to get routes again, and for the routes to heal. */
static void let_heal(struct rig *rig)
{
	rig_run(rig, SECONDS(40));
	rig_settle(rig, SECONDS(10));
}

static void try_fabric(struct recipe recipe, const char *options)
{
	struct rng rng = { recipe.seed };
	struct topology *topology = NULL;

	recipe.agents = recipe.shuffle = true;
	assert_int_equal(generate_fabric(&recipe, &topology, NULL), 0);

	struct rig *rig = rig_create(topology, NULL);

	rig_start(rig, 0, lab_first_host(rig->lab), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(10));

	bool *is_shared = shared_cables(rig);

	for (int turn = 0; turn < 3; turn++) {
		uint32_t cut = draw_marked_port(rig, is_shared, &rng);

		lab_unlink(rig->lab, cut);
		rig_settle(rig, SECONDS(5));
		assert_cables_kept(rig, &is_shared);
		let_heal(rig);
		assert_cables_kept(rig, &is_shared);
		lab_relink(rig->lab, cut);
		let_heal(rig);
		assert_cables_kept(rig, &is_shared);
		if (turn % 2)
			rig_restart(rig, 0);
		else
			assert_int_equal(manager_rebalance(rig->managers[0], NULL), 0);
		let_heal(rig);
		assert_cables_kept(rig, &is_shared);
	}
	for (uint32_t at = 0; at < 2; at++) {
		uint32_t node = topology->switches[at];

		lab_reboot_node(rig->lab, topology->ports[agent_port(rig, node)].node, SECONDS(1));
		let_heal(rig);
		free(shared_cables(rig));
	}
	free(is_shared);
	rig_destroy(rig);
}

static void on_trees_with_parallel_cables(void **state)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		try_fabric((struct recipe){ "fattree2", { 12, 4 }, .seed = seed }, "");
		try_fabric((struct recipe){ "fattree2", { 8, 4 }, .seed = seed }, "lmc 1");
		try_fabric((struct recipe){ "fattree2", { 8, 4 }, .seed = seed },
			   "routing_engine updn");
		try_fabric((struct recipe){ "fattree3", { 8, 2 }, .seed = seed }, "");
	}
}

static void on_the_other_shapes_of_sharp(void **state)
{
	try_fabric((struct recipe){ "dragonfly+", { 2, 3, 2 }, .seed = 1 }, "");
	try_fabric((struct recipe){ "hypercube", { 4, 1 }, .seed = 1 }, "");
}

static void a_pair_on_two_cables_is_counted(void **state)
{
	struct recipe recipe = { "fattree2", { 8, 2 }, .agents = true };
	struct topology *topology = NULL;
	uint32_t example = NO_INDEX;

	assert_int_equal(generate_fabric(&recipe, &topology, NULL), 0);

	struct rig *rig = rig_create(topology, NULL);
	uint32_t leaf = rig_node(rig, "leaf00"), spine = rig_node(rig, "spine00");

	rig_start(rig, 0, lab_first_host(rig->lab), NULL);
	rig_settle(rig, SECONDS(10));

	struct tables *tables = lab_installed_tables(rig->lab, PORT_ACTIVE);
	uint32_t other = topology->nodes[leaf].first_port + 1;

	assert_int_equal(shared_cables_count_missing(tables, &example), 0);
	while (other == exit_towards(rig, leaf, spine) ||
	       topology_peer_switch(topology, other) != topology->nodes[spine].switch_index)
		other++;
	tables_row(tables,
		   topology->nodes[leaf]
			   .switch_index)[lab_port_info(rig->lab, agent_port(rig, spine))->lid] =
		topology->ports[other].number;
	assert_int_equal(shared_cables_count_missing(tables, &example), 1);
	assert_int_equal(example, topology->nodes[leaf].switch_index);
	tables_unref(tables);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(on_trees_with_parallel_cables),
		cmocka_unit_test(on_the_other_shapes_of_sharp),
		cmocka_unit_test(a_pair_on_two_cables_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
