/* Virtual ports while switches are mute, masters change, and hosts replace their functions. */
#include "base/alloc.h"
#include "base/rng.h"
#include "mad/virtualization.h"
#include "tests/soak/loops.h"
#include "tests/support/test.h"
#include "tests/support/vport_rig.h"

enum { FUNCTIONS = 32, TENANTS = 4 };

#define OPTIONS VIRTUALIZING "m_key 0\nrouting_vls 1\n"

static char *partitions;

static void start(struct rig *rig, unsigned int which)
{
	rig_start(rig, which, rig_host(rig, which),
		  &(struct rig_files){ OPTIONS, partitions, NULL });
}

static struct rig *running(const char *recipe)
{
	struct rig *rig = rig_create(rig_fabric(recipe), NULL);

	start(rig, 0);
	rig_settle_vports(rig, SECONDS(10));
	return rig;
}

static uint32_t leaf_of(const struct rig *rig, unsigned int host)
{
	return rig->topology->ports[lab_peer(rig->lab, rig_host(rig, host))].node;
}

static void assert_no_loop(void *loops, const struct lab_set *set)
{
	struct error loop;

	if (loops_refresh(loops, set->node) && loops_find(loops, &loop))
		fail_msg("a Set makes %s", loop.text);
}

static struct loops *forbid_loops(struct rig *rig)
{
	struct loops *loops = loops_create(rig->lab, true);
	struct error loop;

	loops_refresh_all(loops);
	assert_int_equal(loops_find(loops, &loop), 0);
	lab_observe_sets(rig->lab, assert_no_loop, loops);
	return loops;
}

static void finish(struct rig *rig, struct loops *loops)
{
	rig_settle_vports(rig, SECONDS(90));
	rig_destroy(rig);
	loops_destroy(loops);
}

/*
 * Each function moves to another host while one switch is mute, and the master is replaced before
 * they have their new routes. Its successor never reads the old entries of that switch.
 */
static void move_beside_mute_switch(const char *recipe, uint32_t at)
{
	struct rig *rig = running(recipe);
	unsigned int hosts = topology_host_count(rig->topology);
	uint32_t mute = rig->topology->switches[at], vports[FUNCTIONS];
	struct loops *loops = forbid_loops(rig);

	for (unsigned int i = 0; i < FUNCTIONS; i++)
		vports[i] = rig_add_function(rig, i % hosts, i, false);
	rig_settle_vports(rig, SECONDS(5));
	rig_run(rig, SECONDS(2));
	lab_mute(rig->lab, mute, mute != leaf_of(rig, 0));
	for (unsigned int i = 0; i < FUNCTIONS; i++) {
		lab_remove_vport(rig->lab, vports[i]);
		rig_add_function(rig, (i + 1 + i / hosts * 2) % hosts, i, false);
	}
	rig_run(rig, SECONDS(2));
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(80));
	lab_mute(rig->lab, mute, false);
	finish(rig, loops);
}

static void no_route_meets_the_old_entries_of_a_mute_switch(void **state)
{
	for (uint32_t at = 0; at < 6; at++) {
		move_beside_mute_switch("fattree2 4", at);
		move_beside_mute_switch("rail 2 4 2", at);
		move_beside_mute_switch("torus 6 1", at);
		move_beside_mute_switch("mesh 3 2 1", at);
	}
}

static void copy_routes(struct rig *rig, unsigned int lid, unsigned int model)
{
	for (uint32_t at = 0; at < rig->topology->switch_count; at++) {
		uint32_t node = rig->topology->switches[at];

		lab_tamper_lft(rig->lab, node, lid, lab_lft(rig->lab, node, model));
	}
}

/* The functions run, but only the mute switch has entries for them, and those lead elsewhere. */
static void a_new_master_copies_no_route_into_a_mute_switch(void **state)
{
	struct rig *rig = running("fattree2 4");
	uint32_t mute = rig_node(rig, "spine01");
	uint16_t lids[] = { rig_lid(rig, rig_add_active_function(rig, 2, 0)),
			    rig_lid(rig, rig_add_active_function(rig, 3, 1)) };

	rig_settle_vports(rig, SECONDS(5));
	rig_kill(rig, 0);
	for (size_t i = 0; i < ARRAY_SIZE(lids); i++) {
		copy_routes(rig, lids[i], lids[1] + 1U);
		lab_tamper_lft(rig->lab, mute, lids[i],
			       lab_lft(rig->lab, mute, rig_lid(rig, rig_host(rig, 7))));
	}
	lab_mute(rig->lab, mute, true);

	struct loops *loops = forbid_loops(rig);

	start(rig, 1);
	rig_run(rig, SECONDS(30));
	lab_mute(rig->lab, mute, false);
	finish(rig, loops);
}

static void mute_spines(struct rig *rig, bool mute)
{
	lab_mute(rig->lab, rig_node(rig, "spine01"), mute);
	lab_mute(rig->lab, rig_node(rig, "spine02"), mute);
}

static bool has_routed(struct rig *rig, void *context)
{
	return rig_events(rig, 1, "routed");
}

/*
 * Two spines fall silent after a new master has read their stray entries. Those and the new routes
 * are each sound, but together they can have a credit loop, even without a forwarding loop.
 */
static void stray_entries_are_replaced_without_a_credit_loop(void **state)
{
	for (uint64_t seed = 1; seed <= 8; seed++) {
		struct rig *rig = running("fattree2 6");
		unsigned int hosts = topology_host_count(rig->topology);
		struct rng rng = { seed };
		uint32_t vports[FUNCTIONS];

		for (unsigned int i = 0; i < FUNCTIONS; i++)
			vports[i] = rig_add_function(rig, i % hosts, i, false);
		rig_settle_vports(rig, SECONDS(5));
		rig_kill(rig, 0);
		for (unsigned int i = 0; i < FUNCTIONS; i++)
			copy_routes(rig, rig_lid(rig, vports[i]),
				    rig_lid(rig, rig_host(rig, rng_below(&rng, hosts))));

		struct loops *loops = forbid_loops(rig);

		start(rig, 1);
		assert_true(rig_run_until(rig, has_routed, NULL, SECONDS(30)));
		mute_spines(rig, true);
		rig_run(rig, SECONDS(10));
		mute_spines(rig, false);
		finish(rig, loops);
	}
}

struct pair {
	struct rig *rig;
	uint32_t from, to;
};

static void assert_still_reaches(void *context, const struct lab_set *set)
{
	const struct pair *pair = context;

	assert_true(lab_reaches(pair->rig->lab, pair->from, pair->to, FIRST_FUNCTION_TENANT));
}

/* Other managers route a function's LID apart from its host's. */
static void a_route_through_another_spine_is_replaced_without_a_gap(void **state)
{
	struct rig *rig = running("fattree2 4");
	struct pair pair = { rig, rig_add_active_function(rig, 7, 0),
			     rig_add_active_function(rig, 2, TENANTS) };
	uint16_t lid = rig_lid(rig, pair.to);
	uint8_t delivery = lab_lft(rig->lab, leaf_of(rig, 2), lid);

	rig_settle_vports(rig, SECONDS(5));
	rig_kill(rig, 0);
	copy_routes(rig, lid, rig_lid(rig, rig_host(rig, 3)));
	lab_tamper_lft(rig->lab, leaf_of(rig, 2), lid, delivery);
	lab_observe_sets(rig->lab, assert_still_reaches, &pair);
	start(rig, 1);
	rig_settle_vports(rig, SECONDS(30));
	rig_destroy(rig);
}

static void an_old_entry_above_the_top_does_not_hold_the_top_down(void **state)
{
	struct rig *rig = running("fattree2 4");
	uint32_t hosts[] = { rig_host(rig, 6), rig_host(rig, 7) };

	rig_add_active_function(rig, 2, 0);
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		lab_tamper_port_info(rig->lab, hosts[i])->lid = (uint16_t)(130 + 2 * i);
	rig_kill(rig, 0);
	start(rig, 1);
	rig_settle_vports(rig, SECONDS(30));
	assert_int_equal(rig_lid(rig, hosts[1]), 132);

	/* The switch holds all that the plan wants, and lacks only its top. */
	lab_tamper_lft(rig->lab, rig_node(rig, "spine00"), 140, 1);
	lab_tamper_switch_info(rig->lab, rig_node(rig, "spine00"))->lft_top = 130;
	rig_restart(rig, 1);
	rig_settle_vports(rig, SECONDS(30));
	rig_destroy(rig);
}

/* A running function on host 7, and one with the same GUID on host 2 that has been refused. */
struct rivals {
	struct rig *rig;
	uint32_t owner, thief;
	uint16_t lid;
};

static struct rivals make_rivals(void)
{
	struct rivals rivals = { .rig = running("fattree2 4") };

	rivals.owner = rig_add_active_function(rivals.rig, 7, 0);
	rivals.thief = rig_add_function(rivals.rig, 2, 0, false);
	rivals.lid = rig_lid(rivals.rig, rivals.owner);
	rig_run(rivals.rig, SECONDS(3));
	return rivals;
}

static void set_uplinks(struct rig *rig, uint32_t leaf, bool are_up)
{
	const struct node *node = &rig->topology->nodes[leaf];

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (topology_peer_switch(rig->topology, port) != NO_INDEX)
			(are_up ? lab_relink : lab_unlink)(rig->lab, port);
}

static void assert_owner_has_won(struct rivals rivals)
{
	rig_settle_vports(rivals.rig, SECONDS(60));
	assert_false(lab_carries_data(rivals.rig->lab, rivals.thief));
	assert_int_equal(rig_lid(rivals.rig, rivals.owner), rivals.lid);
	rig_destroy(rivals.rig);
}

static void a_function_out_of_sight_keeps_its_guid(void **state)
{
	struct rivals rivals = make_rivals();

	set_uplinks(rivals.rig, leaf_of(rivals.rig, 7), false);
	rig_run(rivals.rig, SECONDS(50));
	set_uplinks(rivals.rig, leaf_of(rivals.rig, 7), true);
	assert_owner_has_won(rivals);
}

static void a_function_behind_a_mute_switch_keeps_its_guid_at_a_restart(void **state)
{
	struct rivals rivals = make_rivals();

	lab_mute(rivals.rig->lab, leaf_of(rivals.rig, 7), true);
	rig_restart(rivals.rig, 0);
	rig_run(rivals.rig, SECONDS(50));
	lab_mute(rivals.rig->lab, leaf_of(rivals.rig, 7), false);
	assert_owner_has_won(rivals);
}

static void mute_at_first_keys(void *rig, const struct lab_set *set)
{
	if (set->attribute == VENDOR_ATTR_VPORT_PKEY_TABLE)
		lab_mute(((struct rig *)rig)->lab, set->node, true);
}

/* The other has been accepted, but its adapter falls silent before it is activated. */
static void a_running_function_takes_its_guid_back(void **state)
{
	struct rivals rivals = make_rivals();
	struct rig *rig = rivals.rig;

	lab_remove_vport(rig->lab, rivals.thief);
	set_uplinks(rig, leaf_of(rig, 7), false);
	rig_run(rig, SECONDS(70));
	rivals.thief = rig_add_function(rig, 2, 0, false);
	lab_observe_sets(rig->lab, mute_at_first_keys, rig);
	rig_run(rig, SECONDS(1));
	lab_observe_sets(rig->lab, NULL, NULL);
	set_uplinks(rig, leaf_of(rig, 7), true);
	rig_run(rig, SECONDS(30));
	lab_mute(rig->lab, rig->topology->ports[rig_host(rig, 2)].node, false);
	assert_owner_has_won(rivals);
}

static void a_guid_is_free_once_its_host_is_down_or_long_lost(void **state)
{
	struct rivals rivals = make_rivals();
	struct rig *rig = rivals.rig;

	lab_remove_node(rig->lab, rig->topology->ports[rig_host(rig, 7)].node);
	rig_await_data(rig, rivals.thief, SECONDS(1));
	lab_remove_node(rig->lab, leaf_of(rig, 2));
	assert_in_range(rig_await_data(rig, rig_add_function(rig, 4, 0, false), SECONDS(62)),
			SECONDS(59), SECONDS(62));
	rig_destroy(rig);
}

static void a_stripped_function_is_no_reason_to_hold_partitions(void **state)
{
	struct rivals rivals = make_rivals();
	struct rig *rig = rivals.rig;

	set_uplinks(rig, leaf_of(rig, 7), false);
	rig_await_data(rig, rivals.thief, SECONDS(70));
	set_uplinks(rig, leaf_of(rig, 7), true);
	rig_settle_vports(rig, SECONDS(60));
	assert_int_equal(rig_lid(rig, rivals.owner), 0);

	/* With another secret, the successor gets no state, and has to judge by the ports' keys. */
	rig->secrets[1].bytes[0] ^= 1;
	start(rig, 1);
	rig_await_state(rig, 1, SM_STANDBY, SECONDS(30));
	rig_kill(rig, 0);
	rig_await_state(rig, 1, SM_MASTER, SECONDS(60));
	rig_settle_vports(rig, SECONDS(60));
	assert_int_equal(rig_events(rig, 1, "partitions_held"), 0);
	assert_int_equal(rig_lid(rig, rivals.owner), 0);
	rig_destroy(rig);
}

static void a_hold_leaves_switches_their_keys(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	rig_start(rig, 0, rig_host(rig, 0),
		  &(struct rig_files){ OPTIONS,
				       "Default=0x7fff : ALL, ALL_SWITCHES=full, SELF=full ;\n",
				       NULL });
	rig_settle(rig, SECONDS(5));
	rig_kill(rig, 0);
	rig_start(rig, 1, rig_host(rig, 1), &(struct rig_files){ .options = OPTIONS });
	rig_run(rig, SECONDS(30));
	assert_int_equal(rig_events(rig, 1, "partitions_held"), 1);
	assert_int_equal(lab_pkey(rig->lab, rig_port(rig, "spine00", 0), 0),
			 PKEY_DEFAULT | PKEY_FULL);
	rig_destroy(rig);
}

static void assert_lacks_first_tenant(void *context, const struct lab_set *set)
{
	const struct pair *pair = context;

	for (unsigned int slot = 0; lab_carries_data(pair->rig->lab, pair->to) && slot < 32; slot++)
		assert_int_not_equal(lab_pkey(pair->rig->lab, pair->to, slot) & PKEY_BASE_MASK,
				     FIRST_FUNCTION_TENANT);
}

/* A function is replaced, unreported, at each moment of its activation in turn. */
static void replace_function(uint64_t gap_us, unsigned int successor)
{
	for (uint64_t delay_us = 0; delay_us < 700; delay_us += 14) {
		struct rig *rig = running("mesh 2 1");
		uint32_t first = rig_add_function(rig, 1, 0, true);
		struct pair pair = { .rig = rig };

		rig_run(rig, delay_us);
		lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
		lab_remove_vport(rig->lab, first);
		rig_run(rig, gap_us);
		pair.to = rig_add_function(rig, 1, successor, true);
		lab_observe_sets(rig->lab, successor ? assert_lacks_first_tenant : NULL, &pair);
		rig_settle_vports(rig, SECONDS(35));
		rig_destroy(rig);
	}
}

static void a_function_never_runs_with_the_keys_of_its_predecessor(void **state)
{
	replace_function(0, 1);
}

static void a_function_is_not_blamed_for_the_absence_of_its_predecessor(void **state)
{
	replace_function(30, 0);
}

/* The function has moved, and waits for a mute switch. Another master activates it meanwhile. */
static void a_function_keeps_the_lid_that_another_master_gave_it(void **state)
{
	enum { OTHER_LID = 100 };
	struct rig *rig = running("fattree2 4");

	lab_remove_vport(rig->lab, rig_add_active_function(rig, 7, 0));
	rig_run(rig, SECONDS(1));
	lab_mute(rig->lab, leaf_of(rig, 7), true);

	uint32_t vport = rig_add_function(rig, 2, 0, false);

	rig_run(rig, SECONDS(1));

	struct port_info *info = UNCONST(struct port_info, lab_port_info(rig->lab, vport));

	info->lid = OTHER_LID;
	info->state = PORT_ACTIVE;
	lab_mute(rig->lab, leaf_of(rig, 7), false);
	rig_run(rig, SECONDS(20));
	rig_settle_vports(rig, SECONDS(30));
	assert_int_equal(rig_lid(rig, vport), OTHER_LID);
	rig_destroy(rig);
}

/* Silence in answer to GeneralInfo is how some adapters say that they have no virtual ports. */
static void an_adapter_whose_answers_were_lost_is_asked_again(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 8"), NULL);

	for (unsigned int host = 1; host < FUNCTIONS; host++) {
		lab_set_noise(rig->lab, rig->topology->ports[rig_host(rig, host)].node,
			      &(struct lab_noise){ .loss = 0.6 });
		rig_add_function(rig, host, host, false);
	}
	start(rig, 0);
	rig_run(rig, SECONDS(20));
	for (uint32_t node = 0; node < rig->topology->node_count; node++)
		lab_set_noise(rig->lab, node, NULL);
	rig_run(rig, SECONDS(60));
	rig_settle_vports(rig, SECONDS(5));
	rig_destroy(rig);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_route_meets_the_old_entries_of_a_mute_switch),
		cmocka_unit_test(a_new_master_copies_no_route_into_a_mute_switch),
		cmocka_unit_test(stray_entries_are_replaced_without_a_credit_loop),
		cmocka_unit_test(a_route_through_another_spine_is_replaced_without_a_gap),
		cmocka_unit_test(an_old_entry_above_the_top_does_not_hold_the_top_down),
		cmocka_unit_test(a_function_out_of_sight_keeps_its_guid),
		cmocka_unit_test(a_function_behind_a_mute_switch_keeps_its_guid_at_a_restart),
		cmocka_unit_test(a_running_function_takes_its_guid_back),
		cmocka_unit_test(a_guid_is_free_once_its_host_is_down_or_long_lost),
		cmocka_unit_test(a_stripped_function_is_no_reason_to_hold_partitions),
		cmocka_unit_test(a_hold_leaves_switches_their_keys),
		cmocka_unit_test(a_function_never_runs_with_the_keys_of_its_predecessor),
		cmocka_unit_test(a_function_is_not_blamed_for_the_absence_of_its_predecessor),
		cmocka_unit_test(a_function_keeps_the_lid_that_another_master_gave_it),
		cmocka_unit_test(an_adapter_whose_answers_were_lost_is_asked_again),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	partitions = function_partitions(FUNCTIONS, TENANTS);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	free(partitions);
	return failures;
}
