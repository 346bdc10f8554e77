#include "sim/device/rates.h"

#include "base/alloc.h"

/* Widest first. */
static const uint8_t lane_counts[] = { 12, 8, 4, 2, 1 };

/* The bits of a speed field whose lowest bit stands for first, up to the speed top. */
static uint8_t speed_bits(unsigned int first, unsigned int last, unsigned int top)
{
	return top < first ? 0 : (uint8_t)((2U << (MIN(top, last) - first)) - 1);
}

static uint8_t highest_bit(uint8_t bits)
{
	return (uint8_t)(bits ^ bits >> 1);
}

static void set_active(struct lab_port *port, unsigned int lanes, unsigned int speed)
{
	port->speed = (uint8_t)speed;
	port->info.width_active = link_code_from_lanes(lanes);
	port->info.speed_active = highest_bit(speed_bits(SPEED_SDR, SPEED_QDR, speed));
	port->info.speed_ext_active = highest_bit(speed_bits(SPEED_FDR, SPEED_NDR, speed));
	port->info.speed_ext2_active = speed == SPEED_XDR;
}

void rates_reset(struct lab_port *port)
{
	struct port_info *info = &port->info;

	info->width_supported = 0;
	for (size_t i = 0; i < ARRAY_SIZE(lane_counts); i++) {
		unsigned int lanes = lane_counts[i];

		/* Two lanes came with HDR. */
		if (lanes == port->top_lanes ||
		    (lanes < port->top_lanes && (lanes != 2 || port->top_speed >= SPEED_HDR)))
			info->width_supported |= link_code_from_lanes(lanes);
	}
	info->speed_supported = speed_bits(SPEED_SDR, SPEED_QDR, port->top_speed);
	info->speed_ext_supported = speed_bits(SPEED_FDR, SPEED_NDR, port->top_speed);
	info->speed_ext2_supported = port->top_speed == SPEED_XDR;
	info->width_enabled = info->width_supported;
	info->speed_enabled = info->speed_supported;
	info->speed_ext_enabled = info->speed_ext_supported;
	info->speed_ext2_enabled = info->speed_ext2_supported;
	port->fdr10_enabled = port->top_speed == SPEED_FDR10;
	set_active(port, port->top_lanes, port->top_speed);
}

uint16_t rates_capabilities2(const struct lab_port *port)
{
	const struct lab_node *node = port->node;
	unsigned int speed = SPEED_UNKNOWN;
	uint16_t capabilities = PORT_CAP2_WIDTH_2X;

	if (!(node->profile->capabilities & PORT_CAP_MASK2))
		return 0;
	for (unsigned int number = 0; number <= node->spec->port_count; number++)
		speed = MAX(speed, node->ports[number].top_speed);
	if (speed >= SPEED_HDR)
		capabilities |= PORT_CAP2_HDR;
	if (speed >= SPEED_NDR)
		capabilities |= PORT_CAP2_NDR;
	if (speed >= SPEED_XDR)
		capabilities |= PORT_CAP2_EXTENDED_SPEEDS2 | PORT_CAP2_XDR;
	return capabilities;
}

static bool allows_speed(const struct lab_port *port, unsigned int speed)
{
	if (port->speed_limit && speed > port->speed_limit)
		return false;
	if (speed == SPEED_XDR)
		return port->info.speed_ext2_enabled;
	if (speed >= SPEED_FDR)
		return port->info.speed_ext_enabled >> (speed - SPEED_FDR) & 1;
	if (speed == SPEED_FDR10)
		return port->fdr10_enabled;
	return port->info.speed_enabled >> (speed - SPEED_SDR) & 1;
}

static bool allows_lanes(const struct lab_port *port, unsigned int lanes)
{
	return (!port->lane_limit || lanes <= port->lane_limit) &&
	       port->info.width_enabled & link_code_from_lanes(lanes);
}

bool rates_negotiate(struct lab_port *port)
{
	unsigned int speed = SPEED_XDR;

	while (speed && !(allows_speed(port, speed) && allows_speed(port->cable, speed)))
		speed--;
	for (size_t i = 0; speed && i < ARRAY_SIZE(lane_counts); i++) {
		if (allows_lanes(port, lane_counts[i]) &&
		    allows_lanes(port->cable, lane_counts[i])) {
			set_active(port, lane_counts[i], speed);
			set_active(port->cable, lane_counts[i], speed);
			return true;
		}
	}
	return false;
}
