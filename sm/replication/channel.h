/*
 * A connection between the master and one standby, after the handshake. It carries JSON objects in
 * two lanes, so that a change never waits behind a large file. The master keeps it alive, and each
 * side notices when the other falls silent.
 */
#ifndef SM_REPLICATION_CHANNEL_H
#define SM_REPLICATION_CHANNEL_H

#include "base/json.h"
#include "mad/transactions.h"
#include "sm/replication/packet.h"

enum lane { LANE_WANTED, LANE_BULK, LANES };

struct channel;

struct channel_setup {
	struct loop *loop;
	struct transactions *gmps;
	const struct packet_key *shared_key;
	uint64_t master_guid, master_nonce, standby_nonce;
	bool is_master;
	struct mad_address address;
	/* The other side has been silent for too long. The channel may be destroyed from here. */
	void (*lost)(void *context);
	void *context;
};

struct channel *channel_create(const struct channel_setup *setup);
/* NULL is allowed. */
void channel_destroy(struct channel *channel);
/* For the master. A standby answers to where the newest packet came from. */
void channel_set_address(struct channel *channel, const struct mad_address *address);

/* Takes message over. */
void channel_send(struct channel *channel, enum lane lane, json_t *message);

/* False unless the packet is one of this channel. Otherwise there may be messages to take. */
bool channel_receive(struct channel *channel, const uint8_t *mad,
		     const struct packet_header *header, const struct mad_address *from);
/* The next message, or NULL. A line that is not JSON is given as a JSON null. */
json_t *channel_take_message(struct channel *channel, enum lane *lane);
/* When the newest packet arrived. One that is replayed does not count. */
uint64_t channel_heard_us(const struct channel *channel);

#endif
