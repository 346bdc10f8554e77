/* What the next start has to know about the policy that was in force. */
#ifndef SM_STORE_MEMO_H
#define SM_STORE_MEMO_H

#include "base/state_file.h"

struct memo_notes {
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

struct memo {
	struct state_file *file;
	struct memo_notes notes;
};

/* memo starts zeroed, and is to be closed even if this fails. */
int memo_open(struct memo *memo, struct loop *loop, struct store *store, struct error *error);
void memo_close(struct memo *memo);

/* Saves them if they differ. */
void memo_update(struct memo *memo, struct memo_notes notes);

#endif
