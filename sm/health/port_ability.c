#include "sm/health/port_ability.h"

#include "base/alloc.h"

static unsigned int most_lanes(uint8_t widths)
{
	unsigned int lanes = 0;

	for (unsigned int bit = 0; bit < 8; bit++)
		lanes = MAX(lanes, link_lanes_from_code((uint8_t)(widths & 1U << bit)));
	return lanes;
}

/* A switch has one capability mask, on port 0. */
static enum link_speed top_speed(const struct view *view, uint32_t port)
{
	const struct node *node = topology_node_of(view->topology, port);
	const struct port_info *info = &view_port(view, port)->info;
	const struct port_info *able =
		node->type == NODE_SWITCH ? &view_port(view, node->first_port)->info : info;

	return link_speed_from_codes(
		info->speed_supported,
		able->capabilities & PORT_CAP_EXTENDED_SPEEDS ? info->speed_ext_supported : 0,
		able->capabilities2 & PORT_CAP2_EXTENDED_SPEEDS2 ? info->speed_ext2_supported : 0);
}

struct snapshot_port port_ability(const struct view *view, uint32_t port)
{
	const struct port_info *info = &view_port(view, port)->info;

	return (struct snapshot_port){
		.state = info->state,
		.physical_state = info->physical_state,
		.max_lanes = (uint8_t)most_lanes(info->width_supported),
		.max_speed = (uint8_t)top_speed(view, port),
	};
}
