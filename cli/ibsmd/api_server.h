/* Serves the REST API of sm/rest/ over HTTP or HTTPS, as the api_ options ask. */
#ifndef CLI_IBSMD_API_SERVER_H
#define CLI_IBSMD_API_SERVER_H

#include "sm/manager.h"

struct api_server;

int api_server_open(struct loop *loop, struct manager *manager, const struct options *options,
		    struct api_server **opened, struct error *error);
/* A change that is being saved goes on, but is not answered. NULL is allowed. */
void api_server_close(struct api_server *server);

#endif
