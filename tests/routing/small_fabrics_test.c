/* Most fabrics have a few switches, and leaves that are filled as it happens. */
#include <string.h>

#include "base/alloc.h"
#include "fabric/lids.h"
#include "routing/quality/analysis.h"
#include "tests/support/mishap.h"
#include "tests/support/test.h"

enum { SEEDS = 150, RADIX = 64, MOST_LEAVES = 6 };

struct site {
	struct topology_builder *builder;
	struct rng rng;
	unsigned int used_ports[RADIX]; /* by handle: the switches come first */
	int switch_count;
};

struct tree {
	int first, leaves, spines;
};

static int add_node(struct site *site, enum node_type type)
{
	struct node node = { .guid = rng_next(&site->rng) << 8,
			     .type = (uint8_t)type,
			     .port_count = type == NODE_SWITCH ? RADIX : 1 };

	return topology_builder_add(site->builder, &node);
}

static void join(struct site *site, int one, int other)
{
	assert_int_equal(topology_builder_link(site->builder, one, ++site->used_ports[one], other,
					       ++site->used_ports[other]),
			 0);
}

static struct tree add_tree(struct site *site)
{
	struct tree tree = { site->switch_count, 2 + (int)rng_below(&site->rng, MOST_LEAVES - 1),
			     0 };
	uint32_t cables = 1U << rng_below(&site->rng, 3);

	tree.spines = 1 + (int)rng_below(&site->rng, 4);
	for (int i = 0; i < tree.leaves + tree.spines; i++)
		site->switch_count = add_node(site, NODE_SWITCH) + 1;
	for (int leaf = 0; leaf < tree.leaves; leaf++)
		for (uint32_t i = 0; i < cables * (uint32_t)tree.spines; i++)
			join(site, tree.first + leaf,
			     tree.first + tree.leaves + (int)i % tree.spines);
	return tree;
}

/* Full leaves and a last one that is not, or else any number on each. */
static void add_hosts(struct site *site, struct tree tree, bool at_random)
{
	uint32_t full = 8 + rng_below(&site->rng, 9);

	for (int leaf = tree.first, last = tree.first + tree.leaves - 1; leaf <= last; leaf++) {
		uint32_t count = at_random || leaf == last ?
					 rng_below(&site->rng, full) + (leaf == last) :
					 full;

		while (count--)
			topology_builder_link(site->builder, leaf, ++site->used_ports[leaf],
					      add_node(site, NODE_CA), 1);
	}
}

static struct topology *make_site(unsigned int seed, bool is_joined)
{
	struct site site = { .builder = topology_builder_create(), .rng = { seed } };
	struct tree one = add_tree(&site), other = is_joined ? add_tree(&site) : one;

	for (int i = 0; is_joined && i < 1 + (int)(seed % 2); i++)
		join(&site, one.first + i, other.first + i);
	add_hosts(&site, one, seed % 3 == 0);
	if (is_joined)
		add_hosts(&site, other, false);

	struct topology *topology = topology_builder_finish(site.builder);

	lids_assign(topology, &(struct lid_rules){ 0 });
	return topology;
}

static uint32_t load_with(const struct topology *topology, const char *engine, bool *fell_back)
{
	struct routing_options options = { .engines = engine, .threads = 1 };
	struct routing_result result = mishap_route(topology, &options, NULL, ROUTING_FRESH);
	uint32_t load = analysis_max_load(result.tables, 1);

	*fell_back = result.fell_back;
	tables_unref(result.tables);
	return load;
}

static void check_sites(bool are_joined)
{
	static const char *const engines[] = { "ftree", "updn", "dnup", "minhop", "nue", "sssp" };

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		struct topology *topology = make_site(seed, are_joined);
		bool fell_back;
		uint32_t load = load_with(topology, "auto", &fell_back);

		for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
			REQUIRE(seed, load <= 1.05 * load_with(topology, engines[i], &fell_back));
			REQUIRE(seed, are_joined || !fell_back || strcmp(engines[i], "ftree") != 0);
		}
		topology_unref(topology);
	}
}

static void two_levels_are_a_tree_whatever_the_hosts(void **state)
{
	check_sites(false);
}

static void auto_is_near_the_best_engine_on_trees_joined_leaf_to_leaf(void **state)
{
	check_sites(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_levels_are_a_tree_whatever_the_hosts),
		cmocka_unit_test(auto_is_near_the_best_engine_on_trees_joined_leaf_to_leaf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
