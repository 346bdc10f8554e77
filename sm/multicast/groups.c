#include "sm/multicast/groups.h"

#include "base/alloc.h"

enum {
	SIGNATURE_IPV4 = 0x401b,
	SIGNATURE_IPV6 = 0x601b,
	/* The MGIDs of one link's solicited-node groups differ only after this. */
	SOLICITED_NODE_PREFIX_BYTES = 13,
	/* Past this many MLIDs, or half the tables, those groups share without being asked. */
	UNSHARED_MLIDS_MAX = 512,
	MEMBERS_SAVED_PER_SECOND = 10000,
};

void groups_init(struct groups *groups, const struct groups_setup *setup)
{
	*groups = (struct groups){ .setup = *setup };
	groups->file = state_file_create(setup->loop, setup->store, &groups_format, groups);
}

static void free_group(struct group *group)
{
	HASH_FREE_ALL(group->members, free);
	free(group);
}

void groups_release(struct groups *groups)
{
	state_file_destroy(groups->file);
	HASH_FREE_ALL(groups->by_mgid, free_group);
}

static void save_soon(struct groups *groups)
{
	state_file_touch(groups->file,
			 SECONDS(1 + groups->member_count / MEMBERS_SAVED_PER_SECOND));
}

struct group *groups_find(const struct groups *groups, const uint8_t *mgid)
{
	struct group *group;

	HASH_FIND(hh, groups->by_mgid, mgid, GID_BYTES, group);
	return group;
}

struct member *group_find_member(const struct group *group, uint64_t guid)
{
	struct member *member;

	HASH_FIND_GUID(group->members, &guid, member);
	return member;
}

uint16_t mgid_ipoib_pkey(const uint8_t *mgid)
{
	uint16_t signature = wire_get16(mgid + 2);

	return signature == SIGNATURE_IPV4 || signature == SIGNATURE_IPV6 ? wire_get16(mgid + 4) :
									    0;
}

static bool is_solicited_node(const uint8_t *mgid)
{
	static const uint8_t middle[] = { 0, 0, 0, 0, 0, 1, 0xff };

	return wire_get16(mgid + 2) == SIGNATURE_IPV6 && !memcmp(mgid + 6, middle, sizeof(middle));
}

static bool may_share_mlid(const struct group *group, const struct sa_record *record)
{
	return !memcmp(group->record.bytes, record->bytes, SOLICITED_NODE_PREFIX_BYTES) &&
	       sa_first_mismatch(record, SA_BIT(MCMEMBER_PKEY) | SA_BIT(MCMEMBER_SL),
				 &group->record) < 0;
}

/* The MLID of a solicited-node group of the same link, or 0. spread keeps the trees small. */
static uint16_t find_mlid_to_share(const struct groups *groups, const struct sa_record *record,
				   bool spread)
{
	uint16_t mlids[UNSHARED_MLIDS_MAX];
	size_t count = 0;

	HASH_FOR_EACH(group, groups->by_mgid) {
		if (may_share_mlid(group, record))
			mlids[count++] = group->mlid;
		if (count == (spread ? ARRAY_SIZE(mlids) : 1))
			break;
	}
	return count ? mlids[HASH_COUNT(groups->by_mgid) % count] : 0;
}

static uint16_t choose_mlid(const struct groups *groups, const struct sa_record *record,
			    uint64_t created_by, const struct options *options)
{
	const struct mlids *mlids = groups->setup.mlids;
	unsigned int half = (mlids_capacity(mlids) + 1) / 2;

	if (is_solicited_node(record->bytes) &&
	    (options->consolidate_ipv6_snm_req ||
	     mlids_taken_count(mlids) >= MIN(half, UNSHARED_MLIDS_MAX))) {
		uint16_t shared =
			find_mlid_to_share(groups, record, !options->consolidate_ipv6_snm_req);

		if (shared)
			return shared;
	}
	if (created_by &&
	    (quotas_used(groups->setup.quotas, created_by, QUOTA_GROUPS) >= half ||
	     !mlids_partition_has_room(mlids, (uint16_t)sa_get(record, MCMEMBER_PKEY))))
		return 0;
	return mlids_find_free(mlids, !created_by);
}

struct group *groups_add(struct groups *groups, const struct sa_record *record, uint64_t created_by,
			 const struct options *options)
{
	uint16_t mlid = (uint16_t)sa_get(record, MCMEMBER_MLID);

	if (!mlid)
		mlid = choose_mlid(groups, record, created_by, options);
	if (!mlid)
		return NULL;

	struct group *group = xcalloc(1, sizeof(*group));

	group->record = *record;
	group->mlid = mlid;
	group->pkey = (uint16_t)sa_get(record, MCMEMBER_PKEY);
	group->created_by = created_by;
	sa_put(&group->record, MCMEMBER_MLID, mlid);
	HASH_ADD(hh, groups->by_mgid, record.bytes, GID_BYTES, group);
	quotas_charge(groups->setup.quotas, created_by, QUOTA_GROUPS);
	mlids_take(groups->setup.mlids, mlid, group->pkey, (uint8_t)sa_get(record, MCMEMBER_SL));
	groups->setup.changed(groups->setup.context, group, true);
	save_soon(groups);
	return group;
}

static enum mlid_role role_of(uint8_t join_state)
{
	if (!join_state)
		return ROLE_NONE;
	return join_state & JOIN_RECEIVES ? ROLE_RECEIVER : ROLE_SENDER;
}

static void set_join_state(struct groups *groups, struct group *group, struct member *member,
			   uint8_t join_state)
{
	if (member->join_state == join_state)
		return;
	mlids_change_role(groups->setup.mlids, group->mlid, member->port_guid,
			  role_of(member->join_state), role_of(join_state));
	group->full_members -= (member->join_state & JOIN_FULL) != 0;
	group->full_members += (join_state & JOIN_FULL) != 0;
	member->join_state = join_state;
	if (!join_state) {
		quotas_refund(groups->setup.quotas, member->asked_by, QUOTA_MEMBERSHIPS);
		groups->member_count--;
		HASH_DEL(group->members, member);
		free(member);
	}
	save_soon(groups);
}

void groups_set_member(struct groups *groups, struct group *group, const struct member *wanted)
{
	struct member *member = group_find_member(group, wanted->guid);

	if (!member && wanted->join_state) {
		member = xmalloc(sizeof(*member));
		*member = (struct member){ .guid = wanted->guid,
					   .port_guid = wanted->port_guid,
					   .asked_by = wanted->asked_by };
		HASH_ADD_GUID(group->members, guid, member);
		quotas_charge(groups->setup.quotas, member->asked_by, QUOTA_MEMBERSHIPS);
		groups->member_count++;
	}
	if (member)
		set_join_state(groups, group, member, wanted->join_state);
}

static void delete_group(struct groups *groups, struct group *group)
{
	struct member *member, *next;

	groups->setup.changed(groups->setup.context, group, false);
	HASH_ITER(hh, group->members, member, next)
		set_join_state(groups, group, member, 0);
	mlids_release(groups->setup.mlids, group->mlid);
	quotas_refund(groups->setup.quotas, group->created_by, QUOTA_GROUPS);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the removal of a head */
	HASH_DEL(groups->by_mgid, group);
	free(group);
	save_soon(groups);
}

void groups_delete_if_unused(struct groups *groups, struct group *group)
{
	if (!group->permanent && !group->full_members)
		delete_group(groups, group);
}

void groups_forget_all(struct groups *groups)
{
	struct group *group, *next;

	HASH_ITER(hh, groups->by_mgid, group, next)
		delete_group(groups, group);
}

void groups_prune(struct groups *groups,
		  bool (*may_stay)(void *context, const struct group *group,
				   const struct member *member),
		  void *context)
{
	struct group *group, *next_group;
	struct member *member, *next_member;

	HASH_ITER(hh, groups->by_mgid, group, next_group) {
		HASH_ITER(hh, group->members, member, next_member)
			if (!may_stay(context, group, member))
				set_join_state(groups, group, member, 0);
		groups_delete_if_unused(groups, group);
	}
}

static struct sa_record record_of_policy(const struct partition *partition,
					 const struct partition_group *wanted,
					 const struct view *view)
{
	struct sa_record record = { .layout = &sa_member_layout };

	memcpy(sa_place(&record, MCMEMBER_MGID), wanted->mgid, GID_BYTES);
	sa_put(&record, MCMEMBER_QKEY, wanted->qkey);
	sa_put(&record, MCMEMBER_TCLASS, wanted->traffic_class);
	sa_put(&record, MCMEMBER_PKEY, partition->pkey | PKEY_FULL);
	sa_put(&record, MCMEMBER_SL, multicast_sl(view->tables, wanted->sl));
	sa_put(&record, MCMEMBER_FLOW_LABEL, wanted->flow_label);
	sa_put(&record, MCMEMBER_SCOPE, wanted->scope);
	sa_put_exactly(&record, MCMEMBER_MTU, wanted->mtu);
	sa_put_exactly(&record, MCMEMBER_RATE, wanted->rate);
	sa_put_exactly(&record, MCMEMBER_LIFE, view->config->options.subnet_timeout);
	return record;
}

/* Hosts ask for an IPoIB link's other groups with its broadcast group's parameters. */
static void change_parameters(struct groups *groups, struct group *changed,
			      const struct sa_record *record)
{
	const uint64_t parameters = ~(SA_BIT(MCMEMBER_MGID) | SA_BIT(MCMEMBER_MLID));
	uint16_t ipoib_pkey = mgid_ipoib_pkey(record->bytes);
	bool is_broadcast = ipoib_pkey && wire_get32(record->bytes + 12) == UINT32_MAX;

	HASH_FOR_EACH(group, groups->by_mgid)
		if (group == changed || (is_broadcast && group->created_by &&
					 mgid_ipoib_pkey(group->record.bytes) == ipoib_pkey))
			sa_copy_fields(&group->record, record, parameters);
	save_soon(groups);
	if (changed->members)
		events_emit(
			groups->setup.events,
			(struct event){ .kind = "group_changed", .priority = LOG_WARNING },
			"the multicast group %s has new parameters; its %u members keep the old "
			"ones until they join again",
			gid_text(record->bytes).text, HASH_COUNT(changed->members));
}

static void provide_group(struct groups *groups, const struct sa_record *record,
			  const struct options *options)
{
	struct group *group = groups_find(groups, record->bytes);

	if (group && sa_first_mismatch(record, SA_BIT(MCMEMBER_PKEY), &group->record) >= 0) {
		delete_group(groups, group);
		group = NULL;
	}
	if (!group)
		group = groups_add(groups, record, 0, options);
	else if (sa_first_mismatch(record, ~SA_BIT(MCMEMBER_MLID), &group->record) >= 0)
		change_parameters(groups, group, record);
	if (group)
		group->permanent = true;
	else
		events_emit(groups->setup.events,
			    (struct event){ .kind = "group_failed", .priority = LOG_ERR },
			    "the multicast group %s cannot be created: all %u MLIDs are taken",
			    gid_text(record->bytes).text, mlids_capacity(groups->setup.mlids));
}

void groups_apply_policy(struct groups *groups, const struct view *view)
{
	const struct config *config = view->config;
	struct group *unused, *next;

	if (config->options.disable_multicast) {
		groups_forget_all(groups);
		return;
	}
	HASH_FOR_EACH(group, groups->by_mgid)
		group->permanent = false;
	for (size_t i = 0; i < config->partitions->count; i++) {
		const struct partition *partition = &config->partitions->list[i];

		for (size_t j = 0; j < partition->group_count; j++) {
			struct sa_record record =
				record_of_policy(partition, &partition->groups[j], view);

			provide_group(groups, &record, &config->options);
		}
	}
	HASH_ITER(hh, groups->by_mgid, unused, next)
		groups_delete_if_unused(groups, unused);
}
