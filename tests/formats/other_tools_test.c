/* The topologies of ibdiagnet2 and iblinkinfo. stock_tools.sh has the real iblinkinfo. */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "fabric/dump/dump.h"
#include "fabric/generate/generate.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#define M_KEY "0x00000000deadbeef"
#define UP "[  ] ==( 4X  10.0 Gbps (FDR10) Active/  LinkUp)==> "

static void write_db_csv(FILE *file, const struct topology *topology)
{
	fputs("# made up\n\nSTART_RUN_INFO\nDate,Args\n\"a, b\",\"Switch 1\"\nEND_RUN_INFO\n\n"
	      "START_NODES\nNodeDesc,NumPorts,NodeType,NodeGUID,DeviceID\n",
	      file);
	for (const struct node *node = topology->nodes;
	     node < topology->nodes + topology->node_count; node++)
		fprintf(file, "\"%s\",%u,%u,0x%016" PRIx64 ",N/A\n", node->description,
			node->port_count, node->type, node->guid);
	fputs("END_NODES\n\nSTART_LINKS\nNodeGuid1,PortNum1,NodeGuid2,PortNum2\n", file);
	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct port *port = &topology->ports[i];

		if (port->peer < i)
			fprintf(file, "0x%" PRIx64 ",%u,0x%" PRIx64 ",%u\n",
				topology->nodes[port->node].guid, port->number,
				topology_node_of(topology, port->peer)->guid,
				topology->ports[port->peer].number);
	}
	fputs("END_LINKS\n\nSTART_PORTS\n"
	      "NodeGuid,PortGuid,PortNum,MKey,LID,LinkWidthActv,LinkSpeedActv,LMC\n",
	      file);
	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct port *port = &topology->ports[i];

		if (port->guid || port->peer != NO_INDEX)
			fprintf(file, "0x%" PRIx64 ",0x%" PRIx64 ",%u," M_KEY ",%u,2,%u,0\n",
				topology->nodes[port->node].guid, port->guid, port->number,
				port->lid, i % 2 ? 2048 : 2052);
	}
	fputs("END_PORTS\n", file);
}

static void write_label(FILE *file, const struct topology *topology, uint32_t port)
{
	unsigned int number = topology->ports[port].number;

	if (topology_node_of(topology, port)->type == NODE_SWITCH)
		fprintf(file, " 1/%u/%u :", (number + 1) / 2, 2 - number % 2);
	else
		fprintf(file, " B184D0F0/0/0/%u :", number);
}

static void write_net_dump_row(FILE *file, const struct topology *topology, uint32_t port)
{
	uint32_t peer = topology->ports[port].peer;

	write_label(file, topology, port);
	fprintf(file, " %u :", topology->ports[port].number);
	if (peer == NO_INDEX) {
		fputs(" DOWN : POLL : N/A : N/A : N/A : N/A : N/A :  :  :  : \n", file);
		return;
	}

	const struct node *node = topology_node_of(topology, peer);
	const struct port *end = &topology->ports[node->type == NODE_CA ? peer : node->first_port];

	fprintf(file, " ACT : LINK UP : 5 : 4x : 100 : RS : NO-RTR : 0x%" PRIx64 " :", end->guid);
	write_label(file, topology, peer);
	fprintf(file, " %u : \"%s\"\n", end->lid, node->description);
}

static void write_net_dump(FILE *file, const struct topology *topology)
{
	fputs("# File created at : today\n", file);
	for (uint32_t i = 0; i < topology->switch_count; i++) {
		const struct node *node = topology_switch(topology, i);

		fprintf(file,
			"\"%s\", Mellanox, 0x%" PRIx64 ", LID %u\n"
			" # : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : Retran : "
			"Neighbor Guid : N# : NLID : Neighbor Description\n",
			node->description, node->guid, topology->ports[node->first_port].lid);
		for (unsigned int number = 1; number <= node->port_count; number++)
			write_net_dump_row(file, topology, node->first_port + number);
	}
	fputs("# File closed at : today\n", file);
}

static char *text_of(void (*write)(FILE *, const struct topology *), const struct topology *from)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	write(file, from);
	fclose(file);
	return text;
}

static struct topology *generate(struct recipe recipe)
{
	struct topology *topology = NULL;

	recipe.speed = SPEED_NDR;
	assert_int_equal(generate_fabric(&recipe, &topology, NULL), 0);
	lids_assign(topology, &(struct lid_rules){ 0 });
	strcpy(topology->nodes[0].description, "MF0;a, b:MQM9700/U1");
	return topology;
}

static struct topology *read_text(const char *text, struct kept_warnings *kept)
{
	struct topology *topology = NULL;
	struct error error;

	if (dump_read_topology(test_file(text), keep_warnings(kept), &topology, &error))
		fail_msg("%s", error.text);
	return topology;
}

static void assert_same_cables(const struct topology *made, const struct topology *read)
{
	assert_int_equal(read->node_count, made->node_count);
	assert_int_equal(read->port_count, made->port_count);
	for (uint32_t i = 0; i < made->node_count; i++) {
		assert_int_equal(read->nodes[i].type, made->nodes[i].type);
		assert_string_equal(read->nodes[i].description, made->nodes[i].description);
	}
	for (uint32_t i = 0; i < made->port_count; i++) {
		const struct port *a = &made->ports[i], *b = &read->ports[i];

		assert_true(a->peer == b->peer && a->guid == b->guid && a->lid == b->lid);
		assert_true(a->peer == NO_INDEX || (a->lanes == b->lanes && a->speed == b->speed));
	}
}

static void (*const writers[])(FILE *, const struct topology *) = { write_db_csv, write_net_dump };

static void test_random_fabrics_are_read_back(void **state)
{
	for (unsigned int seed = 0; seed < 20; seed++) {
		struct topology *made = generate((struct recipe){ .shape = "random",
								  .sizes = { 8, 4, 2 },
								  .cut = 2,
								  .agents = true,
								  .shuffle = true,
								  .seed = seed });
		struct kept_warnings kept;
		char *text = text_of(writers[seed % 2], made);
		struct topology *read = read_text(text, &kept);

		assert_same_cables(made, read);
		assert_string_equal(kept.text, "");
		topology_unref(read);
		topology_unref(made);
		free(text);
	}
}

static void test_a_cut_never_loses_a_cable_in_silence(void **state)
{
	struct topology *made = generate((struct recipe){ .shape = "fattree2", .sizes = { 2 } });

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		char *text = text_of(writers[i], made);

		for (size_t size = 0; size < strlen(text); size++) {
			struct kept_warnings kept;
			struct topology *read;
			struct error error;

			if (dump_read_topology(test_file_of_bytes(text, size), keep_warnings(&kept),
					       &read, &error)) {
				assert_null(strstr(error.text, "dead"));
				continue;
			}
			if (!strstr(kept.text, "cut short"))
				assert_int_equal(read->end_port_count, made->end_port_count);
			topology_unref(read);
		}
		free(text);
	}
	topology_unref(made);
}

static void test_iblinkinfo_of_switches_alone(void **state)
{
	struct kept_warnings kept;
	struct topology *read =
		read_text("Switch 0x20000 old:\n"
			  " 1 1" UP "2 1[  ] \"a \"b\" c\" ( Could be 14.0625 Gbps)\n"
			  " 1 2[  ] ==( Down/ Polling)==> [  ] \"\" ( )\n"
			  " 1 3" UP "\"Port not available\"\n",
			  &kept);

	assert_int_equal(read->nodes[0].port_count, 3);
	assert_int_equal(read->ports[1].speed, SPEED_FDR10);
	assert_string_equal(read->nodes[1].description, "a \"b\" c");
	assert_contains(kept.text, "made-up GUIDs");
	topology_unref(read);
}

static void test_two_ports_make_one_adapter(void **state)
{
	struct kept_warnings kept;
	struct topology *read = read_text("0x20000 \" s\" 1 1" UP "0x10001 2 1[  ] \"h\" ( )\n"
					  "0x20000 \" s\" 1 2" UP "0x10002 3 2[  ] \"h\" ( )\n",
					  &kept);

	assert_int_equal(read->node_count, 2);
	assert_int_equal(topology_host_count(read), 2);
	topology_unref(read);
}

static void test_mistakes_name_their_line_and_no_key(void **state)
{
	static const char *const cases[][2] = {
		{ "START_PORTS\nNodeGuid,PortNum,MKey\n0x1,1," M_KEY "\n",
		  ":3: START_PORTS on line 1" },
		{ "START_PORTS\nNodeGuid,PortNum,MKey\n0x1," M_KEY "\n",
		  ":3: this row has 2 cells" },
		{ "START_PORTS\nNodeGuid,PortNum,MKey\n0x1," M_KEY ",1\n", ":3: PortNum is above" },
		{ "START_NODES\nNodeGUID,NodeType\n", ":2: NODES has no column NumPorts" },
		{ " 1 1" UP "2 1[  ] \"h\" ( )\n", ":1: this port follows no Switch" },
		{ "Switch: 0x20000 s:\n 1 1" UP "2 9[  ] \"t\" ( )\n",
		  ":2: this cable is not listed" },
		{ "CA: h:\n0x11 0 1" UP "0 1[  ] \"s\" ( )\nCA: h:\n0x21 0 1" UP
		  "0 1[  ] \"s\" ( )\n"
		  "Switch: 0x20000 s:\n 0 1" UP "0 1[  ] \"h\" ( )\n",
		  "iblinkinfo -l gives GUIDs" },
	};
	struct topology *topology;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(
			dump_read_topology(test_file(cases[i][0]), NULL, &topology, &error),
			-EINVAL);
		assert_contains(error.text, cases[i][1]);
		assert_null(strstr(error.text, "dead"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_fabrics_are_read_back),
		cmocka_unit_test(test_a_cut_never_loses_a_cable_in_silence),
		cmocka_unit_test(test_iblinkinfo_of_switches_alone),
		cmocka_unit_test(test_two_ports_make_one_adapter),
		cmocka_unit_test(test_mistakes_name_their_line_and_no_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
