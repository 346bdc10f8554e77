/*
 * Slow and narrow links. Mixed rates are often meant, and a dump does not say what a port could do,
 * so a link is held against its like: at a switch, the other cables to switches or to hosts; at an
 * adapter, the other adapters of its model. It is at fault if it is below the usual at both ends.
 */
#include "analysis/checks/checks.h"
#include "base/alloc.h"
#include "base/hash.h"

enum { MAX_LANES = 12 };

struct rate {
	uint8_t lanes, speed;
};

struct port_group {
	uint64_t key;
	uint32_t counts[MAX_LANES + 1][SPEED_COUNT];
	struct rate usual; /* the commonest; of two as common, the faster */
	UT_hash_handle hh;
};

static uint32_t mbps(struct rate rate)
{
	return link_rate_mbps(rate.lanes, rate.speed);
}

static struct rate rate_of(const struct port *port)
{
	return (struct rate){ port->lanes, port->speed };
}

static bool is_judged(const struct topology *topology, uint32_t index)
{
	const struct port *port = &topology->ports[index];

	return port->peer != NO_INDEX && port->lanes <= MAX_LANES && mbps(rate_of(port)) &&
	       !topology_node_of(topology, index)->is_aggregation &&
	       !topology_node_of(topology, port->peer)->is_aggregation;
}

static struct port_group *group_of(struct port_group **groups, const struct topology *topology,
				   uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);
	bool faces_switch = topology_peer_switch(topology, port) != NO_INDEX;
	uint64_t key = (uint64_t)node->vendor_id << 16 | node->device_id;
	struct port_group *group;

	if (node->type == NODE_SWITCH)
		key = (uint64_t)1 << 63 | (uint64_t)node->switch_index << 1 | faces_switch;
	HASH_FIND_GUID(*groups, &key, group);
	if (!group) {
		group = xcalloc(1, sizeof(*group));
		group->key = key;
		HASH_ADD_GUID(*groups, key, group);
	}
	return group;
}

static void count_rate(struct port_group *group, struct rate rate)
{
	uint32_t count = ++group->counts[rate.lanes][rate.speed];
	uint32_t most = group->counts[group->usual.lanes][group->usual.speed];

	if (count > most || (count == most && mbps(rate) > mbps(group->usual)))
		group->usual = rate;
}

static void report(const struct checkup *checkup, uint32_t port, enum severity severity,
		   const char *yardstick, struct rate expected)
{
	const struct topology *topology = checkup->topology;
	struct rate actual = rate_of(&topology->ports[port]);
	bool is_narrow = actual.lanes < expected.lanes;
	uint32_t peer = topology->ports[port].peer;

	findings_add(checkup->findings,
		     &(struct finding_facts){ is_narrow ? "narrow_link" : "slow_link", topology,
					      port,
					      .weight = 1 - (double)mbps(actual) / mbps(expected),
					      .is_note = severity == SEVERITY_NOTE },
		     "%s to %s runs at %ux%s (%g Gb/s); %s %ux%s (%g Gb/s)",
		     topology_label(topology, port).text, topology_label(topology, peer).text,
		     actual.lanes, link_speed_name(actual.speed), mbps(actual) / 1e3, yardstick,
		     expected.lanes, link_speed_name(expected.speed), mbps(expected) / 1e3);
}

/* The most that both ends say they support; nothing, for a dump. */
static struct rate supported_rate(const struct checkup *checkup, uint32_t port)
{
	if (!checkup->ports)
		return (struct rate){ 0 };

	const struct snapshot_port *near = &checkup->ports[port];
	const struct snapshot_port *far = &checkup->ports[checkup->topology->ports[port].peer];
	return (struct rate){ MIN(near->max_lanes, far->max_lanes),
			      MIN(near->max_speed, far->max_speed) };
}

static void judge(const struct checkup *checkup, struct port_group **groups, uint32_t index)
{
	const struct port *port = &checkup->topology->ports[index];
	struct rate near = group_of(groups, checkup->topology, index)->usual;
	struct rate far = group_of(groups, checkup->topology, port->peer)->usual;
	struct rate usual = mbps(near) < mbps(far) ? near : far;
	struct rate supported = supported_rate(checkup, index);

	if (mbps(rate_of(port)) < mbps(usual))
		report(checkup, index, SEVERITY_WARNING, "links like it run at", usual);
	else if (mbps(rate_of(port)) < mbps(supported))
		report(checkup, index, port->lanes == 1 ? SEVERITY_WARNING : SEVERITY_NOTE,
		       "both ends support", supported);
}

/* A cable is named from its switch, if it has only one. */
static bool is_first_end(const struct topology *topology, uint32_t port)
{
	bool at_switch = topology_node_of(topology, port)->type == NODE_SWITCH;
	bool faces_switch = topology_peer_switch(topology, port) != NO_INDEX;

	return at_switch != faces_switch ? at_switch : port < topology->ports[port].peer;
}

void check_link_rates(const struct checkup *checkup)
{
	const struct topology *topology = checkup->topology;
	struct port_group *groups = NULL;

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (is_judged(topology, port))
			count_rate(group_of(&groups, topology, port),
				   rate_of(&topology->ports[port]));
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (is_judged(topology, port) && is_first_end(topology, port))
			judge(checkup, &groups, port);
	HASH_FREE_ALL(groups, free);
}
