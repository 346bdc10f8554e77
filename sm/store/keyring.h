/*
 * The keys in force, and the M_Keys that ports may still hold: those that were in force before, and
 * the one derived from the secret. A configured M_Key is stored before it is set, since a port
 * whose key is lost stays locked until its lease runs out.
 */
#ifndef SM_STORE_KEYRING_H
#define SM_STORE_KEYRING_H

#include "base/state_file.h"
#include "sm/store/secret.h"

struct keyring;

/* From the options and, on a locked fabric, from the secret: see sm/election/lock.h. */
struct fabric_keys {
	uint64_t m_key, sa_key;
	bool per_port; /* each port's M_Key is derived from m_key and its GUID */
	uint8_t protection;
	uint16_t lease_seconds;
	bool is_locked;
};

/* None, OpenSM's default, or that default as its old releases sent it. */
static inline bool key_is_well_known(uint64_t key)
{
	return key <= 1 || key == UINT64_C(1) << 56;
}

struct keyring_setup {
	struct loop *loop;
	struct store *store;
	const struct secret *secret;
	void (*saved)(void *context); /* a save has ended */
	void *context;
};

/* Damage to both copies of its file is an error. */
int keyring_create(const struct keyring_setup *setup, struct keyring **keyring,
		   struct error *error);
void keyring_destroy(struct keyring *keyring);
struct state_file *keyring_file(const struct keyring *keyring);

/* Returns whether they differ from those before. */
bool keyring_use(struct keyring *keyring, const struct fabric_keys *keys);
/* The pointer stays valid, and follows each change. */
const struct fabric_keys *keyring_keys(const struct keyring *keyring);

/* From the secret. The M_Key is to be used with per_port. */
uint64_t keyring_derived_m_key(const struct keyring *keyring);
uint64_t keyring_derived_sa_key(const struct keyring *keyring);
/* Whether m_key is the one that the secret gives that port. */
bool keyring_is_derived(const struct keyring *keyring, uint64_t port_guid, uint64_t m_key);

/*
 * The M_Key that a port is to have; present is the one that it has now. A newly configured key is
 * given out only once it is on disk. Until then a port keeps present or, if that is 0 as after a
 * reboot, gets the last key that was stored.
 */
uint64_t keyring_wanted(const struct keyring *keyring, uint64_t port_guid, uint64_t present);

/* How many M_Keys this manager has ever set, up to a limit. */
unsigned int keyring_guess_count(const struct keyring *keyring);
/*
 * Cycles through the M_Keys ever set, the newest first, for a port that may be silent because of a
 * wrong key. port_guid is 0 if it is not known yet.
 */
uint64_t keyring_guess(const struct keyring *keyring, uint64_t port_guid, unsigned int guess);
/* For a port that hides its key: each guess in turn, then the derived key, and then 0. */
uint64_t keyring_candidate(const struct keyring *keyring, uint64_t port_guid, unsigned int number);

#endif
