/* What the daemon's HTTP servers share: listening, TLS, and limits on their clients. */
#ifndef CLI_IBSMD_HTTP_LISTENER_H
#define CLI_IBSMD_HTTP_LISTENER_H

#include <event2/http.h>

#include "base/error.h"
#include "base/loop.h"

struct http_listener_setup {
	struct loop *loop;
	const char *option, *address;		 /* the option's name is for messages */
	const char *certificate_file, *key_file; /* both for HTTPS, or neither */
	size_t max_header_bytes, max_body_bytes;
	/* Each new connection costs the loop some time, above all with TLS. */
	unsigned int connections_per_second;
};

struct http_listener;

int http_listener_open(const struct http_listener_setup *setup, struct http_listener **opened,
		       struct error *error);
/* New connections get the certificate as it is now, and open ones go on. False if that fails. */
bool http_listener_renew_certificate(struct http_listener *listener, const char *certificate_file,
				     const char *key_file);
/* To set its methods and callbacks. */
struct evhttp *http_listener_http(const struct http_listener *listener);
void http_listener_close(struct http_listener *listener);

#endif
