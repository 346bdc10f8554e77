#include "sm/election/proof.h"

#include <sodium.h>
#include <string.h>

#include "mad/smp.h"

enum {
	MARK_AT = 24,
	MARK_BYTES = 8,
	CHALLENGE_AT = 32,
	SECRET_PROOF_AT = 32,
	SM_KEY_PROOF_AT = 48,
	PROOF_BYTES = 16,
};

static const uint8_t get_mark[MARK_BYTES] = "ibsm-1?",
		     answer_mark[MARK_BYTES] = "ibsm-1=", set_mark[MARK_BYTES] = "ibsm-1!";

/*
 * A proof is a keyed hash of SMInfo, the mark and an "occasion" that stops its reuse: the challenge
 * of a Get, or the receiver and the command of a Set.
 */
static void prove(const uint8_t *key, const uint8_t *data, const uint8_t *occasion, uint8_t *proof)
{
	uint8_t message[MARK_AT + MARK_BYTES + PROOF_BYTES];

	memcpy(message, data, MARK_AT + MARK_BYTES);
	memcpy(message + MARK_AT + MARK_BYTES, occasion, PROOF_BYTES);
	crypto_generichash_blake2b(proof, PROOF_BYTES, message, sizeof(message), key,
				   SECRET_KEY_BYTES);
}

static void add_proofs(const struct proof_keys *keys, const uint8_t *mark, const uint8_t *occasion,
		       uint8_t *data)
{
	uint8_t sm_key[SECRET_KEY_BYTES] = { 0 };

	wire_put64(sm_key, keys->sm_key);
	memcpy(data + MARK_AT, mark, MARK_BYTES);
	prove(keys->of_secret, data, occasion, data + SECRET_PROOF_AT);
	prove(sm_key, data, occasion, data + SM_KEY_PROOF_AT);
}

static struct proof_verdict check_proofs(const struct proof_keys *keys, const uint8_t *mark,
					 const uint8_t *occasion, const uint8_t *data)
{
	uint8_t expected[SMP_DATA_BYTES];

	if (memcmp(data + MARK_AT, mark, MARK_BYTES) != 0)
		return (struct proof_verdict){ 0 };
	memcpy(expected, data, sizeof(expected));
	add_proofs(keys, mark, occasion, expected);
	return (struct proof_verdict){
		.was_given = true,
		.has_secret = !crypto_verify_16(expected + SECRET_PROOF_AT, data + SECRET_PROOF_AT),
		.has_sm_key = !crypto_verify_16(expected + SM_KEY_PROOF_AT, data + SM_KEY_PROOF_AT),
	};
}

void proof_add_challenge(uint8_t *get)
{
	memcpy(get + MARK_AT, get_mark, MARK_BYTES);
	randombytes_buf(get + CHALLENGE_AT, PROOF_BYTES);
}

bool proof_is_asked_for(const uint8_t *get)
{
	return !memcmp(get + MARK_AT, get_mark, MARK_BYTES);
}

void proof_add_to_answer(const struct proof_keys *keys, const uint8_t *get, uint8_t *answer)
{
	add_proofs(keys, answer_mark, get + CHALLENGE_AT, answer);
}

struct proof_verdict proof_check_answer(const struct proof_keys *keys, const uint8_t *get,
					const uint8_t *answer, uint64_t port_guid)
{
	struct proof_verdict verdict = check_proofs(keys, answer_mark, get + CHALLENGE_AT, answer);
	struct sm_info info;

	sm_info_decode(&info, answer);
	if (info.guid != port_guid)
		verdict.has_secret = verdict.has_sm_key = false;
	return verdict;
}

struct occasion {
	uint8_t bytes[PROOF_BYTES];
};

static struct occasion occasion_of_set(uint64_t receiver_guid, uint32_t control)
{
	struct occasion occasion;

	wire_put64(occasion.bytes, receiver_guid);
	wire_put64(occasion.bytes + 8, control);
	return occasion;
}

void proof_add_to_set(const struct proof_keys *keys, uint64_t receiver_guid, uint32_t control,
		      uint8_t *set)
{
	add_proofs(keys, set_mark, occasion_of_set(receiver_guid, control).bytes, set);
}

struct proof_verdict proof_check_set(const struct proof_keys *keys, uint64_t receiver_guid,
				     uint32_t control, const uint8_t *set)
{
	return check_proofs(keys, set_mark, occasion_of_set(receiver_guid, control).bytes, set);
}
