/* Paths to other subnets end at a router that works, and that the source may talk to. */
#include <stdio.h>

#include "base/alloc.h"
#include "tests/sa/client.h"

#define NEAR_PREFIX UINT64_C(0xfec0000000000002)
#define FAR_PREFIX UINT64_C(0xfec0000000000003)

/* Hosts 6 and 7 are routers. */
static struct rig *with_routers(const char *routes, const char *partitions)
{
	struct topology *topology = rig_fabric("fattree2 4");
	char options[100];

	for (uint64_t guid = 0x0002c90300000070; guid <= 0x0002c90300000080; guid += 0x10)
		topology->nodes[topology_find_node(topology, guid)].type = NODE_ROUTER;

	struct rig *rig = rig_create(topology, NULL);

	snprintf(options, sizeof(options), "prefix_routes_file %s", test_file(routes));
	rig_start(rig, 0, rig_host(rig, 0), &(struct rig_files){ options, partitions, NULL });
	rig_settle(rig, SECONDS(10));
	return rig;
}

/* The router's position among the hosts, or -1 if there is no path. */
static int router_for(struct rig *rig, unsigned int host, uint64_t prefix)
{
	struct client *client = client_open(rig, host);
	struct question question = { .record = { .layout = &sa_path_layout },
				     .mask = SA_BIT(PATH_RECORD_DGID) };
	int router = -1;

	question_put_gid(&question, PATH_RECORD_SGID, rig, client->port);
	sa_put_gid(&question.record, PATH_RECORD_DGID, prefix, 0x1234);
	if (client_ask(client, GET, &question) != SA_NO_RECORDS) {
		struct sa_record record = client_record(client, 0);

		assert_memory_equal(sa_bytes(&record, PATH_RECORD_DGID),
				    sa_bytes(&question.record, PATH_RECORD_DGID), GID_BYTES);
		assert_int_equal(sa_get(&record, PATH_RECORD_HOP_LIMIT), 255);
		do
			router++;
		while (lab_port_info(rig->lab, rig_host(rig, (unsigned int)router))->lid !=
		       sa_get(&record, PATH_RECORD_DLID));
	}
	client_close(client);
	return router;
}

static void a_later_line_stands_in_for_a_router_that_is_down(void **state)
{
	struct rig *rig = with_routers("0xfec0000000000002 0x0002c90300000021 # not a router\n"
				       "0xfec0000000000002 0x0002c90300000081\n"
				       "0xfec0000000000002 *\n",
				       NULL);

	assert_int_equal(router_for(rig, 1, NEAR_PREFIX), 7);
	assert_int_equal(router_for(rig, 1, FAR_PREFIX), -1);
	lab_unlink(rig->lab, rig_host(rig, 7));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(router_for(rig, 1, NEAR_PREFIX), 6);
	lab_relink(rig->lab, rig_host(rig, 7));
	rig_settle(rig, SECONDS(5));
	assert_int_equal(router_for(rig, 1, NEAR_PREFIX), 7);
	rig_destroy(rig);
}

static void each_tenant_gets_a_router_of_its_own_partition(void **state)
{
	struct rig *rig =
		with_routers("* *", "Default=0x7fff: ALL=limited, SELF=full;\n"
				    "red=0x10: 0x0002c90300000021=full, 0x0002c90300000071=full;\n"
				    "blue=0x11: 0x0002c90300000031=full, 0x0002c90300000081=full;");

	assert_int_equal(router_for(rig, 1, FAR_PREFIX), 6);
	assert_int_equal(router_for(rig, 2, FAR_PREFIX), 7);
	assert_int_equal(router_for(rig, 3, FAR_PREFIX), -1);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_later_line_stands_in_for_a_router_that_is_down),
		cmocka_unit_test(each_tenant_gets_a_router_of_its_own_partition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
