/* Serves /metrics over HTTP, for Prometheus. */
#ifndef CLI_IBSMD_METRICS_SERVER_H
#define CLI_IBSMD_METRICS_SERVER_H

#include "sm/control/control.h"

struct metrics_server;

/* address is as listen_address_parse() takes it. */
int metrics_server_open(const struct control *control, const char *address,
			struct metrics_server **server, struct error *error);
/* NULL is allowed. */
void metrics_server_close(struct metrics_server *server);

#endif
