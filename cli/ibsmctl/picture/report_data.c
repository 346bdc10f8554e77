#include "cli/ibsmctl/picture/report_data.h"

#include <time.h>

#include "analysis/levels.h"
#include "analysis/node_order.h"
#include "base/alloc.h"
#include "cli/ibsmctl/doctor/gather.h"
#include "protocol/describe.h"
#include "routing/quality/analysis.h"
#include "routing/verify/verify.h"

struct census {
	const struct topology *topology;
	const struct topology *as_dumped; /* NULL for a live fabric */
	json_t *nodes;
	uint32_t *places; /* by node index: in nodes, or NO_INDEX */
};

static json_t *describe_address(const struct census *census, uint32_t index)
{
	const struct port *port = &census->topology->ports[index];
	json_t *address = json_pack("{sosisi}", "port_guid", json_guid(port->guid), "lid",
				    port->lid, "lmc", port->lmc);

	if (census->as_dumped && census->as_dumped->ports[index].lid != port->lid)
		json_put_count(address, "dump_lid", census->as_dumped->ports[index].lid);
	return address;
}

static json_t *add_node(struct census *census, uint32_t index)
{
	const struct topology *topology = census->topology;
	const struct node *node = &topology->nodes[index];
	json_t *item = json_object(), *addresses = json_array(), *agents = json_array();

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t peer = topology->ports[port].peer;

		if (topology->ports[port].guid)
			json_array_append_new(addresses, describe_address(census, port));
		if (peer != NO_INDEX && topology_node_of(topology, peer)->is_aggregation)
			json_array_append_new(agents, describe_address(census, peer));
	}
	json_put_text(item, "name", node->description);
	json_put(item, "guid", json_guid(node->guid));
	json_put_text(item, "type", describe_node_type(node));
	json_put(item, "addresses", addresses);
	if (json_array_size(agents))
		json_object_set(item, "aggregation_addresses", agents);
	json_decref(agents);
	census->places[index] = (uint32_t)json_array_size(census->nodes);
	json_array_append_new(census->nodes, item);
	return item;
}

static void add_switches(struct census *census, const struct levels *levels)
{
	const struct topology *topology = census->topology;
	uint32_t *pods = xcalloc(topology->switch_count, sizeof(*pods)), pod_count = 0;

	for (uint32_t i = 0; i < topology->switch_count; i++) {
		uint32_t at = levels->order[i];
		json_t *item = add_node(census, topology->switches[at]);

		json_put_count(item, "level", levels->of_switch[at] + 1U);
		if (levels->count < 3 || levels->of_switch[at] > 1)
			continue;

		uint32_t *pod = &pods[levels->blocks[1][at]];

		if (!*pod)
			*pod = ++pod_count;
		json_put_count(item, "pod", *pod);
	}
	free(pods);
}

/* Aggregation nodes are parts of their switches. */
static void add_hosts(struct census *census, const struct source *source)
{
	const struct topology *topology = census->topology;
	uint32_t *by_name = nodes_by_name(source->topology);

	for (uint32_t i = topology->switch_count; i < topology->node_count; i++)
		if (topology->nodes[by_name[i]].is_aggregation)
			census->places[by_name[i]] = NO_INDEX;
		else
			add_node(census, by_name[i]);
	free(by_name);
}

static json_t *list_cables(const struct census *census, const uint32_t *loads, const double *gbps)
{
	const struct topology *topology = census->topology;
	json_t *cables = json_array();

	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];

		if (port->peer == NO_INDEX || port->peer < index)
			continue;

		const struct port *peer = &topology->ports[port->peer];
		uint32_t from = census->places[port->node], to = census->places[peer->node];

		if (from == NO_INDEX || to == NO_INDEX)
			continue;

		json_t *cable = json_pack("{s[ii]s[ii]sosi}", "nodes", (int)from, (int)to, "ports",
					  port->number, peer->number, "link",
					  describe_link(port->lanes, port->speed), "mbps",
					  (int)link_rate_mbps(port->lanes, port->speed));

		if (loads && MAX(from, to) < topology->switch_count)
			json_put(cable, "loads",
				 json_pack("[II]", (json_int_t)loads[index],
					   (json_int_t)loads[port->peer]));
		if (gbps && gbps[index] >= 0)
			json_put(cable, "gbps", json_pack("[ff]", gbps[index], gbps[port->peer]));
		if (port->avoid)
			json_put_flag(cable, "avoided", true);
		json_array_append_new(cables, cable);
	}
	return cables;
}

/* Tables from files have passed no verifier yet. */
static void check_tables(const struct tables *tables, struct findings *findings)
{
	struct verdict verdict;
	struct error faults;

	verify_tables(tables, NULL, &verdict);
	verdict_describe(&verdict, tables->topology, &faults);
	if (*faults.text)
		findings_add(findings, &(struct finding_facts){ .kind = "unsound_routes" },
			     "the tables have %s", faults.text);
	verdict_clear(&verdict);
}

static json_t *list_findings(const struct invocation *call, const struct source *source)
{
	struct findings findings;

	findings_gather(call, source, &findings);
	if (source->tables && option_given(call, "tables"))
		check_tables(source->tables, &findings);
	json_t *list = findings_to_json(&findings);

	findings_clear(&findings);
	return list;
}

json_t *report_data(const struct invocation *call, const struct source *source, const double *gbps)
{
	const struct topology *topology = source->topology;
	struct census census = { topology, source->as_dumped, json_array(),
				 xcalloc(topology->node_count, sizeof(uint32_t)) };
	uint32_t *loads = source->tables ? analysis_link_loads(source->tables, 0) : NULL;
	json_t *data = json_object();
	struct levels levels;

	levels_find(&levels, source->topology, &source->routing);
	add_switches(&census, &levels);
	add_hosts(&census, source);
	json_put_text(data, "ibsmctl", PACKAGE_VERSION);
	json_put_count(data, "time", (uint64_t)time(NULL));
	json_put_text(data, "dump", source->dump);
	json_put_flag(data, "routed", source->tables);
	json_put_text(data, "engine", source->engine);
	json_put_flag(data, "is_tree", levels.is_tree);
	json_put_count(data, "hosts", topology_host_count(topology));
	json_put(data, "findings", list_findings(call, source));
	json_put(data, "nodes", census.nodes);
	json_put(data, "cables", list_cables(&census, loads, gbps));
	levels_clear(&levels);
	free(census.places);
	free(loads);
	return data;
}
