/* Path records and the QoS policy, held against the lab's links and tables. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "tests/sa/client.h"

enum { RATE_2_5 = 2, RATE_25 = 15, RATE_40 = 7, RATE_100 = 16, MTU_1024 = 3, MTU_4096 = 5 };

static int ask_path(struct client *client, unsigned int source, unsigned int destination)
{
	struct question question = path_question(client->rig, rig_host(client->rig, source),
						 rig_host(client->rig, destination));

	return client_ask(client, GET, &question);
}

static bool carries(const struct client *client, uint32_t source, unsigned int payload_bytes)
{
	struct probe_result result;

	lab_probe(client->rig->lab,
		  &(struct lab_probe){ .source = source,
				       .lid = (uint16_t)client_field(client, PATH_RECORD_DLID),
				       .pkey = (uint16_t)client_field(client, PATH_RECORD_PKEY),
				       .sl = (uint8_t)client_field(client, PATH_RECORD_SL),
				       .payload_bytes = (uint16_t)payload_bytes },
		  &result);

	bool delivered = result.receiver_count == 1;

	probe_result_free(&result);
	return delivered;
}

/* The least MTU code and rate on the installed route. */
static void narrow_to_route(const struct tables *tables, uint32_t source, uint32_t destination,
			    uint8_t *mtu, uint32_t *mbps)
{
	struct route route;

	assert_int_equal(
		tables_walk(tables, source, tables->topology->ports[destination].lid, &route), 0);
	for (unsigned int hop = 0; hop < route.hops; hop++) {
		const struct port *port = &tables->topology->ports[route.exits[hop]];

		*mtu = MIN(*mtu, port->mtu);
		*mbps = MIN(*mbps, link_rate_mbps(port->lanes, port->speed));
	}
}

static void paths_have_the_mtu_and_rate_of_their_route(void **state)
{
	struct rig *rig =
		rig_create(rig_fabric("fattree3 4"),
			   &(struct lab_options){ .profile = LAB_PROFILE_MIXED, .seed = 2 });
	struct rng rng = { 1 };
	uint32_t rates_seen = 0, mtus_seen = 0;

	for (unsigned int i = 0; i < 10; i++)
		lab_degrade(rig->lab, rng_below(&rng, rig->topology->port_count), 1, SPEED_UNKNOWN);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(10));

	struct tables *tables = lab_installed_tables(rig->lab, PORT_ACTIVE);
	struct client *client = client_open(rig, 3);

	for (unsigned int pair = 0; pair < 16 * 16; pair++) {
		uint32_t source = rig_host(rig, pair / 16), destination = rig_host(rig, pair % 16);
		uint32_t mbps = UINT32_MAX, mbps_back = UINT32_MAX;
		uint8_t mtu = MTU_4096;

		if (source == destination)
			continue;
		narrow_to_route(tables, source, destination, &mtu, &mbps);
		narrow_to_route(tables, destination, source, &mtu, &mbps_back);
		assert_int_equal(ask_path(client, pair / 16, pair % 16), SA_OK);
		assert_int_equal(client_field(client, PATH_RECORD_MTU), mtu);
		assert_int_equal(link_mbps_from_rate_code(
					 (unsigned int)client_field(client, PATH_RECORD_RATE)),
				 mbps);
		assert_true(carries(client, source, link_mtu_bytes(mtu)));
		rates_seen |= 1U << client_field(client, PATH_RECORD_RATE);
		mtus_seen |= 1U << mtu;
	}
	assert_true(__builtin_popcount(rates_seen) >= 3 && __builtin_popcount(mtus_seen) >= 2);
	tables_unref(tables);
	client_close(client);
	rig_destroy(rig);
}

static void slow_trunks_count_only_between_leaves(void **state)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);

	for (uint32_t port = 0; port < rig->topology->port_count; port++)
		if (topology_node_of(rig->topology, port)->type == NODE_SWITCH &&
		    topology_peer_switch(rig->topology, port) != NO_INDEX)
			lab_degrade(rig->lab, port, 1, SPEED_EDR);
	rig_start(rig, 0, rig_host(rig, 0), NULL);
	rig_settle(rig, SECONDS(10));

	struct client *client = client_open(rig, 1);

	assert_int_equal(ask_path(client, 2, 3), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_RATE), RATE_100);
	assert_int_equal(ask_path(client, 2, 4), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_RATE), RATE_25);
	client_close(client);
	rig_destroy(rig);
}

static void two_hosts_need_no_switch(void **state)
{
	struct topology_builder *builder = topology_builder_create();

	for (int host = 0; host < 2; host++) {
		topology_builder_add(
			builder,
			&(struct node){ .guid = 0x100U << host, .type = NODE_CA, .port_count = 1 });
		topology_builder_port(builder, host, 1)->lanes = 4;
		topology_builder_port(builder, host, 1)->speed = SPEED_EDR;
	}
	topology_builder_link(builder, 0, 1, 1, 1);

	struct rig *rig = rig_create(topology_builder_finish(builder), NULL);
	uint32_t first = rig->topology->end_ports[0];

	lab_set_hosts(rig->lab, LAB_HOSTS_IPV6);
	rig_start(rig, 0, first, NULL);
	rig_run(rig, SECONDS(10));
	assert_int_equal(lab_host_counts(rig->lab).ready, 2);

	struct client *client = client_open(rig, 1);

	assert_int_equal(ask_path(client, 1, 0), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_RATE), RATE_100);
	client_close(client);
	rig_destroy(rig);
}

static void rates_go_up_to_xdr(void **state)
{
	static const struct {
		enum link_speed speed;
		enum lab_profile profile;
		unsigned int code;
	} cases[] = { { SPEED_FDR, LAB_PROFILE_CURRENT, 12 },
		      { SPEED_HDR, LAB_PROFILE_CURRENT, 17 },
		      { SPEED_NDR, LAB_PROFILE_NDR, 21 },
		      { SPEED_XDR, LAB_PROFILE_XDR, 23 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct topology *topology = rig_fabric("fattree2 4");

		for (uint32_t port = 0; port < topology->port_count; port++)
			if (topology->ports[port].peer != NO_INDEX)
				topology->ports[port].speed = (uint8_t)cases[i].speed;

		struct rig *rig =
			rig_create(topology, &(struct lab_options){ .profile = cases[i].profile });

		rig_start(rig, 0, rig_host(rig, 0), NULL);
		rig_settle(rig, SECONDS(10));

		struct client *client = client_open(rig, 1);

		assert_int_equal(ask_path(client, 1, 7), SA_OK);
		assert_int_equal(client_field(client, PATH_RECORD_RATE), cases[i].code);
		client_close(client);
		rig_destroy(rig);
	}
}

static void selectors_lower_a_path_or_rule_it_out(void **state)
{
	enum { OVER, UNDER, EXACTLY, BEST };
	/* The links run at 100 Gb/s. Codes 13 and 9 are 112 and 80. */
	static const unsigned int cases[][4] = {
		{ PATH_RECORD_RATE, OVER, RATE_40, RATE_100 },
		{ PATH_RECORD_RATE, OVER, RATE_100, 0 },
		{ PATH_RECORD_RATE, UNDER, 13, RATE_100 },
		{ PATH_RECORD_RATE, UNDER, RATE_100, 9 },
		{ PATH_RECORD_RATE, UNDER, RATE_2_5, 0 },
		{ PATH_RECORD_RATE, EXACTLY, RATE_25, RATE_25 },
		{ PATH_RECORD_RATE, EXACTLY, 13, 0 },
		{ PATH_RECORD_RATE, BEST, 0, RATE_100 },
		{ PATH_RECORD_MTU, UNDER, 4, MTU_1024 },
		{ PATH_RECORD_MTU, OVER, MTU_4096, 0 },
		{ PATH_RECORD_LIFE, UNDER, 10, 9 },
	};
	struct rig *rig = subnet_up("fattree2 4", NULL);
	struct client *client = client_open(rig, 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct question question = path_question(rig, client->port, rig_host(rig, 7));

		question_select(&question, cases[i][0], cases[i][1], cases[i][2]);
		assert_int_equal(client_ask(client, GET, &question),
				 cases[i][3] ? SA_OK : SA_NO_RECORDS);
		if (cases[i][3])
			assert_int_equal(client_field(client, cases[i][0]), cases[i][3]);
	}
	client_close(client);
	rig_destroy(rig);
}

static void an_lmc_gives_a_path_for_each_pair_of_lids(void **state)
{
	struct rig *rig = subnet_up("fattree2 4", &(struct rig_files){ .options = "lmc 2" });
	struct client *client = client_open(rig, 1);
	struct question question = path_question(rig, client->port, rig_host(rig, 7));
	unsigned int pairs = 0;

	assert_int_equal(client_ask(client, GET_TABLE, &question), SA_OK);
	assert_int_equal(client->count, 16);
	for (size_t i = 0; i < client->count; i++) {
		struct sa_record record = client_record(client, i);

		pairs |= 1U << (sa_get(&record, PATH_RECORD_SLID) % 4 * 4 +
				sa_get(&record, PATH_RECORD_DLID) % 4);
	}
	assert_int_equal(pairs, 0xffff);
	question_put(&question, PATH_RECORD_COUNT, 3);
	assert_int_equal(client_ask(client, GET_TABLE, &question), SA_OK);
	assert_int_equal(client->count, 3);
	client_close(client);
	rig_destroy(rig);
}

static void paths_are_answered_while_routing_runs(void **state)
{
	struct rig *rig = subnet_up("fattree2 6", NULL);
	struct client *client = client_open(rig, 1);

	loop_virtual_set_job_time(rig->loop, LOOP_COMPUTE, SECONDS(5));
	lab_unlink(rig->lab, rig_port(rig, "leaf04", 5));
	for (unsigned int second = 0; second < 4; second++) {
		rig_run(rig, SECONDS(1));

		uint64_t asked_us = loop_now_us(rig->loop);

		assert_false(manager_status(rig->managers[0]).settled);
		assert_int_equal(ask_path(client, 1, 7), SA_OK);
		assert_in_range(loop_now_us(rig->loop) - asked_us, 0, MILLISECONDS(1));
	}
	client_close(client);
	rig_destroy(rig);
}

static struct rig *subnet_with_qos(void)
{
	struct rig *rig = rig_create(rig_fabric("fattree2 4"), NULL);
	char *partitions = xasprintf(
		"Default=0x7fff, ipoib: ALL=limited, SELF=full, 0x%" PRIx64 "=full, 0x%" PRIx64
		"=full;\n"
		"Storage=0x5, ipoib, sl=6: 0x%" PRIx64 "=full, 0x%" PRIx64 ";\n",
		host_guid(rig, 1), host_guid(rig, 2), host_guid(rig, 5), host_guid(rig, 6));
	char *policy = xasprintf(
		"port-groups\n port-group\n name: Slow\n port-guid: 0x%" PRIx64
		"\n end-port-group\nend-port-groups\n"
		"qos-levels\n qos-level\n name: Bulk\n sl: 1\n mtu-limit: 3\n rate-limit: 7\n packet-life: 12\n end-qos-level\nend-qos-levels\n"
		"qos-match-rules\n qos-match-rule\n destination: Slow\n qos-level-name: Bulk\n end-qos-match-rule\nend-qos-match-rules\n"
		"qos-ulps\n any, service-id 0x77: 2\n any, service-id 0x99: 7\n any, pkey 0x5: 3\n default: 0\nend-qos-ulps\n",
		host_guid(rig, 4));

	rig_start(
		rig, 0, rig_host(rig, 0),
		&(struct rig_files){
			"qos_sl2vl 0,1,2,3,4,5,6,15,0,0,0,0,0,0,0,0\nqos_vlarb_low 0:8,1:8,2:32,3:64\n",
			partitions, policy });
	rig_settle(rig, SECONDS(10));
	free(partitions);
	free(policy);
	return rig;
}

static int ask_for_service(struct client *client, uint64_t service_id)
{
	struct question question =
		path_question(client->rig, client->port, rig_host(client->rig, 2));

	question_put(&question, PATH_RECORD_SERVICE_HIGH, 0);
	question_put(&question, PATH_RECORD_SERVICE_LOW, service_id);
	return client_ask(client, GET, &question);
}

static void the_qos_policy_reaches_paths_and_ports(void **state)
{
	struct rig *rig = subnet_with_qos();
	struct client *client = client_open(rig, 1), *storage = client_open(rig, 5);
	uint32_t uplink = rig_port(rig, "leaf00", 3);

	assert_int_equal(ask_path(client, 1, 4), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_SL), 1);
	assert_int_equal(client_field(client, PATH_RECORD_MTU), MTU_1024);
	assert_int_equal(client_field(client, PATH_RECORD_RATE), RATE_40);
	assert_int_equal(client_field(client, PATH_RECORD_LIFE), 12);

	assert_int_equal(ask_for_service(client, 0x78), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_SL), 0);
	assert_int_equal(ask_for_service(client, 0x77), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_SL), 2);
	assert_true(carries(client, client->port, 4096));
	assert_int_equal(sl2vl_lookup(lab_sl2vl(rig->lab, uplink, 2), 2), 2);
	assert_int_equal(lab_vlarb(rig->lab, uplink).low[2].weight, 32);

	/* SL 7 is mapped to VL 15. */
	assert_int_equal(ask_for_service(client, 0x99), SA_NO_RECORDS);

	/* The query names no P_Key. */
	assert_int_equal(ask_path(storage, 5, 6), SA_OK);
	assert_int_equal(client_field(storage, PATH_RECORD_PKEY), 0x8005);
	assert_int_equal(client_field(storage, PATH_RECORD_SL), 3);
	assert_true(carries(storage, storage->port, 4096));

	rig_assert_no_rule_broken(rig);
	client_close(client);
	client_close(storage);
	rig_destroy(rig);
}

static void a_reload_changes_the_sl(void **state)
{
	struct rig *rig = subnet_up(
		"fattree2 4",
		&(struct rig_files){ .qos_policy = "qos-ulps\ndefault: 1\nend-qos-ulps\n" });
	struct client *client = client_open(rig, 1);
	struct error error;

	assert_int_equal(rig_reload(rig, 0,
				    &(struct rig_files){
					    .qos_policy = "qos-ulps\ndefault: 2\nend-qos-ulps\n" },
				    &error),
			 0);
	assert_int_not_equal(
		rig_reload(
			rig, 0,
			&(struct rig_files){ .partitions = "Default=0x7fff ALL;",
					     .qos_policy = "qos-ulps\ndefault: 3\nend-qos-ulps\n" },
			&error),
		0);
	rig_settle(rig, SECONDS(5));
	assert_int_equal(ask_path(client, 1, 7), SA_OK);
	assert_int_equal(client_field(client, PATH_RECORD_SL), 2);
	client_close(client);
	rig_destroy(rig);
}

/* The rig has judged the routes free of credit loops on the SLs of the view. */
static void routes_over_several_vls_give_their_sl(void **state)
{
	struct rig *rig =
		subnet_up("torus 5 5 1", &(struct rig_files){ .options = "routing_vls 4" });
	const struct tables *tables = manager_view(rig->managers[0])->tables;
	struct client *client = client_open(rig, 1);
	unsigned int sls_seen = 0;

	for (unsigned int pair = 0; pair < 25 * 25; pair++) {
		assert_int_equal(ask_path(client, pair / 25, pair % 25), SA_OK);
		assert_int_equal(
			client_field(client, PATH_RECORD_SL),
			tables_path_sl(
				tables,
				topology_find_end_port(tables->topology, host_guid(rig, pair / 25)),
				(unsigned int)client_field(client, PATH_RECORD_DLID), 0));
		assert_true(carries(client, rig_host(rig, pair / 25), 4096));
		sls_seen |= 1U << client_field(client, PATH_RECORD_SL);
	}
	assert_true(__builtin_popcount(sls_seen) > 1);
	client_close(client);
	rig_destroy(rig);
}

static void each_field_begins_where_the_one_before_it_ends(void **state)
{
	const struct sa_field *fields = sa_path_layout.fields;

	for (unsigned int field = 1; field < sa_path_layout.field_count; field++)
		assert_int_equal(fields[field].first_bit,
				 fields[field - 1].first_bit + fields[field - 1].bits);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_field_begins_where_the_one_before_it_ends),
		cmocka_unit_test(paths_have_the_mtu_and_rate_of_their_route),
		cmocka_unit_test(slow_trunks_count_only_between_leaves),
		cmocka_unit_test(two_hosts_need_no_switch),
		cmocka_unit_test(rates_go_up_to_xdr),
		cmocka_unit_test(selectors_lower_a_path_or_rule_it_out),
		cmocka_unit_test(an_lmc_gives_a_path_for_each_pair_of_lids),
		cmocka_unit_test(paths_are_answered_while_routing_runs),
		cmocka_unit_test(the_qos_policy_reaches_paths_and_ports),
		cmocka_unit_test(a_reload_changes_the_sl),
		cmocka_unit_test(routes_over_several_vls_give_their_sl),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
