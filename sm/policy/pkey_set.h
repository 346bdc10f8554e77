/*
 * A port's P_Keys, in a form that is looked up in constant time. The set is too large to clear for
 * each port, so it is emptied by removing the keys that were added.
 */
#ifndef SM_POLICY_PKEY_SET_H
#define SM_POLICY_PKEY_SET_H

#include "conf/partitions.h"

/* Starts zeroed. */
struct pkey_set {
	uint16_t strongest[PKEY_BASE_MASK + 1]; /* by the low 15 bits */
};

static inline void pkey_set_add(struct pkey_set *set, const uint16_t *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		set->strongest[keys[i] & PKEY_BASE_MASK] |= keys[i];
}

static inline void pkey_set_remove(struct pkey_set *set, const uint16_t *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		set->strongest[keys[i] & PKEY_BASE_MASK] = 0;
}

/* As much of key as the set has: the key itself, its limited form, or 0. */
static inline uint16_t pkey_set_limit(const struct pkey_set *set, uint16_t key)
{
	return set->strongest[key & PKEY_BASE_MASK] & key;
}

#endif
