/* Where a server listens, as an option gives it. No name is looked up, since that could block. */
#ifndef CONF_LISTEN_ADDRESS_H
#define CONF_LISTEN_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

union listen_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "9315" and "localhost:9315" are on 127.0.0.1; otherwise "10.0.0.5:9315" or "[::1]:9315". */
bool listen_address_parse(const char *text, union listen_address *address);
bool listen_address_is_loopback(const union listen_address *address);

#endif
