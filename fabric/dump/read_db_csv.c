/*
 * ibdiagnet2.db_csv: tables between START_NAME and END_NAME, each with a row of headings.
 *
 * The file also holds M_Keys and the SM_Key. Only the columns named here are looked at, and no
 * message repeats a cell, since a damaged row may have a key in any column.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cells.h"
#include "base/scan.h"
#include "base/text.h"
#include "fabric/dump/draft.h"

enum { MAX_COLUMNS = 9 };

struct port_facts {
	uint64_t node_guid;
	struct port_address address;
	uint8_t number, lanes, speed;
	bool is_from_ports; /* NODES only tells of the port through which a node was found */
};

struct database {
	struct cells *cells;
	char open_name[64]; /* of the section being read, or empty */
	unsigned int opened_on;
	const struct section *section; /* NULL if the open one is of no use */
	char separator;		       /* 0 until its headings have been read */
	size_t places[MAX_COLUMNS], heading_count;

	struct port_facts *ports;
	size_t port_count, port_capacity;
	uint64_t *enhanced_switches;
	size_t enhanced_count, enhanced_capacity;
};

struct section {
	const char *name;
	/* The values are in the order of columns, and 0 where a column is absent or says N/A. */
	int (*read)(struct draft *draft, struct database *database, const uint64_t *values);
	size_t required_count;
	const char *columns[MAX_COLUMNS];
};

static int mention(struct draft *draft, uint64_t guid, struct draft_node **node)
{
	char id[sizeof("0x") + 16];
	int length = snprintf(id, sizeof(id), "0x%016" PRIx64, guid);

	return draft_mention(draft, id, (size_t)length, node);
}

static int add_port(struct draft *draft, struct database *database, struct port_facts port)
{
	if (database->port_count == TOPOLOGY_MAX_PORTS)
		return draft_fail_too_large(draft);
	*ARRAY_PUSH(database->ports, database->port_count, database->port_capacity) = port;
	return 0;
}

static int read_node(struct draft *draft, struct database *database, const uint64_t *values)
{
	enum { GUID, TYPE, PORTS, DESCRIPTION, SYSTEM, VENDOR, DEVICE, PORT_GUID, PORT };
	const char *description = cells_at(database->cells, database->places[DESCRIPTION]);
	struct node node = { .guid = values[GUID],
			     .system_guid = values[SYSTEM] ? values[SYSTEM] : values[GUID],
			     .vendor_id = values[VENDOR] & 0xffffff,
			     .device_id = (uint16_t)values[DEVICE],
			     .type = (uint8_t)values[TYPE],
			     .port_count = (uint8_t)values[PORTS] };
	struct port_facts port = { .node_guid = node.guid, .address.guid = values[PORT_GUID] };
	struct draft_node *declared;

	if (values[TYPE] < NODE_CA || values[TYPE] > NODE_ROUTER)
		return line_fail(&draft->place, "NodeType is not 1, 2 or 3");
	if (!values[PORTS] || values[PORTS] > NODE_MAX_PORTS)
		return line_fail(&draft->place, "NumPorts is not between 1 and %d", NODE_MAX_PORTS);
	draft_describe(&node, description, strchr(description, '\0'));
	if (node.type != NODE_SWITCH)
		port.number = node.port_count == 1 ? 1 : (uint8_t)values[PORT];

	int code = mention(draft, node.guid, &declared);

	if (!code)
		code = draft_declare(draft, declared, &node);
	return code ? code : add_port(draft, database, port);
}

/* A byte each for LinkSpeedActive, LinkSpeedExtActive, FDR10 and LinkSpeedExtActive2. */
static enum link_speed unpack_speed(uint64_t packed)
{
	if (packed >> 16 == 1)
		return SPEED_FDR10;
	return link_speed_from_codes((uint8_t)packed, (uint8_t)(packed >> 8),
				     (uint8_t)(packed >> 24));
}

static int read_port(struct draft *draft, struct database *database, const uint64_t *values)
{
	enum { NODE_GUID, NUMBER, GUID, LID, LMC, WIDTH, SPEED };

	if (values[NUMBER] > NODE_MAX_PORTS)
		return line_fail(&draft->place, "PortNum is above %d", NODE_MAX_PORTS);
	return add_port(
		draft, database,
		(struct port_facts){
			.node_guid = values[NODE_GUID],
			.address = { values[GUID], draft_lid(values[LID]), values[LMC] & 7 },
			.number = (uint8_t)values[NUMBER],
			.lanes = link_lanes_from_code((uint8_t)values[WIDTH]),
			.speed = (uint8_t)unpack_speed(values[SPEED]),
			.is_from_ports = true,
		});
}

static int read_link(struct draft *draft, struct database *database, const uint64_t *values)
{
	struct draft_cable cable = { 0 };
	struct cable_end *ends[] = { &cable.near, &cable.far };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		int code = mention(draft, values[2 * i], &ends[i]->node);

		if (code)
			return code;
		if (!values[2 * i + 1] || values[2 * i + 1] > NODE_MAX_PORTS)
			return line_fail(&draft->place, "PortNum%zu is not between 1 and %d", i + 1,
					 NODE_MAX_PORTS);
		ends[i]->number = (uint8_t)values[2 * i + 1];
	}
	draft->may_list_cables_once = true;
	return draft_add_cable(draft, &cable);
}

static int read_switch(struct draft *draft, struct database *database, const uint64_t *values)
{
	if (database->enhanced_count == TOPOLOGY_MAX_SWITCHES)
		return draft_fail_too_large(draft);
	if (values[1])
		*ARRAY_PUSH(database->enhanced_switches, database->enhanced_count,
			    database->enhanced_capacity) = values[0];
	return 0;
}

static const struct section sections[] = {
	{ "NODES",
	  read_node,
	  4,
	  { "NodeGUID", "NodeType", "NumPorts", "NodeDesc", "SystemImageGUID", "VendorID",
	    "DeviceID", "PortGUID", "LocalPortNum" } },
	{ "PORTS",
	  read_port,
	  2,
	  { "NodeGuid", "PortNum", "PortGuid", "LID", "LMC", "LinkWidthActv", "LinkSpeedActv" } },
	{ "LINKS", read_link, 4, { "NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2" } },
	{ "SWITCHES", read_switch, 1, { "NodeGUID", "ENP0" } },
};

static int read_headings(struct draft *draft, struct database *database)
{
	const struct section *section = database->section;

	database->separator = cells_separator_of(draft->place.text);
	if (!database->separator)
		database->separator = ',';
	cells_split(database->cells, &draft->place, database->separator);
	database->heading_count = cells_count(database->cells);
	while (database->heading_count && !*cells_at(database->cells, database->heading_count - 1))
		database->heading_count--;
	for (size_t i = 0; i < MAX_COLUMNS; i++) {
		database->places[i] = SIZE_MAX;
		for (size_t place = 0; section->columns[i] && place < database->heading_count;
		     place++)
			if (!strcasecmp(cells_at(database->cells, place), section->columns[i]))
				database->places[i] = place;
		if (i < section->required_count && database->places[i] == SIZE_MAX)
			return line_fail(&draft->place, "%s has no column %s", section->name,
					 section->columns[i]);
	}
	return 0;
}

static int read_row(struct draft *draft, struct database *database)
{
	const struct section *section = database->section;
	uint64_t values[MAX_COLUMNS] = { 0 };

	if (!cells_split(database->cells, &draft->place, database->separator))
		return line_fail(&draft->place, "a quote is not closed: is the line cut short?");

	size_t count = cells_count(database->cells);

	while (count > database->heading_count && !*cells_at(database->cells, count - 1))
		count--;
	if (count != database->heading_count)
		return line_fail(&draft->place, "this row has %zu cells, and %s has %zu columns",
				 count, section->name, database->heading_count);
	for (size_t i = 0; i < MAX_COLUMNS && section->columns[i]; i++) {
		const char *cell = cells_at(database->cells, database->places[i]);
		bool is_absent =
			i >= section->required_count && (!*cell || !strcasecmp(cell, "N/A"));

		if (!is_absent && strcmp(section->columns[i], "NodeDesc") != 0 &&
		    !text_to_unsigned(cell, UINT64_MAX, &values[i]))
			return line_fail(&draft->place, "%s is not a whole number",
					 section->columns[i]);
	}
	return section->read(draft, database, values);
}

/* What a spreadsheet puts around a lone cell, or leaves of an empty row. */
#define PADDING "\",;|\t "

static bool scan_marker(const char *at, const char *prefix, char *name, size_t size)
{
	at += *at == '"';
	if (!scan_text(&at, prefix))
		return false;

	size_t length = strcspn(at, PADDING);

	if (!length || at[length + strspn(at + length, PADDING)])
		return false;
	snprintf(name, size, "%.*s", (int)length, at);
	return true;
}

static int fail_unended(const struct draft *draft, const struct database *database)
{
	return line_fail(&draft->place, "START_%s on line %u has no end: is the file cut short?",
			 database->open_name, database->opened_on);
}

static int open_section(struct draft *draft, struct database *database, const char *name)
{
	if (*database->open_name)
		return fail_unended(draft, database);
	if (!database->cells)
		database->cells = cells_create();
	snprintf(database->open_name, sizeof(database->open_name), "%s", name);
	database->opened_on = draft->place.number;
	database->separator = 0;
	database->section = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (!strcasecmp(name, sections[i].name))
			database->section = &sections[i];
	return 0;
}

static int read_line(struct draft *draft, void *state, const char *text)
{
	struct database *database = state;
	char name[sizeof(database->open_name)];
	int code = 0;

	if (scan_marker(text, "START_", name, sizeof(name)))
		code = open_section(draft, database, name);
	else if (!*database->open_name)
		return 0;
	else if (scan_marker(text, "END_", name, sizeof(name)))
		*database->open_name = '\0';
	else if (database->section && *text != '#' && text[strspn(text, PADDING)])
		code = database->separator ? read_row(draft, database) :
					     read_headings(draft, database);
	return code ? code : 1;
}

static int compare_ports(const void *left, const void *right)
{
	const struct port_facts *a = left, *b = right;

	if (a->node_guid != b->node_guid)
		return COMPARE(a->node_guid, b->node_guid);
	return a->number != b->number ? COMPARE(a->number, b->number) :
					COMPARE(a->is_from_ports, b->is_from_ports);
}

static struct port_facts facts_of(const struct database *database, const struct draft_node *node,
				  uint8_t number)
{
	struct port_facts key = { node->node.guid, .number = number, .is_from_ports = true };
	const struct port_facts *found =
		bsearch(&key, database->ports, database->port_count, sizeof(key), compare_ports);

	key.is_from_ports = false;
	if (!found)
		found = bsearch(&key, database->ports, database->port_count, sizeof(key),
				compare_ports);
	return found ? *found : key;
}

static uint8_t lower_known(uint8_t a, uint8_t b)
{
	return a && b ? MIN(a, b) : MAX(a, b);
}

static int finish(struct draft *draft, void *state)
{
	struct database *database = state;

	if (*database->open_name)
		return fail_unended(draft, database);
	if (!database->port_count)
		return 0;
	qsort(database->ports, database->port_count, sizeof(*database->ports), compare_ports);
	for (size_t i = 0; i < draft->declared_count; i++)
		draft->declared[i]->port0 = facts_of(database, draft->declared[i], 0).address;
	for (size_t i = 0; i < draft->cable_count; i++) {
		struct draft_cable *cable = &draft->cables[i];
		struct port_facts near = facts_of(database, cable->near.node, cable->near.number);
		struct port_facts far = facts_of(database, cable->far.node, cable->far.number);

		cable->near.address = near.address;
		cable->far.address = far.address;
		cable->lanes = lower_known(near.lanes, far.lanes);
		cable->speed = lower_known(near.speed, far.speed);
	}
	for (size_t i = 0; i < database->enhanced_count; i++) {
		struct draft_node *node;
		int code = mention(draft, database->enhanced_switches[i], &node);

		if (code)
			return code;
		node->node.enhanced_port0 = true;
	}
	return 0;
}

static void release(void *state)
{
	struct database *database = state;

	cells_destroy(database->cells);
	free(database->ports);
	free(database->enhanced_switches);
}

const struct dump_format db_csv_format = { sizeof(struct database), read_line, finish, release };
