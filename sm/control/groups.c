/* Multicast groups, and the members of one. */
#include <arpa/inet.h>
#include <string.h>

#include "protocol/describe.h"
#include "sm/control/request.h"
#include "sm/model/vports.h"
#include "sm/sa/inspect.h"

static void list_group(void *context, const struct sa_group *group)
{
	struct control_call *call = context;
	const struct partition *partition =
		partitions_find(call->view->config->partitions, group->pkey);
	char mgid[INET6_ADDRSTRLEN];
	json_t *item = json_object();

	json_put_text(item, "mgid", inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)));
	json_put(item, "mlid", json_sprintf("0x%04x", group->mlid));
	json_put(item, "pkey", describe_pkey(group->pkey & PKEY_BASE_MASK));
	json_put_text(item, "partition", partition ? partition->name : NULL);
	json_put(item, "qkey", json_sprintf("0x%08x", group->qkey));
	json_put_count(item, "mtu", link_mtu_bytes(group->mtu));
	json_put_real(item, "gbps", link_mbps_from_rate_code(group->rate) / 1e3);
	json_put_count(item, "sl", group->sl);
	json_put_flag(item, "permanent", group->permanent);
	json_put_count(item, "members", group->member_count);
	json_array_append_new(call->items, item);
}

static json_t *describe_join_state(unsigned int join_state)
{
	static const char *const names[] = { "full", "non-member", "send-only", "send-only-full" };
	json_t *states = json_array();

	for (unsigned int bit = 0; bit < 4; bit++)
		if (join_state >> bit & 1)
			json_array_append_new(states, json_string(names[bit]));
	return states;
}

struct member_search {
	struct control_call *call;
	uint8_t mgid[16];
	bool found;
};

static void list_members(void *context, const struct sa_group *group)
{
	struct member_search *search = context;
	const struct topology *topology = search->call->view->topology;

	if (memcmp(group->mgid, search->mgid, sizeof(search->mgid)) != 0)
		return;
	search->found = true;
	for (size_t i = 0; i < group->member_count; i++) {
		const struct sa_group_member *member = &group->members[i];
		const struct vport *function =
			manager_find_vport(search->call->control->manager, member->guid);
		uint32_t port = topology_find_end_port(topology, member->port_guid);
		json_t *item = port == NO_INDEX ? json_object() : describe_end_port(topology, port);

		if (function)
			json_put_count(item, "lid", vport_lid(function));
		json_put(item, "port_guid", json_guid(member->guid));
		json_put(item, "join_state", describe_join_state(member->join_state));
		json_array_append_new(search->call->items, item);
	}
}

static void run_groups(struct control_call *call)
{
	const struct sa *sa = manager_sa(call->control->manager);
	struct member_search search = { .call = call };
	const char *mgid = NULL;

	if (!control_text(call, "mgid", &mgid))
		return;
	if (!mgid) {
		sa_visit_groups(sa, list_group, call);
		return;
	}
	if (inet_pton(AF_INET6, mgid, search.mgid) == 1)
		sa_visit_groups(sa, list_members, &search);
	if (!search.found)
		control_fail(call, "bad_request", "no group has the MGID \"%.64s\"", mgid);
}

const struct control_request groups_request = {
	.name = "groups",
	.shows_tenants = true,
	.needs_view = true,
	.run = run_groups,
};
