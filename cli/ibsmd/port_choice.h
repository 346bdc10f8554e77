/* Finds and opens the local port. */
#ifndef CLI_DAEMON_PORT_CHOICE_H
#define CLI_DAEMON_PORT_CHOICE_H

#include "sm/manager.h"

/*
 * Gives the manager the port with that GUID or, for 0, the first that has a link. A port without
 * a link is opened only by name or if it is the only one, so that the choice is not made too early.
 * guid is set, so that a daemon whose device returns stays on its own fabric.
 */
int port_choice_attach(struct loop *loop, struct manager *manager, uint64_t *guid,
		       struct error *error);

#endif
