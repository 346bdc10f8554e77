#include "traffic/network.h"

#include <assert.h>
#include <math.h>
#include <stddef.h>

#include "base/alloc.h"
#include "traffic/arbiter.h"

/* SL n on VL n, and SL 15 on VL 7: the default of OpenSM's qos_sl2vl. */
#define DEFAULT_SL2VL UINT64_C(0x0123456789abcde7)

enum { HOQ_LIFE_INFINITE = 20, HOQ_LIFE_UNIT_PS = 4096000 };

static_assert(offsetof(struct lane, link) <= 64, "booking must need one cache line of a lane");

/* Longer than any packet takes on any cable. */
#define LONG_LIFE_PS (100 * PS_PER_US)

static uint64_t programmed_sl2vl(const struct traffic *traffic, uint32_t port, unsigned int input)
{
	const struct vl_plan *plan = traffic->path.tables->vl_plan;
	const struct node *node = topology_node_of(traffic->topology, port);

	if (traffic->setup.vls.has_sl2vl)
		return traffic->setup.vls.sl2vl;
	if (traffic->path.lab)
		return lab_sl2vl(traffic->path.lab, port, input);
	if (!plan)
		return DEFAULT_SL2VL;
	return node->type == NODE_SWITCH ? vl_plan_map(plan, node->first_port + input, port) :
					   plan->maps[0][0];
}

/* A mask for SL-to-VL maps, with four bits set for each SL that packets may carry. */
static uint64_t sls_in_use(const struct traffic *traffic)
{
	uint64_t mask = 0;

	if (traffic->path.tables->vl_plan)
		return UINT64_MAX;
	for (unsigned int i = 0; i < traffic->setup.class_count; i++)
		mask = sl2vl_with(mask, traffic->setup.classes[i].sl, 15);
	return mask;
}

static unsigned int vls_needed(uint64_t map)
{
	unsigned int count = 1;

	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		if (sl2vl_lookup(map, sl) != VL_DROP)
			count = MAX(count, sl2vl_lookup(map, sl) + 1);
	return count;
}

/* Where the inputs' maps differ, gives the link all of them. Returns the VLs that they call for. */
static unsigned int map_sls_by_input(const struct traffic *traffic, struct link *link,
				     uint64_t sl_mask)
{
	uint64_t maps[NODE_MAX_PORTS + 1] = { 0 };
	unsigned int count = 0;

	for (unsigned int input = 1; input < link->input_count; input++) {
		maps[input] = programmed_sl2vl(traffic, link->port, input) & sl_mask;
		if (maps[input] != link->sl2vl)
			count = MAX(count, vls_needed(maps[input]));
	}
	if (count)
		link->sl2vl_by_input = xmemdup(maps, link->input_count * sizeof(*maps));
	return count;
}

/* Copies the maps, and gives the link as many lanes as they call for and the cable has. */
static void map_sls(const struct traffic *traffic, struct link *link, uint64_t sl_mask)
{
	unsigned int operational = traffic->topology->ports[link->port].vls;
	unsigned int first_input = link->is_from_switch ? 1 : 0;

	link->sl2vl = programmed_sl2vl(traffic, link->port, first_input) & sl_mask;
	unsigned int count = vls_needed(link->sl2vl);

	if (link->is_from_switch && (traffic->path.lab || traffic->path.tables->vl_plan)) {
		unsigned int for_others = map_sls_by_input(traffic, link, sl_mask);

		count = MAX(count, for_others);
	}
	link->lane_count = (uint8_t)(operational ? MIN(count, operational) : count);
}

static double cable_ps_per_byte(const struct traffic *traffic, const struct port *port)
{
	struct physical_rate rate = traffic->setup.rate;

	if (!rate.lanes) {
		rate.lanes = port->lanes ? port->lanes : 4;
		rate.speed = port->speed ? port->speed : SPEED_EDR;
	}
	return physical_ps_per_byte(physical_data_gbps(rate));
}

static void lay_cable(struct traffic *traffic, uint32_t index)
{
	const struct traffic_setup *setup = &traffic->setup;
	const struct topology *topology = traffic->topology;
	const struct port *port = &topology->ports[index];
	const struct node *node = topology_node_of(topology, index);
	uint32_t far_switch = topology_peer_switch(topology, index);
	struct link *link = &traffic->links[index];

	link->is_from_switch = node->type == NODE_SWITCH;
	link->input_count = link->is_from_switch ? node->port_count + 1 : 1;
	link->to_switch = far_switch;
	link->ps_per_byte = cable_ps_per_byte(traffic, port);
	/* A pipeline delays every packet alike, so it need not cost an event of its own. */
	link->delay_ps =
		(link->is_from_switch ? 0 : setup->adapter_latency_ps) + setup->cable_delay_ps +
		(far_switch == NO_INDEX ? setup->adapter_latency_ps : setup->switch_latency_ps);

	if (link->is_from_switch && setup->hoq_life_ps) {
		link->hoq_life_ps = setup->hoq_life_ps;
	} else if (link->is_from_switch && traffic->path.lab) {
		unsigned int code = lab_port_info(traffic->path.lab, index)->hoq_life;

		link->hoq_life_ps =
			code < HOQ_LIFE_INFINITE ? (uint64_t)HOQ_LIFE_UNIT_PS << code : 0;
	}
	traffic->has_mixed_rates |= isfinite(traffic->fastest_ps_per_byte) &&
				    traffic->fastest_ps_per_byte != link->ps_per_byte;
	traffic->fastest_ps_per_byte = fmin(traffic->fastest_ps_per_byte, link->ps_per_byte);
	if (!setup->mtu && port->mtu)
		traffic->mtu = MIN(traffic->mtu, link_mtu_bytes(port->mtu));
}

static struct arbiter *make_arbiter(const struct traffic *traffic, uint32_t port)
{
	const struct vl_overrides *given = &traffic->setup.vls;
	const struct lab *lab = traffic->path.lab;
	struct lab_vlarb tables = lab && !given->has_vlarb ? lab_vlarb(lab, port) : given->vlarb;

	return arbiter_create(&tables, lab && !given->has_high_limit ?
					       lab_port_info(lab, port)->vl_high_limit :
					       given->high_limit);
}

static void open_lanes(struct traffic *traffic, struct link *link)
{
	const struct port *ports = traffic->topology->ports;
	bool ends_at_switch = link->to_switch != NO_INDEX;

	link->lanes = network_lanes_of(traffic, link);
	for (uint8_t vl = 0; vl < link->lane_count; vl++)
		link->lanes[vl] = (struct lane){
			.ps_per_byte = link->ps_per_byte,
			.delay_ps = link->delay_ps,
			.credits = traffic->buffer_blocks,
			.far_end = ends_at_switch ? (uint16_t)link->to_switch : NO_HOST,
			.to_number = ports[ports[link->port].peer].number,
			.ends_at_switch = ends_at_switch,
			.link = link,
			.stalled_since_ps = NEVER,
			.vl = vl,
			.has_lifetime = link->hoq_life_ps,
		};
	if (!link->lane_count || ports[link->port].vls == 1)
		return;
	/* Unprogrammed tables serve every VL. */
	if (link->lane_count == 1 && !traffic->path.lab && !traffic->setup.vls.has_vlarb)
		return;
	struct arbiter *arbiter = make_arbiter(traffic, link->port);

	/* A single lane needs no arbiter, unless the tables give it no weight. */
	if (link->lane_count > 1 || arbiter_choose(arbiter, 1) < 0)
		link->arbiter = arbiter;
	else
		arbiter_destroy(arbiter);
}

static uint16_t bookable_sls(const struct traffic *traffic, const struct link *link)
{
	uint16_t sls = 0;

	if (link->lane_count != 1 || link->arbiter || link->sl2vl_by_input ||
	    (link->is_from_switch && traffic->setup.queues != QUEUES_VOQ) ||
	    (link->hoq_life_ps && link->hoq_life_ps < LONG_LIFE_PS))
		return 0;
	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		if (!sl2vl_lookup(link->sl2vl, sl))
			sls |= (uint16_t)(1U << sl);
	return sls;
}

void network_create(struct traffic *traffic)
{
	const struct topology *topology = traffic->topology;
	uint64_t sl_mask = sls_in_use(traffic);

	traffic->mtu = traffic->setup.mtu ? traffic->setup.mtu : 4096;
	traffic->buffer_blocks = traffic->setup.buffer_bytes / CREDIT_BLOCK_BYTES;
	traffic->fastest_ps_per_byte = INFINITY;
	traffic->vls = 1;
	forwarding_init(&traffic->forwarding, traffic->path.tables);
	traffic->links = xcalloc_huge(topology->port_count, sizeof(*traffic->links));
	traffic->switches = xcalloc(topology->switch_count, sizeof(*traffic->switches));
	for (uint32_t i = 0; i < topology->switch_count; i++)
		traffic->switches[i] = (struct switch_state){
			.outputs = &traffic->links[topology_switch(topology, i)->first_port],
			.port_count = topology_switch(topology, i)->port_count,
		};
	for (uint32_t port = 0; port < topology->port_count; port++) {
		struct link *link = &traffic->links[port];

		*link = (struct link){ .port = port, .from_rank = NO_INDEX };
		if (topology->ports[port].peer == NO_INDEX)
			continue;
		lay_cable(traffic, port);
		map_sls(traffic, link, sl_mask);
		traffic->vls = MAX(traffic->vls, link->lane_count);
	}
	traffic->most_blocks_per_ps = 1 / (traffic->fastest_ps_per_byte * PACKET_MIN_BYTES - 1);
	traffic->lanes = xcalloc_huge(network_lane_count(traffic), sizeof(*traffic->lanes));
	for (uint32_t port = 0; port < topology->port_count; port++) {
		open_lanes(traffic, &traffic->links[port]);
		traffic->links[port].lanes->bookable_sls =
			bookable_sls(traffic, &traffic->links[port]);
	}
	for (uint32_t i = 0; i < topology->switch_count; i++)
		traffic->switches[i].lanes = traffic->switches[i].outputs->lanes;
}

void network_destroy(struct traffic *traffic)
{
	for (size_t i = 0; i < network_lane_count(traffic); i++)
		free(traffic->lanes[i].input_tails);
	for (uint32_t port = 0; port < traffic->topology->port_count; port++) {
		free(traffic->links[port].sl2vl_by_input);
		arbiter_destroy(traffic->links[port].arbiter);
	}
	free(traffic->lanes);
	free(traffic->links);
	free(traffic->switches);
	forwarding_clear(&traffic->forwarding);
}
