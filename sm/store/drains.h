/*
 * What is taken out of use: the switches and cables that the operator has drained, the ports that
 * the operator has disabled, and the cables that are avoided for their errors.
 */
#ifndef SM_STORE_DRAINS_H
#define SM_STORE_DRAINS_H

#include "base/state_file.h"
#include "protocol/event.h"

enum { MAX_DRAINS = 16384, MAX_REASON_BYTES = 200 };

enum drain_action {
	DRAIN_ROUTES,  /* of a cable or, with port 0, a switch */
	DRAIN_DISABLE, /* a port of a switch */
	DRAIN_ENABLE,  /* likewise; kept only until the link has had time to train */
	DRAIN_ACTIONS,
};

struct drain {
	enum drain_action action;
	struct event_place at, peer;
	/* The nodes' descriptions, kept so that hardware that is switched off can be named. */
	char name[NODE_DESCRIPTION_BYTES + 1], peer_name[NODE_DESCRIPTION_BYTES + 1];
	char reason[MAX_REASON_BYTES + 1];
	uint64_t since_us; /* since 1970; 0 if unknown */
};

struct drains {
	struct state_file *file;
	struct drain *list; /* sorted by action, then by place */
	size_t count, capacity;
	uint64_t changes; /* to the list */

	struct event_place *faulty; /* one end of each cable whose errors keep rising; not stored */
	size_t faulty_count;
};

/* drains starts zeroed, and is to be closed even if this fails. */
int drains_open(struct drains *drains, struct loop *loop, struct store *store, struct error *error);
void drains_close(struct drains *drains);

/* For another thread to read. It has no file; free its list and its faulty. */
struct drains drains_copy(const struct drains *drains);

/* NULL if there is none. Valid until the next change. */
const struct drain *drains_find(const struct drains *drains, enum drain_action action,
				struct event_place place);
size_t drains_count(const struct drains *drains, enum drain_action action);
/* Adds or replaces an entry. False if there are too many. */
bool drains_put(struct drains *drains, const struct drain *drain);
/* False if it was not there. */
bool drains_remove(struct drains *drains, enum drain_action action, struct event_place place);

/* Whether a switch port's physical state is to be Disabled, and whether it is to leave that. */
bool drains_port_is_disabled(const struct drains *drains, struct event_place port);
bool drains_port_awaits_enabling(const struct drains *drains, struct event_place port);
/* Whether a place is drained, disabled or just enabled, or is part of a drained switch. */
bool drains_cover(const struct drains *drains, struct event_place place);
/* Sets "avoid" on the cables between switches that are drained, disabled or faulty. */
void drains_mark_avoided(const struct drains *drains, struct topology *topology);

#endif
