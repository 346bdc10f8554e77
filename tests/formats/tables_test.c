#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#define LEAF "Unicast lids [0x0-0x2] of switch Lid 3 guid 0x0002c90200000010 (leaf00):\n"
#define SPINE "Unicast lids [0-2] of switch Lid 5 guid 0x0002c90200000030 ('spine00'):\n"
#define TO_HOST "0x0002 001 : (Channel Adapter portguid 0x0002c90300000011: 'node00000 HCA-1')\n"

static struct topology *generate(struct recipe recipe)
{
	struct topology *topology = NULL;

	assert_int_equal(generate_fabric(&recipe, &topology, NULL), 0);
	return topology;
}

static struct tables *random_tables(const struct topology *topology, struct rng *rng)
{
	struct tables *tables = tables_create(topology);
	struct vl_plan *plan = tables->vl_plan = xcalloc(1, sizeof(*plan));

	plan->vls = plan->sls_per_level = 8;
	plan->qos_levels = 1;
	plan->path_sls = xcalloc(topology->switch_count, tables->stride);
	plan->port_classes = xcalloc(topology->port_count, 1);
	for (uint32_t row = 0; row < topology->switch_count; row++)
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
			if (topology_find_lid(topology, lid) != NO_INDEX) {
				tables_row(tables, row)[lid] = (uint8_t)(250 + rng_below(rng, 9));
				plan->path_sls[row * tables->stride + lid] = rng_next(rng) & 7;
			}
	for (uint32_t port = 0; port < topology->port_count; port++)
		plan->port_classes[port] = (uint8_t)rng_below(rng, 4);
	for (unsigned int i = 0; i < 4 * 4; i++)
		plan->maps[i / 4][i % 4] = rng_next(rng) & 0x7777777777777777U;
	return tables;
}

static void assert_same_maps(const struct tables *a, const struct tables *b)
{
	for (uint32_t index = 0; index < a->topology->switch_count; index++) {
		const struct node *node = topology_switch(a->topology, index);
		uint32_t last = node->first_port + node->port_count;

		for (uint32_t input = node->first_port; input <= last; input++)
			for (uint32_t output = node->first_port; output <= last; output++)
				assert_int_equal(vl_plan_map(a->vl_plan, input, output),
						 vl_plan_map(b->vl_plan, input, output));
	}
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void test_a_folder_gives_lids_routes_and_vls_back(void **state)
{
	struct topology *blank =
		generate((struct recipe){ .shape = "torus", .sizes = { 3, 3, 2 } });
	struct topology *addressed = topology_copy(blank);
	char *folder = mkdtemp(xstrdup(P_tmpdir "/ibsm-test.XXXXXX"));
	const char *path = folder;

	lids_assign(addressed, &(struct lid_rules){ .lmc = 2 });
	for (uint64_t seed = 1; seed <= 5; seed++) {
		struct tables *written = random_tables(addressed, &(struct rng){ seed }),
			      *read = NULL;
		size_t size = (size_t)blank->switch_count * written->stride;

		print_message("seed %u\n", (unsigned int)seed);
		assert_int_equal(dump_write_folder(folder, written, NULL), 0);
		assert_int_equal(dump_read_tables(blank, &path, 1, NULL, &read, NULL), 0);
		assert_true(topology_routes_alike(read->topology, addressed));
		assert_memory_equal(read->ports, written->ports, size);
		assert_memory_equal(read->vl_plan->path_sls, written->vl_plan->path_sls, size);
		assert_same_maps(read, written);
		tables_unref(written);
		tables_unref(read);
	}
	nftw(folder, remove_entry, 4, FTW_DEPTH);
	free(folder);
	topology_unref(blank);
	topology_unref(addressed);
}

static void test_tables_of_an_earlier_fabric(void **state)
{
	struct topology *topology =
		generate((struct recipe){ .shape = "fattree2", .sizes = { 2 } });
	const char *path = test_file(
		LEAF
		"0x0001 002 : (Channel Adapter portguid 0x0002c903000000f1: 'gone')\n" TO_HOST
		"Unicast lids [0-2] of switch Lid 9 guid 0x0002c902000000f0 ('gone'):\n" TO_HOST);
	struct kept_warnings kept;
	struct tables *tables = NULL;

	assert_int_equal(dump_read_tables(topology, &path, 1, keep_warnings(&kept), &tables, NULL),
			 0);
	assert_int_equal(topology_find_lid(tables->topology, 1), NO_INDEX);
	assert_int_equal(topology_find_lid(tables->topology, 2),
			 topology_find_end_port(topology, 0x0002c90300000011));
	assert_int_equal(tables->topology->top_lid, 6);
	assert_int_equal(tables_port(tables, 0, 2), 1);
	assert_int_equal(tables_port(tables, 0, 3), NO_ROUTE);
	assert_null(tables->vl_plan);
	assert_contains(kept.text, "switches without a table: 2");
	assert_contains(kept.text, "not in the fabric: 1");
	assert_contains(kept.text, "no LID in the tables: 4");
	tables_unref(tables);
	topology_unref(topology);
}

static void test_ibsim_renumbers_port_guids(void **state)
{
	const char *dump =
		test_file("Switch 2 \"S-0002c90200000010\"\n[1] \"H-0002c90300000010\"[1]\n"
			  "Ca 1 \"H-0002c90300000010\"\n"
			  "[1](2c90300000010) \"S-0002c90200000010\"[1]\n");
	const char *path = test_file(LEAF TO_HOST);
	struct topology *topology = NULL;
	struct tables *tables = NULL;

	assert_int_equal(dump_read_topology(dump, NULL, &topology, NULL), 0);
	assert_int_equal(dump_read_tables(topology, &path, 1, NULL, &tables, NULL), 0);
	assert_int_equal(topology_find_lid(tables->topology, 2),
			 topology_find_end_port(topology, 0x0002c90300000010));
	tables_unref(tables);
	topology_unref(topology);
}

static void test_bad_tables_name_their_line(void **state)
{
	static const char *const cases[][2] = {
		{ LEAF "0x0001 001\n", ":2: the table stops at LID 1 of 2" },
		{ LEAF "0x0002 00", ":2: the file is cut short" },
		{ LEAF TO_HOST "0x0002 002\n", ":3: this switch already sends LID 2 to port 1" },
		{ LEAF TO_HOST SPINE "0x0002 001 # portguid 0x21: ''\n", ":4: LID 2 belongs to" },
		{ LEAF "0x0002 300\n", ":2: expected a port number" },
		{ LEAF "0xc000 001\n", ":2: 0xc000 is not a unicast LID" },
		{ TO_HOST, ":1: this entry follows no switch's heading" },
		{ "Unicast lids [0-0] of switch Lid 1 guid 0x99 ('x'):\n", "of another fabric" },
		{ "0x0002c90200000010 2 16\n", ":1: expected a unicast LID and an SL" },
		{ "", "no tables found" },
	};
	struct topology *topology =
		generate((struct recipe){ .shape = "fattree2", .sizes = { 2 } });
	struct tables *tables;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *path = test_file(cases[i][0]);

		assert_int_equal(dump_read_tables(topology, &path, 1, NULL, &tables, &error),
				 -EINVAL);
		assert_contains(error.text, cases[i][1]);
	}
	topology_unref(topology);
}

/* Such a file is read past the page cache, where the file system allows that. */
static const char *file_on_disk(const char *text, size_t size)
{
	const char *path = test_file_of_bytes(text, size);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	assert_int_equal(fdatasync(fd), 0);
	assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
	close(fd);
	return path;
}

static void test_a_large_file_gives_its_routes_or_names_its_bad_line(void **state)
{
	struct topology *topology =
		generate((struct recipe){ .shape = "fattree3", .sizes = { 16 } });
	struct error error;
	char *text, expected[32];
	size_t size, line_number = 1;

	lids_assign(topology, &(struct lid_rules){ 0 });

	struct tables *written = random_tables(topology, &(struct rng){ 1 }), *read = NULL;
	FILE *stream = open_memstream(&text, &size);

	/* The first tables have gaps, and the others long runs of lines. */
	for (uint32_t row = 2; row < topology->switch_count; row++)
		for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
			tables_row(written, row)[lid] %= NO_ROUTE;
	dump_write_lfts(stream, written);
	fclose(stream);
	assert_true(size > 20U << 20);

	const char *path = file_on_disk(text, size);

	assert_int_equal(dump_read_tables(topology, &path, 1, NULL, &read, &error), 0);
	assert_memory_equal(read->ports, written->ports,
			    (size_t)topology->switch_count * written->stride);

	char *bad = strstr(text + size / 2, "\n0x0400 ") + strlen("\n0x0400 ");

	*bad = ';';
	for (const char *at = text; at < bad; at++)
		line_number += *at == '\n';
	path = file_on_disk(text, size);
	assert_int_equal(dump_read_tables(topology, &path, 1, NULL, &read, &error), -EINVAL);
	snprintf(expected, sizeof(expected), ":%zu: expected a port", line_number);
	assert_contains(error.text, expected);
	free(text);
	tables_unref(read);
	tables_unref(written);
	topology_unref(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_folder_gives_lids_routes_and_vls_back),
		cmocka_unit_test(test_tables_of_an_earlier_fabric),
		cmocka_unit_test(test_ibsim_renumbers_port_guids),
		cmocka_unit_test(test_bad_tables_name_their_line),
		cmocka_unit_test(test_a_large_file_gives_its_routes_or_names_its_bad_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
