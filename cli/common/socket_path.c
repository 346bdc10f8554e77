#include "cli/common/socket_path.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"

#define SOCKET_FOLDER RUNSTATEDIR "/ibsm"

static const char *chosen_path(const char *given)
{
	const char *path = given ? given : getenv("IBSM_SOCKET");

	return path && *path ? path : NULL;
}

char *socket_path_for_daemon(const char *given, uint64_t port_guid)
{
	const char *chosen = chosen_path(given);

	if (chosen)
		return xstrdup(chosen);
	if (port_guid)
		return xasprintf(SOCKET_FOLDER "/0x%016" PRIx64 ".sock", port_guid);
	return xstrdup(SOCKET_FOLDER "/ibsmd.sock");
}

bool socket_paths_of_host(glob_t *found)
{
	return !chosen_path(NULL) && !glob(SOCKET_FOLDER "/*.sock", 0, NULL, found);
}

char *socket_path_for_client(const char *given, struct error *error)
{
	glob_t found;
	char *path = NULL;

	if (chosen_path(given) || !socket_paths_of_host(&found))
		return socket_path_for_daemon(given, 0);
	if (found.gl_pathc == 1) {
		path = xstrdup(found.gl_pathv[0]);
	} else {
		error_set(error, 0, "this host has several daemons; choose one with --socket:");
		for (size_t i = 0; i < found.gl_pathc; i++)
			error_set(error, 0, "%s %s", error->text, found.gl_pathv[i]);
	}
	globfree(&found);
	return path;
}

int socket_path_to_address(const char *path, struct sockaddr_un *address, struct error *error)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof(address->sun_path))
		return error_set(error, -ENAMETOOLONG,
				 "the socket's path %s is longer than %zu bytes", path,
				 sizeof(address->sun_path) - 1);
	memcpy(address->sun_path, path, strlen(path) + 1);
	return 0;
}
