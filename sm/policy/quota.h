/* Counts what each port has registered or queued at the SA, so that no port can use it all up. */
#ifndef SM_POLICY_QUOTA_H
#define SM_POLICY_QUOTA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum quota_kind {
	QUOTA_GROUPS,
	QUOTA_MEMBERSHIPS,
	QUOTA_SERVICES,
	QUOTA_SUBSCRIPTIONS,
	QUOTA_LONG_QUERIES,
	QUOTA_REPORTS,
	QUOTA_KINDS,
};

/* Starts zeroed. */
struct quotas {
	struct quota_account *accounts;
	size_t totals[QUOTA_KINDS];
	size_t port_count; /* of the fabric; 0 if unknown */
};

void quotas_release(struct quotas *quotas);

/*
 * Whether a port may take one more. It may always have an equal share of the total, even if others
 * have used that up, and more while there is room, up to a limit for one port.
 */
bool quotas_allow(const struct quotas *quotas, uint64_t port_guid, enum quota_kind kind);
unsigned int quotas_used(const struct quotas *quotas, uint64_t port_guid, enum quota_kind kind);

void quotas_charge(struct quotas *quotas, uint64_t port_guid, enum quota_kind kind);
void quotas_refund(struct quotas *quotas, uint64_t port_guid, enum quota_kind kind);

#endif
