/* Finds and opens the local port. */
#ifndef CLI_IBSMD_PORT_CHOICE_H
#define CLI_IBSMD_PORT_CHOICE_H

#include "sm/manager.h"

/* The last port that another program was found to hold. */
struct busy_port {
	uint64_t guid, retry_at_us, pause_us;
	bool had_manager;
	struct error why;
};

/* Starts zeroed, except for guid. */
struct port_choice {
	/* 0 for any. Set once a port is open, so that the daemon stays on its own fabric. */
	uint64_t guid;
	struct busy_port busy;
};

/*
 * Gives the manager the port with that GUID or, for 0, the first that has a link. A port without
 * a link is opened only by name or if it is the only one, so that the choice is not made too early.
 */
int port_choice_attach(struct port_choice *choice, struct loop *loop, struct manager *manager,
		       struct error *error);

/* Whether this host has ports that wait for a manager on other fabrics. problem names them. */
bool port_choice_find_unmanaged(const struct topology *own_fabric, struct error *problem);

#endif
