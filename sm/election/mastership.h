/* This manager's role: it answers SMInfo, polls the other managers, hands over and takes over. */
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
	/* The role has changed, or another master has written: the fabric has to be read anew. */
	void (*start_over)(void *context);
	void *context;
	struct lock *lock;
	const struct keyring *keyring;
	const struct secret *secret;
	/* Whether a standby is ready to get the subnet. Until it is, this manager stays master. */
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

/* Lists the ports with IsSM, reads their SMInfo where it is outdated, and then calls done. */
void mastership_survey(struct mastership *mastership, void (*done)(void *context), void *context);
void mastership_cancel_survey(struct mastership *mastership);
/* Whether a port without IsSM has asked for SMInfo since the last call. It is being read again. */
bool mastership_take_unknown_asker(struct mastership *mastership);
/* Whether there has been any peer since this was last asked. */
bool mastership_take_company(struct mastership *mastership);
/* A manager that abstains is NotActive, so no master hands over to it and no peer waits for it. */
void mastership_abstain(struct mastership *mastership, bool abstains);
/* Between the survey and the election: lock_review(). True if the keys in force have changed. */
bool mastership_review_lock(struct mastership *mastership, bool has_led, bool holds_policy);
/* True if this manager may write to the fabric. */
bool mastership_elect(struct mastership *mastership);
/* Has the next election hand the subnet to that peer, whatever its priority. 0 takes it back. */
void mastership_choose_heir(struct mastership *mastership, uint64_t port_guid);
/* For the heir of a planned handover: it hands over to no present peer until that restarts. */
void mastership_pass_over_peers(struct mastership *mastership);
/* Has a peer's SMInfo read again, or with 0 that of every peer. False if the port is no peer. */
bool mastership_doubt_peer(struct mastership *mastership, uint64_t port_guid);

/* A Get or Set of SMInfo. */
void mastership_answer(struct mastership *mastership, const uint8_t *mad,
		       const struct mad_address *from);

#endif
