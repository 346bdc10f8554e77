/*
 * Engines and their VL plans through a whole manager. The SLs come from path records and all else
 * from the lab's devices.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "fabric/dump/dump.h"
#include "routing/engines/registry.h"
#include "tests/sa/client.h"
#include "tests/support/cdg_path.h"
#include "tests/support/lanes.h"

#define TORUS "torus 5 5 1"
#define TWO_LEVELS                                                                  \
	"qos-levels\nqos-level\nname: Bulk\nsl: 1\nend-qos-level\nend-qos-levels\n" \
	"qos-match-rules\nqos-match-rule\nqos-class: 1\nqos-level-name: Bulk\n"     \
	"end-qos-match-rule\nend-qos-match-rules\n"

enum { QOS_CLASSES = 2 };

/* What the paths that the SA hands out do in the fabric. */
struct survey {
	struct tables *tables;
	struct cdg *one_way, *both_ways;
	bool loops_one_way, loops_both_ways;
	uint16_t vls[QOS_CLASSES]; /* a bit for each that is used between switches */
	uint8_t *sls;		   /* by class, source LID and destination LID */
};

static uint8_t *sl_of(const struct survey *survey, unsigned int class, size_t slid, size_t dlid)
{
	return &survey->sls[((size_t) class * survey->tables->stride + slid) *
				    survey->tables->stride +
			    dlid];
}

static bool is_served(const struct lab *lab, uint32_t port, unsigned int vl)
{
	struct lab_vlarb tables = lab_vlarb(lab, port);

	for (size_t i = 0; i < LAB_VLARB_ENTRIES; i++)
		if ((tables.low[i].vl == vl && tables.low[i].weight) ||
		    (tables.high[i].vl == vl && tables.high[i].weight))
			return true;
	return false;
}

/* Gives the channels between switches that a packet passes, and their number. */
static unsigned int follow(const struct rig *rig, const struct tables *tables, unsigned int slid,
			   unsigned int dlid, unsigned int sl, uint32_t *channels)
{
	const struct topology *topology = tables->topology;
	unsigned int input = 0, count = 0;
	struct route route;

	assert_int_equal(tables_walk(tables, topology_find_lid(topology, slid), dlid, &route), 0);
	for (unsigned int hop = 0; hop < route.hops; hop++) {
		uint32_t exit = route.exits[hop];
		unsigned int vl = sl2vl_lookup(lab_sl2vl(rig->lab, exit, input), sl);

		assert_true(vl < topology->ports[exit].vls);
		assert_true(!vl || is_served(rig->lab, exit, vl));
		if (topology_node_of(topology, exit)->type == NODE_SWITCH &&
		    topology_peer_switch(topology, exit) != NO_INDEX)
			channels[count++] = exit * SL_COUNT + vl;
		input = topology->ports[topology->ports[exit].peer].number;
	}
	return count;
}

/* Linux answers a connection on the SL of the path record that the requester got. */
static void add_path(const struct rig *rig, struct survey *survey, unsigned int class,
		     const struct sa_record *record)
{
	unsigned int slid = (unsigned int)sa_get(record, PATH_RECORD_SLID);
	unsigned int dlid = (unsigned int)sa_get(record, PATH_RECORD_DLID);
	uint8_t sl = *sl_of(survey, class, slid, dlid) = (uint8_t)sa_get(record, PATH_RECORD_SL);
	uint32_t channels[ROUTE_MAX_HOPS];
	unsigned int count = follow(rig, survey->tables, slid, dlid, sl, channels);

	for (unsigned int i = 0; i < count; i++)
		survey->vls[class] |= (uint16_t)(1U << channels[i] % SL_COUNT);
	survey->loops_one_way |= !cdg_try_add_path(survey->one_way, channels, count);
	survey->loops_both_ways |= !cdg_try_add_path(survey->both_ways, channels, count);
	count = follow(rig, survey->tables, dlid, slid, sl, channels);
	survey->loops_both_ways |= !cdg_try_add_path(survey->both_ways, channels, count);
}

static struct survey survey_take(struct rig *rig)
{
	struct survey survey = { .tables = lab_installed_tables(rig->lab, PORT_ACTIVE) };
	const struct topology *topology = survey.tables->topology;
	struct client *client = client_open(rig, 1);

	survey.one_way = cdg_create(topology->port_count * SL_COUNT);
	survey.both_ways = cdg_create(topology->port_count * SL_COUNT);
	survey.sls = xcalloc((size_t)QOS_CLASSES * survey.tables->stride, survey.tables->stride);
	for (uint32_t i = 0; i < QOS_CLASSES * topology->end_port_count; i++) {
		struct question question = { .record.layout = &sa_path_layout };

		question_put_gid(&question, PATH_RECORD_SGID, rig,
				 topology->end_ports[i / QOS_CLASSES]);
		question_put(&question, PATH_RECORD_QOS_CLASS, i % QOS_CLASSES);
		assert_int_equal(client_ask(client, GET_TABLE, &question), SA_OK);
		assert_int_equal(client->count, topology->end_port_count);
		for (size_t index = 0; index < client->count; index++) {
			struct sa_record record = client_record(client, index);

			add_path(rig, &survey, i % QOS_CLASSES, &record);
		}
	}
	client_close(client);
	cdg_destroy(survey.one_way);
	cdg_destroy(survey.both_ways);
	return survey;
}

static void survey_clear(struct survey *survey)
{
	tables_unref(survey->tables);
	free(survey->sls);
}

static struct manager_status status_of(const struct rig *rig)
{
	return manager_status(rig->managers[0]);
}

static void assert_safe_with_same_sls(struct rig *rig, const struct survey *before)
{
	rig_settle(rig, SECONDS(120));
	struct survey now = survey_take(rig);

	assert_false(now.loops_both_ways);
	assert_memory_equal(now.sls, before->sls,
			    (size_t)QOS_CLASSES * now.tables->stride * now.tables->stride);
	survey_clear(&now);
}

static void every_engine_brings_a_fabric_up(void **state)
{
	static const struct {
		const char *engine, *fabric;
		bool needs_vls, is_one_way;
	} cases[] = {
		{ "ftree", "fattree3 4", false, false },
		{ "updn", TORUS, false, false },
		{ "dnup", "fattree2 6", false, false },
		{ "minhop", "mesh 5 1", false, false },
		{ "nue", TORUS, true, true },
		{ "sssp", "fattree2 6", false, false },
		{ "dfsssp", TORUS, true, false },
		{ "lash", TORUS, true, false },
		{ "dor", TORUS, false, false },
		{ "torus-2QoS", TORUS, true, false },
		{ "dragonfly", "dragonfly 3 2 1", true, false },
	};

	/* The other two, auto and file, are tested below. */
	assert_null(routing_engines[ARRAY_SIZE(cases) + 2]);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char options[64];

		snprintf(options, sizeof(options), "routing_engine %s\nrouting_vls 8\n",
			 cases[i].engine);
		struct rig *rig =
			subnet_up(cases[i].fabric, &(struct rig_files){ .options = options });
		struct survey survey = survey_take(rig);
		const char *reason = status_of(rig).engine_reason;

		assert_string_equal(status_of(rig).engine, cases[i].engine);
		assert_false(survey.loops_one_way);
		assert_int_equal(survey.loops_both_ways, cases[i].is_one_way);
		assert_int_equal(reason && strstr(reason, "one way"), cases[i].is_one_way);
		assert_int_equal(survey.vls[0] > 1, cases[i].needs_vls);
		assert_int_equal(rig_sets_of_next_round(rig), 0);
		rig_assert_no_rule_broken(rig);
		survey_clear(&survey);
		rig_destroy(rig);
	}
}

static void auto_is_safe_for_replies(void **state)
{
	static const char *const fabrics[] = { TORUS, "random 24 3 1", "dragonfly 3 2 1" };

	for (size_t i = 0; i < ARRAY_SIZE(fabrics); i++) {
		struct rig *rig =
			subnet_up(fabrics[i], &(struct rig_files){ .options = "routing_vls 8\n" });

		for (unsigned int cuts = 0; cuts < 3; cuts++) {
			struct survey survey = survey_take(rig);

			assert_false(survey.loops_both_ways);
			survey_clear(&survey);
			lab_unlink(rig->lab,
				   topology_switch(rig->topology, 5 * cuts)->first_port + 4);
			rig_restart(rig, 0);
			rig_settle(rig, SECONDS(30));
		}
		rig_destroy(rig);
	}
}

/* Connections that are open keep their SL, so it has to stay right. */
static void a_torus_keeps_its_sls_through_faults_and_restarts(void **state)
{
	const struct rig_files files = { .options = "routing_engine torus-2QoS\nrouting_vls 8\n",
					 .qos_policy = TWO_LEVELS };
	struct rig *rig = subnet_up(TORUS, &files);
	uint32_t cable = rig_port(rig, "sw-2-1", 2);
	struct survey first = survey_take(rig);

	assert_int_not_equal(topology_peer_switch(rig->topology, cable), NO_INDEX);
	assert_false(first.loops_both_ways);
	lab_record_reset(rig->lab);
	rig_restart(rig, 0);
	assert_safe_with_same_sls(rig, &first);
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_SLVL_TABLE), 0);
	assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);

	lab_unlink(rig->lab, cable);
	assert_safe_with_same_sls(rig, &first);
	rig_restart(rig, 0);
	assert_safe_with_same_sls(rig, &first);
	lab_relink(rig->lab, cable);
	rig_run(rig, SECONDS(60));
	assert_safe_with_same_sls(rig, &first);
	lab_reboot_node(rig->lab, rig_node(rig, "sw-3-2"), SECONDS(1));
	rig_run(rig, SECONDS(60));
	assert_safe_with_same_sls(rig, &first);
	rig_assert_no_rule_broken(rig);
	survey_clear(&first);
	rig_destroy(rig);
}

static void a_restart_keeps_repaired_routes(void **state)
{
	static const char *const fabrics[] = { TORUS, "fattree2 8" };

	for (size_t i = 0; i < ARRAY_SIZE(fabrics); i++) {
		struct rig *rig =
			subnet_up(fabrics[i], &(struct rig_files){ .options = "routing_vls 8\n" });
		uint32_t cable = topology_switch(rig->topology, 5)->first_port;

		while (topology_peer_switch(rig->topology, cable) == NO_INDEX)
			cable++;
		lab_unlink(rig->lab, cable);
		rig_settle(rig, SECONDS(30));
		lab_record_reset(rig->lab);
		rig_restart(rig, 0);
		rig_settle(rig, SECONDS(30));
		assert_int_equal(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), 0);
		assert_int_equal(rig_events(rig, 0, "sls_changed"), 0);
		rig_destroy(rig);
	}
}

struct old_connections {
	const struct lab *lab;
	const struct tables *promised;
};

static void assert_no_loop(void *context, const struct lab_set *set)
{
	const struct old_connections *open = context;

	assert_false(lanes_have_loop(open->lab, open->promised));
}

/* With qos, routes on one VL get maps too, which put all SLs of the old routes together. */
static void maps_change_only_under_routes_that_do_not_need_them(void **state)
{
	struct rig *rig = subnet_up(
		TORUS,
		&(struct rig_files){ .options = "routing_engine torus-2QoS\nrouting_vls 2\n" });
	struct old_connections open = { rig->lab,
					tables_ref(manager_view(rig->managers[0])->tables) };
	const struct rig_files files = { .options = "qos TRUE\nqos_max_vls 1\n" };

	lab_record_reset(rig->lab);
	lab_observe_sets(rig->lab, assert_no_loop, &open);
	assert_int_equal(rig_reload(rig, 0, &files, NULL), 0);
	rig_settle(rig, SECONDS(30));
	assert_true(rig_sets(rig, UMAD_SM_ATTR_SLVL_TABLE));
	assert_int_equal(rig_events(rig, 0, "routes_paused"), 1);
	assert_int_equal(rig_events(rig, 0, "sls_changed"), 0);
	tables_unref(open.promised);
	rig_destroy(rig);
}

static void a_change_of_sls_is_told(void **state)
{
	struct rig *rig = subnet_up(TORUS, NULL);
	const struct rig_files files = { .options = "routing_engine torus-2QoS\nrouting_vls 2\n" };

	assert_int_equal(rig_reload(rig, 0, &files, NULL), 0);
	rig_settle(rig, SECONDS(30));
	assert_int_equal(rig_events(rig, 0, "sls_changed"), 1);
	rig_destroy(rig);
}

static void ports_reach_the_manager_on_the_sl_of_that_path(void **state)
{
	struct rig *rig = subnet_up(
		TORUS,
		&(struct rig_files){ .options = "routing_engine torus-2QoS\nrouting_vls 2\n" });
	struct survey survey = survey_take(rig);
	unsigned int others = 0;

	for (uint32_t i = 0; i < rig->topology->end_port_count; i++) {
		const struct port_info *info = lab_port_info(rig->lab, rig->topology->end_ports[i]);

		assert_int_equal(info->sm_sl, *sl_of(&survey, 0, info->lid, info->sm_lid));
		others += info->sm_sl != 0;
	}
	assert_true(others);
	survey_clear(&survey);
	rig_destroy(rig);
}

static unsigned int weight_of(const struct lab *lab, uint32_t port, uint16_t vls)
{
	struct lab_vlarb tables = lab_vlarb(lab, port);
	unsigned int weight = 0;

	for (size_t i = 0; i < LAB_VLARB_ENTRIES; i++)
		weight += vls >> tables.low[i].vl & 1 ? tables.low[i].weight : 0U;
	return weight;
}

static void qos_levels_get_their_own_vls_and_shares(void **state)
{
	const struct rig_files files = {
		.options = "routing_engine torus-2QoS\nrouting_vls 8\n"
			   "qos_vlarb_high 0:0\nqos_vlarb_low 0:192,1:64\n",
		.qos_policy = TWO_LEVELS,
	};
	struct rig *rig = subnet_up(TORUS, &files);
	struct survey survey = survey_take(rig);
	uint32_t trunk = rig_port(rig, "sw-2-1", 2), host = rig_host(rig, 3);
	const uint32_t host_link[] = { host, lab_peer(rig->lab, host) };

	assert_int_equal(survey.vls[0], 0x3);
	assert_int_equal(survey.vls[1], 0x30);
	assert_int_equal(weight_of(rig->lab, trunk, 0x3), 3 * weight_of(rig->lab, trunk, 0x30));
	for (size_t end = 0; end < ARRAY_SIZE(host_link); end++) {
		uint64_t map = lab_sl2vl(rig->lab, host_link[end], 0);
		unsigned int lid = lab_port_info(rig->lab, host)->lid, weights[QOS_CLASSES];

		for (unsigned int class = 0; class < QOS_CLASSES; class ++)
			weights[class] =
				weight_of(rig->lab, host_link[end],
					  (uint16_t)(1U << sl2vl_lookup(
							     map, *sl_of(&survey, class, lid, 1))));
		assert_int_equal(weights[0], 3 * weights[1]);
	}
	survey_clear(&survey);
	rig_destroy(rig);
}

static void sl_8_is_the_second_level_of_a_torus(void **state)
{
	const struct rig_files files = {
		.options = "routing_engine torus-2QoS\nrouting_vls 8\n"
			   "qos_sl2vl 0,0,0,0,0,0,0,0,4,4,4,4,4,4,4,4\n"
			   "qos_vlarb_high 0:0\nqos_vlarb_low 0:192,4:64\n",
		.qos_policy = "qos-levels\nqos-level\nname: Bulk\nsl: 8\nend-qos-level\n"
			      "end-qos-levels\nqos-match-rules\nqos-match-rule\nqos-class: 1\n"
			      "qos-level-name: Bulk\nend-qos-match-rule\nend-qos-match-rules\n",
	};
	struct rig *rig = subnet_up(TORUS, &files);
	struct survey survey = survey_take(rig);
	uint32_t link = rig_port(rig, "sw-2-1", 2);
	unsigned int lid = lab_port_info(rig->lab, rig_host(rig, 3))->lid;

	assert_string_equal(status_of(rig).engine, "torus-2QoS");
	assert_int_equal(survey.vls[0], 0x3);
	assert_int_equal(survey.vls[1], 0x30);
	assert_int_equal(*sl_of(&survey, 1, lid, 1), 8 + *sl_of(&survey, 0, lid, 1));
	assert_int_equal(weight_of(rig->lab, link, 0x3), 3 * weight_of(rig->lab, link, 0x30));
	assert_false(survey.loops_both_ways);
	survey_clear(&survey);
	rig_destroy(rig);
}

static void assert_falls_back(const struct rig_files *files, const char *reason)
{
	struct rig *rig = subnet_up(TORUS, files);
	struct survey survey = survey_take(rig);

	assert_contains(status_of(rig).engine_reason, reason);
	assert_contains(rig_log(rig), reason);
	assert_false(survey.loops_both_ways);
	survey_clear(&survey);
	rig_destroy(rig);
}

static void what_cannot_be_safe_is_refused_with_the_reason(void **state)
{
	assert_falls_back(
		&(struct rig_files){ .options = "routing_engine torus-2QoS\nrouting_vls 2\n",
				     .qos_policy = TWO_LEVELS },
		"a torus needs 2 VLs for each of 2 QoS levels, and routing_vls allows 2");
	assert_falls_back(&(struct rig_files){ .options =
						       "routing_engine torus-2QoS\nrouting_vls 8\n"
						       "max_op_vls 1\n" },
			  "a torus needs 2 VLs, and the cable at");
	assert_falls_back(&(struct rig_files){ .options = "routing_engine minhop\n" },
			  "minhop was refused for a credit loop");
}

/* The file holds what minhop installs when it is allowed to. */
static void a_file_with_a_loop_is_refused_with_the_cycle(void **state)
{
	struct rig *rig = subnet_up(
		TORUS, &(struct rig_files){
			       .options = "routing_engine minhop\nallow_credit_loops TRUE\n" });
	struct survey looping = survey_take(rig);
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	assert_true(looping.loops_one_way);
	dump_write_lfts(file, looping.tables);
	fclose(file);
	char *options = xasprintf("routing_engine file\nlfts_file %s\n", test_file(text));

	assert_int_equal(rig_reload(rig, 0, &(struct rig_files){ .options = options }, NULL), 0);
	rig_settle(rig, SECONDS(60));
	assert_contains(status_of(rig).engine_reason, "file was refused for a credit loop");
	assert_contains(status_of(rig).engine_reason, "VL 0 > the first again");
	struct survey safe = survey_take(rig);

	assert_false(safe.loops_both_ways);
	survey_clear(&safe);
	survey_clear(&looping);
	free(options);
	free(text);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_engine_brings_a_fabric_up),
		cmocka_unit_test(auto_is_safe_for_replies),
		cmocka_unit_test(a_torus_keeps_its_sls_through_faults_and_restarts),
		cmocka_unit_test(a_restart_keeps_repaired_routes),
		cmocka_unit_test(maps_change_only_under_routes_that_do_not_need_them),
		cmocka_unit_test(a_change_of_sls_is_told),
		cmocka_unit_test(ports_reach_the_manager_on_the_sl_of_that_path),
		cmocka_unit_test(qos_levels_get_their_own_vls_and_shares),
		cmocka_unit_test(sl_8_is_the_second_level_of_a_torus),
		cmocka_unit_test(what_cannot_be_safe_is_refused_with_the_reason),
		cmocka_unit_test(a_file_with_a_loop_is_refused_with_the_cycle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
