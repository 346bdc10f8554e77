#include "base/alloc.h"
#include "sm/sa/state.h"

struct sa_counts sa_counts(const struct sa *sa)
{
	struct sa_counts counts = sa->counts;

	counts.groups = HASH_COUNT(sa->groups.by_mgid);
	counts.mlids = mlids_taken_count(sa->mlids);
	counts.inherited_mlids = mlids_inherited_count(sa->mlids);
	counts.memberships = sa->groups.member_count;
	counts.services = sa->quotas.totals[QUOTA_SERVICES];
	counts.subscriptions = sa->quotas.totals[QUOTA_SUBSCRIPTIONS];
	counts.alias_guids = aliases_count(&sa->aliases);
	return counts;
}

struct ipoib_failures *sa_ipoib_failures(struct sa *sa)
{
	return &sa->ipoib_failures;
}

bool sa_multicast_is_pending(const struct sa *sa)
{
	return mlids_is_pending(sa->mlids);
}

bool sa_multicast_follows_view(const struct sa *sa)
{
	return mlids_follow_view(sa->mlids);
}

void sa_visit_groups(const struct sa *sa,
		     void (*visit)(void *context, const struct sa_group *group), void *context)
{
	HASH_FOR_EACH(group, sa->groups.by_mgid) {
		struct sa_group_member *members =
			xcalloc(HASH_COUNT(group->members), sizeof(*members));
		struct sa_group shown = {
			.mlid = group->mlid,
			.pkey = group->pkey,
			.qkey = (uint32_t)sa_get(&group->record, MCMEMBER_QKEY),
			.mtu = (uint8_t)sa_get(&group->record, MCMEMBER_MTU),
			.rate = (uint8_t)sa_get(&group->record, MCMEMBER_RATE),
			.sl = (uint8_t)sa_get(&group->record, MCMEMBER_SL),
			.permanent = group->permanent,
			.members = members,
		};

		memcpy(shown.mgid, sa_bytes(&group->record, MCMEMBER_MGID), GID_BYTES);
		HASH_FOR_EACH(member, group->members)
			members[shown.member_count++] =
				(struct sa_group_member){ member->port_guid, member->guid,
							  member->join_state };
		visit(context, &shown);
		free(members);
	}
}
