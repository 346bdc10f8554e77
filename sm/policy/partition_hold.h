/*
 * When the partition policy is held (see pkey_policy.h), and when that ends. The decision is
 * stored, so that a restart does not end it.
 */
#ifndef SM_POLICY_PARTITION_HOLD_H
#define SM_POLICY_PARTITION_HOLD_H

#include "sm/policy/pkey_policy.h"
#include "sm/store/applied_policy.h"

struct partition_hold {
	struct pkey_policy *policy;
	struct applied_policy *applied;
	struct pkey_difference difference; /* to be reported */
};

enum config_origin {
	CONFIG_AT_START,
	CONFIG_BY_SIGNAL, /* it ends a hold only if its policy gives nobody more than they have */
	CONFIG_BY_COMMAND,
};

void partition_hold_use(struct partition_hold *hold, const struct config *config,
			enum config_origin origin, bool is_master);
/*
 * These two need the ports' P_Key tables to have been read. A manager that is in step with the
 * master has the master's policy, so nothing is held: a port that differs has only not been set
 * yet.
 */
void partition_hold_stand_by(struct partition_hold *hold, bool is_in_step);
void partition_hold_take_over(struct partition_hold *hold, const struct config *config,
			      bool follows_another, bool is_in_step);

#endif
