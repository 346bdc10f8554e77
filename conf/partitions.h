/* The partition policy, in the syntax of OpenSM's partitions.conf. */
#ifndef CONF_PARTITIONS_H
#define CONF_PARTITIONS_H

#include "fabric/topology.h"

enum { PKEY_FULL = 0x8000, PKEY_BASE_MASK = 0x7fff, PKEY_DEFAULT = 0x7fff };
enum { DEFAULT_GROUP_MTU = 4, DEFAULT_GROUP_RATE = 3 }; /* 2048 bytes and 10 Gb/s */

/* Whether two P_Key table entries mean the same. An empty one may have its membership bit set. */
static inline bool pkeys_are_alike(uint16_t a, uint16_t b)
{
	return a == b || !((a | b) & PKEY_BASE_MASK);
}

enum membership { MEMBER_NONE, MEMBER_LIMITED, MEMBER_FULL, MEMBER_BOTH };

/* A multicast group that exists without members: an IPoIB broadcast group, or an mgid= line. */
struct partition_group {
	uint8_t mgid[16];
	uint32_t qkey, flow_label;
	uint8_t mtu, rate, sl, scope, traffic_class; /* the SA's codes */
};

struct partition_rule;

struct partition {
	char *name;
	uint16_t pkey; /* without the membership bit */
	uint8_t sl;
	bool ipoib, index0; /* index0: wants the first slot of its members' tables */
	struct partition_group *groups;
	size_t group_count;
};

struct partitions {
	struct partition *list; /* the default partition, which always exists, comes first */
	size_t count;
	bool from_file;
	bool is_edited;	   /* partitions_edit() made it */
	size_t file_count; /* the first file_count of list are from the file, the rest are live */
	char *text; /* the file without comments and blank lines; NULL without one, and if edited */

	/* For the functions below. */
	char *path;
	struct partition_rule *rules;
	size_t rule_count;
	uint16_t *positions; /* by P_Key: the index in list, plus 1 */
};

/* Refuses the whole file for any mistake, and a file that defines nothing. */
int partitions_read(const char *path, const struct warnings *warnings,
		    struct partitions **partitions, struct error *error);
/* The same for the text of a policy that was read elsewhere. Messages call it path. */
int partitions_parse(const char *text, const char *path, struct partitions **partitions,
		     struct error *error);
/* Sets every SL to 0, for when QoS is off. Returns whether any was not 0. */
bool partitions_clear_sls(struct partitions *partitions);
/* The policy without a file: everyone is a full member of the default partition, with IPoIB. */
struct partitions *partitions_create_open(void);
/* NULL is allowed. */
void partitions_destroy(struct partitions *partitions);

/* A partition that was made at run time, and a member of one. */
struct live_partition {
	const char *name;
	uint16_t pkey;
	bool ipoib;
	uint8_t mtu, rate, sl; /* the SA's codes */
};

struct live_member {
	uint64_t port_guid;
	uint16_t pkey;
	bool is_full, index0;
};

/* Each partition, and each member of one, is named at most once. */
struct partition_edits {
	struct live_partition *partitions; /* to add or change; to delete if the name is NULL */
	size_t partition_count;
	struct live_member *added, *removed;
	size_t added_count, removed_count;
};

/* A changed copy. Edits of the file's partitions, and members of no partition, are ignored. */
struct partitions *partitions_edit(const struct partitions *partitions,
				   const struct partition_edits *edits);

/* Visits each membership that is given by a port's GUID. */
void partitions_visit_listed_ports(const struct partitions *partitions,
				   void (*visit)(void *context, const struct live_member *member),
				   void *context);

/*
 * Equal for policies that give every port the same keys by the same rules. It is stored across
 * restarts, so its value must not change between releases.
 */
uint64_t partitions_digest(const struct partitions *partitions);
/* Whether there is a partition file or a live partition, and not just the open default. */
static inline bool partitions_are_set(const struct partitions *partitions)
{
	return partitions->from_file || partitions->count > 1;
}

/*
 * Whether some two hosts, present or not, may be unable to reach each other. That is ruled out only
 * by a partition that has all hosts, with at most one of them limited.
 */
bool partitions_separate_hosts(const struct partitions *partitions);

/* An end port, as far as the policy can tell ports apart. */
struct partition_subject {
	uint64_t port_guid;
	uint8_t node_type;
	bool is_self; /* the manager's own port */
};

/*
 * Fills keys, which has room for twice partitions->count, with the P_Keys that a port is to hold,
 * membership bit included, and returns their number. The first is the key that wants index 0, or
 * else the default partition's. Every port is at least a limited member of the default partition,
 * and the manager's port a full one. MEMBER_BOTH gives two keys only with allow_both. The cost
 * grows with the port's own keys, not with the policy.
 */
size_t partitions_keys_of(const struct partitions *partitions,
			  const struct partition_subject *subject, bool allow_both, uint16_t *keys);

enum membership partitions_membership(const struct partitions *partitions,
				      const struct partition *partition,
				      const struct partition_subject *subject);

/* By the low 15 bits; NULL if there is none. */
const struct partition *partitions_find(const struct partitions *partitions, uint16_t pkey);

/* Warns, briefly and with file and line, of listed GUIDs that are not end ports of topology. */
void partitions_check_guids(const struct partitions *partitions, const struct topology *topology,
			    const struct warnings *warnings);

#endif
