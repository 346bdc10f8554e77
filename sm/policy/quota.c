#include "sm/policy/quota.h"

#include "base/alloc.h"
#include "base/hash.h"

struct quota_account {
	uint64_t port_guid;
	unsigned int used[QUOTA_KINDS], sum;
	UT_hash_handle hh;
};

/*
 * A port may always have "least", and never more than "each"; "all" is the total. See docs/sa.md.
 */
static const struct {
	size_t least, each, all;
} limits[QUOTA_KINDS] = {
	[QUOTA_GROUPS] = { 16, 4096, 131072 },	  [QUOTA_MEMBERSHIPS] = { 32, 8192, 1048576 },
	[QUOTA_SERVICES] = { 4, 256, 65536 },	  [QUOTA_SUBSCRIPTIONS] = { 4, 64, 131072 },
	[QUOTA_LONG_QUERIES] = { 2, 512, 65536 }, [QUOTA_REPORTS] = { 64, 131072, 2097152 },
};

static struct quota_account *find_account(const struct quotas *quotas, uint64_t port_guid)
{
	struct quota_account *account;

	HASH_FIND_GUID(quotas->accounts, &port_guid, account);
	return account;
}

void quotas_release(struct quotas *quotas)
{
	HASH_FREE_ALL(quotas->accounts, free);
}

unsigned int quotas_used(const struct quotas *quotas, uint64_t port_guid, enum quota_kind kind)
{
	const struct quota_account *account = find_account(quotas, port_guid);

	return account ? account->used[kind] : 0;
}

bool quotas_allow(const struct quotas *quotas, uint64_t port_guid, enum quota_kind kind)
{
	unsigned int used = quotas_used(quotas, port_guid, kind);
	size_t share = quotas->port_count ? limits[kind].all / quotas->port_count : 0;

	return used < limits[kind].each &&
	       (used < MAX(share, limits[kind].least) || quotas->totals[kind] < limits[kind].all);
}

void quotas_charge(struct quotas *quotas, uint64_t port_guid, enum quota_kind kind)
{
	struct quota_account *account = find_account(quotas, port_guid);

	if (!account) {
		account = xcalloc(1, sizeof(*account));
		account->port_guid = port_guid;
		HASH_ADD_GUID(quotas->accounts, port_guid, account);
	}
	account->used[kind]++;
	account->sum++;
	quotas->totals[kind]++;
}

void quotas_refund(struct quotas *quotas, uint64_t port_guid, enum quota_kind kind)
{
	struct quota_account *account = find_account(quotas, port_guid);

	quotas->totals[kind]--;
	account->used[kind]--;
	if (!--account->sum) {
		HASH_DEL(quotas->accounts, account);
		free(account);
	}
}
