#include "conf/listen_address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

bool listen_address_parse(const char *text, union listen_address *address)
{
	const char *colon = strrchr(text, ':');
	char host[2 * INET6_ADDRSTRLEN] = "localhost";
	uint64_t port;

	if (!text_to_unsigned(colon ? colon + 1 : text, UINT16_MAX, &port) || !port)
		return false;
	if (colon)
		snprintf(host, sizeof(host), "%.*s", (int)(colon - text), text);
	if (host[0] == '[' && host[strlen(host) - 1] == ']') {
		host[strlen(host) - 1] = '\0';
		address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
						     .sin6_port = htons((uint16_t)port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
	return inet_pton(AF_INET, strcasecmp(host, "localhost") != 0 ? host : "127.0.0.1",
			 &address->v4.sin_addr) == 1;
}

bool listen_address_is_loopback(const union listen_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}
