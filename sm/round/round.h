/*
 * Rounds bring the fabric to what is wanted: discover, elect, address, route, write, activate,
 * publish. Everything else only flags devices and asks for a round. What is asked for during one
 * waits for the next, so that a flapping link cannot starve progress.
 */
#ifndef SM_ROUND_ROUND_H
#define SM_ROUND_ROUND_H

#include "sm/election/mastership.h"
#include "sm/manager.h"
#include "sm/store/drains.h"
#include "sm/store/keyring.h"
#include "sm/store/lid_store.h"
#include "sm/store/memo.h"

struct round;

struct round_setup {
	struct loop *loop;
	struct subnet *subnet;
	struct transactions *smps;
	struct mastership *mastership;
	struct sa *sa;
	struct lid_store *lids;
	struct keyring *keyring;
	const struct drains *drains;
	struct memo *memo;
	void (*ended)(void *context);
	void *context;
};

struct round *round_create(const struct round_setup *setup);
void round_destroy(struct round *round);

/* Takes effect with the next round. confirmed: the operator asked for it, which ends a hold. */
void round_use(struct round *round, const struct config *config, bool confirmed);
/* NULL stops all rounds. */
void round_use_port(struct round *round, const struct mad_port *port);

void round_request(struct round *round, uint64_t delay_us);
void round_request_rebalance(struct round *round);
/* Cancels everything and forgets the fabric, which someone else may have written to. */
void round_start_over(struct round *round);
/* A save of LIDs or keys has ended. */
void round_note_saved(struct round *round);

bool round_is_running(const struct round *round);
/* The last that was published, or NULL. */
const struct view *round_view(const struct round *round);
/* The newest, which may not be published yet. NULL before there is one. */
const struct topology *round_topology(const struct round *round);

/* Fills in what rounds know. */
void round_describe(const struct round *round, struct manager_status *status);
void round_visit_problems(const struct round *round, int priority,
			  void (*visit)(void *context, const struct event *problem), void *context);
const struct withheld_sets *round_withheld_sets(const struct round *round, size_t *count);

#endif
