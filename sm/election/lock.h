/*
 * Locking a fabric that has tenants: which keys are in force, and which other managers count.
 *
 * When the partitions separate hosts, the keys that the operator has not set are derived from the
 * secret. A manager without the secret could not take such a fabric over. So those that were there
 * first are listed as *earlier* managers, and the fabric stays unlocked while one is present. Once
 * that list is closed, any other manager without the secret is a *stranger*: it is reported, and
 * has no say. The list is stored, so that a restart does not open it again.
 */
#ifndef SM_ELECTION_LOCK_H
#define SM_ELECTION_LOCK_H

#include "conf/config.h"
#include "sm/election/election.h"
#include "sm/model/subnet.h"
#include "sm/store/keyring.h"

struct lock;

struct lock_setup {
	struct subnet *subnet;
	struct store *store;
	struct keyring *keyring; /* it is told the keys in force */
};

int lock_open(const struct lock_setup *setup, struct lock **lock, struct error *error);
/* NULL is allowed. */
void lock_close(struct lock *lock);
struct state_file *lock_file(const struct lock *lock);

/* Takes a new configuration. With by_command, absent earlier managers are forgotten. */
void lock_use(struct lock *lock, const struct config *config, bool by_command);

/* This manager, as an election finds it. */
struct lock_situation {
	bool is_master;
	bool has_led;	   /* it has made a plan as master, so the ports hold its keys */
	bool holds_policy; /* the partition policy is held, so a locked fabric stays locked */
};

/* Sets the standing of each peer, and the keys in force. Returns whether those have changed. */
bool lock_review(struct lock *lock, struct peers *peers, struct lock_situation situation);

/* Whether a stranger says that it is master, and a switch is still open to its writes. */
bool lock_is_contested(const struct lock *lock);
/* True once, when such a contest has ended: the stranger may have overwritten what was read. */
bool lock_take_won_contest(struct lock *lock);

/* Whether the manager at that port counts although it lacks the secret. */
bool lock_admits(const struct lock *lock, uint64_t port_guid);
/* Whether the partitions keep any two hosts apart. */
bool lock_has_tenants(const struct lock *lock);
/* Whether the fabric would be locked, were it not for a manager that lacks the secret. */
bool lock_is_deferred(const struct lock *lock);

/* Whether an end port is protected by an M_Key that is none of those that this manager knows. */
static inline bool port_has_unknown_m_key(const struct device_port *port)
{
	/*
	 * key_unsure is set again by each dropped Set, but a planned port has had one full search.
	 */
	return !port_is_external(port) && port->info.m_key_protection && !port->info.m_key &&
	       (!port->key_unsure || port->progress >= LINK_PLANNED);
}

#endif
