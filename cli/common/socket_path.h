/* Where ibsmd listens and ibsmctl calls. Results are allocated. */
#ifndef CLI_COMMON_SOCKET_PATH_H
#define CLI_COMMON_SOCKET_PATH_H

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

#include "base/error.h"

/*
 * given, if not NULL; else $IBSM_SOCKET; else RUNSTATEDIR/ibsm/ibsmd.sock or, for one of several
 * daemons on a host, which passes its port's GUID instead of 0, RUNSTATEDIR/ibsm/0xGUID.sock.
 */
char *socket_path_for_daemon(const char *given, uint64_t port_guid);

/*
 * The same, but the default is the only socket in that folder. With several: NULL, and error lists
 * them.
 */
char *socket_path_for_client(const char *given, struct error *error);

/* The sockets in that folder, for globfree(). False if there is none, or $IBSM_SOCKET is set. */
bool socket_paths_of_host(glob_t *found);

/* -ENAMETOOLONG if the path does not fit. */
int socket_path_to_address(const char *path, struct sockaddr_un *address, struct error *error);

#endif
