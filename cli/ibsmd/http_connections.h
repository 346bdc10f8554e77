/*
 * Limits on the connections of an HTTP server. evhttp closes one that is silent, but not one that
 * sends or reads a byte now and then, and it does not limit their number. Such clients could use up
 * the memory and the descriptors that the daemon needs.
 */
#ifndef CLI_IBSMD_HTTP_CONNECTIONS_H
#define CLI_IBSMD_HTTP_CONNECTIONS_H

#include <event2/bufferevent.h>

#include "base/loop.h"

struct http_connections;

struct http_connections *http_connections_create(struct loop *loop);
/* Call it after evhttp_free(). */
void http_connections_destroy(struct http_connections *connections);

/* stream is about to be given to evhttp, and must have BEV_OPT_CLOSE_ON_FREE. */
void http_connections_add(struct http_connections *connections, struct bufferevent *stream);

#endif
