/* However many nodes are silent, slow, busy or lossy, routes between the others are mended soon. */
#include <stdio.h>

#include "base/alloc.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

enum trouble { SILENT, SLOW, BUSY, LOSSY };

static const char *const windows[] = { "", "max_wire_smps 4\n" };

static struct rig *running(const char *recipe, const char *options, unsigned int at_host)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	rig_start(rig, 0, rig_host(rig, at_host), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(10));
	return rig;
}

static uint32_t numbered(const struct rig *rig, const char *kind, unsigned int number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%02u", kind, number);
	return rig_node(rig, name);
}

static void afflict(struct rig *rig, uint32_t node, enum trouble trouble)
{
	struct lab_noise noise = { .busy = trouble == BUSY, .loss = trouble == LOSSY ? 0.6 : 0 };

	rig->excused[node] = true;
	lab_mute(rig->lab, node, trouble == SILENT);
	lab_slow_down(rig->lab, node, trouble == SLOW ? MILLISECONDS(300) : 0);
	lab_set_noise(rig->lab, node, &noise);
}

/* Every second host gets its link back, and does not answer as it should. */
static void boot_half_of_the_hosts(struct rig *rig, enum trouble trouble)
{
	for (unsigned int i = 1; i < topology_host_count(rig->topology); i += 2) {
		uint32_t node = rig->topology->ports[rig_host(rig, i)].node;

		lab_reboot_node(rig->lab, node, SECONDS(2));
		afflict(rig, node, trouble);
	}
	rig_run(rig, SECONDS(2));
}

/* The first spine carries the manager's directed routes. Each dies at another stage of the boot. */
static void lose_spines_beside(const char *recipe, enum trouble trouble)
{
	static const uint64_t pauses_us[] = { MILLISECONDS(3), MILLISECONDS(500), SECONDS(12) };

	for (size_t window = 0; window < ARRAY_SIZE(windows); window++) {
		struct rig *rig = running(recipe, windows[window], 0);

		boot_half_of_the_hosts(rig, trouble);
		for (unsigned int i = 0; i < ARRAY_SIZE(pauses_us); i++) {
			rig_run(rig, pauses_us[i]);
			lab_remove_node(rig->lab, numbered(rig, "spine", (i + 3) % 4));
			outside_assert_repaired(rig);
		}
		rig_destroy(rig);
	}
}

static void beside_16_and_256_hosts(enum trouble trouble)
{
	lose_spines_beside("fattree2 8", trouble);
	lose_spines_beside("fattree2 32", trouble);
}

static void beside_silent_hosts(void **state)
{
	beside_16_and_256_hosts(SILENT);
}

static void beside_slow_hosts(void **state)
{
	beside_16_and_256_hosts(SLOW);
}

static void beside_busy_hosts(void **state)
{
	beside_16_and_256_hosts(BUSY);
}

static void beside_lossy_hosts(void **state)
{
	beside_16_and_256_hosts(LOSSY);
}

static void beside_leaves_in_trouble(void **state)
{
	for (enum trouble trouble = SILENT; trouble <= LOSSY; trouble++) {
		struct rig *rig = running("fattree2 32", NULL, 0);

		for (unsigned int leaf = 1; leaf < 32; leaf += 2)
			afflict(rig, numbered(rig, "leaf", leaf), trouble);
		lab_remove_node(rig->lab, rig_node(rig, "spine03"));
		outside_assert_repaired(rig);
		rig_run(rig, SECONDS(15));
		lab_remove_node(rig->lab, rig_node(rig, "spine00"));
		outside_assert_repaired(rig);
		rig_destroy(rig);
	}
}

static void beside_a_spine_in_trouble_under_the_directed_routes(void **state)
{
	for (enum trouble trouble = SILENT; trouble <= LOSSY; trouble++) {
		struct rig *rig = running("fattree2 16", NULL, 0);

		afflict(rig, rig_node(rig, "spine00"), trouble);
		rig_run(rig, SECONDS(1));
		lab_remove_node(rig->lab, rig_node(rig, "spine03"));
		outside_assert_repaired(rig);
		/* Only the leaves need new routes for a cable of that spine itself. */
		lab_unlink(rig->lab, rig_port(rig, "leaf05", 9));
		outside_assert_repaired(rig);
		rig_destroy(rig);
	}
}

static void split_in_halves(struct rig *rig, uint64_t pause_us)
{
	for (unsigned int leaf = 0; leaf < 32; leaf++) {
		for (unsigned int spine = 0; spine < 16; spine++) {
			if ((leaf >= 16) == (spine >= 8))
				continue;
			lab_unlink(rig->lab,
				   rig->topology->nodes[numbered(rig, "leaf", leaf)].first_port +
					   17 + spine);
			rig_run(rig, pause_us);
		}
	}
}

static void in_the_managers_half_after_a_split(void **state)
{
	static const uint64_t pauses_us[] = { 0, 100, 1000, 4000 };

	for (size_t i = 0; i < ARRAY_SIZE(pauses_us); i++) {
		struct rig *rig = running("fattree2 32", NULL, 511);

		split_in_halves(rig, pauses_us[i]);
		outside_assert_repaired(rig);
		rig_destroy(rig);
	}
}

static void during_a_sweep_a_reload_and_a_hung_disk(void **state)
{
	struct rig *rig = running("fattree2 16", NULL, 0);
	struct error error;

	loop_virtual_set_job_time(rig->loop, LOOP_STORE, SECONDS(100));
	for (unsigned int i = 1; i < topology_host_count(rig->topology); i += 2)
		afflict(rig, rig->topology->ports[rig_host(rig, i)].node, SILENT);
	manager_sweep(rig->managers[0]);
	rig_run(rig, MILLISECONDS(20));
	lab_remove_node(rig->lab, rig_node(rig, "spine03"));
	outside_assert_repaired(rig);

	/* It has something to write to every host, and something to store. */
	assert_int_equal(
		rig_reload(
			rig, 0,
			&(struct rig_files){
				.options = "subnet_timeout 17\n",
				.partitions = "Default=0x7fff: ALL=full;\nblue=0x20: ALL=full;\n" },
			&error),
		0);
	rig_run(rig, MILLISECONDS(20));
	lab_remove_node(rig->lab, rig_node(rig, "spine04"));
	outside_assert_repaired(rig);
	rig_destroy(rig);
}

static void a_host_that_boots_beside_256_silent_ones_comes_up(void **state)
{
	struct rig *rig = running("fattree2 32", NULL, 0);

	boot_half_of_the_hosts(rig, SILENT);
	rig_run(rig, SECONDS(5));
	lab_reboot_node(rig->lab, rig_node(rig, "node00400"), MILLISECONDS(100));
	rig_run(rig, MILLISECONDS(101));
	outside_assert_repaired(rig);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(beside_silent_hosts),
		cmocka_unit_test(beside_slow_hosts),
		cmocka_unit_test(beside_busy_hosts),
		cmocka_unit_test(beside_lossy_hosts),
		cmocka_unit_test(beside_leaves_in_trouble),
		cmocka_unit_test(beside_a_spine_in_trouble_under_the_directed_routes),
		cmocka_unit_test(in_the_managers_half_after_a_split),
		cmocka_unit_test(during_a_sweep_a_reload_and_a_hung_disk),
		cmocka_unit_test(a_host_that_boots_beside_256_silent_ones_comes_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
