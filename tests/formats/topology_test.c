/* Generators, topology dumps and the names of nodes. */
#include <errno.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"
#include "fabric/names.h"
#include "fabric/topology_merge.h"
#include "tests/support/files.h"
#include "tests/support/random_fabric.h"
#include "tests/support/test.h"

#define SWITCH "Switch 4 \"s\"\n"
#define HOST "Hca 1 \"h\"\n[1] \"s\"[1]\n"

static const struct {
	struct recipe recipe;
	uint32_t switches, hosts, trunks;
} shapes[] = {
	{ { .shape = "fattree2", .sizes = { 8, 3 } }, 7, 12, 12 },
	{ { .shape = "fattree3", .sizes = { 4 } }, 20, 16, 32 },
	{ { .shape = "fattree3", .sizes = { 8, 4 }, .cut = 3, .shuffle = true }, 40, 64, 125 },
	{ { .shape = "fattree3", .sizes = { 4 }, .hosts_off = 3, .upper_hosts = 2, .agents = true },
	  20,
	  15,
	  32 },
	{ { .shape = "rail", .sizes = { 2, 4, 2 }, .speed = SPEED_NDR, .lanes = 2 }, 6, 16, 16 },
	{ { .shape = "mesh", .sizes = { 3, 4, 1 }, .speed = SPEED_FDR10 }, 12, 12, 17 },
	{ { .shape = "torus", .sizes = { 3, 4, 2, 2 } }, 24, 48, 60 },
	{ { .shape = "hypercube", .sizes = { 4, 1 } }, 16, 16, 32 },
	{ { .shape = "dragonfly", .sizes = { 3, 2, 1 } }, 21, 21, 42 },
	{ { .shape = "dragonfly", .sizes = { 3, 2, 1, 4 } }, 12, 12, 24 },
	{ { .shape = "dragonfly+", .sizes = { 2, 3, 2 } }, 12, 12, 18 },
	{ { .shape = "random", .sizes = { 10, 5, 1 }, .seed = 7 }, 10, 10, 25 },
};

static struct topology *generate(struct recipe recipe)
{
	struct topology *topology = NULL;

	assert_int_equal(generate_fabric(&recipe, &topology, NULL), 0);
	lids_assign(topology, &(struct lid_rules){ 0 });
	return topology;
}

static struct topology *read_file(const char *path, struct kept_warnings *kept)
{
	struct topology *topology = NULL;
	struct error error;

	if (dump_read_routable(path, NULL, keep_warnings(kept), &topology, &error))
		fail_msg("%s", error.text);
	return topology;
}

static char *write_text(void (*write)(FILE *, const struct topology *), const struct topology *from)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	write(file, from);
	fclose(file);
	return text;
}

static void assert_round_trip(void (*write)(FILE *, const struct topology *),
			      const struct topology *topology)
{
	struct kept_warnings kept;
	char *text = write_text(write, topology);
	struct topology *again = read_file(test_file(text), &kept);

	assert_true(topology_routes_alike(topology, again));
	for (uint32_t i = 0; i < topology->node_count; i++)
		assert_string_equal(topology->nodes[i].description, again->nodes[i].description);
	assert_string_equal(kept.text, "");
	topology_unref(again);
	free(text);
}

static void test_shapes_have_their_sizes_and_survive_a_dump(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct topology *topology = generate(shapes[i].recipe);
		uint32_t trunk_ends = 0;

		for (uint32_t port = 0; port < topology->port_count; port++)
			trunk_ends += topology_node_of(topology, port)->type == NODE_SWITCH &&
				      topology_peer_switch(topology, port) != NO_INDEX;
		assert_int_equal(topology->switch_count, shapes[i].switches);
		assert_int_equal(topology_host_count(topology), shapes[i].hosts);
		assert_int_equal(trunk_ends, 2 * shapes[i].trunks);
		assert_true(topology_is_host(topology,
					     topology->nodes[topology->origin].first_port + 1));
		assert_round_trip(dump_write_topology, topology);
		assert_round_trip(dump_write_subnet_list, topology);
		topology_unref(topology);
	}
}

static void test_a_larger_cut_includes_a_smaller(void **state)
{
	struct recipe recipe = { .shape = "fattree3", .sizes = { 6 }, .cut = 4, .shuffle = true };
	struct topology *less = generate(recipe);

	recipe.cut = 9;

	struct topology *more = generate(recipe);

	for (uint32_t port = 0; port < more->port_count; port++)
		if (more->ports[port].peer != NO_INDEX)
			assert_int_equal(more->ports[port].peer, less->ports[port].peer);
	topology_unref(less);
	topology_unref(more);
}

static void test_impossible_recipes(void **state)
{
	static const struct recipe recipes[] = {
		{ .shape = "blob", .sizes = { 4 } },
		{ .shape = "fattree2", .sizes = { 5 } },
		{ .shape = "fattree2", .sizes = { 4 }, .cut = 9 },
		{ .shape = "fattree3", .sizes = { 8, 3 } },
		{ .shape = "fattree3", .sizes = { 254 } },
		{ .shape = "torus", .sizes = { 9999, 9999, 9999, 1 } },
		{ .shape = "dragonfly", .sizes = { 16000, 16000, 1 } },
		{ .shape = "rail", .sizes = { 8, 4000, 8 } },
		{ .shape = "random", .sizes = { 16000, 16000, 16000 } },
	};
	struct topology *topology;

	for (size_t i = 0; i < ARRAY_SIZE(recipes); i++)
		assert_true(generate_fabric(&recipes[i], &topology, NULL) < 0);
}

static void test_quirks_load_as_the_clean_fabric(void **state)
{
	static const char *const names[] = { "bom-crlf-prompt",	     "chassis-guid-repeated",
					     "missing-and-bad-lids", "odd-names",
					     "port-labels",	     "stderr-mixed-in" };
	struct topology *clean = generate(
		(struct recipe){ .shape = "fattree2", .sizes = { 4 }, .speed = SPEED_NDR });

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *path = xasprintf("%s/tests/formats/quirks/%s.topo", getenv("IBSM_SOURCE"),
				       names[i]);
		struct kept_warnings kept;
		struct topology *topology = read_file(path, &kept);

		if (strstr(path, "bad-lids")) {
			assert_contains(kept.text, "LID 65335 of \"node00000 HCA-1\"");
			assert_contains(kept.text, "is taken twice");
			assert_contains(kept.text, "without a LID");
			for (uint32_t port = 0; port < topology->port_count; port++)
				topology->ports[port].lid = clean->ports[port].lid;
		}
		if (strstr(path, "odd-names"))
			assert_string_equal(topology->nodes[0].description, "rack #1 [top] ");
		assert_true(topology_routes_alike(topology, clean));
		topology_unref(topology);
		free(path);
	}
	topology_unref(clean);
}

static void test_a_dump_cut_anywhere_is_refused(void **state)
{
	struct topology *whole = generate((struct recipe){ .shape = "fattree2", .sizes = { 2 } });
	struct topology *topology;

	/* Switches first, as in ibnetdiscover. A host and its one cable would be a fabric. */
	whole->origin = whole->switches[0];

	char *text = write_text(dump_write_topology, whole);

	for (size_t size = 0; size < strlen(text) - strlen("\n"); size++)
		if (!dump_read_topology(test_file_of_bytes(text, size), NULL, &topology, NULL))
			fail_msg("accepted up to \"%s\"", text + size);
	free(text);
	topology_unref(whole);
}

static void test_contradictions_name_their_line(void **state)
{
	static const char *const cases[][2] = {
		{ SWITCH "[1] \"h\"[1]\n", ":2: this cable leads to \"h\", which is never" },
		{ SWITCH "[1] \"h\"[1]\n" HOST SWITCH, ":5: \"s\" is already described on line 1" },
		{ SWITCH "[5] \"h\"[1]\n" HOST, ":2: \"s\" (0x0000000000200000) port 5 does not" },
		{ SWITCH "[2] \"h\"[1]\n" HOST, "but line 2 cables" },
		{ SWITCH "[2] \"s\"[2]\n" HOST,
		  ":2: \"s\" (0x0000000000200000) port 2 is cabled to itself" },
		{ SWITCH HOST, ":3: this cable is not listed at its other end" },
		{ "[1] \"h\"[1]\n", ":1: this port follows no Switch" },
		{ "Switch 255 \"s\"\n", ":1: a node has 1 to 254 ports" },
		{ SWITCH "[1] \"h\"[1](abcd1)\nHca 1 \"h\"\n[1](abcd2) \"s\"[1]\n", ":4: \"h\"" },
		{ SWITCH "[1] \"h\"[1](200000)\n" HOST, "has the same port GUID as" },
		{ SWITCH "[1] \"h\"[1]\ncaguid=0x200000\n" HOST,
		  ":4: node GUID 0x0000000000200000" },
		{ "hello\n", "no nodes found" },
	};
	struct topology *topology;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(
			dump_read_topology(test_file(cases[i][0]), NULL, &topology, &error),
			-EINVAL);
		assert_contains(error.text, cases[i][1]);
	}
}

static void assert_named(const struct topology *topology, const char *text, const char *description)
{
	uint32_t port = NO_INDEX;

	assert_int_equal(names_find_end_port(topology, text, &port, NULL), 0);
	assert_true(topology->ports[port].lid);
	assert_string_equal(topology_node_of(topology, port)->description, description);
}

static void test_finding_nodes(void **state)
{
	struct topology *topology =
		generate((struct recipe){ .shape = "rail", .sizes = { 2, 2, 1 } });
	struct name_map *map = NULL;
	struct error error;
	uint32_t node;

	assert_named(topology, "1", "node00000 HCA-1");
	assert_named(topology, "0x0002c90300000021", "node00000 HCA-2");
	assert_named(topology, "H-0002c90300000020", "node00000 HCA-2");
	assert_named(topology, "0002:c902:0000:0010", "u00-rail0");
	assert_named(topology, "NODE00001 hca-2", "node00001 HCA-2");
	assert_int_equal(names_find_node(topology, "node00001", &node, &error), -ENOTUNIQ);
	assert_contains(error.text, "fits 2 nodes: \"node00001 HCA-1\"");
	assert_int_equal(names_find_node(topology, "rail1", &node, &error), -ENOENT);
	assert_contains(error.text, "is it \"u00-rail1\"?");

	assert_int_equal(name_map_read(test_file("# names\n0x2c90200000010 \"MF0;top:X/U1\"\n"
						 "0x0002c90300000010\tlogin \033 # why\n"),
				       &map, &error),
			 0);
	name_map_apply(map, topology);
	assert_named(topology, "top", "MF0;top:X/U1");
	assert_named(topology, "login", "login ?");
	name_map_destroy(map);
	topology_unref(topology);
}

/* The chosen nodes with their addresses, and without cables. */
static struct topology *copy_nodes(const struct topology *whole, const bool *chosen)
{
	struct topology_builder *builder = topology_builder_create();

	for (uint32_t index = 0; index < whole->node_count; index++) {
		const struct node *node = &whole->nodes[index];
		int handle = chosen[index] ? topology_builder_add(builder, node) : -1;

		for (uint8_t number = 0; handle >= 0 && number <= node->port_count; number++) {
			struct port *port = topology_builder_port(builder, handle, number);

			*port = whole->ports[node->first_port + number];
			port->node = (uint32_t)handle;
			port->peer = NO_INDEX;
		}
	}
	return topology_builder_finish_uncabled(builder);
}

static void test_nodes_that_leave_and_are_merged_again_give_the_same_topology(void **state)
{
	for (uint64_t seed = 1; seed <= 60; seed++) {
		struct topology *whole = random_fabric(seed), *expected = topology_copy(whole);
		bool *leaves = xcalloc(whole->node_count, sizeof(bool));
		bool *none = xcalloc(whole->node_count, sizeof(bool));
		struct rng rng = { seed };

		for (uint32_t node = 0; node < whole->node_count; node++)
			leaves[node] = !rng_below(&rng, 5);
		for (uint32_t port = 0; port < whole->port_count; port++)
			if (leaves[whole->ports[port].node])
				topology_cut(expected, port);

		struct topology *empty = copy_nodes(whole, none), *left = copy_nodes(whole, leaves);
		struct topology *without = topology_merge(whole, leaves, empty);
		struct topology *again = topology_merge(without, none, left);

		if (without->node_count + left->node_count != whole->node_count ||
		    !topology_routes_alike(again, expected))
			fail_msg("seed %u differs", (unsigned int)seed);
		assert_int_equal(again->end_port_count, whole->end_port_count);
		assert_memory_equal(again->end_ports, whole->end_ports,
				    whole->end_port_count * sizeof(uint32_t));
		assert_memory_equal(again->switches, whole->switches,
				    whole->switch_count * sizeof(uint32_t));
		assert_memory_equal(again->lid_ports, whole->lid_ports,
				    (whole->top_lid + 1U) * sizeof(uint32_t));

		struct topology *made[] = { whole, expected, empty, left, without, again };

		for (size_t i = 0; i < ARRAY_SIZE(made); i++)
			topology_unref(made[i]);
		free(leaves);
		free(none);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_shapes_have_their_sizes_and_survive_a_dump),
		cmocka_unit_test(test_a_larger_cut_includes_a_smaller),
		cmocka_unit_test(test_impossible_recipes),
		cmocka_unit_test(test_quirks_load_as_the_clean_fabric),
		cmocka_unit_test(test_a_dump_cut_anywhere_is_refused),
		cmocka_unit_test(test_contradictions_name_their_line),
		cmocka_unit_test(test_finding_nodes),
		cmocka_unit_test(test_nodes_that_leave_and_are_merged_again_give_the_same_topology),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
