/* Brings a standby fully up to date before the subnet is handed to it. */
#include <errno.h>

#include "sm/replication/replication_state.h"

/* After this long the handover goes ahead anyway, and the new master fetches what it lacks. */
#define PREPARATION_US SECONDS(15)
/* Changes wait no longer than this for a handover that is ready and does not happen. */
#define HANDOVER_US SECONDS(3)

static void begin(struct replication *replication, struct standby *standby, bool is_planned)
{
	replication->handover = (struct handover){
		.guid = standby->guid,
		.ends_us = replication_now_us(replication) + PREPARATION_US,
		.is_planned = is_planned,
	};
	standby->owes_update = true;
	standby->next_bulk_us = 0;
	master_call_again(standby);
	loop_timer_start(replication->timer, 0);
}

static bool has_all(const struct replication *replication, const struct standby *standby)
{
	return standby->has_had_update && !standby->owes_update &&
	       !standby->supplies[LANE_WANTED].sent_us &&
	       standby->sequence == table_store_latest_sequence(replication->setup.tables);
}

static bool is_prepared(const struct replication *replication, const struct standby *heir)
{
	const struct standby *standby;

	/* A change that any live standby lacks is not acknowledged yet, so wait for them all. */
	LIST_FOREACH(standby, &replication->standbys, link)
		if (master_awaits(standby) && !has_all(replication, standby))
			return false;
	return !heir->channel || (heir->next_bulk_us && !heir->supplies[LANE_BULK].sent_us &&
				  has_all(replication, heir));
}

void handover_review(struct replication *replication)
{
	struct handover *handover = &replication->handover;
	const struct standby *heir = master_find(replication, handover->guid);

	if (!handover->guid)
		return;
	if (!heir || (handover->is_planned && !heir->channel) ||
	    (handover->is_ready && !master_waits_until(replication, handover->expires_us))) {
		*handover = (struct handover){ 0 };
		mastership_choose_heir(replication->setup.mastership, 0);
		/* The election may still call for a handover. */
		replication->setup.wants_round(replication->setup.context);
		return;
	}
	if (handover->is_ready ||
	    (!is_prepared(replication, heir) && master_waits_until(replication, handover->ends_us)))
		return;
	handover->is_ready = true;
	handover->expires_us = replication_now_us(replication) + HANDOVER_US;
	master_waits_until(replication, handover->expires_us);
	if (handover->is_planned)
		mastership_choose_heir(replication->setup.mastership, handover->guid);
	replication->setup.wants_round(replication->setup.context);
}

bool replication_prepare_handover(struct replication *replication, uint64_t port_guid)
{
	struct handover *handover = &replication->handover;

	replication_review(replication);

	struct standby *standby = master_find(replication, port_guid);

	if (!standby || !standby->has_secret)
		return true;
	if (handover->guid != port_guid && !handover->is_planned)
		begin(replication, standby, false);
	return handover->guid == port_guid && handover->is_ready;
}

static bool is_fit(const struct standby *standby)
{
	return master_state_of(standby) == REPLICA_IN_STEP && standby->reported_state == SM_STANDBY;
}

static struct standby *best_in_step(const struct replication *replication)
{
	const struct peers *peers = mastership_peers(replication->setup.mastership);
	const struct peer *best = NULL;

	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++) {
		const struct standby *standby = master_find(replication, peer->info.guid);

		if (standby && is_fit(standby) &&
		    (!best || election_is_better(&peer->info, &best->info)))
			best = peer;
	}
	return best ? master_find(replication, best->info.guid) : NULL;
}

uint64_t replication_hand_over(struct replication *replication, uint64_t port_guid,
			       struct error *error)
{
	replication_review(replication);

	struct standby *standby =
		port_guid ? master_find(replication, port_guid) : best_in_step(replication);

	if (!standby && !port_guid) {
		error_set(error, 0, "no standby is in step with this manager");
	} else if (!standby || !is_fit(standby)) {
		error_set(error, 0, "the manager at %s is no standby that is in step with this one",
			  replication_label(replication, port_guid).text);
	} else {
		begin(replication, standby, true);
		return standby->guid;
	}
	return 0;
}

uint64_t replication_heir(const struct replication *replication)
{
	return replication->handover.guid;
}
