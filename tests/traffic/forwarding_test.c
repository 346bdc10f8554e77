/* Packed forwarding tables give the entries of the tables that they were made from. */
#include "base/alloc.h"
#include "tests/traffic/trial.h"
#include "traffic/forwarding.h"

static void check_entries(const struct tables *tables, bool is_packed)
{
	struct forwarding forwarding;
	size_t wrong = 0;

	forwarding_init(&forwarding, tables);
	assert_int_equal(forwarding.blocks != NULL, is_packed);
	for (uint32_t at = 0; at < tables->topology->switch_count; at++)
		for (uint16_t lid = 0; lid < tables->stride; lid++)
			wrong += *forwarding_entry(&forwarding, at, lid) !=
				 tables_port(tables, at, lid);
	assert_int_equal(wrong, 0);
	forwarding_clear(&forwarding);
}

/* Blocks that differ only in their last three bytes, and that repeat after so many. */
static void check_different_blocks(size_t different, bool is_packed)
{
	struct topology topology = { .switch_count = 600 };
	struct tables tables = { .topology = &topology, .stride = 128 * LFT_BLOCK_LIDS };
	size_t count = (size_t)topology.switch_count * tables.stride / LFT_BLOCK_LIDS;

	tables.ports = xcalloc(count, LFT_BLOCK_LIDS);
	for (size_t i = 0; i < count; i++)
		for (unsigned int byte = 0; byte < 3; byte++)
			tables.ports[(i + 1) * LFT_BLOCK_LIDS - 1 - byte] =
				(uint8_t)(i % different >> 8 * byte);
	check_entries(&tables, is_packed);
	free(tables.ports);
}

static void routed_tables_are_packed(void **state)
{
	struct trial *trial = *state;

	trial_build(trial, "fattree3 8", "ftree", 1);
	check_entries(trial->tables, true);
}

static void tables_with_too_many_blocks_are_read_in_place(void **state)
{
	check_different_blocks(UINT16_MAX, true);
	check_different_blocks(UINT16_MAX + 1, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(routed_tables_are_packed, trial_set_up,
						trial_tear_down),
		cmocka_unit_test(tables_with_too_many_blocks_are_read_in_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
