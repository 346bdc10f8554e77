/*
 * The datagrams of replication, each encrypted and authenticated with ChaCha20-Poly1305.
 *
 * A master sends HELLO with a random number, and a standby answers WELCOME with another. The keys
 * for the two directions are derived from the shared secret and both numbers, so nothing that was
 * recorded from an earlier connection is accepted.
 */
#ifndef SM_REPLICATION_PACKET_H
#define SM_REPLICATION_PACKET_H

#include "mad/mad.h"
#include "sm/store/secret.h"

enum { PACKET_PAYLOAD_BYTES = 176 };

enum packet_kind { PACKET_HELLO = 0x10, PACKET_WELCOME, PACKET_TO_STANDBY, PACKET_TO_MASTER };

/* It is not encrypted, but it is authenticated. */
struct packet_header {
	enum packet_kind kind;
	uint64_t master_guid, master_nonce;
	/* Never used twice with one key. A WELCOME has the standby's random number here. */
	uint64_t counter;
};

struct packet_key {
	uint8_t bytes[SECRET_KEY_BYTES];
};

/* For the packets of that kind, master and master's nonce. standby_nonce is 0 in the handshake. */
struct packet_key packet_key_for(const struct packet_key *shared,
				 const struct packet_header *header, uint64_t standby_nonce);

/* mad has MAD_BYTES, and payload PACKET_PAYLOAD_BYTES. */
void packet_seal(uint8_t *mad, const struct packet_header *header, const struct packet_key *key,
		 const uint8_t *payload);
/* False unless it is a datagram of replication. The header is not to be trusted yet. */
bool packet_read_header(const uint8_t *mad, size_t length, struct packet_header *header);
/* False unless it was sealed with that key. */
bool packet_open(const uint8_t *mad, const struct packet_key *key, uint8_t *payload);

#endif
