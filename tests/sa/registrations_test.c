/* Services, subscriptions and alias GUIDs, and what a client cannot do to the SA. */
#include "base/alloc.h"
#include "sm/policy/quota.h"
#include "tests/sa/client.h"
#include "tests/sa/layouts.h"

enum { DEFAULT = 0xffff, ANY_TRAP = 0xffff, ALIAS = 0xa11a5 };

static void subscribe(struct client *client, uint16_t trap)
{
	struct question question = subscription_question(trap);

	assert_int_equal(client_ask(client, SET, &question), SA_OK);
}

static int advertise(struct client *client, uint64_t id, uint32_t lease_seconds)
{
	struct question question = service_question(client, id, DEFAULT);

	question_put(&question, SERVICE_LEASE, lease_seconds);
	return client_ask(client, SET, &question);
}

static int change_alias(struct client *client, uint8_t method, uint32_t port, uint64_t guid)
{
	struct question question = { .record.layout = &sa_guid_layout };

	question_put(&question, GUID_RECORD_LID, lab_port_info(client->rig->lab, port)->lid);
	question_put(&question, GUID_RECORD_BLOCK, 0);
	question_put(&question, GUID_RECORD_GUIDS + 1, guid);
	return client_ask(client, method, &question);
}

static int ask_path_to_alias(struct client *client)
{
	struct question question = path_question(client->rig, client->port, client->port);

	sa_put_gid(&question.record, PATH_RECORD_DGID, GID_LINK_LOCAL_PREFIX, ALIAS);
	return client_ask(client, GET, &question);
}

static void a_service_lasts_for_its_lease(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *server = client_open(rig, 1), *client = client_open(rig, 2);

	assert_int_equal(advertise(server, 1, 10), SA_OK);
	assert_int_equal(advertise(server, 2, UINT32_MAX), SA_OK);
	rig_run(rig, SECONDS(4));
	assert_int_equal(client_count(client, &sa_service_layout), 2);
	assert_int_equal(client_field(client, SERVICE_LEASE), 6);
	rig_run(rig, SECONDS(8));
	assert_int_equal(client_count(client, &sa_service_layout), 1);
	lab_unlink(rig->lab, server->port);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(master_counts(rig).services, 0);
	client_close(server);
	client_close(client);
	rig_destroy(rig);
}

static void subscribers_hear_of_ports_groups_and_traps(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *all = client_open(rig, 1), *arrivals = client_open(rig, 2);

	subscribe(all, ANY_TRAP);
	subscribe(arrivals, UMAD_SM_GID_IN_SERVICE_TRAP);
	lab_unlink(rig->lab, rig_host(rig, 6));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(client_reports(all, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, host_guid(rig, 6)),
			 1);
	assert_int_equal(all->reports[0].trap, UMAD_SM_LINK_STATE_CHANGED_TRAP);
	lab_relink(rig->lab, rig_host(rig, 6));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(client_reports(arrivals, UMAD_SM_GID_IN_SERVICE_TRAP, host_guid(rig, 6)),
			 1);

	/* A host that was away for only a moment has lost its connections just the same. */
	lab_unlink(rig->lab, rig_host(rig, 5));
	lab_relink(rig->lab, rig_host(rig, 5));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(client_reports(all, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, host_guid(rig, 5)),
			 1);
	assert_int_equal(client_reports(all, UMAD_SM_GID_IN_SERVICE_TRAP, host_guid(rig, 5)), 1);

	client_join(arrivals, DEFAULT, 9, FULL);
	assert_int_equal(client_leave(arrivals, DEFAULT, 9, FULL), SA_OK);
	rig_run(rig, SECONDS(1));
	assert_int_equal(client_reports(all, UMAD_SM_MGID_CREATED_TRAP, 9), 1);
	assert_int_equal(client_reports(all, UMAD_SM_MGID_DESTROYED_TRAP, 9), 1);
	assert_int_equal(arrivals->report_count, 2);
	assert_int_equal(master_counts(rig).reports_lost, 0);
	client_close(all);
	client_close(arrivals);
	rig_destroy(rig);
}

/* Together they are to hear more than 65,536 Reports. */
static void silent_subscribers_cost_others_no_report(void **state)
{
	enum { GROUPS = 250, SILENT = 5, SUBSCRIPTIONS = 60 };
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *listener = client_open(rig, 1), *creator = client_open(rig, 2);

	subscribe(listener, UMAD_SM_MGID_CREATED_TRAP);
	for (unsigned int host = 3; host < 3 + SILENT; host++) {
		struct client *silent = client_open(rig, host);

		for (unsigned int i = 0; i < SUBSCRIPTIONS; i++) {
			struct question question = subscription_question(UMAD_SM_MGID_CREATED_TRAP);

			question_put(&question, INFORM_LID_END, i);
			assert_int_equal(client_ask(silent, SET, &question), SA_OK);
		}
		client_close(silent);
	}
	for (uint32_t group = 1; group <= GROUPS; group++)
		client_join(creator, DEFAULT, group, FULL);
	rig_run(rig, MILLISECONDS(100));
	assert_int_equal(listener->report_count, GROUPS);

	/* Nor does a short silence of its own. */
	lab_set_noise(rig->lab, rig->topology->ports[listener->port].node,
		      &(struct lab_noise){ .loss = 1 });
	client_join(creator, DEFAULT, GROUPS + 1, FULL);
	rig_run(rig, SECONDS(10));
	assert_int_equal(listener->report_count, GROUPS);
	lab_set_noise(rig->lab, rig->topology->ports[listener->port].node, NULL);
	rig_run(rig, SECONDS(30));
	assert_int_equal(listener->report_count, GROUPS + 1);
	assert_int_equal(master_counts(rig).reports_lost, (GROUPS + 1) * SILENT * SUBSCRIPTIONS);
	assert_int_equal(rig_events(rig, 0, "reports_lost"), SILENT);
	client_close(listener);
	client_close(creator);
	rig_destroy(rig);
}

static void an_alias_reaches_its_port(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *owner = client_open(rig, 1), *other = client_open(rig, 5);

	assert_int_equal(change_alias(other, SET, owner->port, ALIAS), SA_DENIED);
	assert_int_equal(change_alias(owner, SET, owner->port, ALIAS), SA_OK);
	assert_int_equal(change_alias(other, SET, other->port, ALIAS), SA_OK);
	assert_int_equal(client_field(other, GUID_RECORD_GUIDS + 1), 0);
	assert_int_equal(ask_path_to_alias(other), SA_OK);
	assert_int_equal(client_field(other, PATH_RECORD_DLID),
			 lab_port_info(rig->lab, owner->port)->lid);
	rig_run(rig, MILLISECONDS(10));
	assert_int_equal(lab_port_guid(rig->lab, owner->port, 1), ALIAS);

	assert_int_equal(change_alias(owner, DELETE, owner->port, 0), SA_OK);
	assert_int_equal(ask_path_to_alias(other), SA_NO_RECORDS);
	rig_run(rig, MILLISECONDS(10));
	assert_int_equal(lab_port_guid(rig->lab, owner->port, 1), 0);
	rig_assert_no_rule_broken(rig);
	client_close(owner);
	client_close(other);
	rig_destroy(rig);
}

static void an_alias_reaches_no_other_port_after_a_cable_was_moved(void **state)
{
	struct rig *rig =
		subnet_up("fattree2 4", &(struct rig_files){ .options = "sweep_interval 0" });
	struct client *owner = client_open(rig, 1);
	uint32_t other = rig_host(rig, 5);
	uint32_t owners_place = lab_peer(rig->lab, owner->port);
	uint32_t others_place = lab_peer(rig->lab, other);

	rig_run(rig, SECONDS(1));
	lab_set_noise(rig->lab, NO_INDEX, &(struct lab_noise){ .trap_loss = 1 });
	lab_mute(rig->lab, rig->topology->ports[owner->port].node, true);
	assert_int_equal(change_alias(owner, SET, owner->port, ALIAS), SA_OK);
	lab_connect(rig->lab, owner->port, others_place);
	lab_connect(rig->lab, other, owners_place);
	rig_run(rig, SECONDS(10));
	assert_int_equal(lab_port_guid(rig->lab, other, 1), 0);
	client_close(owner);
	rig_destroy(rig);
}

static void registrations_survive_a_restart(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *client = client_open(rig, 1), *other = client_open(rig, 5);
	uint16_t mlid = client_join(client, DEFAULT, 9, FULL);

	assert_int_equal(advertise(client, 1, 100), SA_OK);
	assert_int_equal(change_alias(client, SET, client->port, ALIAS), SA_OK);
	subscribe(client, UMAD_SM_GID_OUT_OF_SERVICE_TRAP);
	rig_run(rig, SECONDS(10));
	rig_kill(rig, 0);
	rig_run(rig, SECONDS(10));
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(40));

	assert_int_equal(client_count(other, &sa_service_layout), 1);
	assert_int_equal(client_field(other, SERVICE_LEASE), 40);
	assert_int_equal(ask_path_to_alias(other), SA_OK);
	assert_int_equal(client_join(other, DEFAULT, 9, SEND_ONLY), mlid);
	lab_unlink(rig->lab, rig_host(rig, 6));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(client_reports(client, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, host_guid(rig, 6)),
			 1);
	assert_true(lab_mft(rig->lab, rig_node(rig, "leaf00"), mlid, 2));

	/* After the grace period, a restored member that leaves is gone at once. */
	client_join(other, DEFAULT, 9, FULL);
	rig_stop(rig, 0);
	rig_restart(rig, 0);
	rig_run(rig, SECONDS(35));
	assert_true(lab_mft(rig->lab, rig_node(rig, "leaf00"), mlid, 2));
	assert_int_equal(client_leave(client, DEFAULT, 9, FULL), SA_OK);
	rig_run(rig, SECONDS(1));
	assert_false(lab_mft(rig->lab, rig_node(rig, "leaf00"), mlid, 2));
	client_close(client);
	client_close(other);
	rig_destroy(rig);
}

static void registrations_end_under_another_master(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *client = client_open(rig, 1);

	assert_int_equal(advertise(client, 1, UINT32_MAX), SA_OK);
	lab_unlink(rig->lab, rig_host(rig, 0));
	rig_run(rig, SECONDS(30));
	lab_relink(rig->lab, rig_host(rig, 0));
	rig_settle(rig, SECONDS(30));
	assert_int_equal(client_count(client, &sa_service_layout), 1);

	/* It shares no state, as OpenSM would not. */
	rig->secrets[1].bytes[0] ^= 1;
	rig_start(rig, 1, rig_host(rig, 7), &(struct rig_files){ .options = "sm_priority 15" });
	rig_await_state(rig, 1, SM_MASTER, SECONDS(30));
	rig_run(rig, SECONDS(30));
	rig_kill(rig, 1);
	rig_settle(rig, SECONDS(30));
	assert_int_equal(client_count(client, &sa_service_layout), 0);
	client_close(client);
	rig_destroy(rig);
}

static void registrations_pass_between_managers_with_one_secret(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *client = client_open(rig, 1);

	assert_int_equal(advertise(client, 1, UINT32_MAX), SA_OK);
	rig_start(rig, 1, rig_host(rig, 7), &(struct rig_files){ .options = "sm_priority 15" });
	rig_await_state(rig, 1, SM_MASTER, SECONDS(30));
	rig_settle(rig, SECONDS(30));
	assert_int_equal(advertise(client, 2, UINT32_MAX), SA_OK);
	rig_run(rig, SECONDS(2));
	rig_kill(rig, 1);
	rig_settle(rig, SECONDS(30));
	assert_int_equal(client_count(client, &sa_service_layout), 2);
	client_close(client);
	rig_destroy(rig);
}

static void damaged_registrations_do_not_stop_a_start(void **state)
{
	static const char *const names[] = { "multicast.json", "services.json",
					     "subscriptions.json", "aliases.json" };
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *client = client_open(rig, 1);
	struct error error;

	rig_kill(rig, 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_int_equal(rig->stores[0]->save(rig->stores[0], names[i],
						      "{\"version\": 1, \"groups\": [{}]}", &error),
				 0);
	rig_restart(rig, 0);
	rig_settle(rig, SECONDS(5));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_contains(rig_log(rig), names[i]);
	client_join(client, DEFAULT, UINT32_MAX, FULL);
	client_close(client);
	rig_destroy(rig);
}

static void secrets_need_the_sa_key(void **state)
{
	struct rig *rig = subnet_up("fattree2 4",
				    &(struct rig_files){ .options = "sa_key 0x5a5a\nm_key 0x77" });
	struct client *client = client_open(rig, 1);
	struct question port = { .record.layout = &sa_port_layout },
			pkeys = { .record.layout = &sa_pkey_layout };
	struct question bad_m_keys = subscription_question(UMAD_SM_BAD_MKEY_TRAP);

	question_put(&port, PORT_RECORD_LID, lab_port_info(rig->lab, rig_host(rig, 4))->lid);
	assert_int_equal(client_ask(client, GET, &port), SA_OK);
	assert_int_equal(client_field(client, PORT_RECORD_INFO), 0);
	question_put(&port, PORT_RECORD_INFO, 0x77);
	assert_int_equal(client_ask(client, GET, &port), SA_NO_RECORDS);
	assert_int_equal(client_ask(client, GET_TABLE, &pkeys), SA_INVALID);
	assert_int_equal(client_ask(client, SET, &bad_m_keys), SA_INVALID);

	client->key = DEFAULT_SA_KEY;
	assert_int_equal(client_ask(client, GET, &port), NO_ANSWER);
	assert_int_equal(master_counts(rig).bad_keys, 1);
	assert_contains(rig_log(rig), "wrong key");

	client->key = 0x5a5a;
	assert_int_equal(client_ask(client, GET, &port), SA_OK);
	assert_int_equal(client_ask(client, GET_TABLE, &pkeys), SA_OK);
	assert_int_equal(client_ask(client, SET, &bad_m_keys), SA_OK);
	client_close(client);
	rig_destroy(rig);
}

static void the_well_known_key_reveals_no_secret(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", &(struct rig_files){ .options = "m_key 0x77" });
	struct client *client = client_open(rig, 1);
	struct question port = { .record.layout = &sa_port_layout };

	client->key = DEFAULT_SA_KEY;
	question_put(&port, PORT_RECORD_LID, lab_port_info(rig->lab, rig_host(rig, 4))->lid);
	assert_int_equal(client_ask(client, GET, &port), SA_OK);
	assert_int_equal(client_field(client, PORT_RECORD_INFO), 0);
	question_put(&port, PORT_RECORD_INFO, 0x77);
	assert_int_equal(client_ask(client, GET, &port), SA_NO_RECORDS);
	client_close(client);
	rig_destroy(rig);
}

static void a_used_up_total_leaves_each_port_a_few(void **state)
{
	struct quotas quotas = { 0 };

	for (uint64_t port = 1; port <= 300; port++)
		while (quotas_allow(&quotas, port, QUOTA_SERVICES))
			quotas_charge(&quotas, port, QUOTA_SERVICES);
	assert_int_equal(quotas_used(&quotas, 256, QUOTA_SERVICES), 256);
	assert_int_equal(quotas_used(&quotas, 300, QUOTA_SERVICES), 4);
	quotas.port_count = 512;
	while (quotas_allow(&quotas, 300, QUOTA_SERVICES))
		quotas_charge(&quotas, 300, QUOTA_SERVICES);
	assert_int_equal(quotas_used(&quotas, 300, QUOTA_SERVICES), 65536 / 512);
	quotas_release(&quotas);
}

static void one_port_cannot_fill_the_registries(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *greedy = client_open(rig, 1), *other = client_open(rig, 2);
	struct question one_more = subscription_question(1);

	for (unsigned int id = 0; id <= 256; id++)
		assert_int_equal(advertise(greedy, id, UINT32_MAX),
				 id < 256 ? SA_OK : SA_NO_RESOURCES);
	for (uint16_t trap = 1000; trap < 1064; trap++)
		subscribe(greedy, trap);
	assert_int_equal(client_ask(greedy, SET, &one_more), SA_NO_RESOURCES);
	assert_int_equal(master_counts(rig).refused, 2);
	assert_int_equal(advertise(greedy, 0, 60), SA_OK);
	assert_int_equal(advertise(other, 0, 60), SA_OK);
	subscribe(other, 1);
	client_close(greedy);
	client_close(other);
	rig_destroy(rig);
}

static void long_queries_of_one_port_delay_no_other(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 12"), &(struct lab_options){ 0 });

	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(5));

	struct client *greedy = client_open(rig, 1), *other = client_open(rig, 2);
	struct question nothing = { .record.layout = &sa_path_layout };

	/* Every pair is looked at, and none has such an MTU. */
	question_select(&nothing, PATH_RECORD_MTU, UMAD_SA_SELECTOR_GREATER_THAN, 5);
	for (unsigned int i = 0; i < 20; i++)
		client_send(greedy, GET_TABLE, &nothing);
	assert_int_equal(client_count(other, &sa_node_layout), 72 + 18);
	assert_in_range(greedy->pending, 15, 20);
	assert_int_equal(client_wait(greedy), SA_OK);
	assert_int_equal(greedy->failures, 0);
	client_close(greedy);
	client_close(other);
	rig_destroy(rig);
}

static void datagrams_of_a_wrong_length_are_counted_and_dropped(void **state)
{
	static const size_t lengths[] = { MAD_HEADER_BYTES, SA_HEADER_BYTES - 1, SA_HEADER_BYTES,
					  MAD_BYTES - 1,    MAD_BYTES + 1,	 100000 };
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct mad_address from = { .lid = lab_port_info(rig->lab, rig_host(rig, 1))->lid,
				    .qpn = 1 };
	uint64_t sent = 0, traps = manager_status(rig->managers[0]).traps;

	for (size_t kind = 0; kind < ARRAY_SIZE(test_layouts); kind++) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++, sent++) {
			uint8_t *mad = xcalloc(1, lengths[i]);

			mad_header_encode(
				&(struct mad_header){ UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM,
						      UMAD_SA_CLASS_VERSION, GET,
						      .attribute = test_layouts[kind]->attribute },
				mad);
			rig_receive(rig, 0, mad, lengths[i], &from);
			free(mad);
		}
	}
	assert_int_equal(manager_status(rig->managers[0]).malformed_mads, sent);
	assert_int_equal(master_counts(rig).requests, 0);

	/* Traps of such lengths must not start a round. */
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++, sent++) {
		uint8_t *mad = xcalloc(1, lengths[i]);

		mad_header_encode(
			&(struct mad_header){ UMAD_BASE_VERSION, UMAD_CLASS_SUBN_LID_ROUTED, 1,
					      UMAD_METHOD_TRAP, .attribute = UMAD_ATTR_NOTICE },
			mad);
		rig_receive(rig, 0, mad, lengths[i], &from);
		free(mad);
	}
	assert_int_equal(manager_status(rig->managers[0]).malformed_mads, sent);
	assert_int_equal(manager_status(rig->managers[0]).traps, traps);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_lasts_for_its_lease),
		cmocka_unit_test(subscribers_hear_of_ports_groups_and_traps),
		cmocka_unit_test(silent_subscribers_cost_others_no_report),
		cmocka_unit_test(an_alias_reaches_its_port),
		cmocka_unit_test(an_alias_reaches_no_other_port_after_a_cable_was_moved),
		cmocka_unit_test(registrations_survive_a_restart),
		cmocka_unit_test(registrations_end_under_another_master),
		cmocka_unit_test(registrations_pass_between_managers_with_one_secret),
		cmocka_unit_test(damaged_registrations_do_not_stop_a_start),
		cmocka_unit_test(secrets_need_the_sa_key),
		cmocka_unit_test(the_well_known_key_reveals_no_secret),
		cmocka_unit_test(a_used_up_total_leaves_each_port_a_few),
		cmocka_unit_test(one_port_cannot_fill_the_registries),
		cmocka_unit_test(long_queries_of_one_port_delay_no_other),
		cmocka_unit_test(datagrams_of_a_wrong_length_are_counted_and_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
