/* Multicast trees and drains while routes change: no loop forms, and no wait is longer than needed.
 */
#include "tests/soak/loops.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define LIFETIME_US (UINT64_C(4096) * (1 << 18) / 1000)

struct watch {
	struct rig *rig;
	struct loops *loops;
	unsigned int loop_count;
};

static void assert_no_loop(void *context, const struct lab_set *set)
{
	struct watch *watch = context;
	struct error loop;

	if (loops_refresh(watch->loops, set->node) && loops_find(watch->loops, &loop))
		fail_msg("Set(%s) makes %s", smp_attribute_name(set->attribute), loop.text);
}

static struct rig *bring_up(struct watch *watch, const char *recipe)
{
	struct rig *rig = watch->rig = rig_create(rig_fabric(recipe), NULL);

	watch->loops = loops_create(rig->lab, true);
	lab_observe_sets(rig->lab, assert_no_loop, watch);
	lab_set_hosts(rig->lab, LAB_HOSTS_IPV6);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_run(rig, SECONDS(1));
	rig_settle(rig, SECONDS(5));
	return rig;
}

static void finish(struct watch *watch)
{
	lab_observe_sets(watch->rig->lab, NULL, NULL);
	loops_destroy(watch->loops);
	rig_destroy(watch->rig);
}

static void set_drained(struct rig *rig, uint32_t node, bool drained)
{
	struct event_place place = { rig->topology->nodes[node].guid, 0 };

	assert_int_equal(rig_drain(rig->managers[0], place, drained, NULL), 0);
}

static bool broadcast_reaches_all(const struct rig *rig)
{
	uint32_t source = rig_host(rig, 0);
	struct lab_probe probe = { .source = source,
				   .lid = lab_host_broadcast_mlid(rig->lab, source, PKEY_DEFAULT),
				   .pkey = PKEY_DEFAULT };
	struct probe_result result;

	lab_probe(rig->lab, &probe, &result);

	bool reaches_all = result.receiver_count + 1 >= lab_host_counts(rig->lab).hosts;

	probe_result_free(&result);
	return reaches_all;
}

static uint32_t first_cable(const struct rig *rig, uint32_t at)
{
	uint32_t port = topology_switch(rig->topology, at)->first_port + 1;

	while (topology_peer_switch(rig->topology, port) == NO_INDEX)
		port++;
	return port;
}

static void repairs_close_no_loop_with_trees(void **state)
{
	for (uint32_t at = 0; at < 9; at++) {
		struct watch watch;
		struct rig *rig = bring_up(&watch, "torus 3 3 1");

		/* Every other repair is a new master's, which has to read the trees first. */
		if (at % 2)
			rig_kill(rig, 0);
		lab_unlink(rig->lab, first_cable(rig, at));
		if (at % 2)
			rig_restart(rig, 0);
		rig_run(rig, SECONDS(1));
		rig_settle(rig, SECONDS(5));
		assert_true(broadcast_reaches_all(rig));
		finish(&watch);
	}
}

/* The duplicate is left out of the topology, and its tables go on forwarding. */
static void trees_leave_a_duplicate_before_routes_go_round_it(void **state)
{
	for (uint32_t twin = 0; twin < 10; twin++)
		for (uint32_t original = 0; original < 10; original++) {
			struct watch watch;
			struct rig *rig = bring_up(&watch, "fattree3 4 2");

			lab_duplicate_guid(rig->lab, rig->topology->switches[twin],
					   rig->topology->switches[original]);
			rig_kill(rig, 0);
			rig_start(rig, 0, rig_host(rig, (twin + original) % 8), NULL);
			rig_run(rig, SECONDS(5));
			finish(&watch);
		}
}

static void count_warned_loops(void *context, const struct lab_set *set)
{
	struct watch *watch = context;
	struct error loop;

	if (!loops_refresh(watch->loops, set->node) || !loops_find(watch->loops, &loop))
		return;
	assert_int_equal(loops_find(watch->loops, &loop), LOOP_WITH_TREES);
	assert_int_not_equal(rig_events(watch->rig, 0, "multicast_unproven"), 0);
	watch->loop_count++;
}

/* No write can take away the turns of a tree between two mute switches. */
static void a_loop_between_mute_switches_is_warned_of_first(void **state)
{
	unsigned int loop_count = 0;

	for (uint32_t mute = 1; mute < 15; mute++)
		for (uint32_t cut = 0; cut < 16; cut += 5) {
			struct watch watch = { 0 };
			struct rig *rig = bring_up(&watch, "torus 4 4 1");

			lab_observe_sets(rig->lab, count_warned_loops, &watch);
			lab_mute(rig->lab, rig->topology->switches[mute], true);
			lab_mute(rig->lab, rig->topology->switches[mute + 1], true);
			lab_unlink(rig->lab, first_cable(rig, cut));
			rig_run(rig, SECONDS(15));
			loop_count += watch.loop_count;
			finish(&watch);
		}
	assert_int_not_equal(loop_count, 0);
}

/* These drains pause for seconds, and groups must not be cut for that long. */
static void trees_follow_the_routes_through_a_drain(void **state)
{
	struct watch watch;
	struct rig *rig = bring_up(&watch, "torus 4 4 1");
	unsigned int pauses = 0;

	for (uint32_t at = 0; at < rig->topology->switch_count; at += 2) {
		set_drained(rig, rig->topology->switches[at], true);
		for (rig_run(rig, MILLISECONDS(100)); !manager_status(rig->managers[0]).settled;
		     rig_run(rig, LIFETIME_US)) {
			assert_true(broadcast_reaches_all(rig));
			pauses++;
		}
		set_drained(rig, rig->topology->switches[at], false);
		rig_run(rig, SECONDS(30));
		rig_settle(rig, SECONDS(30));
	}
	assert_true(pauses > 0);
	finish(&watch);
}

static bool holds_no_packets(const struct rig *rig)
{
	return !manager_status(rig->managers[0]).drains_hold_packets;
}

/* From the last write of a route until the drained switch can hold no packet of a host. */
static uint64_t last_wait_us(const char *options)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ .options = options });
	rig_settle(rig, SECONDS(5));

	uint64_t began_us = loop_now_us(rig->loop);

	set_drained(rig, rig_node(rig, "spine01"), true);
	do
		rig_run(rig, MILLISECONDS(10));
	while (!holds_no_packets(rig));

	uint64_t waited_us = loop_now_us(rig->loop) - began_us;

	/* The cables are idle now, so a second request has nothing to wait for. */
	rig_settle(rig, SECONDS(5));
	set_drained(rig, rig_node(rig, "spine01"), true);
	rig_run(rig, MILLISECONDS(10));
	assert_true(holds_no_packets(rig));
	rig_destroy(rig);
	return waited_us;
}

static void the_last_wait_of_a_drain_is_one_packet_lifetime(void **state)
{
	assert_in_range(last_wait_us(NULL), LIFETIME_US, LIFETIME_US + MILLISECONDS(20));
	/* A lifetime that never ends leaves the other one. */
	assert_in_range(last_wait_us("packet_life_time 20\nhead_of_queue_lifetime 16\n"),
			LIFETIME_US / 4, LIFETIME_US / 4 + MILLISECONDS(20));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repairs_close_no_loop_with_trees),
		cmocka_unit_test(trees_leave_a_duplicate_before_routes_go_round_it),
		cmocka_unit_test(a_loop_between_mute_switches_is_warned_of_first),
		cmocka_unit_test(trees_follow_the_routes_through_a_drain),
		cmocka_unit_test(the_last_wait_of_a_drain_is_one_packet_lifetime),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
