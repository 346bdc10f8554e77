/*
 * Requests in flight: their IDs, timers, retries and windows.
 *
 * Work is pulled. A stream yields its next request when the window has room, hears exactly once
 * how each one ended, and is told when it has run dry. Streams of one priority share the window in
 * turn. No callback runs from inside a call to this module, and any of them may wake, cancel or
 * destroy any stream, except that next() must leave its own stream alive.
 *
 * The attempts of a request bear one TID, so a late reply to any of them counts. Part of the wire
 * is kept for urgent requests to targets that answer promptly: however many others are silent,
 * slow or busy, those do not wait. A port that cannot send directed SMPs is reported to its
 * receiver as removed, because older kernels show the removal of a device in no other way.
 */
#ifndef MAD_TRANSACTIONS_H
#define MAD_TRANSACTIONS_H

#include "base/loop.h"
#include "mad/port.h"

struct transactions;
struct mad_stream;

/* The target of a request that does not know yet whom it will reach. */
#define MAD_TARGET_UNKNOWN 0

/* A lower priority gets only the room that the higher ones leave. */
enum mad_priority {
	MAD_PRIORITY_URGENT,	 /* for switches that are believed to answer */
	MAD_PRIORITY_NORMAL,	 /* as a stream starts */
	MAD_PRIORITY_BACKGROUND, /* for nodes that have been silent, and for routine checks */
	MAD_PRIORITIES,
};

struct mad_request {
	uint8_t mad[MAD_BYTES]; /* the TID is filled in when it is sent */
	struct mad_address address;
	uint64_t target;	 /* the agent that has to serve it: a node GUID, or the like */
	unsigned int timeout_ms; /* 0 for the default */
	bool once;		 /* sent once, and awaited as long as all attempts would be */
	void *owner, *subject;	 /* for the stream's own use */
	uint64_t detail;	 /* also for the stream's own use */
};

struct mad_stream_handlers {
	/* Fills request, which comes zeroed, or returns false if there is nothing for now. */
	bool (*next)(void *context, struct mad_request *request);
	/*
	 * result is 0, -EREMOTEIO for a reply with a bad status (mad holds MAD_BYTES in both
	 * cases), or -ETIMEDOUT with mad NULL. After any call, next() is asked again.
	 */
	void (*reply)(void *context, const struct mad_request *request, int result,
		      const uint8_t *mad);
	/* Optional: next() has nothing, and nothing is pending. The stream sleeps until woken. */
	void (*finish)(void *context);
	/*
	 * Optional: a whole timeout has passed without a reply, and there is time left. False ends
	 * the request with -ETIMEDOUT. It may give the request another directed route.
	 */
	bool (*overdue)(void *context, struct mad_request *request);
};

struct transaction_limits {
	/* Requests on the wire: in all, to one target, and to MAD_TARGET_UNKNOWN. */
	unsigned int window, per_target, unknown_targets;
	unsigned int timeout_ms, retries;
	/* If set, overdue requests count against window too. If not, they make room for others. */
	bool is_hard;
};

struct transaction_counts {
	uint64_t sent, retried, timed_out, busy;
};

/* Several of these can share a port, as long as they send different classes. */
struct transactions *transactions_create(struct loop *loop,
					 const struct transaction_limits *limits);
/* Every stream must be gone. */
void transactions_destroy(struct transactions *transactions);
void transactions_set_limits(struct transactions *transactions,
			     const struct transaction_limits *limits);
/* Without a port, requests time out. */
void transactions_set_port(struct transactions *transactions, struct mad_port *port);
const struct transaction_counts *transactions_counts(const struct transactions *transactions);

/* What the port's receiver passes on: a whole response, and an expiry. */
void transactions_received(struct transactions *transactions, const uint8_t *mad);
void transactions_expired(struct transactions *transactions, const struct mad_header *header);

/* Sends what expects no reply, outside the window: a response, or a TrapRepress. */
int transactions_respond(struct transactions *transactions, const uint8_t *mad, size_t length,
			 const struct mad_address *to);

/* A new stream sleeps. */
struct mad_stream *mad_stream_create(struct transactions *transactions,
				     const struct mad_stream_handlers *handlers, void *context);
void mad_stream_destroy(struct mad_stream *stream);
/* For the requests that it yields from now on, and for retries. */
void mad_stream_set_priority(struct mad_stream *stream, enum mad_priority priority);
void mad_stream_wake(struct mad_stream *stream);
/* Whether it is awake, or has requests pending. */
bool mad_stream_is_busy(const struct mad_stream *stream);
/*
 * Forgets the pending requests with that owner, as when their route is known to be dead. Their
 * targets are free at once, and the stream is woken. next() must not call this.
 */
void mad_stream_abandon(struct mad_stream *stream, const void *owner);
/* Puts the stream to sleep and forgets its pending requests, which may still take effect. */
void mad_stream_cancel(struct mad_stream *stream);

#endif
