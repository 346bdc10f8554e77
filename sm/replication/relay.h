/*
 * Carries a request from a standby to its master, and the reply back, over the connection of
 * replication. Both are JSON that this module does not look into.
 */
#ifndef SM_REPLICATION_RELAY_H
#define SM_REPLICATION_RELAY_H

#include <sys/queue.h>

#include "base/json.h"
#include "base/loop.h"

struct replication;

/* The standby's record of a request. It belongs to the caller, and starts zeroed. */
struct relayed_request {
	LIST_ENTRY(relayed_request) link;
	json_int_t id;
	bool is_waiting;
	/* After the wait: NULL if the connection was lost, and the outcome is not known. */
	json_t *reply;
};

/* Takes request over. False if this manager is not in step with a master. */
bool relay_send(struct replication *replication, json_t *request, struct relayed_request *relayed);
/* Before the record is freed. The master carries on with the request. */
void relayed_request_clear(struct relayed_request *relayed);

/* Where the master has to send a reply. */
struct request_origin {
	uint64_t port_guid;
	uint64_t connection;
	json_int_t id;
};

struct request_taker {
	/* request is borrowed. It may only be queued here, since a packet is being handled. */
	void (*take)(void *context, struct request_origin origin, json_t *request);
	void *context;
};

/* Names who gets the standbys' requests. With a zeroed taker, they get no reply. */
void relay_set_taker(struct replication *replication, struct request_taker taker);
/* Takes reply over. It is dropped if that connection has ended. */
void relay_reply(struct replication *replication, struct request_origin origin, json_t *reply);

#endif
