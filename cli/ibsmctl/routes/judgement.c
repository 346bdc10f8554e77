#include "cli/ibsmctl/routes/judgement.h"

#include "base/alloc.h"
#include "protocol/describe.h"
#include "routing/engines/tree/host_order.h"
#include "routing/multicast/multicast.h"
#include "routing/quality/analysis.h"
#include "routing/verify/verify.h"

enum { BUSIEST_LINKS = 5 };

static json_t *link_to_json(const struct topology *topology, uint32_t port, const char *key,
			    json_int_t value)
{
	return json_pack("{s:o, s:o, s:I}", "from", describe_port(topology, port), "to",
			 describe_port(topology, topology->ports[port].peer), key, value);
}

static json_t *first_loop_to_json(const struct verdict *verdict, const struct topology *topology)
{
	const struct credit_loop *loop = verdict->loop_hosts.length ? &verdict->loop_hosts :
					 verdict->loop_all.length   ? &verdict->loop_all :
								      &verdict->loop_multicast;
	json_t *channels = json_array();

	for (uint32_t i = 0; i < loop->length; i++)
		json_array_append_new(channels, link_to_json(topology, loop->channels[i].port, "vl",
							     loop->channels[i].vl));
	return channels;
}

static json_t *missing_to_json(const struct verdict *verdict, const struct topology *topology)
{
	if (!verdict->missing_routes)
		return json_null();
	uint32_t from = topology_switch(topology, verdict->missing_switch)->first_port;

	return json_pack("{s:o, s:o, s:i}", "from", describe_port(topology, from), "to",
			 describe_port(topology, topology_find_lid(topology, verdict->missing_lid)),
			 "lid", verdict->missing_lid);
}

/* Verifies with a tree over all end ports for each root, since any group's tree is part of one. */
static void verify_with_multicast(const struct tables *tables, unsigned int threads,
				  struct verdict *verdict)
{
	const struct topology *topology = tables->topology;
	struct multicast_router *router = multicast_router_create(tables, NULL);
	struct multicast_tree trees[MULTICAST_ROOTS] = { 0 };

	for (size_t i = 0; i < MULTICAST_ROOTS; i++) {
		trees[i].mlid = (uint16_t)(LID_MULTICAST_BASE + i);
		multicast_tree_build(&trees[i], router, topology->end_ports,
				     topology->end_port_count);
	}
	verify_tables(tables, &(struct verify_options){ threads, trees, MULTICAST_ROOTS }, verdict);
	for (size_t i = 0; i < MULTICAST_ROOTS; i++)
		multicast_tree_clear(&trees[i]);
	multicast_router_destroy(router);
}

static void add_verdict(json_t *report, const struct tables *tables, unsigned int threads)
{
	struct verdict verdict;

	verify_with_multicast(tables, threads, &verdict);
	json_put_flag(report, "sound", !verdict.missing_routes && !verdict.loop_all.length);
	json_put_flag(report, "sound_for_hosts",
		      !verdict.unreachable_host_pairs && !verdict.loop_hosts.length);
	json_put_flag(report, "deadlock_free", !verdict.loop_all.length);
	json_put_count(report, "vls_used", verdict.vls_used);
	json_put_count(report, "components", verdict.components);
	json_put_count(report, "unreachable_host_pairs", verdict.unreachable_host_pairs);
	json_put_count(report, "unreachable_management", verdict.unreachable_management);
	json_put_count(report, "looping_routes", verdict.looping_routes);
	json_put(report, "missing_route", missing_to_json(&verdict, tables->topology));
	json_put_flag(report, "credit_loop_hosts", verdict.loop_hosts.length);
	json_put_flag(report, "credit_loop_all", verdict.loop_all.length);
	json_put_flag(report, "credit_loop_multicast", verdict.loop_multicast.length);
	json_put(report, "credit_loop", first_loop_to_json(&verdict, tables->topology));
	verdict_clear(&verdict);
}

static json_t *busiest_to_json(const struct topology *topology, const uint32_t *loads)
{
	uint32_t ports[BUSIEST_LINKS];
	size_t count = analysis_busiest(topology, loads, ports, BUSIEST_LINKS);
	json_t *links = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(links,
				      link_to_json(topology, ports[i], "load", loads[ports[i]]));
	return links;
}

static void add_analysis(json_t *report, const struct tables *tables,
			 const struct routing_options *options)
{
	struct routing_input input = { .topology = tables->topology, .options = options };
	struct analysis analysis;
	uint32_t count, *order = host_order(&input, &count);

	analysis_run(tables, order, options->threads, &analysis);
	free(order);
	json_put(report, "mean_switch_hops", json_real(analysis.mean_hops));
	json_put_count(report, "max_switch_hops", analysis.max_hops);
	json_put_count(report, "detoured_host_pairs", analysis.detoured_pairs);
	json_put_count(report, "max_link_load", analysis.max_load);
	json_put_count(report, "load_bound", analysis.load_bound);
	json_put(report, "permutation_bandwidth", json_real(analysis.permutation_bandwidth));
	json_put(report, "shift_bandwidth", json_real(analysis.shift_bandwidth));
	json_put_count(report, "shift_congestion", analysis.shift_congestion);
	json_put_count(report, "ring_congestion", analysis.ring_congestion);
	json_put(report, "busiest_links", busiest_to_json(tables->topology, analysis.loads));
	analysis_clear(&analysis);
}

void judgement_add(json_t *report, const struct tables *tables,
		   const struct routing_options *options)
{
	json_put_count(report, "switches", tables->topology->switch_count);
	json_put_count(report, "hosts", topology_host_count(tables->topology));
	progress_show("verifying");
	add_verdict(report, tables, options->threads);
	progress_show("measuring loads");
	add_analysis(report, tables, options);
	progress_clear();
}

static void add_reach(struct table *summary, const json_t *report)
{
	const json_t *missing = json_object_get(report, "missing_route");

	table_cell(summary, "Reachability");
	if (!json_is_object(missing)) {
		table_cell(summary, "every LID reaches every LID%s",
			   json_get_integer(report, "components") > 1 ? " in its own part" : "");
		return;
	}
	table_cell(summary, "%lld host pairs and %lld management routes do not arrive",
		   json_get_integer(report, "unreachable_host_pairs"),
		   json_get_integer(report, "unreachable_management"));
	table_cell(summary, "%s", "");
	table_cell(summary, "such as \"%s\" to \"%s\", LID %lld",
		   json_get_text(json_object_get(missing, "from"), "name"),
		   json_get_text(json_object_get(missing, "to"), "name"),
		   json_get_integer(missing, "lid"));
	if (json_get_integer(report, "looping_routes")) {
		table_cell(summary, "Forwarding loops");
		table_cell(summary, "%lld routes go round for ever",
			   json_get_integer(report, "looping_routes"));
	}
}

static const char *describe_loops(const json_t *report)
{
	if (json_get_flag(report, "credit_loop_hosts"))
		return "YES: traffic between hosts can deadlock";
	if (json_get_flag(report, "credit_loop_all"))
		return "none between hosts, but one with management traffic";
	if (json_get_flag(report, "credit_loop_multicast"))
		return "none in unicast, but one with multicast";
	return "none";
}

static void add_quality(struct table *summary, const json_t *report)
{
	table_cell(summary, "Switch hops");
	table_cell(summary, "mean %.2f, most %lld; %lld host pairs take a detour",
		   json_get_number(report, "mean_switch_hops"),
		   json_get_integer(report, "max_switch_hops"),
		   json_get_integer(report, "detoured_host_pairs"));
	table_cell(summary, "Busiest link");
	table_cell(summary, "%lld host pairs; the lower bound is %lld",
		   json_get_integer(report, "max_link_load"),
		   json_get_integer(report, "load_bound"));
	table_cell(summary, "Permutations");
	table_cell(summary, "%.1f%% of the link rate",
		   100 * json_get_number(report, "permutation_bandwidth"));
	table_cell(summary, "Shifts");
	table_cell(summary, "%.1f%% of the link rate; most flows on a link: %lld, in a ring %lld",
		   100 * json_get_number(report, "shift_bandwidth"),
		   json_get_integer(report, "shift_congestion"),
		   json_get_integer(report, "ring_congestion"));
}

static void print_links(const json_t *links, const char *title, const char *headings,
			const char *key)
{
	const json_t *link;
	size_t index;

	if (!json_array_size(links))
		return;
	struct table *table = table_create(headings);

	json_array_foreach(links, index, link) {
		const json_t *ends[] = { json_object_get(link, "from"),
					 json_object_get(link, "to") };

		for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
			table_cell_json(table, json_object_get(ends[end], "name"));
			table_cell_json(table, json_object_get(ends[end], "guid"));
			table_cell_json(table, json_object_get(ends[end], "port"));
		}
		table_cell_json(table, json_object_get(link, key));
	}
	putchar('\n');
	output_line("%s", title);
	table_print(table);
}

void judgement_print(const json_t *report, struct table *summary)
{
	table_cell(summary, "Fabric");
	table_cell(summary, "%lld switches, %lld hosts", json_get_integer(report, "switches"),
		   json_get_integer(report, "hosts"));
	if (json_get_integer(report, "components") > 1) {
		table_cell(summary, "%s", "");
		table_cell(summary, "in %lld parts that no cable joins",
			   json_get_integer(report, "components"));
	}
	add_reach(summary, report);
	table_cell(summary, "Credit loops");
	table_cell(summary, "%s", describe_loops(report));
	table_cell(summary, "VLs used");
	table_cell_json(summary, json_object_get(report, "vls_used"));
	add_quality(summary, report);
	table_print(summary);
	print_links(
		json_object_get(report, "credit_loop"),
		"In this credit loop each link can wait for the next, and the last for the first:",
		"FROM|GUID|>PORT|TO|GUID|>PORT|>VL", "vl");
	print_links(json_object_get(report, "busiest_links"),
		    "The busiest links:", "FROM|GUID|>PORT|TO|GUID|>PORT|>HOST PAIRS", "load");
}
