/* Routes into a node that the manager cannot see must close no credit loop through it. */
#include "base/alloc.h"
#include "sm/plan/hidden_routes.h"
#include "tests/support/test.h"

enum { FIRST, MIDDLE, LAST, SWITCHES };
enum { BACK = 1, ONWARD, TO_HOST, PORTS = TO_HOST };
enum { HIDDEN_LID = 1, MOVING_LID };

/* Three switches in a row. A hidden one joins the free ports at both ends into a ring. */
static struct topology *row_of_switches(void)
{
	struct topology_builder *builder = topology_builder_create();

	for (int at = FIRST; at < SWITCHES; at++) {
		topology_builder_add(builder, &(struct node){ .guid = (uint64_t)at + 1,
							      .type = NODE_SWITCH,
							      .port_count = PORTS });
		topology_builder_port(builder, at, 0)->lid = (uint16_t)(10 + at);
		if (at != FIRST)
			topology_builder_link(builder, at - 1, ONWARD, at, BACK);
	}

	struct topology *topology = topology_builder_finish(builder);

	topology_index_lids(topology);
	return topology;
}

static void a_loop_is_found_that_only_a_mixture_closes(void **unused)
{
	struct topology *topology = row_of_switches();
	uint8_t *kinds = xcalloc(topology->port_count, 1);
	struct tables *before = tables_create(topology);

	kinds[topology_switch(topology, FIRST)->first_port + BACK] = EXIT_OPEN;
	kinds[topology_switch(topology, LAST)->first_port + ONWARD] = EXIT_OPEN;
	tables_row(before, MIDDLE)[HIDDEN_LID] = tables_row(before, LAST)[HIDDEN_LID] = ONWARD;

	struct tables *after = tables_copy(before);

	tables_row(before, FIRST)[MOVING_LID] = ONWARD;
	tables_row(before, MIDDLE)[MOVING_LID] = TO_HOST;
	tables_row(after, MIDDLE)[MOVING_LID] = ONWARD;
	assert_false(hidden_routes_may_loop_between(before, after, after, kinds));
	assert_true(hidden_routes_may_loop_between(before, before, after, kinds));
	tables_unref(before);
	tables_unref(after);
	topology_unref(topology);
	free(kinds);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loop_is_found_that_only_a_mixture_closes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
