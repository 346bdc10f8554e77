/*
 * How two ibsmd show each other that they have the secret, and the same sm_key, without sending
 * either. SMInfo leaves most of an SMP's data unused, and other managers ignore that part. A Get
 * carries a random challenge there; its answer, and a Set, carry one proof for each of the two.
 *
 *	byte 24: a mark, 8 bytes
 *	byte 32: the challenge, or the proof of the secret, 16 bytes
 *	byte 48: the proof of sm_key, 16 bytes
 */
#ifndef SM_ELECTION_PROOF_H
#define SM_ELECTION_PROOF_H

#include "mad/attributes.h"
#include "sm/store/secret.h"

struct proof_keys {
	uint8_t of_secret[SECRET_KEY_BYTES];
	uint64_t sm_key;
};

struct proof_verdict {
	bool was_given; /* otherwise the sender is OpenSM, say */
	bool has_secret, has_sm_key;
};

/* Each takes the 64 bytes of an SMP's data. SMInfo has to be in them before a proof is added. */
void proof_add_challenge(uint8_t *get);
bool proof_is_asked_for(const uint8_t *get);

void proof_add_to_answer(const struct proof_keys *keys, const uint8_t *get, uint8_t *answer);
/* port_guid is the port that was asked, so that no host can pass on the answer of a manager. */
struct proof_verdict proof_check_answer(const struct proof_keys *keys, const uint8_t *get,
					const uint8_t *answer, uint64_t port_guid);

/* A Set crosses only switches, so no host can record and repeat it. */
void proof_add_to_set(const struct proof_keys *keys, uint64_t receiver_guid, uint32_t control,
		      uint8_t *set);
struct proof_verdict proof_check_set(const struct proof_keys *keys, uint64_t receiver_guid,
				     uint32_t control, const uint8_t *set);

#endif
