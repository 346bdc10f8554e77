/* The partition file and the QoS policy. */
#include <arpa/inet.h>
#include <errno.h>

#include "base/alloc.h"
#include "fabric/generate/generate.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

enum { SELF_GUID = 0x99, NO_LEVEL = -1 };

static void assert_keys(const char *policy, uint64_t guid, enum node_type type,
			const char *expected)
{
	const struct config *config = test_config(NULL, policy, NULL);
	struct partition_subject subject = { guid, (uint8_t)type, guid == SELF_GUID };
	struct error listed = { "" };
	uint16_t keys[16];
	size_t count = partitions_keys_of(config->partitions, &subject, true, keys);

	for (size_t i = 0; i < count; i++)
		error_set(&listed, 0, "%s%s%04x", listed.text, i ? " " : "", keys[i]);
	assert_string_equal(listed.text, expected);
	config_unref(config);
}

static void test_memberships(void **state)
{
	static const char tenants[] = "A=0x8010, defmember=full :\n 1, 0x2=limi,\n 3=both\n;"
				      "B = 0x20,indx0 : ALL_SWITCHES=full, 2 ; A=0x10 : 4; # 5\n";

	assert_keys(tenants, 1, NODE_CA, "7fff 8010");
	assert_keys(tenants, 2, NODE_CA, "0020 7fff 0010");
	assert_keys(tenants, 3, NODE_CA, "7fff 8010 0010");
	assert_keys(tenants, 4, NODE_CA, "7fff 0010");
	assert_keys(tenants, 5, NODE_CA, "7fff");
	assert_keys(tenants, 6, NODE_SWITCH, "8020 7fff");
	assert_keys(tenants, SELF_GUID, NODE_CA, "ffff");
	assert_keys("Default : ALL=full;", 1, NODE_ROUTER, "ffff");
	assert_keys("Default=0x7fff : ALL, SELF=limited;", SELF_GUID, NODE_CA, "ffff");
	assert_keys("A=1 : ALL=full, 1;", 1, NODE_CA, "7fff 0001");
	assert_keys("A=1 : 1, ALL=full;", 1, NODE_CA, "7fff 8001");
	assert_keys("0x30 : defmember=full : 1;", 1, NODE_CA, "7fff 8030");
	/* A generated key never merges two partitions. */
	assert_keys("A : 1; B=1 : 2;", 1, NODE_CA, "7fff 0002");
}

static void assert_group(const struct partition_group *group, const char *expected)
{
	char mgid[INET6_ADDRSTRLEN], text[100];

	snprintf(text, sizeof(text), "%s mtu %u rate %u sl %u qkey %x",
		 inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)), group->mtu, group->rate,
		 group->sl, group->qkey);
	assert_string_equal(text, expected);
}

static void test_groups(void **state)
{
	const struct config *config =
		test_config("qos TRUE",
			    "A=0x10, ipoib, mtu=4096, rate=100G, sl=1:\n"
			    "mgid=ff12:601b::16 # MLD\n"
			    "mgid=ff12::1,sl=2,Q_Key=0xDEADBEEF,rate=3,mtu=2,scope=2,scope=5\n"
			    "ALL=full;",
			    NULL);
	const struct partition *partition = partitions_find(config->partitions, 0x8010);
	struct partitions *open = partitions_create_open();

	assert_int_equal(config->partitions->list[0].group_count, 0);
	assert_int_equal(partition->group_count, 4);
	assert_int_equal(partition->sl, 1);
	assert_group(&partition->groups[0],
		     "ff12:401b:8010::ffff:ffff mtu 5 rate 16 sl 1 qkey b1b");
	assert_group(&partition->groups[1], "ff12:601b:8010::16 mtu 5 rate 16 sl 1 qkey b1b");
	assert_group(&partition->groups[3], "ff15::1 mtu 2 rate 3 sl 2 qkey deadbeef");
	assert_group(open->list[0].groups, "ff12:401b:ffff::ffff:ffff mtu 4 rate 3 sl 0 qkey b1b");
	partitions_destroy(open);
	config_unref(config);

	config = test_config("qos FALSE", "Default, ipoib, sl=1 : ALL;", NULL);
	assert_int_equal(config->partitions->list[0].groups[0].sl, 0);
	config_unref(config);
}

static void test_partitions_fail_closed(void **state)
{
	static const char *const cases[][2] = {
		{ "# nothing\n", "defines no partition" },
		{ "\nA=1 : 1,\n2", ":2: this definition does not end with ';'" },
		{ "A=1 : 1\nB=2 : ALL=full;", ":2: expected a port GUID" },
		{ "A=1 : 1=ful B=2 : 2;", "is a ',' or ';' missing?" },
		{ "A=1 : 1=fool;", "expected full, limited or both" },
		{ "A=1 : 0x1 0x2;", "expected a port GUID" },
		{ "A=1 ALL=full;", "P_Key \"1 ALL=full\"" },
		{ "A=1, ipoib;", "expected ':'" },
		{ "A=1, ipiob : ALL;", "unknown flag \"ipiob\"" },
		{ "A=0x10000 : ALL;", "P_Key" },
		{ "A=0x8000 : ALL;", "not a P_Key" },
		{ "A=1, mtu=1500 : ALL;", "expected 256" },
		{ "A=1, rate=40 : ALL;", "expected a link rate" },
		{ "A=1 : mgid=fe80::1\n;", "multicast GID" },
		{ "A=1 : mgid=ff12:401b:8002::1\n;", "not its partition's" },
	};
	struct partitions *partitions;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(partitions_read(test_file(cases[i][0]), NULL, &partitions, &error),
				 -EINVAL);
		assert_contains(error.text, cases[i][1]);
	}
}

static struct topology *small_fabric(void)
{
	struct topology *topology = NULL;

	generate_fabric(&(struct recipe){ .shape = "fattree2", .sizes = { 4 } }, &topology, NULL);
	return topology;
}

static void test_unknown_guids(void **state)
{
	const struct config *config =
		test_config(NULL, "A=1 : 0x2c90300000011,\n0x2c90300000020,\n0x5;", NULL);
	struct topology *topology = small_fabric();
	struct kept_warnings kept;

	partitions_check_guids(config->partitions, topology, keep_warnings(&kept));
	assert_contains(kept.text, ":2: 0x0002c90300000020 is a node's GUID");
	assert_contains(kept.text, ":3: 0x0000000000000005 is not a port");
	assert_null(strstr(kept.text, ":1:"));
	topology_unref(topology);
	config_unref(config);
}

/* From the first host, which is the manager and in Red, to the second. */
static int sl_of(const char *policy, struct qos_query query)
{
	const struct config *config = test_config(NULL, "Red=5 : 0x2c90300000011;", policy);
	struct topology *topology = small_fabric();
	struct qos_level level;

	query.topology = topology;
	query.partitions = config->partitions;
	query.source = query.manager = topology_find_end_port(topology, 0x2c90300000011);
	query.destination = topology_find_end_port(topology, 0x2c90300000021);

	int sl = qos_policy_match(config->qos_policy, &query, &level) ? level.sl : NO_LEVEL;

	topology_unref(topology);
	config_unref(config);
	return sl;
}

static int sl_of_service(const char *policy, uint64_t service_id)
{
	return sl_of(policy,
		     (struct qos_query){ .has_service_id = true, .service_id = service_id });
}

static void test_short_qos_rules(void **state)
{
	static const char policy[] =
		"qos-ulps\ndefault : 1\nsdp, port-num 30000-30001 : 2\nsdp : 3\n"
		"rds, : 4\niser : 5\nipoib, pkey 0x8005 : 6\nipoib : 7\n"
		"srp, target-port-guid 0x2c90300000011 : 8\nend-qos-ulps\n";

	assert_int_equal(sl_of_service(policy, 0x10000 + 30001), 2);
	assert_int_equal(sl_of_service(policy, 0x10001), 3);
	assert_int_equal(sl_of_service(policy, 0x10648ca), 4);
	assert_int_equal(sl_of_service(policy, 0x1060cbc), 5);
	assert_int_equal(sl_of(policy, (struct qos_query){ .pkey = 5 }), 6);
	assert_int_equal(sl_of(policy, (struct qos_query){ .pkey = 0xffff }), 7);
	assert_int_equal(sl_of(policy, (struct qos_query){ .service_id = 0x10001 }), 1);
	assert_int_equal(
		sl_of_service(
			"qos-ulps\nany, source-target-port-guid 0x2c90300000021:9\nend-qos-ulps",
			0),
		9);
}

static void test_an_inferred_pkey_yields_to_the_query(void **state)
{
	static const char policy[] =
		"qos-ulps\ndefault : 1\nipoib : 4\nany, pkey 0x7fff : 5\nany, service-id 0x77 : 6\nend-qos-ulps\n";
	struct qos_query query = { .pkey = PKEY_DEFAULT,
				   .has_service_id = true,
				   .service_id = 0x77 };

	assert_int_equal(sl_of(policy, query), 6);
	query.names_pkey = true;
	assert_int_equal(sl_of(policy, query), 4);
	assert_int_equal(sl_of(policy, (struct qos_query){ .pkey = PKEY_DEFAULT }), 4);
}

static void test_qos_members_that_match_nothing(void **state)
{
	const struct config *config = test_config(
		NULL, NULL,
		"port-groups\nport-group\nname: G\nport-name: node00001 HCA-1/P1\n"
		"port-guid: 0x2c90300000011, 0x2c90300000012-0x2c90300000021\n"
		"port-name: nosuch/P1\nport-guid: 0x2c90300000010, 1-9\nend-port-group\nend-port-groups\n"
		"qos-ulps\nany, source-port-guid 0x99999 : 1\nend-qos-ulps\n");
	struct topology *topology = small_fabric();
	struct kept_warnings kept;

	config_check_members(config, topology, keep_warnings(&kept));
	assert_contains(kept.text, ":6: no port of the fabric is called \"nosuch/P1\"");
	assert_contains(kept.text, ":7: 0x0002c90300000010 is a node's GUID");
	assert_contains(kept.text, ":7: no port of the fabric has a GUID from");
	assert_contains(kept.text, ":11: 0x0000000000099999 is not a port");
	assert_true(!strstr(kept.text, ":4:") && !strstr(kept.text, ":5:"));
	topology_unref(topology);
	config_unref(config);
}

static void test_two_names_for_one_pkey(void **state)
{
	struct partitions *partitions = NULL;
	struct kept_warnings kept;
	struct error error;

	assert_int_equal(partitions_read(test_file("red=0x10: ALL;\nblue=0x8010: ALL;"), NULL,
					 &partitions, &error),
			 -EINVAL);
	assert_contains(error.text,
			":2: \"blue\" (0x8010) has the P_Key of \"red\" (0x10) on line 1");
	assert_int_equal(
		partitions_read(
			test_file(
				"all=0xffff: ALL;\nred=0x10: ALL;\nred=0x8010: ALL;\nblue=16: ALL;"),
			keep_warnings(&kept), &partitions, &error),
		0);
	assert_contains(kept.text, ":4: \"blue\" has the P_Key of \"red\" on line 2");
	assert_ptr_equal(strchr(kept.text, '\n'), strrchr(kept.text, '\n'));
	partitions_destroy(partitions);
}

static void test_full_qos_rules(void **state)
{
	static const struct {
		const char *group, *conditions;
		int sl;
	} cases[] = {
		{ "port-guid: 1, 0x2c90300000000-0x2c90300000011", "source: G", 3 },
		{ "port-guid: 0x2c90300000011", "destination: G", NO_LEVEL },
		{ "port-guid: 0x2c90300000011", "source: G\ndestination: G", NO_LEVEL },
		{ "port-name: node00001 HCA-1/P1", "destination: G", 3 },
		{ "partition: Red", "source: G", 3 },
		{ "pkey: 4-6", "destination: G", NO_LEVEL },
		{ "node-type: SWITCH, SELF", "source: G", 3 },
		{ "node-type: SWITCH, SELF", "destination: G", NO_LEVEL },
		{ "node-type: CA", "destination: G\nqos-class: 7-9,11", 3 },
		{ "node-type: CA", "destination: G\nqos-class: 7,9", NO_LEVEL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *policy = xasprintf(
			"qos-match-rules\nqos-match-rule\nuse: a test: this\n%s\nqos-level-name: L\n"
			"end-qos-match-rule\nend-qos-match-rules\n"
			"port-groups\nport-group\nname: G\n%s\nend-port-group\nend-port-groups\n"
			"qos-levels\nqos-level\nname: L\nsl: 3\nend-qos-level\nend-qos-levels\n",
			cases[i].conditions, cases[i].group);

		assert_int_equal(
			sl_of(policy, (struct qos_query){ .has_qos_class = true, .qos_class = 8 }),
			cases[i].sl);
		free(policy);
	}
}

static void test_qos_mistakes(void **state)
{
	static const char *const cases[][2] = {
		{ "\nqos-ulps\ndefault : 0\n", ":2: this section lacks end-qos-ulps" },
		{ "qos-ulps\ndefault : 16\n", ":2: the SL" },
		{ "qos-ulps\nsrp, pkey 1 : 1\n", "does not go with" },
		{ "qos-levels\nqos-level\nsl: 1\nend-qos-level\n", ":2: this level needs a name" },
		{ "qos-levels\nqos-level\nmtu: 1\n", ":3: \"mtu\": expected one of" },
		{ "qos-match-rules\nqos-match-rule\nqos-level-name: X\nend-qos-match-rule\nend-qos-match-rules",
		  ":3: no level is called \"X\"" },
	};
	struct partitions *partitions = partitions_create_open();
	struct kept_warnings kept;
	struct qos_policy *policy = NULL;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(
			qos_policy_read(test_file(cases[i][0]), partitions, NULL, &policy, &error),
			-EINVAL);
		assert_contains(error.text, cases[i][1]);
	}
	assert_int_equal(qos_policy_read(test_file("qos-ulps\nipoib, pkey 9 : 4\nend-qos-ulps"),
					 partitions, keep_warnings(&kept), &policy, &error),
			 0);
	assert_contains(kept.text, ":2: ipoib, pkey 9 has no effect");
	assert_int_equal(qos_policy_sl_count(policy), 5);
	qos_policy_destroy(policy);
	partitions_destroy(partitions);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_memberships),
		cmocka_unit_test(test_groups),
		cmocka_unit_test(test_partitions_fail_closed),
		cmocka_unit_test(test_unknown_guids),
		cmocka_unit_test(test_short_qos_rules),
		cmocka_unit_test(test_an_inferred_pkey_yields_to_the_query),
		cmocka_unit_test(test_qos_members_that_match_nothing),
		cmocka_unit_test(test_two_names_for_one_pkey),
		cmocka_unit_test(test_full_qos_rules),
		cmocka_unit_test(test_qos_mistakes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
