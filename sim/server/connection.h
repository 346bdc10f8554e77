/* What the parts of the server share. */
#ifndef SIM_SERVER_CONNECTION_H
#define SIM_SERVER_CONNECTION_H

#include <event2/buffer.h>
#include <jansson.h>

#include "sim/kernel/umad.h"
#include "sim/server/protocol.h"
#include "sim/server/server.h"
#include "sim/server/write_queue.h"

struct connection {
	struct lab_server *server;
	int fd;
	struct event *readable, *writable;
	struct evbuffer *input, *output;
	uint32_t serial;
	struct umad_file *file;	    /* once it has opened a device */
	struct write_queue *writes; /* of a umad device */
	bool awaits_issm;
	bool is_flushing;
	LIST_ENTRY(connection) link;
};

struct lab_server {
	struct lab *lab;
	char *folder;
	struct evconnlistener *listener;
	LIST_HEAD(, connection) connections;
	uint32_t last_serial;
	struct sysfs_view **views; /* by port, functions included */
	uint32_t view_count;
};

/* Queues data, which goes out with all else that this turn of the loop produces. */
void connection_send(struct connection *connection, const void *data, size_t length);
void connection_answer(struct connection *connection, int result, const void *payload,
		       size_t length);

void device_open(struct connection *connection, const uint8_t *payload, size_t length);
/* FRAME_WRITE, FRAME_REGISTER or FRAME_UNREGISTER on an open file. Returns the answer's result. */
int device_operate(struct umad_file *file, enum lab_frame_kind kind, const uint8_t *payload,
		   size_t length);
/* Gives issm to a program that waits for it, if it has become free. */
void device_retry_issm(struct connection *connection);

/* The answer to a FRAME_COMMAND, or NULL with an error. */
json_t *server_execute(struct lab_server *server, json_t *request, struct error *error);

#endif
