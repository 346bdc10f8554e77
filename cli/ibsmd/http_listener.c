#include "cli/ibsmd/http_listener.h"

#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/loop_event.h"
#include "cli/ibsmd/http_connections.h"
#include "conf/listen_address.h"

enum { SILENCE_SECONDS = 10 };

struct http_listener {
	struct evhttp *http;
	struct evconnlistener *socket;
	struct http_connections *connections;
	SSL_CTX *tls; /* NULL for plain HTTP */
	struct loop_timer *next_second;
	unsigned int connections_this_second, connections_per_second;
};

static void on_next_second(void *context)
{
	struct http_listener *listener = context;

	listener->connections_this_second = 0;
	evconnlistener_enable(listener->socket);
}

static struct bufferevent *create_stream(struct event_base *base, SSL_CTX *tls)
{
	if (!tls)
		return bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

	SSL *session = SSL_new(tls);

	return session ?
		       bufferevent_openssl_socket_new(base, -1, session, BUFFEREVENT_SSL_ACCEPTING,
						      BEV_OPT_CLOSE_ON_FREE) :
		       NULL;
}

static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct http_listener *listener = context;
	struct bufferevent *stream = create_stream(base, listener->tls);

	if (!stream)
		abort();
	loop_timer_start_within(listener->next_second, SECONDS(1));
	if (++listener->connections_this_second >= listener->connections_per_second)
		evconnlistener_disable(listener->socket);
	http_connections_add(listener->connections, stream);
	return stream;
}

static int refuse_file(const char *option, const char *path, struct error *error)
{
	unsigned long code = ERR_get_error();
	const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) :
						      ERR_reason_error_string(code);

	ERR_clear_error();
	return error_set(error, -EINVAL, "%s: cannot use %s: %s", option, path,
			 reason ? reason : "it is not a PEM file of that kind");
}

static int load_tls(const struct http_listener_setup *setup, SSL_CTX **tls, struct error *error)
{
	static char no_passphrase[] = "";

	*tls = SSL_CTX_new(TLS_server_method());
	if (!*tls)
		return refuse_file(setup->option, "OpenSSL", error);
	SSL_CTX_set_min_proto_version(*tls, TLS1_2_VERSION);
	/* Without a passphrase, OpenSSL would ask for one at the terminal. */
	SSL_CTX_set_default_passwd_cb_userdata(*tls, no_passphrase);
	if (SSL_CTX_use_certificate_chain_file(*tls, setup->certificate_file) != 1)
		return refuse_file(setup->option, setup->certificate_file, error);
	if (SSL_CTX_use_PrivateKey_file(*tls, setup->key_file, SSL_FILETYPE_PEM) != 1 ||
	    SSL_CTX_check_private_key(*tls) != 1)
		return refuse_file(setup->option, setup->key_file, error);
	return 0;
}

static int listen_on(const struct http_listener_setup *setup, struct evconnlistener **socket,
		     struct error *error)
{
	union listen_address address;

	errno = EINVAL;
	if (listen_address_parse(setup->address, &address))
		*socket = evconnlistener_new_bind(loop_event_base(setup->loop), NULL, NULL,
						  LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
							  LEV_OPT_REUSEABLE,
						  -1, &address.any, sizeof(address));
	if (!*socket)
		return error_set(error, -errno, "%s: cannot listen on %s: %s", setup->option,
				 setup->address, strerror(errno));
	return 0;
}

int http_listener_open(const struct http_listener_setup *setup, struct http_listener **opened,
		       struct error *error)
{
	struct http_listener *listener = xcalloc(1, sizeof(*listener));
	int result = setup->certificate_file ? load_tls(setup, &listener->tls, error) : 0;

	if (!result)
		result = listen_on(setup, &listener->socket, error);
	if (result) {
		SSL_CTX_free(listener->tls);
		free(listener);
		return result;
	}
	listener->http = evhttp_new(loop_event_base(setup->loop));
	listener->connections = http_connections_create(setup->loop);
	listener->next_second = loop_timer_create(setup->loop, on_next_second, listener);
	listener->connections_per_second = setup->connections_per_second;
	evhttp_set_max_headers_size(listener->http, (ev_ssize_t)setup->max_header_bytes);
	evhttp_set_max_body_size(listener->http, (ev_ssize_t)setup->max_body_bytes);
	evhttp_set_timeout(listener->http, SILENCE_SECONDS);
	evhttp_set_bevcb(listener->http, on_connection, listener);
	evhttp_bind_listener(listener->http, listener->socket);
	*opened = listener;
	return 0;
}

bool http_listener_renew_certificate(struct http_listener *listener, const char *certificate_file,
				     const char *key_file)
{
	struct http_listener_setup setup = { .option = "",
					     .certificate_file = certificate_file,
					     .key_file = key_file };
	SSL_CTX *tls = NULL;
	struct error ignored;

	if (load_tls(&setup, &tls, &ignored)) {
		SSL_CTX_free(tls);
		return false;
	}
	/* Each open connection holds a reference of its own to the old one. */
	SSL_CTX_free(listener->tls);
	listener->tls = tls;
	return true;
}

struct evhttp *http_listener_http(const struct http_listener *listener)
{
	return listener->http;
}

void http_listener_close(struct http_listener *listener)
{
	evhttp_free(listener->http);
	http_connections_destroy(listener->connections);
	SSL_CTX_free(listener->tls);
	loop_timer_destroy(listener->next_second);
	free(listener);
}
