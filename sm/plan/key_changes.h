/*
 * Carries out changes of live partitions without a round. P_Keys depend on no route, so the
 * sessions of the ports concerned write them at once, and a view is published when they have. Only
 * a port that does not follow is left to a round, which reports it. Private to the rounds.
 */
#ifndef SM_PLAN_KEY_CHANGES_H
#define SM_PLAN_KEY_CHANGES_H

#include "sm/plan/round.h"

struct key_changes;

struct key_changes *key_changes_create(struct round *round);
void key_changes_destroy(struct key_changes *changes);

/* The policy has changed for these end ports. Sorts the list. */
void key_changes_start(struct key_changes *changes, struct guid_list *ports, uint64_t sequence);
/* The master has published a view. */
void key_changes_note_view(struct key_changes *changes);
/* The fabric is forgotten, and the next round looks at every port. */
void key_changes_cancel(struct key_changes *changes);

bool key_changes_are_pending(const struct key_changes *changes);
enum key_outcome key_changes_outcome(const struct key_changes *changes, uint64_t sequence);

#endif
