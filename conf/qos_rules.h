/* A QoS policy as its reader builds it. */
#ifndef CONF_QOS_RULES_H
#define CONF_QOS_RULES_H

#include <sys/queue.h>

#include "base/hash.h"
#include "base/lines.h"
#include "conf/qos_policy.h"

struct range {
	uint64_t first, last;
};

/* Sorted and disjoint once the policy is read. */
struct ranges {
	struct range *list;
	size_t count, capacity;
};

/* "node07 HCA-1/P1" */
struct port_name {
	UT_hash_handle hh;
	char text[];
};

struct port_name_text {
	char text[NODE_DESCRIPTION_BYTES + sizeof("/P255")];
};

struct port_name_text port_name_text(const struct node *node, unsigned int number);

enum { TYPE_SELF = 1 }; /* the other bits are 1 << enum node_type */

struct port_group {
	char *name;
	struct ranges guids, pkeys;
	struct port_name *port_names;
	unsigned int types;
	UT_hash_handle hh;
};

struct named_level {
	char *name;
	struct qos_level level;
	unsigned int line;
	UT_hash_handle hh;
};

/* A name in a rule, looked up once the whole file is read. */
struct reference {
	char *name;
	unsigned int line;
	const struct port_group *group;
};

struct references {
	struct reference *list;
	size_t count, capacity;
};

/* A path must meet each condition that is not empty. */
struct qos_rule {
	struct ranges service_ids, qos_classes, pkeys;
	struct ranges source_guids, destination_guids, either_guids;
	struct references sources, destinations;
	struct reference level_name; /* no name in the short form, which gives an SL */
	struct qos_level level;
	char *description;
	bool is_default;
	STAILQ_ENTRY(qos_rule) link;
};

STAILQ_HEAD(qos_rules, qos_rule);

/* A port, or a range of them, as one line of the file names it. */
struct qos_member {
	const char *name; /* owned by its port group; NULL for GUIDs */
	struct range guids;
	unsigned int line;
};

struct qos_policy {
	struct port_group *groups;
	struct named_level *levels;
	struct qos_rules rules; /* the full form, the short form, then the default */
	char *path;
	struct qos_member *members;
	size_t member_count, member_capacity;
};

/* NULL is allowed. */
void port_group_destroy(struct port_group *group);
void named_level_destroy(struct named_level *level);

void qos_note_member(struct qos_policy *policy, struct qos_member member);
/* Notes the ranges from index first on as members. Call it before they are sorted. */
void qos_note_guids(struct qos_policy *policy, const struct ranges *guids, size_t first,
		    unsigned int line);

void ranges_add(struct ranges *ranges, uint64_t first, uint64_t last);
/* Adds "1, 5-7", each plus offset. */
int ranges_read(struct ranges *ranges, const struct line *line, char *text, uint64_t max,
		uint64_t offset);
/* The same, dropping the membership bit. */
int ranges_read_pkeys(struct ranges *ranges, const struct line *line, char *text);
void ranges_sort(struct ranges *ranges);
bool ranges_contain(const struct ranges *ranges, uint64_t value);

#endif
