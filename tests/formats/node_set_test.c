/* NODES: names, patterns and host lists. */
#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "fabric/node_set.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

enum { FIRST_GUID = 0x100000 };

static const char *const descriptions[] = {
	"MF0;spine01:MQM8700/U1",
	"MF0;spine02:MQM8700/U1",
	"c1 HCA-1",
	"c2 HCA-1",
	"c10 HCA-1",
	"c12 HCA-2",
	"c12 HCA-1",
	"c13 HCA-1",
	"c1-ib",
	"n01 a",
	"n02 a",
	"n20 a",
	"db",
	"db HCA-2",
	"web.example.org HCA-1",
	"rack 3, top",
	"odd[1-2]",
	"r1n1",
	"r1n2",
	"r2n1",
	"r2n2",
};

/* Each node has one end port, whose LID is its place in names, counting from 1. */
static struct topology *fabric_of(const char *const *names, size_t count)
{
	struct topology_builder *builder = topology_builder_create();

	for (size_t i = 0; i < count; i++) {
		struct node node = { .guid = FIRST_GUID + 16 * i, .port_count = 2 };

		node.type = strchr(names[i], ';') ? NODE_SWITCH : NODE_CA;
		snprintf(node.description, sizeof(node.description), "%s", names[i]);

		int handle = topology_builder_add(builder, &node);

		topology_builder_link(builder, handle, 1, handle, 2);
		topology_builder_port(builder, handle, node.type == NODE_CA)->lid =
			(uint16_t)(i + 1);
	}
	return topology_builder_finish(builder);
}

static int set_up(void **state)
{
	*state = fabric_of(descriptions, ARRAY_SIZE(descriptions));
	return 0;
}

static int tear_down(void **state)
{
	topology_unref(*state);
	return 0;
}

static void test_what_is_selected_and_in_which_order(void **state)
{
	static const char *const cases[][2] = {
		{ "c12", "c12 HCA-1|c12 HCA-2|" },
		{ "C12 hca-2", "c12 HCA-2|" },
		{ "n[20,01-02]", "n20 a|n01 a|n02 a|" },
		{ "n02, n01,n02,\n3\r\n", "n02 a|n01 a|c1 HCA-1|" },
		{ "c[1-12]*", "c1 HCA-1|c1-ib|c2 HCA-1|c10 HCA-1|c12 HCA-1|c12 HCA-2|" },
		{ "c[01-12]*", "c10 HCA-1|c12 HCA-1|c12 HCA-2|" },
		{ "n[0-1]*", "n01 a|n02 a|" },
		{ "c[12-13] HCA-1", "c12 HCA-1|c13 HCA-1|" },
		{ "r[1-2]n[2,1]", "r1n2|r1n1|r2n2|r2n1|" },
		{ "spine0[12]", "MF0;spine01:MQM8700/U1|MF0;spine02:MQM8700/U1|" },
		{ "n[20]", "n20 a|" },
		{ "*HCA-2", "c12 HCA-2|db HCA-2|" },
		{ "db", "db|db HCA-2|" },
		{ "web", "web.example.org HCA-1|" },
		{ "rack 3, top", "rack 3, top|" },
		{ "odd[1-2]", "odd[1-2]|" },
		{ "0x100030,fe80::10:21", "c2 HCA-1|c1 HCA-1|" },
	};
	const struct topology *topology = *state;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error names = { "" };
		struct node_set set;

		if (node_set_resolve(topology, cases[i], 1, 0, &set, &names))
			fail_msg("%s: %s", cases[i][0], names.text);
		for (size_t j = 0; j < set.node_count; j++)
			error_set(&names, 0, "%s%s|", names.text,
				  topology->nodes[set.nodes[j]].description);
		assert_string_equal(names.text, cases[i][1]);
		node_set_clear(&set);
	}
}

static void test_refusals_name_their_cause(void **state)
{
	static const struct {
		const char *text, *message;
		int code;
	} cases[] = {
		{ "n[01-04]", "lacks 2 of \"n[01-04]\", among them \"n03\"", -ENOENT },
		{ "n01,nosuch", "\"nosuch\"", -ENOENT },
		{ "x*", "\"x*\"", -ENOENT },
		{ "0x999999", "\"0x999999\"", -ENOENT },
		{ "c[12]", "as a host list and others as a shell pattern", -ENOTUNIQ },
		{ "n[02-01]", "rising ranges", -EINVAL },
		{ "n[01-]", "rising ranges", -EINVAL },
		{ " , ", "no node is named", -EINVAL },
		{ "n[1-99999999999]", "more than 262144", -E2BIG },
		{ "[1-999][1-999][1-999]x", "more than 262144", -E2BIG },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct node_set set;
		struct error error;

		assert_int_equal(node_set_resolve(*state, &cases[i].text, 1, 0, &set, &error),
				 cases[i].code);
		assert_contains(error.text, cases[i].message);
		assert_int_equal(set.node_count, 0);
	}
}

static void test_gaps_and_absent_guids_if_allowed(void **state)
{
	const char *words[] = { "n[01-04]", "0x999999", "a10001" };
	unsigned int flags = NODE_SET_MAY_HAVE_GAPS | NODE_SET_MAY_HAVE_ABSENT_GUIDS;
	struct node_set set;

	assert_int_equal(node_set_resolve(*state, words, 2, flags, &set, NULL), 0);
	assert_int_equal(set.node_count, 2);
	assert_int_equal(set.gap_count, 2);
	assert_string_equal(set.first_gap, "n03");
	assert_int_equal(set.absent_guid_count, 1);
	assert_int_equal(set.absent_guids[0], 0x999999);
	node_set_clear(&set);
	assert_int_equal(node_set_resolve(*state, words, 3, flags, &set, NULL), -ENOENT);
}

static void test_a_lid_is_one_port_and_a_name_all(void **state)
{
	const struct topology *topology = *state;
	const char *words[] = { "4", "c1" };
	struct node_set set;

	assert_int_equal(node_set_resolve(topology, words, 2, 0, &set, NULL), 0);
	assert_int_equal(set.end_port_count, 3);
	assert_int_equal(topology->ports[set.end_ports[0]].lid, 4);
	assert_int_equal(topology->ports[set.end_ports[2]].number, 2);
	node_set_clear(&set);
}

static void test_random_lists_give_their_numbers(void **state)
{
	enum { HOSTS = 3000, RANGES = 5 };
	static char texts[HOSTS][16];
	static const char *names[HOSTS];
	struct rng rng = { 1 };

	for (unsigned int i = 0; i < HOSTS; i++) {
		snprintf(texts[i], sizeof(texts[i]), "h%02u mlx5_0", i);
		names[i] = texts[i];
	}

	struct topology *topology = fabric_of(names, HOSTS);

	for (unsigned int round = 0; round < 50; round++) {
		uint32_t expected[HOSTS];
		bool is_listed[HOSTS] = { false };
		struct error list = { "h[" };
		struct node_set set;
		size_t count = 0;

		for (unsigned int range = 1; range <= RANGES; range++) {
			uint32_t first = rng_below(&rng, round % 2 ? 200 : HOSTS - 99);
			uint32_t last = first + rng_below(&rng, 99);

			error_set(&list, 0, "%s%02u-%02u%s", list.text, first, last,
				  range < RANGES ? "," :
				  round % 3	 ? "]" :
						   "]*");
			for (; first <= last; is_listed[first++] = true)
				if (!is_listed[first])
					expected[count++] = first;
		}
		assert_int_equal(
			node_set_resolve(topology, &(const char *){ list.text }, 1, 0, &set, NULL),
			0);
		assert_int_equal(set.node_count, count);
		assert_memory_equal(set.nodes, expected, count * sizeof(*expected));
		node_set_clear(&set);
	}
	topology_unref(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_is_selected_and_in_which_order),
		cmocka_unit_test(test_refusals_name_their_cause),
		cmocka_unit_test(test_gaps_and_absent_guids_if_allowed),
		cmocka_unit_test(test_a_lid_is_one_port_and_a_name_all),
		cmocka_unit_test(test_random_lists_give_their_numbers),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
