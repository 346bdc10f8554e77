#include "sm/control/path_report.h"

#include "protocol/describe.h"
#include "sm/control/membership.h"
#include "sm/policy/vl_tables.h"
#include "sm/sa/ends.h"

/* A dump does not say how many VLs a link has. */
enum { USUAL_VLS = 8 };

static const char *const verdict_names[] = {
	[PATH_FOUND] = "found",		  [PATH_NO_PARTITION] = "no_partition",
	[PATH_NO_ROUTE] = "no_route",	  [PATH_WRONG_SL] = "wrong_sl",
	[PATH_SL_DROPPED] = "sl_dropped",
};

/* Where the manager leaves the maps alone, only SL 0 has a VL that can be told. */
static json_t *describe_vl(const struct view *view, uint32_t input, uint32_t output,
			   unsigned int sl)
{
	const struct options *options = &view->config->options;
	unsigned int vls = view->topology->ports[output].vls;

	if (!vl_tables_are_managed(options, view->tables))
		return sl ? json_null() : json_integer(0);
	return json_integer(sl2vl_lookup(
		vl_map_wanted(options, view->tables, input, output, vls ? vls : USUAL_VLS), sl));
}

/* Without a path, the way as far as the tables lead. */
static json_t *describe_hops(const struct view *view, const struct path_request *request,
			     const struct path *path)
{
	const struct topology *topology = view->topology;
	unsigned int dlid =
		request->dlid ? request->dlid : topology->ports[request->destination].lid;
	uint32_t input = request->source;
	json_t *hops = json_array();
	struct route route = { .hops = 0 };

	tables_walk(view->tables, request->source, dlid, &route);
	for (unsigned int i = 0; i < route.hops; i++) {
		const struct port *output = &topology->ports[route.exits[i]];
		json_t *hop = json_object();

		json_put(hop, "from", describe_port(topology, route.exits[i]));
		json_put(hop, "to", describe_port(topology, output->peer));
		json_put(hop, "link", describe_link(output->lanes, output->speed));
		json_put_real(hop, "gbps", link_rate_mbps(output->lanes, output->speed) / 1e3);
		json_put(hop, "sl", path ? json_integer(path->sl) : json_null());
		json_put(hop, "vl",
			 path ? describe_vl(view, input, route.exits[i], path->sl) : json_null());
		json_put_flag(hop, "avoided", output->avoid);
		json_array_append_new(hops, hop);
		input = output->peer;
	}
	return hops;
}

static json_t *describe_end(const struct visibility *visibility, uint32_t number)
{
	const struct view *view = visibility->view;
	json_t *end = describe_end_port(view->topology, end_physical_port(visibility, number));

	if (!is_vport_number(number)) {
		json_put(end, "partitions", membership_of_port(view, number));
		return end;
	}

	const struct sa_vport *function = &vport_table_at(visibility->vports, number)->vport;

	json_put(end, "port_guid", json_guid(function->guid));
	json_put_count(end, "lid", function->lid);
	json_put(end, "partitions", membership_of_keys(view, function->keys, function->key_count));
	return end;
}

static void put_path(json_t *report, const struct path *path)
{
	json_put_count(report, "slid", path->slid);
	json_put_count(report, "dlid", path->dlid);
	json_put_text(report, "partition", path->partition ? path->partition->name : NULL);
	json_put(report, "pkey", describe_pkey(path->pkey & PKEY_BASE_MASK));
	json_put_count(report, "sl", path->sl);
	json_put_count(report, "mtu", link_mtu_bytes(path->mtu));
	json_put_real(report, "gbps", link_mbps_from_rate_code(path->rate) / 1e3);
	json_put_flag(report, "reversible", path->reversible);
	json_put_text(report, "qos_level", path->qos.name);
	json_put_text(report, "qos_rule", path->qos.rule);
}

json_t *path_report(const struct view *view, const struct vport_table *vports,
		    const struct path_request *request)
{
	const struct visibility *visibility = visibility_create(view, vports, NULL);
	struct path_request physical = path_between_ports(visibility, request);
	struct path path = { 0 };
	enum path_verdict verdict = path_resolve(visibility, request, &path);
	bool found = verdict == PATH_FOUND;
	json_t *report = json_object();

	json_put_flag(report, "found", found);
	json_put_text(report, "verdict", verdict_names[verdict]);
	json_put_text(report, "reason", found ? NULL : path_verdict_text(verdict));
	json_put(report, "source", describe_end(visibility, request->source));
	json_put(report, "destination", describe_end(visibility, request->destination));
	if (found)
		put_path(report, &path);
	json_put(report, "hops", describe_hops(view, &physical, found ? &path : NULL));
	visibility_unref(visibility);
	return report;
}
