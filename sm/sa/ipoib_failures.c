#include "sm/sa/ipoib_failures.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/loop.h"

/* Linux tries again every 16 s at the most, so a port that is quiet for longer has given up. */
#define GIVEN_UP_AFTER_US SECONDS(60)

struct failing_port {
	struct ipoib_failure failure;
	uint64_t last_us;
	bool has_retried; /* a single refusal may have crossed a change of the partitions */
	UT_hash_handle hh;
};

void ipoib_failures_release(struct ipoib_failures *failures)
{
	HASH_FREE_ALL(failures->ports, free);
}

void ipoib_failures_note_refusal(struct ipoib_failures *failures,
				 const struct ipoib_failure *failure, uint64_t now_us)
{
	struct failing_port *port;

	HASH_FIND_GUID(failures->ports, &failure->port_guid, port);
	if (!port) {
		port = xmemdup(&(struct failing_port){ .failure = *failure }, sizeof(*port));
		HASH_ADD_GUID(failures->ports, failure.port_guid, port);
	} else if (port->failure.pkey != failure->pkey) {
		return; /* one partition at a time, so that a host cannot keep the checks busy */
	} else if (!port->has_retried || port->failure.cause != failure->cause) {
		port->has_retried = true;
		port->failure = *failure;
		failures->changes++;
	}
	port->last_us = now_us;
}

static void forget(struct ipoib_failures *failures, struct failing_port *port)
{
	failures->changes += port->has_retried;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(failures->ports, port);
	free(port);
}

void ipoib_failures_note_join(struct ipoib_failures *failures, uint64_t port_guid, uint16_t pkey)
{
	struct failing_port *port;

	HASH_FIND_GUID(failures->ports, &port_guid, port);
	if (port && port->failure.pkey == pkey)
		forget(failures, port);
}

void ipoib_failures_expire(struct ipoib_failures *failures, uint64_t now_us)
{
	struct failing_port *port, *following;

	HASH_ITER(hh, failures->ports, port, following)
		if (now_us > port->last_us + GIVEN_UP_AFTER_US)
			forget(failures, port);
}

struct ipoib_failure *ipoib_failures_list(const struct ipoib_failures *failures, size_t *count)
{
	struct ipoib_failure *list = xcalloc(HASH_COUNT(failures->ports), sizeof(*list));

	*count = 0;
	HASH_FOR_EACH(port, failures->ports)
		if (port->has_retried)
			list[(*count)++] = port->failure;
	return list;
}
