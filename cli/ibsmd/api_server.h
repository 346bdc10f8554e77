/* Serves the REST API of sm/rest/ over HTTP or HTTPS, as the api_ options ask. */
#ifndef CLI_IBSMD_API_SERVER_H
#define CLI_IBSMD_API_SERVER_H

#include "sm/control/control.h"

struct api_server;

int api_server_open(const struct control *control, const struct options *options,
		    struct api_server **opened, struct error *error);
/* Reads the certificate again. False if the server has to be opened anew for these options. */
bool api_server_renew(struct api_server *server, const struct options *before,
		      const struct options *options);
/* A change that is being saved goes on, but is not answered. NULL is allowed. */
void api_server_close(struct api_server *server);

#endif
