/*
 * The Unix socket that carries the control protocol: one request and its reply on each connection.
 * Anyone may connect, and the peer's credentials decide whether it may make changes. Connections
 * are limited in number and in time, and a reply is made only as fast as it is read.
 */
#ifndef CLI_IBSMD_CONTROL_SOCKET_H
#define CLI_IBSMD_CONTROL_SOCKET_H

#include "cli/ibsmd/control_group.h"
#include "sm/control/control.h"

struct control_socket;

/* Replaces a socket that nobody listens on; -EADDRINUSE for a live one. control must outlive it. */
int control_socket_open(const struct control *control, const char *path,
			struct control_socket **server, struct error *error);
/* Drops the clients and removes the file. NULL is allowed. */
void control_socket_close(struct control_socket *server);

/* The group whose members may make changes, or NO_GROUP. */
void control_socket_set_group(struct control_socket *server, gid_t group);

#endif
