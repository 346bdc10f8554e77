/*
 * The M_Keys that ports may hold: the configured one, and those before it. A key is stored before
 * it is set, since a port whose key is lost stays locked until its lease runs out.
 */
#ifndef SM_STORE_KEYRING_H
#define SM_STORE_KEYRING_H

#include "base/state_file.h"

struct keyring;

/* saved is called when a save has ended. Damage to both copies is an error. */
int keyring_create(struct loop *loop, struct store *store, void (*saved)(void *context),
		   void *context, struct keyring **keyring, struct error *error);
void keyring_destroy(struct keyring *keyring);
struct state_file *keyring_file(const struct keyring *keyring);

/* With per_port, each port's key is derived from secret, so that a standby knows it too. */
void keyring_use(struct keyring *keyring, uint64_t secret, bool per_port);

/*
 * The key that a port is to have. Until the configured one is safely stored, that is present, or
 * for a port without any, as after a reboot, the one before.
 */
uint64_t keyring_wanted(const struct keyring *keyring, uint64_t port_guid, uint64_t present);

/* 0 if no key was ever set. */
unsigned int keyring_guess_count(const struct keyring *keyring);
/* Cycles through the keys that a port may have, the newest first. */
uint64_t keyring_guess(const struct keyring *keyring, uint64_t port_guid, unsigned int guess);

#endif
