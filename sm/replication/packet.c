#include "sm/replication/packet.h"

#include <sodium.h>
#include <string.h>

#include "mad/replication.h"

enum {
	MASTER_GUID_AT = REPLICATION_DATA_AT,
	MASTER_NONCE_AT = MASTER_GUID_AT + 8,
	COUNTER_AT = MASTER_NONCE_AT + 8,
	SEALED_AT = COUNTER_AT + crypto_aead_chacha20poly1305_NPUBBYTES,
};

_Static_assert(SEALED_AT + PACKET_PAYLOAD_BYTES + crypto_aead_chacha20poly1305_ABYTES == MAD_BYTES,
	       "a packet fills its datagram");

struct packet_key packet_key_for(const struct packet_key *shared,
				 const struct packet_header *header, uint64_t standby_nonce)
{
	const uint64_t words[] = { header->kind, header->master_guid, header->master_nonce,
				   standby_nonce };
	uint8_t input[sizeof(words)];
	struct packet_key key;

	for (size_t i = 0; i < sizeof(words) / 8; i++)
		wire_put64(input + 8 * i, words[i]);
	crypto_generichash_blake2b(key.bytes, sizeof(key.bytes), input, sizeof(input),
				   shared->bytes, sizeof(shared->bytes));
	return key;
}

void packet_seal(uint8_t *mad, const struct packet_header *header, const struct packet_key *key,
		 const uint8_t *payload)
{
	memset(mad, 0, SEALED_AT);
	/* The kernel refuses a TID that it is still sending, and overwrites its upper half. */
	mad_header_encode(
		&(struct mad_header){ .base_version = UMAD_BASE_VERSION,
				      .class = REPLICATION_CLASS,
				      .class_version = REPLICATION_CLASS_VERSION,
				      .method = UMAD_METHOD_SEND,
				      .tid = (uint32_t)(header->counter + header->master_nonce),
				      .attribute = (uint16_t)header->kind },
		mad);
	wire_put32(mad + REPLICATION_OUI_WORD_AT, REPLICATION_OUI);
	wire_put64(mad + MASTER_GUID_AT, header->master_guid);
	wire_put64(mad + MASTER_NONCE_AT, header->master_nonce);
	wire_put64(mad + COUNTER_AT, header->counter);
	crypto_aead_chacha20poly1305_encrypt(mad + SEALED_AT, NULL, payload, PACKET_PAYLOAD_BYTES,
					     mad + MASTER_GUID_AT, COUNTER_AT - MASTER_GUID_AT,
					     NULL, mad + COUNTER_AT, key->bytes);
}

bool packet_read_header(const uint8_t *mad, size_t length, struct packet_header *header)
{
	struct mad_header outer =
		length == MAD_BYTES ? mad_header_decode(mad) : (struct mad_header){ 0 };

	if (outer.class_version != REPLICATION_CLASS_VERSION || outer.method != UMAD_METHOD_SEND ||
	    outer.attribute < PACKET_HELLO || outer.attribute > PACKET_TO_MASTER)
		return false;
	*header = (struct packet_header){ outer.attribute, wire_get64(mad + MASTER_GUID_AT),
					  wire_get64(mad + MASTER_NONCE_AT),
					  wire_get64(mad + COUNTER_AT) };
	return true;
}

bool packet_open(const uint8_t *mad, const struct packet_key *key, uint8_t *payload)
{
	return !crypto_aead_chacha20poly1305_decrypt(
		payload, NULL, NULL, mad + SEALED_AT, MAD_BYTES - SEALED_AT, mad + MASTER_GUID_AT,
		COUNTER_AT - MASTER_GUID_AT, mad + COUNTER_AT, key->bytes);
}
