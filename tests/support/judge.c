#include "tests/support/judge.h"

#include <string.h>

#include "base/alloc.h"
#include "sim/hosts/hosts.h"
#include "sim/inspect/probe.h"
#include "tests/support/vport_judge.h"
#include "tests/support/walker.h"

/* The subnet with the lab's indices. Ports outside it have neither cable nor LID. */
struct survey {
	const struct subnet_case *subnet;
	const struct lab *lab;
	struct topology *topology;
	bool *inside; /* by port */
	struct error *why;
};

#define LABEL(survey, port) topology_label((survey)->topology, (port)).text
#define WRONG(survey, ...) error_set((survey)->why, -1, __VA_ARGS__)

static void spread(struct survey *survey, uint32_t port)
{
	if (port == NO_INDEX || survey->inside[port])
		return;

	const struct topology *topology = survey->topology;
	const struct node *node = topology_node_of(topology, port);
	uint32_t first = node->type == NODE_SWITCH ? node->first_port : port;
	uint32_t count = node->type == NODE_SWITCH ? node->port_count + 1U : 1;

	if (survey->subnet->excused && survey->subnet->excused[topology->ports[port].node])
		return;
	memset(survey->inside + first, true, count);
	for (uint32_t own = first; own < first + count; own++)
		spread(survey, topology->ports[own].peer);
}

static bool is_end_port(const struct survey *survey, uint32_t port)
{
	return survey->inside[port] &&
	       (topology_node_of(survey->topology, port)->type != NODE_SWITCH ||
		!survey->topology->ports[port].number);
}

static int judge_address(const struct survey *survey, uint32_t port)
{
	const struct port_info *info = lab_port_info(survey->lab, port);
	unsigned int master_lid = lab_port_info(survey->lab, survey->subnet->master)->lid;

	if (!info->lid)
		return WRONG(survey, "%s has no LID", LABEL(survey, port));
	for (unsigned int lid = info->lid; lid < info->lid + (1U << info->lmc); lid++)
		if (topology_find_lid(survey->topology, lid) != port)
			return WRONG(survey, "%s shares LID %u", LABEL(survey, port), lid);
	if (info->sm_lid != master_lid)
		return WRONG(survey, "%s has MasterSMLID %u, not %u", LABEL(survey, port),
			     info->sm_lid, master_lid);
	if (info->gid_prefix != survey->subnet->config->options.subnet_prefix)
		return WRONG(survey, "%s has another subnet prefix", LABEL(survey, port));
	return 0;
}

static int ports_verdict(const struct survey *survey)
{
	const struct topology *topology = survey->topology;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		bool has_state = topology->ports[port].number ?
					 topology->ports[port].peer != NO_INDEX :
					 topology_node_of(topology, port)->enhanced_port0;
		unsigned int state = lab_port_info(survey->lab, port)->state;

		if (survey->inside[port] && has_state && state != PORT_ACTIVE)
			return WRONG(survey, "%s is in state %u", LABEL(survey, port), state);
		if (is_end_port(survey, port) && judge_address(survey, port))
			return -1;
	}
	return 0;
}

/* The walker takes the maps from the plan, so the switches must hold just those. */
static int judge_maps(const struct survey *survey, const struct vl_plan *plan)
{
	const struct topology *topology = survey->topology;

	for (uint32_t output = 0; output < topology->port_count; output++) {
		const struct node *node = topology_node_of(topology, output);

		if (node->type != NODE_SWITCH || topology_peer_switch(topology, output) == NO_INDEX)
			continue;
		for (unsigned int number = 0; number <= node->port_count; number++) {
			uint32_t input = node->first_port + number;
			uint64_t held = lab_sl2vl(survey->lab, output, number);

			if (input == output || (number && topology->ports[input].peer == NO_INDEX))
				continue;
			for (unsigned int sl = 0; sl < plan->sls_per_level; sl++)
				if (sl2vl_lookup(held, sl) !=
				    sl2vl_lookup(vl_plan_map(plan, input, output), sl))
					return WRONG(survey, "%s maps SL %u from port %u wrongly",
						     LABEL(survey, output), sl, number);
		}
	}
	return 0;
}

static int name_lost_pair(const struct survey *survey, const struct tables *tables)
{
	const struct topology *topology = survey->topology;
	struct route route;

	for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
		for (uint32_t port = 0; port < topology->port_count; port++)
			if (topology->lid_ports[lid] != NO_INDEX && is_end_port(survey, port) &&
			    tables_walk(tables, port, lid, &route))
				return WRONG(survey, "%s does not reach LID %u, of %s",
					     LABEL(survey, port), lid,
					     LABEL(survey, topology->lid_ports[lid]));
	return WRONG(survey, "a route is mapped to VL 15");
}

static int routes_verdict(const struct survey *survey)
{
	const struct topology *topology = survey->topology;
	const struct tables *promised = survey->subnet->promised;
	struct tables *tables =
		promised ? tables_carry_over(promised, topology) : tables_create(topology);

	for (uint32_t row = 0; row < topology->switch_count; row++)
		for (unsigned int lid = 0; lid < tables->stride; lid++)
			tables_row(tables, row)[lid] =
				lab_lft(survey->lab, topology->switches[row], lid);

	struct walk_report report = walk_all_pairs(tables, 0);
	int result = tables->vl_plan ? judge_maps(survey, tables->vl_plan) : 0;

	if (report.lost_pairs)
		result = name_lost_pair(survey, tables);
	else if (report.narrow_hops)
		result = WRONG(survey, "a route uses a VL that its link does not have");
	else if (report.loop_all && !survey->subnet->config->options.allow_credit_loops)
		result = WRONG(survey, "the routes have a credit loop");
	tables_unref(tables);
	return result;
}

static bool holds_pkey(const struct lab *lab, uint32_t port, uint16_t pkey)
{
	for (unsigned int index = 0; index < lab_pkey_capacity(lab, port); index++)
		if (lab_pkey(lab, port, index) == pkey)
			return true;
	return false;
}

static bool is_for_function(const struct survey *survey, uint32_t port, uint16_t pkey)
{
	uint32_t host = lab_peer(survey->lab, port);

	return host != NO_INDEX && !is_end_port(survey, port) &&
	       vports_explain_pkey(survey->subnet, host, pkey);
}

/* A table that is too small may lack keys, but none may hold another. */
static int judge_pkeys(const struct survey *survey, uint32_t port, const uint16_t *keys,
		       size_t count)
{
	unsigned int capacity = lab_pkey_capacity(survey->lab, port);

	for (size_t i = 0; i < count && count <= capacity; i++)
		if (!holds_pkey(survey->lab, port, keys[i]))
			return WRONG(survey, "%s lacks P_Key %#x", LABEL(survey, port), keys[i]);
	for (unsigned int index = 0; index < capacity; index++) {
		uint16_t held = lab_pkey(survey->lab, port, index);
		size_t at = 0;

		while (at < count && keys[at] != held)
			at++;
		if (held & PKEY_BASE_MASK && at == count && !is_for_function(survey, port, held))
			return WRONG(survey, "%s holds P_Key %#x", LABEL(survey, port), held);
	}
	return 0;
}

static int judge_enforcement(const struct survey *survey, uint32_t end_port, const uint16_t *keys,
			     size_t count)
{
	uint32_t facing = topology_delivery_port(survey->topology, end_port);

	if (facing == NO_INDEX || facing == end_port ||
	    survey->subnet->config->options.part_enforce != ENFORCE_BOTH ||
	    count > lab_pkey_capacity(survey->lab, facing))
		return 0;

	const struct port_info *info = lab_port_info(survey->lab, facing);

	if (!info->enforce_inbound || !info->enforce_outbound)
		return WRONG(survey, "%s enforces no partitions", LABEL(survey, facing));
	return judge_pkeys(survey, facing, keys, count);
}

static int partitions_verdict(const struct survey *survey)
{
	const struct config *config = survey->subnet->config;
	uint16_t *keys = xcalloc(2 * config->partitions->count, sizeof(*keys));
	int result = 0;

	for (uint32_t port = 0; port < survey->topology->port_count && !result; port++) {
		if (!is_end_port(survey, port))
			continue;

		struct partition_subject subject = { survey->topology->ports[port].guid,
						     topology_node_of(survey->topology, port)->type,
						     port == survey->subnet->master };
		size_t count = partitions_keys_of(config->partitions, &subject,
						  config->options.allow_both_pkeys, keys);

		result = judge_pkeys(survey, port, keys, count);
		if (!result)
			result = judge_enforcement(survey, port, keys, count);
	}
	free(keys);
	return result;
}

static uint16_t joined_mlid(const struct survey *survey, uint32_t port, uint16_t pkey)
{
	return survey->inside[port] && topology_is_host(survey->topology, port) ?
		       lab_host_broadcast_mlid(survey->lab, port, pkey) :
		       0;
}

static int judge_broadcast(const struct survey *survey, uint32_t source, uint16_t pkey)
{
	struct lab_probe probe = { source, joined_mlid(survey, source, pkey), .pkey = pkey };
	struct probe_result heard;
	int result = 0;

	lab_probe(survey->lab, &probe, &heard);
	if (heard.fate == PROBE_LOOP)
		result = WRONG(survey, "MLID %#x loops at %s", probe.lid,
			       LABEL(survey, heard.dropped_at));
	for (uint32_t port = 0; port < survey->topology->port_count && !result; port++) {
		uint32_t copies = probe_result_copies(&heard, port);

		if (port != source && joined_mlid(survey, port, pkey) && copies != 1)
			result = WRONG(survey, "%s gets %u copies of a broadcast to %#x from %s",
				       LABEL(survey, port), copies, probe.lid,
				       LABEL(survey, source));
		else if (port != source && joined_mlid(survey, port, pkey) &&
			 joined_mlid(survey, port, pkey) != probe.lid)
			result = WRONG(survey, "%s and %s have different MLIDs for one group",
				       LABEL(survey, port), LABEL(survey, source));
	}
	probe_result_free(&heard);
	return result;
}

static int broadcasts_verdict(const struct survey *survey)
{
	const struct partitions *partitions = survey->subnet->config->partitions;

	for (size_t i = 0; i < partitions->count; i++) {
		uint16_t pkey = partitions->list[i].pkey;

		for (uint32_t port = 0; port < survey->topology->port_count; port++)
			if (joined_mlid(survey, port, pkey) &&
			    holds_pkey(survey->lab, port, pkey | PKEY_FULL) &&
			    judge_broadcast(survey, port, pkey))
				return -1;
	}
	return 0;
}

static int whole_verdict(const struct survey *survey)
{
	if (ports_verdict(survey) || partitions_verdict(survey) || routes_verdict(survey))
		return -1;
	return broadcasts_verdict(survey);
}

int judge_subnet(const struct subnet_case *subnet, struct error *why)
{
	struct topology *topology = lab_present_topology(subnet->lab, PORT_INIT);
	struct survey survey = { subnet, subnet->lab, topology,
				 xcalloc(topology->port_count, sizeof(bool)), why };

	spread(&survey, subnet->master);
	for (uint32_t port = 0; port < topology->port_count; port++) {
		if (survey.inside[port])
			continue;
		if (topology->ports[port].peer != NO_INDEX)
			topology_cut(topology, port);
		topology->ports[port].lid = 0;
	}
	topology_index_lids(topology);

	int result = whole_verdict(&survey);

	free(survey.inside);
	topology_unref(topology);
	return result;
}
