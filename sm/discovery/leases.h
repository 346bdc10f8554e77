/*
 * Renews the leases of M_Keys. An SMP with a wrong key starts a port's lease, and if no SMP with
 * the right key arrives before it ends, the port shows its key to anyone. Any host can start a
 * lease, so every protected port is read several times in each lease period.
 */
#ifndef SM_DISCOVERY_LEASES_H
#define SM_DISCOVERY_LEASES_H

#include "sm/election/mastership.h"

struct leases;

struct leases *leases_create(struct subnet *subnet, const struct mastership *mastership,
			     const struct keyring *keyring);
/* NULL is allowed. */
void leases_destroy(struct leases *leases);

#endif
