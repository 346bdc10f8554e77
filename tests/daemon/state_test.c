/* Restarts, keys, and stores that are full or damaged. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/support/files.h"
#include "tests/support/outside.h"
#include "tests/support/test.h"

static struct rig *running(const char *options)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 6"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(5));
	lab_record_reset(rig->lab);
	return rig;
}

static void put_file(struct rig *rig, const char *name, const char *text)
{
	assert_int_equal(rig->stores[0]->save(rig->stores[0], name, text, NULL), 0);
}

static void restart_and_settle(struct rig *rig)
{
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(20));
}

static void reload(struct rig *rig, const char *options)
{
	struct error error;

	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ .options = options }, &error), 0);
	rig_run(rig, SECONDS(10));
}

static unsigned int problems_of_kind(const struct rig *rig, const char *kind)
{
	return outside_problems(rig, 0, kind, NULL);
}

static void a_restart_changes_no_lid_and_no_table(void **state)
{
	struct rig *rig = running("qos true\nlmc 1\n");
	uint16_t *lids = rig_lids(rig);

	lab_unlink(rig->lab, rig_port(rig, "p02-leaf01", 5));
	lab_unlink(rig->lab, rig_host(rig, 53));
	rig_run(rig, SECONDS(10));
	lab_record_reset(rig->lab);
	restart_and_settle(rig);
	assert_int_equal(lab_record(rig->lab)->sets, rig_sets(rig, UMAD_SM_ATTR_PORT_INFO));
	assert_string_equal(manager_status(rig->managers[0]).engine, "ftree");
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static void lids_survive_a_power_cut_even_for_hosts_that_return_late(void **state)
{
	struct rig *rig = running(NULL);
	uint16_t *lids = rig_lids(rig);
	uint32_t late = rig_host(rig, 1);

	rig_kill(rig, 0);
	for (uint32_t node = 0; node < rig->topology->node_count; node++)
		lab_reboot_node(rig->lab, node, SECONDS(1));
	lab_unlink(rig->lab, late);
	rig_run(rig, SECONDS(2));
	restart_and_settle(rig);
	lab_relink(rig->lab, late);
	rig_settle(rig, SECONDS(5));
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static void a_damaged_lid_file_is_set_aside_and_the_fabrics_lids_adopted(void **state)
{
	struct rig *rig = running(NULL);
	uint16_t *lids = rig_lids(rig);
	char *kept;

	rig_kill(rig, 0);
	put_file(rig, "lids.json", "{\"version\": 1, \"ports\": [{\"gu");
	put_file(rig, "lids.json.copy", "");
	restart_and_settle(rig);
	assert_int_equal(rig_events(rig, 0, "state_lost"), 1);
	assert_int_equal(problems_of_kind(rig, "state_lost"), 1);
	reload(rig, NULL);
	assert_int_equal(problems_of_kind(rig, "state_lost"), 0);
	rig_assert_lids_kept(rig, lids);
	assert_non_null(strstr(rig_log(rig), "lids.json is damaged"));
	assert_int_equal(rig->stores[0]->load(rig->stores[0], "lids.json.damaged", &kept, NULL), 0);
	free(kept);
	free(lids);
	rig_destroy(rig);
}

/* Files as the first release writes them. Every later one has to read these. */
static void version_one_files_are_read(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t host = rig_host(rig, 1), spine = rig_node(rig, "spine01");
	struct port_info *locked = lab_tamper_port_info(rig->lab, host);

	put_file(
		rig, "lids.json",
		"{\"version\": 1, \"ports\": [{\"guid\": \"0x0002c90300000021\", \"lid\": 77, \"lmc\": 0}]}");
	put_file(
		rig, "keys.json",
		"{\"version\": 1, \"keys\": [{\"m_key\": \"0x00000000000000ab\", \"per_port\": false}]}");
	put_file(rig, "drains.json",
		 "{\"version\": 1, \"drains\": [{\"guid\": \"0x0002c90200000060\", \"port\": 0}]}");
	put_file(rig, "policy.json",
		 "{\"version\": 1, \"had_partition_file\": false, \"partitions_held\": false, "
		 "\"routing_digest\": \"0x0000000000000000\"}");
	locked->m_key = 0xab;
	locked->m_key_protection = 2;
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(lab_port_info(rig->lab, host)->lid, 77);
	assert_int_equal(lab_port_info(rig->lab, host)->m_key, 0);
	for (unsigned int i = 2; i < 8; i++) {
		uint32_t leaf = rig_node(rig, "leaf00");
		uint8_t exit =
			lab_lft(rig->lab, leaf, lab_port_info(rig->lab, rig_host(rig, i))->lid);

		assert_int_not_equal(
			rig->topology->ports[lab_peer(rig->lab, rig_port(rig, "leaf00", exit))]
				.node,
			spine);
	}
	assert_null(strstr(rig_log(rig), "damaged"));
	rig_destroy(rig);
}

static void the_good_lines_of_a_guid2lid_are_used(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	char *options =
		xasprintf("guid2lid_file %s\n", test_file("0x0002c90300000021 0x0070 0x0070\n"
							  "0x0002c90300000021 0x0071 0x0071\n"
							  "0x0002c90300000031 0x0070 0x0070\n"
							  "0x0002c9030000004? 0x0072 0x0072\n"
							  "0x0002c90300000051 0x0073 0x0073\n"
							  "0x0002c90300000061 0x074"));

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 1))->lid, 0x70);
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 4))->lid, 0x73);
	assert_int_not_equal(lab_port_info(rig->lab, rig_host(rig, 5))->lid, 0x74);
	assert_contains(rig_log(rig), ":2: this GUID is also on line 1; the line is ignored");
	assert_contains(rig_log(rig), ":3: this LID is also on line 1");
	assert_contains(rig_log(rig), ":4: \"0x0002c9030000004?\": expected a GUID");
	assert_contains(rig_log(rig), ":6: the file ends in the middle of a LID");
	free(options);
	rig_destroy(rig);
}

static void state_that_cannot_be_trusted_stops_the_start(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	struct error error;

	put_file(rig, "lids.json", "{\"version\": 2}");
	assert_int_equal(rig_try_start(rig, 0, rig_host(rig, 0), NULL, &error), -EPROTO);
	put_file(rig, "keys.json", "{\"version\": 1, \"keys\": [{\"m_key\": \"0x5ec2e7");
	assert_int_equal(rig_try_start(rig, 0, rig_host(rig, 0), NULL, &error), -EBADMSG);
	assert_non_null(strstr(error.text, "keys.json"));
	assert_null(strstr(error.text, "5ec2e7"));
	rig_destroy(rig);
}

static unsigned int ports_with_key(const struct rig *rig, uint64_t key)
{
	unsigned int count = 0;

	for (uint32_t i = 0; i < rig->topology->end_port_count; i++)
		count += lab_port_info(rig->lab, rig->topology->end_ports[i])->m_key == key;
	return count;
}

static void with_a_full_disk_the_fabric_comes_up_and_the_key_waits(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree3 6"), NULL);
	uint32_t all = rig->topology->end_port_count;

	store_memory_fail_saves(rig->stores[0], -ENOSPC);
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = "m_key 0x5ec2e7\n" });
	rig_run(rig, SECONDS(20));
	assert_int_equal(lab_inactive_ports(rig->lab), 0);
	assert_int_equal(ports_with_key(rig, 0), all);
	assert_true(problems_of_kind(rig, "state_unsaved") >= 2);
	uint16_t *lids = rig_lids(rig);

	store_memory_fail_saves(rig->stores[0], 0);
	rig_run(rig, SECONDS(20));
	assert_int_equal(ports_with_key(rig, 0x5ec2e7), all);
	restart_and_settle(rig);
	rig_assert_lids_kept(rig, lids);
	free(lids);
	rig_destroy(rig);
}

static void reboot_host(struct rig *rig, unsigned int position)
{
	lab_reboot_node(rig->lab, rig->topology->ports[rig_host(rig, position)].node, SECONDS(1));
	rig_run(rig, SECONDS(10));
	assert_int_equal(lab_inactive_ports(rig->lab), 0);
}

static void with_a_full_disk_a_rebooted_host_gets_the_stored_key(void **state)
{
	struct rig *rig = running("m_key 0x1234\n");
	uint32_t all = rig->topology->end_port_count;

	store_memory_fail_saves(rig->stores[0], -ENOSPC);
	reload(rig, "m_key 0x5678\n");
	reboot_host(rig, 11);
	assert_int_equal(ports_with_key(rig, 0x1234), all);
	rig_restart(rig, 0);
	reboot_host(rig, 12);
	assert_int_equal(ports_with_key(rig, 0x1234), all);
	store_memory_fail_saves(rig->stores[0], 0);
	rig_run(rig, SECONDS(20));
	assert_int_equal(ports_with_key(rig, 0x5678), all);

	/* A key that was given up does not come back. */
	reload(rig, NULL);
	store_memory_fail_saves(rig->stores[0], -ENOSPC);
	reload(rig, "m_key 0x9abc\n");
	assert_int_equal(ports_with_key(rig, 0), all);
	rig_destroy(rig);
}

static void keys_are_changed_and_removed_through_lost_replies_and_kills(void **state)
{
	struct rig *rig =
		running("m_key 0x5ec2e7\nm_key_protection_level 2\nm_key_lease_period 0\n");
	uint32_t all = rig->topology->end_port_count;
	struct rig_files second = { .options = "m_key 0xc0ffee\nm_key_protection_level 3\n" };
	struct error error;

	assert_int_equal(ports_with_key(rig, 0x5ec2e7), all);
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 5))->m_key_protection, 2);
	lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .reply_loss = 0.2 });
	assert_int_equal(rig_reload(rig, 0, &second, &error), 0);
	while (ports_with_key(rig, 0xc0ffee) < all / 3 && loop_now_us(rig->loop) < SECONDS(60))
		rig_run(rig, 20);
	assert_true(ports_with_key(rig, 0x5ec2e7) > 0);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(120));
	lab_set_noise(rig->lab, NO_INDEX, NULL);
	rig_settle(rig, SECONDS(30));
	assert_int_equal(ports_with_key(rig, 0xc0ffee), all);

	reload(rig, NULL);
	assert_int_equal(ports_with_key(rig, 0), all);
	assert_null(strcasestr(rig_log(rig), "5ec2e7"));
	assert_null(strcasestr(rig_log(rig), "c0ffee"));
	rig_destroy(rig);
}

static void cut_file_short(struct rig *rig, const char *name)
{
	char *text;

	assert_int_equal(rig->stores[0]->load(rig->stores[0], name, &text, NULL), 0);
	text[strlen(text) / 2] = '\0';
	put_file(rig, name, text);
	free(text);
}

static unsigned int routes_through(const struct rig *rig, uint32_t port)
{
	const struct port *place = &rig->topology->ports[port];
	unsigned int count = 0;

	for (unsigned int host = 0; host < topology_host_count(rig->topology); host++)
		count +=
			lab_lft(rig->lab, place->node,
				lab_port_info(rig->lab, rig_host(rig, host))->lid) == place->number;
	return count;
}

static void damaged_files_lose_no_lid_key_or_drain(void **state)
{
	struct rig *rig = running("m_key 0x1234\nm_key_protection_level 2\n");
	uint32_t drained = rig_port(rig, "p02-leaf01", 5), absent = rig_host(rig, 9);
	uint16_t *lids = rig_lids(rig);

	assert_true(routes_through(rig, drained) > 0);
	assert_int_equal(
		rig_drain(rig->managers[0], topology_place(rig->topology, drained), true, NULL), 0);
	rig_run(rig, SECONDS(5));
	rig_kill(rig, 0);
	lab_reboot_node(rig->lab, rig->topology->ports[rig_host(rig, 2)].node, SECONDS(60));
	lab_reboot_node(rig->lab, rig->topology->ports[absent].node, SECONDS(40));
	cut_file_short(rig, "lids.json");
	cut_file_short(rig, "keys.json");
	cut_file_short(rig, "drains.json");

	/* The first start cannot mend the files, and must leave the second what it needs. */
	store_memory_fail_saves(rig->stores[0], -ENOSPC);
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = "m_key 0x5678\n" });
	rig_run(rig, SECONDS(5));
	store_memory_fail_saves(rig->stores[0], 0);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(70));
	assert_int_equal(manager_rebalance(rig->managers[0], NULL), 0);
	rig_settle(rig, SECONDS(20));
	rig_assert_lids_kept(rig, lids);
	assert_int_equal(ports_with_key(rig, 0x5678), rig->topology->end_port_count);
	assert_int_equal(routes_through(rig, drained), 0);
	assert_int_equal(rig_events(rig, 0, "state_recovered"), 6);
	assert_int_equal(problems_of_kind(rig, "state_lost"), 0);
	restart_and_settle(rig);
	assert_int_equal(rig_events(rig, 0, "state_recovered"), 6);
	free(lids);
	rig_destroy(rig);
}

static void a_file_from_before_copies_gets_one_at_the_start(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	put_file(
		rig, "lids.json",
		"{\"version\": 1, \"ports\": [{\"guid\": \"0x0002c90300000021\", \"lid\": 77, \"lmc\": 0}]}");
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_kill(rig, 0);
	cut_file_short(rig, "lids.json");
	restart_and_settle(rig);
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 1))->lid, 77);
	rig_destroy(rig);
}

static void each_port_can_have_a_key_of_its_own(void **state)
{
	const char *options = "m_key 0x5ec2e7\nm_key_per_port true\nm_key_protection_level 1\n";
	struct rig *rig = running(options);
	uint64_t key = lab_port_info(rig->lab, rig_host(rig, 7))->m_key;

	assert_int_equal(ports_with_key(rig, key), 1);
	assert_int_equal(ports_with_key(rig, 0x5ec2e7) + ports_with_key(rig, 0), 0);
	rig_kill(rig, 0);
	rig_start(rig, 1, rig_host(rig, 20), &(struct rig_files){ .options = options });
	assert_true(rig_settle(rig, SECONDS(10)) < SECONDS(1));
	assert_int_equal(lab_port_info(rig->lab, rig_host(rig, 7))->m_key, key);
	rig_destroy(rig);
}

static void another_engine_takes_effect_on_reload_and_on_restart(void **state)
{
	struct rig *rig = running(NULL);

	reload(rig, "routing_engine nue\n");
	rig_settle(rig, SECONDS(30));
	assert_true(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) > 0);
	rig_run(rig, SECONDS(1));
	rig_kill(rig, 0);
	lab_record_reset(rig->lab);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(30));
	assert_true(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) > 0);
	assert_string_equal(manager_status(rig->managers[0]).engine, "ftree");
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_changes_no_lid_and_no_table),
		cmocka_unit_test(lids_survive_a_power_cut_even_for_hosts_that_return_late),
		cmocka_unit_test(a_damaged_lid_file_is_set_aside_and_the_fabrics_lids_adopted),
		cmocka_unit_test(version_one_files_are_read),
		cmocka_unit_test(the_good_lines_of_a_guid2lid_are_used),
		cmocka_unit_test(state_that_cannot_be_trusted_stops_the_start),
		cmocka_unit_test(with_a_full_disk_the_fabric_comes_up_and_the_key_waits),
		cmocka_unit_test(with_a_full_disk_a_rebooted_host_gets_the_stored_key),
		cmocka_unit_test(keys_are_changed_and_removed_through_lost_replies_and_kills),
		cmocka_unit_test(damaged_files_lose_no_lid_key_or_drain),
		cmocka_unit_test(a_file_from_before_copies_gets_one_at_the_start),
		cmocka_unit_test(each_port_can_have_a_key_of_its_own),
		cmocka_unit_test(another_engine_takes_effect_on_reload_and_on_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
