/* Multicast, judged by who receives a packet in the lab. */
#include "base/alloc.h"
#include "base/rng.h"
#include "tests/sa/client.h"

enum { DEFAULT = 0xffff, BROADCAST_MLID = 0xc000 };
#define BROADCAST UINT32_MAX
#define TREES_FOLLOW_US MILLISECONDS(20)

static const struct rig_files unshared = { .options = "consolidate_ipv6_snm_req FALSE" };

/* The hosts that get a packet, as a bit for each position. Nobody may get two. */
static uint64_t receivers_of(const struct rig *rig, uint32_t source, uint16_t mlid)
{
	struct probe_result result;
	uint64_t hosts = 0;

	lab_probe(rig->lab, &(struct lab_probe){ .source = source, .lid = mlid, .pkey = DEFAULT },
		  &result);
	assert_int_not_equal(result.fate, PROBE_LOOP);
	for (unsigned int host = 0; host < topology_host_count(rig->topology); host++) {
		assert_in_range(probe_result_copies(&result, rig_host(rig, host)), 0, 1);
		hosts |= (uint64_t)probe_result_copies(&result, rig_host(rig, host)) << host;
	}
	assert_int_equal(__builtin_popcountll(hosts), result.receiver_count);
	probe_result_free(&result);
	return hosts;
}

static bool broadcast_reaches_all(const struct rig *rig, uint32_t source)
{
	struct probe_result result;

	lab_probe(rig->lab,
		  &(struct lab_probe){ .source = source, .lid = BROADCAST_MLID, .pkey = DEFAULT },
		  &result);

	bool sound = result.receiver_count == topology_host_count(rig->topology) - 1;

	for (size_t i = 0; i < result.receiver_count; i++)
		sound &= result.receivers[i].copies == 1;
	probe_result_free(&result);
	return sound;
}

static void assert_all_hosts_ready(const struct rig *rig)
{
	struct lab_host_counts counts = lab_host_counts(rig->lab);

	assert_int_equal(counts.ready, topology_host_count(rig->topology));
	assert_int_equal(counts.refusals, 0);
	assert_int_equal(counts.timeouts, 0);
}

/* Judging every pair of hosts is for small fabrics. */
static void settle(struct rig *rig)
{
	if (topology_host_count(rig->topology) < 100)
		rig_settle(rig, SECONDS(10));
	else
		rig_run(rig, SECONDS(8));
}

static struct rig *subnet_with_hosts(struct topology *topology, const struct lab_options *options,
				     enum lab_hosts hosts, const struct rig_files *files)
{
	struct rig *rig = rig_create(topology, options);

	lab_set_hosts(rig->lab, hosts);
	rig_start(rig, 0, rig_host(rig, 0), files);
	settle(rig);
	assert_all_hosts_ready(rig);
	return rig;
}

/* A cable between switches that the broadcast group uses, and that its switch can do without. */
static uint32_t pick_tree_cable(const struct rig *rig, struct rng *rng)
{
	for (;;) {
		uint32_t port = rng_below(rng, rig->topology->port_count);
		const struct port *place = &rig->topology->ports[port];

		if (topology_node_of(rig->topology, port)->type == NODE_SWITCH &&
		    topology_peer_switch(rig->topology, port) != NO_INDEX &&
		    lab_peer(rig->lab, port) != NO_INDEX &&
		    lab_mft(rig->lab, place->node, BROADCAST_MLID, place->number))
			return port;
	}
}

static void broadcast_survives_cuts(struct rig *rig, unsigned int cuts)
{
	struct rng rng = { 1 };

	for (unsigned int cut = 0; cut <= cuts; cut++) {
		if (cut) {
			lab_unlink(rig->lab, pick_tree_cable(rig, &rng));
			assert_false(broadcast_reaches_all(rig, rig_host(rig, 0)));
			settle(rig);
		}
		for (unsigned int i = 0; i < 100; i++)
			assert_true(broadcast_reaches_all(
				rig, rig_host(rig, rng_below(&rng,
							     topology_host_count(rig->topology)))));
	}
	assert_int_equal(rig_events(rig, 0, "multicast_unsafe"), 0);
	rig_assert_no_rule_broken(rig);
	rig_destroy(rig);
}

static void all_of_selene_joins_at_once(void **state)
{
	broadcast_survives_cuts(subnet_with_hosts(rig_real_fabric("dumps/selene-compute.topo"),
						  NULL, LAB_HOSTS_IPV4, NULL),
				1);
}

static void trees_heal_on_any_shape(void **state)
{
	static const char *const recipes[] = { "fattree3 6", "torus 4 4 2", "dragonfly 4 2 2",
					       "random 20 5 2" };

	for (size_t i = 0; i < ARRAY_SIZE(recipes); i++)
		broadcast_survives_cuts(
			subnet_with_hosts(rig_fabric(recipes[i]), NULL, LAB_HOSTS_IPV6, NULL), 2);
}

static void hosts_join_under_another_prefix(void **state)
{
	struct rig *rig = subnet_with_hosts(
		rig_fabric("fattree2 4"), NULL, LAB_HOSTS_IPV6,
		&(struct rig_files){ .options = "subnet_prefix 0xfec0000000000007" });
	struct client *client = client_open(rig, 3);
	struct question question = join_question(client, DEFAULT, BROADCAST, FULL);

	assert_int_equal(gid_prefix(sa_bytes(&question.record, MCMEMBER_PORT_GID)),
			 0xfec0000000000007U);
	assert_int_equal(client_ask(client, SET, &question), SA_OK);
	sa_put_gid(&question.record, MCMEMBER_PORT_GID, 0xfec0000000000008U, host_guid(rig, 3));
	assert_int_equal(client_ask(client, SET, &question), SA_INVALID);
	client_close(client);
	broadcast_survives_cuts(rig, 0);
}

/* Legacy switches have 512 MLIDs, for 648 solicited-node groups. */
static void solicited_node_groups_share_scarce_mlids(void **state)
{
	struct rig *rig = subnet_with_hosts(rig_fabric("fattree2 36"),
					    &(struct lab_options){ .profile = LAB_PROFILE_LEGACY },
					    LAB_HOSTS_IPV6, &unshared);

	assert_int_equal(master_counts(rig).groups, 648 + 3);
	assert_int_equal(master_counts(rig).mlids, 256);
	rig_destroy(rig);

	rig = subnet_with_hosts(rig_fabric("fattree2 4"), NULL, LAB_HOSTS_IPV6, NULL);
	assert_int_equal(master_counts(rig).mlids, 4);
	rig_destroy(rig);
}

enum { CHURN_HOSTS = 18, CHURN_GROUPS = 40, CHURN_ROUNDS = 10000 };

struct churn {
	struct rig *rig;
	struct client *clients[CHURN_HOSTS];
	uint8_t states[CHURN_GROUPS][CHURN_HOSTS];
	uint16_t mlids[CHURN_GROUPS];
};

static uint64_t hosts_in_state(const struct churn *churn, unsigned int group, unsigned int states)
{
	uint64_t hosts = 0;

	for (unsigned int host = 0; host < CHURN_HOSTS; host++)
		hosts |= (uint64_t)((churn->states[group][host] & states) != 0) << host;
	return hosts;
}

static void churn_join(struct churn *churn, unsigned int group, unsigned int host,
		       uint8_t join_state)
{
	struct client *client = churn->clients[host];
	struct question question = join_question(client, DEFAULT, group + 1, join_state);
	bool exists = hosts_in_state(churn, group, FULL | SEND_ONLY_FULL);

	if (!exists && !(join_state & (FULL | SEND_ONLY_FULL))) {
		assert_int_equal(client_ask(client, SET, &question), SA_INVALID);
		return;
	}
	assert_int_equal(client_ask(client, SET, &question), SA_OK);
	if (exists)
		assert_int_equal(client_field(client, MCMEMBER_MLID), churn->mlids[group]);
	churn->mlids[group] = (uint16_t)client_field(client, MCMEMBER_MLID);
	churn->states[group][host] |= join_state;
	assert_int_equal(client_field(client, MCMEMBER_JOIN_STATE), churn->states[group][host]);
	assert_in_range(churn->mlids[group], BROADCAST_MLID + 1, BROADCAST_MLID + CHURN_GROUPS);
}

static void churn_leave(struct churn *churn, unsigned int group, unsigned int host,
			uint8_t join_state)
{
	bool holds = join_state && !(join_state & ~churn->states[group][host]);

	assert_int_equal(client_leave(churn->clients[host], DEFAULT, group + 1, join_state),
			 holds ? SA_OK : SA_INVALID);
	if (holds)
		churn->states[group][host] &= (uint8_t)~join_state;
	if (!hosts_in_state(churn, group, FULL | SEND_ONLY_FULL))
		memset(churn->states[group], 0, CHURN_HOSTS);
}

static void assert_delivery(const struct churn *churn)
{
	size_t groups = 1;

	rig_run(churn->rig, TREES_FOLLOW_US);
	for (unsigned int group = 0; group < CHURN_GROUPS; group++) {
		uint64_t members = hosts_in_state(churn, group, 0xf);

		groups += members != 0;
		for (unsigned int host = 0; host < CHURN_HOSTS; host++)
			if (members >> host & 1)
				assert_int_equal(receivers_of(churn->rig,
							      churn->clients[host]->port,
							      churn->mlids[group]),
						 hosts_in_state(churn, group, FULL | NON_MEMBER) &
							 ~(UINT64_C(1) << host));
	}
	assert_int_equal(master_counts(churn->rig).mlids, groups);
}

static void assert_tables_empty(const struct rig *rig)
{
	for (uint32_t i = 0; i < rig->topology->switch_count; i++)
		for (unsigned int mlid = 0; mlid <= CHURN_GROUPS; mlid++)
			for (unsigned int number = 0;
			     number <= topology_switch(rig->topology, i)->port_count; number++)
				assert_false(lab_mft(rig->lab, rig->topology->switches[i],
						     BROADCAST_MLID + mlid, number));
}

static void joins_and_partial_leaves_leak_nothing(void **state)
{
	struct churn churn = { .rig = subnet_up("fattree2 6", NULL) };
	struct rng rng = { 1 };

	for (unsigned int host = 0; host < CHURN_HOSTS; host++)
		churn.clients[host] = client_open(churn.rig, host);
	lab_record_reset(churn.rig->lab);
	for (unsigned int round = 1; round <= CHURN_ROUNDS; round++) {
		/* Small groups come and go all the time. */
		unsigned int group = rng_below(&rng, CHURN_GROUPS), size = 2 + group * group / 100;
		unsigned int host = (group + 5 * rng_below(&rng, size)) % CHURN_HOSTS;

		churn_join(&churn, group, host, (uint8_t)(1 + rng_below(&rng, 15)));
		churn_leave(&churn, group, host, (uint8_t)rng_below(&rng, 16));
		host = (group + 5 * rng_below(&rng, size)) % CHURN_HOSTS;
		churn_leave(&churn, group, host,
			    churn.states[group][host] & (uint8_t) ~(1U << rng_below(&rng, 8)));
		if (round % 250 == 0)
			assert_delivery(&churn);
	}
	for (unsigned int host = 0; host < CHURN_HOSTS; host++)
		for (unsigned int group = 0; group < CHURN_GROUPS; group++)
			churn_leave(&churn, group, host, churn.states[group][host]);
	assert_delivery(&churn);
	assert_int_equal(master_counts(churn.rig).mlids, 1);
	assert_int_equal(master_counts(churn.rig).memberships, 0);
	assert_tables_empty(churn.rig);
	assert_int_equal(rig_sets(churn.rig, UMAD_SM_ATTR_LINEAR_FT), 0);
	rig_assert_no_rule_broken(churn.rig);
	for (unsigned int host = 0; host < CHURN_HOSTS; host++)
		client_close(churn.clients[host]);
	rig_destroy(churn.rig);
}

static void a_refusal_names_both_values_once(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *client = client_open(rig, 2);
	struct question question = join_question(client, DEFAULT, BROADCAST, FULL);

	question_select(&question, MCMEMBER_MTU, UMAD_SA_SELECTOR_EXACTLY, 5);
	assert_int_equal(client_ask(client, SET, &question), SA_INVALID);
	assert_contains(
		rig_log(rig),
		"cannot join ff12:401b:ffff::ffff:ffff: it asks for MTU 4096, group has 2048");

	lab_degrade(rig->lab, client->port, 1, SPEED_SDR);
	rig_settle(rig, SECONDS(15));
	question = join_question(client, DEFAULT, BROADCAST, FULL);
	for (unsigned int i = 0; i < 10; i++)
		assert_int_equal(client_ask(client, SET, &question), SA_INVALID);
	assert_contains(rig_log(rig), "port rate 2.5 Gb/s, group needs 10");
	assert_int_equal(rig_events(rig, 0, "join_refused"), 2);
	assert_int_equal(master_counts(rig).joins_refused, 11);
	client_close(client);
	rig_destroy(rig);
}

/* Linux sends no leaves for what it had joined before its link fell, or before it booted. */
static void a_host_whose_link_bounced_has_left(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *stays = client_open(rig, 1), *goes = client_open(rig, 6);
	uint16_t mlid = client_join(stays, DEFAULT, 5, FULL);

	client_join(goes, DEFAULT, 5, FULL);
	client_join(goes, DEFAULT, 6, FULL);
	rig_run(rig, TREES_FOLLOW_US);
	assert_int_equal(receivers_of(rig, stays->port, mlid), 1 << 6);
	lab_unlink(rig->lab, goes->port);
	lab_relink(rig->lab, goes->port);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(receivers_of(rig, stays->port, mlid), 0);
	assert_int_equal(master_counts(rig).groups, 2);
	client_close(stays);
	client_close(goes);
	rig_destroy(rig);
}

static void a_late_copy_of_a_leave_does_not_undo_the_next_join(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *sender = client_open(rig, 1), *member = client_open(rig, 6);
	uint16_t mlid = client_join(sender, DEFAULT, 5, FULL);

	client_join(member, DEFAULT, 5, FULL);

	uint32_t before_leave = member->tid;

	assert_int_equal(client_leave(member, DEFAULT, 5, FULL), SA_OK);
	client_join(member, DEFAULT, 5, FULL);

	uint32_t after_join = member->tid;

	member->tid = before_leave;
	assert_int_equal(client_leave(member, DEFAULT, 5, FULL), SA_INVALID);
	rig_run(rig, TREES_FOLLOW_US);
	assert_int_equal(receivers_of(rig, sender->port, mlid), 1 << 6);
	member->tid = after_join;
	assert_int_equal(client_leave(member, DEFAULT, 5, FULL), SA_OK);
	rig_run(rig, TREES_FOLLOW_US);
	assert_int_equal(receivers_of(rig, sender->port, mlid), 0);
	client_close(sender);
	client_close(member);
	rig_destroy(rig);
}

/* The manager clears the bit as it finds out where the moved cables lead. */
static void assert_no_block_crosses_moved_cable(void *context, const struct lab_set *set)
{
	const struct rig *rig = context;

	if (set->attribute == UMAD_SM_ATTR_MCAST_FT && set->node != rig_node(rig, "leaf00"))
		assert_false(lab_switch_info(rig->lab, rig_node(rig, "leaf00"))->port_state_change);
}

static void a_moved_cable_takes_no_block_to_the_wrong_switch(void **state)
{
	struct rig *rig =
		subnet_up("fattree2 4", &(struct rig_files){ .options = "sweep_interval 0" });
	struct client *far = client_open(rig, 6), *near = client_open(rig, 1);
	uint32_t one = rig_port(rig, "leaf00", 3), other = rig_port(rig, "leaf00", 4);
	uint32_t ones_peer = lab_peer(rig->lab, one), others_peer = lab_peer(rig->lab, other);
	uint16_t mlid = client_join(far, DEFAULT, 5, FULL);

	rig_run(rig, SECONDS(2));
	lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
	lab_connect(rig->lab, one, others_peer);
	lab_connect(rig->lab, other, ones_peer);
	lab_observe_sets(rig->lab, assert_no_block_crosses_moved_cable, rig);
	client_join(near, DEFAULT, 5, FULL);
	rig_run(rig, SECONDS(2));
	lab_observe_sets(rig->lab, NULL, NULL);
	/* Its leaf was cut off for a moment, so it has been told to join again. */
	client_join(far, DEFAULT, 5, FULL);
	rig_run(rig, TREES_FOLLOW_US);
	assert_int_equal(receivers_of(rig, near->port, mlid), 1 << 6);
	client_close(far);
	client_close(near);
	rig_destroy(rig);
}

static void a_rebooted_or_changed_table_is_repaired(void **state)
{
	struct rig *rig = subnet_with_hosts(rig_fabric("fattree2 6"), NULL, LAB_HOSTS_IPV4,
					    &(struct rig_files){ .options = "audit_interval 20" });
	uint32_t leaf_port = rig->topology->ports[rig_host(rig, 10)].peer;
	const struct port *place = &rig->topology->ports[leaf_port];

	lab_reboot_node(rig->lab, place->node, SECONDS(1));
	rig_run(rig, SECONDS(2));
	rig_settle(rig, SECONDS(20));
	assert_true(broadcast_reaches_all(rig, rig_host(rig, 0)));

	lab_tamper_mft(rig->lab, place->node, BROADCAST_MLID, place->number, false);
	rig_run(rig, SECONDS(45));
	assert_true(broadcast_reaches_all(rig, rig_host(rig, 0)));
	assert_int_equal(rig_events(rig, 0, "multicast_table_changed"), 1);
	rig_destroy(rig);
}

static void assert_broadcast_unbroken(void *context, const struct lab_set *set)
{
	const struct rig *rig = context;

	if (!broadcast_reaches_all(rig, rig_host(rig, 1)))
		fail_msg("a Set of attribute 0x%x on %s broke the broadcast", set->attribute,
			 rig->topology->nodes[set->node].description);
}

/* With a history of repairs, the trees are not those that a new master would choose. */
static void forwarding_stays_over(bool takeover, unsigned int cuts)
{
	struct rig *rig =
		subnet_with_hosts(rig_fabric("fattree3 6"), NULL, LAB_HOSTS_IPV6, &unshared);
	struct rng rng = { cuts };

	for (; cuts; cuts--) {
		uint32_t cable = pick_tree_cable(rig, &rng);

		lab_unlink(rig->lab, cable);
		rig_settle(rig, SECONDS(5));
		if (cuts % 2 == 0)
			lab_relink(rig->lab, cable);
		rig_run(rig, SECONDS(100));
	}
	if (takeover)
		rig_start(rig, 1, rig_host(rig, 30), &unshared);
	rig_run(rig, SECONDS(3));

	uint64_t joins = lab_host_counts(rig->lab).joins;

	lab_observe_sets(rig->lab, assert_broadcast_unbroken, rig);
	if (takeover)
		rig_kill(rig, 0);
	else
		rig_restart(rig, 0);
	rig_run(rig, SECONDS(60));
	assert_int_equal(lab_host_counts(rig->lab).joins, 2 * joins);
	assert_all_hosts_ready(rig);
	assert_int_equal(master_counts(rig).inherited_mlids, 0);
	assert_int_equal(master_counts(rig).mlids, 3 + topology_host_count(rig->topology));
	rig_settle(rig, SECONDS(1));
	rig_destroy(rig);
}

static void forwarding_stays_over_a_restart(void **state)
{
	forwarding_stays_over(false, 0);
	forwarding_stays_over(false, 4);
}

static void forwarding_stays_over_a_takeover(void **state)
{
	forwarding_stays_over(true, 0);
	forwarding_stays_over(true, 4);
}

static void forwarding_stays_while_joins_are_lost(void **state)
{
	struct rig *rig = subnet_with_hosts(rig_fabric("fattree2 8"), NULL, LAB_HOSTS_IPV4, NULL);

	rig_run(rig, SECONDS(3));
	lab_observe_sets(rig->lab, assert_broadcast_unbroken, rig);
	lab_set_noise(rig->lab, rig_node(rig, "node00000"), &(struct lab_noise){ .loss = 0.05 });
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(60));
	assert_true(lab_host_counts(rig->lab).timeouts > 0);
	assert_int_equal(lab_host_counts(rig->lab).ready, topology_host_count(rig->topology));
	rig_destroy(rig);
}

static void a_leave_ends_the_grace_period_of_its_port(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *stays = client_open(rig, 1), *leaves = client_open(rig, 6);
	uint16_t mlid = client_join(stays, DEFAULT, 5, FULL);

	client_join(leaves, DEFAULT, 5, FULL);
	rig_run(rig, SECONDS(3));
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(client_leave(leaves, DEFAULT, 5, FULL), SA_OK);
	rig_run(rig, TREES_FOLLOW_US);
	assert_int_equal(receivers_of(rig, stays->port, mlid), 0);

	/* Likewise under a master that knows nothing of the group. */
	struct question leave = join_question(leaves, DEFAULT, 5, FULL);

	client_join(leaves, DEFAULT, 5, FULL);
	rig_run(rig, TREES_FOLLOW_US);
	rig_kill(rig, 0);
	rig_start(rig, 1, rig_host(rig, 3), NULL);
	rig_settle(rig, SECONDS(10));
	assert_int_equal(receivers_of(rig, stays->port, mlid), 1 << 6);
	sa_put(&leave.record, MCMEMBER_MLID, mlid);
	assert_int_equal(client_ask(leaves, DELETE, &leave), SA_INVALID);
	rig_run(rig, TREES_FOLLOW_US);
	assert_int_equal(receivers_of(rig, stays->port, mlid), 0);
	client_close(stays);
	client_close(leaves);
	rig_destroy(rig);
}

static void members_that_do_not_rejoin_have_a_grace_period(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *first = client_open(rig, 1), *second = client_open(rig, 6);
	uint16_t mlid = client_join(first, DEFAULT, 5, FULL);

	client_join(second, DEFAULT, 5, FULL);
	rig_run(rig, TREES_FOLLOW_US);
	rig_kill(rig, 0);
	rig_start(rig, 1, rig_host(rig, 3), NULL);
	rig_settle(rig, SECONDS(10));
	assert_int_not_equal(client_join(first, DEFAULT, 6, FULL), mlid);
	rig_run(rig, SECONDS(20));
	assert_int_equal(receivers_of(rig, first->port, mlid), 1 << 6);
	rig_run(rig, SECONDS(20));
	assert_int_equal(receivers_of(rig, first->port, mlid), 0);
	client_close(first);
	client_close(second);
	rig_destroy(rig);
}

static void one_port_cannot_take_every_mlid(void **state)
{
	struct rig *rig = subnet_with_hosts(rig_fabric("fattree2 4"),
					    &(struct lab_options){ .profile = LAB_PROFILE_LEGACY },
					    LAB_HOSTS_BROADCAST, NULL);
	struct client *greedy = client_open(rig, 1), *other = client_open(rig, 2);

	for (uint32_t group = 1; group <= 512; group++) {
		struct question question = join_question(greedy, DEFAULT, group, FULL);

		assert_int_equal(client_ask(greedy, SET, &question),
				 group <= 256 ? SA_OK : SA_NO_RESOURCES);
	}
	assert_int_equal(master_counts(rig).refused, 256);

	uint16_t mlid = client_join(other, DEFAULT, 1000, FULL);

	client_join(greedy, DEFAULT, 1000, FULL);
	rig_run(rig, SECONDS(1));
	assert_int_equal(receivers_of(rig, other->port, mlid), 1 << 1);
	client_close(greedy);
	client_close(other);
	rig_destroy(rig);
}

static void one_tenant_cannot_take_every_mlid(void **state)
{
	enum { RED = 0x8010, BLUE = 0x8020, MLIDS = 512, SHARE = MLIDS / 2 / 3 };
	struct rig *rig = subnet_with_hosts(
		rig_fabric("fattree2 4"), &(struct lab_options){ .profile = LAB_PROFILE_LEGACY },
		LAB_HOSTS_BROADCAST,
		&(struct rig_files){
			.partitions =
				"Default=0x7fff, ipoib: ALL=full; red=0x10, ipoib: ALL=full; blue=0x20, ipoib: ALL=full;" });
	struct client *blue = client_open(rig, 5);
	unsigned int taken = 0;

	for (unsigned int host = 1; host <= 3; host++) {
		struct client *red = client_open(rig, host);

		for (uint32_t group = 0; group < MLIDS / 2; group++) {
			struct question question =
				join_question(red, RED, host << 16 | group, FULL);

			taken += client_ask(red, SET, &question) == SA_OK;
		}
		client_close(red);
	}
	/* Each partition has its broadcast group already. */
	assert_int_equal(taken, MLIDS - 2 * SHARE - 1);
	for (uint32_t group = 1; group < SHARE; group++)
		client_join(blue, BLUE, group, FULL);
	client_close(blue);
	rig_destroy(rig);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_of_selene_joins_at_once),
		cmocka_unit_test(trees_heal_on_any_shape),
		cmocka_unit_test(hosts_join_under_another_prefix),
		cmocka_unit_test(solicited_node_groups_share_scarce_mlids),
		cmocka_unit_test(joins_and_partial_leaves_leak_nothing),
		cmocka_unit_test(a_refusal_names_both_values_once),
		cmocka_unit_test(a_host_whose_link_bounced_has_left),
		cmocka_unit_test(a_late_copy_of_a_leave_does_not_undo_the_next_join),
		cmocka_unit_test(a_moved_cable_takes_no_block_to_the_wrong_switch),
		cmocka_unit_test(a_rebooted_or_changed_table_is_repaired),
		cmocka_unit_test(forwarding_stays_over_a_restart),
		cmocka_unit_test(forwarding_stays_over_a_takeover),
		cmocka_unit_test(forwarding_stays_while_joins_are_lost),
		cmocka_unit_test(a_leave_ends_the_grace_period_of_its_port),
		cmocka_unit_test(members_that_do_not_rejoin_have_a_grace_period),
		cmocka_unit_test(one_port_cannot_take_every_mlid),
		cmocka_unit_test(one_tenant_cannot_take_every_mlid),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
