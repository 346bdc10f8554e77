/*
 * Keeps the congestion control settings of switches and adapters as the cc_* options have them.
 * On a locked fabric it gives them CC_Keys even without congestion_control, so that no tenant can
 * make settings of its own.
 * A port is visited when it comes up or restarts, after a reload, and in a slow audit.
 *
 * These MADs travel by LID on QP1, so they need working routes. This module therefore works from
 * the view that a round leaves, with a window of its own, and no round ever waits for it.
 */
#ifndef SM_CONGESTION_CONGESTION_H
#define SM_CONGESTION_CONGESTION_H

#include "sm/model/events.h"
#include "sm/model/view.h"
#include "sm/store/keyring.h"

struct congestion;

struct congestion_setup {
	struct loop *loop;
	struct events *events;
	struct transactions *transactions; /* for this class alone; its limits are set here */
	const struct keyring *keyring;
	void (*caught_up)(void *context); /* congestion_is_behind() has become false */
	void *context;
};

struct congestion *congestion_create(const struct congestion_setup *setup);
/* NULL is allowed. */
void congestion_destroy(struct congestion *congestion);

/* The fabric to serve from now on. NULL while this manager is not master. */
void congestion_use(struct congestion *congestion, const struct view *view);
/* Has every port read again now. */
void congestion_check_all(struct congestion *congestion);

/*
 * Whether a port has not been tried since it came up, or since a reload or a check was asked for.
 * Ports that only get a key do not count.
 */
bool congestion_is_behind(const struct congestion *congestion);
/* With read_only: how many Sets a master would send. */
uint64_t congestion_withheld_sets(const struct congestion *congestion);
void congestion_visit_problems(const struct congestion *congestion,
			       void (*visit)(void *context, const struct event *problem),
			       void *context);

#endif
