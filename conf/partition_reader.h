/* The state that partitions_read.c and partition_groups.c share while a file is read. */
#ifndef CONF_PARTITION_READER_H
#define CONF_PARTITION_READER_H

#include <stdio.h>

#include "base/hash.h"
#include "base/lines.h"
#include "conf/partition_rules.h"

struct group_flags {
	struct partition_group group;
	uint16_t scopes; /* a bit for each multicast scope */
	bool has_qkey;
};

struct named_partition {
	uint16_t index;
	UT_hash_handle hh;
};

/* The first definition that gave a partition's P_Key. */
struct first_definition {
	unsigned int line; /* 0 for none yet */
	uint16_t pkey;	   /* as written, with its membership bit */
};

enum place { BETWEEN_DEFINITIONS, IN_HEADING, IN_MEMBERS };

struct partition_reader {
	struct partitions *partitions;
	struct named_partition *by_name;
	struct first_definition *first_definitions; /* by P_Key */
	unsigned int shared_pkeys;
	size_t capacity, rule_capacity, group_count;
	const struct warnings *warnings;
	struct line line;
	FILE *text; /* writes to partitions->text */
	size_t text_size;

	/* The definition being read. */
	enum place place;
	unsigned int opened_on;
	uint16_t index;
	struct group_flags flags;
	enum membership default_membership;
	bool wants_broadcast;
};

static inline struct partition *partition_being_read(const struct partition_reader *reader)
{
	return &reader->partitions->list[reader->index];
}

/* text is NULL for a flag without a value. */
int partition_read_group_flag(const struct partition_reader *reader, struct group_flags *flags,
			      const char *name, const char *text);
/* These add one group for each scope. */
int partition_add_broadcast_group(struct partition_reader *reader);
int partition_add_listed_group(struct partition_reader *reader, struct group_flags *flags);

#endif
