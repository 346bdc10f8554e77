/*
 * Private to replication. master.c and standby.c are its two sides, handover.c prepares a change of
 * master, updates.c makes and takes the state that travels, and relay.c passes requests on.
 *
 * The messages are JSON objects with a "type":
 *
 *	ask	  master, first: tell your lineage
 *	lineage	  standby: its "lineage", the "time" of its last requested change,
 *		  "held", and whether it "was_master" since its last update
 *	fetch	  master: you are ahead of my "lineage"; send an update, and then your lineage
 *	update	  "files" as deltas and, in the lane of wanted state, "tables" from
 *		  table_store_export(), "is_first", "held" and "stays_master"
 *	taken	  standby, for each update: "unsaved", and the notice of what it has "set_aside"
 *	refused	  standby, instead: the "reason"; the master then ends the connection
 *	request	  standby: carry out this "request" for me, which has the number "id"
 *	reply	  master: the "reply" to the request with that "id"
 *
 * A lane has at most one update on its way, so the next carries all that has gathered meanwhile.
 */
#ifndef SM_REPLICATION_REPLICATION_STATE_H
#define SM_REPLICATION_REPLICATION_STATE_H

#include <string.h>
#include <sys/queue.h>

#include "sm/replication/relay.h"
#include "sm/replication/replication.h"
#include "sm/replication/set_aside.h"
#include "sm/replication/shared_files.h"

/* What the master sends in one lane. */
struct supply {
	struct shared_files files;
	uint64_t sent_us; /* of the update that is not taken yet; 0 if there is none */
};

/* The master's record of another manager. */
struct standby {
	LIST_ENTRY(standby) link;
	struct replication *replication;
	uint64_t guid;
	enum { STANDBY_CALLED, STANDBY_ASKED, STANDBY_FETCHED_FROM, STANDBY_SUPPLIED } phase;
	uint64_t patience_ends_us; /* before STANDBY_SUPPLIED, changes wait for it until then */
	uint8_t reported_state; /* in its SMInfo; SM_NOT_ACTIVE without an answer or the secret */
	bool has_secret;
	bool may_be_ahead;    /* it was there before this manager was master */
	struct error failure; /* why the last connection was ended; empty if by silence */

	uint64_t nonce, hellos, next_hello_us, hello_pause_us;
	struct channel *channel;

	struct lineage lineage;	 /* as it reported, or will be once it has taken the update */
	double last_change_time; /* as it has told */
	uint64_t sequence;	 /* what it is known to have */
	uint64_t sent_file_changes, taken_file_changes; /* see replication_file_changes() */
	bool has_had_update, owes_update, was_told_held, is_unsaved, is_known_behind;
	struct supply supplies[LANES];
	uint64_t next_bulk_us;
	/* A worker owns these and the bulk lane's texts while job is set. */
	struct loop_job *job;
	json_t *bulk_files;
	size_t bulk_bytes;
};

/* A standby's record of the master. */
struct upstream {
	uint64_t next_nonce; /* for the next channel */
	struct channel *channel;
	uint64_t master_guid;
	struct shared_files files[LANES];
	enum copy_state copy;
	uint64_t heard_us; /* when the last channel had its last packet */
	bool has_had_update, was_master;
	struct error failure;

	/* The answer to an update waits for the disk. */
	json_t *answer;
	uint64_t answer_due_us;
	bool disk_is_slow;
	struct loop_timer *timer;

	LIST_HEAD(, relayed_request) relayed; /* those that wait for their replies */
	json_int_t last_request_id;
};

struct handover {
	uint64_t guid; /* 0 if none is being prepared */
	uint64_t ends_us, expires_us;
	bool is_planned, is_ready;
};

struct replication {
	struct replication_setup setup;
	struct packet_key key;
	struct set_aside aside;

	bool is_master;
	bool owes_number;	     /* see replication_note_file_from_start() */
	uint64_t inherited_sequence; /* of the last change from before this manager took over */
	bool may_be_behind;	     /* the next standbys that are found may be ahead */
	LIST_HEAD(, standby) standbys;
	struct handover handover;
	struct loop_timer *timer;

	struct upstream upstream;
	struct request_taker request_taker;
};

static inline uint64_t replication_now_us(const struct replication *replication)
{
	return loop_now_us(replication->setup.loop);
}

static inline json_t *message_create(const char *type)
{
	return json_pack("{ss}", "type", type);
}

static inline bool message_is(const json_t *message, const char *type)
{
	return !strcmp(json_get_text(message, "type"), type);
}

/* The "by" of the change that replication_note_file_from_start() leads to. */
#define BY_RESTART "a restart"

/* The last change that someone asked a running master for; NULL if the feed has none. */
static inline const json_t *last_requested_change(const struct table_store *tables)
{
	const json_t *feed = table_store_changes(tables);

	for (size_t i = json_array_size(feed); i--;)
		if (strcmp(json_get_text(json_array_get(feed, i), "by"), BY_RESTART) != 0)
			return json_array_get(feed, i);
	return NULL;
}

/* Names the manager at a port, for messages. */
struct port_label replication_label(const struct replication *replication, uint64_t port_guid);
/* Emits an event if that standby has fallen behind since the last call. */
void replication_tell_if_behind(struct standby *standby);

/* An update for LANE_WANTED. With NULL for the lineage of its receiver, it has no tables. */
json_t *update_create(const struct replication *replication, struct shared_files *files,
		      const struct lineage *receivers);
/* Returns 1 if it has set this manager's own state aside, and otherwise 0 or a negative errno. */
int update_take(struct replication *replication, struct shared_files *files, json_t *update,
		struct error *error);

/* Takes the replication. */
void master_review(void *replication);
/* Has master_review() run again by then. Returns whether that time is still to come. */
bool master_waits_until(struct replication *replication, uint64_t time_us);
void master_stop(struct replication *replication);
void master_receive(struct replication *replication, const uint8_t *mad,
		    const struct packet_header *header, const struct mad_address *from);
struct standby *master_find(const struct replication *replication, uint64_t port_guid);
/* Starts the HELLOs anew for a manager that is not connected, and has changes wait for it. */
void master_call_again(struct standby *standby);
/* Whether changes wait for this standby: it is live, or may still turn out to be. */
bool master_awaits(const struct standby *standby);
enum replica_state master_state_of(const struct standby *standby);

void handover_review(struct replication *replication);

void relay_take_request(const struct standby *standby, json_t *message);
void relay_take_reply(struct upstream *upstream, const json_t *message);
/* The connection has ended, so no reply will come. */
void relay_end_all(struct upstream *upstream);

/* Takes the replication. */
void standby_answer_if_saved(void *replication);
void standby_disconnect(struct replication *replication);
void standby_receive(struct replication *replication, const uint8_t *mad,
		     const struct packet_header *header, const struct mad_address *from);

#endif
