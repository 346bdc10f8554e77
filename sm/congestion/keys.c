#include "sm/congestion/keys.h"

#include <sodium.h>

#include "base/alloc.h"

/*
 * It reveals nothing of the M_Key, and differs from port to port even if that does not. Other
 * managers of the subnet derive the same key, so this must stay as it is.
 */
static uint64_t derive(uint64_t m_key, uint64_t port_guid)
{
	static const char purpose[8] = "CC_Key";
	uint8_t secret[crypto_shorthash_siphash24_KEYBYTES], guid[8], derived[8];

	if (!m_key)
		return 0;
	wire_put64(secret, m_key);
	for (size_t i = 0; i < sizeof(purpose); i++)
		secret[8 + i] = (uint8_t)purpose[i];
	wire_put64(guid, port_guid);
	crypto_shorthash_siphash24(derived, guid, sizeof(guid), secret);
	return MAX(wire_get64(derived), 1U);
}

uint64_t cc_key_wanted(const struct cc_key_sources *sources)
{
	if (sources->m_key && !key_is_well_known(sources->configured))
		return sources->configured;
	return derive(sources->m_key, sources->port_guid);
}

enum { GUESS_CONFIGURED, GUESS_DERIVED, FIRST_GUESS_OF_KEYRING };

static uint64_t guess_at(const struct cc_key_sources *sources, unsigned int position)
{
	if (position == GUESS_CONFIGURED)
		return sources->configured;
	return derive(position == GUESS_DERIVED ?
			      sources->m_key :
			      keyring_guess(sources->keyring, sources->port_guid,
					    position - FIRST_GUESS_OF_KEYRING),
		      sources->port_guid);
}

bool cc_key_next_guess(const struct cc_key_sources *sources, uint64_t tried_first,
		       unsigned int *position, uint64_t *guess)
{
	while (*position < FIRST_GUESS_OF_KEYRING + keyring_guess_count(sources->keyring)) {
		uint64_t key = guess_at(sources, *position);
		/* A port without a key takes any, so 0 need not be tried. */
		bool is_new = key && key != tried_first;

		for (unsigned int earlier = 0; earlier < *position; earlier++)
			is_new &= key != guess_at(sources, earlier);
		++*position;
		if (is_new) {
			*guess = key;
			return true;
		}
	}
	return false;
}
