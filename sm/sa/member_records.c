/* MCMemberRecord: who may create, join, leave and see a multicast group. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/alloc.h"
#include "sm/sa/path.h"
#include "sm/sa/records.h"
#include "sm/sa/state.h"

#define JOIN_BITS (SA_BIT(MCMEMBER_MGID) | SA_BIT(MCMEMBER_PORT_GID) | SA_BIT(MCMEMBER_JOIN_STATE))
#define MEMBER_BITS \
	(SA_BIT(MCMEMBER_PORT_GID) | SA_BIT(MCMEMBER_JOIN_STATE) | SA_BIT(MCMEMBER_PROXY))
/* What a creator must choose, besides the MGID. */
#define CREATE_BITS                                                                \
	(SA_BIT(MCMEMBER_QKEY) | SA_BIT(MCMEMBER_TCLASS) | SA_BIT(MCMEMBER_PKEY) | \
	 SA_BIT(MCMEMBER_SL) | SA_BIT(MCMEMBER_FLOW_LABEL))

/* The limits of is_overtaken(). They are tight, since some clients draw their TIDs at random. */
#define OVERTAKING_US SECONDS(30)
enum { OVERTAKING_REQUESTS = 1 << 16 };

enum { MGID_FLAG_TRANSIENT = 0x10, MGID_SCOPE_MASK = 0x0f, SIGNATURE_INVENTED = 0xa01b };

/* A host joins for its aliases as for itself. */
static bool is_by_proxy(const struct member *member)
{
	return member->asked_by != member->port_guid && member->asked_by != member->guid;
}

static struct sa_record record_of(const struct query *query, const struct group *group,
				  const struct member *member)
{
	struct sa_record record = group->record;

	sa_put_gid(&record, MCMEMBER_PORT_GID, query->view->config->options.subnet_prefix,
		   member->guid);
	sa_put(&record, MCMEMBER_JOIN_STATE, member->join_state);
	sa_put(&record, MCMEMBER_PROXY, is_by_proxy(member));
	return record;
}

static bool is_listed(const struct query *query, const struct member *member)
{
	uint32_t port = sa_find_guid(query->sa, member->guid);

	if (query_has(query, MCMEMBER_JOIN_STATE) &&
	    sa_get(&query->asked, MCMEMBER_JOIN_STATE) & ~(uint64_t)member->join_state)
		return false;
	if (query_has(query, MCMEMBER_PROXY) &&
	    sa_get(&query->asked, MCMEMBER_PROXY) != is_by_proxy(member))
		return false;
	return port != NO_INDEX && query_sees(query, port);
}

static void add_member(struct query *query, const struct group *group, const struct member *member)
{
	struct sa_record record = query->trusted ? record_of(query, group, member) : group->record;

	query_add(query, &record);
}

/* A trusted caller gets a record for each member; others get one for the group. */
static void list_group(struct query *query, const void *mgid)
{
	const struct group *group = groups_find(&query->sa->groups, mgid);

	if (!group || !visibility_key(query->visibility, query->requester, group->pkey) ||
	    sa_first_mismatch(&query->asked, query->mask & ~MEMBER_BITS, &group->record) >= 0)
		return;
	if (query_has(query, MCMEMBER_PORT_GID)) {
		const struct member *member = group_find_member(
			group, gid_guid(sa_bytes(&query->asked, MCMEMBER_PORT_GID)));

		if (member && is_listed(query, member))
			add_member(query, group, member);
		return;
	}
	if (!query->trusted) {
		query_add(query, &group->record);
		return;
	}
	HASH_FOR_EACH(member, group->members)
		if (is_listed(query, member))
			add_member(query, group, member);
	query->work += HASH_COUNT(group->members);
}

static const UT_hash_handle *first_group(const struct sa *sa)
{
	return sa->groups.by_mgid ? &sa->groups.by_mgid->hh : NULL;
}

enum sa_status member_records_get(struct query *query)
{
	if (!query_has(query, MCMEMBER_MGID))
		return query_list_keys(query, first_group, list_group);
	list_group(query, sa_bytes(&query->asked, MCMEMBER_MGID));
	return SA_OK;
}

/* The partition whose IPoIB broadcast group is asked for; 0 for any other group. */
static uint16_t broadcast_pkey(const struct query *query)
{
	const uint8_t *mgid = sa_bytes(&query->asked, MCMEMBER_MGID);

	return wire_get32(mgid + 12) == UINT32_MAX ? mgid_ipoib_pkey(mgid) & PKEY_BASE_MASK : 0;
}

static void note_ipoib_failure(const struct query *query, const char *text)
{
	struct ipoib_failure failure = { query->requester_guid, broadcast_pkey(query), IPOIB_UNFIT,
					 "" };

	if (!failure.pkey || is_vport_number(query->requester) ||
	    query->view->config->options.disable_multicast)
		return;
	if (!visibility_key(query->visibility, query->requester, failure.pkey))
		failure.cause = IPOIB_NOT_MEMBER;
	else if (!groups_find(&query->sa->groups, sa_bytes(&query->asked, MCMEMBER_MGID)))
		failure.cause = IPOIB_NO_GROUP;
	snprintf(failure.text, sizeof(failure.text), "%s", text);
	ipoib_failures_note_refusal(&query->sa->ipoib_failures, &failure,
				    loop_now_us(query->sa->setup.loop));
}

__attribute__((format(printf, 3, 4))) static enum sa_status
refuse(const struct query *query, enum sa_status status, const char *format, ...)
{
	char text[256];
	int used =
		snprintf(text, sizeof(text),
			 "cannot join %s: ", gid_text(sa_bytes(&query->asked, MCMEMBER_MGID)).text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, sizeof(text) - (size_t)used, format, arguments);
	va_end(arguments);
	query->sa->counts.joins_refused++;
	note_ipoib_failure(query, text);
	complaints_add(&query->sa->complaints,
		       (struct event){ .kind = "join_refused", .priority = LOG_NOTICE },
		       query->topology, end_physical_port(query->visibility, query->requester),
		       text);
	return status;
}

static double gbps_of(uint64_t rate_code)
{
	return link_mbps_from_rate_code((unsigned int)rate_code) / 1000.0;
}

struct value_text {
	char text[48];
};

static struct value_text value_text(const struct sa_record *record, unsigned int field)
{
	static const char *const selectors[] = { "over ", "under ", "", "any, or " };
	struct value_text result;
	uint64_t value = sa_get(record, field);

	if (field == MCMEMBER_RATE)
		snprintf(result.text, sizeof(result.text), "%s%g Gb/s",
			 selectors[sa_get(record, field - 1)], gbps_of(value));
	else if (field == MCMEMBER_MTU)
		snprintf(result.text, sizeof(result.text), "%s%u",
			 selectors[sa_get(record, field - 1)],
			 value && value <= 5 ? link_mtu_bytes((unsigned int)value) : 0);
	else if (field == MCMEMBER_LIFE)
		snprintf(result.text, sizeof(result.text), "%s%" PRIu64,
			 selectors[sa_get(record, field - 1)], value);
	else
		snprintf(result.text, sizeof(result.text), "0x%" PRIx64, value);
	return result;
}

static enum sa_status check_partition(const struct query *query, uint32_t port, uint16_t pkey)
{
	if (visibility_key(query->visibility, port, pkey) &&
	    visibility_key(query->visibility, query->requester, pkey))
		return SA_OK;
	return refuse(query, SA_INVALID, "the port is not in the group's partition, 0x%04x",
		      pkey & PKEY_BASE_MASK);
}

static enum sa_status check_join(const struct query *query, uint32_t port,
				 const struct group *group)
{
	const struct sa_record *record = &group->record;
	int field = sa_first_mismatch(&query->asked, query->mask & ~MEMBER_BITS, record);
	uint32_t physical = end_physical_port(query->visibility, port);
	uint8_t mtu = path_port_mtu(query->view, physical),
		rate = path_port_rate(query->view, physical);
	enum sa_status status = check_partition(query, port, group->pkey);

	if (status)
		return status;
	if (field >= 0)
		return refuse(query, SA_INVALID, "it asks for %s %s, group has %s",
			      record->layout->fields[field].name,
			      value_text(&query->asked, (unsigned int)field).text,
			      value_text(record, (unsigned int)field).text);
	if (mtu < sa_get(record, MCMEMBER_MTU))
		return refuse(query, SA_INVALID, "port MTU %u, group needs %s", link_mtu_bytes(mtu),
			      value_text(record, MCMEMBER_MTU).text);
	if (gbps_of(rate) < gbps_of(sa_get(record, MCMEMBER_RATE)))
		return refuse(query, SA_INVALID, "port rate %g Gb/s, group needs %g", gbps_of(rate),
			      gbps_of(sa_get(record, MCMEMBER_RATE)));
	return SA_OK;
}

static void find_common_limits(struct sa *sa)
{
	const struct topology *topology = sa->view->topology;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];

		if (!topology_is_host(topology, port))
			continue;
		uint8_t mtu = path_port_mtu(sa->view, port), rate = path_port_rate(sa->view, port);

		if (!sa->common_mtu || mtu < sa->common_mtu)
			sa->common_mtu = mtu;
		if (!sa->common_rate || gbps_of(rate) < gbps_of(sa->common_rate))
			sa->common_rate = rate;
	}
}

/* What every host can take, if that will do; otherwise what the creator can. */
static enum sa_status choose_value(const struct query *query, struct sa_record *record,
				   unsigned int field, uint8_t common, uint8_t own)
{
	uint8_t code = common;

	if (!common || !sa_fit(&query->asked, query->mask, field, &code)) {
		code = own;
		if (!sa_fit(&query->asked, query->mask, field, &code)) {
			sa_put_exactly(record, field, own);
			return refuse(query, SA_INVALID, "it asks for %s %s, port has %s",
				      record->layout->fields[field].name,
				      value_text(&query->asked, field).text,
				      value_text(record, field).text);
		}
	}
	sa_put_exactly(record, field, code);
	return SA_OK;
}

static enum sa_status choose_parameters(const struct query *query, uint32_t port,
					struct sa_record *record)
{
	enum { LONGEST_LIFE = 63 };
	const struct tables *tables = query->view->tables;
	struct sa *sa = query->sa;
	uint32_t physical = end_physical_port(query->visibility, port);
	uint8_t mtu = path_port_mtu(query->view, physical),
		rate = path_port_rate(query->view, physical);
	enum sa_status status;

	if (!sa->common_mtu)
		find_common_limits(sa);
	sa_copy_fields(record, &query->asked,
		       query->mask & (CREATE_BITS | SA_BIT(MCMEMBER_HOP_LIMIT)));
	/* Where the routes use SLs to stay free of deadlock, the trees are safe on only some. */
	if (tables->vl_plan)
		sa_put(record, MCMEMBER_SL,
		       multicast_sl(tables, vl_plan_qos_sl_of_path(
						    tables->vl_plan,
						    (unsigned int)sa_get(record, MCMEMBER_SL))));
	status = choose_value(query, record, MCMEMBER_MTU, MIN(sa->common_mtu, mtu), mtu);
	if (!status)
		status = choose_value(
			query, record, MCMEMBER_RATE,
			gbps_of(sa->common_rate) < gbps_of(rate) ? sa->common_rate : rate, rate);
	if (!status)
		status = choose_value(query, record, MCMEMBER_LIFE,
				      (uint8_t)query->view->config->options.subnet_timeout,
				      LONGEST_LIFE);
	return status;
}

static void invent_mgid(struct sa *sa, uint8_t scope, uint8_t *mgid)
{
	mgid[0] = 0xff;
	mgid[1] = MGID_FLAG_TRANSIENT | scope;
	wire_put16(mgid + 2, SIGNATURE_INVENTED);
	wire_put64(mgid + 4, sa->view->config->options.subnet_prefix);
	do
		wire_put32(mgid + 12, ++sa->invented_mgids);
	while (groups_find(&sa->groups, mgid));
}

static enum sa_status choose_mgid(const struct query *query, struct sa_record *record)
{
	const uint8_t *asked = sa_bytes(&query->asked, MCMEMBER_MGID);
	uint16_t ipoib_pkey = mgid_ipoib_pkey(asked),
		 pkey = (uint16_t)sa_get(record, MCMEMBER_PKEY);
	uint8_t scope =
		gid_is_zero(asked) ? UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL : asked[1] & MGID_SCOPE_MASK;

	if (query_has(query, MCMEMBER_SCOPE))
		scope = (uint8_t)sa_get(&query->asked, MCMEMBER_SCOPE);
	sa_put(record, MCMEMBER_SCOPE, scope);
	if (gid_is_zero(asked)) {
		invent_mgid(query->sa, scope, sa_place(record, MCMEMBER_MGID));
		return SA_OK;
	}
	if (!gid_is_multicast(asked) || asked[1] & ~(MGID_FLAG_TRANSIENT | MGID_SCOPE_MASK))
		return refuse(query, SA_INVALID, "that is not a valid MGID");
	if (wire_get16(asked + 2) == SIGNATURE_INVENTED &&
	    (asked[1] & MGID_SCOPE_MASK) == UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL)
		return refuse(query, SA_INVALID, "only the SA makes such MGIDs");
	/* Otherwise one tenant could take the MGIDs that another's IPoIB needs. */
	if (ipoib_pkey && (ipoib_pkey ^ pkey) & PKEY_BASE_MASK)
		return refuse(query, SA_INVALID, "it asks for P_Key 0x%04x, the MGID has 0x%04x",
			      pkey, ipoib_pkey);
	sa_copy_fields(record, &query->asked, SA_BIT(MCMEMBER_MGID));
	return SA_OK;
}

/* An IPoIB host joins its broadcast group without the parameters that would create it. */
static enum sa_status refuse_to_create(const struct query *query, uint32_t port)
{
	uint16_t pkey = mgid_ipoib_pkey(sa_bytes(&query->asked, MCMEMBER_MGID));
	const struct partition *partition = partitions_find(query->view->config->partitions, pkey);
	const char *why = "the request lacks the parameters to create it";

	if (pkey && !visibility_key(query->visibility, port, pkey))
		why = "the port is not in its partition";
	else if (broadcast_pkey(query) && partition && !partition->ipoib)
		why = "IPoIB needs the flag \"ipoib\" on that partition";
	return refuse(query, SA_TOO_FEW_COMPONENTS, "there is no such group, and %s", why);
}

static enum sa_status create_group(struct query *query, uint32_t port, struct group **group)
{
	struct sa *sa = query->sa;
	struct sa_record record = { .layout = &sa_member_layout };
	enum sa_status status;

	if (!(sa_get(&query->asked, MCMEMBER_JOIN_STATE) & JOIN_FULL))
		return refuse(query, SA_INVALID,
			      "there is no such group, and only a full member can create it");
	if (!query_has_all(query, CREATE_BITS))
		return refuse_to_create(query, port);
	status = choose_parameters(query, port, &record);
	if (!status)
		status = choose_mgid(query, &record);
	if (!status)
		status = check_partition(query, port, (uint16_t)sa_get(&record, MCMEMBER_PKEY));
	if (status)
		return status;
	if (quotas_allow(&sa->quotas, query->requester_guid, QUOTA_GROUPS))
		*group = groups_add(&sa->groups, &record, query->requester_guid,
				    &query->view->config->options);
	if (!*group)
		return refuse(query, SA_NO_RESOURCES,
			      "it has created %u groups, and %zu of %u MLIDs are taken",
			      quotas_used(&sa->quotas, query->requester_guid, QUOTA_GROUPS),
			      mlids_taken_count(sa->mlids), mlids_capacity(sa->mlids));
	return SA_OK;
}

/* A port's own membership is not for others to change; a proxy's is, within the partition. */
static bool may_change(const struct query *query, const struct group *group,
		       const struct member *member)
{
	uint32_t end = sa_find_guid(query->sa, member->guid);

	return end == query->requester ||
	       (is_by_proxy(member) &&
		visibility_key(query->visibility, query->requester, group->pkey));
}

/*
 * Whether this request was sent before the member's newest join, as a late copy of a leave may
 * have been. The upper half of a TID names the client, and Linux counts the lower half up.
 */
static bool is_overtaken(const struct query *query, const struct member *member)
{
	uint64_t tid = query->header.mad.tid;
	uint32_t behind = (uint32_t)member->joined_tid - (uint32_t)tid;

	return member->joined_us && member->asked_by == query->requester_guid &&
	       loop_now_us(query->sa->setup.loop) < member->joined_us + OVERTAKING_US &&
	       tid >> 32 == member->joined_tid >> 32 && behind && behind <= OVERTAKING_REQUESTS;
}

static void answer_with(struct query *query, const struct group *group, const struct member *member)
{
	struct sa_record record = record_of(query, group, member);

	sa_copy_fields(&record, &query->asked, SA_BIT(MCMEMBER_PORT_GID));
	query_add(query, &record);
}

enum sa_status member_join(struct query *query)
{
	struct sa *sa = query->sa;
	const uint8_t *gid = sa_bytes(&query->asked, MCMEMBER_PORT_GID);
	uint32_t port = sa_find_gid(sa, gid);
	uint8_t join_state = (uint8_t)sa_get(&query->asked, MCMEMBER_JOIN_STATE);
	struct group *group = groups_find(&sa->groups, sa_bytes(&query->asked, MCMEMBER_MGID));
	const struct member *known = group ? group_find_member(group, gid_guid(gid)) : NULL;

	if (query->view->config->options.disable_multicast)
		return refuse(query, SA_INVALID, "disable_multicast is set");
	if (!query_has_all(query, JOIN_BITS))
		return refuse(query, SA_TOO_FEW_COMPONENTS,
			      "the request lacks MGID, PortGID or JoinState");
	if (port == NO_INDEX || !query_sees(query, port))
		return refuse(query, SA_INVALID, "it knows no port with the GID %s",
			      gid_text(gid).text);
	if (!join_state)
		return refuse(query, SA_INVALID, "its JoinState is 0");
	if (known && !may_change(query, group, known))
		return refuse(query, SA_INVALID, "%s has joined for itself", gid_text(gid).text);
	if (!known && !quotas_allow(&sa->quotas, query->requester_guid, QUOTA_MEMBERSHIPS))
		return refuse(query, SA_NO_RESOURCES, "there are too many memberships");

	enum sa_status status =
		group ? check_join(query, port, group) : create_group(query, port, &group);

	if (status || !group)
		return status;
	groups_set_member(
		&sa->groups, group,
		&(struct member){ .guid = gid_guid(gid),
				  .port_guid = end_guid(query->visibility,
							end_physical_port(query->visibility, port)),
				  .asked_by = query->requester_guid,
				  .join_state = join_state | (known ? known->join_state : 0) });

	struct member *member = group_find_member(group, gid_guid(gid));

	if (!is_overtaken(query, member)) {
		member->joined_tid = query->header.mad.tid;
		member->joined_us = loop_now_us(sa->setup.loop);
	}
	ipoib_failures_note_join(&sa->ipoib_failures, query->requester_guid, broadcast_pkey(query));
	answer_with(query, group, member);
	return SA_OK;
}

bool member_join_awaits_config(const struct sa *sa, uint32_t requester,
			       const struct sa_record *asked)
{
	const struct config *config = sa->expected_config;
	const uint8_t *mgid = sa_bytes(asked, MCMEMBER_MGID);
	const struct group *group = groups_find(&sa->groups, mgid);
	uint16_t pkey = group ? group->pkey : (uint16_t)sa_get(asked, MCMEMBER_PKEY);
	const struct partition *partition =
		config ? partitions_find(config->partitions, pkey) : NULL;

	if (!partition)
		return false;
	if (!visibility_key(sa->visibility, requester, pkey)) {
		struct partition_subject subject =
			is_vport_number(requester) ?
				(struct partition_subject){ end_guid(sa->visibility, requester),
							    NODE_CA, false } :
				visibility_subject(sa->view, requester);

		return partitions_membership(config->partitions, partition, &subject);
	}
	for (size_t i = 0; !group && config != sa->view->config && i < partition->group_count; i++)
		if (!memcmp(partition->groups[i].mgid, mgid, GID_BYTES))
			return true;
	return false;
}

enum sa_status member_leave(struct query *query)
{
	struct groups *groups = &query->sa->groups;
	uint8_t join_state = (uint8_t)sa_get(&query->asked, MCMEMBER_JOIN_STATE);
	struct group *group = groups_find(groups, sa_bytes(&query->asked, MCMEMBER_MGID));
	const struct member *member =
		group ? group_find_member(group,
					  gid_guid(sa_bytes(&query->asked, MCMEMBER_PORT_GID))) :
			NULL;

	if (!query_has_all(query, JOIN_BITS))
		return SA_TOO_FEW_COMPONENTS;
	/* It may have joined under the last master. Linux sends the MLID that it was given. */
	if (!member && join_state & JOIN_RECEIVES) {
		mlids_note_leave(query->sa->mlids, (uint16_t)sa_get(&query->asked, MCMEMBER_MLID),
				 query->requester_guid);
		mlids_note_leave(query->sa->mlids, group ? group->mlid : 0, query->requester_guid);
	}
	if (!member || !may_change(query, group, member) || !join_state ||
	    join_state & ~member->join_state || is_overtaken(query, member))
		return SA_INVALID;

	struct member remaining = *member;

	remaining.join_state &= (uint8_t)~join_state;
	answer_with(query, group, &remaining);
	groups_set_member(groups, group, &remaining);
	groups_delete_if_unused(groups, group);
	return SA_OK;
}
