/* What each engine for tori, dragonflies and irregular fabrics promises beyond being sound. */
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"
#include "routing/engines/registry.h"
#include "routing/multicast/multicast.h"
#include "routing/quality/analysis.h"
#include "tests/support/files.h"
#include "tests/support/test.h"
#include "tests/support/walker.h"

#define FABRIC(name, ...) \
	make_fabric(&(struct recipe){ .shape = (name), .shuffle = true, .sizes = __VA_ARGS__ }, 0)

struct job {
	const char *engine;
	unsigned int vls, qos_levels;
	const struct tables *previous;
	const char *tables_file;
};

static struct topology *make_fabric(const struct recipe *recipe, uint8_t lmc)
{
	struct topology *topology;

	assert_int_equal(generate_fabric(recipe, &topology, NULL), 0);
	assert_int_equal(lids_assign(topology, &(struct lid_rules){ .lmc = lmc }), 0);
	return topology;
}

/* NULL if the engine declines. */
static struct tables *try_route(const struct topology *topology, struct job job, struct error *why)
{
	const struct routing_options options = {
		.vls = job.vls,
		.qos_levels = job.qos_levels,
		.threads = 1,
		.tables_file = job.tables_file,
	};
	const struct routing_input input = { topology, &options, job.previous, NULL };
	struct tables *tables = tables_create_unfilled(topology);
	const struct routing_engine *chosen;
	int status =
		routing_engine_run(routing_engine_find(job.engine), &input, tables, &chosen, why);

	if (!status)
		return tables;
	assert_int_equal(status, -ENOTSUP);
	tables_unref(tables);
	return NULL;
}

static struct tables *route(const struct topology *topology, struct job job)
{
	struct error why;
	struct tables *tables = try_route(topology, job, &why);

	if (!tables)
		fail_msg("%s declined: %s", job.engine, why.text);
	struct walk_report walk = walk_all_pairs(tables, 0);

	assert_true(walk_is_sound(&walk));
	return tables;
}

static void assert_says(const struct topology *topology, struct job job, bool routes,
			const char *part)
{
	struct error why;
	struct tables *tables = try_route(topology, job, &why);

	assert_contains(why.text, part);
	assert_int_equal(tables != NULL, routes);
	tables_unref(tables);
}

/* A switch's port that leads to another switch, counting such ports over the whole fabric. */
static uint32_t nth_cable(const struct topology *topology, unsigned int place)
{
	for (uint32_t port = 0;; port++)
		if (topology_node_of(topology, port)->type == NODE_SWITCH &&
		    topology_peer_switch(topology, port) != NO_INDEX && !place--)
			return port;
}

static uint64_t count_detours(const struct tables *tables)
{
	struct analysis analysis;

	analysis_run(tables, NULL, 1, &analysis);
	uint64_t detours = analysis.detoured_pairs;

	analysis_clear(&analysis);
	return detours;
}

/* The share of pairs of end ports whose SL differs in other tables, or on the way back. */
static double share_of_other_sls(const struct tables *tables, const struct tables *other, bool back)
{
	const struct topology *topology = tables->topology;
	uint32_t count = topology->end_port_count, different = 0;

	for (uint32_t i = 0; i < count * count; i++) {
		uint32_t from = topology->end_ports[i / count], to = topology->end_ports[i % count];

		different += tables_path_sl(tables, from, topology->ports[to].lid, 0) !=
			     tables_path_sl(other, back ? to : from,
					    topology->ports[back ? from : to].lid, 0);
	}
	return (double)different / (count * count);
}

static void grids_are_found_from_shuffled_cables(void **state)
{
	static const struct {
		struct recipe recipe;
		const char *found;
	} cases[] = {
		{ { "torus", { 5, 5, 5, 1 }, .cut = 8 }, "a 5x5x5 torus" },
		{ { "torus", { 3, 3, 1 }, .cut = 1 }, "a 3x3 torus" },
		{ { "torus", { 4, 4, 1 }, .cut = 1 }, "a 2x2x2x2 mesh" },
		{ { "mesh", { 6, 6, 1 }, .cut = 1 }, "a 6x6 mesh" },
		{ { "hypercube", { 5, 1 }, .cut = 3 }, "a 2x2x2x2x2 mesh" },
	};

	for (size_t i = 0; i < 20 * ARRAY_SIZE(cases); i++) {
		struct recipe recipe = cases[i % ARRAY_SIZE(cases)].recipe;

		recipe.shuffle = true;
		recipe.seed = i;
		struct topology *topology = make_fabric(&recipe, 0);

		assert_says(topology, (struct job){ .engine = "dor" }, true,
			    cases[i % ARRAY_SIZE(cases)].found);
		topology_unref(topology);
	}
}

static void specialists_decline_other_shapes(void **state)
{
	struct topology *tree = FABRIC("fattree2", { 8 }), *random = FABRIC("random", { 60, 6, 1 });

	assert_says(tree, (struct job){ .engine = "dor" }, false, "no mesh");
	assert_says(random, (struct job){ .engine = "torus-2QoS", .vls = 8 }, false, "no mesh");
	assert_says(tree, (struct job){ .engine = "dragonfly", .vls = 8 }, false, "no groups");
	assert_says(random, (struct job){ .engine = "dragonfly", .vls = 8 }, false, "no groups");
	topology_unref(tree);
	topology_unref(random);
}

static void shortest_path_engines_take_no_detour(void **state)
{
	static const char *const engines[] = { "torus-2QoS", "dfsssp", "lash" };
	struct topology *topology = FABRIC("torus", { 6, 5, 1 });

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		struct tables *tables =
			route(topology, (struct job){ .engine = engines[i], .vls = 8 });
		struct multicast_router *router = multicast_router_create(tables, NULL);

		assert_int_equal(count_detours(tables), 0);
		assert_true(multicast_router_is_deadlock_free(router));
		if (strcmp(engines[i], "dfsssp") != 0)
			assert_true(share_of_other_sls(tables, tables, true) == 0);
		multicast_router_destroy(router);
		tables_unref(tables);
	}
	topology_unref(topology);
}

static void a_fat_tree_needs_no_vls(void **state)
{
	struct topology *topology = FABRIC("fattree3", { 6 });
	struct tables *plain = route(topology, (struct job){ .engine = "sssp" });
	struct tables *layered = route(topology, (struct job){ .engine = "dfsssp", .vls = 8 });

	assert_null(layered->vl_plan);
	assert_int_equal(count_detours(plain), 0);
	tables_unref(plain);
	tables_unref(layered);
	topology_unref(topology);
}

static void sls_outlast_a_cut(void **state)
{
	static const struct {
		const char *engine;
		bool keeps_all;
	} cases[] = {
		{ "torus-2QoS", true }, { "nue", true }, { "dfsssp", false }, { "lash", false }
	};
	struct topology *whole = FABRIC("torus", { 6, 5, 1 });

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct job job = { .engine = cases[i].engine, .vls = 8 };

		job.previous = route(whole, job);
		assert_non_null(job.previous->vl_plan->path_sls);
		for (unsigned int cable = 0; cable < 8; cable++) {
			struct topology *cut = topology_copy(whole);

			topology_cut(cut, nth_cable(cut, cable));
			struct tables *tables = route(cut, job);
			struct tables *forgetful =
				route(cut, (struct job){ .engine = job.engine, .vls = job.vls });
			double changed = share_of_other_sls(tables, job.previous, false);

			if (cases[i].keeps_all)
				assert_true(changed == 0);
			else
				assert_true(changed <
					    share_of_other_sls(forgetful, job.previous, false));
			tables_unref(forgetful);
			tables_unref(tables);
			topology_unref(cut);
		}
		tables_unref(job.previous);
	}
	topology_unref(whole);
}

static void dragonflies_are_safe_on_any_sl(void **state)
{
	struct topology *fabrics[] = {
		FABRIC("dragonfly", { 4, 2, 1 }),
		FABRIC("dragonfly", { 4, 4, 1 }),
		FABRIC("dragonfly+", { 3, 7, 1 }),
	};

	for (size_t i = 0; i < ARRAY_SIZE(fabrics); i++) {
		struct job job = { .engine = "dragonfly", .vls = 4, .qos_levels = 2 };
		struct tables *tables = route(fabrics[i], job);
		struct walk_report walk = walk_all_pairs_on_any_sl(tables);

		assert_true(walk_is_sound(&walk));
		assert_int_equal(walk.vls, 0xf);
		tables_unref(tables);
		topology_unref(fabrics[i]);
	}
}

static void a_lack_of_vls_is_explained(void **state)
{
	struct topology *topology = FABRIC("torus", { 5, 5, 5, 1 });
	struct job job = { .engine = "torus-2QoS" };

	assert_says(topology, job, false, "needs 2 VLs, and routing_vls allows 1");
	job.vls = 3;
	job.qos_levels = 2;
	assert_says(topology, job, false, "for each of 2 QoS levels");
	job.vls = 8;
	job.qos_levels = 4;
	assert_says(topology, job, false, "need 8 SLs, and each QoS level has 4");
	job.qos_levels = 1;
	topology->ports[nth_cable(topology, 5)].vls = 1;
	assert_says(topology, job, false, topology_label(topology, nth_cable(topology, 5)).text);
	assert_says(topology, (struct job){ .engine = "dfsssp", .vls = 8 }, false,
		    "at least 2 VLs");
	topology_unref(topology);
}

static bool share_a_cable(const struct tables *tables, uint32_t source, unsigned int lid)
{
	struct route first, second;

	assert_int_equal(tables_walk(tables, source, lid, &first), 0);
	assert_int_equal(tables_walk(tables, source, lid + 1, &second), 0);
	for (unsigned int i = 1; i + 1 < first.hops; i++)
		for (unsigned int k = 1; k + 1 < second.hops; k++)
			if (first.exits[i] == second.exits[k])
				return true;
	return false;
}

static void the_lids_of_a_port_take_disjoint_paths(void **state)
{
	static const struct {
		const char *engine;
		unsigned int most_percent_shared;
	} cases[] = { { "sssp", 0 }, { "lash", 0 }, { "nue", 10 } };
	struct topology *topology =
		make_fabric(&(struct recipe){ .shape = "fattree2", .sizes = { 12 } }, 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct tables *tables =
			route(topology, (struct job){ .engine = cases[i].engine, .vls = 8 });
		uint32_t count = topology->end_port_count, pairs = 0, shared = 0;

		for (uint32_t pair = 0; pair < count * count; pair++) {
			uint32_t from = topology->end_ports[pair / count],
				 to = topology->end_ports[pair % count];

			if (topology_is_host(topology, from) && topology_is_host(topology, to)) {
				pairs++;
				shared += share_a_cable(tables, from, topology->ports[to].lid);
			}
		}
		assert_in_range(100 * shared, 0, cases[i].most_percent_shared * pairs);
		tables_unref(tables);
	}
	topology_unref(topology);
}

static void a_slow_cable_carries_less(void **state)
{
	static const char *const engines[] = { "nue", "dfsssp" };
	/* The second has parallel cables. */
	struct topology *fabrics[] = { FABRIC("hypercube", { 4, 4 }),
				       FABRIC("fattree2", { 16, 4 }) };

	for (size_t i = 0; i < ARRAY_SIZE(fabrics) * ARRAY_SIZE(engines); i++) {
		struct topology *topology = topology_copy(fabrics[i / ARRAY_SIZE(engines)]);
		uint32_t slow = nth_cable(topology, 3);

		topology->ports[slow].lanes = topology->ports[topology->ports[slow].peer].lanes = 1;
		struct tables *tables =
			route(topology,
			      (struct job){ .engine = engines[i % ARRAY_SIZE(engines)], .vls = 8 });
		uint32_t *loads = analysis_link_loads(tables, 1);

		assert_in_range(2 * loads[slow], 0, analysis_max_load(tables, 1));
		free(loads);
		tables_unref(tables);
		topology_unref(topology);
	}
	topology_unref(fabrics[0]);
	topology_unref(fabrics[1]);
}

/* A pipe that nobody writes to stands for a file system that hangs. */
static void assert_declines_a_file_that_hangs(const struct topology *topology)
{
	char path[32];
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	assert_says(topology, (struct job){ .engine = "file", .tables_file = path }, false,
		    "hangs");
	close(ends[0]);
	close(ends[1]);
}

static void file_follows_guids_when_lids_change(void **state)
{
	const struct recipe recipe = { .shape = "random", .sizes = { 12, 4, 2 } };
	struct topology *before = make_fabric(&recipe, 0), *after = make_fabric(&recipe, 1);
	struct tables *written = route(before, (struct job){ .engine = "nue" });
	struct job job = { .engine = "file" };
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_says(after, job, false, "no file");
	job.tables_file = "/nonexistent/lfts.dump";
	assert_says(after, job, false, job.tables_file);
	assert_declines_a_file_that_hangs(after);
	dump_write_lfts(stream, written);
	fclose(stream);
	job.tables_file = test_file(text);
	struct tables *loaded = route(after, job);

	for (uint32_t i = 0; i < after->end_port_count; i++) {
		uint32_t port = after->end_ports[i];

		for (uint32_t at = 0; at < after->switch_count; at++)
			assert_int_equal(tables_port(loaded, at, after->ports[port].lid),
					 tables_port(written, at, before->ports[port].lid));
	}
	free(text);
	tables_unref(written);
	tables_unref(loaded);
	topology_unref(before);
	topology_unref(after);
}

/* The limits lie far below those of OpenSM's nue. */
static void the_standard_fabrics_are_balanced(void **state)
{
	static const struct {
		struct recipe recipe;
		const char *wide_engine;
		uint32_t one_vl, eight_vls;
	} cases[] = {
		{ { "torus", { 6, 6, 6, 2 }, .cut = 6 }, "nue", 1500, 1000 },
		{ { "dragonfly", { 8, 4, 4 }, .cut = 0 }, "auto", 2500, 1250 },
		{ { "random", { 256, 8, 4 }, .cut = 0 }, "nue", 2900, 2200 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct topology *topology = make_fabric(&cases[i].recipe, 0);
		struct tables *narrow = route(topology, (struct job){ .engine = "auto" });
		struct tables *wide =
			route(topology, (struct job){ .engine = cases[i].wide_engine, .vls = 8 });

		assert_null(narrow->vl_plan);
		assert_in_range(analysis_max_load(narrow, 1), 1, cases[i].one_vl);
		assert_in_range(analysis_max_load(wide, 1), 1, cases[i].eight_vls);
		tables_unref(narrow);
		tables_unref(wide);
		topology_unref(topology);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(grids_are_found_from_shuffled_cables),
		cmocka_unit_test(specialists_decline_other_shapes),
		cmocka_unit_test(shortest_path_engines_take_no_detour),
		cmocka_unit_test(a_fat_tree_needs_no_vls),
		cmocka_unit_test(sls_outlast_a_cut),
		cmocka_unit_test(dragonflies_are_safe_on_any_sl),
		cmocka_unit_test(a_lack_of_vls_is_explained),
		cmocka_unit_test(the_lids_of_a_port_take_disjoint_paths),
		cmocka_unit_test(a_slow_cable_carries_less),
		cmocka_unit_test(file_follows_guids_when_lids_change),
		cmocka_unit_test(the_standard_fabrics_are_balanced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
