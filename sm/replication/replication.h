/*
 * Keeps the state of a subnet's managers alike, over the fabric. The election decides who writes:
 * the master connects to every other manager, and sends what that one lacks. If the other has all
 * the master's changes and more, the master takes those first. If each has changes of its own, the
 * master's stand, and the other sets its own aside. See docs/high-availability.md.
 */
#ifndef SM_REPLICATION_REPLICATION_H
#define SM_REPLICATION_REPLICATION_H

#include "sm/election/mastership.h"
#include "sm/model/view.h"
#include "sm/store/secret.h"
#include "sm/store/table_store.h"

struct replication;

struct replication_setup {
	struct loop *loop;
	struct store *store;
	struct table_store *tables;
	struct events *events;
	struct transactions *gmps;
	struct mastership *mastership;
	const struct secret *secret;
	bool is_read_only;

	/* The last that was published, or NULL. */
	const struct view *(*view)(void *context);
	/* Whether this manager's partition policy is held: see pkey_policy.h. */
	bool (*holds_policy)(void *context);
	/* As master, this manager has taken the state of one that was ahead. */
	void (*fetched)(void *context);
	/*
	 * As master, this manager has learnt what another master did meanwhile, and has either
	 * adopted those changes or kept its own.
	 */
	void (*reconciled)(void *context, bool other_held_policy);
	void (*wants_round)(void *context);
	void *context;
};

/* created is to be destroyed even if this fails. */
int replication_create(const struct replication_setup *setup, struct replication **created,
		       struct error *error);
/* NULL is allowed. */
void replication_destroy(struct replication *replication);
struct state_file *replication_file(const struct replication *replication);

/* A datagram of mad/replication.h's class, unchecked. False if it is malformed. */
bool replication_receive(struct replication *replication, const uint8_t *mad, size_t length,
			 const struct mad_address *from);
/* The role, the peers or the state may have changed, or a write of the tables has ended. */
void replication_review(struct replication *replication);
/* The fabric is read anew, since another master may have written to it. */
void replication_start_over(struct replication *replication);
/* A round has ended, in which a new master has made use of replication_copy(). */
void replication_note_round(struct replication *replication);

/* Whether this manager's state is an up-to-date copy of the master's. */
enum copy_state {
	COPY_NONE,
	COPY_OF_HELD_POLICY, /* in step, but the master's partition policy is held */
	COPY_IN_STEP,	     /* with the master, or with one that has only just gone */
};

enum copy_state replication_copy(const struct replication *replication);
/* Whether a master is sending its state here. */
bool replication_follows(const struct replication *replication);

/*
 * Whether an operator's change may be made here now. -EPERM if another manager with the same secret
 * is master. -EAGAIN for a short while, if the master is waiting to hear whether others are ahead
 * of it, or is about to hand over.
 */
int replication_check_change(struct replication *replication, struct error *error);
/*
 * A state file was changed, and the change has no sequence number: this manager is not master, or
 * could not write its log. If another manager's state replaces it, it is set aside and reported.
 */
void replication_note_unnumbered_change(struct replication *replication);
/*
 * As master, this manager has put a partition file in force that was changed while it was not
 * master. That gets a sequence number, so that a manager with the earlier file is seen to be
 * behind.
 */
void replication_note_file_from_start(struct replication *replication);
/* A count that rises with each change of a state file that operators change, such as the drains. */
uint64_t replication_file_changes(const struct replication *replication);
/* Whether every live standby has those files as they were at that count, or later. */
bool replication_has_delivered(struct replication *replication, uint64_t file_changes);

/*
 * For the election, before the subnet is handed to a standby. While this is false the standby is
 * being brought up to date, and a round is asked for when that is over.
 */
bool replication_prepare_handover(struct replication *replication, uint64_t port_guid);
/*
 * Hands the subnet to a standby that is in step, whatever its priority; with 0, to the best such.
 * Gives its port GUID, or 0 and an error.
 */
uint64_t replication_hand_over(struct replication *replication, uint64_t port_guid,
			       struct error *error);
/* The port GUID of the standby for which a handover is being prepared, or 0. */
uint64_t replication_heir(const struct replication *replication);

/* Another manager: to the master each standby, and to a standby its master. */
struct replica {
	uint64_t port_guid;
	enum replica_state {
		REPLICA_CONNECTING,
		REPLICA_IN_STEP,
		REPLICA_BEHIND,	    /* the standby has not taken what it was sent */
		REPLICA_NO_CONTACT, /* it lacks the secret, or is out of reach */
	} state;
	uint64_t sequence; /* of the last change that the standby is known to have */
	bool is_unsaved;   /* the standby has some of it only in memory */
};

/* replicas has room for MAX_PEERS. Returns their number. */
size_t replication_replicas(const struct replication *replication, struct replica *replicas);
void replication_visit_problems(const struct replication *replication,
				void (*visit)(void *context, const struct event *problem),
				void *context);
/* The operator has seen that changes were set aside. */
void replication_dismiss(struct replication *replication);

#endif
