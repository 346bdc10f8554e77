/*
 * A topology while its file is being read. Nodes may be mentioned before they are declared, and
 * everything remembers its line, so that the checks at the end can point at what is wrong.
 */
#ifndef FABRIC_DUMP_DRAFT_H
#define FABRIC_DUMP_DRAFT_H

#include "base/hash.h"
#include "base/lines.h"
#include "fabric/topology.h"

struct port_address {
	uint64_t guid; /* 0 if the line does not say */
	uint16_t lid;
	uint8_t lmc;
};

struct draft_node {
	struct node node;
	struct port_address port0;
	unsigned int declared_on; /* a line number, or 0 while it is only mentioned */
	int handle;
	UT_hash_handle hh;
	char id[];
};

struct cable_end {
	struct draft_node *node;
	struct port_address address;
	uint8_t number;
};

struct draft_cable {
	struct cable_end near, far;
	unsigned int line;
	uint8_t lanes, speed;
};

struct draft {
	struct line place; /* the last line read; its text lasts only while it is parsed */
	const struct warnings *warnings;
	struct draft_node *by_id, **declared;
	struct draft_cable *cables;
	size_t declared_count, declared_capacity, cable_count, cable_capacity;
	bool may_list_cables_once;
	struct cabling_plan *cabling_plan; /* NULL unless the file has turned out to be one */

	/* For formats with a record of several lines for each node. */
	struct draft_node *current;
	struct node preamble;
	uint64_t preamble_port_guid, unnamed_guids[NODE_ROUTER + 1];
};

/* Finds the node that the file calls id, or notes that there must be one. */
int draft_mention(struct draft *draft, const char *id, size_t length, struct draft_node **node);
int draft_declare(struct draft *draft, struct draft_node *node, const struct node *details);
/* For formats that repeat a node's details with each of its cables. Its port count may grow. */
int draft_declare_again(struct draft *draft, const struct node *details, struct draft_node **node);
int draft_set_port(struct draft *draft, struct cable_end *end, uint64_t number);
int draft_add_cable(struct draft *draft, const struct draft_cable *cable);
int draft_fail_too_large(const struct draft *draft);

int draft_finish(struct draft *draft, struct topology **topology);
void draft_release(struct draft *draft);

/* Narrows a LID to 16 bits. One that is too large becomes 0xffff, and so stays invalid. */
uint16_t draft_lid(uint64_t lid);
/* Copies the text from start up to end, as far as it fits. */
void draft_describe(struct node *node, const char *start, const char *end);
/* Reads "4xEDR" or "4x EDR". An unknown name gives SPEED_UNKNOWN. */
bool draft_scan_rate(const char **cursor, struct draft_cable *cable);

/* From a lane's rate in Gb/s, such as "25" or "25.78125 Gbps", or from "FDR10". */
enum link_speed draft_lane_speed(const char *text);
/* How a .lst file spells a speed. */
const char *draft_list_speed_name(enum link_speed speed);

/* Each line of a file is offered to one format after another. */
struct dump_format {
	size_t state_size; /* starts zeroed */
	/* 1 if the line was of this format, 0 if not, or a failure. */
	int (*read_line)(struct draft *draft, void *state, const char *text);
	/* Optional. Both are called whether or not any line was of this format. */
	int (*finish)(struct draft *draft, void *state);
	void (*release)(void *state);
};

extern const struct dump_format db_csv_format, iblinkinfo_format, ibnetdiscover_format,
	net_dump_format, plan_format, port_list_format, subnet_list_format;

#endif
