/*
 * Virtual ports: activation, LIDs, routes and keys, judged by what the lab's devices hold. With
 * IBSM_TEST_LONG set, the tenants' test has 1,000 hosts with 16 functions each.
 */
#include <inttypes.h>
#include <time.h>

#include "base/alloc.h"
#include "mad/virtualization.h"
#include "tests/support/files.h"
#include "tests/support/job_mix.h"
#include "tests/support/test.h"
#include "tests/support/vport_rig.h"

enum { FUNCTIONS = 256, TENANTS = 4 };

#define TENANT_OF(number) ((uint16_t)(FIRST_FUNCTION_TENANT + (number) % TENANTS))

static char *partitions;

static void start(struct rig *rig, unsigned int which, const char *options)
{
	rig_start(rig, which, rig_host(rig, which),
		  &(struct rig_files){ options, partitions, NULL });
}

static struct rig *running(const char *recipe)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	start(rig, 0, VIRTUALIZING);
	rig_settle_vports(rig, SECONDS(10));
	return rig;
}

static void reload(struct rig *rig, const char *options, const char *policy)
{
	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ options, policy, NULL }, NULL), 0);
}

static void nothing_is_enabled_by_default(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t vport = rig_add_function(rig, 1, 0, false);

	start(rig, 0, NULL);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_port_info(rig->lab, vport)->state, PORT_DOWN);
	assert_int_equal(rig_sets(rig, VENDOR_ATTR_VIRTUALIZATION_INFO), 0);

	reload(rig, VIRTUALIZING, partitions);
	rig_settle_vports(rig, SECONDS(5));
	assert_true(lab_carries_data(rig->lab, vport));
	assert_int_equal(rig_events(rig, 0, "vport_up"), 1);

	reload(rig, "virt_enabled 1\n", partitions);
	rig_settle_vports(rig, SECONDS(5));
	assert_false(lab_carries_data(rig->lab, vport));
	assert_int_equal(rig_events(rig, 0, "vport_down"), 1);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

struct crowd {
	unsigned int count, tenants;
	uint32_t *vports;
	uint16_t *lids;
};

/* The tables are judged for all. This adds packets: to its own tenant, and to each other one. */
static void assert_tenants_apart(const struct rig *rig, const struct crowd *crowd)
{
	for (unsigned int i = 0; i < crowd->count; i++) {
		uint16_t own = (uint16_t)(FIRST_FUNCTION_TENANT + i % crowd->tenants);
		unsigned int other =
			(i + 1 + i / crowd->tenants % (crowd->tenants - 1)) % crowd->count;
		uint32_t vport = crowd->vports[i];

		assert_int_equal(rig_lid(rig, vport), crowd->lids[i]);
		assert_true(lab_reaches(rig->lab, vport,
					crowd->vports[(i + crowd->tenants) % crowd->count], own));
		assert_false(lab_reaches(rig->lab, vport, crowd->vports[other], own));
		assert_false(lab_reaches(rig->lab, vport, crowd->vports[other], PKEY_DEFAULT));
		assert_false(
			lab_reaches(rig->lab, vport, crowd->vports[other],
				    (uint16_t)(FIRST_FUNCTION_TENANT + other % crowd->tenants)));
		assert_int_not_equal(lab_host_broadcast_mlid(rig->lab, vport, own), 0);
	}
	for (unsigned int tenant = 0; tenant < crowd->tenants; tenant++) {
		uint16_t pkey = (uint16_t)(FIRST_FUNCTION_TENANT + tenant);
		uint32_t source = crowd->vports[tenant];
		struct lab_probe probe = { source, lab_host_broadcast_mlid(rig->lab, source, pkey),
					   .pkey = pkey };
		struct probe_result heard;

		lab_probe(rig->lab, &probe, &heard);
		assert_int_equal(heard.receiver_count, crowd->count / crowd->tenants - 1);
		for (unsigned int i = tenant + crowd->tenants; i < crowd->count;
		     i += crowd->tenants)
			assert_int_equal(probe_result_copies(&heard, crowd->vports[i]), 1);
		probe_result_free(&heard);
	}
}

static void settle_crowd(struct rig *rig, const struct crowd *crowd, const char *stage)
{
	const struct lab_record *record = lab_record(rig->lab);
	uint64_t took_us = rig_settle(rig, SECONDS(120));

	rig_settle_vports(rig, SECONDS(60));
	print_message("%s: %.2f s, %" PRIu64 " Gets, %" PRIu64 " Sets, %" PRIu64
		      " of forwarding tables\n",
		      stage, (double)took_us / 1e6, record->gets, record->sets,
		      rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT));
	rig_run(rig, SECONDS(5));
	for (unsigned int i = 0; i < crowd->count; i++)
		crowd->lids[i] = crowd->lids[i] ? crowd->lids[i] : rig_lid(rig, crowd->vports[i]);
	assert_tenants_apart(rig, crowd);
}

static void assert_only_rejoined(struct rig *rig)
{
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);
	assert_int_equal(rig_sets(rig, VENDOR_ATTR_VPORT_INFO), 0);
	assert_int_equal(rig_sets(rig, VENDOR_ATTR_VPORT_PKEY_TABLE), 0);
	lab_record_reset(rig->lab);
}

static void tenants_stay_apart_through_restart_and_failover(void **state)
{
	bool is_long = getenv("IBSM_TEST_LONG");
	unsigned int hosts = is_long ? 1000 : 16, each = is_long ? 16 : 6;
	struct crowd crowd = { hosts * each, is_long ? 100 : 8,
			       xcalloc((size_t)hosts * each, sizeof(uint32_t)),
			       xcalloc((size_t)hosts * each, sizeof(uint16_t)) };
	struct rig *rig = rig_create(rig_fabric(is_long ? "fattree2 46" : "fattree2 6"), NULL);
	char *policy = function_partitions(crowd.count, crowd.tenants);
	struct rig_files files = { VIRTUALIZING "sm_priority 1\n", policy, NULL };

	lab_set_hosts(rig->lab, LAB_HOSTS_IPV4);
	for (unsigned int i = 0; i < crowd.count; i++)
		crowd.vports[i] = rig_add_function(rig, 2 + i / each, i, !is_long && i % 5 == 4);
	rig_start(rig, 0, rig_host(rig, 0), &files);
	settle_crowd(rig, &crowd, "bring-up");
	rig_assert_no_rule_broken(rig);
	assert_int_equal(rig_sets_of_next_round(rig), 0);

	lab_record_reset(rig->lab);
	rig_restart(rig, 0);
	settle_crowd(rig, &crowd, "restart");
	assert_only_rejoined(rig);

	files.options = VIRTUALIZING;
	rig_start(rig, 1, rig_host(rig, 1), &files);
	rig_await_state(rig, 1, SM_STANDBY, SECONDS(60));
	rig_run(rig, SECONDS(4));
	rig_kill(rig, 0);
	lab_record_reset(rig->lab);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(120));
	settle_crowd(rig, &crowd, "failover");
	assert_only_rejoined(rig);

	/* The functions come back without LIDs, which only the successor's store then knows. */
	for (unsigned int host = 2; host < 2 + hosts; host++)
		lab_reboot_node(rig->lab, rig->topology->ports[rig_host(rig, host)].node,
				SECONDS(1));
	rig_run(rig, SECONDS(1));
	settle_crowd(rig, &crowd, "all hosts reboot");
	rig_destroy(rig);
	free(policy);
	free(crowd.vports);
	free(crowd.lids);
}

struct arrival {
	uint64_t host_us, function_us, smps, lft_sets, rounds;
	double cpu_us;
};

static struct arrival measure_arrival(const char *recipe)
{
	enum { REPEATS = 12 };
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);
	uint32_t late = rig_host(rig, 3);
	struct arrival cost = { 0 };

	lab_remove_node(rig->lab, rig->topology->ports[late].node);
	start(rig, 0, VIRTUALIZING);
	rig_settle(rig, SECONDS(30));
	lab_restore_node(rig->lab, rig->topology->ports[late].node);
	cost.host_us = rig_await_data(rig, late, SECONDS(5));
	rig_settle_vports(rig, SECONDS(30));
	rig_add_active_function(rig, 2, 0);
	rig_run(rig, MILLISECONDS(100));
	cost.rounds = manager_status(rig->managers[0]).rounds;
	lab_record_reset(rig->lab);

	clock_t began = clock();

	for (unsigned int number = 1; number <= REPEATS; number++) {
		uint64_t took_us = rig_await_data(
			rig, rig_add_function(rig, 2 + number, number, false), SECONDS(5));

		cost.function_us = MAX(cost.function_us, took_us);
		rig_run(rig, MILLISECONDS(2));
	}
	cost.cpu_us = (double)(clock() - began) / CLOCKS_PER_SEC * 1e6 / REPEATS;
	cost.lft_sets = rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) / REPEATS;
	cost.smps = lab_record(rig->lab)->smps / REPEATS - cost.lft_sets;
	cost.rounds = manager_status(rig->managers[0]).rounds - cost.rounds;
	print_message("%s: a host in %" PRIu64 " us; a function in %" PRIu64 " us, with %" PRIu64
		      " SMPs, %" PRIu64 " table blocks and %.0f us of CPU\n",
		      recipe, cost.host_us, cost.function_us, cost.smps, cost.lft_sets,
		      cost.cpu_us);
	assert_in_range(cost.function_us, 1, cost.host_us);
	assert_int_equal(cost.lft_sets, rig->topology->switch_count);
	assert_int_equal(cost.rounds, 0);
	rig_destroy(rig);
	return cost;
}

/* Every switch has to learn a new LID. Beyond that one block for each, nothing grows. */
static void one_function_costs_the_same_on_any_fabric(void **state)
{
	struct arrival small = measure_arrival("fattree2 6");
	struct arrival large =
		measure_arrival(getenv("IBSM_TEST_LONG") ? "fattree2 46" : "fattree2 16");

	assert_in_range(large.smps, 1, small.smps + 1);
}

static void a_function_that_returns_needs_no_route(void **state)
{
	struct rig *rig = running("fattree2 4");
	uint32_t vport = rig_add_active_function(rig, 2, 0);
	uint16_t lid = rig_lid(rig, vport);

	rig_run(rig, SECONDS(1));
	lab_record_reset(rig->lab);
	lab_remove_vport(rig->lab, vport);
	rig_settle_vports(rig, SECONDS(1));
	vport = rig_add_active_function(rig, 2, 0);
	assert_int_equal(rig_lid(rig, vport), lid);
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);

	lab_remove_vport(rig->lab, vport);
	rig_run(rig, SECONDS(700));
	assert_int_equal(lab_lft(rig->lab, rig_node(rig, "spine00"), lid), NO_ROUTE);
	assert_int_not_equal(rig_lid(rig, rig_add_active_function(rig, 3, 1)), lid);
	assert_int_equal(rig_lid(rig, rig_add_active_function(rig, 5, 0)), lid);
	rig_destroy(rig);
}

static void routes_follow_through_repairs_and_healing(void **state)
{
	struct rig *rig = running("fattree2 8");
	uint32_t uplink = rig_port(rig, "leaf01", 5);

	for (unsigned int number = 0; number < 90; number++)
		rig_add_function(rig, 1 + number % 30, number, false);
	rig_settle_vports(rig, SECONDS(5));
	lab_unlink(rig->lab, uplink);
	rig_settle_vports(rig, SECONDS(1));
	lab_reboot_node(rig->lab, rig_node(rig, "spine01"), SECONDS(1));
	rig_run(rig, SECONDS(2));
	rig_settle_vports(rig, SECONDS(5));
	lab_relink(rig->lab, uplink);
	rig_run(rig, SECONDS(60));
	rig_settle_vports(rig, SECONDS(1));
	assert_int_equal(manager_rebalance(rig->managers[0], NULL), 0);
	rig_settle_vports(rig, SECONDS(5));

	lab_tamper_lft(rig->lab, rig_node(rig, "leaf02"),
		       rig_lid(rig, lab_next_vport(rig->lab, NO_INDEX)), 1);
	manager_sweep(rig->managers[0]);
	rig_settle_vports(rig, SECONDS(5));
	assert_int_equal(rig_sets_of_next_round(rig), 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void routes_follow_those_of_jobs(void **state)
{
	struct rig *rig = running("fattree2 8");
	struct job_mix mix = { .rng = { 1 }, .is_scattered = true };

	for (unsigned int number = 0; number < 90; number++)
		rig_add_function(rig, 1 + number % 30, number, false);
	rig_settle_vports(rig, SECONDS(5));
	lab_record_reset(rig->lab);
	for (unsigned int step = 0; step < 10; step++) {
		job_mix_step(&mix, rig->topology);
		manager_route_for_jobs(rig->managers[0], &mix.jobs);
		rig_run(rig, SECONDS(1));
		rig_settle_vports(rig, SECONDS(1));
	}
	assert_true(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) > 0);
	job_list_clear(&mix.jobs);
	rig_destroy(rig);
}

static void switches_that_refuse_blocks_above_their_top_get_them(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	lab_set_quirks(rig->lab, NO_INDEX, QUIRK_STRICT_LFT_TOP, true);
	start(rig, 0, VIRTUALIZING);
	rig_settle_vports(rig, SECONDS(5));
	for (unsigned int number = 0; number < 140; number++)
		rig_add_function(rig, 1 + number % 7, number, false);
	rig_settle_vports(rig, SECONDS(5));
	rig_destroy(rig);
}

struct watched_lid {
	struct rig *rig;
	uint16_t lid;
};

static void assert_no_loop(void *context, const struct lab_set *set)
{
	const struct watched_lid *watched = context;

	for (unsigned int host = 0; host < topology_host_count(watched->rig->topology); host++) {
		struct lab_probe probe = { rig_host(watched->rig, host), watched->lid,
					   .pkey = PKEY_DEFAULT };
		struct probe_result result;

		lab_probe(watched->rig->lab, &probe, &result);
		/* The former host's own packet is sent straight back to it, which is no loop. */
		assert_true(result.fate != PROBE_LOOP ||
			    result.dropped_at == lab_peer(watched->rig->lab, probe.source));
		probe_result_free(&result);
	}
}

static void a_guid_moves_once_it_is_free(void **state)
{
	struct rig *rig = running("fattree2 4");
	uint32_t first = rig_add_active_function(rig, 1, 0),
		 peer = rig_add_active_function(rig, 3, TENANTS);
	uint32_t second = rig_add_function(rig, 6, 0, false);
	struct watched_lid watched = { rig, rig_lid(rig, first) };

	rig_run(rig, SECONDS(30));
	assert_int_equal(rig_problems(rig, "vport_refused"), 1);
	/* A manager that starts now reads the two in any order. */
	rig_restart(rig, 0);
	rig_settle_vports(rig, SECONDS(5));
	assert_true(lab_reaches(rig->lab, peer, first, TENANT_OF(0)));
	assert_int_equal(lab_port_info(rig->lab, second)->state, PORT_INIT);
	assert_int_equal(lab_pkey(rig->lab, second, 0), PKEY_DEFAULT | PKEY_FULL);

	lab_observe_sets(rig->lab, assert_no_loop, &watched);
	lab_remove_vport(rig->lab, first);
	rig_await_data(rig, second, SECONDS(1));
	rig_settle_vports(rig, SECONDS(1));
	assert_int_equal(rig_lid(rig, second), watched.lid);
	assert_true(lab_reaches(rig->lab, peer, second, TENANT_OF(0)));
	assert_int_equal(rig_problems(rig, "vport_refused"), 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void no_function_gets_the_guid_of_a_host(void **state)
{
	struct rig *rig = running("fattree2 4");
	uint32_t present = rig_host(rig, 4), absent = rig_host(rig, 5);

	lab_remove_node(rig->lab, rig->topology->ports[absent].node);
	rig_settle(rig, SECONDS(5));
	lab_add_vport(rig->lab, rig_host(rig, 1), lab_port_guid(rig->lab, present, 0), false);
	lab_add_vport(rig->lab, rig_host(rig, 2), lab_port_guid(rig->lab, absent, 0), false);
	lab_add_vport(rig->lab, rig_host(rig, 3), 0, false);
	rig_run(rig, SECONDS(15));
	LAB_FOR_EACH_VPORT(vport, rig->lab)
		assert_int_equal(lab_port_info(rig->lab, vport)->state, PORT_INIT);
	assert_int_equal(rig_problems(rig, "vport_refused"), 3);
	rig_destroy(rig);
}

static char *options_binding(const struct rig *rig, unsigned int host)
{
	char *line =
		xasprintf("\xef\xbb\xbf# tenants\r\n%#" PRIx64 "-%#" PRIx64 ", %#" PRIx64 "\r\n",
			  function_guid(0), function_guid(7),
			  lab_port_guid(rig->lab, rig_host(rig, host), 0));
	char *options = xasprintf(VIRTUALIZING "vport_bindings_file %s\n", test_file(line));

	free(line);
	return options;
}

static void a_bound_guid_stays_on_its_hosts(void **state)
{
	struct rig *rig = running("fattree2 4");
	char *here = options_binding(rig, 1), *elsewhere = options_binding(rig, 7);

	reload(rig, here, partitions);

	uint32_t thief = rig_add_function(rig, 2, 0, false),
		 unbound = rig_add_active_function(rig, 2, 8);
	uint32_t owner = rig_add_active_function(rig, 1, TENANTS);

	rig_settle_vports(rig, SECONDS(5));
	assert_false(lab_carries_data(rig->lab, thief));
	assert_true(lab_reaches(rig->lab, owner, unbound, TENANT_OF(0)));

	reload(rig, elsewhere, partitions);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(lab_pkey(rig->lab, owner, 0), PKEY_DEFAULT);
	assert_int_equal(rig_lid(rig, owner), 0);
	assert_false(lab_reaches(rig->lab, owner, unbound, TENANT_OF(0)));
	assert_int_equal(rig_problems(rig, "vport_refused"), 2);
	rig_destroy(rig);
	free(here);
	free(elsewhere);
}

static void running_out_of_lids_harms_no_physical_port(void **state)
{
	enum { LIDS = 128, FOR_FUNCTIONS = LIDS - 1 - LIDS / 16 };
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t late = rig->topology->ports[rig_host(rig, 7)].node, running_one = NO_INDEX;
	unsigned int active = 0;

	for (uint32_t at = 0; at < rig->topology->switch_count; at++)
		lab_tamper_switch_info(rig->lab, rig->topology->switches[at])->lft_cap = LIDS;
	lab_remove_node(rig->lab, late);
	for (unsigned int number = 0; number < 150; number++)
		rig_add_function(rig, 1 + number % 6, number, false);
	start(rig, 0, VIRTUALIZING);
	rig_settle(rig, SECONDS(10));
	LAB_FOR_EACH_VPORT(vport, rig->lab) {
		active += lab_carries_data(rig->lab, vport);
		running_one = lab_carries_data(rig->lab, vport) ? vport : running_one;
	}
	assert_int_equal(active, FOR_FUNCTIONS - (rig->topology->end_port_count - 1));
	assert_in_range(rig_problems(rig, "vport_out_of_lids"), 1, 6);

	lab_restore_node(rig->lab, late);
	rig_settle(rig, SECONDS(10));
	assert_true(manager_status(rig->managers[0]).subnet_up);
	assert_in_range(rig_lid(rig, rig_host(rig, 7)), FOR_FUNCTIONS + 1, LIDS - 1);

	/* The LID of one that leaves goes to one that waits. */
	lab_remove_vport(rig->lab, running_one);
	rig_settle(rig, SECONDS(10));
	LAB_FOR_EACH_VPORT(vport, rig->lab)
		active -= lab_carries_data(rig->lab, vport);
	assert_int_equal(active, 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void a_full_switch_port_costs_the_host_nothing(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	char *policy = function_partitions(40, 40);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ VIRTUALIZING, policy, NULL });
	for (unsigned int number = 0; number < 40; number++)
		rig_add_function(rig, 1, number, false);
	rig_settle_vports(rig, SECONDS(10));
	rig_run(rig, SECONDS(1));
	assert_true(lab_reaches(rig->lab, rig_host(rig, 1), rig_host(rig, 0), PKEY_DEFAULT));
	assert_int_equal(rig_problems(rig, "vport_pkeys_missing"), 1);
	rig_destroy(rig);
	free(policy);
}

static void assert_still_reaches(void *context, const struct lab_set *set)
{
	const struct rig *rig = context;
	uint32_t first = lab_next_vport(rig->lab, NO_INDEX),
		 second = lab_next_vport(rig->lab, first);

	assert_true(lab_reaches(rig->lab, first, second, TENANT_OF(0)));
	assert_true(lab_reaches(rig->lab, second, first, TENANT_OF(0)));
}

/* The successor has no state and the default options. A new host holds a function's LID. */
static void take_over(unsigned int quirks, const char *policy)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t late = rig_host(rig, 7);

	lab_remove_node(rig->lab, rig->topology->ports[late].node);
	start(rig, 0, VIRTUALIZING "m_key 0\n");
	rig_settle(rig, SECONDS(5));

	uint16_t lid = rig_lid(rig, rig_add_active_function(rig, 2, 0));

	rig_add_active_function(rig, 5, TENANTS);
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 0);
	lab_set_vport_quirks(rig->lab, NO_INDEX, quirks, true);
	lab_restore_node(rig->lab, rig->topology->ports[late].node);
	lab_tamper_port_info(rig->lab, late)->lid = lid;
	lab_observe_sets(rig->lab, assert_still_reaches, rig);
	rig_start(rig, 1, rig_host(rig, 1), &(struct rig_files){ "m_key 0\n", policy, NULL });
	rig_await_data(rig, late, SECONDS(60));
	rig_run(rig, SECONDS(15));
	assert_int_not_equal(rig_lid(rig, late), lid);
	assert_false(lab_is_virtualized(rig->lab, late));
	assert_false(lab_reaches(rig->lab, lab_next_vport(rig->lab, NO_INDEX), late, PKEY_DEFAULT));
	assert_int_equal(rig_problems(rig, "vport_check_failed"), quirks ? 2 : 0);

	/* A host that reboots its link is left in Init by a manager that ignores virtual ports. */
	lab_observe_sets(rig->lab, NULL, NULL);
	lab_reset_device(rig->lab, rig->topology->ports[rig_host(rig, 3)].node);
	rig_await_data(rig, rig_host(rig, 3), SECONDS(5));
	assert_true(lab_is_virtualized(rig->lab, rig_host(rig, 3)));
	rig_destroy(rig);
}

static void a_successor_keeps_running_functions(void **state)
{
	take_over(0, partitions);
}

static void a_successor_without_partitions_opens_no_function(void **state)
{
	take_over(0, NULL);
}

static void a_successor_keeps_functions_that_it_cannot_read(void **state)
{
	take_over(VPORT_QUIRK_INDEX_LOW, partitions);
}

static void a_rehearsal_writes_nothing(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	size_t count;

	start(rig, 0, VIRTUALIZING "m_key 0\n");
	rig_add_active_function(rig, 2, 0);
	rig_settle_vports(rig, SECONDS(5));
	lab_record_reset(rig->lab);
	start(rig, 1, VIRTUALIZING "m_key 0\nread_only TRUE\n");
	rig_run(rig, SECONDS(20));
	assert_int_equal(lab_record(rig->lab)->sets, 0);

	const struct withheld_sets *sets = manager_withheld_sets(rig->managers[1], &count);

	for (size_t i = 0; i < count; i++)
		assert_int_not_equal(sets[i].attribute, UMAD_SM_ATTR_LINEAR_FT);
	rig_destroy(rig);
}

static void lost_traps_are_made_up_for(void **state)
{
	struct rig *rig = running("fattree2 4");

	lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
	rig_await_data(rig, rig_add_function(rig, 2, 0, false), SECONDS(11));
	rig_destroy(rig);
}

static const struct wrong_guess {
	unsigned int quirk;
	const char *problem; /* NULL if the functions are served all the same */
} wrong_guesses[VPORT_QUIRKS] = {
	{ VPORT_QUIRK_INDEX_LOW, "vport_check_failed" },
	{ VPORT_QUIRK_PKEY_INDEX_LOW, "vport_check_failed" },
	{ VPORT_QUIRK_INDEX_IGNORED, "vport_check_failed" },
	{ VPORT_QUIRK_ONE_PKEY_TABLE, "vport_check_failed" },
	{ VPORT_QUIRK_SHORT_PKEY_TABLE, "vport_check_failed" },
	{ VPORT_QUIRK_STUCK_HOST, "vport_not_active" },
	{ VPORT_QUIRK_FIXED_LID, "vport_not_active" },
	{ VPORT_QUIRK_OWN_HOST_PKEYS, NULL },
	{ VPORT_QUIRK_PORT_FILTERS, NULL },
	{ VPORT_QUIRK_NEEDS_ARMING, NULL },
	{ VPORT_QUIRK_CLEARED_BY_ZERO, NULL },
	{ VPORT_QUIRK_NEVER_CLEARED, NULL },
	{ VPORT_QUIRK_SILENT_CHANGES, NULL },
	{ VPORT_QUIRK_GENERIC_TRAPS, NULL },
	{ VPORT_QUIRK_FORGETS_ENABLE, NULL },
	{ VPORT_QUIRK_HIGH_INDICES, NULL },
	{ VPORT_QUIRK_ALL_NEED_GRH, NULL },
};

enum { ODD_HOST = 3 };

/* After each Set: a host that carries data has the limited default key, and no other. */
static void assert_host_unharmed(void *context, const struct lab_set *set)
{
	const struct rig *rig = context;
	uint32_t host = rig_host(rig, ODD_HOST);

	if (!lab_carries_data(rig->lab, host) || !lab_is_virtualized(rig->lab, host))
		return;
	assert_int_equal(lab_pkey(rig->lab, host, 0), PKEY_DEFAULT);
	for (unsigned int index = 1; index < lab_pkey_capacity(rig->lab, host); index++)
		assert_true(!lab_pkey(rig->lab, host, index) ||
			    lab_pkey(rig->lab, host, index) == PKEY_DEFAULT);
}

static void try_wrong_guess(const struct wrong_guess *guess, unsigned int functions)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	uint32_t host = rig_host(rig, ODD_HOST), node = rig->topology->ports[host].node;

	lab_set_vport_quirks(rig->lab, node, guess->quirk, true);
	lab_observe_sets(rig->lab, assert_host_unharmed, rig);
	start(rig, 0, VIRTUALIZING);
	rig_settle(rig, SECONDS(5));
	for (unsigned int number = 0; number < functions; number++)
		rig_add_function(rig, ODD_HOST, number, false);
	for (unsigned int link_resets = 0; link_resets < 2; link_resets++) {
		rig_run(rig, SECONDS(12));
		assert_true(lab_reaches(rig->lab, host, rig_host(rig, 0), PKEY_DEFAULT));
		assert_true(lab_reaches(rig->lab, rig_host(rig, 0), host, PKEY_DEFAULT));
		if (!guess->problem)
			rig_settle_vports(rig, SECONDS(1));
		else if (rig_problems(rig, guess->problem) != 1)
			fail_msg("quirk %#x, %u functions: no %s", guess->quirk, functions,
				 guess->problem);
		LAB_FOR_EACH_VPORT(vport, rig->lab) {
			assert_int_equal(lab_carries_data(rig->lab, vport), !guess->problem);
			if (guess->problem && !strcmp(guess->problem, "vport_check_failed"))
				assert_int_equal(lab_pkey(rig->lab, vport, 0),
						 PKEY_DEFAULT | PKEY_FULL);
		}
		assert_int_equal(rig_sets_of_next_round(rig), 0);
		assert_int_equal(lab_pkey(rig->lab, host, lab_pkey_capacity(rig->lab, host) - 1),
				 0);
		lab_reset_device(rig->lab, node);
	}
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

/* With three functions and four blocks, swapped halves of a modifier are refused alike. */
static void a_wrong_guess_does_no_harm(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrong_guesses); i++)
		for (unsigned int functions = 1; functions <= 5; functions += 2)
			try_wrong_guess(&wrong_guesses[i], functions);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_enabled_by_default),
		cmocka_unit_test(tenants_stay_apart_through_restart_and_failover),
		cmocka_unit_test(one_function_costs_the_same_on_any_fabric),
		cmocka_unit_test(a_function_that_returns_needs_no_route),
		cmocka_unit_test(routes_follow_through_repairs_and_healing),
		cmocka_unit_test(routes_follow_those_of_jobs),
		cmocka_unit_test(switches_that_refuse_blocks_above_their_top_get_them),
		cmocka_unit_test(a_guid_moves_once_it_is_free),
		cmocka_unit_test(no_function_gets_the_guid_of_a_host),
		cmocka_unit_test(a_bound_guid_stays_on_its_hosts),
		cmocka_unit_test(running_out_of_lids_harms_no_physical_port),
		cmocka_unit_test(a_full_switch_port_costs_the_host_nothing),
		cmocka_unit_test(a_successor_keeps_running_functions),
		cmocka_unit_test(a_successor_without_partitions_opens_no_function),
		cmocka_unit_test(a_successor_keeps_functions_that_it_cannot_read),
		cmocka_unit_test(a_rehearsal_writes_nothing),
		cmocka_unit_test(lost_traps_are_made_up_for),
		cmocka_unit_test(a_wrong_guess_does_no_harm),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	partitions = function_partitions(FUNCTIONS, TENANTS);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	free(partitions);
	return failures;
}
