/* Reports a fabric with tenants that is not locked, or whose configured keys leave it open. */
#ifndef SM_PLAN_KEY_REVIEW_H
#define SM_PLAN_KEY_REVIEW_H

#include "sm/election/lock.h"
#include "sm/plan/problems.h"

void review_keys(const struct lock *lock, const struct fabric_keys *keys,
		 const struct config *config, struct problems *problems);

#endif
