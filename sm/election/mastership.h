/* This manager among the others: it answers SMInfo, watches its peers, hands over and takes over.
 */
#ifndef SM_ELECTION_MASTERSHIP_H
#define SM_ELECTION_MASTERSHIP_H

#include "conf/options.h"
#include "mad/transactions.h"
#include "sm/election/lock.h"

struct mastership;

struct mastership_setup {
	struct loop *loop;
	struct transactions *smps;
	struct subnet *subnet;
	/* A peer has changed, so that a round should hold an election. */
	void (*wants_round)(void *context);
	/* Outside an election, the state has changed or another master has left its marks. */
	void (*start_over)(void *context);
	void *context;
	struct lock *lock;
	const struct keyring *keyring;
	const struct secret *secret;
	/* While this is false of a standby that is to get the subnet, this manager goes on leading.
	 */
	bool (*may_hand_over)(void *context, uint64_t port_guid);
};

struct mastership *mastership_create(const struct mastership_setup *setup);
/* NULL is allowed. */
void mastership_destroy(struct mastership *mastership);
/* options must outlive their use. */
void mastership_use(struct mastership *mastership, const struct options *options);
/* Back to discovering, on a new port or after the link was lost. */
void mastership_reset(struct mastership *mastership, uint64_t port_guid);

/* Without the SM_Key. */
struct sm_info mastership_self(const struct mastership *mastership);
const struct peers *mastership_peers(const struct mastership *mastership);
/* The peer that is followed or waited for, or NULL. */
const struct peer *mastership_awaited(const struct mastership *mastership);
bool mastership_allows(const struct mastership *mastership, uint64_t port_guid);
/* Whether another manager was master since this was last asked. */
bool mastership_take_predecessor(struct mastership *mastership);

/* Asks the peers that discovery found and that have to be asked, then calls done. */
void mastership_survey(struct mastership *mastership, void (*done)(void *context), void *context);
void mastership_cancel_survey(struct mastership *mastership);
/* Whether a port not known to have a manager has asked for SMInfo. It is flagged for discovery. */
bool mastership_take_unknown_asker(struct mastership *mastership);
/* Whether there has been any peer since this was last asked. */
bool mastership_take_company(struct mastership *mastership);
/* While it abstains it is not active, so that no master hands over to it and none waits for it. */
void mastership_abstain(struct mastership *mastership, bool abstains);
/* Between the survey and the election: lock_review(). True if the keys in force have changed. */
bool mastership_review_lock(struct mastership *mastership, bool has_led, bool holds_policy);
/* True if this manager may write to the fabric. */
bool mastership_elect(struct mastership *mastership);
/* Has the next election hand the subnet to that peer, whatever its priority. 0 takes it back. */
void mastership_choose_heir(struct mastership *mastership, uint64_t port_guid);
/* For that peer: once it is master, it hands over to none of these until they have restarted. */
void mastership_pass_over_peers(struct mastership *mastership);
/* Something about that port has changed, or with 0 about any. False if it is no peer. */
bool mastership_doubt_peer(struct mastership *mastership, uint64_t port_guid);

/* A Get or Set of SMInfo. */
void mastership_answer(struct mastership *mastership, const uint8_t *mad,
		       const struct mad_address *from);

#endif
