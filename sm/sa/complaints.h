/*
 * Emits events about the requests that the SA refuses. Hosts retry for ever, so each reason is told
 * only once in ten minutes, and only a few for one port, or they would fill the journal.
 */
#ifndef SM_SA_COMPLAINTS_H
#define SM_SA_COMPLAINTS_H

#include "fabric/topology.h"
#include "sm/model/events.h"

/* Starts zeroed but for loop and events. */
struct complaints {
	struct loop *loop;
	struct events *events;
	struct complainant *ports;
	uint64_t forget_at_us;
};

void complaints_release(struct complaints *complaints);

/* Emits event at an end port, with the port's name before text. */
void complaints_add(struct complaints *complaints, struct event event,
		    const struct topology *topology, uint32_t port, const char *text);

#endif
