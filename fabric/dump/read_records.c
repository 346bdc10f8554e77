/*
 * The format of ibnetdiscover, of which ibsim's net files are a bare form:
 *
 *	switchguid=0x20(20)
 *	Switch 36 "S-0000000000000020"  # "leaf" enhanced port 0 lid 3 lmc 0
 *	[1] "H-0000000000000010"[1](11) # "node" lid 4 4xEDR
 *
 *	Ca 1 "H-0000000000000010"       # "node"
 *	[1](11) "S-0000000000000020"[1] # lid 4 lmc 0 "leaf" lid 3 4xEDR
 *
 * Descriptions are not escaped, so one runs from a comment's first quote to its last.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "fabric/dump/draft.h"

/* The GUIDs that ibsim gives to nodes without one start here, times the node type. */
enum { UNNAMED_GUID_BASE = 0x100000 };

/* ibdiagnet2 puts front-panel labels such as (17) where a GUID may stand. */
enum { HIGHEST_PORT_LABEL = 0xfff };

static bool read_preamble(struct draft *draft, const char *at)
{
	struct node *node = &draft->preamble;
	uint64_t value;

	if (scan_text(&at, "vendid =") && scan_hex(&at, &value))
		node->vendor_id = value & 0xffffff;
	else if (scan_text(&at, "devid =") && scan_hex(&at, &value))
		node->device_id = (uint16_t)value;
	else if (scan_text(&at, "sysimgguid =") && scan_hex(&at, &value))
		node->system_guid = value;
	else if ((scan_text(&at, "switchguid =") || scan_text(&at, "caguid =") ||
		  scan_text(&at, "hcaguid =") || scan_text(&at, "rtguid =")) &&
		 scan_hex(&at, &value))
		node->guid = value;
	else
		return false;
	if (scan_text(&at, "("))
		scan_hex(&at, &draft->preamble_port_guid);
	draft->current = NULL;
	return true;
}

static int scan_node(struct draft *draft, const char **cursor, struct draft_node **node)
{
	const char *end = scan_text(cursor, "\"") ? strchr(*cursor, '"') : NULL;

	if (!end)
		return line_fail(&draft->place,
				 "expected a node's name in quotes: is the line cut short?");

	int code = draft_mention(draft, *cursor, (size_t)(end - *cursor), node);

	*cursor = end + 1;
	return code;
}

/*
 * Prefers the GUID in the node's name ("S-0002c9..."), because some dumps give every switch of a
 * chassis the chassis's GUID.
 */
static uint64_t choose_guid(struct draft *draft, const char *id, const struct node *node)
{
	uint64_t guid, *unnamed = &draft->unnamed_guids[node->type];

	if (strlen(id) == sizeof("S-") - 1 + 16 && id[1] == '-') {
		id += 2;
		if (scan_hex(&id, &guid) && !*id)
			return guid;
	}
	guid = node->guid ? node->guid : *unnamed ? *unnamed : UNNAMED_GUID_BASE * node->type;
	*unnamed = guid + (node->type == NODE_SWITCH ? 1U : node->port_count + 1U);
	return guid;
}

static void scan_lid(const char **cursor, struct port_address *address)
{
	uint64_t value;

	if (scan_text(cursor, "lid") && scan_number(cursor, &value))
		address->lid = draft_lid(value);
	if (scan_text(cursor, "lmc") && scan_decimal(cursor, &value))
		address->lmc = value <= 7 ? (uint8_t)value : 0;
}

static void read_header_comment(const char *at, struct node *node, struct port_address *port0)
{
	const char *open = strchr(at, '"'), *close = strrchr(at, '"');

	if (open != close) {
		draft_describe(node, open + 1, close);
		at = close + 1;
	}
	if (node->type != NODE_SWITCH)
		return;
	node->enhanced_port0 = strcasestr(at, "enhanced port 0");
	if (scan_past(&at, "port 0"))
		scan_lid(&at, port0);
}

static int read_header(struct draft *draft, const char *at, enum node_type type, uint64_t ports)
{
	struct node node = draft->preamble;
	struct draft_node *named = NULL;
	int code = scan_node(draft, &at, &named);

	if (code || !named)
		return code;
	if (!ports || ports > NODE_MAX_PORTS)
		return line_fail(&draft->place, "a node has 1 to %d ports, not %" PRIu64,
				 NODE_MAX_PORTS, ports);
	node.type = (uint8_t)type;
	node.port_count = (uint8_t)ports;
	node.guid = choose_guid(draft, named->id, &node);
	if (!node.system_guid)
		node.system_guid = node.guid;
	if (node.guid == draft->preamble.guid)
		named->port0.guid = draft->preamble_port_guid;
	draft_describe(&node, named->id, strchr(named->id, '\0'));
	read_header_comment(at, &node, &named->port0);
	draft->preamble = (struct node){ 0 };
	draft->preamble_port_guid = 0;
	draft->current = named;
	return draft_declare(draft, named, &node);
}

/* Reads [NUMBER] and what may follow it: [ext 6], (1/2/1) and (GUID). */
static int scan_port(struct draft *draft, const char **cursor, struct cable_end *end)
{
	uint64_t number, guid;

	if (!scan_text(cursor, "[") || !scan_decimal(cursor, &number) || !scan_text(cursor, "]"))
		return line_fail(&draft->place,
				 "expected a port number in brackets: is the line cut short?");
	while (scan_text(cursor, "[") || scan_text(cursor, "(")) {
		if (scan_hex(cursor, &guid) && **cursor == ')' && guid > HIGHEST_PORT_LABEL)
			end->address.guid = guid;
		*cursor += strcspn(*cursor, "])");
		if (!*(*cursor)++)
			return line_fail(&draft->place,
					 "a bracket is not closed: is the line cut short?");
	}
	return draft_set_port(draft, end, number);
}

static void read_cable_comment(const char *at, struct draft_cable *cable)
{
	struct port_address far_address;
	uint64_t lanes;

	if (scan_text(&at, "w=") && scan_decimal(&at, &lanes) && lanes <= 12)
		cable->lanes = (uint8_t)lanes;
	if (!scan_past(&at, "#"))
		return;
	scan_lid(&at, &cable->near.address);
	if (strchr(at, '"'))
		at = strrchr(at, '"') + 1;
	scan_lid(&at, &far_address);
	draft_scan_rate(&at, cable);
}

static int read_cable(struct draft *draft, const char *at)
{
	struct draft_cable cable = { .near.node = draft->current };

	if (!draft->current)
		return line_fail(&draft->place, "this port follows no Switch, Ca or Rt line");

	int code = scan_port(draft, &at, &cable.near);

	if (!code)
		code = scan_node(draft, &at, &cable.far.node);
	if (!code)
		code = scan_port(draft, &at, &cable.far);
	if (code)
		return code;
	read_cable_comment(at, &cable);
	if (draft->place.is_unterminated && !cable.speed && draft->cable_count &&
	    draft->cables[draft->cable_count - 1].speed)
		return line_fail(&draft->place, "the file is cut short in this line");
	return draft_add_cable(draft, &cable);
}

static enum node_type scan_type(const char **cursor)
{
	if (scan_text(cursor, "Switch"))
		return NODE_SWITCH;
	if (scan_text(cursor, "Ca") || scan_text(cursor, "Hca"))
		return NODE_CA;
	return scan_text(cursor, "Rt") ? NODE_ROUTER : 0;
}

static int read_line(struct draft *draft, void *state, const char *text)
{
	const char *at = text;
	uint64_t number;
	int code;

	if (scan_text(&at, "[")) {
		/* Skip other lines that start with '[', such as the shell's "[1]+ Done". */
		if (!scan_decimal(&at, &number) || !scan_text(&at, "]") || !strchr(at, '"'))
			return 0;
		code = read_cable(draft, text);
	} else if (read_preamble(draft, text)) {
		code = 0;
	} else if (scan_text(&at, "include \"")) {
		code = line_fail(&draft->place,
				 "include is not supported: join the files with cat");
	} else {
		enum node_type type = scan_type(&at);

		if (!type || !scan_decimal(&at, &number) || *scan_blanks(at) != '"')
			return 0;
		code = read_header(draft, at, type, number);
	}
	return code ? code : 1;
}

const struct dump_format ibnetdiscover_format = { .read_line = read_line };
