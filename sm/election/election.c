#include "sm/election/election.h"

#include "base/alloc.h"

struct peer *peers_find(const struct peers *peers, uint64_t port_guid)
{
	for (size_t i = 0; i < peers->count; i++)
		if (peers->list[i].info.guid == port_guid)
			return UNCONST(struct peer, &peers->list[i]);
	return NULL;
}

bool election_is_better(const struct sm_info *one, const struct sm_info *other)
{
	return one->priority != other->priority ? one->priority > other->priority :
						  one->guid < other->guid;
}

static const struct peer *best_in(const struct peers *peers, enum sm_state state, bool foreign_too)
{
	const struct peer *best = NULL;

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (!peer->silent_since_us && peer->info.state == state && !peer->locked_out &&
		    (foreign_too || !peer_is_foreign(peer)) &&
		    !(state == SM_STANDBY && (peer->refused || peer->is_passed_over)) &&
		    (!best || election_is_better(&peer->info, &best->info)))
			best = peer;
	return best;
}

static enum verdict decide_as_master(const struct sm_info *self, const struct peers *peers,
				     const struct peer **peer)
{
	/* A foreign manager cannot take the subnet over just by saying that it is master. */
	*peer = best_in(peers, SM_MASTER, false);
	if (*peer)
		return election_is_better(&(*peer)->info, self) ? VERDICT_HAND_OVER : VERDICT_WAIT;
	for (*peer = peers->list; *peer < peers->list + peers->count; (*peer)++)
		if ((*peer)->is_heir && !(*peer)->refused && !(*peer)->silent_since_us)
			return VERDICT_HAND_OVER;
	*peer = best_in(peers, SM_STANDBY, false);
	return *peer && election_is_better(&(*peer)->info, self) ? VERDICT_HAND_OVER : VERDICT_LEAD;
}

enum verdict election_decide(const struct sm_info *self, const struct peers *peers,
			     const struct peer **peer)
{
	if (self->state == SM_MASTER)
		return decide_as_master(self, peers, peer);
	*peer = best_in(peers, SM_MASTER, true);
	if (*peer)
		return VERDICT_FOLLOW;
	/* A peer that is silent may be a master that is only slow. */
	for (*peer = peers->list; *peer < peers->list + peers->count; (*peer)++)
		if ((*peer)->silent_since_us && !(*peer)->given_up && !(*peer)->locked_out)
			return VERDICT_FOLLOW;
	for (enum sm_state state = SM_DISCOVERING; state <= SM_STANDBY; state++) {
		*peer = best_in(peers, state, false);
		if (*peer && election_is_better(&(*peer)->info, self))
			return VERDICT_FOLLOW;
	}
	return VERDICT_LEAD;
}

bool election_obey(enum sm_state *state, uint32_t control, enum sm_state sender_state)
{
	static const struct {
		enum sm_control control;
		enum sm_state from, to;
	} moves[] = {
		/* A handover is taken in any active state: its sender stands by in any case. */
		{ SM_HANDOVER, SM_DISCOVERING, SM_MASTER },
		{ SM_HANDOVER, SM_STANDBY, SM_MASTER },
		{ SM_HANDOVER, SM_MASTER, SM_MASTER },
		{ SM_DISABLE, SM_STANDBY, SM_NOT_ACTIVE },
		{ SM_GO_STANDBY, SM_NOT_ACTIVE, SM_STANDBY },
		{ SM_DISCOVER, SM_STANDBY, SM_DISCOVERING },
	};

	/* We stand by as soon as a handover is answered, so its acknowledgement changes nothing. */
	if (control == SM_ACKNOWLEDGE)
		return *state == SM_STANDBY;
	for (size_t i = 0; sender_state == SM_MASTER && i < ARRAY_SIZE(moves); i++)
		if (moves[i].control == control && moves[i].from == *state) {
			*state = moves[i].to;
			return true;
		}
	return false;
}
