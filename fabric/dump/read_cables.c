/* The two formats that have a line for each cable, with the details of both its nodes. */
#include <errno.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/dump/draft.h"

struct described_end {
	struct node node;
	struct port_address address;
	uint64_t number;
};

static enum node_type scan_type(const char **cursor)
{
	if (scan_text(cursor, "SW"))
		return NODE_SWITCH;
	if (scan_text(cursor, "CA"))
		return NODE_CA;
	return scan_text(cursor, "RT") ? NODE_ROUTER : 0;
}

static int place_end(struct draft *draft, struct described_end *from, struct cable_end *end)
{
	int code = draft_set_port(draft, end, from->number);

	if (code)
		return code;
	if (!from->node.port_count)
		from->node.port_count = end->number;
	code = draft_declare_again(draft, &from->node, &end->node);
	if (code)
		return code;
	end->address = end->node->port0 = from->address;
	return 0;
}

static int place_cable(struct draft *draft, struct described_end *near, struct described_end *far,
		       struct draft_cable *cable)
{
	int code = place_end(draft, near, &cable->near);

	if (!code)
		code = place_end(draft, far, &cable->far);
	if (!code)
		code = draft_add_cable(draft, cable);
	return code ? code : 1;
}

/* This format has only port GUIDs, so each port of an adapter becomes a node. */
static bool scan_ports_end(const char **cursor, struct described_end *end)
{
	uint64_t lid;

	end->node.type = (uint8_t)scan_type(cursor);
	if (!end->node.type || !scan_decimal(cursor, &lid) || !scan_decimal(cursor, &end->number) ||
	    !scan_hex(cursor, &end->address.guid))
		return false;
	end->address.lid = draft_lid(lid);
	end->node.guid = end->node.system_guid = end->address.guid;
	return true;
}

/*
 * ibnetdiscover -p. A port without a cable has the first half and its node's description.
 *
 *	CA 14 1 0x81 4x EDR - SW 7 2 0x40 ( 'node' - 'leaf' )
 */
static int read_ports_line(struct draft *draft, void *state, const char *at)
{
	struct described_end near = { 0 }, far = { 0 };
	struct draft_cable cable = { 0 };

	if (!scan_ports_end(&at, &near))
		return 0;
	draft_scan_rate(&at, &cable);
	at += strcspn(at, "-'");

	const char *open = strchr(at, '\''), *close = strrchr(at, '\'');

	if (open == close)
		return line_fail(&draft->place, "expected descriptions: is the line cut short?");
	if (!scan_text(&at, "-")) {
		if (near.node.type != NODE_SWITCH || !near.number)
			return 1;
		draft_describe(&near.node, open + 1, close);
		return place_end(draft, &near, &cable.near) ? -EINVAL : 1;
	}

	const char *middle = strstr(open + 1, "' - '");

	if (!scan_ports_end(&at, &far) || !middle || middle + 5 > close)
		return line_fail(&draft->place,
				 "expected the cable's other end: is the line cut short?");
	draft_describe(&near.node, open + 1, middle);
	draft_describe(&far.node, middle + 5, close);
	return place_cable(draft, &near, &far, &cable);
}

static bool scan_field(const char **cursor, const char *name, uint64_t *value)
{
	return scan_text(cursor, name) && scan_hex(cursor, value);
}

static bool scan_list_end(const char **cursor, struct described_end *end)
{
	uint64_t ports, vendor, device, revision, lid;

	if (!scan_field(cursor, "Ports:", &ports) || ports > NODE_MAX_PORTS ||
	    !scan_field(cursor, "SystemGUID:", &end->node.system_guid) ||
	    !scan_field(cursor, "NodeGUID:", &end->node.guid) ||
	    !scan_field(cursor, "PortGUID:", &end->address.guid) ||
	    !scan_field(cursor, "VenID:", &vendor) || !scan_field(cursor, "DevID:", &device) ||
	    !scan_field(cursor, "Rev:", &revision) || !scan_text(cursor, "{"))
		return false;

	const char *close = strcasestr(*cursor, "} LID:");

	if (!close)
		return false;
	draft_describe(&end->node, *cursor, close);
	*cursor = close + 1;
	if (!scan_field(cursor, "LID:", &lid) || !scan_field(cursor, "PN:", &end->number))
		return false;
	end->address.lid = draft_lid(lid);
	end->node.port_count = (uint8_t)ports;
	end->node.vendor_id = vendor & 0xffffff;
	/* OpenSM shifts the device ID of a line's second node. */
	end->node.device_id = (uint16_t)(device > UINT16_MAX ? device >> 16 : device);
	return scan_text(cursor, "}");
}

static bool scan_list_opening(const char **cursor, struct described_end *end)
{
	end->node.type = scan_text(cursor, "{") ? (uint8_t)scan_type(cursor) : 0;
	scan_text(cursor, "-SM");
	return end->node.type;
}

const char *draft_list_speed_name(enum link_speed speed)
{
	static const char *const gbps_a_lane[SPEED_COUNT] = {
		[SPEED_UNKNOWN] = "2.5", [SPEED_SDR] = "2.5",	  [SPEED_DDR] = "5",
		[SPEED_QDR] = "10",	 [SPEED_FDR10] = "FDR10", [SPEED_FDR] = "14",
		[SPEED_EDR] = "25",	 [SPEED_HDR] = "50",	  [SPEED_NDR] = "100",
		[SPEED_XDR] = "200",
	};

	return gbps_a_lane[speed];
}

/*
 * The .lst files of OpenSM and ibdiagnet, where all numbers but the rate are hexadecimal.
 *
 *	{ SW Ports:24 ... {leaf} LID:0002 PN:01 } { CA ... } PHY=4x LOG=ACT SPD=25
 */
static int read_list_line(struct draft *draft, void *state, const char *at)
{
	struct described_end near = { 0 }, far = { 0 };
	struct draft_cable cable = { 0 };

	if (!scan_list_opening(&at, &near))
		return 0;
	if (!scan_list_end(&at, &near) || !scan_list_opening(&at, &far) ||
	    !scan_list_end(&at, &far) || !scan_text(&at, "PHY="))
		return line_fail(&draft->place,
				 "expected two nodes in braces and a rate: is the line cut short?");
	draft_scan_rate(&at, &cable);
	cable.speed = scan_past(&at, "SPD=") ? (uint8_t)draft_lane_speed(at) : SPEED_UNKNOWN;
	draft->may_list_cables_once = true;
	return place_cable(draft, &near, &far, &cable);
}

const struct dump_format port_list_format = { .read_line = read_ports_line };
const struct dump_format subnet_list_format = { .read_line = read_list_line };
