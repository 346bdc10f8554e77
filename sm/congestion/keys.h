/*
 * Which CC_Key a port is to have, and which it may have now. The key protects congestion settings
 * as the M_Key protects all others, so a port gets one exactly when it has an M_Key.
 */
#ifndef SM_CONGESTION_KEYS_H
#define SM_CONGESTION_KEYS_H

#include "mad/congestion.h"
#include "sm/store/keyring.h"

/*
 * A wrong key starts a port's lease, and the right one ends it. If the lease runs out, the port
 * reveals its key. So ports with a key are visited several times within a lease.
 */
enum { CC_KEY_LEASE_S = 1800, CC_KEY_RENEWAL_S = 600 };

struct cc_key_sources {
	const struct keyring *keyring;
	uint64_t port_guid;
	uint64_t m_key;	     /* in force on the port; 0 if it is open */
	uint64_t configured; /* the option cc_key */
};

/* The configured key if it is a secret, or else one derived from the M_Key. 0 on an open port. */
uint64_t cc_key_wanted(const struct cc_key_sources *sources);

/*
 * Lists the keys to try on a port that is silent, each once. position starts at 0, and is advanced.
 * False when there are no more besides the one that was tried first.
 */
bool cc_key_next_guess(const struct cc_key_sources *sources, uint64_t tried_first,
		       unsigned int *position, uint64_t *guess);

#endif
