/*
 * Slow and narrow links. Mixed rates are often intended, and a dump does not say what a port
 * supports, so each link is compared with similar ones: at a switch, the other cables to switches
 * or to hosts; at an adapter, the other adapters of its model. It is reported if it is slower than
 * the usual rate at both ends.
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

static struct port_group *group_of_model(struct port_group **groups, const struct node *adapter)
{
	uint64_t key = (uint64_t)adapter->vendor_id << 16 | adapter->device_id;
	struct port_group *group;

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

static void find_usual_at_switch(const struct topology *topology, const struct node *node,
				 struct rate *usual)
{
	struct port_group groups[2] = { 0 }; /* the cables to hosts, and those to switches */
	struct port_group *group_of[NODE_MAX_PORTS + 1];

	for (unsigned int number = 1; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number;

		group_of[number] = &groups[topology_peer_switch(topology, port) != NO_INDEX];
		if (is_judged(topology, port))
			count_rate(group_of[number], rate_of(&topology->ports[port]));
	}
	for (unsigned int number = 1; number <= node->port_count; number++)
		usual[node->first_port + number] = group_of[number]->usual;
}

static void find_usual_at_adapters(const struct topology *topology, struct rate *usual)
{
	struct port_group *groups = NULL;

	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = 0; i < topology->end_port_count; i++) {
			uint32_t port = topology->end_ports[i];

			if (!topology->ports[port].number || !is_judged(topology, port))
				continue;

			struct port_group *group =
				group_of_model(&groups, topology_node_of(topology, port));

			if (!pass)
				count_rate(group, rate_of(&topology->ports[port]));
			usual[port] = group->usual;
		}
	HASH_FREE_ALL(groups, free);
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

static bool is_same_rate(struct rate one, struct rate other)
{
	return one.lanes == other.lanes && one.speed == other.speed;
}

static void judge(const struct checkup *checkup, const struct rate *usual_at, uint32_t index)
{
	const struct port *port = &checkup->topology->ports[index];
	struct rate near = usual_at[index], far = usual_at[port->peer];
	struct rate supported = supported_rate(checkup, index);

	if (is_same_rate(rate_of(port), near) && is_same_rate(near, supported))
		return;

	struct rate usual = mbps(near) < mbps(far) ? near : far;

	if (mbps(rate_of(port)) < mbps(usual))
		report(checkup, index, SEVERITY_WARNING, "links like it run at", usual);
	else if (mbps(rate_of(port)) < mbps(supported))
		report(checkup, index, port->lanes == 1 ? SEVERITY_WARNING : SEVERITY_NOTE,
		       "both ends support", supported);
}

/* Picks the end from which a cable is reported: the switch's, if only one end is a switch. */
static bool is_first_end(const struct topology *topology, uint32_t port)
{
	bool at_switch = topology_node_of(topology, port)->type == NODE_SWITCH;
	bool faces_switch = topology_peer_switch(topology, port) != NO_INDEX;

	return at_switch != faces_switch ? at_switch : port < topology->ports[port].peer;
}

void check_link_rates(const struct checkup *checkup)
{
	const struct topology *topology = checkup->topology;
	struct rate *usual = xcalloc(topology->port_count, sizeof(*usual));

	for (uint32_t at = 0; at < topology->switch_count; at++)
		find_usual_at_switch(topology, topology_switch(topology, at), usual);
	find_usual_at_adapters(topology, usual);
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (is_judged(topology, port) && is_first_end(topology, port))
			judge(checkup, usual, port);
	free(usual);
}
