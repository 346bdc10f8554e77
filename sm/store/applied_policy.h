/* What the next start has to know about the policy that was in force. */
#ifndef SM_STORE_APPLIED_POLICY_H
#define SM_STORE_APPLIED_POLICY_H

#include "base/state_file.h"

struct policy_notes {
	bool had_partition_file;
	bool partitions_held;	    /* see pkey_policy.h */
	uint64_t partitions_digest; /* of the file that it last applied as master; 0 if none */
	/*
	 * The digest of the routing options, and the engine, of the installed tables; or 0 and
	 * NULL.
	 */
	uint64_t routing_digest;
	const char *engine; /* static */
};

struct applied_policy {
	struct state_file *file;
	struct policy_notes notes;
};

/* The structure starts zeroed, and is to be closed even if this fails. */
int applied_policy_open(struct applied_policy *applied, struct loop *loop, struct store *store,
			struct error *error);
void applied_policy_close(struct applied_policy *applied);

/* Saves them if they differ. */
void applied_policy_update(struct applied_policy *applied, struct policy_notes notes);

#endif
