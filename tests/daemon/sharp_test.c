/* The aggregation nodes of adjacent switches share one cable, and keep it while it works. */
#include <string.h>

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

static struct topology *generated(struct recipe recipe)
{
	struct topology *topology = NULL;

	recipe.agents = recipe.shuffle = true;
	assert_int_equal(generate_fabric(&recipe, &topology, NULL), 0);
	return topology;
}

/* Four leaves, whose six uplinks go to a number of spines in turn. */
static struct topology *with_parallel_cables(unsigned int spines)
{
	enum { LEAVES = 4, UPLINKS = 6, PORTS = 2 * UPLINKS + 1 };
	struct topology_builder *builder = topology_builder_create();
	struct node host = { .guid = 0x1000, .type = NODE_CA, .port_count = 1 };

	for (unsigned int at = 0; at < LEAVES + spines; at++)
		topology_builder_add(builder, &(struct node){ .guid = 0x10 + at,
							      .type = NODE_SWITCH,
							      .port_count = PORTS });
	for (unsigned int at = 0; at < LEAVES + spines; at++) {
		struct node agent = { .guid = 0x100 + 2 * at,
				      .type = NODE_CA,
				      .port_count = 1,
				      .description = "Aggregation Node" };

		topology_builder_link(builder, (int)at, PORTS,
				      topology_builder_add(builder, &agent), 1);
		for (unsigned int i = 0; at < LEAVES && i < UPLINKS; i++, host.guid += 2) {
			topology_builder_link(builder, (int)at, 1 + i,
					      topology_builder_add(builder, &host), 1);
			/* The two ends number their cables in opposite orders. */
			assert_int_equal(topology_builder_link(builder, (int)at, PORTS - 1 - i,
							       (int)(LEAVES + i % spines),
							       1 + at + LEAVES * (i / spines)),
					 0);
		}
	}
	return topology_builder_finish(builder);
}

static void try_fabric(struct topology *topology, uint64_t seed, const char *options)
{
	struct rng rng = { seed };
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
		/* In fresh routes of nue, the old cable may close a credit loop. */
		if (turn % 2 == 0 && strstr(options, "nue"))
			memset(is_shared, 0, topology->port_count * sizeof(*is_shared));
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
	static const char *const options[] = { "", "lmc 1", "routing_engine updn",
					       "routing_engine nue",
					       "routing_engine dfsssp\nrouting_vls 4" };

	for (uint64_t seed = 0; seed < 4 * ARRAY_SIZE(options); seed++)
		try_fabric(with_parallel_cables(2 + seed % 2), seed,
			   options[seed % ARRAY_SIZE(options)]);
}

static void on_the_other_shapes_of_sharp(void **state)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		try_fabric(generated((struct recipe){ "fattree2", { 12, 4 }, .seed = seed }), seed,
			   "");
		try_fabric(generated((struct recipe){ "fattree3", { 8, 2 }, .seed = seed }), seed,
			   "");
	}
	try_fabric(generated((struct recipe){ "dragonfly+", { 2, 3, 2 }, .seed = 1 }), 1, "");
	try_fabric(generated((struct recipe){ "hypercube", { 4, 1 }, .seed = 1 }), 1, "");
}

static void a_pair_on_two_cables_is_counted(void **state)
{
	struct topology *topology = with_parallel_cables(3);
	struct rig *rig = rig_create(topology, NULL);
	uint32_t leaf = topology->switches[0], spine = topology->switches[4], example = NO_INDEX;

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
