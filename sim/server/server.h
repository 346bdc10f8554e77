/* Serves a lab to other processes: to programs behind the shim, and to ibsm-lab's commands. */
#ifndef SIM_SERVER_SERVER_H
#define SIM_SERVER_SERVER_H

#include "sim/lab.h"

struct lab_server;

/* Makes a private folder with a socket. The lab must run on the libevent loop. */
int lab_server_create(struct lab *lab, struct lab_server **server, struct error *error);
/* Cuts all programs off and removes the folder. */
void lab_server_destroy(struct lab_server *server);

const char *lab_server_folder(const struct lab_server *server);
/* Writes an end port's sysfs tree, so that programs can run on it. */
int lab_server_attach(struct lab_server *server, uint32_t end_port, struct error *error);

#endif
