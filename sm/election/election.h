/* Decides which manager is to be master. It changes nothing: mastership.c acts on the verdict. */
#ifndef SM_ELECTION_ELECTION_H
#define SM_ELECTION_ELECTION_H

#include "mad/attributes.h"
#include "sm/model/events.h"

enum { MAX_PEERS = 64 };

/* Whether the lock lets a peer take part in elections: see lock.h. */
enum peer_standing {
	PEER_COUNTS,
	PEER_AWAITS_UNLOCKING, /* it will count once no port holds a key that it lacks */
	PEER_IS_STRANGER,
};

/* Another port that has IsSM. */
struct peer {
	struct event_place place;
	struct sm_info info;			   /* only its GUID until it has answered */
	bool stale;				   /* its SMInfo has to be read again */
	bool has_secret, has_sm_key, gives_proofs; /* as its last answer showed: see proof.h */
	bool is_allowed;			   /* by allowed_sm_guids */
	enum peer_standing standing;
	bool locked_out; /* it cannot write to the switches, so it is no master, whatever it says */
	bool given_up;	 /* silent for sminfo_polling_timeout * polling_retry_number */
	bool refused;	 /* it would not take a handover */
	bool is_heir;	 /* the operator wants it to be master, whatever its priority */
	bool is_passed_over; /* the operator chose this manager over it; cleared when it restarts */
	uint64_t heard_us;
	uint64_t silent_since_us; /* 0 while it answers */
};

struct peers {
	struct peer list[MAX_PEERS];
	size_t count;
};

struct peer *peers_find(const struct peers *peers, uint64_t port_guid);

/* A foreign peer is never handed the subnet, and a master does not give way to it. */
static inline bool peer_is_foreign(const struct peer *peer)
{
	return !peer->has_sm_key || !peer->is_allowed || peer->standing != PEER_COUNTS;
}

enum verdict {
	VERDICT_LEAD,	   /* be master */
	VERDICT_FOLLOW,	   /* stand by, and watch the peer */
	VERDICT_HAND_OVER, /* the peer is better: offer it the subnet */
	VERDICT_WAIT,	   /* the peer is a worse master: write nothing until it hands over */
};

/* Higher priority wins, then the lower GUID. */
bool election_is_better(const struct sm_info *one, const struct sm_info *other);

/* peer is set unless the verdict is to lead. */
enum verdict election_decide(const struct sm_info *self, const struct peers *peers,
			     const struct peer **peer);

/* The state after Set(SMInfo) from a manager in sender_state. False if that makes no sense. */
bool election_obey(enum sm_state *state, uint32_t control, enum sm_state sender_state);

#endif
